//! The host's record of one *stream*: a guest's view, or its replica of the whole world as an heir.
//!
//! An entity that the guest lacks is *pending*. Sending it moves it to the sent packets. From there
//! an ack moves it to the baselines, and a loss makes it pending again.

mod baselines;
mod initial_sync;
mod operation;
mod parts_behind;
mod prediction;
mod priority;
mod removals;
mod resend;
mod sent_packets;
mod stale;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub(super) use baselines::{BaseTicks, BaselineGroup};
pub(super) use operation::OperationKind;
pub(super) use stale::StaleEntities;

use super::context::SendContext;
use crate::base::ids::{EntityId, PlayerId, Slot, TickNumber};
use crate::link::{AckStatus, Sequence};
use crate::replication::codec::fragment::Transfer;
use crate::replication::codec::header::{StateHeader, StreamId};
use crate::replication::interest::{RelevancyDelta, RelevancySet, Switch, ViewerId};
use crate::schema::protocol::AudienceMask;
use crate::world::World;
use crate::world::slot_set::{Block, Mask, SlotSet};
use crate::world::viewer::Viewer;
use baselines::AckedBaselines;
use initial_sync::InitialSync;
use parts_behind::PartsBehind;
use prediction::PredictionState;
use priority::PriorityQueue;
use removals::Removals;
use sent_packets::InFlightPackets;

#[derive(Debug)]
pub(super) struct ReplicationState {
    stream: StreamId,
    relevancy: RelevancySet,
    /// Relevant entities whose newest row the guest lacks, and that no packet in flight carries.
    pending: SlotSet,
    /// The pending entities that wait for room in the budget.
    queue: PriorityQueue,
    removals: Removals,
    sent: InFlightPackets,
    baselines: AckedBaselines,
    /// Entities whose audiences changed for this guest alone, and when. Its older rows have other
    /// components, so they are sent whole until it has acknowledged a row since.
    needs_creation: FxHashMap<Slot, TickNumber>,
    /// While any component travels beside its entity.
    behind: Option<Box<PartsBehind>>,
    /// Once the guest has predicted anything that it does not own, or lost anything that it owned.
    prediction: Option<Box<PredictionState>>,
    /// Once it has been short of bandwidth: the entities whose last row said that another follows.
    moving_on: Option<Box<SlotSet>>,
    /// The first and the last tick of a time in which the budget is short, or nearly so.
    tight_from: TickNumber,
    tight_until: TickNumber,
    sync: InitialSync,
}

impl ReplicationState {
    pub fn of_view(viewer: Viewer, stale: Option<Box<StaleEntities>>) -> Self {
        Self::new(StreamId::VIEW, viewer, InitialSync::of_view(stale))
    }

    pub fn of_heir(stream: StreamId) -> Self {
        Self::new(stream, Viewer::Omniscient, InitialSync::of_heir())
    }

    fn new(stream: StreamId, viewer: Viewer, sync: InitialSync) -> Self {
        Self {
            stream,
            relevancy: RelevancySet::new(viewer),
            pending: SlotSet::default(),
            queue: PriorityQueue::default(),
            removals: Removals::default(),
            sent: InFlightPackets::default(),
            baselines: AckedBaselines::default(),
            needs_creation: FxHashMap::default(),
            behind: None,
            prediction: None,
            moving_on: None,
            tight_from: TickNumber::default(),
            tight_until: TickNumber::default(),
            sync,
        }
    }

    /// Ends the stream, whose last send tick was `tick`, and gives what the guest may go on holding.
    pub fn close(mut self, world: &World, tick: TickNumber) -> Box<StaleEntities> {
        let mut stale = self.sync.take_stale().unwrap_or_default();
        let (relevant, unacked) = (self.relevancy.slots(), self.removals.unacked(&self.sent));
        stale.add_link(world, tick, relevant, &self.baselines, unacked);
        stale
    }

    pub fn stream(&self) -> StreamId {
        self.stream
    }

    pub fn relevancy(&self) -> &RelevancySet {
        &self.relevancy
    }

    pub fn pending(&self) -> &SlotSet {
        &self.pending
    }

    pub fn queue(&self) -> &PriorityQueue {
        &self.queue
    }

    pub fn sent(&self) -> &InFlightPackets {
        &self.sent
    }

    pub fn baselines(&self) -> &AckedBaselines {
        &self.baselines
    }

    pub fn sync(&self) -> &InitialSync {
        &self.sync
    }

