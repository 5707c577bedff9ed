//! What the world of a rollback game keeps in place of an allocator of ids.

use std::collections::{BTreeMap, VecDeque};

use super::history::History;
use super::slot_set::SlotSet;
use super::store::{Store, StoreEntry};
use super::{MAX_ENTITIES, VALUES, WorldError};
use crate::base::ids::{EntityId, Generation, Slot, TickNumber};

/// Who spawns in a world. Each has ids of its own.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Spawner {
    /// The host's game, between ticks.
    Host,
    Rules,
}

#[derive(Debug)]
pub(crate) struct Rewinder {
    pub(super) spawner: Spawner,
    pub(super) max_entities: usize,
    pub(super) live: usize,
    /// The slots of the store that were empty when the last tick ended, and still are.
    pub(super) vacant: SlotSet,
    /// Despawned entities whose slots were given to others, and in which tick.
    pub(super) displaced: BTreeMap<(Slot, TickNumber), StoreEntry>,
    /// Their keys, oldest first.
    pub(super) displacements: VecDeque<(Slot, TickNumber)>,
}

impl Rewinder {
    pub fn displaced(&self) -> impl Iterator<Item = &History> {
        self.displaced.values().map(|it| &it.history)
    }

    pub fn check_room(&self, store: &Store) -> Result<(), WorldError> {
        (self.live < self.max_entities && self.next_slot(store).index() <= MAX_ENTITIES)
            .then_some(())
            .ok_or(WorldError::TooManyEntities(self.max_entities))
    }

    fn next_slot(&self, store: &Store) -> Slot {
        (self.vacant.iter().next()).unwrap_or(Slot(store.entries.len() as u32))
    }

    /// A slot is given out at most once in a tick, so the tick tells its entities apart.
    pub fn next_id(&self, store: &Store, now: TickNumber) -> EntityId {
        EntityId {
            slot: self.next_slot(store),
            generation: Generation((2 * now.0 + self.spawner as u64) as u32),
        }
    }

    /// Follows a slot's entity as it comes or goes.
    pub fn count(&mut self, slot: Slot, was_live: bool, is_live: bool) {
        if slot != VALUES.slot {
            self.live = self.live + usize::from(is_live) - usize::from(was_live);
        }
    }
}
