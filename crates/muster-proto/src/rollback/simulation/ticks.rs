//! Decides which tick the rules run next, and confirms those that were right.

use std::mem;
use std::sync::Arc;

use super::ledger::Succession;
use super::{JournalEntry, Simulation, catch_up_ticks, rules_of};
use crate::base::ids::TickNumber;
use crate::rollback::input::TickInput;
use crate::rollback::lineup::{Lineup, seat_players};
use crate::rollback::rows::read_rows;
use crate::rollback::timeline::Timeline;
use crate::world::Pass;
use crate::world::copy::SlotCopy;
use crate::world::desync::Difference;
use crate::world::effects::Occurrence;
use crate::world::rewind::Written;

/// One run of the rules for one tick.
#[derive(Debug, Default)]
pub(super) struct Run {
    pub lineup: Arc<Lineup>,
    /// By the lineup's queues.
    inputs: Vec<TickInput>,
    edited: Vec<SlotCopy>,
    written: Written,
    effects: Vec<Occurrence>,
}

#[derive(Clone, Copy, Debug)]
struct OpenTick {
    /// Whether it rests on no guess, and so is confirmed as it ends.
    is_final: bool,
    /// Whether it is so long past that its effects are not shown.
    is_muted: bool,
}

#[derive(Debug, Default)]
pub(super) struct Progress {
    open: Option<OpenTick>,
    /// The highest tick that has ever been run.
    furthest: TickNumber,
    /// The last that had been run when the last frame ended.
    pub shown: TickNumber,
    /// Whether the world has changed under the rules since they last ran.
    is_reset: bool,
    /// The lineup whose players the present world has.
    seated: Option<Arc<Lineup>>,
    /// In the test mode, the outcome of the first of a tick's two runs.
    first_outcome: Option<Vec<SlotCopy>>,
    /// Used runs, whose memory serves again.
    spare: Vec<Run>,
}

impl Progress {
    pub fn starting_at(tick: TickNumber) -> Self {
        Self {
            furthest: tick,
            shown: tick,
            is_reset: true,
            ..Self::default()
        }
    }
}

/// How far a member may run.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Bounds {
    /// The last tick that its clock has reached.
    pub due: TickNumber,
    /// The last that it may run on guesses.
    pub guessable: TickNumber,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Step {
    /// A tick that had been run was right.
    Confirmed,
    /// A tick is open for the rules.
    Opened,
    Idle,
}

impl Simulation {
    pub(crate) fn is_ticking(&self) -> bool {
        self.progress.open.is_some()
    }

    fn checks_determinism(&self) -> bool {
        self.registry()
            .rollback
            .is_some_and(|it| it.checks_determinism)
    }

    fn was_right(&self, timeline: &Timeline, tick: TickNumber, run: &Run) -> bool {
        let (input, _) = rules_of(self.registry());
        let mut inputs = run.lineup.queues.iter().zip(&run.inputs);
        inputs.all(|(&queue, used)| timeline.input(input, queue, tick) == *used)
    }

    /// Whether `tick` may be run in this frame. One who is far behind catches up over several.
    pub(crate) fn may_run(&self, tick: TickNumber, due: TickNumber) -> bool {
        let most = self.progress.shown + catch_up_ticks(self.registry()) + 1;
        tick <= due.min(most).max(self.progress.furthest)
    }

    /// Does the next thing that is due. No tick may be open.
    pub(crate) fn step(&mut self, timeline: &Timeline, bounds: Bounds) -> Step {
        let (next, catch_up) = (self.confirmed.now, catch_up_ticks(self.registry()));
        let is_muted = |tick: TickNumber| bounds.due.since(tick) > catch_up + 1;
        if self.may_run(next, bounds.due) && timeline.is_final(next, &self.lineup) {
            let stands = !timeline.edits.contains_key(&next) && !self.checks_determinism();
            if stands
                && self
                    .runs
                    .front()
                    .is_some_and(|it| self.was_right(timeline, next, it))
            {
                self.confirm();
                return Step::Confirmed;
            }
            self.rewind(next - 1);
            self.open(
                timeline,
                OpenTick {
                    is_final: true,
                    is_muted: is_muted(next),
                },
            );
            return Step::Opened;
        }
        // Nothing arrives in the middle of a replay.
        if self.last_run() == self.progress.furthest {
            let mut runs = (0..).map(|it| next + it).zip(&self.runs);
            if let Some((wrong, _)) = runs.find(|(tick, run)| !self.was_right(timeline, *tick, run))
            {
                self.rewind(wrong - 1);
            }
        }
        let next = self.last_run() + 1;
        if !self.may_run(next, bounds.due.min(bounds.guessable)) {
            return Step::Idle;
        }
        self.open(
            timeline,
            OpenTick {
                is_final: false,
                is_muted: is_muted(next),
            },
        );
        Step::Opened
    }

    /// Goes back to the end of `tick`, if any later one has been run.
    fn rewind(&mut self, tick: TickNumber) {
        let kept = tick.since(self.confirmed_tick()) as usize;
        if kept == self.runs.len() {
            return;
        }
        self.scratch.clear();
        for run in self.runs.drain(kept..) {
            self.scratch.extend(&run.written);
            self.progress.spare.push(run);
        }
        self.screen
            .rewinding(&self.present, tick, &self.scratch.touched);
        self.present.rewind(tick, &self.scratch);
        self.progress.is_reset = true;
        self.counts.rollbacks += 1;
    }

