//! Indexes entities and viewpoints by position, and finds the pairs that enter or leave range.
//!
//! An entity's indexed position is updated only when the entity has moved from it by more than the
//! *slack*. So the work follows how far things travel, not how many there are, and something that
//! wavers on the edge of a view does not flicker.

use super::grid::{Grid, Point, squared_distance};
use crate::base::ids::{EntityId, GuestId, Slot};
use crate::base::prefetch::prefetch;
use crate::replication::dirty_set::DirtySet;
use crate::replication::hierarchy::root;
use crate::replication::threads::Threads;
use crate::schema::protocol::builtin::{Policy, Visibility};
use crate::schema::protocol::{ComponentId, Radii, Registry};
use crate::world::slot_set::{Block, Mask, SlotSet};
use crate::world::{VALUES, World};

/// Fewer blocks than this are not worth waking another thread for.
const MIN_JOB: usize = 8;

/// Names a viewer that has viewpoints in the index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ViewerId(u32);

impl ViewerId {
    /// The host's own players.
    pub const LOCAL: Self = Self(u32::MAX);

    pub fn of(guest: GuestId) -> Self {
        Self(guest.0)
    }
}

#[derive(Clone, Copy, Debug, Default)]
struct IndexedPosition {
    point: Point,
    /// Its index within its cell of the grid.
    index: u32,
}

#[derive(Debug)]
pub(crate) struct SpatialIndex {
    radii: Option<Radii>,
    /// By slot.
    positions: Vec<IndexedPosition>,
    /// Entities that have a position and no parent.
    positioned: SlotSet,
    /// Of those, the ones that only viewers in range see. They are in `entities`.
    ranged: SlotSet,
    /// The ranged entities and their descendants.
    ranged_trees: SlotSet,
    entities: Grid<Slot>,
    viewpoints: Grid<ViewerId>,
    /// Scratch: the positioned entities that have changed.
    changed: Vec<(Block, Mask)>,
    /// One for each thread.
    results: Vec<ScanResults>,
}

#[derive(Debug, Default)]
struct ScanResults {
    /// The entities that have moved beyond the slack, and where to.
    moved: Vec<(Slot, Point)>,
    /// Entities whose relevancy to a viewer may have changed. Sorted at the end of each update.
    rechecks: Vec<(ViewerId, Slot)>,
}

/// Reads an entity's position from its newest row.
#[inline]
pub(super) fn locate(world: &World, slot: Slot) -> Option<Point> {
    world.place_in(world.store.entries[slot.index()].history.live()?)
}

/// Whether only viewers in range see an entity that has a position and no parent.
pub(super) fn is_ranged(world: &World, id: EntityId) -> bool {
    let row = world.store.live(id);
    let policy = row.and_then(|row| world.archetypes.read::<Policy>(row, ComponentId::POLICY));
    policy.unwrap_or_default().visibility == Visibility::Nearby
}

impl SpatialIndex {
    pub fn new(registry: &Registry) -> Self {
        let radii = registry.interest.as_ref().and_then(|it| it.1.radii());
        let cell = radii.map_or(1.0, |radii| radii.leave);
        Self {
            radii,
            positions: Vec::new(),
            positioned: SlotSet::default(),
            ranged: SlotSet::default(),
            ranged_trees: SlotSet::default(),
            entities: Grid::new(cell),
            viewpoints: Grid::new(cell),
            changed: Vec::new(),
            results: Vec::new(),
        }
    }

    pub fn radii(&self) -> Option<Radii> {
        self.radii
    }

    #[inline]
    pub(super) fn squared_slack(&self) -> f32 {
        self.radii.map_or(0.0, |radii| radii.slack.powi(2))
    }

    /// The indexed position of an entity that has no parent.
    #[inline]
    pub fn position(&self, root: Slot) -> Option<Point> {
        (self.positioned.contains(root)).then(|| self.positions[root.index()].point)
    }

    /// The radii and the indexed position of an entity, if only viewers in range see it.
    #[inline]
    pub(super) fn range(&self, root: Slot) -> Option<(Radii, Point)> {
        let radii = self.radii.filter(|_| self.ranged.contains(root))?;
        Some((radii, self.positions[root.index()].point))
    }

    /// The entities of a block whose root only viewers in range see.
    #[inline]
    pub(super) fn ranged_trees(&self, block: Block) -> Mask {
        self.ranged_trees.mask(block)
    }

    #[inline]
    pub fn prefetch(&self, slot: Slot) {
        if let Some(position) = self.positions.get(slot.index()) {
            prefetch(position);
        }
    }

