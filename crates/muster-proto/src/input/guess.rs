//! Guesses at another player's input where that has yet to arrive.

use super::frame::InputLanes;
use crate::schema::layout::FieldKind;
use crate::schema::protocol::InputType;

/// The input so many `ticks` after the last that is known. Held fields repeat or decay, and nothing
/// is pressed or summed.
pub(crate) fn extrapolate(input: &InputType, lanes: &[i32], ticks: u64) -> InputLanes {
    let mut lanes = InputLanes::from_slice(lanes);
    if ticks == 0 {
        return lanes;
    }
    (input.accumulated()).for_each(|field| lanes[field.range()].fill(0));
    for &(field, left) in &input.decays {
        let (field, left) = (&input.info.layout.fields[field], left.powf(ticks as f64));
        let decay = |value: f64, rest: f64| rest + (value - rest) * left;
        for lane in field.range() {
            let ends = [lanes[lane], input.neutral[lane]];
            lanes[lane] = if field.kind == FieldKind::Float {
                let [value, rest] = ends.map(|bits| f32::from_bits(bits as u32).into());
                (decay(value, rest) as f32).to_bits() as i32
            } else {
                decay(ends[0].into(), ends[1].into()).round() as i32
            };
        }
    }
    lanes
}
