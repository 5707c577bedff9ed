//! Rolls the predicted state back to the authoritative one, and fades what that changes on screen.

use std::collections::BTreeSet;
use std::time::Duration;

use super::instant::Instant;
use super::misprediction::note_if_vanished;
use crate::base::ids::{EntityId, TickNumber};
use crate::world::World;
use crate::world::fractional_tick::{FractionalTick, MOMENT};
use crate::world::history::Stamp;
use crate::world::store::Store;
use crate::world::view::fade::{Fades, is_same_parent};

#[derive(Debug)]
pub(super) struct PredictionRollback {
    /// The predictions that the last frame drew and that were given up since, and the tick that
    /// they reached.
    discarded: Store,
    discarded_at: Option<TickNumber>,
    /// The entities that have not been rolled back since the last frame.
    kept: BTreeSet<EntityId>,
    fades: Fades,
}

impl PredictionRollback {
    pub fn new() -> Self {
        Self {
            discarded: Store::sparse(),
            discarded_at: None,
            kept: BTreeSet::new(),
            fades: Fades::default(),
        }
    }

    pub fn fades(&self) -> &Fades {
        &self.fades
    }

    pub fn rename(&mut self, from: EntityId, to: EntityId) {
        self.fades.rename(from, to);
    }

    /// Lets the fades decay, and has the world forget archetypes that no row uses.
    #[inline]
    pub fn update(&mut self, world: &mut World, elapsed: Duration, ticks: f64) {
        self.fades.decay(elapsed, ticks);
        world.sweep_archetypes(Some(&self.discarded));
    }

    /// Resets the predicted state, which had got to `reached`, to the `members` at `tick`. The
    /// world's frozen entities stay as they are.
    pub fn begin(
        &mut self,
        world: &mut World,
        tick: TickNumber,
        reached: TickNumber,
        members: &[EntityId],
    ) {
        let is_first = self.discarded_at.is_none();
        if is_first {
            self.discarded.clear();
            self.discarded_at = Some(reached);
            self.kept.clone_from(&world.predicted.frozen);
        }
        for position in 0..world.overlay.entries.len() {
            let entry = &mut world.overlay.entries[position];
            let id = entry.id;
            if entry.history.len() == 0 || world.predicted.frozen.contains(&id) {
                continue;
            }
            if is_first || self.kept.remove(&id) {
                std::mem::swap(&mut entry.history, &mut self.discarded.create(id).history);
            }
            world.overlay.forget(id.slot);
            note_if_vanished(world, id);
        }
        for &id in members
            .iter()
            .filter(|id| !world.predicted.frozen.contains(id))
        {
            if let Some(row) = world.store.get(id).and_then(|entry| entry.history.at(tick)) {
                let (stamp, blobs) = (Stamp::new(tick, row.archetype()), row.blobs.clone());
                (world.overlay.create(id).history).put(stamp, row.lanes, blobs, tick);
            }
        }
    }

    /// Forgets the discarded predictions, for a new link.
    pub fn restart(&mut self) {
        self.discarded_at = None;
        self.discarded.clear();
    }

    /// Once a frame's ticks have run, fades each difference between what the last frame drew, at
    /// `before`, and what it would draw now. `gap` is the ticks between the timelines now.
    #[inline]
    pub fn finish(&mut self, world: &mut World, before: Option<Instant>, gap: Option<f64>) {
        let reached = self.discarded_at.take();
        let (Some(before), Some(gap)) = (before, gap) else {
            return;
        };
        if reached.is_some() || before.predicted.is_none() {
            self.note_early(world, before);
            self.fade_differences(world, before, reached, gap);
        }
    }

