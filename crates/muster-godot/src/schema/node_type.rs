//! The components that stand for one kind of node, and the copying between the two.

use godot::prelude::*;
use muster::dynamic::{Definition, Dynamic, Field, Value};
use muster::{Audience, EntityId, Protocol, Sharing, View};

use super::Problem;
use super::variant::Form;

/// What the inspector says of one shared property.
pub struct PropertySpec {
    pub name: String,
    pub range: Option<(f64, f64)>,
    pub step: f64,
    pub wrap: bool,
    pub snap: bool,
    pub rate: String,
    pub tolerance: f64,
    pub audience: Audience,
}

/// What it says of one node.
pub struct SharedSpec {
    pub node: Gd<Node>,
    pub type_name: String,
    pub properties: Vec<PropertySpec>,
    pub is_predicted: bool,
}

#[derive(PartialEq)]
pub struct Property {
    name: String,
    path: NodePath,
    form: Form,
}

/// The properties that have one audience, as one component.
#[derive(PartialEq)]
struct Part {
    definition: Definition,
    audience: Audience,
    properties: Vec<Property>,
}

/// What nodes of one kind share.
#[derive(PartialEq)]
pub struct NodeType {
    pub name: String,
    /// The first is for everyone. Each entity has it, even with no properties, so it tells the type.
    parts: Vec<Part>,
    pub is_predicted: bool,
}

/// An entity's values, for each part that it has in some view.
pub struct State(Vec<Option<Value>>);

const AUDIENCES: [(Audience, &str); 4] = [
    (Audience::Everyone, ""),
    (Audience::Owner, "Owner"),
    (Audience::Team, "Team"),
    (Audience::Host, "Host"),
];

/// The declared type of a property. In the editor a script's own variables are only in its list.
fn declared_type(node: &Gd<Node>, name: &str) -> Option<VariantType> {
    let of_script = node
        .get_script()
        .map(|mut it| it.call("get_script_property_list", &[]).to());
    let lists = [Some(node.get_property_list()), of_script];
    let mut all = lists.iter().flatten().flat_map(Array::iter_shared);
    let found = all.find(|it| it.get_or_nil("name").to_string() == name)?;
    VariantType::try_from_ord(found.get_or_nil("type").try_to().ok()?)
}

impl PropertySpec {
    fn property(&self, node: &Gd<Node>) -> Result<Property, Problem> {
        let path = NodePath::from(&self.name);
        let ty = match (
            node.get_indexed(&path).get_type(),
            self.name.split_once(':'),
        ) {
            (VariantType::NIL, None) => declared_type(node, &self.name),
            (VariantType::NIL, Some((outer, _))) => {
                let is_unset = godot::classes::Engine::singleton().is_editor_hint();
                declared_type(node, outer)
                    .filter(|_| is_unset)
                    .map(|_| VariantType::FLOAT)
            }
            (ty, _) => Some(ty),
        };
        let form = Form::of(ty.ok_or("there is no such property")?)?;
        Ok(Property {
            name: self.name.clone(),
            path,
            form,
        })
    }

    fn field(&self, form: Form) -> Result<Field, Problem> {
        let mut field = Field::new(&self.name, form.kind());
        field = match (self.range, self.step != 0.0) {
            (None, false) => field,
            (None, true) if form == Form::Quaternion => field.bits(
                (std::f64::consts::SQRT_2 / self.step)
                    .log2()
                    .ceil()
                    .clamp(4.0, 20.0) as u32,
            ),
            (Some(_), _) if form == Form::Quaternion => {
                return Err("a quaternion takes a step, and no range".into());
            }
            (Some((min, max)), false) if form.is_integer() => field.range(min..=max),
            (Some((min, max)), true) if form.has_floats() => field.range(min..=max).step(self.step),
            _ if form.is_integer() => return Err("integers take a range, and no step".into()),
            _ if form.has_floats() => {
                return Err("floats need both a range and a step, or neither".into());
            }
            _ => return Err("only numbers and vectors take a range or a step".into()),
        };
        if self.wrap {
            field = field.wrap();
        }
        if self.snap {
            field = field.snap();
        }
        if !self.rate.is_empty() {
            field = field.rate(&self.rate);
        }
        Ok(if self.tolerance == 0.0 {
            field
        } else {
            field.tolerance(self.tolerance)
        })
    }
}

impl SharedSpec {
    /// What it says, or else the name of the node's scene, script or class.
    fn name(&self) -> String {
        let script = self
            .node
            .get_script()
            .map(|it| it.get_path())
            .filter(|it| !it.contains("::"));
        let files = [self.node.get_scene_file_path(), script.unwrap_or_default()];
        let file = files.iter().find(|it| !it.is_empty());
        match self.type_name.as_str() {
            "" => file
                .map_or(self.node.get_class(), |it| {
                    it.get_file().get_basename().to_pascal_case()
                })
                .to_string(),
            given => given.to_owned(),
        }
    }
}

