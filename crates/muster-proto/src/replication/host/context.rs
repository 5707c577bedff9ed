//! The read-only view of the host's tick that all guests are served from, on any thread.

use super::publish::Publisher;
use super::schedule::SendPlan;
use crate::base::ids::{EntityId, Slot, TickNumber};
use crate::base::prefetch::{prefetch, prefetch_at};
use crate::input::InputRelay;
use crate::replication::codec::blob::{SentBlob, SentBlobs};
use crate::replication::codec::creation::{SentEntity, visible_parts};
use crate::replication::dirty_set::DirtySet;
use crate::replication::entity_flags::EntityFlags;
use crate::replication::interest::{InterestContext, SpatialIndex};
use crate::replication::journal::{Journals, Series};
use crate::schema::protocol::{AudienceMask, ComponentId};
use crate::world::World;
use crate::world::archetype::Part;
use crate::world::effects::RaisedEffect;
use crate::world::history::History;
use crate::world::slot_set::{Block, Mask, SlotSet};
use crate::world::tracker::SlotChanges;
use crate::world::viewer::Viewer;

#[derive(Clone, Copy)]
pub(crate) struct SendContext<'a> {
    pub world: &'a World,
    /// The changes since the stream that is being served was last updated.
    pub dirty: &'a DirtySet,
    pub flags: &'a EntityFlags,
    pub index: &'a SpatialIndex,
    pub tick: TickNumber,
    /// How many ticks back a baseline may lie.
    pub horizon: u64,
    pub plan: SendPlan,
    /// Entities whose published rows hold their newest values, whatever their `max_rate`.
    pub refreshed: &'a SlotSet,
    /// The effects since the last send tick.
    pub effects: &'a [RaisedEffect],
    pub relay: &'a InputRelay,
    journals: &'a Journals,
    last_tick: &'a DirtySet,
    changes: &'a [SlotChanges],
}

impl<'a> SendContext<'a> {
    /// The context for guests' views.
    pub(super) fn new(
        world: &'a World,
        publisher: &'a Publisher,
        index: &'a SpatialIndex,
        relay: &'a InputRelay,
        plan: SendPlan,
    ) -> Self {
        Self {
            world,
            dirty: publisher.since_last_send(),
            flags: publisher.flags(),
            index,
            tick: world.now,
            horizon: world.registry.horizon(),
            plan,
            refreshed: publisher.refreshed(),
            effects: publisher.effects(),
            relay,
            journals: publisher.journals(),
            last_tick: publisher.last_tick(),
            changes: &world.tracker.slots,
        }
    }

    /// The context for those who follow every tick: heirs, and the host's own players.
    pub fn of_last_tick(&self) -> Self {
        let dirty = self.last_tick;
        Self { dirty, ..*self }
    }

