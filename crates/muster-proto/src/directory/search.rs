//! The requests and replies of a directory's search and quick match.

use serde::{Deserialize, Serialize};

use super::json::Json;
use super::listing::Listed;
use super::scalars::Hex;
use crate::base::listing::{Phase, Property};
use crate::base::version::Version;

/// Conditions that a listing must all meet. A misspelt one is an error, not a wider search.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Query {
    /// The game's name.
    pub game: Option<String>,
    /// The protocol's hash.
    pub protocol: Option<Hex<8>>,
    /// The fewest free seats.
    pub free_seats: u16,
    /// The session's state.
    #[serde(with = "Json")]
    pub state: Option<Phase>,
    /// Whether games with a password are left out.
    pub without_password: bool,
    /// Conditions on properties.
    pub properties: Vec<PropertyTest>,
    /// The version of a build that the game must play with.
    #[serde(with = "Json", skip_serializing_if = "Option::is_none")]
    pub version: Option<Version>,
    /// The tag of a party that must be gathering in the game.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub party: Option<Hex<8>>,
}

/// What a [`Query`] asks of one property. A listing that lacks the property fails.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PropertyTest {
    /// The property's name.
    pub name: String,
    /// It has this value.
    #[serde(default, with = "Json")]
    pub equals: Option<Property>,
    /// It is a number, and no less than this.
    pub at_least: Option<i64>,
    /// It is a number, and no more than this.
    pub at_most: Option<i64>,
}

impl Query {
    /// Whether `listing` meets every condition.
    pub fn matches(&self, listing: &Listed) -> bool {
        let passes = |test: &PropertyTest| {
            let value = listing.properties.get(&test.name);
            value.is_some_and(|value| test.holds_for(value))
        };
        self.game.as_ref().is_none_or(|game| *game == listing.game)
            && self.protocol.is_none_or(|hash| hash == listing.protocol)
            && self
                .version
                .is_none_or(|it| it.plays_with(listing.version.unwrap_or_default()))
            && self.party.is_none_or(|tag| listing.parties.contains(&tag))
            && listing.free_seats >= self.free_seats
            && self.state.is_none_or(|state| state == listing.state)
            && !(self.without_password && listing.has_password)
            && self.properties.iter().all(passes)
    }
}

impl PropertyTest {
    fn holds_for(&self, value: &Property) -> bool {
        let number = value.as_integer();
        self.equals.as_ref().is_none_or(|wanted| wanted == value)
            && (self.at_least).is_none_or(|least| number.is_some_and(|number| number >= least))
            && (self.at_most).is_none_or(|most| number.is_some_and(|number| number <= most))
    }
}

/// The body of `POST /v1/search`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Search {
    /// Which listings are wanted.
    pub filter: Query,
    /// The most listings on the page.
    pub limit: Option<usize>,
    /// The `next` of the page before, which had the same filter.
    pub after: Option<String>,
}

/// The answer to a [`Search`].
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Page {
    /// The matches. A page may be short or empty and still not be the last.
    pub listings: Vec<Listed>,
    /// Where the next page starts, unless this is the last.
    pub next: Option<String>,
}

/// The body of `POST /v1/quick`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Quick {
    /// Which games will do. `protocol` is required, and `free_seats` is how many seats to hold.
    pub filter: Query,
    /// The seats in the game that the player would host.
    pub max_players: u16,
    /// Random, and the same each time that one player asks, so that asking again takes no more seats.
    pub ticket: Hex<16>,
}

/// The answer to a [`Quick`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "action", rename_all = "snake_case")]
pub enum Match {
    /// Seats in this game are held for the player for a few seconds.
    Join {
        /// The game.
        listing: Box<Listed>,
    },
    /// Another player has been told to host: ask again shortly.
    Wait,
    /// No game has room.
    Host,
}
