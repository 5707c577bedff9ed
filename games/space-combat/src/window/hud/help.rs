//! The controls, as the game shows them.

use macroquad::prelude::*;

use crate::window::ui::Ui;
use crate::window::ui::theme::*;

const CONTROLS: [(&str, &str); 16] = [
    ("Mouse, arrows", "Steer"),
    ("W  S", "Thrust, reverse"),
    ("A  D", "Slide left, right"),
    ("R  F", "Slide up, down"),
    ("Q  E", "Roll"),
    ("Shift", "Hold to strafe"),
    ("X", "Flight assist"),
    ("Click, Space", "Fire"),
    ("Right click, 1-4", "Switch weapons"),
    ("T", "Next target"),
    ("C", "Choose your next ship"),
    ("Tab", "Scoreboard"),
    ("N", "Network panel"),
    ("Enter", "Chat"),
    ("H", "These controls"),
    ("Esc", "Menu"),
];

/// The size of the list.
pub const SIZE: Vec2 = vec2(310.0, 56.0 + CONTROLS.len() as f32 * 21.0);

pub fn list(ui: &Ui, corner: Vec2) {
    ui.panel(Rect::new(corner.x, corner.y, SIZE.x, SIZE.y));
    ui.text("CONTROLS", corner + vec2(20.0, 24.0), LABEL);
    for (row, (keys, action)) in CONTROLS.into_iter().enumerate() {
        let at = corner + vec2(20.0, 52.0 + row as f32 * 21.0);
        ui.text(keys, at, SMALL.coloured(ACCENT));
        ui.text(action, at + Vec2::X * 122.0, SMALL.coloured(TEXT));
    }
}

/// The few that a newcomer needs, along the bottom of the screen.
pub fn reminder(ui: &Ui) {
    let parts = [
        ("Mouse", "steer"),
        ("W", "thrust"),
        ("Click", "fire"),
        ("H", "all controls"),
    ];
    let width: f32 = parts
        .iter()
        .map(|(key, action)| ui.width_of(key, SMALL) + ui.width_of(action, SMALL) + 24.0)
        .sum();
    let mut pen = vec2((ui.size.x - width + 18.0) / 2.0, ui.size.y - 20.0);
    for (key, action) in parts {
        pen.x += ui.text(key, pen, SMALL.coloured(faded(ACCENT, 0.85))) + 6.0;
        pen.x += ui.text(action, pen, SMALL) + 18.0;
    }
}
