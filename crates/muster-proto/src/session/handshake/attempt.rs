//! An attempt to connect to one member: it dials and repeats its hello until it gets a final answer.

use std::mem;
use std::sync::Arc;
use std::time::Duration;

use super::ticket;
use crate::base::connection::{Address, ChannelBinding, ConnectionId, Fingerprint};
use crate::base::keys::PlayerKey;
use crate::base::listing::SessionId;
use crate::base::permission::Permission;
use crate::base::time::Time;
use crate::base::transport_error::{CloseReason, TransportError};
use crate::schema::protocol::{ManifestHash, Registry};
use crate::session::auth::{DialerExchange, PasswordCheck, Proof};
use crate::session::clock::{Clock, RunningTime};
use crate::session::endpoint::Endpoint;
use crate::session::error::{Error, Refusal};
use crate::session::packets::{
    Claim, DisconnectReason, HandshakePacket, Hello, Purpose, Redirect, Standby, Welcome,
};
use crate::session::port::{Port, PortQueue};

const HELLO_EVERY: Duration = Duration::from_millis(200);
/// Rounds of dialling overlap, so that a slow network has time and a member that returns is
/// found soon.
const DIAL_EVERY: Duration = Duration::from_millis(1500);
const DIAL_AFTER_FAILURE: Duration = Duration::from_millis(300);
/// After this long with no answer, rounds no longer overlap.
const BACK_OFF_AFTER: Duration = Duration::from_secs(10);
/// The pause after a round that failed grows to an eighth of the time with no answer, up to this.
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
/// The same where someone else has the address, which takes a whole handshake to find out.
const LONGEST_PAUSE_IF_REPLACED: Duration = Duration::from_secs(30);
/// How long a dial, or a connection that gives no answer, is kept.
const DIAL_TIMEOUT: Duration = Duration::from_secs(5);
/// How long a player has to give a permission. A refusal may look the same as an open question.
const PERMISSION_TIMEOUT: Duration = Duration::from_secs(120);

/// The longest that a host can keep an applicant waiting. An honest one answers well before.
const LONGEST_WAIT: Duration = Duration::from_secs(45);

/// Who an attempt is to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Peer {
    /// The host of this guest, or the one that it wants to join.
    Host,
    Heir(PlayerKey),
    /// Someone who is said to host this session.
    Redirect(SessionId),
    /// A member that is away from this host, and may be hosting too.
    OtherHost(PlayerKey),
    /// A host that this one gives way to.
    Winner,
}

/// A connection on which hellos go out.
#[derive(Clone)]
pub(crate) struct OpenConnection {
    pub connection: ConnectionId,
    pub address: Address,
    pub binding: ChannelBinding,
    pub fingerprint: Option<Fingerprint>,
}

/// What the dialling end proves on one connection.
pub(crate) struct Proofs {
    pub key: Proof,
    pub password: Option<DialerExchange>,
    pub ticket: Arc<[u8]>,
}

/// The types of a host with another build, which a guest uses once that host has welcomed it.
#[derive(Clone)]
pub(crate) struct SessionTypes {
    pub manifest: ManifestHash,
    pub registry: Arc<Registry>,
}

struct Handshake {
    open: OpenConnection,
    proofs: Proofs,
    attempt: u32,
    heard: RunningTime,
    last_hello: Option<(Time, Purpose)>,
    manifest: Vec<u8>,
    next_part: u8,
    types: Option<SessionTypes>,
    /// The parts of the ticket that the host has asked for since the last update.
    ticket_wanted: u16,
}

/// The answer that an attempt has got.
pub(crate) enum Response {
    Welcome(Welcome, Option<SessionTypes>),
    /// The peer has another build, and this is its manifest.
    Manifest(Vec<u8>),
    Refused(Refusal),
    /// The peer hosts the session that was asked for, in a version that this build cannot play.
    Incompatible(Refusal),
    /// The peer does not know this member's password.
    OtherPassword,
    Goodbye(DisconnectReason),
    Redirect(Redirect),
    /// The peer hosts the session too.
    Claim(Claim),
    /// The peer is another host that gives way, or an heir that has lost its host. It asks for a seat
    /// on the same connection.
    Yielded(Hello),
}

