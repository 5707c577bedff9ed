//! The forms in which a component's value enters the world.
//!
//! The world writes a component by its id, as any [`ComponentData`]: a value of one of this build's
//! types, or a [`Value`] that follows the session's description. Calls such as `set` only look up
//! the id.

use super::error::WorldError;
use crate::schema::lanes::LaneSink;
use crate::schema::protocol::{ComponentId, Registry, TypedId};
use crate::schema::{CodecError, ConversionError, Data, Decode, Identity, Size, Value};

/// A value of the component `id` of `registry`.
pub(crate) trait ComponentData {
    type Error: From<WorldError>;

    fn size_in(&self, registry: &Registry, id: ComponentId) -> Size;
    fn write_to(
        &self,
        registry: &Registry,
        id: ComponentId,
        sink: &mut LaneSink<'_>,
    ) -> Result<(), Self::Error>;
    /// The error for a value of this many bytes, which is over the limit.
    fn too_large(&self, bytes: usize) -> Self::Error;
}

/// The id of one of this build's components.
#[inline(always)]
pub(super) fn id_of(registry: &Registry, component: Identity) -> Result<TypedId, WorldError> {
    registry.typed_id(component).ok_or_else(|| {
        let (name, method) = (component.name, "component");
        CodecError::Unregistered { name, method }.into()
    })
}

impl<T: Data> ComponentData for T {
    type Error = WorldError;

    #[inline(always)]
    fn size_in(&self, _: &Registry, _: ComponentId) -> Size {
        self.size()
    }

    #[inline(always)]
    fn write_to(
        &self,
        _: &Registry,
        _: ComponentId,
        sink: &mut LaneSink<'_>,
    ) -> Result<(), WorldError> {
        self.encode(sink);
        Ok(())
    }

    fn too_large(&self, bytes: usize) -> WorldError {
        WorldError::ComponentTooLarge(self.identity().name, bytes)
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

    fn size_in(&self, registry: &Registry, id: ComponentId) -> Size {
        registry.component(id).info.size()
    }

    fn write_to(
        &self,
        registry: &Registry,
        id: ComponentId,
        sink: &mut LaneSink<'_>,
    ) -> Result<(), ValueError> {
        let ty = &registry.component(id).ty;
        self.write(ty, sink).map_err(ValueError::Conversion)
    }

    fn too_large(&self, _: usize) -> ValueError {
        ValueError::TooLarge
    }
}
