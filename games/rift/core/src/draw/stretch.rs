//! Stretches a column of a picture to its height on screen.
//!
//! The cost does not grow with the height. Wherever the column changes colour, every pixel from
//! there down is flipped, which takes one operation in that page and a carry through the rest.

use super::art::SIDE;
use super::screen::{HEIGHT, PAGES, Screen, WIDTH, bit};

/// The bytes in a stretched column: one for each page, and spares for what falls off the bottom.
pub const STRIP: usize = 16;

/// Where a row of the picture begins.
#[derive(Clone, Copy)]
struct Edge {
    page: u8,
    /// The pixels of that page from there down.
    below: u8,
}

/// Where on the screen each row of a picture begins, and the last ends.
pub struct Rows {
    edges: [Edge; SIDE as usize + 1],
    /// The picture is at its own size, and none of it is above the screen.
    is_plain: bool,
}

impl Rows {
    #[inline(always)]
    pub fn new(top: i16, size: u8) -> Self {
        let mut edges = [Edge { page: 0, below: 0 }; SIDE as usize + 1];
        let mut sixteenths = top * 16 + 8;
        for edge in &mut edges {
            let y = (sixteenths.clamp(0, i16::from(HEIGHT) * 16) >> 4) as u8;
            *edge = Edge {
                page: y / 8,
                below: bit(y).wrapping_neg(),
            };
            sixteenths += i16::from(size);
        }
        Self {
            edges,
            is_plain: size == SIDE && top >= 0,
        }
    }

    /// The first page that the picture touches, and how many it does.
    #[inline(always)]
    fn pages(&self) -> (usize, u8) {
        let [first, .., last] = &self.edges;
        (usize::from(first.page) % STRIP, last.page - first.page + 1)
    }

    /// Fills those bytes of `strip` that the picture touches. The low bit of `column` is on top.
    #[inline(never)]
    pub fn stretch(&self, mut column: u16, strip: &mut [u8; STRIP]) {
        let (first, count) = self.pages();
        let Some(bytes) = strip.get_mut(first..first + usize::from(count)) else {
            return;
        };
        if let (true, [upper, middle, lower]) = (self.is_plain, &mut *bytes) {
            let shift = u16::from(self.edges[0].below.wrapping_neg());
            let ([a, b], [c, d]) = (
                ((column & 0xFF) * shift).to_le_bytes(),
                ((column >> 8) * shift).to_le_bytes(),
            );
            (*upper, *middle, *lower) = (a, b | c, d);
            return;
        }
        bytes.fill(0);
        let [.., last] = &self.edges;
        if column & 0x8000 != 0 {
            strip[usize::from(last.page) % STRIP] = last.below;
        }
        column ^= column << 1;
        for edge in &self.edges {
            if column & 1 != 0 {
                strip[usize::from(edge.page) % STRIP] ^= edge.below;
            }
            column >>= 1;
            if column == 0 {
                break;
            }
        }
        let mut carry = 0;
        for byte in strip
            .get_mut(first..first + usize::from(count))
            .unwrap_or_default()
        {
            *byte ^= carry;
            carry = (*byte as i8 >> 7) as u8;
        }
    }

    /// Paints column `x` black where `cover` has a bit, and then white where `white` has.
    #[inline(never)]
    pub fn overlay(&self, screen: &mut Screen, x: u8, cover: &[u8; STRIP], white: &[u8; STRIP]) {
        let [first, .., last] = &self.edges;
        let mut page = first.page;
        while page <= last.page && usize::from(page) < PAGES {
            let index = usize::from(page);
            let byte = &mut screen.pages[index][usize::from(x % WIDTH)];
            *byte = *byte & !cover[index] | white[index];
            page += 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_pixel_has_the_colour_of_the_row_that_it_lies_in() {
        for (top, size) in [
            (0, 16),
            (53, 16),
            (-5, 16),
            (3, 5),
            (20, 37),
            (-60, 170),
            (70, 20),
        ] {
            for column in [0xFFFF, 0x8001, 0x5A36, 0] {
                let (rows, mut strip, mut screen) =
                    (Rows::new(top, size), [0xAA; STRIP], Screen::BLANK);
                rows.stretch(column, &mut strip);
                rows.overlay(&mut screen, 0, &strip, &strip);
                for y in 0..64 {
                    let row = (0..=16).rfind(|row| top + (row * i16::from(size) + 8) / 16 <= y);
                    let is_lit = row.is_some_and(|row| u32::from(column) >> row & 1 != 0);
                    assert_eq!(
                        screen.is_lit(0, y as usize),
                        is_lit,
                        "{top} {size} {column:#x} {y}"
                    );
                }
            }
        }
    }
}
