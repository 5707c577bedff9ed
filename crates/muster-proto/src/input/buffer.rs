//! The host's jitter buffer for one player's input: holds frames until their ticks come.

use std::collections::VecDeque;
use std::ops::RangeInclusive;

use super::frame::{InputFrame, InputLanes, LAG_UNIT};
use crate::base::ids::{PlayerId, TickNumber};
use crate::schema::protocol::InputType;
use crate::world::World;
use crate::world::fractional_tick::FractionalTick;

/// One input may claim a lag this many ticks away from the player's usual one, and no further.
const LAG_FREEDOM: f64 = 2.5;
/// How quickly the usual lag follows the claims, per tick.
const LAG_GAIN: f64 = 0.1;

#[derive(Debug, Default)]
pub(crate) struct InputBuffer {
    /// In the order of their ticks.
    waiting: VecDeque<InputFrame>,
    /// The newest frame whose tick has come, and whether no tick has used it yet.
    current: Option<(InputFrame, bool)>,
    /// The running totals of presses and sums that ticks have used.
    taken: InputLanes,
    usual_lag: Option<f64>,
    /// Whether to discard the presses and sums from before the next frames, after a suspension.
    stale: bool,
}

impl InputBuffer {
    /// Forgets all input until more arrives.
    pub fn suspend(&mut self) {
        self.waiting.clear();
        (self.current, self.stale) = (None, true);
    }

    /// Starts loading the oldest and the newest frame that wait.
    #[inline]
    pub fn prefetch(&self) {
        let ends = self.waiting.front().into_iter().chain(self.waiting.back());
        ends.for_each(crate::base::prefetch::prefetch);
    }

    /// Takes the frames of the newest packet. `next` is the first tick that has not run.
    #[inline]
    pub fn accept(&mut self, frames: &[InputFrame], next: TickNumber) {
        let Some(first) = frames.first() else { return };
        if std::mem::take(&mut self.stale) {
            self.taken.clone_from(&first.lanes);
        }
        let (late, early) = frames.split_at(frames.partition_point(|frame| frame.tick < next));
        let current = self.current.as_ref().map(|(current, _)| current.tick);
        if let Some(frame) = late.last().filter(|frame| current < Some(frame.tick)) {
            self.current = Some((frame.clone(), true));
        }
        // A frame that waits is final. If a guest could replace it, sending early would cost that
        // guest nothing, and would gain it more lag compensation.
        let newest = self.waiting.back().map(|frame| frame.tick);
        let new = early.iter().filter(|frame| Some(frame.tick) > newest);
        self.waiting.extend(new.cloned());
    }

    /// How many ticks before its turn the newest input has arrived.
    pub fn earliness(&self) -> usize {
        self.waiting.len()
    }

    /// Visits what the rules will read in the ticks after `now`, until one has no input yet or
    /// `visit` gives false.
    pub fn peek(&self, input: &InputType, now: TickNumber, mut visit: impl FnMut(&[i32]) -> bool) {
        let (mut taken, mut lanes) = (self.taken.clone(), Vec::new());
        for (frame, ahead) in self.waiting.iter().zip(1..) {
            frame.take(input, &mut taken, &mut lanes);
            if frame.tick != now + ahead || !visit(&lanes) {
                break;
            }
        }
    }

    /// Gives the world this tick's input, and the lag to compensate for, which is kept within
    /// `lags` ticks. False if the input was not made for this tick.
    #[inline]
    pub fn deliver(
        &mut self,
        world: &mut World,
        player: PlayerId,
        lags: RangeInclusive<f64>,
    ) -> bool {
        while let Some(frame) = self.waiting.pop_front_if(|frame| frame.tick <= world.now) {
            self.current = Some((frame, true));
        }
        let (Some((frame, unused)), Some(input), Some(player)) = (
            &mut self.current,
            &world.registry.input,
            world.players.get_mut(&player),
        ) else {
            return true;
        };
        frame.take(input, &mut self.taken, &mut player.input);
        player.input_in_time = frame.tick == world.now;
        let waited = u64::from(std::mem::take(unused)) * world.now.since(frame.tick);
        let claimed =
            (f64::from(frame.lag) * LAG_UNIT + waited as f64).clamp(*lags.start(), *lags.end());
        let usual = self.usual_lag.get_or_insert(claimed);
        let lag = claimed
            .clamp(*usual - LAG_FREEDOM, *usual + LAG_FREEDOM)
            .min(*lags.end());
        *usual += (lag - *usual) * LAG_GAIN;
        player.seen = (lag > 0.0).then(|| FractionalTick::from_ticks(world.now.0 as f64 - lag));
        player.gap = (f64::from(frame.gap) * LAG_UNIT).min(lag);
        player.input_in_time
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_frame_that_waits_is_not_replaced() {
        let frames = |ticks: std::ops::Range<u64>, lane: i32| {
            Vec::from_iter(ticks.map(|tick| InputFrame {
                tick: TickNumber(tick),
                lanes: [lane][..].into(),
                ..InputFrame::default()
            }))
        };
        let mut buffer = InputBuffer::default();
        buffer.accept(&frames(11..14, 1), TickNumber(10));
        buffer.accept(&frames(10..15, 2), TickNumber(10));
        let held = buffer.waiting.iter().map(|it| (it.tick.0, it.lanes[0]));
        assert_eq!(Vec::from_iter(held), [(11, 1), (12, 1), (13, 1), (14, 2)]);
    }
}
