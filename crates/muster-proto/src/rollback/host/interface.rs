//! The host's side of rollback, as the session and the member drive it.

use std::mem;
use std::time::Duration;

use super::Host;
use super::feed::Feed;
use super::inbound::FromGuest;
use crate::base::ids::{GuestId, PlayerId, TickNumber};
use crate::base::time::Time;
use crate::input::InputSampler;
use crate::rollback::local::LocalPlayer;
use crate::rollback::side::{RollbackHost, RollbackSide};
use crate::rollback::simulation::{Simulation, rules_of};
use crate::rollback::stats::RollbackStats;
use crate::session::event::Event;
use crate::session::links::{Inbound, SyncLink};
use crate::session::roster::Roster;
use crate::session::sync::{HostChange, HostSync, ReplicaState, ViewState};
use crate::world::{Belongings, WorldError};

/// A host that has stood still for longer than this goes on from where it was.
const MAX_CATCH_UP: Duration = Duration::from_millis(250);

impl Host {
    fn feed(&self, guest: GuestId) -> Option<&Feed> {
        self.feeds.get(guest.0 as usize)?.as_ref()
    }

    fn feed_mut(&mut self, guest: GuestId) -> Option<&mut Feed> {
        self.feeds.get_mut(guest.0 as usize)?.as_mut()
    }

    fn suspend(&mut self, player: PlayerId) {
        if let Some(gate) = self.gates.get_mut(&player) {
            gate.suspend(rules_of(self.simulation.registry()).0);
        }
    }

    fn is_local(&self, player: PlayerId) -> bool {
        self.local.iter().any(|it| it.id == player)
    }
}

impl HostSync for Host {
    fn notify(&mut self, change: HostChange<'_>) {
        if matches!(
            change,
            HostChange::PlayerLeft(_) | HostChange::Leaving { .. }
        ) {
            self.finish_tick();
        }
        let (confirmed, world) = (
            self.simulation.confirmed_tick(),
            &mut self.simulation.confirmed,
        );
        match change {
            HostChange::PlayerJoined {
                player, is_local, ..
            } => {
                world.players.entry(player).or_default();
                if is_local && !self.is_local(player) {
                    self.local
                        .push(LocalPlayer::new(player, self.simulation.registry()));
                }
            }
            HostChange::PlayerLeft(player) => {
                world.release_entities_of(player);
                world.players.remove(&player);
                self.local.retain(|it| it.id != player);
            }
            HostChange::PlayerAway(player) => self.suspend(player),
            HostChange::PlayersComplete => world.release_entities_of_strangers(),
            HostChange::LinkOpened { guest, players, .. } => {
                self.feeds
                    .resize_with(self.feeds.len().max(guest.0 as usize + 1), || None);
                self.feeds[guest.0 as usize] = Some(Feed::new(players, self.now));
            }
            HostChange::LinkClosed { guest, .. } => {
                let feed = self.feeds.get_mut(guest.0 as usize).and_then(Option::take);
                feed.into_iter()
                    .flat_map(|it| it.players)
                    .for_each(|it| self.suspend(it.0));
            }
            HostChange::GuestLoaded(guest) => self
                .feed_mut(guest)
                .into_iter()
                .for_each(|it| it.load(confirmed)),
            HostChange::Reload => {
                self.feeds.iter_mut().flatten().for_each(Feed::suspend);
                Vec::from_iter(self.gates.keys().copied())
                    .into_iter()
                    .for_each(|it| self.suspend(it));
            }
            HostChange::LocalLoading { is_done } => self.is_loading = !is_done,
            HostChange::HeirChanged { guest, is_heir } => {
                self.feed_mut(guest)
                    .into_iter()
                    .for_each(|it| it.is_heir = is_heir);
            }
            HostChange::Leaving { .. } => self.is_leaving = true,
            HostChange::TeamChanged(..) | HostChange::Inherited(_) | HostChange::SeatRemoved(_) => {
            }
        }
    }

    fn advance(&mut self, now: Time) {
        let (elapsed, rate) = (
            now.since(mem::replace(&mut self.now, now)),
            self.simulation.confirmed.ticks_per_second(),
        );
        self.simulation.pass_time(elapsed);
        let tick = Duration::from_secs_f64(1.0 / rate);
        let elapsed = if elapsed > MAX_CATCH_UP.max(2 * tick) {
            tick
        } else {
            elapsed
        };
        if !self.is_loading && !self.is_leaving {
            self.pacing
                .note_closing_lag(self.clock.due().since(self.timeline.closed), elapsed);
            self.count_patience(elapsed);
            self.clock.advance(elapsed.as_secs_f64() * rate);
        }
    }

    fn read_packets(&mut self, mut inbound: Inbound<'_>, now: Time) {
        let mut feeds = mem::take(&mut self.feeds);
        for (index, feed) in feeds.iter_mut().enumerate().take(inbound.links().len()) {
            if let Some(feed) = feed {
                inbound.read(index, now, &mut FromGuest { host: self, feed });
            }
        }
        self.feeds = feeds;
    }

    fn begin_tick(&mut self, _: &mut [Option<SyncLink>]) -> bool {
        self.open_tick()
    }

    fn end_tick(&mut self, links: &mut [Option<SyncLink>]) {
        self.finish_tick();
        self.feed_guests(links);
    }

    fn take_packets(&mut self, guest: GuestId, send: &mut dyn FnMut(&[u8])) {
        if let Some(feed) = self.feed_mut(guest) {
            feed.take_packets(send);
        }
    }

    fn last_tick(&self) -> TickNumber {
        self.simulation.confirmed_tick()
    }

    fn next_tick_due(&self) -> Time {
        self.now
            + self
                .clock
                .until_next_tick(self.simulation.confirmed.ticks_per_second())
    }

    fn poll_events(&mut self, raise: &mut dyn FnMut(Event)) -> Option<TickNumber> {
        self.events.drain(..).for_each(&mut *raise);
        std::iter::from_fn(|| self.simulation.next_event()).for_each(raise);
        (!self.is_loading).then(|| self.simulation.settled_tick())
    }

    fn view_state(&self, guest: GuestId) -> ViewState {
        self.feed(guest).map_or(ViewState::Suspended, Feed::view)
    }

    fn replica_state(&self, guest: GuestId) -> ReplicaState {
        self.feed(guest).map(Feed::replica).unwrap_or_default()
    }

    fn belongings(&self, player: PlayerId) -> Belongings {
        Belongings::of(&self.simulation.confirmed, player)
    }
}

impl RollbackSide for Host {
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
        if self.revision.replace(roster.revision()) != Some(roster.revision()) {
            self.load = roster.config.load;
            self.line_up(roster);
        }
    }

    fn finish_tick(&mut self) {
        self.simulation.end_tick(false);
    }

    fn stats(&self) -> RollbackStats {
        RollbackStats {
            input_delay: self.pacing.delay,
            stalled_ticks: self.clock.stalled as u64,
            ..self.simulation.stats(
                self.timeline
                    .known(&self.simulation.lineup, |it| self.is_local(it)),
            )
        }
    }
}

impl RollbackHost for Host {
    fn set_paused(&mut self, is_paused: bool) -> Result<(), WorldError> {
        let tick = self.simulation.last_run().max(self.clock.due()) + 1 + self.pacing.notice();
        self.simulation.confirmed.set_paused_from(is_paused, tick)
    }
}
