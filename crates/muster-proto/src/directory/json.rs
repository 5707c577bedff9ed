//! How phases, properties, versions and rooms are written in JSON.

use std::collections::BTreeMap;
use std::fmt;

use serde::de::{Error, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::base::listing::{Phase, Properties, Property};
use crate::base::room::RoomName;
use crate::base::version::Version;

/// For `#[serde(with = "Json")]`. These types are public, and implementing serde's own traits would
/// make serde part of Muster's API.
pub(super) trait Json: Sized {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error>;
    fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error>;
}

/// A [`Json`] value inside an option or a map.
#[derive(Deserialize)]
#[serde(transparent)]
struct Item<T: Json>(#[serde(with = "Json")] T);

struct ItemRef<'a, T>(&'a T);

impl<T: Json> Serialize for ItemRef<'_, T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.serialize(serializer)
    }
}

impl<T: Json> Json for Option<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.as_ref().map(ItemRef).serialize(serializer)
    }

    fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Option::<Item<T>>::deserialize(deserializer)?.map(|item| item.0))
    }
}

impl Json for Phase {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }

    fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match String::deserialize(deserializer)?.as_str() {
            "lobby" => Ok(Self::Lobby),
            "playing" => Ok(Self::Playing),
            "ended" => Ok(Self::Ended),
            _ => Err(D::Error::custom("expected `lobby`, `playing` or `ended`")),
        }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct VersionFields {
    number: u32,
    oldest: u32,
}

impl Json for Version {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self { number, oldest } = *self;
        VersionFields { number, oldest }.serialize(serializer)
    }

    fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        VersionFields::deserialize(deserializer).map(|it| Self::new(it.number, it.oldest))
    }
}

impl Json for RoomName {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }

    fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?
            .parse()
            .map_err(D::Error::custom)
    }
}

impl Json for Properties {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter().map(|(name, value)| (name, ItemRef(value))))
    }

    fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut properties = Self::new();
        for (name, Item(value)) in BTreeMap::<String, Item<Property>>::deserialize(deserializer)? {
            properties.set(&name, value).map_err(D::Error::custom)?;
        }
        Ok(properties)
    }
}

impl Json for Property {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Integer(number) => serializer.serialize_i64(*number),
            Self::Text(text) => serializer.serialize_str(text),
        }
    }

    fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(PropertyVisitor)
    }
}

struct PropertyVisitor;

impl Visitor<'_> for PropertyVisitor {
    type Value = Property;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string or a 64-bit signed integer")
    }

    fn visit_i64<E: Error>(self, number: i64) -> Result<Property, E> {
        Ok(number.into())
    }

    fn visit_u64<E: Error>(self, number: u64) -> Result<Property, E> {
        i64::try_from(number).map(Into::into).map_err(E::custom)
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Property, E> {
        Ok(text.into())
    }
}
