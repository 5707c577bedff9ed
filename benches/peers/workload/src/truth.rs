//! The authoritative copy that clients are checked against.

use std::collections::BTreeMap;

use muster_motion::{BodyId, Pose, Stage, State};

/// An edit to the server's store. Slots are small integers, reused after a despawn.
#[derive(Clone, Copy, Debug)]
pub enum Change {
    Spawn { slot: usize, state: State },
    Update { slot: usize, old: State, new: State },
    Despawn { slot: usize },
}

/// The authoritative state and the changes made to it since they were last taken.
#[derive(Default)]
pub(crate) struct Truth {
    entities: BTreeMap<BodyId, (usize, State)>,
    free_slots: Vec<usize>,
    pub changes: Vec<Change>,
}

impl Stage for Truth {
    fn set(&mut self, id: BodyId, pose: Pose) {
        let new = State::from(pose);
        if let Some((slot, state)) = self.entities.get_mut(&id) {
            let (slot, old) = (*slot, std::mem::replace(state, new));
            if old != new {
                self.changes.push(Change::Update { slot, old, new });
            }
        } else {
            let slot = self.free_slots.pop().unwrap_or(self.entities.len());
            self.entities.insert(id, (slot, new));
            self.changes.push(Change::Spawn { slot, state: new });
        }
    }

    fn remove(&mut self, id: BodyId) {
        if let Some((slot, _)) = self.entities.remove(&id) {
            self.free_slots.push(slot);
            self.changes.push(Change::Despawn { slot });
        }
    }
}

impl Truth {
    pub fn len(&self) -> usize {
        self.entities.len()
    }

    pub fn sorted_states(&self) -> Vec<Option<State>> {
        let mut states: Vec<_> = self.entities.values().map(|entry| Some(entry.1)).collect();
        states.sort_unstable();
        states
    }
}
