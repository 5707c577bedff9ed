//! The rules that a session's first host sets, and that its heirs keep.

use std::time::Duration;

use crate::base::ids::PlayerId;
use crate::base::keys::PlayerKey;
use crate::base::listing::SessionId;
use crate::schema::Replicate;
use crate::session::endpoint::Endpoint;
use crate::session::ids::{Epoch, LoadId, Millis};

/// Who may start the match from the lobby. The host always may.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Start {
    /// The host alone.
    Host,
    /// Any player who is not a spectator.
    Anyone,
    /// It starts by itself once every player who is present has loaded and is ready. It also waits
    /// for one who fell silent while loading, up to `Settings::load_timeout`.
    ReadyCheck {
        /// How long they must all stay ready.
        countdown: Duration,
        /// The fewest players that the match starts with.
        min_players: usize,
    },
}

/// [`Start`] as it travels.
#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum StartRule {
    #[default]
    Host,
    Anyone,
    ReadyCheck(Millis, u16),
}

impl From<Start> for StartRule {
    fn from(start: Start) -> Self {
        match start {
            Start::Host => Self::Host,
            Start::Anyone => Self::Anyone,
            Start::ReadyCheck {
                countdown,
                min_players,
            } => Self::ReadyCheck(countdown.into(), min_players.try_into().unwrap_or(u16::MAX)),
        }
    }
}

impl StartRule {
    pub fn to_start(self) -> Start {
        match self {
            Self::Host => Start::Host,
            Self::Anyone => Start::Anyone,
            Self::ReadyCheck(countdown, min_players) => Start::ReadyCheck {
                countdown: countdown.into(),
                min_players: min_players.into(),
            },
        }
    }
}

/// What stays fixed for as long as one member hosts, but for the seats and the load.
#[derive(Replicate, Clone, Debug, Default)]
pub(crate) struct SessionConfig {
    pub session: SessionId,
    pub epoch: Epoch,
    #[net(max_len = 4)]
    pub host_players: Vec<PlayerId>,
    #[net(max_len = 64)]
    pub name: String,
    pub max_players: u16,
    pub max_spectators: u16,
    pub teams: u8,
    pub start: Option<StartRule>,
    pub late_join: bool,
    /// Whether newcomers are seated after a match has ended, for the next one.
    pub rematches: bool,
    pub seat_hold: Millis,
    /// How long the ready check waits for a player who fell silent while loading.
    pub load_timeout: Millis,
    pub replace_away: bool,
    pub relay: bool,
    /// How many heirs the host names. Zero means that the session never migrates.
    pub heirs: u8,
    pub load: LoadId,
}

/// A guest that takes over if the host is lost.
#[derive(Replicate, Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Heir {
    pub key: PlayerKey,
    pub endpoint: Endpoint,
}
