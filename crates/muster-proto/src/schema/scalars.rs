//! Encodes numbers, characters, rotations and ids.

use super::Replicate;
use super::attrs::{Attrs, Plain, Summed};
use super::codec::{Net, Sink, Source};
use super::quantise::{IntRange, Scale, Span};
use super::rotation::SmallestThree;
use super::types::{Integer, Record, Type, TypeStack};
use crate::base::ids::{EntityId, PlayerId, Team, TickNumber};

/// Implements [`Net`] for a type that is all lanes.
macro_rules! scalar {
    ($ty:ty, $numbers:ty, $lanes:expr, |$this:ident, $attrs:ident, $io:ident| {
        describe: $describe:expr, write: $write:expr, read: $read:expr $(, limits: $limits:expr)? $(,)?
    }) => {
        #[allow(unused_variables)]
        impl Net<$numbers> for $ty {
            const LANES: usize = $lanes;
            const FIXED: bool = true;
            $(const LIMITS: IntRange = $limits;)?

            fn describe($attrs: &Attrs<$numbers>, _: &mut TypeStack) -> Type {
                $describe
            }

            #[inline(always)]
            fn write<S: Sink>(&self, $attrs: &Attrs<$numbers>, $io: &mut S) {
                let $this = *self;
                $write
            }

            #[inline(always)]
            fn read<S: Source>($attrs: &Attrs<$numbers>, $io: &mut S) -> Self {
                $read
            }
        }
    };
}

macro_rules! narrow_integers {
    ($numbers:ty: $($ty:ty),*) => {$(
        scalar!($ty, $numbers, 1, |value, attrs, io| {
            describe: Type::Integer(Integer { bits: <$ty>::BITS, signed: <$ty>::MIN != 0 }),
            write: io.lane(value as i32, Integer { bits: <$ty>::BITS, signed: <$ty>::MIN != 0 }.span()),
            read: io.lane(Integer { bits: <$ty>::BITS, signed: <$ty>::MIN != 0 }.span()) as $ty,
        });
    )*};
}

narrow_integers!(Plain: u8, i8, u16, i16, u32, i32);
narrow_integers!(Summed: u8, i8, u16, i16, u32, i32);

macro_rules! wide_integers {
    ($($ty:ty),*) => {$(
        scalar!($ty, Plain, 2, |value, attrs, io| {
            describe: Type::Integer(Integer { bits: 64, signed: <$ty>::MIN != 0 }),
            write: io.wide(value as i64),
            read: io.wide() as $ty,
        });
    )*};
}

wide_integers!(u64, i64, usize, isize);

macro_rules! huge_integers {
    ($($ty:ty),*) => {$(
        scalar!($ty, Plain, 4, |value, attrs, io| {
            describe: Type::Integer(Integer { bits: 128, signed: <$ty>::MIN != 0 }),
            write: [value, value >> 64].into_iter().for_each(|half| io.wide(half as i64)),
            read: io.wide() as u64 as $ty | (io.wide() as $ty) << 64,
        });
    )*};
}

huge_integers!(u128, i128);

#[inline]
fn write_bounded(value: i128, attrs: &Attrs<IntRange>, sink: &mut impl Sink) {
    let bounds = attrs.numbers;
    let kept = value.max(bounds.low).min(bounds.high);
    if kept != value {
        sink.clamped(attrs.field, &{ value });
    }
    sink.lane((kept - bounds.origin()) as i32, bounds.span());
}

macro_rules! bounded_integers {
    ($($ty:ty),*) => {$(
        scalar!($ty, IntRange, 1, |value, attrs, io| {
            describe: Type::Bounded(attrs.numbers),
            write: write_bounded(value as i128, attrs, io),
            read: (attrs.numbers.origin() + i128::from(io.lane(attrs.numbers.span()))) as $ty,
            limits: IntRange { low: <$ty>::MIN as i128, high: <$ty>::MAX as i128 },
        });
    )*};
}

bounded_integers!(u8, i8, u16, i16, u32, i32, u64, i64, usize, isize);

macro_rules! quantised_floats {
    ($($ty:ty),*) => {$(
        scalar!($ty, Scale, 1, |value, attrs, io| {
            describe: Type::Scaled(attrs.numbers),
            write: io.scaled(value.into(), attrs),
            read: io.scaled(&attrs.numbers) as $ty,
        });
        scalar!($ty, Summed, 1, |value, attrs, io| {
            describe: Type::Scaled(Summed::SCALE),
            write: io.scaled(value.into(), &attrs.with(Summed::SCALE)),
            read: io.scaled(&Summed::SCALE) as $ty,
        });
    )*};
}

quantised_floats!(f32, f64);

scalar!(f32, Plain, 1, |value, attrs, io| {
    describe: Type::Float,
    write: io.lane(value.to_bits() as i32, Span::FULL),
    read: io.float(),
});

scalar!(f64, Plain, 2, |value, attrs, io| {
    describe: Type::Double,
    write: io.wide(value.to_bits() as i64),
    read: io.double(),
});

scalar!([f32; 4], SmallestThree, 4, |value, attrs, io| {
    describe: Type::Rotation(attrs.numbers),
    write: io.rotation(value, attrs),
    read: io.rotation(attrs.numbers),
});

scalar!(bool, Plain, 1, |value, attrs, io| {
    describe: Type::Bool,
    write: io.lane(value.into(), Span::up_to(1)),
    read: io.lane(Span::up_to(1)) != 0,
});

pub(super) const CHAR: Span = Span::up_to(char::MAX as i32);

scalar!(char, Plain, 1, |value, attrs, io| {
    describe: Type::Char,
    write: io.lane(value as i32, CHAR),
    read: char::from_u32(io.lane(CHAR) as u32).unwrap_or(char::REPLACEMENT_CHARACTER),
});

scalar!(EntityId, Plain, 2, |value, attrs, io| {
    describe: Type::Entity,
    write: io.entity(value),
    read: io.entity(),
});

fn newtype(name: &str, bits: u32) -> Type {
    let signed = false;
    let number = Type::Integer(Integer { bits, signed });
    Type::Struct(Record::new(name, [("0", number)]))
}

scalar!(PlayerId, Plain, 1, |value, attrs, io| {
    describe: newtype("PlayerId", 32),
    write: value.number().write(attrs, io),
    read: PlayerId::new(u32::read(attrs, io)),
});

scalar!(Team, Plain, 1, |value, attrs, io| {
    describe: newtype("Team", 8),
    write: value.0.write(attrs, io),
    read: Team(u8::read(attrs, io)),
});

scalar!(TickNumber, Plain, 2, |value, attrs, io| {
    describe: newtype("TickNumber", 64),
    write: value.0.write(attrs, io),
    read: TickNumber(u64::read(attrs, io)),
});

impl Replicate for Team {}
