//! Codes a single field: lanes or a rotation against their expected value, or an anchor.
//!
//! ```text
//! rotation = [marker largest:2] residual
//! ```

use std::array::from_fn;

use super::extrapolate::{lanes, minus, put, with_largest};
use super::residual::{CodeTable, Residual};
use crate::base::bits::{BitReader, BitWriter};
use crate::base::ids::TickNumber;
use crate::schema::{SmallestThree, Span};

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
pub(super) use by_lanes;

/// Adds a residual to the expected lanes. A result outside the span fails the reader.
#[inline(always)]
pub(super) fn resolve<const N: usize>(
    span: Span,
    expected: [i32; N],
    residual: Residual<N>,
    bits: &mut BitReader<'_>,
) -> [i32; N] {
    let actual: [i32; N] = from_fn(|i| expected[i].wrapping_add(residual.lanes[i]));
    if !actual.into_iter().all(|lane| span.holds(lane)) {
        bits.fail();
    }
    actual
}

/// Reads a residual against the lanes at `at`, and puts the result in their place.
#[inline(always)]
pub(super) fn apply_residual<const N: usize>(
    row: &mut [i32],
    at: usize,
    span: Span,
    table: &CodeTable,
    bits: &mut BitReader<'_>,
) {
    let actual = resolve::<N>(span, lanes(row, at), table.read_plain(bits), bits);
    put(row, at, actual);
}

#[inline(always)]
pub(super) fn write_rotation(
    turn: SmallestThree,
    actual: [i32; 4],
    mut expected: [i32; 4],
    table: &CodeTable,
    out: &mut BitWriter,
) {
    if actual[0] != expected[0] {
        write_largest(actual[0], table, out);
        expected = with_largest(turn, expected, actual[0]);
    }
    table.write::<3>(minus(lanes(&actual, 1), lanes(&expected, 1)), out);
}

/// Writes the marker that names a rotation's largest element.
#[inline(always)]
pub(super) fn write_largest(axis: i32, table: &CodeTable, out: &mut BitWriter) {
    table.write_marker(out);
    SmallestThree::AXIS.write(axis, out);
}

/// Reads a rotation into the lanes at `at`. `None` after a marker that names the element which is
/// the largest already.
#[inline(always)]
pub(super) fn read_rotation(
    turn: SmallestThree,
    expected: [i32; 4],
    table: &CodeTable,
    (row, at): (&mut [i32], usize),
    bits: &mut BitReader<'_>,
) -> Option<()> {
    let [largest, a, b, c] = expected;
    let Some(residual) = table.read(bits) else {
        return bits.aside(|bits| read_restated(turn, [largest, a, b, c], table, (row, at), bits));
    };
    let [a, b, c] = resolve(turn.span(), [a, b, c], residual, bits);
    put(row, at, [largest, a, b, c]);
    Some(())
}

/// Reads what follows a rotation's marker.
#[cold]
fn read_restated(
    turn: SmallestThree,
    expected: [i32; 4],
    table: &CodeTable,
    (row, at): (&mut [i32], usize),
    bits: &mut BitReader<'_>,
) -> Option<()> {
    let largest = Some(bits.bits(2) as i32).filter(|&it| it != expected[0])?;
    put(row, at, with_largest(turn, expected, largest));
    apply_residual::<3>(row, at + 1, turn.span(), table, bits);
    Some(())
}

/// Writes the tick at which a curve starts: zero for zero, and otherwise one more than its age.
pub(super) fn write_anchor(anchor: i32, tick: TickNumber, out: &mut BitWriter) {
    out.number(match anchor {
        0 => 0,
        _ => 1 + u64::from((tick.0 as i32).wrapping_sub(anchor) as u32),
    });
}

pub(super) fn read_anchor(tick: TickNumber, bits: &mut BitReader<'_>) -> i32 {
    let age = bits.number_up_to(1 << 32).checked_sub(1);
    age.map_or(0, |age| (tick.0 as i32).wrapping_sub(age as i32))
}
