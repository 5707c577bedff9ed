//! Opens the transport and the sources of listings that the settings describe.

use std::net::IpAddr;
use std::time::Duration;

use muster_proto::__private::{Config, Endpoint, Member, Port};

use crate::discovery::Discovery;
use crate::transport::combined::Combined;
use crate::transport::conditioner::Conditioner;
use crate::transport::{
    Address, Conditions, ConnectionId, Date, Fingerprint, Time, Transport, TransportError,
    TransportEvent,
};
use crate::{Error, RoomName};

/// A little more than engines make up for with extra steps in one frame.
const MAX_STEP_LAG: Duration = Duration::from_millis(150);

/// What the settings say about the network.
#[derive(Default)]
pub(crate) struct NetworkSettings {
    pub transport: Option<Box<dyn Transport>>,
    pub extra_transports: Vec<Box<dyn Transport>>,
    pub sources: Vec<Box<dyn Discovery>>,
    pub conditions: Option<Conditions>,
    pub without_lan: bool,
    /// Set for one of a server's rooms.
    pub room: Option<RoomName>,
    pub ip: Option<IpAddr>,
    #[cfg(not(target_family = "wasm"))]
    pub port: u16,
    /// Set by a server, which has many more than a session.
    #[cfg(not(target_family = "wasm"))]
    pub max_connections: Option<usize>,
}

impl NetworkSettings {
    pub(crate) fn open(
        mut self,
        config: &Config,
    ) -> Result<(Network, Vec<Box<dyn Discovery>>), Error> {
        let from_env =
            Conditions::from_env().map_err(|error| TransportError::Other(error.to_string()))?;
        let transport = match self.transport.take() {
            Some(given) => self.with_extras(given),
            None => self.native(config)?,
        };
        // The environment's conditions already apply to a room's server.
        let transport = match from_env.filter(|_| self.room.is_none()).or(self.conditions) {
            Some(conditions) => Box::new(Conditioner::new(transport, conditions)),
            None => transport,
        };
        Ok((
            Network {
                transport,
                room: self.room,
                stepped: None,
            },
            self.sources,
        ))
    }

    fn with_extras(&mut self, first: Box<dyn Transport>) -> Box<dyn Transport> {
        if self.extra_transports.is_empty() {
            return first;
        }
        let extras = self.extra_transports.drain(..);
        Box::new(extras.fold(Combined::new(first), Combined::with))
    }

    #[cfg(not(target_family = "wasm"))]
    fn native(&mut self, config: &Config) -> Result<Box<dyn Transport>, Error> {
        use crate::discovery::Lan;
        use crate::transport::{Quic, QuicConfig};

        let limits = &config.session.handshake;
        let quic = QuicConfig::new().port(self.port);
        let quic = self
            .max_connections
            .into_iter()
            .fold(quic, QuicConfig::max_connections);
        let quic = quic.handshake_limits(limits.max_handshakes, limits.joins_per_address);
        let quic = Quic::bind(self.ip.into_iter().fold(quic, QuicConfig::ip))?;
        let transport = self.with_extras(Box::new(quic));
        if !self.without_lan {
            self.sources
                .insert(0, Box::new(self.ip.map_or_else(Lan::new, Lan::on)));
        }
        Ok(transport)
    }

    #[cfg(target_family = "wasm")]
    fn native(&mut self, _: &Config) -> Result<Box<dyn Transport>, Error> {
        let problem = "a browser has no UDP sockets: choose a transport with Settings::transport";
        Err(TransportError::Other(problem.into()).into())
    }
}

/// Adapts a [`Transport`] to the protocol's [`Port`].
pub(crate) struct Network {
    pub transport: Box<dyn Transport>,
    pub room: Option<RoomName>,
    /// The time, while the game moves it on in fixed steps.
    stepped: Option<Time>,
}

impl Network {
    /// The system's time, or a simulated network's.
    pub fn now(&self) -> Time {
        self.stepped.unwrap_or_else(|| self.transport.now())
    }

    /// Moves the time on by `step`, within reach of the real one.
    pub fn step(&mut self, step: Duration) {
        let real = self.transport.now();
        let next = self.stepped.map(|it| real.min(it + step));
        self.stepped = next
            .filter(|&it| real.since(it) < MAX_STEP_LAG)
            .or(Some(real));
    }

    pub fn follow_real_time(&mut self) {
        self.stepped = None;
    }

    /// Hands `member` all that has arrived.
    pub fn deliver_to(&mut self, member: &mut Member) {
        self.transport.receive(&mut |event| match event {
            TransportEvent::Datagram { connection, bytes } => {
                member.session.receive(connection, bytes)
            }
            TransportEvent::Connected {
                connection,
                address,
                binding,
                fingerprint,
            } => member
                .session
                .connected(connection, address, binding, fingerprint),
            TransportEvent::Moved {
                connection,
                address,
            } => member.session.moved(connection, address),
            TransportEvent::NeedsPermission {
                connection,
                permission,
            } => member.session.needs_permission(connection, permission),
            TransportEvent::Closed { connection, reason } => {
                member.session.closed(connection, &reason)
            }
        });
    }
}

impl Port for Network {
    fn listen(&mut self) -> Result<Endpoint, TransportError> {
        self.transport.listen()?;
        Ok(
            Endpoint::new(self.transport.addresses(), self.transport.fingerprint())
                .in_room(self.room.clone()),
        )
    }

    fn dial(
        &mut self,
        address: &Address,
        expected: Option<Fingerprint>,
    ) -> Result<ConnectionId, TransportError> {
        self.transport.connect(address, expected)
    }

    fn send(&mut self, connection: ConnectionId, datagram: &[u8]) {
        self.transport.send(connection, datagram);
    }

    fn close(&mut self, connection: ConnectionId) {
        self.transport.close(connection);
    }

    fn flush(&mut self) {
        self.transport.flush();
    }

    fn date(&self) -> Date {
        self.transport.date()
    }
}
