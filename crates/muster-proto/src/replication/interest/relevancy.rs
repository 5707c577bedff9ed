//! Keeps the set of entities that one viewer should hold, rechecking only what may have changed.

use smallvec::SmallVec;

use super::grid::Point;
use super::spatial_index::{SpatialIndex, ViewerId, is_ranged, locate};
use super::viewpoints::{Viewpoints, nearest};
use crate::base::ids::{EntityId, Slot, TickNumber};
use crate::replication::dirty_set::DirtySet;
use crate::replication::entity_flags::EntityFlags;
use crate::replication::hierarchy::root;
use crate::schema::protocol::{AudienceMask, Radii};
use crate::world::World;
use crate::world::effects::RaisedEffect;
use crate::world::slot_set::{Block, Mask, SlotSet};
use crate::world::viewer::Viewer;

/// What every viewer's update reads, and none changes.
#[derive(Clone, Copy)]
pub(crate) struct InterestContext<'a> {
    pub world: &'a World,
    /// The changes since this viewer's last update.
    pub dirty: &'a DirtySet,
    pub flags: &'a EntityFlags,
    pub index: &'a SpatialIndex,
}

/// The result of an update, and its scratch space. A slot whose entity was replaced has both left
/// and entered.
#[derive(Debug, Default)]
pub(crate) struct RelevancyDelta {
    pub entered: SlotSet,
    pub left: SlotSet,
    /// Now seen by other players of a shared machine, so the machine gets other components of it.
    pub audiences_changed: SlotSet,
    /// Living entities that the viewer's players have ceased to own.
    pub disowned: Vec<EntityId>,
    to_check: Vec<Slot>,
    subtree: Vec<EntityId>,
    /// The viewpoints that are being placed, and then those that they replaced.
    viewpoints: Viewpoints,
}

/// It is empty until its first update.
#[derive(Debug)]
pub(crate) struct RelevancySet {
    viewer: Viewer,
    relevant: SlotSet,
    /// The relevant entities that are beyond the distance for full rate.
    far: SlotSet,
    viewpoints: Viewpoints,
    /// The entities that the viewer's players own.
    owned: SmallVec<[EntityId; 2]>,
    has_started: bool,
}

impl RelevancySet {
    pub fn new(viewer: Viewer) -> Self {
        Self {
            viewer,
            relevant: SlotSet::default(),
            far: SlotSet::default(),
            viewpoints: Viewpoints::default(),
            owned: SmallVec::new(),
            has_started: false,
        }
    }

    pub fn has_started(&self) -> bool {
        self.has_started
    }

    pub fn viewer(&self) -> &Viewer {
        &self.viewer
    }

    pub(super) fn viewer_mut(&mut self) -> &mut Viewer {
        &mut self.viewer
    }

    pub fn slots(&self) -> &SlotSet {
        &self.relevant
    }

    pub fn owned(&self) -> &[EntityId] {
        &self.owned
    }

    pub fn viewpoints(&self) -> &[Point] {
        self.viewpoints.all()
    }

    /// The entities of a block that are sent at half rate.
    #[inline]
    pub fn far(&self, block: Block) -> Mask {
        self.far.mask(block)
    }

    /// The squared distance from the nearest viewpoint.
    #[inline]
    pub fn squared_distance(&self, point: Point) -> f32 {
        nearest(self.viewpoints.all(), point)
    }

    /// Whether the viewer sees an entity. One that was spawned after the last update, which was at
    /// `updated`, is checked on the spot.
    pub fn sees(
        &self,
        world: &World,
        index: &SpatialIndex,
        updated: TickNumber,
        id: EntityId,
    ) -> bool {
        if world.tracker.spawned_at(id.slot) <= updated || world.store.live(id).is_none() {
            return world.store.get(id).is_some() && self.relevant.contains(id.slot);
        }
        let root = root(world, id);
        let position = locate(world, root.slot).filter(|_| is_ranged(world, root));
        let range = index.radii().map(|radii| radii.enter).zip(position);
        let withheld = || self.withheld_audiences(world, id, root.slot, range);
        matches!(self.viewer, Viewer::Omniscient) || withheld().is_some()
    }

