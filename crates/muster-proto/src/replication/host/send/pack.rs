//! Writes one stream's selection into packets, each of which decodes alone.

use smallvec::SmallVec;

use super::change_runs::{ChangeRange, ChangeRuns};
use super::encode_cache::{EncodeCache, EncodingId};
use super::select::Selection;
use super::spawn_batch::{CreationWriter, SpawnBatches};
use super::transfers::Transfers;
use crate::base::bits::{BitWriter, MAX_DATAGRAM, low_mask};
use crate::base::ids::{EntityId, Slot};
use crate::link::Sequence;
use crate::replication::codec::blob;
use crate::replication::codec::fragment::Fragmenter;
use crate::replication::codec::slots::SlotCursor;
use crate::replication::codec::{CREATION_COUNT_BITS, MAX_ENTITY_BITS};
use crate::replication::host::context::SendContext;
use crate::replication::host::state::{OperationKind, ReplicationState};
use crate::schema::protocol::AudienceMask;
use crate::session::links::SyncLink;
use crate::world::slot_set::{Block, Mask, SlotSet, ones};

/// The end of a packet, less the bits that close its sections.
const LIMIT: usize = MAX_DATAGRAM * 8 - 3;
/// The most bits that the count and the gap order of the changes take.
const CHANGES_HEAD_BITS: usize = 27 + 9;
/// The most bits that one removal takes.
const REMOVAL_BITS: usize = 47;
/// Fewer creations than this are not worth sharing as a batch.
const MIN_BATCH: usize = 8;

/// Scratch space that packing reuses.
#[derive(Debug, Default)]
pub(super) struct PackBuffers {
    /// The creations in the open packet.
    created: SlotSet,
    /// The changes for the open packet.
    changes: Vec<ChangeRange>,
}

/// Borrows all that packing needs, for one stream in one tick.
pub(super) struct Packer<'a> {
    pub cx: &'a SendContext<'a>,
    pub state: &'a mut ReplicationState,
    pub fragmenter: &'a mut Fragmenter,
    pub cache: &'a mut EncodeCache,
    pub runs: &'a mut ChangeRuns,
    pub batches: &'a mut SpawnBatches,
    pub buffers: &'a mut PackBuffers,
}

/// Says of each of these entities whether it [moves on](crate::world::history::Stamp::moves_on).
fn write_moving(
    cx: &SendContext<'_>,
    state: &mut ReplicationState,
    (block, mask): (Block, Mask),
    out: &mut BitWriter,
) {
    let moving = block.filter(mask & cx.moving(block), |&slot| {
        !cx.is_spawned_at_rest(slot)
    });
    (block.slots(mask)).for_each(|slot| out.bit(moving & slot.bit() != 0));
    state.record_moving(block, moving);
}

