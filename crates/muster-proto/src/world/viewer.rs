//! Decides which entities one machine's players may see, and which audiences they belong to.
//!
//! Each player is judged alone. The machine gets an entity if any one of them passes every rule,
//! and a component if one of those who do is in its audience.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::World;
use super::history::Row;
use super::slot_set::SlotSet;
use crate::base::ids::{EntityId, PlayerId, Slot, TickNumber};
use crate::schema::protocol::builtin::{EntityTeam, Policy, Visibility};
use crate::schema::protocol::{AudienceMask, ComponentId};
use crate::schema::{PackedSource, Source, Span, UNBOUNDED};

/// The players of one machine, or someone who is sent everything.
#[derive(Clone, Debug)]
pub(crate) enum Viewer {
    Players(Players),
    Omniscient,
}

/// The players of one machine.
#[derive(Clone, Debug, Default)]
pub(crate) struct Players {
    ids: SmallVec<[PlayerId; 4]>,
    /// For an entity that only some of them see, the audiences that only the others belong to.
    withheld: FxHashMap<Slot, AudienceMask>,
    /// The entities that the machine predicts and does not own, once there have been any.
    predicted: Option<Box<SlotSet>>,
}

impl FromIterator<PlayerId> for Players {
    fn from_iter<I: IntoIterator<Item = PlayerId>>(players: I) -> Self {
        Self {
            ids: players.into_iter().collect(),
            ..Self::default()
        }
    }
}

impl Viewer {
    #[inline]
    pub fn players(&self) -> &[PlayerId] {
        match self {
            Self::Players(players) => &players.ids,
            Self::Omniscient => &[],
        }
    }

    /// Whether several players share the machine.
    #[inline]
    pub fn is_shared(&self) -> bool {
        self.players().len() > 1
    }

    /// The audiences that this viewer belongs to for every entity.
    #[inline]
    pub fn common_audiences(&self) -> AudienceMask {
        match self {
            Self::Players(_) => AudienceMask::EVERYONE,
            Self::Omniscient => AudienceMask::ALL,
        }
    }

    /// The audiences that this viewer is sent, among those that make a difference to the row.
    #[inline]
    pub fn audiences(&self, world: &World, slot: Slot, row: Row<'_>) -> AudienceMask {
        self.audiences_at(world, slot, row, world.now)
    }

    /// The same, with the players on the teams that they were on at `tick`.
    #[inline]
    pub fn audiences_at(
        &self,
        world: &World,
        slot: Slot,
        row: Row<'_>,
        tick: TickNumber,
    ) -> AudienceMask {
        let wanted = world.archetypes[row.archetype()].audiences;
        let member_of = audiences_of(self.players(), world, row, wanted, tick);
        self.common_audiences() | member_of.without(self.withheld(slot))
    }

    /// The audiences that only those players belong to who do not see the entity.
    #[inline]
    pub fn withheld(&self, slot: Slot) -> AudienceMask {
        match self {
            Self::Players(players) if !players.withheld.is_empty() => {
                players.withheld.get(&slot).copied().unwrap_or_default()
            }
            _ => AudienceMask::NONE,
        }
    }

    /// Sets [`withheld`](Self::withheld), and says whether that changed it.
    pub fn withhold(&mut self, slot: Slot, audiences: AudienceMask) -> bool {
        let changed = self.withheld(slot) != audiences;
        match self {
            Self::Players(players) if changed && audiences == AudienceMask::NONE => {
                players.withheld.remove(&slot);
            }
            Self::Players(players) if changed => _ = players.withheld.insert(slot, audiences),
            _ => {}
        }
        changed
    }

    /// The entities that the machine predicts and does not own, if it has ever had any.
    #[inline]
    pub fn predicted(&self) -> Option<&SlotSet> {
        match self {
            Self::Players(players) => players.predicted.as_deref(),
            Self::Omniscient => None,
        }
    }

    #[inline]
    pub fn predicts(&self, slot: Slot) -> bool {
        self.predicted().is_some_and(|slots| slots.contains(slot))
    }

    pub fn set_predicted(&mut self, slot: Slot, is_predicted: bool) {
        if let Self::Players(players) = self {
            (players.predicted.get_or_insert_default()).set(slot, is_predicted);
        }
    }

    #[inline]
    pub fn owns(&self, world: &World, row: Row<'_>) -> bool {
        owns(self.players(), world, row)
    }

