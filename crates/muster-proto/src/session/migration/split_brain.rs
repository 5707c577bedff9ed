//! Brings two hosts of one session together again after a partition.
//!
//! Each host dials the former hosts and heirs that are not with it. Two hosts that meet exchange
//! [`Claim`]s on that connection, and the *senior*, which is the one with the lower epoch, compares
//! them. The loser then asks the winner for a seat. A host stops only once it has been welcomed, and
//! one that welcomes another hangs up its own attempts first. So they never both stop.

use std::collections::BTreeSet;
use std::ops::Range;
use std::time::Duration;

use super::claims::Evidence;
use crate::base::connection::ConnectionId;
use crate::base::keys::PlayerKey;
use crate::base::listing::SessionId;
use crate::session::clock::{AWAY_AFTER, Clock, RunningTime};
use crate::session::endpoint::Endpoint;
use crate::session::handshake::{ConnectAttempt, Connections, IncomingHello, OpenConnection, Peer};
use crate::session::packets::{
    Claim, DisconnectReason, HandshakePacket, Purpose, Redirect, Stance, Standby,
};
use crate::session::seats::Seat;
use crate::session::state::{BanRecord, MigrationState};

/// A new host's guests take this long to be counted.
const SETTLING: Duration = Duration::from_secs(2);
/// How long a host that was only heard of, or that won, is dialled.
const DIAL_FOR: Duration = Duration::from_secs(10);

/// What a host keeps in case it meets another.
pub(crate) struct SplitBrain {
    /// When this member became the host.
    began: RunningTime,
    /// The time over which claims have kept coming.
    contested: Range<RunningTime>,
    /// The keys that it has banned, which stay banned if another history wins.
    own_bans: BTreeSet<PlayerKey>,
}

impl SplitBrain {
    pub fn new(now: RunningTime) -> Self {
        Self {
            began: now,
            contested: Range::default(),
            own_bans: BTreeSet::new(),
        }
    }

    pub fn note_ban(&mut self, state: &MigrationState, key: PlayerKey) {
        self.own_bans.retain(|key| state.bans.contains_key(key));
        self.own_bans.insert(key);
    }

    /// The bans to pass on to the host that this one has lost to.
    pub fn own_bans(&self, state: &MigrationState) -> Vec<(PlayerKey, BanRecord)> {
        let ban = |key: &PlayerKey| Some((*key, state.bans.get(key)?.clone()));
        self.own_bans.iter().filter_map(ban).collect()
    }
}

/// What a host does about another's claim.
enum ClaimVerdict {
    Answer(Stance),
    Yield,
}

/// One host's side of the exchange.
pub(crate) struct SplitBrainResolver<'a> {
    pub state: &'a mut SplitBrain,
    pub evidence: Evidence<'a>,
    pub connections: &'a mut Connections,
    /// Where this host listens.
    pub endpoint: &'a Endpoint,
    pub clock: &'a Clock,
}

