//! Caches each entity's structure as bit sets, so that the work for each guest seldom reads a row.

use std::num::NonZero;

use rustc_hash::FxHashMap;

use super::codec::MAX_ENTITY_BITS;
use crate::base::ids::{PlayerId, Slot};
use crate::schema::protocol::builtin::{Policy, PredictionRule, Visibility};
use crate::schema::protocol::{AudienceMask, ComponentId};
use crate::world::World;
use crate::world::archetype::ArchetypeId;
use crate::world::history::Row;
use crate::world::slot_set::SlotSet;

/// Only the publisher writes it.
#[derive(Debug, Default)]
pub(super) struct EntityFlags {
    pub alive: SlotSet,
    /// It has a parent or a visibility rule, so not everyone in range may see it.
    pub restricted: SlotSet,
    /// It has an owner, predictors, or components for a team or chosen players, so viewers get
    /// different rows.
    pub per_viewer: SlotSet,
    /// Some of its fields are sent as curves.
    pub smooth: SlotSet,
    /// Those who do not predict it are sent published rows in place of the exact ones.
    pub published: SlotSet,
    /// It has a component with a `max_rate`.
    pub throttled: SlotSet,
    /// It has a component with a blob.
    pub with_blobs: SlotSet,
    /// Guests who do not own it predict it, if they are within its `reach`.
    pub predictable: SlotSet,
    reach: FxHashMap<Slot, f32>,
    /// By slot.
    summaries: Vec<EntitySummary>,
}

#[derive(Clone, Copy, Debug, Default)]
struct EntitySummary {
    sole_audience: Option<PlayerId>,
    spawn_bits: Option<NonZero<u16>>,
}

impl EntityFlags {
    /// An entity's owner, if all its other viewers get the same row.
    #[inline]
    pub fn sole_audience(&self, slot: Slot) -> Option<PlayerId> {
        self.summaries[slot.index()].sole_audience
    }

    /// How far from a [`predictable`](Self::predictable) entity its predictors may be.
    pub fn reach(&self, slot: Slot) -> f32 {
        self.reach.get(&slot).copied().unwrap_or_default()
    }

    /// The most bits of an entity's creation, if it has no blobs.
    #[inline]
    pub fn spawn_bits(&self, slot: Slot) -> Option<usize> {
        (self.summaries[slot.index()].spawn_bits).map(|bits| bits.get().into())
    }

    /// Whether an entity's creation is the same for every guest, whatever that guest holds.
    #[inline]
    pub fn has_common_creation(&self, slot: Slot) -> bool {
        !self.restricted.contains(slot)
            && !self.per_viewer.contains(slot)
            && self.spawn_bits(slot).is_some()
    }

    #[inline]
    pub fn prefetch(&self, slot: Slot) {
        crate::base::prefetch::prefetch_at(&self.summaries, slot.index());
    }

    /// Makes room for the first `slots` slots.
    pub fn grow_to(&mut self, slots: usize) {
        self.summaries.resize(slots, EntitySummary::default());
    }

    /// Reads a slot's flags from its newest row.
    pub fn refresh(&mut self, world: &World, slot: Slot) {
        let archetypes = &world.archetypes;
        let row = world.store.entries[slot.index()].history.live();
        let archetype = &archetypes[row.map_or(ArchetypeId::GONE, Row::archetype)];
        let published = archetype.published.map(|id| &archetypes[id]);
        let has = |component| archetype.part(component).is_some();
        let policy = row.and_then(|row| archetypes.read::<Policy>(row, ComponentId::POLICY));
        let is_limited = policy
            .is_some_and(|it| matches!(it.visibility, Visibility::Only(_) | Visibility::InSight));
        let is_restricted = is_limited || has(ComponentId::PARENT) || has(ComponentId::HIDDEN_FROM);
        let has_groups = (archetype.audiences).meets(AudienceMask::TEAM | AudienceMask::CHOSEN);
        let is_published = published.is_some() || world.store.published(slot).is_some();
        self.alive.set(slot, row.is_some());
        self.restricted.set(slot, is_restricted);
        let reach = (row.filter(|_| archetype.is_predictable)).and_then(|row| reach(world, row));
        if reach.is_some() || self.predictable.contains(slot) {
            self.predictable.set(slot, reach.is_some());
            self.reach.remove(&slot);
            self.reach.extend(reach.map(|reach| (slot, reach)));
        }
        (self.per_viewer).set(
            slot,
            has(ComponentId::OWNER) || has_groups || reach.is_some(),
        );
        (self.smooth).set(slot, published.is_some_and(|it| !it.plan.curves.is_empty()));
        self.throttled.set(slot, archetype.throttled);
        self.published.set(slot, is_published);
        self.with_blobs.set(slot, archetype.blobs > 0);
        let sent = published.unwrap_or(archetype);
        let bits = NonZero::new(sent.spawn_bits.min(MAX_ENTITY_BITS) as u16);
        self.summaries[slot.index()] = EntitySummary {
            sole_audience: (row.filter(|_| !has_groups)).and_then(|row| archetypes.owner(row)),
            spawn_bits: bits.filter(|_| sent.blobs == 0),
        };
    }
}

/// How far from an entity its predictors may be: by its own rule, or else by its components'.
fn reach(world: &World, row: Row<'_>) -> Option<f32> {
    if let Some(PredictionRule(rule)) = world.archetypes.read(row, ComponentId::PREDICTION) {
        return rule.reach();
    }
    let parts = world.archetypes[row.archetype()].parts.iter();
    let components = parts.map(|part| world.registry.component(part.component));
    (components.filter_map(|it| it.sharing.prediction.reach())).reduce(f32::max)
}
