//! Counts what a guest still lacks of the world that it joined, or that was reloaded.

use super::baselines::AckedBaselines;
use super::operation::Operation;
use super::removals::Removals;
use super::sent_packets::InFlightPackets;
use super::stale::StaleEntities;
use crate::base::ids::TickNumber;
use crate::replication::host::context::SendContext;
use crate::world::slot_set::{Block, Mask, SlotSet};

/// The count before the first update.
const UNCOUNTED: usize = usize::MAX;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum SyncTarget {
    #[default]
    View,
    HeirBeforeDigest,
    Heir,
}

#[derive(Debug, Default)]
pub(crate) struct InitialSync {
    target: SyncTarget,
    /// The entities that the guest has yet to acknowledge, while the sync runs.
    missing: Option<SlotSet>,
    /// What packet headers report.
    count: usize,
    is_suspended: bool,
    /// After a suspension, the first tick whose rows count as part of the new world.
    resumed_at: Option<TickNumber>,
    /// What the guest may hold from earlier links, until its removals are queued.
    stale: Option<Box<StaleEntities>>,
    /// Entities from before the suspension, the link or the heir's stream, until the guest has
    /// acknowledged their removal.
    leftovers: Vec<(Block, Mask)>,
    /// The first tick whose packets said that nothing is missing.
    finished_at: Option<TickNumber>,
}

impl InitialSync {
    pub(super) fn of_view(stale: Option<Box<StaleEntities>>) -> Self {
        Self {
            count: UNCOUNTED,
            stale,
            ..Self::default()
        }
    }

    pub(super) fn of_heir() -> Self {
        Self {
            target: SyncTarget::HeirBeforeDigest,
            ..Self::of_view(None)
        }
    }

    pub(super) fn count(&self) -> usize {
        self.count
    }

    /// Whether a send tick has run since the guest loaded. Until then the rules have had no chance
    /// to hide anything from it.
    pub fn has_begun(&self) -> bool {
        self.count != UNCOUNTED
    }

    /// While suspended, the stream keeps track of what the guest lacks and sends none of it.
    pub fn is_suspended(&self) -> bool {
        self.is_suspended
    }

    pub fn awaits_digest(&self) -> bool {
        self.target == SyncTarget::HeirBeforeDigest
    }

    /// Whether the guest has acknowledged a packet which said that nothing is missing.
    pub(super) fn is_finished(&self, sent: &InFlightPackets) -> bool {
        self.finished_at.is_some() && self.finished_at <= sent.acked_tick()
    }

    pub fn suspend(&mut self) {
        self.is_suspended = true;
    }

    /// Ends a suspension. All that the guest lacks at `tick` counts as missing.
    pub fn resume(&mut self, tick: TickNumber) {
        if std::mem::take(&mut self.is_suspended) {
            (self.missing, self.count) = (None, UNCOUNTED);
            (self.resumed_at, self.finished_at) = (Some(tick), None);
        }
    }

    /// An heir's digest shows that it already holds these entities.
    pub fn confirm(&mut self, block: Block, mask: Mask) {
        if let Some(missing) = &mut self.missing {
            missing.subtract(block, mask);
        }
    }

    pub fn digest_applied(&mut self) {
        self.target = SyncTarget::Heir;
    }

    pub(super) fn take_stale(&mut self) -> Option<Box<StaleEntities>> {
        self.stale.take()
    }

    /// Queues the removal of entities that the guest holds from before this stream began.
    pub(super) fn remove_leftovers(
        &mut self,
        tick: TickNumber,
        removal: Operation,
        baselines: &mut AckedBaselines,
        removals: &mut Removals,
    ) {
        baselines.assume_held(removal.block, removal.mask);
        removals.add(tick, removal, baselines);
        self.leftovers.push((removal.block, removal.mask));
    }

    /// Whether there is anything to [`recount`](Self::recount).
    #[inline]
    pub(super) fn is_running(&self) -> bool {
        self.count > 0 && !self.is_suspended
    }

    pub(super) fn recount(
        &mut self,
        cx: &SendContext<'_>,
        relevant: &SlotSet,
        sent: &InFlightPackets,
        baselines: &mut AckedBaselines,
        pending: &mut SlotSet,
        removals: &mut Removals,
    ) {
        let missing = self.missing.get_or_insert_with(|| {
            if self.resumed_at.is_none() {
                return relevant.clone();
            }
            let unacked = removals.unacked(sent);
            self.leftovers = unacked.map(|it| (it.block, it.mask)).collect();
            // Creations that were in flight before the suspension are sent again. So an entity has
            // arrived exactly when the guest has acknowledged a row of it from after the suspension.
            let mut missing = SlotSet::default();
            for (block, mask) in relevant.blocks() {
                let unsure = sent.fragmented().mask(block) | !baselines.acked(block);
                pending.add(block, mask & unsure);
                missing.add(block, mask & pending.mask(block));
            }
            missing
        });
        for (block, mask) in missing.blocks().collect::<Vec<_>>() {
            let mut arrived = mask & baselines.acked(block);
            if let Some(since) = self.resumed_at {
                arrived = block.filter(arrived, |&slot| !baselines.lacks_since(slot, since));
            }
            missing.subtract(block, arrived | mask & !relevant.mask(block));
        }
        let missing = missing.len();
        // Stale entities go last, or a child that has another parent now would go with its old one.
        if let Some(stale) = self.stale.take_if(|_| missing == 0) {
            for removal in stale.into_removals(baselines, cx.world) {
                self.remove_leftovers(cx.tick, removal, baselines, removals);
            }
        }
        // The sync is not finished while the guest may still hold some of the old world.
        let mut leftovers = 0;
        self.leftovers.retain_mut(|(block, mask)| {
            *mask &= baselines.removing(*block);
            leftovers += mask.count_ones() as usize;
            *mask != 0
        });
        self.count = match self.target {
            SyncTarget::View => missing.max(leftovers.min(1)),
            SyncTarget::HeirBeforeDigest => missing + 1,
            SyncTarget::Heir => missing + leftovers,
        };
        if self.count == 0 {
            (self.missing, self.finished_at) = (None, Some(cx.tick));
            self.leftovers = Vec::new();
        }
    }
}
