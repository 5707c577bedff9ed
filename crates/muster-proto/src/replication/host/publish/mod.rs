//! Works out, once for all guests, what a tick changed and which audiences must receive it.

mod curve_fit;
mod rows;

use crate::base::ids::{EntityId, Slot};
use crate::replication::dirty_set::DirtySet;
use crate::replication::entity_flags::EntityFlags;
use crate::replication::interest::FogOfWar;
use crate::replication::journal::Journals;
use crate::replication::threads::Threads;
use crate::schema::protocol::AudienceMask;
use crate::world::World;
use crate::world::effects::{RaisedEffect, Witnesses};
use crate::world::slot_set::SlotSet;
use rows::PublishedRows;

#[derive(Debug, Default)]
pub(super) struct Publisher {
    since_last_send: DirtySet,
    /// Kept apart only if `since_last_send` covers more than one tick.
    last_tick: Option<DirtySet>,
    flags: EntityFlags,
    rows: PublishedRows,
    journals: Journals,
    fog: FogOfWar,
    /// Entities whose components have a turn in every tick until the next send.
    refreshed: SlotSet,
    /// Since the last send. Those from `first_of_tick` on are the last tick's.
    effects: Vec<RaisedEffect>,
    first_of_tick: usize,
    /// Scratch.
    subtree: Vec<EntityId>,
}

impl Publisher {
    /// What has changed since guests were last sent their views.
    pub fn since_last_send(&self) -> &DirtySet {
        &self.since_last_send
    }

    /// What changed in the last tick. Heirs and the host's own players follow every tick.
    pub fn last_tick(&self) -> &DirtySet {
        self.last_tick.as_ref().unwrap_or(&self.since_last_send)
    }

    pub fn flags(&self) -> &EntityFlags {
        &self.flags
    }

    pub fn journals(&self) -> &Journals {
        &self.journals
    }

    /// Views are about to be sent the tick that has just been published.
    #[inline]
    pub fn begin_send(&mut self, world: &World) {
        self.journals.commit(world);
    }

    pub fn refreshed(&self) -> &SlotSet {
        &self.refreshed
    }

    /// The effects since guests were last sent their views.
    pub fn effects(&self) -> &[RaisedEffect] {
        &self.effects
    }

    pub fn effects_of_last_tick(&self) -> &[RaisedEffect] {
        &self.effects[self.first_of_tick..]
    }

    /// Guests have been sent their views. At the next send, the `stale` entities' published rows
    /// are to hold their newest values.
    pub fn mark_sent(&mut self, stale: impl Iterator<Item = Slot>) {
        self.since_last_send.clear();
        self.effects.clear();
        self.refreshed.clear();
        stale.for_each(|slot| self.refreshed.insert(slot));
    }

    /// Takes the open tick's changes from the world. `is_sent_alone` says that this tick is about
    /// to be sent, and that the one before it was.
    pub fn publish(&mut self, world: &mut World, threads: &Threads, is_sent_alone: bool) {
        self.fog.update(world);
        self.since_last_send.grow_to(world.store.entries.len());
        if is_sent_alone {
            self.last_tick = None;
        } else {
            let dirty = self.last_tick.get_or_insert_default();
            dirty.clear();
            dirty.add_tick(&world.tracker);
        }
        self.refresh_restructured(world);
        self.take_effects(world);
        (self.rows).update(world, &self.flags, &self.refreshed, threads);
        world.snapshots.note(&world.tracker.touched);
        self.since_last_send.add_tick(&world.tracker);
        world.tracker.touched.extend(self.rows.updated());
        for (block, mask) in world.tracker.touched.shared(&self.flags.with_blobs) {
            (block.slots(mask)).for_each(|slot| self.journals.note(world, slot));
        }
        self.journals.sweep(world);
        let (tracker, dirty) = (&mut world.tracker, &mut self.since_last_send);
        for (block, mask) in tracker.touched.blocks() {
            let updated = self.rows.updated().mask(block);
            let (per_viewer, mut public) = (self.flags.per_viewer.mask(block), 0);
            for slot in block.slots(mask) {
                let exact = std::mem::take(&mut tracker.slots[slot.index()].touched);
                let published = match updated & slot.bit() {
                    0 => exact,
                    _ => self.rows.changed_audiences(slot),
                };
                public |= u64::from(published.meets(AudienceMask::EVERYONE)) * slot.bit();
                if per_viewer & slot.bit() != 0 {
                    dirty.add_audiences(slot, exact, published);
                }
            }
            dirty.public.add(block, public);
            dirty.private.add(block, mask & per_viewer);
        }
        tracker.touched.clear();
        tracker.restructured.clear();
        tracker.vacated.clear();
        tracker.detached.clear();
    }

    /// The rules may have hidden an entity after they raised its effect, so its witnesses are
    /// those at the end of the tick, if it has lived that long.
    fn take_effects(&mut self, world: &mut World) {
        self.first_of_tick = self.effects.len();
        self.effects.append(&mut world.effects);
        for effect in &mut self.effects[self.first_of_tick..] {
            if let Some(witnesses) = Witnesses::of(world, effect.occurrence.entity) {
                effect.witnesses = witnesses;
            }
        }
    }

    /// Refreshes the flags of each restructured entity, and marks it and its descendants dirty.
    fn refresh_restructured(&mut self, world: &World) {
        self.flags.grow_to(world.store.entries.len());
        for slot in world.tracker.restructured.iter() {
            self.subtree.clear();
            (world.relations).subtree(world.store.entries[slot.index()].id, &mut self.subtree);
            for dirty in std::iter::once(&mut self.since_last_send).chain(&mut self.last_tick) {
                (self.subtree.iter()).for_each(|id| dirty.restructured.insert(id.slot));
            }
            // Whoever was sent exact rows may get published ones now, which must be no older.
            for EntityId { slot, .. } in &self.subtree {
                let is_sampled_anew = world.tracker.slots[slot.index()].since == world.now;
                if self.flags.throttled.contains(*slot) && !is_sampled_anew {
                    self.refreshed.insert(*slot);
                }
            }
            self.flags.refresh(world, slot);
        }
    }
}
