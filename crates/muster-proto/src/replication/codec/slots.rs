//! Names the entities of a packet's section, each by its slot's distance from the one before.
//!
//! Where most follow each other, they are named in *streaks*: a gap, and how many more follow.

use std::ops::Range;

use crate::base::bits::{BitReader, BitWriter, low_mask, width};
use crate::base::ids::Slot;
use crate::world::MAX_ENTITIES;
use crate::world::slot_set::{Block, Mask};

/// The highest order of the Exp-Golomb code for gaps. The order is how many low bits go unencoded.
pub(crate) const MAX_GAP_ORDER: u32 = 16;

/// From this mean length on, streaks take no more bits than a gap of one bit for each slot.
pub(crate) const MIN_STREAK: usize = 8;

/// Whether a section of `count` changes, with gaps of this `order`, has the bit that says whether
/// it is named in streaks.
#[inline]
pub(crate) fn may_have_streaks(count: usize, order: u32) -> bool {
    order == 0 && count >= MIN_STREAK
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct SlotCursor {
    /// One more than the previous slot.
    next: u32,
}

impl SlotCursor {
    #[inline]
    pub fn after(slot: Slot) -> Self {
        Self { next: slot.0 + 1 }
    }

    /// Writes a slot that may lie on either side of the previous one.
    #[inline]
    pub fn write_any(&mut self, slot: Slot, out: &mut BitWriter) {
        out.signed(i64::from(slot.0) - i64::from(self.next));
        *self = Self::after(slot);
    }

    pub fn read_any(&mut self, bits: &mut BitReader<'_>) -> Slot {
        let slot = bits.signed().saturating_add(self.next.into());
        self.move_to(slot as u64, bits)
    }

    /// Whether `slot` comes after the previous one, so that it can be written as a gap.
    #[inline]
    pub fn precedes(self, slot: Slot) -> bool {
        self.next <= slot.0
    }

    /// The bits that [`write_gap`](Self::write_gap) takes.
    #[inline]
    pub fn gap_bits(self, slot: Slot, order: u32) -> usize {
        (2 * width(u64::from((slot.0 - self.next) >> order) + 1) - 1 + order) as usize
    }

    /// Writes a later slot: the gap's high part as a number, then its low `order` bits.
    #[inline(always)]
    pub fn write_gap(&mut self, slot: Slot, order: u32, out: &mut BitWriter) {
        let gap = u64::from(slot.0 - self.next);
        if gap == 0 {
            out.bits(1, 1 + order);
        } else {
            out.number(gap >> order);
            out.bits(gap & low_mask(order), order);
        }
        *self = Self::after(slot);
    }

    #[inline(always)]
    pub fn read_gap(&mut self, order: u32, bits: &mut BitReader<'_>) -> Slot {
        let gap = bits.number_up_to(MAX_ENTITIES as u64) << order | bits.bits(order);
        self.move_to(u64::from(self.next) + gap, bits)
    }

    /// Writes the streaks that ascending `blocks` of slots make.
    #[inline]
    pub fn write_streaks(blocks: impl Iterator<Item = (Block, Mask)>, out: &mut BitWriter) {
        let (mut open, mut written_to) = (0..0, 0);
        let mut close = |streak: Range<u32>| {
            if !streak.is_empty() {
                out.number((streak.start - written_to).into());
                out.number(streak.len() as u64 - 1);
                written_to = streak.end;
            }
        };
        for (block, mut mask) in blocks {
            while let Some(first) = block.slots(mask).next() {
                let len = (mask >> mask.trailing_zeros()).trailing_ones();
                if first.0 != open.end {
                    close(std::mem::replace(&mut open, first.0..first.0));
                }
                open.end += len;
                mask &= mask.wrapping_add(first.bit());
            }
        }
        close(open);
    }

    /// Reads the length of the streak that the last gap began, and gives the rest of its slots,
    /// which may be up to `most`.
    #[inline(always)]
    pub fn read_streak(&mut self, most: usize, bits: &mut BitReader<'_>) -> Range<u32> {
        let count = bits.number_up_to(most as u64) as u32;
        self.next += count;
        self.next - count..self.next
    }

    #[inline(always)]
    fn move_to(&mut self, slot: u64, bits: &mut BitReader<'_>) -> Slot {
        if slot > MAX_ENTITIES as u64 {
            bits.fail();
            return Slot(0);
        }
        *self = Self::after(Slot(slot as u32));
        Slot(slot as u32)
    }
}
