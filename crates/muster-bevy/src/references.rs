//! `Entity` fields on their way between worlds.
//!
//! Bevy's mapping turns an `Entity` into an `Entity`, and a `#[net(with)]` proxy has no map at
//! hand. So for the moment between the two, a field holds an `EntityId` *packed* in an `Entity`:
//! the slot as its index, and the generation inverted. No live entity has so high a generation,
//! which gives away a field that was never mapped.

use std::sync::Once;

use bevy_ecs::entity::{EntityGeneration, EntityIndex};
use bevy_ecs::prelude::*;
use muster::{EntityId, Replicate};

use crate::NetEntities;

/// How an `Entity` or `Option<Entity>` field travels: mark it `#[entities] #[net(with = NetRef)]`.
///
/// While this machine does not hold the entity, the field names `Entity::PLACEHOLDER`.
#[derive(Replicate, Clone, Copy, Debug)]
pub struct NetRef(EntityId);

/// How a `Vec<Entity>` field travels: mark it `#[entities] #[net(with = NetRefs)]`.
#[derive(Replicate, Clone, Debug)]
pub struct NetRefs(Vec<EntityId>);

fn pack(id: EntityId) -> Entity {
    let (slot, generation) = (id.to_bits() as u32, (id.to_bits() >> 32) as u32);
    match EntityIndex::from_raw_u32(slot) {
        Some(index) if generation <= i32::MAX as u32 => {
            Entity::from_index_and_generation(index, EntityGeneration::from_bits(!generation))
        }
        _ => pack(EntityId::default()),
    }
}

fn is_packed(entity: Entity) -> bool {
    entity.generation().to_bits() > i32::MAX as u32
}

fn unpack(entity: Entity) -> EntityId {
    let generation = !entity.generation().to_bits();
    if !is_packed(entity) {
        static WARNING: Once = Once::new();
        WARNING.call_once(|| {
            tracing::error!(
                "an entity field was sent as no entity: mark it `#[entities]`, and register a message that has one with `add_mapped_net_message`"
            );
        });
        return EntityId::default();
    }
    EntityId::from_bits(u64::from(generation) << 32 | u64::from(entity.index().index()))
}

impl From<Entity> for NetRef {
    fn from(entity: Entity) -> Self {
        Self(unpack(entity))
    }
}

impl From<NetRef> for Entity {
    fn from(reference: NetRef) -> Self {
        pack(reference.0)
    }
}

impl From<Option<Entity>> for NetRef {
    fn from(entity: Option<Entity>) -> Self {
        Self(entity.map(unpack).unwrap_or_default())
    }
}

impl From<NetRef> for Option<Entity> {
    fn from(reference: NetRef) -> Self {
        (reference.0 != EntityId::default()).then(|| pack(reference.0))
    }
}

impl From<Vec<Entity>> for NetRefs {
    fn from(entities: Vec<Entity>) -> Self {
        Self(entities.into_iter().map(unpack).collect())
    }
}

impl From<NetRefs> for Vec<Entity> {
    fn from(references: NetRefs) -> Self {
        references.0.into_iter().map(pack).collect()
    }
}

/// Maps this world's entities to packed ids.
pub(crate) struct Outward<'a> {
    entities: &'a NetEntities,
    /// Whether one of them is not shared.
    pub lost: bool,
}

impl<'a> Outward<'a> {
    pub fn new(entities: &'a NetEntities) -> Self {
        let lost = false;
        Self { entities, lost }
    }
}

impl EntityMapper for Outward<'_> {
    fn get_mapped(&mut self, source: Entity) -> Entity {
        let id = self.entities.id(source);
        self.lost |= id.is_none();
        pack(id.unwrap_or_default())
    }

    fn set_mapped(&mut self, _: Entity, _: Entity) {}
}

/// Whether a value has any entity field.
#[inline]
pub(crate) fn names_entities<C: Component>(value: &mut C) -> bool {
    struct Probe(bool);

    impl EntityMapper for Probe {
        fn get_mapped(&mut self, source: Entity) -> Entity {
            self.0 = true;
            source
        }

        fn set_mapped(&mut self, _: Entity, _: Entity) {}
    }

    let mut probe = Probe(false);
    C::map_entities(value, &mut probe);
    probe.0
}

/// Maps packed ids to this world's entities. A field that did not travel keeps its entity.
pub(crate) struct Inward<'a>(pub &'a NetEntities);

impl EntityMapper for Inward<'_> {
    fn get_mapped(&mut self, source: Entity) -> Entity {
        if !is_packed(source) {
            return source;
        }
        (self.0.entity(unpack(source))).unwrap_or(Entity::PLACEHOLDER)
    }

    fn set_mapped(&mut self, _: Entity, _: Entity) {}
}
