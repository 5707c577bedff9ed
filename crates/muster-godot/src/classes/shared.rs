//! `MusterShared`.

use std::rc::{Rc, Weak};

use godot::prelude::*;
use muster::{EntityId, PlayerId};

use super::property::MusterProperty;
use super::session::{MusterSession, SESSIONS_GROUP};
use super::warnings::{Watch, as_warnings, in_editor};
use crate::game::{Game, Link};
use crate::schema::{NodeType, Problem, SharedSpec};

/// Shares its parent with every machine of a `MusterSession`.
///
/// The host's values are sent to the guests, and are interpolated there. When the host frees the parent,
/// it is freed everywhere.
///
/// If the parent has `func _muster_tick(delta: float, input: MusterInput)`, that runs in each tick on the
/// host. It also runs on its player's machine, which so sees it move at once, and runs there again after
/// each correction. Everything that it reads and changes must be among the `properties`.
#[derive(GodotClass)]
#[class(tool, init, base = Node)]
pub struct MusterShared {
    /// The parent's properties that are shared.
    #[export]
    properties: Array<Option<Gd<MusterProperty>>>,
    /// Whether every machine predicts the parent, as for a ball, and not only its player's.
    #[export]
    predicted: bool,
    /// What such nodes are called in the protocol and in saves. By default it is the name of the parent's
    /// scene, script or class. Nodes with one name must share the same properties.
    #[export]
    type_name: GString,
    /// The player who controls the parent, or 0. Only the host can set it.
    #[var(get, set)]
    player: PhantomVar<u32>,
    link: Weak<Link>,
    watch: Watch,
    base: Base<Node>,
}

fn shared_of(node: &Gd<Node>) -> Vec<Gd<MusterShared>> {
    node.get_children()
        .iter_shared()
        .filter_map(|it| it.try_cast().ok())
        .collect()
}

/// What a node shares, if it has a `MusterShared`.
pub fn spec_of(node: &Gd<Node>) -> Result<Option<SharedSpec>, Problem> {
    let shared = match &shared_of(node)[..] {
        [] => return Ok(None),
        [only] => only.clone(),
        _ => {
            return Err(format!(
                "{} has more than one MusterShared; list all of its properties in one",
                node.get_name()
            ));
        }
    };
    let shared = shared.bind();
    let property = |(index, it): (usize, Option<Gd<MusterProperty>>)| {
        let spec = it
            .map(|it| it.bind().spec())
            .filter(|it| !it.name.is_empty());
        spec.ok_or_else(|| {
            format!(
                "{} cannot share its property {index}, which has no name",
                node.get_name()
            )
        })
    };
    Ok(Some(SharedSpec {
        node: node.clone(),
        type_name: shared.type_name.to_string(),
        properties: shared
            .properties
            .iter_shared()
            .enumerate()
            .map(property)
            .collect::<Result<_, _>>()?,
        is_predicted: shared.predicted,
    }))
}

/// What each node at and below `root` shares.
pub fn specs_in(root: &Gd<Node>) -> Result<Vec<SharedSpec>, Problem> {
    let (mut open, mut found) = (vec![root.clone()], Vec::new());
    while let Some(node) = open.pop() {
        found.extend(spec_of(&node)?);
        open.extend(node.get_children().iter_shared());
    }
    Ok(found)
}

pub fn attach(link: &Rc<Link>) {
    for mut shared in shared_of(&link.node) {
        shared.bind_mut().link = Rc::downgrade(link);
    }
}

impl MusterShared {
    fn problem(this: &Gd<Self>) -> Option<Problem> {
        let Some(parent) = this
            .get_parent()
            .filter(|_| this.get_owner().is_some() || !in_editor())
        else {
            return Some("it must be a child of the node that it shares".into());
        };
        spec_of(&parent)
            .and_then(|spec| spec.as_ref().map(NodeType::new).transpose())
            .err()
    }

    fn game(&self) -> Option<Rc<Game>> {
        self.link.upgrade()?.game.upgrade()
    }

    fn entity(&self) -> Option<EntityId> {
        self.link.upgrade()?.entity.get()
    }
}

#[godot_api]
impl INode for MusterShared {
    #[func(gd_self)]
    fn enter_tree(this: Gd<Self>) {
        let Some(parent) = this.get_parent().filter(|_| !in_editor()) else {
            return;
        };
        for session in this
            .get_tree()
            .get_nodes_in_group(SESSIONS_GROUP)
            .iter_shared()
        {
            let game = session
                .try_cast::<MusterSession>()
                .ok()
                .and_then(|it| it.bind().game.clone());
            if let Some(game) =
                game.filter(|it| it.root.is_instance_valid() && it.root.is_ancestor_of(&this))
            {
                game.node_entered(parent.clone());
            }
        }
    }

    fn exit_tree(&mut self) {
        if let Some((game, link)) = self.game().zip(self.link.upgrade()) {
            game.node_exited(link);
        }
    }

    fn ready(&mut self) {
        self.base_mut().set_process(in_editor());
    }

    #[func(gd_self)]
    fn process(mut this: Gd<Self>, _: f64) {
        if Watch::is_due() {
            let problem = Self::problem(&this);
            if this.bind_mut().watch.changes_to(problem) {
                this.update_configuration_warnings();
            }
        }
    }

    fn get_configuration_warnings(&self) -> PackedStringArray {
        as_warnings(Self::problem(&self.to_gd()))
    }
}

#[godot_api]
impl MusterShared {
    /// The player who controls the parent, or 0.
    #[func]
    fn get_player(&self) -> u32 {
        self.link
            .upgrade()
            .and_then(|it| it.owner.get())
            .map_or(0, PlayerId::number)
    }

    /// On the host, gives the parent to a player, or with 0 to nobody.
    #[func]
    fn set_player(&mut self, player: u32) {
        let Some((game, link)) = self.game().zip(self.link.upgrade()) else {
            return;
        };
        let owner = (player != 0).then_some(PlayerId::new(player));
        let given = self
            .entity()
            .and_then(|id| Some(game.session.borrow_mut().as_host()?.set_owner(id, owner)));
        match given {
            Some(Ok(())) => link.owner.set(owner),
            Some(Err(error)) => game.report(format!(
                "{} cannot be given away: {error}",
                link.node.get_name()
            )),
            None => game.report(format!(
                "only the host can set the `player` of {}",
                link.node.get_name()
            )),
        }
    }

    /// Whether the parent is this machine's player's. A camera follows the node for which it is.
    #[func]
    fn is_local(&self) -> bool {
        let local = self.game().and_then(|it| it.session.borrow().player());
        local.is_some_and(|it| it.number() == self.get_player())
    }

    /// The session that shares the parent, or null.
    #[func]
    fn get_session(&self) -> Option<Gd<MusterSession>> {
        Some(self.game()?.facade.clone())
            .filter(Gd::is_instance_valid)?
            .try_cast()
            .ok()
    }

    /// Says that the parent's move in this tick is a jump, so that nobody draws it on its way.
    #[func]
    fn teleport(&self) {
        if let Some((game, id)) = self.game().zip(self.entity()) {
            game.in_rules(|world| world.teleport(id));
        }
    }
}
