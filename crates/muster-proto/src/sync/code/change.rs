//! An entity's change against its baseline.
//!
//! ```text
//! change = woke:1 exact* curve* blob*
//! exact  = residual                  a field that is moving
//!        | [0 | 1 residual]          a field at rest; the bit is there only if `woke`
//! curve  = [0 | 1 anchor residual [residual] from_old:1 residual]
//! blob   = [0 | 1 number(length) bytes]
//! ```

use std::sync::Arc;

use super::predict::{Past, about, differ, lanes};
use super::residual::{self, Expect};
use super::{Meter, read_anchor, read_blob, write_anchor, write_blob};
use crate::ids::TickNumber;
use crate::protocol::Lens;
use crate::protocol::plan::{Curve, Exact, Model, Path};
use crate::schema::{Span, Turn};
use crate::wire::{BitReader, BitWriter, Malformed};
use crate::world::curve::settle;
use crate::world::shape::Shape;
use crate::world::track::{Blobs, Sample};

pub(crate) use super::predict::Past as Baseline;

/// Calls a function that is generic over a field's number of lanes.
macro_rules! by_lanes {
    ($lanes:expr, $($function:ident).+($($argument:expr),*)) => {
        match $lanes {
            3 => $($function).+::<3>($($argument),*),
            2 => $($function).+::<2>($($argument),*),
            _ => $($function).+::<1>($($argument),*),
        }
    };
}

/// Something at rest has changed, in a record that was begun as if nothing had.
struct Woke;

struct Writer<'a, 'b> {
    meter: &'a mut Meter<'b>,
    past: &'a Past<'a>,
    new: &'a [i32],
    expect: Expect,
    woke: bool,
}

/// Writes the change from `past` to `new`, as `lens` sees it. `scratch` is any reusable buffer.
#[inline]
pub(crate) fn write(
    shape: &Shape,
    lens: Lens,
    past: &Past<'_>,
    since: TickNumber,
    new: Sample<'_>,
    meter: &mut Meter<'_>,
    scratch: &mut Vec<i32>,
) {
    let marks = (meter.out.len(), meter.costs.len());
    // Smooth rows change only when something at rest does.
    for woke in [shape.smooth, true] {
        let mut writer = Writer {
            meter,
            past,
            new: new.lanes,
            expect: past.expect,
            woke,
        };
        if writer.row(shape, lens, since, new, scratch).is_ok() {
            return;
        }
        meter.out.truncate(marks.0);
        meter.costs.truncate(marks.1);
    }
}

#[inline(always)]
fn write_rotation(
    turn: Turn,
    actual: [i32; 4],
    mut expected: [i32; 4],
    expect: Expect,
    out: &mut BitWriter,
) -> u32 {
    if actual[0] != expected[0] {
        residual::write_new_axis(actual[0], expect, out);
        expected = about(turn, expected, actual[0]);
    }
    residual::write::<3>(lanes(&actual, 1), lanes(&expected, 1), expect, out)
}

#[inline(always)]
fn read_rotation(
    turn: Turn,
    mut expected: [i32; 4],
    expect: Expect,
    bits: &mut BitReader<'_>,
) -> ([i32; 4], u32) {
    if let Some(axis) = residual::read_new_axis(expect, bits) {
        expected = about(turn, expected, axis);
    }
    let ([a, b, c], width) = read_lanes(turn.span(), lanes(&expected, 1), expect, bits);
    ([expected[0], a, b, c], width)
}

#[inline(always)]
fn read_lanes<const N: usize>(
    span: Span,
    expected: [i32; N],
    expect: Expect,
    bits: &mut BitReader<'_>,
) -> ([i32; N], u32) {
    let (actual, width) = residual::read(expected, expect, bits);
    if !actual
        .into_iter()
        .fold(true, |good, lane| good & span.holds(lane))
    {
        bits.fail();
        return ([0; N], 0);
    }
    (actual, width)
}

/// The tick at which a new curve is compared with the old one.
fn start_of(anchor: i32, tick: TickNumber) -> TickNumber {
    if anchor == 0 {
        tick
    } else {
        TickNumber(u64::from(anchor as u32))
    }
}

