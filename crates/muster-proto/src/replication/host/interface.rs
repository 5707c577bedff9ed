//! The host's side of replication, as the session drives it.

use super::ReplicationHost;
use super::guest::RemoteGuest;
use super::heir::HeirStream;
use super::inherit::finish_departures;
use super::state::ReplicationState;
use crate::base::ids::{EntityId, GuestId, PlayerId, TickNumber};
use crate::base::time::Time;
use crate::session::event::Event;
use crate::session::links::{FlushTotals, Inbound, SyncLink};
use crate::session::stats::Traffic;
use crate::session::sync::{HostChange, HostSync, ReplicaState, ViewState};
use crate::world::{Belongings, Participant};

impl HostSync for ReplicationHost {
    fn notify(&mut self, change: HostChange<'_>) {
        let (world, guests) = (&mut self.world, &mut self.guests);
        match change {
            HostChange::PlayerJoined {
                player,
                team,
                is_local,
            } => {
                let participant = Participant {
                    team,
                    ..Participant::default()
                };
                world.players.insert(player, participant);
                world.fog.has_new_player = true;
                if is_local && self.local_input.add(player, &world.registry) {
                    self.local_view.set_players(self.local_input.players());
                }
            }
            HostChange::PlayerLeft(player) => {
                world.release_entities_of(player);
                world.players.remove(&player);
                if self.local_input.remove(player) {
                    self.local_view.set_players(self.local_input.players());
                }
            }
            HostChange::TeamChanged(player, team) => {
                let (now, player) = (world.now, world.players.get_mut(&player));
                if player.is_some_and(|player| player.join_team(team, now)) {
                    world.resend_team_entities();
                }
            }
            HostChange::PlayerAway(player) => guests.set_away(player, world),
            HostChange::Inherited(roster) => {
                finish_departures(world, |it| roster.get(it).is_some())
            }
            HostChange::PlayersComplete => {
                // Any other owner has left. The tick shows the local players the result.
                world.release_entities_of_strangers();
                self.commit_tick(true, &mut []);
            }
            HostChange::LinkOpened {
                guest,
                key,
                players,
                resumes,
            } => guests.add(guest, key, players, resumes),
            HostChange::LinkClosed { guest, key } => {
                guests.remove(guest, key, world, self.schedule.last_send())
            }
            HostChange::SeatRemoved(key) => guests.forget_seat(key),
            HostChange::GuestLoaded(guest) => {
                if let Some(guest) = guests.get_mut(guest) {
                    guest.start_view(world.now);
                }
            }
            HostChange::Reload => guests.iter_mut().for_each(RemoteGuest::suspend_view),
            HostChange::LocalLoading { is_done } => {
                let next_tick = world.now + u64::from(self.schedule.is_ticking());
                self.local_view.set_loading(world, is_done, next_tick);
            }
            HostChange::HeirChanged { guest, is_heir } => guests.set_heir(guest, is_heir, world),
            HostChange::Leaving { has_heirs } => {
                self.local_view.leave();
                self.schedule.leave(has_heirs);
            }
        }
    }

    fn advance(&mut self, now: Time) {
        self.schedule.advance(now);
    }

    fn read_packets(&mut self, inbound: Inbound<'_>, now: Time) {
        let is_ticking = self.schedule.is_ticking();
        (self.guests).read(inbound, &self.world, is_ticking, &self.threads, now);
    }

    fn begin_tick(&mut self, links: &mut [Option<SyncLink>]) -> bool {
        self.end_tick(links);
        let is_due = self.schedule.begin_tick();
        if is_due {
            let (world, max_rewind) = (&mut self.world, self.config.max_rewind);
            world.spawned_for.clear();
            self.local_input.deliver(world, max_rewind);
            self.guests.deliver_input(world, links, max_rewind);
        } else {
            self.advance_view();
        }
        is_due
    }

    fn end_tick(&mut self, links: &mut [Option<SyncLink>]) {
        if let Some(is_send_tick) = self.schedule.end_tick(self.world.now) {
            let has_new_players = !self.local_view.relevancy().has_started();
            self.commit_tick(is_send_tick || has_new_players, links);
        }
    }

    #[inline]
    fn take_packets(&mut self, guest: GuestId, send: &mut dyn FnMut(&[u8])) {
        self.guests.take_packets(guest, send);
    }

    fn flushed(&mut self, totals: FlushTotals) {
        self.guests.flushed(totals);
    }

    fn last_tick(&self) -> TickNumber {
        self.world.now - 1
    }

    fn next_tick_due(&self) -> Time {
        self.schedule.due()
    }

    fn poll_events(&mut self, raise: &mut dyn FnMut(Event)) -> Option<TickNumber> {
        let is_shown = self.local_view.poll_events(&self.world, &self.index, raise);
        is_shown.then_some(self.drawn.tick)
    }

    fn view_state(&self, guest: GuestId) -> ViewState {
        match self.guests.active_view(guest) {
            None => ViewState::Suspended,
            Some(view) if view.is_synced() => ViewState::Synced,
            Some(_) => ViewState::Syncing,
        }
    }

    fn replica_state(&self, guest: GuestId) -> ReplicaState {
        let guest = self.guests.get(guest);
        let heir = guest.and_then(RemoteGuest::heir);
        let is_published = self.world.tracker.touched.is_empty();
        ReplicaState {
            is_whole: heir.is_some_and(|heir| heir.state().is_synced()),
            is_current: is_published && heir.is_some_and(HeirStream::is_current),
            progress: guest.map_or(0, RemoteGuest::heir_progress),
        }
    }

    /// An entity that was despawned in the open tick still counts.
    fn sees(&self, viewer: Option<GuestId>, entity: EntityId) -> bool {
        let (world, index, updated) = (&self.world, &self.index, self.schedule.last_send());
        let Some(guest) = viewer else {
            return self.local_view.sees(world, index, entity);
        };
        self.guests.active_view(guest).is_some_and(|view| {
            view.sync().has_begun() && view.relevancy().sees(world, index, updated, entity)
        })
    }

    fn has_arrived(&self, guest: GuestId, entity: EntityId) -> bool {
        let has_arrived = |view: &ReplicationState| {
            let is_relevant = view.relevancy().slots().contains(entity.slot);
            view.sent().acked_tick().is_some()
                && self.world.tracker.spawned_at(entity.slot) <= self.schedule.last_send()
                && (!is_relevant || view.baselines().base(entity.slot).is_some())
        };
        self.world.store.live(entity).is_none()
            || self.guests.active_view(guest).is_some_and(has_arrived)
    }

    fn belongings(&self, player: PlayerId) -> Belongings {
        Belongings::of(&self.world, player)
    }

    fn traffic(&self, guest: GuestId) -> Traffic {
        (self.guests.get(guest)).map_or_else(Traffic::default, RemoteGuest::traffic)
    }
}
