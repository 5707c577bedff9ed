//! Saving a session's world.

use super::Session;
use crate::{Error, Save};

/// Saves.
impl Session {
    /// The host's whole world as it is now, to [`write`](Save::write) and to host from later.
    pub fn save(&self) -> Result<Save, Error> {
        self.member.save().map(Save)
    }
}
