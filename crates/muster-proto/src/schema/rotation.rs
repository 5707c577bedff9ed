//! The smallest-three encoding of rotations, and the quaternion arithmetic that it needs.
//!
//! Only `+ - * /` and `sqrt` are used, which give the same bits on every platform.

use std::array::from_fn;
use std::f64::consts::{SQRT_2, TAU};

use super::quantise::{Checked, Span, or_panic, round_small};

/// A turn is short if no lane moves by more than one such part of its greatest value, which is 5°.
const SHORT_TURNS: u32 = 16;

/// How a rotation is quantised. Its four lanes are the index of its largest element, which is
/// made positive, and then the other three in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SmallestThree {
    /// The bits of each of the three smaller elements.
    pub bits: u32,
}

impl SmallestThree {
    /// The span of the first lane.
    pub const AXIS: Span = Span::up_to(3);

    /// `bits` bits for each of three elements.
    #[track_caller]
    pub const fn new(bits: u32) -> Self {
        or_panic(Self::checked(bits))
    }

    pub(super) const fn checked(bits: u32) -> Checked<Self> {
        match bits {
            4..=20 => Ok(Self { bits }),
            _ => Err("a rotation's `bits` must be from 4 to 20"),
        }
    }

    /// The span of the other lanes.
    #[inline]
    pub const fn span(self) -> Span {
        let max = (1 << (self.bits - 1)) - 1;
        Span { min: -max, max }
    }

    /// The lane that an element of 1 would have.
    #[inline]
    pub(crate) fn unit(self) -> f64 {
        SQRT_2 * f64::from(self.span().max)
    }

    /// The lanes of a rotation, or `None` if it has no length or is not finite.
    #[inline(always)]
    pub(crate) fn lanes(self, rotation: Quaternion) -> Option<[i32; 4]> {
        let squared = rotation.dot(rotation);
        if !(squared > 1e-12 && squared.is_finite()) {
            return None;
        }
        let size = rotation.0.map(f64::abs);
        let low = usize::from(size[1] > size[0]);
        let high = 2 + usize::from(size[3] > size[2]);
        let axis = if size[high] > size[low] { high } else { low };
        let unit = if (squared - 1.0).abs() < 1e-6 {
            self.unit()
        } else {
            self.unit() / squared.sqrt()
        };
        Some(self.lanes_about(rotation, axis, unit))
    }

    /// The lanes of a rotation with the element `axis` left out and the others scaled by `unit`.
    #[inline(always)]
    pub(crate) fn lanes_about(self, rotation: Quaternion, axis: usize, unit: f64) -> [i32; 4] {
        let (scale, max) = (unit.copysign(rotation.0[axis & 3]), self.span().max);
        let lane = |other: usize| {
            let steps = rotation.0[(other + usize::from(other >= axis)) & 3] * scale;
            (round_small(steps) as i32).max(-max).min(max)
        };
        [axis as i32, lane(0), lane(1), lane(2)]
    }

    /// The rotation that four lanes stand for.
    #[inline]
    pub(crate) fn value(self, lanes: [i32; 4]) -> Quaternion {
        Quaternion(in_place(lanes[0], self.largest_last(lanes).0))
    }

    /// The elements of the rotation `share` of the way between those of two sets of lanes.
    #[inline(always)]
    pub(crate) fn between(self, from: [i32; 4], to: [i32; 4], share: f64) -> [f32; 4] {
        let steps: [i32; 3] = from_fn(|i| to[i + 1].wrapping_sub(from[i + 1]));
        let furthest = steps
            .into_iter()
            .fold(0, |most, it| it.unsigned_abs().max(most));
        if from[0] != to[0] || furthest > self.span().max as u32 / SHORT_TURNS || share > 1.0 {
            return self.along_arc(from, to, share);
        }
        // Over a short turn the blend is so nearly of unit length that a series can normalise it.
        let (share, step) = (share as f32, (1.0 / self.unit()) as f32);
        let [start, end] = [from, to].map(|lanes| {
            let [a, b, c] = from_fn(|i| lanes[i + 1] as f32 * step);
            [a, b, c, (1.0 - a * a - b * b - c * c).max(0.0).sqrt()]
        });
        let [a, b, c, d] = from_fn(|i| start[i] + (end[i] - start[i]) * share);
        let lack = 1.0 - ((a * a + b * b) + (c * c + d * d));
        let scale = 1.0 + lack * (0.5 + 0.375 * lack);
        in_place(from[0], [a, b, c, d].map(|element| element * scale))
    }

    #[inline(never)]
    fn along_arc(self, from: [i32; 4], to: [i32; 4], share: f64) -> [f32; 4] {
        let blended = self.value(from).toward(self.value(to), share);
        blended.0.map(|element| element as f32)
    }

    /// The three elements that the lanes hold, and then the one that they leave out.
    #[inline(always)]
    fn largest_last(self, [_, a, b, c]: [i32; 4]) -> Quaternion {
        let step = 1.0 / self.unit();
        let [a, b, c] = [a, b, c].map(|lane| f64::from(lane) * step);
        Quaternion([a, b, c, (1.0 - a * a - b * b - c * c).max(0.0).sqrt()])
    }
}

