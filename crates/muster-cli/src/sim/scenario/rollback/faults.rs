//! What happens to a rollback session in a storm.

use std::time::Duration;

use muster::{Phase, Role, Save, Status, To};

use super::game::{Gift, note_edit};
use super::player::{Health, ROGUE, failed};
use super::{MAX_MACHINES, Match};
use crate::sim::scenario::check::{Checked, Violation};
use crate::sim::scenario::faults::{Fault, bad_conditions};
use crate::sim::scenario::forgery::mangle;
use crate::sim::scenario::recipe::{one_in, pick};

impl Match<'_> {
    /// Injects a fault at some member, if that is possible now.
    pub(super) fn inject(&mut self, fault: Fault) -> Checked {
        let (victim, now) = (self.rng.usize(..self.players.len()), self.network.elapsed());
        let name = self.players[victim].profile.name.clone();
        let host = self
            .host()
            .filter(|&it| self.players[it].due <= now + super::LONGEST_FRAME);
        let has_happened = match (fault, host) {
            (Fault::BadLink | Fault::DropRun | Fault::Partition | Fault::Cut, _) => {
                self.disturb(fault, victim)
            }
            (Fault::Pause | Fault::Sleep | Fault::AddressChange, _) => self.disturb(fault, victim),
            (Fault::Record, _) => self.players[victim].start_recording()?,
            (Fault::Join | Fault::Rogue | Fault::Restart, Some(host)) => self.add(fault, host)?,
            (Fault::Leave | Fault::Crash | Fault::Kick | Fault::Ban, Some(host)) => {
                self.remove_guest(fault, victim, host)
            }
            (Fault::HostCrash | Fault::HostLeave, Some(host)) => self.remove_host(fault, host),
            (Fault::HostRestart | Fault::Reopen, Some(host)) => self.restart(fault, host)?,
            (_, Some(host)) => self.instruct(fault, victim, host)?,
            (_, None) => false,
        };
        if has_happened {
            *self.faults.entry(fault.name()).or_default() += 1;
            (self.log)(format_args!("{now:.3?} FAULT {} ({name})", fault.name()));
        }
        Ok(())
    }

    fn disturb(&mut self, fault: Fault, victim: usize) -> bool {
        let (rng, now) = (&mut self.rng, self.network.elapsed());
        let other = self.players[rng.usize(..self.players.len())]
            .profile
            .machine
            .clone();
        let player = &mut self.players[victim];
        let (machine, longest) = (
            &player.profile.machine,
            pick(rng, &[100, 400, 1500, 5000, 14_000]),
        );
        match fault {
            Fault::BadLink if rng.bool() => machine.set_uplink(bad_conditions(rng)),
            Fault::BadLink => machine.set_downlink(bad_conditions(rng)),
            Fault::DropRun if rng.bool() => machine.drop_next_sent(rng.usize(1..20)),
            Fault::DropRun => machine.drop_next_received(rng.usize(1..20)),
            Fault::AddressChange if rng.bool() => machine.rebind(),
            Fault::AddressChange => machine.change_address(),
            Fault::Partition => self.network.partition([machine, &other]),
            Fault::Cut if other.id() != machine.id() => self.network.cut(machine, &other),
            Fault::Pause | Fault::Sleep => {
                if fault == Fault::Sleep {
                    machine.sleep();
                }
                player.due = player
                    .due
                    .max(now + Duration::from_millis(rng.u64(..longest)));
            }
            _ => return false,
        }
        true
    }

    fn add(&mut self, fault: Fault, host: usize) -> Result<bool, Violation> {
        let has_rogue = self.players.iter().any(|it| it.health == Health::Forged);
        let profile = match fault {
            Fault::Restart => self.crashed.pop(),
            _ if self.profiles == MAX_MACHINES || fault == Fault::Rogue && has_rogue => None,
            _ => Some(self.new_profile(fault == Fault::Rogue)),
        };
        let address = self.players[host].profile.machine.address();
        profile.map_or(Ok(false), |it| self.join(it, &address).map(|()| true))
    }

    /// Whether the session cannot spare a member, which hosts or may be about to.
    fn needs(&self, member: usize) -> bool {
        self.has_lost_host || self.players[member].session.is_host()
    }

    fn remove_guest(&mut self, fault: Fault, victim: usize, host: usize) -> bool {
        if self.needs(victim) {
            return false;
        }
        let player = self.players[victim]
            .session
            .player()
            .filter(|_| self.players[victim].health == Health::Sound);
        match (fault, player, self.players[host].session.as_host()) {
            (Fault::Kick, Some(player), Some(mut host)) => drop(host.kick(player, "chance")),
            (Fault::Ban, Some(player), Some(mut host)) => drop(host.ban(player, "chance")),
            (Fault::Crash, ..) => self.players[victim].profile.machine.crash(),
            _ => {}
        }
        let gone = self.players.remove(victim);
        self.crashed.extend(
            (fault == Fault::Crash && gone.health == Health::Sound).then_some(gone.profile),
        );
        true
    }

    fn remove_host(&mut self, fault: Fault, host: usize) -> bool {
        let is_ready =
            |it: &super::Player| it.session.is_heir() && it.session.status() == Status::Live;
        if self.has_lost_host || !self.players.iter().any(is_ready) {
            return false;
        }
        self.has_lost_host = true;
        if fault == Fault::HostCrash {
            self.players[host].profile.machine.crash();
            self.crashed.push(self.players.remove(host).profile);
        } else {
            self.players[host].session.leave();
            self.leaving.push(self.players.remove(host));
        }
        true
    }

    /// Starts the host again from a save, and with `Reopen` everyone else too.
    fn restart(&mut self, fault: Fault, host: usize) -> Result<bool, Violation> {
        if std::mem::replace(&mut self.has_lost_host, true) {
            return Ok(false);
        }
        let save = self.players[host].session.save().map_err(failed)?;
        let save = Save::from_bytes(save.as_bytes()).map_err(failed)?;
        self.players[host].profile.machine.crash();
        let profile = self.players.remove(host).profile;
        let guests = Vec::from_iter(self.players.extract_if(.., |_| fault == Fault::Reopen));
        let address = profile.machine.address();
        self.start_host(profile, Some(save))?;
        for guest in guests {
            guest.profile.machine.crash();
            if guest.profile.name != ROGUE {
                self.join(guest.profile, &address)?;
            }
        }
        Ok(true)
    }

    /// What a host does between ticks.
    fn instruct(&mut self, fault: Fault, victim: usize, host: usize) -> Result<bool, Violation> {
        let player = self.players[victim].session.player();
        let (rng, Some(mut host)) = (&mut self.rng, self.players[host].session.as_host()) else {
            return Ok(false);
        };
        match fault {
            Fault::GamePause => host.set_paused(!host.is_paused()).map_err(failed)?,
            Fault::LevelChange => {
                note_edit(&mut host).map_err(failed)?;
                for (id, ()) in Vec::from_iter(host.iter()) {
                    host.despawn(id);
                }
                match host.phase() {
                    Phase::Playing if rng.bool() => host.reload(),
                    // It fails only if no seat is free, or the player has gone.
                    _ => {
                        drop(player.map(|it| {
                            host.set_role(it, pick(rng, &[Role::Player, Role::Spectator]))
                        }))
                    }
                }
            }
            Fault::Flood => {
                note_edit(&mut host).map_err(failed)?;
                for _ in 0..rng.usize(..40) {
                    host.spawn(Gift("gift".repeat(rng.usize(..100))))
                        .map_err(failed)?;
                    host.send(To::Everyone, &Gift("note".repeat(100)))
                        .map_err(failed)?;
                }
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// A step in which some datagrams from and to the rogue are damaged copies.
    pub(super) fn step_with_forgeries(&mut self) -> Checked {
        let rogue = self.players.iter().find(|it| it.health == Health::Forged);
        let Some(rogue) = rogue.map(|it| it.profile.machine.id()) else {
            return self.step();
        };
        self.network.start_capture();
        self.step()?;
        for datagram in self.network.stop_capture() {
            if [datagram.from, datagram.to].contains(&rogue) && one_in(&mut self.rng, 6) {
                let forgery = mangle(datagram.bytes, &mut self.rng);
                if self.network.inject(datagram.from, datagram.to, &forgery) {
                    *self.faults.entry("hostile_datagram").or_default() += 1;
                }
            }
        }
        Ok(())
    }
}
