//! Joins the encoded changes of a block into a *run*, which a packet copies in one go.
//!
//! Guests that need the same entities of a block, against the same baselines, share one run.

use std::ops::Range;

use super::encode_cache::{EncodeCache, EncodingId, NONE, widen};
use crate::base::bits::BitWriter;
use crate::base::ids::Slot;
use crate::replication::codec::slots::{MIN_STREAK, SlotCursor, may_have_streaks};
use crate::replication::host::context::SendContext;
use crate::replication::host::state::BaselineGroup;
use crate::schema::protocol::AudienceMask;
use crate::world::slot_set::{Block, Mask};

/// How many entities ahead rows are prefetched.
const LOOK_AHEAD: usize = 6;

/// Where one change's bits are: in a run, or else in the encode cache.
#[derive(Clone, Copy, Debug)]
struct ChangeBits {
    slot: Slot,
    start: u32,
    end: u32,
    /// In a run, where the slot gap that leads to it ends.
    gap_end: u32,
    encoding: EncodingId,
    /// How many packets took a range of changes that starts here, and how many one that ends here.
    /// A prefix sum turns these into each change's uses.
    opens: u32,
    closes: u32,
}

impl ChangeBits {
    #[inline]
    fn new(slot: Slot, encoding: EncodingId, bits: Range<usize>, gap_end: usize) -> Self {
        Self {
            slot,
            start: bits.start as u32,
            end: bits.end as u32,
            gap_end: gap_end as u32,
            encoding,
            opens: 0,
            closes: 0,
        }
    }

    /// The bits from the start of this change to the end of `last`, with the gaps between.
    #[inline]
    fn bits_through(&self, last: &Self) -> usize {
        (last.end - self.start + last.gap_end - self.gap_end) as usize
    }
}

/// Changes whose bits are contiguous: part of a run, or a single change.
#[derive(Clone, Debug)]
pub(super) struct ChangeRange {
    changes: Range<u32>,
    pub block: Block,
    pub mask: Mask,
    in_run: bool,
}

impl ChangeRange {
    #[inline]
    pub fn len(&self) -> usize {
        self.changes.len()
    }
}

/// Which changes a run holds, and how they are coded. Its baselines complete the key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct RunKey {
    pub block: Block,
    pub mask: Mask,
    pub audiences: AudienceMask,
    pub gap_order: u32,
}

#[derive(Clone, Debug)]
struct ChangeRun {
    key: RunKey,
    groups: Range<usize>,
    range: ChangeRange,
    /// The index of the same block's previous run.
    next: u32,
}

#[derive(Debug, Default)]
pub(super) struct ChangeRuns {
    bits: BitWriter,
    gap_bits: BitWriter,
    changes: Vec<ChangeBits>,
    runs: Vec<ChangeRun>,
    /// For each block, the index of its latest run.
    latest: Vec<u32>,
    groups: Vec<BaselineGroup>,
}

impl ChangeRuns {
    pub fn begin_tick(&mut self, cx: &SendContext<'_>) {
        (self.latest).resize(cx.world.store.entries.len().div_ceil(64), NONE);
    }

    /// Tells `cache` how often each change was sent, and forgets the runs.
    pub fn end_tick(&mut self, cache: &mut EncodeCache) {
        let mut uses = 0;
        for change in self.changes.drain(..) {
            uses += change.opens;
            cache.count_sent(change.encoding, uses);
            uses -= change.closes;
        }
        (self.runs.drain(..)).for_each(|run| self.latest[run.key.block.index()] = NONE);
        self.bits.clear();
        self.gap_bits.clear();
        self.groups.clear();
    }

    /// A range of one change, which stays in `cache`.
    #[inline]
    pub fn single(&mut self, cache: &EncodeCache, slot: Slot, id: EncodingId) -> ChangeRange {
        let index = self.changes.len() as u32;
        (self.changes).push(ChangeBits::new(slot, id, cache.range(id), 0));
        ChangeRange {
            changes: index..index + 1,
            block: slot.block(),
            mask: slot.bit(),
            in_run: false,
        }
    }

    /// Finds or builds a run. Entities of the key that are missing from the result need creations.
    #[inline]
    pub fn run(
        &mut self,
        cx: &SendContext<'_>,
        cache: &mut EncodeCache,
        key: RunKey,
        groups: &[BaselineGroup],
    ) -> ChangeRange {
        let start = self.groups.len();
        let narrow = |&BaselineGroup { base, mask }: &_| {
            let mask = mask & key.mask;
            (mask != 0).then_some(BaselineGroup { base, mask })
        };
        self.groups.extend(groups.iter().filter_map(narrow));
        let mut index = self.latest[key.block.index()];
        while let Some(run) = self.runs.get(index as usize) {
            if run.key == key && self.groups[run.groups.clone()] == self.groups[start..] {
                self.groups.truncate(start);
                return run.range.clone();
            }
            index = run.next;
        }
        let range = self.build(cx, cache, key, start);
        let next = std::mem::replace(&mut self.latest[key.block.index()], self.runs.len() as u32);
        self.runs.push(ChangeRun {
            key,
            groups: start..self.groups.len(),
            range: range.clone(),
            next,
        });
        range
    }

