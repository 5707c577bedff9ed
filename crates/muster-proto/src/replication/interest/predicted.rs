//! Decides which entities a guest predicts without owning them.

use super::relevancy::{InterestContext, RelevancyDelta, RelevancySet};
use super::spatial_index::locate;
use super::viewpoints::{Viewpoints, nearest};
use crate::base::ids::{EntityId, PlayerId, Slot};
use crate::replication::hierarchy::root;

/// A guest goes on predicting an entity until it is this many times its reach away.
const HYSTERESIS: f32 = 1.2;

/// A guest is to start or stop predicting an entity.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Switch {
    pub id: EntityId,
    pub is_predicted: bool,
    /// Whether the entity was in the guest's view before, and stays there.
    pub is_held: bool,
}

/// The set itself is kept in the guest's [`Viewer`](crate::world::viewer::Viewer), which is where
/// audiences are looked up.
#[derive(Debug, Default)]
pub(crate) struct PredictedSet {
    members: Vec<EntityId>,
    /// The owners of the members, sorted.
    owners: Vec<PlayerId>,
    /// Exact ones. Those of relevancy may lag by more than an entity's reach.
    viewpoints: Viewpoints,
}

impl PredictedSet {
    pub fn members(&self) -> &[EntityId] {
        &self.members
    }

    pub fn owners(&self) -> &[PlayerId] {
        &self.owners
    }

    /// Brings the set up to date, just after `relevancy` was, which gave `delta`. A guest that
    /// `predicts` nothing has an empty set. An entity that is still in view leaves only if
    /// `may_leave` says so.
    pub fn update(
        &mut self,
        cx: &InterestContext<'_>,
        (relevancy, delta): (&mut RelevancySet, &RelevancyDelta),
        predicts: bool,
        mut may_leave: impl FnMut(Slot) -> bool,
        mut switch: impl FnMut(Switch),
    ) {
        let (world, old) = (cx.world, std::mem::take(&mut self.viewpoints));
        let (players, exact) = (relevancy.viewer().players(), |slot| locate(world, slot));
        (self.viewpoints).place(&old, world, (exact, 0.0), players, relevancy.owned());
        let is_near = |id: EntityId, margin: f32| {
            let reach = cx.flags.reach(id.slot) * margin;
            let place = reach.is_finite().then(|| exact(root(world, id).slot));
            (place.flatten()).is_none_or(|at| nearest(self.viewpoints.all(), at) <= reach.powi(2))
        };
        let may_join = |relevancy: &RelevancySet, id: EntityId| {
            cx.flags.predictable.contains(id.slot)
                && (world.store.live(id)).is_some_and(|row| !relevancy.viewer().owns(world, row))
        };
        self.members.retain(|&id| {
            let is_held = relevancy.slots().contains(id.slot) && !delta.left.contains(id.slot);
            let stays = is_held
                && may_join(relevancy, id)
                && (predicts && is_near(id, HYSTERESIS) || !may_leave(id.slot));
            if !stays {
                relevancy.viewer_mut().set_predicted(id.slot, false);
                let is_predicted = false;
                switch(Switch {
                    id,
                    is_predicted,
                    is_held,
                });
            }
            stays
        });
        let first_new = self.members.len();
        for (block, mask) in (cx.flags.predictable.shared(relevancy.slots())).filter(|_| predicts) {
            let slots = block
                .slots(mask)
                .filter(|&it| !relevancy.viewer().predicts(it));
            let ids = slots.map(|slot| world.store.entries[slot.index()].id);
            (self.members).extend(ids.filter(|&id| is_near(id, 1.0) && may_join(relevancy, id)));
        }
        for &id in &self.members[first_new..] {
            relevancy.viewer_mut().set_predicted(id.slot, true);
            let (is_predicted, is_held) = (true, !delta.entered.contains(id.slot));
            switch(Switch {
                id,
                is_predicted,
                is_held,
            });
        }
        self.owners.clear();
        let rows = self.members.iter().filter_map(|&id| world.store.live(id));
        (self.owners).extend(rows.filter_map(|row| world.archetypes.owner(row)));
        self.owners.sort_unstable();
        self.owners.dedup();
    }
}
