//! Appends bits to a buffer that is reused.

use std::ops::Range;

use super::reader::BitReader;
use super::{MAX_BITS, low_mask, width, zigzag};

/// A copy of this many bits is worth aligning.
const LONG_COPY: usize = 256;

/// A growing string of bits. Clearing it keeps its memory.
#[derive(Clone, Debug, Default)]
pub struct BitWriter {
    /// Longer than the bits written, so that each write is one eight-byte store.
    buffer: Vec<u8>,
    len: usize,
    /// The bits of the last, unfinished byte.
    partial: u64,
}

impl BitWriter {
    /// An empty writer.
    pub fn new() -> Self {
        Self::default()
    }

    /// The number of bits written.
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether nothing has been written.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// What has been written, padded with zeros to a whole byte.
    #[inline]
    pub fn as_bytes(&self) -> &[u8] {
        &self.buffer[..self.len.div_ceil(8)]
    }

    /// The same, without a copy.
    pub fn into_bytes(mut self) -> Vec<u8> {
        self.buffer.truncate(self.len.div_ceil(8));
        self.buffer
    }

    /// What has been written, followed by garbage. A reader of it avoids the slow path for the last
    /// eight bytes.
    #[inline]
    pub fn as_padded(&self) -> &[u8] {
        &self.buffer
    }

    /// Forgets everything.
    #[inline]
    pub fn clear(&mut self) {
        (self.len, self.partial) = (0, 0);
    }

    /// Forgets all but the first `len` bits.
    pub fn truncate(&mut self, len: usize) {
        if len < self.len {
            self.len = len;
            self.buffer[len / 8] &= low_mask(len as u32 % 8) as u8;
            self.partial = self.buffer[len / 8].into();
        }
    }

    /// Writes `value`, which must fit in `count` bits, at most [`MAX_BITS`].
    #[inline(always)]
    pub fn bits(&mut self, value: u64, count: u32) {
        debug_assert!(count <= MAX_BITS && value >> count == 0);
        let (at, used) = (self.len / 8, self.len as u32 % 8);
        let word = self.partial | value << used;
        match self.buffer.get_mut(at..at + 8) {
            Some(place) => place.copy_from_slice(&word.to_le_bytes()),
            None => self.grow_and_store(at, word),
        }
        self.partial = word >> ((used + count) & !7);
        self.len += count as usize;
    }

    #[cold]
    fn grow_and_store(&mut self, at: usize, word: u64) {
        self.buffer.resize((at + 8).next_power_of_two().max(64), 0);
        self.buffer[at..at + 8].copy_from_slice(&word.to_le_bytes());
    }

    /// Writes one bit.
    #[inline]
    pub fn bit(&mut self, bit: bool) {
        self.bits(bit.into(), 1);
    }

    /// Sets a bit that was written as 0, once its value is known.
    pub fn raise(&mut self, position: usize) {
        self.buffer[position / 8] |= 1 << (position % 8);
        if position / 8 == self.len / 8 {
            self.partial |= 1 << (position % 8);
        }
    }

    /// Writes any number, small ones shortest, as an Exp-Golomb code: with `value + 1` = 2^n + r,
    /// n zeros, a one, then r in n bits.
    #[inline]
    pub fn number(&mut self, value: u64) {
        if value >= 1 << 27 {
            return self.long_number(value);
        }
        let n = width(value + 1) - 1;
        self.bits((((value + 1) & low_mask(n)) << 1 | 1) << n, 2 * n + 1);
    }

    #[cold]
    fn long_number(&mut self, value: u64) {
        let next = u128::from(value) + 1;
        let n = next.ilog2();
        let rest = (next - (1 << n)) as u64;
        (0..n).for_each(|_| self.bit(false));
        self.bit(true);
        (0..n).for_each(|place| self.bit(rest >> place & 1 == 1));
    }

    /// Writes a signed number as the [`number`](Self::number) of its zigzag code.
    #[inline]
    pub fn signed(&mut self, value: i64) {
        self.number(zigzag(value));
    }

    /// Writes whole bytes, at any alignment, with no length.
    pub fn bytes(&mut self, bytes: &[u8]) {
        self.copy(bytes, 0..bytes.len() * 8);
    }

    /// Writes the number of bytes, and then the bytes.
    pub fn prefixed_bytes(&mut self, bytes: &[u8]) {
        self.number(bytes.len() as u64);
        self.bytes(bytes);
    }

    /// Writes a range of the bits of `source`.
    #[inline]
    pub fn copy(&mut self, source: &[u8], range: Range<usize>) {
        let mut reader = BitReader::new(source);
        reader.skip(range.start);
        let mut left = range.len();
        if left >= LONG_COPY {
            let odd = (self.len.wrapping_neg() % 8) as u32;
            self.bits(reader.bits(odd), odd);
            let copied = self.copy_words(source, reader.position(), (left - odd as usize) / 64);
            reader.skip(copied);
            left -= odd as usize + copied;
        }
        while left > MAX_BITS as usize {
            self.bits(reader.bits(MAX_BITS), MAX_BITS);
            left -= MAX_BITS as usize;
        }
        self.bits(reader.bits(left as u32), left as u32);
    }

    /// Copies up to `words` 64-bit words from bit `start` of `source`, and returns the number of
    /// bits copied. The writer must be at a byte boundary. No word depends on the one before, so
    /// the loop vectorises.
    fn copy_words(&mut self, source: &[u8], start: usize, words: usize) -> usize {
        let (at, shift) = (self.len / 8, start % 8);
        if self.buffer.len() < at + 8 * words {
            self.buffer.resize((at + 8 * words).next_power_of_two(), 0);
        }
        let from = |byte: usize| source.get(byte..).unwrap_or_default().as_chunks::<8>().0;
        let (low, high) = (from(start / 8), from(start / 8 + 1));
        let places = self.buffer[at..][..8 * words].as_chunks_mut::<8>().0;
        for ((place, low), high) in places.iter_mut().zip(low).zip(high) {
            let [low, high] = [*low, *high].map(u64::from_le_bytes);
            *place = (low >> shift | high << (8 - shift)).to_le_bytes();
        }
        let copied = 64 * words.min(high.len());
        self.len += copied;
        copied
    }
}
