//! Moves datagrams between the transport and the rooms. A connection belongs to one room for good,
//! and no other room can send on it or close it.

use std::collections::{BTreeMap, HashMap};
use std::mem;
use std::time::Duration;

use muster_proto::__private::RoomRequest;

use super::channel::Outbound;
use super::lock;
use super::promises::Promise;
use super::slot::RoomId;
use super::table::RoomTable;
use crate::Refusal;
use crate::transport::{Address, ChannelBinding, ConnectionId, Time, Transport, TransportEvent};

/// A connection that has reached no room in this time is closed.
const ARRIVAL_TIMEOUT: Duration = Duration::from_secs(10);
/// The longest that a seated guest's datagram waits for a room whose ticks are far apart.
const LONGEST_UNREAD: Duration = Duration::from_millis(34);

/// A connection that has no room yet.
pub(super) struct Arrival {
    pub address: Address,
    binding: ChannelBinding,
    since: Time,
    /// Its last hello, as it was read and as it came.
    pub hello: Option<(RoomRequest, Vec<u8>)>,
    /// A final answer, which is repeated.
    refusal: Option<Vec<u8>>,
}

#[derive(Default)]
pub(super) struct Router {
    routes: HashMap<ConnectionId, RoomId>,
    pub arrivals: BTreeMap<ConnectionId, Arrival>,
    /// The arrivals that have said hello since they were last looked at.
    pub greeted: Vec<ConnectionId>,
    /// The server's own answers and closes, and the buffer that a room's are swapped into.
    own: Outbound,
    spare: Outbound,
    /// Datagrams thrown away: from arrivals that made no sense, or for a room that had too many.
    pub dropped: u64,
}

impl Router {
    pub fn connections(&self) -> usize {
        self.routes.len() + self.arrivals.len()
    }

    pub fn receive<R>(
        &mut self,
        transport: &mut dyn Transport,
        rooms: &mut RoomTable<R>,
        now: Time,
    ) {
        transport.receive(&mut |mut event| {
            let connection = *event.connection_mut();
            let Some(&id) = self.routes.get(&connection) else {
                return self.receive_from_arrival(event, now);
            };
            let slot = &mut rooms[id];
            let mut channel = lock(&slot.channel);
            let is_full = channel.inbound.memory() >= slot.inbound_limit();
            let mut wait = Duration::ZERO;
            match event.without_datagram() {
                Ok(closed @ TransportEvent::Closed { .. }) => {
                    channel.inbound.push(closed.into());
                    slot.promises.withdraw(connection);
                    slot.connections.remove(&connection);
                    self.routes.remove(&connection);
                }
                _ if is_full => self.dropped += 1,
                Ok(event) => channel.inbound.push(event.into()),
                Err(bytes) => {
                    channel.inbound.push_datagram(connection, bytes);
                    if RoomRequest::is_seated(bytes) {
                        wait = LONGEST_UNREAD;
                    }
                }
            }
            drop(channel);
            rooms.wake(id, now + wait);
        });
    }

    fn receive_from_arrival(&mut self, event: TransportEvent<'_>, now: Time) {
        match event {
            TransportEvent::Connected {
                connection,
                address,
                binding,
                ..
            } => {
                let arrival = Arrival {
                    address,
                    binding,
                    since: now,
                    hello: None,
                    refusal: None,
                };
                self.arrivals.insert(connection, arrival);
            }
            TransportEvent::Datagram { connection, bytes }
                if let Some(arrival) = self.arrivals.get_mut(&connection) =>
            {
                match (RoomRequest::read(bytes), &arrival.refusal) {
                    (Ok(_), Some(refusal)) => self.own.push_datagram(connection, refusal),
                    (Ok(request), None) => {
                        arrival.hello = Some((request, bytes.to_vec()));
                        self.greeted.push(connection);
                    }
                    (Err(Some(answer)), _) => self.own.push_datagram(connection, &answer),
                    (Err(None), _) => self.dropped += 1,
                }
            }
            TransportEvent::Moved {
                connection,
                address,
            } if let Some(arrival) = self.arrivals.get_mut(&connection) => {
                arrival.address = address;
            }
            TransportEvent::Closed { connection, .. } => _ = self.arrivals.remove(&connection),
            _ => {}
        }
    }

    /// Gives an arrival and its hello to a room.
    pub fn assign<R>(
        &mut self,
        connection: ConnectionId,
        (room, promise): (RoomId, Option<Promise>),
        rooms: &mut RoomTable<R>,
        now: Time,
    ) {
        let Some(Arrival {
            address,
            binding,
            hello: Some((_, hello)),
            ..
        }) = self.arrivals.remove(&connection)
        else {
            return;
        };
        self.routes.insert(connection, room);
        let slot = &mut rooms[room];
        slot.connections.insert(connection);
        (slot.empty_since, slot.is_unsaved) = (None, true);
        if let Some(promise) = promise {
            slot.promises.add(connection, promise);
        }
        let mut channel = lock(&slot.channel);
        channel.inbound.push(Box::new(TransportEvent::Connected {
            connection,
            address,
            binding,
            fingerprint: None,
        }));
        channel.inbound.push_datagram(connection, &hello);
        drop(channel);
        rooms.wake(room, now);
    }

    pub fn refuse(&mut self, connection: ConnectionId, refusal: Refusal) {
        if let Some(arrival) = self.arrivals.get_mut(&connection) {
            arrival.hello = None;
            self.own.push_datagram(
                connection,
                arrival.refusal.insert(RoomRequest::refusal(refusal)),
            );
        }
    }

    pub fn close_stale_arrivals(&mut self, now: Time) {
        for (connection, _) in self
            .arrivals
            .extract_if(.., |_, it| now.since(it.since) >= ARRIVAL_TIMEOUT)
        {
            self.own.push(connection);
        }
    }

    /// Closes every connection of a room. Its guests dial again.
    pub fn disconnect<R>(&mut self, id: RoomId, rooms: &mut RoomTable<R>) {
        rooms[id].promises = Default::default();
        for connection in mem::take(&mut rooms[id].connections) {
            self.routes.remove(&connection);
            self.own.push(connection);
        }
    }

    /// Queues what a room has sent so far.
    pub fn send_from<R>(
        &mut self,
        id: RoomId,
        rooms: &mut RoomTable<R>,
        transport: &mut dyn Transport,
    ) {
        let slot = &mut rooms[id];
        mem::swap(&mut self.spare, &mut lock(&slot.channel).outbound);
        self.spare.drain(|item| match item {
            Ok((connection, bytes)) if slot.connections.contains(&connection) => {
                transport.send(connection, bytes)
            }
            Err(connection) if slot.connections.remove(&connection) => {
                slot.promises.withdraw(connection);
                self.routes.remove(&connection);
                transport.close(connection);
            }
            _ => {}
        });
    }

    pub fn flush(&mut self, transport: &mut dyn Transport) {
        self.own.drain(|item| match item {
            Ok((connection, bytes)) => transport.send(connection, bytes),
            Err(connection) => transport.close(connection),
        });
        transport.flush();
    }
}
