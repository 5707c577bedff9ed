//! Copies a host's world for a save, in time that follows what has changed since the last copy.
//!
//! A snapshot is a list of blocks that never change. The world keeps the last one, and the next
//! shares each block in which no entity has been written since.

use std::sync::{Arc, Mutex, PoisonError};

use super::World;
use super::slot_set::{Block, SlotSet};
use crate::base::ids::{EntityId, Slot};
use crate::base::rope::Rope;
use crate::schema::protocol::ComponentId;

/// The living entities of 64 slots. Each of the other lists has theirs end to end.
#[derive(Debug, Default)]
struct BlockCopy {
    /// Each with its number of components.
    entities: Vec<(EntityId, u16)>,
    components: Vec<ComponentCopy>,
    lanes: Vec<i32>,
    blobs: Vec<Rope>,
}

#[derive(Clone, Copy, Debug)]
struct ComponentCopy {
    id: ComponentId,
    lanes: u16,
    has_blob: bool,
}

impl BlockCopy {
    /// `scratch` grows to the largest block, so that each copy is allocated once.
    fn of(world: &World, block: Block, scratch: &mut Self) -> Self {
        let slots = block.slots(u64::MAX).map(Slot::index);
        for entry in slots.map_while(|index| world.store.entries.get(index)) {
            let Some(row) = entry.history.live() else {
                continue;
            };
            let archetype = &world.archetypes[row.archetype()];
            scratch
                .entities
                .push((entry.id, archetype.parts.len() as u16));
            scratch
                .components
                .extend(archetype.parts.iter().map(|part| ComponentCopy {
                    id: part.component,
                    lanes: part.lanes as u16,
                    has_blob: part.blob.is_some(),
                }));
            scratch
                .lanes
                .extend_from_slice(&row.lanes[..archetype.plan.lanes]);
            let blobs = row.blobs.iter().flat_map(|blobs| blobs.iter());
            scratch.blobs.extend(blobs.map(|blob| blob.bits.clone()));
        }
        Self {
            entities: scratch.entities.drain(..).collect(),
            components: scratch.components.drain(..).collect(),
            lanes: scratch.lanes.drain(..).collect(),
            blobs: scratch.blobs.drain(..).collect(),
        }
    }
}

/// One component of an entity in a snapshot.
pub(crate) struct CopiedComponent<'a> {
    pub id: ComponentId,
    pub lanes: &'a [i32],
    pub blob: Option<&'a Rope>,
}

/// Every living entity at one moment. Another thread may read it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Snapshot(Vec<Arc<BlockCopy>>);

impl Snapshot {
    /// Visits the entities in the order of their slots.
    pub fn for_each(&self, mut visit: impl FnMut(EntityId, &[CopiedComponent<'_>])) {
        let mut copied = Vec::new();
        for block in &self.0 {
            let (mut components, mut blobs) = (block.components.iter(), block.blobs.iter());
            let mut rest = &block.lanes[..];
            for &(id, count) in &block.entities {
                copied.clear();
                copied.extend(
                    components
                        .by_ref()
                        .take(count.into())
                        .map(|it| CopiedComponent {
                            id: it.id,
                            lanes: rest.split_off(..usize::from(it.lanes)).unwrap_or_default(),
                            blob: it.has_blob.then(|| blobs.next()).flatten(),
                        }),
                );
                visit(id, &copied);
            }
        }
    }
}

/// The last snapshot, once there has been one, and the slots that have been written since.
#[derive(Debug, Default)]
pub(crate) struct Snapshots(Mutex<Option<(Snapshot, SlotSet)>>);

impl Snapshots {
    /// Takes what a tick has `touched`, before the tracker forgets it.
    #[inline]
    pub fn note(&mut self, touched: &SlotSet) {
        if let Some((_, written)) = self.0.get_mut().unwrap_or_else(PoisonError::into_inner) {
            written.extend(touched);
        }
    }
}

impl World {
    /// A host's world as it is now.
    pub(crate) fn snapshot(&self) -> Snapshot {
        let mut last = self
            .snapshots
            .0
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        let (Snapshot(blocks), written) = last.get_or_insert_default();
        let mut scratch = BlockCopy::default();
        let mut copy = |block| Arc::new(BlockCopy::of(self, block, &mut scratch));
        written.extend(&self.tracker.touched);
        for (block, _) in written.blocks() {
            if let Some(stale) = blocks.get_mut(block.index()) {
                *stale = copy(block);
            }
        }
        written.clear();
        let new = blocks.len()..self.store.entries.len().div_ceil(64);
        blocks.extend(new.map(|index| copy(Block(index as u32))));
        Snapshot(blocks.clone())
    }
}
