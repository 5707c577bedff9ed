//! Who may see what, worked out from the documented rules alone.

use std::fmt;

use muster::{Audience, EntityId, Player, PlayerId, Roster, Team, Visibility};

use super::Snapshot;
use super::record::{Fact, Record, Records, ancestry, distance};
use crate::sim::scenario::game::POSITION_TOLERANCE;
use crate::sim::scenario::recipe::Recipe;

const MAX_LOCAL_PLAYERS: usize = 4;

/// Names a machine's key, and is the start of its players' names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Identity(pub u32);

impl Identity {
    pub fn of_player(name: &str) -> Option<Self> {
        let digits = name.strip_prefix('m')?.split('-').next()?;
        digits.parse().ok().map(Self)
    }

    /// Identities 64 apart share a bit. That can only hide a violation, and only in a soak.
    pub fn bit(self) -> u64 {
        1 << (self.0 % 64)
    }
}

impl fmt::Display for Identity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "m{}", self.0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Seat {
    pub player: PlayerId,
    pub team: Option<Team>,
    pub identity: Option<Identity>,
    pub is_loaded: bool,
}

pub fn seats(roster: &Roster) -> impl Iterator<Item = Seat> {
    // A machine may have come back without one of its saved players, who stays in the roster.
    let identity = |player: &Player| {
        let own = Identity::of_player(player.name());
        let mut present = roster.players().filter(|it| !it.is_away());
        own.filter(|_| {
            !player.is_away() || !present.any(|it| Identity::of_player(it.name()) == own)
        })
    };
    roster.players().map(move |player| Seat {
        player: player.id(),
        team: player.team(),
        identity: identity(player),
        is_loaded: player.is_loaded(),
    })
}

/// Between the two radii, and where the rules leave room, an entity may be held or not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Expectation {
    Forbidden,
    Optional,
    Required,
}

/// One machine's view of one world. Each rule is judged for each of its players, and the machine
/// holds what any of them may see.
pub struct Relevancy<'a> {
    recipe: &'a Recipe,
    players: Vec<PlayerRelevancy<'a>>,
}

impl<'a> Relevancy<'a> {
    pub fn new(identity: Identity, recipe: &'a Recipe, world: &'a Snapshot) -> Self {
        let own = (world.seats.iter()).filter(|it| it.identity == Some(identity));
        let players = own.map(|&seat| PlayerRelevancy::new(seat, recipe, world));
        Self {
            recipe,
            players: players.collect(),
        }
    }

    pub fn judge<'s>(&'s self, id: EntityId, record: &'s Record) -> EntityRelevancy<'s> {
        let mut expectations = [Expectation::Forbidden; MAX_LOCAL_PLAYERS];
        for (expected, player) in expectations.iter_mut().zip(&self.players) {
            *expected = player.expected(id);
        }
        EntityRelevancy {
            relevancy: self,
            record,
            expectations,
        }
    }
}

/// What one machine is to hold of one entity.
pub struct EntityRelevancy<'a> {
    relevancy: &'a Relevancy<'a>,
    record: &'a Record,
    expectations: [Expectation; MAX_LOCAL_PLAYERS],
}

impl EntityRelevancy<'_> {
    pub fn entity(&self) -> Expectation {
        self.expectations
            .into_iter()
            .fold(Expectation::Forbidden, Expectation::max)
    }

    /// Whether a machine that holds the entity must, may or must not hold this fact.
    pub fn fact(&self, fact: Fact) -> Expectation {
        let audience = self.relevancy.recipe.audience(fact);
        if audience == Audience::Everyone {
            return Expectation::Required;
        }
        let (mut expected, mut is_for_all) = (Expectation::Forbidden, true);
        for (player, sees) in self.relevancy.players.iter().zip(self.expectations) {
            match player.is_among(audience, self.record) {
                true => expected = expected.max(sees),
                false => is_for_all &= sees == Expectation::Forbidden,
            }
        }
        match expected {
            Expectation::Optional if is_for_all => Expectation::Required,
            expected => expected,
        }
    }
}

struct PlayerRelevancy<'a> {
    recipe: &'a Recipe,
    records: &'a Records,
    everyone: &'a [Seat],
    seat: Seat,
    /// The strictest expectation that applies, which is lower while its machine loads.
    limit: Expectation,
    /// Each position, with the expectation for an entity that is near it.
    viewpoints: Vec<([f32; 3], Expectation)>,
    /// A player with nothing to look from keeps its last viewpoint, wherever that was.
    lacks_viewpoint: bool,
}

