//! Carries a type's `Default` in its description, for what another build's values lack.

use std::marker::PhantomData;
use std::sync::Arc;

use super::attrs::Plain;
use super::codec::Net;
use super::packed::to_bytes;

/// A type's `Default` in packed form, if it has one. Descriptions compare equal whatever their
/// defaults are.
#[derive(Clone, Debug)]
pub struct DefaultValue(Option<Origin>);

#[derive(Clone, Debug)]
enum Origin {
    Derived(fn() -> Option<Vec<u8>>),
    /// Another build's.
    Received(Arc<[u8]>),
}

impl DefaultValue {
    /// For a type with no `Default`.
    pub const NONE: Self = Self(None);

    pub(crate) fn received(packed: Vec<u8>) -> Self {
        Self(Some(Origin::Received(packed.into())))
    }

    pub(crate) fn packed(&self) -> Option<Vec<u8>> {
        match self.0.as_ref()? {
            Origin::Derived(make) => make(),
            Origin::Received(packed) => Some(packed.to_vec()),
        }
    }
}

impl PartialEq for DefaultValue {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

/// Lets derived code ask whether `T: Default`. `DefaultProbe::<T>::NEW.default_value()` resolves to
/// the inherent method if so, and otherwise to that of [`NoDefault`].
pub struct DefaultProbe<T>(PhantomData<T>);

impl<T> DefaultProbe<T> {
    /// The only value.
    pub const NEW: Self = Self(PhantomData);
}

impl<T: Net<Plain> + Default> DefaultProbe<T> {
    /// Packs `T::default()`.
    pub fn default_value(self) -> DefaultValue {
        DefaultValue(Some(Origin::Derived(|| to_bytes(&T::default()).ok())))
    }
}

/// What a [`DefaultProbe`] falls back on.
pub trait NoDefault: Sized {
    /// No default.
    fn default_value(self) -> DefaultValue {
        DefaultValue::NONE
    }
}

impl<T> NoDefault for DefaultProbe<T> {}
