//! A long string of bits that is cheap to edit, and the differences between two of them.
//!
//! A [`Rope`] is a list of pages that never change once shared. An edit makes a new rope that shares all other
//! pages with the old, so many versions take little more memory than one, and comparing two skips
//! what they share. Ropes know nothing of the types that are packed in them.

mod checksum;
mod diff;
mod page;
mod patch;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;

use super::bits::{BitReader, BitWriter, MAX_BITS, Malformed, low_mask};
use page::{MAX_PAGE_BITS, MIN_PAGE_BITS, Page};
pub(crate) use patch::Patch;

/// The most bits in a rope: 16 MiB, and some room for the lengths of what is packed in it.
pub(crate) const MAX_ROPE_BITS: usize = 8 * ((16 << 20) + 4096);

/// A page, and the bit of its rope at which it starts.
#[derive(Clone, Debug)]
struct Placed {
    start: usize,
    page: Arc<Page>,
}

impl Placed {
    fn range(&self) -> Range<usize> {
        self.start..self.start + self.page.len()
    }
}

#[derive(Clone, Debug)]
enum Pages {
    One(Placed),
    /// All but the last have at least [`MIN_PAGE_BITS`].
    Many(Arc<[Placed]>),
}

#[derive(Clone, Debug)]
pub(crate) struct Rope(Pages);

impl Default for Rope {
    fn default() -> Self {
        Self::new(&[], 0)
    }
}

impl From<&BitWriter> for Rope {
    fn from(bits: &BitWriter) -> Self {
        Self::new(bits.as_bytes(), bits.len())
    }
}

impl PartialEq for Rope {
    fn eq(&self, other: &Self) -> bool {
        match (&self.0, &other.0) {
            (Pages::One(a), Pages::One(b)) => Arc::ptr_eq(&a.page, &b.page) || a.page == b.page,
            (Pages::Many(a), Pages::Many(b)) if Arc::ptr_eq(a, b) => true,
            _ => self.len() == other.len() && Patch::between(self, other).is_empty(),
        }
    }
}

impl Rope {
    /// The first `len` bits of `bytes`.
    pub fn new(bytes: &[u8], len: usize) -> Self {
        let mut builder = RopeBuilder::default();
        builder.add_pages(bytes, len);
        builder.finish()
    }

    #[inline]
    fn pages(&self) -> &[Placed] {
        match &self.0 {
            Pages::One(only) => std::slice::from_ref(only),
            Pages::Many(all) => all,
        }
    }

    /// In bits.
    #[inline]
    pub fn len(&self) -> usize {
        self.pages().last().map_or(0, |last| last.range().end)
    }

