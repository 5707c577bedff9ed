//! Brackets on ships, the lead marker, and arrows to what is off the screen.

use macroquad::prelude::*;

use super::Picture;
use crate::content::Shot;
use crate::rules::{Contact, aim};
use crate::window::ui::Ui;
use crate::window::ui::theme::*;

/// Ships nearer than this are named, in metres.
const NAME_RANGE: f32 = 320.0;

/// The colour that says whether a ship is friend or foe.
pub fn allegiance(picture: &Picture<'_>, ship: &Contact) -> Color {
    match picture.subject {
        Some(subject) if !subject.opposes(ship) => GOOD,
        _ => DANGER,
    }
}

/// `shot` is what the viewer's selected guns fire.
pub fn draw(ui: &Ui, picture: &Picture<'_>, shot: Option<Shot>) {
    let screen = Rect::new(0.0, 0.0, ui.size.x, ui.size.y);
    for ship in picture.others() {
        let targeted = picture.target.is_some_and(|target| target.id == ship.id);
        let colour = allegiance(picture, ship);
        let distance = picture
            .subject
            .map_or(picture.eye.position, |it| it.body.position)
            .distance(ship.body.position);
        let Some(at) = picture
            .eye
            .project(ship.body.position, ui.size)
            .filter(|&at| screen.contains(at))
        else {
            if targeted || (colour == DANGER && distance < NAME_RANGE) {
                arrow(
                    ui,
                    picture,
                    ship,
                    if targeted { 11.0 } else { 6.0 },
                    faded(colour, if targeted { 0.95 } else { 0.5 }),
                );
            }
            continue;
        };
        let radius = picture.content.ship(ship.hull.kind).radius;
        let half = (radius * picture.eye.focal_length(ui.size.y)
            / picture.eye.depth(ship.body.position)
            + 6.0)
            .clamp(12.0, 130.0);
        if targeted {
            target(ui, picture, ship, at, half + 3.0, distance);
            continue;
        }
        let tip = at - Vec2::Y * half;
        ui.triangle(
            [tip, tip + vec2(-4.5, -7.0), tip + vec2(4.5, -7.0)],
            faded(colour, 0.85),
        );
        if distance < NAME_RANGE || ship.hull.pilot.is_none() {
            ui.text(
                &picture.name_of(ship),
                tip - Vec2::Y * 17.0,
                SMALL.coloured(faded(colour, 0.85)).centred(),
            );
        }
    }
    if let (Some(me), Some(target), Some(shot)) = (picture.subject, picture.target, shot) {
        lead(ui, picture, &me, &target, shot);
    }
}

fn target(ui: &Ui, picture: &Picture<'_>, ship: &Contact, at: Vec2, half: f32, distance: f32) {
    for corner in [
        vec2(1.0, 1.0),
        vec2(1.0, -1.0),
        vec2(-1.0, 1.0),
        vec2(-1.0, -1.0),
    ] {
        let tip = at + corner * half;
        ui.path(
            [
                tip - Vec2::X * corner * 8.0,
                tip,
                tip - Vec2::Y * corner * 8.0,
            ],
            2.0,
            DANGER,
        );
    }
    let (shield, hull) = picture.condition(ship);
    ui.text(
        &picture.name_of(ship),
        at - Vec2::Y * (half + 25.0),
        SMALL.coloured(TEXT).centred(),
    );
    ui.bar(
        Rect::new(at.x - 24.0, at.y - half - 14.0, 48.0, 3.0),
        shield,
        ACCENT,
    );
    ui.bar(
        Rect::new(at.x - 24.0, at.y - half - 9.0, 48.0, 3.0),
        hull,
        DANGER,
    );
    ui.text(
        &format!("{distance:.0} m"),
        at + Vec2::Y * (half + 13.0),
        SMALL.centred(),
    );
}

fn lead(ui: &Ui, picture: &Picture<'_>, me: &Contact, target: &Contact, shot: Shot) {
    let point = aim::lead(&me.body, &target.body, shot);
    let [Some(at), Some(ship)] =
        [point, target.body.position].map(|it| picture.eye.project(it, ui.size))
    else {
        return;
    };
    if aim::has_lock(&me.body, &target.body, shot) {
        ui.path(
            [Vec2::X, Vec2::Y, Vec2::NEG_X, Vec2::NEG_Y, Vec2::X].map(|corner| at + corner * 34.0),
            2.0,
            WARNING,
        );
        ui.text("LOCK", at + Vec2::X * 42.0, LABEL.coloured(WARNING));
    } else if let Shot::Bullet { .. } = shot {
        let in_range = point.distance(me.body.position) <= shot.range();
        let colour = if in_range { WARNING } else { faded(DIM, 0.6) };
        ui.line(ship, at, 1.0, faded(colour, 0.35));
        ui.arc(at, Vec2::splat(7.0), [0.0, 1.0], 1.8, colour);
        ui.ellipse(at, Vec2::splat(1.8), colour);
    }
}

fn arrow(ui: &Ui, picture: &Picture<'_>, ship: &Contact, size: f32, colour: Color) {
    let local = picture.eye.to_local(ship.body.position);
    let out = vec2(local.x, -local.y).try_normalize().unwrap_or(Vec2::Y);
    let base = ui.size / 2.0 + out * 225.0;
    ui.triangle(
        [
            base + out * size * 1.6,
            base + out.perp() * size * 0.8,
            base - out.perp() * size * 0.8,
        ],
        colour,
    );
}