    /// Whether the viewer saw an effect that was raised since the update at `earlier`. `delta` is
    /// from the update that has just followed that one.
    pub fn has_witnessed(
        &self,
        cx: &InterestContext<'_>,
        delta: &RelevancyDelta,
        earlier: TickNumber,
        effect: &RaisedEffect,
    ) -> bool {
        let (id, witnesses) = (effect.occurrence.entity, &effect.witnesses);
        let is_alive = cx.world.store.live(id).is_some();
        // An entity that came and went between two updates was never in the set.
        let was_brief = !is_alive && witnesses.spawned_at > earlier;
        let is_held = match is_alive {
            true => self.relevant.contains(id.slot),
            false => !was_brief && delta.left.contains(id.slot),
        };
        let is_near = |nth, player| {
            (witnesses.place.zip(cx.index.radii())).is_none_or(|((place, owner), radii)| {
                owner == Some(player)
                    || nearest(self.viewpoints.of(nth), place) <= radii.enter.powi(2)
            })
        };
        let saw = |(nth, player)| {
            (witnesses.admitted.as_ref()).is_none_or(|admitted| admitted.contains(&player))
                && (is_held || was_brief && is_near(nth, player))
        };
        matches!(self.viewer, Viewer::Omniscient)
            || self.viewer.players().iter().copied().enumerate().any(saw)
    }

    /// Brings the set up to date, and leaves what changed in `delta`. `id` is the viewer's in the
    /// spatial index, if it is there.
    pub fn update(
        &mut self,
        cx: &InterestContext<'_>,
        id: Option<ViewerId>,
        delta: &mut RelevancyDelta,
    ) {
        let (relations, is_restructured) = (&cx.world.relations, !cx.dirty.restructured.is_empty());
        delta.entered.clear();
        delta.left.clear();
        delta.audiences_changed.clear();
        delta.disowned.clear();
        if let Some(id) = id {
            (cx.index.rechecks(id)).for_each(|slot| delta.to_check.push(slot));
        }
        if is_restructured || !self.has_started {
            let is_disowned = |&id: &EntityId| {
                (cx.world.store.live(id)).is_some_and(|row| !self.viewer.owns(cx.world, row))
            };
            (delta.disowned).extend(self.owned.drain(..).filter(is_disowned));
            let players = self.viewer.players().iter();
            (self.owned).extend(players.flat_map(|&player| relations.owned_by(player)));
        }
        let has_moved = self.place_viewpoints(cx, &mut delta.viewpoints);
        self.apply_structure(cx, has_moved, delta);

        // What the viewer owns is relevant at any distance, so the index misses its new children.
        let may_have_new_child = relations.has_children() && is_restructured;
        let needs_check = |&&id: &&EntityId| {
            !self.relevant.contains(id.slot)
                || may_have_new_child && relations.children(id).next().is_some()
        };
        (delta.to_check).extend(self.owned.iter().filter(needs_check).map(|id| id.slot));
        for nth in (0..self.viewer.players().len()).filter(|_| has_moved) {
            let (old, new) = (delta.viewpoints.of(nth), self.viewpoints.of(nth));
            for i in 0..old.len().max(new.len()) {
                (cx.index).affected_by(old.get(i), new.get(i), |slot| delta.to_check.push(slot));
            }
        }
        for &slot in &delta.to_check {
            cx.index.prefetch(slot);
            self.relevant.prefetch(slot.block());
        }
        while let Some(slot) = delta.to_check.pop() {
            if !relations.has_children() {
                self.check(cx, slot, delta);
                continue;
            }
            let root = root(cx.world, cx.world.store.entries[slot.index()].id);
            relations.subtree(root, &mut delta.subtree);
            while let Some(id) = delta.subtree.pop() {
                self.check(cx, id.slot, delta);
            }
        }
    }

    /// Says whether the viewpoints have moved. If so, it leaves the old ones in `spare`.
    fn place_viewpoints(&mut self, cx: &InterestContext<'_>, spare: &mut Viewpoints) -> bool {
        if cx.world.registry.interest.is_none() {
            return false;
        }
        let players = self.viewer.players();
        let indexed = (|slot| cx.index.position(slot), cx.index.squared_slack());
        spare.place(&self.viewpoints, cx.world, indexed, players, &self.owned);
        let has_moved = *spare != self.viewpoints;
        if has_moved {
            std::mem::swap(&mut self.viewpoints, spare);
        }
        has_moved
    }

