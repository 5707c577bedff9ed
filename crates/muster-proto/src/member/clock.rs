//! A member's sense of time, which leaves out the stretches when its process was stopped.

use std::ops::Add;
use std::time::Duration;

use crate::time::Time;

/// A silent member is away after this long.
pub(crate) const AWAY_AFTER: Duration = Duration::from_secs(1);
/// A gap between two updates counts for no more than this.
const LONGEST_STEP: Duration = Duration::from_millis(500);
/// After a stop, others have this long to dial again before their silence counts.
const GRACE: Duration = Duration::from_secs(3);

/// A reading of the time for which this process has been running.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Awake(Time);

impl Awake {
    /// How long after `earlier` this is, or zero if it is not after it.
    pub fn since(self, earlier: Self) -> Duration {
        self.0.since(earlier.0)
    }
}

impl Add<Duration> for Awake {
    type Output = Self;

    fn add(self, duration: Duration) -> Self {
        Self(self.0 + duration)
    }
}

pub(crate) struct Clock {
    /// The transport's time, for links and for pacing.
    pub now: Time,
    /// The time for everything that could cost someone a seat.
    pub awake: Awake,
    grace_until: Awake,
}

impl Clock {
    pub fn new(now: Time) -> Self {
        Self {
            now,
            awake: Awake::default(),
            grace_until: Awake::default(),
        }
    }

    pub fn advance(&mut self, now: Time) {
        let step = now.since(self.now);
        self.now = self.now.max(now);
        self.awake = self.awake + step.min(LONGEST_STEP);
        if step > AWAY_AFTER {
            self.grace_until = self.awake + GRACE;
        }
    }

    /// Whether this process was stopped so lately that it cannot yet tell who is there.
    pub fn is_waking(&self) -> bool {
        self.awake < self.grace_until
    }

    /// The running time since `earlier`.
    pub fn since(&self, earlier: Awake) -> Duration {
        self.awake.since(earlier)
    }
}
