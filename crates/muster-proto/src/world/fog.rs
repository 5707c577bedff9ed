//! What each side has in sight. Replication works it out once a tick, and visibility reads it.

use rustc_hash::FxHashMap;

use super::World;
use super::history::Row;
use super::slot_set::SlotSet;
use crate::base::ids::{EntityId, PlayerId, Team, TickNumber};
use crate::schema::protocol::ComponentId;
use crate::schema::protocol::builtin::EntityTeam;

/// Those who share their vision.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Side {
    Team(Team),
    /// A player who is on no team.
    Alone(PlayerId),
}

#[derive(Debug, Default)]
pub(crate) struct Fog {
    /// The entities of other sides, or of none, that each side has in sight.
    pub in_sight: FxHashMap<Side, SlotSet>,
    /// The tick that this describes.
    pub tick: TickNumber,
    /// Whether a player has come since, which puts what it already owns on its team's side.
    pub has_new_player: bool,
}

impl World {
    fn side_of_player(&self, player: PlayerId) -> Side {
        let team = self.players.get(&player).and_then(|it| it.team);
        team.map_or(Side::Alone(player), Side::Team)
    }

    /// That of an entity's own team, or else of its owner.
    pub(crate) fn side_of(&self, row: Row<'_>) -> Option<Side> {
        let team = self.archetypes.read::<EntityTeam>(row, ComponentId::TEAM);
        (team.map(|it| Side::Team(it.0)))
            .or_else(|| Some(self.side_of_player(self.archetypes.owner(row)?)))
    }

    /// Whether a player's side has an entity in sight. One that was spawned since the fog was worked
    /// out is in nobody's.
    pub(super) fn is_in_sight(&self, player: PlayerId, id: EntityId) -> bool {
        let in_sight = self.fog.in_sight.get(&self.side_of_player(player));
        in_sight.is_some_and(|it| it.contains(id.slot))
            && self.tracker.spawned_at(id.slot) <= self.fog.tick
    }
}