    /// Keeps in view each entity that was drawn as predicted at `before`, has left the set, and has
    /// no row of the host's for that instant.
    fn note_early(&self, world: &mut World, before: Instant) {
        let drawn = before.drawn.tick;
        world.predicted.early.retain(|_, first| *first > drawn);
        for (id, _) in self
            .discarded
            .living()
            .filter(|_| before.predicted.is_some())
        {
            let Some(entry) = world
                .store
                .get(id)
                .filter(|_| world.overlay.get(id).is_none())
            else {
                continue;
            };
            let first = entry.history.rows().take_while(|row| row.is_live()).last();
            let first = first.map(|row| row.tick()).filter(|&tick| tick > drawn);
            world.predicted.early.extend(first.map(|tick| (id, tick)));
        }
    }

    fn fade_differences(
        &mut self,
        world: &World,
        before: Instant,
        reached: Option<TickNumber>,
        gap: f64,
    ) {
        let ahead = FractionalTick::from_ticks(before.drawn.ticks() + gap);
        let after = Instant {
            predicted: before.predicted.or(Some(ahead)),
            ..before
        };
        let (old, new) = (
            before.view(world, &self.discarded),
            after.view(world, &world.overlay),
        );
        let was_ahead = |id| before.predicted.is_some() && self.discarded.get(id).is_some();
        let is_kept = |id| before.predicted.is_some() && self.kept.contains(&id);
        let (mut corrected, mut shifted, mut reparented) = (Vec::new(), Vec::new(), Vec::new());
        let dropped = self.discarded.living().map(|it| it.0);
        shifted.extend(dropped.filter(|&id| was_ahead(id) && world.overlay.get(id).is_none()));
        for entry in world
            .overlay
            .entries
            .iter()
            .filter(|it| it.history.len() > 0)
        {
            let (id, history) = (entry.id, &entry.history);
            match self
                .discarded
                .live(id)
                .zip(reached)
                .filter(|_| was_ahead(id))
            {
                Some((wrong, tick)) => {
                    let right = history.at(tick).or(history.get(history.len() - 1));
                    corrected.extend(right.map(|right| (id, [wrong, right])));
                }
                None if was_ahead(id) || is_kept(id) => {}
                None => shifted.push(id),
            }
        }
        let mut keeps_parent = |id, [old, new]: [_; 2]| {
            reparented.extend((!is_same_parent(old, new)).then_some(id));
            is_same_parent(old, new)
        };
        corrected
            .retain(|&(id, rows)| keeps_parent(id, rows.map(|row| world.archetypes.parent(row))));
        shifted.retain(|&id| keeps_parent(id, [old, new].map(|view| view.parent(id))));
        let earlier = (!reparented.is_empty()).then(|| self.fades.clone());
        for (id, [wrong, right]) in corrected {
            self.fades.correct(world, id, wrong, right);
        }
        (shifted.into_iter()).for_each(|id| self.fades.shift(id, old, new, gap));
        // These come last, because they build on their new parents' fades.
        reparented.sort_by_key(|&id| new.depth(id));
        // After a long frame, the new predictions begin later than the instant that it drew.
        let first = world.predicted.checked.0 as f64;
        let wait = after
            .predicted
            .map_or(0.0, |time| first + MOMENT - time.ticks())
            .max(0.0);
        let views = [(before, &self.discarded), (after, &world.overlay)]
            .map(|(it, predictions)| it.at(it.drawn.ticks() + wait).view(world, predictions));
        for id in reparented {
            self.fades.reparent(id, views, earlier.as_ref(), gap);
        }
    }

    /// Fades the change of parent at `tick` of an entity that is not predicted, which the view has
    /// just passed on its way to `now`. One of the parents may be on the other timeline.
    pub fn fade_reparenting(
        &mut self,
        world: &World,
        id: EntityId,
        tick: TickNumber,
        now: Instant,
    ) {
        if let Some(gap) = now.gap().filter(|_| world.overlay.get(id).is_none()) {
            let views = [MOMENT, 0.0].map(|early| {
                let instant = now.at(tick.0 as f64 - early);
                instant.view(world, &world.overlay)
            });
            // If the row came late, the end of a prediction may have faded the change already.
            if !self.fades.applies_in(&views[1], id) {
                self.fades.reparent(id, views, None, gap);
            }
        }
    }
}
