//! Where a member can be dialled.

use std::net::IpAddr;

use crate::base::connection::{Address, Fingerprint};
use crate::base::room::RoomName;
use crate::schema::Replicate;

/// Where a member can be dialled, and what it will prove.
#[derive(Replicate, Clone, Debug, Default, PartialEq, Eq)]
pub struct Endpoint {
    #[net(max_len = 8)]
    addresses: Vec<Address>,
    fingerprint: Option<Fingerprint>,
    room: Option<RoomName>,
}

impl Endpoint {
    const MAX_ADDRESSES: usize = 8;
    /// Keeps every handshake packet that carries an endpoint within one datagram.
    pub(super) const MAX_BYTES: usize = 768;

    /// An endpoint with as many of `addresses`, best first, as it can carry. Each transport's
    /// first address gets its room before any transport's second.
    pub fn new(
        addresses: impl IntoIterator<Item = Address>,
        fingerprint: Option<Fingerprint>,
    ) -> Self {
        let all: Vec<Address> = addresses.into_iter().collect();
        let mut places: Vec<usize> = (0..all.len()).collect();
        places.sort_by_key(|&at| all[..at].iter().any(|it| it.scheme() == all[at].scheme()));
        let mut kept: Vec<usize> = Vec::new();
        let mut room = Self::MAX_BYTES;
        for at in places {
            let len = all[at].as_str().len();
            let fits = kept.len() < Self::MAX_ADDRESSES && len <= room.min(Address::MAX_LEN);
            if fits && !all[..at].contains(&all[at]) {
                room -= len;
                kept.push(at);
            }
        }
        kept.sort_unstable();
        Self {
            addresses: kept.into_iter().map(|at| all[at].clone()).collect(),
            fingerprint,
            room: None,
        }
    }

    /// This endpoint, for one room of a server.
    #[must_use]
    pub fn in_room(self, room: Option<RoomName>) -> Self {
        Self { room, ..self }
    }

    /// The room, if the member is one of a server's.
    pub fn room(&self) -> Option<&RoomName> {
        self.room.as_ref()
    }

    /// Best first.
    pub fn addresses(&self) -> &[Address] {
        &self.addresses
    }

    /// What the member will prove, if that is known.
    pub fn fingerprint(&self) -> Option<Fingerprint> {
        self.fingerprint
    }

    /// The first address's IP, if every address is on loopback.
    pub fn only_loopback(&self) -> Option<IpAddr> {
        let ips: Option<Vec<_>> = self.addresses.iter().map(loopback_ip).collect();
        ips?.first().copied()
    }

    /// This endpoint, led by an address at which the member was seen.
    pub(crate) fn seen_at(&self, address: &Address) -> Self {
        let addresses = std::iter::once(address).chain(&self.addresses);
        Self::new(addresses.cloned(), self.fingerprint).in_room(self.room.clone())
    }

    /// This endpoint with the addresses of `hints` too, which never displace its best ones.
    pub(crate) fn with_hints(&self, hints: &Self) -> Self {
        let best = self.addresses.iter().take(Self::MAX_ADDRESSES / 2);
        let addresses = best.chain(&hints.addresses).chain(&self.addresses);
        Self::new(addresses.cloned(), self.fingerprint).in_room(self.room.clone())
    }

    /// Whether one kind of transport could dial both.
    pub(crate) fn shares_a_transport(&self, other: &Self) -> bool {
        let schemes = || other.addresses.iter().map(Address::scheme);
        (self.addresses.iter()).any(|own| schemes().any(|it| it == own.scheme()))
    }

    /// Whether both lead to one member.
    pub(crate) fn is_same_member(&self, other: &Self) -> bool {
        let rooms = self.room().zip(other.room());
        match (self.fingerprint, other.fingerprint) {
            _ if rooms.is_some_and(|(own, theirs)| own != theirs) => false,
            (Some(own), Some(theirs)) => own == theirs,
            _ => self.addresses.iter().any(|a| other.addresses.contains(a)),
        }
    }

    /// The best address, for an error's message.
    pub(crate) fn describe(&self) -> String {
        self.addresses
            .first()
            .map(Address::to_string)
            .unwrap_or_default()
    }
}

pub(crate) fn loopback_ip(address: &Address) -> Option<IpAddr> {
    Some(address.socket_addr()?.ip()).filter(IpAddr::is_loopback)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_member_on_a_relay_alone_shares_a_transport_only_with_those_that_have_one() {
        let at = |addresses: &[&str]| Endpoint::new(addresses.iter().map(Address::new), None);
        let browser = at(&["iroh://key"]);
        assert!(!browser.shares_a_transport(&at(&["10.0.0.1:7", "webtransport://10.0.0.1:8/a.b"])));
        assert!(browser.shares_a_transport(&at(&["10.0.0.1:7", "iroh://other"])));
        assert!(at(&["10.0.0.1:7"]).shares_a_transport(&at(&["name:7"])));
    }

    #[test]
    fn many_interfaces_do_not_crowd_out_another_transport() {
        let native = (1..20).map(|n| Address::new(format!("10.0.0.{n}:7777")));
        let endpoint = Endpoint::new(native.chain(["iroh://key".into()]), None);
        let kept: Vec<_> = endpoint.addresses().iter().map(Address::as_str).collect();
        assert_eq!(kept[6..], ["10.0.0.7:7777", "iroh://key"]);
    }
}
