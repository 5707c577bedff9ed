//! A host's end of the control channel: it sends the roster, and acts on what guests ask.

use std::mem;
use std::sync::Arc;
use std::time::Duration;

use super::state::HostSession;
use crate::base::ids::PlayerId;
use crate::base::keys::PlayerKey;
use crate::base::listing::Phase;
use crate::base::text::clean_reason;
use crate::link::{Channel, Link};
use crate::schema;
use crate::session::event::Departure;
use crate::session::messages::Intake;
use crate::session::packets::{FromGuest, FromHost, HandshakePacket, encode};
use crate::session::port::Port;
use crate::session::roster::{MAX_PLAYERS, Player, RosterChange};
use crate::session::seats::SeatId;
use crate::session::state::BanRecord;
use crate::session::sync::{HostChange, HostSync, ViewState};

const CONTROL_PER_SECOND: u32 = 20;

fn batches<T: Clone>(changes: Vec<T>, message: fn(Vec<T>) -> FromHost) -> Vec<Arc<[u8]>> {
    let chunks = changes.chunks(FromHost::MAX_CHANGES);
    chunks
        .map(|chunk| encode(&message(chunk.to_vec())).into())
        .collect()
}

impl<S: HostSync> HostSession<'_, S> {
    /// Sends the changes since the last flush, each encoded once for all who get it. A new link
    /// gets the whole roster instead.
    pub(super) fn send_changes(&mut self) {
        let roster = batches(self.state.roster_log.take_unsent(), FromHost::Changes);
        let updates = batches(self.state.migration.take_unsent(), FromHost::Migration);
        let mut snapshot = None;
        for id in self.state.seats.ids() {
            let Some(link) = self.state.seats.guest_link_mut(id) else {
                continue;
            };
            let (is_heir, owes_state) = (link.is_heir, mem::take(&mut link.owes_migration_state));
            let roster = match mem::take(&mut link.owes_roster) {
                true => {
                    self.send_new_password(id);
                    snapshot.get_or_insert_with(|| self.whole_roster())
                }
                false => &roster,
            };
            self.router().send_control(id, roster);
            if is_heir && owes_state {
                let whole = batches(self.state.migration.whole(), FromHost::Migration);
                self.router().send_control(id, &whole);
            } else if is_heir {
                self.router().send_control(id, &updates);
            }
        }
    }

    /// A host that is leaving still names its players and then removes them, so that a guest that
    /// comes only now learns who its host is.
    fn whole_roster(&self) -> Vec<Arc<[u8]>> {
        let mut snapshot = self.membership.roster().snapshot(self.clock.running);
        let room = MAX_PLAYERS.saturating_sub(snapshot.players.len());
        let departed = self.state.roster_log.departed().iter().take(room);
        snapshot.players.extend(departed.clone().cloned());
        let removals = departed.map(|it| RosterChange::Remove(it.id, Departure::Quit));
        let mut messages = vec![encode(&FromHost::Roster(snapshot)).into()];
        messages.extend(batches(removals.collect(), FromHost::Changes));
        messages
    }

    /// Tells guests that this process is about to be silent for up to `time`.
    pub fn announce_block(&mut self, time: Duration, port: &mut dyn Port) {
        let (packet, seats) = (
            HandshakePacket::Block(time.into()).encode(),
            &self.state.seats,
        );
        // A host that blocks at once cannot repeat what is lost, so three packets carry it.
        for _ in 0..3 {
            for connection in seats.ids().filter_map(|id| seats.connection(id)) {
                port.send(connection, &packet);
            }
            port.flush();
        }
        let message = [encode(&FromHost::Block(time.into())).into()];
        for id in seats.ids() {
            self.router().send_control(id, &message);
        }
    }

    /// Has every member load again.
    pub fn reload(&mut self) {
        let roster = self.membership.roster();
        for id in self.state.seats.ids() {
            if let Some(seat) = self.state.seats.get_mut(id) {
                let had_loaded = roster.get(seat.players[0]).is_some_and(Player::is_loaded);
                seat.missed_reload |= seat.away && had_loaded;
            }
        }
        self.sync.notify(HostChange::Reload);
        let load = roster.config.load.another(self.connections.identity.draw());
        let mut editor = self.editor();
        editor.change(RosterChange::Reload(load));
        editor.apply_local_requests();
    }

    /// Reads what a guest has sent on its link, other than for synchronisation.
    #[inline]
    pub(super) fn read(&mut self, id: SeatId, intake: Intake) {
        self.router().relay_waiting(id);
        if self.state.seats.link(id).is_some_and(Link::has_unread) {
            self.read_control(id);
            self.router().read_messages(id, intake);
        }
    }

    fn read_control(&mut self, id: SeatId) {
        let now = self.clock.running;
        while let Some((seat, Some(link))) = self.state.seats.with_link(id)
            && seat.control_limit.is_open(now)
            && let Some(bytes) = link.next_message(Channel::Control)
        {
            seat.control_limit.spend(1, CONTROL_PER_SECOND, now);
            let (key, players) = (seat.key, seat.players.clone());
            match schema::from_bytes(&bytes) {
                Ok(request) => self.handle_request(id, key, &players, request),
                Err(_) => self.mailbox.inbox.dropped += 1,
            }
        }
    }

    fn handle_request(
        &mut self,
        id: SeatId,
        key: PlayerKey,
        players: &[PlayerId],
        request: FromGuest,
    ) {
        let roster = self.membership.roster();
        match request {
            FromGuest::Progress(percent) => self
                .editor()
                .edit_seat(id, |it| it.percent = percent.min(100)),
            // The guest sent it before it heard of the reload, and will send another.
            FromGuest::Loaded(load) if load != roster.config.load => {}
            // A leaving host runs no rules that could hide anything from a player who loads now.
            FromGuest::Loaded(_) if !self.membership.is_open() => {}
            FromGuest::Loaded(_) => self.guest_loaded(id),
            FromGuest::Ready(ready) => self.editor().edit_seat(id, |it| it.ready = ready),
            FromGuest::Team(player, team) if players.contains(&player) => {
                self.editor().choose_team(player, team)
            }
            FromGuest::Start if roster.lets_start(players) => {
                if roster.phase() == Phase::Lobby {
                    self.editor().enter(Phase::Playing);
                }
            }
            FromGuest::Offer(endpoint) => self.take_offer(id, endpoint),
            FromGuest::Attest(attestation) => {
                (self.state.migration).add_attestation(roster.epoch(), key, attestation)
            }
            FromGuest::Ban(banned, ban) => {
                if self.resolver().evidence.accepts_ban(id, banned) {
                    self.ban(
                        banned,
                        BanRecord {
                            reason: clean_reason(&ban.reason),
                            ..ban
                        },
                    );
                }
            }
            FromGuest::Expire(last) => self.router().expire_requests(id, last),
            FromGuest::Team(..) | FromGuest::Start => self.mailbox.inbox.dropped += 1,
        }
    }

    fn guest_loaded(&mut self, id: SeatId) {
        if let Some(seat) = self.state.seats.get_mut(id)
            && let Some(link) = &mut seat.link
        {
            if link.loaded && self.sync.view_state(link.guest) == ViewState::Suspended {
                seat.resyncing_since = Some(self.clock.running);
            }
            self.state.heirs_are_stale |= !mem::replace(&mut link.loaded, true);
            self.sync.notify(HostChange::GuestLoaded(link.guest));
            if mem::take(&mut seat.messages.skipped_timed) {
                seat.messages.losses.owe();
            }
        }
        self.editor().edit_seat(id, |state| state.loaded = true);
    }
}