    #[inline]
    pub fn interest(&self) -> InterestContext<'a> {
        InterestContext {
            world: self.world,
            dirty: self.dirty,
            flags: self.flags,
            index: self.index,
        }
    }

    #[inline]
    pub fn id(&self, slot: Slot) -> EntityId {
        self.world.store.entries[slot.index()].id
    }

    /// The tick of an entity's last change of structure. No older row can be a baseline.
    #[inline(always)]
    pub fn restructured_at(&self, slot: Slot) -> TickNumber {
        self.changes[slot.index()].since
    }

    /// The rows that a viewer in `audiences` is sent. Predictors and heirs get the exact ones.
    #[inline(always)]
    pub fn history(&self, slot: Slot, audiences: AudienceMask) -> &History {
        let (store, is_exact) = (&self.world.store, audiences.meets(AudienceMask::EXACT));
        let published = store.published(slot).filter(|_| !is_exact);
        published.unwrap_or_else(|| &store.entries[slot.index()].history)
    }

    /// Prefetches what leads to an entity's rows.
    #[inline]
    pub fn prefetch_entry(&self, slot: Slot) {
        if let Some(history) = self.world.store.published.get(slot.index()) {
            prefetch(history);
        }
        prefetch_at(&self.world.store.entries, slot.index());
        prefetch_at(self.changes, slot.index());
        self.flags.prefetch(slot);
    }

    /// Prefetches the rows of an entity that changes now and then.
    #[inline]
    pub fn prefetch_newest(&self, slot: Slot) {
        let history = self.history(slot, AudienceMask::EVERYONE);
        history.prefetch(0);
        history.prefetch(1);
    }

    /// Prefetches the rows of two earlier ticks, assuming that the entity changes every tick.
    #[inline(always)]
    pub fn prefetch_rows(&self, slot: Slot, audiences: AudienceMask, ticks: [TickNumber; 2]) {
        let history = self.history(slot, audiences);
        history.prefetch(self.tick.since(ticks[0]) as usize);
        history.prefetch(self.tick.since(ticks[1]) as usize);
    }

    /// A living entity as a viewer in `audiences` is sent it.
    #[inline]
    pub fn entity(&self, slot: Slot, audiences: AudienceMask) -> SentEntity<'_> {
        let row = self.history(slot, audiences).get(0);
        let (id, row) = (self.id(slot), row.expect("an entity has a row from birth"));
        SentEntity { id, row, audiences }
    }

    /// What a viewer in `audiences` is sent of an entity's blobs. `held` gives the tick of the
    /// version that it is known to have of each.
    pub fn blobs(
        &self,
        slot: Slot,
        audiences: AudienceMask,
        held: impl Fn(ComponentId) -> Option<TickNumber>,
    ) -> SentBlobs<'_> {
        let row = self.entity(slot, audiences).row;
        let sent = |part: &Part| {
            let ((_, field), blob, component) = (part.blob?, row.blob_of(part)?, part.component);
            let key = (
                slot,
                component,
                Series::of(self.world.registry.component(component), audiences),
            );
            let form = self.journals.form(key, blob, held(component), self.tick);
            Some(SentBlob {
                component,
                field,
                form,
            })
        };
        visible_parts(&self.world.archetypes[row.archetype()], audiences)
            .filter_map(sent)
            .collect()
    }

    /// The entities of a block that are in motion, as far as guests see or are about to.
    pub fn moving(&self, block: Block) -> Mask {
        let waiting = self.dirty.touched.mask(block) & self.flags.throttled.mask(block);
        (self.dirty.public.mask(block) | waiting) & !self.flags.smooth.mask(block)
    }

    /// Whether an entity's only change is its spawn, and it has no rate to move by. Most of a level
    /// is such, and would all be sent again only to say that it has stopped.
    #[inline]
    pub fn is_spawned_at_rest(&self, slot: Slot) -> bool {
        let history = &self.world.store.entries[slot.index()].history;
        let Some(row) = history.live().filter(|_| history.len() == 1) else {
            return false;
        };
        let parts = &self.world.archetypes[row.archetype()].parts;
        parts.iter().all(|part| {
            let fields = &self.world.registry.component(part.component).layout.fields;
            let mut rates = fields.iter().filter_map(|it| Some(&fields[it.rate?]));
            rates.all(|rate| {
                let lanes = &row.lanes[part.at..][rate.range()];
                rate.scale().is_some_and(|it| it.origin == 0.0) && lanes.iter().all(|&it| it == 0)
            })
        })
    }

    /// The audiences of an entity that `viewer` belongs to.
    #[inline]
    pub fn audiences(&self, viewer: &Viewer, slot: Slot) -> AudienceMask {
        if !self.flags.per_viewer.contains(slot) {
            return viewer.common_audiences();
        }
        let common =
            viewer.common_audiences() | AudienceMask::PREDICTORS.when(viewer.predicts(slot));
        if let Some(owner) = self.flags.sole_audience(slot) {
            let owns =
                viewer.players().contains(&owner) && viewer.withheld(slot) == AudienceMask::NONE;
            return common | AudienceMask::OWNER.when(owns);
        }
        match self.world.store.entries[slot.index()].history.live() {
            Some(row) => common | viewer.audiences(self.world, slot, row),
            None => common,
        }
    }
}