    /// All of it, padded with zeros to a whole byte.
    #[inline]
    pub fn bytes(&self) -> Cow<'_, [u8]> {
        match &self.0 {
            Pages::One(only) => only.page.bytes().into(),
            Pages::Many(_) => self.slice(0..self.len()),
        }
    }

    /// The same for a part.
    #[inline(never)]
    fn slice(&self, range: Range<usize>) -> Cow<'_, [u8]> {
        if let [only] = self.pages_of(&range)
            && only.range() == range
        {
            return only.page.bytes().into();
        }
        let mut out = BitWriter::new();
        self.copy_to(range, &mut out);
        out.into_bytes().into()
    }

    /// The pages that hold any of `range`.
    fn pages_of(&self, range: &Range<usize>) -> &[Placed] {
        let pages = self.pages();
        let pages = &pages[pages.partition_point(|it| it.range().end <= range.start)..];
        &pages[..pages.partition_point(|it| it.start < range.end)]
    }

    pub fn copy_to(&self, range: Range<usize>, out: &mut BitWriter) {
        for Placed { start, page } in self.pages_of(&range) {
            let end = (range.end - start).min(page.len());
            out.copy(page.bytes(), range.start.saturating_sub(*start)..end);
        }
    }

    /// Replaces a `range` of its bits with the next ones of `source`. Shared pages are copied first.
    fn overwrite(&mut self, range: &Range<usize>, source: &mut BitReader<'_>) {
        let pages = match &mut self.0 {
            Pages::One(only) => std::slice::from_mut(only),
            Pages::Many(all) => Arc::make_mut(all),
        };
        let first = pages.partition_point(|it| it.range().end <= range.start);
        for Placed { start, page } in pages[first..]
            .iter_mut()
            .take_while(|it| it.start < range.end)
        {
            let part = range.start.saturating_sub(*start)..page.len().min(range.end - *start);
            Arc::make_mut(page).overwrite(part, source);
        }
    }

    /// The [`MAX_BITS`] bits from `position` on, with zeros past the end.
    pub fn peek(&self, position: usize) -> u64 {
        let pages = self.pages_of(&(position..position.saturating_add(MAX_BITS as usize)));
        let word = pages.iter().fold(0, |word, Placed { start, page }| {
            let mut bits = BitReader::new(page.bytes());
            bits.skip(position.saturating_sub(*start));
            word | bits.peek() << start.saturating_sub(position)
        });
        word & low_mask(MAX_BITS)
    }

    /// A rope of `bits` that shares pages with this one where it can. `None` if they are the same.
    pub fn changed_to(&self, bits: &BitWriter) -> Option<Self> {
        if bits.len() <= MAX_PAGE_BITS {
            let is_same = self.len() == bits.len() && *self.bytes() == *bits.as_bytes();
            return (!is_same).then(|| bits.into());
        }
        let patch = Patch::toward(self, bits);
        (!patch.is_empty()).then(|| patch.apply(self))?
    }

    /// ```text
    /// rope = (page 1)* page 0
    /// ```
    pub fn write(&self, out: &mut BitWriter) {
        for placed in self.pages() {
            placed.page.write(out);
            out.bit(placed.range().end < self.len());
        }
    }

    /// How many bits [`write`](Self::write) takes, or `None` as soon as that is known to be over
    /// `limit`.
    pub fn written_len(&self, limit: usize) -> Option<usize> {
        self.pages().iter().try_fold(0, |sum, it| {
            Some(sum + it.page.written_len() + 1).filter(|&sum| sum <= limit)
        })
    }

    pub fn read(bits: &mut BitReader<'_>) -> Result<Self, Malformed> {
        let mut builder = RopeBuilder::default();
        loop {
            let (page, has_more) = (Page::read(bits)?, bits.bit());
            if has_more && page.len() < MIN_PAGE_BITS || builder.len + page.len() > MAX_ROPE_BITS {
                return Err(Malformed("a page of the wrong size"));
            }
            builder.add(page.into());
            if !has_more {
                return bits.check().map(|()| builder.finish());
            }
        }
    }
}

/// Makes a rope from other ropes' pages, and from loose bits between those.
#[derive(Default)]
struct RopeBuilder {
    pages: SmallVec<[Placed; 1]>,
    len: usize,
    loose: BitWriter,
}

impl RopeBuilder {
    fn add(&mut self, page: Arc<Page>) {
        let start = self.len;
        self.len += page.len();
        self.pages.push(Placed { start, page });
    }

    /// Cuts the first `len` bits of `bytes` into pages of one size.
    fn add_pages(&mut self, bytes: &[u8], len: usize) {
        let size = len.div_ceil(len.div_ceil(MAX_PAGE_BITS).max(1));
        let size = size.next_multiple_of(8).max(8);
        for start in (0..len).step_by(size) {
            self.add(Page::new(&bytes[start / 8..], size.min(len - start)).into());
        }
    }

    fn close_loose(&mut self) {
        let loose = std::mem::take(&mut self.loose);
        self.add_pages(loose.as_bytes(), loose.len());
    }

    /// Appends a part of `rope`, and shares the pages that lie wholly within it.
    fn extend(&mut self, rope: &Rope, range: Range<usize>) {
        for placed in rope.pages_of(&range) {
            let own = placed.range();
            let part = own.start.max(range.start)..own.end.min(range.end);
            let may_close = self.loose.is_empty() || self.loose.len() >= MIN_PAGE_BITS;
            if part == own && own.len() >= MIN_PAGE_BITS && may_close {
                self.close_loose();
                self.add(placed.page.clone());
            } else {
                let part = part.start - own.start..part.end - own.start;
                self.loose.copy(placed.page.bytes(), part);
            }
        }
    }

    fn finish(mut self) -> Rope {
        self.close_loose();
        if self.pages.len() > 1 {
            return Rope(Pages::Many(self.pages.into_vec().into()));
        }
        let page = || Page::new(&[], 0).into();
        let only = self.pages.pop();
        Rope(Pages::One(only.unwrap_or_else(|| Placed {
            start: 0,
            page: page(),
        })))
    }
}

#[cfg(test)]
mod tests;
