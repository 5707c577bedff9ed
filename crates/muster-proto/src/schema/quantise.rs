//! Maps numbers to lanes: the range of a lane, integer ranges and quantised floats.
//!
//! The derive calls the constructors in a `const`, so their panics are compile errors.

use crate::base::bits::{BitReader, BitWriter, unzigzag, width, zigzag};

/// An encoding, or what is wrong with the attributes that ask for it.
pub(super) type Checked<T> = Result<T, &'static str>;

#[track_caller]
pub(super) const fn or_panic<T: Copy>(checked: Checked<T>) -> T {
    match checked {
        Ok(value) => value,
        Err(problem) => panic!("{}", problem),
    }
}

/// The values that one lane may hold. It always includes zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    /// The least.
    pub min: i32,
    /// The greatest.
    pub max: i32,
}

impl Span {
    /// Any 32 bits.
    pub const FULL: Self = Self {
        min: i32::MIN,
        max: i32::MAX,
    };
    /// The sizes, in bits, that a lane of [`FULL`](Self::FULL) span chooses from.
    const SIZES: [u32; 4] = [0, 8, 16, 32];

    /// From zero to `max`.
    pub const fn up_to(max: i32) -> Self {
        Self { min: 0, max }
    }

    #[inline]
    const fn extent(self) -> u32 {
        self.max.wrapping_sub(self.min) as u32
    }

    /// Whether `lane` is one of the values.
    #[inline]
    pub const fn holds(self, lane: i32) -> bool {
        lane.wrapping_sub(self.min) as u32 <= self.extent()
    }

    /// The most bits that [`write`](Self::write) takes.
    pub(crate) fn max_bits(self) -> usize {
        width(self.extent().into()) as usize + if self == Self::FULL { 2 } else { 0 }
    }

    /// Writes a lane in full: its distance from `min` in a fixed width or, for a full span, two
    /// bits of size and then its zigzag code.
    #[inline]
    pub(crate) fn write(self, lane: i32, out: &mut BitWriter) {
        if self == Self::FULL {
            let code = zigzag(lane.into());
            let size =
                usize::from(code > 0) + usize::from(code > 0xff) + usize::from(code > 0xffff);
            out.bits(code << 2 | size as u64, 2 + Self::SIZES[size]);
        } else {
            let offset = lane.wrapping_sub(self.min) as u32;
            out.bits(offset.into(), width(self.extent().into()));
        }
    }

    /// Reads what [`write`](Self::write) wrote. A value outside the span fails the reader.
    #[inline]
    pub(crate) fn read(self, bits: &mut BitReader<'_>) -> i32 {
        if self == Self::FULL {
            let size = Self::SIZES[bits.bits(2) as usize];
            return unzigzag(bits.bits(size)) as i32;
        }
        let offset = bits.bits(width(self.extent().into()));
        let lane = self.min.wrapping_add(offset as i32);
        if !self.holds(lane) {
            bits.fail();
            return 0;
        }
        lane
    }
}

/// The `range` of an integer. Its lane counts from the value in range that is nearest to zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IntRange {
    /// The least value.
    pub low: i128,
    /// The greatest value.
    pub high: i128,
}

impl IntRange {
    /// From `low` to `high`, which is included if `closed`.
    #[track_caller]
    pub const fn new(low: i128, high: i128, closed: bool) -> Self {
        or_panic(Self::checked(low, high, closed))
    }

    pub(super) const fn checked(low: i128, high: i128, closed: bool) -> Checked<Self> {
        let high = if closed { high } else { high.saturating_sub(1) };
        match high.saturating_sub(low) {
            ..0 => Err("this `range` is empty"),
            0..=0x7fff_ffff => Ok(Self { low, high }),
            _ => Err("a `range` holds at most 2^31 values; leave it out to send any value"),
        }
    }

    /// Whether every value lies within `limits`.
    pub const fn fits(self, limits: Self) -> bool {
        limits.low <= self.low && self.high <= limits.high
    }

    /// The value of lane zero.
    #[inline]
    pub fn origin(self) -> i128 {
        0.max(self.low).min(self.high)
    }

    /// The lanes of the values in range.
    #[inline]
    pub fn span(self) -> Span {
        Span {
            min: (self.low - self.origin()) as i32,
            max: (self.high - self.origin()) as i32,
        }
    }
}

/// The `range` of a float, as it was written.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FloatRange {
    /// The start.
    pub low: f64,
    /// The end.
    pub high: f64,
    /// Whether the end is itself a value.
    pub closed: bool,
    /// Whether the end joins the start.
    pub wrap: bool,
}

/// How a float is quantised: its value is `origin + lane * step`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scale {
    /// The range.
    pub ends: FloatRange,
    /// The distance between neighbouring values.
    pub step: f64,
    /// The value in range that is nearest to zero, so that zero is exact wherever it is allowed.
    pub origin: f64,
    /// The lanes of the values in range.
    pub span: Span,
    per_unit: f64,
}

/// Absorbs the rounding of a range's end that is meant to be a whole number of steps.
const SLACK: f64 = 1e-6;

impl Scale {
    /// Steps of `step` across `ends`.
    #[track_caller]
    pub const fn by_step(ends: FloatRange, step: f64) -> Self {
        or_panic(Self::checked_by_step(ends, step))
    }

