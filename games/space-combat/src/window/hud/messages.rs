//! Chat, and notices of who came, went, fell silent or took over as host.

use std::collections::VecDeque;

use macroquad::prelude::*;

use crate::game::News;
use crate::window::ui::Ui;
use crate::window::ui::theme::*;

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
            News::Chat { .. } => TEXT,
            News::Joined(_) | News::Left(_) => DIM,
            News::Back(_) => GOOD,
            News::Unrecorded { .. } => DANGER,
            News::Away(_) | News::HostChanged(_) | News::Unlisted { .. } => WARNING,
            _ => return,
        };
        self.add(news.to_string(), colour);
    }

    pub fn add(&mut self, text: String, colour: Color) {
        if self.lines.len() == KEPT {
            self.lines.pop_front();
        }
        self.lines.push_back((text, colour, get_time()));
    }

    /// The newest lines that fit in `area`, each until it is `lifetime` seconds old.
    pub fn draw(&self, ui: &Ui, area: Rect, lifetime: f64) {
        let recent = self.lines.iter().rev().take((area.h / LINE) as usize).rev();
        let rows: Vec<(String, Color)> = recent
            .map(|(text, colour, came)| {
                (
                    text,
                    faded(*colour, (lifetime - (get_time() - came)).min(1.0) as f32),
                )
            })
            .filter(|(_, colour)| colour.a > 0.0)
            .flat_map(|(text, colour)| {
                ui.wrap(text, BODY, area.w)
                    .into_iter()
                    .map(move |row| (row, colour))
            })
            .collect();
        let hidden = rows.len().saturating_sub((area.h / LINE) as usize);
        for (row, (text, colour)) in rows[hidden..].iter().enumerate() {
            ui.text(
                text,
                area.point() + Vec2::Y * (row as f32 + 0.5) * LINE,
                BODY.coloured(*colour),
            );
        }
    }
}

/// A strip across the upper middle of the screen.
pub fn notice(ui: &Ui, text: &str) {
    let width = ui.width_of(text, BODY) + 48.0;
    let area = Rect::new((ui.size.x - width) / 2.0, 84.0, width, 34.0);
    ui.fill(area, faded(INK, 0.75));
    ui.outline(area, faded(WARNING, 0.7));
    ui.text(text, area.center(), BODY.coloured(WARNING).centred());
}