pub(crate) struct ConnectAttempt {
    pub peer: Peer,
    pub endpoint: Endpoint,
    pub purpose: Purpose,
    pub began: RunningTime,
    /// The peer's last answer as a member that does not host, with when it came.
    pub standby: Option<(Standby, RunningTime)>,
    /// Why every address failed in the last round, if trying again would not help.
    pub fatal_error: Option<Error>,
    busy: bool,
    /// From when the peer first said that it holds the application, to when it last did.
    waited: Option<(RunningTime, RunningTime)>,
    /// The permission that a dial has lacked, and when it last did.
    lacked: Option<(Permission, RunningTime)>,
    /// When the peer last answered, or else when the attempt began.
    answered: RunningTime,
    /// The best address that the transport can dial, which is the one that errors name.
    best: Option<Address>,
    dialled: Option<Time>,
    /// Whether it has learnt of an address since then.
    has_new_address: bool,
    dials: Vec<(ConnectionId, Time)>,
    /// Addresses of the last round that have not failed for good.
    viable_addresses: usize,
    handshake: Option<Handshake>,
}

impl ConnectAttempt {
    pub fn new(peer: Peer, endpoint: Endpoint, purpose: Purpose, now: RunningTime) -> Self {
        Self {
            peer,
            endpoint,
            purpose,
            began: now,
            standby: None,
            fatal_error: None,
            busy: false,
            waited: None,
            lacked: None,
            answered: now,
            best: None,
            dialled: None,
            has_new_address: false,
            dials: Vec::new(),
            viable_addresses: 0,
            handshake: None,
        }
    }

    pub fn connection(&self) -> Option<ConnectionId> {
        self.handshake
            .as_ref()
            .map(|handshake| handshake.open.connection)
    }

    pub fn open(&self) -> Option<&OpenConnection> {
        self.handshake.as_ref().map(|handshake| &handshake.open)
    }

    pub fn is_dialling(&self, connection: ConnectionId) -> bool {
        self.dials.iter().any(|dial| dial.0 == connection)
    }

    /// Whether the peer has proved the password on the attempt's connection.
    pub fn knows_password(&self) -> bool {
        let exchange = (self.handshake.as_ref()).and_then(|it| it.proofs.password.as_ref());
        exchange.is_some_and(|it| it.host_check() == PasswordCheck::Proved)
    }

    /// Whether anyone could have named the peer, as opposed to this member's own host.
    pub fn is_to_stranger(&self) -> bool {
        match self.purpose {
            Purpose::Join | Purpose::Yield(None) => true,
            Purpose::Resume { .. } => matches!(self.peer, Peer::Redirect(_)),
            Purpose::SplitBrain(..) | Purpose::Yield(Some(_)) => false,
        }
    }

    /// Whether the peer holds the application, so that its silence is no reason to give up.
    pub fn is_kept_waiting(&self, clock: &Clock) -> bool {
        (self.waited).is_some_and(|(first, last)| {
            clock.since(first) < LONGEST_WAIT && clock.since(last) < DIAL_TIMEOUT
        })
    }

    /// Says from now on that it can play with the types of the peer's manifest.
    pub fn adopt(&mut self, types: SessionTypes) {
        if let Some(handshake) = &mut self.handshake {
            (handshake.types, handshake.next_part) = (Some(types), 0);
        }
    }

    /// Notes that a dial waits for the player's permission.
    pub fn lacks(&mut self, permission: Permission, now: RunningTime) {
        self.lacked = Some((permission, now));
    }

    /// The permission that it has waited for within the last `timeout`, which starts again once
    /// the player has answered.
    fn awaited_permission(&self, timeout: Duration, clock: &Clock) -> Option<Permission> {
        let (permission, at) = self.lacked?;
        (clock.since(at) < timeout.max(DIAL_TIMEOUT)).then_some(permission)
    }

    /// Why it has failed, now that it has run for its `timeout`. `None` while the player is asked.
    pub fn timeout_error(&self, timeout: Duration, clock: &Clock) -> Option<Error> {
        let Some(permission) = self.awaited_permission(timeout, clock) else {
            return Some(self.failure());
        };
        (clock.since(self.began) >= PERMISSION_TIMEOUT).then(|| Error::Unreachable {
            address: self.describe(),
            reason: CloseReason::NotPermitted(permission),
        })
    }

    /// Why the attempt has failed so far.
    pub fn failure(&self) -> Error {
        if self.busy {
            return Refusal::Busy.into();
        }
        let address = self.describe();
        self.fatal_error
            .clone()
            .unwrap_or(Error::NoAnswer { address })
    }

    fn describe(&self) -> String {
        (self.best.as_ref()).map_or_else(|| self.endpoint.describe(), Address::to_string)
    }

