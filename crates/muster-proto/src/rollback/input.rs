//! One player's input for one tick.
//!
//! ```text
//! input = 0 | 1 is_given:1 fields        0: as in the tick before
//! ```

use super::stream::Codec;
use crate::base::bits::{BitReader, BitWriter};
use crate::input::{Counting, InputLanes, extrapolate};
use crate::schema::protocol::InputType;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct TickInput {
    pub lanes: InputLanes,
    /// Whether the player gave it for this tick. If not, it is a substitute.
    pub is_given: bool,
}

impl TickInput {
    /// A guess at the input so many `ticks` later.
    pub(super) fn extrapolated(&self, input: &InputType, ticks: u64) -> Self {
        Self {
            lanes: extrapolate(input, &self.lanes, ticks),
            is_given: self.is_given,
        }
    }
}

impl Codec for InputType {
    type Item = TickInput;

    fn neutral(&self) -> TickInput {
        TickInput {
            lanes: InputLanes::from_slice(&self.neutral),
            is_given: false,
        }
    }

    fn max_bits(&self) -> usize {
        3 + Counting::OneTick.max_bits(self)
    }

    fn write(&self, item: &TickInput, before: &TickInput, out: &mut BitWriter) {
        out.bit(item != before);
        if item != before {
            out.bit(item.is_given);
            Counting::OneTick.write(self, &item.lanes, &before.lanes, out);
        }
    }

    fn read(&self, item: &mut TickInput, bits: &mut BitReader<'_>) {
        if bits.bit() {
            item.is_given = bits.bit();
            Counting::OneTick.read(self, &mut item.lanes, bits);
        }
    }
}
