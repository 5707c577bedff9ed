//! Connections that others have dialled, until they are given a seat or sent away.

use std::collections::BTreeMap;
use std::net::{IpAddr, Ipv6Addr};
use std::time::Duration;

use super::attempt::OpenConnection;
use super::ticket::ArrivingTicket;
use crate::base::connection::{Address, ChannelBinding, ConnectionId};
use crate::base::keys::PlayerKey;
use crate::schema::protocol::Registry;
use crate::session::auth::{HostExchange, Identity, PasswordCheck, Verifier};
use crate::session::clock::{AWAY_AFTER, Clock, RunningTime};
use crate::session::error::Refusal;
use crate::session::options::HandshakeOptions;
use crate::session::packets::{HandshakePacket, Hello, MANIFEST_PART, Purpose};
use crate::session::port::PortQueue;

/// A connection is closed after this much silence, or after [`LONGEST_HANDSHAKE`] in all.
const LONGEST_SILENCE: Duration = Duration::from_secs(10);
const LONGEST_HANDSHAKE: Duration = Duration::from_secs(60);
/// Checking a proof takes tens of microseconds, so a crowd is spread over several updates.
const PROOFS_PER_UPDATE: usize = 32;

pub(crate) struct PendingConnection {
    pub address: Address,
    pub binding: ChannelBinding,
    pub heard: RunningTime,
    opened_at: RunningTime,
    hello: Option<Box<Hello>>,
    proved: Option<PlayerKey>,
    /// Whether its last hello has yet to be answered.
    needs_answer: bool,
    password: Option<Box<HostExchange>>,
    /// Its ticket, once that has been asked for.
    ticket: Option<ArrivingTicket>,
    /// A final answer, which is repeated.
    refusal: Option<Vec<u8>>,
}

impl PendingConnection {
    fn incoming(&self, connection: ConnectionId) -> Option<IncomingHello> {
        Some(IncomingHello {
            connection,
            address: self.address.clone(),
            binding: self.binding,
            opened_at: self.opened_at,
            hello: self.hello.as_deref()?.clone(),
        })
    }
}

/// The addresses that share one limit on joins.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum AddressGroup {
    Ip(IpAddr),
    Other(Address),
}

impl AddressGroup {
    pub fn of(address: &Address) -> Self {
        match address.socket_addr().map(|it| it.ip().to_canonical()) {
            // One machine can have every address of a /64.
            Some(IpAddr::V6(ip)) => Self::Ip(Ipv6Addr::from(ip.to_bits() >> 64 << 64).into()),
            Some(ip) => Self::Ip(ip),
            None => Self::Other(address.clone()),
        }
    }
}

#[derive(Default)]
pub(crate) struct Acceptor {
    connections: BTreeMap<ConnectionId, PendingConnection>,
    joins: BTreeMap<AddressGroup, u32>,
    joins_since: RunningTime,
}

impl Acceptor {
    pub fn has(&self, connection: ConnectionId) -> bool {
        self.connections.contains_key(&connection)
    }

    pub fn accept(
        &mut self,
        connection: ConnectionId,
        address: Address,
        binding: ChannelBinding,
        now: RunningTime,
    ) {
        let pending = PendingConnection {
            address,
            binding,
            heard: now,
            opened_at: now,
            hello: None,
            proved: None,
            needs_answer: false,
            password: None,
            ticket: None,
            refusal: None,
        };
        self.connections.insert(connection, pending);
    }

    /// Keeps to a limit by turning away whoever has had longest to finish, so that idle
    /// connections cannot lock others out.
    pub fn limit_to(&mut self, limit: usize, queue: &mut PortQueue) {
        while self.connections.len() > limit
            && let Some((connection, _)) = self.connections.pop_first()
        {
            queue.send(connection, HandshakePacket::Refuse(Refusal::Busy).encode());
            queue.close(connection);
        }
    }

    pub fn take(&mut self, connection: ConnectionId) -> Option<PendingConnection> {
        self.connections.remove(&connection)
    }

    pub fn dismiss(&mut self, connection: ConnectionId, queue: &mut PortQueue) {
        if self.take(connection).is_some() {
            queue.close(connection);
        }
    }