impl SplitBrainResolver<'_> {
    fn session(&self) -> SessionId {
        self.evidence.membership.roster().session()
    }

    /// The purpose with which the member with `key` dials, if it truly hosts this session too.
    fn purpose_of(&self, key: PlayerKey) -> Purpose {
        Purpose::split_brain(self.session(), &self.evidence.log.access, key)
    }

    /// Whether this host knows who is with it. One that was stopped still counts those who left.
    fn is_settled(&self) -> bool {
        let is_known = |seat: &Seat| seat.away || self.clock.since(seat.heard) < AWAY_AFTER;
        self.evidence.membership.is_open()
            && !self.clock.is_waking()
            && self.clock.since(self.state.began) >= SETTLING
            && self.evidence.seats.iter().all(|(_, seat)| is_known(seat))
    }

    /// Dials each member that may be hosting elsewhere, and hangs up on those that have come back.
    pub fn look_for_other_hosts(&mut self) {
        let (is_settled, now) = (self.is_settled(), self.clock.running);
        let absent: Vec<_> = self
            .evidence
            .absent_hosts()
            .filter(|_| is_settled)
            .collect();
        self.connections
            .retain_attempts(|attempt| match attempt.peer {
                Peer::OtherHost(key) => absent.iter().any(|it| it.0 == key),
                _ => now.since(attempt.began) < DIAL_FOR,
            });
        for (key, host) in absent {
            if self.connections.dialer.get(Peer::OtherHost(key)).is_none() {
                let purpose = self.purpose_of(self.evidence.membership.key());
                (self.connections.dialer).connect(
                    Peer::OtherHost(key),
                    &host.endpoint,
                    purpose,
                    now,
                );
            }
        }
    }

    /// Dials the host that a former heir has turned out to follow.
    pub fn follow(&mut self, Redirect { session, endpoint }: Redirect) {
        if session == self.session() && self.is_settled() && !endpoint.is_same_member(self.endpoint)
        {
            let (purpose, now) = (
                self.purpose_of(self.evidence.membership.key()),
                self.clock.running,
            );
            (self.connections).follow(ConnectAttempt::new(
                Peer::Redirect(session),
                endpoint,
                purpose,
                now,
            ));
        }
    }

    /// Answers the hello of a member that says that it hosts this session too.
    pub fn answer(&mut self, incoming: &IncomingHello) {
        if incoming.hello.purpose != self.purpose_of(incoming.hello.key) {
            let refusal = HandshakePacket::Goodbye(DisconnectReason::OtherSession);
            return self.connections.refuse(incoming.connection, &refusal);
        }
        let answer = match self.is_settled() {
            true => HandshakePacket::Claim(self.evidence.claim(
                self.endpoint,
                &incoming.binding,
                Stance::Undecided,
            )),
            false => HandshakePacket::Standby(Standby::default()),
        };
        self.connections.send(incoming.connection, &answer);
    }

    /// Takes another host's claim, on a connection that either of the two dialled.
    pub fn handle_claim(&mut self, connection: ConnectionId, claim: &Claim) {
        let attempt = self.connections.dialer.on(connection);
        let has_dialled = attempt.is_some();
        let open = match attempt {
            Some(it) if matches!(it.purpose, Purpose::SplitBrain(..)) => it.open().cloned(),
            Some(_) => None,
            None => (self.connections.acceptor()).other_host_on(connection, claim.key),
        };
        let is_genuine = |open: &OpenConnection| {
            let secret = &self.evidence.log.access.secret;
            claim.key != self.evidence.membership.key()
                && claim.host_proof == secret.host_proof(claim.key, Some(&open.binding))
        };
        let Some(open) = open.filter(|open| self.is_settled() && is_genuine(open)) else {
            return;
        };
        let (contested, now) = (&mut self.state.contested, self.clock.running);
        if now.since(contested.end) >= SETTLING {
            contested.start = now;
        }
        contested.end = now;
        let ClaimVerdict::Answer(stance) = self.judge(claim) else {
            return self.yield_on(open, claim);
        };
        // The dialling end repeats its hello, and so the exchange. A verdict draws no further claim.
        if stance != Stance::Undecided && claim.stance == Stance::Undecided || has_dialled {
            let own = self.evidence.claim(self.endpoint, &open.binding, stance);
            self.connections
                .send(connection, &HandshakePacket::Claim(own));
        }
    }

    /// Whether the member with `key` may host a history that does not come from this host's. Such a
    /// history begins with someone who was never this host's guest.
    fn is_stranger(&self, key: PlayerKey) -> bool {
        let evidence = self.evidence;
        let is_unmet = |key| !evidence.potential_hosts.has_been_guest(key);
        let may_be_older = evidence.log.forked_at.is_some()
            || evidence.absent_hosts().any(|(key, _)| is_unmet(key));
        may_be_older && is_unmet(key)
    }

    /// Whether a ban keeps a host's claim from being heard at all. An heir does not win a partition
    /// by banning the host that it was cut off from.
    pub fn is_barred(&self, key: PlayerKey) -> bool {
        self.evidence.log.bans.contains_key(&key)
            && !(self.state.own_bans.contains(&key) && self.is_stranger(key))
    }

    fn judge(&self, claim: &Claim) -> ClaimVerdict {
        let (evidence, membership) = (self.evidence, self.evidence.membership);
        let is_senior = (claim.epoch, claim.key) < (membership.roster().epoch(), membership.key());
        let is_stranger = self.is_stranger(claim.key);
        let defers = is_senior && is_stranger;
        if self.is_barred(claim.key) || evidence.log.bans.contains_key(&claim.key) && !defers {
            return ClaimVerdict::Answer(Stance::Bans);
        }
        let has_lost = match claim.stance {
            Stance::Bans if is_stranger => Some(true),
            Stance::Stays if defers => Some(true),
            _ if defers => None,
            _ => evidence.is_outplayed_by(claim, self.state.contested.start..self.clock.running),
        };
        match has_lost {
            Some(true) => ClaimVerdict::Yield,
            Some(false) => ClaimVerdict::Answer(Stance::Stays),
            None => ClaimVerdict::Answer(Stance::Undecided),
        }
    }

    /// Asks the host at the other end of `open` for a seat, and gives up every other attempt.
    fn yield_on(&mut self, open: OpenConnection, claim: &Claim) {
        self.connections.detach(open.connection);
        (self.connections.dialer.on(open.connection)).map(ConnectAttempt::take_open);
        let known = self.evidence.log.potential_hosts.get(&claim.key);
        let addresses = known.iter().flat_map(|it| it.endpoint.addresses());
        let endpoint = Endpoint::new(addresses.cloned(), claim.fingerprint).seen_at(&open.address);
        self.connections.hang_up();
        let (purpose, now) = (Purpose::Yield(Some(self.session())), self.clock.running);
        let attempt = ConnectAttempt::new(Peer::Winner, endpoint, purpose, now);
        self.connections.start_handshake(open, Some(attempt), now);
    }
}
