//! How often one address may ask. Each copy of a directory counts by itself.

use std::net::SocketAddr;
use std::num::NonZeroU32;
use std::sync::Once;

use axum::http::HeaderMap;
use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter};

use crate::Config;
use crate::proxy::{Forwarded, ProxyAddress, forwarded_for};
use crate::refusal::Refusal;
use crate::service::Origin;

const PROXY_HEADERS: [&str; 4] = ["x-forwarded-for", "forwarded", "x-real-ip", "via"];
const BURST_SECONDS: NonZeroU32 = NonZeroU32::new(4).unwrap();

/// Who sent a request.
#[derive(Clone, Copy, Debug)]
pub struct Client {
    /// What the request is counted against.
    address: Origin,
    /// Whether that may be a proxy's address, which strangers share.
    is_proxy: bool,
}

impl Client {
    pub fn origin(self) -> Option<Origin> {
        (!self.is_proxy).then_some(self.address)
    }
}

pub struct Limits {
    behind_proxy: bool,
    proxies: Vec<ProxyAddress>,
    warning: Once,
    requests: DefaultKeyedRateLimiter<Origin>,
    games: DefaultKeyedRateLimiter<Origin>,
}

impl Limits {
    pub fn new(config: &Config) -> Self {
        // A quota needs at least a nanosecond for each request.
        let rate = config
            .rate
            .min(const { NonZeroU32::new(1_000_000_000).unwrap() });
        let burst = rate.saturating_mul(BURST_SECONDS);
        Self {
            behind_proxy: config.behind_proxy,
            proxies: config.proxies.clone(),
            warning: Once::new(),
            requests: RateLimiter::keyed(Quota::per_second(rate).allow_burst(burst)),
            games: RateLimiter::keyed(Quota::per_minute(rate)),
        }
    }

    pub fn client(&self, remote: SocketAddr, headers: &HeaderMap) -> Client {
        let forwarded = self
            .behind_proxy
            .then(|| forwarded_for(headers, &self.proxies));
        let names_proxy = PROXY_HEADERS.iter().any(|name| headers.contains_key(*name));
        let (ip, is_proxy) = match forwarded.flatten() {
            Some(Forwarded::Client(ip)) => (ip, false),
            Some(Forwarded::Unsure(ip)) => {
                self.warning.call_once(|| {
                    tracing::warn!(%ip, "X-Forwarded-For has several entries: if this last one is a load balancer, name it with --proxy");
                });
                (ip, true)
            }
            None => (remote.ip(), self.behind_proxy || names_proxy),
        };
        Client {
            address: Origin::of(ip),
            is_proxy,
        }
    }

    pub fn admit_request(&self, client: Client) -> Result<(), Refusal> {
        (self.requests.check_key(&client.address)).map_err(|_| Refusal::TooOften("requests"))
    }

    pub fn admit_game(&self, client: Client) -> Result<(), Refusal> {
        (self.games.check_key(&client.address)).map_err(|_| Refusal::TooOften("new games"))
    }

    /// Forgets the clients whose quota is full again.
    pub fn tidy(&self) {
        self.requests.retain_recent();
        self.games.retain_recent();
    }
}
