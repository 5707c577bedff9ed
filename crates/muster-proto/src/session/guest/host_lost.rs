//! What a guest does while it does not hear its host: it dials, follows an heir, takes over or gives up.

use std::mem;
use std::time::Duration;

use super::host_link::HostLink;
use super::state::GuestSession;
use crate::base::ids::PlayerId;
use crate::base::transport_error::CloseReason;
use crate::session::clock::AWAY_AFTER;
use crate::session::endpoint::Endpoint;
use crate::session::error::Error;
use crate::session::event::Departure;
use crate::session::handshake::{ConnectAttempt, IncomingHello, OpenConnection, Peer};
use crate::session::migration::{Election, FOLLOW_AFTER, HEIR_SILENCE};
use crate::session::packets::{HandshakePacket, Hello, Purpose, Redirect, Standby};
use crate::session::roster::RosterChange;
use crate::session::state::{SessionSnapshot, Takeover};
use crate::session::sync::{GuestSync, HostChange, HostSync};

/// The least time that guests give heirs to take over, however briefly seats are held.
const HEIR_WAIT: Duration = Duration::from_secs(20);
/// The old host may have given out ids that never reached its heir.
const IDS_IN_FLIGHT: u32 = 64;

impl<S: GuestSync> GuestSession<'_, S> {
    pub(super) fn look_for_host(&mut self) {
        let Some(host) = &self.state.host else { return };
        if !self.state.presence.has_handed_over {
            let purpose = self.purpose(false);
            (self.connections.dialer).connect(Peer::Host, host, purpose, self.clock.running);
        }
        if let Some(error) = self.reason_to_give_up() {
            return self.fail(error);
        }
        let host = &self.state.presence;
        let is_silent = self.clock.since(host.heard) >= AWAY_AFTER && !self.clock.is_waking();
        if is_silent && !host.is_away && self.membership.is_seated() {
            self.set_host_away(true);
        }
    }

    fn reason_to_give_up(&self) -> Option<Error> {
        let (host, dialer) = (&self.state.presence, &self.connections.dialer);
        let (silence, attempt) = (self.clock.since(host.heard), dialer.get(Peer::Host));
        let fatal = (attempt.and_then(|it| it.fatal_error.as_ref()))
            .filter(|_| dialer.attempts().len() == 1);
        if !self.membership.is_seated() && !self.membership.is_between_seats() {
            let timeout = self.options.handshake.connect_timeout;
            return match attempt {
                _ if fatal.is_some() => attempt.map(ConnectAttempt::failure),
                _ if silence < timeout || dialer.is_kept_waiting(self.clock) => None,
                Some(attempt) => attempt.timeout_error(timeout, self.clock),
                None => Some(Error::HostLeft),
            };
        }
        // Someone else has the host's address, so the host's process has ended.
        let is_replaced = matches!(
            fatal,
            Some(Error::Unreachable {
                reason: CloseReason::WrongFingerprint,
                ..
            })
        );
        let roster = self.membership.roster();
        if is_replaced && roster.heirs.is_empty() {
            return Some(Error::HostLost);
        }
        let has_waited = silence >= roster.config.seat_hold.into()
            && self.clock.running >= host.blocked_until
            && (roster.heirs.is_empty() || host.unannounced_silence(self.clock) >= HEIR_WAIT);
        (has_waited && !self.clock.is_waking()).then_some(match host.has_handed_over {
            true => Error::HostLeft,
            false => Error::HostLost,
        })
    }

    /// Takes part in the election, and tells whether this guest should now take over.
    pub(super) fn follow_heirs(&mut self) -> bool {
        if !(self.state).has_lost_host_for(FOLLOW_AFTER - HEIR_SILENCE, self.clock) {
            return false;
        }
        let (own, [asking, following]) = (
            self.membership.key(),
            [false, true].map(|it| self.purpose(it)),
        );
        for heir in (self.membership.roster().heirs.iter()).filter(|heir| heir.key != own) {
            (self.connections.dialer).connect(
                Peer::Heir(heir.key),
                &heir.endpoint,
                asking,
                self.clock.running,
            );
        }
        let election = self.election().filter(|_| self.state.is_lost(self.clock));
        let chosen = election.as_ref().and_then(Election::choose);
        let takes_over = chosen == Some(own) && election.is_some_and(|it| it.may_take_over());
        for attempt in self.connections.dialer.attempts_mut() {
            if let Peer::Heir(key) = attempt.peer {
                attempt.purpose = if Some(key) == chosen {
                    following
                } else {
                    asking
                };
            }
        }
        takes_over
    }

    fn election(&self) -> Option<Election<'_>> {
        let HostLink { link, welcome, .. } = self.state.link.as_ref()?;
        Some(Election {
            roster: self.membership.roster(),
            connections: self.connections,
            seat: (welcome.session, welcome.host),
            own_copy: self.state.usable_copy(self.membership, self.sync),
            state: self.state.failover.replica.whole.as_ref(),
            handed_over: self.state.presence.has_handed_over,
            silence: self.state.presence.unannounced_silence(self.clock),
            round_trip: link.0.round_trip(),
            tick_length: self.mailbox.registry().tick_length(),
            now: self.clock.running,
        })
    }

    /// Tells those who dial this guest where its host is, and whether it could take over.
    pub(super) fn answer_hellos(&mut self) {
        for incoming in self.connections.take_hellos(self.clock) {
            if self.state.is_lost(self.clock) && self.is_from_own_host(&incoming.hello) {
                self.resume_on(incoming);
                continue;
            }
            let host = (self.state.link.as_ref().zip(self.state.host.clone()))
                .filter(|_| self.state.hears_host(self.clock));
            let standby = Standby {
                host: host.map(|(link, endpoint)| Redirect {
                    session: link.welcome.session,
                    endpoint,
                }),
                copy: self.state.usable_copy(self.membership, self.sync),
                is_behind: false,
            };
            (self.connections).send(incoming.connection, &HandshakePacket::Standby(standby));
        }
    }

    /// Whether `hello` is from a host of this session. Only an heir can tell, and hosts dial only
    /// those who were heirs.
    fn is_from_own_host(&self, hello: &Hello) -> bool {
        let known = (self.state.link.as_ref()).zip(self.state.failover.replica.whole.as_ref());
        known.is_some_and(|(link, state)| {
            hello.purpose == Purpose::split_brain(link.welcome.session, &state.access, hello.key)
        })
    }

    /// Asks a host that has dialled this guest for its seat, on the same connection. The guest may
    /// have been stopped while that host was made an heir, and so not know its address.
    fn resume_on(&mut self, incoming: IncomingHello) {
        let (peer, now) = (Peer::OtherHost(incoming.hello.key), self.clock.running);
        self.connections.detach(incoming.connection);
        self.connections.retain_attempts(|it| it.peer != peer);
        let attempt = ConnectAttempt::new(peer, Endpoint::default(), self.purpose(false), now);
        let open = OpenConnection {
            connection: incoming.connection,
            address: incoming.address,
            binding: incoming.binding,
            fingerprint: None,
        };
        self.connections.start_handshake(open, Some(attempt), now);
    }

    /// Stops being a guest, and gives the snapshot to host from. `host` already holds the world.
    pub fn take_over(&mut self, host: &mut impl HostSync) -> Option<(SessionSnapshot, Takeover)> {
        let welcome = &self.state.link.as_ref()?.welcome;
        let (old_host, epoch) = (welcome.host, welcome.epoch);
        let mut migration = self.state.failover.replica.whole.take()?;
        migration.last_player =
            PlayerId::new(migration.last_player.number().saturating_add(IDS_IN_FLIGHT));
        if let Some((known, endpoint)) =
            (migration.potential_hosts.get_mut(&old_host)).zip(self.state.host.clone())
        {
            known.endpoint = endpoint;
        }
        self.disconnect();
        self.connections.hang_up();
        let has_left = self.state.presence.has_handed_over;
        (self.connections).reconsider_hellos(self.clock, has_left.then_some(old_host));

        // A host that leaves passes its world on untouched, so its heir removes its players.
        for player in self.membership.roster().config.host_players.clone() {
            if has_left || self.membership.roster().get(player).is_none() {
                host.notify(HostChange::PlayerLeft(player));
                (self.membership).apply(
                    RosterChange::Remove(player, Departure::Quit),
                    self.clock.running,
                );
            }
        }
        let missed_hand_over = !has_left && !migration.potential_hosts.contains_key(&old_host);
        if has_left {
            migration.potential_hosts.remove(&old_host);
        }
        host.notify(HostChange::Inherited(self.membership.roster()));

        let mut roster = self.membership.roster().snapshot(self.clock.running);
        roster.config.epoch = roster.config.epoch.max(epoch).next();
        let past = Takeover {
            old_host,
            missed_hand_over,
            former_heirs: mem::take(&mut self.state.failover.former_heirs),
            was_host_away: self.state.presence.is_away,
        };
        Some((SessionSnapshot { roster, migration }, past))
    }
}
