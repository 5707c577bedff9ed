//! A session's status, addresses and statistics.

use std::time::Duration;

use super::Session;
use crate::discovery::JoinCode;
use crate::transport::Address;
use crate::{ComponentBytes, Error, GuestStats, Invite, RoomName, Stats, Status};

/// Status and statistics.
impl Session {
    /// How far the session has come on this machine.
    pub fn status(&self) -> Status {
        self.member.session.status()
    }

    /// How much of the world has arrived, from 0 to 1, for a bar to show while `Syncing`.
    pub fn sync_progress(&self) -> f32 {
        self.member.sync_progress()
    }

    /// How long the host has been silent, while the status is [`HostAway`](Status::HostAway). Time
    /// for which this process was stopped is left out, as it is from the wait for the host.
    pub fn host_silence(&self) -> Option<Duration> {
        self.member.session.host_silence()
    }

    /// Why the session closed, unless it was left.
    pub fn error(&self) -> Option<&Error> {
        self.member.session.error()
    }

    /// Whether this machine hosts. With migration, that can change.
    pub fn is_host(&self) -> bool {
        self.member.session.is_host()
    }

    /// Whether this guest could take over now: the host has named it as an heir, and it has
    /// received the whole world. That can be a while after [`Event::Synced`](crate::Event::Synced).
    pub fn is_heir(&self) -> bool {
        self.member.session.is_heir()
    }

    /// The best address at which the host accepts players. A room's ends in `#` and its name.
    pub fn address(&self) -> Option<Address> {
        let address = match self.member.session.host_endpoint() {
            Some(host) => host.addresses().first().cloned(),
            None if self.is_host() => self.network.transport.addresses().into_iter().next(),
            None => None,
        }?;
        Some(match self.room() {
            Some(room) => Address::new(format!("{address}#{room}")),
            None => address,
        })
    }

    /// The name of the room, if the session is one of a server's.
    pub fn room(&self) -> Option<&RoomName> {
        match self.member.session.host_endpoint() {
            Some(host) => host.room(),
            None => self.network.room.as_ref(),
        }
    }

    /// A code that leads a friend to the present host, and to no impostor.
    pub fn invite(&self) -> Option<Invite> {
        let own = &self.network.transport;
        let invite = match self.member.session.host_endpoint() {
            Some(host) => Some(Invite::new(host.addresses().to_vec(), host.fingerprint())),
            None => (self.is_host()).then(|| Invite::new(own.addresses(), own.fingerprint())),
        };
        Some(invite?.in_room(self.room().cloned()))
    }

    /// A short code by which a source of listings finds this game, whoever hosts it.
    pub fn join_code(&self) -> Option<JoinCode> {
        let is_seated = self.is_host() || !self.local_players().is_empty();
        is_seated.then(|| JoinCode::of(self.roster().session()))
    }

    /// This machine's traffic since the session was made.
    pub fn stats(&self) -> Stats {
        let (mut stats, transport) = (self.member.stats(), self.network.transport.stats());
        stats.bytes_sent = transport.bytes_sent;
        stats.bytes_received = transport.bytes_received;
        stats.dropped += transport.dropped;
        stats
    }

    /// A host's bytes, loss and round trip for each guest.
    pub fn guest_stats(&self) -> Vec<GuestStats> {
        self.member.session.guest_stats()
    }

    /// What a host has sent of each component type.
    pub fn component_bytes(&self) -> Vec<ComponentBytes> {
        self.member.component_bytes()
    }
}
