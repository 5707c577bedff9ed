//! Client-side prediction: runs a guest's ticks ahead of the host, and replays after a rollback.

mod budget;
mod effects;
mod input_history;
mod instant;
mod islands;
mod members;
mod misprediction;
mod rollback;

use std::mem;
use std::time::Duration;

use super::stats::PredictionStats;
use crate::base::bits::{BitReader, Malformed};
use crate::base::ids::{EntityId, PlayerId, TickNumber};
use crate::base::time::Time;
use crate::input::RemoteInput;
use crate::schema::protocol::Registry;
use crate::session::clock::AWAY_AFTER;
use crate::world::effect_notices::EffectNotices;
use crate::world::fractional_tick::FractionalTick;
use crate::world::view::View;
use crate::world::{Pass, World};
use budget::ReplayBudget;
use effects::PredictedEffects;
use input_history::InputHistory;
pub(super) use instant::Instant;
use misprediction::Comparison;
use rollback::PredictionRollback;

/// How far prediction has got.
#[derive(Clone, Copy, Debug)]
struct PredictedTicks {
    /// The last tick whose authoritative state has been compared with the predicted one.
    checked: TickNumber,
    /// The last tick that has been run.
    run: TickNumber,
    /// The last tick that has input. Those after `run`, up to this, are replays.
    sampled: TickNumber,
    /// Whether the rules have run no tick since the predicted entities were reset.
    rolled_back: bool,
    /// Whether the last tick that was opened was a replay.
    is_replaying: bool,
}

/// What has turned out wrong since the last rollback.
#[derive(Debug, Default)]
struct Mismatch {
    entities: Vec<EntityId>,
    /// Those whose input was guessed wrongly.
    players: Vec<PlayerId>,
    /// Whether it may concern any entity.
    is_general: bool,
}

impl Mismatch {
    fn is_empty(&self) -> bool {
        !self.is_general && self.entities.is_empty() && self.players.is_empty()
    }

    fn reset(&mut self, is_general: bool) {
        self.entities.clear();
        self.players.clear();
        self.is_general = is_general;
    }
}

#[derive(Debug)]
pub(super) struct ClientPrediction {
    input: InputHistory,
    remote_input: RemoteInput,
    /// `None` until the first tick on this link.
    ticks: Option<PredictedTicks>,
    /// The predicted set at the last checked tick, and how many of those the guest does not own.
    members: Vec<EntityId>,
    others: usize,
    mismatch: Mismatch,
    rollback: PredictionRollback,
    effects: PredictedEffects,
    budget: Option<ReplayBudget>,
    stats: PredictionStats,
}

/// Whether the rules have ever changed anything on this guest.
fn has_predicted(world: &World) -> bool {
    !world.tracker.predicted.is_empty()
}

impl ClientPrediction {
    pub fn new(registry: &Registry, players: &[PlayerId], budget: Option<Duration>) -> Self {
        Self {
            input: InputHistory::new(registry, players),
            remote_input: RemoteInput::default(),
            ticks: None,
            members: Vec::new(),
            others: 0,
            mismatch: Mismatch::default(),
            rollback: PredictionRollback::new(),
            effects: PredictedEffects::default(),
            budget: budget.map(ReplayBudget::new),
            stats: PredictionStats::default(),
        }
    }

    /// Starts again, on a new link.
    pub fn restart(&mut self, world: &mut World) {
        (self.ticks, self.remote_input) = (None, RemoteInput::default());
        self.input.restart(&world.registry);
        self.rollback.restart();
        self.effects.restart();
        world.overlay.clear();
        world.players.clear();
        world.effects.clear();
        world.predicted.frozen.clear();
        world.predicted.early.clear();
    }

    pub fn input(&mut self) -> &mut InputHistory {
        &mut self.input
    }

    /// The counts of corrections and replayed ticks.
    pub fn stats(&self) -> PredictionStats {
        self.stats
    }

    /// The last tick that has input, once there is one on this link.
    pub fn last_sampled(&self) -> Option<TickNumber> {
        self.ticks.map(|ticks| ticks.sampled)
    }

