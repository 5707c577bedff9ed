//! What travels reliably: snapshots and edits to a guest, and its reports to the host.
//!
//! ```text
//! message  = number(tick) (0 edits | 1 0 snapshot | 1 1 bytes(rows))       the last: evidence
//! edits    = (0 | 1 bytes(lineup)) number(count) effect* bytes(rows)
//! effect   = slot:32 generation:32 kind:16 bytes
//! snapshot = (0 | 1 load:32) number(max_entities) bytes(lineup) bytes(pending) bytes(rows)
//! ```

use std::sync::Arc;

use super::lineup::Lineup;
use crate::base::bits::{BitReader, BitWriter, Malformed};
use crate::base::ids::{EntityId, Generation, Slot, TickNumber};
use crate::schema::Replicate;
use crate::schema::protocol::{MAX_EFFECT_BYTES, MessageKind, Registry};
use crate::session::ids::LoadId;
use crate::world::MAX_ENTITIES;
use crate::world::desync::Difference;
use crate::world::effects::Occurrence;
use crate::world::history::MAX_TICK;

/// The longest message, and so the largest world that can be joined.
pub(super) const MAX_MESSAGE_BYTES: usize = 1 << 30;

/// What the host did between two ticks. It takes effect at the start of the second.
#[derive(Debug)]
pub(crate) struct Edits {
    pub lineup: Option<Arc<Lineup>>,
    pub effects: Vec<Occurrence>,
    /// Patched from the tick before, so they are read only once that is confirmed.
    pub rows: Vec<u8>,
}

/// The whole world at the end of a tick.
#[derive(Debug)]
pub(super) struct Snapshot {
    /// The load that the guest plays it in. With `None` it is only a copy for an heir.
    pub load: Option<LoadId>,
    pub max_entities: usize,
    pub lineup: Arc<Lineup>,
    /// For an heir, the rows that the host has edited since. They are not patched from any.
    pub pending: Vec<u8>,
    pub rows: Vec<u8>,
}

#[derive(Debug)]
pub(super) enum Message {
    Edits(Edits),
    Snapshot(Snapshot),
    /// The host's rows at the tick that a guest has found to differ. It is empty if they are gone.
    Evidence(Vec<u8>),
}

/// Where a desync began. Only part of a checksum travels, and that may have matched by chance in
/// the first tick that differs.
#[derive(Replicate, Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Onset {
    TickBefore,
    MismatchedTick,
}

impl Onset {
    /// In the order in which their evidence is sent.
    pub const BOTH: [Self; 2] = [Self::TickBefore, Self::MismatchedTick];

    pub fn tick(self, mismatched: TickNumber) -> TickNumber {
        match self {
            Self::TickBefore => mismatched - 1,
            Self::MismatchedTick => mismatched,
        }
    }
}

#[derive(Replicate, Debug)]
pub(super) enum Report {
    /// Its checksum of this tick is not the host's.
    Mismatch(TickNumber),
    /// What it has found in the evidence.
    Cause(Onset, Option<Difference>),
    /// It is too far behind to catch up.
    Lapsed,
}

fn read_effect(
    registry: &Registry,
    tick: TickNumber,
    bits: &mut BitReader<'_>,
) -> Result<Occurrence, Malformed> {
    let effect = Occurrence {
        tick,
        entity: EntityId {
            slot: Slot(bits.bits(32) as u32),
            generation: Generation(bits.bits(32) as u32),
        },
        kind: MessageKind(bits.bits(16) as u16),
        bytes: bits.prefixed_bytes()?.into(),
    };
    (registry.message(effect.kind).is_some() && effect.bytes.len() <= MAX_EFFECT_BYTES)
        .then_some(effect)
        .ok_or(Malformed("an effect that the rules cannot have raised"))
}

impl Message {
    pub fn write(&self, tick: TickNumber) -> Vec<u8> {
        let mut out = BitWriter::new();
        out.number(tick.0);
        out.bit(!matches!(self, Self::Edits(_)));
        let rows = match self {
            Self::Edits(edits) => {
                out.bit(edits.lineup.is_some());
                (edits.lineup.iter()).for_each(|it| out.prefixed_bytes(&it.bytes));
                out.number(edits.effects.len() as u64);
                for it in &edits.effects {
                    out.bits(it.entity.slot.0.into(), 32);
                    out.bits(it.entity.generation.0.into(), 32);
                    out.bits(it.kind.0.into(), 16);
                    out.prefixed_bytes(&it.bytes);
                }
                &edits.rows
            }
            Self::Snapshot(snapshot) => {
                out.bit(false);
                out.bit(snapshot.load.is_some());
                (snapshot.load.iter()).for_each(|it| out.bits(it.0.into(), 32));
                out.number(snapshot.max_entities as u64);
                out.prefixed_bytes(&snapshot.lineup.bytes);
                out.prefixed_bytes(&snapshot.pending);
                &snapshot.rows
            }
            Self::Evidence(rows) => {
                out.bit(true);
                rows
            }
        };
        out.prefixed_bytes(rows);
        out.into_bytes()
    }

    pub fn read(registry: &Registry, bytes: &[u8]) -> Result<(TickNumber, Self), Malformed> {
        let bits = &mut BitReader::new(bytes);
        let tick = TickNumber(bits.number_up_to(MAX_TICK / 2));
        let lineup = |bits: &mut BitReader<'_>| Lineup::read(bits.prefixed_bytes()?).map(Arc::new);
        let message = if !bits.bit() {
            Self::Edits(Edits {
                lineup: bits.bit().then(|| lineup(bits)).transpose()?,
                effects: bits.list(|bits| read_effect(registry, tick, bits))?,
                rows: bits.prefixed_bytes()?,
            })
        } else if !bits.bit() {
            Self::Snapshot(Snapshot {
                load: bits.bit().then(|| LoadId(bits.bits(32) as u32)),
                max_entities: bits.number_up_to(MAX_ENTITIES as u64) as usize,
                lineup: lineup(bits)?,
                pending: bits.prefixed_bytes()?,
                rows: bits.prefixed_bytes()?,
            })
        } else {
            Self::Evidence(bits.prefixed_bytes()?)
        };
        Ok((tick, message))
    }
}
