//! Fixed-point geometry. Lengths are in 256ths of a cell, and directions in 512ths.
//!
//! The processor multiplies bytes quickly and divides slowly, so division is a table.

use crate::flash::flash;

/// The side of a cell.
pub const CELL: i16 = 256;

const INVERSES: usize = 768;

flash! {
    /// Half a turn.
    static SINE: [u8; 256] = sines();
    static INVERSE: [u8; 2 * INVERSES] = inverses();
}

const fn sines() -> [u8; 256] {
    let mut table = [0; 256];
    let mut index = 0;
    while index < 128 {
        let x = index as f64 * core::f64::consts::PI / 128.0;
        let (mut sum, mut term, mut power) = (0.0, x, 1.0);
        while power < 20.0 {
            sum += term;
            term *= -x * x / ((power + 1.0) * (power + 2.0));
            power += 2.0;
        }
        [table[2 * index], table[2 * index + 1]] = ((sum * 512.0 + 0.5) as u16).to_le_bytes();
        index += 1;
    }
    table
}

const fn inverses() -> [u8; 2 * INVERSES] {
    let mut table = [0; 2 * INVERSES];
    let mut index = 0;
    while index < INVERSES {
        let inverse = if index <= 4 {
            0x7FFF
        } else {
            ((1 << 17) / index as u32) as u16
        };
        [table[2 * index], table[2 * index + 1]] = inverse.to_le_bytes();
        index += 1;
    }
    table
}

/// 2^17 / `value`, and at most 0x7FFF.
#[inline(always)]
pub fn inverse(value: u16) -> u16 {
    if usize::from(value) < INVERSES {
        INVERSE.word(value.into())
    } else {
        INVERSE.word((value >> 3).into()) >> 3
    }
}

/// `value` × `fraction` / 256, in two byte multiplications.
#[inline(always)]
pub fn portion(value: u16, fraction: u8) -> u16 {
    let [low, high] = value.to_le_bytes();
    let fraction = u16::from(fraction);
    u16::from(high) * fraction + ((u16::from(low) * fraction) >> 8)
}

/// `length` × `direction` / 512.
#[inline(never)]
pub fn scale(length: i16, direction: i16) -> i16 {
    ((i32::from(length) * i32::from(direction) + 256) >> 8) as i16 >> 1
}

/// A heading in 256ths of a turn, clockwise on the map from east.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Angle(pub u8);

impl Angle {
    /// The vector of length 512 that points this way.
    #[inline(never)]
    pub fn direction(self) -> Point {
        let sine = |angle: u8| {
            let size = SINE.word((angle % 128).into()) as i16;
            if angle < 128 { size } else { -size }
        };
        Point {
            x: sine(self.0.wrapping_add(64)),
            y: sine(self.0),
        }
    }
}

/// A place in the maze or a vector, with y running south.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Point {
    /// East, in 256ths of a cell.
    pub x: i16,
    /// South, in 256ths of a cell.
    pub y: i16,
}

impl Point {
    /// The distance to `other` along whichever axis it is greater.
    #[inline(never)]
    pub fn distance(self, other: Self) -> i16 {
        (self.x - other.x).abs().max((self.y - other.y).abs())
    }
}

/// Where something is, as an observer sees it.
#[derive(Clone, Copy)]
pub struct Bearing {
    pub ahead: i16,
    pub right: i16,
}

/// A place and a heading.
#[derive(Clone, Copy)]
pub struct Eye {
    pub at: Point,
    pub angle: Angle,
}

impl Eye {
    #[inline(never)]
    pub fn bearing(&self, target: Point) -> Bearing {
        let forward = self.angle.direction();
        let (x, y) = (target.x - self.at.x, target.y - self.at.y);
        Bearing {
            ahead: scale(x, forward.x) + scale(y, forward.y),
            right: scale(y, forward.x) - scale(x, forward.y),
        }
    }
}
