//! Works out what a playback has spawned, changed and despawned since the game last asked.

use crate::base::ids::{EntityId, Slot};
use crate::world::changes::{Change, ChangedSet};
use crate::world::copy::{ComponentCopy, SlotCopy};
use crate::world::slot_set::SlotSet;
use crate::world::{VALUES, World};

/// An entity as it was when the game last asked.
type SeenEntity = (EntityId, Vec<ComponentCopy>);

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
    pub fn take(&mut self, world: &World) -> Vec<Change> {
        let mut changes = Vec::new();
        for slot in self.loaded.iter() {
            if self.seen.len() <= slot.index() {
                self.seen.resize_with(slot.index() + 1, || None);
            }
            let now = match world.copy_at(slot, world.now) {
                SlotCopy::Entity(id, components) => Some((id, components)),
                SlotCopy::Empty(_) => None,
            };
            let before = std::mem::replace(&mut self.seen[slot.index()], now);
            let (before, now) = (before.as_ref(), self.seen[slot.index()].as_ref());
            let [old, new] = [before, now].map(|seen| seen.map(|seen| seen.0));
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
        changes.sort_by_cached_key(|change| change.rank(|id| world.depth(id)));
        changes
    }
}

fn difference(a: Option<&SeenEntity>, b: Option<&SeenEntity>) -> Option<ChangedSet> {
    let [a, b] = [a, b].map(|seen| seen.map_or(&[][..], |seen| &seen.1));
    let mut set = ChangedSet::default();
    for (ours, theirs) in [(a, b), (b, a)] {
        let differing = ours.iter().filter(|it| !theirs.contains(it));
        differing.for_each(|it| set.insert(it.id));
    }
    (!set.is_empty()).then_some(set)
}
