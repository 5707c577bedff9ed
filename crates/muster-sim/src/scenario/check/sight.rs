//! Who may see what, worked out from the documented rules alone.

use std::fmt;

use muster::{Audience, EntityId, PlayerId, Roster, Team, Visibility};

use super::record::{Fact, Record, Records, distance, lineage};
use crate::scenario::director::Viewpoints;
use crate::scenario::game::POSITION_TOLERANCE;
use crate::scenario::recipe::Recipe;

/// Names a machine's key, and is the start of its players' names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Identity(pub u32);

impl Identity {
    pub fn of_player(name: &str) -> Option<Self> {
        let digits = name.strip_prefix('m')?.split('-').next()?;
        digits.parse().ok().map(Self)
    }

    /// Identities 64 apart share a bit, which can only excuse what is wrong, and only in a soak.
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
}

pub fn seats(roster: &Roster) -> impl Iterator<Item = Seat> {
    roster.players().map(|player| Seat {
        player: player.id(),
        team: player.team(),
        identity: Identity::of_player(player.name()),
    })
}

/// Between the two radii, and where the rules leave room, an entity may be held or not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Duty {
    Forbidden,
    Optional,
    Required,
}

/// One machine's eyes on one world. Players who share a machine see what any of them sees.
pub struct Sight<'a> {
    recipe: &'a Recipe,
    records: &'a Records,
    everyone: &'a [Seat],
    own: Vec<Seat>,
    /// Each with the most that nearness to it can ask.
    eyes: Vec<([f32; 3], Duty)>,
    /// A player with nothing to look from keeps its last viewpoint, wherever that was.
    is_eyeless: bool,
}

impl<'a> Sight<'a> {
    pub fn new(
        identity: Identity,
        recipe: &'a Recipe,
        records: &'a Records,
        everyone: &'a [Seat],
        viewpoints: &Viewpoints,
    ) -> Self {
        let own = everyone.iter().filter(|it| it.identity == Some(identity));
        let mut sight = Self {
            recipe,
            records,
            everyone,
            own: own.copied().collect(),
            eyes: Vec::new(),
            is_eyeless: false,
        };
        if recipe.horizon.is_none_or(|horizon| horizon.radii.is_none()) {
            return sight;
        }
        for Seat { player, .. } in sight.own.clone() {
            if let Some(&viewpoint) = viewpoints.get(&player) {
                sight.eyes.push((viewpoint, Duty::Required));
                continue;
            }
            let mut has_pawn = false;
            for (&id, record) in records.iter().filter(|(_, it)| it.owner == Some(player)) {
                let is_pawn = record.fact(Fact::Pawn).is_some();
                let duty = if is_pawn {
                    Duty::Required
                } else {
                    Duty::Optional
                };
                sight.eyes.extend(sight.position(id).map(|at| (at, duty)));
                has_pawn |= is_pawn;
            }
            sight.is_eyeless |= !has_pawn;
        }
        sight
    }

    /// A child is wherever its topmost parent is.
    fn position(&self, id: EntityId) -> Option<[f32; 3]> {
        let root = lineage(self.records, id).last()?;
        match self.recipe.horizon?.is_smooth {
            true => root.glide.map(|glide| glide.position),
            false => root.place.map(|place| place.position),
        }
    }

    pub fn duty(&self, id: EntityId) -> Duty {
        let duties = lineage(self.records, id).map(|record| match record.parent {
            None if record.papers.visibility == Visibility::Nearby => {
                self.permission(record).min(self.nearness(id, record))
            }
            _ => self.permission(record),
        });
        duties.min().unwrap_or(Duty::Forbidden)
    }

    fn permission(&self, record: &Record) -> Duty {
        let audience = match record.papers.visibility {
            Visibility::Only(audience) => audience,
            _ => Audience::Everyone,
        };
        let is_shown = |seat: &Seat| !record.papers.hidden_from.contains(&seat.player);
        let mut own = self.own.iter();
        if own.clone().all(is_shown) && self.is_among(audience, record) {
            Duty::Required
        } else if own.any(is_shown) && self.is_among(audience, record) {
            Duty::Optional
        } else {
            Duty::Forbidden
        }
    }

    fn nearness(&self, id: EntityId, root: &Record) -> Duty {
        let radii = self.recipe.horizon.and_then(|horizon| horizon.radii);
        let Some(((enter, leave), position)) = radii.zip(self.position(id)) else {
            return Duty::Required;
        };
        let margin = 2.0 * POSITION_TOLERANCE;
        let duties = self
            .eyes
            .iter()
            .map(|&(eye, most)| match distance(eye, position) {
                away if away < enter - margin => most,
                away if away <= leave + margin => Duty::Optional,
                _ => Duty::Forbidden,
            });
        let is_excused = self.is_eyeless || self.is_among(Audience::Owner, root);
        let least = if is_excused {
            Duty::Optional
        } else {
            Duty::Forbidden
        };
        duties.fold(least, Duty::max)
    }

    pub fn is_among(&self, audience: Audience, record: &Record) -> bool {
        let owners_team = || {
            let mut seats = self.everyone.iter();
            seats.find(|seat| Some(seat.player) == record.owner)?.team
        };
        self.own.iter().any(|seat| match audience {
            Audience::Everyone => true,
            Audience::Owner => record.owner == Some(seat.player),
            Audience::Team if record.owner == Some(seat.player) => true,
            Audience::Team => seat.team.is_some() && seat.team == record.team.or_else(owners_team),
            Audience::Chosen => record.papers.chosen.contains(&seat.player),
            _ => false,
        })
    }
}
