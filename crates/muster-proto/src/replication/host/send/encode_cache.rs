//! Encodes each entity once a tick for each baseline and audience, however many guests need it.

use std::ops::Range;

use crate::base::bits::BitWriter;
use crate::base::ids::{Slot, TickNumber};
use crate::base::prefetch::prefetch;
use crate::replication::codec::blob::{self, SentBlob};
use crate::replication::codec::change::ChangeCodec;
use crate::replication::codec::codebook::Codebook;
use crate::replication::codec::extrapolate::BaseRows;
use crate::replication::codec::metered::MeteredWriter;
use crate::replication::codec::{MAX_ENTITY_BITS, creation};
use crate::replication::host::context::SendContext;
use crate::replication::host::state::BaseTicks;
use crate::schema::protocol::AudienceMask;
use crate::schema::protocol::plan::FieldId;

/// Ends a linked list of indexes.
pub(super) const NONE: u32 = u32::MAX;

#[inline]
pub(super) fn widen(range: &Range<u32>) -> Range<usize> {
    range.start as usize..range.end as usize
}

/// Tells apart the encodings of one entity in one tick.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct CacheKey(u64);

impl CacheKey {
    /// `span` is the ticks from the older row to the base, or zero for no trend.
    #[inline]
    fn change(audiences: AudienceMask, base: TickNumber, span: u64) -> Self {
        Self(base.0 << 24 | span << (AudienceMask::BITS + 1) | u64::from(audiences.bits()) << 1)
    }

    /// `variant` is zero if the creation is the same for every guest, and otherwise unique.
    #[inline]
    fn creation(
        audiences: AudienceMask,
        previous: Option<(Slot, AudienceMask)>,
        variant: u64,
    ) -> Self {
        let with =
            |high: u64, low: AudienceMask| high << AudienceMask::BITS | u64::from(low.bits());
        let previous = previous.map_or(0, |it| with(it.0.0.into(), it.1));
        Self(variant << 36 | with(previous, audiences) << 1 | 1)
    }
}

/// Valid for one tick.
#[derive(Clone, Copy, Debug)]
pub(super) struct EncodingId(u32);

/// One creation or change.
#[derive(Clone, Debug)]
struct Encoding {
    slot: Slot,
    /// Empty if the entity cannot be sent as a change against this baseline.
    bits: Range<u32>,
    /// The length of a creation's head.
    head: u32,
    costs: Range<u32>,
    /// How many packets carry it.
    uses: u32,
}

/// Writes a change against the row of `base`, or nothing if its blobs are too large for one.
#[inline(never)]
fn write_with_blobs(
    cx: &SendContext<'_>,
    codec: ChangeCodec<'_>,
    (slot, audiences, base): (Slot, AudienceMask, TickNumber),
    meter: &mut MeteredWriter<'_>,
    scratch: &mut Vec<i32>,
) {
    let blobs = cx.blobs(slot, audiences, |_| Some(base));
    if blob::written_len(&blobs, cx.tick, MAX_ENTITY_BITS) < MAX_ENTITY_BITS {
        codec.write(
            audiences,
            &blobs,
            cx.entity(slot, audiences).row,
            meter,
            scratch,
        );
    }
}

#[derive(Debug, Default)]
pub(super) struct EncodeCache {
    bits: BitWriter,
    encodings: Vec<Encoding>,
    /// Each encoding's key, and the index of the same slot's previous encoding.
    keys: Vec<(CacheKey, u32)>,
    /// For each slot, the index of its latest encoding.
    latest: Vec<u32>,
    costs: Vec<(FieldId, u32)>,
    scratch: Vec<i32>,
    codes: Codebook,
    missed_baseline: bool,
    /// The bits sent of each field, since the session began.
    field_bits: Vec<u64>,
}

impl EncodeCache {
    pub fn begin_tick(&mut self, cx: &SendContext<'_>) {
        self.latest.resize(cx.world.store.entries.len(), NONE);
        self.field_bits.resize(cx.world.registry.field_count(), 0);
    }

    /// Adds up what was sent, and empties the cache.
    pub fn end_tick(&mut self) {
        for encoding in self.encodings.drain(..) {
            self.latest[encoding.slot.index()] = NONE;
            for &(field, bits) in &self.costs[widen(&encoding.costs)] {
                self.field_bits[field.0 as usize] += u64::from(bits) * u64::from(encoding.uses);
            }
        }
        self.bits.clear();
        self.keys.clear();
        self.costs.clear();
    }

    pub fn field_bits(&self, field: usize) -> u64 {
        self.field_bits.get(field).copied().unwrap_or(0)
    }

    /// Whether, since the last call, a change has needed a row that is no longer kept.
    pub fn take_missed_baseline(&mut self) -> bool {
        std::mem::take(&mut self.missed_baseline)
    }

    /// The bits of all encodings.
    #[inline]
    pub fn bits(&self) -> &[u8] {
        self.bits.as_padded()
    }

    /// Where an encoding is in [`bits`](Self::bits).
    #[inline]
    pub fn range(&self, id: EncodingId) -> Range<usize> {
        widen(&self.encodings[id.0 as usize].bits)
    }

