//! The 3D radar: a disc in the plane of the ship's wings, with a stalk up or down to each contact.

use macroquad::prelude::*;

use super::Picture;
use super::markers::allegiance;
use crate::rules::{Contact, Course, Projectile};
use crate::window::ui::Ui;
use crate::window::ui::theme::*;

const RANGE: f32 = 800.0;
const RADII: Vec2 = vec2(104.0, 52.0);

pub fn draw(ui: &Ui, picture: &Picture<'_>, me: &Contact) {
    let centre = vec2(128.0, ui.size.y - 82.0);
    ui.ellipse(centre, RADII, faded(INK, 0.5));
    ui.triangle(
        [
            centre,
            centre + vec2(-0.6, -0.8) * RADII,
            centre + vec2(0.6, -0.8) * RADII,
        ],
        faded(ACCENT, 0.08),
    );
    for (share, strength) in [(1.0, 0.6), (0.66, 0.2), (0.33, 0.2)] {
        ui.arc(
            centre,
            RADII * share,
            [0.0, 1.0],
            1.2,
            faded(ACCENT, strength),
        );
    }
    for axis in [Vec2::X, Vec2::Y] {
        ui.line(
            centre - axis * RADII,
            centre + axis * RADII,
            1.0,
            faded(ACCENT, 0.15),
        );
    }
    // The square root spreads out what is near, which is what matters in a dogfight.
    let blip = |position: Vec3, size: f32, colour: Color| {
        let local = me.body.to_local(position);
        let scaled = local.normalize_or_zero() * (local.length() / RANGE).min(1.0).sqrt();
        let foot = centre + vec2(scaled.x, scaled.z) * RADII;
        let head = foot - Vec2::Y * scaled.y * RADII.y;
        ui.line(foot, head, 1.2, faded(colour, 0.55));
        ui.ellipse(foot, vec2(2.4, 1.2), faded(colour, 0.5));
        ui.ellipse(head, Vec2::splat(size), colour);
        head
    };
    for ship in picture.others() {
        let head = blip(
            ship.body.position,
            if ship.hull.pilot.is_some() { 2.8 } else { 5.5 },
            allegiance(picture, ship),
        );
        if picture.target.is_some_and(|target| target.id == ship.id) {
            ui.outline(Rect::new(head.x - 7.0, head.y - 7.0, 14.0, 14.0), TEXT);
        }
    }
    for (_, (shot, course)) in picture.view.iter::<(Projectile, Course)>() {
        if shot.target == Some(me.id) {
            blip(course.position, 2.0, WARNING);
        }
    }
    ui.triangle(
        [
            centre + vec2(0.0, -5.0),
            centre + vec2(-4.5, 3.5),
            centre + vec2(4.5, 3.5),
        ],
        TEXT,
    );
}
