//! One UDP socket for many guests, each of which has a QUIC connection of its own.
//!
//! With a socket each, a thousand guests would spend more of the machine than the server does.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};

use muster::transport::{
    Address, ConnectionId, Fingerprint, Quic, QuicConfig, Transport, TransportError,
    TransportEvent, TransportStats,
};

/// What has arrived for one guest.
#[derive(Default)]
struct Inbox {
    /// A connection's opening comes before its datagrams, and its closing after them.
    opened: Vec<TransportEvent<'static>>,
    closed: Vec<TransportEvent<'static>>,
    /// Each datagram's connection and length.
    datagrams: Vec<(ConnectionId, usize)>,
    bytes: Vec<u8>,
}

struct Socket {
    quic: Quic,
    owners: HashMap<ConnectionId, usize>,
    inboxes: Vec<Inbox>,
}

#[derive(Clone)]
pub struct SharedSocket(Arc<Mutex<Socket>>);

impl SharedSocket {
    pub fn bind() -> Result<Self, TransportError> {
        Ok(Self(Arc::new(Mutex::new(Socket {
            quic: Quic::bind(QuicConfig::loopback())?,
            owners: HashMap::new(),
            inboxes: Vec::new(),
        }))))
    }

    fn lock(&self) -> MutexGuard<'_, Socket> {
        self.0.lock().expect("only one thread uses it")
    }

    pub fn add_guest(&self) -> GuestTransport {
        let inboxes = &mut self.lock().inboxes;
        inboxes.push(Inbox::default());
        GuestTransport {
            socket: self.clone(),
            inbox: inboxes.len() - 1,
        }
    }

    /// Reads the socket, lets its guests take their `turns`, and sends what they have made.
    pub fn serve(&self, turns: impl FnOnce()) {
        self.lock().receive();
        turns();
        self.lock().quic.flush();
    }

    pub fn stats(&self) -> TransportStats {
        self.lock().quic.stats()
    }
}

impl Socket {
    fn receive(&mut self) {
        self.quic.receive(&mut |event| match event {
            TransportEvent::Datagram { connection, bytes } => {
                let inbox = &mut self.inboxes[self.owners[&connection]];
                inbox.datagrams.push((connection, bytes.len()));
                inbox.bytes.extend_from_slice(bytes);
            }
            TransportEvent::Connected {
                connection,
                address,
                binding,
                fingerprint,
            } => {
                let event = TransportEvent::Connected {
                    connection,
                    address,
                    binding,
                    fingerprint,
                };
                self.inboxes[self.owners[&connection]].opened.push(event);
            }
            TransportEvent::Closed { connection, reason } => {
                let event = TransportEvent::Closed { connection, reason };
                self.inboxes[self.owners[&connection]].closed.push(event);
            }
            _ => {}
        });
    }
}

pub struct GuestTransport {
    socket: SharedSocket,
    inbox: usize,
}

impl Transport for GuestTransport {
    fn listen(&mut self) -> Result<(), TransportError> {
        Err(TransportError::Other("a shared socket only dials".into()))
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
        expected: Option<Fingerprint>,
    ) -> Result<ConnectionId, TransportError> {
        let mut socket = self.socket.lock();
        let connection = socket.quic.connect(address, expected)?;
        socket.owners.insert(connection, self.inbox);
        Ok(connection)
    }

    fn receive(&mut self, handle: &mut dyn FnMut(TransportEvent<'_>)) {
        let inbox = &mut self.socket.lock().inboxes[self.inbox];
        inbox.opened.drain(..).for_each(&mut *handle);
        let mut rest = &inbox.bytes[..];
        for (connection, len) in inbox.datagrams.drain(..) {
            let bytes;
            (bytes, rest) = rest.split_at(len);
            handle(TransportEvent::Datagram { connection, bytes });
        }
        inbox.bytes.clear();
        inbox.closed.drain(..).for_each(handle);
    }

    fn send(&mut self, connection: ConnectionId, datagram: &[u8]) {
        self.socket.lock().quic.send(connection, datagram);
    }

    /// [`SharedSocket::serve`] sends for all of its guests at once.
    fn flush(&mut self) {}

    fn close(&mut self, connection: ConnectionId) {
        self.socket.lock().quic.close(connection);
    }
}
