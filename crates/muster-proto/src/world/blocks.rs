//! Sets of slots, as one 64-bit mask for each block of 64 slots.
//!
//! The host decides what each guest needs with operations on these masks, so most of its work per
//! guest is per block, not per entity.

use crate::ids::Slot;
use crate::prefetch::prefetch;

/// Some of the slots of one block.
pub(crate) type Mask = u64;

/// The number of a run of 64 slots.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Block(pub u32);

impl Slot {
    #[inline]
    pub fn block(self) -> Block {
        Block(self.0 / 64)
    }

    #[inline]
    pub fn bit(self) -> Mask {
        1 << (self.0 % 64)
    }

    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// The positions of the set bits, lowest first.
#[inline]
pub(crate) fn ones(mut mask: u64) -> impl Iterator<Item = u32> {
    std::iter::from_fn(move || {
        let position = (mask != 0).then(|| mask.trailing_zeros())?;
        mask &= mask - 1;
        Some(position)
    })
}

impl Block {
    #[inline]
    pub fn slots(self, mask: Mask) -> impl Iterator<Item = Slot> {
        ones(mask).map(move |position| Slot(self.0 * 64 + position))
    }

    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A set of slots that can list its non-empty blocks without visiting the others.
#[derive(Clone, Debug, Default)]
pub(crate) struct SlotSet {
    masks: Vec<Mask>,
    /// One bit for each non-empty block.
    summary: Vec<u64>,
}

impl SlotSet {
    #[inline]
    pub fn mask(&self, block: Block) -> Mask {
        self.masks.get(block.index()).copied().unwrap_or(0)
    }

    #[inline]
    pub fn contains(&self, slot: Slot) -> bool {
        self.mask(slot.block()) & slot.bit() != 0
    }

    #[inline]
    pub fn prefetch(&self, block: Block) {
        self.masks.get(block.index()).into_iter().for_each(prefetch);
    }

    /// Starts loading the list of non-empty blocks, or its start.
    #[inline]
    pub fn prefetch_summary(&self) {
        prefetch(&self.summary[..self.summary.len().min(16)]);
    }

    pub fn is_empty(&self) -> bool {
        self.summary.iter().all(|&word| word == 0)
    }

    pub fn len(&self) -> usize {
        self.blocks()
            .map(|(_, mask)| mask.count_ones() as usize)
            .sum()
    }

    #[cold]
    fn grow(&mut self, block: Block) {
        let len = (block.index() + 1).next_multiple_of(64);
        self.masks.resize(len, 0);
        self.summary.resize(len / 64, 0);
    }

    #[inline]
    pub fn add(&mut self, block: Block, mask: Mask) {
        if block.index() >= self.masks.len() {
            self.grow(block);
        }
        self.masks[block.index()] |= mask;
        self.summary[block.index() / 64] |= u64::from(mask != 0) << (block.0 % 64);
    }

    #[inline]
    pub fn subtract(&mut self, block: Block, mask: Mask) {
        if let Some(kept) = self.masks.get_mut(block.index()) {
            *kept &= !mask;
            self.summary[block.index() / 64] &= !(u64::from(*kept == 0) << (block.0 % 64));
        }
    }

    #[inline]
    pub fn insert(&mut self, slot: Slot) {
        self.add(slot.block(), slot.bit());
    }

    #[inline]
    pub fn remove(&mut self, slot: Slot) {
        self.subtract(slot.block(), slot.bit());
    }

    #[inline]
    pub fn set(&mut self, slot: Slot, member: bool) {
        if member {
            self.insert(slot)
        } else {
            self.remove(slot)
        }
    }

    pub fn extend(&mut self, other: &Self) {
        other
            .blocks()
            .for_each(|(block, mask)| self.add(block, mask));
    }

    pub fn clear(&mut self) {
        for (word, summary) in self.summary.iter_mut().enumerate() {
            ones(std::mem::take(summary))
                .for_each(|position| self.masks[word * 64 + position as usize] = 0);
        }
    }

    /// The non-empty blocks, in order.
    #[inline]
    pub fn blocks(&self) -> impl Iterator<Item = (Block, Mask)> {
        self.summary
            .iter()
            .enumerate()
            .flat_map(move |(word, &summary)| {
                ones(summary).map(move |position| {
                    let block = Block(word as u32 * 64 + position);
                    (block, self.masks[block.index()])
                })
            })
    }

    /// The blocks in which this set meets `other`, in order, with the slots that they share.
    #[inline]
    pub fn shared<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = (Block, Mask)> {
        let words = self.summary.iter().zip(&other.summary).enumerate();
        let blocks = words.flat_map(|(word, (a, b))| {
            ones(a & b).map(move |position| Block(word as u32 * 64 + position))
        });
        blocks
            .map(|block| {
                (
                    block,
                    self.masks[block.index()] & other.masks[block.index()],
                )
            })
            .filter(|&(_, mask)| mask != 0)
    }

    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = Slot> {
        self.blocks().flat_map(|(block, mask)| block.slots(mask))
    }
}
