//! The parts that a player can have in a session.

use crate::schema::Replicate;

/// Whether a player plays or only watches.
#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Role {
    /// Takes one of the session's seats.
    #[default]
    Player,
    /// Takes no player's seat, joins no team and holds up no ready check.
    Spectator,
}
