//! Fills a world with entities whose ids are given, as when a file or a snapshot is loaded.

use std::sync::Arc;

use super::archetype::{ArchetypeId, MAX_GUEST_ARCHETYPES};
use super::blob::Blobs;
use super::history::Stamp;
use super::relations::RelationKeys;
use super::{EntityAllocator, MAX_ENTITIES, Mode, VALUES, World, WorldError};
use crate::base::ids::{EntityId, Slot, TickNumber};
use crate::schema::protocol::Registry;

/// Each change takes effect at the world's `now`. `previous` is the tick that was loaded last.
impl World {
    pub(crate) fn for_loading(registry: Arc<Registry>) -> Self {
        let allocator = EntityAllocator::new(&registry, MAX_ENTITIES);
        Self::new(registry, Mode::Authoritative(allocator), TickNumber(0))
    }

    /// Rules run in a rollback world as it is loaded, so no file may take the slot of its values.
    fn needs_values_in(&self, slot: Slot) -> bool {
        slot == VALUES.slot && matches!(self.mode, Mode::Rollback(_))
    }

    /// Despawns the entity in `slot`, unless it is `keep`.
    pub(crate) fn unload(&mut self, slot: Slot, keep: Option<EntityId>, previous: TickNumber) {
        let living = self.store.at(slot).filter(|it| it.history.live().is_some());
        let going = living.map(|it| it.id).filter(|&id| Some(id) != keep);
        if let Some(id) = going.filter(|it| !self.needs_values_in(it.slot)) {
            self.load_row(id, ArchetypeId::GONE, None, previous);
        }
    }

    /// Gives `id` exactly the components that are in the builder, and spawns it if it is new.
    pub(crate) fn load(&mut self, id: EntityId, previous: TickNumber) -> Result<(), WorldError> {
        if id != VALUES && self.needs_values_in(id.slot) {
            return Err(WorldError::NoEntity(id));
        }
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::ids::{Generation, Team};
    use crate::schema::protocol::Protocol;
    use crate::world::HostWorld;
    use crate::world::rewinder::Spawner;

    #[test]
    fn a_damaged_file_cannot_take_the_values_from_a_rollback_world() {
        let registry = Protocol::new("test").value::<Team>().compile().unwrap();
        let mut world = HostWorld::rewindable(registry, Spawner::Rules, 9, TickNumber(1));
        world.set_value(Team(7)).unwrap();
        let intruder = EntityId {
            generation: Generation(9),
            ..VALUES
        };
        world.unload(VALUES.slot, Some(intruder), TickNumber(0));
        assert!(world.load(intruder, TickNumber(0)).is_err());
        world.unload(VALUES.slot, None, TickNumber(0));
        assert_eq!(world.value(), Some(Team(7)));
    }
}
