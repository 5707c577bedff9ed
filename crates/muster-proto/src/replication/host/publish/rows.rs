//! Makes the *published* rows, which guests who do not predict an entity are sent of it.
//!
//! In a published row a field with a tolerance is a curve, and a component with a highest rate
//! keeps its old value until its next turn.

use std::array::from_fn;
use std::sync::Arc;

use super::curve_fit::{self, ExactLanes};
use crate::base::ids::{Slot, TickNumber};
use crate::replication::entity_flags::EntityFlags;
use crate::replication::threads::Threads;
use crate::schema::protocol::{AudienceMask, Registry};
use crate::world::archetype::{ArchetypeId, Archetypes};
use crate::world::blob::{Blob, Blobs};
use crate::world::history::{History, Stamp};
use crate::world::slot_set::{Block, Mask, SlotSet};
use crate::world::store::StoreEntry;
use crate::world::tracker::SlotChanges;
use crate::world::{World, curve};

/// Fewer blocks than this are not worth waking another thread for.
const MIN_JOB: usize = 4;
/// How many entities ahead rows are prefetched.
const LOOK_AHEAD: usize = 6;

/// What an update did to the entities of one block.
#[derive(Clone, Copy, Debug)]
struct BlockUpdate {
    changed: [AudienceMask; 64],
    active: Mask,
}

#[derive(Debug, Default)]
pub(super) struct PublishedRows {
    /// Entities whose published row can change in a tick that does not touch them: a curve runs
    /// on, or a value waits for its turn.
    active: SlotSet,
    updated: SlotSet,
    /// By block.
    updates: Vec<BlockUpdate>,
    /// One row for each thread.
    scratch: Vec<Vec<i32>>,
}

impl PublishedRows {
    /// The entities that the last update visited.
    pub fn updated(&self) -> &SlotSet {
        &self.updated
    }

    /// The audiences of the components that changed in one of those.
    #[inline]
    pub fn changed_audiences(&self, slot: Slot) -> AudienceMask {
        self.updates[slot.block().index()].changed[slot.index() % 64]
    }

    /// Brings the world's published rows up to the open tick. The components of the `refreshed`
    /// entities do not wait for their turn.
    pub fn update(
        &mut self,
        world: &mut World,
        flags: &EntityFlags,
        refreshed: &SlotSet,
        threads: &Threads,
    ) {
        self.updated.clear();
        self.updated.extend(&self.active);
        for (block, mask) in world.tracker.touched.shared(&flags.published) {
            self.updated.add(block, mask);
        }
        let Some((last, _)) = self.updated.blocks().last() else {
            return;
        };
        let (blocks, histories) = (last.index() + 1, &mut world.store.published);
        let none = BlockUpdate {
            changed: [AudienceMask::NONE; 64],
            active: 0,
        };
        self.updates.resize(self.updates.len().max(blocks), none);
        histories.resize_with(histories.len().max(blocks * 64), History::default);
        self.scratch.resize_with(threads.count(), Vec::new);
        let exact = ExactRows {
            archetypes: &world.archetypes,
            registry: &world.registry,
            entries: &world.store.entries,
            changes: &world.tracker.slots,
            refreshed,
            tick: world.now,
        };
        let (due, size) = (&self.updated, threads.job_size(blocks, MIN_JOB));
        let jobs = (histories.chunks_mut(size * 64)).zip(self.updates[..blocks].chunks_mut(size));
        threads.run(self.scratch.iter_mut(), jobs.enumerate(), |row, jobs| {
            for (job, (histories, updates)) in jobs {
                for (index, update) in updates.iter_mut().enumerate() {
                    let block = Block((job * size + index) as u32);
                    let histories = &mut histories[index * 64..];
                    exact.publish_block(block, due.mask(block), histories, update, row);
                }
            }
        });
        for (block, mask) in self.updated.blocks() {
            self.active.subtract(block, mask);
            self.active.add(block, self.updates[block.index()].active);
        }
    }
}

/// The parts of the world that threads read while they write published rows.
struct ExactRows<'a> {
    archetypes: &'a Archetypes,
    registry: &'a Registry,
    entries: &'a [StoreEntry],
    changes: &'a [SlotChanges],
    refreshed: &'a SlotSet,
    tick: TickNumber,
}