    /// Sends its hellos on `open` from now on. The first address to answer is the only one used.
    pub fn opened(
        &mut self,
        open: OpenConnection,
        proofs: Proofs,
        attempt: u32,
        now: RunningTime,
        queue: &mut PortQueue,
    ) {
        self.dials.retain(|dial| dial.0 != open.connection);
        self.hang_up(queue);
        self.fatal_error = None;
        self.handshake = Some(Handshake {
            open,
            proofs,
            attempt,
            heard: now,
            last_hello: None,
            manifest: Vec::new(),
            next_part: 0,
            types: None,
            ticket_wanted: 0,
        });
    }

    /// Takes the connection away from the attempt, still open.
    pub fn take_open(&mut self) -> Option<OpenConnection> {
        self.handshake.take().map(|handshake| handshake.open)
    }

    /// Closes the attempt's connections. It dials again unless it is dropped.
    pub fn hang_up(&mut self, queue: &mut PortQueue) {
        let open = self.take_open().map(|open| open.connection);
        for connection in self.dials.drain(..).map(|dial| dial.0).chain(open) {
            queue.close(connection);
        }
    }

    pub fn closed(&mut self, connection: ConnectionId, reason: &CloseReason) {
        self.handshake
            .take_if(|handshake| handshake.open.connection == connection);
        let Some(index) = self.dials.iter().position(|dial| dial.0 == connection) else {
            return;
        };
        let (_, dialled) = self.dials.remove(index);
        self.busy |= *reason == CloseReason::Busy;
        let for_good = matches!(
            reason,
            CloseReason::Unresolved(_)
                | CloseReason::WrongFingerprint
                | CloseReason::NotPermitted(_)
        );
        if for_good && Some(dialled) == self.dialled {
            let (address, reason) = (self.describe(), reason.clone());
            self.rule_out_address(Error::Unreachable { address, reason });
        }
    }

    fn rule_out_address(&mut self, error: Error) {
        self.viable_addresses = self.viable_addresses.saturating_sub(1);
        if self.viable_addresses == 0 {
            self.fatal_error = Some(error);
        }
    }

    /// Dials or sends the hello, if that is due. `hello` lacks what depends on the attempt.
    pub fn update(&mut self, clock: &Clock, hello: &Hello, port: &mut dyn Port) {
        if let Some(silent) = self
            .handshake
            .take_if(|handshake| clock.since(handshake.heard) > DIAL_TIMEOUT)
        {
            port.close(silent.open.connection);
        }
        let Some(handshake) = &mut self.handshake else {
            return self.dial(clock, port);
        };
        for part in ticket::parts(
            &handshake.proofs.ticket,
            mem::take(&mut handshake.ticket_wanted),
        ) {
            port.send(handshake.open.connection, &part.encode());
        }
        let is_recent =
            |(at, purpose)| purpose == self.purpose && clock.now.since(at) < HELLO_EVERY;
        if handshake.last_hello.is_some_and(is_recent) {
            return;
        }
        handshake.last_hello = Some((clock.now, self.purpose));
        let packet = match handshake.next_part {
            0 => HandshakePacket::Hello(Hello {
                manifest: handshake
                    .types
                    .as_ref()
                    .map_or(hello.manifest, |it| it.manifest),
                room: self.endpoint.room().cloned(),
                ticket_len: handshake.proofs.ticket.len() as u16,
                key_proof: handshake.proofs.key,
                password: handshake.proofs.password.as_ref().map(|it| it.offer),
                attempt: handshake.attempt,
                purpose: self.purpose,
                ..hello.clone()
            }),
            part => HandshakePacket::ManifestWanted(part),
        };
        port.send(handshake.open.connection, &packet.encode());
    }

    /// Adds the addresses of `hints`, and has any that is new dialled soon.
    pub fn add_hints(&mut self, hints: &Endpoint) {
        let hinted = self.endpoint.with_hints(hints);
        let known = self.endpoint.addresses();
        self.has_new_address |= hinted.addresses().iter().any(|it| !known.contains(it));
        self.endpoint = hinted;
    }

    /// The time from one round of dialling to the next.
    fn pause(&self, clock: &Clock) -> Duration {
        let silence = if self.has_new_address {
            Duration::ZERO
        } else {
            clock.since(self.answered)
        };
        let (shortest, longest) = match &self.fatal_error {
            _ if !self.dials.is_empty() => {
                return if silence < BACK_OFF_AFTER {
                    DIAL_EVERY
                } else {
                    DIAL_TIMEOUT
                };
            }
            Some(Error::Unreachable {
                reason: CloseReason::WrongFingerprint,
                ..
            }) => (DIAL_EVERY, LONGEST_PAUSE_IF_REPLACED),
            Some(_) => (DIAL_EVERY, LONGEST_PAUSE),
            None => (DIAL_AFTER_FAILURE, LONGEST_PAUSE),
        };
        (silence / 8).clamp(shortest, longest)
    }

