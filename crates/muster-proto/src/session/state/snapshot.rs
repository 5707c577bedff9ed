//! All that a host needs, besides the world, to carry a session on.

use super::migration::MigrationState;
use crate::base::keys::PlayerKey;
use crate::session::roster::{Heir, RosterSnapshot};

/// A new session, a save and an heir's copy each come down to one of these, and a host starts
/// from all three in the same way.
pub(crate) struct SessionSnapshot {
    pub roster: RosterSnapshot,
    pub migration: MigrationState,
}

/// What an heir that takes over knows besides a snapshot, from its time as a guest.
pub(crate) struct Takeover {
    pub old_host: PlayerKey,
    /// Whether that host had begun to leave, and so may have handed over to another heir.
    pub missed_hand_over: bool,
    /// The heirs of its earlier hosts, newest first.
    pub former_heirs: Vec<Heir>,
    /// Whether the game has been told that the host is away.
    pub was_host_away: bool,
}
