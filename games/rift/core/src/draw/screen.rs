//! The frame buffer, and the simplest marks on it.

pub const WIDTH: u8 = 128;
pub const HEIGHT: u8 = 64;
pub const PAGES: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ink {
    Black,
    White,
    Invert,
}

/// 128 x 64 pixels, laid out as an SSD1306 takes them: eight pages of 128 bytes, each byte a
/// column of eight pixels with its low bit on top.
#[derive(Clone)]
pub struct Screen {
    pub(super) pages: [[u8; WIDTH as usize]; PAGES],
}

impl Screen {
    /// The width in pixels.
    pub const WIDTH: usize = WIDTH as usize;
    /// The height in pixels.
    pub const HEIGHT: usize = HEIGHT as usize;
    /// A black screen.
    pub const BLANK: Self = Self {
        pages: [[0; WIDTH as usize]; PAGES],
    };

    /// The bytes to send to the display.
    pub fn bytes(&self) -> &[u8] {
        self.pages.as_flattened()
    }

    /// Whether a pixel is lit. None is beyond the edge.
    pub fn is_lit(&self, x: usize, y: usize) -> bool {
        let byte = self.pages.get(y / 8).and_then(|page| page.get(x));
        byte.is_some_and(|byte| byte >> (y % 8) & 1 != 0)
    }

    pub(super) fn clear(&mut self) {
        self.pages.as_flattened_mut().fill(0);
    }

    #[inline(always)]
    fn paint(&mut self, x: u8, page: u8, bits: u8, ink: Ink) {
        if x < WIDTH && usize::from(page) < PAGES {
            let byte = &mut self.pages[usize::from(page)][usize::from(x)];
            match ink {
                Ink::Black => *byte &= !bits,
                Ink::White => *byte |= bits,
                Ink::Invert => *byte ^= bits,
            }
        }
    }

    /// Paints the set bits of a column of eight pixels, whose top is at `y`.
    #[inline(never)]
    pub(super) fn stamp(&mut self, x: u8, y: u8, bits: u8, ink: Ink) {
        let [upper, lower] = (u16::from(bits) * u16::from(bit(y))).to_le_bytes();
        self.paint(x, y / 8, upper, ink);
        self.paint(x, y / 8 + 1, lower, ink);
    }

    #[inline(never)]
    pub(super) fn rect(&mut self, x: u8, y: u8, width: u8, height: u8, ink: Ink) {
        let (right, bottom) = (
            x.saturating_add(width).min(WIDTH),
            y.saturating_add(height).min(HEIGHT),
        );
        let mut y = y;
        while y < bottom {
            let mut bits = bit(y).wrapping_neg();
            if bottom < (y | 7) + 1 {
                bits &= bit(bottom) - 1;
            }
            let (keep, flip) = match ink {
                Ink::Black => (!bits, 0),
                Ink::White => (!bits, bits),
                Ink::Invert => (0xFF, bits),
            };
            let page = &mut self.pages[usize::from(y / 8) % PAGES];
            for byte in page.get_mut(x.into()..right.into()).unwrap_or_default() {
                *byte = *byte & keep ^ flip;
            }
            y = (y | 7) + 1;
        }
    }

    /// A black box with a white border.
    #[inline(never)]
    pub(super) fn panel(&mut self, x: u8, y: u8, width: u8, height: u8) {
        self.rect(x, y, width, height, Ink::White);
        self.rect(x + 1, y + 1, width - 2, height - 2, Ink::Black);
    }
}

/// The bit of row `y` within its page. AVR shifts one place at a time, so this is quicker.
#[inline(always)]
pub fn bit(y: u8) -> u8 {
    static BITS: [u8; 8] = [1, 2, 4, 8, 16, 32, 64, 128];
    BITS[usize::from(y & 7)]
}
