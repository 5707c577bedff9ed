//! Buttons, steppers and text fields.

use macroquad::miniquad::window::clipboard_get;
use macroquad::prelude::*;

use super::Ui;
use super::theme::{ACCENT, BODY, DIM, INK, LABEL, LARGE, TEXT, faded};

/// How much a button stands out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Emphasis {
    /// The thing to do next.
    Primary,
    Plain,
    /// It cannot be pressed.
    Disabled,
}

/// A line of text that the player types.
#[derive(Clone, Debug)]
pub struct Field {
    pub text: String,
    pub focused: bool,
    hint: &'static str,
    max_length: usize,
    secret: bool,
}

impl Field {
    pub fn new(hint: &'static str, max_length: usize) -> Self {
        Self {
            text: String::new(),
            focused: false,
            hint,
            max_length,
            secret: false,
        }
    }

    pub fn password(hint: &'static str) -> Self {
        Self {
            secret: true,
            ..Self::new(hint, 64)
        }
    }

    pub fn focused(self) -> Self {
        Self {
            focused: true,
            ..self
        }
    }
}

impl Ui {
    pub fn hovers(&self, area: Rect) -> bool {
        area.contains(self.pointer)
    }

    /// Whether this frame's click was in `area`. Only the first to ask gets it.
    pub fn clicked(&mut self, area: Rect) -> bool {
        self.hovers(area) && std::mem::take(&mut self.click)
    }

    pub fn pressed_enter(&self) -> bool {
        is_key_pressed(KeyCode::Enter) || is_key_pressed(KeyCode::KpEnter)
    }

    pub fn button(&mut self, area: Rect, label: &str, emphasis: Emphasis) -> bool {
        let lit = self.hovers(area);
        let (ground, edge, ink) = match emphasis {
            Emphasis::Primary => (faded(ACCENT, if lit { 1.0 } else { 0.86 }), ACCENT, INK),
            Emphasis::Plain if lit => (Color::new(0.08, 0.2, 0.3, 0.9), ACCENT, TEXT),
            Emphasis::Plain => (faded(INK, 0.7), faded(ACCENT, 0.4), TEXT),
            Emphasis::Disabled => (faded(INK, 0.5), faded(DIM, 0.2), faded(DIM, 0.55)),
        };
        self.fill(area, ground);
        self.outline(area, edge);
        let style = if area.h >= 50.0 { LARGE } else { BODY };
        self.text(label, area.center(), style.coloured(ink).centred());
        emphasis != Emphasis::Disabled && self.clicked(area)
    }

    /// A card that can be chosen from among others.
    pub fn card(&mut self, area: Rect, chosen: bool) -> bool {
        let glow = if chosen { 0.16 } else { 0.04 } + if self.hovers(area) { 0.06 } else { 0.0 };
        self.fill(area, faded(INK, 0.6));
        self.fill(area, faded(ACCENT, glow));
        self.outline(area, faded(ACCENT, if chosen { 0.9 } else { 0.15 }));
        self.clicked(area)
    }

    /// A labelled value between two buttons. It gives -1, 0 or 1 for the one that was pressed.
    pub fn stepper(&mut self, area: Rect, label: &str, value: &str) -> i32 {
        self.text(label, vec2(area.x, area.center().y), LABEL);
        let more = Rect {
            x: area.right() - area.h,
            w: area.h,
            ..area
        };
        let less = more.offset(vec2(-150.0, 0.0));
        self.text(
            value,
            more.center().lerp(less.center(), 0.5),
            BODY.centred(),
        );
        i32::from(self.button(more, "+", Emphasis::Plain))
            - i32::from(self.button(less, "-", Emphasis::Plain))
    }

    /// Draws and edits a field, and says whether Enter was pressed in it.
    pub fn field(&mut self, area: Rect, field: &mut Field) -> bool {
        if is_mouse_button_pressed(MouseButton::Left) {
            field.focused = self.hovers(area);
        }
        if field.focused {
            self.edit(field);
        }
        self.fill(area, faded(INK, 0.85));
        self.outline(area, faded(ACCENT, if field.focused { 0.9 } else { 0.25 }));
        let mut shown = if field.secret {
            "•".repeat(field.text.chars().count())
        } else {
            field.text.clone()
        };
        while !shown.is_empty() && self.width_of(&shown, BODY) > area.w - 28.0 {
            shown.remove(0);
        }
        let start = vec2(area.x + 12.0, area.center().y);
        if shown.is_empty() {
            self.text(
                field.hint,
                start + Vec2::X * 4.0,
                BODY.coloured(faded(DIM, 0.5)),
            );
        }
        let caret = start + Vec2::X * (self.text(&shown, start, BODY) + 2.0);
        if field.focused && get_time().fract() < 0.6 {
            self.line(caret - Vec2::Y * 10.0, caret + Vec2::Y * 10.0, 1.5, ACCENT);
        }
        field.focused && self.pressed_enter()
    }

    fn edit(&mut self, field: &mut Field) {
        let shortcut = [
            KeyCode::LeftControl,
            KeyCode::RightControl,
            KeyCode::LeftSuper,
        ]
        .into_iter()
        .any(is_key_down);
        let mut typed = std::mem::take(&mut self.typed);
        if shortcut && is_key_pressed(KeyCode::V) {
            typed = clipboard_get()
                .unwrap_or_default()
                .replace(char::is_control, " ");
        }
        let pressed = is_key_pressed(KeyCode::Backspace);
        if pressed || (is_key_down(KeyCode::Backspace) && get_time() > self.repeat_at) {
            self.repeat_at = get_time() + if pressed { 0.4 } else { 0.04 };
            field.text.pop();
        }
        let room = field.max_length.saturating_sub(field.text.chars().count());
        field.text.extend(typed.chars().take(room));
    }
}
