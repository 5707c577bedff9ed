//! The [`Transport`] of one process on a simulated machine.

use muster::transport::{
    Address, ConnectionId, Date, Fingerprint, MAX_DATAGRAM, Time, Transport, TransportError,
    TransportEvent, TransportStats,
};

use crate::fabric::{Inbox, Outcome, Process, SCHEME, Shared};

/// A transport on a simulated network, made by [`Machine::transport`](crate::Machine::transport).
///
/// # Panics
///
/// [`send`](Transport::send) panics on a datagram over [`MAX_DATAGRAM`] bytes, which a real
/// transport would drop without a word.
pub struct SimTransport {
    fabric: Shared,
    process: Process,
    inbox: Inbox,
    stats: TransportStats,
}

impl SimTransport {
    pub(crate) fn new(fabric: Shared, process: Process) -> Self {
        Self {
            fabric,
            process,
            inbox: Inbox::new(),
            stats: TransportStats::default(),
        }
    }
}

impl Transport for SimTransport {
    fn now(&self) -> Time {
        let mut fabric = self.fabric.lock();
        let now = fabric.now;
        fabric.node(self.process.machine).time(now)
    }

    fn date(&self) -> Date {
        Date::at(self.fabric.lock().now)
    }

    fn random(&mut self, bytes: &mut [u8]) {
        let mut fabric = self.fabric.lock();
        fabric.node(self.process.machine).rng.fill(bytes);
    }

    fn set_key(&mut self, seed: &[u8; 32]) -> Result<(), TransportError> {
        if let Some(node) = self.fabric.lock().node_of(self.process) {
            node.fingerprint = Fingerprint(*seed);
        }
        Ok(())
    }

    fn listen(&mut self) -> Result<(), TransportError> {
        if let Some(node) = self.fabric.lock().node_of(self.process) {
            node.listening = true;
        }
        Ok(())
    }

    fn addresses(&self) -> Vec<Address> {
        let mut fabric = self.fabric.lock();
        vec![fabric.node(self.process.machine).address.clone()]
    }

    fn fingerprint(&self) -> Option<Fingerprint> {
        Some(self.fabric.lock().node(self.process.machine).fingerprint)
    }

    fn connect(
        &mut self,
        address: &Address,
        expected: Option<Fingerprint>,
    ) -> Result<ConnectionId, TransportError> {
        if address.scheme() != Some(SCHEME) {
            return Err(TransportError::Unsupported(address.clone()));
        }
        Ok(self.fabric.lock().dial(self.process, address, expected))
    }

    fn receive(&mut self, handle: &mut dyn FnMut(TransportEvent<'_>)) {
        self.inbox.clear();
        self.fabric.lock().read(self.process, &mut self.inbox);
        for entry in self.inbox.entries.drain(..) {
            let (connection, bytes) = (entry.connection, &self.inbox.bytes[entry.bytes]);
            match entry.outcome {
                Outcome::Datagram => {
                    self.stats.bytes_received += bytes.len() as u64;
                    self.stats.packets_received += 1;
                    handle(TransportEvent::Datagram { connection, bytes });
                }
                Outcome::Event(event) => handle(*event),
                Outcome::Nothing => {}
            }
        }
    }

    fn send(&mut self, connection: ConnectionId, datagram: &[u8]) {
        let len = datagram.len();
        assert!(len <= MAX_DATAGRAM, "a datagram of {len} bytes is too long");
        self.stats.bytes_sent += len as u64;
        self.stats.packets_sent += 1;
        self.fabric.lock().send(self.process, connection, datagram);
    }

    fn flush(&mut self) {}

    fn close(&mut self, connection: ConnectionId) {
        self.fabric.lock().close(connection);
    }

    fn stats(&self) -> TransportStats {
        self.stats
    }
}

impl Drop for SimTransport {
    fn drop(&mut self) {
        let mut fabric = self.fabric.lock();
        if fabric.node_of(self.process).is_some() {
            fabric.stop(self.process.machine, true);
        }
    }
}

impl std::fmt::Debug for SimTransport {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("SimTransport").finish_non_exhaustive()
    }
}
