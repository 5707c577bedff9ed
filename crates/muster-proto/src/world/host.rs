//! The calls that only the host's rules have: ownership, hierarchy, visibility and lag
//! compensation.

use std::ops::{Deref, DerefMut};

use rustc_hash::FxHashSet;

use super::archetype::{ArchetypeId, MAX_HOST_ARCHETYPES};
use super::bundle::{Bundle, NewRow};
use super::error::WorldError;
use super::view::View;
use super::{MAX_DEPTH, VALUES, World};
use crate::base::ids::{EntityId, PlayerId, Team};
use crate::schema::protocol::builtin::{
    Chosen, EntityTeam, Key, Owner, Parent, Policy, PredictionRule,
};
use crate::schema::protocol::{ComponentId, Prediction};
use crate::schema::{Data, Reader, Replicate};

/// The host's world: everything that [`World`] does, and what only the host may do.
#[derive(Debug)]
pub struct HostWorld(pub(crate) World);

impl Deref for HostWorld {
    type Target = World;

    #[inline]
    fn deref(&self) -> &World {
        &self.0
    }
}

impl DerefMut for HostWorld {
    #[inline]
    fn deref_mut(&mut self) -> &mut World {
        &mut self.0
    }
}

/// Whether a component is removed when its entity's owner changes.
fn is_ownership(component: ComponentId) -> bool {
    [ComponentId::OWNER, ComponentId::ORIGIN].contains(&component)
}

impl HostWorld {
    /// Spawns an entity with no owner.
    pub fn spawn(&mut self, bundle: impl Bundle) -> Result<EntityId, WorldError> {
        self.spawn_bundle(None, None, &bundle)
    }

    /// Sets a one-per-world value.
    pub fn set_value<T: Data>(&mut self, value: T) -> Result<(), WorldError> {
        self.set(VALUES, value)
    }

    /// Removes a one-per-world value.
    pub fn remove_value<T: Replicate>(&mut self) -> Result<(), WorldError> {
        self.remove::<T>(VALUES)
    }

    /// [`remove_value`](Self::remove_value), for a type that is defined at run time.
    pub fn remove_value_dynamic(&mut self, value: &impl Reader) -> Result<(), WorldError> {
        self.remove_dynamic(VALUES, value)
    }

    /// Gives an entity and all below it to a player, or to nobody.
    pub fn set_owner(&mut self, id: EntityId, owner: Option<PlayerId>) -> Result<(), WorldError> {
        if let Some(unknown) = owner.filter(|owner| !self.players.contains_key(owner)) {
            return Err(WorldError::NoPlayer(unknown));
        }
        self.simulated_row(id)?;
        let (mut subtree, changed) = (Vec::new(), self.owner(id) != owner);
        self.relations.subtree(id, &mut subtree);
        subtree.retain(|&member| self.owner(member) != owner);
        self.check_room_for_owner(&subtree, owner)?;
        self.assign_owner(&subtree, owner);
        self.tracker
            .owner_changes
            .extend(changed.then_some((id, owner)));
        Ok(())
    }

    /// Fails if giving all of `subtree` this owner would make too many sets of components.
    fn check_room_for_owner(
        &mut self,
        subtree: &[EntityId],
        owner: Option<PlayerId>,
    ) -> Result<(), WorldError> {
        let rows = subtree.iter().filter_map(|&id| self.store.live(id));
        let archetypes: FxHashSet<_> = rows.map(|row| row.archetype()).collect();
        let with_owner = |archetype: ArchetypeId| {
            let parts = self.archetypes[archetype].parts.iter();
            let components = parts.map(|part| part.component);
            let mut set: Vec<_> = components.filter(|&it| !is_ownership(it)).collect();
            set.extend(owner.map(|_| ComponentId::OWNER));
            set.sort_unstable();
            set
        };
        let mut sets: Vec<_> = archetypes.into_iter().map(with_owner).collect();
        sets.sort_unstable();
        sets.dedup();
        // A refusal makes a sweep due, which may free enough archetypes for a second try.
        let mut has_room = || {
            self.sweep_archetypes(None);
            self.archetypes.has_room(&sets, MAX_HOST_ARCHETYPES)
        };
        (has_room() || has_room())
            .then_some(())
            .ok_or(WorldError::TooManyComponentSets(MAX_HOST_ARCHETYPES))
    }

