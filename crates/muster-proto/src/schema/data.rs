//! What the rest of Muster asks of a value's type, whether that is derived or defined at run time.
//!
//! For a Rust type every answer is a constant, so the shared code costs it nothing.

use std::any::{TypeId, type_name};
use std::marker::PhantomData;

use super::Replicate;
use super::attrs::{Attrs, Plain};
use super::codec::{Net, Sink, Source};

/// Finds a type in a registry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TypeKey {
    origin: Origin,
    /// One type may be both a message and an effect.
    is_effect: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Origin {
    Rust(TypeId),
    /// The hash of a definition's canonical text.
    Defined(u64),
}

/// A type's key, and what errors call it.
#[derive(Clone, Copy, Debug)]
pub struct Identity {
    pub(crate) key: TypeKey,
    pub(crate) name: &'static str,
}

impl Identity {
    #[inline(always)]
    fn new(origin: Origin, name: &'static str) -> Self {
        let is_effect = false;
        let key = TypeKey { origin, is_effect };
        Self { key, name }
    }

    #[inline(always)]
    pub(crate) fn of<T: 'static>() -> Self {
        Self::new(Origin::Rust(TypeId::of::<T>()), type_name::<T>())
    }

    pub(super) fn defined(hash: u64, name: &'static str) -> Self {
        Self::new(Origin::Defined(hash), name)
    }

    pub(crate) fn as_effect(mut self) -> Self {
        self.key.is_effect = true;
        self
    }
}

/// The room that a value takes in a row.
#[derive(Clone, Copy, Debug)]
pub struct Size {
    /// How many lanes.
    pub lanes: usize,
    /// Whether it also has a blob.
    pub has_blob: bool,
}

impl Size {
    #[inline(always)]
    fn of<T: Net<Plain>>() -> Self {
        Self {
            lanes: T::LANES,
            has_blob: !T::FIXED,
        }
    }
}

/// Knows which registered type it stands for.
pub trait Identify {
    /// That type.
    fn identity(&self) -> Identity;
}

/// A value that can be given to a [`Sink`].
pub trait Encode: Identify {
    /// The room that it takes.
    fn size(&self) -> Size;
    /// Makes the calls that derived code would.
    fn encode(&self, sink: &mut impl Sink);
}

/// Makes a value from a [`Source`].
pub trait Decode {
    /// What it makes.
    type Output;
    /// The room that one takes.
    fn size(&self) -> Size;
    /// Makes the calls that derived code would.
    fn decode(&self, source: &mut impl Source) -> Self::Output;
}

/// What can be set, spawned, sent, raised or given as input: a [`Replicate`] type, or a
/// [`Dynamic`](crate::dynamic::Dynamic) value.
#[diagnostic::on_unimplemented(note = "add `#[derive(Replicate)]` to `{Self}`")]
pub trait Data: Encode {}

/// Names the type that a `_dynamic` call reads. A [`Definition`](crate::dynamic::Definition) is
/// one, and reads a [`Value`](crate::dynamic::Value).
pub trait Reader: Decode + Identify {}

impl<T: Replicate> Data for T {}

impl<T: Net<Plain>> Identify for T {
    #[inline(always)]
    fn identity(&self) -> Identity {
        Identity::of::<T>()
    }
}

impl<T: Net<Plain>> Encode for T {
    #[inline(always)]
    fn size(&self) -> Size {
        Size::of::<T>()
    }

    #[inline(always)]
    fn encode(&self, sink: &mut impl Sink) {
        self.write(&Attrs::PLAIN, sink);
    }
}

/// The [`Reader`] of a Rust type.
pub struct Typed<T>(PhantomData<T>);

impl<T> Typed<T> {
    /// The only value.
    pub const NEW: Self = Self(PhantomData);
}

impl<T: Net<Plain>> Reader for Typed<T> {}

impl<T: Net<Plain>> Identify for Typed<T> {
    #[inline(always)]
    fn identity(&self) -> Identity {
        Identity::of::<T>()
    }
}

impl<T: Net<Plain>> Decode for Typed<T> {
    type Output = T;

    #[inline(always)]
    fn size(&self) -> Size {
        Size::of::<T>()
    }

    #[inline(always)]
    fn decode(&self, source: &mut impl Source) -> T {
        T::read(&Attrs::PLAIN, source)
    }
}