    /// Encodes and joins the changes of the groups from `first` on.
    #[inline(never)]
    fn build(
        &mut self,
        cx: &SendContext<'_>,
        cache: &mut EncodeCache,
        key: RunKey,
        first: usize,
    ) -> ChangeRange {
        let (block, audiences, groups) = (key.block, key.audiences, &self.groups[first..]);
        let (mut group_of, mut with_base) = ([0u8; 64], 0);
        for (index, group) in groups.iter().enumerate() {
            for slot in block.slots(if index > 0 { group.mask } else { 0 }) {
                group_of[slot.index() % 64] = index as u8;
            }
            with_base |= group.mask;
        }
        let base_of = |slot: Slot| groups[usize::from(group_of[slot.index() % 64])].base;
        let prefetch = |slot| {
            let base = base_of(slot);
            cx.prefetch_rows(slot, audiences, [base.tick(), base.older()]);
        };
        // The rules have just written the newest rows, and the two before those lie beside them.
        // Only older ones need prefetching.
        let old = (groups.iter()).filter(|group| cx.tick.since(group.base.older()) > 2);
        let mut later = block.slots(old.fold(0, |all, group| all | group.mask));
        later.by_ref().take(LOOK_AHEAD).for_each(prefetch);
        let (start, mut mask, mut cursor) = (self.changes.len() as u32, 0, None::<SlotCursor>);
        // Encodings that are adjacent in the cache are copied together.
        let mut uncopied = 0..0;
        for slot in block.slots(with_base) {
            if let Some(slot) = later.next() {
                prefetch(slot);
            }
            let Some(id) = cache.change_inline(cx, slot, audiences, base_of(slot)) else {
                continue;
            };
            if let Some(mut cursor) = cursor.replace(SlotCursor::after(slot)) {
                cursor.write_gap(slot, key.gap_order, &mut self.gap_bits);
            }
            let bits = cache.range(id);
            if uncopied.end != bits.start {
                self.bits.copy(cache.bits(), uncopied);
                uncopied = bits.start..bits.start;
            }
            let start = self.bits.len() + uncopied.len();
            uncopied.end = bits.end;
            let change = ChangeBits::new(slot, id, start..start + bits.len(), self.gap_bits.len());
            self.changes.push(change);
            mask |= slot.bit();
        }
        self.bits.copy(cache.bits(), uncopied);
        ChangeRange {
            changes: start..self.changes.len() as u32,
            block,
            mask,
            in_run: true,
        }
    }

    /// The first and the last change of a range that is not empty.
    #[inline]
    fn ends(&self, range: &ChangeRange) -> [ChangeBits; 2] {
        let Range { start, end } = widen(&range.changes);
        [self.changes[start], self.changes[end - 1]]
    }

    /// The bits of a range, without the gap that leads to it.
    #[inline]
    pub fn bits_of(&self, range: &ChangeRange) -> usize {
        let [first, last] = self.ends(range);
        first.bits_through(&last)
    }

    /// Splits off as much of `range` as can follow `cursor` within `room` bits, and updates both.
    #[inline]
    pub fn take_fitting(
        &self,
        range: &mut ChangeRange,
        gap_order: u32,
        cursor: &mut SlotCursor,
        room: &mut usize,
    ) -> Option<ChangeRange> {
        let changes = &self.changes[widen(&range.changes)];
        let first = Some(changes[0]).filter(|first| cursor.precedes(first.slot))?;
        let gap = cursor.gap_bits(first.slot, gap_order);
        let fits = |last: &ChangeBits| gap + first.bits_through(last) <= *room;
        let count = match fits(&changes[changes.len() - 1]) {
            true => changes.len(),
            false => changes.partition_point(fits),
        };
        let last = changes[..count].last()?;
        *room -= gap + first.bits_through(last);
        *cursor = SlotCursor::after(last.slot);
        let changes = range.changes.start..range.changes.start + count as u32;
        let mask = range.mask & (last.slot.bit() | (last.slot.bit() - 1));
        (range.changes.start, range.mask) = (changes.end, range.mask & !mask);
        Some(ChangeRange {
            changes,
            mask,
            ..*range
        })
    }

    #[inline]
    fn write_gaps(&self, ranges: &[ChangeRange], gap_order: u32, out: &mut BitWriter) {
        let mut cursor = SlotCursor::default();
        for range in ranges {
            let [first, last] = self.ends(range);
            cursor.write_gap(first.slot, gap_order, out);
            cursor = SlotCursor::after(last.slot);
            if range.changes.len() > 1 {
                let gaps = widen(&(first.gap_end..last.gap_end));
                out.copy(self.gap_bits.as_padded(), gaps);
            }
        }
    }

    /// Writes a packet's section of `count` changes, and counts them as sent.
    #[inline]
    pub fn write(
        &mut self,
        cache: &EncodeCache,
        ranges: &[ChangeRange],
        count: usize,
        gap_order: u32,
        out: &mut BitWriter,
    ) {
        out.number(count as u64);
        if count > 0 {
            out.number(gap_order.into());
        }
        let may_streak = may_have_streaks(count, gap_order);
        let streaks = |range: &ChangeRange| (range.mask & !(range.mask << 1)).count_ones() as usize;
        let has_streaks =
            may_streak && ranges.iter().map(streaks).sum::<usize>() * MIN_STREAK <= count;
        if may_streak {
            out.bit(has_streaks);
        }
        match has_streaks {
            true => SlotCursor::write_streaks(ranges.iter().map(|it| (it.block, it.mask)), out),
            false => self.write_gaps(ranges, gap_order, out),
        }
        for range in ranges {
            let [first, last] = self.ends(range);
            let bits = match range.in_run {
                true => self.bits.as_padded(),
                false => cache.bits(),
            };
            out.copy(bits, widen(&(first.start..last.end)));
            self.changes[range.changes.start as usize].opens += 1;
            self.changes[range.changes.end as usize - 1].closes += 1;
        }
    }
}