    pub fn sync_mut(&mut self) -> &mut InitialSync {
        &mut self.sync
    }

    /// Whether the guest holds the whole world that it joined, and knows that it does.
    pub fn is_synced(&self) -> bool {
        self.sync.is_finished(&self.sent)
    }

    /// Whether the guest is synced, and there is nothing to send it.
    pub fn is_idle(&self) -> bool {
        self.has_sent_all() && self.removals.is_empty() && self.is_synced()
    }

    /// Whether the guest has acknowledged everything.
    pub fn is_current(&self) -> bool {
        self.is_idle() && self.sent.operations().is_empty()
    }

    fn has_sent_all(&self) -> bool {
        self.pending.is_empty() && self.sent.fragmented().is_empty()
    }
}

/// Taking in acks and the world's changes.
impl ReplicationState {
    /// Prefetches what serving this stream will read. `changed` has one block for each cache line
    /// of masks with a change in it.
    #[inline]
    pub fn prefetch(&self, cx: &SendContext<'_>, changed: &[Block]) {
        self.sent.prefetch();
        if let Some((id, acked)) = self.relevancy.owned().first().zip(self.sent.acked_tick()) {
            cx.prefetch_rows(id.slot, AudienceMask::OWNER, [acked, acked - 1]);
            cx.history(id.slot, AudienceMask::OWNER).prefetch(0);
            cx.index.prefetch(id.slot);
        }
        self.pending.prefetch_summary();
        self.relevancy.slots().prefetch_summary();
        for &block in changed {
            self.relevancy.slots().prefetch(block);
            self.pending.prefetch(block);
        }
        (changed.iter().step_by(4)).for_each(|&block| self.baselines.prefetch_index(block));
    }

    /// Takes the link's report on a packet. False if the packet is not this stream's.
    #[inline]
    pub fn report(&mut self, sequence: Sequence, status: AckStatus) -> bool {
        self.sent.report(sequence, status)
    }

    /// Notes that a transfer has arrived, if it is this stream's.
    pub fn report_transfer(&mut self, transfer: Transfer) {
        let Transfer {
            stream,
            tick,
            slot,
            part,
        } = transfer;
        if stream != self.stream {
            return;
        }
        let Some(part) = part else {
            return self.sent.report_large(transfer);
        };
        if (self.behind.as_mut()).is_some_and(|it| it.acknowledge((slot, part), tick)) {
            self.pending.insert(slot);
        }
    }

    /// Acts on the reports so far.
    pub fn apply_reports(&mut self, scratch: &mut Vec<BaselineGroup>) {
        resend::resend_lost_and_apply_acks(
            &mut self.sent,
            &mut self.baselines,
            &mut self.pending,
            &mut self.removals,
            self.relevancy.slots(),
            scratch,
        );
    }

    /// Takes in what has changed since the last update. `viewer` is as in [`RelevancySet::update`].
    pub fn update(
        &mut self,
        cx: &SendContext<'_>,
        viewer: Option<ViewerId>,
        delta: &mut RelevancyDelta,
    ) {
        self.relevancy.update(&cx.interest(), viewer, delta);
        self.apply_relevancy(cx, delta);
        self.mark_changes(cx);
        self.mark_stopped(cx);
        self.update_parts_behind(delta);
        let (relevant, baselines) = (self.relevancy.slots(), &mut self.baselines);
        let (pending, removals) = (&mut self.pending, &mut self.removals);
        removals.update(cx, baselines, &self.sent, |slot| {
            pending.add(slot.block(), slot.bit() & relevant.mask(slot.block()));
        });
        if self.sync.is_running() {
            (self.sync).recount(cx, relevant, &self.sent, baselines, pending, removals);
        }
        if self.relevancy.viewer().is_shared() {
            for (block, mask) in delta.audiences_changed.shared(relevant) {
                pending.add(block, mask);
                for slot in block.slots(mask) {
                    self.needs_creation.insert(slot, cx.tick);
                    self.behind.iter_mut().for_each(|it| it.restart(slot));
                }
            }
        }
        if !self.needs_creation.is_empty() {
            (self.needs_creation).retain(|&slot, since| {
                relevant.contains(slot) && baselines.lacks_since(slot, *since)
            });
        }
    }