    /// Whether the visibility settings of an entity and all its ancestors let any one player see
    /// it.
    pub fn is_admitted(&self, world: &World, id: EntityId) -> bool {
        matches!(self, Self::Omniscient)
            || (self.players().iter()).any(|&player| is_admitted(player, world, id))
    }

    /// The audiences to withhold for an entity, or `None` if no player sees it. `is_near` takes a
    /// player's index among the machine's, and its id.
    pub fn judge(
        &self,
        world: &World,
        id: EntityId,
        is_near: impl Fn(usize, PlayerId) -> bool,
    ) -> Option<AudienceMask> {
        let players = self.players().iter().copied().enumerate();
        let seeing: SmallVec<[PlayerId; 4]> = players
            .filter(|&(index, player)| is_near(index, player) && is_admitted(player, world, id))
            .map(|(_, player)| player)
            .collect();
        let partly_seen = (world.store.live(id)).filter(|_| seeing.len() < self.players().len());
        let withheld = |row: Row<'_>| {
            let wanted = world.archetypes[row.archetype()].audiences;
            let of = |players| audiences_of(players, world, row, wanted, world.now);
            of(self.players()).without(of(&seeing))
        };
        (!seeing.is_empty()).then(|| partly_seen.map_or(AudienceMask::NONE, withheld))
    }
}

#[inline]
fn owns(players: &[PlayerId], world: &World, row: Row<'_>) -> bool {
    let owner = world.archetypes.owner(row);
    owner.is_some_and(|owner| players.contains(&owner))
}

/// The audiences that any of `players` belongs to, with the teams as they were at `tick`. It may
/// skip those that are not `wanted`.
#[inline]
fn audiences_of(
    players: &[PlayerId],
    world: &World,
    row: Row<'_>,
    wanted: AudienceMask,
    tick: TickNumber,
) -> AudienceMask {
    let owns = owns(players, world, row);
    let team = wanted.meets(AudienceMask::TEAM) && (owns || is_on_team(players, world, row, tick));
    let chosen =
        wanted.meets(AudienceMask::CHOSEN) && is_listed(players, world, row, ComponentId::CHOSEN);
    AudienceMask::OWNER.when(owns)
        | AudienceMask::TEAM.when(team)
        | AudienceMask::CHOSEN.when(chosen)
}

fn is_on_team(players: &[PlayerId], world: &World, row: Row<'_>, tick: TickNumber) -> bool {
    let team_of = |player| world.players.get(&player)?.team_at(tick);
    let own = world.archetypes.read::<EntityTeam>(row, ComponentId::TEAM);
    let team = (own.map(|own| own.0)).or_else(|| team_of(world.archetypes.owner(row)?));
    team.is_some() && players.iter().any(|&player| team_of(player) == team)
}

/// Whether a list of players names any of `players`. It reads the blob in place.
fn is_listed(players: &[PlayerId], world: &World, row: Row<'_>, list: ComponentId) -> bool {
    let Some(part) = world.archetypes[row.archetype()].part(list) else {
        return false;
    };
    let blob = row.blob(part);
    let mut source = PackedSource::new(&blob);
    (0..source.length(0, UNBOUNDED))
        .any(|_| players.contains(&PlayerId::new(source.lane(Span::FULL) as u32)))
}

/// Whether the visibility settings of an entity and all its ancestors let `player` see it.
pub(super) fn is_admitted(player: PlayerId, world: &World, id: EntityId) -> bool {
    let with_row = |id| Some((id, world.store.live(id)?));
    let mut lineage = std::iter::successors(with_row(id), |&(_, row)| {
        with_row(world.archetypes.parent(row)?)
    });
    lineage.all(|(id, row)| {
        let is_in = |audience: AudienceMask| {
            (AudienceMask::EVERYONE | audiences_of(&[player], world, row, audience, world.now))
                .meets(audience)
        };
        let policy = world.archetypes.read::<Policy>(row, ComponentId::POLICY);
        let is_visible = match policy.unwrap_or_default().visibility {
            Visibility::Only(audience) => is_in(AudienceMask::of(audience)),
            Visibility::InSight => is_in(AudienceMask::TEAM) || world.is_in_sight(player, id),
            Visibility::Nearby | Visibility::Everywhere => true,
        };
        (is_visible || is_listed(&[player], world, row, ComponentId::SHOWN_TO))
            && !is_listed(&[player], world, row, ComponentId::HIDDEN_FROM)
    })
}