    /// Gives living entities an owner, even past the limit on sets of components.
    fn assign_owner(&mut self, subtree: &[EntityId], owner: Option<PlayerId>) {
        let world = &mut self.0;
        for &id in subtree {
            let Some(row) = world.store.live(id) else {
                continue;
            };
            let (builder, registry) = (&mut world.builder, &world.registry);
            builder.load(&world.archetypes, registry, row, world.now);
            builder.retain(|component| !is_ownership(component));
            builder.renew_blobs(registry, world.now);
            let (archetype, blobs) = owner
                .map_or(Ok(()), |owner| {
                    builder.add(registry, &Owner(owner), world.now)
                })
                .and_then(|()| builder.finish(&mut world.archetypes, registry, usize::MAX))
                .expect("an owner fits any row, and there is no limit");
            world.store_row(id, archetype, blobs);
        }
    }

    /// Attaches an entity to a parent, or detaches it. A child is despawned with its parent, and
    /// is seen only while its parent is. Its owner does not change.
    pub fn set_parent(&mut self, id: EntityId, parent: Option<EntityId>) -> Result<(), WorldError> {
        if self.contains(id) && self.parent(id) == parent {
            return Ok(());
        }
        if let Some(parent) = parent {
            if !self.contains(parent) {
                return Err(WorldError::NoEntity(parent));
            }
            let mut subtree = Vec::new();
            self.relations.subtree(id, &mut subtree);
            if subtree.contains(&parent) {
                return Err(WorldError::ParentCycle(id));
            }
            let height = (subtree.last()).map_or(0, |&lowest| self.depth(lowest) - self.depth(id));
            if self.depth(parent) + 1 + height > MAX_DEPTH {
                return Err(WorldError::TooDeep);
            }
        }
        self.set_builtin(id, ComponentId::PARENT, parent.map(Parent))
    }

    /// Gives an entity the author's own key, such as its number in a level file.
    pub fn set_key(&mut self, id: EntityId, key: u64) -> Result<(), WorldError> {
        match self.find(key) {
            Some(holder) if holder == id => Ok(()),
            Some(holder) => Err(WorldError::KeyTaken(key, holder)),
            None => self.set_builtin(id, ComponentId::KEY, Some(Key(key))),
        }
    }

    /// Puts an entity on a team for [`Audience::Team`]. With `None` it is on its owner's team.
    pub fn set_team(&mut self, id: EntityId, team: Option<Team>) -> Result<(), WorldError> {
        if self.contains(id) && self.team(id) == team {
            return Ok(());
        }
        self.set_builtin(id, ComponentId::TEAM, team.map(EntityTeam))
    }

    /// Chooses the players who are an entity's [`Audience::Chosen`].
    pub fn set_chosen(&mut self, id: EntityId, players: &[PlayerId]) -> Result<(), WorldError> {
        let mut players = players.to_vec();
        players.sort_unstable();
        players.dedup();
        let old = self.builtin::<Chosen>(id, ComponentId::CHOSEN)?;
        if old.map_or(players.is_empty(), |old| old.0 == players) {
            return Ok(());
        }
        let chosen = (!players.is_empty()).then_some(Chosen(players));
        self.set_builtin(id, ComponentId::CHOSEN, chosen)
    }

    /// Says which guests predict an entity, in place of what the protocol says of its components.
    /// With `None` it follows those again.
    pub fn set_predicted(
        &mut self,
        id: EntityId,
        prediction: impl Into<Option<Prediction>>,
    ) -> Result<(), WorldError> {
        let (rule, has_interest) = (prediction.into(), self.registry.interest.is_some());
        if let Some(problem) = rule.and_then(|rule| rule.problem(has_interest)) {
            return Err(WorldError::Unpredictable(id, problem));
        }
        match rule.map(PredictionRule) {
            rule if rule == self.builtin(id, ComponentId::PREDICTION)? => Ok(()),
            rule => self.set_builtin(id, ComponentId::PREDICTION, rule),
        }
    }

