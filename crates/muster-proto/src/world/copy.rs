//! Entities apart from any world, as a rollback game sends, records and compares them.

use super::World;
use super::blob::Blob;
use crate::base::ids::{EntityId, Slot, TickNumber};
use crate::base::rope::Rope;
use crate::schema::protocol::ComponentId;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ComponentCopy {
    pub id: ComponentId,
    pub lanes: Box<[i32]>,
    pub blob: Option<Rope>,
}

/// What one slot holds. Lists of these are in the order of their slots.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum SlotCopy {
    Empty(Slot),
    /// With its components in the order of their ids.
    Entity(EntityId, Vec<ComponentCopy>),
}

impl SlotCopy {
    pub fn slot(&self) -> Slot {
        match self {
            Self::Empty(slot) | Self::Entity(EntityId { slot, .. }, _) => *slot,
        }
    }
}

impl World {
    /// What a slot held at a recent tick.
    pub(crate) fn copy_at(&self, slot: Slot, tick: TickNumber) -> SlotCopy {
        let Some((id, row)) = self.row_at(slot, tick) else {
            return SlotCopy::Empty(slot);
        };
        let parts = self.archetypes[row.archetype()].parts.iter();
        let components = parts.map(|part| ComponentCopy {
            id: part.component,
            lanes: row.lanes[part.at..][..part.lanes].into(),
            blob: row.blob_of(part).map(|it| it.bits.clone()),
        });
        SlotCopy::Entity(id, components.collect())
    }

    /// Every entity that lived at a recent tick.
    pub(crate) fn copy_all_at(&self, tick: TickNumber) -> Vec<SlotCopy> {
        let slots = (0..self.store.entries.len() as u32).map(Slot);
        let copies = slots.map(|slot| self.copy_at(slot, tick));
        copies
            .filter(|it| matches!(it, SlotCopy::Entity(..)))
            .collect()
    }

    /// Makes a slot hold what `copy` does, from the open tick on.
    pub(crate) fn paste(&mut self, copy: &SlotCopy) {
        let SlotCopy::Entity(id, components) = copy else {
            return self.unload(copy.slot(), None, self.now);
        };
        self.unload(id.slot, Some(*id), self.now);
        self.builder.clear();
        for it in components {
            let blob = it.blob.clone().map(|bits| Blob::new(bits, self.now));
            self.builder.add_raw(it.id, &it.lanes, blob);
        }
        self.load_or_warn(*id);
    }

    /// Loading allows far more sets of components than any rules can make.
    pub(super) fn load_or_warn(&mut self, id: EntityId) {
        if let Err(error) = self.load(id, self.now) {
            tracing::warn!("entity {id} is lost: {error}");
        }
    }
}