impl Writer<'_, '_> {
    #[inline]
    fn row(
        &mut self,
        shape: &Shape,
        lens: Lens,
        since: TickNumber,
        new: Sample<'_>,
        scratch: &mut Vec<i32>,
    ) -> Result<(), Woke> {
        self.meter.out.bit(self.woke);
        for exact in shape
            .plan
            .exact
            .iter()
            .filter(|exact| exact.place.audience.meets(lens))
        {
            match exact.model {
                Model::Turn(turn) => self.rotation(exact, turn)?,
                _ => by_lanes!(exact.place.lanes, self.exact(exact))?,
            }
        }
        for curve in shape
            .plan
            .curves
            .iter()
            .filter(|curve| curve.place.audience.meets(lens))
        {
            by_lanes!(curve.axes(), self.curve(curve, scratch))?;
        }
        for part in shape
            .parts
            .iter()
            .take_while(|_| shape.blobs > 0)
            .filter(|part| part.audience.meets(lens))
        {
            if let Some(((_, field), blob)) = part.blob.zip(new.blob_of(part))
                && self.flag(blob.changed > since)?
            {
                self.meter.field(field, |out| write_blob(&blob.bytes, out));
            }
        }
        Ok(())
    }

    /// Says whether something at rest has changed.
    #[inline]
    fn flag(&mut self, changed: bool) -> Result<bool, Woke> {
        match (self.woke, changed) {
            (true, _) => self.meter.out.bit(changed),
            (false, true) => return Err(Woke),
            (false, false) => {}
        }
        Ok(changed)
    }

    #[inline]
    fn exact<const N: usize>(&mut self, exact: &Exact) -> Result<(), Woke> {
        let (actual, base) = (
            lanes::<N>(self.new, exact.place.at),
            lanes::<N>(self.past.base, exact.place.at),
        );
        if let Some(expected) = self.past.expected(exact, self.new) {
            self.expect = Expect::after(self.meter.field(exact.place.field, |out| {
                residual::write(actual, expected, self.expect, out)
            }));
        } else if self.flag(differ(actual, base))? {
            self.meter.field(exact.place.field, |out| {
                residual::write(actual, base, Expect::Far, out)
            });
        }
        Ok(())
    }

    #[inline]
    fn rotation(&mut self, exact: &Exact, turn: Turn) -> Result<(), Woke> {
        let (actual, base) = (
            lanes(self.new, exact.place.at),
            lanes(self.past.base, exact.place.at),
        );
        if let Some(expected) = self.past.expected_rotation(turn, exact.place.at) {
            let expect = self.expect.max(self.past.expect);
            self.meter.field(exact.place.field, |out| {
                write_rotation(turn, actual, expected, expect, out)
            });
        } else if self.flag(differ(actual, base))? {
            self.meter.field(exact.place.field, |out| {
                write_rotation(turn, actual, base, Expect::Far, out)
            });
        }
        Ok(())
    }

    fn curve<const N: usize>(
        &mut self,
        curve: &Curve,
        expected: &mut Vec<i32>,
    ) -> Result<(), Woke> {
        let (new, base, tick) = (self.new, self.past.base, self.past.tick);
        let slope = if let Path::Parabola(_, slope) = &curve.path {
            Some(slope.at)
        } else {
            None
        };
        let differs =
            |at: usize, count: usize| new[at..at + count].iter().ne(&base[at..at + count]);
        if !self.flag(
            differs(curve.extra, N + 1)
                || differs(curve.place.at, curve.place.lanes)
                || slope.is_some_and(|at| differs(at, N)),
        )? {
            return Ok(());
        }
        expected.resize(expected.len().max(curve.extra), 0);
        settle(curve, base, start_of(new[curve.anchor()], tick), expected);
        self.meter.field(curve.place.field, |out| {
            write_anchor(new[curve.anchor()], tick, out);
            let at = curve.place.at;
            match curve.path {
                Path::Spin(turn) => {
                    write_rotation(turn, lanes(new, at), lanes(expected, at), Expect::Near, out)
                }
                _ => residual::write::<N>(lanes(new, at), lanes(expected, at), Expect::Near, out),
            };
            slope.map(|at| {
                residual::write::<N>(lanes(new, at), lanes(expected, at), Expect::Far, out)
            });
            let (extra, old) = (lanes::<N>(new, curve.extra), lanes::<N>(base, curve.extra));
            let distance = |from: [i32; N]| (0..N).map(|i| extra[i].abs_diff(from[i])).max();
            let from_old = distance(old) < distance([0; N]);
            out.bit(from_old);
            residual::write(extra, if from_old { old } else { [0; N] }, Expect::Far, out);
        });
        Ok(())
    }
}

