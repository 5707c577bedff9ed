//! A player's input: some actions of the input map, and values that scripts give.

use std::collections::BTreeMap;

use godot::classes::{Engine, Input};
use godot::prelude::*;
use muster::dynamic::{Definition, Dynamic, Field, Kind, Value};

use super::Problem;
use super::variant::Form;

/// An action's strength is sent in steps of one part in this many.
const STRENGTH_STEPS: f64 = 63.0;

pub struct InputType {
    pub definition: Definition,
    actions: Vec<StringName>,
    /// Each with its default.
    values: Vec<(String, Form, Value)>,
}

/// What scripts have set, in place of a value's default or of what the devices say of an action.
#[derive(Default)]
pub struct InputState {
    given: BTreeMap<String, Value>,
    /// The actions that scripts have pressed since the last sample.
    pressed: Vec<String>,
}

fn press_of(action: impl std::fmt::Display) -> String {
    format!("{action}_pressed")
}

/// In the editor the input map is the editor's own, and the project's is among its settings.
fn is_action(name: &StringName) -> bool {
    let (singleton, method, name) = match Engine::singleton().is_editor_hint() {
        true => ("ProjectSettings", "has_setting", format!("input/{name}")),
        false => ("InputMap", "has_action", name.to_string()),
    };
    (Engine::singleton().get_singleton(singleton))
        .is_some_and(|mut it| it.call(method, &[name.to_variant()]).booleanize())
}

impl InputType {
    /// `None` if the game has no input.
    pub fn new(
        actions: &PackedStringArray,
        defaults: &VarDictionary,
    ) -> Result<Option<Self>, Problem> {
        let actions = Vec::from_iter(actions.as_slice().iter().map(StringName::from));
        let (mut fields, mut values) = (Vec::new(), Vec::new());
        for action in &actions {
            if !is_action(action) {
                return Err(format!(
                    "`actions` has `{action}`, which is not in the project's input map"
                ));
            }
            fields.push(
                Field::new(action.to_string(), Kind::F32)
                    .range(0.0..=1.0)
                    .step(1.0 / STRENGTH_STEPS),
            );
            fields.push(Field::new(press_of(action), Kind::Bool).press());
        }
        for (name, default) in defaults.iter_shared() {
            let form = Form::of(default.get_type())
                .ok()
                .filter(|it| !matches!(it, Form::Text | Form::Encoded));
            let form = form.ok_or_else(|| {
                format!("`input_values` has `{name}`, which must be a bool, a number or a vector")
            })?;
            fields.push(Field::new(name.to_string(), form.kind()));
            values.push((name.to_string(), form, form.value(&default)?));
        }
        if fields.is_empty() {
            return Ok(None);
        }
        let default = Value::record(values.iter().map(|it| (&*it.0, it.2.clone())));
        let definition = Definition::record("Input", fields).map_err(|it| it.to_string())?;
        let definition = definition
            .with_default(default)
            .map_err(|it| it.to_string())?;
        Ok(Some(Self {
            definition,
            actions,
            values,
        }))
    }

    fn form_of(&self, name: &str) -> Option<Form> {
        self.values.iter().find(|it| it.0 == name).map(|it| it.1)
    }

    /// Keeps what a script gives for a value or an action. Null takes that back.
    pub fn give(
        &self,
        state: &mut InputState,
        name: &str,
        variant: &Variant,
    ) -> Result<(), Problem> {
        let is_action = self.actions.iter().any(|it| *it == name);
        let form = self.form_of(name).or(is_action.then_some(Form::Float));
        let form =
            form.ok_or_else(|| format!("`{name}` is in neither `actions` nor `input_values`"))?;
        if variant.is_nil() {
            state.given.remove(name);
            return Ok(());
        }
        let value = form
            .value(variant)
            .map_err(|problem| format!("the input `{name}` cannot be set: {problem}"))?;
        let is_held = |it: &Value| *it != Value::Double(0.0) && *it != Value::Integer(0);
        if is_action && is_held(&value) && !state.given.get(name).is_some_and(is_held) {
            state.pressed.push(name.to_owned());
        }
        state.given.insert(name.to_owned(), value);
        Ok(())
    }

    /// The input for this physics frame.
    pub fn sample(&self, state: &mut InputState) -> Option<Dynamic> {
        let (devices, mut fields) = (Input::singleton(), Vec::new());
        for action in &self.actions {
            let name = action.to_string();
            let (strength, is_new) = match state.given.get(&name) {
                Some(given) => (given.clone(), state.pressed.contains(&name)),
                None => (
                    devices.get_action_strength(action).into(),
                    devices.is_action_just_pressed(action),
                ),
            };
            fields.extend([(press_of(&name), is_new.into()), (name, strength)]);
        }
        let given = |name: &String| Some((name.clone(), state.given.get(name)?.clone()));
        fields.extend(self.values.iter().filter_map(|it| given(&it.0)));
        state.pressed.clear();
        self.definition.with(Value::Record(fields)).ok()
    }

    /// An action's strength in one tick's input, and whether it has just been pressed.
    pub fn action(&self, input: &Value, action: &StringName) -> Option<(f64, bool)> {
        self.actions.contains(action).then_some(())?;
        let is_new = input.field(&press_of(action))? == &Value::Bool(true);
        Some((input.field(&action.to_string())?.as_float()?, is_new))
    }

    pub fn value(&self, input: &Value, name: &str) -> Option<Variant> {
        Some(self.form_of(name)?.variant(input.field(name)?))
    }
}
