//! Tracks what the rules have written in the open tick, and how much history that must keep.

use std::ops::RangeInclusive;

use super::changes::ChangedSet;
use super::slot_set::SlotSet;
use crate::base::ids::{EntityId, PlayerId, Slot, TickNumber};
use crate::schema::protocol::{AudienceMask, Registry};

/// What the host tracks for one slot.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct SlotChanges {
    /// The tick of the entity's last change of structure. No older row can be a baseline.
    pub since: TickNumber,
    /// The audiences of the components that the open tick changed.
    pub touched: AudienceMask,
    /// Whether its exact rows serve as baselines, and so are kept for longer.
    pub deep: bool,
    /// The slot that the rules wrote [`LOOK_AHEAD`] writes after they last wrote this one.
    written_later: Slot,
}

/// How many writes ahead of the rules an entity's rows are prefetched.
const LOOK_AHEAD: usize = 6;

#[derive(Debug)]
pub(crate) struct ChangeTracker {
    pub slots: Vec<SlotChanges>,
    /// The tick in which each slot was last given out.
    spawn_ticks: Vec<TickNumber>,
    /// A ring of the slots that were written last, and the index of the newest.
    recent: ([Slot; LOOK_AHEAD], usize),
    /// Slots that the open tick changed in any way.
    pub touched: SlotSet,
    /// Of those, the ones that were spawned or despawned, or whose components, parent, owner or
    /// audiences changed.
    pub restructured: SlotSet,
    /// Of those, the ones whose entity was despawned.
    pub vacated: SlotSet,
    /// Each child that left a parent, with that parent's slot.
    pub detached: Vec<(Slot, Slot)>,
    /// Entities whose owner changed, each with its new owner.
    pub owner_changes: Vec<(EntityId, Option<PlayerId>)>,
    /// The ticks of history that baselines and lag compensation have needed so far. It starts low,
    /// because short rings use the cache better.
    depth: u64,
    /// The limits on `depth`: what the host's own view needs, and the horizon.
    depths: RangeInclusive<u64>,
    /// Whether heirs are sent the exact rows of every entity, which then all serve as baselines.
    pub has_heirs: bool,
    /// The last tick that has ended, which the host's own players are shown.
    pub shown: TickNumber,
    /// The component types that the rules have ever predicted. On a guest nothing else is tracked.
    pub predicted: ChangedSet,
}

impl ChangeTracker {
    pub fn new(registry: &Registry) -> Self {
        Self {
            slots: vec![SlotChanges::default()],
            spawn_ticks: Vec::new(),
            recent: Default::default(),
            touched: SlotSet::default(),
            restructured: SlotSet::default(),
            vacated: SlotSet::default(),
            detached: Vec::new(),
            owner_changes: Vec::new(),
            depth: registry.send_interval() + 1,
            depths: registry.send_interval() + 1..=registry.horizon(),
            has_heirs: false,
            shown: TickNumber(0),
            predicted: ChangedSet::default(),
        }
    }

    /// Makes room for the first `count` slots.
    pub fn grow_to(&mut self, count: usize) {
        (self.slots).resize(self.slots.len().max(count), SlotChanges::default());
    }

    /// Records that a slot has been given to a new entity.
    pub fn spawned(&mut self, slot: Slot, now: TickNumber) {
        self.grow_to(slot.index() + 1);
        self.spawn_ticks.resize(self.slots.len(), TickNumber(0));
        self.spawn_ticks[slot.index()] = now;
    }

    /// The tick in which this host spawned a slot's entity, or zero if it inherited the entity.
    pub fn spawned_at(&self, slot: Slot) -> TickNumber {
        (self.spawn_ticks.get(slot.index()).copied()).unwrap_or_default()
    }

    /// Records a write, and returns a slot that is likely to be written soon. Rules visit entities
    /// in much the same order each tick.
    #[inline(always)]
    pub fn predict_next_write(&mut self, slot: Slot) -> Option<Slot> {
        let (recent, newest) = &mut self.recent;
        let written_later = self.slots.get(slot.index())?.written_later;
        if recent[*newest] == slot {
            return None;
        }
        *newest = match *newest + 1 {
            LOOK_AHEAD.. => 0,
            next => next,
        };
        let earlier = std::mem::replace(&mut recent[*newest], slot);
        self.slots.get_mut(earlier.index())?.written_later = slot;
        crate::base::prefetch::prefetch_at(&self.slots, written_later.index());
        Some(written_later)
    }

    /// Records a change of value, and returns the oldest tick whose row the entity must keep.
    #[inline(always)]
    pub fn touch(&mut self, slot: Slot, audience: AudienceMask, now: TickNumber) -> TickNumber {
        self.touched.insert(slot);
        let changes = &mut self.slots[slot.index()];
        changes.touched |= audience;
        now - match changes.deep | self.has_heirs {
            true => self.depth,
            false => *self.depths.start(),
        }
    }

    /// The ticks of history that are kept of entities whose exact rows serve as baselines.
    pub fn depth(&self) -> u64 {
        self.depth
    }

    /// Keeps at least this many ticks from now on, up to the horizon.
    pub fn deepen(&mut self, ticks: u64) {
        self.depth = self.depth.max(ticks.min(*self.depths.end()));
    }

    /// Keeps just so many ticks of every entity, in a world that has no baselines.
    pub fn keep(&mut self, ticks: u64) {
        (self.depth, self.depths) = (ticks, ticks..=ticks);
    }

    /// Records a change of structure, and returns the oldest tick whose row the entity must keep.
    pub fn restructure(&mut self, slot: Slot, deep: bool, now: TickNumber) -> TickNumber {
        self.restructured.insert(slot);
        self.slots[slot.index()] = SlotChanges {
            since: now,
            touched: AudienceMask::ALL,
            deep,
            ..self.slots[slot.index()]
        };
        self.touch(slot, AudienceMask::ALL, now)
    }
}
