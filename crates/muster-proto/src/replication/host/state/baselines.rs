//! Tracks which entities one guest holds, and which of their rows it has acknowledged.
//!
//! The link reports exactly and in order whether each packet arrived, so the host knows the two
//! newest rows that the guest has of each entity. Entities that share those two ticks form a
//! *baseline group*. On a good link a whole block is one group, whatever the round trip, and costs
//! a few mask operations.

use smallvec::SmallVec;

use super::operation::{Operation, OperationKind};
use crate::base::bits::low_mask;
use crate::base::ids::{Slot, TickNumber};
use crate::base::prefetch::{prefetch, prefetch_at};
use crate::world::slot_set::{Block, Mask};

/// The ticks of the two newest rows that a guest has of an entity.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct BaseTicks(u64);

impl BaseTicks {
    /// The ticks between the two rows take this many bits. More than that is beyond any horizon.
    const SPAN_BITS: u32 = 24;

    /// `older` is the same as `tick` if that row was a creation.
    #[inline]
    pub fn new(tick: TickNumber, older: TickNumber) -> Self {
        // The span is inverted, so that values sort by `tick` and then by `older`.
        let span = low_mask(Self::SPAN_BITS).saturating_sub(tick.since(older));
        Self(tick.0 << Self::SPAN_BITS | span)
    }

    #[inline]
    pub fn tick(self) -> TickNumber {
        TickNumber(self.0 >> Self::SPAN_BITS)
    }

