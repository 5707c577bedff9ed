//! What a game chooses about its session, grouped by the part that acts on it, and the limits on
//! those choices. The fields are those of `muster::Settings`, which documents them.

#![allow(missing_docs)]

use std::time::Duration;

use super::error::Error;
use super::ids::{Epoch, LoadId};
use super::roster::{MAX_LOCAL_PLAYERS, MAX_PLAYERS, Player, Role, Roster, SessionConfig, Start};
use super::state::Privacy;
use crate::base::ids::{PlayerId, Team};
use crate::base::keys::PlayerKey;
use crate::base::listing::{Properties, SessionId};
use crate::base::party::{MAX_PARTY, PartyId};
use crate::base::text::clean_name;
use crate::base::time::Time;
use crate::link::{Budget, Link, LinkConfig, MAX_MESSAGE};

/// The most that `max_message` can be.
pub(crate) const MESSAGE_CEILING: usize = MAX_MESSAGE - ENVELOPE;
const MAX_TICKET: usize = 8 << 10;
pub(crate) const MAX_HEIRS: usize = 8;
/// More than the longest envelope of a game's message.
const ENVELOPE: usize = 64;

/// A machine that asks for a seat, as an admission rule sees it.
#[derive(Debug)]
#[non_exhaustive]
pub struct Applicant<'a> {
    /// The key that it has proved.
    pub key: PlayerKey,
    /// The names of its players.
    pub names: &'a [String],
    /// Whatever it put in its settings' `credentials`.
    pub credentials: &'a [u8],
    /// Whether it wants to play or to watch.
    pub role: Role,
    /// Whether its players are in the roster already: from a save, or from an earlier run of its
    /// program.
    pub is_returning: bool,
    /// Who is there already.
    pub roster: &'a Roster,
}

