//! Reads bits from untrusted bytes.

use super::{BitWriter, MAX_BITS, Malformed, low_mask, unzigzag};

/// A cursor over bits. It never panics: past the end it reads zeros, and [`check`](Self::check)
/// then fails. Check before acting on what was read, and once in each turn of a loop.
#[derive(Clone, Debug)]
pub struct BitReader<'a> {
    bytes: &'a [u8],
    position: usize,
}

impl<'a> BitReader<'a> {
    /// A reader at the start of `bytes`.
    #[inline]
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, position: 0 }
    }

    /// The number of bits read.
    #[inline]
    pub fn position(&self) -> usize {
        self.position
    }

    /// The number of bits not yet read.
    #[inline]
    pub fn remaining(&self) -> usize {
        (self.bytes.len() * 8).saturating_sub(self.position)
    }

    /// Fails if any read went past the end, or [`fail`](Self::fail) was called.
    #[inline]
    pub fn check(&self) -> Result<(), Malformed> {
        if self.position <= self.bytes.len() * 8 {
            Ok(())
        } else {
            Err(Malformed("cut short, or a value is out of range"))
        }
    }

    /// Makes every later [`check`](Self::check) fail.
    #[inline(always)]
    pub fn fail(&mut self) {
        std::hint::cold_path();
        self.position = self.position.max(self.bytes.len() * 8 + 1);
    }

    /// At least the next [`MAX_BITS`] bits, without moving on.
    #[inline(always)]
    pub fn peek(&self) -> u64 {
        let at = self.position / 8;
        let next = self.bytes.get(at..at + 8);
        let word = match next.and_then(|next| next.first_chunk()) {
            Some(word) => u64::from_le_bytes(*word),
            None => Self::tail(self.bytes, at),
        };
        word >> (self.position % 8)
    }

    #[cold]
    fn tail(bytes: &[u8], at: usize) -> u64 {
        let rest = bytes.get(at..).unwrap_or_default();
        rest.iter()
            .rfold(0, |word, &byte| word << 8 | u64::from(byte))
    }

    /// Calls a function that is not inlined on a copy of the reader. This reader's address then
    /// never escapes, so the caller's loop can keep it in registers.
    #[inline(always)]
    pub(crate) fn aside<R>(&mut self, read: impl FnOnce(&mut Self) -> R) -> R {
        let mut copy = self.clone();
        let result = read(&mut copy);
        self.position = copy.position;
        result
    }

    /// Moves on by `count` bits.
    #[inline]
    pub fn skip(&mut self, count: usize) {
        self.position += count;
    }

    /// Reads `count` bits, at most [`MAX_BITS`].
    #[inline(always)]
    pub fn bits(&mut self, count: u32) -> u64 {
        debug_assert!(count <= MAX_BITS);
        let value = self.peek() & low_mask(count);
        self.skip(count as usize);
        value
    }

    /// Reads one bit.
    #[inline]
    pub fn bit(&mut self) -> bool {
        self.bits(1) == 1
    }

    /// Reads what [`BitWriter::number`] wrote.
    #[inline(always)]
    pub fn number(&mut self) -> u64 {
        let word = self.peek();
        let n = word.trailing_zeros();
        if n > 27 {
            return self.aside(Self::long_number);
        }
        self.skip(2 * n as usize + 1);
        (word >> (n + 1) & low_mask(n)) + low_mask(n)
    }

    #[cold]
    fn long_number(&mut self) -> u64 {
        let value = (0..=64).find(|_| self.bit()).and_then(|n| {
            let rest = (0..n).fold(0, |rest, place| rest | u128::from(self.bit()) << place);
            u64::try_from((1 << n) + rest - 1).ok()
        });
        value.unwrap_or_else(|| {
            self.fail();
            0
        })
    }

    /// Reads a number, and fails the reader if it is above `max`.
    #[inline(always)]
    pub fn number_up_to(&mut self, max: u64) -> u64 {
        let value = self.number();
        if value > max {
            self.fail();
            return 0;
        }
        value
    }

    /// Reads what [`BitWriter::signed`] wrote.
    #[inline]
    pub fn signed(&mut self) -> i64 {
        unzigzag(self.number())
    }

    /// Appends `count` whole bytes to `out`, if that many are left.
    pub fn bytes(&mut self, count: usize, out: &mut Vec<u8>) -> Result<(), Malformed> {
        if count > self.remaining() / 8 {
            self.fail();
            return self.check();
        }
        out.reserve(count);
        for _ in 0..count / 7 {
            out.extend_from_slice(&self.bits(56).to_le_bytes()[..7]);
        }
        out.extend((0..count % 7).map(|_| self.bits(8) as u8));
        self.check()
    }

    /// Reads `count` bits, however many that is.
    pub fn take(&mut self, count: usize) -> Result<BitWriter, Malformed> {
        let (start, mut out) = (self.position, BitWriter::new());
        self.skip(count);
        self.check()?;
        out.copy(self.bytes, start..self.position);
        Ok(out)
    }

    /// Reads what [`BitWriter::prefixed_bytes`] wrote.
    pub fn prefixed_bytes(&mut self) -> Result<Vec<u8>, Malformed> {
        let (len, mut bytes) = (self.number_up_to(self.remaining() as u64), Vec::new());
        self.bytes(len as usize, &mut bytes).map(|()| bytes)
    }

    /// Reads a count, and then that many items. Each item must take at least a bit.
    pub fn list<T>(
        &mut self,
        mut item: impl FnMut(&mut Self) -> Result<T, Malformed>,
    ) -> Result<Vec<T>, Malformed> {
        let count = self.number_up_to(self.remaining() as u64);
        self.check()?;
        (0..count).map(|_| item(self)).collect()
    }
}