    pub(super) const fn checked_by_step(ends: FloatRange, step: f64) -> Checked<Self> {
        let (low, high, closed, wrap) = (ends.low, ends.high, ends.closed, ends.wrap);
        if !((high - low).is_finite() && low < high) {
            return Err("a `range` must be finite, and start below its end");
        }
        if !(step > 0.0 && step <= high - low) {
            return Err("`step` must be above zero and no larger than the `range`");
        }
        if (high - low) / step > (1u32 << 30) as f64 {
            return Err(
                "this `range` holds more than 2^30 steps; use a larger `step`, or no attribute",
            );
        }
        // A circle needs a whole number of steps.
        let step = if wrap {
            (high - low) / (((high - low) / step + 0.5) as i32) as f64
        } else {
            step
        };
        let origin = 0f64.clamp(low, high);
        let min = ((low - origin) / step - SLACK) as i32;
        let max = match (wrap, closed) {
            (true, _) => min + ((high - low) / step + 0.5) as i32 - 1,
            (false, true) => ((high - origin) / step + SLACK) as i32,
            (false, false) => ((high - origin) / step - SLACK) as i32,
        };
        let max = if max < 0 { 0 } else { max };
        Ok(Self {
            ends,
            step,
            origin,
            span: Span { min, max },
            per_unit: 1.0 / step,
        })
    }

    /// The finest steps across `ends` that fit in `bits` bits.
    #[track_caller]
    pub const fn by_bits(ends: FloatRange, bits: u32) -> Self {
        or_panic(Self::checked_by_bits(ends, bits))
    }

    pub(super) const fn checked_by_bits(ends: FloatRange, bits: u32) -> Checked<Self> {
        if bits < 2 || bits > 30 {
            return Err("`bits` must be from 2 to 30");
        }
        let values = (1u32 << bits) as f64;
        // With one value left over, a range such as -1..=1 holds both ends and zero exactly.
        let steps = match (ends.closed && !ends.wrap, ends.low < 0.0 && ends.high > 0.0) {
            (false, _) => values,
            (true, true) => values - 2.0,
            (true, false) => values - 1.0,
        };
        Self::checked_by_step(ends, (ends.high - ends.low) / steps)
    }

    /// Whether `value` can be stored without clamping.
    #[inline]
    pub fn accepts(&self, value: f64) -> bool {
        let margin = self.step / 2.0;
        match self.ends.wrap {
            true => value.is_finite(),
            false => value >= self.ends.low - margin && value <= self.ends.high + margin,
        }
    }

    /// The lane nearest to `value`.
    #[inline]
    pub fn lane(&self, value: f64) -> i32 {
        self.nearest((value - self.origin) * self.per_unit)
    }

    /// A faster [`lane`](Self::lane), for a value that it [`accepts`](Self::accepts).
    #[inline(always)]
    pub(super) fn accepted_lane(&self, value: f64) -> i32 {
        if self.ends.wrap {
            return self.lane(value);
        }
        let lane = round_small((value - self.origin) * self.per_unit);
        lane.max(self.span.min.into()).min(self.span.max.into()) as i32
    }

    /// The lane nearest to a number of steps. NaN gives zero.
    #[inline]
    pub(crate) fn nearest(&self, steps: f64) -> i32 {
        let wraps = self.ends.wrap;
        let steps = if wraps { self.confine(steps) } else { steps };
        let lane = (steps + 0.5f64.copysign(steps)) as i32;
        match lane > self.span.max && wraps {
            true => self.span.min,
            false => lane.max(self.span.min).min(self.span.max),
        }
    }

    /// A number of steps, brought into range by clamping or by going round.
    #[inline]
    pub(crate) fn confine(&self, steps: f64) -> f64 {
        let (min, max) = (f64::from(self.span.min), f64::from(self.span.max));
        match self.ends.wrap {
            true => min + (steps - min).rem_euclid(max - min + 1.0),
            false => steps.max(min).min(max),
        }
    }

    /// A difference in steps, taken the short way round if the range is a circle.
    #[inline]
    pub(crate) fn shortest(&self, steps: f64) -> f64 {
        let circle = f64::from(self.span.max - self.span.min) + 1.0;
        match self.ends.wrap {
            true => (steps + circle / 2.0).rem_euclid(circle) - circle / 2.0,
            false => steps,
        }
    }

    /// The steps that lie `share` of the way `from` some `to` others.
    #[inline(always)]
    pub(crate) fn between(&self, from: f64, to: f64, share: f64) -> f64 {
        self.confine(from + self.shortest(to - from) * share)
    }

    /// The greatest magnitude in range.
    #[inline]
    pub(crate) fn largest(&self) -> f64 {
        self.ends.low.abs().max(self.ends.high.abs())
    }

    /// The value that a number of steps stands for.
    #[inline]
    pub fn value(&self, steps: f64) -> f64 {
        self.origin + steps * self.step
    }
}

/// Rounds a number below 2^50 to the nearest integer, halves away from zero. It is faster than a
/// cast, which must saturate.
#[inline(always)]
pub(super) fn round_small(value: f64) -> i64 {
    // Adding this leaves no bits for a fraction. The factor pushes exact halves outward.
    const SHIFTER: f64 = (3u64 << 51) as f64;
    (value * (1.0 + f64::EPSILON) + SHIFTER).to_bits() as i64 - SHIFTER.to_bits() as i64
}
