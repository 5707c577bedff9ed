//! The answers that a search has had, bounded in number, and merged into one listing for each game.

use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use super::packet::MAX_ADDRESSES;
use crate::SessionId;
use crate::discovery::Listing;
use crate::transport::{Address, Time};

/// A game that has not answered for this long is gone.
pub const LIFETIME: Duration = Duration::from_secs(3);
const MAX_ANSWERS: usize = 1024;
const MAX_FROM_ONE_MACHINE: usize = 64;

/// The latest answer about one game from one socket. A host with several interfaces answers from several.
struct Answer {
    from: SocketAddr,
    heard: Time,
    listing: Listing,
}

#[derive(Default)]
pub struct AnswerTable {
    answers: Vec<Answer>,
    listings: Vec<Listing>,
    changed: bool,
}

impl AnswerTable {
    pub fn listings(&self) -> &[Listing] {
        &self.listings
    }

    pub fn add(&mut self, from: SocketAddr, mut listing: Listing, round_trip: Duration, now: Time) {
        // Keep only the sender's own IP, so that an answer cannot point players at another machine.
        let is_own = |ip: IpAddr| ip == from.ip() || (ip.is_loopback() && from.ip().is_loopback());
        (listing.addresses).retain(|address| match address.socket_addr() {
            Some(to) => is_own(to.ip()),
            None => address.scheme().is_some(),
        });
        if listing.addresses.is_empty() {
            return;
        }
        let earlier = self
            .answers
            .iter()
            .position(|it| (it.from, it.listing.session) == (from, listing.session));
        let earlier = earlier.and_then(|index| self.answers.swap_remove(index).listing.round_trip);
        let neighbours = self.answers.iter().filter(|it| it.from.ip() == from.ip());
        if self.answers.len() >= MAX_ANSWERS || neighbours.count() >= MAX_FROM_ONE_MACHINE {
            return;
        }
        // A sample includes up to a frame of waiting at each end, so low samples are taken at once
        // and high ones are smoothed.
        let eased = earlier.map_or(round_trip, |earlier| (earlier * 7 + round_trip) / 8);
        listing.round_trip = Some(round_trip.min(eased));
        self.answers.push(Answer {
            from,
            heard: now,
            listing,
        });
        self.changed = true;
    }

    pub fn remove(&mut self, from: SocketAddr, session: SessionId) {
        (self.answers).retain(|answer| (answer.from, answer.listing.session) != (from, session));
        self.changed = true;
    }

    /// Forgets old answers, and brings the listings up to date.
    pub fn refresh(&mut self, now: Time) {
        let before = self.answers.len();
        self.answers.retain(|it| now.since(it.heard) < LIFETIME);
        if !std::mem::take(&mut self.changed) && self.answers.len() == before {
            return;
        }
        // Loopback comes last, so that a guest joins from an address that the host can give to
        // others.
        let host = |it: &Answer| (it.listing.session, it.listing.fingerprint);
        (self.answers).sort_by_key(|it| (host(it), it.from.ip().is_loopback(), it.from));
        let games = self.answers.chunk_by(|a, b| host(a) == host(b));
        self.listings = games.filter_map(merge).collect();
    }
}

fn merge(answers: &[Answer]) -> Option<Listing> {
    let mut listing = answers.iter().max_by_key(|it| it.heard)?.listing.clone();
    listing.round_trip = answers.iter().filter_map(|it| it.listing.round_trip).min();
    let mut addresses: Vec<Address> = Vec::new();
    for address in answers.iter().flat_map(|it| &it.listing.addresses) {
        if !addresses.contains(address) && addresses.len() < MAX_ADDRESSES {
            addresses.push(address.clone());
        }
    }
    addresses.sort_by_key(|address| address.scheme().is_some());
    listing.addresses = addresses;
    Some(listing)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn answer(table: &mut AnswerTable, from: [u8; 4], port: u16, session: u64, claims: &[&str]) {
        let mut listing = Listing::new("game", 1, SessionId(session));
        listing.addresses = claims.iter().map(Address::new).collect();
        table.add((from, port).into(), listing, Duration::ZERO, Time::ZERO);
    }

    #[test]
    fn answers_through_several_interfaces_make_one_listing() {
        let mut table = AnswerTable::default();
        answer(
            &mut table,
            [127, 0, 0, 1],
            1,
            7,
            &["127.0.0.1:9", "relay://x"],
        );
        answer(
            &mut table,
            [10, 0, 0, 2],
            2,
            7,
            &["10.0.0.2:9", "relay://x"],
        );
        table.refresh(Time::ZERO);
        let expected = ["10.0.0.2:9", "127.0.0.1:9", "relay://x"].map(Address::new);
        assert_eq!(table.listings().len(), 1);
        assert_eq!(table.listings()[0].addresses, expected);
        table.refresh(Time::at(LIFETIME));
        assert_eq!(table.listings(), []);
    }

    #[test]
    fn an_answer_cannot_point_at_another_machine() {
        let mut table = AnswerTable::default();
        let claims = ["10.0.0.3:9", "127.0.0.1:9", "example.invalid:9"];
        answer(&mut table, [10, 0, 0, 2], 1, 7, &claims);
        table.refresh(Time::ZERO);
        assert_eq!(table.listings(), []);
    }

    #[test]
    fn one_machine_cannot_crowd_out_the_others() {
        let mut table = AnswerTable::default();
        for port in 0..5000 {
            answer(
                &mut table,
                [10, 0, 0, 2],
                port,
                port.into(),
                &["10.0.0.2:9"],
            );
        }
        answer(&mut table, [10, 0, 0, 3], 1, 9999, &["10.0.0.3:9"]);
        table.refresh(Time::ZERO);
        assert_eq!(table.listings().len(), MAX_FROM_ONE_MACHINE + 1);
    }
}
