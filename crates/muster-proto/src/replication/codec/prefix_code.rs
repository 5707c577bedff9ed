//! Builds the prefix codes for residuals from fixed tables of weights.
//!
//! A symbol gives the width of each lane's difference. Everything here is integer arithmetic, so
//! every platform builds the same codes.

use std::array::from_fn;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// The most bits of a symbol.
pub(super) const LONGEST: u32 = 12;
/// The widest difference that a symbol can stand for.
const WIDEST: usize = 12;
/// The fraction bits of a symbol's weight.
const FRACTION: u32 = 20;
const ESCAPE_WEIGHT: u64 = 2;
pub(super) const DISTRIBUTIONS: usize = 10;

/// How large a residual is likely to be. It picks the code, and both sides work it out alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Distribution {
    /// Rounding noise.
    Fine,
    /// A few steps.
    Near,
    /// Some tens of steps.
    Far,
    /// Anything.
    Wide,
    /// For a field that has a rate, when the rate was close to its expected value.
    SteadyRate,
    /// The same, when the rate was not.
    ChangedRate,
    /// For what is left of such a field after a time slip.
    Slipped,
    /// For a new curve's start, against the old curve.
    CurveStart,
    /// For a new curve's rate, against the old curve.
    CurveRate,
    /// For a new curve's coefficients, against zero.
    CurveCoefficients,
}

impl Distribution {
    /// The distribution for the next field, given the width of this field's residual.
    #[inline(always)]
    pub fn after(width: u32) -> Self {
        use Distribution::{Far, Fine, Near, Wide};
        [Fine, Fine, Near, Near, Far, Far, Far, Wide][width.min(7) as usize]
    }
}

/// For each distribution: the weight of a widest lane of 0 to 12 bits, and then of the marker.
const WEIGHTS: [([u64; WIDEST + 1], u64); DISTRIBUTIONS] = [
    ([160, 580, 130, 60, 30, 20, 10, 6, 4, 4, 2, 1, 1], 8),
    ([20, 110, 220, 200, 130, 130, 100, 50, 20, 8, 4, 2, 1], 50),
    ([24, 100, 100, 130, 170, 190, 150, 80, 30, 8, 4, 2, 1], 50),
    ([8, 20, 20, 30, 60, 130, 200, 220, 150, 70, 40, 20, 10], 70),
    ([270, 400, 40, 40, 24, 8, 4, 2, 1, 1, 1, 1, 1], 260),
    ([50, 100, 80, 110, 90, 40, 16, 8, 4, 2, 1, 1, 1], 500),
    ([380, 550, 40, 14, 5, 2, 1, 1, 1, 1, 1, 1, 1], 1),
    ([4, 4, 80, 520, 140, 80, 60, 60, 50, 12, 8, 2, 1], 24),
    ([24, 24, 100, 170, 100, 230, 60, 40, 60, 50, 50, 70, 12], 1),
    ([500, 4, 6, 12, 22, 36, 66, 130, 160, 60, 20, 14, 8], 1),
];

/// The weight of one lane's width, given the width of the field's widest lane.
fn lane_weight(width: u32, widest: u32) -> u64 {
    match (width, widest) {
        (0, 1) => 24,
        (0, _) => 12,
        _ => [12, 16, 12, 7, 4, 2][(widest - width).min(5) as usize],
    }
}

/// What a code stands for. Codes of one length are given out in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Symbol {
    /// The width of each lane; zero for those that the field lacks.
    Widths([u32; 3]),
    /// The widths have no code of their own, and follow as plain bits.
    Escape,
    /// Extra data precedes the residual: a time slip, or a rotation's new largest element. One
    /// that says nothing new wakes a change.
    Marker,
}

/// A symbol's bits, first bit lowest.
#[derive(Clone, Copy, Debug)]
pub(super) struct Code {
    pub symbol: Symbol,
    pub bits: u32,
    pub len: u32,
}

/// Each symbol with its weight, and the sum of those. The escape stands in for the rarest.
fn weigh(distribution: usize, lanes: u32) -> (Vec<(Symbol, u64)>, u64) {
    let (by_widest, marker) = WEIGHTS[distribution];
    let base = WIDEST as u32 + 1;
    let all = (0..base.pow(lanes)).map(|index| {
        let widths: [u32; 3] = from_fn(|lane| index / base.pow(lane as u32) % base);
        let widest = widths.into_iter().fold(0, u32::max);
        let own = &widths[..lanes as usize];
        let factor: u64 = own.iter().map(|&w| lane_weight(w, widest)).product();
        (widths, widest as usize, factor)
    });
    let (all, mut sums) = (Vec::from_iter(all), [0; WIDEST + 1]);
    (all.iter()).for_each(|&(_, widest, factor)| sums[widest] += factor);
    let total = (by_widest.iter().sum::<u64>() + marker + ESCAPE_WEIGHT) << FRACTION;
    let weighed = all.into_iter().map(|(widths, widest, factor)| {
        let weight = (by_widest[widest] << FRACTION) * factor / sums[widest];
        (Symbol::Widths(widths), weight)
    });
    let mut symbols = Vec::from_iter(weighed.filter(|(_, weight)| weight << LONGEST >= total));
    symbols.push((Symbol::Marker, marker << FRACTION));
    let rest = total - symbols.iter().map(|(_, weight)| weight).sum::<u64>();
    symbols.push((Symbol::Escape, rest));
    (symbols, total)
}

/// A canonical code. It starts from Shannon's lengths, and shortens those that gain most by it for
/// as long as the Kraft inequality allows.
pub(super) fn codes(distribution: usize, lanes: u32) -> Vec<Code> {
    let (symbols, total) = weigh(distribution, lanes);
    let room = |len: u32| 1 << (LONGEST - len);
    let mut slack: u32 = room(0);
    let mut waiting = BinaryHeap::from_iter(symbols.into_iter().map(|(symbol, weight)| {
        let len = total.div_ceil(weight).next_power_of_two().ilog2();
        slack -= room(len);
        (weight << len, Reverse(symbol), len)
    }));
    let mut lengths = Vec::new();
    while let Some((gain, Reverse(symbol), len)) = waiting.pop() {
        if len > 1 && room(len) <= slack {
            slack -= room(len);
            waiting.push((gain / 2, Reverse(symbol), len - 1));
        } else {
            lengths.push((len, symbol));
        }
    }
    lengths.sort_unstable();
    let mut next = 0u32;
    let assign = |(len, symbol)| {
        let bits = next.reverse_bits() >> (u32::BITS - LONGEST);
        next += room(len);
        Code { symbol, bits, len }
    };
    lengths.into_iter().map(assign).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_string_of_bits_starts_with_exactly_one_code() {
        for (distribution, lanes) in (0..DISTRIBUTIONS).flat_map(|i| [(i, 1), (i, 2), (i, 3)]) {
            let mut matches = [0; 1 << LONGEST];
            for code in codes(distribution, lanes) {
                let strings = matches[code.bits as usize..].iter_mut();
                strings.step_by(1 << code.len).for_each(|count| *count += 1);
            }
            assert!(
                matches.iter().all(|&count| count == 1),
                "{distribution} {lanes}"
            );
        }
    }
}
