//! Counts the seats of guests who have been sent to a room and have yet to be seated there.

use std::collections::BTreeMap;

use muster_proto::__private::RoomRequest;

use super::room::Report;
use crate::PlayerKey;
use crate::transport::ConnectionId;

/// The seats that one guest will take, with the rest of its party.
#[derive(Clone, Copy)]
pub(super) struct Promise {
    key: PlayerKey,
    seats: usize,
    is_party: bool,
}

impl Promise {
    pub fn to(request: &RoomRequest) -> Self {
        Self {
            key: request.key,
            seats: request.seats,
            is_party: request.party.is_some(),
        }
    }
}

/// The open promises of one room.
#[derive(Default)]
pub(super) struct Promises(BTreeMap<ConnectionId, Promise>);

impl Promises {
    pub fn add(&mut self, connection: ConnectionId, promise: Promise) {
        self.0.insert(connection, promise);
    }

    pub fn withdraw(&mut self, connection: ConnectionId) {
        self.0.remove(&connection);
    }

    /// Forgets those whose seats `report` counts already.
    pub fn forget_kept(&mut self, report: &Report) {
        self.0.retain(|_, it| !report.keys.contains(&it.key));
    }

    pub fn seats(&self) -> usize {
        self.0.values().map(|it| it.seats).sum()
    }

    /// Whether the room can keep all of these and one more, in whatever order their guests come.
    pub fn can_add(&self, promise: Promise, report: &Report) -> bool {
        let all = || self.0.values().chain([&promise]);
        if self.seats() + promise.seats > report.free_seats {
            return false;
        }
        let largest_party = all().filter(|it| it.is_party).map(|it| it.seats).max();
        // With one team or none, any free seat will do.
        let Some(largest_party) = largest_party.filter(|_| report.free_in_teams.len() > 1) else {
            return true;
        };
        // Each party, and each player outside one, joins the smallest team. So each spoils at most
        // one of the places in which the largest party would fit.
        let free = report.free_in_teams.iter();
        let places: usize = free.map(|it| it / largest_party.max(1)).sum();
        let groups = all().map(|it| if it.is_party { 1 } else { it.seats });
        groups.sum::<usize>() <= places
    }
}
