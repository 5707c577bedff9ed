//! What a field is expected to be, from rows that host and guest both hold.

use std::array::from_fn;

use super::residual::Expect;
use crate::ids::TickNumber;
use crate::protocol::plan::{Exact, Model, RATE_BITS};
use crate::schema::Turn;

const RATIO_BITS: u32 = 16;
/// Motion is carried forward for at most this many ticks.
const MAX_AGE: u64 = 64;

/// The rows that a change is predicted from.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Past<'a> {
    pub tick: TickNumber,
    /// The row that the guest held at the packet's baseline.
    pub base: &'a [i32],
    /// The row before that, or the same row if there is no trend.
    older: &'a [i32],
    age: i64,
    /// The ticks since `base` over the ticks from `older` to `base`.
    ratio: i64,
    pub(super) expect: Expect,
}

#[inline]
pub(super) fn lanes<const N: usize>(row: &[i32], at: usize) -> [i32; N] {
    let lanes = &row[at..at + N];
    from_fn(|i| lanes[i])
}

#[inline]
pub(super) fn differ<const N: usize>(a: [i32; N], b: [i32; N]) -> bool {
    (0..N).fold(0, |bits, i| bits | (a[i] ^ b[i])) != 0
}

impl<'a> Past<'a> {
    /// Each row comes with the tick at which the guest was sent it.
    #[inline]
    pub fn new(
        tick: TickNumber,
        base: (TickNumber, &'a [i32]),
        older: Option<(TickNumber, &'a [i32])>,
    ) -> Self {
        let age = tick.since(base.0).min(MAX_AGE) as i64;
        let (span, older) = older.map_or((1, base.1), |(tick, row)| {
            (base.0.since(tick).max(1) as u32, row)
        });
        let ratio = if span == 1 {
            age << RATIO_BITS
        } else {
            i64::from((age << RATIO_BITS) as u32 / span)
        };
        let expect = if age == 1 && span == 1 {
            Expect::Fine
        } else {
            Expect::Near
        };
        Self {
            tick,
            base: base.1,
            older,
            age,
            ratio,
            expect,
        }
    }

    #[inline]
    fn trend<const N: usize>(&self, base: [i32; N], older: [i32; N]) -> [i32; N] {
        from_fn(|i| {
            let moved = i64::from(base[i].wrapping_sub(older[i])) * self.ratio;
            base[i].wrapping_add(((moved + (1 << (RATIO_BITS - 1))) >> RATIO_BITS) as i32)
        })
    }

    /// The expected lanes of a field that is moving, or `None` for one at rest. `new` must already
    /// hold the field's rate.
    #[inline]
    pub(super) fn expected<const N: usize>(&self, exact: &Exact, new: &[i32]) -> Option<[i32; N]> {
        let at = exact.place.at;
        match exact.model {
            Model::Rate { back, factor } => {
                let rate = at.wrapping_sub(back as isize as usize);
                let (base, was, is) = (
                    lanes::<N>(self.base, at),
                    lanes::<N>(self.base, rate),
                    lanes::<N>(new, rate),
                );
                // The sum of a rate that changes evenly over the ticks, ending on its new value.
                let doubled = |i: usize| {
                    i64::from(was[i]) * (self.age - 1) + i64::from(is[i]) * (self.age + 1)
                };
                let moved = |i: usize| {
                    doubled(i).wrapping_mul(factor).wrapping_add(1 << RATE_BITS) >> (RATE_BITS + 1)
                };
                differ(from_fn(|i| was[i] | is[i]), [0; N])
                    .then(|| from_fn(|i| base[i].wrapping_add(moved(i) as i32)))
            }
            Model::Trend => {
                let (base, older) = (lanes(self.base, at), lanes(self.older, at));
                differ(base, older).then(|| self.trend(base, older))
            }
            Model::Hold | Model::Turn(_) => None,
        }
    }

    /// The expected lanes of a rotation that is turning, or `None` for one at rest.
    #[inline]
    pub(super) fn expected_rotation(&self, turn: Turn, at: usize) -> Option<[i32; 4]> {
        let (base, mut older) = (lanes::<4>(self.base, at), lanes::<4>(self.older, at));
        if !differ(base, older) {
            return None;
        }
        if older[0] != base[0] {
            older = about(turn, older, base[0]);
        }
        Some(self.trend(base, older))
    }
}

/// The same rotation with another element left out.
#[cold]
pub(super) fn about(turn: Turn, lanes: [i32; 4], axis: i32) -> [i32; 4] {
    turn.lanes_about(turn.value(lanes), axis as usize, turn.unit())
}
