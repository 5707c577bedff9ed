//! The rules' calls that spawn and despawn entities, and the ids of predicted spawns.

use super::archetype::ArchetypeId;
use super::bundle::{Bundle, NewRow};
use super::{MAX_DEPTH, MAX_ENTITIES, Mode, World, WorldError};
use crate::base::ids::{EntityId, Generation, PlayerId, Slot};
use crate::schema::protocol::builtin::{Origin, Owner, Parent};

/// The id of a predicted entity until the host's is known, if `player` is among the `local` ones.
/// It lies beyond the host's slots, and is the same each time that its tick is replayed.
pub(crate) fn provisional_id(
    local: &[PlayerId],
    player: PlayerId,
    origin: Origin,
) -> Option<EntityId> {
    let index = local.iter().position(|&local| local == player)? as u32;
    let number = (origin.ordinal & 0x3ff) << 20 | (index & 3) << 16 | u32::from(origin.tick);
    Some(EntityId {
        slot: Slot(1 << 31 | number),
        generation: Generation(0),
    })
}

impl EntityId {
    pub(crate) fn is_provisional(self) -> bool {
        self.slot.index() > MAX_ENTITIES
    }
}

impl World {
    /// Spawns an entity that `player` owns.
    ///
    /// That player's guest may run the same call, and then sees the entity at once under a
    /// provisional id. It gets the host's id when the host agrees, and vanishes if the host does
    /// not. On any other guest nothing is spawned, and the id names no entity.
    pub fn spawn_for(
        &mut self,
        player: PlayerId,
        bundle: impl Bundle,
    ) -> Result<EntityId, WorldError> {
        self.spawn_bundle(None, Some(player), &bundle)
    }

    /// Spawns a child of `parent`, with the same owner. It is predicted as by
    /// [`spawn_for`](Self::spawn_for).
    pub fn spawn_under(
        &mut self,
        parent: EntityId,
        bundle: impl Bundle,
    ) -> Result<EntityId, WorldError> {
        let Some(row) = self.simulated_row(parent)? else {
            return Ok(EntityId::default());
        };
        if self.depth(parent) >= MAX_DEPTH {
            return Err(WorldError::TooDeep);
        }
        self.spawn_bundle(Some(parent), self.archetypes.owner(row), &bundle)
    }

    /// Despawns an entity and all below it. False if it is already gone, or is not simulated here.
    pub fn despawn(&mut self, id: EntityId) -> bool {
        if !self.simulates(id) {
            return false;
        }
        let mut pending = smallvec::SmallVec::<[EntityId; 16]>::from_elem(id, 1);
        while let Some(id) = pending.pop() {
            pending.extend(self.children(id).filter(|&child| self.simulates(child)));
            self.store_row(id, ArchetypeId::GONE, None);
        }
        true
    }

    /// How many parents lie above an entity.
    pub(crate) fn depth(&self, id: EntityId) -> usize {
        self.view().depth(id)
    }

    pub(super) fn spawn_bundle(
        &mut self,
        parent: Option<EntityId>,
        owner: Option<PlayerId>,
        bundle: &dyn Bundle,
    ) -> Result<EntityId, WorldError> {
        self.builder.clear();
        bundle.add_to(&mut NewRow(self))?;
        self.spawn_built(parent, owner)
    }

    /// Spawns an entity with the components that are in the builder.
    #[inline]
    pub(crate) fn spawn_built(
        &mut self,
        parent: Option<EntityId>,
        owner: Option<PlayerId>,
    ) -> Result<EntityId, WorldError> {
        let origin = owner.map(|owner| Origin {
            tick: self.now.0 as u16,
            ordinal: self.spawned_for.get(&owner).copied().unwrap_or(0),
        });
        (parent.map(Parent), owner.map(Owner), origin).add_to(&mut NewRow(self))?;
        // Checked first, so that a refused spawn creates no archetype.
        let is_unknown = |owner: &_| !self.is_predicting() && !self.players.contains_key(owner);
        match (&self.mode, owner.filter(is_unknown)) {
            (_, Some(unknown)) => return Err(WorldError::NoPlayer(unknown)),
            (Mode::Authoritative(allocator), None) => allocator.check_room()?,
            (Mode::Rollback(rewinder), None) => rewinder.check_room(&self.store)?,
            (Mode::Predicting(_), None) => {}
        }
        let (archetype, blobs) = self.finish_row()?;
        let id = match (&mut self.mode, owner.zip(origin)) {
            (Mode::Authoritative(allocator), _) => {
                let id = allocator.allocate(&self.store, self.now);
                self.tracker.spawned(id.slot, self.now);
                let handed = owner.filter(|_| parent.is_none());
                (self.tracker.owner_changes).extend(handed.map(|owner| (id, Some(owner))));
                self.displace(id.slot);
                self.store.create(id).id
            }
            (Mode::Rollback(rewinder), _) => {
                let id = rewinder.next_id(&self.store, self.now);
                self.create_rewindable(id);
                id
            }
            (Mode::Predicting(local), owned) => {
                match owned.and_then(|(owner, origin)| provisional_id(local, owner, origin)) {
                    Some(id) => {
                        self.predicted.frozen.remove(&id);
                        self.overlay.create(id).id
                    }
                    None => return Ok(EntityId::default()),
                }
            }
        };
        if let Some(owner) = owner {
            *self.spawned_for.entry(owner).or_default() += 1;
        }
        self.store_row(id, archetype, blobs);
        Ok(id)
    }

    /// Before a slot is reused, moves its last entity to the overlay if the host's view still shows
    /// it.
    fn displace(&mut self, slot: Slot) {
        if let Some(old) = self.store.entries.get_mut(slot.index())
            && (old.history.at(self.tracker.shown)).is_some_and(|row| row.is_live())
        {
            std::mem::swap(&mut old.history, &mut self.overlay.create(old.id).history);
        }
    }

    /// Makes the open tick the one that the host's own view shows.
    pub(crate) fn show_open_tick(&mut self) {
        self.tracker.shown = self.now;
        self.prune_holders(self.now);
        self.note_pause();
        if !self.overlay.is_empty() {
            self.overlay.clear();
        }
    }
}
