//! A host's table of seats, which owns their links and knows the connection that each is on.

use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::mem;

use super::seat::{GuestLink, Seat};
use crate::base::connection::ConnectionId;
use crate::base::ids::{GuestId, PlayerId};
use crate::base::keys::PlayerKey;
use crate::base::time::Time;
use crate::link::Link;
use crate::session::handshake::IncomingHello;
use crate::session::ids::LinkToken;
use crate::session::links::Links;
use crate::session::packets::Purpose;
use crate::session::port::Port;
use crate::session::stats::LinkReading;
use crate::session::sync::{HostChange, HostSync};

/// A seat's place in the table. Places are reused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct SeatId(usize);

#[derive(Default)]
pub(crate) struct Seats {
    places: Vec<Option<Seat>>,
    by_key: BTreeMap<PlayerKey, SeatId>,
    by_player: BTreeMap<PlayerId, SeatId>,
    by_connection: FxHashMap<ConnectionId, (SeatId, GuestId)>,
    /// Each link's connection, by its `GuestId`.
    routes: Vec<Option<ConnectionId>>,
    pub links: Links,
    /// The last readings of links that have closed, until a recording takes them.
    pub(super) final_readings: Vec<LinkReading>,
}

impl Seats {
    pub fn insert(&mut self, seat: Seat) -> SeatId {
        let free = self.places.iter().position(Option::is_none);
        let id = SeatId(free.unwrap_or(self.places.len()));
        (self.places).resize_with(self.places.len().max(id.0 + 1), || None);
        self.by_key.insert(seat.key, id);
        (self.by_player).extend(seat.players.iter().map(|&player| (player, id)));
        self.places[id.0] = Some(seat);
        id
    }

    /// Removes a seat whose link has been closed.
    pub fn remove(&mut self, id: SeatId) -> Option<Seat> {
        let seat = self.places.get_mut(id.0)?.take()?;
        self.by_key.remove(&seat.key);
        for player in &seat.players {
            self.by_player.remove(player);
        }
        Some(seat)
    }

    /// Gives a seat other players. Its link must be replaced next.
    pub fn set_players(&mut self, id: SeatId, players: Vec<PlayerId>) {
        if let Some(Some(seat)) = self.places.get_mut(id.0) {
            for player in &seat.players {
                self.by_player.remove(player);
            }
            self.by_player.extend(players.iter().map(|&it| (it, id)));
            seat.players = players;
        }
    }

    /// Every place, taken or not. It borrows nothing, so seats can change along the way.
    pub fn ids(&self) -> impl Iterator<Item = SeatId> + use<> {
        (0..self.places.len()).map(SeatId)
    }

    pub fn iter(&self) -> impl Iterator<Item = (SeatId, &Seat)> {
        let places = self.ids().zip(&self.places);
        places.filter_map(|(id, seat)| Some((id, seat.as_ref()?)))
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Seat> {
        self.places.iter_mut().flatten()
    }

    #[inline]
    pub fn get(&self, id: SeatId) -> Option<&Seat> {
        self.places.get(id.0)?.as_ref()
    }

    #[inline]
    pub fn get_mut(&mut self, id: SeatId) -> Option<&mut Seat> {
        self.places.get_mut(id.0)?.as_mut()
    }

    pub fn of_key(&self, key: PlayerKey) -> Option<SeatId> {
        self.by_key.get(&key).copied()
    }

    pub fn with_key(&self, key: PlayerKey) -> Option<&Seat> {
        self.get(self.of_key(key)?)
    }

    pub fn of_player(&self, player: PlayerId) -> Option<SeatId> {
        self.by_player.get(&player).copied()
    }

    pub fn of_connection(&self, connection: ConnectionId) -> Option<SeatId> {
        Some(self.by_connection.get(&connection)?.0)
    }

    /// Machines that are there now, the host included.
    pub fn present(&self) -> usize {
        1 + self.iter().filter_map(|(_, seat)| seat.live_link()).count()
    }
}

/// Links and connections.
impl Seats {
    #[inline]
    pub fn guest_link(&self, id: SeatId) -> Option<&GuestLink> {
        self.get(id)?.link.as_ref()
    }

