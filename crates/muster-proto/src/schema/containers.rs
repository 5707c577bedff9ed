//! Encodes options, arrays, tuples, strings and collections. Each passes its attributes on to its
//! items.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::hash::{BuildHasher, Hash};
use std::time::Duration;

use super::attrs::{Attrs, Plain, Summed};
use super::codec::{Net, Sink, Source, stays_inline};
use super::quantise::{IntRange, Scale, Span};
use super::rotation::SmallestThree;
use super::types::{Record, Type, TypeStack};

/// Implements [`Net`] for arrays. It cannot be generic over the encoding, because `[f32; 4]` with
/// [`SmallestThree`] is one rotation and not four items.
macro_rules! arrays {
    ($($numbers:ty),*) => {$(
        impl<T: Net<$numbers>, const LEN: usize> Net<$numbers> for [T; LEN] {
            const LANES: usize = if <Self as Net<$numbers>>::FIXED { T::LANES * LEN } else { 0 };
            const FIXED: bool = stays_inline(T::FIXED, T::LANES * LEN);
            const LIMITS: IntRange = T::LIMITS;

            fn describe(attrs: &Attrs<$numbers>, stack: &mut TypeStack) -> Type {
                Type::Array(Box::new(T::describe(attrs, stack)), LEN)
            }

            #[inline(always)]
            fn write<S: Sink>(&self, attrs: &Attrs<$numbers>, sink: &mut S) {
                for item in self {
                    match <Self as Net<$numbers>>::FIXED {
                        true => item.write(attrs, sink),
                        false => item.write(attrs, sink.packed()),
                    }
                }
            }

            #[inline(always)]
            fn read<S: Source>(attrs: &Attrs<$numbers>, source: &mut S) -> Self {
                // A vector's items are read in line, so that their range and step stay constants.
                // The compiler does not inline the closure of `from_fn` if it is that large.
                if const { <Self as Net<$numbers>>::FIXED && LEN <= 4 } {
                    let mut items = [const { None }; LEN];
                    for item in &mut items {
                        *item = Some(T::read(attrs, source));
                    }
                    return items.map(|item| item.expect("each item has been read"));
                }
                std::array::from_fn(|_| match <Self as Net<$numbers>>::FIXED {
                    true => T::read(attrs, source),
                    false => T::read(attrs, source.packed()),
                })
            }
        }
    )*};
}

arrays!(Plain, Scale, IntRange, Summed, SmallestThree);

#[inline]
fn write_option<N, T: Net<N>>(value: &Option<T>, attrs: &Attrs<N>, sink: &mut impl Sink) {
    sink.lane(value.is_some().into(), Span::up_to(1));
    match value {
        Some(value) => value.write(attrs, sink),
        None => sink.pad(T::LANES),
    }
}

#[inline]
fn read_option<N, T: Net<N>>(attrs: &Attrs<N>, source: &mut impl Source) -> Option<T> {
    if source.lane(Span::up_to(1)) == 0 {
        source.pad(T::LANES);
        return None;
    }
    Some(T::read(attrs, source))
}

impl<N, T: Net<N>> Net<N> for Option<T> {
    const LANES: usize = if <Self as Net<N>>::FIXED {
        1 + T::LANES
    } else {
        0
    };
    const FIXED: bool = stays_inline(T::FIXED, 1 + T::LANES);
    const LIMITS: IntRange = T::LIMITS;

    fn describe(attrs: &Attrs<N>, stack: &mut TypeStack) -> Type {
        Type::Option(Box::new(T::describe(attrs, stack)))
    }

    #[inline]
    fn write<S: Sink>(&self, attrs: &Attrs<N>, sink: &mut S) {
        match <Self as Net<N>>::FIXED {
            true => write_option(self, attrs, sink),
            false => write_option(self, attrs, sink.packed()),
        }
    }

    #[inline]
    fn read<S: Source>(attrs: &Attrs<N>, source: &mut S) -> Self {
        match <Self as Net<N>>::FIXED {
            true => read_option(attrs, source),
            false => read_option(attrs, source.packed()),
        }
    }
}

impl<N, T: Net<N>> Net<N> for Box<T> {
    const LANES: usize = T::LANES;
    const FIXED: bool = T::FIXED;
    const LIMITS: IntRange = T::LIMITS;

    fn describe(attrs: &Attrs<N>, stack: &mut TypeStack) -> Type {
        T::describe(attrs, stack)
    }

    fn write<S: Sink>(&self, attrs: &Attrs<N>, sink: &mut S) {
        T::write(self, attrs, sink);
    }

    fn read<S: Source>(attrs: &Attrs<N>, source: &mut S) -> Self {
        Self::new(T::read(attrs, source))
    }
}

fn tuple(items: impl IntoIterator<Item = Type>) -> Type {
    let fields = (0..).map(|index: usize| index.to_string()).zip(items);
    Type::Struct(Record::new("", fields))
}

macro_rules! tuples {
    ($(($($item:ident $index:tt),*))*) => {$(
        #[allow(unused_variables, clippy::unused_unit)]
        impl<N, $($item: Net<N>),*> Net<N> for ($($item,)*) {
            const LANES: usize = 0 $(+ $item::LANES)*;
            const FIXED: bool = true $(&& $item::FIXED)*;

            fn describe(attrs: &Attrs<N>, stack: &mut TypeStack) -> Type {
                tuple([$($item::describe(attrs, stack)),*])
            }

            #[inline]
            fn write<S: Sink>(&self, attrs: &Attrs<N>, sink: &mut S) {
                $(self.$index.write(attrs, sink);)*
            }

            #[inline]
            fn read<S: Source>(attrs: &Attrs<N>, source: &mut S) -> Self {
                ($($item::read(attrs, source),)*)
            }
        }
    )*};
}

