//! Chooses which pending entities fit a stream's budget in this tick, and has them encoded.

use super::change_runs::{ChangeRange, ChangeRuns, RunKey};
use super::encode_cache::EncodeCache;
use crate::base::bits::width;
use crate::base::ids::Slot;
use crate::replication::codec::slots::MAX_GAP_ORDER;
use crate::replication::codec::{MAX_ENTITY_BITS, blob};
use crate::replication::host::context::SendContext;
use crate::replication::host::state::{BaselineGroup, ReplicationState};
use crate::world::slot_set::{Block, Mask, SlotSet};

/// However much the entities that the guest predicts take, the others get one part in this many of the budget.
const OTHERS_SHARE: usize = 8;
/// The most urgent changes go ahead of the others, as far as they surely fit one packet.
const URGENT_BITS: usize = 800 * 8;
/// A tick that takes more than one part in this many of the budget warns of a shortage.
const TIGHT_SHARE: usize = 2;
/// A rough cost of naming an entity.
const ID_BITS: usize = 12;

/// What one stream may send in one tick.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Quota {
    pub bytes: usize,
    /// The bytes that the entities which the guest predicts may take, if that is more.
    pub predicted_bytes: usize,
    /// Counts the send ticks in which the guest was served. Far entities go in every second one.
    pub sends: u64,
}

/// What one stream is sent in one tick. One value is reused for all of a thread's streams.
#[derive(Debug, Default)]
pub(super) struct Selection {
    pub creations: Vec<Slot>,
    /// In the order of their slots, except that a packet of the most urgent may come first.
    pub changes: Vec<ChangeRange>,
    /// The order of the code for the gaps between the changes' slots.
    pub gap_order: u32,
    /// The entities that the guest predicts, and whose newest row it has not acknowledged.
    pub predicted: Vec<Slot>,
    candidates: Vec<(Block, Mask)>,
    /// Scratch for rationing: what is being chosen, and what the urgent packet took.
    chosen: SlotSet,
    taken: SlotSet,
}

impl Selection {
    /// Selects about as much as `quota` allows.
    pub fn choose(
        &mut self,
        state: &mut ReplicationState,
        cx: &SendContext<'_>,
        cache: &mut EncodeCache,
        runs: &mut ChangeRuns,
        quota: Quota,
    ) {
        self.predicted.clear();
        state.repeat_predicted(cx, &mut self.predicted);
        self.candidates.clear();
        for (block, mask) in state.pending().blocks() {
            state.baselines().prefetch(block);
            let first = Slot(block.0 * 64 + mask.trailing_zeros());
            cache.prefetch(first);
            cx.prefetch_entry(first);
        }
        // A send that is late leaves nothing out, or the gaps would outgrow the guests' delay.
        let (registry, gap) = (&cx.world.registry, cx.tick.since(cx.plan.last_send));
        let halves_far = registry.halves_far && gap <= registry.send_interval();
        for (block, mask) in state.pending().blocks() {
            // Far entities skip every second send by whole blocks, so guests still share runs.
            let exact = mask & !cx.flags.smooth.mask(block);
            let has_turn = (quota.sends + u64::from(block.0)).is_multiple_of(2);
            let skipped = match exact == 0 || has_turn || !halves_far {
                true => 0,
                false => state.far(block) & exact & state.baselines().created(block),
            };
            let mask = state.sendable(block, mask & !skipped & !state.queue().slots().mask(block));
            if mask != 0 {
                self.candidates.push((block, mask));
            }
            if is_sparse(mask) {
                block.slots(mask).for_each(|slot| cx.prefetch_newest(slot));
            }
        }
        let budget = quota.bytes.saturating_mul(8);
        let bits = (state.queue().len() == 0).then(|| self.encode(state, cx, cache, runs, budget));
        let bits = bits.flatten();
        if bits.is_none_or(|bits| bits > budget / TIGHT_SHARE) {
            state.note_tight_budget(cx);
        }
        if bits.is_none() {
            self.ration(
                state,
                cx,
                cache,
                budget,
                budget.max(quota.predicted_bytes * 8),
            );
            self.encode(state, cx, cache, runs, usize::MAX);
        }
    }

    /// Narrows the candidates to `budget` bits, by priority, and leaves the rest in the queue.
    fn ration(
        &mut self,
        state: &mut ReplicationState,
        cx: &SendContext<'_>,
        cache: &mut EncodeCache,
        budget: usize,
        predicted_budget: usize,
    ) {
        let mut spent = 0;
        for &slot in &self.predicted {
            if spent < predicted_budget && state.is_sendable(slot) {
                spent += cost(state, cx, cache, slot);
                self.chosen.insert(slot);
            }
        }
        let total = match spent < predicted_budget {
            true => budget.max(spent + budget / OTHERS_SHARE),
            false => spent + predicted_budget / OTHERS_SHARE,
        };
        if state.is_newly_tight(cx) {
            spent += self.choose_unwarned(state, cx, cache, total.saturating_sub(spent));
        }
        let unchosen = |(block, mask): (Block, Mask)| block.slots(mask & !self.chosen.mask(block));
        state.enqueue(cx, self.candidates.drain(..).flat_map(unchosen));
        self.taken.clear();
        let urgent = (budget >= 2 * URGENT_BITS).then_some(URGENT_BITS);
        for limit in urgent.into_iter().chain([total]) {
            while spent < limit
                && let Some(slot) = state.dequeue()
            {
                let is_new = !self.chosen.contains(slot) && !self.taken.contains(slot);
                if is_new && state.is_sendable(slot) {
                    spent += cost(state, cx, cache, slot);
                    self.chosen.insert(slot);
                }
            }
            self.candidates.extend(self.chosen.blocks());
            self.taken.extend(&self.chosen);
            self.chosen.clear();
        }
    }

