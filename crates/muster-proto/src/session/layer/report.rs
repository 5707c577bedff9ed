//! What a session reports about itself: its status, its traffic, and its game as others find it.

use std::sync::Arc;
use std::time::Duration;

use super::{HostOrGuest, SessionLayer};
use crate::base::ids::PlayerId;
use crate::base::keys::{ListingSigner, PlayerKey};
use crate::base::party::PartyTag;
use crate::base::time::Time;
use crate::link::LinkStats;
use crate::schema::protocol::Registry;
use crate::session::auth::Identity;
use crate::session::endpoint::Endpoint;
use crate::session::error::Error;
use crate::session::guest::GuestState;
use crate::session::handshake::Peer;
use crate::session::host::HostState;
use crate::session::roster::Roster;
use crate::session::roster::membership::Lifecycle;
use crate::session::state::Privacy;
use crate::session::stats::GuestStats;
use crate::session::status::Status;
use crate::session::sync::Synchroniser;

/// What a host's listing says besides its roster.
#[derive(Debug, Default)]
pub struct Advert {
    /// Machines that are there now.
    pub present: usize,
    /// Seats that a newcomer could take.
    pub free_seats: usize,
    /// Whether joining takes a password.
    pub has_password: bool,
    /// The keys that may take the listing over.
    pub heirs: Vec<PlayerKey>,
    /// The parties that are gathering.
    pub parties: Vec<PartyTag>,
    /// How many applicants wait for the game or their party.
    pub applications: usize,
}

/// What an [`Advert`] follows from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct AdvertRevision {
    roster: u64,
    applications: usize,
    is_closed: bool,
    has_password: bool,
}

impl<S: Synchroniser> SessionLayer<S> {
    fn guest_state(&self) -> Option<&GuestState> {
        match &self.side {
            HostOrGuest::Host(_) => None,
            HostOrGuest::Guest(guest) => Some(&guest.0),
        }
    }

    /// The host's state, unless it has begun to leave.
    fn host_state(&self) -> Option<&HostState> {
        match &self.side {
            HostOrGuest::Host(host) if self.membership.is_open() => Some(&host.0),
            _ => None,
        }
    }

    /// How far the session has come.
    pub fn status(&self) -> Status {
        match (self.membership.lifecycle(), self.guest_state()) {
            (Lifecycle::Closed(_), _) => Status::Closed,
            (Lifecycle::Leaving | Lifecycle::Closing, _) => Status::Leaving,
            (Lifecycle::Open, Some(guest)) => guest.status(&self.membership),
            (Lifecycle::Open, None) if self.membership.loading().done => Status::Live,
            (Lifecycle::Open, None) => Status::Loading,
        }
    }

    /// Why the session closed, unless it was left.
    pub fn error(&self) -> Option<&Error> {
        match self.membership.lifecycle() {
            Lifecycle::Closed(error) => error.as_ref(),
            _ => None,
        }
    }

    /// Whether it hosts, and has not begun to leave.
    #[inline]
    pub fn is_host(&self) -> bool {
        self.host_state().is_some()
    }

    /// Whether it is named as an heir, and holds all that it takes to host.
    pub fn is_heir(&self) -> bool {
        matches!(&self.side, HostOrGuest::Guest(guest) if guest.0.usable_copy(&self.membership, &guest.1).is_some())
            && self.membership.is_named_heir()
    }

    /// Whether it hosts, and an heir that is present lacks some change.
    pub fn heirs_lag(&self) -> bool {
        matches!(&self.side, HostOrGuest::Host(host) if !host.0.heir_progress(self.roster(), &host.1).are_current())
    }

    /// Whether it is a guest, and has told the game that its host is away.
    pub(crate) fn is_host_away(&self) -> bool {
        self.guest_state().is_some_and(GuestState::is_host_away)
    }

    /// How long its host has been silent, while it waits for one that is away.
    pub fn host_silence(&self) -> Option<Duration> {
        let guest = self.guest_state().filter(|_| self.membership.is_open())?;
        guest.host_silence(&self.clock)
    }

    /// Whether any guest has been named to take over from the host.
    pub fn has_heirs(&self) -> bool {
        !self.roster().heirs.is_empty()
    }

    /// Whether the listings of its own session could help: it is a guest that has lost its host,
    /// or a host that may not be the only one.
    pub fn seeks_host(&self) -> bool {
        let mut attempts = self.connections.dialer.attempts().iter();
        self.membership.is_open()
            && match self.guest_state() {
                Some(guest) => guest.is_lost(&self.clock),
                None => attempts.any(|it| matches!(it.peer, Peer::OtherHost(_))),
            }
    }

