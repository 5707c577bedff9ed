//! The link conditioner: a transport that adds delay, jitter and loss to another.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use super::{
    Address, Conditions, ConnectionId, Fingerprint, Time, Transport, TransportError,
    TransportEvent, TransportStats,
};

/// The most datagrams held in each direction. More are lost, as in a router.
const MAX_HELD: usize = 1 << 16;

/// Adds delay, jitter and loss to what a transport sends and to what it receives.
///
/// It affects both directions, so only one end needs it. Datagrams move only when the transport is
/// called, so delays round up to a frame.
pub struct Conditioner<T: Transport> {
    inner: T,
    sampler: Sampler,
    inbound: DelayQueue,
    outbound: DelayQueue,
    /// Connections that the session has closed, whose last datagrams are still on their way out.
    closing: Vec<ConnectionId>,
}

/// Draws each datagram's delay, or its loss.
struct Sampler {
    conditions: Conditions,
    random: fastrand::Rng,
}

impl Sampler {
    /// When a datagram that is sent now arrives, or `None` if it is lost.
    fn arrival(&mut self, now: Time) -> Option<Time> {
        let Conditions {
            delay,
            jitter,
            loss,
        } = self.conditions;
        let lost = self.random.f32() < loss;
        (!lost).then(|| now + delay + jitter.mul_f32(self.random.f32()))
    }
}

enum Item {
    Datagram(Vec<u8>),
    /// Inbound, any other event; outbound, the closing of the connection.
    Other(Option<TransportEvent<'static>>),
}

/// What is on its way in one direction, in order of arrival.
#[derive(Default)]
struct DelayQueue {
    items: VecDeque<(Time, ConnectionId, Item)>,
    /// The latest arrival on each connection, which keeps later items behind it.
    latest: BTreeMap<ConnectionId, Time>,
    spare: Vec<Vec<u8>>,
}

impl DelayQueue {
    fn push(&mut self, at: Time, connection: ConnectionId, item: Item) {
        let latest = self.latest.entry(connection).or_insert(at);
        *latest = at.max(*latest);
        let index = self.items.partition_point(|(other, ..)| other <= latest);
        self.items.insert(index, (*latest, connection, item));
    }

    fn push_datagram(&mut self, at: Option<Time>, connection: ConnectionId, bytes: &[u8]) {
        if let Some(at) = at.filter(|_| self.items.len() < MAX_HELD) {
            let mut copy = self.spare.pop().unwrap_or_default();
            bytes.clone_into(&mut copy);
            self.push(at, connection, Item::Datagram(copy));
        }
    }

    fn pop(&mut self, now: Time) -> Option<(ConnectionId, Item)> {
        let (_, connection, item) = self.items.pop_front_if(|(at, ..)| *at <= now)?;
        Some((connection, item))
    }

    fn forget(&mut self, connection: ConnectionId) {
        self.items.retain(|(_, other, _)| *other != connection);
        self.latest.remove(&connection);
    }
}

impl<T: Transport> Conditioner<T> {
    /// Wraps `transport`, whose randomness seeds the conditioner's own.
    pub fn new(mut transport: T, conditions: Conditions) -> Self {
        let mut seed = [0; 8];
        transport.random(&mut seed);
        let random = fastrand::Rng::with_seed(u64::from_le_bytes(seed));
        Self {
            inner: transport,
            sampler: Sampler { conditions, random },
            inbound: DelayQueue::default(),
            outbound: DelayQueue::default(),
            closing: Vec::new(),
        }
    }

    fn release_outbound(&mut self, until: Time) {
        while let Some((connection, item)) = self.outbound.pop(until) {
            match item {
                Item::Datagram(bytes) => {
                    self.inner.send(connection, &bytes);
                    self.outbound.spare.push(bytes);
                }
                Item::Other(_) => {
                    self.inner.close(connection);
                    self.outbound.forget(connection);
                    self.closing.retain(|&other| other != connection);
                }
            }
        }
        self.inner.flush();
    }
}

impl<T: Transport> Transport for Conditioner<T> {
    fn now(&self) -> Time {
        self.inner.now()
    }

    fn date(&self) -> super::Date {
        self.inner.date()
    }

    fn random(&mut self, bytes: &mut [u8]) {
        self.inner.random(bytes);
    }

    fn set_key(&mut self, seed: &[u8; 32]) -> Result<(), TransportError> {
        self.inner.set_key(seed)
    }

    fn listen(&mut self) -> Result<(), TransportError> {
        self.inner.listen()
    }

    fn addresses(&self) -> Vec<Address> {
        self.inner.addresses()
    }

    fn fingerprint(&self) -> Option<Fingerprint> {
        self.inner.fingerprint()
    }

    fn connect(
        &mut self,
        address: &Address,
        expected: Option<Fingerprint>,
    ) -> Result<ConnectionId, TransportError> {
        self.inner.connect(address, expected)
    }

    fn receive(&mut self, handle: &mut dyn FnMut(TransportEvent<'_>)) {
        let now = self.now();
        self.release_outbound(now);
        self.inner.receive(&mut |mut event| {
            let connection = *event.connection_mut();
            match event.without_datagram() {
                _ if self.closing.contains(&connection) => {}
                Ok(event) => self.inbound.push(now, connection, Item::Other(Some(event))),
                Err(bytes) => {
                    (self.inbound).push_datagram(self.sampler.arrival(now), connection, bytes)
                }
            }
        });
        while let Some((connection, item)) = self.inbound.pop(now) {
            match item {
                Item::Datagram(bytes) => {
                    handle(TransportEvent::Datagram {
                        connection,
                        bytes: &bytes,
                    });
                    self.inbound.spare.push(bytes);
                }
                Item::Other(event) => {
                    if matches!(event, Some(TransportEvent::Closed { .. })) {
                        self.inbound.forget(connection);
                        self.outbound.forget(connection);
                    }
                    event.into_iter().for_each(&mut *handle);
                }
            }
        }
    }

    fn send(&mut self, connection: ConnectionId, datagram: &[u8]) {
        let arrival = self.sampler.arrival(self.inner.now());
        self.outbound.push_datagram(arrival, connection, datagram);
    }

    fn flush(&mut self) {
        self.release_outbound(self.now());
    }

    fn close(&mut self, connection: ConnectionId) {
        self.inbound.forget(connection);
        self.closing.push(connection);
        self.outbound
            .push(self.now(), connection, Item::Other(None));
    }

    fn wait(&mut self, timeout: Duration) -> bool {
        let queues = [&self.inbound, &self.outbound].into_iter();
        let next = queues
            .filter_map(|queue| Some(queue.items.front()?.0))
            .min();
        let until_next = next.map_or(timeout, |at| at.since(self.now()));
        self.inner.wait(timeout.min(until_next))
    }

    fn stats(&self) -> TransportStats {
        self.inner.stats()
    }
}

/// Sends the delayed datagrams at once, so that they are not lost.
impl<T: Transport> Drop for Conditioner<T> {
    fn drop(&mut self) {
        self.release_outbound(Time::at(Duration::MAX));
    }
}
