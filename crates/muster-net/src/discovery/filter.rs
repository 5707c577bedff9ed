//! Which listings a search wants.

use super::{JoinCode, Listing};
use crate::{PartyTag, Phase, Property, Version};

/// Conditions that a listing must all meet. With none, every game does that is not unlisted.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Filter {
    /// The game's name, in any version.
    pub game: Option<String>,
    /// The protocol's hash, which leaves out incompatible versions.
    pub protocol_hash: Option<u64>,
    /// The version of a build that the game must play with.
    pub version: Option<Version>,
    /// A party that must be gathering in the game.
    pub party: Option<PartyTag>,
    /// The one session that is wanted, which is found even if it is unlisted.
    pub code: Option<JoinCode>,
    /// The fewest free seats.
    pub free_seats: u16,
    /// The session's phase.
    pub phase: Option<Phase>,
    /// Whether games with a password are left out.
    pub without_password: bool,
    /// Conditions on properties, by name. A listing that lacks the property fails.
    pub properties: Vec<(String, Condition)>,
}

/// What a [`Filter`] asks of one property.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Condition {
    /// It has this value.
    Equals(Property),
    /// It is a number, and no less than this.
    AtLeast(i64),
    /// It is a number, and no more than this.
    AtMost(i64),
}

impl Filter {
    /// A filter that passes everything.
    pub fn new() -> Self {
        Self::default()
    }

    /// Only this game, in any version.
    #[must_use]
    pub fn game(mut self, name: impl Into<String>) -> Self {
        self.game = Some(name.into());
        self
    }

    /// Only builds whose protocol has this hash.
    #[must_use]
    pub fn protocol_hash(mut self, hash: u64) -> Self {
        self.protocol_hash = Some(hash);
        self
    }

    /// Only games that a build of this version can join.
    #[must_use]
    pub fn version(mut self, version: Version) -> Self {
        self.version = Some(version);
        self
    }

    /// Only the game with this join code.
    #[must_use]
    pub fn code(mut self, code: JoinCode) -> Self {
        self.code = Some(code);
        self
    }

    /// Only games with at least this many free seats.
    #[must_use]
    pub fn free_seats(mut self, seats: u16) -> Self {
        self.free_seats = seats;
        self
    }

    /// Only games in this phase.
    #[must_use]
    pub fn phase(mut self, phase: Phase) -> Self {
        self.phase = Some(phase);
        self
    }

    /// Only games that take no password.
    #[must_use]
    pub fn without_password(mut self) -> Self {
        self.without_password = true;
        self
    }

    /// Only games whose property has this value.
    #[must_use]
    pub fn property(self, name: impl Into<String>, value: impl Into<Property>) -> Self {
        self.require(name, Condition::Equals(value.into()))
    }

    /// Only games whose property is a number no less than `least`.
    #[must_use]
    pub fn at_least(self, name: impl Into<String>, least: i64) -> Self {
        self.require(name, Condition::AtLeast(least))
    }

    /// Only games whose property is a number no more than `most`.
    #[must_use]
    pub fn at_most(self, name: impl Into<String>, most: i64) -> Self {
        self.require(name, Condition::AtMost(most))
    }

    fn require(mut self, name: impl Into<String>, condition: Condition) -> Self {
        self.properties.push((name.into(), condition));
        self
    }

    /// Whether `listing` meets every condition.
    pub fn matches(&self, listing: &Listing) -> bool {
        let meets = |(name, condition): &(String, Condition)| {
            let value = listing.properties.get(name);
            value.is_some_and(|value| condition.holds_for(value))
        };
        self.game.as_ref().is_none_or(|game| *game == listing.game)
            && (self.protocol_hash).is_none_or(|hash| hash == listing.protocol_hash)
            && (self.code).map_or(!listing.unlisted, |code| {
                code == JoinCode::of(listing.session)
            })
            && self.version.is_none_or(|it| it.plays_with(listing.version))
            && self.party.is_none_or(|tag| listing.parties.contains(&tag))
            && listing.free_seats >= self.free_seats
            && self.phase.is_none_or(|phase| phase == listing.phase)
            && !(self.without_password && listing.has_password)
            && self.properties.iter().all(meets)
    }
}

impl Condition {
    fn holds_for(&self, value: &Property) -> bool {
        match self {
            Self::Equals(wanted) => value == wanted,
            Self::AtLeast(least) => value.as_integer().is_some_and(|number| number >= *least),
            Self::AtMost(most) => value.as_integer().is_some_and(|number| number <= *most),
        }
    }
}
