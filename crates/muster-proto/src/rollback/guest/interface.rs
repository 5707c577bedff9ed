//! A guest's side of rollback, as the session and the member drive it.

use std::mem;

use super::Guest;
use crate::base::ids::{PlayerId, TickNumber};
use crate::base::time::Time;
use crate::input::InputSampler;
use crate::rollback::local::LocalPlayer;
use crate::rollback::side::{RollbackGuest, RollbackSide};
use crate::rollback::simulation::Simulation;
use crate::rollback::stats::RollbackStats;
use crate::session::event::Event;
use crate::session::links::{PayloadReader, SyncLink};
use crate::session::roster::Roster;
use crate::session::sync::{GuestChange, GuestSync};

impl GuestSync for Guest {
    fn notify(&mut self, change: GuestChange<'_>, _: Time) {
        let own = self.simulation.registry().clone();
        let (registry, players) = match change {
            GuestChange::WorldDropped => (&own, None),
            GuestChange::Restart(players) => (&own, Some(players)),
            GuestChange::Adopted(registry, players) => (registry, Some(players)),
            GuestChange::Relinked { keeps_world } => {
                self.has_world &= keeps_world;
                self.has_announced &= keeps_world;
                return self.relink();
            }
            GuestChange::Reload => return (self.plays_in, self.has_announced) = (None, false),
        };
        self.simulation.drop_world(registry.clone());
        (self.has_world, self.has_announced, self.plays_in) = (false, false, None);
        if let Some(players) = players {
            self.local = players
                .iter()
                .map(|&it| LocalPlayer::new(it, registry))
                .collect();
            self.relink();
        }
    }

    fn update(&mut self, link: &mut SyncLink, now: Time) {
        self.finish_tick();
        link.release(now, self);
        self.read_messages(link);
        let (elapsed, rate) = (
            now.since(mem::replace(&mut self.now, now)),
            self.simulation.confirmed.ticks_per_second(),
        );
        self.simulation.pass_time(elapsed);
        self.clock.advance(elapsed.as_secs_f64() * rate);
        if let Some((timing, arrived)) = self.downlink.timing.take() {
            let target = timing.clock + now.since(arrived).as_secs_f64() * rate;
            match self
                .delay
                .replace(timing.delay)
                .filter(|_| self.is_playing())
            {
                Some(_) => self.clock.steer(target, rate),
                None => self.clock.set(target),
            }
        }
    }

    fn begin_tick(&mut self, _: &SyncLink) -> bool {
        self.open_tick()
    }

    fn write_packet(&mut self, link: &mut SyncLink, now: Time) -> Option<&[u8]> {
        self.uplink.write(
            link,
            &self.local,
            (&self.simulation, &mut self.timeline),
            now,
        )
    }

    fn next_tick_due(&self) -> Time {
        let is_behind = self.is_playing()
            && self.simulation.last_run() < self.clock.due()
            && self.timeline.is_final(
                self.simulation.confirmed_tick() + 1,
                &self.simulation.lineup,
            );
        match is_behind {
            true => self.now,
            false => {
                self.now
                    + self
                        .clock
                        .until_next_tick(self.simulation.confirmed.ticks_per_second())
            }
        }
    }

    fn next_event(&mut self) -> Option<Event> {
        if self.is_playing() && !mem::replace(&mut self.has_announced, true) {
            return Some(Event::Synced);
        }
        self.events
            .pop_front()
            .or_else(|| self.simulation.next_event())
    }

    fn drawn_tick(&self) -> TickNumber {
        self.simulation.settled_tick()
    }

    fn replica_tick(&self) -> Option<TickNumber> {
        self.has_world.then(|| self.simulation.confirmed_tick())
    }
}

impl RollbackSide for Guest {
    fn simulation(&self) -> &Simulation {
        &self.simulation
    }

    fn simulation_mut(&mut self) -> &mut Simulation {
        &mut self.simulation
    }

    fn sampler(&mut self, player: PlayerId) -> Option<&mut InputSampler> {
        Some(&mut self.local.iter_mut().find(|it| it.id == player)?.sampler)
    }

    fn follow_roster(&mut self, roster: &Roster) {
        self.load = roster.config.load;
    }

    fn finish_tick(&mut self) {
        self.simulation.end_tick(false);
    }

    fn stats(&self) -> RollbackStats {
        RollbackStats {
            input_delay: self.delay.unwrap_or_default(),
            stalled_ticks: self.clock.stalled as u64,
            ..self
                .simulation
                .stats(self.known().filter(|_| self.is_playing()))
        }
    }
}

impl RollbackGuest for Guest {
    fn is_synced(&self) -> bool {
        self.has_announced
    }
}
