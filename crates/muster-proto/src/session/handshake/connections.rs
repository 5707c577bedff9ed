//! Drives a member's handshakes in both directions, and queues what they send.

use std::sync::Arc;

use super::acceptor::{Acceptor, IncomingHello};
use super::attempt::{ConnectAttempt, OpenConnection, Proofs};
use super::close::ClosingConnections;
use super::dialer::Dialer;
use crate::base::connection::ConnectionId;
use crate::base::keys::PlayerKey;
use crate::base::party::Party;
use crate::base::transport_error::CloseReason;
use crate::schema::protocol::{ManifestHash, Registry};
use crate::session::auth::{DialerExchange, Identity, PasswordCheck, Verifier};
use crate::session::clock::{Clock, RunningTime};
use crate::session::options::{HandshakeOptions, SessionOptions};
use crate::session::packets::{HandshakePacket, Hello, Name, OWN_VERSION};
use crate::session::port::{Port, PortQueue};

pub(crate) struct Connections {
    pub identity: Identity,
    pub dialer: Dialer,
    pub closing: ClosingConnections,
    acceptor: Acceptor,
    queue: PortQueue,
    /// This member's hello, but for what depends on the connection.
    hello: Hello,
    ticket: Arc<[u8]>,
    options: HandshakeOptions,
    /// Datagrams that were of no use, on any connection.
    pub dropped_datagrams: u64,
    /// The machines that it has seated as a host, and those that it has turned away.
    pub joins: u64,
    pub refusals: u64,
}

impl Connections {
    pub fn new(registry: &Registry, options: &SessionOptions, seed: [u8; 32]) -> Self {
        let player = &options.player;
        let identity = Identity::new(
            seed,
            player.secret,
            options.access.password(),
            registry.name(),
        );
        let hello = Hello {
            game: registry.game_hash(),
            manifest: registry.manifest_hash(),
            key: identity.key,
            instance: identity.instance,
            names: player.names.iter().cloned().map(Name).collect(),
            role: player.role,
            team: player.team,
            party: player.party.map(|(id, size)| Party {
                id,
                size: size as u8,
            }),
            ..Hello::default()
        };
        Self {
            identity,
            hello,
            dialer: Dialer::default(),
            closing: ClosingConnections::default(),
            acceptor: Acceptor::default(),
            queue: PortQueue::default(),
            options: options.handshake,
            dropped_datagrams: 0,
            joins: 0,
            refusals: 0,
            ticket: player.credentials[..].into(),
        }
    }

    pub fn own_hello(&self) -> &Hello {
        &self.hello
    }

    /// Names the manifest of the types that this member now has.
    pub fn set_manifest(&mut self, manifest: ManifestHash) {
        self.hello.manifest = manifest;
    }

    pub fn set_party(&mut self, party: Option<Party>) {
        self.hello.party = party;
    }

    /// Sets the ticket for the connections that open from now on.
    pub fn set_ticket(&mut self, ticket: Vec<u8>) {
        self.ticket = ticket.into();
    }

    pub fn send(&mut self, connection: ConnectionId, packet: &HandshakePacket) {
        self.queue.send(connection, packet.encode());
    }

    pub fn close(&mut self, connection: ConnectionId) {
        self.queue.close(connection);
    }

    /// Hands the port what has been queued.
    pub fn flush(&mut self, port: &mut dyn Port) {
        self.queue.drain(port);
    }

    /// A connection opened: one that this member dialled, or else one that it `accepts`.
    pub fn opened(&mut self, open: OpenConnection, accepts: bool, now: RunningTime) {
        let connection = open.connection;
        if (self.dialer.attempts.iter()).any(|it| it.is_dialling(connection)) {
            self.start_handshake(open, None, now);
        } else if accepts {
            self.acceptor
                .accept(connection, open.address, open.binding, now);
            (self.acceptor).limit_to(self.options.max_handshakes, &mut self.queue);
        } else {
            self.close(connection);
        }
    }

    /// A connection ended, or never opened.
    pub fn closed(&mut self, connection: ConnectionId, reason: &CloseReason) {
        self.acceptor.take(connection);
        self.closing.forget(connection);
        for attempt in &mut self.dialer.attempts {
            attempt.closed(connection, reason);
        }
    }

    /// Ends every handshake, and hurries the connections that are closing.
    pub fn shut_down(&mut self) {
        self.closing.hurry();
        self.hang_up();
        self.acceptor.dismiss_all(&mut self.queue);
    }
}

/// The connections that this member dials.
impl Connections {
    /// Dials, and repeats hellos, where that is due.
    pub fn drive_attempts(&mut self, clock: &Clock, port: &mut dyn Port) {
        for attempt in &mut self.dialer.attempts {
            attempt.update(clock, &self.hello, port);
        }
    }

    /// Starts an attempt that another member advised.
    pub fn follow(&mut self, attempt: ConnectAttempt) {
        self.dialer.follow(attempt, &mut self.queue);
    }

    /// Hangs up every attempt but those that `keep` picks.
    pub fn retain_attempts(&mut self, keep: impl FnMut(&ConnectAttempt) -> bool) {
        self.dialer.retain(&mut self.queue, keep);
    }