impl Packer<'_> {
    /// Hands `send` at least one packet, unless the link's window is full. `out` is scratch. If
    /// the last packet had room for the `trailer`, it gives that packet's number.
    pub fn pack(
        &mut self,
        selection: &mut Selection,
        trailer: &BitWriter,
        link: &mut SyncLink,
        out: &mut BitWriter,
        mut send: impl FnMut(&[u8]),
    ) -> Option<Sequence> {
        let has_trailers = self.cx.world.registry.has_trailers();
        let (cx, mut first) = (self.cx, true);
        let (mut creations, mut changes) = (&selection.creations[..], &mut selection.changes[..]);
        while let Some(sequence) = link.begin_packet(out, cx.plan.now) {
            let start = out.len();
            if has_trailers {
                out.bit(true);
            }
            let header = self.state.header(cx, std::mem::take(&mut first));
            header.write(out);
            let complete_bit = out.len() - 1;
            creations = &creations[self.write_creations(creations, header.short, out)..];
            // Changes start only once all creations are out.
            let ready = changes.len() * usize::from(creations.is_empty());
            let (ranges, order) = (&mut changes[..ready], selection.gap_order);
            let changed = self.write_changes(ranges, order, header.short, out);
            changes = &mut changes[changed..];
            let is_last = creations.is_empty() && changes.is_empty() && self.write_removals(out);
            out.bit(false);
            if is_last && self.state.is_tick_complete(&selection.predicted) {
                out.raise(complete_bit);
            }
            let trails = is_last && !trailer.is_empty() && out.len() + trailer.len() <= LIMIT;
            if has_trailers {
                out.bit(trails);
                out.copy(trailer.as_padded(), 0..trailer.len() * usize::from(trails));
            }
            link.end_packet(out, cx.plan.now);
            let bytes = (out.len() - start).div_ceil(8);
            self.state.record_packet(sequence, cx.tick, bytes);
            send(out.as_bytes());
            if is_last {
                return trails.then_some(sequence);
            }
        }
        None
    }

    pub fn transfers(&mut self) -> Transfers<'_> {
        Transfers {
            cx: self.cx,
            state: self.state,
            fragmenter: self.fragmenter,
            cache: self.cache,
        }
    }

    /// Writes as many creations as fit, and gives how many of `creations` are dealt with.
    fn write_creations(
        &mut self,
        creations: &[Slot],
        is_short: bool,
        out: &mut BitWriter,
    ) -> usize {
        let start = out.len();
        out.bit(false);
        if creations.is_empty() {
            return 0;
        }
        out.bits(0, CREATION_COUNT_BITS);
        self.buffers.created.clear();
        // In a short packet, a bit follows for each.
        let fits = |end: usize, count: usize| end + count * usize::from(is_short) <= LIMIT;
        let (mut count, mut writer) = self.write_batch(creations, fits, out);
        let mut done = count;
        for &slot in &creations[count..] {
            let (mut chain, chain_start) = (self.chain(slot), out.len());
            let mut written = SmallVec::<[(Slot, AudienceMask, EncodingId); 4]>::new();
            while let Some(slot) = chain.pop() {
                let audiences = self.cx.audiences(self.state.relevancy().viewer(), slot);
                let (before, mut next) = (out.len(), writer);
                let Some(id) = self.write_creation(slot, audiences, &mut next, out) else {
                    // Too large for a packet. Its descendants wait until it has arrived.
                    if written.is_empty() && self.unacked_ancestors(slot).next().is_none() {
                        self.transfers().send_creation(slot, audiences);
                    }
                    break;
                };
                if !fits(out.len(), written.len() + 1) && count == 0 {
                    // Even an empty packet cannot hold the whole chain, so its lower part waits.
                    out.truncate(before);
                    break;
                }
                written.push((slot, audiences, id));
                writer = next;
            }
            let total = count + written.len();
            if !fits(out.len(), total) || total > low_mask(CREATION_COUNT_BITS) as usize {
                out.truncate(chain_start);
                break;
            }
            (count, done) = (total, done + 1);
            for (slot, audiences, id) in written {
                self.cache.count_sent(id, 1);
                self.buffers.created.insert(slot);
                (self.state).record_creations(slot.block(), slot.bit(), audiences);
            }
        }
        match count {
            0 => out.truncate(start + 1),
            _ => ones((count as u64) << 1 | 1).for_each(|bit| out.raise(start + bit as usize)),
        }
        for (block, mask) in self.buffers.created.blocks().filter(|_| is_short) {
            write_moving(self.cx, self.state, (block, mask), out);
        }
        done
    }

    /// Starts a packet's creations with as much of a spawn batch as matches and fits. Gives how
    /// many that was, and the writer for the rest.
    fn write_batch(
        &mut self,
        creations: &[Slot],
        fits: impl Fn(usize, usize) -> bool,
        out: &mut BitWriter,
    ) -> (usize, CreationWriter) {
        if creations.len() < MIN_BATCH {
            return (0, CreationWriter::default());
        }
        let audiences = self.state.relevancy().viewer().common_audiences();
        let batch = self.batches.find(self.cx, self.cache, creations, audiences);
        let (start, pending) = (out.len(), self.state.pending());
        // A parent is no longer pending if it was sent along with its child.
        let count = (batch.spawns.iter().zip(creations))
            .take(low_mask(CREATION_COUNT_BITS) as usize)
            .zip(1..)
            .take_while(|&((it, &slot), count)| {
                it.slot == slot && fits(start + it.end, count) && pending.contains(slot)
            })
            .count();
        let Some(last) = batch.spawns[..count].last() else {
            return (0, CreationWriter::default());
        };
        batch.write(last, out);
        for spawns in batch.spawns[..count].chunk_by(|a, b| a.slot.block() == b.slot.block()) {
            let (block, mut mask) = (spawns[0].slot.block(), 0);
            for spawn in spawns {
                self.cache.count_sent(spawn.encoding, 1);
                mask |= spawn.slot.bit();
            }
            self.buffers.created.add(block, mask);
            self.state.record_creations(block, mask, audiences);
        }
        (count, last.writer)
    }

    /// The ancestors of `slot` whose present place in the hierarchy the guest has not acknowledged.
    fn unacked_ancestors(&self, slot: Slot) -> impl Iterator<Item = Slot> {
        let (cx, baselines) = (self.cx, self.state.baselines());
        let parent = |id: &EntityId| cx.world.archetypes.parent(cx.world.store.live(*id)?);
        let first = cx.flags.restricted.contains(slot).then(|| cx.id(slot));
        let ancestors = std::iter::successors(first.as_ref().and_then(parent), parent);
        (ancestors.map(|id| id.slot))
            .filter(|&it| baselines.lacks_since(it, cx.restructured_at(it)))
    }

    /// The creations that the open packet needs for `slot`, topmost last: a guest never gets a
    /// child without its ancestors. Empty if the entity cannot be sent now, or has been already.
    #[inline]
    fn chain(&mut self, slot: Slot) -> SmallVec<[Slot; 4]> {
        let mut chain = SmallVec::new();
        if !self.state.is_sendable(slot) {
            return chain;
        }
        chain.push(slot);
        let ancestors = self.unacked_ancestors(slot);
        chain.extend(ancestors.filter(|&it| !self.buffers.created.contains(it)));
        let (baselines, fragmented) = (self.state.baselines(), self.state.sent().fragmented());
        if chain[1..].iter().any(|&it| baselines.is_removing(it)) {
            self.state.check_deadlock(self.cx.id(slot));
            chain.clear();
        } else if chain[1..].iter().any(|&it| fragmented.contains(it)) {
            chain.clear();
        }
        chain
    }

    /// Writes one creation, unless it is too large for a packet.
    #[inline]
    fn write_creation(
        &mut self,
        slot: Slot,
        audiences: AudienceMask,
        writer: &mut CreationWriter,
        out: &mut BitWriter,
    ) -> Option<EncodingId> {
        if !self.cx.flags.with_blobs.contains(slot) && !self.state.has_parts_behind(slot) {
            return writer.write(self.cx, self.cache, (slot, audiences), &[], out);
        }
        let blobs = self.state.blobs_for_creation(self.cx, slot, audiences);
        self.state.record_blobs(self.cx, slot, &blobs);
        let fits = blob::written_len(&blobs, self.cx.tick, MAX_ENTITY_BITS) < MAX_ENTITY_BITS;
        fits.then(|| writer.write(self.cx, self.cache, (slot, audiences), &blobs, out))?
    }

    /// Writes changes for as long as they fit and their slots ascend, and gives how many ranges are
    /// done. The next range is shortened by what was written of it.
    #[inline]
    fn write_changes(
        &mut self,
        ranges: &mut [ChangeRange],
        order: u32,
        is_short: bool,
        out: &mut BitWriter,
    ) -> usize {
        let mut room = LIMIT.saturating_sub(out.len() + CHANGES_HEAD_BITS);
        let (mut cursor, mut count, mut done) = (SlotCursor::default(), 0, 0);
        let taken = &mut self.buffers.changes;
        taken.clear();
        for range in ranges {
            // Room for a bit after each change, whether or not they all fit.
            room = room.saturating_sub(range.len() * usize::from(is_short));
            let Some(part) = self.runs.take_fitting(range, order, &mut cursor, &mut room) else {
                break;
            };
            count += part.len();
            self.state.record_changes(part.block, part.mask);
            taken.push(part);
            if range.mask != 0 {
                break;
            }
            done += 1;
        }
        self.runs.write(self.cache, taken, count, order, out);
        for &ChangeRange { block, mask, .. } in taken.iter().filter(|_| is_short) {
            write_moving(self.cx, self.state, (block, mask), out);
        }
        done
    }

    /// Writes as many removals as fit, and says whether that was all that may be sent.
    #[inline]
    fn write_removals(&mut self, out: &mut BitWriter) -> bool {
        let mut cursor = SlotCursor::default();
        self.state.send_removals(|slot, kind| {
            let fits = out.len() + REMOVAL_BITS <= LIMIT;
            if fits {
                out.bit(true);
                cursor.write_any(slot, out);
                out.bit(kind == OperationKind::Despawn);
            }
            fits
        })
    }
}
