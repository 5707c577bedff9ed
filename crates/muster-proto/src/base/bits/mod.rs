//! Bits on the wire: the writer, the reader and the codes for whole numbers.
//!
//! Bits fill each byte from its least significant end, and numbers are written low bit first.

mod reader;
mod writer;

pub use reader::BitReader;
pub use writer::BitWriter;

/// The largest datagram that a transport must carry, in bytes. It is what every browser carries.
pub const MAX_DATAGRAM: usize = 1024;

/// The most bits that one call reads or writes.
pub const MAX_BITS: u32 = 56;

/// Bytes from outside broke a rule of the format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("malformed data: {0}")]
pub struct Malformed(pub &'static str);

/// A mask of the low `bits` bits, for `bits` below 64.
#[inline]
pub const fn low_mask(bits: u32) -> u64 {
    (1 << bits) - 1
}

/// How many bits it takes to write `value`; 0 for zero.
#[inline]
pub const fn width(value: u64) -> u32 {
    u64::BITS - value.leading_zeros()
}

/// How many bits [`BitWriter::number`] takes.
pub const fn number_len(value: u64) -> usize {
    2 * (value as u128 + 1).ilog2() as usize + 1
}

/// Maps 0, -1, 1, -2, ... to 0, 1, 2, 3, ...
#[inline]
pub const fn zigzag(value: i64) -> u64 {
    ((value << 1) ^ (value >> 63)) as u64
}

/// The inverse of [`zigzag`].
#[inline]
pub const fn unzigzag(code: u64) -> i64 {
    (code >> 1) as i64 ^ -((code & 1) as i64)
}

/// The first number at or after `from` whose low `bits` bits are `low`.
///
/// Counters are 64 bits wide and never wrap; only their low bits travel. This is the one place
/// that undoes the truncation.
#[inline]
pub const fn unwrap_from(from: u64, low: u64, bits: u32) -> u64 {
    from.wrapping_add(low.wrapping_sub(from) & low_mask(bits))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_of_every_width_come_back() {
        let values = (0..64).flat_map(|shift| [(1 << shift) - 1, 1 << shift]);
        let values: Vec<u64> = values.chain([u64::MAX]).collect();
        let mut writer = BitWriter::new();
        for &value in &values {
            writer.number(value);
            writer.signed(value as i64);
            writer.bits(value & low_mask(MAX_BITS), MAX_BITS);
        }
        let mut reader = BitReader::new(writer.as_bytes());
        for &value in &values {
            assert_eq!(reader.number(), value);
            assert_eq!(reader.signed(), value as i64);
            assert_eq!(reader.bits(MAX_BITS), value & low_mask(MAX_BITS));
        }
        assert_eq!(reader.check(), Ok(()));
    }

    #[test]
    fn any_range_of_bits_copies_to_any_offset() {
        let source: Vec<u8> = (0..40u8).map(|i| i.wrapping_mul(157)).collect();
        for (offset, start, len) in [(0, 0, 320), (3, 5, 200), (7, 1, 57), (1, 319, 1), (2, 9, 0)] {
            let mut writer = BitWriter::new();
            writer.bits(0, offset);
            writer.copy(&source, start..start + len);
            let (mut copy, mut original) =
                (BitReader::new(writer.as_bytes()), BitReader::new(&source));
            copy.skip(offset as usize);
            original.skip(start);
            assert!((0..len).all(|_| copy.bit() == original.bit()));
            assert_eq!(writer.len(), offset as usize + len);
        }
    }

    #[test]
    fn a_truncated_writer_forgets_what_followed() {
        let mut writer = BitWriter::new();
        writer.bits(0xffff, 16);
        writer.truncate(3);
        writer.bits(0, 2);
        assert_eq!(writer.as_bytes(), [0b111]);
    }

    #[test]
    fn reading_past_the_end_gives_zeros_and_an_error() {
        let mut reader = BitReader::new(&[0xff]);
        assert_eq!(reader.bits(12), 0xff);
        assert!(reader.check().is_err());
        let mut zeros = BitReader::new(&[0; 32]);
        zeros.number();
        assert!(zeros.check().is_err());
        assert!(BitReader::new(&[1, 2]).bytes(3, &mut Vec::new()).is_err());
    }
}
