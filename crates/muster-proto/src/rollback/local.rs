//! Takes one tick's input at a time from the players of this machine.

use super::input::TickInput;
use super::stream::Codec;
use crate::base::ids::{PlayerId, TickNumber};
use crate::input::{InputLanes, InputSampler};
use crate::schema::protocol::{InputType, Registry};

#[derive(Debug)]
pub(super) struct LocalPlayer {
    pub id: PlayerId,
    pub sampler: InputSampler,
    /// The running totals of presses and sums that ticks have used.
    taken: InputLanes,
}

impl LocalPlayer {
    pub fn new(id: PlayerId, registry: &Registry) -> Self {
        Self {
            id,
            sampler: InputSampler::new(registry),
            taken: InputLanes::new(),
        }
    }

    /// It is neutral until the game has set any.
    pub fn sample(
        &mut self,
        registry: &Registry,
        input: &InputType,
        tick: TickNumber,
    ) -> TickInput {
        let mut lanes = Vec::new();
        let Some(frame) = self.sampler.sample(registry, tick) else {
            return TickInput {
                is_given: true,
                ..input.neutral()
            };
        };
        frame.take(input, &mut self.taken, &mut lanes);
        TickInput {
            lanes: InputLanes::from_slice(&lanes),
            is_given: true,
        }
    }

    /// Drops the presses and sums that no tick has taken.
    pub fn restart(&mut self, registry: &Registry) {
        self.sampler.restart(registry);
        self.taken.clear();
    }
}
