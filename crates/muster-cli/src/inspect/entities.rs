//! Prints the entities and input of one tick, as text or JSON.

use std::str::FromStr;

use anyhow::{Result, bail};
use muster::dynamic::Value;
use muster_proto::__private::storage::Cursor;
use muster_proto::{EntityId, TickNumber};
use serde_json::{Map, Value as Json, json};

use crate::output::print;

/// An entity as the user names it.
#[derive(Clone, Copy)]
pub struct EntitySelector {
    slot: u32,
    generation: Option<u32>,
}

impl FromStr for EntitySelector {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let mut numbers = text.trim().splitn(2, ['v', 'V']).map(str::parse);
        match (numbers.next(), numbers.next().transpose()) {
            (Some(Ok(slot)), Ok(generation)) => Ok(Self { slot, generation }),
            _ => Err("give an id such as 12v0, or a slot such as 12"),
        }
    }
}

impl EntitySelector {
    fn names(self, id: EntityId) -> bool {
        let (slot, generation) = (id.to_bits() as u32, (id.to_bits() >> 32) as u32);
        self.slot == slot && self.generation.is_none_or(|wanted| wanted == generation)
    }
}

pub fn show(
    cursor: &Cursor,
    tick: TickNumber,
    only: Option<EntitySelector>,
    as_json: bool,
) -> Result<()> {
    let is_wanted =
        |id: Option<EntityId>| only.is_none_or(|only| id.is_some_and(|id| only.names(id)));
    let entities: Vec<_> = cursor.entities().filter(|it| is_wanted(it.id)).collect();
    if only.is_some() && entities.is_empty() {
        bail!("there is no such entity at tick {tick}; `--tick {tick}` alone lists them all");
    }
    let players = cursor.players().filter(|_| only.is_none());
    let inputs = players.filter_map(|(id, name)| Some((id, name, cursor.input(id)?)));
    if as_json {
        let (mut values, mut by_id) = (Json::Null, Map::new());
        for entity in &entities {
            let components = entity.components.iter();
            let components = components
                .map(|(name, value)| (*name, to_json(value)))
                .collect();
            match entity.id {
                Some(id) => drop(by_id.insert(id.to_string(), components)),
                None => values = components,
            }
        }
        let inputs = inputs.map(|(id, name, (input, in_time))| {
            json!({"player": id.number(), "name": name, "input": to_json(&input), "in_time": in_time})
        });
        let inputs: Json = inputs.collect();
        return print(
            json!({"tick": tick.0, "values": values, "entities": by_id, "inputs": inputs}),
        );
    }
    print(format_args!("Tick {tick}"))?;
    for entity in &entities {
        match entity.id {
            Some(id) => print(format_args!("\nEntity {id}"))?,
            None if entity.components.is_empty() => {}
            None => print("\nValues")?,
        }
        for (name, value) in &entity.components {
            print(format_args!("  {name} {}", to_text(value)))?;
        }
    }
    for (index, (_, name, (input, in_time))) in inputs.enumerate() {
        let heading = if index == 0 { "\nInput\n" } else { "" };
        let late = match in_time {
            true => "",
            false => " (none arrived for this tick)",
        };
        print(format_args!(
            "{heading}  {name:?} {}{late}",
            to_text(&input)
        ))?;
    }
    Ok(())
}

fn is_tuple(fields: &[(String, Value)]) -> bool {
    fields.first().is_some_and(|(name, _)| name == "0")
}

/// As Rust would write it. Strings are quoted, so their control characters stay text.
fn to_text(value: &Value) -> String {
    let list = |items: Vec<String>| items.join(", ");
    let record = |fields: &[(String, Value)]| match is_tuple(fields) {
        true => format!(
            "({})",
            list(fields.iter().map(|it| to_text(&it.1)).collect())
        ),
        false if fields.is_empty() => String::new(),
        false => {
            let named = fields
                .iter()
                .map(|(name, it)| format!("{name}: {}", to_text(it)));
            format!("{{ {} }}", list(named.collect()))
        }
    };
    match value {
        Value::List(items) => format!("[{}]", list(items.iter().map(to_text).collect())),
        Value::Option(Some(inner)) => format!("Some({})", to_text(inner)),
        Value::Record(fields) if fields.len() == 1 && is_tuple(fields) => to_text(&fields[0].1),
        Value::Record(fields) => record(fields),
        Value::Variant(name, fields) => format!("{name}{}", record(fields)),
        plain => plain.to_string(),
    }
}

/// As serde would write it. Numbers that JSON cannot hold become strings.
fn to_json(value: &Value) -> Json {
    let record = |fields: &[(String, Value)]| match fields {
        [(_, only)] if is_tuple(fields) => to_json(only),
        _ if is_tuple(fields) => fields.iter().map(|it| to_json(&it.1)).collect(),
        _ => fields
            .iter()
            .map(|(name, it)| (name, to_json(it)))
            .collect(),
    };
    match value {
        Value::Bool(on) => json!(on),
        Value::Integer(number) => (i64::try_from(*number).map(Json::from))
            .or_else(|_| u64::try_from(*number).map(Json::from))
            .unwrap_or_else(|_| to_text(value).into()),
        Value::Float(number) if number.is_finite() => json!(number),
        Value::Double(number) if number.is_finite() => json!(number),
        Value::Text(text) => json!(text),
        Value::List(items) => items.iter().map(to_json).collect(),
        Value::Option(inner) => inner.as_deref().map_or(Json::Null, to_json),
        Value::Record(fields) => record(fields),
        Value::Variant(name, fields) if fields.is_empty() => json!(name),
        Value::Variant(name, fields) => json!({ name: record(fields) }),
        _ => to_text(value).into(),
    }
}
