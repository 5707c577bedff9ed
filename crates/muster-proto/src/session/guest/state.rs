//! What only a guest keeps.

use std::time::Duration;

use super::host_link::HostLink;
use crate::base::bits::BitWriter;
use crate::base::connection::ConnectionId;
use crate::base::ids::TickNumber;
use crate::base::keys::PlayerKey;
use crate::base::listing::Properties;
use crate::base::time::Time;
use crate::session::clock::{AWAY_AFTER, Clock, RunningTime};
use crate::session::endpoint::Endpoint;
use crate::session::error::RequestFailure;
use crate::session::event::Event;
use crate::session::handshake::{Connections, DrainTimer};
use crate::session::ids::Millis;
use crate::session::messages::Mailbox;
use crate::session::migration::FOLLOW_AFTER;
use crate::session::options::SessionOptions;
use crate::session::packets::{FromGuest, Purpose};
use crate::session::roster::Heir;
use crate::session::roster::membership::Membership;
use crate::session::shutdown::Shutdown;
use crate::session::state::{BanRecord, MigrationReplica};
use crate::session::status::Status;
use crate::session::sync::GuestSync;

/// When the host was last heard, and what the guest makes of that.
pub(super) struct HostPresence {
    pub heard: RunningTime,
    /// The same instant on the wall clock, which also runs while this process is stopped.
    pub heard_at: Time,
    /// Whether the game has been told that the host is away.
    pub is_away: bool,
    /// The end of a silence that the host has announced.
    pub blocked_until: RunningTime,
    /// Whether the host has left, naming the first of the roster's heirs.
    pub has_handed_over: bool,
    /// Whether the host has said that it is restarting, and has not welcomed this guest since.
    pub is_restarting: bool,
}

impl HostPresence {
    /// How long the host has been silent, beyond any time that it announced.
    pub fn unannounced_silence(&self, clock: &Clock) -> Duration {
        clock.since(self.heard.max(self.blocked_until))
    }
}

/// What a guest keeps in case the host changes.
#[derive(Default)]
pub(super) struct Failover {
    /// What an heir needs besides the world.
    pub replica: MigrationReplica,
    /// The heirs of its earlier hosts, newest first. A host that restarts has forgotten its own.
    pub former_heirs: Vec<Heir>,
    /// The bans that it made as a host which then lost to another, until that one has been told.
    pub bans: Vec<(PlayerKey, BanRecord)>,
}

pub(crate) struct GuestState {
    /// Where the host is. `None` until there is a game to join.
    pub(super) host: Option<Endpoint>,
    pub link: Option<HostLink>,
    pub(super) connection: Option<ConnectionId>,
    pub(super) presence: HostPresence,
    pub(super) failover: Failover,
    pub(super) is_synced: bool,
    /// When it began to leave, and how its last messages are doing.
    pub(super) leaving: (RunningTime, DrainTimer),
    /// The properties that the game loaded for, while it moves to another session.
    pub(super) loaded_for: Option<Properties>,
    /// The ticket that the host has given it for the session that it is about to be sent to.
    pub(super) next_ticket: Option<Vec<u8>>,
    pub(super) scratch: BitWriter,
}

impl GuestState {
    /// A guest with no host yet. `bans` are from its time as a host.
    pub fn new(bans: Vec<(PlayerKey, BanRecord)>, clock: &Clock) -> Self {
        Self {
            host: None,
            link: None,
            connection: None,
            presence: HostPresence {
                heard: clock.running,
                heard_at: clock.now,
                is_away: false,
                blocked_until: RunningTime::default(),
                has_handed_over: false,
                is_restarting: false,
            },
            failover: Failover {
                bans,
                ..Failover::default()
            },
            is_synced: false,
            leaving: Default::default(),
            loaded_for: None,
            next_ticket: None,
            scratch: BitWriter::new(),
        }
    }

    pub fn status(&self, membership: &Membership) -> Status {
        match () {
            () if self.host.is_none() => Status::Searching,
            () if !membership.is_seated() => Status::Connecting,
            () if self.presence.is_away => Status::HostAway,
            () if !membership.loading().done => Status::Loading,
            () if !self.is_synced => Status::Syncing,
            () => Status::Live,
        }
    }

