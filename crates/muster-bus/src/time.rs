//! Time, and all the arithmetic that wraps with it.

/// A reading of the device's millisecond counter, which may start anywhere and wrap.
///
/// Only the low 16 bits are kept, so a 16-bit counter will do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Instant(u16);

impl Instant {
    /// The instant at which the counter reads `millis`.
    pub const fn from_millis(millis: u32) -> Self {
        Self(millis as u16)
    }

    /// The milliseconds since `earlier`, which must be less than 65 s ago.
    pub const fn millis_since(self, earlier: Self) -> u16 {
        self.0.wrapping_sub(earlier.0)
    }

    pub(crate) const fn earlier_by(self, millis: u16) -> Self {
        Self(self.0.wrapping_sub(millis))
    }
}

/// An instant in one byte: steps of 8 ms that wrap after 2 s.
#[derive(Clone, Copy)]
pub(crate) struct Stamp(u8);

impl Stamp {
    pub const fn of(now: Instant) -> Self {
        Self((now.0 >> 3) as u8)
    }

    pub const fn is_after(self, earlier: Self, by_millis: u16) -> bool {
        self.0.wrapping_sub(earlier.0) > (by_millis >> 3) as u8
    }
}

/// How long the present [`Phase`](crate::Phase) has lasted. It stops after 109 minutes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct MatchClock(pub(crate) u16);

impl MatchClock {
    /// The time in tenths of a second.
    pub const fn tenths(self) -> u16 {
        self.0
    }
}

/// This device's copy of the match clock. The group follows whichever copy is furthest ahead.
pub(crate) struct Timekeeper {
    pub clock: MatchClock,
    /// Milliseconds into the present tenth, or `JUST_SET`.
    fraction: u8,
}

impl Timekeeper {
    /// How many tenths a frame from the same phase can lag behind.
    const LAG: u16 = 4;
    /// The clock was set since the last update. Counting that whole interval again would put this
    /// copy ahead of its source, and the copies would then push each other ever faster.
    const JUST_SET: u8 = u8::MAX;

    pub const fn new() -> Self {
        Self {
            clock: MatchClock(0),
            fraction: 0,
        }
    }

    pub fn advance(&mut self, millis: u16) {
        if self.fraction == Self::JUST_SET {
            self.fraction = 0;
            return;
        }
        let mut millis = millis.wrapping_add(self.fraction.into());
        while millis >= 100 && self.clock.0 != u16::MAX {
            millis -= 100;
            self.clock.0 += 1;
        }
        self.fraction = millis as u8;
    }

    #[inline(never)]
    pub fn set(&mut self, clock: MatchClock) {
        *self = Self {
            clock,
            fraction: Self::JUST_SET,
        };
    }

    /// Follows another device's clock: always forwards, and backwards only if it came with a
    /// newer ledger and is too far behind to be from the same phase.
    pub fn follow(&mut self, theirs: MatchClock, newer_ledger: bool) {
        if theirs > self.clock || (newer_ledger && self.clock.0 - theirs.0 > Self::LAG) {
            self.set(theirs);
        }
    }
}
