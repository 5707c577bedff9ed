//! Codes the *trailer*: relayed input and effects, which follow a packet's state or travel alone.
//!
//! ```text
//! payload = 1 state (0 | 1 trailer) | 0 tick:16 trailer     only in a protocol that has trailers
//! trailer = [effects] [relayed input]                       each if the protocol has it
//! effects = 1 | 0 number(serial) oldest:1 (1 effect)* 0 all:1
//! effect  = number(age) number(kind) number(length) bytes
//! ```
//!
//! A guest's effects are numbered, and sent go-back-N: `serial` is that of the first in the packet,
//! and `oldest` says that the host holds no earlier one. `all` says that none is left to send up to
//! the packet's tick. A lone 1 says that the guest has acknowledged them all.

use crate::base::bits::{BitReader, BitWriter, Malformed, low_mask, unwrap_from};
use crate::base::ids::{EntityId, TickNumber};
use crate::schema::protocol::{MessageKind, Registry};
use crate::schema::{Attrs, Net, PackedSource};
use crate::world::effects::Occurrence;

const TICK_BITS: u32 = 16;

/// Counts the effects that one guest has been sent on one link.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct EffectSerial(pub u64);

/// Starts a payload that has a trailer and no state.
pub(crate) fn write_lone_header(tick: TickNumber, out: &mut BitWriter) {
    out.bit(false);
    out.bits(tick.0 & low_mask(TICK_BITS), TICK_BITS);
}

/// Reads the tick of such a payload, which is near the guest's `newest`.
pub(crate) fn read_lone_tick(newest: TickNumber, bits: &mut BitReader<'_>) -> TickNumber {
    let earliest = newest - (1 << (TICK_BITS - 1));
    TickNumber(unwrap_from(earliest.0, bits.bits(TICK_BITS), TICK_BITS))
}

/// One trailer's effects.
#[derive(Debug)]
pub(crate) struct EffectBatch<E> {
    pub first: EffectSerial,
    pub is_oldest: bool,
    pub effects: E,
    pub is_all: bool,
}

impl<'a, E: Iterator<Item = &'a Occurrence>> EffectBatch<E> {
    /// Writes effects until `out` has reached `enough` bits, and gives how many.
    pub fn write(self, tick: TickNumber, enough: usize, out: &mut BitWriter) -> usize {
        out.bit(false);
        out.number(self.first.0);
        out.bit(self.is_oldest);
        let (mut effects, mut count) = (self.effects.peekable(), 0);
        while let Some(effect) = effects.next_if(|_| out.len() < enough) {
            out.bit(true);
            out.number(tick.since(effect.tick));
            out.number(effect.kind.0.into());
            out.prefixed_bytes(&effect.bytes);
            count += 1;
        }
        out.bit(false);
        out.bit(self.is_all && effects.peek().is_none());
        count
    }
}

impl EffectBatch<Vec<Occurrence>> {
    /// `None` if the guest has acknowledged every effect up to `tick`.
    pub fn read(
        registry: &Registry,
        tick: TickNumber,
        bits: &mut BitReader<'_>,
    ) -> Result<Option<Self>, Malformed> {
        if bits.bit() {
            return Ok(None);
        }
        let first = EffectSerial(bits.number_up_to(u64::MAX / 2));
        let (is_oldest, mut effects) = (bits.bit(), Vec::new());
        while bits.bit() {
            let (tick, kind) = (tick - bits.number(), bits.number_up_to(u16::MAX.into()));
            let (kind, bytes) = (MessageKind(kind as u16), bits.prefixed_bytes()?);
            let info = registry.message(kind).filter(|it| it.is_valid(&bytes));
            info.ok_or(Malformed("an effect of no type"))?;
            effects.push(Occurrence {
                tick,
                entity: EntityId::read(&Attrs::PLAIN, &mut PackedSource::new(&bytes)),
                kind,
                bytes: bytes.into(),
            });
        }
        let is_all = bits.bit();
        bits.check()?;
        Ok(Some(Self {
            first,
            is_oldest,
            effects,
            is_all,
        }))
    }
}