    /// After an update of a guest's view that gave `delta`, updates what the guest predicts, if it
    /// `predicts` at all. It adds to `stale` what must be published anew before it can stop.
    #[inline]
    pub fn update_predicted(
        &mut self,
        cx: &SendContext<'_>,
        (delta, stale): (&mut RelevancyDelta, &mut Vec<Slot>),
        predicts: bool,
    ) {
        if self.prediction.is_none() && cx.flags.predictable.is_empty() && delta.disowned.is_empty()
        {
            return;
        }
        let (prediction, view) = (self.prediction.get_or_insert_default(), &mut self.relevancy);
        prediction.update(cx, (view, delta), predicts, stale, |slot| {
            self.pending.insert(slot);
            self.needs_creation.insert(slot, cx.tick);
            self.behind.iter_mut().for_each(|it| it.restart(slot));
        });
    }

    /// The players whose entities the guest predicts, besides its own.
    pub fn predicted_owners(&self) -> &[PlayerId] {
        self.prediction.as_ref().map_or(&[], |it| it.set().owners())
    }

    /// What the guest was told to start or stop predicting since the last call, and when.
    #[inline]
    pub fn take_switches(&mut self) -> Option<Vec<(Switch, TickNumber)>> {
        Some(self.prediction.as_mut()?.take_switches())
    }

    #[inline]
    fn update_parts_behind(&mut self, delta: &RelevancyDelta) {
        let acked = |slot, tick| !self.baselines.lacks_since(slot, tick);
        self.behind
            .take_if(|it| !it.retain(|slot| delta.left.contains(slot), acked));
        // A reload counts what is pending as missing, and then waits for all of each entity.
        if let Some(behind) = self.behind.as_ref().filter(|_| !self.sync.has_begun()) {
            behind.slots().for_each(|slot| self.pending.insert(slot));
        }
    }

    /// Makes pending each entity that the guest takes to be moving on, and that has stopped.
    #[inline]
    fn mark_stopped(&mut self, cx: &SendContext<'_>) {
        let Some(moving_on) = self.moving_on.as_mut().filter(|it| !it.is_empty()) else {
            return;
        };
        let blocks: SmallVec<[_; 16]> = moving_on.blocks().collect();
        for (block, mask) in blocks {
            let stopped = mask & !cx.moving(block);
            (self.pending).add(block, stopped & self.relevancy.slots().mask(block));
            moving_on.subtract(block, stopped);
        }
    }

    /// Queues a removal for each entity that left the relevancy set, and makes new ones pending.
    #[inline]
    fn apply_relevancy(&mut self, cx: &SendContext<'_>, delta: &RelevancyDelta) {
        let (left, entered, baselines) = (&delta.left, &delta.entered, &mut self.baselines);
        for (block, _) in left.blocks().chain(entered.blocks()) {
            baselines.prefetch_index(block);
        }
        (entered.blocks()).for_each(|(block, _)| self.pending.prefetch(block));
        (left.blocks()).for_each(|(block, _)| baselines.prefetch(block));
        for (block, mask) in left.blocks() {
            let despawned = cx.dirty.vacated.mask(block);
            let despawn = OperationKind::Despawn.on(block, mask & despawned);
            let leave_view = OperationKind::LeaveView.on(block, mask & !despawned);
            self.removals.add(cx.tick, despawn, baselines);
            self.removals.add(cx.tick, leave_view, baselines);
            self.pending.subtract(block, mask);
        }
        for (block, mask) in entered.shared(self.relevancy.slots()) {
            self.pending.add(block, mask);
        }
    }

    /// Makes pending each relevant entity that has changed in a way that this viewer sees.
    fn mark_changes(&mut self, cx: &SendContext<'_>) {
        let (viewer, relevant) = (self.relevancy.viewer(), self.relevancy.slots());
        let add = |(block, mask)| self.pending.add(block, mask);
        if let Viewer::Omniscient = viewer {
            return cx.dirty.touched.shared(relevant).for_each(add);
        }
        cx.dirty.public.shared(relevant).for_each(add);
        for (block, mask) in cx.dirty.private.shared(relevant) {
            for slot in block.slots(mask & !self.pending.mask(block)) {
                if cx.dirty.concerns(slot, cx.audiences(viewer, slot)) {
                    self.pending.insert(slot);
                }
            }
        }
    }

    /// Treats every relevant entity as one that an heir may hold already. Those that `defer` picks
    /// from each block stop being pending.
    pub fn assume_held(&mut self, mut defer: impl FnMut(Block, Mask) -> Mask) {
        for (block, mask) in self.relevancy.slots().blocks() {
            self.baselines.assume_held(block, mask);
            self.pending.subtract(block, defer(block, mask));
        }
    }

