//! Extrapolates a field from rows that host and guest both hold, so that only the error is sent.

use std::array::from_fn;

use super::prefix_code::Distribution;
use crate::base::ids::TickNumber;
use crate::schema::SmallestThree;
use crate::schema::protocol::plan::{RATE_BITS, Rate};

const RATIO_BITS: u32 = 16;
/// Motion is carried forward for at most this many ticks.
const MAX_AGE: u64 = 64;
/// A slip counts in this fraction of a tick, and is at most one tick.
const QUARTERS: i64 = 4;

/// How much more or less time a body has moved for than its ticks account for: from -3 to 4
/// quarters of a tick.
///
/// That happens when the physics has a time step of its own. One slip explains the error of every
/// axis, and of the rotation too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct TimeSlip(i64);

impl TimeSlip {
    pub const BITS: u32 = 3;
    pub const NONE: Self = Self(0);
    const LEAST: i64 = 1 - QUARTERS;

    pub fn to_bits(self) -> u64 {
        (self.0 - Self::LEAST) as u64
    }

    pub fn from_bits(bits: u64) -> Self {
        Self(bits as i64 + Self::LEAST)
    }
}

/// The rows that a change is extrapolated from.
#[derive(Clone, Copy, Debug)]
pub(crate) struct BaseRows<'a> {
    /// The row that the guest held at the packet's baseline.
    pub base: &'a [i32],
    /// The row before that, or the same row if there is no trend.
    older: &'a [i32],
    /// The ticks from the base to the new row.
    age: i64,
    /// The ticks from the older row to the base.
    span: i64,
}

/// The time since the base over the time from the older row to the base, in fixed point.
#[derive(Clone, Copy, Debug)]
pub(super) struct Ratio(i64);

#[inline(always)]
pub(super) fn lanes<const N: usize>(row: &[i32], at: usize) -> [i32; N] {
    let lanes = &row[range::<N>(at)];
    from_fn(|i| lanes[i])
}

#[inline(always)]
pub(super) fn put<const N: usize>(row: &mut [i32], at: usize, lanes: [i32; N]) {
    row[range::<N>(at)].copy_from_slice(&lanes);
}

/// No row has 2^32 lanes. Saying so spares each access a check for overflow.
#[inline(always)]
fn range<const N: usize>(at: usize) -> std::ops::Range<usize> {
    at as u32 as usize..at as u32 as usize + N
}

#[inline(always)]
pub(super) fn differ<const N: usize>(a: [i32; N], b: [i32; N]) -> bool {
    (0..N).fold(0, |bits, i| bits | (a[i] ^ b[i])) != 0
}

#[inline(always)]
pub(super) fn minus<const N: usize>(a: [i32; N], b: [i32; N]) -> [i32; N] {
    from_fn(|i| a[i].wrapping_sub(b[i]))
}

impl Ratio {
    #[inline(always)]
    fn of(age: i64, span: i64) -> Self {
        Self(match span {
            1 => age << RATIO_BITS,
            _ => ((age << RATIO_BITS) as u32 / span as u32).into(),
        })
    }

    #[inline(always)]
    fn extrapolate<const N: usize>(self, base: [i32; N], older: [i32; N]) -> [i32; N] {
        if self.0 == 1 << RATIO_BITS {
            return from_fn(|i| base[i].wrapping_mul(2).wrapping_sub(older[i]));
        }
        from_fn(|i| {
            let moved = i64::from(base[i].wrapping_sub(older[i])) * self.0;
            base[i].wrapping_add(((moved + (1 << (RATIO_BITS - 1))) >> RATIO_BITS) as i32)
        })
    }
}

