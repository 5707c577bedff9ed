//! Points in time between ticks.

use crate::base::ids::TickNumber;

/// A share of a tick in which nothing moves visibly.
pub(crate) const MOMENT: f64 = 1.0 / 1024.0;

/// A tick, and how far past it.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub(crate) struct FractionalTick {
    pub tick: TickNumber,
    /// From 0 up to 1.
    pub fraction: f64,
}

impl FractionalTick {
    #[inline]
    pub fn at(tick: TickNumber) -> Self {
        Self {
            tick,
            fraction: 0.0,
        }
    }

    /// The time that is `ticks` after tick zero. Ticks stay below 2^40, so a float holds them to
    /// better than a thousandth.
    pub fn from_ticks(ticks: f64) -> Self {
        let ticks = ticks.max(0.0);
        Self {
            tick: TickNumber(ticks as u64),
            fraction: ticks - (ticks as u64) as f64,
        }
    }

    #[inline]
    pub fn ticks(self) -> f64 {
        self.tick.0 as f64 + self.fraction
    }
}
