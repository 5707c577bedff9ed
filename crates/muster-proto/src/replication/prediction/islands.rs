//! Finds the predicted entities that a correction cannot have reached, so that they need no replay.
//!
//! A correction spreads to entities with the same owner, to parents and children, and to those
//! whose paths come within the protocol's `replay_within` distance. It spreads on from each of those.

use std::array::from_fn;
use std::collections::BTreeSet;

use super::misprediction::live_row;
use crate::base::ids::{EntityId, PlayerId, TickNumber};
use crate::world::World;

/// The box around an entity's path.
#[derive(Clone, Copy)]
struct Bounds {
    low: [f32; 3],
    high: [f32; 3],
}

impl Bounds {
    fn around(points: impl Iterator<Item = [f32; 3]>) -> Option<Self> {
        let boxes = points.map(|at| Self { low: at, high: at });
        boxes.reduce(|a, b| Self {
            low: from_fn(|i| a.low[i].min(b.low[i])),
            high: from_fn(|i| a.high[i].max(b.high[i])),
        })
    }

    fn is_within(self, distance: f32, other: Self) -> bool {
        (0..3).all(|i| (self.low[i] - other.high[i]).max(other.low[i] - self.high[i]) <= distance)
    }
}

struct Body {
    id: EntityId,
    owner: Option<PlayerId>,
    parent: Option<EntityId>,
    path: Option<Bounds>,
}

impl Body {
    fn of(world: &World, id: EntityId, checked: TickNumber) -> Option<Self> {
        let history = world.overlay.get(id).map(|entry| &entry.history);
        let right = live_row(&world.store, id, checked);
        let (start, end) = (
            live_row(&world.overlay, id, checked),
            history.and_then(|history| history.last_live()),
        );
        let row = right.or(end)?;
        // It has been where it was predicted, and is going to be there again, moved by its error.
        let [right, start, end] = [right, start, end].map(|row| world.place_in(row?));
        let moved = right.zip(start).zip(end);
        let moved = moved.map(|((right, start), end)| from_fn(|i| end[i] + right[i] - start[i]));
        let parent = world.archetypes.parent(row);
        Some(Self {
            id,
            owner: world.archetypes.owner(row),
            parent,
            // A child's position may be relative to its parent's.
            path: Bounds::around([right, start, end, moved].into_iter().flatten())
                .filter(|_| parent.is_none()),
        })
    }

    fn touches(&self, other: &Self, distance: f32) -> bool {
        self.owner.is_some() && self.owner == other.owner
            || self.parent == Some(other.id)
            || other.parent == Some(self.id)
            || (self.path.zip(other.path)).is_some_and(|(a, b)| a.is_within(distance, b))
    }
}

/// The entities in the overlay that neither the `differing` entities nor the input of the
/// `misguessed` players can have affected since the tick `checked`.
pub(super) fn unaffected(
    world: &World,
    checked: TickNumber,
    distance: f32,
    (differing, misguessed): (&[EntityId], &[PlayerId]),
) -> BTreeSet<EntityId> {
    let predicted = (world.overlay.entries.iter()).filter(|entry| entry.history.len() > 0);
    let differing = BTreeSet::from_iter(differing.iter().copied());
    let ids: BTreeSet<_> = predicted
        .map(|entry| entry.id)
        .chain(differing.clone())
        .collect();
    let bodies = ids
        .into_iter()
        .filter_map(|id| Body::of(world, id, checked));
    let (mut affected, mut rest): (Vec<_>, Vec<_>) = bodies.partition(|body| {
        differing.contains(&body.id) || body.owner.is_some_and(|it| misguessed.contains(&it))
    });
    while let Some(body) = affected.pop() {
        affected.extend(rest.extract_if(.., |other| body.touches(other, distance)));
    }
    rest.into_iter().map(|body| body.id).collect()
}
