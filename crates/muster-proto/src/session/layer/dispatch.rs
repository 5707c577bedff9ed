//! Hands what the transport reports to the part of a session that owns the connection.

use super::{HostOrGuest, SessionLayer};
use crate::base::connection::{Address, ChannelBinding, ConnectionId, Fingerprint};
use crate::base::permission::Permission;
use crate::base::text::clean_reason;
use crate::base::transport_error::CloseReason;
use crate::schema::protocol::Manifest;
use crate::session::endpoint::Endpoint;
use crate::session::error::{Error, Refusal};
use crate::session::event::{Departure, Event};
use crate::session::handshake::{OpenConnection, Peer, Response, SessionTypes};
use crate::session::packets::VERSION;
use crate::session::packets::{Datagram, DisconnectReason, HandshakePacket, Redirect, Welcome};
use crate::session::sync::Synchroniser;

impl<S: Synchroniser> SessionLayer<S> {
    /// A connection opened: one that this member dialled, or else one that it accepted.
    pub fn connected(
        &mut self,
        connection: ConnectionId,
        address: Address,
        binding: ChannelBinding,
        fingerprint: Option<Fingerprint>,
    ) {
        let open = OpenConnection {
            connection,
            address,
            binding,
            fingerprint,
        };
        (self.connections).opened(open, !self.membership.is_closed(), self.clock.running);
    }

    /// The other end of a connection has a new address.
    pub fn moved(&mut self, connection: ConnectionId, address: Address) {
        if let Some(mut host) = self.as_host() {
            host.moved(connection, address);
        }
    }

    /// A dial cannot go on until the player gives a permission.
    pub fn needs_permission(&mut self, connection: ConnectionId, permission: Permission) {
        self.raise(Event::PermissionNeeded(permission));
        let attempts = self.connections.dialer.attempts_mut().iter_mut();
        for attempt in attempts.filter(|it| it.is_dialling(connection)) {
            attempt.lacks(permission, self.clock.running);
        }
    }

    /// A connection ended, or never opened.
    pub fn closed(&mut self, connection: ConnectionId, reason: &CloseReason) {
        if let &CloseReason::NotPermitted(permission) = reason {
            self.raise(Event::PermissionNeeded(permission));
        }
        match self.side() {
            HostOrGuest::Host(mut host) => host.closed(connection, reason),
            HostOrGuest::Guest(guest) => guest.state.closed(connection),
        }
        self.connections.closed(connection, reason);
    }

    /// A datagram arrived. One that is of no use is counted.
    pub fn receive(&mut self, connection: ConnectionId, datagram: &[u8]) {
        let is_used = match Datagram::read(datagram) {
            Datagram::Link(bytes) => {
                let is_taken = match self.side() {
                    HostOrGuest::Host(mut host) => host.receive(connection, bytes),
                    HostOrGuest::Guest(mut guest) => guest.receive(connection, bytes),
                };
                is_taken || (self.connections.closing).receive(connection, bytes, &self.clock)
            }
            Datagram::Handshake(packet) => self.handle_packet(connection, *packet),
            Datagram::Foreign => {
                self.connections.send_own_version(connection);
                false
            }
            Datagram::OtherVersion(theirs) => {
                let difference = format!(
                    "it speaks version {theirs} of Muster's protocol, and this build version {VERSION}"
                );
                self.handle_packet(
                    connection,
                    HandshakePacket::Refuse(Refusal::OtherVersion { difference }),
                )
            }
            Datagram::Malformed => false,
        };
        self.connections.dropped_datagrams += u64::from(!is_used);
    }

    /// Tells whether the packet made sense on its connection.
    fn handle_packet(&mut self, connection: ConnectionId, packet: HandshakePacket) -> bool {
        // A guest's goodbye follows its last messages.
        if let (Some(mut host), HandshakePacket::Goodbye(_)) = (self.as_host(), &packet)
            && host.state.seats.of_connection(connection).is_some()
        {
            host.catch_up();
        }
        let (registry, now) = (self.mailbox.registry(), self.clock.running);
        if let Some(attempt) = self.connections.dialer.on(connection) {
            if let Some(response) = attempt.handle(packet, now) {
                self.handle_response(connection, response);
            }
            return true;
        }
        let Some(packet) = self
            .connections
            .accept_packet(connection, packet, registry, now)
        else {
            return true;
        };
        let is_accepted = self.connections.acceptor().has(connection);
        let is_goodbye = matches!(packet, HandshakePacket::Goodbye(_));
        match (self.side(), packet) {
            (HostOrGuest::Host(mut host), HandshakePacket::Claim(claim)) if is_accepted => {
                host.resolver().handle_claim(connection, &claim)
            }
            (
                HostOrGuest::Host(mut host),
                HandshakePacket::Refuse(refusal @ Refusal::OtherVersion { .. }),
            ) if is_accepted => host.note_other_version(connection, refusal),
            (HostOrGuest::Host(mut host), packet)
                if let Some(id) = host.state.seats.of_connection(connection) =>
            {
                match packet {
                    HandshakePacket::Hello(_) => host.repeat_welcome(id),
                    HandshakePacket::TicketPart { .. } => {}
                    HandshakePacket::Goodbye(_) => host.unseat(id, Departure::Quit, None),
                    _ => return false,
                }
            }
            (HostOrGuest::Guest(mut guest), packet) if guest.state.is_on(connection) => {
                match packet {
                    HandshakePacket::Goodbye(reason) => guest.dismissed(Peer::Host, reason),
                    HandshakePacket::Block(time) => guest.state.blocked(time, now),
                    HandshakePacket::Welcome(_)
                    | HandshakePacket::Challenge(_)
                    | HandshakePacket::Waiting
                    | HandshakePacket::TicketWanted(_)
                    | HandshakePacket::ManifestPart { .. } => {}
                    _ => return false,
                }
            }
            _ => {
                if !(is_goodbye && self.connections.closing.forget(connection)) {
                    return false;
                }
                self.connections.close(connection);
            }
        }
        true
    }

