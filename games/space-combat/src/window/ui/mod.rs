//! Text and shapes on a canvas that is at least 1280 by 720, whatever the window's size.

pub mod theme;
mod widgets;

use std::f32::consts::TAU;

use macroquad::prelude::*;

pub use widgets::{Emphasis, Field};

use self::theme::{ACCENT, INK, Style, faded};

const DESIGN: Vec2 = vec2(1280.0, 720.0);

/// The canvas, and this frame's pointer and typing.
pub struct Ui {
    font: Font,
    scale: f32,
    /// The canvas's size.
    pub size: Vec2,
    /// The pointer on the canvas.
    pub pointer: Vec2,
    /// The seconds since the last frame.
    pub dt: f32,
    click: bool,
    typed: String,
    /// When a held backspace next repeats.
    repeat_at: f64,
}

impl Ui {
    pub fn new() -> Result<Self, macroquad::Error> {
        Ok(Self {
            font: load_ttf_font_from_bytes(epaint_default_fonts::UBUNTU_LIGHT)?,
            scale: 0.0,
            size: DESIGN,
            pointer: Vec2::ZERO,
            dt: 0.0,
            click: false,
            typed: String::new(),
            repeat_at: 0.0,
        })
    }

    pub fn begin_frame(&mut self) {
        let window = vec2(screen_width(), screen_height()).max(Vec2::ONE);
        // In steps, because each new scale adds every glyph to the font's atlas again.
        let scale = (((window / DESIGN).min_element() * 8.0).floor() / 8.0).max(0.25);
        if scale != self.scale {
            self.scale = scale;
            self.cache_glyphs();
        }
        self.size = window / scale;
        self.pointer = Vec2::from(mouse_position()) / scale;
        self.dt = get_frame_time().min(0.25);
        self.click = is_mouse_button_pressed(MouseButton::Left);
        self.typed = std::iter::from_fn(get_char_pressed)
            .filter(|typed| !typed.is_control())
            .collect();
    }

    /// The atlas moves when it grows, which would garble text already drawn in that frame.
    fn cache_glyphs(&self) {
        let ascii: Vec<char> = (' '..='~').collect();
        for style in [
            theme::HEADING,
            theme::LARGE,
            theme::BODY,
            theme::SMALL,
            theme::LABEL,
            theme::TITLE,
        ] {
            let pixels = (f32::from(self.font_size(style)) * screen_dpi_scale()).ceil();
            self.font.populate_font_cache(&ascii, pixels as u16);
        }
    }

    fn font_size(&self, style: Style) -> u16 {
        (style.size * self.scale).round() as u16
    }

    /// A rectangle of this size in the middle of the canvas.
    pub fn centred(&self, width: f32, height: f32) -> Rect {
        Rect::new(
            (self.size.x - width) / 2.0,
            (self.size.y - height) / 2.0,
            width,
            height,
        )
    }

    pub fn width_of(&self, text: &str, style: Style) -> f32 {
        measure_text(text, Some(&self.font), self.font_size(style), 1.0).width / self.scale
            + style.tracking * text.chars().count().saturating_sub(1) as f32
    }

    /// Draws one line, with its middle at the height of `at`, and gives its width.
    pub fn text(&self, text: &str, at: Vec2, style: Style) -> f32 {
        let width = self.width_of(text, style);
        let mut pen = at + vec2(-width * style.anchor, style.size * 0.35);
        if style.tracking == 0.0 {
            self.glyphs(text, pen, style);
        } else {
            for letter in text.split_inclusive(|_| true) {
                pen.x += self.glyphs(letter, pen, style) + style.tracking;
            }
        }
        width
    }

    /// The font is thin, so it is struck twice, over a shadow that keeps it clear of bright skies.
    fn glyphs(&self, text: &str, pen: Vec2, style: Style) -> f32 {
        let pen = (pen * self.scale).round();
        let strike = |offset: Vec2, color| {
            let params = TextParams {
                font: Some(&self.font),
                font_size: self.font_size(style),
                color,
                ..Default::default()
            };
            draw_text_ex(text, pen.x + offset.x, pen.y + offset.y, params).width
        };
        if style.colour.g > 0.2 {
            strike(Vec2::ONE, faded(INK, style.colour.a * 0.8));
        }
        strike(Vec2::X * style.size * self.scale / 60.0, style.colour);
        strike(Vec2::ZERO, style.colour) / self.scale
    }