impl ExactRows<'_> {
    /// `histories` are the published ones, from the block's first slot on.
    fn publish_block(
        &self,
        block: Block,
        due: Mask,
        histories: &mut [History],
        update: &mut BlockUpdate,
        row: &mut Vec<i32>,
    ) {
        update.active = 0;
        for slot in block.slots(due) {
            let (index, entry) = (slot.index() % 64, &self.entries[slot.index()]);
            let later = self.entries.get(slot.index() + LOOK_AHEAD);
            if let Some((entry, history)) = later.zip(histories.get(index + LOOK_AHEAD)) {
                entry.history.prefetch(0);
                history.prefetch(0);
            }
            let changes = self.changes[slot.index()];
            let (changed, is_active) = self.publish(entry, &mut histories[index], changes, row);
            update.changed[index] = changed;
            update.active |= u64::from(is_active) * slot.bit();
        }
    }

    /// Gives the audiences of the components that changed, and whether the entity is still active.
    #[inline]
    fn publish(
        &self,
        entry: &StoreEntry,
        published: &mut History,
        changes: SlotChanges,
        row: &mut Vec<i32>,
    ) -> (AudienceMask, bool) {
        let (tick, keep) = (self.tick, self.tick - self.registry.horizon());
        let Some(exact) = entry.history.live() else {
            published.put(Stamp::new(tick, ArchetypeId::GONE), &[], None, keep);
            return (changes.touched, false);
        };
        let exact_archetype = &self.archetypes[exact.archetype()];
        let Some(archetype_id) = exact_archetype.published else {
            published.clear();
            return (changes.touched, false);
        };
        let archetype = &self.archetypes[archetype_id];
        let old = published.live().filter(|_| changes.since < tick);
        row.clear();
        match old {
            Some(old) => row.extend_from_slice(&old.lanes[..archetype.plan.lanes]),
            None => row.resize(archetype.plan.lanes, 0),
        }
        let (mut changed, mut is_active) = (AudienceMask::ALL.when(old.is_none()), false);
        let mut blobs: Blobs = old.unwrap_or(exact).blobs.clone();
        for (exact_part, part) in exact_archetype.parts.iter().zip(&archetype.parts) {
            let component = self.registry.component(part.component);
            let now = &exact.lanes[exact_part.at..][..exact_part.lanes];
            let lanes = &mut row[part.at..][..part.lanes];
            let has_turn = old.is_none()
                || component.interval == 1
                || (tick.0 + u64::from(entry.id.slot.0)).is_multiple_of(component.interval)
                || self.refreshed.contains(entry.id.slot);
            let mut differs = false;
            let fields = component.smooth.held.iter().chain(&component.smooth.moving);
            let own = fields.filter(|field| field.place.at < now.len());
            for lane in own.flat_map(|field| field.place.range()) {
                differs |= lanes[lane] != now[lane];
                lanes[lane] = if has_turn { now[lane] } else { lanes[lane] };
            }
            if component.is_sampled && has_turn && (differs || old.is_none()) {
                lanes[now.len()] = tick.0 as i32;
            }
            for each in &component.smooth.curves {
                let is_off =
                    old.is_none() || !curve_fit::is_within_tolerance(each, lanes, now, tick);
                if is_off && has_turn {
                    let earlier = from_fn(|back| {
                        let row = entry.history.at(tick - (back as u64 + 1));
                        let row = row.filter(|&row| self.archetypes.is_continuous(row, exact))?;
                        self.archetypes.lanes(row, part.component)
                    });
                    let exact = ExactLanes { tick, now, earlier };
                    curve_fit::fit(each, &exact, old.is_some(), lanes);
                }
                differs |= is_off;
                is_active |= !curve::is_still(each, lanes);
            }
            if let (Some((index, _)), Some(new), Some(all)) =
                (part.blob, exact.blob_of(exact_part), &mut blobs)
                && match component.interval {
                    1 => all[index].changed != new.changed,
                    _ => old.is_none() || all[index].bits != new.bits,
                }
            {
                differs = true;
                if has_turn {
                    // A blob that had to wait for its turn is new to its viewers only now.
                    Arc::make_mut(all)[index] = Blob {
                        changed: tick,
                        ..new.clone()
                    };
                }
            }
            changed |= part.audience.when(differs && has_turn);
            is_active |= differs && !has_turn;
        }
        if changed != AudienceMask::NONE {
            published.put(Stamp::new(tick, archetype_id), row, blobs, keep);
        }
        (changed, is_active)
    }
}
