//! Names the first thing that differs between two worlds which should be the same.

use std::collections::BTreeMap;
use std::fmt;

use super::VALUES;
use super::copy::{ComponentCopy, SlotCopy};
use crate::base::ids::{EntityId, PlayerId, TickNumber};
use crate::base::rope::Rope;
use crate::base::text::clean_reason;
use crate::schema::Decode;
use crate::schema::lanes::LaneSource;
use crate::schema::protocol::Registry;
use crate::schema::{Replicate, Value};

/// A guest's rules gave another world than the host's, from the same input. The guest is given the
/// host's world and plays on, but the rules need mending.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Desync {
    /// The guest's first player.
    pub player: PlayerId,
    /// The first tick that ended differently.
    pub tick: TickNumber,
    /// What differed then. It is unknown if the guest was over 1.5 s behind the host.
    pub cause: Option<Difference>,
}

/// One value in which two worlds differ. Its texts have at most 200 characters each.
#[derive(Replicate, Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Difference {
    /// The entity, or `None` for a one-per-world value.
    pub entity: Option<EntityId>,
    /// The component's type. It is empty if only one world has the entity.
    #[net(max_len = 200)]
    pub component: String,
    /// The path within that, such as `position[1]`. It is empty if only one world has the component.
    #[net(max_len = 200)]
    pub field: String,
    /// The host's value.
    #[net(max_len = 200)]
    pub expected: String,
    /// The guest's value.
    #[net(max_len = 200)]
    pub found: String,
}

impl fmt::Display for Desync {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "player {} is out of sync from tick {}",
            self.player, self.tick
        )?;
        self.cause.iter().try_for_each(|it| write!(f, ": {it}"))
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let dot = if self.field.is_empty() { "" } else { "." };
        let path = format!("`{}{dot}{}`", self.component, self.field);
        match self.entity {
            Some(id) if self.component.is_empty() => write!(f, "entity {id}"),
            Some(id) => write!(f, "{path} of entity {id}"),
            None => f.write_str(&path),
        }?;
        write!(f, " is {}, not {}", self.found, self.expected)
    }
}

const ABSENT: &str = "absent";

/// The first key whose values differ, and those.
fn first_mismatch<K: Ord + Copy, V: PartialEq + Copy>(
    [expected, found]: &[BTreeMap<K, V>; 2],
) -> Option<(K, [Option<V>; 2])> {
    let differs = |key: &&K| expected.get(key) != found.get(key);
    let first = [expected, found].map(|it| it.keys().find(differs));
    let key = *first.into_iter().flatten().min()?;
    Some((key, [expected, found].map(|it| it.get(&key).copied())))
}

/// Narrows two values that differ to their first part that does, and adds the way there to `path`.
fn narrow<'a>(values: [&'a Value; 2], path: &mut String) -> [&'a Value; 2] {
    // NaN differs from itself, and zero does not from its negative.
    let differs = |a: &Value, b: &Value| format!("{a:?}") != format!("{b:?}");
    let (step, parts) = match values {
        [Value::Option(Some(a)), Value::Option(Some(b))] => (String::new(), [&**a, &**b]),
        [Value::List(a), Value::List(b)] => {
            match a
                .iter()
                .zip(b)
                .enumerate()
                .find(|(_, (a, b))| differs(a, b))
            {
                Some((index, (a, b))) => (format!("[{index}]"), [a, b]),
                None => return values,
            }
        }
        [Value::Variant(a, _), Value::Variant(b, _)] if a != b => return values,
        [
            Value::Record(a) | Value::Variant(_, a),
            Value::Record(b) | Value::Variant(_, b),
        ] => match a.iter().zip(b).find(|(a, b)| differs(&a.1, &b.1)) {
            Some(((name, a), (_, b))) if path.is_empty() => (name.clone(), [a, b]),
            Some(((name, a), (_, b))) => (format!(".{name}"), [a, b]),
            None => return values,
        },
        _ => return values,
    };
    path.push_str(&step);
    narrow(parts, path)
}

fn value_of(registry: &Registry, copy: &ComponentCopy) -> Value {
    let blob = copy.blob.as_ref().map(Rope::bytes).unwrap_or_default();
    registry
        .component(copy.id)
        .decode(&mut LaneSource::new(&copy.lanes, &[], &blob))
}

fn by_id(world: &[SlotCopy]) -> BTreeMap<EntityId, &[ComponentCopy]> {
    let entities = world.iter().filter_map(|it| match it {
        SlotCopy::Entity(id, components) => Some((*id, &components[..])),
        SlotCopy::Empty(_) => None,
    });
    entities.collect()
}

impl Difference {
    /// The first between the world that was expected and the one that was found.
    pub(crate) fn between(registry: &Registry, worlds: [&[SlotCopy]; 2]) -> Option<Self> {
        let (id, entities) = first_mismatch(&worlds.map(by_id))?;
        let (mut component, mut field) = (String::new(), String::new());
        let [expected, found] = if let [Some(expected), Some(found)] = entities {
            let by_type = [expected, found].map(|it| it.iter().map(|it| (it.id, it)).collect());
            let (of, copies) = first_mismatch(&by_type)?;
            component.clone_from(&registry.component(of).name);
            match &copies.map(|it| it.map(|it| value_of(registry, it))) {
                [Some(a), Some(b)] => match narrow([a, b], &mut field) {
                    [Value::List(a), Value::List(b)] => {
                        [a, b].map(|it| format!("{} items long", it.len()))
                    }
                    values => values.map(Value::to_string),
                },
                values => (values.each_ref())
                    .map(|it| it.as_ref().map_or(ABSENT.into(), Value::to_string)),
            }
        } else {
            entities.map(|it| it.map_or(ABSENT, |_| "present").into())
        };
        let entity = (id != VALUES).then_some(id);
        Some(
            Self {
                entity,
                component,
                field,
                expected,
                found,
            }
            .cleaned(),
        )
    }

    /// Makes its texts short, and safe to print.
    pub(crate) fn cleaned(mut self) -> Self {
        for text in [
            &mut self.component,
            &mut self.field,
            &mut self.expected,
            &mut self.found,
        ] {
            *text = clean_reason(text);
        }
        self
    }
}