    pub fn dismiss_all(&mut self, queue: &mut PortQueue) {
        while let Some((connection, _)) = self.connections.pop_first() {
            queue.close(connection);
        }
    }

    pub fn handle_hello(&mut self, connection: ConnectionId, hello: Hello, now: RunningTime) {
        if let Some(pending) = self.connections.get_mut(&connection)
            && pending.proved.is_none_or(|key| key == hello.key)
        {
            pending.heard = now;
            pending.hello = Some(Box::new(hello));
            pending.needs_answer = true;
        }
    }

    /// Sends a part of the protocol's manifest, from which the other end learns its types.
    pub fn send_manifest(
        &mut self,
        connection: ConnectionId,
        index: u8,
        registry: &Registry,
        queue: &mut PortQueue,
    ) {
        let mut parts = registry.manifest().chunks(MANIFEST_PART).skip(index.into());
        if let Some(bytes) = parts.next() {
            let (last, bytes) = (parts.next().is_none() || index == u8::MAX, bytes.to_vec());
            queue.send(
                connection,
                HandshakePacket::ManifestPart { index, last, bytes }.encode(),
            );
        }
    }

    /// Has the sender of a hello prove the password. While that is pending it has been sent a
    /// challenge and needs no other answer: [`take_hellos`](Self::take_hellos) gives its reply.
    pub fn check_password(
        &mut self,
        incoming: &IncomingHello,
        verifier: &Verifier,
        identity: &mut Identity,
        queue: &mut PortQueue,
    ) -> PasswordCheck {
        let pending = self.connections.get_mut(&incoming.connection);
        let Some((pending, offer)) = pending.zip(incoming.hello.password.as_ref()) else {
            return PasswordCheck::Wrong;
        };
        let exchange = pending.password.get_or_insert_with(|| {
            HostExchange::start(
                verifier,
                &incoming.binding,
                incoming.hello.key,
                offer,
                identity,
            )
            .into()
        });
        let check = exchange.check(offer);
        if check == PasswordCheck::Pending {
            queue.send(
                incoming.connection,
                HandshakePacket::Challenge(exchange.challenge).encode(),
            );
        }
        check
    }

    /// Has every connection prove the password anew, because that has changed.
    pub fn forget_passwords(&mut self) {
        self.connections
            .values_mut()
            .for_each(|it| it.password = None);
    }

    /// The ticket of a hello's sender. Until all of it has come, this asks for the rest, and
    /// [`take_hellos`](Self::take_hellos) gives the hello again once it has.
    pub fn take_ticket(
        &mut self,
        incoming: &IncomingHello,
        queue: &mut PortQueue,
    ) -> Option<Vec<u8>> {
        let arriving = &mut self.connections.get_mut(&incoming.connection)?.ticket;
        match arriving
            .get_or_insert_with(|| ArrivingTicket::new(incoming.hello.ticket_len))
            .missing
        {
            0 => arriving.take().map(|it| it.bytes),
            missing => {
                queue.send(
                    incoming.connection,
                    HandshakePacket::TicketWanted(missing).encode(),
                );
                None
            }
        }
    }

    pub fn handle_ticket_part(&mut self, connection: ConnectionId, index: u8, bytes: &[u8]) {
        if let Some(pending) = self.connections.get_mut(&connection) {
            pending.needs_answer |= pending
                .ticket
                .as_mut()
                .is_some_and(|it| it.add(index, bytes));
        }
    }

    /// Answers the last hello on a connection again, because the game has decided on it.
    pub fn answer_again(&mut self, connection: ConnectionId) {
        if let Some(pending) = self.connections.get_mut(&connection) {
            pending.needs_answer = true;
        }
    }

    /// The last hello on a connection, if its key is proved and it has had no final answer.
    pub fn unanswered(&self, connection: ConnectionId) -> Option<IncomingHello> {
        let pending = self.connections.get(&connection)?;
        let is_open = pending.proved.is_some() && pending.refusal.is_none();
        pending.incoming(connection).filter(|_| is_open)
    }

