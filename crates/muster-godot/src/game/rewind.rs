//! Lag compensation: puts the nodes where a player saw them, for as long as one call takes.

use godot::classes::Engine;
use godot::prelude::*;
use muster::PlayerId;

use super::Game;
use crate::schema::Problem;

/// `PhysicsServer2D.BodyMode`, which has the same numbers in 3D.
const STATIC: i64 = 0;
const KINEMATIC: i64 = 1;

/// Tells the physics server at once where the bodies at and below a node are.
fn settle(node: &Gd<Node>) {
    let mut node = node.clone();
    if node.has_method("force_update_transform") {
        node.call("force_update_transform", &[]);
    }
    let space = ["2D", "3D"]
        .into_iter()
        .find(|it| node.is_class(&format!("PhysicsBody{it}")));
    if let Some(mut server) =
        space.and_then(|it| Engine::singleton().get_singleton(&format!("PhysicsServer{it}")))
    {
        // A kinematic body would move only in the next step.
        let body = node.call("get_rid", &[]);
        if server.call("body_get_mode", vslice![body]) == KINEMATIC.to_variant() {
            const TRANSFORM: i64 = 0;
            server.call("body_set_mode", vslice![body, STATIC]);
            server.call(
                "body_set_state",
                vslice![body, TRANSFORM, node.get("global_transform")],
            );
            server.call("body_set_mode", vslice![body, KINEMATIC]);
        }
    }
    node.get_children()
        .iter_shared()
        .for_each(|child| settle(&child));
}

/// Gives a node these values, and returns the ones that it had.
fn place(node: &Gd<Node>, mut values: Vec<(NodePath, Variant)>) -> Vec<(NodePath, Variant)> {
    for (path, value) in &mut values {
        let old = node.get_indexed(&*path);
        node.clone()
            .set_indexed(&*path, &std::mem::replace(value, old));
    }
    settle(node);
    values
}

impl Game {
    pub fn as_seen_by(&self, player: PlayerId, judge: &Callable) -> Result<Variant, Problem> {
        let mut moved = Vec::new();
        {
            let session = &mut *self.session.borrow_mut();
            let host = session
                .as_host()
                .ok_or("only the host can call `as_seen_by`")?;
            let view = host.as_seen_by(player);
            for link in self
                .bound_links()
                .into_iter()
                .filter(|it| it.owner.get() != Some(player))
            {
                let state = link.entity.get().and_then(|id| link.ty.read(&view, id));
                moved.extend(state.map(|it| (link.ty.placement(&it), link)));
            }
        }
        moved.retain(|(values, link)| {
            link.is_alive() && values.iter().any(|it| link.node.get_indexed(&it.0) != it.1)
        });
        let moved = Vec::from_iter(
            moved
                .into_iter()
                .map(|(seen, link)| (place(&link.node, seen), link)),
        );
        let verdict = judge.call(&[]);
        for (present, link) in moved.into_iter().filter(|it| it.1.node.is_instance_valid()) {
            place(&link.node, present);
        }
        Ok(verdict)
    }
}
