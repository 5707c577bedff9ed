//! Where entities and eyes are.
//!
//! An entity is filed at an *anchor* that moves only when the entity has drifted from it by the
//! slack. So the work follows how far things travel, not how many there are, and something that
//! wavers on the edge of a view does not flicker.

use super::grid::{Grid, Point, squared_distance};
use super::publish::Bulletin;
use super::threads::Threads;
use crate::ids::{EntityId, Slot};
use crate::protocol::builtin::Policy;
use crate::protocol::{ComponentId, Radii, Registry};
use crate::world::blocks::SlotSet;
use crate::world::{VALUES, Visibility, World};

/// Numbers the viewers that have eyes in the atlas.
pub(super) type Watcher = u32;

#[derive(Clone, Copy, Debug, Default)]
struct Anchor {
    point: Point,
    /// Its index within its cell.
    index: u32,
}

#[derive(Debug)]
pub(super) struct Atlas {
    pub radii: Option<Radii>,
    anchors: Vec<Anchor>,
    /// Entities with no parent that have a place.
    placed: SlotSet,
    /// Of those, the ones that only near viewers see. They are in the grid.
    pub bounded: SlotSet,
    /// The bounded entities, and all below them.
    pub local: SlotSet,
    pub entities: Grid<Slot>,
    pub eyes: Grid<Watcher>,
    /// For each thread, the entities that need new anchors.
    drifted: Vec<Vec<(Slot, Point)>>,
}

/// The topmost entity above `id`, or `id` itself.
#[inline]
pub(super) fn root(world: &World, id: EntityId) -> EntityId {
    std::iter::successors(Some(id), |&id| world.shapes.parent(world.store.live(id)?))
        .last()
        .unwrap_or(id)
}

/// Where an entity's own component says that it is.
#[inline]
pub(super) fn locate(world: &World, slot: Slot) -> Option<Point> {
    let (component, interest) = world.registry.interest.as_ref()?;
    let row = world.store.entries[slot.index()].track.live()?;
    let part = world.shapes[row.shape()].part(*component)?;
    let point = (interest.locate)(&row.lanes[part.at..], row.blob(part));
    Some(point.map(|axis| if axis.is_finite() { axis } else { 0.0 }))
}

/// Whether only near viewers see an entity that has a place and no parent.
pub(super) fn is_bounded(world: &World, id: EntityId) -> bool {
    let policy = world
        .store
        .live(id)
        .and_then(|row| world.shapes.read::<Policy>(row, ComponentId::POLICY));
    policy.unwrap_or_default().visibility == Visibility::Nearby
}

impl Atlas {
    pub fn new(registry: &Registry) -> Self {
        let radii = registry
            .interest
            .as_ref()
            .and_then(|(_, interest)| interest.radii());
        let cell = radii.map_or(1.0, |radii| radii.leave);
        let (placed, bounded, local) = Default::default();
        Self {
            radii,
            anchors: Vec::new(),
            placed,
            bounded,
            local,
            entities: Grid::new(cell),
            eyes: Grid::new(cell),
            drifted: Vec::new(),
        }
    }

    /// The anchor of an entity that has no parent.
    #[inline]
    pub fn anchor(&self, slot: Slot) -> Option<Point> {
        self.placed
            .contains(slot)
            .then(|| self.anchors[slot.index()].point)
    }

