//! What a game may attach to a seat as it admits an applicant.

use super::error::Error;
use super::options::check_range;
use super::roster::Roster;
use crate::base::ids::Team;

const MAX_ACCOUNT: usize = 128;

/// What the game attaches to a seat as it [admits](crate::Host::admit) an applicant.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Grant {
    pub(crate) account: Option<String>,
    pub(crate) team: Option<Team>,
}

impl Grant {
    /// A seat like any other.
    pub fn new() -> Self {
        Self::default()
    }

    /// The game's own name for the player, of up to 128 bytes. Heirs and saves keep it, and other
    /// guests are not told.
    pub fn account(mut self, account: impl Into<String>) -> Self {
        self.account = Some(account.into());
        self
    }

    /// The team to join, however uneven that leaves the teams. A party joins the first that any of
    /// its members is granted.
    pub fn team(mut self, team: Team) -> Self {
        self.team = Some(team);
        self
    }

    pub(crate) fn check(&self, roster: &Roster) -> Result<(), Error> {
        let len = self.account.as_ref().map_or(0, String::len);
        check_range("the length of an account", len, 0, MAX_ACCOUNT)?;
        check_team(self.team, roster)
    }
}

/// Fails unless the session has `team`.
pub(crate) fn check_team(team: Option<Team>, roster: &Roster) -> Result<(), Error> {
    match (team, roster.teams()) {
        (Some(Team(team)), teams) if team >= teams => {
            let problem = format!("must be below Settings::teams, {teams}, not {team}");
            Err(Error::setting("the team", problem))
        }
        _ => Ok(()),
    }
}
