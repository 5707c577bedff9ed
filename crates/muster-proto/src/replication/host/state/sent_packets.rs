//! Remembers what each packet of a stream carried, until it is known to be acknowledged or lost.

use std::collections::VecDeque;

use super::operation::Operation;
use crate::base::ids::{Slot, TickNumber};
use crate::base::prefetch::{prefetch, prefetch_at};
use crate::link::{AckStatus, Sequence};
use crate::replication::codec::fragment::Transfer;
use crate::world::slot_set::SlotSet;

#[derive(Clone, Copy, Debug)]
pub(super) struct InFlightPacket {
    sequence: Sequence,
    pub tick: TickNumber,
    /// How many operations it carried.
    pub operations: usize,
    pub is_acked: bool,
}

#[derive(Debug, Default)]
pub(crate) struct InFlightPackets {
    packets: VecDeque<InFlightPacket>,
    /// How many packets, from the front, the link has reported on.
    reported: usize,
    /// The operations of all those packets in order, and then of the one being written.
    operations: VecDeque<Operation>,
    /// How many belong to the one being written.
    open: usize,
    fragmented: SlotSet,
    /// Large creations that have arrived, until `acked_tick` reaches theirs.
    acked_large: VecDeque<Transfer>,
    acked_tick: Option<TickNumber>,
    last_tick: TickNumber,
    bytes: u64,
    acked_operations: u64,
}

impl InFlightPackets {
    /// The newest tick that reached the guest, of those whose packets are all acknowledged or lost.
    pub fn acked_tick(&self) -> Option<TickNumber> {
        self.acked_tick
    }

    /// The oldest tick whose rows may yet be needed as a baseline.
    pub fn oldest_baseline(&self) -> Option<TickNumber> {
        self.acked_tick.or(self.packets.front().map(|it| it.tick))
    }

    /// The tick of the last packet.
    pub fn last_tick(&self) -> TickNumber {
        self.last_tick
    }

    /// The payload sent so far.
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    /// How many operations have been acknowledged so far.
    pub fn acked_operations(&self) -> u64 {
        self.acked_operations
    }

    /// Entities that are on their way in fragments. Nothing else is sent about them meanwhile.
    pub fn fragmented(&self) -> &SlotSet {
        &self.fragmented
    }

    /// The operations in flight, oldest first.
    pub(super) fn operations(&self) -> &VecDeque<Operation> {
        &self.operations
    }

    #[inline]
    pub(super) fn prefetch(&self) {
        let ends = self.packets.front().into_iter().chain(self.packets.back());
        ends.for_each(prefetch);
        let oldest = self.operations.as_slices().0;
        for index in (0..oldest.len().min(24)).step_by(4) {
            prefetch_at(oldest, index);
        }
        self.operations.back().into_iter().for_each(prefetch);
    }

    /// Adds an operation to the packet being written. Removals stay apart, so that lost ones are
    /// resent in the order in which they became due.
    #[inline]
    pub(super) fn record(&mut self, new: Operation) {
        let may_merge = self.open > 0 && !new.kind.is_removal();
        match self.operations.back_mut().filter(|_| may_merge) {
            Some(last) if last.kind == new.kind && last.block == new.block => last.mask |= new.mask,
            _ => {
                self.operations.push_back(new);
                self.open += 1;
            }
        }
    }

    #[inline]
    pub(super) fn end_packet(&mut self, sequence: Sequence, tick: TickNumber, bytes: usize) {
        let operations = std::mem::take(&mut self.open);
        self.packets.push_back(InFlightPacket {
            sequence,
            tick,
            operations,
            is_acked: false,
        });
        (self.last_tick, self.bytes) = (tick, self.bytes + bytes as u64);
    }

    pub(super) fn record_large(&mut self, slot: Slot, bytes: usize) {
        self.fragmented.insert(slot);
        self.count_bytes(bytes);
    }

    /// Counts bytes that go in fragments.
    pub(super) fn count_bytes(&mut self, bytes: usize) {
        self.bytes += bytes as u64;
    }

    /// Takes the link's report on a packet. False if the packet is not this stream's.
    #[inline]
    pub(super) fn report(&mut self, sequence: Sequence, status: AckStatus) -> bool {
        let next = self.packets.get_mut(self.reported);
        let Some(packet) = next.filter(|packet| packet.sequence == sequence) else {
            return false;
        };
        packet.is_acked = status == AckStatus::Delivered;
        self.reported += 1;
        true
    }

    pub(super) fn report_large(&mut self, creation: Transfer) {
        self.acked_large.push_back(creation);
    }

    /// The oldest packet, once the link has reported on every packet of its tick. The caller must
    /// then pop its operations.
    #[inline]
    pub(super) fn pop_packet(&mut self) -> Option<InFlightPacket> {
        let unreported = self.packets.get(self.reported).map(|packet| packet.tick);
        let packet = (self.packets).pop_front_if(|it| Some(it.tick) != unreported)?;
        self.reported -= 1;
        if packet.is_acked {
            self.acked_tick = Some(packet.tick);
            self.acked_operations += packet.operations as u64;
        }
        Some(packet)
    }

    #[inline]
    pub(super) fn pop_operation(&mut self) -> Option<Operation> {
        self.operations.pop_front()
    }

    /// The next large creation that has arrived, and whose tick has been acknowledged.
    #[inline]
    pub(super) fn pop_acked_large_creation(&mut self) -> Option<Transfer> {
        let creation = (self.acked_large).pop_front_if(|it| Some(it.tick) <= self.acked_tick)?;
        self.fragmented.remove(creation.slot);
        Some(creation)
    }
}