impl<'a> PlayerRelevancy<'a> {
    fn new(seat: Seat, recipe: &'a Recipe, world: &'a Snapshot) -> Self {
        let mut relevancy = Self {
            recipe,
            records: &world.records,
            everyone: &world.seats,
            seat,
            limit: match seat.is_loaded {
                true => Expectation::Required,
                false if seat.identity == Some(world.host) => Expectation::Optional,
                false => Expectation::Forbidden,
            },
            viewpoints: Vec::new(),
            lacks_viewpoint: false,
        };
        if recipe.horizon.is_none_or(|horizon| horizon.radii.is_none()) {
            return relevancy;
        }
        if let Some(&viewpoint) = world.viewpoints.get(&seat.player) {
            relevancy
                .viewpoints
                .push((viewpoint, Expectation::Required));
            return relevancy;
        }
        relevancy.lacks_viewpoint = true;
        for (&id, record) in (world.records.iter()).filter(|it| it.1.owner == Some(seat.player)) {
            let is_pawn = record.fact(Fact::Pawn).is_some();
            let expected = if is_pawn {
                Expectation::Required
            } else {
                Expectation::Optional
            };
            relevancy
                .viewpoints
                .extend(relevancy.position(id).map(|at| (at, expected)));
            relevancy.lacks_viewpoint &= !is_pawn;
        }
        relevancy
    }

    /// A child is wherever its topmost parent is.
    fn position(&self, id: EntityId) -> Option<[f32; 3]> {
        let root = ancestry(self.records, id).last()?;
        match self.recipe.horizon?.is_smooth {
            true => root.glide.map(|glide| glide.position),
            false => root.place.map(|place| place.position),
        }
    }

    fn expected(&self, id: EntityId) -> Expectation {
        let expectations = ancestry(self.records, id).map(|record| match record.parent {
            None if record.papers.visibility == Visibility::Nearby => {
                self.permission(id, record).min(self.nearness(id, record))
            }
            _ => self.permission(id, record),
        });
        expectations
            .min()
            .unwrap_or(Expectation::Forbidden)
            .min(self.limit)
    }

    /// What the `record` of an entity, or of one of its ancestors, allows.
    fn permission(&self, id: EntityId, record: &Record) -> Expectation {
        let papers = &record.papers;
        let (audience, otherwise) = match papers.visibility {
            Visibility::Only(audience) => (audience, Expectation::Forbidden),
            Visibility::InSight => (Audience::Team, self.sight_of(id)),
            _ => (Audience::Everyone, Expectation::Forbidden),
        };
        let player = self.seat.player;
        if papers.hidden_from.contains(&player) {
            Expectation::Forbidden
        } else if papers.shown_to.contains(&player) || self.is_among(audience, record) {
            Expectation::Required
        } else {
            otherwise
        }
    }

    /// Whether an entity of the player's side has this one in sight.
    fn sight_of(&self, id: EntityId) -> Expectation {
        let is_lookout = |it: &Record| {
            let is_own = it.team.is_none() && it.owner == Some(self.seat.player);
            it.papers.sight > 0
                && (is_own || self.seat.team.is_some() && self.seat.team == self.team_of(it))
        };
        let lookouts = self.records.iter().filter(|it| is_lookout(it.1));
        let expectations = lookouts.filter_map(|(&lookout, record)| {
            Some(
                match distance(self.position(lookout)?, self.position(id)?)
                    / f32::from(record.papers.sight)
                {
                    ..0.999 => Expectation::Required,
                    ..1.101 => Expectation::Optional,
                    _ => Expectation::Forbidden,
                },
            )
        });
        expectations.fold(Expectation::Forbidden, Expectation::max)
    }

    /// An entity's own team, or else its owner's.
    fn team_of(&self, record: &Record) -> Option<Team> {
        let owner = self
            .everyone
            .iter()
            .find(|seat| Some(seat.player) == record.owner);
        record.team.or_else(|| owner?.team)
    }

    fn nearness(&self, id: EntityId, root: &Record) -> Expectation {
        let radii = self.recipe.horizon.and_then(|horizon| horizon.radii);
        let Some(((enter, leave), position)) = radii.zip(self.position(id)) else {
            return Expectation::Required;
        };
        let margin = 2.0 * POSITION_TOLERANCE;
        let expectations =
            self.viewpoints
                .iter()
                .map(|&(viewpoint, most)| match distance(viewpoint, position) {
                    away if away < enter - margin => most,
                    away if away <= leave + margin => Expectation::Optional,
                    _ => Expectation::Forbidden,
                });
        let is_excused = self.lacks_viewpoint || self.is_among(Audience::Owner, root);
        let least = if is_excused {
            Expectation::Optional
        } else {
            Expectation::Forbidden
        };
        expectations.fold(least, Expectation::max)
    }

    fn is_among(&self, audience: Audience, record: &Record) -> bool {
        let seat = self.seat;
        match audience {
            Audience::Everyone => true,
            Audience::Owner => record.owner == Some(seat.player),
            Audience::Team if record.owner == Some(seat.player) => true,
            Audience::Team => seat.team.is_some() && seat.team == self.team_of(record),
            Audience::Chosen => record.papers.chosen.contains(&seat.player),
            _ => false,
        }
    }
}
