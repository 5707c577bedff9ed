//! Rebuilds a value that lies between two rows of lanes, in one pass.
//!
//! Most of a frame's reads are of this kind. For a Rust type the ranges and steps are constants, so
//! the whole of it compiles to straight-line arithmetic.

use std::ops::Range;

use super::codec::{Source, widen};
use super::layout::{Field, FieldKind, Layout};
use super::packed::PackedSource;
use super::quantise::{Scale, Span};
use super::rotation::SmallestThree;

/// Lanes of a field that has a rate, and the most steps that a rate in range moves them in a tick.
#[derive(Clone, Debug)]
pub(crate) struct Stride {
    lanes: Range<usize>,
    steps: f64,
}

/// How a view blends one type.
#[derive(Clone, Debug)]
pub(crate) enum BlendPlan {
    /// It has nothing to blend.
    Never,
    /// Each of its floats and rotations is blended, as by a [`BlendedSource`].
    Whole(Vec<Stride>),
    /// Some of them snap, or belong to a variant of an enum.
    ByField,
}

impl BlendPlan {
    pub fn of(layout: &Layout, tick_rate: u32) -> Self {
        let fields = &layout.fields;
        let is_exception = |field: &Field| match field.kind {
            FieldKind::Integer | FieldKind::Tag | FieldKind::Entity => false,
            _ => field.snap || field.tagged,
        };
        let stride = |field: &Field| {
            let (scale, rate) = field.scale().zip(fields[field.rate?].scale())?;
            Some(Stride {
                lanes: field.range(),
                steps: rate.largest() / (scale.step * f64::from(tick_rate)),
            })
        };
        if !fields.iter().any(Field::is_blended) {
            Self::Never
        } else if fields.iter().any(is_exception) {
            Self::ByField
        } else {
            Self::Whole(fields.iter().filter_map(stride).collect())
        }
    }

    /// Whether a [`BlendedSource`] can take the lanes `from` to those that they are `ticks` later.
    /// A move that no rate in range explains needs a closer look, since it may be a teleport.
    #[inline(always)]
    pub fn is_straight(&self, from: &[i32], to: &[i32], ticks: u64) -> bool {
        let Self::Whole(strides) = self else {
            return false;
        };
        strides.iter().all(|Stride { lanes, steps }| {
            let pairs = from[lanes.clone()].iter().zip(&to[lanes.clone()]);
            let furthest = pairs.fold(0, |most, (a, b)| a.abs_diff(*b).max(most));
            f64::from(furthest) <= steps * ticks as f64
        })
    }
}

/// Gives floats and rotations from `share` of the way between two rows, and all else from the
/// `current` one.
pub(crate) struct BlendedSource<'a> {
    current: &'a [i32],
    ends: [&'a [i32]; 2],
    share: f64,
    next: usize,
    blob: PackedSource<'a>,
}

impl<'a> BlendedSource<'a> {
    #[inline(always)]
    pub fn new(current: &'a [i32], ends: [&'a [i32]; 2], share: f64, blob: &'a [u8]) -> Self {
        Self {
            current,
            ends,
            share,
            next: 0,
            blob: PackedSource::new(blob),
        }
    }

    /// The next `N` lanes of the current row, and of both ends.
    #[inline(always)]
    fn take<const N: usize>(&mut self) -> [[i32; N]; 3] {
        let at = self.next;
        self.next += N;
        let of = |lanes: &[i32]| std::array::from_fn(|lane| lanes[at + lane]);
        [of(self.current), of(self.ends[0]), of(self.ends[1])]
    }

    /// An infinity or a NaN is not blended.
    #[inline(always)]
    fn lossless(&self, [current, from, to]: [f64; 3]) -> f64 {
        match (to - from).is_finite() {
            true => from + (to - from) * self.share,
            false => current,
        }
    }
}

impl<'a> Source for BlendedSource<'a> {
    type Packed = PackedSource<'a>;

    #[inline(always)]
    fn lane(&mut self, _: Span) -> i32 {
        self.next += 1;
        self.current[self.next - 1]
    }

    #[inline(always)]
    fn scaled(&mut self, scale: &Scale) -> f64 {
        let [_, [from], [to]] = self.take();
        scale.value(scale.between(from.into(), to.into(), self.share))
    }

    #[inline(always)]
    fn rotation(&mut self, codec: SmallestThree) -> [f32; 4] {
        let [_, from, to] = self.take();
        codec.between(from, to, self.share)
    }

    #[inline(always)]
    fn float(&mut self) -> f32 {
        let floats = self.take().map(|[bits]| f32::from_bits(bits as u32).into());
        self.lossless(floats) as f32
    }

    #[inline(always)]
    fn double(&mut self) -> f64 {
        let floats = (self.take()).map(|[low, high]| f64::from_bits(widen(low, high) as u64));
        self.lossless(floats)
    }

    #[inline]
    fn pad(&mut self, lanes: usize) {
        self.next += lanes;
    }

    #[inline]
    fn packed(&mut self) -> &mut Self::Packed {
        &mut self.blob
    }

    fn length(&mut self, item_size: usize, max: usize) -> usize {
        self.blob.length(item_size, max)
    }

    fn text(&mut self, max: usize) -> String {
        self.blob.text(max)
    }

    fn is_good(&self) -> bool {
        self.blob.is_good()
    }
}
