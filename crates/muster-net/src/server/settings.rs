//! What an operator chooses about a server.

use std::fmt;
use std::net::SocketAddr;
use std::time::Duration;

use crate::discovery::Discovery;
use crate::transport::{Address, Conditions, Transport};
use crate::{Profile, Settings};

/// When rooms open and close.
#[derive(Clone, Copy)]
pub(super) struct RoomPolicy {
    pub max_rooms: usize,
    pub spare_rooms: usize,
    pub on_demand: bool,
    pub close_after: Duration,
    pub drain_timeout: Duration,
}

/// The options of a [`Server`](super::Server). Every one has a default. Those of its sessions are
/// set as each room opens.
#[must_use]
pub struct ServerSettings {
    /// Holds what a server sets as a session would: its network, its secret and its limits on joins.
    pub(super) shared: Settings,
    pub(super) policy: RoomPolicy,
    pub(super) advertised: Vec<Address>,
    pub(super) threads: Option<usize>,
    pub(super) admin: Option<SocketAddr>,
    #[cfg(feature = "agones")]
    pub(super) agones: Option<super::Agones>,
}

impl Default for ServerSettings {
    fn default() -> Self {
        Self {
            shared: Settings::new(),
            policy: RoomPolicy {
                max_rooms: 1024,
                spare_rooms: 1,
                on_demand: false,
                close_after: Duration::from_secs(60),
                drain_timeout: Duration::from_secs(10 * 60),
            },
            advertised: Vec::new(),
            threads: None,
            admin: None,
            #[cfg(feature = "agones")]
            agones: None,
        }
    }
}

impl fmt::Debug for ServerSettings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ServerSettings")
            .field("max_rooms", &self.policy.max_rooms)
            .finish_non_exhaustive()
    }
}

/// Rooms.
impl ServerSettings {
    /// The defaults: QUIC on a free port, announced on the local network, with one spare room.
    pub fn new() -> Self {
        Self::default()
    }

    /// The most rooms that are open at once: 1,024 by default, and at most 65,536.
    pub fn max_rooms(mut self, rooms: usize) -> Self {
        self.policy.max_rooms = rooms;
        self
    }

    /// How many empty rooms are kept open for newcomers: 1 by default. As they fill, the server
    /// opens more, and names them `room-1`, `room-2` and so on.
    pub fn spare_rooms(mut self, rooms: usize) -> Self {
        self.policy.spare_rooms = rooms;
        self
    }

    /// Whether a guest that names a room which is not open has it opened. Such a room is unlisted.
    /// Off by default, since anyone can then open rooms, unless the game's function refuses them.
    pub fn on_demand(mut self, on: bool) -> Self {
        self.policy.on_demand = on;
        self
    }

    /// How long a room that the server opened by itself stays open with nobody in it: 60 s.
    pub fn close_after(mut self, time: Duration) -> Self {
        self.policy.close_after = time;
        self
    }

    /// How long a [draining](super::Server::drain) server lets matches go on: 10 minutes.
    pub fn drain_timeout(mut self, time: Duration) -> Self {
        self.policy.drain_timeout = time;
        self
    }

    /// How many threads run the rooms: by default, one for each core. One more is started for each
    /// that a slow room holds up. With 0, as in virtual time, they run in the server's `update`.
    pub fn threads(mut self, threads: usize) -> Self {
        self.threads = Some(threads);
        self
    }

    /// Serves `GET /health` and `GET /metrics` over HTTP here, to anyone who can reach it.
    pub fn admin(mut self, address: SocketAddr) -> Self {
        self.admin = Some(address);
        self
    }

    /// Reports to the sidecar of an Agones fleet, and gives out the address that it assigns.
    #[cfg(feature = "agones")]
    pub fn agones(mut self, sidecar: super::Agones) -> Self {
        self.agones = Some(sidecar);
        self
    }
}

/// The network. Those that [`Settings`] has too mean the same.
impl ServerSettings {
    fn with(mut self, set: impl FnOnce(Settings) -> Settings) -> Self {
        self.shared = set(self.shared);
        self
    }

    /// The random secret that the server's key and those of its rooms come from. With the same
    /// secret and port, guests, invites and join codes outlast a restart. No two servers may run
    /// with one secret. By default a new one is made.
    pub fn secret(self, secret: [u8; 32]) -> Self {
        self.with(|it| it.secret(secret))
    }

    /// Uses a profile's [`secret`](Self::secret), and keeps other processes from it.
    pub fn profile(self, profile: &Profile) -> Self {
        self.with(|it| it.profile(profile))
    }

    /// An address that leads to this server from outside, as through a router. Listings and invites
    /// give it first. It can be repeated.
    pub fn advertise(mut self, address: impl Into<Address>) -> Self {
        self.advertised.push(address.into());
        self
    }

    /// Binds this address, and keeps discovery to its interface.
    pub fn bind(self, address: SocketAddr) -> Self {
        self.with(|it| it.bind(address))
    }

    /// Binds this UDP port.
    pub fn port(self, port: u16) -> Self {
        self.with(|it| it.port(port))
    }

    /// Uses this transport instead of QUIC, and with it no discovery on the local network.
    pub fn transport(self, transport: impl Transport) -> Self {
        self.with(|it| it.transport(transport))
    }

    /// Uses this transport as well.
    pub fn extra_transport(self, transport: impl Transport) -> Self {
        self.with(|it| it.extra_transport(transport))
    }

    /// Adds delay, jitter and loss.
    pub fn conditions(self, conditions: Conditions) -> Self {
        self.with(|it| it.conditions(conditions))
    }

    /// Announces the rooms here, instead of on the local network.
    pub fn discovery(self, source: impl Discovery) -> Self {
        self.with(|it| it.discovery(source))
    }

    /// Announces the rooms here as well.
    pub fn extra_discovery(self, source: impl Discovery) -> Self {
        self.with(|it| it.extra_discovery(source))
    }

    /// The most handshakes in progress (4,096), and joins a second from one address (256).
    pub fn join_limits(self, handshakes: usize, per_address_per_second: u32) -> Self {
        self.with(|it| it.join_limits(handshakes, per_address_per_second))
    }
}
