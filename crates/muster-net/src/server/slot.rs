//! What a server keeps of one room, whether that is waiting for a frame, running one, or has failed.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

use super::channel::Channel;
use super::listings::RoomListing;
use super::promises::Promises;
use super::room::{Order, Report, Runner};
use crate::RoomName;
use crate::transport::{ConnectionId, Time};

/// What may wait for a room that is slow: this much, and as much again for every 64 connections.
const INBOUND_BYTES: usize = 1 << 20;
/// The longest pause before a room that keeps failing is opened again. One that has then run for
/// as long counts as sound.
const LONGEST_BACKOFF: Duration = Duration::from_secs(60);

/// A room's place in the server's table. Places are reused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct RoomId(pub usize);

/// Why a room was opened.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Origin {
    /// The program asked for it, so it is kept open.
    Program,
    /// The server needed one more for newcomers.
    Spare,
    /// A guest named it.
    Demand,
}

pub(super) enum State<R> {
    Ready(Box<Runner<R>>),
    /// A thread has had it since then.
    Running(Time),
    /// It has ended, and is opened again then.
    Down(Time),
}

pub(super) struct Slot<R> {
    pub name: RoomName,
    pub origin: Origin,
    pub state: State<R>,
    pub channel: Channel,
    pub listing: RoomListing,
    /// `None` until it has opened.
    pub report: Option<Report>,
    pub autosave: Option<PathBuf>,
    pub orders: Vec<Order>,
    pub connections: BTreeSet<ConnectionId>,
    pub promises: Promises,
    /// When its next frame is due, unless it sleeps.
    pub due: Option<Time>,
    pub clock: RoomClock,
    /// Since when it has had no player and no connection.
    pub empty_since: Option<Time>,
    /// When it last had a connection, or was opened.
    pub visited: Time,
    /// When the program last had it in hand.
    pub touched: Time,
    /// Whether anyone has had a seat since it opened.
    pub was_used: bool,
    /// Whether a guest or the program may have changed it since it last saved.
    pub is_unsaved: bool,
    /// Set once it has been told to close for good.
    pub closing_since: Option<Time>,
    /// Whether its frame has run for so long that it is no longer offered to anyone.
    pub is_stuck: bool,
    pub backoff: Backoff,
}

impl<R> Slot<R> {
    pub fn players(&self) -> usize {
        self.report.as_ref().map_or(0, |it| it.players)
    }

    pub fn is_empty(&self) -> bool {
        self.players() == 0 && self.connections.is_empty()
    }

    /// Whether a connection can be handed to it now.
    pub fn takes_connections(&self) -> bool {
        self.closing_since.is_none() && !self.is_stuck && !matches!(self.state, State::Down(_))
    }

    /// Whether a guest that names no room may be put here.
    pub fn is_public(&self) -> bool {
        let is_offered = match self.origin {
            Origin::Spare => true,
            Origin::Program => self.report.as_ref().is_none_or(|it| it.is_announced),
            Origin::Demand => false,
        };
        is_offered && self.takes_connections()
    }

    /// Whether it counts among the empty rooms that are kept for newcomers. One that has never been
    /// used does in any case, or a game whose rooms open closed would have them opened without end.
    pub fn is_spare(&self) -> bool {
        let is_inviting =
            !self.was_used || self.report.as_ref().is_some_and(|it| it.free_seats > 0);
        self.origin == Origin::Spare
            && self.closing_since.is_none()
            && self.players() == 0
            && is_inviting
    }

    pub fn inbound_limit(&self) -> usize {
        INBOUND_BYTES + INBOUND_BYTES / 64 * self.connections.len()
    }
}

/// The server's time, less that for which a room has slept.
#[derive(Default)]
pub(super) struct RoomClock {
    slept: Duration,
    stopped_at: Option<Time>,
}

impl RoomClock {
    pub fn is_stopped(&self) -> bool {
        self.stopped_at.is_some()
    }

    pub fn stop(&mut self, now: Time) {
        self.stopped_at.get_or_insert(now);
    }

    /// The room's time, which runs from now on.
    pub fn start(&mut self, now: Time) -> Time {
        self.slept += self
            .stopped_at
            .take()
            .map_or(Duration::ZERO, |it| now.since(it));
        now - self.slept
    }

    pub fn to_server(&self, time: Time) -> Time {
        time + self.slept
    }
}

/// Spaces out the openings of a room that keeps ending.
#[derive(Default)]
pub(super) struct Backoff {
    pause: Duration,
    opened_at: Time,
}

impl Backoff {
    /// When to open the room again.
    pub fn next(&mut self, now: Time) -> Time {
        if now.since(self.opened_at) >= LONGEST_BACKOFF {
            self.reset();
        }
        self.opened_at = now + self.pause;
        self.pause = (2 * self.pause).clamp(Duration::from_secs(1), LONGEST_BACKOFF);
        self.opened_at
    }

    pub fn reset(&mut self) {
        self.pause = Duration::ZERO;
    }
}
