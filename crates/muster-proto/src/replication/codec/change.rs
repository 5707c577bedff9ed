//! Codes an entity's new row as a delta against the rows that the guest has acknowledged.
//!
//! ```text
//! change  = [woke:1] resting* (moving | resting)* [0 | 1 curve]* blob*
//! moving  = [marker slip:3] residual
//! resting = [0 | 1 residual]
//! ```
//!
//! A *moving* field is coded against an extrapolation. A *resting* field or a blob has a flag that
//! says whether it changed. Mostly none has, so one `woke` bit of zero stands for all those flags.
//! A row of curves that shows everyone fewer than two exact fields and blobs has no such bit, and
//! counts as woken.

use std::sync::Arc;

use super::blob::{self, SentBlob};
use super::codebook::Codebook;
use super::curve::CurveCodec;
use super::extrapolate::{BaseRows, Ratio, TimeSlip, differ, lanes, minus, put};
use super::field::{apply_residual, by_lanes, read_rotation, resolve, write_rotation};
use super::metered::MeteredWriter;
use super::prefix_code::Distribution;
use crate::base::bits::{BitReader, BitWriter, Malformed, width};
use crate::base::ids::TickNumber;
use crate::schema::SmallestThree;
use crate::schema::protocol::AudienceMask;
use crate::schema::protocol::plan::{Curve, ExactField, FieldLanes, Predictor, Rate};
use crate::world::archetype::Archetype;
use crate::world::blob::Blobs;
use crate::world::history::Row;

/// What the writer and the reader of one change both know.
#[derive(Clone, Copy)]
pub(crate) struct ChangeCodec<'a> {
    pub archetype: &'a Archetype,
    pub rows: BaseRows<'a>,
    pub tick: TickNumber,
    pub codes: Codebook,
}

/// What the earlier fields of a change tell both sides about the next one.
#[derive(Clone, Copy)]
struct FieldContext {
    expect: Distribution,
    /// The narrowest distribution that a rotation may use.
    floor: Distribution,
    ratio: Ratio,
}

impl FieldContext {
    #[inline(always)]
    fn new(rows: &BaseRows<'_>) -> Self {
        Self {
            expect: rows.distribution(),
            floor: rows.distribution(),
            ratio: rows.ratio(),
        }
    }

    #[inline(always)]
    fn for_rated(self) -> Distribution {
        match self.expect {
            Distribution::Fine | Distribution::Near => Distribution::SteadyRate,
            _ => Distribution::ChangedRate,
        }
    }

    #[inline(always)]
    fn for_rotation(self) -> Distribution {
        self.expect.max(self.floor)
    }

    #[inline(always)]
    fn slip(&mut self, ratio: Ratio) {
        (self.ratio, self.floor) = (ratio, Distribution::Near);
    }
}

/// A resting field has changed, so a change that began with `woke` unset must be written again.
struct Woke;

struct FieldWriter<'a, 'b, const WOKE: bool> {
    change: ChangeCodec<'a>,
    context: FieldContext,
    new: &'a [i32],
    meter: &'a mut MeteredWriter<'b>,
}

struct FieldReader<'a, 'b, const WOKE: bool> {
    change: ChangeCodec<'a>,
    context: FieldContext,
    row: &'a mut [i32],
    bits: &'a mut BitReader<'b>,
}

