//! Everything that a game chooses about its member.

use crate::input::fits_a_packet;
use crate::replication::ReplicationConfig;
use crate::schema::protocol::{MAX_ROLLBACK_PLAYERS, Registry};
use crate::session::error::Error;
use crate::session::options::{SessionOptions, check_range};
use crate::storage::SavedWorld;
use crate::world::MAX_ENTITIES;

/// The choices for each layer that a [`Member`](super::Member) composes.
#[derive(Default)]
pub struct Config {
    /// For the session.
    pub session: SessionOptions,
    /// For replication.
    pub replication: ReplicationConfig,
    /// The save to host from.
    pub world: Option<SavedWorld>,
}

/// Fails if a rollback game would have too many players.
pub(super) fn check_players(registry: &Registry, players: usize) -> Result<(), Error> {
    match registry.rollback {
        Some(_) => check_range(
            "max_players of a rollback game",
            players,
            1,
            MAX_ROLLBACK_PLAYERS,
        ),
        None => Ok(()),
    }
}

impl Config {
    /// Checks every limit, and cleans the names.
    pub(super) fn checked(self, registry: &Registry) -> Result<Self, Error> {
        let session = self.session.checked()?;
        check_range(
            "max_entities",
            self.replication.max_entities,
            1,
            MAX_ENTITIES,
        )?;
        check_players(registry, session.lobby.max_players)?;
        let players = session.player.names.len();
        if !fits_a_packet(registry, players) {
            let problem = format!(
                "of {players} local players does not fit a packet; give its numbers a `range`, or seat fewer players"
            );
            return Err(Error::setting("the input", problem));
        }
        Ok(Self { session, ..self })
    }
}
