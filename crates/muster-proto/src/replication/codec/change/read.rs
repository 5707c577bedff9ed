//! The guest's end of a change.

use std::sync::Arc;

use super::{ChangeCodec, FieldContext, Woke};
use crate::base::bits::{BitReader, Malformed};
use crate::base::ids::TickNumber;
use crate::replication::codec::blob;
use crate::replication::codec::extrapolate::{Ratio, TimeSlip, lanes, put};
use crate::replication::codec::field::{apply_residual, by_lanes, read_rotation, resolve};
use crate::replication::codec::prefix_code::Distribution;
use crate::schema::SmallestThree;
use crate::schema::protocol::plan::{ExactField, Predictor, Rate};
use crate::world::blob::Blobs;

struct FieldReader<'a, 'b, const WOKE: bool> {
    change: ChangeCodec<'a>,
    context: FieldContext,
    row: &'a mut [i32],
    bits: &'a mut BitReader<'b>,
}

impl ChangeCodec<'_> {
    /// Reads the lanes of a change into `row`, which starts as a copy of the base, and says whether
    /// the flags of its blobs follow.
    #[inline(always)]
    pub fn read(self, row: &mut [i32], bits: &mut BitReader<'_>) -> bool {
        let start = bits.position();
        let woke = !self.archetype.can_sleep
            || self.read_fields::<false>(row, bits).is_err()
            || bits.position() == start && bits.bit();
        if woke {
            bits.aside(|bits| self.read_woken(row, bits));
        }
        if self.archetype.smooth {
            bits.aside(|bits| self.read_curves(row, bits));
        }
        woke
    }

    #[inline(never)]
    fn read_woken(self, row: &mut [i32], bits: &mut BitReader<'_>) {
        if self.read_fields::<true>(row, bits).is_err() {
            bits.fail();
        }
    }

    #[inline(never)]
    fn read_curves(self, row: &mut [i32], bits: &mut BitReader<'_>) {
        for curve in &self.archetype.plan.curves {
            // Lanes that were out of range must not reach a curve's arithmetic.
            if bits.bit() && bits.check().is_ok() {
                let codec = self.curve_codec(curve);
                by_lanes!(curve.axes(), codec.read(row, bits));
            }
        }
    }

    #[inline(always)]
    fn read_fields<const WOKE: bool>(
        self,
        row: &mut [i32],
        bits: &mut BitReader<'_>,
    ) -> Result<(), Woke> {
        let mut reader = FieldReader::<WOKE> {
            change: self,
            context: FieldContext::new(&self.rows),
            row: &mut row[..self.rows.base.len()],
            bits,
        };
        for exact in self.archetype.plan.held.iter().take_while(|_| WOKE) {
            by_lanes!(exact.place.lanes, reader.resting(exact));
        }
        for exact in &self.archetype.plan.moving {
            match exact.model {
                Predictor::Rotation(turn) => reader.rotation(exact.place.at, turn)?,
                Predictor::Rate(rate) => by_lanes!(exact.place.lanes, reader.by_rate(exact, rate))?,
                Predictor::Trend | Predictor::Hold => {
                    by_lanes!(exact.place.lanes, reader.trend(exact))?
                }
            }
        }
        Ok(())
    }
}

/// Reads the blobs of a change at `tick` that woke, in place of the newest that the guest has.
pub(crate) fn read_blobs(
    blobs: &mut Blobs,
    tick: TickNumber,
    bits: &mut BitReader<'_>,
) -> Result<(), Malformed> {
    let Some(blobs) = blobs else {
        return Ok(());
    };
    for index in 0..blobs.len() {
        if bits.peek() & 1 == 0 {
            bits.skip(1);
            continue;
        }
        let blob = blob::read(blobs.get(index), tick, bits)?;
        Arc::make_mut(blobs)[index] = blob.ok_or(Malformed("a change that is behind"))?;
    }
    Ok(())
}

/// Reads what follows the marker of a slip.
#[inline(never)]
fn read_slip<const N: usize>(
    ChangeCodec { rows, codes, .. }: ChangeCodec<'_>,
    exact: &ExactField,
    rate: Rate,
    row: &mut [i32],
    bits: &mut BitReader<'_>,
) -> Result<Ratio, Woke> {
    let slip = TimeSlip::from_bits(bits.bits(TimeSlip::BITS));
    if slip == TimeSlip::NONE {
        return Err(Woke);
    }
    let (at, table) = (exact.place.at, codes.table::<N>(Distribution::Slipped));
    let (expected, ratio) = rows.slipped::<N>(at, rate, row, slip);
    put(row, at, expected);
    apply_residual::<N>(row, at, exact.span, table, bits);
    Ok(ratio)
}

impl<const WOKE: bool> FieldReader<'_, '_, WOKE> {
    #[inline(always)]
    fn resting<const N: usize>(&mut self, exact: &ExactField) {
        if WOKE && self.bits.bit() {
            let table = self.change.codes.table::<N>(Distribution::Far);
            apply_residual::<N>(self.row, exact.place.at, exact.span, table, self.bits);
        }
    }

    #[inline(always)]
    fn trend<const N: usize>(&mut self, exact: &ExactField) -> Result<(), Woke> {
        let at = exact.place.at;
        let Some(expected) = self.change.rows.trend::<N>(at, self.context.ratio) else {
            self.resting::<N>(exact);
            return Ok(());
        };
        let table = self.change.codes.table::<N>(self.context.expect);
        let residual = table.read(self.bits).ok_or(Woke)?;
        self.context.expect = Distribution::after(residual.width);
        let actual = resolve(exact.span, expected, residual, self.bits);
        put(self.row, at, actual);
        Ok(())
    }

    #[inline(always)]
    fn by_rate<const N: usize>(&mut self, exact: &ExactField, rate: Rate) -> Result<(), Woke> {
        let (change, at) = (self.change, exact.place.at);
        let Some(expected) = change.rows.by_rate::<N>(at, rate, self.row) else {
            self.resting::<N>(exact);
            return Ok(());
        };
        let table = change.codes.table::<N>(self.context.for_rated());
        match table.read(self.bits) {
            Some(residual) => {
                let actual = resolve(exact.span, expected, residual, self.bits);
                put(self.row, at, actual);
            }
            None => {
                let read =
                    |bits: &mut BitReader<'_>| read_slip::<N>(change, exact, rate, self.row, bits);
                self.context.slip(self.bits.aside(read)?);
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn rotation(&mut self, at: usize, turn: SmallestThree) -> Result<(), Woke> {
        let (expected, expect) = match self.change.rows.turn(turn, at, self.context.ratio) {
            Some(expected) => (expected, self.context.for_rotation()),
            None if WOKE && self.bits.bit() => (lanes(self.row, at), Distribution::Far),
            None => return Ok(()),
        };
        let table = self.change.codes.table::<3>(expect);
        read_rotation(turn, expected, table, (self.row, at), self.bits).ok_or(Woke)
    }
}
