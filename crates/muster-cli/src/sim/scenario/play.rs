//! The phases of a run: an opening, rounds of storm and calm, and one last event on a good network.

use std::time::Duration;

use muster::Status;
use muster_sim::Conditions;

use super::check::{Checked, Identity, RaisedEffects, Violation, agreement};
use super::faults::{Fault, bad_conditions};
use super::member::Member;
use super::recipe::{one_in, pick};
use super::simulation::{Simulation, StartMode};
use super::storm::Storm;

/// How long members may take to agree on a healed network, besides the time that bytes take.
const CONVERGENCE_TIMEOUT: Duration = Duration::from_secs(60);
/// How many times over the bytes that are owed may be sent in that time.
const INEFFICIENCY: u64 = 6;
/// How long they must then go on agreeing.
const STEADY: Duration = Duration::from_secs(1);
const CHECK_INTERVAL: Duration = Duration::from_millis(250);
/// After this long with no agreement, members are mostly waiting for time-outs.
const BUSY: Duration = Duration::from_secs(5);
/// Longer than any view lags behind its host.
const RETENTION: Duration = Duration::from_secs(120);
/// How many crashed processes are kept for a restart.
const MAX_CRASHED: usize = 8;

/// How a calm ended.
#[derive(PartialEq, Eq)]
enum Recovery {
    Converged,
    /// Everyone who held the world is gone, which no protocol survives.
    WorldLost,
}

impl Simulation {
    pub fn play(&mut self, watcher: &mut dyn FnMut(Duration)) -> Checked {
        let recipe = format!("{:?}", self.context.recipe);
        self.context.log(format_args!("{recipe}"));
        self.open()?;
        let mut rounds = self.context.rng.usize(1..=3);
        while (self.soak).map_or(rounds > 0, |length| self.context.now < length) {
            if self.soak.is_some() {
                self.hosts()
                    .first()
                    .map_or(Ok(()), |&host| self.save(host))?;
            }
            self.storm()?;
            if self.heal(&[])? == Recovery::WorldLost {
                let Some(save) = self.saved.take() else {
                    return Ok(());
                };
                self.reopen(save)?;
                self.heal(&[])?;
            }
            rounds = rounds.saturating_sub(1);
            watcher(self.context.now);
        }
        self.final_event()
    }

    fn open(&mut self) -> Checked {
        self.network.set_conditions(self.calm_conditions());
        let is_quick = self.context.recipe.starts_quick;
        let mode = |otherwise| {
            if is_quick {
                StartMode::Quick
            } else {
                otherwise
            }
        };
        let mut host = self.new_profile();
        if !self.context.recipe.migration && !is_quick && one_in(&mut self.context.rng, 3) {
            host.names.clear();
        }
        self.start(host, mode(StartMode::Host), false)?;
        // The world is sometimes under way before anyone joins.
        self.context.is_active = true;
        let head_start = pick(&mut self.context.rng, &[0, 700]);
        self.run_for(Duration::from_millis(head_start))?;
        for _ in 0..self.context.recipe.guests {
            let profile = self.new_profile();
            self.start(profile, mode(StartMode::Join), false)?;
        }
        self.run_for(Duration::from_millis(300))?;
        self.heal(&[]).map(drop)
    }

    /// `conditions`, on links that are no faster than the run's own.
    fn within_capacity(&self, conditions: Conditions) -> Conditions {
        match self.context.recipe.capacity {
            Some(capacity) if !muster_sim::__private::has_capacity(&conditions) => {
                (conditions.capacity(capacity)).queue_limit(Duration::from_secs(1))
            }
            _ => conditions,
        }
    }

    fn calm_conditions(&self) -> Conditions {
        let conditions = Conditions::new().delay(self.context.recipe.calm_delay);
        self.within_capacity(match self.soak {
            Some(_) => conditions.loss(0.25).duplication(0.25),
            None => conditions,
        })
    }

