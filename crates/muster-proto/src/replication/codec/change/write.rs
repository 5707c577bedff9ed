//! The host's end of a change.

use super::{ChangeCodec, FieldContext, Woke};
use crate::base::bits::{BitWriter, width};
use crate::replication::codec::blob::SentBlob;
use crate::replication::codec::codebook::Codebook;
use crate::replication::codec::extrapolate::{BaseRows, Ratio, TimeSlip, differ, lanes, minus};
use crate::replication::codec::field::{by_lanes, write_largest, write_rotation};
use crate::replication::codec::metered::MeteredWriter;
use crate::replication::codec::prefix_code::Distribution;
use crate::schema::SmallestThree;
use crate::schema::protocol::AudienceMask;
use crate::schema::protocol::plan::{ExactField, FieldLanes, Predictor, Rate};
use crate::world::history::Row;

struct FieldWriter<'a, 'b, const WOKE: bool> {
    change: ChangeCodec<'a>,
    context: FieldContext,
    new: &'a [i32],
    meter: &'a mut MeteredWriter<'b>,
}

impl ChangeCodec<'_> {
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
            if blobs.iter().all(SentBlob::is_held)
                && self.write_fields::<false>(audiences, new, meter).is_ok()
            {
                if meter.out.len() == marks.0 {
                    meter.out.bit(false);
                }
                if self.archetype.smooth {
                    self.write_curves(audiences, new, meter, scratch);
                }
                return;
            }
            meter.out.truncate(marks.0);
            meter.costs.truncate(marks.1);
            self.write_wake(audiences, meter.out);
        }
        self.write_woken(audiences, blobs, new, meter, scratch);
    }

    /// Tells a reader that expects no flags to start again, where it first reads anything.
    #[inline(never)]
    fn write_wake(self, audiences: AudienceMask, out: &mut BitWriter) {
        let mut fields = self.archetype.plan.moving.iter();
        let mut mark =
            |it: &ExactField| by_lanes!(it.place.lanes, self.write_empty_marker(it, out));
        if !fields.any(|it| it.place.audience.meets(audiences) && mark(it).is_some()) {
            out.bit(true);
        }
    }

    /// `None` if the field is at rest.
    fn write_empty_marker<const N: usize>(
        self,
        exact: &ExactField,
        out: &mut BitWriter,
    ) -> Option<()> {
        let (rows, at, context) = (self.rows, exact.place.at, FieldContext::new(&self.rows));
        match exact.model {
            Predictor::Rotation(turn) => {
                let [largest, ..] = rows.turn(turn, at, context.ratio)?;
                write_largest(largest, self.codes.table::<3>(context.for_rotation()), out);
            }
            Predictor::Rate(rate) => {
                rows.by_rate::<N>(at, rate, rows.base)?;
                self.codes.table::<N>(context.for_rated()).write_marker(out);
                out.bits(TimeSlip::NONE.to_bits(), TimeSlip::BITS);
            }
            Predictor::Trend | Predictor::Hold => {
                rows.trend::<N>(at, context.ratio)?;
                self.codes.table::<N>(context.expect).write_marker(out);
            }
        }
        Some(())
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
    codes.table::<N>(Distribution::Slipped).write(left, out);
}
