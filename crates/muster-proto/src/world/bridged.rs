//! Reads and writes a component whose Rust type is another version of the session's, by way of a
//! [`Value`].

use super::archetype::Archetypes;
use super::component::ValueError;
use super::history::Row;
use super::row_builder::RowBuilder;
use super::{World, WorldError};
use crate::base::ids::{EntityId, TickNumber};
use crate::schema::bridge::{Bridge, known_part};
use crate::schema::lanes::LaneSource;
use crate::schema::protocol::{ComponentId, Registry};
use crate::schema::type_codec::is_same;
use crate::schema::{CodecError, Data, Decode, Value};

impl ValueError {
    /// The error for a game that wrote the Rust type called `name`.
    fn of_type(self, name: &'static str) -> WorldError {
        match self {
            Self::World(error) => error,
            Self::Conversion(_) => CodecError::NotInSession { name }.into(),
            Self::TooLarge => CodecError::TooLarge { field: name }.into(),
        }
    }
}

fn bridge_of<'a>(
    registry: &'a Registry,
    id: ComponentId,
    name: &'static str,
) -> Result<&'a Bridge, CodecError> {
    (registry.component(id).bridge.as_deref()).ok_or(CodecError::NotInSession { name })
}

impl Archetypes {
    /// One of a row's components as the session has it, with curves read at their start.
    pub fn value(
        &self,
        registry: &Registry,
        row: Row<'_>,
        component: ComponentId,
    ) -> Option<Value> {
        let part = self[row.archetype()].part(component)?;
        let blob = row.blob(part);
        let mut source = LaneSource::new(&row.lanes[part.at..], &[], &blob);
        Some(registry.component(component).decode(&mut source))
    }
}

impl RowBuilder {
    #[cold]
    pub(super) fn add_bridged(
        &mut self,
        registry: &Registry,
        component: ComponentId,
        value: &impl Data,
        now: TickNumber,
    ) -> Result<(), WorldError> {
        let name = value.identity().name;
        let bridge = bridge_of(registry, component, name)?;
        let value = bridge.to_session(bridge.value_of(value, &registry.clamps)?, None);
        let value = value.ok_or(CodecError::NotInSession { name })?;
        (self.add_by_id(registry, component, &value, now)).map_err(|it| it.of_type(name))
    }
}

impl World {
    #[cold]
    pub(super) fn set_bridged(
        &mut self,
        id: EntityId,
        component: ComponentId,
        value: &impl Data,
    ) -> Result<(), WorldError> {
        let name = value.identity().name;
        let value =
            bridge_of(&self.registry, component, name)?.value_of(value, &self.registry.clamps)?;
        self.set_own_value(id, component, value, name)
    }

    /// Sets a component to a value of this build's type, and keeps what that type has no room for.
    pub(super) fn set_own_value(
        &mut self,
        id: EntityId,
        component: ComponentId,
        value: Value,
        name: &'static str,
    ) -> Result<(), WorldError> {
        let row = self.simulated_row(id)?;
        let stored = row.and_then(|row| self.archetypes.value(&self.registry, row, component));
        let value = bridge_of(&self.registry, component, name)?.to_session(value, stored);
        let value = value.ok_or(CodecError::NotInSession { name })?;
        (self.set_by_id(id, component, &value)).map_err(|it| it.of_type(name))
    }
}

/// Turns rows of one registry into rows of another, in which each component has a namesake.
pub(crate) struct Conversion<'a> {
    from: &'a Registry,
    to: &'a Registry,
    /// By the old id: the new one, and whether the type is the same.
    namesakes: Vec<Option<(ComponentId, bool)>>,
}

impl<'a> Conversion<'a> {
    /// `None` if the two are one registry.
    pub fn between(from: &'a Registry, to: &'a Registry) -> Option<Self> {
        let namesakes = from.components.iter().map(|old| {
            let id = to.component_named(&old.name)?;
            Some((id, is_same(&old.ty, &to.component(id).ty)))
        });
        (!std::ptr::eq(from, to)).then(|| Self {
            from,
            to,
            namesakes: namesakes.collect(),
        })
    }

    /// Converts the row that has been loaded into `builder`.
    pub fn apply(&self, builder: &mut RowBuilder, now: TickNumber) {
        for (old, lanes, blob) in builder.take_components() {
            match self.namesakes[usize::from(old.0)] {
                Some((id, true)) => builder.add_raw(id, &lanes, blob),
                Some((id, false)) => {
                    let bytes = blob.as_ref().map(|it| it.bits.bytes()).unwrap_or_default();
                    let value =
                        self.from
                            .component(old)
                            .decode(&mut LaneSource::new(&lanes, &[], &bytes));
                    let value = known_part(value, &self.to.component(id).ty);
                    if let Some(Err(error)) =
                        value.map(|it| builder.add_by_id(self.to, id, &it, now))
                    {
                        tracing::warn!("`{}` is lost: {error}", self.to.component(id).name);
                    }
                }
                None => {}
            }
        }
    }
}
