//! The faults that a storm injects, including ordinary events such as joins and saves.

use std::time::Duration;

use fastrand::Rng;
use muster::To;
use muster_sim::{Conditions, Network};

use super::check::{Checked, Identity, Recording, Violation};
use super::hosting::refused;
use super::recipe::{Recipe, one_in, pick};
use super::simulation::{Simulation, StartMode};
use super::storm::{FollowUp, Storm};

/// How long it takes members to notice that a connection has gone silent, and to mend it.
const RECONNECTING: Duration = Duration::from_secs(3);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    BadLink,
    DropRun,
    Partition,
    Cut,
    Pause,
    Sleep,
    AddressChange,
    Join,
    Leave,
    Kick,
    Ban,
    Crash,
    Restart,
    HostCrash,
    HostLeave,
    HostRestart,
    Save,
    Reopen,
    Record,
    LevelChange,
    GamePause,
    Flood,
    Rogue,
    Stranger,
}

impl Fault {
    #[rustfmt::skip]
    pub const ALL: [Self; 24] = {
        use Fault::*;
        [
            BadLink, DropRun, Partition, Cut, Pause, Sleep, AddressChange, Join, Leave, Kick, Ban,
            Crash, Restart, HostCrash, HostLeave, HostRestart, Save, Reopen, Record, LevelChange,
            GamePause, Flood, Rogue, Stranger,
        ]
    };

    /// One run in this many has this kind. Those that wipe out the others' effects are rarer.
    pub fn rarity(self) -> u32 {
        match self {
            Self::Flood => 12,
            Self::HostRestart | Self::Reopen | Self::Record | Self::GamePause => 6,
            Self::Ban | Self::Save | Self::LevelChange | Self::Sleep => 3,
            _ => 2,
        }
    }

    fn targets_host(self) -> bool {
        use Fault::{
            GamePause, HostCrash, HostLeave, HostRestart, LevelChange, Record, Reopen, Save,
        };
        matches!(
            self,
            HostCrash | HostLeave | HostRestart | Save | Reopen | Record | LevelChange | GamePause
        )
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::BadLink => "bad_link",
            Self::DropRun => "drop_run",
            Self::Partition => "partition",
            Self::Cut => "cut",
            Self::Pause => "pause",
            Self::Sleep => "sleep",
            Self::AddressChange => "address_change",
            Self::Join => "join",
            Self::Leave => "leave",
            Self::Kick => "kick",
            Self::Ban => "ban",
            Self::Crash => "crash",
            Self::Restart => "restart",
            Self::HostCrash => "host_crash",
            Self::HostLeave => "host_leave",
            Self::HostRestart => "host_restart",
            Self::Save => "save",
            Self::Reopen => "reopen",
            Self::Record => "record",
            Self::LevelChange => "level_change",
            Self::GamePause => "game_pause",
            Self::Flood => "flood",
            Self::Rogue => "rogue",
            Self::Stranger => "stranger",
        }
    }
}

