//! One piece of a rope, and its compressed form.
//!
//! ```text
//! page = number(bits) (bits | 0 bits | 1 bytes(deflated))        the flag only from 512 bytes on
//! ```

use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use miniz_oxide::deflate::compress_to_vec;
use miniz_oxide::inflate::decompress_to_vec_with_limit;

use super::checksum::Residue;
use crate::base::bits::{BitReader, BitWriter, Malformed, low_mask, number_len};

/// An edit copies a page, so this bounds its cost.
pub(super) const MAX_PAGE_BITS: usize = 8 * 8192;
pub(super) const MIN_PAGE_BITS: usize = MAX_PAGE_BITS / 8;
/// A smaller page fits in a packet as it is, and may change too often to be worth compressing.
pub(super) const MIN_DEFLATED_BITS: usize = 8 * 512;
const DEFLATE_LEVEL: u8 = 2;

#[derive(Debug)]
pub(super) struct Page {
    /// Padded with zeros.
    bytes: Box<[u8]>,
    len: usize,
    /// Made once, for all guests and recordings. It is `None` if it is no smaller.
    deflated: OnceLock<Option<Box<[u8]>>>,
    /// Zero until a checksum has needed it.
    residue: AtomicU64,
}

/// A page is copied only to be edited, which outdates its compressed form.
impl Clone for Page {
    fn clone(&self) -> Self {
        Self::new(&self.bytes, self.len)
    }
}

impl PartialEq for Page {
    fn eq(&self, other: &Self) -> bool {
        (self.len, &self.bytes) == (other.len, &other.bytes)
    }
}

impl Page {
    /// The first `len` bits of `bytes`.
    pub fn new(bytes: &[u8], len: usize) -> Self {
        let mut bytes = Box::<[u8]>::from(&bytes[..len.div_ceil(8)]);
        if let Some(last) = bytes.get_mut(len / 8) {
            *last &= low_mask(len as u32 % 8) as u8;
        }
        Self {
            bytes,
            len,
            deflated: OnceLock::new(),
            residue: AtomicU64::new(0),
        }
    }

    /// In bits.
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Replaces a `range` of its bits with the next ones of `source`.
    pub fn overwrite(&mut self, range: Range<usize>, source: &mut BitReader<'_>) {
        self.deflated.take();
        *self.residue.get_mut() = 0;
        let mut at = range.start;
        while at < range.end {
            let count = (8 - at % 8).min(range.end - at) as u32;
            let (byte, mask) = (&mut self.bytes[at / 8], low_mask(count) << (at % 8));
            *byte = *byte & !mask as u8 | (source.bits(count) << (at % 8)) as u8;
            at += count as usize;
        }
    }

    pub fn residue(&self) -> Residue {
        if self.residue.load(Relaxed) == 0 {
            self.residue.store(Residue::of(&self.bytes).0, Relaxed);
        }
        Residue(self.residue.load(Relaxed))
    }

    fn deflated(&self) -> Option<&[u8]> {
        let deflate = || {
            let deflated = compress_to_vec(&self.bytes, DEFLATE_LEVEL);
            (deflated.len() + 4 < self.bytes.len()).then(|| deflated.into())
        };
        (self.len >= MIN_DEFLATED_BITS).then(|| self.deflated.get_or_init(deflate).as_deref())?
    }

    pub fn written_len(&self) -> usize {
        let body =
            (self.deflated()).map_or(self.len, |it| number_len(it.len() as u64) + 8 * it.len());
        number_len(self.len as u64) + usize::from(self.len >= MIN_DEFLATED_BITS) + body
    }

    pub fn write(&self, out: &mut BitWriter) {
        out.number(self.len as u64);
        if self.len >= MIN_DEFLATED_BITS {
            out.bit(self.deflated().is_some());
        }
        match self.deflated() {
            Some(deflated) => out.prefixed_bytes(deflated),
            None => out.copy(&self.bytes, 0..self.len),
        }
    }

    pub fn read(bits: &mut BitReader<'_>) -> Result<Self, Malformed> {
        let len = bits.number_up_to(MAX_PAGE_BITS as u64) as usize;
        let bytes = match len >= MIN_DEFLATED_BITS && bits.bit() {
            true => decompress_to_vec_with_limit(&bits.prefixed_bytes()?, len.div_ceil(8)).ok(),
            false => Some(bits.take(len)?.into_bytes()),
        };
        let bytes = bytes.filter(|it| it.len() == len.div_ceil(8));
        Ok(Self::new(
            &bytes.ok_or(Malformed("a page that does not inflate"))?,
            len,
        ))
    }
}