    /// Whether there is nothing left to send, after closing.
    pub fn is_finished(&self) -> bool {
        self.membership.is_closed() && self.connections.closing.is_empty()
    }

    /// The time of its last update.
    pub(crate) fn now(&self) -> Time {
        self.clock.now
    }

    /// The session's protocol.
    pub fn registry(&self) -> &Arc<Registry> {
        self.mailbox.registry()
    }

    /// Makes this member send by other rules than its session's, as an altered program would.
    #[cfg(test)]
    pub(in crate::session) fn cheat_with(&mut self, registry: Arc<Registry>) {
        self.mailbox.change_types(registry, self.clock.running);
    }

    /// The hash of this build's protocol, as listings show it.
    pub fn protocol_hash(&self) -> u64 {
        self.protocol_hash
    }

    /// Whether a host holds its application, for the game or for the rest of its party.
    pub fn is_kept_waiting(&self) -> bool {
        self.connections.dialer.is_kept_waiting(&self.clock)
    }

    /// How many machines it has seated as a host, and how many it has turned away.
    pub fn admissions(&self) -> (u64, u64) {
        (self.connections.joins, self.connections.refusals)
    }

    /// Who is in the session.
    #[inline]
    pub fn roster(&self) -> &Roster {
        self.membership.roster()
    }

    /// Changes whenever a host's listing may have, other than with time.
    pub fn advert_revision(&self) -> AdvertRevision {
        let host = self.host_state();
        let access = host.map(|it| it.migration.access).unwrap_or_default();
        let applications = host.map_or(0, |it| it.applications.len());
        AdvertRevision {
            roster: self.roster().revision(),
            applications,
            is_closed: access.is_closed,
            has_password: access.checks.password,
        }
    }

    /// The local players, once they are seated.
    #[inline]
    pub fn players(&self) -> &[PlayerId] {
        self.membership.players()
    }

    /// This machine's key.
    pub fn key(&self) -> PlayerKey {
        self.membership.key()
    }

    pub(crate) fn identity(&self) -> &Identity {
        &self.connections.identity
    }

    /// Signs listings with [`key`](Self::key).
    pub fn signer(&self) -> ListingSigner {
        self.connections.identity.signer()
    }

    /// The seed of its transport's key, which is the same whenever its own key is.
    pub fn transport_seed(&self) -> [u8; 32] {
        self.connections.identity.transport_seed()
    }

    /// The time left until a ready check starts the match.
    pub fn countdown(&self) -> Option<Duration> {
        self.roster().time_to_start(self.clock.running)
    }

    /// Where a guest's host is.
    pub fn host_endpoint(&self) -> Option<&Endpoint> {
        self.guest_state()?.host()
    }

    /// Who may find its session, if it hosts.
    pub fn privacy(&self) -> Option<Privacy> {
        Some(self.host_state()?.migration.access.privacy)
    }

    /// The keys that have players in its session, if it hosts.
    pub fn known_keys(&self) -> Vec<PlayerKey> {
        let log = self.host_state().map(|it| &it.migration);
        (log.iter()
            .flat_map(|it| it.seats.keys().chain(it.saved.keys())))
        .copied()
        .collect()
    }

    /// How many more players a party could bring to each team, if it hosts.
    pub fn free_in_teams(&self) -> Vec<usize> {
        let capacity = (self.host_state()).map(|it| it.capacity(self.roster(), self.clock.running));
        capacity.map(|it| it.free_in_teams()).unwrap_or_default()
    }

    /// What to list, if it hosts.
    pub fn advert(&self) -> Option<Advert> {
        let host = self.host_state()?;
        let capacity = host.capacity(self.roster(), self.clock.running);
        Some(Advert {
            present: host.seats.present(),
            free_seats: capacity.free_seats(),
            has_password: host.migration.access.checks.password,
            parties: host.awaited_parties(&self.connections),
            applications: host.applications.len(),
            heirs: self.roster().heirs.iter().map(|heir| heir.key).collect(),
        })
    }

    /// How many datagrams it has thrown away, and how many messages.
    pub(crate) fn dropped(&self) -> (u64, u64) {
        (
            self.connections.dropped_datagrams,
            self.mailbox.inbox.dropped,
        )
    }

    /// A guest's link to its host.
    pub(crate) fn link_stats(&self) -> Option<LinkStats> {
        Some(self.guest_state()?.link.as_ref()?.link.stats())
    }

    /// A host's traffic with each guest that has a link.
    pub fn guest_stats(&self) -> Vec<GuestStats> {
        match &self.side {
            HostOrGuest::Host(host) => host.0.seats.guest_stats(&host.1),
            HostOrGuest::Guest(_) => Vec::new(),
        }
    }
}