    fn open(&mut self, timeline: &Timeline, open: OpenTick) {
        let (confirmed, tick) = (self.confirmed_tick(), self.last_run() + 1);
        let (world, progress) = (&mut self.present.0, &mut self.progress);
        let mut run = progress.spare.pop().unwrap_or_default();
        world.now = tick;
        world.tracker.keep(tick.since(confirmed) + 2);
        run.lineup.clone_from(&self.lineup);
        run.edited.clear();
        run.effects.clear();
        if let Some(edits) = timeline.edits.get(&tick).filter(|_| open.is_final) {
            edits.lineup.iter().for_each(|it| run.lineup.clone_from(it));
            run.effects.clone_from(&edits.effects);
            // Edits that do not fit this world are a desync, which the checksum finds.
            run.edited = read_rows(&world.registry, &edits.rows, Some((world, confirmed)))
                .unwrap_or_default();
            run.edited.iter().for_each(|row| world.paste(row));
            progress.is_reset |= !run.edited.is_empty();
        }
        if !progress
            .seated
            .as_ref()
            .is_some_and(|it| Arc::ptr_eq(it, &run.lineup))
        {
            seat_players(world, &progress.seated.insert(run.lineup.clone()).roster);
        }
        let (input, _) = rules_of(&world.registry);
        run.inputs.clear();
        for &queue in &run.lineup.queues {
            let given = timeline.input(input, queue, tick);
            if let Some(player) = world.players.get_mut(&queue.0) {
                player.input.clear();
                player.input.extend_from_slice(&given.lanes);
                player.input_in_time = given.is_given;
            }
            run.inputs.push(given);
        }
        let is_replay = tick <= progress.furthest;
        world.pass = match (progress.is_reset, is_replay) {
            (true, true) => Pass::Rewound,
            (true, false) => Pass::Reloaded,
            (false, true) => Pass::Replay,
            (false, false) => Pass::First,
        };
        // The rules are not given a paused tick, so they hear of the reset with the next.
        progress.is_reset &= world.pace().skips(tick);
        world.predicted.checked = confirmed;
        world.predicted.run.0 += 1;
        (progress.open, progress.furthest) = (Some(open), progress.furthest.max(tick));
        self.counts.replayed_ticks += u64::from(is_replay);
        self.runs.push_back(run);
    }

    /// Ends the open tick, if there is one. The test mode needs to know if another `follows` at once.
    ///
    /// # Panics
    /// In the test mode, if the tick's two runs differ.
    pub(crate) fn end_tick(&mut self, follows: bool) {
        let Some((open, run)) = self.progress.open.take().zip(self.runs.back_mut()) else {
            return;
        };
        let world = &mut self.present.0;
        world.end_rewindable_tick(&mut run.written);
        run.effects
            .extend(world.effects.drain(..).map(|it| it.occurrence));
        for effect in run.effects.iter().filter(|_| !open.is_muted) {
            self.screen.effects.claim(&world.registry, effect.clone());
        }
        self.screen.ticked(world, &run.written.touched);
        if open.is_final && !(self.checks_determinism() && self.needs_second_run(follows)) {
            self.confirm();
        }
    }

    fn needs_second_run(&mut self, follows: bool) -> bool {
        let outcome = self.present.copy_all_at(self.present.now);
        let Some(first) = self.progress.first_outcome.take() else {
            self.progress.first_outcome = follows.then_some(outcome);
            return follows;
        };
        if let Some(difference) = Difference::between(self.registry(), [&first, &outcome]) {
            let tick = self.present.tick();
            panic!("the rules are not deterministic: when tick {tick} is run again, {difference}");
        }
        false
    }

    /// Confirms the oldest run.
    fn confirm(&mut self) {
        let Some(mut run) = self.runs.pop_front() else {
            return;
        };
        let (tick, world) = (self.confirmed.now, &mut self.confirmed.0);
        world.follow(&self.present, &run.written);
        world.end_rewindable_tick(&mut self.scratch);
        self.ledger.update(world, Succession::Tick(&self.scratch));
        self.checksums.push(self.ledger.checksum.short());
        self.screen.confirm(&world.registry, tick, &mut run.effects);
        let has_new_lineup = !Arc::ptr_eq(
            &mem::replace(&mut self.lineup, run.lineup.clone()),
            &run.lineup,
        );
        let inputs = run.lineup.queues.iter().map(|it| it.0).zip(&run.inputs);
        let is_there = |id| {
            run.lineup
                .roster
                .get(id)
                .is_some_and(|it| it.is_loaded() && !it.is_away())
        };
        let substitutes = inputs
            .clone()
            .filter(|(id, it)| !it.is_given && is_there(*id));
        self.counts.substitutes += substitutes.count() as u64;
        if let Some(journal) = &mut self.journal {
            let entry = JournalEntry {
                tick,
                lineup: run.lineup.clone(),
                inputs: inputs.map(|(id, it)| (id, it.clone())).collect(),
                rows: mem::take(&mut run.edited),
                has_new_lineup,
                is_keyframe: false,
                max_entities: world.max_entities(),
                checksum: self.ledger.checksum,
            };
            journal.add(world, entry);
        }
        world.now = tick + 1;
        self.progress.spare.push(run);
    }
}