/// Admits an applicant, or gives the reason why not.
pub type AdmissionRule = Box<dyn FnMut(&Applicant<'_>) -> Result<(), String> + Send>;
/// Whether the machine whose first player this is may be an heir.
pub type HeirRule = Box<dyn FnMut(&Player) -> bool + Send>;

#[derive(Default)]
pub struct SessionOptions {
    pub player: PlayerOptions,
    pub access: AccessOptions,
    pub lobby: LobbyOptions,
    pub migration: MigrationOptions,
    pub handshake: HandshakeOptions,
    pub link: LinkOptions,
}

/// Who plays on this machine.
#[derive(Default)]
pub struct PlayerOptions {
    pub names: Vec<String>,
    pub secret: Option<[u8; 32]>,
    pub role: Role,
    pub team: Option<Team>,
    pub credentials: Vec<u8>,
    /// With how many players there are in it.
    pub party: Option<(PartyId, usize)>,
    pub manual_loading: bool,
}

/// Who may find and join a session that this machine hosts.
#[derive(Default)]
pub struct AccessOptions {
    /// An empty one lifts the password of a save.
    pub password: Option<String>,
    pub privacy: Privacy,
    /// Whether the game asked to be announced, whatever a save says.
    pub announces: bool,
    pub reserved: Vec<PlayerKey>,
    pub admission: Option<AdmissionRule>,
    pub defers_admission: bool,
}

/// The rules of a session that this machine opens.
pub struct LobbyOptions {
    /// Given for a room, so that its guests and its join code outlast a restart.
    pub session: Option<SessionId>,
    pub name: Option<String>,
    pub properties: Properties,
    pub max_players: usize,
    pub max_spectators: usize,
    pub teams: u8,
    pub start: Option<Start>,
    pub late_join: bool,
    /// Whether newcomers are seated after a match has ended.
    pub rematches: bool,
    pub seat_hold: Duration,
    pub load_timeout: Duration,
    pub replace_away: bool,
    pub relay: bool,
}

/// Whether the session outlives its host, and who may take over.
pub struct MigrationOptions {
    pub is_on: bool,
    pub heirs: usize,
    pub heir_rule: Option<HeirRule>,
}

/// Limits on connections that have no seat yet.
#[derive(Clone, Copy)]
pub struct HandshakeOptions {
    pub connect_timeout: Duration,
    pub max_handshakes: usize,
    pub joins_per_address: u32,
    pub max_applications: usize,
}

/// Limits on a link and the messages that it carries.
#[derive(Clone, Copy)]
pub struct LinkOptions {
    pub budget: Budget,
    pub max_message: usize,
    pub max_queued: usize,
    pub request_timeout: Duration,
    pub first_sequence: u64,
}

impl Default for LobbyOptions {
    fn default() -> Self {
        Self {
            session: None,
            name: None,
            properties: Properties::new(),
            max_players: 16,
            max_spectators: 0,
            teams: 0,
            start: None,
            late_join: true,
            rematches: false,
            seat_hold: Duration::from_secs(15 * 60),
            load_timeout: Duration::from_secs(60),
            replace_away: false,
            relay: true,
        }
    }
}

impl Default for MigrationOptions {
    fn default() -> Self {
        Self {
            is_on: false,
            heirs: 3,
            heir_rule: None,
        }
    }
}

impl Default for HandshakeOptions {
    fn default() -> Self {
        Self {
            connect_timeout: Duration::from_secs(10),
            max_handshakes: 4096,
            joins_per_address: 256,
            max_applications: 256,
        }
    }
}

impl Default for LinkOptions {
    fn default() -> Self {
        Self {
            budget: Budget::adaptive(),
            max_message: 1 << 20,
            max_queued: 8 << 20,
            request_timeout: Duration::from_secs(10),
            first_sequence: 0,
        }
    }
}

/// Fails, naming the setting, unless `value` is from `least` to `most`.
pub(crate) fn check_range(
    name: &'static str,
    value: usize,
    least: usize,
    most: usize,
) -> Result<(), Error> {
    if (least..=most).contains(&value) {
        return Ok(());
    }
    let problem = format!("must be from {least} to {most}, not {value}");
    Err(Error::setting(name, problem))
}

pub(crate) fn check_reservations(count: usize) -> Result<(), Error> {
    check_range("the number of reserved seats", count, 0, MAX_PLAYERS)
}

pub(crate) fn check_seats(
    players: usize,
    spectators: usize,
    start: Option<Start>,
) -> Result<(), Error> {
    check_range("max_players", players, 1, MAX_PLAYERS)?;
    check_range("max_spectators", spectators, 0, MAX_PLAYERS - players)?;
    match start {
        Some(Start::ReadyCheck { min_players, .. }) => {
            check_range("the ready check's min_players", min_players, 0, players)
        }
        _ => Ok(()),
    }
}

pub(crate) fn check_ticket(ticket: &[u8]) -> Result<(), Error> {
    check_range("the length of credentials", ticket.len(), 0, MAX_TICKET)
}

/// `own` is how many of the party play on one machine.
pub(crate) fn check_party(size: usize, own: usize) -> Result<(), Error> {
    check_range("the size of a party", size, own.max(1), MAX_PARTY)
}

impl SessionOptions {
    /// Checks every limit, and cleans the names.
    pub(crate) fn checked(mut self) -> Result<Self, Error> {
        let local = self.player.names.len();
        let (seats, spectators) = (self.lobby.max_players, self.lobby.max_spectators);
        let (handshakes, joins) = (
            self.handshake.max_handshakes,
            self.handshake.joins_per_address as usize,
        );
        check_range(
            "the number of players on one machine",
            local,
            0,
            MAX_LOCAL_PLAYERS,
        )?;
        check_seats(seats, spectators, self.lobby.start)?;
        check_reservations(self.access.reserved.len())?;
        check_ticket(&self.player.credentials)?;
        check_range(
            "max_applications",
            self.handshake.max_applications,
            1,
            1 << 12,
        )?;
        if let Some((_, size)) = self.player.party {
            check_party(size, local)?;
            if self.player.role == Role::Spectator {
                return Err(Error::setting(
                    "a party",
                    "is of players, and cannot hold a spectator",
                ));
            }
        }
        check_range("heirs", self.migration.heirs, 1, MAX_HEIRS)?;
        check_range("max_message", self.link.max_message, 0, MESSAGE_CEILING)?;
        check_range("max_queued", self.link.max_queued, 1 << 16, 1 << 30)?;
        check_range("the limit on handshakes", handshakes, 1, 1 << 20)?;
        check_range("the limit on joins per address", joins, 1, 1 << 20)?;
        for name in &mut self.player.names {
            *name = clean_name(name);
        }
        Ok(self)
    }

    /// The configuration of a new session, before the host's players have their ids.
    pub(crate) fn session_config(&self, session: SessionId) -> Result<SessionConfig, Error> {
        let (lobby, local) = (&self.lobby, self.player.names.len());
        match self.player.role {
            Role::Player => check_range("max_players", lobby.max_players, local, MAX_PLAYERS)?,
            Role::Spectator => {
                check_range("max_players", lobby.max_players, 1, MAX_PLAYERS - local)?
            }
        }
        let name = match (&lobby.name, self.player.names.first()) {
            (Some(name), _) => clean_name(name),
            (None, Some(player)) => format!("{player}'s game"),
            (None, None) => "Dedicated server".into(),
        };
        let migrates = self.migration.is_on && local > 0;
        Ok(SessionConfig {
            session: lobby.session.unwrap_or(session),
            epoch: Epoch::default(),
            host_players: (1..).map(PlayerId::new).take(local).collect(),
            name,
            max_players: lobby.max_players as u16,
            max_spectators: lobby.max_spectators as u16,
            teams: lobby.teams,
            start: lobby.start.map(Into::into),
            late_join: lobby.late_join,
            rematches: lobby.rematches,
            seat_hold: lobby.seat_hold.into(),
            load_timeout: lobby.load_timeout.into(),
            replace_away: lobby.replace_away,
            relay: lobby.relay,
            heirs: if migrates {
                self.migration.heirs as u8
            } else {
                0
            },
            load: LoadId::default(),
        })
    }
}

impl AccessOptions {
    /// The password, unless there is none or it is empty.
    pub fn password(&self) -> Option<&str> {
        self.password.as_deref().filter(|it| !it.is_empty())
    }

    /// Whether the game has a say on each newcomer.
    pub(crate) fn asks_game(&self) -> bool {
        self.admission.is_some() || self.defers_admission
    }

    /// Whether the game lifts the password of a save.
    pub(crate) fn drops_password(&self) -> bool {
        self.password.as_deref() == Some("")
    }
}

impl LinkOptions {
    pub(crate) fn open_link(&self, now: Time) -> Link {
        let config = LinkConfig {
            budget: self.budget,
            max_message: self.max_message + ENVELOPE,
            max_queued: self.max_queued,
            first_sequence: self.first_sequence,
        };
        Link::new(config, now)
    }
}
