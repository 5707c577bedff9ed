//! Which audiences one machine's players belong to, entity by entity.

use smallvec::SmallVec;

use crate::ids::{EntityId, PlayerId};
use crate::protocol::builtin::{Policy, Side};
use crate::protocol::{ComponentId, Lens};
use crate::schema::{PackedSource, Source, Span, UNBOUNDED};
use crate::world::track::Sample;
use crate::world::{Visibility, World};

/// The players of one machine, or someone who is sent everything.
#[derive(Clone, Debug)]
pub(crate) enum Viewer {
    Players(SmallVec<[PlayerId; 4]>),
    Omniscient,
}

impl Viewer {
    #[inline]
    pub fn players(&self) -> &[PlayerId] {
        match self {
            Self::Players(players) => players,
            Self::Omniscient => &[],
        }
    }

    /// The lens for entities that are the same to every player.
    #[inline]
    pub fn common_lens(&self) -> Lens {
        match self {
            Self::Players(_) => Lens::EVERYONE,
            Self::Omniscient => Lens::ALL,
        }
    }

    /// The audiences that this viewer belongs to, among those that make a difference to the row.
    #[inline]
    pub fn lens(&self, world: &World, row: Sample<'_>) -> Lens {
        self.common_lens() | self.belongs(world, row, world.shapes[row.shape()].audiences)
    }

    #[inline]
    pub fn owns(&self, world: &World, row: Sample<'_>) -> bool {
        world
            .shapes
            .owner(row)
            .is_some_and(|owner| self.players().contains(&owner))
    }

    #[inline]
    fn belongs(&self, world: &World, row: Sample<'_>, asked: Lens) -> Lens {
        let owns = self.owns(world, row);
        let team = asked.meets(Lens::TEAM) && (owns || self.is_on_team(world, row));
        let chosen =
            asked.meets(Lens::CHOSEN) && self.count_listed(world, row, ComponentId::CHOSEN) > 0;
        Lens::OWNER.when(owns) | Lens::TEAM.when(team) | Lens::CHOSEN.when(chosen)
    }

    fn is_on_team(&self, world: &World, row: Sample<'_>) -> bool {
        let team_of = |player| world.players.get(&player)?.team;
        let own = world
            .shapes
            .read::<Side>(row, ComponentId::SIDE)
            .map(|side| side.0);
        let team = own.or_else(|| team_of(world.shapes.owner(row)?));
        team.is_some() && self.players().iter().any(|&player| team_of(player) == team)
    }

    /// How many of the viewer's players a list of players names. It reads the blob in place.
    fn count_listed(&self, world: &World, row: Sample<'_>, list: ComponentId) -> usize {
        let Some(part) = world.shapes[row.shape()].part(list) else {
            return 0;
        };
        let mut source = PackedSource::new(row.blob(part));
        let listed = (0..source.length(0, UNBOUNDED))
            .map(|_| PlayerId::new(source.whole(Span::FULL) as u32));
        listed
            .filter(|player| self.players().contains(player))
            .count()
    }

    /// Whether the rules on an entity, and on all above it, let this viewer see it.
    pub fn is_admitted(&self, world: &World, id: EntityId) -> bool {
        let mut rows = std::iter::successors(world.store.live(id), |&row| {
            world.store.live(world.shapes.parent(row)?)
        });
        rows.all(|row| {
            let hidden = self.count_listed(world, row, ComponentId::HIDDEN_FROM);
            (hidden == 0 || hidden < self.players().len())
                && match world
                    .shapes
                    .read::<Policy>(row, ComponentId::POLICY)
                    .unwrap_or_default()
                    .visibility
                {
                    Visibility::Only(audience) => (self.common_lens()
                        | self.belongs(world, row, Lens::of(audience)))
                    .meets(Lens::of(audience)),
                    Visibility::Nearby | Visibility::Everywhere => true,
                }
        })
    }
}
