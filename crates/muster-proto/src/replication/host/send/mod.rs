//! Turns a stream's pending entities into packets: select, encode, pack.

mod change_runs;
mod datagrams;
mod encode_cache;
mod pack;
mod select;
mod spawn_batch;
mod transfers;

pub(super) use datagrams::DatagramList;
pub(super) use select::Quota;

use super::context::SendContext;
use super::state::{BaselineGroup, ReplicationState};
use crate::base::bits::BitWriter;
use crate::base::ids::Slot;
use crate::link::Sequence;
use crate::replication::codec::fragment::Fragmenter;
use crate::replication::codec::trailer::write_lone_header;
use crate::replication::interest::RelevancyDelta;
use crate::session::links::SyncLink;
use crate::world::slot_set::Block;
use crate::world::tracker::ChangeTracker;
use change_runs::ChangeRuns;
use datagrams::DatagramBuffer;
use encode_cache::EncodeCache;
use pack::{PackBuffers, Packer};
use select::Selection;
use spawn_batch::SpawnBatches;

/// One thread's caches and scratch space, shared by all the guests that it serves.
#[derive(Debug, Default)]
pub(super) struct SendWorker {
    cache: EncodeCache,
    runs: ChangeRuns,
    batches: SpawnBatches,
    selection: Selection,
    buffers: PackBuffers,
    packet: BitWriter,
    datagrams: DatagramBuffer,
    delta: RelevancyDelta,
    groups: Vec<BaselineGroup>,
    /// One block for each cache line of masks that has a public change in this tick.
    changed_blocks: Vec<Block>,
    /// For the stream that it is serving. It is empty if there is none.
    trailer: BitWriter,
    /// Entities that a guest cannot stop predicting until their published rows are up to date.
    stale: Vec<Slot>,
    /// The age in ticks of the oldest baseline among its streams.
    baseline_age: u64,
}

impl SendWorker {
    pub fn new(thread: usize) -> Self {
        Self {
            datagrams: DatagramBuffer::new(thread),
            ..Self::default()
        }
    }

    pub fn begin_tick(&mut self, cx: &SendContext<'_>) {
        let lines = cx.dirty.public.blocks().map(|it| Block(it.0.0 & !7));
        self.changed_blocks.clear();
        self.changed_blocks.extend(lines);
        self.changed_blocks.dedup();
        self.changed_blocks.truncate(32);
        self.cache.begin_tick(cx);
        self.runs.begin_tick(cx);
    }

    pub fn end_tick(&mut self) {
        self.runs.end_tick(&mut self.cache);
        self.cache.end_tick();
        self.batches.clear();
    }

    /// Prefetches for the stream that it serves next.
    #[inline]
    pub fn prefetch(&self, state: &ReplicationState, cx: &SendContext<'_>) {
        state.prefetch(cx, &self.changed_blocks);
    }

    /// Scratch for updating a relevancy set.
    pub fn delta(&mut self) -> &mut RelevancyDelta {
        &mut self.delta
    }

    /// That scratch, and the list of entities that [`take_stale`](Self::take_stale) gives.
    pub fn for_update(&mut self) -> (&mut RelevancyDelta, &mut Vec<Slot>) {
        (&mut self.delta, &mut self.stale)
    }

    pub fn take_stale(&mut self) -> impl Iterator<Item = Slot> {
        self.stale.drain(..)
    }

    /// Where to write a trailer for the next [`send`](Self::send).
    pub fn trailer(&mut self) -> &mut BitWriter {
        &mut self.trailer
    }

    /// Sends the trailer in a packet of its own, and gives that packet's number.
    pub fn send_trailer(
        &mut self,
        cx: &SendContext<'_>,
        link: &mut SyncLink,
        list: &mut DatagramList,
    ) -> Option<Sequence> {
        let (out, trailer) = (&mut self.packet, &self.trailer);
        let sequence = link.begin_packet(out, cx.plan.now)?;
        write_lone_header(cx.tick, out);
        out.copy(trailer.as_padded(), 0..trailer.len());
        link.end_packet(out, cx.plan.now);
        self.datagrams.push(out.as_bytes(), list);
        Some(sequence)
    }

    /// Scratch for applying acks.
    pub fn groups(&mut self) -> &mut Vec<BaselineGroup> {
        &mut self.groups
    }

    /// Notes how much history a stream's baselines need.
    #[inline]
    pub fn keep_baselines(&mut self, state: &ReplicationState, cx: &SendContext<'_>) {
        let oldest = state.sent().oldest_baseline().unwrap_or(cx.tick);
        self.baseline_age = self.baseline_age.max(cx.tick.since(oldest));
    }

    /// Has the world keep as many rows as its streams need, plus `margin`, and `after_miss` if one
    /// was gone. A change whose baseline is gone is sent as a creation, so too few only costs
    /// bytes.
    pub fn deepen_history(&mut self, tracker: &mut ChangeTracker, margin: u64, after_miss: u64) {
        tracker.deepen(std::mem::take(&mut self.baseline_age) + margin);
        if self.cache.take_missed_baseline() {
            tracker.deepen(after_miss);
        }
    }

    /// Sends what a stream lacks, within `quota`. Gives the bytes that it took, and the packet that
    /// carried the trailer, if one did.
    #[inline]
    pub fn send(
        &mut self,
        state: &mut ReplicationState,
        cx: &SendContext<'_>,
        quota: Quota,
        link: &mut SyncLink,
        fragmenter: &mut Fragmenter,
        list: &mut DatagramList,
    ) -> (usize, Option<Sequence>) {
        let (before, cache, runs) = (state.sent().bytes(), &mut self.cache, &mut self.runs);
        self.selection.choose(state, cx, cache, runs, quota);
        let mut packer = Packer {
            cx,
            state,
            fragmenter,
            cache,
            runs,
            batches: &mut self.batches,
            buffers: &mut self.buffers,
        };
        let store = |datagram: &[u8]| self.datagrams.push(datagram, list);
        let (selection, trailer) = (&mut self.selection, &self.trailer);
        let carrier = packer.pack(selection, trailer, link, &mut self.packet, store);
        packer.transfers().send_parts();
        ((state.sent().bytes() - before) as usize, carrier)
    }

    pub fn datagrams(&self) -> &DatagramBuffer {
        &self.datagrams
    }

    pub fn clear_datagrams(&mut self) {
        self.datagrams.clear();
    }

    /// The bits that it has sent of a field.
    pub fn field_bits(&self, field: usize) -> u64 {
        self.cache.field_bits(field)
    }
}
