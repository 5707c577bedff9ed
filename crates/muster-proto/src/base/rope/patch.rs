//! The edits that turn one rope into another.
//!
//! ```text
//! patch  = (splice 1)* splice 0 (bits | rope)        all that is inserted; a rope from 512 bytes on
//! splice = width:5 gap:(width - 1) number(inserted) (1 | 0 number(removed))       1: as many as inserted
//! ```
//!
//! A `gap` counts the bits that are kept before the splice. Its top bit is implied.

use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;

use super::diff::{self, Bits, Splice, Splices};
use super::page::MIN_DEFLATED_BITS;
use super::{MAX_ROPE_BITS, Placed, Rope, RopeBuilder};
use crate::base::bits::{BitReader, BitWriter, Malformed, low_mask, number_len, width};

const WIDTH_BITS: u32 = 5;

#[derive(Clone, Debug)]
pub(crate) struct Patch {
    /// In order and apart: a range of the old rope, and how many bits take its place.
    splices: SmallVec<[(Range<usize>, usize); 2]>,
    /// Those bits, end to end.
    inserted: Rope,
}

/// Gathers a patch's splices in order.
#[derive(Default)]
struct PatchBuilder {
    splices: SmallVec<[(Range<usize>, usize); 2]>,
    inserted: BitWriter,
}

impl PatchBuilder {
    /// Adds the differences between the part of the old rope that starts at `start`, and `new`.
    fn add_differences(&mut self, start: usize, old: Bits<'_>, new: Bits<'_>) {
        let mut splices = Splices::new();
        diff::compare(old, new, &mut splices);
        for Splice { old, new: range } in splices {
            self.splices
                .push((start + old.start..start + old.end, range.len()));
            self.inserted.copy(new.bytes, range);
        }
    }

    fn finish(self) -> Patch {
        Patch {
            splices: self.splices,
            inserted: (&self.inserted).into(),
        }
    }
}

/// How many pages of each come before the first that they share.
fn next_shared(old: &[Placed], new: &[Placed]) -> Option<(usize, usize)> {
    let pairs = |sum: usize| {
        let firsts = (sum + 1).saturating_sub(new.len())..old.len().min(sum + 1);
        firsts.map(move |first| (first, sum - first))
    };
    let mut nearest_first = (0..old.len() + new.len()).flat_map(pairs);
    nearest_first.find(|&(a, b)| Arc::ptr_eq(&old[a].page, &new[b].page))
}

impl Patch {
    /// Replaces each range, given in order, with a range of `source`.
    pub fn new(source: &BitWriter, splices: impl IntoIterator<Item = [Range<usize>; 2]>) -> Self {
        let mut builder = PatchBuilder::default();
        for [old, new] in splices {
            builder.splices.push((old, new.len()));
            builder.inserted.copy(source.as_padded(), new);
        }
        builder.finish()
    }

    /// It takes time only for the pages that the two do not share.
    pub fn between(old: &Rope, new: &Rope) -> Self {
        let (mut builder, ropes) = (PatchBuilder::default(), [old, new]);
        let mut pages = ropes.map(Rope::pages);
        while pages.iter().any(|it| !it.is_empty()) {
            let counts = next_shared(pages[0], pages[1]).map_or(pages.map(<[_]>::len), Into::into);
            if counts != [0, 0] {
                let start = |side: usize, at: usize| {
                    (pages[side].get(at)).map_or(ropes[side].len(), |it| it.start)
                };
                let ranges = [0, 1].map(|side| start(side, 0)..start(side, counts[side]));
                let bytes = [0, 1].map(|side| ropes[side].slice(ranges[side].clone()));
                let [old, new] = [0, 1].map(|side| Bits::new(&bytes[side], ranges[side].len()));
                builder.add_differences(ranges[0].start, old, new);
            }
            pages = [0, 1].map(|side| pages[side].get(counts[side] + 1..).unwrap_or_default());
        }
        builder.finish()
    }

    pub(super) fn toward(old: &Rope, new: &BitWriter) -> Self {
        let (mut builder, new) = (
            PatchBuilder::default(),
            Bits::new(new.as_bytes(), new.len()),
        );
        builder.add_differences(0, Bits::new(&old.bytes(), old.len()), new);
        builder.finish()
    }

