//! How a roster changes. Host and guests apply the same changes, and so raise the same events.

use std::mem;
use std::time::Duration;

use super::config::{Heir, SessionConfig};
use super::player::{Player, PlayerState};
use super::{MAX_PLAYERS, Roster};
use crate::base::ids::{PlayerId, TickNumber};
use crate::base::listing::{Phase, Properties};
use crate::base::text::{clean_name, clean_reason};
use crate::schema::Replicate;
use crate::session::clock::RunningTime;
use crate::session::event::{Departure, Event, Events};
use crate::session::ids::{LoadId, Millis};

/// A [`Player`] as it travels.
#[derive(Replicate, Clone, Debug, Default)]
pub(crate) struct PlayerRecord {
    pub id: PlayerId,
    #[net(max_len = 32)]
    pub name: String,
    pub state: PlayerState,
}

#[derive(Replicate, Clone, Debug)]
pub(crate) enum RosterChange {
    Add(PlayerRecord),
    Update(PlayerId, PlayerState),
    Rename(PlayerId, #[net(max_len = 32)] String),
    Remove(PlayerId, Departure),
    Phase(Phase),
    Properties(Properties),
    Countdown(Option<Millis>),
    Heirs(#[net(max_len = 8)] Vec<Heir>),
    /// Nobody has loaded any more, because this load has begun.
    Reload(LoadId),
    Seats {
        players: u16,
        spectators: u16,
    },
}

/// A whole roster, which is the first thing that a host sends on a link.
#[derive(Replicate, Clone, Debug, Default)]
pub(crate) struct RosterSnapshot {
    pub config: SessionConfig,
    pub phase: Phase,
    pub properties: Properties,
    pub countdown: Option<Millis>,
    #[net(max_len = 8)]
    pub heirs: Vec<Heir>,
    #[net(max_len = 2048)]
    pub players: Vec<PlayerRecord>,
}

impl PlayerRecord {
    pub fn of(player: &Player) -> Self {
        Self {
            id: player.id,
            name: player.name().into(),
            state: player.state,
        }
    }
}

impl Roster {
    pub(crate) fn snapshot(&self, now: RunningTime) -> RosterSnapshot {
        RosterSnapshot {
            config: self.config.clone(),
            phase: self.phase,
            properties: self.properties.clone(),
            countdown: self.countdown.map(|end| end.since(now).into()),
            heirs: self.heirs.clone(),
            players: self.players().map(PlayerRecord::of).collect(),
        }
    }

    /// A roster that no session keeps up to date.
    pub(crate) fn of(snapshot: RosterSnapshot) -> Self {
        let mut roster = Self::default();
        roster.replace(
            snapshot,
            true,
            RunningTime::default(),
            &mut Events::default(),
        );
        roster
    }

    /// Forgets everything, for a member that starts afresh.
    pub(crate) fn clear(&mut self) {
        *self = Self {
            revision: self.revision + 1,
            ..Self::default()
        };
    }

    /// Becomes `snapshot`, with an event for each difference. If `first`, the phase counts as one.
    pub(crate) fn replace(
        &mut self,
        snapshot: RosterSnapshot,
        first: bool,
        now: RunningTime,
        events: &mut Events,
    ) {
        let mut players = snapshot.players;
        players.sort_by_key(|entry| entry.id);
        // Two sides of a partition may have given one id to two people, so names must match too.
        let stays = |player: &&Player| {
            let found = players.binary_search_by_key(&player.id, |entry| entry.id);
            found.is_ok_and(|index| players[index].name == *player.name)
        };
        let gone = self.players().filter(|player| !stays(player));
        for id in gone.map(Player::id).collect::<Vec<_>>() {
            self.remove(id, Departure::Unknown, events);
        }
        let seats = |it: &SessionConfig| (it.max_players, it.max_spectators);
        if !first && seats(&self.config) != seats(&snapshot.config) {
            events.push(Event::SeatsChanged);
        }
        self.config = snapshot.config;
        self.config.name = clean_reason(&self.config.name);
        self.heirs = snapshot.heirs;
        if first || self.phase() != snapshot.phase {
            events.push(Event::PhaseChanged(snapshot.phase));
        }
        (self.phase, self.started_at, self.head_start) = (snapshot.phase, None, Duration::ZERO);
        if mem::replace(&mut self.properties, snapshot.properties) != self.properties && !first {
            events.push(Event::PropertiesChanged);
        }
        self.players
            .reserve_exact(players.len().saturating_sub(self.len()));
        for entry in players {
            self.add(entry, events);
        }
        self.apply(RosterChange::Countdown(snapshot.countdown), now, events);
    }

    pub(crate) fn apply(&mut self, change: RosterChange, now: RunningTime, events: &mut Events) {
        self.revision += 1;
        match change {
            RosterChange::Add(entry) => self.add(entry, events),
            RosterChange::Update(id, state) => self.update(id, state, events),
            RosterChange::Rename(player, name) => {
                if let Ok(index) = self.position(player) {
                    self.players[index].name = clean_name(&name).into();
                    events.push(Event::PlayerChanged { player });
                }
            }
            RosterChange::Remove(id, reason) => self.remove(id, reason, events),
            RosterChange::Phase(phase) => self.enter(phase, events),
            RosterChange::Properties(properties) => {
                self.properties = properties;
                events.push(Event::PropertiesChanged);
            }
            RosterChange::Countdown(left) => {
                if self.started_at.take().is_some() {
                    events.push(Event::PhaseChanged(self.phase));
                }
                let end = left.map(|left| now + left.into());
                match (mem::replace(&mut self.countdown, end), left) {
                    (None, Some(left)) => events.push(Event::CountdownStarted(left.into())),
                    (Some(_), None) => events.push(Event::CountdownCancelled),
                    _ => {}
                }
            }
            RosterChange::Seats {
                players,
                spectators,
            } => {
                (self.config.max_players, self.config.max_spectators) = (players, spectators);
                events.push(Event::SeatsChanged);
            }
            RosterChange::Heirs(heirs) => self.heirs = heirs,
            RosterChange::Reload(load) if load == self.config.load => {}
            RosterChange::Reload(load) => {
                self.config.load = load;
                for player in &mut self.players {
                    (player.state.loaded, player.state.percent) = (false, 0);
                }
                events.push(Event::Reload);
            }
        }
    }

    fn enter(&mut self, phase: Phase, events: &mut Events) {
        // Only what players tick while they read the results carries into the next lobby.
        if (self.phase, phase) != (Phase::Ended, Phase::Lobby) {
            for player in &mut self.players {
                player.state.ready = false;
            }
        }
        if self.started_at.take().is_none() || phase != Phase::Playing {
            events.push(Event::PhaseChanged(phase));
        }
        self.phase = phase;
        self.countdown = None;
    }

    /// Ends a guest's countdown `lead` before the host's, so that the input which its players give
    /// from then on, starting with the tick `next`, reaches the host just as the match starts.
    pub(super) fn anticipate_start(
        &mut self,
        (lead, next): (Duration, TickNumber),
        now: RunningTime,
        events: &mut Events,
    ) {
        self.head_start = lead;
        if self.phase == Phase::Lobby && self.time_to_start(now) == Some(Duration::ZERO) {
            (self.started_at, self.revision) = (Some(next), self.revision + 1);
            events.push(Event::PhaseChanged(Phase::Playing));
        }
    }

    fn add(&mut self, PlayerRecord { id, name, state }: PlayerRecord, events: &mut Events) {
        match self.position(id) {
            Ok(_) => self.update(id, state, events),
            Err(_) if self.len() >= MAX_PLAYERS => {}
            Err(index) => {
                let name = clean_name(&name);
                let newcomer = Player {
                    id,
                    name: name.as_str().into(),
                    state: PlayerState {
                        loaded: false,
                        away: false,
                        ..state
                    },
                };
                self.players.insert(index, newcomer);
                events.push(Event::Joined { player: id, name });
                self.update(id, state, events);
            }
        }
    }

    fn update(&mut self, id: PlayerId, state: PlayerState, events: &mut Events) {
        let Ok(index) = self.position(id) else { return };
        let old = mem::replace(&mut self.players[index].state, state);
        if old.away != state.away {
            let (player, name) = (id, self.players[index].name().into());
            events.push(if state.away {
                Event::Away { player, name }
            } else {
                Event::Back { player, name }
            });
        }
        let rest = PlayerState {
            away: state.away,
            loaded: old.loaded || state.loaded,
            ..old
        };
        if rest != state {
            events.push(Event::PlayerChanged { player: id });
        }
        if state.loaded && !old.loaded {
            events.push(Event::Loaded { player: id });
        }
    }

    fn remove(&mut self, player: PlayerId, reason: Departure, events: &mut Events) {
        if let Ok(index) = self.position(player) {
            let name = self.players.remove(index).name.into();
            events.push(Event::Left {
                player,
                name,
                reason,
            });
        }
    }
}
