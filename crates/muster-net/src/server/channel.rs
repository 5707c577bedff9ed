//! Carries datagrams, the time and a listing between a server's thread and one room's session.
//! To the session it is a transport and a source of listings like any other.

use std::mem;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use super::keys::Secret;
use super::lock;
use crate::PlayerKey;
use crate::discovery::{Discovery, DiscoveryError, Filter, Listing, ListingSigner};
use crate::transport::{
    Address, ConnectionId, Date, Fingerprint, Time, Transport, TransportError, TransportEvent,
    TransportStats,
};

pub(super) enum Item<T> {
    Datagram(ConnectionId, Range<usize>),
    Other(T),
}

/// Datagrams in one buffer, in order with whatever else happened to their connections.
pub(super) struct Batch<T> {
    items: Vec<Item<T>>,
    bytes: Vec<u8>,
}

impl<T> Default for Batch<T> {
    fn default() -> Self {
        Self {
            items: Vec::new(),
            bytes: Vec::new(),
        }
    }
}

impl<T> Batch<T> {
    pub fn push_datagram(&mut self, connection: ConnectionId, bytes: &[u8]) {
        let start = self.bytes.len();
        self.bytes.extend_from_slice(bytes);
        self.items
            .push(Item::Datagram(connection, start..self.bytes.len()));
    }

    pub fn push(&mut self, other: T) {
        self.items.push(Item::Other(other));
    }

    pub fn memory(&self) -> usize {
        self.bytes.len() + size_of_val(&self.items[..])
    }

    /// Empties it into `each`, which is given a datagram or else one of the other things.
    pub fn drain(&mut self, mut each: impl FnMut(Result<(ConnectionId, &[u8]), T>)) {
        for item in self.items.drain(..) {
            each(match item {
                Item::Datagram(connection, range) => Ok((connection, &self.bytes[range])),
                Item::Other(other) => Err(other),
            });
        }
        self.bytes.clear();
    }
}

pub(super) type Inbound = Batch<Box<TransportEvent<'static>>>;
/// Besides datagrams it holds the connections to close.
pub(super) type Outbound = Batch<ConnectionId>;

/// Where a server can be dialled.
#[derive(Clone, Default, PartialEq, Eq)]
pub(super) struct Location {
    pub addresses: Vec<Address>,
    pub fingerprint: Option<Fingerprint>,
}

#[derive(Default)]
pub(super) struct Shared {
    pub inbound: Inbound,
    pub outbound: Outbound,
    /// The room's time and the date when its frame was started.
    pub clock: (Time, Date),
    pub location: Arc<Location>,
    pub signer: Option<ListingSigner>,
    /// What the session has announced, if the server has yet to pass that on.
    pub new_listing: Option<Option<Listing>>,
}

pub(super) type Channel = Arc<Mutex<Shared>>;

pub(super) struct RoomTransport {
    channel: Channel,
    /// Swapped with the channel's, so that the server is not locked out while the session reads.
    reading: Inbound,
    seed: Secret,
    draws: u64,
    stats: TransportStats,
}

impl RoomTransport {
    /// `seed` is random.
    pub fn new(channel: Channel, seed: &[u8; 32]) -> Self {
        Self {
            channel,
            reading: Inbound::default(),
            seed: Secret::new(seed),
            draws: 0,
            stats: TransportStats::default(),
        }
    }
}

impl Transport for RoomTransport {
    fn now(&self) -> Time {
        lock(&self.channel).clock.0
    }

    fn date(&self) -> Date {
        lock(&self.channel).clock.1
    }

    fn random(&mut self, bytes: &mut [u8]) {
        for chunk in bytes.chunks_mut(32) {
            self.draws += 1;
            chunk.copy_from_slice(&self.seed.derive::<32>(&self.draws.to_string())[..chunk.len()]);
        }
    }

    fn listen(&mut self) -> Result<(), TransportError> {
        Ok(())
    }

    fn addresses(&self) -> Vec<Address> {
        lock(&self.channel).location.addresses.clone()
    }

    fn fingerprint(&self) -> Option<Fingerprint> {
        lock(&self.channel).location.fingerprint
    }

    fn connect(
        &mut self,
        _: &Address,
        _: Option<Fingerprint>,
    ) -> Result<ConnectionId, TransportError> {
        Err(TransportError::Other(
            "a server's room only hosts: open it with Session::host".into(),
        ))
    }

    fn receive(&mut self, handle: &mut dyn FnMut(TransportEvent<'_>)) {
        mem::swap(&mut self.reading, &mut lock(&self.channel).inbound);
        self.reading.drain(|item| match item {
            Ok((connection, bytes)) => {
                self.stats.bytes_received += bytes.len() as u64;
                self.stats.packets_received += 1;
                handle(TransportEvent::Datagram { connection, bytes });
            }
            Err(event) => handle(*event),
        });
    }

    fn send(&mut self, connection: ConnectionId, datagram: &[u8]) {
        self.stats.bytes_sent += datagram.len() as u64;
        self.stats.packets_sent += 1;
        lock(&self.channel)
            .outbound
            .push_datagram(connection, datagram);
    }

    fn flush(&mut self) {}

    fn close(&mut self, connection: ConnectionId) {
        lock(&self.channel).outbound.push(connection);
    }

    fn stats(&self) -> TransportStats {
        self.stats
    }
}

/// Hands a room's listing to the server, which keeps it announced while the room sleeps.
pub(super) struct RoomDiscovery {
    pub channel: Channel,
    pub is_unlisted: bool,
}

impl Discovery for RoomDiscovery {
    fn search(&mut self, _: Option<&Filter>) {}

    fn set_keys(&mut self, signer: &ListingSigner, _: &[PlayerKey]) {
        lock(&self.channel).signer = Some(signer.clone());
    }

    fn hides_unlisted(&self) -> bool {
        true
    }

    fn wants_unlisted(&self) -> bool {
        self.is_unlisted
    }

    fn announce(&mut self, listing: Option<&Listing>) {
        lock(&self.channel).new_listing = Some(listing.cloned());
    }

    fn update(&mut self, _: Time) -> Result<(), DiscoveryError> {
        Ok(())
    }

    fn listings(&self) -> &[Listing] {
        &[]
    }

    fn is_settled(&self) -> bool {
        true
    }
}
