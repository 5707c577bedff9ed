//! Several transports behind one, for a host that takes guests of different kinds.

use std::time::Duration;

use super::{
    Address, ConnectionId, Fingerprint, Time, Transport, TransportError, TransportEvent,
    TransportStats,
};

/// The index of a connection's transport is kept above this many bits of its id.
const INNER_BITS: u32 = 56;
/// Only the first transport can end a sleep, so the others are looked at this often.
const LONGEST_SLEEP: Duration = Duration::from_millis(2);

/// Listens on all of its transports, and dials with the first that knows the address.
///
/// Only the first transport can override the clock and randomness. A `Combined` cannot be nested.
pub struct Combined {
    parts: Vec<Box<dyn Transport>>,
}

impl Combined {
    /// Starts with one transport.
    pub fn new(first: impl Transport) -> Self {
        Self {
            parts: vec![Box::new(first)],
        }
    }

    /// Adds a transport.
    #[must_use]
    pub fn with(mut self, transport: impl Transport) -> Self {
        self.parts.push(Box::new(transport));
        self
    }

    fn route(&mut self, outer: ConnectionId) -> Option<(&mut dyn Transport, ConnectionId)> {
        let part = self.parts.get_mut((outer.0 >> INNER_BITS) as usize)?;
        Some((&mut **part, ConnectionId(outer.0 % (1 << INNER_BITS))))
    }
}

fn outer_id(part: usize, inner: ConnectionId) -> ConnectionId {
    debug_assert!(inner.0 >> INNER_BITS == 0);
    ConnectionId((part as u64) << INNER_BITS | inner.0)
}

impl Transport for Combined {
    fn now(&self) -> Time {
        self.parts[0].now()
    }

    fn date(&self) -> super::Date {
        self.parts[0].date()
    }

    fn random(&mut self, bytes: &mut [u8]) {
        self.parts[0].random(bytes);
    }

    fn set_key(&mut self, seed: &[u8; 32]) -> Result<(), TransportError> {
        self.parts.iter_mut().try_for_each(|it| it.set_key(seed))
    }

    fn listen(&mut self) -> Result<(), TransportError> {
        let mut outcome = Err(TransportError::CannotListen);
        for part in &mut self.parts {
            match part.listen() {
                Ok(()) => outcome = Ok(()),
                Err(TransportError::CannotListen) => {}
                Err(error) => return Err(error),
            }
        }
        outcome
    }

    fn addresses(&self) -> Vec<Address> {
        self.parts.iter().flat_map(Transport::addresses).collect()
    }

    fn fingerprint(&self) -> Option<Fingerprint> {
        self.parts.iter().find_map(Transport::fingerprint)
    }

    fn connect(
        &mut self,
        address: &Address,
        expected: Option<Fingerprint>,
    ) -> Result<ConnectionId, TransportError> {
        for (index, part) in self.parts.iter_mut().enumerate() {
            match part.connect(address, expected) {
                Err(TransportError::Unsupported(_)) => {}
                outcome => return outcome.map(|inner| outer_id(index, inner)),
            }
        }
        Err(TransportError::Unsupported(address.clone()))
    }

    fn receive(&mut self, handle: &mut dyn FnMut(TransportEvent<'_>)) {
        for (index, part) in self.parts.iter_mut().enumerate() {
            part.receive(&mut |mut event| {
                let connection = event.connection_mut();
                *connection = outer_id(index, *connection);
                handle(event);
            });
        }
    }

    fn send(&mut self, connection: ConnectionId, datagram: &[u8]) {
        if let Some((part, inner)) = self.route(connection) {
            part.send(inner, datagram);
        }
    }

    fn flush(&mut self) {
        self.parts.iter_mut().for_each(Transport::flush);
    }

    fn close(&mut self, connection: ConnectionId) {
        if let Some((part, inner)) = self.route(connection) {
            part.close(inner);
        }
    }

    fn wait(&mut self, timeout: Duration) -> bool {
        self.parts[0].wait(timeout.min(LONGEST_SLEEP))
    }

    fn stats(&self) -> TransportStats {
        let parts = self.parts.iter().map(Transport::stats);
        parts.fold(TransportStats::default(), TransportStats::plus)
    }
}
