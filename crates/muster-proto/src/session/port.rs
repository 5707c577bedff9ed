//! What a member asks of the network.

use super::endpoint::Endpoint;
use crate::base::connection::{Address, ConnectionId, Fingerprint};
use crate::base::time::Date;
use crate::base::transport_error::TransportError;

/// The sending side of a transport.
pub trait Port {
    /// Starts to accept connections, if it has not, and tells where.
    fn listen(&mut self) -> Result<Endpoint, TransportError>;

    /// Starts to dial.
    fn dial(
        &mut self,
        address: &Address,
        expected: Option<Fingerprint>,
    ) -> Result<ConnectionId, TransportError>;

    /// Queues a datagram.
    fn send(&mut self, connection: ConnectionId, datagram: &[u8]);

    /// Ends a connection, after what is queued on it.
    fn close(&mut self, connection: ConnectionId);

    /// Puts what is queued on the network.
    fn flush(&mut self);

    /// The date, by which bans expire.
    fn date(&self) -> Date;
}

enum PortCommand {
    Send(ConnectionId, Vec<u8>),
    Close(ConnectionId),
}

/// Datagrams and closes that wait for the port, which is borrowed while it hands datagrams in.
#[derive(Default)]
pub(crate) struct PortQueue(Vec<PortCommand>);

impl PortQueue {
    pub fn send(&mut self, connection: ConnectionId, datagram: Vec<u8>) {
        self.0.push(PortCommand::Send(connection, datagram));
    }

    pub fn close(&mut self, connection: ConnectionId) {
        self.0.push(PortCommand::Close(connection));
    }

    pub fn drain(&mut self, port: &mut dyn Port) {
        for command in self.0.drain(..) {
            match command {
                PortCommand::Send(connection, datagram) => port.send(connection, &datagram),
                PortCommand::Close(connection) => port.close(connection),
            }
        }
    }
}
