//! An application for a seat as the game sees it.

use std::fmt;

use super::role::Role;
use crate::base::connection::Address;
use crate::base::keys::PlayerKey;
use crate::base::party::PartyTag;

/// Names one [`Application`]. It may be kept, and sent to another thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ApplicationId(pub(crate) u64);

/// A machine that waits for the game's answer. `Debug` leaves its credentials out.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Application {
    /// What to answer.
    pub id: ApplicationId,
    /// The key that it has proved.
    pub key: PlayerKey,
    /// The names of its players.
    pub names: Vec<String>,
    /// Its ticket: whatever it put in its settings' `credentials`.
    pub credentials: Vec<u8>,
    /// Whether it wants to play or to watch.
    pub role: Role,
    /// Where it dialled from.
    pub address: Address,
    /// Whether its players are in the roster already: from a save, or from an earlier run of its
    /// program.
    pub is_returning: bool,
    /// The account that those players have.
    pub account: Option<String>,
    /// The same for all who come as one party.
    pub party: Option<PartyTag>,
}

impl fmt::Debug for Application {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Application")
            .field("key", &self.key)
            .field("names", &self.names)
            .field("address", &self.address)
            .finish_non_exhaustive()
    }
}
