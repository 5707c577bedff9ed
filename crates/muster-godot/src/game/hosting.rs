//! What only the host does: give players their scenes, and keep the entities of placed nodes.
//!
//! A placed node's entity has a key, and its parent is an entity for the scene that has the node. When
//! the node is freed its entity stays, with no components. That tells late joiners, heirs and saves that
//! their copy of the node must go too. When the scene is freed, all of them are despawned.

use std::rc::Rc;

use godot::prelude::*;
use muster::{EntityId, Phase, WorldError};

use super::Game;
use super::links::{Key, Link, Place, is_in_play};
use crate::schema::Problem;

impl Game {
    /// Spawns the player scene for each player who lacks one, while the match runs.
    pub(super) fn give_out_players(self: &Rc<Self>) {
        let Some(scene) = &self.player_scene else {
            return;
        };
        let ty = self.catalog.spawnable.iter().find(|it| it.0 == *scene);
        let lacking = self
            .session
            .borrow_mut()
            .as_host()
            .filter(|it| it.phase() == Phase::Playing)
            .map(|host| {
                let is_own = |id| {
                    self.link_of(id)
                        .zip(ty)
                        .is_some_and(|(link, ty)| Rc::ptr_eq(&link.ty, &ty.1))
                };
                Vec::from_iter(
                    host.players()
                        .into_iter()
                        .filter(|&it| !host.owned_by(it).any(is_own)),
                )
            });
        for player in lacking.into_iter().flatten() {
            if let Err(problem) = self.spawn(scene, Some(player)) {
                self.report(problem);
            }
        }
    }

    /// The entity of the nearest node at or above `node` that has one.
    fn entity_around(&self, node: &Gd<Node>) -> Option<EntityId> {
        let mut lineage = std::iter::successors(Some(node.clone()), |it| it.get_parent());
        lineage.find_map(|it| {
            self.links
                .borrow()
                .by_node
                .get(&it.instance_id())?
                .entity
                .get()
        })
    }

    pub(super) fn create_placed(&self, link: &Rc<Link>, place: &Place) -> Result<(), Problem> {
        let (values, around) = (
            link.ty.capture(&link.node)?,
            self.entity_around(&place.scene),
        );
        let session = &mut *self.session.borrow_mut();
        let Some(mut host) = session.as_host() else {
            return Ok(());
        };
        let mut create = || -> Result<_, WorldError> {
            let scene = match (host.find(place.scene_key.0), around) {
                (Some(scene), _) => scene,
                (None, Some(around)) => host.spawn_under(around, ())?,
                (None, None) => host.spawn(())?,
            };
            host.set_key(scene, place.scene_key.0)?;
            let id = host.spawn_under(scene, &values[..])?;
            host.set_key(id, place.key.0)?;
            // It is part of its scene, whoever is given it meanwhile.
            host.set_stays(id, true)?;
            Ok((id, host.owner(id)))
        };
        let (id, owner) = create()
            .map_err(|error| format!("{} cannot be shared: {error}", link.node.get_name()))?;
        self.links.borrow_mut().bind(link, Some(id));
        link.owner.set(owner);
        Ok(())
    }

    /// Tells the world that a node has gone.
    pub(super) fn remove_entity(&self, link: &Link) {
        let Some(id) = link.entity.get() else { return };
        self.in_rules(|world| match &link.place {
            Some(place) if is_in_play(&place.scene) => {
                link.ty
                    .definitions()
                    .for_each(|it| _ = world.remove_dynamic(id, it));
            }
            _ => _ = world.despawn(id),
        });
    }

    pub(super) fn remove_scene(&self, key: Key) {
        self.in_rules(|world| world.find(key.0).map(|id| world.despawn(id)));
    }
}