    /// Follows the bulletin, and tells each watcher the entities to judge again.
    pub fn update(
        &mut self,
        world: &World,
        bulletin: &Bulletin,
        threads: &Threads,
        mut alert: impl FnMut(Watcher, Slot),
    ) {
        if world.registry.interest.is_none() {
            return;
        }
        self.anchors
            .resize(world.store.entries.len(), Anchor::default());
        bulletin
            .restructured
            .iter()
            .for_each(|slot| self.refile(world, slot));
        for slot in bulletin.restructured.iter() {
            let root = root(world, world.store.entries[slot.index()].id).slot;
            self.local.set(slot, self.bounded.contains(root));
            if let Some(radii) = self.radii.filter(|_| self.bounded.contains(root)) {
                self.eyes.near(
                    self.anchors[root.index()].point,
                    radii.leave,
                    |_, watcher, _| alert(watcher, slot),
                );
            }
        }
        let mut drifted = std::mem::take(&mut self.drifted);
        drifted.resize_with(threads.count(), Vec::new);
        let moved = || bulletin.touched.shared(&self.placed);
        let share = moved().count().div_ceil(threads.count());
        threads.run(drifted.iter_mut().enumerate(), |(index, drifted)| {
            let slots = moved()
                .skip(index * share)
                .take(share)
                .flat_map(|(block, mask)| block.slots(mask));
            drifted.extend(slots.filter_map(|slot| Some((slot, self.drift(world, slot)?))));
        });
        for (slot, new) in drifted.iter_mut().flat_map(|drifted| drifted.drain(..)) {
            self.shift(slot, self.anchors[slot.index()].point, new, &mut alert);
        }
        self.drifted = drifted;
    }

    /// Where an entity is, if that is too far from its anchor.
    #[inline]
    fn drift(&self, world: &World, slot: Slot) -> Option<Point> {
        if let Some(later) = world.store.entries.get(slot.index() + 8) {
            later.track.prefetch(0);
        }
        let slack = self.radii.map_or(0.0, |radii| radii.slack.powi(2));
        locate(world, slot)
            .filter(|&new| squared_distance(self.anchors[slot.index()].point, new) > slack)
    }

    #[inline]
    pub fn prefetch(&self, slot: Slot) {
        self.anchors
            .get(slot.index())
            .into_iter()
            .for_each(crate::prefetch::prefetch);
    }

    fn refile(&mut self, world: &World, slot: Slot) {
        self.unfile(slot);
        let id = world.store.entries[slot.index()].id;
        let point = locate(world, slot).filter(|_| id != VALUES && root(world, id) == id);
        self.placed.set(slot, point.is_some());
        self.bounded.set(
            slot,
            point.is_some() && self.radii.is_some() && is_bounded(world, id),
        );
        self.file(slot, point.unwrap_or_default());
    }

    fn unfile(&mut self, slot: Slot) {
        let Anchor { point, index } = self.anchors[slot.index()];
        if let Some(moved) = self
            .bounded
            .contains(slot)
            .then(|| self.entities.remove(point, index as usize))
            .flatten()
        {
            self.anchors[moved.index()].index = index;
        }
    }

    fn file(&mut self, slot: Slot, point: Point) {
        let index = if self.bounded.contains(slot) {
            self.entities.insert(point, slot) as u32
        } else {
            0
        };
        self.anchors[slot.index()] = Anchor { point, index };
    }

    /// Moves an anchor, and alerts the watchers for whom it crossed a radius.
    fn shift(&mut self, slot: Slot, old: Point, new: Point, alert: &mut impl FnMut(Watcher, Slot)) {
        self.unfile(slot);
        self.file(slot, new);
        let Some(radii) = self.radii.filter(|_| self.bounded.contains(slot)) else {
            return;
        };
        let rings = [radii.enter, radii.leave, radii.full_rate].map(|radius| radius * radius);
        let mut check = |eye: Point, watcher: Watcher, _| {
            let (was, is) = (squared_distance(eye, old), squared_distance(eye, new));
            if rings.iter().any(|&ring| (was <= ring) != (is <= ring)) {
                alert(watcher, slot);
            }
        };
        let step = squared_distance(old, new).sqrt();
        if step <= radii.leave / 4.0 {
            self.eyes.near(new, radii.leave + 1.01 * step, check);
        } else {
            self.eyes.near(old, radii.leave, &mut check);
            self.eyes.near(new, radii.leave, check);
        }
    }
}
