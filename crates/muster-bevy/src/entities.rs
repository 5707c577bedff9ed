//! The marks on shared entities, and the map between Bevy's entities and the session's.

use bevy_ecs::entity::EntityHashMap;
use bevy_ecs::prelude::*;
use muster::{EntityId, PlayerId, WorldError};
use rustc_hash::FxHashMap;

/// Shares an entity: its registered components, its [`Owner`], and its parent if that is shared.
///
/// On an entity that comes from another machine it is added last, so an observer of
/// `Add<Replicated>` finds the entity whole on every member. A guest that spawns one with anything
/// but a predicting system has it despawned, because the host's copy is the one that counts.
#[derive(Component, Clone, Copy, Debug, Default)]
pub struct Replicated;

/// The player who owns a shared entity and all below it. That player's guest predicts them,
/// and they are despawned when the player leaves.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq)]
pub struct Owner(pub PlayerId);

/// On the entities that this machine's rules move: on the host every shared one, and on a guest
/// those that it predicts, or in a rollback game all. Filter the queries of predicted systems by it.
#[derive(Component, Clone, Copy, Debug)]
#[component(clone_behavior = Ignore)]
#[non_exhaustive]
pub struct Simulated;

/// A shared entity's id in the session, which is the same on every member.
///
/// The host adds it before anything of the entity is sent, so an observer of `Add<NetId>` is the
/// place to set its visibility. A predicted spawn has a provisional one until the host agrees.
#[derive(Component, Clone, Copy, Debug, PartialEq, PartialOrd, Ord, Eq)]
#[component(immutable, clone_behavior = Ignore)]
pub struct NetId(pub(crate) EntityId);

impl NetId {
    /// The id, as [`muster::Host`] and [`muster::View`] take it.
    pub fn get(self) -> EntityId {
        self.0
    }
}

/// The session refused a spawn or a change, which is also logged. A refused spawn loses its
/// [`Replicated`] mark and stays on this machine.
#[derive(Message, Clone, Debug)]
#[non_exhaustive]
pub struct ShareError {
    /// The entity, or `None` for a resource.
    pub entity: Option<Entity>,
    /// The cause.
    pub error: WorldError,
}

impl ShareError {
    pub(crate) fn logged(entity: Option<Entity>, error: WorldError) -> Self {
        tracing::error!(?entity, "a change was not shared: {error}");
        Self { entity, error }
    }
}

/// Which Bevy entity stands for which entity of the session.
#[derive(Resource, Debug, Default)]
pub struct NetEntities {
    entities: FxHashMap<EntityId, Entity>,
    ids: EntityHashMap<EntityId>,
}

impl NetEntities {
    /// The Bevy entity for an id, if this machine holds it.
    pub fn entity(&self, id: EntityId) -> Option<Entity> {
        self.entities.get(&id).copied()
    }

    /// The id of a Bevy entity, if it is shared.
    pub fn id(&self, entity: Entity) -> Option<EntityId> {
        self.ids.get(&entity).copied()
    }

    pub(crate) fn bind(&mut self, entity: Entity, id: EntityId) {
        self.unbind(entity);
        self.entities.insert(id, entity);
        self.ids.insert(entity, id);
    }

    pub(crate) fn unbind(&mut self, entity: Entity) -> Option<EntityId> {
        let id = self.ids.remove(&entity)?;
        self.entities.remove(&id);
        Some(id)
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = Entity> {
        self.ids.keys().copied()
    }
}