    /// Has the attempt on `connection` go on with the types of its peer's manifest, if this build can.
    fn take_manifest(&mut self, connection: ConnectionId, bytes: &[u8]) {
        let (own, manifest) = (self.mailbox.registry(), Manifest::read(bytes));
        let is_own_game = manifest.as_ref().is_ok_and(|it| it.is_of(own));
        let types = manifest
            .map_err(|_| "the protocols differ".to_owned())
            .and_then(|it| {
                let (manifest, registry) = (it.hash, own.adopt(it)?);
                S::check_types(&registry, self.options.player.names.len())?;
                Ok(SessionTypes { manifest, registry })
            });
        match (types, self.connections.dialer.on(connection)) {
            (Ok(types), Some(attempt)) => attempt.adopt(types),
            (Ok(_), None) => {}
            (Err(difference), _) => {
                let refusal = Refusal::OtherVersion {
                    difference: clean_reason(&difference),
                };
                // It is for the host's log, so it is not repeated.
                self.connections
                    .send(connection, &HandshakePacket::Refuse(refusal.clone()));
                let response = if is_own_game {
                    Response::Incompatible
                } else {
                    Response::Refused
                };
                self.handle_response(connection, response(refusal));
            }
        }
    }

    fn handle_response(&mut self, connection: ConnectionId, response: Response) {
        if let Response::Manifest(bytes) = &response {
            return self.take_manifest(connection, bytes);
        }
        let dialer = &mut self.connections.dialer;
        let Some(attempt) = dialer.on(connection) else {
            return;
        };
        let (peer, endpoint, session) = (
            attempt.peer,
            attempt.endpoint.clone(),
            attempt.purpose.session(),
        );
        let (knows_password, is_stranger) = (attempt.knows_password(), attempt.is_to_stranger());
        let open = match response {
            Response::Redirect(_) | Response::Claim(_) => None,
            _ => attempt.take_open(),
        };
        dialer.expects_password |= knows_password;
        if is_stranger && let (Response::OtherPassword, Some(open)) = (&response, &open) {
            dialer.add_impostor(Endpoint::new([open.address.clone()], open.fingerprint));
            // A guest that has lost its host goes on looking for the real one.
            if session.is_some() {
                self.connections.close(connection);
                return (self.connections)
                    .retain_attempts(|it| it.peer != peer || it.endpoint != endpoint);
            }
        }
        match (response, open) {
            (Response::Redirect(redirect), _) => match self.side() {
                HostOrGuest::Host(mut host) => host.resolver().follow(redirect),
                HostOrGuest::Guest(mut guest) => guest.redirected(peer, redirect),
            },
            (Response::Claim(claim), _) => {
                if let Some(mut host) = self.as_host() {
                    host.resolver().handle_claim(connection, &claim);
                }
            }
            (_, None) => {}
            (Response::Welcome(welcome, types), Some(open)) => {
                self.welcomed(open, &endpoint, welcome, types)
            }
            (Response::Yielded(hello), Some(open)) => {
                (self.connections).turn_around(open, hello, self.clock.running)
            }
            (refusal, Some(_)) => {
                self.connections.close(connection);
                self.refused(
                    peer,
                    session.map(|session| Redirect { session, endpoint }),
                    refusal,
                );
            }
        }
    }

    /// Takes a final answer that gives no seat. `by` is its sender, if that was taken to be in a
    /// certain session.
    fn refused(&mut self, peer: Peer, by: Option<Redirect>, refusal: Response) {
        match (self.as_guest(), refusal) {
            (Some(mut guest), Response::Refused(refusal)) => guest.refused(peer, refusal),
            (Some(mut guest), Response::Incompatible(refusal)) => guest.fail(refusal.into()),
            (Some(mut guest), Response::Goodbye(reason)) => guest.dismissed(peer, reason),
            (Some(mut guest), _) => guest.refused(peer, Refusal::WrongPassword),
            (None, refusal) => match by.zip(error_for_a_loser(refusal)) {
                Some((winner, error)) => {
                    self.step_down(winner);
                    self.give_up(error);
                }
                None => (self.connections).retain_attempts(|it| it.peer != Peer::Winner),
            },
        }
    }

    fn welcomed(
        &mut self,
        open: OpenConnection,
        dialled: &Endpoint,
        welcome: Welcome,
        types: Option<SessionTypes>,
    ) {
        self.step_down(Redirect {
            session: welcome.session,
            endpoint: welcome.endpoint.seen_at(&open.address),
        });
        if let Some(mut guest) = self.as_guest() {
            guest.welcomed(open, dialled, welcome, types);
        }
    }
}

/// Why a host that has lost to another gets no seat with it, if that is what the answer means.
fn error_for_a_loser(response: Response) -> Option<Error> {
    match response {
        Response::Refused(Refusal::OtherVersion { .. } | Refusal::HostsOwnKey) => None,
        Response::Refused(refusal) => Some(refusal.into()),
        Response::OtherPassword => Some(Refusal::WrongPassword.into()),
        Response::Goodbye(
            reason @ (DisconnectReason::Kicked(_)
            | DisconnectReason::Banned(_)
            | DisconnectReason::SeatTakenOver),
        ) => Some(reason.into_error()),
        _ => None,
    }
}
