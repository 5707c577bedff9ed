//! Points in time, as the caller's clock gives them.

use std::ops::{Add, AddAssign, Sub};
use std::time::Duration;

/// A reading of a monotonic clock, real or simulated, with an arbitrary origin.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time {
    nanos: u64,
}

impl Time {
    /// The clock's origin.
    pub const ZERO: Self = Self { nanos: 0 };

    /// The time `elapsed` after the origin.
    pub fn at(elapsed: Duration) -> Self {
        Self::ZERO + elapsed
    }

    /// How long after `earlier` this is, or zero if it is not after it.
    #[inline]
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_nanos(self.nanos.saturating_sub(earlier.nanos))
    }
}

/// A date, in seconds since 1970. Unlike a [`Time`] it outlasts a process, and it may jump.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Date(pub(crate) u64);

impl Date {
    /// The date this long after the start of 1970.
    pub fn at(since_1970: Duration) -> Self {
        Self(since_1970.as_secs())
    }

    /// The first date that is at least `time` later.
    pub(crate) fn after(self, time: Duration) -> Self {
        Self(
            self.0
                .saturating_add(time.as_secs())
                .saturating_add((time.subsec_nanos() > 0).into()),
        )
    }

    pub(crate) fn since(self, earlier: Self) -> Duration {
        Duration::from_secs(self.0.saturating_sub(earlier.0))
    }
}

#[inline]
fn nanos(duration: Duration) -> u64 {
    u64::try_from(duration.as_nanos()).unwrap_or(u64::MAX)
}

impl Add<Duration> for Time {
    type Output = Self;

    #[inline]
    fn add(self, duration: Duration) -> Self {
        Self {
            nanos: self.nanos.saturating_add(nanos(duration)),
        }
    }
}

impl AddAssign<Duration> for Time {
    #[inline]
    fn add_assign(&mut self, duration: Duration) {
        *self = *self + duration;
    }
}

impl Sub<Duration> for Time {
    type Output = Self;

    #[inline]
    fn sub(self, duration: Duration) -> Self {
        Self {
            nanos: self.nanos.saturating_sub(nanos(duration)),
        }
    }
}
