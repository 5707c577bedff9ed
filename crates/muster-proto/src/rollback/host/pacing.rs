//! Chooses the input delay, and each guest's clock, so that all players go back equally far.
//!
//! With one-way delays `u`, of which `u1` and `u2` are the longest two and the host's is zero, a
//! guest's clock runs `min(u, u2)` behind the host's. Everyone then hears the last of a tick's
//! input `u1 + u2` after it was given. A guest that makes no guesses runs behind the closed ticks.

use std::time::Duration;

use crate::base::time::Time;
use crate::link::LinkStats;
use crate::schema::protocol::RollbackLimits;

/// The input delay rises by a tick no more often than this.
const RISE_INTERVAL: Duration = Duration::from_millis(100);
/// It falls only once it has been too long for this time, and then half as fast as it rises.
const FALL_AFTER: Duration = Duration::from_secs(2);

/// The most that is allowed for jitter. A link that has just become slower reports far more.
const MAX_MARGIN: Duration = Duration::from_millis(100);

/// A guest's link, in ticks.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Path {
    one_way: f64,
    /// For jitter, and for frames that do not begin with ticks.
    margin: f64,
}

impl Path {
    pub fn of(link: &LinkStats, rate: f64) -> Self {
        Self {
            one_way: link.round_trip.as_secs_f64() * rate / 2.0,
            margin: 1.0 + (2 * link.jitter).min(MAX_MARGIN).as_secs_f64() * rate,
        }
    }
}

#[derive(Debug)]
pub(super) struct Pacing {
    pub delay: u32,
    /// `u1` and `u2`.
    longest: [f64; 2],
    /// How many ticks after they were due the host has lately closed ticks, at worst.
    closing_lag: f64,
    changed: Time,
    /// When the delay was last needed in full.
    needed: Time,
}

impl Pacing {
    pub fn new(limits: RollbackLimits, now: Time) -> Self {
        Self {
            delay: limits.least_delay,
            longest: [0.0; 2],
            closing_lag: 0.0,
            changed: now,
            needed: now,
        }
    }

    /// `paths` are those of the guests that have players.
    pub fn update(&mut self, limits: RollbackLimits, paths: impl Iterator<Item = Path>, now: Time) {
        let (mut first, mut second, mut margin) = (0.0, 0.0, 0.0_f64);
        for path in paths {
            (first, second) = (path.one_way.max(first), path.one_way.min(first).max(second));
            margin = margin.max(path.margin);
        }
        self.longest = [first, second];
        let wait = match limits.max_depth {
            0 => 2.0 * (first + margin),
            _ => first + second + margin,
        };
        // A quarter of the depth is kept for input that is later than usual.
        let wanted = (wait.ceil() as u32).saturating_sub(limits.max_depth - limits.max_depth / 4);
        let wanted = wanted.clamp(limits.least_delay, limits.most_delay);
        if wanted >= self.delay {
            self.needed = now;
        }
        let since = now.since(self.changed);
        if wanted > self.delay && since >= RISE_INTERVAL {
            (self.delay, self.changed) = (self.delay + 1, now);
        } else if now.since(self.needed) >= FALL_AFTER && since >= 2 * RISE_INTERVAL {
            (self.delay, self.changed) = (self.delay - 1, now);
        }
    }

    /// Notes how many due ticks are still `open`. An old peak fades by a tick a second.
    pub fn note_closing_lag(&mut self, open: u64, elapsed: Duration) {
        self.closing_lag = (self.closing_lag - elapsed.as_secs_f64()).max(open as f64);
    }

    /// How far ahead of the host's clock now a guest's should be when a packet reaches it.
    pub fn offset(&self, path: Path, guesses: bool) -> f64 {
        match guesses {
            true => (path.one_way - self.longest[1]).max(0.0),
            false => -self.closing_lag - path.margin,
        }
    }

    /// How many ticks beyond the host's last one a guest may have run when news reaches it.
    pub fn notice(&self) -> u64 {
        (2.0 * self.longest[0]).ceil() as u64
    }
}
