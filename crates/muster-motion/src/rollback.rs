//! The `rollback` workload: bodies that all move, of which each player steers one.

use std::time::Duration;

use crate::simulation::SplitMix64;

/// A body's state, in millimetres and ticks, so that every machine computes the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Drifter {
    /// Where it is.
    pub position: [i32; 3],
    /// How far it moves in a tick.
    pub velocity: [i32; 3],
}

impl Drifter {
    /// It turns back at this distance from the middle.
    const REACH: i32 = 500_000;

    /// One tick's motion, with the input of the player who steers it, if one does.
    #[inline]
    pub fn step(&mut self, input: Option<u32>) {
        for axis in 0..3 {
            let (position, velocity) = (&mut self.position[axis], &mut self.velocity[axis]);
            if let Some(input) = input {
                *velocity = *velocity * 7 / 8 + (input >> (8 * axis)) as i8 as i32;
            }
            *position += *velocity;
            if position.abs() > Self::REACH {
                *velocity = -position.signum() * velocity.abs();
            }
        }
    }
}

/// A match in which only input travels.
#[derive(Debug)]
pub struct Contest {
    /// The state at the start. The first bodies are the players'.
    pub bodies: Vec<Drifter>,
    seed: u64,
    inputs: [u32; 16],
}

impl Contest {
    /// Ticks in a second.
    pub const TICK_RATE: u32 = 60;
    /// The length of a tick, rounded up so that each frame has one.
    pub const TICK: Duration =
        Duration::from_nanos(1_000_000_000_u64.div_ceil(Self::TICK_RATE as u64));
    /// Half the round trip at which bytes are counted, in ticks: 50 ms.
    pub const ONE_WAY: u32 = 3;
    /// The ticks after which input takes effect.
    pub const INPUT_DELAY: u32 = 2;
    /// How far back the frames go that are timed.
    pub const TIMED_DEPTH: u32 = 8;
    /// The ticks that are played before any is measured.
    pub const WARM_UP: usize = 300;
    /// The ticks that are measured.
    pub const TICKS: usize = 1800;
    const BODIES: usize = 1000;
    /// The ticks for which a player holds an input.
    const HOLD: usize = 10;

    /// The match of this seed.
    pub fn new(seed: u64) -> Self {
        let mut random = SplitMix64(seed);
        let mut within = |most: i32| random.below(2 * most as usize) as i32 - most;
        let body = |_| Drifter {
            position: [(); 3].map(|()| within(Drifter::REACH)),
            velocity: [(); 3].map(|()| within(500) | 1),
        };
        let bodies = (0..Self::BODIES).map(body).collect();
        let inputs =
            [(); 16].map(|()| (random.below(1 << 16) << 16 | random.below(1 << 16)) as u32);
        Self {
            bodies,
            seed,
            inputs,
        }
    }

    /// What a player holds in a frame. Each changes it in other frames than the next.
    pub fn input(&self, player: usize, frame: usize) -> u32 {
        let spell = (frame + 3 * player) / Self::HOLD;
        let mut random = SplitMix64(self.seed ^ ((player as u64) << 32 | spell as u64));
        self.inputs[random.below(self.inputs.len())]
    }
}
