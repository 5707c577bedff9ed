//! Choosing the type of one's next ship.

use macroquad::prelude::*;
use muster::Team;

use crate::content::{Content, Ship, ShipKind};
use crate::window::ui::Ui;
use crate::window::ui::theme::*;

/// The types that a pilot of `team` can get, each once.
pub fn choices(content: &Content, team: Option<Team>) -> Vec<ShipKind> {
    let offered = |kind: &ShipKind| {
        content
            .scenario
            .spawns
            .iter()
            .any(|it| it.ship == *kind && it.admits(team))
    };
    content
        .ships()
        .map(|(kind, _)| kind)
        .filter(offered)
        .collect()
}

/// The wish after `current`. The last is no wish at all.
pub fn next(content: &Content, team: Option<Team>, current: Option<ShipKind>) -> Option<ShipKind> {
    choices(content, team)
        .into_iter()
        .find(|&kind| Some(kind) > current)
}

/// A row of tabs, one for each type and one for any.
pub fn tabs(
    ui: &mut Ui,
    area: Rect,
    content: &Content,
    team: Option<Team>,
    wish: &mut Option<ShipKind>,
) {
    let options: Vec<Option<ShipKind>> = [None]
        .into_iter()
        .chain(choices(content, team).into_iter().map(Some))
        .collect();
    let stride = (area.w + 6.0) / options.len() as f32;
    for (index, option) in options.into_iter().enumerate() {
        let tab = Rect {
            x: area.x + index as f32 * stride,
            w: stride - 6.0,
            ..area
        };
        if ui.card(tab, option == *wish) {
            *wish = option;
        }
        let title = option.map_or("Any", |kind| &content.ship(kind).title);
        ui.text(
            &ui.fit(title, BODY, tab.w - 8.0),
            tab.center(),
            BODY.centred(),
        );
    }
}

/// How a type compares with the best of the others.
pub fn figures(ui: &Ui, area: Rect, content: &Content, team: Option<Team>, ship: &Ship) {
    type Figure = fn(&Ship) -> f32;
    let figures: [(&str, Figure); 3] = [
        ("SPEED", |it| it.top_speed),
        ("AGILITY", |it| it.turn_rate),
        ("ARMOUR", |it| it.hull + it.shield),
    ];
    for (column, (label, figure)) in figures.into_iter().enumerate() {
        let best = choices(content, team)
            .into_iter()
            .map(|kind| figure(content.ship(kind)))
            .fold(0.01, f32::max);
        let x = area.x + column as f32 * (area.w + 16.0) / 3.0;
        ui.text(label, vec2(x, area.y), LABEL);
        ui.bar(
            Rect::new(x, area.y + 13.0, (area.w - 32.0) / 3.0, 4.0),
            figure(ship) / best,
            ACCENT,
        );
    }
}
