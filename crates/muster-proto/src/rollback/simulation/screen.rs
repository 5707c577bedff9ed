//! What the players are shown of the present world: corrections that fade, and each effect once.

use std::ops::Range;

use super::{catch_up_ticks, rules_of};
use crate::base::ids::{EntityId, TickNumber};
use crate::schema::protocol::Registry;
use crate::world::World;
use crate::world::effect_notices::{PendingEffects, Verdict};
use crate::world::effects::Occurrence;
use crate::world::history::{Row, Stamp};
use crate::world::slot_set::SlotSet;
use crate::world::view::fade::Fades;
use crate::world::view::watcher::Stirred;

/// The rows that a rollback has dropped, until the replay is back at their tick.
#[derive(Debug, Default)]
struct Dropped {
    /// The tick that it went back to, and theirs.
    ticks: Option<Range<TickNumber>>,
    rows: Vec<(EntityId, Stamp, Range<usize>)>,
    lanes: Vec<i32>,
    slots: SlotSet,
    /// The slots that the replay has written.
    replayed: SlotSet,
}

#[derive(Debug, Default)]
pub(super) struct Screen {
    /// The instant that is drawn, in ticks.
    pub drawn: f64,
    pub fades: Fades,
    pub stirred: Stirred,
    pub effects: PendingEffects,
    dropped: Dropped,
}

impl Screen {
    /// The world is replaced by one at `tick`.
    pub fn restart(&mut self, registry: &Registry, tick: TickNumber) {
        (self.fades, self.stirred, self.dropped.ticks) = Default::default();
        self.drawn = tick.0 as f64;
        // Nobody can say any more whether the earlier ones happened.
        self.effects.all.retain(|it| it.occurrence.tick > tick);
        // Those beyond any guess are of another history, and would pass for this one's in time.
        let reach = u64::from(rules_of(registry).1.max_depth) + catch_up_ticks(registry);
        self.effects.withdraw_if(|at| at > tick + reach);
        self.effects
            .all
            .iter_mut()
            .for_each(|it| it.is_claimed = false);
    }

    /// The world is about to go back to `tick`, and to drop what later ticks have `touched`.
    pub fn rewinding(&mut self, world: &World, tick: TickNumber, touched: &SlotSet) {
        let later = self
            .effects
            .all
            .iter_mut()
            .filter(|it| it.occurrence.tick > tick);
        later.for_each(|it| it.is_claimed = false);
        self.stirred.iter_mut().for_each(|it| it.extend(touched));
        let dropped = &mut self.dropped;
        if dropped.ticks.is_some() {
            return;
        }
        dropped.ticks = Some(tick..world.now);
        dropped.rows.clear();
        dropped.lanes.clear();
        dropped.replayed.clear();
        dropped.slots.clone_from(touched);
        for entry in touched
            .iter()
            .map(|slot| &world.store.entries[slot.index()])
        {
            if let Some(row) = entry.history.live() {
                let start = dropped.lanes.len();
                (dropped.lanes)
                    .extend_from_slice(&row.lanes[..world.archetypes[row.archetype()].plan.lanes]);
                dropped
                    .rows
                    .push((entry.id, row.stamp, start..dropped.lanes.len()));
            }
        }
    }

    /// A tick has ended, which `touched` these slots.
    pub fn ticked(&mut self, world: &World, touched: &SlotSet) {
        self.stirred.iter_mut().for_each(|it| it.extend(touched));
        let dropped = &mut self.dropped;
        if dropped.ticks.is_some() {
            dropped.replayed.extend(touched);
        }
        let Some(ticks) = dropped.ticks.take_if(|it| it.end <= world.now) else {
            return;
        };
        let mut correct = |id: EntityId, wrong: Row<'_>| {
            let right = world
                .store
                .live(id)
                .filter(|it| it.archetype() == wrong.archetype());
            let lanes = |it: &Row<'_>| ..world.archetypes[it.archetype()].plan.lanes;
            let differs = |it: &Row<'_>| {
                wrong
                    .lanes
                    .get(lanes(it))
                    .is_some_and(|old| *old != it.lanes[lanes(it)])
            };
            if let Some(right) = right.filter(differs) {
                self.fades.correct(world, id, wrong, right);
            }
        };
        for (id, stamp, lanes) in &dropped.rows {
            correct(
                *id,
                Row {
                    stamp: *stamp,
                    lanes: &dropped.lanes[lanes.clone()],
                    blobs: &None,
                },
            );
        }
        // What only the replay has moved was drawn at rest.
        for (block, mask) in dropped.replayed.blocks() {
            let slots = block.slots(mask & !dropped.slots.mask(block));
            (slots.filter_map(|slot| world.row_at(slot, ticks.start)))
                .for_each(|(id, row)| correct(id, row));
        }
    }

    /// The effects of the `confirmed` tick have happened. Those that were only guessed at have not.
    pub fn confirm(
        &mut self,
        registry: &Registry,
        confirmed: TickNumber,
        happened: &mut Vec<Occurrence>,
    ) {
        let effects = &mut self.effects;
        effects
            .all
            .retain(|it| !it.is_claimed || it.occurrence.tick > confirmed);
        (happened.drain(..)).for_each(|it| effects.notices.push(Verdict::Happened, it));
        effects.withdraw_overdue(registry, confirmed);
    }
}
