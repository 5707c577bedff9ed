//! Sends guests on to another room or server.

use std::collections::{BTreeMap, BTreeSet};

use super::state::HostSession;
use crate::base::ids::PlayerId;
use crate::base::party::{Party, PartyId};
use crate::base::room::RoomName;
use crate::session::endpoint::Endpoint;
use crate::session::error::Error;
use crate::session::event::Departure;
use crate::session::options::{check_party, check_ticket};
use crate::session::packets::{DisconnectReason, FromHost, Transfer, encode};
use crate::session::sync::HostSync;

/// Where a host [transfers](crate::Host::transfer) players to: a room of its own server, or the
/// game that an `&Invite` or a `&Listing` leads to.
#[derive(Clone)]
#[must_use]
pub struct Destination {
    endpoint: Endpoint,
    ticket: Option<Vec<u8>>,
    is_party: bool,
}

impl Destination {
    /// Another room of the server that this room is in.
    pub fn room(name: RoomName) -> Self {
        Endpoint::default().in_room(Some(name)).into()
    }

    /// The ticket that the players show there, and from then on, in place of their own.
    pub fn credentials(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.ticket = Some(bytes.into());
        self
    }

    /// Whether all who are sent make one party there. If not, those of one party here stay one.
    pub fn one_party(mut self, on: bool) -> Self {
        self.is_party = on;
        self
    }
}

#[doc(hidden)]
impl From<Endpoint> for Destination {
    fn from(endpoint: Endpoint) -> Self {
        Self {
            endpoint,
            ticket: None,
            is_party: false,
        }
    }
}

impl std::fmt::Debug for Destination {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Destination")
            .field("addresses", &self.endpoint.addresses())
            .field("room", &self.endpoint.room())
            .finish_non_exhaustive()
    }
}

impl<S: HostSync> HostSession<'_, S> {
    /// Ends the seats of `players`, and tells their guests where to go. After an error nobody has gone.
    pub fn transfer(&mut self, players: &[PlayerId], to: &Destination) -> Result<(), Error> {
        check_ticket(to.ticket.as_deref().unwrap_or_default())?;
        if to.endpoint.addresses().is_empty()
            && (self.state.endpoint.room())
                .and(to.endpoint.room())
                .is_none()
        {
            return Err(Error::NotAllowed(
                "the destination has no address, and this session is not a server's room",
            ));
        }
        let seat_of = |&player: &PlayerId| match self.membership.players().contains(&player) {
            true => Err(Error::NotAllowed("a host cannot transfer its own players")),
            false => (self.state.seats.of_player(player)).ok_or(Error::UnknownPlayer(player)),
        };
        let ids: BTreeSet<_> = players.iter().map(seat_of).collect::<Result<_, _>>()?;
        let new_party = to
            .is_party
            .then(|| PartyId::of(&self.connections.identity.draw().to_le_bytes()));
        let (mut sizes, mut going) = (BTreeMap::new(), Vec::new());
        for (id, seat) in ids
            .into_iter()
            .filter_map(|id| Some((id, self.state.seats.get(id)?)))
        {
            // One that is away could not come in time, and would keep the rest out.
            let party = new_party
                .or(self.state.migration.party_of(seat.key))
                .filter(|_| !seat.away);
            party.inspect(|&party| *sizes.entry(party).or_insert(0) += seat.players.len());
            going.push((id, party));
        }
        sizes.values().try_for_each(|&size| check_party(size, 1))?;
        let ticket = to
            .ticket
            .clone()
            .map(|it| encode(&FromHost::Ticket(it)).into());
        for (id, party) in going {
            self.router().send_control(id, ticket.as_slice());
            let party = party.map(|id| Party {
                id,
                size: sizes[&id] as u8,
            });
            let goodbye = DisconnectReason::Transferred(Transfer {
                endpoint: to.endpoint.clone(),
                party,
            });
            self.unseat(id, Departure::Transferred, Some(goodbye));
        }
        Ok(())
    }
}
