//! The forms in which a component's value enters and leaves the world.
//!
//! The world reads and writes a component by its id, as any [`ComponentData`]: a Rust type, or a
//! [`Value`] that follows the component's run-time description. Calls such as `set::<T>` only look
//! up the id. For a Rust type the sizes below are constants, so the shared code costs it nothing.

use std::any::type_name;

use super::error::WorldError;
use crate::schema::lanes::LaneSink;
use crate::schema::protocol::{ComponentId, Registry, TypedId};
use crate::schema::{Attrs, CodecError, ConversionError, Replicate, Source, Value};

/// A value of the component `id` of `registry`.
pub(crate) trait ComponentData {
    type Error: From<WorldError>;

    /// How many lanes it takes, and whether it also has a blob.
    fn size(registry: &Registry, id: ComponentId) -> (usize, bool);
    fn encode(
        &self,
        registry: &Registry,
        id: ComponentId,
        sink: &mut LaneSink<'_>,
    ) -> Result<(), Self::Error>;
    fn decode(registry: &Registry, id: ComponentId, source: impl Source) -> Self;
    /// The error for a value of this many bytes, which is over the limit.
    fn too_large(bytes: usize) -> Self::Error;
}

/// The id of the component that has the Rust type `T`.
#[inline]
pub(super) fn id_of<T: Replicate>(registry: &Registry) -> Result<TypedId, WorldError> {
    registry.typed_id::<T>().ok_or_else(|| {
        let (name, method) = (type_name::<T>(), "component");
        CodecError::Unregistered { name, method }.into()
    })
}

impl<T: Replicate> ComponentData for T {
    type Error = WorldError;

    #[inline(always)]
    fn size(_: &Registry, _: ComponentId) -> (usize, bool) {
        (T::LANES, !T::FIXED)
    }

    #[inline(always)]
    fn encode(
        &self,
        _: &Registry,
        _: ComponentId,
        sink: &mut LaneSink<'_>,
    ) -> Result<(), WorldError> {
        self.write(&Attrs::PLAIN, sink);
        Ok(())
    }

    #[inline(always)]
    fn decode(_: &Registry, _: ComponentId, mut source: impl Source) -> Self {
        T::read(&Attrs::PLAIN, &mut source)
    }

    fn too_large(bytes: usize) -> WorldError {
        WorldError::ComponentTooLarge(type_name::<T>(), bytes)
    }
}

/// Why a [`Value`] was not written.
#[derive(Debug, thiserror::Error)]
pub(crate) enum ValueError {
    #[error(transparent)]
    World(#[from] WorldError),
    #[error("{0}")]
    Conversion(ConversionError),
    #[error("it has grown past the limit of 16 MiB for one component")]
    TooLarge,
}

impl ComponentData for Value {
    type Error = ValueError;

    fn size(registry: &Registry, id: ComponentId) -> (usize, bool) {
        let layout = &registry.component(id).layout;
        (layout.lanes, layout.has_blob)
    }

    fn encode(
        &self,
        registry: &Registry,
        id: ComponentId,
        sink: &mut LaneSink<'_>,
    ) -> Result<(), ValueError> {
        let ty = &registry.component(id).ty;
        self.write(ty, sink).map_err(ValueError::Conversion)
    }

    fn decode(registry: &Registry, id: ComponentId, mut source: impl Source) -> Self {
        Self::read(&registry.component(id).ty, &mut source)
    }

    fn too_large(_: usize) -> ValueError {
        ValueError::TooLarge
    }
}
