//! How seats end and what their guests are told, up to the host's own departure.

use super::state::HostSession;
use crate::base::connection::ConnectionId;
use crate::base::ids::PlayerId;
use crate::base::keys::PlayerKey;
use crate::base::transport_error::CloseReason;
use crate::session::event::{Departure, Event, Leaver};
use crate::session::handshake::{DrainTimeouts, DrainingLink};
use crate::session::messages::Intake;
use crate::session::packets::{DisconnectReason, Redirect};
use crate::session::port::Port;
use crate::session::roster::membership::Lifecycle;
use crate::session::seats::SeatId;
use crate::session::shutdown::Shutdown;
use crate::session::state::{BanRecord, MigrationUpdate};
use crate::session::sync::{HostChange, HostSync};

impl<S: HostSync> HostSession<'_, S> {
    /// A connection has ended. Its seat stays.
    pub fn closed(&mut self, connection: ConnectionId, reason: &CloseReason) {
        let state = &mut *self.state;
        if let Some(id) = state.seats.of_connection(connection) {
            state.seats.connect(id, None);
        }
        if *reason == CloseReason::ClosedByRemote
            && let Some(key) = state.potential_hosts.take_dismissed(connection)
            && state.seats.of_key(key).is_none()
        {
            state.potential_hosts.remove(&mut state.migration, key);
        }
    }

    /// Removes every trace of a seat. With a `goodbye`, the guest is told after its last messages.
    pub fn unseat(&mut self, id: SeatId, reason: Departure, goodbye: Option<DisconnectReason>) {
        self.read(id, Intake::Everything);
        self.router().settle(id, reason);
        let token = self.state.seats.guest_link(id).map(|link| link.token);
        let connection = self.state.seats.connection(id);
        if let Some(goodbye) = &goodbye {
            self.disconnect(id, goodbye.clone(), Some(DrainTimeouts::STAYING));
        } else if let (Some(connection), _) = self.state.seats.close_link(id, self.sync) {
            self.connections.close(connection);
        }
        let Some(seat) = self.state.seats.remove(id) else {
            return;
        };
        self.sync.notify(HostChange::SeatRemoved(seat.key));
        // An heir that does not hear that it has lost its seat may go on to host.
        let (hosts, log) = (&mut self.state.potential_hosts, &mut self.state.migration);
        if reason == Departure::Quit {
            hosts.remove(log, seat.key);
        } else if !seat.away {
            hosts.note_absence(log, seat.key, self.sync.last_tick());
            hosts.note_dismissal(log, seat.key, connection);
        }
        self.disinherit(seat.key);
        for player in seat.players {
            self.remove_player(seat.key, player, reason);
        }
        (self.state.migration).record(MigrationUpdate::Unseat(seat.key));
        if let Some(((instance, _), goodbye)) = seat.holder.zip(goodbye) {
            (self.state.dismissals).add(seat.key, instance, token, goodbye);
        }
    }

    /// Removes a key's players from a save that have not come.
    pub fn release_saved(&mut self, key: PlayerKey, reason: Departure) {
        if let Some(players) = self.state.migration.saved.get(&key).cloned() {
            for player in players {
                self.remove_player(key, player, reason);
            }
            (self.state.migration).record(MigrationUpdate::Saved(key, Vec::new()));
        }
    }

    pub(super) fn remove_player(&mut self, key: PlayerKey, player: PlayerId, reason: Departure) {
        self.announce_leaver(key, player, reason);
        self.editor().remove_player(player, reason);
    }

    /// Tells the game of a player whose entities are about to go.
    fn announce_leaver(&mut self, key: PlayerKey, player: PlayerId, reason: Departure) {
        let Some(name) = self
            .membership
            .roster()
            .get(player)
            .map(|it| it.name().to_owned())
        else {
            return;
        };
        let account = self.state.migration.account_of(key).map(String::from);
        tracing::info!(player = name, %key, account, ?reason, "left");
        let belongings = self.sync.belongings(player);
        let leaver = Leaver {
            player,
            name,
            key,
            account,
            reason,
            belongings,
        };
        self.membership.raise(Event::Leaving(Box::new(leaver)));
    }

    /// Ends a seat's connection with `reason`. With `timeouts`, its last messages go first.
    fn disconnect(
        &mut self,
        id: SeatId,
        reason: DisconnectReason,
        timeouts: Option<DrainTimeouts>,
    ) {
        self.send_welcome(id);
        let seat = self.state.seats.get(id);
        let heard = seat.map(|it| it.heard).unwrap_or_default();
        let has_dropped = seat.is_some_and(|it| it.messages.has_dropped_relay);
        if let (Some(connection), link) = self.state.seats.close_link(id, self.sync) {
            let draining = (link.zip(timeouts)).map(|(link, timeouts)| DrainingLink {
                link,
                heard,
                timeouts,
                has_dropped,
            });
            (self.connections.closing).begin(connection, draining, reason, self.clock.running);
        }
    }

    /// Ends every connection with `reason`. This member hosts no more.
    fn disconnect_all(&mut self, reason: DisconnectReason, timeouts: Option<DrainTimeouts>) {
        self.send_changes();
        for id in self.state.seats.ids() {
            self.read(id, Intake::Everything);
        }
        self.router().settle_all();
        for id in self.state.seats.ids() {
            self.disconnect(id, reason.clone(), timeouts);
        }
        self.state.goodbye = Some(reason);
    }

    /// Sends its guests to the host that stays, and gives the bans to pass on to that host.
    pub fn step_down(&mut self, to: Redirect) -> Vec<(PlayerKey, BanRecord)> {
        self.catch_up();
        let state = &self.state.migration;
        self.connections.dialer.expects_password |= state.access.verifier.is_some();
        let bans = match to.session == self.membership.roster().session() {
            true => self.state.split_brain.own_bans(state),
            false => Vec::new(),
        };
        self.disconnect_all(DisconnectReason::Moved(to), None);
        self.membership.heirs_mut().clear();
        bans
    }

    /// The world is left as it is, so that the heir needs only the last changes and this host's
    /// own players go on seeing what they did.
    pub fn leave(&mut self) {
        self.state.hand_over.begin(self.clock.running);
        self.connections.hang_up();
        let has_heirs = self.hands_over();
        let (own, seats) = (self.membership.key(), self.state.migration.seats.clone());
        for (key, seat) in seats.into_iter().filter(|it| !has_heirs || it.0 == own) {
            let reason = if has_heirs {
                Departure::Quit
            } else {
                Departure::SessionEnded
            };
            for player in seat.players {
                if self.state.restart.is_none() {
                    self.announce_leaver(key, player, reason);
                }
            }
        }
        if !has_heirs {
            return self.sync.notify(HostChange::Leaving { has_heirs });
        }
        let (log, key) = (&mut self.state.migration, self.membership.key());
        log.record(MigrationUpdate::Unseat(key));
        log.record(MigrationUpdate::RemovePotentialHost(key));
        self.editor().remove_local_players();
        self.name_heirs();
        self.sync.notify(HostChange::Leaving { has_heirs });
        self.sync.end_tick(self.state.seats.links.lend());
    }

    /// Whether an heir is to carry the session on when this host has left.
    fn hands_over(&self) -> bool {
        self.membership.roster().config.heirs > 0 && self.state.restart.is_none()
    }

    pub(super) fn go_on_leaving(&mut self, port: &mut dyn Port) {
        let (roster, mut hand_over) = (self.membership.roster(), self.state.hand_over);
        let heirs = self.state.heir_progress(roster, self.sync);
        if self.hands_over() && hand_over.keeps_waiting(heirs, self.clock.running) {
            self.state.hand_over = hand_over;
            // The game runs no more rules, but lost state is only sent again with a tick.
            while self.sync.begin_tick(self.state.seats.links.lend()) {}
        } else {
            self.say_goodbye(port);
        }
    }

    pub fn say_goodbye(&mut self, port: &mut dyn Port) {
        self.flush(port);
        let heirs = (self.state).heir_progress(self.membership.roster(), self.sync);
        let reason = match self.state.restart {
            Some(time) => DisconnectReason::Restarting(time),
            None => {
                (heirs.best().cloned()).map_or(DisconnectReason::Quit, DisconnectReason::HandOver)
            }
        };
        self.disconnect_all(reason, Some(DrainTimeouts::LEAVING));
        let shutdown = Shutdown {
            membership: self.membership,
            connections: self.connections,
            mailbox: self.mailbox,
            now: self.clock.running,
        };
        shutdown.enter(Lifecycle::Closing);
    }
}