    /// An entity's share of the bandwidth when there is too little for all, against a default of 1.
    pub fn set_priority(&mut self, id: EntityId, priority: f32) -> Result<(), WorldError> {
        let priority = match priority.is_nan() {
            true => 1.0,
            false => priority.clamp(1e-3, 1e3),
        };
        let policy = self.policy(id)?;
        self.set(id, Policy { priority, ..policy })
    }

    /// Whether an entity stays, with no owner, when its owner leaves. By default it is despawned.
    pub fn set_stays(&mut self, id: EntityId, stays: bool) -> Result<(), WorldError> {
        let policy = self.policy(id)?;
        self.set(id, Policy { stays, ..policy })
    }

    /// Where a player looks out from, in place of the entities that it owns. Viewpoints are not
    /// part of the world, so set them again after a change of host.
    pub fn set_viewpoint(
        &mut self,
        player: PlayerId,
        viewpoint: Option<[f32; 3]>,
    ) -> Result<(), WorldError> {
        let (players, registry) = (&mut self.0.players, &self.0.registry);
        let finite = |axis: f32| {
            if axis.is_finite() {
                return axis;
            }
            registry.clamps.record("viewpoint", &axis);
            0.0
        };
        let player = players
            .get_mut(&player)
            .ok_or(WorldError::NoPlayer(player))?;
        player.viewpoint = viewpoint.map(|point| point.map(finite));
        Ok(())
    }

    /// The world as `player` saw it when it gave this tick's input: its own entities as they are
    /// now, and all others where they were drawn. Use it to judge hits.
    ///
    /// The rewind is bounded by the player's measured round trip, and by `max_rewind`.
    pub fn as_seen_by(&self, player: PlayerId) -> View<'_> {
        View::as_seen(self, player).unwrap_or_else(|| self.view())
    }

    pub(super) fn builtin<T: Replicate>(
        &self,
        id: EntityId,
        of: ComponentId,
    ) -> Result<Option<T>, WorldError> {
        let row = self.simulated_row(id)?;
        Ok(row.and_then(|row| self.archetypes.read(row, of)))
    }

    pub(super) fn policy(&self, id: EntityId) -> Result<Policy, WorldError> {
        Ok(self.builtin(id, ComponentId::POLICY)?.unwrap_or_default())
    }

    /// Sets or removes a component that decides who sees what. Everyone is then sent the entity anew.
    fn set_builtin<T: Replicate>(
        &mut self,
        id: EntityId,
        component: ComponentId,
        value: Option<T>,
    ) -> Result<(), WorldError> {
        self.rebuild_row(id, |world| {
            world.builder.retain(|other| other != component);
            if component != ComponentId::PARENT {
                world.builder.renew_blobs(&world.registry, world.now);
            }
            value.add_to(&mut NewRow(world))
        })
    }

    pub(crate) fn stays(&self, id: EntityId) -> bool {
        self.policy(id).is_ok_and(|policy| policy.stays)
    }

    /// Removes the owner, who has left, from one entity.
    pub(crate) fn clear_owner(&mut self, id: EntityId) {
        self.assign_owner(&[id], None);
    }

    /// The owners of entities for whom `is_known` does not hold, each once.
    pub(crate) fn unknown_owners(&self, is_known: impl Fn(PlayerId) -> bool) -> Vec<PlayerId> {
        let mut unknown = Vec::from_iter(self.relations.owners().filter(|&it| !is_known(it)));
        unknown.dedup();
        unknown
    }

    /// Treats every owner who is not among its players as having left.
    pub(crate) fn release_entities_of_strangers(&mut self) {
        for player in self.unknown_owners(|owner| self.players.contains_key(&owner)) {
            self.release_entities_of(player);
        }
    }

    /// Despawns the entities of a player who has left. Those marked to stay only lose their owner.
    pub(crate) fn release_entities_of(&mut self, player: PlayerId) {
        let mut owned: Vec<_> = self.relations.owned_by(player).collect();
        owned.sort_by_key(|&id| self.depth(id));
        for id in owned {
            if self.owner(id) != Some(player) {
                continue;
            }
            if self.stays(id) {
                let mut subtree = Vec::new();
                self.relations.subtree(id, &mut subtree);
                subtree.retain(|&member| self.owner(member) == Some(player));
                self.assign_owner(&subtree, None);
                self.tracker.owner_changes.push((id, None));
            } else {
                self.despawn(id);
            }
        }
    }
}
