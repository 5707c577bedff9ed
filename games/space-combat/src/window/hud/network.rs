//! Graphs of bytes, loss, round trip and corrections.

use std::collections::VecDeque;

use macroquad::prelude::*;
use muster::Session;

use crate::window::ui::Ui;
use crate::window::ui::theme::*;

/// The seconds between samples.
const INTERVAL: f64 = 0.5;
const SAMPLES: usize = 60;

/// A graph's label, its unit, the least value that fills its height, and its colour.
const GRAPHS: [(&str, &str, f32, Color); 5] = [
    ("DOWN", "KB/s", 4.0, ACCENT),
    ("UP", "KB/s", 4.0, GOOD),
    ("ROUND TRIP", "ms", 50.0, TEXT),
    ("LOSS", "%", 10.0, DANGER),
    ("CORRECTIONS", "/s", 5.0, WARNING),
];

/// The last half minute of a session's statistics.
#[derive(Default)]
pub struct NetworkPanel {
    samples: VecDeque<[f32; GRAPHS.len()]>,
    /// When the last sample was taken, with the bytes down, bytes up and corrections by then.
    last: Option<(f64, [u64; 3])>,
}

impl NetworkPanel {
    pub fn sample(&mut self, session: &Session) {
        let now = get_time();
        if self.last.is_some_and(|(then, _)| now - then < INTERVAL) {
            return;
        }
        let stats = session.stats();
        let totals = [
            stats.bytes_received,
            stats.bytes_sent,
            stats.prediction.corrections,
        ];
        let Some((then, before)) = self.last.replace((now, totals)) else {
            return;
        };
        let rate = |index: usize| {
            (totals[index].saturating_sub(before[index]) as f64 / (now - then)) as f32
        };
        let links = stats
            .link
            .into_iter()
            .chain(session.guest_stats().into_iter().map(|guest| guest.link));
        let (round_trip, loss) = links.fold((0.0, 0.0), |(round_trip, loss): (f32, f32), link| {
            (
                round_trip.max(link.round_trip.as_secs_f32()),
                loss.max(link.loss),
            )
        });
        if self.samples.len() == SAMPLES {
            self.samples.pop_front();
        }
        self.samples.push_back([
            rate(0) / 1000.0,
            rate(1) / 1000.0,
            round_trip * 1000.0,
            loss * 100.0,
            rate(2),
        ]);
    }

    pub fn draw(&self, ui: &Ui, session: &Session) {
        let area = Rect::new(
            ui.size.x - 274.0,
            206.0,
            250.0,
            52.0 + GRAPHS.len() as f32 * 56.0,
        );
        ui.panel(area);
        let role = if session.is_host() {
            "HOST  ·  WORST LINK"
        } else {
            "GUEST"
        };
        ui.text(role, area.point() + vec2(16.0, 24.0), LABEL.coloured(TEXT));
        for (index, (label, unit, least, colour)) in GRAPHS.into_iter().enumerate() {
            let plot = Rect::new(
                area.x + 16.0,
                area.y + 62.0 + index as f32 * 56.0,
                area.w - 32.0,
                28.0,
            );
            let values = self.samples.iter().rev().map(|sample| sample[index]);
            let top = values.clone().fold(least, f32::max);
            ui.text(label, vec2(plot.x, plot.y - 11.0), LABEL);
            let newest = format!("{:.1} {unit}", values.clone().next().unwrap_or(0.0));
            ui.text(
                &newest,
                vec2(plot.right(), plot.y - 11.0),
                SMALL.coloured(colour).right(),
            );
            ui.fill(plot, faded(colour, 0.07));
            let point = |(age, value): (usize, f32)| {
                vec2(
                    plot.right() - plot.w * age as f32 / (SAMPLES - 1) as f32,
                    plot.bottom() - plot.h * value / top,
                )
            };
            ui.path(values.enumerate().map(point), 1.5, colour);
        }
    }
}
