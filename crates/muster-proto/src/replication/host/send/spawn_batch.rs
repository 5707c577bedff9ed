//! Encodes a batch of spawns once, and copies it to every guest that needs it.
//!
//! Each creation is coded against the one before it in its packet. So a *spawn batch* is a packet's
//! first creations, for as long as those are the same for every viewer.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::encode_cache::{EncodeCache, EncodingId};
use crate::base::bits::{BitReader, BitWriter, MAX_BITS, MAX_DATAGRAM};
use crate::base::ids::Slot;
use crate::replication::codec::MAX_ENTITY_BITS;
use crate::replication::codec::blob::SentBlob;
use crate::replication::codec::slots::SlotCursor;
use crate::replication::host::context::SendContext;
use crate::schema::protocol::AudienceMask;

/// Writes a packet's creations, each against the one before.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct CreationWriter {
    cursor: SlotCursor,
    previous: Option<(Slot, AudienceMask)>,
    /// The previous creation's head and that head's length, if it is short enough to compare.
    head: Option<(u64, u32)>,
}

impl CreationWriter {
    /// Writes the next creation, unless it is too large for a packet.
    #[inline]
    pub fn write(
        &mut self,
        cx: &SendContext<'_>,
        cache: &mut EncodeCache,
        (slot, audiences): (Slot, AudienceMask),
        blobs: &[SentBlob<'_>],
        out: &mut BitWriter,
    ) -> Option<EncodingId> {
        let id = cache.creation(cx, (slot, audiences), self.previous, blobs);
        let (range, head_bits) = (cache.range(id), cache.head_bits(id));
        if range.len() > MAX_ENTITY_BITS {
            return None;
        }
        let mut reader = BitReader::new(cache.bits());
        reader.skip(range.start);
        let head = (head_bits <= MAX_BITS).then(|| (reader.bits(head_bits), head_bits));
        let repeats = head.is_some() && head == self.head;
        self.cursor.write_any(slot, out);
        out.bit(repeats);
        let skipped = if repeats { head_bits as usize } else { 0 };
        out.copy(cache.bits(), range.start + skipped..range.end);
        (self.previous, self.head) = (Some((slot, audiences)), head);
        Some(id)
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct BatchedSpawn {
    pub slot: Slot,
    pub encoding: EncodingId,
    /// Where its bits end, from the start of the batch's.
    pub end: usize,
    /// The writer's state after it.
    pub writer: CreationWriter,
}

pub(super) struct SpawnBatch<'a> {
    pub spawns: &'a [BatchedSpawn],
    bits: &'a [u8],
    start: usize,
}

impl SpawnBatch<'_> {
    /// Writes the creations up to and including `last`.
    pub fn write(&self, last: &BatchedSpawn, out: &mut BitWriter) {
        out.copy(self.bits, self.start..self.start + last.end);
    }
}

/// The batches of one tick.
#[derive(Debug, Default)]
pub(super) struct SpawnBatches {
    /// By first slot and audiences: the batch's spawns, and where its bits start.
    index: FxHashMap<(Option<Slot>, u8), (Range<usize>, usize)>,
    spawns: Vec<BatchedSpawn>,
    bits: BitWriter,
}

impl SpawnBatches {
    pub fn clear(&mut self) {
        self.index.clear();
        self.spawns.clear();
        self.bits.clear();
    }

    /// The batch that starts with the first of `slots`. If it was built for another guest, the rest
    /// of it may differ from them.
    pub fn find(
        &mut self,
        cx: &SendContext<'_>,
        cache: &mut EncodeCache,
        slots: &[Slot],
        audiences: AudienceMask,
    ) -> SpawnBatch<'_> {
        let key = (slots.first().copied(), audiences.bits());
        let (spawns, start) = self.index.entry(key).or_insert_with(|| {
            let (first, start) = (self.spawns.len(), self.bits.len());
            let is_common = |slot: &&Slot| cx.flags.has_common_creation(**slot);
            let mut writer = CreationWriter::default();
            for &slot in slots.iter().take_while(is_common) {
                let written = writer.write(cx, cache, (slot, audiences), &[], &mut self.bits);
                let end = self.bits.len() - start;
                let Some(encoding) = written.filter(|_| end <= MAX_DATAGRAM * 8) else {
                    break;
                };
                self.spawns.push(BatchedSpawn {
                    slot,
                    encoding,
                    end,
                    writer,
                });
            }
            (first..self.spawns.len(), start)
        });
        SpawnBatch {
            spawns: &self.spawns[spawns.clone()],
            bits: self.bits.as_padded(),
            start: *start,
        }
    }
}
