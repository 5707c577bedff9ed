//! Gives an admitted machine its seat, and puts that seat on the connection.

use std::mem;

use super::state::HostSession;
use crate::base::connection::{Address, ConnectionId};
use crate::base::ids::{PlayerId, Team};
use crate::base::keys::PlayerKey;
use crate::session::event::Departure;
use crate::session::grant::Grant;
use crate::session::handshake::IncomingHello;
use crate::session::ids::LinkToken;
use crate::session::packets::{DisconnectReason, HandshakePacket, Hello, Name, Purpose, Welcome};
use crate::session::roster::Role;
use crate::session::seats::{GuestLink, Placement, Seat, SeatId};
use crate::session::state::{MigrationUpdate, SeatDetails, SeatRecord};
use crate::session::sync::HostSync;

impl<S: HostSync> HostSession<'_, S> {
    /// Gives an admitted machine its seat. Those of its players that are not back leave, unless
    /// they are from a save and have never come.
    pub(super) fn seat(&mut self, hello: &Hello, placement: Placement, grant: Grant) -> SeatId {
        let Placement {
            returning,
            replaced,
        } = placement;
        let account = grant
            .account
            .or_else(|| self.state.migration.account_of(hello.key).map(String::from));
        self.state.dismissals.forget(hello);
        for id in replaced {
            self.unseat(id, Departure::Replaced, Some(DisconnectReason::SeatLost));
        }
        let is_missing = |id: &PlayerId| !returning.contains(&Some(*id));
        let seated = (self.state.seats.with_key(hello.key)).map(|it| it.players.clone());
        for player in seated.into_iter().flatten().filter(is_missing) {
            self.remove_player(hello.key, player, Departure::Quit);
        }
        if let Some(saved) = self.state.migration.saved.get(&hello.key) {
            let still_saved = saved.iter().copied().filter(is_missing).collect();
            (self.state.migration).record(MigrationUpdate::Saved(hello.key, still_saved));
        }
        let mut players = Vec::new();
        for (&known, name) in returning.iter().zip(&hello.names) {
            if let Some(id) = known {
                self.editor().welcome_back(id, name);
                self.editor().edit(id, |it| {
                    it.team = grant.team.filter(|_| it.role == Role::Player).or(it.team)
                });
            }
            players.push(known.unwrap_or_else(|| self.add_player(hello, name, grant.team)));
        }
        let record = SeatRecord {
            players: players.clone(),
            instance: hello.instance,
        };
        (self.state.migration).record(MigrationUpdate::Seat(hello.key, record));
        let party = hello.party;
        self.set_details(hello.key, SeatDetails { account, party });
        let seats = &mut self.state.seats;
        match seats.of_key(hello.key) {
            Some(id) => {
                seats.set_players(id, players);
                id
            }
            None => seats.insert(Seat::new(hello.key, players, self.clock.running)),
        }
    }

    pub(super) fn set_details(&mut self, key: PlayerKey, details: SeatDetails) {
        if details
            != self
                .state
                .migration
                .details
                .get(&key)
                .cloned()
                .unwrap_or_default()
        {
            (self.state.migration).record(MigrationUpdate::Details(key, details));
        }
    }

    pub(super) fn add_player(
        &mut self,
        hello: &Hello,
        name: &Name,
        team: Option<Team>,
    ) -> PlayerId {
        let roster = self.membership.roster();
        let id = (self.state.migration).next_player(|id| roster.get(id).is_some());
        self.editor().add_player(id, hello, name, team);
        id
    }

    /// Moves a seat to the connection of its hello. The link goes on if both ends still hold it.
    pub(super) fn connect(&mut self, id: SeatId, incoming: IncomingHello) {
        let hello = &incoming.hello;
        self.connections.detach(incoming.connection);
        let Some(seat) = self.state.seats.get_mut(id) else {
            return;
        };
        let is_stale = |(instance, attempt)| instance == hello.instance && attempt > hello.attempt;
        if seat.holder.is_some_and(is_stale) {
            return self.connections.close(incoming.connection);
        }
        let previous = (seat.holder.replace((hello.instance, hello.attempt))).map(|it| it.0);
        seat.dialled_at = incoming.opened_at;
        let displaced = previous.filter(|previous| *previous != hello.instance);
        seat.displaced = displaced.or(seat.displaced);
        let resumes = |own: &GuestLink| matches!(hello.purpose, Purpose::Resume { link, .. } if link == own.token);
        let keeps_link = displaced.is_none() && seat.link.as_ref().is_some_and(resumes);
        seat.present_since = self.sync.last_tick();
        seat.has_yielded |= matches!(hello.purpose, Purpose::Yield(Some(_)));
        if hello.purpose == Purpose::Join && previous != Some(hello.instance) {
            // A program that has started again has loaded nothing, and listens somewhere else.
            (seat.heir_endpoint, seat.owes_offer) = (None, true);
            seat.messages.drop_held();
            self.disinherit(hello.key);
            (self.editor()).edit_seat(id, |it| {
                (it.loaded, it.percent, it.ready) = (false, 0, false)
            });
        }
        match (self.state.seats.connect(id, None), displaced) {
            (Some(old), Some(_)) => {
                let reason = DisconnectReason::SeatTakenOver;
                (self.connections.closing).begin(old, None, reason, self.clock.running);
            }
            (Some(old), None) => self.connections.close(old),
            (None, _) => {}
        }
        if !keeps_link {
            self.replace_link(id, &incoming);
        }
        self.state.seats.connect(id, Some(incoming.connection));
        if let Some(link) = self.state.seats.guest_link_mut(id) {
            (link.address, link.owes_welcome) = (incoming.address, true);
        }
        self.state.heirs_are_stale = true;
        self.hear(id);
        // What waited for a link must go before anything newer.
        self.router().release_held(id);
    }

    fn replace_link(&mut self, id: SeatId, incoming: &IncomingHello) {
        let guest_had_link = matches!(incoming.hello.purpose, Purpose::Resume { .. });
        if self.state.seats.guest_link(id).is_some() {
            let intake = self.router().intake_of_replaced_link(id);
            self.read(id, intake);
            if guest_had_link {
                self.router().fail_requests(id);
            }
            self.state.seats.close_link(id, self.sync);
        }
        let link = self.mailbox.limits.open_link(self.clock.now);
        let token = LinkToken(self.connections.identity.draw());
        (self.state.seats).open_link(id, link, token, incoming, self.sync);
        // A guest that is given another link reports the loss itself.
        if let Some(seat) = self.state.seats.get_mut(id).filter(|_| guest_had_link) {
            seat.messages.losses.take();
        }
    }

    #[inline]
    pub(super) fn send_welcome(&mut self, id: SeatId) {
        let seats = &mut self.state.seats;
        if let Some(link) = seats.guest_link_mut(id)
            && mem::take(&mut link.owes_welcome)
            && let token = link.token
            && let Some((seat, connection)) = seats.get(id).zip(seats.connection(id))
        {
            let (roster, limits) = (self.membership.roster(), &self.mailbox.limits);
            let welcome = Welcome {
                session: roster.session(),
                epoch: roster.epoch(),
                since: self.state.first_tick,
                host: self.membership.key(),
                instance: self.connections.identity.instance,
                endpoint: self.state.endpoint.clone(),
                link: token,
                first_sequence: limits.first_sequence,
                max_message: limits.max_message as u32,
                players: seat.players.clone(),
            };
            (self.connections).send(connection, &HandshakePacket::Welcome(welcome));
        }
    }

    /// A guest has repeated its hello on its seat's connection, so its welcome is lost or late.
    pub fn repeat_welcome(&mut self, id: SeatId) {
        if let Some(link) = self.state.seats.guest_link_mut(id) {
            link.owes_welcome = true;
        }
    }

    /// The other end of a connection has a new address.
    pub fn moved(&mut self, connection: ConnectionId, address: Address) {
        let seats = &mut self.state.seats;
        if let Some(seat) = (seats.of_connection(connection)).and_then(|id| seats.get_mut(id))
            && let Some(link) = &mut seat.link
        {
            (link.address, seat.owes_offer) = (address, true);
            self.state.heirs_are_stale = true;
        }
    }
}
