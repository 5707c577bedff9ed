//! Decides what goes first when the budget is short.
//!
//! Each waiting entity has a turn on a virtual clock, further off the less it matters, and the
//! clock moves on as turns are taken. That is a priority that accumulates, without visiting the
//! waiting entities each tick: shares follow weights, and every turn comes.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::Scene;
use super::atlas::root;
use super::sight::Sight;
use crate::ids::Slot;
use crate::protocol::ComponentId;
use crate::protocol::builtin::Policy;
use crate::world::blocks::SlotSet;

/// The wait of an entity at the eye, where one at the mean distance waits 1.
const NEAREST_WAIT: f64 = 0.005;
/// The wait of an entity that has no place.
const UNPLACED_WAIT: f64 = 0.02;
/// A creation waits this share of what a change would.
const CREATION_SHARE: f64 = 1.0 / 16.0;

#[derive(Debug, Default)]
pub(super) struct Queue {
    /// Each turn as the bits of a positive float, with its entity and the bits of its distance.
    turns: BinaryHeap<Reverse<(u64, Slot, u32)>>,
    pub members: SlotSet,
    clock: f64,
    /// The sum and the count of the waiting entities' distances.
    distances: (f64, usize),
    arrivals: Vec<(Slot, f32, bool)>,
}

impl Queue {
    pub fn len(&self) -> usize {
        self.turns.len()
    }

    /// Adds entities, each with whether the guest has yet to hear of it.
    pub fn extend(
        &mut self,
        scene: &Scene<'_>,
        sight: &Sight,
        entities: impl Iterator<Item = (Slot, bool)>,
    ) {
        let world = scene.world;
        for (slot, new) in entities {
            let top = if scene.census.ruled.contains(slot) {
                root(world, world.store.entries[slot.index()].id).slot
            } else {
                slot
            };
            let distance = scene
                .atlas
                .anchor(top)
                .map_or(f32::INFINITY, |anchor| sight.distance(anchor).sqrt());
            if distance.is_finite() {
                self.distances = (self.distances.0 + f64::from(distance), self.distances.1 + 1);
            }
            self.arrivals.push((slot, distance, new));
        }
        let mean = (self.distances.0 / self.distances.1.max(1) as f64).max(1e-9);
        for (slot, distance, new) in self.arrivals.drain(..) {
            let policy = world.store.entries[slot.index()]
                .track
                .live()
                .and_then(|row| world.shapes.read::<Policy>(row, ComponentId::POLICY));
            let wait = if distance.is_finite() {
                NEAREST_WAIT + (f64::from(distance) / mean).min(4.0).powi(2)
            } else {
                UNPLACED_WAIT
            };
            let wait = wait * if new { CREATION_SHARE } else { 1.0 }
                / f64::from(policy.unwrap_or_default().priority);
            self.turns.push(Reverse((
                (self.clock + wait).to_bits(),
                slot,
                distance.to_bits(),
            )));
            self.members.insert(slot);
        }
    }

    pub fn pop(&mut self) -> Option<Slot> {
        let Reverse((turn, slot, distance)) = self.turns.pop()?;
        self.members.remove(slot);
        self.clock = f64::from_bits(turn);
        if f32::from_bits(distance).is_finite() {
            self.distances = (
                self.distances.0 - f64::from(f32::from_bits(distance)),
                self.distances.1 - 1,
            );
        }
        if self.turns.is_empty() {
            (self.clock, self.distances) = (0.0, (0.0, 0));
        }
        Some(slot)
    }
}
