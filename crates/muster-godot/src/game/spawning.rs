//! Spawns scenes, and follows the shared nodes that enter and leave the tree.

use std::rc::Rc;

use godot::prelude::*;
use muster::dynamic::Dynamic;
use muster::{EntityId, PlayerId};

use super::links::{Key, Link, Place, is_in_play};
use super::mirror::Source;
use super::{Game, Role};
use crate::schema::Problem;

impl Game {
    /// Spawns a scene on every machine. A guest can in a tick, and then predicts it.
    pub fn spawn(
        self: &Rc<Self>,
        scene: &Gd<PackedScene>,
        owner: Option<PlayerId>,
    ) -> Result<Gd<Node>, Problem> {
        let path = scene.get_path();
        let (_, ty) = (self.catalog.spawnable.iter().find(|it| it.0 == *scene)).ok_or_else(|| {
            format!("{path} cannot be spawned: it must be in the session's `scenes`, with a MusterShared below its root")
        })?;
        let mut node = scene
            .instantiate()
            .ok_or_else(|| format!("{path} cannot be instantiated"))?;
        let id = match self.create(ty.capture(&node), owner) {
            Ok(Some(id)) => id,
            // A guest does not guess at the spawns of others, but its script needs a node to set up.
            Ok(None) => {
                node.queue_free();
                return Ok(node);
            }
            Err(problem) => {
                node.free();
                return Err(format!("{path} cannot be spawned: {problem}"));
            }
        };
        // A replay spawns the same entity again, and keeps its node.
        if let Some(link) = self
            .link_of(id)
            .filter(|it| it.is_alive() && Rc::ptr_eq(&it.ty, ty))
        {
            node.free();
            self.show(&link, id, Source::Rules);
            return Ok(link.node.clone());
        }
        self.link_of(id).inspect(|stale| self.free(stale));
        let link = self.link(node.clone(), ty.clone(), None);
        link.owner.set(owner);
        self.name_after(&link, id);
        self.add_to_tree(&link);
        Ok(node)
    }

    /// Makes a spawned node's entity, unless it is one that this guest leaves to the host.
    fn create(
        &self,
        values: Result<Vec<Dynamic>, Problem>,
        owner: Option<PlayerId>,
    ) -> Result<Option<EntityId>, Problem> {
        let (values, session) = (values?, &mut *self.session.borrow_mut());
        let is_ticking = session.current_tick().is_some();
        let id = match (session.as_host(), owner) {
            (Some(mut host), None) => host.spawn(&values[..]),
            (Some(mut host), Some(owner)) => host.spawn_for(owner, &values[..]),
            (None, _) if !is_ticking => {
                return Err("a guest can spawn only in `_muster_tick`".into());
            }
            (None, _) => match session.current_tick().zip(owner) {
                Some((mut tick, owner)) => tick.spawn_for(owner, &values[..]),
                None => return Ok(None),
            },
        };
        let id = Some(id.map_err(|it| it.to_string())?).filter(|&it| it != EntityId::default());
        Ok(id.inspect(|&it| self.packets.note_spawn(it)))
    }

    /// Binds a spawned node, and names it so that its path is the same on every machine.
    pub(super) fn name_after(self: &Rc<Self>, link: &Rc<Link>, id: EntityId) {
        let is_renamed = link.entity.get().is_some();
        self.links.borrow_mut().bind(link, Some(id));
        link.node
            .clone()
            .set_name(&format!("{}_{id}", link.ty.name));
        if is_renamed {
            // The keys of the nodes placed in it follow from its name.
            let inner = Vec::from_iter(self.links.borrow().by_key.values().cloned());
            for it in inner
                .iter()
                .filter(|it| it.is_alive() && link.node.is_ancestor_of(&it.node))
            {
                self.links.borrow_mut().remove(it);
                self.node_entered(it.node.clone());
            }
        }
    }

    pub(super) fn add_to_tree(&self, link: &Link) {
        self.root.clone().add_child(&link.node);
        self.emit("spawned", vslice![link.node]);
    }

    /// Deals with the nodes that have left the tree, and then with those that have entered it.
    pub(super) fn follow_tree(self: &Rc<Self>) {
        let Some(role) = self.role.get() else { return };
        let exited = self.exited.take();
        for link in exited
            .iter()
            .filter(|it| !it.is_alive() || !self.is_within(&it.node))
        {
            if role == Role::Host {
                self.remove_entity(link);
            }
            self.links.borrow_mut().remove(link);
        }
        let scenes = Vec::from_iter(
            self.links
                .borrow_mut()
                .scenes
                .extract_if(.., |_, it| !is_in_play(it)),
        );
        if role == Role::Host {
            scenes
                .into_iter()
                .for_each(|(key, _)| self.remove_scene(key));
        }
        let mut entered = self.entered.take();
        entered.retain(is_in_play);
        // A node's entity is made after those of the nodes above it.
        entered.sort_by_cached_key(|it| it.get_path().get_name_count());
        for node in entered {
            if let Err(problem) = self.admit(node, role) {
                self.report(problem);
            }
        }
    }

    fn is_within(&self, node: &Gd<Node>) -> bool {
        *node == self.root || self.root.is_ancestor_of(node)
    }

    fn admit(self: &Rc<Self>, node: Gd<Node>, role: Role) -> Result<(), Problem> {
        if !is_in_play(&node) {
            return Ok(());
        }
        let known = self
            .links
            .borrow()
            .by_node
            .get(&node.instance_id())
            .cloned();
        let link = match (known, (self.hooks.spec_of)(&node)?) {
            (Some(link), _) => link,
            (None, None) => return Ok(()),
            (None, Some(spec)) => {
                let ty = self.catalog.type_of(&spec)?;
                let is_spawnable = self
                    .catalog
                    .spawnable
                    .iter()
                    .any(|it| it.0.get_path() == node.get_scene_file_path());
                if is_spawnable && node.get_owner().is_none() {
                    let id = self.adopt(&node, ty.capture(&node), role)?;
                    self.name_after(&self.link(node.clone(), ty, None), id);
                    self.emit("spawned", vslice![node]);
                    return Ok(());
                }
                let scene = node
                    .get_owner()
                    .or(node.get_parent())
                    .unwrap_or_else(|| node.clone());
                let (key, scene_key) = (
                    Key::of_node(&self.root, &node),
                    Key::of_scene(&self.root, &scene),
                );
                self.link(
                    node,
                    ty,
                    Some(Place {
                        key,
                        scene,
                        scene_key,
                    }),
                )
            }
        };
        match &link.place {
            Some(place) if link.entity.get().is_none() && !self.find_placed(&link, place.key) => {
                link.set_frozen(role == Role::Guest);
                if role == Role::Host {
                    self.create_placed(&link, place)
                } else {
                    Ok(())
                }
            }
            _ => Ok(()),
        }
    }

    /// Makes the entity for a spawnable scene that a script has added to the tree itself.
    fn adopt(
        &self,
        node: &Gd<Node>,
        values: Result<Vec<Dynamic>, Problem>,
        role: Role,
    ) -> Result<EntityId, Problem> {
        let (name, root) = (node.get_name(), self.root.get_name());
        if role != Role::Host {
            return Err(format!(
                "{name} was added on a guest, and is not shared; add it on the host"
            ));
        }
        if node.get_parent().as_ref() != Some(&self.root) {
            return Err(format!(
                "{name} is not shared, because a spawned scene must be a child of {root}"
            ));
        }
        self.create(values, None)?
            .ok_or_else(|| format!("{name} is not shared, because this machine is leaving"))
    }
}
