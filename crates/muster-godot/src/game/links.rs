//! Which node stands for which entity.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::{Rc, Weak};

use godot::prelude::*;
use muster::{EntityId, PlayerId};

use super::Game;
use super::contacts::Contacts;
use crate::schema::NodeType;

/// The method that makes a node part of the rules.
pub const TICK_METHOD: &str = "_muster_tick";

/// An entity's key: the hash of a node's path from the root.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key(pub u64);

impl Key {
    /// Saves hold keys, so this must not change.
    fn of(path: &str) -> Self {
        Self(const_fnv1a_hash::fnv1a_hash_str_64(path))
    }

    pub fn of_node(root: &Gd<Node>, node: &Gd<Node>) -> Self {
        Self::of(&root.get_path_to(node).to_string())
    }

    /// The key of the entity that stands for a scene, and is the parent of those placed in it.
    pub fn of_scene(root: &Gd<Node>, scene: &Gd<Node>) -> Self {
        Self::of(&format!("{}/", root.get_path_to(scene)))
    }
}

/// Where a node that was not spawned belongs.
pub struct Place {
    pub key: Key,
    /// The root of the scene that has it, or else its parent.
    pub scene: Gd<Node>,
    pub scene_key: Key,
}

/// A shared node.
pub struct Link {
    pub game: Weak<Game>,
    pub node: Gd<Node>,
    pub ty: Rc<NodeType>,
    /// `None` if it was spawned.
    pub(super) place: Option<Place>,
    /// A placed node has none until the world has its key.
    pub entity: Cell<Option<EntityId>>,
    pub owner: Cell<Option<PlayerId>>,
    pub(super) ticks: bool,
    pub(super) contacts: RefCell<Contacts>,
    is_rigid: bool,
    /// Whether it is a rigid body that has been frozen, so that the host's state alone moves it.
    is_frozen: Cell<bool>,
}

impl Link {
    /// Whether the node is still in play.
    pub fn is_alive(&self) -> bool {
        is_in_play(&self.node)
    }

    /// Readies a rigid body to be moved from outside: once on a host, and from now on on a guest.
    pub(super) fn set_frozen(&self, is_frozen: bool) {
        if !self.is_rigid || !self.node.is_instance_valid() {
            return;
        }
        // Godot tells the physics server of a move only if this has been read since the last one.
        if self.node.is_inside_tree() {
            self.node.get("global_transform");
        }
        if self.is_frozen.get() != is_frozen && self.node.get("freeze").booleanize() != is_frozen {
            self.is_frozen.set(is_frozen);
            self.node.clone().set("freeze", &is_frozen.to_variant());
        }
    }
}

pub fn is_in_play(node: &Gd<Node>) -> bool {
    node.is_instance_valid() && node.is_inside_tree() && !node.is_queued_for_deletion()
}

#[derive(Default)]
pub struct Links {
    pub by_node: BTreeMap<InstanceId, Rc<Link>>,
    pub by_entity: BTreeMap<EntityId, Rc<Link>>,
    pub by_key: BTreeMap<Key, Rc<Link>>,
    /// The scenes that have, or have had, placed nodes.
    pub scenes: BTreeMap<Key, Gd<Node>>,
}

impl Links {
    pub fn bind(&mut self, link: &Rc<Link>, entity: Option<EntityId>) {
        if let Some(old) = link.entity.replace(entity) {
            self.by_entity.remove(&old);
        }
        if let Some(displaced) = entity.and_then(|id| self.by_entity.insert(id, link.clone())) {
            displaced.entity.set(None);
        }
    }

    pub fn remove(&mut self, link: &Rc<Link>) {
        self.bind(link, None);
        self.by_node.remove(&link.node.instance_id_unchecked());
        if let Some(place) = &link.place
            && self
                .by_key
                .get(&place.key)
                .is_some_and(|it| Rc::ptr_eq(it, link))
        {
            self.by_key.remove(&place.key);
        }
    }
}

impl Game {
    pub(super) fn link(
        self: &Rc<Self>,
        node: Gd<Node>,
        ty: Rc<NodeType>,
        place: Option<Place>,
    ) -> Rc<Link> {
        let link = Rc::new(Link {
            game: Rc::downgrade(self),
            is_rigid: node.is_class("RigidBody2D") || node.is_class("RigidBody3D"),
            ticks: node.has_method(TICK_METHOD),
            node,
            ty,
            place,
            entity: Cell::new(None),
            owner: Cell::new(None),
            contacts: RefCell::default(),
            is_frozen: Cell::new(false),
        });
        let mut links = self.links.borrow_mut();
        links.by_node.insert(link.node.instance_id(), link.clone());
        if let Some(place) = &link.place {
            links.by_key.insert(place.key, link.clone());
            links.scenes.insert(place.scene_key, place.scene.clone());
        }
        (self.hooks.attach)(&link);
        link
    }

    pub(super) fn link_of(&self, entity: EntityId) -> Option<Rc<Link>> {
        self.links.borrow().by_entity.get(&entity).cloned()
    }

    /// The nodes that have entities, in the order of those.
    pub(super) fn bound_links(&self) -> Vec<Rc<Link>> {
        self.links.borrow().by_entity.values().cloned().collect()
    }

    /// Frees a node. It gives up its name at once, which its entity may need again in this frame.
    pub(super) fn free(&self, link: &Rc<Link>) {
        self.links.borrow_mut().remove(link);
        if link.node.is_instance_valid() {
            let mut node = link.node.clone();
            node.queue_free();
            if link.place.is_none() {
                node.set_name(&format!("Freed{}", link.node.instance_id()));
            }
        }
    }

    /// Frees a spawned node, and leaves a placed one waiting for another entity.
    pub(super) fn release(&self, link: &Rc<Link>) {
        match link.place {
            None => self.free(link),
            Some(_) => self.links.borrow_mut().bind(link, None),
        }
    }

    pub(super) fn drop_links(&self) {
        let all = Vec::from_iter(self.links.borrow().by_node.values().cloned());
        for link in all {
            link.set_frozen(false);
            self.release(&link);
        }
    }
}
