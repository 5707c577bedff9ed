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
    /// Those among them that were out of view before, and are left out until `tick`.
    pub entered: SlotSet,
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
    /// Whether an entity is shown at `tick`. One that the last tick despawned lasts until then,
    /// and one that it brought into view waits until then.
    #[inline]
    pub fn shows(&self, entry: &StoreEntry, tick: TickNumber) -> bool {
        let (slot, pending) = (entry.id.slot, self.revealed.filter(|it| tick < it.tick));
        let is_lingering =
            |it: &Revealed| it.despawned.contains(slot) && entry.history.live().is_none();
        self.visible.contains(slot) && !pending.is_some_and(|it| it.entered.contains(slot))
            || pending.is_some_and(is_lingering)
    }

    /// The tick at which an entity became visible, if that was the last tick. The host's view
    /// interpolates between the last two ticks, and must not show the entity's state from before.
    #[inline]
    pub fn revealed_at(&self, slot: Slot) -> Option<TickNumber> {
        let revealed = self.revealed?;
        revealed.slots.contains(slot).then_some(revealed.tick)
    }
}