tuples!(() (A 0) (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3) (A 0, B 1, C 2, D 3, E 4) (A 0, B 1, C 2, D 3, E 4, F 5));

impl Net<Plain> for Duration {
    const LANES: usize = 3;
    const FIXED: bool = true;

    fn describe(attrs: &Attrs<Plain>, stack: &mut TypeStack) -> Type {
        <(u64, u32)>::describe(attrs, stack)
    }

    fn write<S: Sink>(&self, attrs: &Attrs<Plain>, sink: &mut S) {
        (self.as_secs(), self.subsec_nanos()).write(attrs, sink);
    }

    fn read<S: Source>(attrs: &Attrs<Plain>, source: &mut S) -> Self {
        let (seconds, nanos) = <(u64, u32)>::read(attrs, source);
        Self::new(seconds, nanos.min(999_999_999))
    }
}

impl Net<Plain> for String {
    const LANES: usize = 0;
    const FIXED: bool = false;

    fn describe(attrs: &Attrs<Plain>, _: &mut TypeStack) -> Type {
        Type::Text(attrs.max_len)
    }

    fn write<S: Sink>(&self, attrs: &Attrs<Plain>, sink: &mut S) {
        sink.text(self, attrs.max_len, attrs.field);
    }

    fn read<S: Source>(attrs: &Attrs<Plain>, source: &mut S) -> Self {
        source.text(attrs.max_len)
    }
}

/// Hashed collections are sent in order, so that equal values give equal bits.
fn sorted<T, K: Ord>(items: impl Iterator<Item = T>, key: impl FnMut(&T) -> K) -> Vec<T> {
    let mut items: Vec<T> = items.collect();
    items.sort_unstable_by_key(key);
    items
}

/// Implements [`Net`] for a collection: its length, then its items. It grows as items are read,
/// so a false length allocates nothing.
macro_rules! collection {
    (<$($parameter:ident $(: [$($bound:tt)*])?),*> $ty:ty, $item:ty, $limits:expr, |$this:ident, $attrs:ident, $io:ident| {
        describe: $describe:expr, for $pattern:pat in $items:expr => $write:expr, read: $read:expr $(,)?
    }) => {
        impl<N, $($parameter $(: $($bound)*)?),*> Net<N> for $ty {
            const LANES: usize = 0;
            const FIXED: bool = false;
            const LIMITS: IntRange = $limits;

            fn describe($attrs: &Attrs<N>, $io: &mut TypeStack) -> Type {
                Type::List(Box::new($describe), $attrs.max_len)
            }

            fn write<S: Sink>(&self, $attrs: &Attrs<N>, sink: &mut S) {
                let ($this, $io) = (self, sink.packed());
                $io.collection_edge(std::ptr::from_ref(self).addr());
                $io.length(self.len(), size_of::<$item>(), $attrs.max_len, $attrs.field);
                for $pattern in $items {
                    $write;
                }
                $io.collection_edge(std::ptr::from_ref(self).addr());
            }

            fn read<S: Source>($attrs: &Attrs<N>, source: &mut S) -> Self {
                let $io = source.packed();
                let len = $io.length(size_of::<$item>(), $attrs.max_len);
                (0..len).map_while(|_| $io.is_good().then(|| $read)).collect()
            }
        }
    };
}

macro_rules! list {
    (<$($parameter:ident : $bounds:tt),*> $ty:ty, |$this:ident| $items:expr) => {
        collection!(<$($parameter: $bounds),*> $ty, T, T::LIMITS, |$this, attrs, io| {
            describe: T::describe(attrs, io),
            for item in $items => item.write(attrs, io),
            read: T::read(attrs, io),
        });
    };
}

list!(<T: [Net<N>]> Vec<T>, |list| list);
list!(<T: [Net<N>]> VecDeque<T>, |list| list);
list!(<T: [Net<N> + Ord]> BTreeSet<T>, |set| set);
list!(<T: [Net<N> + Ord + Hash], H: [BuildHasher + Default + 'static]> HashSet<T, H>, |set| sorted(set.iter(), |&item| item));

/// A map's keys are always lossless; its attributes apply to the values.
macro_rules! map {
    (<$($parameter:ident : $bounds:tt),*> $ty:ty, |$this:ident| $items:expr) => {
        collection!(<$($parameter: $bounds),*> $ty, (K, V), V::LIMITS, |$this, attrs, io| {
            describe: tuple([K::describe(&Attrs::PLAIN, io), V::describe(attrs, io)]),
            for (key, value) in $items => {
                key.write(&Attrs::PLAIN, io);
                value.write(attrs, io)
            },
            read: (K::read(&Attrs::PLAIN, io), V::read(attrs, io)),
        });
    };
}

map!(<K: [Net<Plain> + Ord], V: [Net<N>]> BTreeMap<K, V>, |map| map);
map!(<K: [Net<Plain> + Ord + Hash], V: [Net<N>], H: [BuildHasher + Default + 'static]> HashMap<K, V, H>, |map| sorted(map.iter(), |&(key, _)| key));
