//! The interface between a session and the way in which it keeps worlds in step.
//!
//! The session owns the links, seats players and changes hosts. It tells synchronisation who is
//! there, lends it the links to read and write packets, and asks how far each guest has come.
//! Replication is one implementation. Methods that a simple one can do without have defaults.

use std::sync::Arc;
use std::time::Duration;

use super::event::Event;
use super::links::{FlushTotals, Inbound, PayloadReader, SyncLink};
use super::roster::Roster;
use super::stats::Traffic;
use crate::base::ids::{EntityId, GuestId, PlayerId, Team, TickNumber};
use crate::base::keys::PlayerKey;
use crate::base::time::Time;
use crate::schema::protocol::Registry;
use crate::world::Belongings;

/// The two sides of one way to synchronise, and how a member goes from one to the other.
pub trait Synchroniser {
    type Host: HostSync;
    type Guest: GuestSync;

    /// Says why a guest with this many players cannot play with the types of another build's session.
    fn check_types(_registry: &Registry, _players: usize) -> Result<(), String> {
        Ok(())
    }

    /// Hosts the world of which `guest` is an heir, if it holds all of that, with these types.
    fn take_over(
        guest: &mut Self::Guest,
        registry: &Arc<Registry>,
        now: Time,
    ) -> Option<Self::Host>;

    /// Gives up a host's world, to join another's.
    fn step_down(host: &mut Self::Host, now: Time) -> Self::Guest;
}

/// What a hosting session tells synchronisation.
#[derive(Clone, Copy, Debug)]
pub enum HostChange<'a> {
    PlayerJoined {
        player: PlayerId,
        team: Option<Team>,
        is_local: bool,
    },
    PlayerLeft(PlayerId),
    TeamChanged(PlayerId, Option<Team>),
    /// The player has fallen silent, so its input is neutral until more comes.
    PlayerAway(PlayerId),
    /// The world is from an earlier host, and those who are not in this roster have left it.
    Inherited(&'a Roster),
    /// Every player of a saved or inherited world has been named. No guest has a link yet.
    PlayersComplete,
    /// The seat with `key` has a new link. If it `resumes`, its guest holds a world already.
    LinkOpened {
        guest: GuestId,
        key: PlayerKey,
        players: &'a [PlayerId],
        resumes: bool,
    },
    LinkClosed {
        guest: GuestId,
        key: PlayerKey,
    },
    SeatRemoved(PlayerKey),
    /// The guest wants the world.
    GuestLoaded(GuestId),
    /// Every guest loads anew, and is sent nothing for its own view until it has.
    Reload,
    /// The host's own players are shown nothing until their game has loaded.
    LocalLoading {
        is_done: bool,
    },
    /// Whether the guest is to keep a copy of the whole world.
    HeirChanged {
        guest: GuestId,
        is_heir: bool,
    },
    /// The rules run no more. With heirs, all that matters is to complete their copies.
    Leaving {
        has_heirs: bool,
    },
}

/// How far a guest has come with what its own players see.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ViewState {
    /// It is sent nothing, because it has not loaded.
    Suspended,
    Syncing,
    /// It holds all of it, and knows that it does.
    Synced,
}

/// How far an heir has come with its copy of the whole world.
#[derive(Clone, Copy, Debug, Default)]
pub struct ReplicaState {
    /// Whether it could take over.
    pub is_whole: bool,
    /// Whether it has acknowledged every change. It takes ticks to get there, even empty ones.
    pub is_current: bool,
    /// A number that rises while it is catching up.
    pub progress: u64,
}

/// The host's side. `links` are indexed by [`GuestId`].
pub trait HostSync {
    fn notify(&mut self, change: HostChange<'_>);

    /// Moves the clock on, between ticks.
    fn advance(&mut self, now: Time);

    /// Reads the payloads that guests have sent.
    fn read_packets(&mut self, inbound: Inbound<'_>, now: Time);

    /// Ends the open tick, and opens the next if it is due.
    fn begin_tick(&mut self, links: &mut [Option<SyncLink>]) -> bool;

    /// Ends the open tick, if there is one, and writes its packets.
    fn end_tick(&mut self, links: &mut [Option<SyncLink>]);

    /// Hands over the packets that it has written for one guest.
    fn take_packets(&mut self, guest: GuestId, send: &mut dyn FnMut(&[u8]));

    /// Every guest's packets have been taken. The totals include the session's own datagrams.
    fn flushed(&mut self, _totals: FlushTotals) {}

    /// The last tick that has ended.
    fn last_tick(&self) -> TickNumber;

    fn next_tick_due(&self) -> Time;

    /// Raises its events for the game. Gives the tick that the host's own players are shown, or
    /// `None` while they are shown nothing.
    fn poll_events(&mut self, _raise: &mut dyn FnMut(Event)) -> Option<TickNumber> {
        Some(self.last_tick())
    }

    fn view_state(&self, guest: GuestId) -> ViewState;

    fn replica_state(&self, guest: GuestId) -> ReplicaState;

    /// Whether a guest sees an entity, or with `None` the host's own players do.
    fn sees(&self, _viewer: Option<GuestId>, _entity: EntityId) -> bool {
        true
    }

    /// Whether a guest has acknowledged an entity, or is not going to be sent it.
    fn has_arrived(&self, _guest: GuestId, _entity: EntityId) -> bool {
        true
    }

    /// A copy of what a player owns.
    fn belongings(&self, _player: PlayerId) -> Belongings {
        Belongings::default()
    }

    fn traffic(&self, _guest: GuestId) -> Traffic {
        Traffic::default()
    }
}

/// What a guest's session tells synchronisation.
#[derive(Clone, Copy, Debug)]
pub enum GuestChange<'a> {
    /// The game must be told that everything which this guest holds is gone.
    WorldDropped,
    /// It starts with an empty world, and these local players.
    Restart(&'a [PlayerId]),
    /// The same, with the types of a session that another build hosts.
    Adopted(&'a Arc<Registry>, &'a [PlayerId]),
    /// The same seat has a new link. With `keeps_world`, that is to the same host or its heir.
    Relinked { keeps_world: bool },
    /// The host has stopped sending the world for a reload, and will say what is lacking.
    Reload,
}

/// A guest's side.
pub trait GuestSync: PayloadReader {
    fn notify(&mut self, change: GuestChange<'_>, now: Time);

    /// Moves the clock on, and reads the packets that the link has held back for a gap.
    fn update(&mut self, link: &mut SyncLink, now: Time);

    /// Opens the next tick for the rules, if one is due.
    fn begin_tick(&mut self, link: &SyncLink) -> bool;

    /// Writes the packet that is due, if any is.
    fn write_packet(&mut self, link: &mut SyncLink, now: Time) -> Option<&[u8]>;

    fn next_tick_due(&self) -> Time;

    /// Its next event for the game. [`Event::Synced`] says that the whole world has arrived.
    fn next_event(&mut self) -> Option<Event>;

    /// The last tick that the game's view has reached.
    fn drawn_tick(&self) -> TickNumber;

    /// How long before a tick arrives the local players give their input for it, and the next tick
    /// that they will give it for.
    fn input_lead(&self) -> Option<(Duration, TickNumber)> {
        None
    }

    /// If it holds the whole world as an heir, the newest tick at which that lacked nothing.
    fn replica_tick(&self) -> Option<TickNumber>;
}