struct Reader<'a, 'b> {
    bits: &'a mut BitReader<'b>,
    past: &'a Past<'a>,
    row: &'a mut [i32],
    expect: Expect,
    woke: bool,
}

/// Reads a change into `row`, which starts as a copy of the baseline. Blobs that it leaves out come
/// from `blobs`, the entity's newest.
#[inline]
pub(crate) fn read(
    shape: &Shape,
    past: &Past<'_>,
    row: &mut [i32],
    blobs: &Blobs,
    bits: &mut BitReader<'_>,
) -> Result<Blobs, Malformed> {
    let mut reader = Reader {
        woke: bits.bit(),
        bits,
        past,
        row,
        expect: past.expect,
    };
    for exact in &shape.plan.exact {
        match exact.model {
            Model::Turn(turn) => reader.rotation(exact, turn),
            _ => by_lanes!(exact.place.lanes, reader.exact(exact)),
        }
    }
    if !reader.woke {
        return bits.check().map(|()| blobs.clone());
    }
    for curve in &shape.plan.curves {
        by_lanes!(curve.axes(), reader.curve(curve));
    }
    let mut blobs = blobs.clone();
    for index in 0..shape.blobs {
        if bits.bit() {
            let all = blobs
                .as_mut()
                .map(Arc::make_mut)
                .and_then(|all| all.get_mut(index));
            *all.ok_or(Malformed("a blob that the entity lacks"))? = read_blob(bits)?;
        }
    }
    bits.check().map(|()| blobs)
}

impl Reader<'_, '_> {
    #[inline]
    fn put<const N: usize>(&mut self, at: usize, (lanes, width): ([i32; N], u32)) -> u32 {
        self.row[at..at + N].copy_from_slice(&lanes);
        width
    }

    #[inline]
    fn lanes<const N: usize>(
        &mut self,
        at: usize,
        span: Span,
        expected: [i32; N],
        expect: Expect,
    ) -> u32 {
        let read = read_lanes(span, expected, expect, self.bits);
        self.put(at, read)
    }

    #[inline]
    fn exact<const N: usize>(&mut self, exact: &Exact) {
        let at = exact.place.at;
        if let Some(expected) = self.past.expected::<N>(exact, self.row) {
            self.expect = Expect::after(self.lanes(at, exact.span, expected, self.expect));
        } else if self.woke && self.bits.bit() {
            self.lanes::<N>(at, exact.span, lanes(self.row, at), Expect::Far);
        }
    }

    #[inline]
    fn rotation(&mut self, exact: &Exact, turn: Turn) {
        let at = exact.place.at;
        let (expected, expect) = match self.past.expected_rotation(turn, at) {
            Some(expected) => (expected, self.expect.max(self.past.expect)),
            None if self.woke && self.bits.bit() => (lanes(self.row, at), Expect::Far),
            None => return,
        };
        let read = read_rotation(turn, expected, expect, self.bits);
        self.put(at, read);
    }

    fn curve<const N: usize>(&mut self, curve: &Curve) {
        if !self.bits.bit() {
            return;
        }
        let (anchor, at) = (read_anchor(self.past.tick, self.bits), curve.place.at);
        settle(
            curve,
            self.past.base,
            start_of(anchor, self.past.tick),
            self.row,
        );
        match &curve.path {
            Path::Spin(turn) => {
                let read = read_rotation(*turn, lanes(self.row, at), Expect::Near, self.bits);
                self.put(at, read)
            }
            Path::Line(scale) | Path::Parabola(scale, _) => {
                self.lanes::<N>(at, scale.span, lanes(self.row, at), Expect::Near)
            }
        };
        if let Path::Parabola(_, slope) = &curve.path {
            self.lanes::<N>(
                slope.at,
                slope.scale.span,
                lanes(self.row, slope.at),
                Expect::Far,
            );
        }
        let expected = if self.bits.bit() {
            lanes(self.row, curve.extra)
        } else {
            [0; N]
        };
        self.lanes(curve.extra, Span::FULL, expected, Expect::Far);
        self.row[curve.anchor()] = anchor;
    }
}
