//! Which entities have changed on the host, and for whom. It is worked out once for all guests.

use crate::base::ids::Slot;
use crate::schema::protocol::AudienceMask;
use crate::world::slot_set::SlotSet;
use crate::world::tracker::ChangeTracker;

/// Which audiences must receive one entity's changes.
#[derive(Clone, Copy, Debug, Default)]
struct ChangedAudiences {
    /// In the exact rows, which the owner and other predictors get.
    exact: AudienceMask,
    /// In the published rows, which everyone else gets.
    published: AudienceMask,
}

/// The changes of one or more ticks. Only the publisher writes it.
#[derive(Debug, Default)]
pub(super) struct DirtySet {
    /// Changed in any way.
    pub touched: SlotSet,
    /// Changed for everyone who sees the entity.
    pub public: SlotSet,
    /// Perhaps changed for some viewers only: [`concerns`](Self::concerns) tells which.
    pub private: SlotSet,
    /// It or an ancestor was spawned, despawned or given other components, parent, owner or
    /// audiences, so its relevancy must be checked again.
    pub restructured: SlotSet,
    /// The entity that was in the slot was despawned.
    pub vacated: SlotSet,
    /// Each child that left a parent, with that parent.
    pub detached: Vec<(Slot, Slot)>,
    /// By slot, for those in `private`.
    audiences: Vec<ChangedAudiences>,
}

impl DirtySet {
    pub fn clear(&mut self) {
        for slot in self.private.iter() {
            self.audiences[slot.index()] = ChangedAudiences::default();
        }
        self.touched.clear();
        self.public.clear();
        self.private.clear();
        self.restructured.clear();
        self.vacated.clear();
        self.detached.clear();
    }

    /// Makes room to record the audiences of the first `slots` slots.
    pub fn grow_to(&mut self, slots: usize) {
        self.audiences.resize(slots, ChangedAudiences::default());
    }

    /// Adds what the open tick has touched, despawned and detached.
    pub fn add_tick(&mut self, tracker: &ChangeTracker) {
        self.touched.extend(&tracker.touched);
        self.vacated.extend(&tracker.vacated);
        self.detached.extend(&tracker.detached);
    }

    /// Records which audiences' components changed in an entity's exact and published rows.
    #[inline]
    pub fn add_audiences(&mut self, slot: Slot, exact: AudienceMask, published: AudienceMask) {
        let audiences = &mut self.audiences[slot.index()];
        audiences.exact |= exact;
        audiences.published |= published;
    }

    /// Whether a viewer in `audiences` must receive the changes of an entity in `private`.
    #[inline]
    pub fn concerns(&self, slot: Slot, audiences: AudienceMask) -> bool {
        let changed = self.audiences[slot.index()];
        audiences.meets(match audiences.meets(AudienceMask::EXACT) {
            true => changed.exact,
            false => changed.published,
        })
    }
}