    fn dial(&mut self, clock: &Clock, port: &mut dyn Port) {
        let now = clock.now;
        for (stale, _) in self
            .dials
            .extract_if(.., |dial| now.since(dial.1) >= DIAL_TIMEOUT)
        {
            port.close(stale);
        }
        let pause = self.pause(clock);
        if self
            .dialled
            .is_some_and(|dialled| now.since(dialled) < pause)
        {
            return;
        }
        (self.dialled, self.has_new_address) = (Some(now), false);
        let mut failure = None;
        self.viable_addresses = 0;
        // Backwards, so that the failure that is kept is the best address's.
        let mut results: Vec<_> = (self.endpoint.addresses().iter())
            .map(|address| (address, port.dial(address, self.endpoint.fingerprint())))
            .collect();
        while let Some((address, result)) = results.pop() {
            match result {
                Ok(connection) => {
                    self.dials.push((connection, now));
                    self.viable_addresses += 1;
                    self.best = Some(address.clone());
                }
                // Another transport's address says nothing of what went wrong with this one's.
                Err(TransportError::Unsupported(_))
                    if !matches!(failure, None | Some(TransportError::Unsupported(_))) => {}
                Err(error) => failure = Some(error),
            }
        }
        if self.viable_addresses == 0 {
            let none = || {
                TransportError::Other("the host has no address that this network can reach".into())
            };
            self.rule_out_address(failure.unwrap_or_else(none).into());
        }
    }

    /// Takes a packet from the attempt's connection.
    pub fn handle(&mut self, packet: HandshakePacket, now: RunningTime) -> Option<Response> {
        let handshake = self.handshake.as_mut()?;
        (handshake.heard, self.answered) = (now, now);
        self.busy = matches!(packet, HandshakePacket::Refuse(Refusal::Busy));
        let owes_proof = (handshake.proofs.password.as_ref())
            .is_some_and(|it| it.offer.is_mutual && it.host_check() != PasswordCheck::Proved);
        match packet {
            HandshakePacket::Challenge(challenge) => {
                let exchange = handshake.proofs.password.as_mut()?;
                if exchange.host_check() == PasswordCheck::Pending {
                    exchange.answer(&challenge);
                    handshake.last_hello = None;
                }
                (exchange.host_check() == PasswordCheck::Wrong).then_some(Response::OtherPassword)
            }
            HandshakePacket::Welcome(_) | HandshakePacket::Refuse(Refusal::WrongPassword)
                if owes_proof =>
            {
                Some(Response::OtherPassword)
            }
            // Nor may a stranger end a seat that this member has elsewhere.
            HandshakePacket::Refuse(_)
            | HandshakePacket::Goodbye(_)
            | HandshakePacket::ManifestPart { .. }
                if owes_proof && !self.busy && self.purpose.session().is_some() =>
            {
                None
            }
            HandshakePacket::Welcome(welcome) if !welcome.players.is_empty() => {
                Some(Response::Welcome(welcome, handshake.types.take()))
            }
            HandshakePacket::TicketWanted(parts) if !owes_proof => {
                handshake.ticket_wanted = parts;
                None
            }
            HandshakePacket::Waiting if !owes_proof => {
                self.waited.get_or_insert((now, now)).1 = now;
                None
            }
            HandshakePacket::Refuse(refusal) if !self.busy => {
                Some(Response::Refused(refusal.cleaned()))
            }
            HandshakePacket::Claim(claim) => Some(Response::Claim(claim)),
            HandshakePacket::Goodbye(reason) => Some(Response::Goodbye(reason)),
            HandshakePacket::Standby(standby) => {
                let (standby, _) = self.standby.insert((standby, now));
                standby.host.clone().map(Response::Redirect)
            }
            HandshakePacket::Hello(hello) => {
                let yields = matches!(
                    (self.purpose, hello.purpose),
                    (
                        Purpose::SplitBrain(..),
                        Purpose::Yield(_) | Purpose::Resume { .. }
                    )
                );
                yields.then_some(Response::Yielded(hello))
            }
            HandshakePacket::ManifestPart { index, last, bytes }
                if index == handshake.next_part && handshake.types.is_none() =>
            {
                handshake.manifest.extend(bytes);
                handshake.next_part = index.saturating_add(1);
                handshake.last_hello = None;
                (last || index == u8::MAX)
                    .then(|| Response::Manifest(mem::take(&mut handshake.manifest)))
            }
            _ => None,
        }
    }
}
