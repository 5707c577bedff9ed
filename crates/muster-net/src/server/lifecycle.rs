//! Opens rooms, closes those that are no longer needed, and opens again those that have failed.

use std::time::Duration;

use super::channel::{Channel, RoomDiscovery, RoomTransport};
use super::room::{End, Order, Runner};
use super::slot::{Origin, RoomId, Slot, State};
use super::{Room, Server, ServerError, Stage, lock};
use crate::transport::Time;
use crate::{Refusal, RoomName, Settings};

/// A room whose frame has run for this long is offered to nobody until that ends.
const STUCK_AFTER: Duration = Duration::from_secs(3);
/// How long a room has to deliver its last messages. After twice as long, even a frame is not waited for.
const CLOSING_TIME: Duration = Duration::from_secs(10);

impl<R: Room> Server<R> {
    /// A room that opens in its first frame, with the channel to it.
    fn new_runner(&mut self, name: &RoomName, origin: Origin) -> (Box<Runner<R>>, Channel) {
        let (channel, mut seed) = (Channel::default(), [0; 32]);
        lock(&channel).location = self.location.clone();
        self.transport.random(&mut seed);
        let discovery = RoomDiscovery {
            channel: channel.clone(),
            is_unlisted: origin == Origin::Demand || self.sources.want_unlisted(),
        };
        let mut settings = (Settings::new().secret(self.secret.room_secret(name)))
            .transport(RoomTransport::new(channel.clone(), &seed))
            .discovery(discovery)
            .name(name.as_str());
        settings.network.room = Some(name.clone());
        settings.config.session.lobby.session = Some(self.secret.room_session(name));
        settings.config.session.handshake = self.handshake;
        (
            Runner::new(name.clone(), self.opener.clone(), settings).into(),
            channel,
        )
    }

    pub(super) fn add_room(
        &mut self,
        name: RoomName,
        origin: Origin,
        now: Time,
    ) -> Result<RoomId, ServerError> {
        match self.policy.max_rooms {
            _ if self.stage != Stage::Serving => return Err(ServerError::ShuttingDown),
            _ if self.rooms.named(&name).is_some() => return Err(ServerError::AlreadyOpen(name)),
            limit if self.rooms.len() >= limit => return Err(ServerError::TooManyRooms { limit }),
            _ => {}
        }
        let (runner, channel) = self.new_runner(&name, origin);
        let id = self.rooms.insert(Slot {
            name,
            origin,
            state: State::Ready(runner),
            channel,
            listing: self.sources.for_a_room(),
            report: None,
            autosave: None,
            orders: Vec::new(),
            connections: Default::default(),
            promises: Default::default(),
            due: None,
            clock: Default::default(),
            empty_since: Some(now),
            visited: now,
            touched: now,
            was_used: false,
            is_unsaved: false,
            closing_since: None,
            is_stuck: false,
            backoff: Default::default(),
        });
        self.rooms.wake(id, now);
        Ok(id)
    }

    pub(super) fn order(&mut self, id: RoomId, order: Order, now: Time) {
        self.rooms[id].orders.push(order);
        self.rooms.wake(id, now);
    }

    /// Has a room carry out `last_order`, and not open again.
    pub(super) fn close_room(&mut self, id: RoomId, last_order: Order, now: Time) {
        if matches!(self.rooms[id].state, State::Down(_)) {
            self.remove_room(id);
        } else if self.rooms[id].closing_since.is_none() {
            self.rooms[id].closing_since = Some(now);
            self.order(id, last_order, now);
        }
    }

    pub(super) fn remove_room(&mut self, id: RoomId) {
        self.router.disconnect(id, &mut self.rooms);
        self.running.retain(|it| *it != id);
        self.rooms.remove(id);
        self.rooms.release(id);
    }