    /// The connection, if its other end has proved `key` and said that it hosts the session too.
    pub fn other_host_on(
        &self,
        connection: ConnectionId,
        key: PlayerKey,
    ) -> Option<OpenConnection> {
        let pending = self.connections.get(&connection)?;
        let is_host = matches!(pending.hello.as_ref()?.purpose, Purpose::SplitBrain(..));
        (is_host && pending.proved == Some(key)).then(|| OpenConnection {
            connection,
            address: pending.address.clone(),
            binding: pending.binding,
            fingerprint: None,
        })
    }

    /// Gives a final answer.
    pub fn refuse(
        &mut self,
        connection: ConnectionId,
        refusal: &HandshakePacket,
        queue: &mut PortQueue,
    ) {
        if let Some(pending) = self.connections.get_mut(&connection) {
            let refusal = pending.refusal.insert(refusal.encode());
            queue.send(connection, refusal.clone());
        }
    }

    /// Answers recent hellos again, because this member has just become the host. It skips those of
    /// silent members, which may have left since, and that of `leaver`, which has.
    pub fn reconsider(&mut self, clock: &Clock, leaver: Option<PlayerKey>) {
        for pending in self.connections.values_mut() {
            let is_wanted = (pending.hello.as_ref()).is_some_and(|it| Some(it.key) != leaver);
            pending.needs_answer = is_wanted && clock.since(pending.heard) < AWAY_AFTER;
        }
    }

    /// The last hello on each connection whose key is proved, with when it came.
    pub fn hellos(&self) -> impl Iterator<Item = (&Hello, RunningTime)> {
        let proved = self
            .connections
            .values()
            .filter(|pending| pending.proved.is_some());
        proved.filter_map(|pending| Some((pending.hello.as_deref()?, pending.heard)))
    }

    /// The hellos that now need an answer, each with its key proved.
    pub fn take_hellos(
        &mut self,
        clock: &Clock,
        options: &HandshakeOptions,
        queue: &mut PortQueue,
    ) -> Vec<IncomingHello> {
        if clock.since(self.joins_since) >= Duration::from_secs(1) {
            self.joins.clear();
            self.joins_since = clock.running;
        }
        let (mut hellos, mut proofs) = (Vec::new(), 0);
        self.connections.retain(|&connection, pending| {
            if clock.since(pending.heard) > LONGEST_SILENCE
                || clock.since(pending.opened_at) > LONGEST_HANDSHAKE
            {
                queue.close(connection);
                return false;
            }
            let waits = pending.proved.is_none() && proofs == PROOFS_PER_UPDATE;
            let Some(hello) = pending
                .hello
                .as_ref()
                .filter(|_| pending.needs_answer && !waits)
            else {
                return true;
            };
            pending.needs_answer = false;
            if let Some(refusal) = &pending.refusal {
                queue.send(connection, refusal.clone());
                return true;
            }
            if pending.proved.is_none() {
                let joins = self
                    .joins
                    .entry(AddressGroup::of(&pending.address))
                    .or_default();
                if *joins >= options.joins_per_address {
                    queue.send(connection, HandshakePacket::Refuse(Refusal::Busy).encode());
                    return true;
                }
                (*joins, proofs) = (*joins + 1, proofs + 1);
                if !hello.key_proof.proves(hello.key, &pending.binding) {
                    queue.close(connection);
                    return false;
                }
                pending.proved = Some(hello.key);
            }
            hellos.extend(pending.incoming(connection));
            true
        });
        hellos
    }
}

/// A hello whose key is proved, and which waits for an answer.
#[derive(Clone)]
pub(crate) struct IncomingHello {
    pub connection: ConnectionId,
    pub address: Address,
    pub binding: ChannelBinding,
    /// When its connection opened.
    pub opened_at: RunningTime,
    pub hello: Hello,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn joins_are_counted_by_ipv4_address_and_by_ipv6_network() {
        let is_same = |a: &str, b: &str| AddressGroup::of(&a.into()) == AddressGroup::of(&b.into());
        assert!(is_same("[2001:db8::1]:1", "[2001:db8::ffff:2]:2"));
        assert!(!is_same("[2001:db8::1]:1", "[2001:db8:0:1::1]:1"));
        assert!(is_same("10.0.0.1:1", "[::ffff:10.0.0.1]:2"));
        assert!(!is_same("[::ffff:10.0.0.1]:1", "[::ffff:10.0.0.2]:1"));
    }
}
