//! Virtual time.

use std::ops::Add;
use std::time::Duration;

const STEP_NANOS: u64 = 1250;

/// The simulator's resolution: half a clock at 400 kHz, or 20 cycles at 16 MHz.
pub const STEP: Duration = Duration::from_nanos(STEP_NANOS);

/// A moment, in steps since the cable was made.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Tick(pub u64);

impl Tick {
    pub const NEVER: Self = Self(u64::MAX);

    /// The first tick that is at least `duration` later.
    pub fn after(self, duration: Duration) -> Self {
        let nanos = u64::try_from(duration.as_nanos()).unwrap_or(u64::MAX);
        self + nanos.div_ceil(STEP_NANOS)
    }

    pub fn elapsed(self) -> Duration {
        Duration::from_nanos(self.0 * STEP_NANOS)
    }
}

impl Add<u64> for Tick {
    type Output = Self;

    fn add(self, steps: u64) -> Self {
        Self(self.0.saturating_add(steps))
    }
}