    /// Deals with a room that has been dropped.
    pub(super) fn end_room(&mut self, id: RoomId, end: End, now: Time) {
        self.router.disconnect(id, &mut self.rooms);
        let slot = &mut self.rooms[id];
        let (name, had_opened) = (slot.name.clone(), slot.report.take().is_some());
        let room = name.as_str();
        let reopens = match &end {
            End::Closed => {
                tracing::info!(room, "closed");
                if slot.was_used {
                    slot.backoff.reset();
                }
                slot.origin == Origin::Program
            }
            End::NotOpened(cause) => {
                tracing::warn!(room, cause, "a room did not open");
                slot.origin != Origin::Demand
            }
            End::Panicked(cause) => {
                tracing::error!(room, cause, "a room panicked");
                self.metrics.panics.inc();
                slot.origin != Origin::Demand || had_opened
            }
        };
        if reopens && slot.closing_since.is_none() && self.stage == Stage::Serving {
            slot.listing.set(None);
            slot.orders.clear();
            slot.empty_since.get_or_insert(now);
            (slot.was_used, slot.is_stuck) = (false, false);
            slot.state = State::Down(slot.backoff.next(now));
            return;
        }
        self.remove_room(id);
        if !had_opened {
            let wants_it = |it: &super::router::Arrival| {
                it.hello
                    .as_ref()
                    .is_some_and(|it| it.0.room.as_ref() == Some(&name))
            };
            let waiting = self.router.arrivals.iter().filter(|it| wants_it(it.1));
            for connection in Vec::from_iter(waiting.map(|it| *it.0)) {
                self.metrics.refusals.inc();
                self.router.refuse(connection, Refusal::NoSuchRoom);
            }
        }
    }

    /// Does what is due for each room other than its frame.
    pub(super) fn review_rooms(&mut self, now: Time) {
        let mut spare = self.rooms.iter().filter(|it| it.1.is_spare()).count();
        for id in self.rooms.ids().into_iter().rev() {
            let slot = &self.rooms[id];
            let is_deserted =
                now.since(slot.visited) >= self.policy.close_after && slot.connections.is_empty();
            let is_unneeded = match self.stage {
                Stage::Serving => {
                    let is_long_empty = slot
                        .empty_since
                        .is_some_and(|it| now.since(it) >= self.policy.close_after);
                    let is_kept = slot.origin == Origin::Program
                        || slot.is_spare() && spare <= self.policy.spare_rooms;
                    // One that is opening is left for the guests that wait for it.
                    let is_opening = slot.report.is_none() && !matches!(slot.state, State::Down(_));
                    is_long_empty && !is_kept && !is_opening
                }
                _ => slot.is_empty() || is_deserted,
            };
            if is_unneeded && slot.closing_since.is_none() {
                spare -= usize::from(slot.is_spare());
                self.close_room(id, Order::Leave, now);
            } else {
                self.watch_room(id, now);
            }
        }
        while self.stage == Stage::Serving
            && spare < self.policy.spare_rooms
            && self.add_spare_room(now)
        {
            spare += 1;
        }
    }

    fn watch_room(&mut self, id: RoomId, now: Time) {
        let slot = &mut self.rooms[id];
        let closing_for = slot.closing_since.map(|it| now.since(it));
        match slot.state {
            State::Down(until) if now >= until => {
                let (name, origin) = (slot.name.clone(), slot.origin);
                let (runner, channel) = self.new_runner(&name, origin);
                let slot = &mut self.rooms[id];
                (slot.state, slot.channel, slot.due) = (State::Ready(runner), channel, None);
                self.rooms.wake(id, now);
            }
            State::Running(_) if closing_for >= Some(2 * CLOSING_TIME) => {
                tracing::error!(
                    room = slot.name.as_str(),
                    "a room's frame never ended, so it was not saved"
                );
                self.router.disconnect(id, &mut self.rooms);
                self.running.retain(|it| *it != id);
                self.rooms.remove(id);
            }
            State::Running(since) if now.since(since) >= STUCK_AFTER && !slot.is_stuck => {
                tracing::warn!(
                    room = slot.name.as_str(),
                    "a room has been in one frame for {STUCK_AFTER:?}"
                );
                slot.is_stuck = true;
                slot.listing.show(false);
            }
            _ if closing_for >= Some(CLOSING_TIME) && slot.orders.is_empty() => {
                self.order(id, Order::Drop, now)
            }
            _ => {}
        }
    }
}
