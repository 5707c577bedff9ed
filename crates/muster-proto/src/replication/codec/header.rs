//! Codes the header of a state packet.
//!
//! ```text
//! header   = (1 relative | 0 number(stream) number(missing) short:1 (1 relative | 0 number(tick)))
//!            first:1 complete:1
//! relative = number(age - 1) tick:width(age)
//! ```

use crate::base::bits::{BitReader, BitWriter, Malformed, low_mask, unwrap_from, width};
use crate::base::ids::TickNumber;
use crate::world::history::MAX_TICK;

/// Which of a guest's two replicas a packet belongs to: 0 is its own view, and each time that it is
/// made an heir its replica of the whole world gets the next number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct StreamId(pub u64);

impl StreamId {
    pub const VIEW: Self = Self(0);
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct StateHeader {
    pub stream: StreamId,
    /// How many entities of the initial sync the guest has yet to acknowledge.
    pub missing: u64,
    pub tick: TickNumber,
    /// Changes are against what the guest held at this tick.
    pub baseline: Option<TickNumber>,
    /// Whether the host holds changes back for lack of bandwidth, or soon may. The packet's creations
    /// and changes are then followed by one bit each, for [`Stamp::moves_on`](crate::world::history::Stamp).
    pub short: bool,
    /// Whether this is the tick's first packet.
    pub first: bool,
    /// Whether this is the tick's last packet, and its packets hold every unacknowledged change to
    /// the entities that the guest predicts, or on an heir's stream to any entity.
    pub complete: bool,
}

impl StateHeader {
    /// Writes the header. `complete` is its last bit, so that it can be set later.
    #[inline]
    pub fn write(&self, out: &mut BitWriter) {
        let usual = self.stream == StreamId::VIEW && self.missing == 0 && self.baseline.is_some();
        let usual = usual && !self.short;
        out.bit(usual);
        if !usual {
            out.number(self.stream.0);
            out.number(self.missing);
            out.bit(self.short);
            out.bit(self.baseline.is_some());
        }
        match self.baseline.map(|baseline| self.tick.since(baseline)) {
            // The guest's newest tick lies between the baseline and this tick.
            Some(age) => {
                out.number(age - 1);
                out.bits(self.tick.0 & low_mask(width(age)), width(age));
            }
            None => out.number(self.tick.0),
        }
        out.bits(u64::from(self.first) | u64::from(self.complete) << 1, 2);
    }

    /// `newest` gives the newest tick received on a stream.
    pub fn read(
        bits: &mut BitReader<'_>,
        horizon: u64,
        newest: impl FnOnce(StreamId) -> Option<TickNumber>,
    ) -> Result<Self, Malformed> {
        let (stream, missing, short, relative) = match bits.bit() {
            true => (StreamId::VIEW, 0, false, true),
            false => (
                StreamId(bits.number()),
                bits.number(),
                bits.bit(),
                bits.bit(),
            ),
        };
        let newest = newest(stream);
        let (tick, baseline) = if relative {
            let age = 1 + bits.number_up_to(horizon - 1);
            let newest = newest.ok_or(Malformed("a baseline before any state"))?;
            let tick = TickNumber(unwrap_from(newest.0, bits.bits(width(age)), width(age)));
            (tick, Some(tick - age))
        } else {
            (TickNumber(bits.number()), None)
        };
        let (first, complete) = (bits.bit(), bits.bit());
        bits.check()?;
        if tick.0 > MAX_TICK / 2 || newest.is_some_and(|newest| tick < newest) {
            return Err(Malformed("a tick out of order"));
        }
        Ok(Self {
            stream,
            missing,
            tick,
            baseline,
            short,
            first,
            complete,
        })
    }
}