    pub fn host(&self) -> Option<&Endpoint> {
        self.host.as_ref()
    }

    pub fn is_host_away(&self) -> bool {
        self.presence.is_away
    }

    /// How long a host that is away has been silent.
    pub fn host_silence(&self, clock: &Clock) -> Option<Duration> {
        (self.presence.is_away).then(|| clock.since(self.presence.heard))
    }

    #[inline]
    pub fn is_on(&self, connection: ConnectionId) -> bool {
        self.connection == Some(connection)
    }

    pub fn closed(&mut self, connection: ConnectionId) {
        self.connection.take_if(|own| *own == connection);
    }

    /// The host has said that it will be silent for `time`.
    pub fn blocked(&mut self, time: Millis, now: RunningTime) {
        self.presence.blocked_until = now + Duration::from(time);
    }

    /// Sends a control message, and tells whether there was a link with room for it.
    pub fn send_control(&mut self, message: &FromGuest) -> bool {
        (self.link.as_mut()).is_some_and(|link| link.send_control(message))
    }

    pub(super) fn has_roster(&self) -> bool {
        self.link.as_ref().is_some_and(|link| link.has_roster)
    }

    pub(super) fn hears_host(&self, clock: &Clock) -> bool {
        self.connection.is_some() && clock.now.since(self.presence.heard_at) < AWAY_AFTER
    }

    /// Whether the host has been lost for long enough to look for it, or its heir, elsewhere.
    pub fn is_lost(&self, clock: &Clock) -> bool {
        self.has_lost_host_for(FOLLOW_AFTER, clock)
    }

    pub(super) fn has_lost_host_for(&self, time: Duration, clock: &Clock) -> bool {
        let host = &self.presence;
        let has_waited = clock.since(host.heard) >= time && clock.running >= host.blocked_until;
        self.link.is_some() && (host.has_handed_over || (has_waited && !clock.is_waking()))
    }

    /// If this guest holds all that it takes to host, the newest tick at which it lacked nothing.
    pub fn usable_copy(
        &self,
        membership: &Membership,
        sync: &impl GuestSync,
    ) -> Option<TickNumber> {
        let is_ready = self.failover.replica.whole.is_some() && membership.is_open();
        sync.replica_tick().filter(|_| is_ready)
    }
}

/// A member that does not host, borrowed from its [`SessionLayer`](crate::session::layer::SessionLayer).
pub(crate) struct GuestSession<'a, S> {
    pub clock: &'a Clock,
    pub options: &'a SessionOptions,
    pub membership: &'a mut Membership,
    pub connections: &'a mut Connections,
    pub mailbox: &'a mut Mailbox,
    pub state: &'a mut GuestState,
    pub sync: &'a mut S,
}

impl<S: GuestSync> GuestSession<'_, S> {
    /// Why it dials. If it `follows`, it wants the receiver to take over.
    pub(super) fn purpose(&self, follows: bool) -> Purpose {
        let Some(HostLink { welcome, .. }) = &self.state.link else {
            return Purpose::Join;
        };
        let copy = (self.state.failover.replica.whole.as_ref()).zip(self.sync.replica_tick());
        let tick_rate = self.mailbox.registry().tick_rate();
        Purpose::Resume {
            session: welcome.session,
            link: welcome.link,
            follows,
            copy: copy.map(|(state, tick)| state.attendance.at(tick, tick_rate).played),
        }
    }

    pub(super) fn disconnect(&mut self) {
        if let Some(connection) = self.state.connection.take() {
            self.connections.close(connection);
        }
    }

    /// Tells the game that what was on its way to or from the host will not arrive.
    pub(super) fn abandon_messages(&mut self, failure: &RequestFailure) {
        self.mailbox.abandon_in_flight(failure, self.clock.running);
        self.membership.raise(Event::MessagesLost);
    }

    pub(super) fn shutdown(&mut self) -> Shutdown<'_> {
        Shutdown {
            membership: self.membership,
            connections: self.connections,
            mailbox: self.mailbox,
            now: self.clock.running,
        }
    }
}
