//! Who is in a session and how far it has come: the part of a session that every member holds.

pub(crate) mod change;
mod config;
pub(crate) mod membership;
mod player;

pub(crate) use change::{PlayerRecord, RosterChange, RosterSnapshot};
pub use config::Start;
pub(crate) use config::{Heir, SessionConfig};
pub use player::Player;
pub(crate) use player::PlayerState;

pub use super::role::Role;

use std::time::Duration;

use super::clock::RunningTime;
use super::ids::Epoch;
use crate::base::ids::{PlayerId, Team, TickNumber};
use crate::base::listing::{Phase, Properties, SessionId};

/// The most players that a session holds, spectators included.
pub const MAX_PLAYERS: usize = 2048;
/// The most players on one machine.
pub const MAX_LOCAL_PLAYERS: usize = 4;

/// The players of a session, with its phase and properties. It is the same on every member.
#[derive(Debug, Default)]
pub struct Roster {
    pub(crate) config: SessionConfig,
    pub(crate) heirs: Vec<Heir>,
    /// When a ready check starts the match, on this member's clock.
    pub(crate) countdown: Option<RunningTime>,
    /// On a guest, how much sooner than the host it starts: the lead of its input.
    pub(crate) head_start: Duration,
    /// On a guest whose countdown has ended before the host's, the first tick of the match.
    started_at: Option<TickNumber>,
    /// As the host last said.
    phase: Phase,
    properties: Properties,
    /// In the order of their ids.
    players: Vec<Player>,
    revision: u64,
}

impl Roster {
    /// Every player, spectators included, in the order in which they joined.
    pub fn players(&self) -> impl ExactSizeIterator<Item = &Player> + Clone {
        self.players.iter()
    }

    /// The player with this id, unless it has left.
    pub fn get(&self, id: PlayerId) -> Option<&Player> {
        self.position(id).ok().map(|index| &self.players[index])
    }

    /// How many players there are, spectators included.
    pub fn len(&self) -> usize {
        self.players.len()
    }

    /// Whether there are no players.
    pub fn is_empty(&self) -> bool {
        self.players.is_empty()
    }

    /// The 3 of "3 of 8": players who [have a seat](Player::has_seat) and are not spectators,
    /// whether present or away.
    pub fn seats_taken(&self) -> usize {
        self.count(Role::Player)
    }

    /// The 8 of "3 of 8".
    pub fn max_players(&self) -> usize {
        self.config.max_players.into()
    }

    /// How many may watch.
    pub fn max_spectators(&self) -> usize {
        self.config.max_spectators.into()
    }

    /// The host's first player. A dedicated server has none.
    pub fn host(&self) -> Option<PlayerId> {
        self.config.host_players.first().copied()
    }

    /// The session's name.
    pub fn name(&self) -> &str {
        &self.config.name
    }

    /// The session's id, which stays the same through a change of host.
    pub fn session(&self) -> SessionId {
        self.config.session
    }

    /// Whether the session is in its lobby, playing or ended.
    pub fn phase(&self) -> Phase {
        self.phase_in(TickNumber(u64::MAX))
    }

    /// The phase for the rules of `tick`, which a guest may be replaying.
    pub(crate) fn phase_in(&self, tick: TickNumber) -> Phase {
        match self.started_at {
            Some(start) if tick >= start => Phase::Playing,
            _ => self.phase,
        }
    }

    /// The time left until a ready check starts the match on this member.
    pub(crate) fn time_to_start(&self, now: RunningTime) -> Option<Duration> {
        let end = self.countdown.filter(|_| self.started_at.is_none())?;
        Some(end.since(now + self.head_start))
    }

    /// The author's own facts about the session, as its listing shows them.
    pub fn properties(&self) -> &Properties {
        &self.properties
    }

    /// How many teams there are. Zero means that players are on no team.
    pub fn teams(&self) -> u8 {
        self.config.teams
    }

    /// Who may start the match, or `None` in a session with no lobby.
    pub fn start_rule(&self) -> Option<Start> {
        self.config.start.map(config::StartRule::to_start)
    }

    /// Rises with each change of host.
    pub fn epoch(&self) -> Epoch {
        self.config.epoch
    }

    /// Rises with each change to the roster, so that work which depends on it can be skipped.
    pub(crate) fn revision(&self) -> u64 {
        self.revision
    }

    /// Whether a guest with these players may start the match.
    pub(crate) fn lets_start(&self, players: &[PlayerId]) -> bool {
        let plays = |&id| {
            self.get(id)
                .is_some_and(|player| player.role() == Role::Player)
        };
        self.start_rule() == Some(Start::Anyone) && players.iter().any(plays)
    }

    fn seated(&self) -> impl Iterator<Item = &Player> {
        self.players().filter(|player| player.has_seat())
    }

    pub(crate) fn count(&self, role: Role) -> usize {
        self.seated().filter(|p| p.role() == role).count()
    }

    /// The number of players on each team.
    pub(crate) fn team_sizes(&self) -> Vec<usize> {
        let mut sizes = vec![0; self.config.teams.into()];
        for Team(team) in self.seated().filter_map(Player::team) {
            if let Some(size) = sizes.get_mut(usize::from(team)) {
                *size += 1;
            }
        }
        sizes
    }

    /// The team that a newcomer joins: the smallest, and among those the one that it asked for.
    pub(crate) fn smallest_team(&self, role: Role, wanted: Option<Team>) -> Option<Team> {
        let teams = (0..self.teams()).map(Team).zip(self.team_sizes());
        let smallest = teams.min_by_key(|&(team, size)| (size, Some(team) != wanted));
        smallest
            .filter(|_| role == Role::Player)
            .map(|(team, _)| team)
    }

    fn position(&self, id: PlayerId) -> Result<usize, usize> {
        self.players.binary_search_by_key(&id, Player::id)
    }
}
