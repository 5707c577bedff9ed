//! Where things go in the window. A unit is one pixel of a handheld's screen.

use macroquad::math::{Rect, Vec2, vec2};

/// A handheld's case, and its screen within that.
pub const CASE: Vec2 = vec2(204.0, 88.0);
pub const SCREEN: Rect = Rect::new(38.0, 13.0, 128.0, 64.0);

const MARGIN: f32 = 5.0;
/// The height of the gap that the cable runs along.
const CHANNEL: f32 = 22.0;
/// In pixels, the height of the help along the bottom.
pub const HELP: f32 = 48.0;

/// Two handhelds to a row, with the cable below the first row.
fn extent(handhelds: usize) -> Vec2 {
    let (columns, rows) = (handhelds.min(2) as f32, handhelds.div_ceil(2) as f32);
    vec2(
        columns * (CASE.x + MARGIN) + MARGIN,
        rows * CASE.y + CHANNEL + 2.0 * MARGIN,
    )
}

pub fn window_size(handhelds: usize) -> (i32, i32) {
    let size = extent(handhelds) * if handhelds == 1 { 5.0 } else { 3.0 };
    (size.x as i32, (size.y + HELP) as i32)
}

pub struct Layout {
    /// Pixels to a unit. It is whole, or dithering would shimmer.
    pub scale: f32,
    origin: Vec2,
}

impl Layout {
    pub fn new(handhelds: usize, window: Vec2) -> Self {
        let (room, extent) = (window - vec2(0.0, HELP), extent(handhelds));
        let scale = (room / extent).min_element().floor().max(1.0);
        Self {
            scale,
            origin: ((room - extent * scale) / 2.0).floor() + MARGIN * scale,
        }
    }

    /// The top left of a handheld's case.
    pub fn corner(&self, index: usize) -> Vec2 {
        let place = vec2((index % 2) as f32, (index / 2) as f32);
        self.origin + place * (CASE + vec2(MARGIN, CHANNEL)) * self.scale
    }

    /// The height at which the cable runs.
    pub fn cable_y(&self) -> f32 {
        self.origin.y + (CASE.y + CHANNEL / 2.0) * self.scale
    }
}
