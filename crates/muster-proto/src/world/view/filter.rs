//! Limits a view of the host's world to what its own players would be sent as a guest.

use crate::base::ids::{Slot, TickNumber};
use crate::world::slot_set::SlotSet;
use crate::world::store::StoreEntry;
use crate::world::viewer::Viewer;

/// The entities that became visible at `tick`, or that show more components than before it.
#[derive(Debug, Default)]
pub(crate) struct Revealed {
    pub tick: TickNumber,
    pub slots: SlotSet,
    /// Those that were visible until they were despawned at `tick`.
    pub despawned: SlotSet,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct ViewFilter<'a> {
    pub viewer: &'a Viewer,
    pub visible: &'a SlotSet,
    pub revealed: Option<&'a Revealed>,
}

impl ViewFilter<'_> {
    /// Whether an entity is shown at `tick`. One that the last tick despawned lasts until then.
    #[inline]
    pub fn shows(&self, entry: &StoreEntry, tick: TickNumber) -> bool {
        let is_lingering = |it: &Revealed| {
            tick < it.tick && it.despawned.contains(entry.id.slot) && entry.history.live().is_none()
        };
        self.visible.contains(entry.id.slot) || self.revealed.is_some_and(is_lingering)
    }

    /// The tick at which an entity became visible, if that was the last tick. The host's view
    /// interpolates between the last two ticks, and must not show the entity's state from before.
    #[inline]
    pub fn revealed_at(&self, slot: Slot) -> Option<TickNumber> {
        let revealed = self.revealed?;
        revealed.slots.contains(slot).then_some(revealed.tick)
    }
}
