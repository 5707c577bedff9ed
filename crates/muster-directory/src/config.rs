//! How a directory is set up.

use std::fmt;
use std::net::{Ipv4Addr, SocketAddr};
use std::num::NonZeroU32;
use std::str::FromStr;
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use muster_proto::__private::directory::UnixMillis;

use crate::Error;
use crate::ProxyAddress;

/// Where listings are kept: `memory`, the default, or a `redis://` URL.
#[derive(Clone, Default)]
pub struct StoreLocation(pub(crate) Option<redis::Client>);

impl FromStr for StoreLocation {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match text.trim() {
            "memory" => Ok(Self(None)),
            url if url.starts_with("redis://") => match redis::Client::open(url) {
                Ok(client) => Ok(Self(Some(client))),
                Err(error) => Err(Error::Store(error.to_string())),
            },
            url if url.starts_with("rediss://") => Err(Error::Store(
                "TLS to Redis is not built in, so reach it through a tunnel".into(),
            )),
            _ => Err(Error::Store("this is neither".into())),
        }
    }
}

/// Leaves out the password.
impl fmt::Display for StoreLocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            None => f.write_str("memory"),
            Some(client) => write!(f, "redis://{}", client.get_connection_info().addr()),
        }
    }
}

/// Leaves out the password.
impl fmt::Debug for StoreLocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "StoreLocation({self})")
    }
}

/// The wall clock, which every copy that shares a store must roughly agree on.
#[derive(Clone)]
pub(crate) struct Clock(Arc<dyn Fn() -> SystemTime + Send + Sync>);

impl Clock {
    pub fn now(&self) -> UnixMillis {
        UnixMillis(0) + (self.0)().duration_since(UNIX_EPOCH).unwrap_or_default()
    }
}

/// The options of a [`Server`](crate::Server).
#[derive(Clone)]
#[must_use]
pub struct Config {
    pub(crate) listen: SocketAddr,
    pub(crate) store: StoreLocation,
    pub(crate) behind_proxy: bool,
    pub(crate) proxies: Vec<ProxyAddress>,
    pub(crate) rate: NonZeroU32,
    pub(crate) max_games: usize,
    pub(crate) clock: Clock,
}

impl Config {
    /// The default of [`listen`](Self::listen).
    pub const DEFAULT_LISTEN: SocketAddr =
        SocketAddr::new(std::net::IpAddr::V4(Ipv4Addr::LOCALHOST), 7780);
    /// The default of [`rate`](Self::rate).
    pub const DEFAULT_RATE: NonZeroU32 = NonZeroU32::new(100).unwrap();
    /// The default of [`max_games`](Self::max_games).
    pub const DEFAULT_MAX_GAMES: usize = 250_000;

    /// The defaults, with the store in memory.
    pub fn new() -> Self {
        Self {
            listen: Self::DEFAULT_LISTEN,
            store: StoreLocation::default(),
            behind_proxy: false,
            proxies: Vec::new(),
            rate: Self::DEFAULT_RATE,
            max_games: Self::DEFAULT_MAX_GAMES,
            clock: Clock(Arc::new(SystemTime::now)),
        }
    }

    /// Where to accept plain HTTP. Port 0 picks a free port.
    pub fn listen(mut self, address: impl Into<SocketAddr>) -> Self {
        self.listen = address.into();
        self
    }

    /// Where to keep listings.
    pub fn store(mut self, store: StoreLocation) -> Self {
        self.store = store;
        self
    }

    /// Takes a client's address from `X-Forwarded-For`. Turn it on only if nothing but the proxy
    /// can reach the directory.
    pub fn behind_proxy(mut self, on: bool) -> Self {
        self.behind_proxy = on;
        self
    }

    /// Names a proxy or a load balancer whose own address follows the client's in
    /// `X-Forwarded-For`. The client is then the last entry that is not a proxy.
    pub fn proxy(mut self, address: ProxyAddress) -> Self {
        self.proxies.push(address);
        self.behind_proxy(true)
    }

    /// Requests a second from one address, with bursts of four times as many. An address may also
    /// list this many new games a minute.
    pub fn rate(mut self, per_second: NonZeroU32) -> Self {
        self.rate = per_second;
        self
    }

    /// The most games that are listed, or remembered in case their host returns.
    pub fn max_games(mut self, games: usize) -> Self {
        self.max_games = games;
        self
    }

    /// Replaces the wall clock, so that a test need not wait for a listing to lapse.
    pub fn clock(mut self, now: impl Fn() -> SystemTime + Send + Sync + 'static) -> Self {
        self.clock = Clock(Arc::new(now));
        self
    }
}

impl fmt::Debug for Config {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("Config").field("listen", &self.listen))
            .field("store", &self.store)
            .field("behind_proxy", &self.behind_proxy)
            .field("proxies", &self.proxies)
            .field("rate", &self.rate)
            .field("max_games", &self.max_games)
            .finish_non_exhaustive()
    }
}

impl Default for Config {
    fn default() -> Self {
        Self::new()
    }
}
