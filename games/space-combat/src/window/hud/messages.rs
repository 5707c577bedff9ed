//! Chat, and notices of who came, went, fell silent or took over as host.

use std::collections::VecDeque;

use macroquad::prelude::*;

use crate::game::News;
use crate::window::ui::theme::*;
use crate::window::ui::{Ui, isolate};

const KEPT: usize = 40;
const LINE: f32 = 22.0;

#[derive(Default)]
pub struct Messages {
    /// Oldest first, each with its colour and the time that it came.
    lines: VecDeque<(String, Color, f64)>,
}

impl Messages {
    pub fn hear(&mut self, news: &News) {
        let colour = match news {
            News::Chat { name, text } => return self.chat(name, text),
            News::Joined(_) | News::Left(_) => DIM,
            News::Back(_) => GOOD,
            News::Unrecorded { .. } => DANGER,
            News::Away(_)
            | News::HostChanged(_)
            | News::Unlisted { .. }
            | News::PermissionNeeded { .. } => WARNING,
            _ => return,
        };
        self.add(news.to_string(), colour);
    }

    pub fn chat(&mut self, name: &str, text: &str) {
        self.add(format!("{}: {}", isolate(name), isolate(text)), TEXT);
    }

    pub fn add(&mut self, text: String, colour: Color) {
        if self.lines.len() == KEPT {
            self.lines.pop_front();
        }
        self.lines.push_back((text, colour, get_time()));
    }

    /// The newest lines that fit in `area`, on a panel.
    pub fn draw(&self, ui: &Ui, area: Rect) {
        self.draw_rows(ui, area, f64::INFINITY, false);
    }

    /// The same over the scene, each until it is `lifetime` seconds old.
    pub fn draw_over_scene(&self, ui: &Ui, lifetime: f64) {
        self.draw_rows(ui, Rect::new(24.0, 18.0, 340.0, 134.0), lifetime, true);
    }

    fn draw_rows(&self, ui: &Ui, area: Rect, lifetime: f64, plated: bool) {
        let room = (area.h / LINE) as usize;
        let recent: Vec<_> = (self.lines.iter().rev().take(room).rev())
            .map(|(text, colour, came)| {
                let strength = (lifetime - (get_time() - came)).min(1.0) as f32;
                (ui.wrap(text, BODY, area.w), faded(*colour, strength))
            })
            .filter(|(_, colour)| colour.a > 0.0)
            .collect();
        let rows: Vec<_> = (recent.iter())
            .flat_map(|(lines, colour)| lines.iter().map(move |line| (line, *colour)))
            .collect();
        let rows = &rows[rows.len().saturating_sub(room)..];
        let top = |row: usize| area.y + row as f32 * LINE;
        for (row, (line, colour)) in rows.iter().enumerate().filter(|_| plated) {
            let width = ui.line_width(line, BODY) + 16.0;
            ui.plate(Rect::new(area.x - 8.0, top(row), width, LINE), colour.a);
        }
        for (row, (line, colour)) in rows.iter().enumerate() {
            ui.draw_line(
                line,
                vec2(area.x, top(row) + LINE / 2.0),
                BODY.coloured(*colour),
            );
        }
    }
}

/// A strip across the upper middle of the screen.
pub fn notice(ui: &Ui, text: &str) {
    let width = ui.width_of(text, BODY) + 48.0;
    let area = Rect::new((ui.size.x - width) / 2.0, 84.0, width, 34.0);
    ui.plate(area, 1.0);
    ui.outline(area, faded(WARNING, 0.7));
    ui.text(text, area.center(), BODY.coloured(WARNING).centred());
}
