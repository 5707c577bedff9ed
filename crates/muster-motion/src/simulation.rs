//! The seeded motion generator.

use std::array::from_fn;

use super::{BodyId, Population, Pose, Stage, TICK_RATE};

const DT: f32 = 1.0 / TICK_RATE as f32;
const BOUND: f32 = 4096.0;
const MAX_SPEED: f32 = 150.0;
const BULLET_SPEED: f32 = 250.0;

#[derive(Debug)]
pub(crate) struct SplitMix64(pub u64);

impl SplitMix64 {
    fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let z = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        z ^ (z >> 31)
    }

    pub fn below(&mut self, end: usize) -> usize {
        (self.next() % end as u64) as usize
    }

    pub fn range(&mut self, low: f32, high: f32) -> f32 {
        low + (high - low) * ((self.next() >> 40) as f32 / (1 << 24) as f32)
    }

    fn one_in(&mut self, n: u64) -> bool {
        self.next().is_multiple_of(n)
    }

    fn direction<const N: usize>(&mut self) -> [f32; N] {
        loop {
            let v = from_fn(|_| self.range(-1.0, 1.0));
            if (0.01..=1.0).contains(&length(v)) {
                return scale(v, 1.0 / length(v));
            }
        }
    }

    fn vector(&mut self, max_length: f32) -> [f32; 3] {
        scale(self.direction(), self.range(0.0, max_length))
    }

    fn vector_or_zero(&mut self, max_length: f32) -> [f32; 3] {
        if self.one_in(2) {
            [0.0; 3]
        } else {
            self.vector(max_length)
        }
    }
}

fn length<const N: usize>(v: [f32; N]) -> f32 {
    v.iter().map(|x| x * x).sum::<f32>().sqrt()
}

fn scale<const N: usize>(v: [f32; N], factor: f32) -> [f32; N] {
    v.map(|x| x * factor)
}

/// Turns `q` by the non-zero world-space angular velocity `spin` for one tick.
fn turn([x, y, z, w]: [f32; 4], spin: [f32; 3]) -> [f32; 4] {
    let (sin, cos) = (length(spin) * DT / 2.0).sin_cos();
    let [a, b, c] = scale(spin, sin / length(spin));
    let q = [
        cos * x + a * w + b * z - c * y,
        cos * y + b * w + c * x - a * z,
        cos * z + c * w + a * y - b * x,
        cos * w - a * x - b * y - c * z,
    ];
    scale(q, 1.0 / length(q))
}

#[derive(Clone, Copy, Default)]
struct Body {
    id: BodyId,
    position: [f32; 3],
    rotation: [f32; 4],
    velocity: [f32; 3],
    health: u8,
    kind: u8,
    thrust: [f32; 3],
    spin: [f32; 3],
    /// Ticks until a ship redraws its controls or a bullet despawns.
    timer: u32,
}

impl Body {
    fn steer(&mut self, rng: &mut SplitMix64) {
        if self.timer == 0 {
            self.thrust = rng.vector_or_zero(30.0);
            self.spin = rng.vector_or_zero(2.0);
            self.timer = (rng.range(0.5, 2.0) / DT).round() as u32;
        }
        self.timer -= 1;
        let velocity = from_fn(|i| self.velocity[i] + self.thrust[i] * DT);
        self.velocity = scale(velocity, (MAX_SPEED / length(velocity)).min(1.0));
        if length(self.spin) > 0.0 {
            self.rotation = turn(self.rotation, self.spin);
        }
        if rng.one_in(100) {
            self.health = self.health.wrapping_sub(1 + (rng.next() % 20) as u8);
        }
    }

    fn advance(&mut self) {
        for (p, v) in self.position.iter_mut().zip(&mut self.velocity) {
            *p += *v * DT;
            if p.abs() > BOUND {
                *p = 2.0 * BOUND.copysign(*p) - *p;
                *v = -*v;
            }
        }
    }

    fn publish(&self, stage: &mut impl Stage) {
        let pose = Pose {
            position: self.position,
            rotation: self.rotation,
            velocity: self.velocity,
            health: self.health,
            kind: self.kind,
        };
        stage.set(self.id, pose);
    }
}

/// Generated motion. A ship redraws its thrust and spin every 0.5 to 2 s.
pub struct Simulation {
    rng: SplitMix64,
    next_id: u64,
    ships: Vec<Body>,
    bullets: Vec<Body>,
    bullets_per_tick: usize,
}

impl Simulation {
    /// Puts the first bodies on `stage`. The same seed always makes the same motion.
    pub fn new(population: Population, seed: u64, stage: &mut impl Stage) -> Self {
        let mut this = Self {
            rng: SplitMix64(seed),
            next_id: 0,
            ships: Vec::new(),
            bullets: Vec::new(),
            bullets_per_tick: population.bullets_per_tick,
        };
        for _ in 0..population.ships {
            let velocity = this.rng.vector(MAX_SPEED);
            let ship = this.spawn(0, velocity, stage);
            this.ships.push(ship);
        }
        for _ in 0..population.at_rest {
            this.spawn(1, [0.0; 3], stage);
        }
        this
    }

    fn spawn(&mut self, kind: u8, velocity: [f32; 3], stage: &mut impl Stage) -> Body {
        self.next_id += 1;
        let body = Body {
            id: BodyId(self.next_id),
            position: from_fn(|_| self.rng.range(-BOUND, BOUND)),
            rotation: self.rng.direction(),
            velocity,
            health: 100,
            kind,
            ..Body::default()
        };
        body.publish(stage);
        body
    }

    /// Plays one tick.
    pub fn step(&mut self, stage: &mut impl Stage) {
        for ship in &mut self.ships {
            ship.steer(&mut self.rng);
            ship.advance();
            ship.publish(stage);
        }
        self.bullets.retain_mut(|bullet| {
            bullet.timer -= 1;
            if bullet.timer == 0 {
                stage.remove(bullet.id);
            } else {
                bullet.advance();
                bullet.publish(stage);
            }
            bullet.timer > 0
        });
        for _ in 0..self.bullets_per_tick {
            let velocity = scale(self.rng.direction(), BULLET_SPEED);
            let mut bullet = self.spawn(2, velocity, stage);
            bullet.timer = 1 + (self.rng.next() % 30) as u32;
            self.bullets.push(bullet);
        }
    }
}