    #[inline]
    pub fn guest_link_mut(&mut self, id: SeatId) -> Option<&mut GuestLink> {
        self.get_mut(id)?.link.as_mut()
    }

    #[inline]
    pub fn link(&self, id: SeatId) -> Option<&Link> {
        self.links.get(self.guest_link(id)?.guest)
    }

    /// A seat, with its link if it has one.
    #[inline]
    pub fn with_link(&mut self, id: SeatId) -> Option<(&mut Seat, Option<&mut Link>)> {
        let seat = self.places.get_mut(id.0)?.as_mut()?;
        let link = seat.guest().and_then(|guest| self.links.get_mut(guest));
        Some((seat, link))
    }

    #[inline]
    pub fn link_mut(&mut self, id: SeatId) -> Option<&mut Link> {
        self.with_link(id)?.1
    }

    #[inline]
    pub fn guest_on(&self, connection: ConnectionId) -> Option<GuestId> {
        Some(self.by_connection.get(&connection)?.1)
    }

    pub fn connection(&self, id: SeatId) -> Option<ConnectionId> {
        *self.routes.get(self.guest_link(id)?.guest.0 as usize)?
    }

    /// Moves a seat's link to a connection or to none, and returns the one that it had.
    pub fn connect(
        &mut self,
        id: SeatId,
        connection: Option<ConnectionId>,
    ) -> Option<ConnectionId> {
        let guest = self.guest_link(id)?.guest;
        let index = guest.0 as usize;
        self.routes.resize(self.routes.len().max(index + 1), None);
        let old = mem::replace(&mut self.routes[index], connection);
        if let Some(old) = old {
            self.by_connection.remove(&old);
        }
        (self.by_connection).extend(connection.map(|connection| (connection, (id, guest))));
        old
    }

    /// Gives a seat that has no link a new one, on no connection yet.
    pub fn open_link(
        &mut self,
        id: SeatId,
        link: Link,
        token: LinkToken,
        incoming: &IncomingHello,
        sync: &mut dyn HostSync,
    ) {
        if let Some(Some(seat)) = self.places.get_mut(id.0) {
            let guest = self.links.open(link);
            sync.notify(HostChange::LinkOpened {
                guest,
                key: seat.key,
                players: &seat.players,
                resumes: matches!(incoming.hello.purpose, Purpose::Resume { .. }),
            });
            seat.link = Some(GuestLink::new(guest, token, incoming.address.clone()));
        }
    }

    /// Takes a seat's link and its connection away, and drops all that waited for them.
    pub fn close_link(
        &mut self,
        id: SeatId,
        sync: &mut dyn HostSync,
    ) -> (Option<ConnectionId>, Option<Link>) {
        let reading = self.read_meter(id, sync);
        self.final_readings.extend(reading);
        let connection = self.connect(id, None);
        let Some(Some(seat)) = self.places.get_mut(id.0) else {
            return (connection, None);
        };
        let link = seat.link.take().and_then(|GuestLink { guest, .. }| {
            sync.notify(HostChange::LinkClosed {
                guest,
                key: seat.key,
            });
            self.links.close(guest)
        });
        seat.messages.link_closed(link.as_ref());
        (connection, link)
    }

    /// Sends what each link has ready. A link with no connection loses it.
    pub fn transmit(&mut self, sync: &mut impl HostSync, now: Time, port: &mut dyn Port) {
        let send = |guest: GuestId, datagram: &[u8]| {
            if let Some(&Some(connection)) = self.routes.get(guest.0 as usize) {
                port.send(connection, datagram);
            }
        };
        let totals = (self.links).transmit(now, |guest, send| sync.take_packets(guest, send), send);
        sync.flushed(totals);
    }
}