    /// Makes deferred entities pending, unless this stream has delivered them since.
    pub fn send_deferred(&mut self, block: Block, mask: Mask) {
        let unsent = self.relevancy.slots().mask(block) & !self.baselines.acked(block);
        self.pending.add(block, mask & unsent);
    }

    /// Despawns entities that an heir holds from before this stream began.
    pub fn despawn_leftovers(&mut self, tick: TickNumber, block: Block, mask: Mask) {
        let removal = OperationKind::Despawn.on(block, mask);
        (self.sync).remove_leftovers(tick, removal, &mut self.baselines, &mut self.removals);
    }
}

/// Choosing what to send, and recording what was sent.
impl ReplicationState {
    /// Makes pending, and adds to `due`, each entity that the guest predicts and whose newest row
    /// it has not acknowledged, its own first. The guest checks its prediction against every tick,
    /// so these do not wait for a report of loss.
    #[inline]
    pub fn repeat_predicted(&mut self, cx: &SendContext<'_>, due: &mut Vec<Slot>) {
        let mut repeat = |slot: Slot, since: Option<TickNumber>| {
            if self.relevancy.slots().contains(slot) {
                let newest = || Some(cx.history(slot, AudienceMask::OWNER).get(0)?.tick());
                let since = since.or_else(|| newest().max(self.needs_creation.get(&slot).copied()));
                let acked = self.baselines.base(slot).map(BaseTicks::tick);
                if acked < since && !self.sent.fragmented().contains(slot) {
                    self.pending.insert(slot);
                    due.push(slot);
                }
            }
        };
        (self.relevancy.owned().iter()).for_each(|id| repeat(id.slot, None));
        if let Some(prediction) = &mut self.prediction {
            (prediction.set().members().iter()).for_each(|id| repeat(id.slot, None));
            let is_unheard = |slot, tick| {
                self.relevancy.slots().contains(slot) && self.baselines.lacks_since(slot, tick)
            };
            (prediction.released(is_unheard)).for_each(|(slot, tick)| repeat(slot, Some(tick)));
        }
    }

    /// The entities of a block that are sent at half rate.
    #[inline]
    pub fn far(&self, block: Block) -> Mask {
        let predicted = self.relevancy.viewer().predicted();
        self.relevancy.far(block) & !predicted.map_or(0, |slots| slots.mask(block))
    }

    /// Those of `mask` that are pending, and that nothing stops from being sent.
    #[inline]
    pub fn sendable(&self, block: Block, mask: Mask) -> Mask {
        let blocked = self.baselines.removing(block) | self.sent.fragmented().mask(block);
        mask & self.pending.mask(block) & !blocked
    }

    #[inline]
    pub fn is_sendable(&self, slot: Slot) -> bool {
        self.sendable(slot.block(), slot.bit()) != 0
    }

    /// The tick that changes are coded against, unless it is too old for the guest to have kept.
    #[inline]
    pub fn baseline(&self, cx: &SendContext<'_>) -> Option<TickNumber> {
        (self.sent.acked_tick()).filter(|&acked| cx.tick.since(acked) <= cx.horizon)
    }

    /// Those of `mask` whose acknowledged rows have the components that the guest is sent now, with
    /// none behind.
    #[inline]
    pub fn may_change(&self, block: Block, mask: Mask) -> Mask {
        match self.needs_creation.is_empty() && self.behind.is_none() {
            true => mask,
            false => block.filter(mask, |slot| {
                !self.needs_creation.contains_key(slot) && !self.has_parts_behind(*slot)
            }),
        }
    }

    /// The guest's rows of an entity, if a change may build on them.
    #[inline]
    pub fn usable_base(&self, slot: Slot) -> Option<BaseTicks> {
        (self.baselines.base(slot)).filter(|_| self.may_change(slot.block(), slot.bit()) != 0)
    }

    /// Has pending entities wait for room in the budget.
    pub fn enqueue(&mut self, cx: &SendContext<'_>, slots: impl Iterator<Item = Slot>) {
        let is_new = |slot: Slot| {
            // Motion cannot be drawn from the one row that follows a change of parent.
            let since = || cx.restructured_at(slot);
            let lacks_trend = || {
                self.baselines
                    .base(slot)
                    .is_none_or(|it| it.older() < since())
            };
            !self.baselines.may_hold(slot) || cx.tick.since(since()) < cx.horizon && lacks_trend()
        };
        let entities = slots.map(|slot| (slot, is_new(slot)));
        self.queue.extend(cx, &self.relevancy, entities);
    }

