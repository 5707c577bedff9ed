//! Finds the points that one machine's players see from.

use smallvec::SmallVec;

use super::grid::{Point, squared_distance};
use crate::base::ids::{EntityId, PlayerId, Slot};
use crate::replication::hierarchy::root;
use crate::schema::protocol::ComponentId;
use crate::world::World;

#[derive(Debug, Default, PartialEq)]
pub(super) struct Viewpoints {
    /// The first player's points, then the second's, and so on.
    points: SmallVec<[Point; 1]>,
    /// Where each player's points start, from the second player on.
    starts: SmallVec<[u32; 3]>,
}

impl Viewpoints {
    #[inline]
    pub fn all(&self) -> &[Point] {
        &self.points
    }

    /// The points of the machine's `nth` player.
    #[inline]
    pub fn of(&self, nth: usize) -> &[Point] {
        let start = |nth: usize| match nth.checked_sub(1) {
            None => 0,
            Some(index) => (self.starts.get(index)).map_or(self.points.len(), |&at| at as usize),
        };
        &self.points[start(nth)..start(nth + 1)]
    }

    /// Replaces the points with the current ones of `players`, who own `owned` between them.
    ///
    /// A player sees from the viewpoint that the rules set, or else from the entities that it was
    /// given. Those that were spawned for it, such as bullets, do not count, except for the oldest
    /// if there is nothing else. A player with no entity keeps its `old` points.
    ///
    /// `position` gives that of an entity with no parent. A viewpoint that the rules set stays where
    /// it was until its squared distance from there is over `slack`.
    #[inline]
    pub fn place(
        &mut self,
        old: &Self,
        world: &World,
        (position, slack): (impl Fn(Slot) -> Option<Point>, f32),
        players: &[PlayerId],
        owned: &[EntityId],
    ) {
        let Self { points, starts } = self;
        points.clear();
        starts.clear();
        for (nth, &player) in players.iter().enumerate() {
            let (old, first) = (old.of(nth), points.len());
            if nth > 0 {
                starts.push(first as u32);
            }
            if let Some(set) = world.players.get(&player).and_then(|it| it.viewpoint) {
                let is_close = |&&old: &&Point| squared_distance(old, set) <= slack;
                points.push(*old.iter().find(is_close).unwrap_or(&set));
                continue;
            }
            let rows = (owned.iter()).filter_map(|&id| Some((id, world.store.live(id)?)));
            let mut oldest = None;
            for (id, row) in rows.filter(|it| world.archetypes.owner(it.1) == Some(player)) {
                let Some(point) = position(root(world, id).slot) else {
                    continue;
                };
                let born = || world.tracker.spawned_at(id.slot);
                match world.archetypes.lanes(row, ComponentId::ORIGIN) {
                    None if points[first..].last() != Some(&point) => points.push(point),
                    Some(_) if oldest.is_none_or(|(tick, _)| born() < tick) => {
                        oldest = Some((born(), point))
                    }
                    _ => {}
                }
            }
            match oldest {
                _ if points.len() > first => {}
                Some((_, point)) => points.push(point),
                None => points.extend_from_slice(old),
            }
        }
    }
}

/// The squared distance from `point` to the nearest of `viewpoints`.
#[inline]
pub(super) fn nearest(viewpoints: &[Point], point: Point) -> f32 {
    let distances = viewpoints.iter().map(|&it| squared_distance(it, point));
    distances.fold(f32::INFINITY, f32::min)
}
