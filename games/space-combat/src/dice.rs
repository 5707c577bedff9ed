//! Chance that every member of a session, on any platform and in any build, rolls alike.

use glam::Vec3;

/// A SplitMix64 stream. Rules seed it from the tick and an entity, so it is no state to replicate.
#[derive(Clone, Debug)]
pub(crate) struct Dice(u64);

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self(seed)
    }

    /// A stream that depends on both this one's seed and `more`.
    pub fn with(mut self, more: u64) -> Self {
        Self(self.next() ^ more)
    }

    fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    /// From 0 to just under 1.
    pub fn unit(&mut self) -> f32 {
        (self.next() >> 40) as f32 / (1 << 24) as f32
    }

    pub fn between(&mut self, low: f32, high: f32) -> f32 {
        low + (high - low) * self.unit()
    }

    /// A point anywhere in the ball of radius 1.
    pub fn in_ball(&mut self) -> Vec3 {
        loop {
            let point = Vec3::new(self.unit(), self.unit(), self.unit()) * 2.0 - 1.0;
            if point.length_squared() <= 1.0 {
                return point;
            }
        }
    }

    pub fn direction(&mut self) -> Vec3 {
        self.in_ball().try_normalize().unwrap_or(Vec3::Y)
    }
}
