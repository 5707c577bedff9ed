//! Text, shapes and controls on a canvas that is at least 1280 by 720, whatever the window's size.

mod atlas;
mod clipboard;
mod editor;
mod field;
mod focus;
mod screen_keyboard;
mod shaping;
mod text;
pub mod theme;
mod widgets;

use std::cell::RefCell;
use std::f32::consts::TAU;

use macroquad::prelude::*;

#[cfg(target_family = "wasm")]
pub use self::clipboard::link_to;
pub use clipboard::copy;
pub use editor::{Edit, Motion};
pub use field::Field;
pub use shaping::isolate;
pub use widgets::Emphasis;

use self::atlas::Atlas;
use self::focus::Focus;
use self::screen_keyboard::ScreenKeyboard;
use self::shaping::Shaper;
use self::theme::{ACCENT, INK, PLATE, faded};
use super::input::{Command, Input, Navigation};

const DESIGN: Vec2 = vec2(1280.0, 720.0);

/// The canvas, and this frame's input.
pub struct Ui {
    shaper: RefCell<Shaper>,
    atlas: RefCell<Atlas>,
    scale: f32,
    resized: bool,
    /// The canvas's size.
    pub size: Vec2,
    /// The pointer on the canvas.
    pub pointer: Vec2,
    /// The seconds since the last frame.
    pub dt: f32,
    pub input: Input,
    /// What moves the focus. A screen that wants other than the default says so in every frame.
    pub navigation: Navigation,
    /// A screen that draws its own pointer says so in every frame.
    pub hide_pointer: bool,
    pointer_is_hidden: bool,
    /// Whether the controls that are being drawn lie under a dialog, and so do nothing.
    covered: bool,
    focus: Focus,
    /// Whether the focus is marked, as it is once the keyboard has moved it.
    focus_shows: bool,
    screen_keyboard: Option<ScreenKeyboard>,
}

impl Ui {
    pub fn new() -> Self {
        Self {
            input: Input::new(),
            shaper: RefCell::new(Shaper::new()),
            atlas: RefCell::new(Atlas::new()),
            scale: 1.0,
            resized: false,
            size: DESIGN,
            pointer: Vec2::ZERO,
            dt: 0.0,
            navigation: Navigation::default(),
            hide_pointer: false,
            pointer_is_hidden: false,
            covered: false,
            focus: Focus::default(),
            focus_shows: false,
            screen_keyboard: None,
        }
    }

    pub fn begin_frame(&mut self) {
        let window = vec2(screen_width(), screen_height()).max(Vec2::ONE);
        // In steps, because each new scale adds every glyph to the atlas again.
        self.scale = (((window / DESIGN).min_element() * 8.0).floor() / 8.0).max(0.25);
        self.resized = std::mem::replace(&mut self.size, window / self.scale) != self.size;
        self.pointer = Vec2::from(mouse_position()) / self.scale;
        self.dt = get_frame_time().min(0.25);

        let navigation = std::mem::take(&mut self.navigation);
        let has_keyboard = self.screen_keyboard.is_some();
        self.input
            .begin_frame(navigation, has_keyboard || self.focus.is_on_field());
        match self.input.command {
            Some(Command::Click(_)) => self.focus_shows = false,
            // These move the caret of the keyboard on the screen.
            Some(Command::Next | Command::Previous) if has_keyboard => {}
            Some(command) => self.focus_shows |= self.focus.follow(command),
            None => {}
        }
        self.focus_shows = match navigation {
            Navigation::All => self.focus_shows || self.input.uses_pad,
            Navigation::Gamepad => self.input.uses_pad,
            Navigation::Off => {
                self.focus.forget();
                false
            }
        };
    }

    pub fn end_frame(&mut self) {
        if let Some(keyboard) = self.screen_keyboard.take() {
            self.screen_keyboard = keyboard.frame(self);
            self.navigation = Navigation::All;
        }
        self.focus.end_frame(self.resized);
        let hide = std::mem::take(&mut self.hide_pointer);
        if std::mem::replace(&mut self.pointer_is_hidden, hide) != hide {
            show_mouse(!hide);
        }
    }

    /// Says whether what is drawn next lies under a dialog, and gives what was said before.
    pub fn set_covered(&mut self, covered: bool) -> bool {
        std::mem::replace(&mut self.covered, covered)
    }

    /// Whether the controls that are being drawn are out of the player's reach.
    pub fn is_inert(&self) -> bool {
        self.covered || self.screen_keyboard.is_some()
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

    /// A solid panel over a darkened screen.
    pub fn dialog(&self, area: Rect) {
        self.veil(0.6);
        self.fill(area, INK);
        self.panel(area);
    }

    /// A ground for text that lies over the scene.
    pub fn plate(&self, area: Rect, alpha: f32) {
        self.fill(area, faded(PLATE, alpha));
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
