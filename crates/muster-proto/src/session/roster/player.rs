//! One player, as every member sees it.

use crate::base::ids::{PlayerId, Team};
use crate::schema::Replicate;
use crate::session::role::Role;

/// One player in a [`Roster`](super::Roster).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Player {
    pub(super) id: PlayerId,
    pub(super) name: Box<str>,
    pub(crate) state: PlayerState,
}

/// What can change about a player.
#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct PlayerState {
    pub team: Option<Team>,
    pub role: Role,
    pub ready: bool,
    pub loaded: bool,
    pub away: bool,
    pub percent: u8,
    /// Whether it is from a save, and has not come.
    pub saved: bool,
}

impl PlayerState {
    /// A player from a save. It counts as loaded, so that the rules go on looking after it.
    pub const SAVED: Self = Self {
        team: None,
        role: Role::Player,
        ready: false,
        loaded: true,
        away: true,
        percent: 0,
        saved: true,
    };
}

impl Player {
    /// The player's id.
    pub fn id(&self) -> PlayerId {
        self.id
    }

    /// At most 32 characters, none of them a control character. No two players have the same
    /// name: a second Ada is "Ada (2)".
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The player's team.
    pub fn team(&self) -> Option<Team> {
        self.state.team
    }

    /// Whether the player plays or only watches.
    pub fn role(&self) -> Role {
        self.state.role
    }

    /// Whether the player has ticked the lobby's ready box.
    pub fn is_ready(&self) -> bool {
        self.state.ready
    }

    /// Whether the player's machine has loaded the game, and so is sent the world.
    pub fn is_loaded(&self) -> bool {
        self.state.loaded
    }

    /// How far the player's machine has loaded, from 0 to 1.
    pub fn progress(&self) -> f32 {
        if self.state.loaded {
            1.0
        } else {
            f32::from(self.state.percent.min(100)) / 100.0
        }
    }

    /// Whether the player has fallen silent. It keeps its seat, and its input is neutral.
    pub fn is_away(&self) -> bool {
        self.state.away
    }

    /// False for a player from a save who has not come. Such a player is away and keeps its
    /// entities for as long as it takes, but others may have its seat.
    pub fn has_seat(&self) -> bool {
        !self.state.saved
    }
}
