//! A member's clock, in ticks. A tick is due once the clock has reached its number.

use std::time::Duration;

use crate::base::ids::TickNumber;

/// A guest's clock runs at most this share faster or slower, to meet the host's.
const MAX_SLEW: f64 = 0.1;
/// One that is further off than this many seconds jumps.
const MAX_ERROR: f64 = 0.25;
/// How much of each new reading's news is believed.
const GAIN: f64 = 0.3;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Clock {
    pub ticks: f64,
    /// How far it has yet to slew.
    error: f64,
    /// The ticks that it has lost by standing still.
    pub stalled: f64,
}

impl Clock {
    pub fn set(&mut self, ticks: f64) {
        (self.ticks, self.error) = (ticks, 0.0);
    }

    pub fn due(&self) -> TickNumber {
        TickNumber(self.ticks as u64)
    }

    pub fn advance(&mut self, ticks: f64) {
        let slew = self.error.clamp(-MAX_SLEW * ticks, MAX_SLEW * ticks);
        (self.ticks, self.error) = (self.ticks + ticks + slew, self.error - slew);
    }

    /// Learns what it should read now. `rate` is the ticks in a second.
    pub fn steer(&mut self, target: f64, rate: f64) {
        match target - self.ticks {
            error if error.abs() > (MAX_ERROR * rate).max(2.0) => self.set(target),
            error => self.error += GAIN * (error - self.error),
        }
    }

    /// Stops where the view shows `limit`, the last tick that can be run.
    pub fn hold_at(&mut self, limit: TickNumber) {
        let excess = self.ticks - (limit.0 + 1) as f64;
        if excess > 0.0 {
            (self.ticks, self.stalled) = ((limit.0 + 1) as f64, self.stalled + excess);
        }
    }

    pub fn until_next_tick(&self, rate: f64) -> Duration {
        Duration::from_secs_f64((1.0 - self.ticks.fract()) / rate)
    }
}
