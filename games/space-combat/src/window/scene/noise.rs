//! Smooth noise, for nebulae, planets and rocks.

use macroquad::prelude::{Vec3, vec3};

fn lattice(x: i32, y: i32, z: i32) -> f32 {
    let mixed =
        x.wrapping_mul(374_761_393) ^ y.wrapping_mul(668_265_263) ^ z.wrapping_mul(1_440_662_683);
    let mixed = (mixed as u32 ^ mixed as u32 >> 13).wrapping_mul(1_274_126_177);
    (mixed >> 8) as f32 / (1 << 24) as f32
}

fn noise(point: Vec3) -> f32 {
    // Truncation is much cheaper than `floor`, and equals it once the point is made positive.
    let point = point + 512.0;
    let (x, y, z) = (point.x as i32, point.y as i32, point.z as i32);
    let within = point - vec3(x as f32, y as f32, z as f32);
    let t = within * within * (3.0 - 2.0 * within);
    let mix = |a: f32, b: f32, t: f32| a + (b - a) * t;
    let row = |y, z| mix(lattice(x, y, z), lattice(x + 1, y, z), t.x);
    mix(
        mix(row(y, z), row(y + 1, z), t.y),
        mix(row(y, z + 1), row(y + 1, z + 1), t.y),
        t.z,
    )
}

/// Layers of noise, each twice as fine as the last. From 0 to 1, and mostly near a half.
pub(super) fn clouds(mut point: Vec3, layers: u32) -> f32 {
    let (mut sum, mut total, mut weight) = (0.0, 0.0, 1.0);
    for _ in 0..layers {
        sum += noise(point) * weight;
        total += weight;
        weight *= 0.55;
        point = vec3(point.y, point.z, point.x) * 2.03 + 1.7;
    }
    sum / total
}

/// Rises smoothly from 0 at `low` to 1 at `high`.
pub(super) fn ramp(low: f32, high: f32, value: f32) -> f32 {
    let t = ((value - low) / (high - low)).clamp(0.0, 1.0);
    t * t * (3.0 - 2.0 * t)
}
