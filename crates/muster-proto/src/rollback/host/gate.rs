//! Decides one player's input for each tick: what it gave if that is in time, or else a substitute.

use std::time::Duration;

use crate::base::ids::TickNumber;
use crate::input::{BACKLOG, extrapolate};
use crate::rollback::input::TickInput;
use crate::rollback::lineup::QueueId;
use crate::rollback::stream::Codec;
use crate::rollback::timeline::InputQueue;
use crate::schema::protocol::InputType;

/// A player earns back the time for which it has held up the others by being punctual this much longer.
const REPAYMENT: u32 = 50;

#[derive(Debug)]
pub(super) struct Gate {
    pub queue: QueueId,
    /// What the player holds as far as is known, with the presses and sums that came too late.
    carried: TickInput,
    /// The substitutes that have been made since its last input came.
    missed: u64,
    /// Whether its input comes early enough to be waited for. If not, substitutes are made at once.
    pub is_awaited: bool,
    /// For how much longer it may hold up the others.
    patience: Duration,
}

impl Gate {
    pub fn new(queue: QueueId, input: &InputType, max_stall: Duration) -> Self {
        Self {
            queue,
            carried: input.neutral(),
            missed: 0,
            is_awaited: false,
            patience: max_stall,
        }
    }

    /// The player is gone for now, and its input is neutral.
    pub fn suspend(&mut self, input: &InputType) {
        (self.carried, self.is_awaited) = (input.neutral(), false);
    }

    /// Takes the input that the player gave for `tick`. If that tick has a substitute already, it
    /// goes into the next, so that no press is lost.
    pub fn receive(
        &mut self,
        input: &InputType,
        queue: &mut InputQueue,
        tick: TickNumber,
        given: &TickInput,
    ) {
        self.substitute_before(input, queue, tick);
        let mut lanes = given.lanes.clone();
        for field in input.accumulated() {
            let limit = |end: i32| {
                (BACKLOG * i64::from(end)).clamp(i32::MIN.into(), i32::MAX.into()) as i32
            };
            for lane in field.range() {
                let sum = lanes[lane].saturating_add(self.carried.lanes[lane]);
                lanes[lane] = sum.clamp(limit(field.span.min), limit(field.span.max));
            }
        }
        (self.carried.lanes, self.missed) = (lanes, 0);
        if tick == queue.end() {
            queue.push(self.take(input, given.is_given));
        }
    }

    /// Makes up the input of every tick before `end` that has none.
    pub fn substitute_before(
        &mut self,
        input: &InputType,
        queue: &mut InputQueue,
        end: TickNumber,
    ) {
        while queue.end() < end {
            self.missed += 1;
            queue.push(self.take(input, false));
        }
    }

    /// One tick's worth of what is carried.
    fn take(&mut self, input: &InputType, is_given: bool) -> TickInput {
        let mut lanes = extrapolate(input, &self.carried.lanes, self.missed);
        for field in input.accumulated() {
            for lane in field.range() {
                lanes[lane] = self.carried.lanes[lane].clamp(field.span.min, field.span.max);
                self.carried.lanes[lane] -= lanes[lane];
            }
        }
        TickInput { lanes, is_given }
    }

    /// The others have stood still for this player for some `time`, and would go on doing so.
    pub fn charge(&mut self, time: Duration) {
        self.patience = self.patience.saturating_sub(time);
        self.is_awaited &= !self.patience.is_zero();
    }

    /// The player has held up nobody for some `time`.
    pub fn repay(&mut self, time: Duration, max_stall: Duration) {
        if self.is_awaited {
            self.patience = max_stall.min(self.patience + time / REPAYMENT);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::schema::Replicate;
    use crate::schema::protocol::Protocol;

    #[derive(Replicate, Default)]
    struct Stick {
        turn: i8,
        gear: i8,
    }

    #[test]
    fn a_substitute_decays_as_a_guess_does() {
        let protocol = Protocol::new("a")
            .tick_rate(10)
            .input::<Stick>()
            .share_input();
        let registry = protocol
            .decay_input("turn", Duration::from_millis(100))
            .compile()
            .unwrap();
        let input = registry.input.as_ref().unwrap();
        let (mut gate, mut queue) = (
            Gate::new(QueueId::default(), input, Duration::ZERO),
            InputQueue::starting_at(TickNumber(1)),
        );
        let (first, lanes) = (queue.end(), [80, 3][..].into());
        gate.receive(
            input,
            &mut queue,
            first,
            &TickInput {
                lanes,
                is_given: true,
            },
        );
        gate.substitute_before(input, &mut queue, first + 3);
        let made = [0, 1, 2].map(|later| queue.get(first + later).unwrap().lanes.to_vec());
        assert_eq!(made, [[80, 3], [40, 3], [20, 3]]);
    }
}
