//! The trouble that a storm brings.

use std::time::Duration;

use fastrand::Rng;

use super::check::Checked;
use super::recipe::{one_in, pick};
use super::stage::{Entrance, Stage};
use crate::Conditions;

const MOST_MEMBERS: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    BadLink,
    DropRun,
    Partition,
    Cut,
    Pause,
    AddressChange,
    Join,
    Leave,
    Kick,
    Crash,
    Restart,
    HostCrash,
    HostLeave,
    Rogue,
    Stranger,
}

impl Fault {
    #[rustfmt::skip]
    pub const ALL: [Self; 15] = {
        use Fault::*;
        [
            BadLink, DropRun, Partition, Cut, Pause, AddressChange, Join, Leave, Kick, Crash,
            Restart, HostCrash, HostLeave, Rogue, Stranger,
        ]
    };

    fn takes_a_member(self) -> bool {
        use Fault::{Crash, HostCrash, HostLeave, Kick, Leave};
        matches!(self, Leave | Kick | Crash | HostCrash | HostLeave)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::BadLink => "bad_link",
            Self::DropRun => "drop_run",
            Self::Partition => "partition",
            Self::Cut => "cut",
            Self::Pause => "pause",
            Self::AddressChange => "address_change",
            Self::Join => "join",
            Self::Leave => "leave",
            Self::Kick => "kick",
            Self::Crash => "crash",
            Self::Restart => "restart",
            Self::HostCrash => "host_crash",
            Self::HostLeave => "host_leave",
            Self::Rogue => "rogue",
            Self::Stranger => "stranger",
        }
    }
}

/// What one storm has left to undo, and may still do.
pub struct Storm {
    pub heals_at: Option<Duration>,
    /// How many more of those who were there at the start may go, if the game is to outlive them.
    /// Without migration that is not the host.
    pub spare_lives: usize,
    pub has_lost_host: bool,
}

pub fn bad_weather(rng: &mut Rng) -> Conditions {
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

/// From a hiccup to longer than a connection lasts.
fn outage(rng: &mut Rng) -> Duration {
    let most = pick(rng, &[300, 300, 1500, 1500, 5000, 5000, 14_000]);
    Duration::from_millis(rng.u64(most / 2..most))
}

impl Stage {
    /// Inflicts a fault on some member, if it can be done to that one now.
    pub fn inflict(&mut self, fault: Fault, storm: &mut Storm) -> Checked {
        let hosts = (0..self.actors.len()).filter(|&it| self.actors[it].session.is_host());
        let host = self.context.rng.choice(hosts.collect::<Vec<_>>());
        let anyone = self.context.rng.choice(0..self.actors.len());
        let victim = match fault {
            Fault::HostCrash | Fault::HostLeave => host,
            _ => anyone,
        };
        let Some(victim) = victim else {
            return Ok(());
        };
        let identity = self.actors[victim].identity;
        let has_room = self.actors.len() < MOST_MEMBERS;
        let happened = match fault {
            Fault::Join | Fault::Rogue if has_room => {
                let profile = self.new_profile();
                self.start(profile, Entrance::Join, fault == Fault::Rogue)?;
                true
            }
            Fault::Restart if has_room && !self.crashed.is_empty() => {
                let profile = self.crashed.remove(0);
                self.start(profile, Entrance::Join, false)?;
                true
            }
            Fault::Join | Fault::Rogue | Fault::Restart => false,
            Fault::Stranger => self.add_stranger(victim),
            Fault::Leave | Fault::Kick | Fault::Crash => {
                self.remove_guest(fault, victim, host, storm)
            }
            Fault::HostCrash | Fault::HostLeave => self.remove_host(fault, victim, storm),
            _ => self.disturb(fault, victim, storm),
        };
        if happened {
            self.has_lost_member |= fault.takes_a_member();
            self.count(fault.name());
            (self.context).tell(format_args!("FAULT {} ({identity})", fault.name()));
        }
        Ok(())
    }

    fn disturb(&mut self, fault: Fault, victim: usize, storm: &mut Storm) -> bool {
        let (rng, now) = (&mut self.context.rng, self.context.now);
        let machine = self.actors[victim].profile.machine.clone();
        let others = self.actors.iter().map(|actor| &actor.profile.machine);
        let others: Vec<_> = others.filter(|other| other.id() != machine.id()).collect();
        match fault {
            Fault::BadLink if rng.bool() => machine.set_uplink(bad_weather(rng)),
            Fault::BadLink => machine.set_downlink(bad_weather(rng)),
            Fault::DropRun if rng.bool() => machine.drop_next_sent(rng.usize(1..20)),
            Fault::DropRun => machine.drop_next_received(rng.usize(1..20)),
            Fault::AddressChange if rng.bool() => machine.rebind(),
            Fault::AddressChange => machine.change_address(),
            Fault::Pause => self.actors[victim].paused_until = now + outage(rng),
            _ if storm.heals_at.is_some() || others.is_empty() => return false,
            _ => {
                storm.heals_at = Some(now + outage(rng));
                if fault == Fault::Cut {
                    self.network.cut(&machine, pick(rng, &others));
                } else {
                    let company = others.into_iter().filter(|_| one_in(rng, 3));
                    self.network.partition(company.chain([&machine]));
                }
            }
        }
        true
    }

    fn remove_guest(
        &mut self,
        fault: Fault,
        victim: usize,
        host: Option<usize>,
        storm: &mut Storm,
    ) -> bool {
        let actor = &mut self.actors[victim];
        let is_needed = storm.has_lost_host && storm.spare_lives == 0;
        if actor.session.is_host() || actor.is_dismissed || is_needed {
            return false;
        }
        storm.spare_lives = storm.spare_lives.saturating_sub(1);
        let (player, is_rogue) = (actor.session.player(), actor.is_rogue);
        match fault {
            Fault::Crash if !is_rogue => {
                let profile = self.crash(victim);
                self.crashed.push(profile);
            }
            Fault::Kick => {
                let name = |roster: &muster::Roster| Some(roster.get(player?)?.name().to_owned());
                let own_name = name(actor.session.roster());
                let host = host.filter(|&it| self.actors[it].paused_until <= self.context.now);
                let host = host.and_then(|host| self.actors[host].session.as_host());
                let host = host.filter(|host| name(host.roster()) == own_name);
                let kicked = host
                    .zip(player)
                    .map(|(mut host, it)| host.kick(it, "chance"));
                if !matches!(kicked, Some(Ok(()))) {
                    return false;
                }
                (
                    self.actors[victim].is_dismissed,
                    self.actors[victim].vested_seats,
                ) = (true, None);
            }
            _ => actor.leave(&mut self.context),
        }
        true
    }

    fn remove_host(&mut self, fault: Fault, host: usize, storm: &mut Storm) -> bool {
        if storm.spare_lives == 0 || self.actors[host].is_dismissed {
            return false;
        }
        (storm.spare_lives, storm.has_lost_host) = (storm.spare_lives - 1, true);
        self.context.may_lose_notes = true;
        if fault == Fault::HostCrash {
            let profile = self.crash(host);
            self.crashed.push(profile);
        } else {
            self.actors[host].leave(&mut self.context);
        }
        true
    }
}