impl<'a> BaseRows<'a> {
    /// Each row comes with the tick at which the guest was sent it, and has at least `lanes`.
    #[inline(always)]
    pub fn new(
        tick: TickNumber,
        lanes: usize,
        base: (TickNumber, &'a [i32]),
        older: Option<(TickNumber, &'a [i32])>,
    ) -> Self {
        let (span, older) =
            older.map_or((1, base.1), |(tick, row)| (base.0.since(tick).max(1), row));
        Self {
            base: &base.1[..lanes],
            older: &older[..lanes],
            age: tick.since(base.0).min(MAX_AGE) as i64,
            span: span as i64,
        }
    }

    #[inline(always)]
    pub(super) fn ratio(&self) -> Ratio {
        Ratio::of(self.age, self.span)
    }

    /// The distribution of the first field's residual.
    #[inline(always)]
    pub(super) fn distribution(&self) -> Distribution {
        if self.age == 1 && self.span == 1 {
            Distribution::Fine
        } else {
            Distribution::Near
        }
    }

    /// The expected lanes of a field that keeps its trend, or `None` if it is at rest.
    #[inline(always)]
    pub(super) fn trend<const N: usize>(&self, at: usize, ratio: Ratio) -> Option<[i32; N]> {
        let (base, older) = (lanes(self.base, at), lanes(self.older, at));
        differ(base, older).then(
            #[inline(always)]
            || ratio.extrapolate(base, older),
        )
    }

    /// The expected lanes of a rotation that is turning, or `None` if it is at rest.
    #[inline(always)]
    pub(super) fn turn(&self, turn: SmallestThree, at: usize, ratio: Ratio) -> Option<[i32; 4]> {
        let (base, mut older) = (lanes::<4>(self.base, at), lanes::<4>(self.older, at));
        if !differ(base, older) {
            return None;
        }
        if older[0] != base[0] {
            older = with_largest(turn, older, base[0]);
        }
        let [a, b, c] = ratio.extrapolate(lanes(&base, 1), lanes(&older, 1));
        Some([base[0], a, b, c])
    }

    /// The expected lanes of a field that has a rate, or `None` if it is at rest. `new` must
    /// already hold the rate.
    #[inline(always)]
    pub(super) fn by_rate<const N: usize>(
        &self,
        at: usize,
        rate: Rate,
        new: &[i32],
    ) -> Option<[i32; N]> {
        let (was, is) = (lanes::<N>(self.base, rate.at), lanes::<N>(new, rate.at));
        let base = lanes::<N>(self.base, at);
        // The sum of a rate that changes evenly over the ticks, ending on its new value.
        let [early, late] = [self.age - 1, self.age + 1].map(|n| n.wrapping_mul(rate.factor));
        let lane = |i: usize| {
            let doubled = (early.wrapping_mul(was[i].into()))
                .wrapping_add(late.wrapping_mul(is[i].into()))
                .wrapping_add(1 << RATE_BITS);
            base[i].wrapping_add((doubled >> (RATE_BITS + 1)) as i32)
        };
        differ::<N>(from_fn(|i| was[i] | is[i]), [0; N]).then(|| from_fn(lane))
    }

    /// The slip that best explains where a field is in `new`, if any does.
    pub(super) fn slip<const N: usize>(
        &self,
        at: usize,
        rate: Rate,
        new: &[i32],
    ) -> Option<TimeSlip> {
        let slip = lateness::<N>(self.base, new, at, rate, self.age);
        (slip != 0).then_some(TimeSlip(slip.max(TimeSlip::LEAST)))
    }

    /// The expected lanes of a field after a slip, and the ratio for the fields that follow it.
    pub(super) fn slipped<const N: usize>(
        &self,
        at: usize,
        rate: Rate,
        new: &[i32],
        slip: TimeSlip,
    ) -> ([i32; N], Ratio) {
        let age = (self.age * QUARTERS + slip.0).max(0);
        let span = self.span * QUARTERS + lateness::<N>(self.older, self.base, at, rate, self.span);
        let expected = from_fn(|i| {
            let doubled = i64::from(self.base[rate.at + i]) + i64::from(new[rate.at + i]);
            let eighths = (doubled * age).wrapping_mul(rate.factor);
            let moved = eighths.wrapping_add(4 << RATE_BITS) >> (RATE_BITS + 3);
            self.base[at + i].wrapping_add(moved as i32)
        });
        (expected, Ratio::of(age, span.max(1)))
    }
}

/// How many quarters more than `ticks` a field took between two rows at its mean rate, up to a tick.
fn lateness<const N: usize>(from: &[i32], to: &[i32], at: usize, rate: Rate, ticks: i64) -> i64 {
    let (mut along, mut square) = (0.0, 0.0);
    for lane in 0..N {
        let doubled = f64::from(from[rate.at + lane]) + f64::from(to[rate.at + lane]);
        along += doubled * f64::from(to[at + lane].wrapping_sub(from[at + lane]));
        square += doubled * doubled;
    }
    let quarters = along * f64::from(8 << RATE_BITS) / (square * rate.factor as f64);
    let late = (quarters - (ticks * QUARTERS) as f64).clamp(-QUARTERS as f64, QUARTERS as f64);
    // With no rate that is not a number, which becomes zero.
    (late + 0.5f64.copysign(late)) as i64
}

/// The same rotation, stated with `axis` as the largest element, which is the one left out.
#[cold]
pub(super) fn with_largest(turn: SmallestThree, lanes: [i32; 4], axis: i32) -> [i32; 4] {
    turn.lanes_about(turn.value(lanes), axis as usize, turn.unit())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_body_that_moved_for_a_quarter_too_long_is_expected_where_it_is() {
        // A position and then its rate, which is 40 and -20 steps a tick.
        let rate = Rate {
            at: 2,
            factor: 1 << RATE_BITS,
        };
        let (older, base, new) = ([0, 0, 40, -20], [60, -30, 40, -20], [150, -75, 40, -20]);
        let rows = BaseRows::new(
            TickNumber(14),
            4,
            (TickNumber(12), &base),
            Some((TickNumber(10), &older)),
        );
        assert_eq!(rows.by_rate(0, rate, &new), Some([140, -70]));
        let slip = rows.slip::<2>(0, rate, &new).unwrap();
        assert_eq!(
            (slip, TimeSlip::from_bits(slip.to_bits())),
            (TimeSlip(1), TimeSlip(1))
        );
        let (expected, ratio) = rows.slipped(0, rate, &new, slip);
        // Nine quarters have followed six.
        assert_eq!((expected, ratio.extrapolate([6], [0])), ([150, -75], [15]));
    }
}
