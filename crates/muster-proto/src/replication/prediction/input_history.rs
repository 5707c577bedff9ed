//! Samples a guest's input each tick, keeps it for replays, and writes it to packets.

use std::collections::VecDeque;

use crate::base::bits::{BitWriter, MAX_DATAGRAM};
use crate::base::ids::{PlayerId, TickNumber};
use crate::input::{InputFrame, InputSampler, MAX_FRAMES, REDUNDANCY, write_frames};
use crate::schema::layout::Field;
use crate::schema::protocol::Registry;
use crate::world::World;

#[derive(Debug)]
struct PlayerInput {
    player: PlayerId,
    sampler: InputSampler,
    /// In the order of their ticks.
    frames: VecDeque<InputFrame>,
}

#[derive(Debug)]
pub(crate) struct InputHistory {
    inputs: Vec<PlayerInput>,
    /// The first and the last tick that were sampled since the last packet.
    unsent: Option<(TickNumber, TickNumber)>,
}

impl InputHistory {
    pub fn new(registry: &Registry, players: &[PlayerId]) -> Self {
        let new = |&player| PlayerInput {
            player,
            sampler: InputSampler::new(registry),
            frames: VecDeque::new(),
        };
        Self {
            inputs: players.iter().map(new).collect(),
            unsent: None,
        }
    }

    pub fn restart(&mut self, registry: &Registry) {
        self.unsent = None;
        for own in &mut self.inputs {
            own.frames.clear();
            own.sampler.restart(registry);
        }
    }

    pub fn sampler(&mut self, player: PlayerId) -> Option<&mut InputSampler> {
        let own = self.inputs.iter_mut().find(|it| it.player == player)?;
        Some(&mut own.sampler)
    }

    /// Whether any player has given input.
    pub fn is_active(&self) -> bool {
        self.inputs.iter().any(|own| !own.frames.is_empty())
    }

    pub fn has_unsent(&self) -> bool {
        self.unsent.is_some()
    }

    /// Samples the input for `tick`. No replay starts before `oldest_needed`.
    pub fn sample(&mut self, registry: &Registry, tick: TickNumber, oldest_needed: TickNumber) {
        for own in &mut self.inputs {
            let Some(frame) = own.sampler.sample(registry, tick) else {
                continue;
            };
            own.frames.push_back(frame);
            while own.frames.len() > REDUNDANCY && own.frames[1].tick <= oldest_needed {
                own.frames.pop_front();
            }
            self.unsent = Some((self.unsent.map_or(tick, |it| it.0), tick));
        }
    }

    /// Notes that the host has taken the players to be away from `tick` on, after a stall. Their
    /// held fields are neutral there until new input arrives, so they must be in a replay too.
    pub fn lapse(&mut self, registry: &Registry, tick: TickNumber) {
        let Some(input) = &registry.input else { return };
        for own in &mut self.inputs {
            if let Some(last) = own.frames.back().filter(|last| last.tick < tick) {
                let mut frame = InputFrame::neutral(input);
                for totals in input.accumulated().map(Field::range) {
                    frame.lanes[totals.clone()].copy_from_slice(&last.lanes[totals]);
                }
                own.frames.push_back(InputFrame { tick, ..frame });
            }
        }
    }

    /// Gives the world the input that the host will use for its open tick.
    pub fn deliver(&self, world: &mut World) {
        let Some(input) = &world.registry.input else {
            return;
        };
        for own in &self.inputs {
            let at = |tick| own.frames.iter().rev().find(|frame| frame.tick <= tick);
            let player = world.players.entry(own.player).or_default();
            player.input_in_time = at(world.now).is_some_and(|frame| frame.tick == world.now);
            let mut taken =
                at(world.now - 1).map_or_else(Default::default, |it| it.lanes[..].into());
            match at(world.now) {
                Some(frame) => frame.take(input, &mut taken, &mut player.input),
                None => player.input.clear(),
            }
        }
    }

    /// Writes the payload: the new frames and a few before them, as many as are consecutive and fit.
    pub fn write(&mut self, registry: &Registry, out: &mut BitWriter) {
        let Some((input, (first, tick))) = registry.input.as_ref().zip(self.unsent.take()) else {
            return out.bit(false);
        };
        let wanted = (tick.since(first) + REDUNDANCY as u64).min(MAX_FRAMES as u64);
        let consecutive = |own: &PlayerInput| {
            let newest = own.frames.iter().rev().zip(0..wanted);
            (newest.take_while(|(frame, back)| frame.tick + *back == tick)).count()
        };
        let counts = self.inputs.iter().map(consecutive).filter(|&it| it > 0);
        let start = out.len();
        for count in (1..=counts.min().unwrap_or(1)).rev() {
            out.truncate(start);
            let frames = self.inputs.iter().map(|own| {
                (consecutive(own) > 0).then(|| own.frames.range(own.frames.len() - count..))
            });
            write_frames(input, tick, count, frames, out);
            if out.len() <= MAX_DATAGRAM * 8 {
                return;
            }
        }
    }
}
