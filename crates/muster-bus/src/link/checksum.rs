//! CRC-16/IBM-3740 (polynomial 0x1021, starting from 0xFFFF), a byte at a time with no table.

#[derive(Clone, Copy)]
pub struct Checksum {
    high: u8,
    low: u8,
}

impl Checksum {
    pub const START: Self = Self {
        high: 0xFF,
        low: 0xFF,
    };
    pub const ZERO: Self = Self { high: 0, low: 0 };

    #[inline(always)]
    pub fn add(&mut self, byte: u8) {
        let mut x = self.high ^ byte;
        x ^= x >> 4;
        self.high = self.low ^ x << 4 ^ x >> 3;
        self.low = x ^ x << 5;
    }

    /// The next byte to send of the checksum. Adding it brings the other into its place.
    pub fn next_byte(self) -> u8 {
        self.high
    }
}

#[cfg(test)]
mod tests {
    use super::Checksum;

    #[test]
    fn gives_the_standard_check_value() {
        let mut sum = Checksum::START;
        b"123456789".iter().for_each(|&byte| sum.add(byte));
        for expected in [0x29, 0xB1] {
            assert_eq!(sum.next_byte(), expected);
            sum.add(expected);
        }
    }
}
