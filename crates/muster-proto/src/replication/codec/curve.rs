//! Codes a smooth field's new curve against the one that it replaces.
//!
//! ```text
//! curve = (1 | 0 anchor) value:residual [rate:residual] from_old:1 coefficients:residual
//! ```
//!
//! The *anchor* is the tick at which a curve starts. A leading 1 says that it is this tick.

use super::codebook::Codebook;
use super::extrapolate::{lanes, minus};
use super::field::{apply_residual, read_anchor, read_rotation, write_anchor, write_rotation};
use super::prefix_code::Distribution::{self, CurveCoefficients, CurveRate, CurveStart, Near};
use crate::base::bits::{BitReader, BitWriter};
use crate::base::ids::TickNumber;
use crate::schema::Span;
use crate::schema::protocol::plan::{Curve, CurveKind};
use crate::world::curve::settle;

/// One curve of a change. `base` is the row that holds the old curve.
#[derive(Clone, Copy)]
pub(super) struct CurveCodec<'a> {
    pub curve: &'a Curve,
    pub base: &'a [i32],
    pub tick: TickNumber,
    pub codes: Codebook,
}

fn for_coefficients(from_old: bool) -> Distribution {
    if from_old { Near } else { CurveCoefficients }
}

impl CurveCodec<'_> {
    /// Puts the old curve's value, at the new one's start, in `row`.
    fn sample_old(&self, anchor: i32, row: &mut [i32]) {
        let start = match anchor {
            0 => self.tick,
            _ => TickNumber(u64::from(anchor as u32)),
        };
        settle(self.curve, self.base, start, row);
    }

    /// Whether the curve in `new` differs from the old one.
    #[inline]
    pub fn differs(&self, new: &[i32]) -> bool {
        let curve = self.curve;
        let differs = |at: usize, count: usize| (at..at + count).any(|i| new[i] != self.base[i]);
        differs(curve.extra, curve.axes() + 1)
            || differs(curve.place.at, curve.place.lanes)
            || matches!(&curve.path, CurveKind::Parabola(_, slope) if differs(slope.at, curve.axes()))
    }

    /// `expected` is any reusable buffer.
    pub fn write<const N: usize>(&self, new: &[i32], expected: &mut Vec<i32>, out: &mut BitWriter) {
        let (curve, anchor) = (self.curve, new[self.curve.anchor()]);
        expected.resize(expected.len().max(curve.extra), 0);
        self.sample_old(anchor, expected);
        out.bit(anchor == self.tick.0 as i32);
        if anchor != self.tick.0 as i32 {
            write_anchor(anchor, self.tick, out);
        }
        let [start, rate_table] = [CurveStart, CurveRate].map(|it| self.codes.table::<N>(it));
        let residual = |at| minus::<N>(lanes(new, at), lanes(expected, at));
        let at = curve.place.at;
        match &curve.path {
            CurveKind::Spin(turn) => {
                write_rotation(*turn, lanes(new, at), lanes(expected, at), start, out)
            }
            CurveKind::Line(_) => _ = start.write(residual(at), out),
            CurveKind::Parabola(_, slope) => {
                start.write(residual(at), out);
                rate_table.write(residual(slope.at), out);
            }
        }
        let (extra, old) = (lanes::<N>(new, curve.extra), lanes(self.base, curve.extra));
        let size = |lanes: [i32; N]| lanes.into_iter().map(i32::unsigned_abs).max();
        let from_old = size(minus(extra, old)) < size(extra);
        out.bit(from_old);
        let table = self.codes.table::<N>(for_coefficients(from_old));
        table.write(if from_old { minus(extra, old) } else { extra }, out);
    }

    /// Reads a curve into `row`, which starts as a copy of the base.
    pub fn read<const N: usize>(&self, row: &mut [i32], bits: &mut BitReader<'_>) {
        let (curve, at) = (self.curve, self.curve.place.at);
        let anchor = match bits.bit() {
            true => self.tick.0 as i32,
            false => read_anchor(self.tick, bits),
        };
        self.sample_old(anchor, row);
        let [start, rate_table] = [CurveStart, CurveRate].map(|it| self.codes.table::<N>(it));
        match &curve.path {
            CurveKind::Spin(turn) => {
                if read_rotation(*turn, lanes(row, at), start, (row, at), bits).is_none() {
                    bits.fail();
                }
            }
            CurveKind::Line(scale) => apply_residual::<N>(row, at, scale.span, start, bits),
            CurveKind::Parabola(scale, slope) => {
                apply_residual::<N>(row, at, scale.span, start, bits);
                apply_residual::<N>(row, slope.at, slope.scale.span, rate_table, bits);
            }
        }
        let from_old = bits.bit();
        if !from_old {
            row[curve.extra..][..N].fill(0);
        }
        let table = self.codes.table::<N>(for_coefficients(from_old));
        apply_residual::<N>(row, curve.extra, Span::FULL, table, bits);
        row[curve.anchor()] = anchor;
    }
}