/// How often a network has misbehaved, by the names of the report.
pub fn network_faults(network: &Network) -> [(&'static str, u64); 5] {
    let faults = network.faults();
    [
        ("loss", faults.lost),
        ("duplication", faults.duplicated),
        ("reordering", faults.reordered),
        ("overflow", faults.overflowed),
        ("timeout", faults.timed_out),
    ]
}

pub fn bad_conditions(rng: &mut Rng) -> Conditions {
    let ms = Duration::from_millis;
    let conditions = Conditions::new()
        .delay(ms(pick(rng, &[0, 5, 30, 100, 250])))
        .jitter(ms(pick(rng, &[0, 0, 10, 80])))
        .loss(pick(rng, &[0.0, 0.02, 0.1, 0.25, 0.5]))
        .burst(pick(rng, &[1.0, 1.0, 4.0, 12.0]))
        .duplication(pick(rng, &[0.0, 0.0, 0.05, 0.25]))
        .reordering(
            pick(rng, &[0.0, 0.05, 0.3]),
            ms(pick(rng, &[20, 150, 2500])),
        );
    match one_in(rng, 6) {
        true => (conditions.capacity(pick(rng, &[6_000, 30_000]))).queue_limit(ms(1500)),
        false => conditions,
    }
}

/// An outage's length: from a moment to past the connection timeout, and in some runs the seat's.
fn outage(rng: &mut Rng, recipe: &Recipe) -> Duration {
    let longest = recipe.longest_outage.as_millis() as u64;
    let most = match longest > 14_000 && rng.bool() {
        true => longest,
        false => pick(rng, &[300, 300, 1500, 1500, 5000, 5000, 14_000]),
    };
    Duration::from_millis(rng.u64(most / 2..most))
}

impl Simulation {
    /// Injects a fault at some member, if that is possible now.
    pub fn inject(&mut self, fault: Fault, storm: &mut Storm) -> Checked {
        let host = self.context.rng.choice(self.hosts());
        let anyone = self.context.rng.choice(0..self.members.len());
        let Some(victim) = (if fault.targets_host() { host } else { anyone }) else {
            return Ok(());
        };
        let identity = self.members[victim].identity;
        let happened = match fault {
            Fault::Join | Fault::Rogue | Fault::Restart => self.add_member(fault)?,
            Fault::Stranger => self.add_stranger(victim),
            Fault::Leave | Fault::Crash => self.remove_guest(fault, victim)?,
            Fault::Kick | Fault::Ban => host.is_some_and(|it| self.expel(fault, victim, it)),
            Fault::HostCrash | Fault::HostLeave => self.remove_host(fault, victim, storm)?,
            Fault::HostRestart | Fault::Reopen => self.stop_game(fault, victim, storm)?,
            Fault::Save => self.save(victim).map(|()| true)?,
            Fault::Record | Fault::LevelChange => self.instruct_host(fault, victim)?,
            Fault::GamePause => self.toggle_pause(victim)?,
            Fault::Flood => self.flood(victim)?,
            _ => self.disturb(fault, victim, storm),
        };
        if happened {
            self.count(fault.name());
            (self.context).log(format_args!("FAULT {} ({identity})", fault.name()));
            self.sample(Duration::ZERO);
        }
        Ok(())
    }

    fn add_member(&mut self, fault: Fault) -> Result<bool, Violation> {
        let has_host = !self.hosts().is_empty();
        let returning = self.context.rng.choice(0..self.crashed.len());
        match (fault, returning) {
            _ if !has_host || !self.has_room() => return Ok(false),
            (Fault::Restart, None) => return Ok(false),
            (Fault::Restart, Some(index)) => {
                let profile = self.crashed.remove(index).profile;
                self.rejoin(profile)?;
            }
            _ => {
                let profile = self.new_profile();
                self.start(profile, StartMode::Join, fault == Fault::Rogue)?;
            }
        }
        Ok(true)
    }

    fn disturb(&mut self, fault: Fault, victim: usize, storm: &mut Storm) -> bool {
        let (rng, now) = (&mut self.context.rng, self.context.now);
        let until = now + outage(rng, &self.context.recipe);
        let machines = self.members.iter().map(|it| it.profile.machine.clone());
        let mut others: Vec<_> = machines.collect();
        let (machine, member) = (others.remove(victim), &mut self.members[victim]);
        match fault {
            Fault::BadLink if rng.bool() => machine.set_uplink(bad_conditions(rng)),
            Fault::BadLink => machine.set_downlink(bad_conditions(rng)),
            Fault::DropRun if rng.bool() => machine.drop_next_sent(rng.usize(1..20)),
            Fault::DropRun => machine.drop_next_received(rng.usize(1..20)),
            Fault::AddressChange => {
                match rng.bool() {
                    true => machine.rebind(),
                    false => machine.change_address(),
                }
                member.unsettled_until = now + RECONNECTING;
            }
            Fault::Pause | Fault::Sleep if member.paused_until > now => return false,
            Fault::Pause => member.paused_until = until,
            Fault::Sleep => {
                member.paused_until = until;
                // On Windows the clock goes on. Anywhere, the network may return some time later.
                if !one_in(rng, 4) {
                    machine.sleep();
                }
                machine.set_online(false);
                let late = Duration::from_millis(pick(rng, &[0, 500, 5000, 12_000]));
                storm.schedule(until + late, FollowUp::Reconnect(machine));
            }
            _ if others.is_empty() => return false,
            _ => {
                storm.schedule(until, FollowUp::EndPartitions);
                if fault == Fault::Cut {
                    self.network
                        .cut(&machine, &others[rng.usize(..others.len())]);
                } else {
                    // Some go with it, and in half of all partitions most are left on their own.
                    let shatters = rng.bool();
                    for other in others.extract_if(.., |_| shatters && !one_in(rng, 4)) {
                        self.network.partition([&other]);
                    }
                    let company = others.iter().filter(|_| one_in(rng, 3));
                    self.network.partition(company.chain([&machine]));
                }
            }
        }
        true
    }

    fn remove_guest(&mut self, fault: Fault, victim: usize) -> Result<bool, Violation> {
        let member = &mut self.members[victim];
        if member.session.is_host() || (member.is_dismissed && fault == Fault::Leave) {
            return Ok(false);
        }
        match fault {
            Fault::Crash if !member.is_forged => drop(self.crash(victim, true)),
            _ => member.leave(&mut self.context)?,
        }
        Ok(true)
    }

    fn expel(&mut self, fault: Fault, victim: usize, host: usize) -> bool {
        let Ok([victim, host]) = self.members.get_disjoint_mut([victim, host]) else {
            return false;
        };
        let (context, player) = (&mut self.context, victim.session.player());
        let name = |roster: &muster::Roster| Some(roster.get(player?)?.name().to_owned());
        let is_running = host.paused_until <= context.now;
        // A member whose datagrams are forged may have a wrong player id, even another's.
        let known_as = name(host.session.roster());
        let is_its_guest = known_as == name(victim.session.roster())
            && known_as.and_then(|it| Identity::of_player(&it)) == Some(victim.identity);
        let powers = host
            .session
            .as_host()
            .filter(|_| is_running && is_its_guest);
        let expelled = powers.zip(player).map(|(mut host, player)| match fault {
            Fault::Ban => host.ban(player, "chance"),
            _ => host.kick(player, "chance"),
        });
        if !matches!(expelled, Some(Ok(()))) {
            return false;
        }
        victim.is_dismissed = true;
        victim.profile.promised_seats.clear();
        if let Some(hosting) = &mut host.hosting {
            hosting.follow_roster(host.session.roster(), context);
            let state = &mut context.history.term(hosting.term).state;
            (state.awaited).retain(|&player, _| host.session.roster().get(player).is_some());
            if fault == Fault::Ban {
                state.bans.insert(victim.identity, context.now);
            }
        }
        victim.profile.was_banned |= fault == Fault::Ban;
        true
    }

    /// Takes the host, whether or not anyone is ready to take over. Often the next host goes too.
    fn remove_host(
        &mut self,
        fault: Fault,
        host: usize,
        storm: &mut Storm,
    ) -> Result<bool, Violation> {
        let context = &mut self.context;
        // A crash with no heir only ends the run, so it is made rare.
        let has_heir = self.members.iter().any(|it| it.session.is_heir());
        let is_hopeless = self.members.len() == 1 || (fault == Fault::HostCrash && !has_heir);
        if !context.recipe.migration || (is_hopeless && !one_in(&mut context.rng, 8)) {
            return Ok(false);
        }
        if one_in(&mut context.rng, 3) {
            storm.fail_next_host(context);
        }
        match fault {
            Fault::HostCrash => drop(self.crash(host, true)),
            _ => self.members[host].leave(context)?,
        }
        Ok(true)
    }

    /// Stops the host, or everyone, to start again from a save that may be new or old.
    fn stop_game(
        &mut self,
        fault: Fault,
        host: usize,
        storm: &mut Storm,
    ) -> Result<bool, Violation> {
        if storm.awaits_restart() {
            return Ok(false);
        }
        let is_its_own = self
            .saved
            .as_ref()
            .is_some_and(|it| it.saver == self.members[host].identity);
        if !is_its_own || self.context.rng.bool() {
            self.save(host)?;
        }
        let Some(save) = self.saved.take() else {
            return Ok(false);
        };
        if fault == Fault::Reopen {
            self.reopen(save)?;
        } else {
            let until = self.context.now + outage(&mut self.context.rng, &self.context.recipe);
            let profile = self.crash(host, false);
            storm.schedule(until, FollowUp::RestartHost(Box::new((profile, save))));
        }
        Ok(true)
    }

    fn instruct_host(&mut self, fault: Fault, host: usize) -> Result<bool, Violation> {
        let member = &mut self.members[host];
        match &mut member.hosting {
            Some(hosting) if fault == Fault::LevelChange => hosting.is_level_over = true,
            Some(hosting) if hosting.recording.is_none() => {
                hosting.recording = Some(Recording::start(&mut member.session)?);
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn toggle_pause(&mut self, host: usize) -> Result<bool, Violation> {
        let Some(mut host) = self.members[host].session.as_host() else {
            return Ok(false);
        };
        host.set_paused(!host.is_paused()).map_err(refused)?;
        Ok(true)
    }

    /// Has a member send many notes in one frame, and a guest often leave at once.
    fn flood(&mut self, victim: usize) -> Result<bool, Violation> {
        let (context, guests) = (&mut self.context, self.members.len() - 1);
        // At most a few seconds of what the links carry.
        let most = (context.recipe.bandwidth(guests) / 250).min(400);
        let member = &mut self.members[victim];
        if member.paused_until > context.now {
            return Ok(false);
        }
        for _ in 0..context.rng.u64(most / 4..=most) {
            member
                .messenger
                .send(&mut member.session, To::Everyone, 1000, context);
        }
        if context.rng.bool() {
            self.remove_guest(Fault::Leave, victim)?;
        }
        Ok(true)
    }
}
