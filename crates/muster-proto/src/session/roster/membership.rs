//! This machine's place in its session, as its game sees it.

use std::mem;
use std::time::Duration;

use super::Roster;
use super::change::{RosterChange, RosterSnapshot};
use super::config::Heir;
use crate::base::ids::{PlayerId, TickNumber};
use crate::base::keys::PlayerKey;
use crate::base::listing::SessionId;
use crate::session::clock::RunningTime;
use crate::session::error::Error;
use crate::session::event::{Event, Events};

/// How near a member is to the end of its session.
#[derive(Debug, PartialEq)]
pub(crate) enum Lifecycle {
    Open,
    /// Delivering what is left to deliver.
    Leaving,
    /// Saying goodbye.
    Closing,
    Closed(Option<Error>),
}

/// How far the game has loaded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Loading {
    pub percent: u8,
    pub done: bool,
}

/// The roster, the local players in it, and the events that its changes raise. It is the same
/// whether the member hosts or not, and outlasts a change between the two.
pub(crate) struct Membership {
    key: PlayerKey,
    lifecycle: Lifecycle,
    roster: Roster,
    /// The local players, once the roster holds them.
    players: Vec<PlayerId>,
    /// Whether it has given up a seat for another, whose roster has not come.
    is_between_seats: bool,
    loading: Loading,
    loads_manually: bool,
    /// What the game last asked of the ready box in this phase.
    ready: Option<bool>,
    events: Events,
}

impl Membership {
    pub fn new(key: PlayerKey, loads_manually: bool) -> Self {
        Self {
            key,
            lifecycle: Lifecycle::Open,
            roster: Roster::default(),
            players: Vec::new(),
            is_between_seats: false,
            loading: Loading {
                percent: 0,
                done: !loads_manually,
            },
            loads_manually,
            ready: None,
            events: Events::default(),
        }
    }

    pub fn key(&self) -> PlayerKey {
        self.key
    }

    pub fn raise(&mut self, event: Event) {
        self.events.push(event);
    }

    /// See [`Events::age`].
    pub fn age_events(&mut self) {
        self.events.age();
    }

    pub fn next_event(&mut self) -> Option<Event> {
        self.events.pop()
    }
}

/// The lifecycle.
impl Membership {
    pub fn lifecycle(&self) -> &Lifecycle {
        &self.lifecycle
    }

    pub fn set_lifecycle(&mut self, lifecycle: Lifecycle) {
        self.lifecycle = lifecycle;
    }

    /// Opens again after an attempt to join has failed, and takes back the event that said so.
    pub fn reopen(&mut self) {
        self.events.retract_closure();
        self.lifecycle = Lifecycle::Open;
    }

    #[inline]
    pub fn is_open(&self) -> bool {
        matches!(self.lifecycle, Lifecycle::Open)
    }

    pub fn is_leaving(&self) -> bool {
        matches!(self.lifecycle, Lifecycle::Leaving)
    }

    /// Whether the member still takes part in its session.
    pub fn is_active(&self) -> bool {
        self.is_open() || self.is_leaving()
    }

    pub fn is_closed(&self) -> bool {
        matches!(self.lifecycle, Lifecycle::Closed(_))
    }
}

/// The roster.
impl Membership {
    #[inline]
    pub fn roster(&self) -> &Roster {
        &self.roster
    }

    #[inline]
    pub fn players(&self) -> &[PlayerId] {
        &self.players
    }

    pub fn is_seated(&self) -> bool {
        !self.players.is_empty()
    }

    pub fn is_between_seats(&self) -> bool {
        self.is_between_seats
    }

    pub fn sit_as_guest(&mut self, players: Vec<PlayerId>) {
        (self.players, self.is_between_seats) = (players, false);
    }

    pub fn sit_as_host(&mut self, players: Vec<PlayerId>) {
        self.roster.config.host_players.clone_from(&players);
        self.players = players;
    }

    /// Forgets the roster and the local players, to start afresh in another session.
    pub fn forget_seat(&mut self) {
        self.roster.clear();
        self.players.clear();
        self.is_between_seats = false;
    }

    /// The same, once a host has promised a seat in `session`. That host may be lost before its roster
    /// comes, so the heirs stay known, and it is waited for as long as the last one would have been.
    pub fn change_seats(&mut self, session: SessionId) {
        let (heirs, mut config) = (
            mem::take(&mut self.roster.heirs),
            mem::take(&mut self.roster.config),
        );
        self.forget_seat();
        (config.session, config.host_players) = (session, Vec::new());
        (self.roster.heirs, self.roster.config) = (heirs, config);
        self.is_between_seats = true;
    }

    /// Changes the roster. Every change but a whole snapshot passes here.
    pub fn apply(&mut self, change: RosterChange, now: RunningTime) {
        match change {
            RosterChange::Phase(_) => self.ready = None,
            RosterChange::Reload(load) if load != self.roster.config.load => self.restart_loading(),
            _ => {}
        }
        self.roster.apply(change, now, &mut self.events);
    }

    /// See [`Roster::replace`].
    pub fn replace_roster(&mut self, snapshot: RosterSnapshot, is_first: bool, now: RunningTime) {
        (self.roster).replace(snapshot, is_first, now, &mut self.events);
    }

    /// See [`Roster::anticipate_start`].
    pub fn anticipate_start(&mut self, lead: (Duration, TickNumber), now: RunningTime) {
        self.roster.anticipate_start(lead, now, &mut self.events);
    }

    /// A guest corrects its own list of heirs when its host says goodbye.
    pub fn heirs_mut(&mut self) -> &mut Vec<Heir> {
        &mut self.roster.heirs
    }

    pub fn is_named_heir(&self) -> bool {
        self.roster.heirs.iter().any(|heir| heir.key == self.key)
    }

    /// Tells the game who hosts now.
    pub fn announce_host(&mut self) {
        if let Some(host) = self.roster.host().and_then(|id| self.roster.get(id)) {
            let (player, name) = (host.id(), host.name().into());
            self.events.push(Event::HostChanged { player, name });
        }
    }
}

/// What the game has said of itself.
impl Membership {
    pub fn loading(&self) -> Loading {
        self.loading
    }

    pub fn loads_manually(&self) -> bool {
        self.loads_manually
    }

    pub fn set_loading(&mut self, loading: Loading) {
        self.loading = loading;
    }

    pub fn restart_loading(&mut self) {
        self.loading = Loading {
            percent: 0,
            done: !self.loads_manually,
        };
    }

    pub fn ready(&self) -> Option<bool> {
        self.ready
    }

    /// Sets what the game asks of the ready box, and gives what it asked before.
    pub fn replace_ready(&mut self, ready: Option<bool>) -> Option<bool> {
        mem::replace(&mut self.ready, ready)
    }
}
