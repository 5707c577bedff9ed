//! A host's frame: it takes datagrams, does what is due for each seat, and flushes.

use super::state::HostSession;
use crate::base::connection::ConnectionId;
use crate::session::clock::AWAY_AFTER;
use crate::session::event::Departure;
use crate::session::messages::Intake;
use crate::session::packets::{DisconnectReason, HandshakePacket};
use crate::session::port::Port;
use crate::session::seats::{Seat, SeatId};
use crate::session::sync::{HostChange, HostSync, ViewState};

impl<S: HostSync> HostSession<'_, S> {
    /// Keeps a link's datagram for the next update, and tells whether it came on a seat's link.
    #[inline]
    pub fn receive(&mut self, connection: ConnectionId, datagram: &[u8]) -> bool {
        if self.state.seats.links.is_flooded() {
            self.catch_up();
        }
        let seats = &mut self.state.seats;
        let guest = seats.guest_on(connection);
        (guest.map(|guest| seats.links.push_datagram(guest, datagram))).is_some()
    }

    /// Reads the datagrams that wait, as must be done before anything that came after them.
    pub fn catch_up(&mut self) {
        if self.state.seats.links.has_datagrams() {
            self.read_datagrams();
        }
    }

    fn read_datagrams(&mut self) {
        (self.state.seats.links).read(|inbound| self.sync.read_packets(inbound, self.clock.now));
        for id in self.state.seats.ids() {
            if let Some(guest) = self.state.seats.get(id).and_then(Seat::guest) {
                let counts = self.state.seats.links.take_counts(guest);
                self.connections.dropped_datagrams += u64::from(counts.bad);
                if counts.good > 0 {
                    self.hear(id);
                }
            }
        }
    }

    pub(super) fn hear(&mut self, id: SeatId) {
        if let Some(seat) = self.state.seats.get_mut(id) {
            (seat.heard, seat.heard_after) = (self.clock.running, Some(self.sync.last_tick()));
            if seat.away {
                self.set_away(id, false);
            }
        }
    }

    pub(super) fn set_away(&mut self, id: SeatId, away: bool) {
        self.set_seat_away(id, away);
        self.announce_presence(id);
    }

    /// Has this host go on without a seat's guest, or with it again. The roster is not changed.
    fn set_seat_away(&mut self, id: SeatId, away: bool) {
        let Some(seat) = self.state.seats.get_mut(id) else {
            return;
        };
        let (key, tick) = (seat.key, self.sync.last_tick());
        (seat.away, seat.owes_away, seat.present_since) = (away, away, tick);
        seat.missed_reload &= away;
        tracing::info!(%key, "{}", if away { "away" } else { "back" });
        self.state.heirs_are_stale = true;
        if away {
            for &player in &seat.players {
                self.sync.notify(HostChange::PlayerAway(player));
            }
            (self.state.potential_hosts).note_absence(&mut self.state.migration, key, tick);
        }
    }

    fn announce_presence(&mut self, id: SeatId) {
        if let Some(seat) = self.state.seats.get_mut(id) {
            let away = seat.away;
            seat.owes_away = false;
            self.editor().edit_seat(id, |state| state.away = away);
        }
    }

    /// Whether guests may be silent only because they followed an heir while this host was stopped.
    /// It is then this host that was away, and it finds that out by looking for the heir.
    fn may_be_replaced(&self) -> bool {
        self.clock.may_be_replaced() && self.membership.roster().config.heirs > 0
    }

    pub fn update(&mut self, port: &mut dyn Port) {
        if let Some(reason) = &self.state.goodbye {
            let goodbye = HandshakePacket::Goodbye(reason.clone());
            for incoming in self.connections.take_hellos(self.clock) {
                self.connections.send(incoming.connection, &goodbye);
            }
            return;
        }
        self.sync.end_tick(self.state.seats.links.lend());
        self.sync.advance(self.clock.now);
        self.read_datagrams();
        if self.connections.closing.take_unheard_refusal() {
            self.router().report_loss_to_all();
        }
        self.answer_hellos(port);
        for id in self.state.seats.ids() {
            self.update_seat(id);
        }
        self.router().relay_for_departed();
        self.editor().apply_local_requests();
        let mut ready_check = self.state.ready_check;
        ready_check.update(&mut self.editor());
        self.state.ready_check = ready_check;
        self.review_heirs();
        self.mailbox.expire_own_requests(self.clock.running);
        self.show_last_tick();
        if self.membership.is_leaving() {
            self.go_on_leaving(port);
        }
    }

    /// Does what is due for one seat. With nothing due, it only compares a few numbers.
    fn update_seat(&mut self, id: SeatId) {
        let Some(seat) = self.state.seats.get(id) else {
            return;
        };
        let silence = self.clock.since(seat.heard);
        if silence >= AWAY_AFTER && !self.clock.is_waking() {
            if !seat.away {
                if seat.link.is_some() {
                    let (tick, present) = (self.sync.last_tick(), self.state.seats.present());
                    (self.state.migration).discount_silence(tick, present, silence);
                }
                self.set_seat_away(id, true);
            } else if silence >= self.membership.roster().config.seat_hold.into() {
                return self.unseat(id, Departure::TimedOut, Some(DisconnectReason::SeatLost));
            }
        }
        if self.state.seats.get(id).is_some_and(|seat| seat.owes_away) && !self.may_be_replaced() {
            self.announce_presence(id);
        }
        if let Some(seat) = self.state.seats.get_mut(id)
            && seat.resyncing_since.is_some()
            && (seat.guest()).is_some_and(|it| self.sync.view_state(it) == ViewState::Synced)
        {
            seat.resyncing_since = None;
            self.state.ready_check.invalidate();
        }
        self.send_welcome(id);
        self.read(id, Intake::Share);
        let mut router = self.router();
        router.release_held(id);
        router.send_loss_report(id, false);
    }

    /// Lets the game see what the last tick did.
    fn show_last_tick(&mut self) {
        if let Some(shown) = (self.sync).poll_events(&mut |event| self.membership.raise(event)) {
            self.mailbox.inbox.release(|| shown, self.clock.running);
        }
    }

    pub fn flush(&mut self, port: &mut dyn Port) {
        if self.state.goodbye.is_some() {
            return;
        }
        self.send_changes();
        self.sync.end_tick(self.state.seats.links.lend());
        self.router().reach_late_viewers();
        self.state.seats.transmit(self.sync, self.clock.now, port);
        self.show_last_tick();
    }
}