    /// Reads the effects and the relayed input that came with a packet for `tick`.
    pub fn read_trailer(
        &mut self,
        registry: &Registry,
        tick: TickNumber,
        bits: &mut BitReader<'_>,
    ) -> Result<(), Malformed> {
        if registry.has_effects {
            self.effects.read(registry, tick, bits)?;
        }
        let shared = registry.input.as_ref().filter(|input| input.is_shared);
        shared.map_or(Ok(()), |input| self.remote_input.read(input, tick, bits))
    }

    #[inline]
    pub fn effect_notices(&mut self) -> &mut EffectNotices {
        self.effects.notices()
    }

    /// Takes the time between two ticks.
    pub fn time_replays(&mut self, now: Time) {
        if let Some(budget) = &mut self.budget {
            budget.read_clock(now, self.ticks.is_some_and(|ticks| ticks.is_replaying));
        }
    }

    /// Called once a frame, which took so much time and so many ticks.
    #[inline]
    pub fn update(&mut self, world: &mut World, elapsed: Duration, ticks: f64) {
        self.rollback.update(world, elapsed, ticks);
        world.prune_holders(world.received);
        world.note_pause();
        (self.budget.iter_mut()).for_each(|budget| budget.begin_frame(elapsed));
    }
}

/// What is drawn.
impl ClientPrediction {
    /// The time at which to draw predicted entities, when their clock reads `ticks`.
    #[inline]
    pub fn drawn_at(&self, world: &World, ticks: Option<f64>) -> Option<FractionalTick> {
        let (progress, ticks) = self.ticks.zip(ticks).filter(|_| has_predicted(world))?;
        Some(FractionalTick::from_ticks(ticks.min(progress.run.0 as f64)))
    }

    pub fn is_fading(&self) -> bool {
        self.rollback.fades().unless_empty().is_some()
    }

    pub fn view<'a>(&'a self, world: &'a World, instant: Instant) -> View<'a> {
        View {
            fades: self.rollback.fades().unless_empty(),
            ..instant.view(world, &world.overlay)
        }
    }

    /// Moves on to `now` from the instant that the last frame drew, once this frame's ticks have run.
    #[inline]
    pub fn show(&mut self, world: &mut World, before: Option<Instant>, now: Instant) {
        self.rollback.finish(world, before, now.gap());
        if world.registry.has_effects {
            self.effects.take_raised(world);
            self.effects.settle(world);
            self.effects.show_until(now.drawn.tick);
        }
    }

    /// As [`PredictionRollback::fade_reparenting`].
    pub fn fade_reparenting(
        &mut self,
        world: &World,
        id: EntityId,
        tick: TickNumber,
        now: Instant,
    ) {
        self.rollback.fade_reparenting(world, id, tick, now);
    }
}

/// Running ticks.
impl ClientPrediction {
    /// Opens the next replayed tick, or else a new one if input is `due` for it. `confirmed` is the
    /// newest tick to check. Unless `runs_rules`, the tick only samples input, and nothing is
    /// replayed.
    pub fn begin_tick(
        &mut self,
        world: &mut World,
        due: TickNumber,
        confirmed: TickNumber,
        runs_rules: bool,
    ) -> bool {
        self.effects.take_raised(world);
        let mut ticks = self.reconcile(world, due, confirmed, runs_rules);
        let is_replay = ticks.run < ticks.sampled;
        if !is_replay {
            self.end_replay(world, &mut ticks);
        }
        let opens = is_replay || ticks.sampled < due;
        if opens {
            (ticks.run, ticks.is_replaying) = (ticks.run + 1, is_replay);
            if !is_replay {
                ticks.sampled = ticks.run;
                self.input.sample(&world.registry, ticks.run, ticks.checked);
            }
            world.now = ticks.run;
        }
        if opens && runs_rules && !world.pace().skips(world.now) {
            self.stats.replayed_ticks += u64::from(is_replay);
            world.spawned_for.clear();
            world.predicted.run.0 += 1;
            world.pass = match (is_replay, mem::take(&mut ticks.rolled_back)) {
                (true, true) => Pass::Rewound,
                (true, false) => Pass::Replay,
                (false, true) => Pass::Reloaded,
                (false, false) => Pass::First,
            };
            self.input.deliver(world);
            self.remote_input.deliver(world);
        }
        self.ticks = Some(ticks);
        opens
    }

