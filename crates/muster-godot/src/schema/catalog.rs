//! All of a game's types: its nodes, its input and its messages.

use std::collections::BTreeMap;
use std::rc::Rc;

use godot::prelude::*;
use muster::dynamic::{Definition, Direction, Dynamic, Field, Value};
use muster::{Delivery, Protocol};

use super::input::InputType;
use super::node_type::{NodeType, SharedSpec};
use super::variant::Form;
use super::{Problem, packet};

/// What a catalog is made from.
pub struct Sources {
    /// The game's name and rates.
    pub protocol: Protocol,
    pub scenes: Vec<Gd<PackedScene>>,
    pub actions: PackedStringArray,
    pub input_values: VarDictionary,
    pub messages: VarDictionary,
    pub carries_rpc: bool,
    /// The shared nodes at and below a node.
    pub shared_in: fn(&Gd<Node>) -> Result<Vec<SharedSpec>, Problem>,
}

pub struct MessageType {
    pub name: StringName,
    pub definition: Definition,
    form: Form,
}

impl MessageType {
    fn new(name: &Variant, example: &Variant) -> Result<Self, Problem> {
        let form = Form::of(example.get_type())?;
        let definition = Definition::record(&name.to_string(), [Field::new("value", form.kind())]);
        let (name, definition) = (
            StringName::from(&name.to_string()),
            definition.map_err(|it| it.to_string())?,
        );
        Ok(Self {
            name,
            definition,
            form,
        })
    }

    pub fn wrap(&self, variant: &Variant) -> Result<Dynamic, Problem> {
        let value = Value::record([("value", self.form.value(variant)?)]);
        self.definition.with(value).map_err(|it| it.to_string())
    }

    pub fn unwrap(&self, message: &Value) -> Variant {
        message
            .field("value")
            .map(|it| self.form.variant(it))
            .unwrap_or_default()
    }
}

pub struct Catalog {
    pub protocol: Protocol,
    /// By name, each with where it was first found.
    types: BTreeMap<String, (Rc<NodeType>, String)>,
    /// The scenes whose roots are shared.
    pub spawnable: Vec<(Gd<PackedScene>, Rc<NodeType>)>,
    pub input: Option<Rc<InputType>>,
    pub messages: Vec<MessageType>,
    pub carries_rpc: bool,
}

impl Catalog {
    /// `root` has the nodes that are there already.
    pub fn new(sources: Sources, root: &Gd<Node>) -> Result<Self, Problem> {
        let message = |(name, example): (Variant, Variant)| {
            MessageType::new(&name, &example)
                .map_err(|problem| format!("`messages` cannot have `{name}`: {problem}"))
        };
        let mut this = Self {
            protocol: sources.protocol,
            types: BTreeMap::new(),
            spawnable: Vec::new(),
            input: InputType::new(&sources.actions, &sources.input_values)?.map(Rc::new),
            messages: sources
                .messages
                .iter_shared()
                .map(message)
                .collect::<Result<_, _>>()?,
            carries_rpc: sources.carries_rpc,
        };
        for scene in &sources.scenes {
            let path = scene.get_path();
            let sample = scene
                .instantiate()
                .ok_or_else(|| format!("{path} cannot be instantiated"))?;
            let added =
                (sources.shared_in)(&sample).and_then(|all| this.add_scene(scene, &sample, &all));
            sample.free();
            added.map_err(|problem| format!("in {path}, {problem}"))?;
        }
        for spec in (sources.shared_in)(root)? {
            this.add(&spec, root.get_path_to(&spec.node).to_string())?;
        }
        this.protocol = this.register(this.protocol.clone());
        this.protocol.hash().map_err(|it| it.to_string())?;
        Ok(this)
    }

    fn add_scene(
        &mut self,
        scene: &Gd<PackedScene>,
        root: &Gd<Node>,
        all: &[SharedSpec],
    ) -> Result<(), Problem> {
        for spec in all {
            let ty = self.add(
                spec,
                format!("{} in {}", spec.node.get_name(), scene.get_path()),
            )?;
            match self.spawnable.iter().find(|it| it.1 == ty) {
                _ if spec.node != *root => {}
                None => self.spawnable.push((scene.clone(), ty)),
                Some((other, _)) if other == scene => {}
                Some((other, _)) => {
                    let other = other.get_path();
                    return Err(format!(
                        "the root is a `{}`, as is that of {other}; give one another `type_name`",
                        ty.name
                    ));
                }
            }
        }
        Ok(())
    }

    fn add(&mut self, spec: &SharedSpec, place: String) -> Result<Rc<NodeType>, Problem> {
        let ty = Rc::new(NodeType::new(spec)?);
        self.types
            .entry(ty.name.clone())
            .or_insert((ty.clone(), place));
        self.known(&ty, spec)
    }

    fn known(&self, ty: &NodeType, spec: &SharedSpec) -> Result<Rc<NodeType>, Problem> {
        let (node, name) = (spec.node.get_name(), &ty.name);
        match self.types.get(name) {
            Some((known, _)) if **known == *ty => Ok(known.clone()),
            Some((_, place)) => Err(format!(
                "{node} and {place} are both a `{name}`, but share different properties; give one another `type_name`"
            )),
            None => Err(format!(
                "{node} is a `{name}`, and the session began with none; add its scene to the session's `scenes`"
            )),
        }
    }

    /// The type of a node that has entered the tree.
    pub fn type_of(&self, spec: &SharedSpec) -> Result<Rc<NodeType>, Problem> {
        self.known(&NodeType::new(spec)?, spec)
    }

    pub fn types(&self) -> impl Iterator<Item = &Rc<NodeType>> {
        self.types.values().map(|it| &it.0)
    }

    fn register(&self, mut protocol: Protocol) -> Protocol {
        protocol = self.types().fold(protocol, |all, it| it.register(all));
        for message in &self.messages {
            protocol =
                protocol.message_dynamic(&message.definition, Delivery::Ordered, Direction::Any);
        }
        if let Some(input) = &self.input {
            protocol = protocol.input_dynamic(&input.definition);
            if self.types().any(|it| it.is_predicted) {
                protocol = protocol.share_input();
            }
        }
        if self.carries_rpc {
            packet::register(protocol)
        } else {
            protocol
        }
    }
}