    /// Chooses the candidates that are [unwarned](ReplicationState::unwarned), if they all fit in
    /// `room` bits, and gives how many they take.
    #[cold]
    fn choose_unwarned(
        &mut self,
        state: &ReplicationState,
        cx: &SendContext<'_>,
        cache: &mut EncodeCache,
        room: usize,
    ) -> usize {
        let unwarned = |&(block, mask): &(Block, Mask)| {
            block.slots(mask & state.unwarned(cx, block) & !self.chosen.mask(block))
        };
        let (mut slots, mut spent) = (Vec::new(), 0);
        for slot in self.candidates.iter().flat_map(unwarned) {
            // Most of them follow each other, so naming them takes less than usual.
            spent += cost(state, cx, cache, slot).saturating_sub(ID_BITS / 3);
            if spent > room {
                return 0;
            }
            slots.push(slot);
        }
        slots.into_iter().for_each(|slot| self.chosen.insert(slot));
        spent
    }

    /// Sorts the candidates into creations and changes. Gives the bits that they take, or `None`
    /// as soon as that is known to be more than `budget`.
    fn encode(
        &mut self,
        state: &ReplicationState,
        cx: &SendContext<'_>,
        cache: &mut EncodeCache,
        runs: &mut ChangeRuns,
        budget: usize,
    ) -> Option<usize> {
        self.creations.clear();
        self.changes.clear();
        self.gap_order = self.best_gap_order();
        let (viewer, mut bits) = (state.relevancy().viewer(), 0);
        let (audiences, has_baseline) = (viewer.common_audiences(), state.baseline(cx).is_some());
        for &(block, mask) in &self.candidates {
            let (first, mut changed) = (self.changes.len(), 0);
            if let Some(groups) = state.baselines().groups(block).filter(|_| has_baseline) {
                let mask = state.may_change(block, mask);
                let per_viewer = || block.slots(mask & cx.flags.per_viewer.mask(block));
                if !is_sparse(mask) && per_viewer().all(|it| cx.audiences(viewer, it) == audiences)
                {
                    let key = RunKey {
                        block,
                        mask,
                        audiences,
                        gap_order: self.gap_order,
                    };
                    let run = runs.run(cx, cache, key, groups);
                    self.changes.extend((run.mask != 0).then_some(run));
                } else {
                    for slot in block.slots(mask) {
                        if let Some(base) = BaselineGroup::find(groups, slot)
                            && let Some(id) =
                                cache.change(cx, slot, cx.audiences(viewer, slot), base)
                        {
                            self.changes.push(runs.single(cache, slot, id));
                        }
                    }
                }
            }
            for range in &self.changes[first..] {
                bits += runs.bits_of(range) + ID_BITS;
                changed |= range.mask;
            }
            for slot in block.slots(mask & !changed) {
                bits += creation_cost(state, cx, slot);
                self.creations.push(slot);
            }
            if bits > budget {
                return None;
            }
        }
        Some(bits)
    }

    /// The order that suits the mean gap between the candidates.
    fn best_gap_order(&self) -> u32 {
        let count: u32 = self.candidates.iter().map(|it| it.1.count_ones()).sum();
        let end = |&(block, mask): &(Block, Mask)| block.0 * 64 + width(mask);
        let start = |&(block, mask): &(Block, Mask)| block.0 * 64 + mask.trailing_zeros();
        let first = self.candidates.first().filter(|_| count > 1);
        let span = (self.candidates.last().map_or(0, end)).saturating_sub(first.map_or(0, start));
        let mean_gap = (span - count.min(span)) / count.max(1);
        width(mean_gap.into()).saturating_sub(1).min(MAX_GAP_ORDER)
    }
}

/// Whether a block has at most three changes, which are not worth sharing as a run.
#[inline]
fn is_sparse(mask: Mask) -> bool {
    (0..3).fold(mask, |mask, _| mask & mask.wrapping_sub(1)) == 0
}

/// About how many bits an entity takes.
fn cost(
    state: &ReplicationState,
    cx: &SendContext<'_>,
    cache: &mut EncodeCache,
    slot: Slot,
) -> usize {
    let (viewer, base) = (state.relevancy().viewer(), state.usable_base(slot));
    let base = base.filter(|_| state.baseline(cx).is_some());
    match base.and_then(|base| cache.change(cx, slot, cx.audiences(viewer, slot), base)) {
        Some(id) => cache.range(id).len() + ID_BITS / 2,
        None => creation_cost(state, cx, slot),
    }
}

/// The most bits of a packet that a creation takes. The link budgets for fragments itself.
#[inline]
fn creation_cost(state: &ReplicationState, cx: &SendContext<'_>, slot: Slot) -> usize {
    cx.flags.spawn_bits(slot).unwrap_or_else(|| {
        let audiences = cx.audiences(state.relevancy().viewer(), slot);
        let lanes = cx.world.archetypes[cx.entity(slot, audiences).row.archetype()].spawn_bits;
        let blobs = state.blobs_for_creation(cx, slot, audiences);
        (lanes + blob::written_len(&blobs, cx.tick, MAX_ENTITY_BITS)).min(MAX_ENTITY_BITS)
    })
}
