//! Puts a character's `is_on_floor` and `is_on_wall` back after a rollback.
//!
//! Godot keeps them from the last `move_and_slide`, and has no call that sets them. So the body is
//! pressed a hair's breadth against the floor, and against the wall that it touched in that tick.

use std::collections::VecDeque;

use godot::prelude::*;
use muster::TickNumber;

/// More ticks than a guest goes back.
const KEPT: usize = 512;
/// How far the body is pressed, in its safe margins. It covers the rounding of a shared position.
const REACH: f32 = 4.0;

/// What a character touched at the end of a predicted tick.
struct Touch {
    tick: TickNumber,
    position: Vector3,
    /// As [`Character::touches`] gives it.
    touches: [bool; 2],
    /// The wall's normal, or zero.
    wall: Vector3,
}

#[derive(Default)]
pub struct Contacts(VecDeque<Touch>);

/// A `CharacterBody2D` or a `CharacterBody3D`. A flat vector has no z.
struct Character {
    node: Gd<Node>,
    is_flat: bool,
}

impl Character {
    fn of(node: &Gd<Node>) -> Option<Self> {
        let is_flat = node.is_class("CharacterBody2D");
        (is_flat || node.is_class("CharacterBody3D")).then(|| Self {
            node: node.clone(),
            is_flat,
        })
    }

    fn vector(value: &Variant) -> Vector3 {
        let flat = || {
            value
                .try_to()
                .map(|Vector2 { x, y }| Vector3::new(x, y, 0.0))
        };
        value.try_to().or_else(|_| flat()).unwrap_or_default()
    }

    fn set(&mut self, property: &str, vector: Vector3) {
        let flat = Vector2::new(vector.x, vector.y);
        self.node.set(
            property,
            &if self.is_flat {
                flat.to_variant()
            } else {
                vector.to_variant()
            },
        );
    }

    /// Whether it is on a floor, and whether on a wall.
    fn touches(&mut self) -> [bool; 2] {
        ["is_on_floor", "is_on_wall"].map(|it| self.node.call(it, &[]).booleanize())
    }

    /// Forgets what it has touched, by a move that meets nothing.
    fn clear(&mut self) {
        let mask = self.node.get("collision_mask");
        self.node.set("collision_mask", &0.to_variant());
        self.slide(Vector3::ZERO);
        self.node.set("collision_mask", &mask);
    }

    fn slide(&mut self, motion: Vector3) {
        self.set(
            "velocity",
            motion / self.node.get_physics_process_delta_time() as f32,
        );
        self.node.call("move_and_slide", &[]);
    }
}

impl Contacts {
    pub fn note(&mut self, node: &Gd<Node>, tick: TickNumber) {
        let Some(mut body) = Character::of(node) else {
            return;
        };
        while self.0.pop_back_if(|it| it.tick >= tick).is_some() {}
        self.0.drain(..self.0.len().saturating_sub(KEPT));
        let touches = body.touches();
        let wall = if touches[1] {
            body.node.call("get_wall_normal", &[])
        } else {
            Variant::nil()
        };
        let [position, wall] = [node.get("position"), wall].map(|it| Character::vector(&it));
        self.0.push_back(Touch {
            tick,
            position,
            touches,
            wall,
        });
    }

    fn at(&self, tick: TickNumber) -> Option<&Touch> {
        self.0.iter().rev().find(|it| it.tick == tick)
    }

    /// The node has been given the state of `tick`.
    pub fn restore(&self, node: &Gd<Node>, tick: TickNumber) {
        let Some(mut body) = Character::of(node) else {
            return;
        };
        let kept = ["transform", "velocity"].map(|it| (it, node.get(it)));
        let [position, velocity, up] =
            ["position", "velocity", "up_direction"].map(|it| Character::vector(&node.get(it)));
        let reach = REACH * node.get("safe_margin").try_to().unwrap_or(0.0f32);
        let same = self
            .at(tick)
            .filter(|it| it.position.distance_to(position) <= reach);
        // Where the host has put it elsewhere, only a floor would have stopped its rise or fall.
        let is_level =
            velocity.dot(up).abs() * (node.get_physics_process_delta_time() as f32) < reach;
        let floor = if same.map_or(is_level, |it| it.touches[0]) {
            up
        } else {
            Vector3::ZERO
        };
        let press = -reach * (floor + self.at(tick).map(|it| it.wall).unwrap_or_default());
        // What it touched on its way may be out of reach of where it ended, so it tries both ends.
        let start = same.and(self.at(tick - 1)).map(|it| it.position);
        for from in [position].into_iter().chain(start) {
            body.clear();
            if press != Vector3::ZERO {
                body.set("position", from);
                body.slide(press);
            }
            if same.is_some_and(|it| it.touches[0]) {
                body.node.call("apply_floor_snap", &[]);
            }
            if same.is_none_or(|it| it.touches == body.touches()) {
                break;
            }
        }
        kept.iter()
            .for_each(|(property, value)| body.node.set(*property, value));
    }
}
