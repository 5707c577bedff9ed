//! Lets the world of a rollback game go back to a recent tick, at a cost that follows what changed.
//!
//! The entities' histories are the saved states, so going back only drops their newest rows. Ids
//! follow from the tick and from which slots are in use, so the allocator has nothing to restore.

use std::collections::{BTreeMap, VecDeque};
use std::mem;
use std::sync::Arc;

use super::history::{Row, Stamp};
use super::relations::RelationKeys;
use super::rewinder::{Rewinder, Spawner};
use super::slot_set::SlotSet;
use super::store::StoreEntry;
use super::{HostWorld, Mode, VALUES, World};
use crate::base::ids::{EntityId, Slot, TickNumber};
use crate::schema::protocol::{AudienceMask, Registry};

/// What some ticks wrote.
#[derive(Debug, Default)]
pub(crate) struct Written {
    pub touched: SlotSet,
    /// Those of them in which more than values changed.
    pub restructured: SlotSet,
}

impl Written {
    pub fn extend(&mut self, other: &Self) {
        self.touched.extend(&other.touched);
        self.restructured.extend(&other.restructured);
    }

    pub fn clear(&mut self) {
        self.touched.clear();
        self.restructured.clear();
    }
}

impl HostWorld {
    /// An empty world of a rollback game, with the tick `now` open.
    pub(crate) fn rewindable(
        registry: Arc<Registry>,
        spawner: Spawner,
        max_entities: usize,
        now: TickNumber,
    ) -> Self {
        let rewinder = Rewinder {
            spawner,
            max_entities,
            live: 0,
            vacant: SlotSet::default(),
            displaced: BTreeMap::new(),
            displacements: VecDeque::new(),
        };
        let mut world = World::new(registry, Mode::Rollback(rewinder.into()), now);
        let loaded = world.load(VALUES, now);
        debug_assert!(loaded.is_ok(), "an empty world has room");
        Self(world)
    }
}

/// These are for a world that [`HostWorld::rewindable`] made.
impl World {
    pub(crate) fn max_entities(&self) -> usize {
        self.mode.rewinder().map_or(0, |it| it.max_entities)
    }

    /// Makes an empty entry for `id`, and sets aside what its slot held.
    pub(super) fn create_rewindable(&mut self, id: EntityId) {
        let Mode::Rollback(rewinder) = &mut self.mode else {
            return;
        };
        (self.store.entries.len()..id.slot.index())
            .for_each(|it| rewinder.vacant.insert(Slot(it as u32)));
        rewinder.vacant.remove(id.slot);
        let key = (id.slot, self.now);
        if let Some(old) = self.store.entries.get_mut(id.slot.index())
            && (old.history.at(self.now - 1)).is_some()
        {
            rewinder.displaced.insert(key, mem::take(old));
            rewinder.displacements.push_back(key);
        }
        self.tracker.spawned(id.slot, self.now);
        self.store.create(id);
    }

    /// Ends the open tick, and moves what it wrote to `written`.
    pub(crate) fn end_rewindable_tick(&mut self, written: &mut Written) {
        let (tracker, Mode::Rollback(rewinder)) = (&mut self.tracker, &mut self.mode) else {
            return;
        };
        let is_empty = |slot: &Slot| self.store.entries[slot.index()].history.live().is_none();
        (tracker.vacated.iter().filter(is_empty)).for_each(|slot| rewinder.vacant.insert(slot));
        let oldest = self.now - tracker.depth();
        while let Some(key) = rewinder.displacements.pop_front_if(|it| it.1 < oldest) {
            rewinder.displaced.remove(&key);
        }
        self.snapshots.note(&tracker.touched);
        written.clear();
        mem::swap(&mut written.touched, &mut tracker.touched);
        mem::swap(&mut written.restructured, &mut tracker.restructured);
        tracker.vacated.clear();
        tracker.detached.clear();
        tracker.owner_changes.clear();
        self.spawned_for.clear();
        self.show_open_tick();
    }

    /// The entity that lived in a slot at a recent tick, and its row.
    #[inline]
    pub(crate) fn row_at(&self, slot: Slot, tick: TickNumber) -> Option<(EntityId, Row<'_>)> {
        let entry = self.store.at(slot)?;
        let found = (entry.history.at(tick).map(|row| (entry.id, row))).or_else(|| {
            let later = (slot, tick + 1)..=(slot, TickNumber(u64::MAX));
            let (_, entry) = self.mode.rewinder()?.displaced.range(later).next()?;
            Some((entry.id, entry.history.at(tick)?))
        });
        found.filter(|(_, row)| row.is_live())
    }

    /// Goes back to the end of `tick`. `since` is all that later ticks wrote.
    pub(crate) fn rewind(&mut self, tick: TickNumber, since: &Written) {
        let Mode::Rollback(rewinder) = &mut self.mode else {
            return;
        };
        let (entries, unrelated) = (&mut self.store.entries, RelationKeys::default());
        for slot in since.restructured.iter() {
            let StoreEntry { id, history } = &entries[slot.index()];
            rewinder.count(slot, history.live().is_some(), false);
            (self.relations).relink(
                *id,
                RelationKeys::of(&self.archetypes, history.live()),
                unrelated,
            );
        }
        while let Some(key) = rewinder.displacements.pop_back_if(|it| it.1 > tick) {
            entries[key.0.index()] = rewinder.displaced.remove(&key).unwrap_or_default();
        }
        (since.touched.iter()).for_each(|slot| entries[slot.index()].history.rewind(tick));
        for slot in since.restructured.iter() {
            let StoreEntry { id, history } = &entries[slot.index()];
            let row = history.live();
            rewinder.count(slot, false, row.is_some());
            rewinder.vacant.set(slot, row.is_none());
            (self.relations).relink(*id, unrelated, RelationKeys::of(&self.archetypes, row));
            if let Some(row) = row {
                (self.holders).note(slot.index(), &self.archetypes[row.archetype()], false);
            }
        }
        self.loaded_states.clear();
        self.now = tick;
    }

    /// Takes on what the same tick has `written` in `other`, which was like this world before it.
    pub(crate) fn follow(&mut self, other: &Self, written: &Written) {
        let now = self.now;
        for slot in written.touched.iter() {
            let new = other.row_at(slot, now);
            if let Some((id, row)) = new.filter(|_| !written.restructured.contains(slot))
                && let Some(entry) = self.store.get_mut(id)
                && let Some(archetype) = entry.history.live().map(Row::archetype)
            {
                let keep = self.tracker.touch(slot, AudienceMask::ALL, now);
                let lanes = &row.lanes[..self.archetypes[archetype].plan.lanes];
                (entry.history).put(Stamp::new(now, archetype), lanes, row.blobs.clone(), keep);
                continue;
            }
            self.unload(slot, new.map(|it| it.0), now);
            if let Some((id, row)) = new {
                (self.builder).load(&other.archetypes, &other.registry, row, now);
                self.load_or_warn(id);
            }
        }
        self.loaded_states.clear();
    }
}