    /// One patch for several that follow each other and end in `last`, if none of them moves any
    /// bit. It also fits each version in between.
    pub fn merge<'a>(patches: impl Iterator<Item = &'a Self>, last: &Rope) -> Option<Self> {
        let splices = patches.flat_map(|it| &it.splices);
        let ranges = splices.map(|(old, inserted)| (old.len() == *inserted).then(|| old.clone()));
        let mut ranges: Vec<_> = ranges.collect::<Option<_>>()?;
        ranges.sort_unstable_by_key(|it| it.start);
        ranges.dedup_by(|next, open| {
            let joins = next.start <= open.end + diff::SPLICE_BITS;
            open.end = if joins {
                open.end.max(next.end)
            } else {
                open.end
            };
            joins
        });
        let mut builder = PatchBuilder::default();
        for range in ranges {
            builder.splices.push((range.clone(), range.len()));
            last.copy_to(range, &mut builder.inserted);
        }
        Some(builder.finish())
    }

    pub fn is_empty(&self) -> bool {
        self.splices.is_empty()
    }

    /// The rope after the patch, unless the patch reaches past its end or makes it too long.
    pub fn apply(&self, old: &Rope) -> Option<Rope> {
        let stays = |(range, inserted): &(Range<usize>, usize)| {
            range.len() == *inserted && range.end <= old.len()
        };
        // Most edits move nothing, and then each page that they touch is copied only once.
        if self.inserted.len() < MIN_DEFLATED_BITS && self.splices.iter().all(stays) {
            let (mut new, inserted) = (old.clone(), self.inserted.bytes());
            let source = &mut BitReader::new(&inserted);
            self.splices
                .iter()
                .for_each(|(range, _)| new.overwrite(range, source));
            return Some(new);
        }
        let (mut builder, mut kept, mut taken) = (RopeBuilder::default(), 0, 0);
        for (range, inserted) in &self.splices {
            builder.extend(old, kept..range.start);
            builder.extend(&self.inserted, taken..taken + inserted);
            (kept, taken) = (range.end, taken + inserted);
        }
        builder.extend(old, kept..old.len());
        Some(builder.finish()).filter(|new| kept <= old.len() && new.len() <= MAX_ROPE_BITS)
    }

    /// Each splice's gap, and how many bits it inserts and removes.
    fn numbers(&self) -> impl Iterator<Item = [u64; 3]> {
        self.splices.iter().scan(0, |kept, (old, inserted)| {
            let gap = old.start - std::mem::replace(kept, old.end);
            Some([gap, *inserted, old.len()].map(|it| it as u64))
        })
    }

    /// The most bits that [`write`](Self::write) takes, give or take a few for each page.
    pub fn written_len(&self) -> usize {
        let head = |[gap, inserted, removed]: [u64; 3]| {
            let removed = if removed == inserted {
                0
            } else {
                number_len(removed)
            };
            (WIDTH_BITS + width(gap >> 1)) as usize + number_len(inserted) + removed + 2
        };
        self.numbers().map(head).sum::<usize>() + self.inserted.len()
    }

    /// It must not be empty.
    pub fn write(&self, out: &mut BitWriter) {
        for (index, [gap, inserted, removed]) in self.numbers().enumerate() {
            out.bits(width(gap).into(), WIDTH_BITS);
            out.bits(gap & low_mask(width(gap >> 1)), width(gap >> 1));
            out.number(inserted);
            out.bit(removed == inserted);
            if removed != inserted {
                out.number(removed);
            }
            out.bit(index + 1 < self.splices.len());
        }
        match self.inserted.len() {
            len @ ..MIN_DEFLATED_BITS => self.inserted.copy_to(0..len, out),
            _ => self.inserted.write(out),
        }
    }

    pub fn read(bits: &mut BitReader<'_>) -> Result<Self, Malformed> {
        let (mut splices, mut kept, mut total) = (SmallVec::new(), 0, 0);
        let count = |bits: &mut BitReader<'_>| bits.number_up_to(MAX_ROPE_BITS as u64) as usize;
        loop {
            let low = (bits.bits(WIDTH_BITS) as u32).checked_sub(1);
            let start = kept + low.map_or(0, |low| 1 << low | bits.bits(low)) as usize;
            let inserted = count(bits);
            let removed = if bits.bit() { inserted } else { count(bits) };
            (kept, total) = (start + removed, total + inserted);
            if kept.max(total) > MAX_ROPE_BITS {
                return Err(Malformed("an edit past the limit"));
            }
            splices.push((start..kept, inserted));
            if !bits.bit() {
                break;
            }
        }
        let inserted = match total {
            ..MIN_DEFLATED_BITS => Rope::from(&bits.take(total)?),
            _ => Rope::read(bits)?,
        };
        (inserted.len() == total)
            .then_some(Self { splices, inserted })
            .ok_or(Malformed("an edit of the wrong length"))
    }
}
