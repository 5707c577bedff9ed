//! A process's part while it hosts: the rules, and the model of what they wrote.

use std::time::Duration;

use muster::{Host, Roster, WorldError};

use super::check::{
    Checked, Identity, Play, Promise, Recording, Replica, SessionState, Snapshot, TermId,
    Violation, Writes, loss,
};
use super::game::{self, Echo, Flash};
use super::recipe::one_in;
use super::restart::SavedGame;
use super::rules::{Operation, Rules, Viewpoints};
use super::simulation::Context;

/// One tick in this many, the whole world is compared with the model before the rules run.
const AUDIT_INTERVAL: u32 = 24;

pub struct Hosting {
    pub term: TermId,
    /// As the rules last left it, less what those who have left since then had.
    pub world: Snapshot,
    pub recording: Option<Recording>,
    pub is_level_over: bool,
    /// It has called `leave`, which the checkers have yet to look at.
    pub has_just_left: bool,
    /// The world that it goes on sending after that, which still has its own players' entities.
    parting: Option<Snapshot>,
    viewpoints: Viewpoints,
}

pub fn refused(error: WorldError) -> Violation {
    Promise::Authority.broken(format!("was refused a lawful change: {error}"))
}

impl Hosting {
    /// Checks the world that a new host starts with, which comes from `save` or else its `replica`.
    pub fn begin(
        host: &Host<'_>,
        identity: Identity,
        (save, replica): (Option<SavedGame>, &Replica),
        context: &mut Context,
    ) -> Result<Self, Violation> {
        let world = Snapshot::take(host, identity, &Viewpoints::new());
        let (play, state): (Play, SessionState) = match save {
            Some(save) => {
                loss::check_loaded(&world, host.roster(), &save.world, &save.state)?;
                (save.play(&context.history), save.state)
            }
            None => {
                let state = loss::check_heir(&world, replica, &mut context.history)?;
                context.value_log.check_inheritance(&world)?;
                (replica.play, state)
            }
        };
        world.check(None)?;
        let term = context.history.begin(host.roster(), play, state);
        (context.value_log).add(&world, None, &context.recipe, context.now);
        (context.history).add(term, &world, Duration::ZERO, context.now);
        Ok(Self {
            term,
            world,
            recording: None,
            is_level_over: false,
            has_just_left: false,
            parting: None,
            viewpoints: Viewpoints::new(),
        })
    }

    pub fn leave(&mut self, roster: &Roster, context: &mut Context) {
        self.has_just_left = true;
        self.parting.get_or_insert_with(|| self.world.clone());
        self.follow_roster(roster, context);
    }

    /// Follows the roster between ticks, and while the host leaves. A newcomer may be sent the
    /// world before the next tick.
    pub fn follow_roster(&mut self, roster: &Roster, context: &mut Context) {
        if !self.world.has_same_seats(roster) {
            if let Some(parting) = &mut self.parting {
                *parting = parting.with_guests(roster);
                (context.value_log).add(parting, None, &context.recipe, context.now);
            }
            self.advance(self.world.with_roster(roster), Duration::ZERO, context);
        }
    }

    /// Checks that nothing but the rules and players' departures has changed the world.
    pub fn audit(&self, host: &Host<'_>, earlier: &Snapshot) -> Checked {
        let world = self.world.read_again(host);
        world.check_follows(earlier)?;
        world.check_keys(host)
    }

    pub fn tick(&mut self, host: &mut Host<'_>, context: &mut Context) -> Checked {
        if context.has_forgeries || one_in(&mut context.rng, AUDIT_INTERVAL) {
            self.audit(host, &self.world)?;
        }
        while let Some(request) = host.next_request::<Echo>() {
            context.messages.read_request(request.message.0)?;
            let replied = host.reply(request.id, &request.message.0);
            replied
                .map_err(|error| Promise::Delivery.broken(format!("could not reply: {error}")))?;
        }
        let mut flashes = game::steer(host).map_err(refused)?;
        let writes = self.direct(host, &mut flashes, context).map_err(refused)?;
        context.effects.add(&flashes);
        let world = self.world.after(&writes, host, &self.viewpoints);
        world.check(Some(&self.world))?;
        if !self.world.has_same_seats(host.roster()) {
            context.history.add_resend(self.term, &world);
        }
        if let Some(recording) = &mut self.recording {
            recording.add(&world);
        }
        self.advance(world, context.recipe.tick(), context);
        Ok(())
    }

    /// Counts a frame of a pause, in which the rules run no tick but the players are present.
    pub fn wait(&mut self, time: Duration, context: &mut Context) {
        (context.history).add(self.term, &self.world, time, context.now);
    }

    fn advance(&mut self, world: Snapshot, played: Duration, context: &mut Context) {
        (context.value_log).add(&world, Some(&self.world), &context.recipe, context.now);
        (context.history).add(self.term, &world, played, context.now);
        self.world = world;
    }

    fn direct(
        &mut self,
        host: &mut Host<'_>,
        flashes: &mut Vec<Flash>,
        context: &mut Context,
    ) -> Result<Writes, WorldError> {
        (self.viewpoints).retain(|&player, _| host.roster().get(player).is_some());
        let (tick, pace) = (host.tick(), context.recipe.pace * f64::from(host.dt()));
        let operations = (2.0 * pace * context.rng.f64() + context.rng.f64()) as usize;
        let mut rules = Rules {
            host,
            recipe: &context.recipe,
            rng: &mut context.rng,
            viewpoints: &mut self.viewpoints,
            flashes,
        };
        let mut done = Vec::new();
        if context.is_active {
            rules.drift()?;
            for _ in 0..operations {
                let operation = rules.choose();
                // A flash is for those who may see its entity just then, in the middle of a tick.
                if matches!(operation, Operation::Replace) && !done.is_empty() {
                    let world = Snapshot::take(rules.host, self.world.host(), rules.viewpoints);
                    context.value_log.add_witnesses(&world, rules.recipe);
                }
                done.push(rules.operate(operation)?);
            }
        }
        if std::mem::take(&mut self.is_level_over) {
            done.push(rules.change_level()?);
        }
        rules.seat_players()?;
        for (operation, id) in &done {
            context.log(format_args!("  tick {tick}: {operation:?} {id}"));
        }
        Ok(Writes {
            has_moved_props: context.is_active,
            is_anywhere: done.iter().any(|it| it.0.reaches_others()),
            ids: done.into_iter().map(|it| it.1).collect(),
        })
    }
}