impl NodeType {
    pub fn new(spec: &SharedSpec) -> Result<Self, Problem> {
        let (name, node, mut parts) = (spec.name(), spec.node.get_name(), Vec::new());
        for (index, property) in spec.properties.iter().enumerate() {
            if spec.properties[..index]
                .iter()
                .any(|it| it.name == property.name)
            {
                return Err(format!("{node} cannot share `{}` twice", property.name));
            }
        }
        for (audience, suffix) in AUDIENCES {
            let describe = |it: &PropertySpec| {
                let described =
                    (it.property(&spec.node)).and_then(|own| Ok((it.field(own.form)?, own)));
                described.map_err(|problem| format!("{node} cannot share `{}`: {problem}", it.name))
            };
            let own = spec.properties.iter().filter(|it| it.audience == audience);
            let (fields, properties): (Vec<_>, Vec<_>) =
                own.map(describe).collect::<Result<_, _>>()?;
            if parts.is_empty() || !properties.is_empty() {
                let definition = Definition::record(&format!("{name}{suffix}"), fields);
                let definition =
                    definition.map_err(|error| format!("{node} cannot be shared: {error}"))?;
                parts.push(Part {
                    definition,
                    audience,
                    properties,
                });
            }
        }
        Ok(Self {
            name,
            parts,
            is_predicted: spec.is_predicted,
        })
    }

    pub fn register(&self, protocol: Protocol) -> Protocol {
        self.parts.iter().fold(protocol, |protocol, part| {
            let sharing = Sharing::new().audience(part.audience);
            let is_predicted = self.is_predicted && part.audience == Audience::Everyone;
            protocol.component_dynamic(
                &part.definition,
                if is_predicted {
                    sharing.predicted()
                } else {
                    sharing
                },
            )
        })
    }

    /// The component that every entity of this type has.
    pub fn marker(&self) -> &Definition {
        &self.parts[0].definition
    }

    pub fn definitions(&self) -> impl Iterator<Item = &Definition> {
        self.parts.iter().map(|it| &it.definition)
    }

    /// The node's values, as components.
    pub fn capture(&self, node: &Gd<Node>) -> Result<Vec<Dynamic>, Problem> {
        let fail =
            |what: &str, problem| format!("{} cannot share {what}: {problem}", node.get_name());
        let field = |it: &Property| match it.form.value(&node.get_indexed(&it.path)) {
            Ok(value) => Ok((it.name.clone(), value)),
            Err(problem) => Err(fail(&format!("`{}`", it.name), problem)),
        };
        let part = |part: &Part| {
            let fields = part
                .properties
                .iter()
                .map(field)
                .collect::<Result<_, _>>()?;
            (part.definition.with(Value::Record(fields)))
                .map_err(|it| fail("its properties", it.to_string()))
        };
        self.parts.iter().map(part).collect()
    }

    /// An entity's values, if it is in the view and of this type.
    pub fn read(&self, view: &View<'_>, id: EntityId) -> Option<State> {
        let values = Vec::from_iter(self.definitions().map(|it| view.get_dynamic(id, it)));
        values[0].is_some().then_some(State(values))
    }

    fn variants<'a>(&'a self, state: &'a State) -> impl Iterator<Item = (&'a Property, Variant)> {
        self.parts.iter().zip(&state.0).flat_map(|(part, value)| {
            (part.properties.iter())
                .filter_map(move |it| Some((it, it.form.variant(value.as_ref()?.field(&it.name)?))))
        })
    }

    /// Gives a node the values that differ from its own, so that a setter runs only for a change.
    pub fn apply(&self, state: &State, node: &Gd<Node>) {
        for (property, value) in self.variants(state) {
            if node.is_instance_valid() && node.get_indexed(&property.path) != value {
                node.clone().set_indexed(&property.path, &value);
            }
        }
    }

    /// The values in a state that say where the node is.
    pub fn placement(&self, state: &State) -> Vec<(NodePath, Variant)> {
        let is_spatial = |name: &str| {
            let name = name.trim_start_matches("global_").split([':', '_']).next();
            matches!(
                name,
                Some("position" | "rotation" | "quaternion" | "scale" | "skew")
            )
        };
        let spatial = self.variants(state).filter(|it| is_spatial(&it.0.name));
        spatial
            .map(|(property, value)| (property.path.clone(), value))
            .collect()
    }
}