    /// Takes in a tick's changes, and works out the [`rechecks`](Self::rechecks) for each viewer.
    pub fn update<'a>(
        &mut self,
        world: &World,
        dirty: &DirtySet,
        viewers: impl Iterator<Item = (ViewerId, &'a [Point])>,
        threads: &Threads,
    ) {
        if world.registry.interest.is_none() {
            return;
        }
        if self.radii.is_some() {
            self.viewpoints.clear();
            for (viewer, points) in viewers {
                (points.iter()).for_each(|&point| _ = self.viewpoints.insert(point, viewer));
            }
        }
        (self.positions).resize(world.store.entries.len(), IndexedPosition::default());
        let mut results = std::mem::take(&mut self.results);
        results.resize_with(threads.count(), ScanResults::default);
        (dirty.restructured.iter()).for_each(|slot| self.reindex(world, slot));
        for slot in dirty.restructured.iter() {
            let range = self.range(root(world, world.store.entries[slot.index()].id).slot);
            self.ranged_trees.set(slot, range.is_some());
            if let Some((radii, point)) = range {
                let recheck = |viewer| results[0].rechecks.push((viewer, slot));
                self.viewpoints.near(point, radii.leave, recheck);
            }
        }
        self.changed.clear();
        self.changed.extend(dirty.touched.shared(&self.positioned));
        let size = threads.job_size(self.changed.len(), MIN_JOB);
        let jobs = self.changed.chunks(size);
        threads.run(results.iter_mut(), jobs, |results, jobs| {
            let slots = jobs.flatten().flat_map(|&(block, mask)| block.slots(mask));
            slots.for_each(|slot| self.scan(world, slot, results));
            results.rechecks.sort_unstable();
        });
        // If there was no job, nothing has sorted the first list.
        results[0].rechecks.sort_unstable();
        for (slot, new) in results.iter_mut().flat_map(|it| it.moved.drain(..)) {
            self.move_entity(slot, new);
        }
        self.results = results;
    }

    /// The entities that may have come into or gone out of range of a viewer's last viewpoints.
    #[inline]
    pub(super) fn rechecks(&self, viewer: ViewerId) -> impl Iterator<Item = Slot> {
        (self.results.iter()).flat_map(move |ScanResults { rechecks, .. }| {
            let own = &rechecks[rechecks.partition_point(|it| it.0 < viewer)..];
            (own.iter()).map_while(move |&(other, slot)| (other == viewer).then_some(slot))
        })
    }

    /// Forgets the rechecks, once every viewer has made them.
    pub fn clear_rechecks(&mut self) {
        self.results.iter_mut().for_each(|it| it.rechecks.clear());
    }

    /// Visits the entities whose relevancy may change when a viewpoint moves, comes or goes.
    #[inline]
    pub(super) fn affected_by(
        &self,
        old: Option<&Point>,
        new: Option<&Point>,
        visit: impl FnMut(Slot),
    ) {
        match (self.radii, old, new) {
            (Some(radii), Some(&old), Some(&new)) if old != new => {
                self.entities.crossed(old, new, radii, visit);
            }
            (Some(radii), Some(&point), None) | (Some(radii), None, Some(&point)) => {
                self.entities.near(point, radii.leave, visit);
            }
            _ => {}
        }
    }

    /// Records an entity that has moved beyond the slack, and the viewers whose radii it crossed.
    #[inline]
    fn scan(&self, world: &World, slot: Slot, results: &mut ScanResults) {
        if let Some(later) = world.store.entries.get(slot.index() + 8) {
            later.history.prefetch(0);
        }
        let (old, slack) = (self.positions[slot.index()].point, self.squared_slack());
        let Some(new) = locate(world, slot).filter(|&new| squared_distance(old, new) > slack)
        else {
            return;
        };
        results.moved.push((slot, new));
        if let Some((radii, _)) = self.range(slot) {
            let recheck = |viewer| results.rechecks.push((viewer, slot));
            self.viewpoints.crossed(old, new, radii, recheck);
        }
    }

    fn reindex(&mut self, world: &World, slot: Slot) {
        self.remove(slot);
        let id = world.store.entries[slot.index()].id;
        let point = locate(world, slot).filter(|_| id != VALUES && root(world, id) == id);
        let is_ranged = point.is_some() && self.radii.is_some() && is_ranged(world, id);
        self.positioned.set(slot, point.is_some());
        self.ranged.set(slot, is_ranged);
        self.insert(slot, point.unwrap_or_default());
    }

    fn remove(&mut self, slot: Slot) {
        let IndexedPosition { point, index } = self.positions[slot.index()];
        if self.ranged.contains(slot)
            && let Some(moved) = self.entities.remove(point, index as usize)
        {
            self.positions[moved.index()].index = index;
        }
    }

    fn insert(&mut self, slot: Slot, point: Point) {
        let index = match self.ranged.contains(slot) {
            true => self.entities.insert(point, slot) as u32,
            false => 0,
        };
        self.positions[slot.index()] = IndexedPosition { point, index };
    }

    fn move_entity(&mut self, slot: Slot, new: Point) {
        let IndexedPosition { point, index } = &mut self.positions[slot.index()];
        let (is_ranged, index) = (self.ranged.contains(slot), *index as usize);
        if !is_ranged || self.entities.move_in_cell(*point, index, new, slot) {
            *point = new;
        } else {
            self.remove(slot);
            self.insert(slot, new);
        }
    }
}
