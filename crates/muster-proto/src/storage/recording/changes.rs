//! Works out what a playback has spawned, changed and despawned since the game last asked.

use crate::base::ids::{EntityId, Slot};
use crate::base::rope::Rope;
use crate::schema::protocol::ComponentId;
use crate::storage::entity_table::{EntityTable, StoredEntity};
use crate::storage::loader::Loader;
use crate::world::VALUES;
use crate::world::changes::{Change, ChangedSet};
use crate::world::slot_set::SlotSet;

type SeenComponent = (ComponentId, Box<[i32]>, Option<Rope>);

/// An entity as it was when the game last asked.
struct SeenEntity {
    id: EntityId,
    components: Vec<SeenComponent>,
}

impl SeenEntity {
    fn of(entity: &StoredEntity, loader: &Loader) -> Self {
        let components = entity.components.iter().filter_map(|stored| {
            let id = loader.component_id(stored.component)?;
            Some((id, stored.lanes.clone(), stored.blob.clone()))
        });
        Self {
            id: entity.id,
            components: components.collect(),
        }
    }
}

/// Compares entities instead of following edits, so that a seek is reported like any other step.
#[derive(Default)]
pub(super) struct ChangeDetector {
    seen: Vec<Option<SeenEntity>>,
    /// The slots that have been loaded since the game last asked.
    pub loaded: SlotSet,
}

impl ChangeDetector {
    /// Makes the next [`take`](Self::take) compare every slot that the game has seen.
    pub fn mark_all(&mut self) {
        (0..self.seen.len() as u32).for_each(|slot| self.loaded.insert(Slot(slot)));
    }

    /// The changes since the last call.
    pub fn take(&mut self, table: &EntityTable, loader: &Loader) -> Vec<Change> {
        let mut changes = Vec::new();
        for slot in self.loaded.iter() {
            if self.seen.len() <= slot.index() {
                self.seen.resize_with(slot.index() + 1, || None);
            }
            let shown = |entity: &&StoredEntity| loader.world.store.live(entity.id).is_some();
            let now = (table.get(slot).filter(shown)).map(|entity| SeenEntity::of(entity, loader));
            let before = std::mem::replace(&mut self.seen[slot.index()], now);
            let (before, now) = (before.as_ref(), self.seen[slot.index()].as_ref());
            let [old, new] = [before, now].map(|seen| seen.map(|seen| seen.id));
            if slot == VALUES.slot {
                changes.extend(difference(before, now).map(Change::Values));
            } else if old == new {
                let changed = new.zip(difference(before, now));
                changes.extend(changed.map(|(id, set)| Change::Changed(id, set)));
            } else {
                changes.extend(old.map(Change::Despawned));
                changes.extend(new.map(Change::Spawned));
            }
        }
        self.loaded.clear();
        changes.sort_by_cached_key(|change| change.rank(|id| loader.world.depth(id)));
        changes
    }
}

fn difference(a: Option<&SeenEntity>, b: Option<&SeenEntity>) -> Option<ChangedSet> {
    let [a, b] = [a, b].map(|seen| seen.map_or(&[][..], |seen| &seen.components));
    let mut set = ChangedSet::default();
    for (ours, theirs) in [(a, b), (b, a)] {
        let differing = ours.iter().filter(|it| !theirs.contains(it));
        differing.for_each(|(id, ..)| set.insert(*id));
    }
    (!set.is_empty()).then_some(set)
}
