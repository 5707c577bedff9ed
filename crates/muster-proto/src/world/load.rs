//! Fills a world with entities whose ids are given, as when a file or a snapshot is loaded.

use std::sync::Arc;

use super::archetype::{ArchetypeId, MAX_GUEST_ARCHETYPES};
use super::blob::Blobs;
use super::history::Stamp;
use super::relations::RelationKeys;
use super::{EntityAllocator, MAX_ENTITIES, Mode, World, WorldError};
use crate::base::ids::{EntityId, Slot, TickNumber};
use crate::schema::protocol::Registry;

/// Each change takes effect at the world's `now`. `previous` is the tick that was loaded last.
impl World {
    pub(crate) fn for_loading(registry: Arc<Registry>) -> Self {
        let allocator = EntityAllocator::new(&registry, MAX_ENTITIES);
        Self::new(registry, Mode::Authoritative(allocator), TickNumber(0))
    }

    /// Despawns the entity in `slot`, unless it is `keep`.
    pub(crate) fn unload(&mut self, slot: Slot, keep: Option<EntityId>, previous: TickNumber) {
        let living = self.store.at(slot).filter(|it| it.history.live().is_some());
        if let Some(id) = living.map(|it| it.id).filter(|&id| Some(id) != keep) {
            self.load_row(id, ArchetypeId::GONE, None, previous);
        }
    }

    /// Gives `id` exactly the components that are in the builder, and spawns it if it is new.
    pub(crate) fn load(&mut self, id: EntityId, previous: TickNumber) -> Result<(), WorldError> {
        self.sweep_archetypes(None);
        let (archetype, blobs) =
            (self.builder).finish(&mut self.archetypes, &self.registry, MAX_GUEST_ARCHETYPES)?;
        match (self.store.live(id), &self.mode) {
            (Some(_), _) => {}
            (None, Mode::Rollback(_)) => self.create_rewindable(id),
            (None, _) => _ = self.store.create(id),
        }
        self.load_row(id, archetype, blobs, previous);
        Ok(())
    }

    fn load_row(
        &mut self,
        id: EntityId,
        archetype: ArchetypeId,
        blobs: Blobs,
        previous: TickNumber,
    ) {
        if let Mode::Rollback(_) = self.mode {
            self.loaded_states.clear();
            return self.store_row(id, archetype, blobs);
        }
        self.prune_holders(previous);
        let history = &mut self.store.entries[id.slot.index()].history;
        if history
            .get(0)
            .is_none_or(|row| row.archetype() != archetype)
        {
            (self.holders).note(
                id.slot.index(),
                &self.archetypes[archetype],
                history.len() == 0,
            );
        }
        let old = RelationKeys::of(&self.archetypes, history.live());
        // Repeats the old row, or a view would take the gap for lost packets and interpolate it.
        if history.live().is_some() {
            history.edit(previous, previous);
        }
        let lanes = &self.builder.row[..self.archetypes[archetype].plan.lanes];
        history.put(Stamp::new(self.now, archetype), lanes, blobs, previous);
        let new = RelationKeys::of(&self.archetypes, history.live());
        (self.relations).relink_at(self.now, self.registry.horizon(), id, old, new);
    }
}