impl<'a> ChangeCodec<'a> {
    fn curve_codec(&self, curve: &'a Curve) -> CurveCodec<'a> {
        CurveCodec {
            curve,
            base: self.rows.base,
            tick: self.tick,
            codes: self.codes,
        }
    }

    /// Writes the change to `new`, as `audiences` sees it, with these `blobs`.
    /// `scratch` is any reusable buffer.
    #[inline(always)]
    pub fn write(
        self,
        audiences: AudienceMask,
        blobs: &[SentBlob<'_>],
        new: Row<'_>,
        meter: &mut MeteredWriter<'_>,
        scratch: &mut Vec<i32>,
    ) {
        if self.archetype.can_sleep {
            let marks = (meter.out.len(), meter.costs.len());
            meter.out.bit(false);
            if blobs.iter().all(SentBlob::is_held)
                && self.write_fields::<false>(audiences, new, meter).is_ok()
            {
                if self.archetype.smooth {
                    self.write_curves(audiences, new, meter, scratch);
                }
                return;
            }
            meter.out.truncate(marks.0);
            meter.costs.truncate(marks.1);
            meter.out.bit(true);
        }
        self.write_woken(audiences, blobs, new, meter, scratch);
    }

    #[inline(never)]
    fn write_woken(
        self,
        audiences: AudienceMask,
        blobs: &[SentBlob<'_>],
        new: Row<'_>,
        meter: &mut MeteredWriter<'_>,
        scratch: &mut Vec<i32>,
    ) {
        _ = self.write_fields::<true>(audiences, new, meter);
        self.write_curves(audiences, new, meter, scratch);
        blobs.iter().for_each(|blob| blob.write(self.tick, meter));
    }

    #[inline(never)]
    fn write_curves(
        self,
        audiences: AudienceMask,
        new: Row<'_>,
        meter: &mut MeteredWriter<'_>,
        scratch: &mut Vec<i32>,
    ) {
        let curves = self.archetype.plan.curves.iter();
        for curve in curves.filter(|curve| curve.place.audience.meets(audiences)) {
            let codec = self.curve_codec(curve);
            let differs = codec.differs(new.lanes);
            meter.out.bit(differs);
            if differs {
                meter.field(curve.place.field, |out| {
                    by_lanes!(curve.axes(), codec.write(new.lanes, scratch, out))
                });
            }
        }
    }

    #[inline(always)]
    fn write_fields<const WOKE: bool>(
        self,
        audiences: AudienceMask,
        new: Row<'_>,
        meter: &mut MeteredWriter<'_>,
    ) -> Result<(), Woke> {
        let mut writer = FieldWriter::<WOKE> {
            change: self,
            context: FieldContext::new(&self.rows),
            new: &new.lanes[..self.rows.base.len()],
            meter,
        };
        let plan = &self.archetype.plan;
        let seen = |it: &&ExactField| it.place.audience.meets(audiences);
        if WOKE {
            for ExactField { place, .. } in plan.held.iter().filter(seen) {
                by_lanes!(place.lanes, writer.resting(place))?;
            }
        } else {
            let differs = |lane: usize| writer.new[lane] != self.rows.base[lane];
            let mut held = plan.held_lanes.iter();
            if held.any(|&(lane, audience)| differs(lane) && audience.meets(audiences)) {
                return Err(Woke);
            }
        }
        for ExactField { place, model, .. } in plan.moving.iter().filter(seen) {
            match *model {
                Predictor::Rotation(turn) => writer.rotation(place, turn)?,
                Predictor::Rate(rate) => by_lanes!(place.lanes, writer.by_rate(place, rate))?,
                Predictor::Trend | Predictor::Hold => by_lanes!(place.lanes, writer.trend(place))?,
            }
        }
        Ok(())
    }

    /// Reads the lanes of a change into `row`, which starts as a copy of the base, and says whether
    /// the flags of its blobs follow.
    #[inline(always)]
    pub fn read(self, row: &mut [i32], bits: &mut BitReader<'_>) -> bool {
        let woke = !self.archetype.can_sleep || bits.bit();
        match woke {
            true => bits.aside(|bits| self.read_woken(row, bits)),
            false => self.read_fields::<false>(row, bits),
        }
        if self.archetype.smooth {
            bits.aside(|bits| self.read_curves(row, bits));
        }
        woke
    }

    #[inline(never)]
    fn read_woken(self, row: &mut [i32], bits: &mut BitReader<'_>) {
        self.read_fields::<true>(row, bits);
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
    fn read_fields<const WOKE: bool>(self, row: &mut [i32], bits: &mut BitReader<'_>) {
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
                Predictor::Rotation(turn) => reader.rotation(exact.place.at, turn),
                Predictor::Rate(rate) => by_lanes!(exact.place.lanes, reader.by_rate(exact, rate)),
                Predictor::Trend | Predictor::Hold => {
                    by_lanes!(exact.place.lanes, reader.trend(exact))
                }
            }
        }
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

impl<const WOKE: bool> FieldWriter<'_, '_, WOKE> {
    /// Writes a resting field's flag, if this change has such flags.
    #[inline(always)]
    fn flag(&mut self, changed: bool) -> Result<bool, Woke> {
        match (WOKE, changed) {
            (true, _) => self.meter.out.bit(changed),
            (false, true) => return Err(Woke),
            (false, false) => {}
        }
        Ok(changed)
    }

    #[inline(always)]
    fn residual<const N: usize>(
        &mut self,
        place: &FieldLanes,
        lanes: [i32; N],
        expect: Distribution,
    ) -> u32 {
        let table = self.change.codes.table::<N>(expect);
        let start = self.meter.out.len();
        let width = table.write(lanes, self.meter.out);
        self.meter.charge(place.field, start);
        width
    }

    #[inline(always)]
    fn resting<const N: usize>(&mut self, place: &FieldLanes) -> Result<(), Woke> {
        let actual = lanes::<N>(self.new, place.at);
        let base = lanes(self.change.rows.base, place.at);
        if self.flag(differ(actual, base))? {
            self.residual(place, minus(actual, base), Distribution::Far);
        }
        Ok(())
    }

    #[inline(always)]
    fn trend<const N: usize>(&mut self, place: &FieldLanes) -> Result<(), Woke> {
        let Some(expected) = self.change.rows.trend::<N>(place.at, self.context.ratio) else {
            return self.resting::<N>(place);
        };
        let residual = minus(lanes(self.new, place.at), expected);
        let width = self.residual(place, residual, self.context.expect);
        self.context.expect = Distribution::after(width);
        Ok(())
    }

    #[inline(always)]
    fn by_rate<const N: usize>(&mut self, place: &FieldLanes, rate: Rate) -> Result<(), Woke> {
        let rows = self.change.rows;
        let Some(expected) = rows.by_rate::<N>(place.at, rate, self.new) else {
            return self.resting::<N>(place);
        };
        let residual = minus(lanes(self.new, place.at), expected);
        let expect = self.context.for_rated();
        let is_noise = (residual.iter()).fold(0, |all, it| all | it.wrapping_add(2) as u32) < 4;
        if !is_noise
            && let Some((slip, left, ratio)) = find_slip(rows, place.at, rate, self.new, residual)
        {
            let codes = self.change.codes;
            self.meter.field(place.field, |out| {
                write_slip::<N>(codes, expect, slip, left, out)
            });
            self.context.slip(ratio);
        } else {
            self.residual(place, residual, expect);
        }
        Ok(())
    }

    #[inline(always)]
    fn rotation(&mut self, place: &FieldLanes, turn: SmallestThree) -> Result<(), Woke> {
        let (rows, actual) = (self.change.rows, lanes(self.new, place.at));
        let base = lanes(rows.base, place.at);
        let (expected, expect) = match rows.turn(turn, place.at, self.context.ratio) {
            Some(expected) => (expected, self.context.for_rotation()),
            None if self.flag(differ(actual, base))? => (base, Distribution::Far),
            None => return Ok(()),
        };
        let (table, start) = (self.change.codes.table::<3>(expect), self.meter.out.len());
        write_rotation(turn, actual, expected, table, self.meter.out);
        self.meter.charge(place.field, start);
        Ok(())
    }
}

/// A time slip that saves more bits of the `plain` residual than it costs, and the new residual.
#[inline(never)]
fn find_slip<const N: usize>(
    rows: BaseRows<'_>,
    at: usize,
    rate: Rate,
    new: &[i32],
    plain: [i32; N],
) -> Option<(TimeSlip, [i32; N], Ratio)> {
    let bits = |lane: i32| width(lane.unsigned_abs().into());
    let size = |lanes: [i32; N]| lanes.map(bits).iter().sum::<u32>();
    let slip = rows.slip::<N>(at, rate, new)?;
    let (expected, ratio) = rows.slipped(at, rate, new, slip);
    let left = minus(lanes(new, at), expected);
    (size(left) + TimeSlip::BITS < size(plain)).then_some((slip, left, ratio))
}

#[inline(never)]
fn write_slip<const N: usize>(
    codes: Codebook,
    expect: Distribution,
    slip: TimeSlip,
    left: [i32; N],
    out: &mut BitWriter,
) {
    codes.table::<N>(expect).write_marker(out);
    out.bits(slip.to_bits(), TimeSlip::BITS);
    codes.table::<N>(Distribution::Fine).write(left, out);
}

/// Reads what follows the marker of a slip.
#[inline(never)]
fn read_slip<const N: usize>(
    ChangeCodec { rows, codes, .. }: ChangeCodec<'_>,
    exact: &ExactField,
    rate: Rate,
    row: &mut [i32],
    bits: &mut BitReader<'_>,
) -> Ratio {
    let slip = TimeSlip::from_bits(bits.bits(TimeSlip::BITS));
    let (at, table) = (exact.place.at, codes.table::<N>(Distribution::Fine));
    let (expected, ratio) = rows.slipped::<N>(at, rate, row, slip);
    put(row, at, expected);
    apply_residual::<N>(row, at, exact.span, table, bits);
    ratio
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
    fn trend<const N: usize>(&mut self, exact: &ExactField) {
        let at = exact.place.at;
        let Some(expected) = self.change.rows.trend::<N>(at, self.context.ratio) else {
            return self.resting::<N>(exact);
        };
        let table = self.change.codes.table::<N>(self.context.expect);
        let residual = table.read_plain(self.bits);
        self.context.expect = Distribution::after(residual.width);
        let actual = resolve(exact.span, expected, residual, self.bits);
        put(self.row, at, actual);
    }

    #[inline(always)]
    fn by_rate<const N: usize>(&mut self, exact: &ExactField, rate: Rate) {
        let (change, at) = (self.change, exact.place.at);
        let Some(expected) = change.rows.by_rate::<N>(at, rate, self.row) else {
            return self.resting::<N>(exact);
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
                self.context.slip(self.bits.aside(read));
            }
        }
    }

    #[inline(always)]
    fn rotation(&mut self, at: usize, turn: SmallestThree) {
        let (expected, expect) = match self.change.rows.turn(turn, at, self.context.ratio) {
            Some(expected) => (expected, self.context.for_rotation()),
            None if WOKE && self.bits.bit() => (lanes(self.row, at), Distribution::Far),
            None => return,
        };
        let table = self.change.codes.table::<3>(expect);
        let actual = read_rotation(turn, expected, table, self.bits);
        put(self.row, at, actual);
    }
}
