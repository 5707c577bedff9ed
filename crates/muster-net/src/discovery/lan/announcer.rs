//! The host's side: answers queries on one address of one interface.

use std::cmp::Reverse;
use std::collections::VecDeque;
use std::io;
use std::net::{SocketAddr, UdpSocket};
use std::time::Duration;

use super::board::Board;
use super::packet::{CodeProof, Nonce, Packet};
use super::sockets;
use crate::SessionId;
use crate::discovery::{JoinCode, Listing};
use crate::platform::interfaces::Interface;
use crate::transport::{Address, Time};

/// The most answers in a second: enough for hundreds of searchers, too few to amplify a flood.
const MAX_ANSWERS: u32 = 1000;
/// The most of a server's rooms that one query is told of, and the same once half of a second's
/// answers are spent.
const MAX_ROOMS: [usize; 2] = [32, 4];
/// How many recent searchers are told when the game ends.
const MAX_RECENT_QUERIES: usize = 64;

pub struct Announcer {
    pub interface: Interface,
    unicast: UdpSocket,
    listeners: Vec<UdpSocket>,
    recent_queries: VecDeque<(SocketAddr, Nonce)>,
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
            answers: 0,
            second_began: Time::ZERO,
        })
    }

    pub fn answer(&mut self, board: &Board, now: Time, buffer: &mut Vec<u8>) {
        if now.since(self.second_began) >= Duration::from_secs(1) {
            (self.answers, self.second_began) = (0, now);
        }
        for socket in &self.listeners {
            sockets::drain(socket, &self.interface, buffer, |from, nonce, packet| {
                let Packet::Query(proof) = packet else { return };
                if self.recent_queries.contains(&(from, nonce)) || self.answers >= MAX_ANSWERS {
                    return;
                }
                let is_named = |it: &Listing| {
                    proof.is_some_and(|proof| {
                        proof == CodeProof::new(JoinCode::of(it.session), nonce, from)
                    })
                };
                let mut shown = best_first(board, is_named);
                shown.truncate(MAX_ROOMS[usize::from(self.answers >= MAX_ANSWERS / 2)]);
                // A query that finds nothing has still cost a look at each room.
                self.answers += shown.len().max(board.listings.len() / MAX_ROOMS[0]) as u32;
                if shown.is_empty() {
                    return;
                }
                self.recent_queries
                    .retain(|(searcher, _)| *searcher != from);
                self.recent_queries.truncate(MAX_RECENT_QUERIES - 1);
                self.recent_queries.push_front((from, nonce));
                for listing in shown {
                    let (mut listing, mut bytes) = (Box::new(listing.clone()), Vec::new());
                    let here = |ip: SocketAddr| self.interface.owns(ip.ip());
                    (listing.addresses).retain(|address| address.socket_addr().is_none_or(here));
                    Packet::Answer(listing).write(nonce, &mut bytes);
                    let _ = sockets::send(&self.unicast, &bytes, from);
                }
            });
        }
    }

    /// Tells recent searchers that a game has gone.
    pub fn say_goodbye(&self, session: SessionId) {
        let mut bytes = Vec::new();
        for &(searcher, nonce) in &self.recent_queries {
            Packet::Goodbye(session).write(nonce, &mut bytes);
            let _ = sockets::send(&self.unicast, &bytes, searcher);
        }
    }
}

/// The game that a query names, or else those that are not unlisted, the best for a newcomer first.
fn best_first(board: &Board, is_named: impl Fn(&Listing) -> bool) -> Vec<&Listing> {
    if let Some(named) = board.listings.values().find(|it| is_named(it)) {
        return vec![named];
    }
    let mut listed = Vec::from_iter(board.listings.values().filter(|it| !it.unlisted));
    listed.sort_by_key(|it| {
        (
            it.parties.is_empty(),
            it.free_seats == 0,
            Reverse(it.players),
        )
    });
    listed
}
