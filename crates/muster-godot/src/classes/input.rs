//! `MusterInput`.

use std::rc::Rc;

use godot::global::push_error;
use godot::prelude::*;
use muster::dynamic::Value;

use crate::schema::InputType;

/// One player's input for one tick, as `_muster_tick` is given it. Read it as you would `Input`.
///
/// It has the actions in `MusterSession.actions` and the values in `MusterSession.input_values`. For a node
/// that has no player, or whose player is away, nothing is pressed.
#[derive(GodotClass)]
#[class(no_init, base = RefCounted)]
pub struct MusterInput {
    input: Option<(Rc<InputType>, Value)>,
}

impl MusterInput {
    pub fn variant(input: Option<(Rc<InputType>, Value)>) -> Variant {
        Gd::from_object(Self { input }).to_variant()
    }

    fn read<T: Default>(
        &self,
        name: &StringName,
        list: &str,
        read: impl FnOnce(&InputType, &Value) -> Option<T>,
    ) -> T {
        (self.input.as_ref().and_then(|(ty, value)| read(ty, value))).unwrap_or_else(|| {
            push_error(vslice![format!(
                "Muster: `{name}` is not shared; add it to the session's `{list}`"
            )]);
            T::default()
        })
    }

    fn action(&self, action: &StringName) -> (f64, bool) {
        self.read(action, "actions", |ty, value| ty.action(value, action))
    }
}

#[godot_api]
impl MusterInput {
    /// How far the action is pressed, from 0 to 1.
    #[func]
    fn get_action_strength(&self, action: StringName) -> f64 {
        self.action(&action).0
    }

    /// Whether the action is held.
    #[func]
    fn is_action_pressed(&self, action: StringName) -> bool {
        self.action(&action).0 > 0.0
    }

    /// Whether the action has just been pressed. Each press counts once, whatever packets are lost.
    #[func]
    fn is_action_just_pressed(&self, action: StringName) -> bool {
        self.action(&action).1
    }

    /// The strength of one action less that of the other.
    #[func]
    fn get_axis(&self, negative: StringName, positive: StringName) -> f64 {
        self.action(&positive).0 - self.action(&negative).0
    }

    /// Two axes, with a length of at most 1.
    #[func]
    fn get_vector(
        &self,
        negative_x: StringName,
        positive_x: StringName,
        negative_y: StringName,
        positive_y: StringName,
    ) -> Vector2 {
        let [x, y] = [
            self.get_axis(negative_x, positive_x),
            self.get_axis(negative_y, positive_y),
        ];
        Vector2::new(x as f32, y as f32).limit_length(Some(1.0))
    }

    /// What the player's machine gave to `MusterSession.set_input`, such as where it aims.
    #[func]
    fn get_value(&self, name: StringName) -> Variant {
        self.read(&name, "input_values", |ty, value| {
            ty.value(value, &name.to_string())
        })
    }
}