    pub fn dequeue(&mut self) -> Option<Slot> {
        self.queue.pop()
    }

    /// Notes that a child cannot be created, because an ancestor's slot is still being vacated.
    pub fn check_deadlock(&mut self, child: EntityId) {
        self.removals.check_deadlock(child, &self.baselines);
    }

    /// Whether a view's changes wait for bandwidth.
    #[inline]
    pub fn is_short(&self) -> bool {
        self.stream == StreamId::VIEW && self.queue.len() > 0
    }

    /// Notes that this tick's changes take most of the budget, or more.
    ///
    /// A row must say that its entity moves on before that entity has to wait. So rows say it from
    /// now until the budget has been ample for a while.
    pub fn note_tight_budget(&mut self, cx: &SendContext<'_>) {
        let registry = &cx.world.registry;
        if self.stream == StreamId::VIEW && self.sync.count() == 0 {
            if cx.tick > self.tight_until {
                self.tight_from = cx.tick;
            }
            self.tight_until =
                cx.tick + u64::from(registry.tick_rate()) + registry.longest_sample_interval;
        }
    }

    /// Whether the shortage came too suddenly for every entity to have had a row since it began.
    pub fn is_newly_tight(&self, cx: &SendContext<'_>) -> bool {
        let round =
            cx.world.registry.longest_sample_interval + cx.world.registry.longest_send_gap();
        cx.tick <= self.tight_until && cx.tick < self.tight_from + round
    }

    /// The entities of a block that move, and that the guest would stop if their rows had to wait.
    pub fn unwarned(&self, cx: &SendContext<'_>, block: Block) -> Mask {
        let warned = self.moving_on.as_ref().map_or(0, |it| it.mask(block));
        cx.moving(block) & self.baselines.created(block) & !warned
    }

    /// The header of the next packet, with `complete` unset.
    #[inline]
    pub fn header(&self, cx: &SendContext<'_>, first: bool) -> StateHeader {
        StateHeader {
            stream: self.stream,
            missing: self.sync.count() as u64,
            tick: cx.tick,
            baseline: self.baseline(cx),
            short: self.is_short() || cx.tick <= self.tight_until,
            first,
            complete: false,
        }
    }

    /// Whether a tick's last packet may set [`StateHeader::complete`]. `predicted` is from
    /// [`repeat_predicted`](Self::repeat_predicted).
    #[inline]
    pub fn is_tick_complete(&self, predicted: &[Slot]) -> bool {
        match self.stream {
            StreamId::VIEW => predicted.iter().all(|&slot| !self.pending.contains(slot)),
            _ => !self.sync.awaits_digest() && self.has_sent_all(),
        }
    }

    #[inline]
    fn mark_created(&mut self, block: Block, mask: Mask, audiences: AudienceMask) {
        self.pending.subtract(block, mask);
        let is_predicted = self.stream == StreamId::VIEW && audiences.meets(AudienceMask::EXACT);
        self.baselines.creations_sent(block, mask, is_predicted);
    }

    #[inline]
    pub fn record_creations(&mut self, block: Block, mask: Mask, audiences: AudienceMask) {
        self.mark_created(block, mask, audiences);
        self.sent.record(OperationKind::Create.on(block, mask));
    }

    pub fn record_large_creation(&mut self, slot: Slot, audiences: AudienceMask, bytes: usize) {
        self.mark_created(slot.block(), slot.bit(), audiences);
        self.sent.record_large(slot, bytes);
    }

    #[inline]
    pub fn record_changes(&mut self, block: Block, mask: Mask) {
        self.pending.subtract(block, mask);
        self.sent.record(OperationKind::Change.on(block, mask));
    }

    /// Notes that these rows were sent with [`moves_on`](crate::world::history::Stamp) set.
    pub fn record_moving(&mut self, block: Block, mask: Mask) {
        self.moving_on.get_or_insert_default().add(block, mask);
    }

    /// As [`Removals::send`].
    #[inline]
    pub fn send_removals(&mut self, write: impl FnMut(Slot, OperationKind) -> bool) -> bool {
        self.removals.send(&self.baselines, &mut self.sent, write)
    }

    /// Assigns all that was recorded since the last call to a packet, with `bytes` of payload.
    #[inline]
    pub fn record_packet(&mut self, sequence: Sequence, tick: TickNumber, bytes: usize) {
        self.sent.end_packet(sequence, tick, bytes);
    }
}
