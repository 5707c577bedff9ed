//! How often one address may ask. Each copy of a directory counts by itself.

use std::net::{IpAddr, Ipv6Addr, SocketAddr};
use std::num::NonZeroU32;

use axum::http::HeaderMap;
use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter};

use crate::Config;
use crate::refusal::Refusal;

const BURST_SECONDS: NonZeroU32 = NonZeroU32::new(4).unwrap();

/// Who a request is counted against: an IPv4 address, or an IPv6 /64, which one home has all of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Client(IpAddr);

pub struct Limits {
    behind_proxy: bool,
    requests: DefaultKeyedRateLimiter<Client>,
    games: DefaultKeyedRateLimiter<Client>,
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
            requests: RateLimiter::keyed(Quota::per_second(rate).allow_burst(burst)),
            games: RateLimiter::keyed(Quota::per_minute(rate)),
        }
    }

    pub fn client(&self, remote: SocketAddr, headers: &HeaderMap) -> Client {
        let forwarded = self.behind_proxy.then(|| forwarded_for(headers)).flatten();
        Client(match forwarded.unwrap_or(remote.ip()).to_canonical() {
            IpAddr::V6(ip) => Ipv6Addr::from_bits(ip.to_bits() >> 64 << 64).into(),
            ip => ip,
        })
    }

    pub fn admit_request(&self, client: Client) -> Result<(), Refusal> {
        (self.requests.check_key(&client)).map_err(|_| Refusal::TooOften("requests"))
    }

    pub fn admit_game(&self, client: Client) -> Result<(), Refusal> {
        (self.games.check_key(&client)).map_err(|_| Refusal::TooOften("new games"))
    }

    /// Forgets the clients that have all of their allowance again.
    pub fn tidy(&self) {
        self.requests.retain_recent();
        self.games.retain_recent();
    }
}

/// The proxy appends the address that it saw. Anything before that is the client's own word.
fn forwarded_for(headers: &HeaderMap) -> Option<IpAddr> {
    let header = headers.get_all("x-forwarded-for").iter().next_back()?;
    let last = header.as_bytes().rsplit(|byte| *byte == b',').next()?;
    let last = str::from_utf8(last).ok()?.trim();
    let with_port = || last.parse().ok().map(|address: SocketAddr| address.ip());
    last.parse().ok().or_else(with_port)
}
