//! A guest's frame: it takes datagrams, does what is due, and flushes. Its last frames leave.

use super::host_link::HostLink;
use super::state::GuestSession;
use crate::base::connection::ConnectionId;
use crate::session::clock::AWAY_AFTER;
use crate::session::error::Error;
use crate::session::event::Event;
use crate::session::handshake::{DrainTimeouts, DrainTimer, Peer};
use crate::session::messages::Intake;
use crate::session::packets::FromGuest;
use crate::session::port::Port;
use crate::session::roster::membership::Lifecycle;
use crate::session::roster::{PlayerState, RosterChange};
use crate::session::sync::GuestSync;

impl<S: GuestSync> GuestSession<'_, S> {
    /// Takes a link's datagram, and tells whether it was good.
    #[inline]
    pub fn receive(&mut self, connection: ConnectionId, datagram: &[u8]) -> bool {
        let is_good = self.state.is_on(connection)
            && (self.state.link.as_mut())
                .is_some_and(|it| it.link.receive(datagram, self.clock.now, self.sync).is_ok());
        if is_good {
            self.hear_host();
        }
        is_good
    }

    pub(super) fn hear_host(&mut self) {
        let host = &mut self.state.presence;
        (host.heard, host.heard_at) = (self.clock.running, self.clock.now);
        if host.is_away {
            self.set_host_away(false);
        }
    }

    /// Nobody else can say that the host's players are away, so each guest marks them itself.
    pub(super) fn set_host_away(&mut self, away: bool) {
        self.state.presence.is_away = away;
        self.membership.raise(if away {
            Event::HostAway
        } else {
            Event::HostBack
        });
        if !self.state.has_roster() {
            return;
        }
        for id in self.membership.roster().config.host_players.clone() {
            if let Some(player) = self.membership.roster().get(id) {
                let state = PlayerState {
                    away,
                    ..player.state
                };
                (self.membership).apply(RosterChange::Update(id, state), self.clock.running);
            }
        }
    }

    /// Does everything that is due, and tells whether this guest should now take over.
    pub fn update(&mut self, port: &mut dyn Port) -> bool {
        if let Some(link) = &mut self.state.link {
            self.sync.update(&mut link.link, self.clock.now);
            self.read(Intake::Share);
            self.send_requests(port);
        }
        let (hears_host, requests) = (
            self.state.hears_host(self.clock),
            &mut self.mailbox.requests,
        );
        if hears_host
            && self.membership.roster().countdown.is_some()
            && let Some(lead) = self.sync.input_lead()
        {
            self.membership.anticipate_start(lead, self.clock.running);
        }
        if let Some(last) = requests.count_down(self.clock.running, hears_host)
            && requests.expiring.is_none()
            && self.state.send_control(&FromGuest::Expire(last))
        {
            requests.expiring = Some(last);
        }
        self.answer_hellos();
        if hears_host {
            // A hello that has gone out may already have moved the seat to its connection.
            (self.connections)
                .retain_attempts(|it| it.peer == Peer::Host && it.connection().is_some());
        } else {
            self.look_for_host();
        }
        if self.membership.is_leaving() {
            self.go_on_leaving();
            return false;
        }
        !hears_host && self.membership.is_active() && self.follow_heirs()
    }

    pub fn flush(&mut self, port: &mut dyn Port) {
        let (Some(HostLink { link, .. }), now) = (&mut self.state.link, self.clock.now) else {
            return;
        };
        let mut send = |datagram: &[u8]| {
            if let Some(connection) = self.state.connection {
                port.send(connection, datagram);
            }
        };
        self.sync.write_packet(link, now).map(&mut send);
        link.transmit(&mut self.state.scratch, now, send);
    }

    pub fn fail(&mut self, error: Error) {
        self.disconnect();
        self.read_last_messages();
        self.shutdown().fail(error);
    }

    pub fn leave(&mut self) {
        self.state.leaving = (self.clock.running, DrainTimer::new(self.clock.running));
    }

    fn go_on_leaving(&mut self) {
        let (hears_host, (began, timer)) =
            (self.state.hears_host(self.clock), &mut self.state.leaving);
        // Dialling again takes a few round trips, and frees the seat for someone else.
        let heard = match self.state.connection {
            Some(_) => self.state.presence.heard.max(*began),
            None => *began + AWAY_AFTER,
        };
        let is_over = |HostLink { link, .. }: &HostLink| {
            link.0.is_idle() && hears_host
                || timer.is_stuck(DrainTimeouts::LEAVING, heard, &link.0, self.clock)
        };
        if self.state.link.as_ref().is_none_or(is_over) {
            self.say_goodbye();
        }
    }

    /// Says goodbye on every connection that may hold the seat.
    pub fn say_goodbye(&mut self) {
        self.read_last_messages();
        let final_count = (self.state.link.as_ref()).and_then(|it| it.link.0.final_count());
        let attempts = self.connections.dialer.attempts_mut().iter_mut();
        let dialled = attempts.filter_map(|it| Some(it.take_open()?.connection));
        for connection in dialled.chain(self.state.connection.take()) {
            (self.connections.closing).quit(connection, final_count.clone(), self.clock.running);
        }
        self.shutdown().enter(Lifecycle::Closing);
    }
}
