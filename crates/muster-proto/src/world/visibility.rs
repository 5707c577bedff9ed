//! The host's calls that say who is sent an entity at all.

use super::{HostWorld, WorldError};
use crate::base::ids::{EntityId, PlayerId};
use crate::schema::protocol::builtin::{HiddenFrom, ShownTo, Sight, Visibility};
use crate::schema::protocol::{Audience, AudienceMask, ComponentId};

impl HostWorld {
    /// Says who is sent an entity at all.
    pub fn set_visibility(
        &mut self,
        id: EntityId,
        visibility: Visibility,
    ) -> Result<(), WorldError> {
        let mut policy = self.policy(id)?;
        if visibility == Visibility::InSight && self.registry.interest.is_none() {
            return Err(WorldError::NoPlaces);
        }
        self.check_hiding(
            id,
            matches!(visibility, Visibility::Only(it) if it != Audience::Everyone),
        )?;
        if policy.visibility != visibility {
            policy.visibility = visibility;
            self.set(id, policy)?;
            self.recheck_visibility(id);
        }
        Ok(())
    }

    /// Hides an entity from one player, or ends that: the hook for rules of the author's own, such as
    /// line of sight. A machine holds what any one of its players may see.
    pub fn set_hidden(
        &mut self,
        id: EntityId,
        player: PlayerId,
        hidden: bool,
    ) -> Result<(), WorldError> {
        self.check_hiding(id, hidden)?;
        let old = self.builtin::<HiddenFrom>(id, ComponentId::HIDDEN_FROM)?;
        if let Some(players) = self.amended(old.map(|it| it.0), player, hidden) {
            self.set(id, HiddenFrom(players))?;
            self.recheck_visibility(id);
        }
        Ok(())
    }

    /// Shows one player an entity that is visible [`Only`](Visibility::Only) to others or
    /// [`InSight`](Visibility::InSight), or ends that. [`set_hidden`](Self::set_hidden) overrides it.
    pub fn set_shown(
        &mut self,
        id: EntityId,
        player: PlayerId,
        shown: bool,
    ) -> Result<(), WorldError> {
        let old = self.builtin::<ShownTo>(id, ComponentId::SHOWN_TO)?;
        if let Some(players) = self.amended(old.map(|it| it.0), player, shown) {
            self.set(id, ShownTo(players))?;
            self.recheck_visibility(id);
        }
        Ok(())
    }

    fn check_hiding(&self, id: EntityId, hides: bool) -> Result<(), WorldError> {
        match hides && self.registry.rollback.is_some() {
            true => Err(WorldError::CannotHide(id)),
            false => Ok(()),
        }
    }

    /// A sorted list with or without `player`, unless it is so already. Those who have left go too.
    fn amended(
        &self,
        old: Option<Vec<PlayerId>>,
        player: PlayerId,
        is_listed: bool,
    ) -> Option<Vec<PlayerId>> {
        let mut players = old.unwrap_or_default();
        match (players.binary_search(&player), is_listed) {
            (Err(index), true) => players.insert(index, player),
            (Ok(index), false) => drop(players.remove(index)),
            _ => return None,
        }
        players.retain(|player| self.players.contains_key(player));
        Some(players)
    }

    /// Has an entity lift the fog of war within `radius`, for its team or else its owner. They are sent
    /// what is [`InSight`](Visibility::InSight) there, until that is a tenth further off. With a radius
    /// of zero it sees nothing.
    pub fn set_sight(&mut self, id: EntityId, radius: f32) -> Result<(), WorldError> {
        if self.registry.interest.is_none() {
            return Err(WorldError::NoPlaces);
        }
        if radius.is_nan() || radius < 0.0 {
            self.registry.clamps.record("sight", &radius);
        }
        self.set(id, Sight(radius.max(0.0)))
    }

    /// Makes replication decide again which guests see an entity.
    fn recheck_visibility(&mut self, id: EntityId) {
        self.tracker.restructured.insert(id.slot);
    }

    /// Marks every entity whose visibility or components depend on teams, after a player has changed
    /// teams.
    pub(crate) fn resend_team_entities(&mut self) {
        for id in self.store.living().map(|(id, _)| id).collect::<Vec<_>>() {
            let (row, visibility) = (
                self.store.live(id),
                self.policy(id).unwrap_or_default().visibility,
            );
            let has_team_parts = row.is_some_and(|row| {
                self.archetypes[row.archetype()]
                    .audiences
                    .meets(AudienceMask::TEAM)
            });
            if has_team_parts || visibility == Visibility::Only(Audience::Team) {
                let renewed: Result<(), WorldError> = self.rebuild_row(id, |world| {
                    world.builder.renew_blobs(&world.registry, world.now);
                    Ok(())
                });
                debug_assert!(
                    renewed.is_ok(),
                    "the entity lives, and its archetype exists"
                );
            } else if visibility == Visibility::InSight {
                self.recheck_visibility(id);
            }
        }
    }
}