    fn storm(&mut self) -> Checked {
        let (rng, recipe) = (&mut self.context.rng, &self.context.recipe);
        let mut length = Duration::from_millis(rng.u64(1000..5000));
        let mut faults_per_frame = pick(rng, &[0.3, 1.0, 3.0]) / f64::from(recipe.tick_rate);
        // The promises are strictest on a good network, so some storms have one.
        let conditions = (self.soak.is_none() && !one_in(rng, 4)).then(|| bad_conditions(rng));
        self.context.log(format_args!("STORM {conditions:?}"));
        if let Some(conditions) = conditions {
            self.network
                .set_conditions(self.within_capacity(conditions));
        }
        if self.soak.is_some() {
            (length, faults_per_frame) = (length * 20, faults_per_frame / 10.0);
        }
        self.run_storm(Storm::default(), length, faults_per_frame)
    }

    fn end_faults(&mut self) -> Checked {
        self.context.log(format_args!("CALM"));
        self.context.is_active = false;
        self.network.set_conditions(self.calm_conditions());
        let strangers = self.strangers.drain(..);
        (self.spare_machines).extend(strangers.map(|stranger| stranger.machine));
        while let Some(forged) = self.members.iter().position(|member| member.is_forged) {
            let machine = self.crash(forged, false).machine;
            self.spare_machines.push(machine);
        }
        self.context.has_forgeries = false;
        let crashed = self.crashed.iter().map(|it| &it.profile);
        let profiles = self.members.iter().map(|it| &it.profile).chain(crashed);
        for machine in profiles.map(|it| &it.machine).chain(&self.spare_machines) {
            machine.set_conditions(Conditions::new());
            machine.drop_next_sent(0);
            machine.drop_next_received(0);
        }
        for member in &mut self.members {
            (member.finish_recording(&self.context)).map_err(|it| it.by(member.identity))?;
        }
        Ok(())
    }

    /// How long the calm may last, given what has yet to be sent.
    fn convergence_timeout(&self) -> Duration {
        let (recipe, guests) = (&self.context.recipe, self.members.len() - 1);
        // An heir is sent the world twice.
        let world = 2 * self.context.history.largest_world();
        let bytes = INEFFICIENCY * (world + self.context.messages.bytes_owed()) as u64;
        let sending = Duration::from_secs(bytes / recipe.bandwidth(guests).min(60_000));
        let lapsing = recipe.seat_hold * u32::from(recipe.holds_seats_briefly());
        CONVERGENCE_TIMEOUT + sending + lapsing
    }

    fn is_game_lost(&self) -> bool {
        let holds_world = |member: &Member| {
            let is_open = !matches!(member.session.status(), Status::Leaving);
            member.hosting.is_some()
                || member.session.is_heir()
                || (member.replica.is_current && is_open && !member.is_dismissed)
        };
        let is_owed = self.context.history.owes_hand_over() || !self.context.has_stormed;
        self.members.is_empty() || !(is_owed || self.members.iter().any(holds_world))
    }

    /// Whether two hosts have each banned the other, so that neither may give the other a seat.
    fn is_schism(&mut self) -> bool {
        let mut bans = Vec::new();
        for member in &self.members {
            if let Some(hosting) = &member.hosting {
                let state = &self.context.history.term(hosting.term).state;
                bans.extend(state.bans.keys().map(|&banned| (member.identity, banned)));
            }
        }
        (bans.iter()).any(|&(by, banned)| bans.contains(&(banned, by)))
    }

    fn check_agreement(&self, departed: &[Identity]) -> Checked {
        agreement::check(&self.members, departed, &self.context)?;
        self.context.messages.check()
    }

