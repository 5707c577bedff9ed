//! The host's side: answers queries on one address of one interface.

use std::collections::VecDeque;
use std::io;
use std::net::{SocketAddr, UdpSocket};
use std::time::Duration;

use super::packet::{CodeProof, Nonce, Packet};
use super::sockets;
use crate::SessionId;
use crate::discovery::{JoinCode, Listing};
use crate::platform::interfaces::Interface;
use crate::transport::{Address, Time};

/// The most answers in a second: enough for hundreds of searchers, too few to amplify a flood.
const MAX_ANSWERS: u32 = 1000;
/// How many recent searchers are told when the game ends.
const MAX_RECENT_QUERIES: usize = 64;

pub struct Announcer {
    pub interface: Interface,
    unicast: UdpSocket,
    listeners: Vec<UdpSocket>,
    recent_queries: VecDeque<(SocketAddr, Nonce)>,
    session: SessionId,
    answers: u32,
    second_began: Time,
}

/// Whether a game at these addresses can be reached through `interface`.
pub fn serves(interface: &Interface, addresses: &[Address]) -> bool {
    let mut ips = addresses.iter().filter_map(Address::socket_addr).peekable();
    let only_other_transports = ips.peek().is_none() && !addresses.is_empty();
    only_other_transports || ips.any(|address| interface.owns(address.ip()))
}

impl Announcer {
    pub fn open(interface: &Interface) -> io::Result<Self> {
        let mut listeners: Vec<_> = sockets::query_targets(interface)
            .map(|target| sockets::open_listener(interface, target))
            .collect();
        if listeners.iter().any(Result::is_ok) {
            listeners.retain(Result::is_ok);
        }
        Ok(Self {
            interface: interface.clone(),
            unicast: sockets::open_unicast(interface)?,
            listeners: listeners.into_iter().collect::<io::Result<_>>()?,
            recent_queries: VecDeque::new(),
            session: SessionId::default(),
            answers: 0,
            second_began: Time::ZERO,
        })
    }

    pub fn answer(&mut self, listing: &Listing, now: Time, buffer: &mut Vec<u8>) {
        if listing.session != self.session {
            self.say_goodbye();
            self.session = listing.session;
        }
        if now.since(self.second_began) >= Duration::from_secs(1) {
            (self.answers, self.second_began) = (0, now);
        }
        for socket in &self.listeners {
            sockets::drain(socket, &self.interface, buffer, |from, nonce, packet| {
                let Packet::Query(proof) = packet else { return };
                let expected = || CodeProof::new(JoinCode::of(listing.session), nonce, from);
                let is_hidden = listing.unlisted && proof.is_none_or(|proof| proof != expected());
                let repeated = self.recent_queries.contains(&(from, nonce));
                if is_hidden || repeated || self.answers >= MAX_ANSWERS {
                    return;
                }
                self.answers += 1;
                self.recent_queries
                    .retain(|(searcher, _)| *searcher != from);
                self.recent_queries.truncate(MAX_RECENT_QUERIES - 1);
                self.recent_queries.push_front((from, nonce));

                let (mut listing, mut bytes) = (Box::new(listing.clone()), Vec::new());
                let here = |ip: SocketAddr| self.interface.owns(ip.ip());
                (listing.addresses).retain(|address| address.socket_addr().is_none_or(here));
                Packet::Answer(listing).write(nonce, &mut bytes);
                let _ = sockets::send(&self.unicast, &bytes, from);
            });
        }
    }

    fn say_goodbye(&mut self) {
        let mut bytes = Vec::new();
        for (searcher, nonce) in self.recent_queries.drain(..) {
            Packet::Goodbye(self.session).write(nonce, &mut bytes);
            let _ = sockets::send(&self.unicast, &bytes, searcher);
        }
    }
}

impl Drop for Announcer {
    fn drop(&mut self) {
        self.say_goodbye();
    }
}
