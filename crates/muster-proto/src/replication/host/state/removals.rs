//! Queues the removals for one guest, and holds back any that would take a living child with it.
//!
//! A guest removes an entity's descendants with it. So a parent's removal must wait until the guest
//! has acknowledged the new place of each child that left that parent.

use std::collections::VecDeque;

use super::baselines::AckedBaselines;
use super::operation::{Operation, OperationKind};
use super::sent_packets::InFlightPackets;
use crate::base::ids::{EntityId, Slot, TickNumber};
use crate::replication::host::context::SendContext;
use crate::world::slot_set::SlotSet;

/// The most repeated removals in one packet.
const MAX_REPEATS: usize = 64;

/// A child that left its parent at `tick`, which the guest may not know yet.
#[derive(Clone, Copy, Debug)]
struct DetachedChild {
    child: Slot,
    parent: Slot,
    tick: TickNumber,
}

#[derive(Debug, Default)]
pub(super) struct Removals {
    /// Those that are not in flight, each with the tick at which it became due.
    queue: VecDeque<(TickNumber, Operation)>,
    /// Those in flight that every packet repeats until they are acknowledged: removals of the
    /// entities that the guest predicts, and of `removed_children`.
    repeated: Vec<(Slot, OperationKind)>,
    detached: Vec<DetachedChild>,
    /// Detached children that are being removed themselves. If the former parent's removal arrived
    /// first, the guest would report them as despawned with it.
    removed_children: SlotSet,
    /// Reparenting deadlock: the new parent needs a slot whose removal this child blocks. The child
    /// is hidden, and then resent.
    deadlocked: Vec<EntityId>,
}

impl Removals {
    pub fn is_empty(&self) -> bool {
        self.queue.is_empty()
    }

    /// The queued removals, and then every operation in flight.
    pub fn unacked<'a>(&'a self, sent: &'a InFlightPackets) -> impl Iterator<Item = &'a Operation> {
        self.queue.iter().map(|it| &it.1).chain(sent.operations())
    }

    /// Queues the removal of those of its entities that the guest may hold.
    pub fn add(&mut self, tick: TickNumber, removal: Operation, baselines: &mut AckedBaselines) {
        let mask = baselines.start_removing(removal.block, removal.mask);
        if mask != 0 {
            self.queue.push_back((tick, Operation { mask, ..removal }));
        }
    }

    /// Queues a lost removal again, ahead of all others.
    pub fn resend(&mut self, removal: Operation) {
        self.queue.push_front((TickNumber(0), removal));
    }

    pub fn acknowledge(&mut self, removal: Operation) {
        self.removed_children.subtract(removal.block, removal.mask);
        self.repeated.retain(|&(slot, _)| !removal.covers(slot));
    }

    /// Notes that a child cannot be created, because an ancestor's slot is still being vacated.
    pub fn check_deadlock(&mut self, child: EntityId, baselines: &AckedBaselines) {
        if self.blocked_from(baselines).is_some()
            && self.detached.iter().any(|it| it.child == child.slot)
        {
            self.deadlocked.push(child);
        }
    }

    /// Takes in newly detached children, breaks deadlocks, and forgets the children whose new
    /// place the guest has acknowledged. It calls `resend` for each entity that it has hidden.
    #[inline]
    pub fn update(
        &mut self,
        cx: &SendContext<'_>,
        baselines: &mut AckedBaselines,
        sent: &InFlightPackets,
        mut resend: impl FnMut(Slot),
    ) {
        let (world, tick) = (cx.world, cx.tick);
        let detached = cx.dirty.detached.iter();
        (self.detached).extend(detached.map(|&(child, parent)| DetachedChild {
            child,
            parent,
            tick,
        }));
        while let Some(id) = (self.deadlocked.pop()).filter(|&id| world.store.live(id).is_some()) {
            self.deadlocked.extend(world.relations.children(id));
            let hide = OperationKind::LeaveView.on(id.slot.block(), id.slot.bit());
            self.add(tick, hide, baselines);
            resend(id.slot);
        }
        self.detached.retain(|&DetachedChild { child, tick, .. }| {
            if baselines.is_removing(child) && !self.removed_children.contains(child) {
                self.removed_children.insert(child);
                // Its removal may have been sent before it was detached, and may be lost.
                let mut in_flight = sent.operations().iter();
                let removal = in_flight.find(|it| it.kind.is_removal() && it.covers(child));
                self.repeated.extend(removal.map(|it| (child, it.kind)));
            }
            // Fragments that arrived after the old parent's removal would bring the child back.
            sent.fragmented().contains(child)
                || baselines.may_hold(child) && baselines.lacks_since(child, tick)
        });
    }

    /// Removals that became due from this tick on must wait for a detached child.
    fn blocked_from(&self, baselines: &AckedBaselines) -> Option<TickNumber> {
        let blocking = (self.detached.iter()).filter(|it| baselines.is_removing(it.parent));
        blocking.map(|it| it.tick).min()
    }

    /// Hands `write` each removal that may go now, until it says that the packet is full. True if
    /// they all fitted.
    #[inline]
    pub fn send(
        &mut self,
        baselines: &AckedBaselines,
        sent: &mut InFlightPackets,
        mut write: impl FnMut(Slot, OperationKind) -> bool,
    ) -> bool {
        // Repeats are not tracked, so those that do not fit are simply left out.
        for &(slot, kind) in self.repeated.iter().take(MAX_REPEATS) {
            write(slot, kind);
        }
        let (blocked_from, mut all_fit) = (self.blocked_from(baselines), true);
        self.queue.retain_mut(|(tick, removal)| {
            let Operation { kind, block, mask } = *removal;
            let ready = match blocked_from {
                Some(from) if *tick >= from => 0,
                _ => mask & !sent.fragmented().mask(block),
            };
            let written = (block.slots(ready))
                .take_while(|&slot| all_fit && write(slot, kind))
                .fold(0, |written, slot| written | slot.bit());
            all_fit &= written == ready;
            if written != 0 {
                sent.record(kind.on(block, written));
                let repeats =
                    written & (baselines.predicted(block) | self.removed_children.mask(block));
                (self.repeated).extend(block.slots(repeats).map(|slot| (slot, kind)));
            }
            removal.mask &= !written;
            removal.mask != 0
        });
        all_fit
    }
}