    pub fn hang_up(&mut self) {
        self.retain_attempts(|_| false);
    }

    /// Has the attempt that dialled `open` send its hellos there, or else the `new` one.
    pub fn start_handshake(
        &mut self,
        open: OpenConnection,
        new: Option<ConnectAttempt>,
        now: RunningTime,
    ) {
        let number = self.dialer.next_attempt();
        let attempts = &mut self.dialer.attempts;
        let attempt = match new {
            Some(attempt) => Some(attempts.push_mut(attempt)),
            None => (attempts.iter_mut()).find(|it| it.is_dialling(open.connection)),
        };
        if let Some(attempt) = attempt {
            let is_mutual = self.dialer.expects_password && attempt.is_to_stranger();
            let proofs = Proofs {
                key: self.identity.prove(&open.binding),
                password: DialerExchange::start(&mut self.identity, &open.binding, is_mutual),
                ticket: self.ticket.clone(),
            };
            attempt.opened(open, proofs, number, now, &mut self.queue);
        }
    }
}

/// The connections that others have dialled.
impl Connections {
    pub fn acceptor(&self) -> &Acceptor {
        &self.acceptor
    }

    /// Takes a packet that only needs the acceptor, or gives it back.
    pub fn accept_packet(
        &mut self,
        connection: ConnectionId,
        packet: HandshakePacket,
        registry: &Registry,
        now: RunningTime,
    ) -> Option<HandshakePacket> {
        let (acceptor, queue) = (&mut self.acceptor, &mut self.queue);
        match packet {
            packet if !acceptor.has(connection) => return Some(packet),
            HandshakePacket::Hello(hello) if hello.game == self.hello.game => {
                acceptor.handle_hello(connection, hello, now)
            }
            HandshakePacket::Hello(_) => acceptor.send_manifest(connection, 0, registry, queue),
            HandshakePacket::ManifestWanted(index) => {
                acceptor.send_manifest(connection, index, registry, queue)
            }
            HandshakePacket::TicketPart { index, bytes } => {
                acceptor.handle_ticket_part(connection, index, &bytes)
            }
            HandshakePacket::Goodbye(_) => acceptor.dismiss(connection, queue),
            packet => return Some(packet),
        }
        None
    }

    /// Answers a handshake packet of another version of the protocol.
    pub fn send_own_version(&mut self, connection: ConnectionId) {
        if self.acceptor.has(connection) {
            self.queue.send(connection, OWN_VERSION.to_vec());
        }
    }

    /// Treats a connection that this member dialled as accepted, because the other end sent `hello`.
    pub fn turn_around(&mut self, open: OpenConnection, hello: Hello, now: RunningTime) {
        (self.acceptor).accept(open.connection, open.address, open.binding, now);
        self.acceptor.handle_hello(open.connection, hello, now);
    }

    /// The hellos that need an answer now.
    pub fn take_hellos(&mut self, clock: &Clock) -> Vec<IncomingHello> {
        (self.acceptor).take_hellos(clock, &self.options, &mut self.queue)
    }

    /// See [`Acceptor::check_password`].
    pub fn check_password(
        &mut self,
        incoming: &IncomingHello,
        verifier: &Verifier,
    ) -> PasswordCheck {
        (self.acceptor).check_password(incoming, verifier, &mut self.identity, &mut self.queue)
    }

    /// Starts to send this host's manifest, to a guest whose hello named another.
    pub fn send_manifest(&mut self, connection: ConnectionId, registry: &Registry) {
        self.acceptor
            .send_manifest(connection, 0, registry, &mut self.queue);
    }

    /// See [`Acceptor::take_ticket`].
    pub fn take_ticket(&mut self, incoming: &IncomingHello) -> Option<Vec<u8>> {
        self.acceptor.take_ticket(incoming, &mut self.queue)
    }

    /// See [`Acceptor::answer_again`].
    pub fn answer_again(&mut self, connection: ConnectionId) {
        self.acceptor.answer_again(connection);
    }

    /// Has this member and all who dial it use another password.
    pub fn change_password(&mut self, verifier: Option<Verifier>) {
        self.identity.set_verifier(verifier);
        self.acceptor.forget_passwords();
    }

    /// Gives a final answer, which any further hello gets too.
    pub fn refuse(&mut self, connection: ConnectionId, refusal: &HandshakePacket) {
        self.acceptor.refuse(connection, refusal, &mut self.queue);
    }

    /// Closes an accepted connection with no answer.
    pub fn dismiss(&mut self, connection: ConnectionId) {
        self.acceptor.dismiss(connection, &mut self.queue);
    }

    /// Forgets an accepted connection and leaves it open, for a seat or an attempt to use.
    pub fn detach(&mut self, connection: ConnectionId) {
        self.acceptor.take(connection);
    }

    /// See [`Acceptor::reconsider`].
    pub fn reconsider_hellos(&mut self, clock: &Clock, leaver: Option<PlayerKey>) {
        self.acceptor.reconsider(clock, leaver);
    }
}
