//! The start of the host's packets. Its streams follow.
//!
//! ```text
//! packet = closed (0 | 1 awaited) (0 | 1 timing) (1 number(stream - previous - 1) range)* 0
//! closed = 0 tick:8 | 1 number(tick)
//! awaited = number(closed - tick) is_snapshot:1
//! timing = number(delay) signed(clock - closed, in eighths of a tick)
//! ```
//!
//! Stream 0 is the checksums, and each other is a queue of input. A guest's packet is
//! `(0 | 1 range)*`, with one part for each of its players.

use super::lineup::QueueId;
use super::stream::Codec;
use crate::base::bits::{BitReader, BitWriter, Malformed, low_mask, unwrap_from};
use crate::base::ids::TickNumber;
use crate::schema::protocol::MAX_INPUT_DELAY;
use crate::world::history::MAX_TICK;

pub(super) const CHECKSUMS: QueueId = QueueId(0);
const CLOSED_BITS: u32 = 8;
const CLOCK_UNIT: f64 = 1.0 / 8.0;
/// No clock is further than this many ticks from the closed one.
const MAX_CLOCK_OFFSET: f64 = 4096.0;

#[derive(Clone, Copy, Debug)]
pub(super) struct Timing {
    pub delay: u32,
    /// What the guest's clock should read as the packet arrives.
    pub clock: f64,
}

/// Names a snapshot or some edits, in the order in which they are sent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct MessageMark {
    pub tick: TickNumber,
    pub is_snapshot: bool,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Header {
    pub closed: TickNumber,
    /// The newest message, while that may not have arrived. A guest that lacks it must
    /// not take later ticks than its last message's as closed.
    pub awaited: Option<MessageMark>,
    pub timing: Option<Timing>,
}

impl Header {
    /// `known` is the last closed tick that the guest has acknowledged.
    pub fn write(self, known: Option<TickNumber>, out: &mut BitWriter) {
        let is_near = known.is_some_and(|it| self.closed.since(it) <= low_mask(CLOSED_BITS));
        out.bit(!is_near);
        match is_near {
            true => out.bits(self.closed.0 & low_mask(CLOSED_BITS), CLOSED_BITS),
            false => out.number(self.closed.0),
        }
        out.bit(self.awaited.is_some());
        if let Some(MessageMark { tick, is_snapshot }) = self.awaited {
            out.number(self.closed.since(tick));
            out.bit(is_snapshot);
        }
        out.bit(self.timing.is_some());
        if let Some(Timing { delay, clock }) = self.timing {
            out.number(delay.into());
            out.signed(((clock - self.closed.0 as f64) / CLOCK_UNIT).round() as i64);
        }
    }

    /// `last` is the closed tick of the packet before.
    pub fn read(last: TickNumber, bits: &mut BitReader<'_>) -> Result<Self, Malformed> {
        let closed = TickNumber(match bits.bit() {
            true => bits.number_up_to(MAX_TICK / 2),
            false => unwrap_from(last.0, bits.bits(CLOSED_BITS), CLOSED_BITS),
        });
        let awaited = bits.bit().then(|| MessageMark {
            tick: closed - bits.number(),
            is_snapshot: bits.bit(),
        });
        let timing = bits.bit().then(|| Timing {
            delay: bits.number_up_to(MAX_INPUT_DELAY.into()) as u32,
            clock: closed.0 as f64
                + (bits.signed() as f64 * CLOCK_UNIT).clamp(-MAX_CLOCK_OFFSET, MAX_CLOCK_OFFSET),
        });
        bits.check().map(|()| Self {
            closed,
            awaited,
            timing,
        })
    }
}

/// As much of a world's checksum as travels. A desync lasts, so the next tick shows one that it misses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ShortChecksum(pub u16);

pub(super) struct ChecksumCodec;

impl Codec for ChecksumCodec {
    type Item = ShortChecksum;

    fn neutral(&self) -> ShortChecksum {
        ShortChecksum(0)
    }

    fn max_bits(&self) -> usize {
        17
    }

    fn write(&self, item: &ShortChecksum, before: &ShortChecksum, out: &mut BitWriter) {
        out.bit(item != before);
        if item != before {
            out.bits(item.0.into(), 16);
        }
    }

    fn read(&self, item: &mut ShortChecksum, bits: &mut BitReader<'_>) {
        if bits.bit() {
            item.0 = bits.bits(16) as u16;
        }
    }
}
