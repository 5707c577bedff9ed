//! Dials hosts from a page.

mod connection;
mod dialer;

use std::collections::BTreeMap;

use super::protocol::PREFIX;
use crate::platform::{clock, random};
use crate::transport::{
    Address, ConnectionId, Fingerprint, Time, Transport, TransportError, TransportEvent,
    TransportStats,
};
use connection::Connection;
use dialer::Dialer;

/// Joins hosts that accept browsers. It cannot listen: a browser hosts through a relay, with `Iroh`.
///
/// The page must come from `https://` or from `localhost`. Its statistics leave out QUIC's headers.
#[derive(Default)]
pub struct WebTransport {
    connections: BTreeMap<ConnectionId, Connection>,
    dialers: BTreeMap<Address, Dialer>,
    next_id: u64,
    stats: TransportStats,
}

impl WebTransport {
    /// A transport with no connection yet.
    pub fn new() -> Self {
        Self::default()
    }
}

impl Transport for WebTransport {
    fn now(&self) -> Time {
        clock::now()
    }

    fn random(&mut self, bytes: &mut [u8]) {
        random::fill(bytes);
    }

    fn listen(&mut self) -> Result<(), TransportError> {
        Err(TransportError::CannotListen)
    }

    fn addresses(&self) -> Vec<Address> {
        Vec::new()
    }

    fn fingerprint(&self) -> Option<Fingerprint> {
        None
    }

    fn connect(
        &mut self,
        address: &Address,
        _: Option<Fingerprint>,
    ) -> Result<ConnectionId, TransportError> {
        if !address.as_str().starts_with(PREFIX) {
            return Err(TransportError::Unsupported(address.clone()));
        }
        let now = self.now();
        let dialer = self.dialers.entry(address.clone()).or_default();
        dialer.start_if_due(address, now).map_err(|cause| {
            let address = address.clone();
            TransportError::BadAddress { address, cause }
        })?;
        self.next_id += 1;
        dialer.wait(ConnectionId(self.next_id), now);
        Ok(ConnectionId(self.next_id))
    }

    fn receive(&mut self, handle: &mut dyn FnMut(TransportEvent<'_>)) {
        let (now, stats) = (self.now(), &mut self.stats);
        self.dialers.retain(|address, dialer| {
            self.connections.extend(dialer.update(address, now, handle));
            !dialer.is_forgotten(now)
        });
        self.connections.retain(|&connection, state| {
            let incoming = state.take_incoming();
            stats.dropped += incoming.dropped;
            for bytes in &incoming.datagrams {
                stats.packets_received += 1;
                stats.bytes_received += bytes.len() as u64;
                handle(TransportEvent::Datagram { connection, bytes });
            }
            let Some(reason) = incoming.closed else {
                return true;
            };
            handle(TransportEvent::Closed { connection, reason });
            false
        });
    }

    fn send(&mut self, connection: ConnectionId, datagram: &[u8]) {
        if self
            .connections
            .get(&connection)
            .is_some_and(|it| it.send(datagram))
        {
            self.stats.packets_sent += 1;
            self.stats.bytes_sent += datagram.len() as u64;
        }
    }

    fn flush(&mut self) {}

    fn close(&mut self, connection: ConnectionId) {
        self.connections.remove(&connection);
        for dialer in self.dialers.values_mut() {
            dialer.give_up(connection);
        }
    }

    fn stats(&self) -> TransportStats {
        self.stats
    }
}
