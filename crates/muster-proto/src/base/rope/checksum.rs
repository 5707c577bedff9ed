//! A checksum of a rope that costs only its new pages, and does not depend on where pages are cut.
//!
//! The rope is read as one number, low bit first, and reduced modulo a prime.

use super::Rope;

const PRIME: u128 = 0x9e37_79b9_7f4a_7c55;

#[derive(Clone, Copy)]
pub(super) struct Residue(pub u64);

fn times(a: u64, b: u64) -> u64 {
    (u128::from(a) * u128::from(b) % PRIME) as u64
}

fn power_of_two(exponent: usize) -> u64 {
    let bits = (0..usize::BITS - exponent.leading_zeros()).rev();
    bits.fold(1, |power, bit| {
        times(times(power, power), 1 + (exponent >> bit & 1) as u64)
    })
}

impl Residue {
    pub fn of(bytes: &[u8]) -> Self {
        Self(bytes.chunks(8).rfold(0, |high, chunk| {
            let mut word = [0; 8];
            word[..chunk.len()].copy_from_slice(chunk);
            ((u128::from(high) << 64 | u128::from(u64::from_le_bytes(word))) % PRIME) as u64
        }))
    }
}

impl Rope {
    pub fn checksum(&self) -> u64 {
        // Neighbours mostly have one length.
        let mut shift = (0, 1);
        let residue = self.pages().iter().rfold(0, |high, placed| {
            if high != 0 && shift.0 != placed.page.len() {
                shift = (placed.page.len(), power_of_two(placed.page.len()));
            }
            let low = placed.page.residue().0;
            ((u128::from(times(high, shift.1)) + u128::from(low)) % PRIME) as u64
        });
        residue ^ (self.len() as u64).rotate_left(32)
    }
}

#[cfg(test)]
mod tests {
    use super::super::{Page, RopeBuilder};
    use super::*;
    use crate::base::bits::BitWriter;

    #[test]
    fn it_follows_the_bits_and_not_the_pages() {
        let mut bytes = Vec::from_iter((0..30_000u32).map(|it| ((it * it) >> 7) as u8));
        let whole = Rope::new(&bytes, 239_995);
        let mut builder = RopeBuilder::default();
        for range in [
            0..9_001,
            9_001..70_004,
            70_004..120_000,
            120_000..180_003,
            180_003..239_995,
        ] {
            let mut bits = BitWriter::new();
            bits.copy(&bytes, range);
            builder.add(Page::new(bits.as_bytes(), bits.len()).into());
        }
        assert_eq!(builder.finish().checksum(), whole.checksum());
        assert_ne!(Rope::new(&bytes, 239_994).checksum(), whole.checksum());
        bytes[12_345] ^= 4;
        assert_ne!(Rope::new(&bytes, 239_995).checksum(), whole.checksum());
    }
}
