//! Works out the fog of war: which of the entities that are visible only in sight each side sees.
//!
//! Those entities go into a grid, and each entity that has a sight looks round in that. What comes
//! into sight or goes out of it is marked like any other change of visibility.

use rustc_hash::FxHashMap;

use super::grid::{Grid, Point, squared_distance};
use super::spatial_index::locate;
use crate::base::ids::Slot;
use crate::replication::hierarchy::root;
use crate::schema::protocol::ComponentId;
use crate::schema::protocol::builtin::{Policy, Sight, Visibility};
use crate::world::World;
use crate::world::fog::Side;
use crate::world::slot_set::SlotSet;

/// What is in sight stays so up to this many times the radius, so that nothing flickers at the edge.
const LINGER: f32 = 1.1;
/// A sight that spans more cells than this each way checks every entity instead.
const MAX_CELLS: f32 = 4.0;

#[derive(Clone, Copy, Debug)]
struct Placed {
    slot: Slot,
    point: Point,
    side: Option<Side>,
}

#[derive(Debug, Default)]
pub(crate) struct FogOfWar {
    /// The entities that are visible only in sight, and those that have a sight.
    fogged: SlotSet,
    lookouts: SlotSet,
    /// The rest is scratch.
    targets: Vec<Placed>,
    sights: Vec<(Placed, f32)>,
    grid: Grid<u32>,
    in_sight: FxHashMap<Side, SlotSet>,
}

fn place(world: &World, slot: Slot) -> Option<Placed> {
    let entry = &world.store.entries[slot.index()];
    let (side, point) = (
        world.side_of(entry.history.live()?),
        locate(world, root(world, entry.id).slot)?,
    );
    Some(Placed { slot, point, side })
}

impl FogOfWar {
    /// Takes in the open tick, and marks each entity that some side has gained or lost sight of.
    #[inline]
    pub fn update(&mut self, world: &mut World) {
        if world.registry.interest.is_none() {
            return;
        }
        for slot in world.tracker.restructured.iter() {
            let row = world.store.entries[slot.index()].history.live();
            let policy =
                row.and_then(|row| world.archetypes.read::<Policy>(row, ComponentId::POLICY));
            (self.fogged).set(
                slot,
                policy.is_some_and(|it| it.visibility == Visibility::InSight),
            );
            (self.lookouts).set(
                slot,
                row.and_then(|row| world.archetypes.lanes(row, ComponentId::SIGHT))
                    .is_some(),
            );
        }
        let has_changed = std::mem::take(&mut world.fog.has_new_player)
            || !world.tracker.touched.is_empty()
            || !world.tracker.restructured.is_empty();
        if has_changed && !(self.fogged.is_empty() && world.fog.in_sight.is_empty()) {
            self.look_round(world);
            self.publish(world);
        }
        world.fog.tick = world.now;
    }

    fn look_round(&mut self, world: &World) {
        let sight = |slot: Slot| {
            let row = world.store.entries[slot.index()].history.live()?;
            let Sight(radius) = world.archetypes.read(row, ComponentId::SIGHT)?;
            Some((place(world, slot)?, radius)).filter(|_| radius > 0.0)
        };
        self.sights.clear();
        self.sights.extend(self.lookouts.iter().filter_map(sight));
        self.targets.clear();
        (self.targets).extend(self.fogged.iter().filter_map(|slot| place(world, slot)));
        self.in_sight.values_mut().for_each(SlotSet::clear);
        if self.sights.is_empty() {
            return;
        }
        let middle = self.sights.len() / 2;
        let median = self
            .sights
            .select_nth_unstable_by(middle, |a, b| a.1.total_cmp(&b.1))
            .1
            .1;
        let cell = (2.0 * LINGER * median).min(f32::MAX.sqrt());
        self.grid.reset(cell);
        for (target, index) in self.targets.iter().zip(0..) {
            self.grid.insert(target.point, index);
        }
        for &(Placed { point, side, .. }, radius) in &self.sights {
            let Some(side) = side else {
                continue;
            };
            let (before, now) = (
                world.fog.in_sight.get(&side),
                self.in_sight.entry(side).or_default(),
            );
            let mut look_at = |target: &Placed| {
                if target.side == Some(side) || now.contains(target.slot) {
                    return;
                }
                let lingers = before.is_some_and(|it| it.contains(target.slot))
                    && world.tracker.spawned_at(target.slot) <= world.fog.tick;
                let reach = radius * if lingers { LINGER } else { 1.0 };
                if squared_distance(point, target.point) <= reach * reach {
                    now.insert(target.slot);
                }
            };
            match radius * LINGER <= MAX_CELLS * cell {
                true => self.grid.near(point, radius * LINGER, |index| {
                    look_at(&self.targets[index as usize])
                }),
                false => self.targets.iter().for_each(look_at),
            }
        }
    }

    fn publish(&mut self, world: &mut World) {
        self.in_sight.retain(|_, slots| !slots.is_empty());
        std::mem::swap(&mut self.in_sight, &mut world.fog.in_sight);
        let (old, new) = (&self.in_sight, &world.fog.in_sight);
        for (ours, theirs) in [(old, new), (new, old)] {
            for (side, slots) in ours {
                for (block, mask) in slots.blocks() {
                    let same = theirs.get(side).map_or(0, |it| it.mask(block));
                    world.tracker.restructured.add(block, mask & !same);
                }
            }
        }
    }
}