/// Moves the largest element from the end to its `axis`.
#[inline(always)]
fn in_place<T: Copy>(axis: i32, elements: [T; 4]) -> [T; 4] {
    const ORDER: [[usize; 4]; 4] = [[3, 0, 1, 2], [0, 3, 1, 2], [0, 1, 3, 2], [0, 1, 2, 3]];
    ORDER[axis as usize & 3].map(|index| elements[index & 3])
}

/// `x, y, z, w`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Quaternion(pub [f64; 4]);

impl Quaternion {
    pub const IDENTITY: Self = Self([0.0, 0.0, 0.0, 1.0]);

    #[inline]
    pub fn dot(self, other: Self) -> f64 {
        let ([a, b, c, d], [x, y, z, w]) = (self.0, other.0);
        (a * x + b * y) + (c * z + d * w)
    }

    /// `other`, then `self`.
    #[inline]
    pub fn after(self, other: Self) -> Self {
        let ([a, b, c, d], [x, y, z, w]) = (self.0, other.0);
        Self([
            d * x + a * w + b * z - c * y,
            d * y + b * w + c * x - a * z,
            d * z + c * w + a * y - b * x,
            d * w - a * x - b * y - c * z,
        ])
    }

    /// The rotation that takes `earlier` to `self`.
    #[inline]
    pub fn since(self, earlier: Self) -> Self {
        let [x, y, z, w] = earlier.0;
        self.after(Self([-x, -y, -z, w]))
    }

    /// The rotation that undoes this one.
    pub fn inverse(self) -> Self {
        Self::IDENTITY.since(self)
    }

    /// `point`, turned about the origin.
    pub fn turn(self, [x, y, z]: [f64; 3]) -> [f64; 3] {
        let [x, y, z, _] = self.after(Self([x, y, z, 0.0])).since(self).0;
        [x, y, z]
    }

    /// The point `share` of the way to `other`, the short way round. `share` may be above 1.
    #[inline(always)]
    pub fn toward(self, other: Self, share: f64) -> Self {
        let sign = 1f64.copysign(self.dot(other));
        let mixed = Self(from_fn(|i| {
            self.0[i] + (other.0[i] * sign - self.0[i]) * share
        }));
        let length = mixed.dot(mixed).sqrt();
        if length > 0.0 {
            let scale = 1.0 / length;
            Self(mixed.0.map(|element| element * scale))
        } else {
            self
        }
    }

    /// The rotation about `half`, by twice its length in radians.
    #[inline]
    pub fn from_half_angles(half: [f64; 3]) -> Self {
        let angle = half.iter().map(|a| a * a).sum::<f64>().sqrt();
        if angle == 0.0 {
            return Self::IDENTITY;
        }
        let (sin, cos) = sin_cos(angle);
        let scale = sin / angle;
        Self([half[0] * scale, half[1] * scale, half[2] * scale, cos])
    }

    /// The inverse of [`from_half_angles`](Self::from_half_angles), to a few parts in a million for
    /// small angles. Only the host computes it, so `atan2` may differ between platforms.
    pub fn half_angles(self) -> [f64; 3] {
        let [x, y, z, w] = self.0.map(|element| element * 1f64.copysign(self.0[3]));
        let sin = (x * x + y * y + z * z).sqrt();
        let scale = if sin > 1e-9 { sin.atan2(w) / sin } else { 1.0 };
        [x * scale, y * scale, z * scale]
    }
}

/// A series for a quarter of the angle, doubled twice. Good to about 1e-7.
#[inline]
fn sin_cos(angle: f64) -> (f64, f64) {
    let x = (angle - TAU * ((angle * (1.0 / TAU) + 0.5) as i64) as f64) * 0.25;
    let s = x * x;
    let sin = x
        * (1.0
            + s * (-1.0 / 6.0 + s * (1.0 / 120.0 + s * (-1.0 / 5040.0 + s * (1.0 / 362_880.0)))));
    let cos = 1.0 + s * (-0.5 + s * (1.0 / 24.0 + s * (-1.0 / 720.0 + s * (1.0 / 40320.0))));
    let double = |(sin, cos): (f64, f64)| (2.0 * sin * cos, cos * cos - sin * sin);
    double(double((sin, cos)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_turn_keeps_to_its_arc() {
        let (turn, mut rng) = (SmallestThree::new(10), fastrand::Rng::with_seed(1));
        for _ in 0..20_000 {
            let from = turn
                .lanes(Quaternion(from_fn(|_| rng.f64() - 0.5)))
                .unwrap();
            let to = from_fn(|i| from[i] + if i > 0 { rng.i32(-31..=31) } else { 0 });
            let share = rng.f64();
            let (line, arc) = (
                turn.between(from, to, share),
                turn.along_arc(from, to, share),
            );
            let apart = (0..4)
                .map(|i| (line[i] - arc[i]).powi(2))
                .sum::<f32>()
                .sqrt();
            assert!(apart < 2e-6, "{from:?} {to:?} {apart}");
        }
    }

    #[test]
    fn the_series_matches_the_standard_library() {
        for angle in (0..2000).map(|i| f64::from(i) * 0.037) {
            let (sin, cos) = sin_cos(angle);
            assert!((sin - angle.sin()).abs() < 1e-6 && (cos - angle.cos()).abs() < 1e-6);
        }
    }
}
