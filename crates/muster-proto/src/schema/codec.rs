//! The traits through which derived code reads and writes both forms of a value: lanes and packed
//! bits.

use super::attrs::Attrs;
use super::quantise::{IntRange, Scale, Span};
use super::rotation::SmallestThree;
use super::types::{InputRole, Type, TypeStack};
use crate::base::ids::EntityId;

/// The most lanes that one array, option or enum takes. A larger one goes in the blob.
const MAX_INLINE_LANES: usize = 64;

/// Whether an array, option or enum is kept in lanes, given its contents.
pub const fn stays_inline(contents_fixed: bool, lanes: usize) -> bool {
    contents_fixed && lanes <= MAX_INLINE_LANES
}

/// A type whose numbers can be encoded as `N` says.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be replicated with these `#[net(...)]` attributes",
    label = "this field",
    note = "floats and vectors take `range` with `step` or `bits`, integers take `range` alone, and rotations take `bits` alone",
    note = "your own types need `#[derive(Replicate)]`, and foreign ones `#[net(with = Proxy)]`"
)]
pub trait Net<N>: Sized + 'static {
    /// How many lanes it takes.
    const LANES: usize;
    /// Whether it is all lanes, with nothing in the blob.
    const FIXED: bool;
    /// The values that its integers can hold.
    const LIMITS: IntRange = IntRange {
        low: i128::MIN,
        high: i128::MAX,
    };

    /// Describes the type.
    fn describe(attrs: &Attrs<N>, stack: &mut TypeStack) -> Type;
    /// Gives each number to `sink`.
    fn write<S: Sink>(&self, attrs: &Attrs<N>, sink: &mut S);
    /// Takes each number from `source`.
    fn read<S: Source>(attrs: &Attrs<N>, source: &mut S) -> Self;
}

/// A type that can be marked `press`.
#[diagnostic::on_unimplemented(message = "only a `bool` can be a `press`, not `{Self}`")]
pub trait Pressable {
    /// Always [`InputRole::Press`].
    const ROLE: InputRole = InputRole::Press;
}

impl Pressable for bool {}

/// Receives a value's numbers and strings, in the order of its fields.
pub trait Sink {
    /// Where the parts that have no fixed size go.
    type Packed: Sink<Packed = Self::Packed>;

    /// A lane that is within `span`.
    fn lane(&mut self, lane: i32, span: Span);
    /// A float to quantise.
    fn scaled(&mut self, value: f64, attrs: &Attrs<Scale>);
    /// A rotation to quantise.
    fn rotation(&mut self, value: [f32; 4], attrs: &Attrs<SmallestThree>);
    /// Reports that a value did not fit its field.
    fn clamped(&mut self, field: &'static str, value: &dyn std::fmt::Debug);
    /// Zeroes the lanes that belong to another variant.
    fn pad(&mut self, lanes: usize);
    /// The sink for a part that has no fixed size.
    fn packed(&mut self) -> &mut Self::Packed;
    /// The length of a collection whose items take `item_size` bytes in memory.
    fn length(&mut self, len: usize, item_size: usize, max: usize, field: &'static str);
    /// A string of at most `max` characters.
    fn text(&mut self, text: &str, max: usize, field: &'static str);

    /// Comes before and after the collection that lies at `address` in memory.
    #[inline]
    fn collection_edge(&mut self, _address: usize) {}

    /// Two lanes: the low half, then what the high half adds to its sign extension.
    #[inline]
    fn wide(&mut self, value: i64) {
        let low = value as i32;
        self.lane(low, Span::FULL);
        self.lane((value.wrapping_sub(low.into()) >> 32) as i32, Span::FULL);
    }

    /// Two lanes: the slot, then the generation.
    #[inline]
    fn entity(&mut self, id: EntityId) {
        self.lane(id.slot.0 as i32, Span::FULL);
        self.lane(id.generation.0 as i32, Span::FULL);
    }
}

/// The value of the two lanes that [`Sink::wide`] makes.
#[inline]
pub(crate) fn widen(low: i32, high: i32) -> i64 {
    i64::from(low).wrapping_add(i64::from(high) << 32)
}

/// Supplies a value's numbers and strings, in the order of its fields. No call fails: bad data
/// gives harmless values, and [`is_good`](Self::is_good) turns false.
pub trait Source {
    /// Where the parts that have no fixed size come from.
    type Packed: Source<Packed = Self::Packed>;

    /// A lane that is within `span`.
    fn lane(&mut self, span: Span) -> i32;
    /// A quantised float.
    fn scaled(&mut self, scale: &Scale) -> f64;
    /// A quantised rotation.
    fn rotation(&mut self, codec: SmallestThree) -> [f32; 4];
    /// Skips lanes that belong to another variant.
    fn pad(&mut self, lanes: usize);
    /// The source for a part that has no fixed size.
    fn packed(&mut self) -> &mut Self::Packed;
    /// The length of a collection whose items take `item_size` bytes in memory.
    fn length(&mut self, item_size: usize, max: usize) -> usize;
    /// A string of at most `max` characters.
    fn text(&mut self, max: usize) -> String;
    /// Whether everything so far was good.
    fn is_good(&self) -> bool;

    /// What [`Sink::wide`] took.
    #[inline]
    fn wide(&mut self) -> i64 {
        widen(self.lane(Span::FULL), self.lane(Span::FULL))
    }

    /// What [`Sink::entity`] took.
    #[inline]
    fn entity(&mut self) -> EntityId {
        let [slot, generation] = [(); 2].map(|()| u64::from(self.lane(Span::FULL) as u32));
        EntityId::from_bits(generation << 32 | slot)
    }

    /// A lossless `f32`.
    #[inline]
    fn float(&mut self) -> f32 {
        f32::from_bits(self.lane(Span::FULL) as u32)
    }

    /// A lossless `f64`.
    #[inline]
    fn double(&mut self) -> f64 {
        f64::from_bits(self.wide() as u64)
    }
}