    /// Ends all faults, and waits until everyone agrees and `departed` have lost their seats.
    fn heal(&mut self, departed: &[Identity]) -> Result<Recovery, Violation> {
        self.end_faults()?;
        let (start, mut convergence_timeout) = (self.context.now, Duration::ZERO);
        let is_fast = self.context.recipe.bandwidth(self.members.len()) > 100_000;
        loop {
            match is_fast && !self.context.recipe.is_bulky && self.context.now > start + BUSY {
                true => (0..3).try_for_each(|_| self.idle_frame())?,
                false => self.run_for(CHECK_INTERVAL)?,
            }
            if self.is_game_lost() {
                // What was on its way may yet make an heir.
                self.run_for(STEADY * 3)?;
                if self.is_game_lost() {
                    self.context.log(format_args!("nobody holds the world"));
                    self.count("world_lost");
                    return Ok(Recovery::WorldLost);
                }
            }
            convergence_timeout = convergence_timeout.max(self.convergence_timeout());
            let mut agreed = self.check_agreement(departed);
            if agreed.is_ok() {
                self.run_for(STEADY)?;
                agreed = self.check_agreement(departed);
            }
            if agreed.is_err() && self.context.now > start + convergence_timeout && self.is_schism()
            {
                self.context
                    .log(format_args!("two hosts have banned each other"));
                self.count("schism");
                return Ok(Recovery::WorldLost);
            }
            if agreed.is_ok() || self.context.now > start + convergence_timeout {
                return agreed.map(|()| self.settle());
            }
        }
    }

    /// Records that everyone agrees: from now on, they must keep their present seats.
    fn settle(&mut self) -> Recovery {
        let context = &mut self.context;
        let long_ago = context.now.saturating_sub(RETENTION);
        context.value_log.forget(long_ago);
        let members = self.members.iter().map(|it| it.identity).collect();
        context.history.settle(long_ago, members);
        context.has_host_left = false;
        let running: Vec<_> = self.members.iter().map(|it| it.messenger.process).collect();
        context.messages.settle(&running);
        context.effects = RaisedEffects::default();
        for member in &mut self.members {
            member.effects.settle();
            member.view_checker.settle(long_ago);
            member.replica.settle(long_ago);
            let (profile, players) = (&mut member.profile, member.session.local_players());
            (context.saved_players).retain(|player| !players.contains(player));
            let is_promised = !context.recipe.may_lose_seats() && !member.is_dismissed;
            let seats = profile.names.iter().copied().zip(players.iter().copied());
            profile.promised_seats = seats.filter(|_| is_promised).collect();
        }
        // A seat is promised only while it is sure to outlast the next storm.
        for crashed in &mut self.crashed {
            if context.now - crashed.at > context.recipe.seat_hold / 3 {
                crashed.profile.promised_seats.clear();
            }
        }
        let forgotten = self
            .crashed
            .drain(..self.crashed.len().saturating_sub(MAX_CRASHED));
        for crashed in forgotten {
            context.admission.forget(crashed.profile.identity);
            self.spare_machines.push(crashed.profile.machine);
        }
        Recovery::Converged
    }

    /// One last event in the midst of play on a good network, where the least may be lost.
    fn final_event(&mut self) -> Checked {
        use Fault::{HostCrash, HostLeave, HostRestart, Leave, Pause, Reopen};
        let (rng, recipe) = (&mut self.context.rng, &self.context.recipe);
        let fault = match recipe.migration {
            true => pick(
                rng,
                &[
                    Pause, Leave, Reopen, HostCrash, HostCrash, HostLeave, HostLeave,
                ],
            ),
            false => pick(rng, &[Pause, Leave, Leave, Reopen, HostRestart]),
        };
        let play = Duration::from_millis(rng.u64(..2000));
        self.context.log(format_args!("FINALE {}", fault.name()));
        self.context.is_active = true;
        self.run_for(play)?;
        let mut storm = Storm::default();
        if fault == Pause {
            // Every process stops for ten minutes.
            self.count(fault.name());
            self.network.advance(Duration::from_secs(600));
            self.context.now = self.network.elapsed();
            self.members
                .iter_mut()
                .for_each(|it| it.replica.interrupt());
        } else {
            self.inject(fault, &mut storm)?;
        }
        let is_leaving = |it: &&Member| it.session.status() == Status::Leaving;
        let mut departed: Vec<_> = self
            .members
            .iter()
            .filter(is_leaving)
            .map(|it| it.identity)
            .collect();
        // A departure may be lost with a host that crashes after it.
        departed.retain(|_| storm.is_over());
        self.run_storm(storm, Duration::ZERO, 0.0)?;
        self.heal(&departed).map(drop)
    }
}
