//! Converts values to and from the form that the world stores: a row of lanes, and a blob.

use super::attrs::{Attrs, Plain};
use super::codec::{Net, Sink, Source};
use super::packed::{PackedSink, PackedSource};
use super::quantise::{Scale, Span};
use super::rotation::SmallestThree;

/// Quantises a value into lanes.
pub(crate) struct LaneSink<'a> {
    /// Holds the old value to begin with.
    lanes: &'a mut [i32],
    /// What rounding left over from each lane's last value, for sums. Empty for components.
    carry: &'a mut [f64],
    next: usize,
    blob: PackedSink<'a>,
}

impl<'a> LaneSink<'a> {
    #[inline]
    pub fn new(lanes: &'a mut [i32], carry: &'a mut [f64], blob: PackedSink<'a>) -> Self {
        Self {
            lanes,
            carry,
            next: 0,
            blob,
        }
    }

    #[inline]
    pub fn finish(self) -> Result<(), super::CodecError> {
        self.blob.finish()
    }
}

impl<'a> Sink for LaneSink<'a> {
    type Packed = PackedSink<'a>;

    #[inline]
    fn lane(&mut self, lane: i32, _: Span) {
        self.lanes[self.next] = lane;
        self.next += 1;
    }

    #[inline(always)]
    fn scaled(&mut self, value: f64, attrs: &Attrs<Scale>) {
        let mut lane = self.blob.quantise(value, attrs);
        if let Some(carry) = self.carry.get_mut(self.next)
            && attrs.numbers.accepts(value)
        {
            lane = attrs.numbers.lane(value + *carry);
            let step = attrs.numbers.step;
            *carry = (*carry + value - attrs.numbers.value(lane.into())).clamp(-step, step);
        }
        self.lane(lane, attrs.numbers.span);
    }

    #[inline(always)]
    fn rotation(&mut self, value: [f32; 4], attrs: &Attrs<SmallestThree>) {
        let new = self.blob.quantise_rotation(value, attrs);
        let lanes = &mut self.lanes[self.next..self.next + 4];
        let old = [lanes[0], lanes[1], lanes[2], lanes[3]];
        // When two elements tie for largest, a rotation that was only read and written back could
        // flip between two encodings for ever.
        let unchanged = || attrs.numbers.value(old).0.map(|element| element as f32) == value;
        if new[0] == old[0] || !unchanged() {
            lanes.copy_from_slice(&new);
        }
        self.next += 4;
    }

    #[inline(always)]
    fn clamped(&mut self, field: &'static str, value: &dyn std::fmt::Debug) {
        self.blob.clamped(field, value);
    }

    #[inline]
    fn pad(&mut self, lanes: usize) {
        self.lanes[self.next..self.next + lanes].fill(0);
        self.next += lanes;
    }

    #[inline]
    fn packed(&mut self) -> &mut Self::Packed {
        &mut self.blob
    }

    fn length(&mut self, len: usize, item_size: usize, max: usize, field: &'static str) {
        self.blob.length(len, item_size, max, field);
    }

    fn text(&mut self, text: &str, max: usize, field: &'static str) {
        self.blob.text(text, max, field);
    }
}

/// Rebuilds a value from lanes.
pub(crate) struct LaneSource<'a> {
    lanes: &'a [i32],
    /// If not empty, replaces the lanes of floats and rotations with values between two ticks:
    /// steps for a quantised float, elements for a rotation, and the value for a lossless float.
    blended: &'a [f64],
    next: usize,
    blob: PackedSource<'a>,
}

impl<'a> LaneSource<'a> {
    #[inline]
    pub fn new(lanes: &'a [i32], blended: &'a [f64], blob: &'a [u8]) -> Self {
        Self {
            lanes,
            blended,
            next: 0,
            blob: PackedSource::new(blob),
        }
    }

    /// Whether reading `T` stays within the limits, and finds nothing malformed.
    pub fn holds<T: Net<Plain>>(mut self) -> bool {
        T::read(&Attrs::PLAIN, &mut self);
        self.is_good()
    }

    /// Reads the whole value as a `T`.
    #[inline(always)]
    pub fn read<T: Net<Plain>>(mut self) -> T {
        T::read(&Attrs::PLAIN, &mut self)
    }

    #[inline]
    fn blended(&self) -> Option<f64> {
        self.blended.get(self.next).copied()
    }
}

impl<'a> Source for LaneSource<'a> {
    type Packed = PackedSource<'a>;

    #[inline]
    fn lane(&mut self, _: Span) -> i32 {
        self.next += 1;
        self.lanes[self.next - 1]
    }

    #[inline]
    fn scaled(&mut self, scale: &Scale) -> f64 {
        let (blended, lane) = (self.blended(), self.lane(scale.span));
        scale.value(blended.unwrap_or(lane.into()))
    }

    #[inline]
    fn rotation(&mut self, codec: SmallestThree) -> [f32; 4] {
        let blended = self.blended.get(self.next..);
        let blended = blended.and_then(<[f64]>::first_chunk).copied();
        let lanes = [(); 4].map(|()| self.lane(Span::FULL));
        let elements = blended.unwrap_or_else(|| codec.value(lanes).0);
        elements.map(|element| element as f32)
    }

    #[inline]
    fn float(&mut self) -> f32 {
        let blended = self.blended();
        let exact = f32::from_bits(self.lane(Span::FULL) as u32);
        let blended = blended.filter(|_| exact.is_finite());
        blended.map_or(exact, |value| value as f32)
    }

    #[inline]
    fn double(&mut self) -> f64 {
        let (blended, exact) = (self.blended(), f64::from_bits(self.wide() as u64));
        blended.filter(|_| exact.is_finite()).unwrap_or(exact)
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