    /// The text, cut short with an ellipsis if it is wider than `width`.
    pub fn fit(&self, text: &str, style: Style, width: f32) -> String {
        let mut kept: String = text.chars().filter(|letter| !letter.is_control()).collect();
        if self.width_of(&kept, style) > width {
            while kept.pop().is_some() && self.width_of(&kept, style) + style.size > width {}
            kept.push('…');
        }
        kept
    }

    /// The text in lines no wider than `width`.
    pub fn wrap(&self, text: &str, style: Style, width: f32) -> Vec<String> {
        let mut lines: Vec<String> = Vec::new();
        for word in text.split_whitespace() {
            match lines.last_mut() {
                Some(line) if self.width_of(&format!("{line} {word}"), style) <= width => {
                    *line += &format!(" {word}")
                }
                _ => lines.push(self.fit(word, style, width)),
            }
        }
        lines
    }

    /// Draws wrapped text, and gives its height.
    pub fn paragraph(&self, text: &str, at: Vec2, style: Style, width: f32) -> f32 {
        self.wrap(text, style, width)
            .iter()
            .fold(0.0, |down, line| {
                self.text(line, at + Vec2::Y * down, style);
                down + style.size * 1.4
            })
    }

    pub fn fill(&self, area: Rect, colour: Color) {
        let [x, y, w, h] = [area.x, area.y, area.w, area.h].map(|length| length * self.scale);
        draw_rectangle(x.round(), y.round(), w.round(), h.round().max(1.0), colour);
    }

    pub fn outline(&self, area: Rect, colour: Color) {
        let [x, y, w, h] =
            [area.x, area.y, area.w, area.h].map(|length| (length * self.scale).round());
        draw_rectangle_lines(x, y, w, h, 2.0, colour);
    }

    pub fn line(&self, from: Vec2, to: Vec2, width: f32, colour: Color) {
        let (from, to) = (from * self.scale, to * self.scale);
        draw_line(
            from.x,
            from.y,
            to.x,
            to.y,
            (width * self.scale).max(1.0),
            colour,
        );
    }

    pub fn path(&self, points: impl IntoIterator<Item = Vec2>, width: f32, colour: Color) {
        points.into_iter().reduce(|from, to| {
            self.line(from, to, width, colour);
            to
        });
    }

    pub fn triangle(&self, [a, b, c]: [Vec2; 3], colour: Color) {
        draw_triangle(a * self.scale, b * self.scale, c * self.scale, colour);
    }

    pub fn ellipse(&self, centre: Vec2, radii: Vec2, colour: Color) {
        let rim = |step: u8| centre + Vec2::from_angle(f32::from(step) * TAU / 32.0) * radii;
        (0..32).for_each(|step| self.triangle([centre, rim(step), rim(step + 1)], colour));
    }

    /// Part of an ellipse, between two angles in turns, clockwise from the right.
    pub fn arc(&self, centre: Vec2, radii: Vec2, [from, to]: [f32; 2], width: f32, colour: Color) {
        let steps = ((to - from).abs() * 56.0).ceil().max(1.0);
        let angle = |step: u8| (from + (to - from) * f32::from(step) / steps) * TAU;
        self.path(
            (0..=steps as u8).map(|step| centre + Vec2::from_angle(angle(step)) * radii),
            width,
            colour,
        );
    }

    /// A bar that is `share` full.
    pub fn bar(&self, area: Rect, share: f32, colour: Color) {
        self.fill(area, faded(colour, 0.2));
        self.fill(
            Rect {
                w: area.w * share.clamp(0.0, 1.0),
                ..area
            },
            colour,
        );
    }

    /// Dark glass with a lit corner.
    pub fn panel(&self, area: Rect) {
        self.fill(area, faded(INK, 0.8));
        self.outline(area, faded(ACCENT, 0.16));
        self.fill(
            Rect {
                w: 56.0,
                h: 2.0,
                ..area
            },
            ACCENT,
        );
    }

    /// Darkens everything drawn so far.
    pub fn veil(&self, alpha: f32) {
        self.fill(
            Rect::new(0.0, 0.0, self.size.x, self.size.y),
            faded(INK, alpha),
        );
    }
}

/// Seconds as a clock shows them.
pub fn clock(seconds: u32) -> String {
    format!("{}:{:02}", seconds / 60, seconds % 60)
}