    #[inline]
    fn end_replay(&mut self, world: &mut World, ticks: &mut PredictedTicks) {
        if mem::take(&mut ticks.is_replaying) {
            (self.budget.iter_mut()).for_each(|budget| budget.end_replay(self.others));
        }
        // Rules with state of their own must load the entities that sat the replay out.
        if !world.predicted.frozen.is_empty() {
            world.predicted.frozen.clear();
            ticks.rolled_back = true;
        }
    }

    /// Compares predicted with authoritative state, and rolls back on a mismatch or a stall.
    fn reconcile(
        &mut self,
        world: &mut World,
        due: TickNumber,
        confirmed: TickNumber,
        runs_rules: bool,
    ) -> PredictedTicks {
        let is_lost = self.ticks.is_none_or(|ticks| confirmed > ticks.run);
        let is_news = self.ticks.is_none_or(|ticks| confirmed > ticks.checked);
        let mut ticks = self.ticks.unwrap_or(PredictedTicks {
            checked: confirmed,
            run: confirmed,
            sampled: due - 1,
            rolled_back: false,
            is_replaying: false,
        });
        if is_news {
            ticks.checked = confirmed;
            let comparison = self.check(world, confirmed, !is_lost);
            let is_corrected = comparison == Comparison::Mispredicted && has_predicted(world);
            self.stats.corrections += u64::from(is_corrected && runs_rules);
        }
        (self.mismatch.players).extend(self.remote_input.take_misguessed(ticks.run));
        let must_roll_back = self.skip_stall(world, &mut ticks, due) || is_lost;
        ticks.sampled = ticks.sampled.max(ticks.checked);
        // A replay finds out whether the rules move an entity that has just joined the set.
        let mut replays = has_predicted(world);
        if must_roll_back || !self.mismatch.is_empty() {
            if must_roll_back || self.budget.as_ref().is_none_or(ReplayBudget::allows_replay) {
                replays |= self
                    .members
                    .iter()
                    .any(|&id| world.overlay.get(id).is_none());
                self.mismatch.is_general |= must_roll_back || ticks.run < ticks.sampled;
                self.roll_back(world, ticks);
                (ticks.run, ticks.rolled_back) = (ticks.checked, true);
            } else {
                // By the time that there is a replay, the error may have spread anywhere.
                self.mismatch.reset(true);
            }
        }
        if !(replays && runs_rules) {
            ticks.run = ticks.sampled;
        }
        ticks
    }

    /// Takes in the authoritative state of `tick`, and compares with it if that tick `was_run`.
    fn check(&mut self, world: &mut World, tick: TickNumber, was_run: bool) -> Comparison {
        let limit = self.budget.as_ref().map_or(usize::MAX, ReplayBudget::limit);
        self.others = members::list(world, tick, limit, &mut self.members);
        world.predicted.checked = tick;
        self.remote_input.forget_before(world, tick);
        misprediction::adopt_ids(world, tick, &self.members, |from, to| {
            self.rollback.rename(from, to);
            self.effects.rename(from, to);
        });
        // The host's word on an effect must be taken before a replay can raise it again.
        self.effects.settle(world);
        let differs = |id| self.mismatch.entities.push(id);
        match was_run {
            true => misprediction::detect(world, tick, &self.members, differs),
            false => Comparison::Unpredicted,
        }
    }

    /// After a stall of the guest, the missed ticks have no input, here or on the host. So it
    /// skips to the tick that is `due`, and says whether it did.
    fn skip_stall(&mut self, world: &World, ticks: &mut PredictedTicks, due: TickNumber) -> bool {
        let rate = world.ticks_per_second();
        let max_jump = ((rate / 4.0) as u64).max(4);
        if due.since(ticks.sampled) <= max_jump {
            return false;
        }
        let away = ticks.sampled + (AWAY_AFTER.as_secs_f64() * rate) as u64;
        if away < due {
            self.input.lapse(&world.registry, away);
        }
        ticks.sampled = due - 1;
        true
    }

    fn roll_back(&mut self, world: &mut World, ticks: PredictedTicks) {
        let distance = world.registry.replay_distance;
        let causes = (&self.mismatch.entities[..], &self.mismatch.players[..]);
        world.predicted.frozen = (distance.filter(|_| !self.mismatch.is_general))
            .map(|distance| islands::unaffected(world, ticks.checked, distance, causes))
            .unwrap_or_default();
        self.mismatch.reset(false);
        self.effects.roll_back(world);
        (self.rollback).begin(world, ticks.checked, ticks.run, &self.members);
    }
}
