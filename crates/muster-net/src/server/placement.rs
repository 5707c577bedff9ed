//! Decides which room a new connection goes to.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::mem;
use std::time::Duration;

use muster_proto::__private::RoomRequest;

use super::promises::Promise;
use super::slot::{Origin, RoomId, Slot};
use super::{Room, Server, Stage};
use crate::transport::Time;
use crate::{PartyTag, Refusal, RoomName};

const SPARE_PREFIX: &str = "room-";
/// A little longer than a room waits for the rest of a party.
const PARTY_MEMORY: Duration = Duration::from_secs(40);

/// The room that each party which named none has lately been sent to.
#[derive(Default)]
pub(super) struct PartyRooms(BTreeMap<PartyTag, (RoomName, Time)>);

impl PartyRooms {
    pub fn forget_old(&mut self, now: Time) {
        self.0.retain(|_, (_, at)| now.since(*at) < PARTY_MEMORY);
    }
}

enum Placement {
    /// With the seats to count as taken meanwhile.
    In(RoomId, Option<Promise>),
    /// The room that it needs is opening, or cannot take it just now.
    Later,
    Refused(Refusal),
}

fn is_spare_name(name: &RoomName) -> bool {
    (name.as_str().strip_prefix(SPARE_PREFIX)).is_some_and(|it| it.parse::<u32>().is_ok())
}

/// The seats that a newcomer can count on.
fn seats_left<R>(slot: &Slot<R>) -> usize {
    slot.report
        .as_ref()
        .map_or(0, |it| it.free_seats.saturating_sub(slot.promises.seats()))
}

impl<R: Room> Server<R> {
    /// Finds a room for each connection that has said hello.
    pub(super) fn place_arrivals(&mut self, now: Time) {
        for connection in mem::take(&mut self.router.greeted) {
            let Some((request, address)) = (self.router.arrivals.get(&connection))
                .and_then(|it| Some((it.hello.as_ref()?.0.clone(), it.address.clone())))
            else {
                continue;
            };
            let placement = match &request.room {
                Some(name) => self.place_in(name, &request, now),
                None => self.place_anywhere(&request, now),
            };
            match placement {
                Placement::In(id, promise) => {
                    self.router
                        .assign(connection, (id, promise), &mut self.rooms, now)
                }
                Placement::Later => {}
                Placement::Refused(reason) => {
                    let room = request.room.as_ref().map(RoomName::as_str);
                    tracing::info!(room, %address, %reason, "refused");
                    self.metrics.refusals.inc();
                    self.router.refuse(connection, reason);
                }
            }
        }
    }

    /// Looks again at the connections that wait, because a room has opened.
    pub(super) fn reconsider_arrivals(&mut self) {
        let waiting = self
            .router
            .arrivals
            .iter()
            .filter(|it| it.1.hello.is_some());
        self.router.greeted = waiting.map(|it| *it.0).collect();
    }

    fn place_in(&mut self, name: &RoomName, request: &RoomRequest, now: Time) -> Placement {
        let origin = match self.rooms.named(name).map(|id| (id, &self.rooms[id])) {
            Some((id, slot)) if slot.takes_connections() && slot.report.is_some() => {
                return Placement::In(id, None);
            }
            Some(_) => return Placement::Later,
            None if self.stage == Stage::Restarting => return Placement::Later,
            None if self.stage != Stage::Serving => return Placement::Refused(Refusal::Closed),
            // Its room was open before a restart.
            None if request.resumes && self.policy.spare_rooms > 0 && is_spare_name(name) => {
                Origin::Spare
            }
            None if self.policy.on_demand => Origin::Demand,
            None => return Placement::Refused(Refusal::NoSuchRoom),
        };
        match self.add_room(name.clone(), origin, now) {
            Ok(_) => Placement::Later,
            Err(_) => Placement::Refused(Refusal::TooManyRooms),
        }
    }

    /// The room that has a seat for its key, or its party, or else the fullest that it fits in.
    fn place_anywhere(&mut self, request: &RoomRequest, now: Time) -> Placement {
        let knows = |it: &Slot<R>| {
            it.report
                .as_ref()
                .is_some_and(|it| it.keys.contains(&request.key))
        };
        let own = self
            .rooms
            .iter()
            .filter(|it| knows(it.1))
            .max_by_key(|it| it.1.visited);
        let of_party = request
            .party
            .and_then(|tag| self.rooms.named(&self.party_rooms.0.get(&tag)?.0));
        if let Some(id) = own
            .map(|it| it.0)
            .or(of_party)
            .filter(|&id| self.rooms[id].takes_connections())
        {
            return Placement::In(id, None);
        }
        match self.stage {
            Stage::Serving => {}
            Stage::Restarting => return Placement::Later,
            Stage::Draining(_) | Stage::Stopping => return Placement::Refused(Refusal::Closed),
        }
        let public = || {
            self.rooms
                .iter()
                .filter(|it| it.1.is_public() && it.1.report.is_some())
        };
        let promise = Promise::to(request);
        let fits = |it: &Slot<R>| {
            it.report.as_ref().is_some_and(|report| {
                report.has_password == request.has_password && it.promises.can_add(promise, report)
            })
        };
        let taken = |it: &Slot<R>| it.players() + it.promises.seats();
        let fullest = (public().filter(|it| fits(it.1)))
            .min_by_key(|(_, it)| (Reverse(taken(it)), seats_left(it)));
        // If a room that nobody has used will not have it, no other would. That room says why.
        let unused = || public().find(|(_, it)| !it.was_used && it.promises.seats() == 0);
        if let Some((id, slot)) = fullest.or_else(unused) {
            (self.party_rooms.0).extend(request.party.map(|tag| (tag, (slot.name.clone(), now))));
            return Placement::In(id, Some(promise));
        }
        let is_opening = |it: &Slot<R>| it.origin != Origin::Demand && it.report.is_none();
        if self.rooms.iter().any(|it| is_opening(it.1))
            || self.policy.spare_rooms > 0 && self.add_spare_room(now)
        {
            return Placement::Later;
        }
        let public = || self.rooms.iter().filter(|it| it.1.is_public());
        match public().max_by_key(|it| (seats_left(it.1), it.1.promises.seats())) {
            // Seats that were promised may yet come free, and otherwise the room says what is wrong.
            Some((_, slot)) if slot.promises.seats() > 0 => Placement::Later,
            Some((id, slot)) if seats_left(slot) >= request.seats => {
                Placement::In(id, Some(promise))
            }
            Some(_) => Placement::Refused(Refusal::Full),
            None => Placement::Refused(Refusal::NoSuchRoom),
        }
    }

    /// Tells whether there was a place for one.
    pub(super) fn add_spare_room(&mut self, now: Time) -> bool {
        if self.rooms.len() >= self.policy.max_rooms {
            return false;
        }
        let mut names = (1..).filter_map(|number| format!("{SPARE_PREFIX}{number}").parse().ok());
        let name = names.find(|name| self.rooms.named(name).is_none());
        name.is_some_and(|name| self.add_room(name, Origin::Spare, now).is_ok())
    }
}