    /// The length of a creation's head.
    #[inline]
    pub fn head_bits(&self, id: EncodingId) -> u32 {
        self.encodings[id.0 as usize].head
    }

    #[inline]
    pub fn count_sent(&mut self, id: EncodingId, times: u32) {
        self.encodings[id.0 as usize].uses += times;
    }

    #[inline]
    pub fn prefetch(&self, slot: Slot) {
        prefetch(&self.latest[slot.index()]);
    }

    /// `encode` gives the length of the head.
    #[inline(always)]
    fn get_or_encode(
        &mut self,
        slot: Slot,
        key: CacheKey,
        encode: impl FnOnce(&mut MeteredWriter<'_>, &mut Vec<i32>) -> usize,
    ) -> EncodingId {
        let mut index = self.latest[slot.index()];
        while let Some(&(other, next)) = self.keys.get(index as usize) {
            if other == key {
                return EncodingId(index);
            }
            index = next;
        }
        let (first_bit, first_cost) = (self.bits.len() as u32, self.costs.len() as u32);
        let (out, costs) = (&mut self.bits, &mut self.costs);
        let head = encode(&mut MeteredWriter { out, costs }, &mut self.scratch) as u32;
        let index = self.encodings.len() as u32;
        let next = std::mem::replace(&mut self.latest[slot.index()], index);
        self.keys.push((key, next));
        self.encodings.push(Encoding {
            slot,
            bits: first_bit..self.bits.len() as u32,
            head,
            costs: first_cost..self.costs.len() as u32,
            uses: 0,
        });
        EncodingId(index)
    }

    /// An entity's change against `base`, unless it needs a creation.
    pub fn change(
        &mut self,
        cx: &SendContext<'_>,
        slot: Slot,
        audiences: AudienceMask,
        base: BaseTicks,
    ) -> Option<EncodingId> {
        self.change_inline(cx, slot, audiences, base)
    }

    /// The same, for the one loop that is hot enough to deserve its own copy of the encoder.
    #[inline(always)]
    pub fn change_inline(
        &mut self,
        cx: &SendContext<'_>,
        slot: Slot,
        audiences: AudienceMask,
        base: BaseTicks,
    ) -> Option<EncodingId> {
        let (tick, older) = (base.tick(), base.older());
        let has_trend = cx.tick.since(older) <= cx.horizon;
        let span = if has_trend { tick.since(older) } else { 0 };
        let (codes, mut missed) = (self.codes, false);
        let id = self.get_or_encode(
            slot,
            CacheKey::change(audiences, tick, span),
            #[inline(always)]
            |meter, scratch| {
                if tick < cx.restructured_at(slot) {
                    return 0;
                }
                let history = cx.history(slot, audiences);
                let Some((new, [old, earlier])) = history.since(tick, tick - span) else {
                    missed = true;
                    return 0;
                };
                let (archetype, start) = (&cx.world.archetypes[new.archetype()], meter.out.len());
                let earlier = Some((tick - span, earlier));
                let rows = BaseRows::new(cx.tick, archetype.plan.lanes, (tick, old), earlier);
                let codec = ChangeCodec {
                    archetype,
                    rows,
                    tick: cx.tick,
                    codes,
                };
                match archetype.blobs {
                    0 => codec.write(audiences, &[], new, meter, scratch),
                    _ => write_with_blobs(cx, codec, (slot, audiences, tick), meter, scratch),
                }
                if meter.out.len() - start > MAX_ENTITY_BITS {
                    meter.out.truncate(start);
                }
                0
            },
        );
        self.missed_baseline |= missed;
        (!self.range(id).is_empty()).then_some(id)
    }

    /// A creation that follows `previous` in its packet. Guests share it unless it has `blobs`,
    /// which depend on what each one holds. Those are encoded already, and only copied.
    #[inline]
    pub fn creation(
        &mut self,
        cx: &SendContext<'_>,
        (slot, audiences): (Slot, AudienceMask),
        previous: Option<(Slot, AudienceMask)>,
        blobs: &[SentBlob<'_>],
    ) -> EncodingId {
        let variant = if blobs.is_empty() {
            0
        } else {
            self.encodings.len() as u64 + 1
        };
        let key = CacheKey::creation(audiences, previous, variant);
        self.get_or_encode(slot, key, |meter, _| {
            let entity = cx.entity(slot, audiences);
            let previous = previous.map(|(slot, audiences)| cx.entity(slot, audiences));
            let archetype = &cx.world.archetypes[entity.row.archetype()];
            creation::write(archetype, entity, previous, blobs, cx.tick, meter)
        })
    }

    /// Writes what is sent once and is too large to keep, and counts its fields' bits.
    pub fn write_once(&mut self, out: &mut BitWriter, write: impl FnOnce(&mut MeteredWriter<'_>)) {
        let (first, costs) = (self.costs.len(), &mut self.costs);
        write(&mut MeteredWriter { out, costs });
        for (field, bits) in self.costs.drain(first..) {
            self.field_bits[field.0 as usize] += u64::from(bits);
        }
    }
}