    #[inline]
    pub fn older(self) -> TickNumber {
        self.tick() - (!self.0 & low_mask(Self::SPAN_BITS))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct BaselineGroup {
    pub base: BaseTicks,
    pub mask: Mask,
}

impl BaselineGroup {
    /// The base of one entity, among its block's groups.
    #[inline]
    pub fn find(groups: &[Self], slot: Slot) -> Option<BaseTicks> {
        Some(groups.iter().rfind(|it| it.mask & slot.bit() != 0)?.base)
    }
}

#[derive(Debug, Default)]
struct BlockState {
    /// The guest has been sent a creation, and has not acknowledged a removal.
    created: Mask,
    /// The guest must acknowledge a removal before it is sent anything more for the slot.
    removing: Mask,
    /// The guest was to predict it when its last creation was sent.
    predicted: Mask,
    /// Sorted, disjoint, and each with at least one entity.
    groups: SmallVec<[BaselineGroup; 4]>,
}

impl BlockState {
    #[inline]
    fn add_to_group(&mut self, base: BaseTicks, mask: Mask) {
        match self.groups.iter().rposition(|group| group.base <= base) {
            Some(index) if self.groups[index].base == base => self.groups[index].mask |= mask,
            before => {
                let index = before.map_or(0, |index| index + 1);
                self.groups.insert(index, BaselineGroup { base, mask });
            }
        }
    }

    fn remove_from_groups(&mut self, mask: Mask) {
        self.groups.retain(|group| {
            group.mask &= !mask;
            group.mask != 0
        });
    }

    /// Moves entities on to the baseline `tick`, with their present one as the older.
    #[inline]
    fn advance(&mut self, tick: TickNumber, mask: Mask, scratch: &mut Vec<BaselineGroup>) {
        if let [only] = &mut self.groups[..]
            && only.mask == mask
        {
            only.base = BaseTicks::new(tick, only.base.tick());
            return;
        }
        let (groups, mut kept) = (&mut self.groups[..], 0);
        for index in 0..groups.len() {
            let (base, all) = (groups[index].base, groups[index].mask);
            if all & mask != 0 {
                let (base, mask) = (BaseTicks::new(tick, base.tick()), all & mask);
                scratch.push(BaselineGroup { base, mask });
            }
            let mask = all & !mask;
            groups[kept] = BaselineGroup { base, mask };
            kept += usize::from(mask != 0);
        }
        self.groups.truncate(kept);
        for group in scratch.drain(..) {
            self.add_to_group(group.base, group.mask);
        }
    }
}

/// Only blocks in which the guest holds something take memory, and they are contiguous.
#[derive(Debug, Default)]
pub(crate) struct AckedBaselines {
    /// For each block, its index in `blocks`.
    indexes: Vec<BlockPlace>,
    blocks: Vec<BlockState>,
    /// The indexes of emptied blocks, for reuse.
    free: Vec<BlockPlace>,
}

/// The limit on entities leaves fewer blocks than this can count.
type BlockPlace = u16;
const ABSENT: BlockPlace = BlockPlace::MAX;

impl AckedBaselines {
    #[inline]
    fn get(&self, block: Block) -> Option<&BlockState> {
        (self.blocks).get(usize::from(*self.indexes.get(block.index())?))
    }

    #[inline]
    fn get_mut(&mut self, block: Block) -> Option<&mut BlockState> {
        (self.blocks).get_mut(usize::from(*self.indexes.get(block.index())?))
    }

    #[inline]
    fn get_or_insert(&mut self, block: Block) -> &mut BlockState {
        if block.index() >= self.indexes.len() {
            self.indexes.resize(block.index() + 1, ABSENT);
        }
        let index = &mut self.indexes[block.index()];
        if *index == ABSENT {
            *index = self.free.pop().unwrap_or_else(|| {
                self.blocks.push(BlockState::default());
                self.blocks.len() as BlockPlace - 1
            });
        }
        &mut self.blocks[usize::from(*index)]
    }

    #[inline]
    pub fn prefetch(&self, block: Block) {
        self.get(block).into_iter().for_each(prefetch);
    }

    /// Prefetches what [`prefetch`](Self::prefetch) has to read.
    #[inline]
    pub fn prefetch_index(&self, block: Block) {
        prefetch_at(&self.indexes, block.index());
    }

    /// The slots for which the guest was sent a creation, and has not acknowledged a removal.
    #[inline]
    pub fn created(&self, block: Block) -> Mask {
        self.get(block).map_or(0, |it| it.created)
    }

    /// Of those, the ones that it was sent to predict.
    #[inline]
    pub fn predicted(&self, block: Block) -> Mask {
        self.get(block).map_or(0, |it| it.predicted)
    }

    /// The slots whose removal is queued or unacknowledged.
    #[inline]
    pub fn removing(&self, block: Block) -> Mask {
        self.get(block).map_or(0, |it| it.removing)
    }

    #[inline]
    pub fn is_removing(&self, slot: Slot) -> bool {
        self.removing(slot.block()) & slot.bit() != 0
    }

    /// Whether the guest may hold the entity that is in a slot now.
    pub fn may_hold(&self, slot: Slot) -> bool {
        (self.get(slot.block())).is_some_and(|it| it.created & !it.removing & slot.bit() != 0)
    }

    /// The slots whose present entity the guest has acknowledged.
    pub fn acked(&self, block: Block) -> Mask {
        self.get(block).map_or(0, |it| {
            it.groups.iter().fold(0, |all, group| all | group.mask) & !it.removing
        })
    }

    #[inline]
    pub fn groups(&self, block: Block) -> Option<&[BaselineGroup]> {
        Some(&self.get(block)?.groups)
    }

    /// The rows that the guest has of the entity that is in a slot now.
    #[inline]
    pub fn base(&self, slot: Slot) -> Option<BaseTicks> {
        let state = self.get(slot.block())?;
        BaselineGroup::find(&state.groups, slot).filter(|_| state.removing & slot.bit() == 0)
    }

    /// Whether the guest has acknowledged no row of an entity from `tick` on.
    #[inline]
    pub fn lacks_since(&self, slot: Slot, tick: TickNumber) -> bool {
        self.base(slot).is_none_or(|base| base.tick() < tick)
    }

    #[inline]
    pub(super) fn creations_sent(&mut self, block: Block, mask: Mask, is_predicted: bool) {
        let state = self.get_or_insert(block);
        state.created |= mask;
        state.predicted = state.predicted & !mask | (u64::from(is_predicted) * mask);
    }

    /// Notes that the guest may hold these entities from before the stream began.
    pub(super) fn assume_held(&mut self, block: Block, mask: Mask) {
        self.get_or_insert(block).created |= mask;
    }

    /// Marks for removal those of `mask` that the guest may hold, and gives them.
    pub(super) fn start_removing(&mut self, block: Block, mask: Mask) -> Mask {
        self.get_mut(block).map_or(0, |state| {
            let mask = mask & state.created & !state.removing;
            state.removing |= mask;
            mask
        })
    }

    /// Takes in an acknowledged operation of `tick`. True if it leaves its slots empty.
    #[inline]
    pub(super) fn acknowledge(
        &mut self,
        tick: TickNumber,
        operation: Operation,
        scratch: &mut Vec<BaselineGroup>,
    ) -> bool {
        let Operation { kind, block, mask } = operation;
        let Some(state) = self.get_mut(block) else {
            return true;
        };
        if kind == OperationKind::Change {
            state.advance(tick, mask, scratch);
            return false;
        }
        state.remove_from_groups(mask);
        if kind == OperationKind::Create {
            state.add_to_group(BaseTicks::new(tick, tick), mask);
            return false;
        }
        state.created &= !mask;
        state.removing &= !mask;
        state.predicted &= !mask;
        if state.created == 0 {
            let index = std::mem::replace(&mut self.indexes[block.index()], ABSENT);
            self.free.push(index);
        }
        true
    }
}
