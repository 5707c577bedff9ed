//! Finds a request's client among the addresses that proxies have written down.

use std::net::{IpAddr, SocketAddr};
use std::str::FromStr;

use axum::http::HeaderMap;
use ipnet::IpNet;

/// The address of a proxy, such as `203.0.113.7`, or a range of them, such as `10.0.0.0/8`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ProxyAddress(IpNet);

/// Text that is not a [`ProxyAddress`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a proxy is an IP address, such as 203.0.113.7, or a range, such as 10.0.0.0/8")]
#[non_exhaustive]
pub struct ProxyAddressError;

impl FromStr for ProxyAddress {
    type Err = ProxyAddressError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let single = text
            .trim()
            .parse::<IpAddr>()
            .map(|ip| ip.to_canonical().into());
        (single.or_else(|_| text.trim().parse()).map(Self)).map_err(|_| ProxyAddressError)
    }
}

/// What `X-Forwarded-For` says of the client.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Forwarded {
    Client(IpAddr),
    /// The last of several entries, when no proxy has been named. It is the client if that wrote the
    /// others itself, and otherwise a load balancer that everyone shares.
    Unsure(IpAddr),
}

/// Each proxy appends the address that it saw. What lies before the client's is its own word.
pub(crate) fn forwarded_for(headers: &HeaderMap, proxies: &[ProxyAddress]) -> Option<Forwarded> {
    let lines = headers.get_all("x-forwarded-for").iter().rev();
    let mut entries =
        (lines.flat_map(|line| line.as_bytes().rsplit(|byte| *byte == b','))).map(parse);
    let is_proxy = |ip: IpAddr| proxies.iter().any(|it| it.0.contains(&ip));
    let client = entries.find(|entry| !entry.is_some_and(is_proxy))??;
    Some(match proxies.is_empty() && entries.next().is_some() {
        true => Forwarded::Unsure(client),
        false => Forwarded::Client(client),
    })
}

fn parse(entry: &[u8]) -> Option<IpAddr> {
    let text = str::from_utf8(entry).ok()?.trim();
    let with_port = || text.parse().ok().map(|address: SocketAddr| address.ip());
    Some(text.parse().ok().or_else(with_port)?.to_canonical())
}