    /// Takes in despawned and restructured entities, or on the first update every entity.
    #[inline]
    fn apply_structure(
        &mut self,
        cx: &InterestContext<'_>,
        has_moved: bool,
        delta: &mut RelevancyDelta,
    ) {
        let (index, flags) = (cx.index, cx.flags);
        let restructured = match std::mem::replace(&mut self.has_started, true) {
            true => &cx.dirty.restructured,
            false => &flags.alive,
        };
        for (block, mask) in cx.dirty.vacated.blocks() {
            delta.left.add(block, mask & self.relevant.mask(block));
            if self.viewer.is_shared() {
                for slot in block.slots(mask) {
                    self.viewer.withhold(slot, AudienceMask::NONE);
                }
            }
            self.relevant.subtract(block, mask);
            self.far.subtract(block, mask);
        }
        for (block, mask) in restructured.blocks() {
            let mask = mask & flags.alive.mask(block);
            let relevant = self.relevant.mask(block);
            let (ranged, restricted) = match self.viewer {
                Viewer::Players(_) => (index.ranged_trees(block), flags.restricted.mask(block)),
                Viewer::Omniscient => (0, 0),
            };
            let always = mask & !ranged & !restricted;
            delta.entered.add(block, always & !relevant);
            if self.viewer.is_shared() {
                (block.slots(always & relevant))
                    .for_each(|slot| self.withhold(slot, AudienceMask::NONE, delta));
            }
            self.relevant.add(block, always);
            self.far.subtract(block, always);
            // The index reports a ranged entity to the viewers near it, so one that is not relevant
            // yet can be skipped. But the index used the old viewpoints, and the search around
            // moved ones finds only roots that cross a radius, not their new children.
            let unreported = restricted & if has_moved { Mask::MAX } else { !ranged };
            for slot in block.slots(mask & (unreported | ranged & relevant)) {
                self.check(cx, slot, delta);
            }
        }
    }

    /// Decides whether one entity is relevant. For most, that needs no look at their rows.
    fn check(&mut self, cx: &InterestContext<'_>, slot: Slot, delta: &mut RelevancyDelta) {
        let (world, flags) = (cx.world, cx.flags);
        let is_restricted = flags.restricted.contains(slot);
        let entry = |slot: Slot| &world.store.entries[slot.index()];
        let root = match is_restricted {
            true => root(world, entry(slot).id).slot,
            false => slot,
        };
        let is_owned = || match flags.sole_audience(root) {
            Some(owner) => self.viewer.players().contains(&owner),
            None => (entry(root).history.live()).is_some_and(|row| self.viewer.owns(world, row)),
        };
        let range = (cx.index.range(root)).map(|(radii, at)| (radii, self.radius(radii, root), at));
        let (is_near, is_far) = match range {
            Some((radii, radius, at)) if !(flags.per_viewer.contains(root) && is_owned()) => {
                let squared = self.squared_distance(at);
                (squared <= radius.powi(2), squared > radii.full_rate.powi(2))
            }
            _ => (true, false),
        };
        let is_relevant = if !is_near || !flags.alive.contains(slot) {
            false
        } else if self.viewer.is_shared() && (is_restricted || flags.per_viewer.contains(slot)) {
            let range = range.map(|(_, radius, at)| (radius, at));
            let withheld = self.withheld_audiences(world, entry(slot).id, root, range);
            self.withhold(slot, withheld.unwrap_or_default(), delta);
            withheld.is_some()
        } else {
            !is_restricted || self.viewer.is_admitted(world, entry(slot).id)
        };
        if is_relevant != self.relevant.contains(slot) {
            self.relevant.set(slot, is_relevant);
            match is_relevant {
                true => delta.entered.insert(slot),
                false => delta.left.insert(slot),
            }
        }
        self.far.set(slot, is_relevant && is_far);
        if self.viewer.is_shared() && !(is_relevant && flags.per_viewer.contains(slot)) {
            self.withhold(slot, AudienceMask::NONE, delta);
        }
    }

    /// The distance within which an entity that has no parent is relevant, with hysteresis.
    #[inline]
    fn radius(&self, radii: Radii, root: Slot) -> f32 {
        match self.relevant.contains(root) {
            true => radii.leave,
            false => radii.enter,
        }
    }

    /// Checks each of the machine's players alone. Gives `None` if none sees the entity, and
    /// otherwise the audiences that hold only players who do not. `range` is the radius and the
    /// root's position, if distance matters.
    fn withheld_audiences(
        &self,
        world: &World,
        id: EntityId,
        root: Slot,
        range: Option<(f32, Point)>,
    ) -> Option<AudienceMask> {
        let row = world.store.entries[root.index()].history.live();
        let owner = row.and_then(|row| world.archetypes.owner(row));
        self.viewer.judge(world, id, |nth, player| {
            let is_within =
                |(radius, at): (f32, _)| nearest(self.viewpoints.of(nth), at) <= radius.powi(2);
            owner == Some(player) || range.is_none_or(is_within)
        })
    }

    fn withhold(&mut self, slot: Slot, audiences: AudienceMask, delta: &mut RelevancyDelta) {
        if self.viewer.withhold(slot, audiences) {
            delta.audiences_changed.insert(slot);
        }
    }
}
