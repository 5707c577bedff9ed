//! A session's id, phase and properties, which both its members and its listing hold.

use super::permission::Permission;
use std::collections::BTreeMap;
use std::fmt;

/// Names one session. It is drawn at random, and stays the same through a change of host.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SessionId(pub u64);

impl fmt::Display for SessionId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

/// How far a session has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Phase {
    /// Players are gathering.
    #[default]
    Lobby,
    /// The match is running.
    Playing,
    /// The match is over.
    Ended,
}

impl fmt::Display for Phase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Lobby => "lobby",
            Self::Playing => "playing",
            Self::Ended => "ended",
        })
    }
}

/// The value of one of a session's [`Properties`].
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Property {
    /// A whole number, such as a score limit.
    Integer(i64),
    /// A short string, such as the name of a map.
    Text(String),
}

impl Property {
    /// The number, if this is one.
    pub fn as_integer(&self) -> Option<i64> {
        match self {
            Self::Integer(value) => Some(*value),
            Self::Text(_) => None,
        }
    }

    /// The string, if this is one.
    pub fn as_text(&self) -> Option<&str> {
        match self {
            Self::Integer(_) => None,
            Self::Text(text) => Some(text),
        }
    }
}

macro_rules! property_from {
    ($variant:ident: $($source:ty),*) => {$(
        impl From<$source> for Property {
            fn from(value: $source) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}

property_from!(Integer: i64, i32, u32, i16, u16, i8, u8, bool);
property_from!(Text: String, &String, &str);

impl fmt::Display for Property {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer(value) => value.fmt(f),
            Self::Text(text) => text.fmt(f),
        }
    }
}

/// What the author says about a session to those who might join it: the map, the score limit.
///
/// Names and strings are short and hold no control characters.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Properties(BTreeMap<String, Property>);

impl Properties {
    /// The most properties that a session has.
    pub const MAX_COUNT: usize = 32;
    /// The longest name, in bytes.
    pub const MAX_NAME: usize = 32;
    /// The longest string value, in bytes.
    pub const MAX_TEXT: usize = 128;

    /// No properties.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds or replaces a property. Past a limit, nothing changes.
    pub fn set(&mut self, name: &str, value: impl Into<Property>) -> Result<(), PropertyError> {
        let value = value.into();
        let fits = |text: &str, max| text.len() <= max && !text.contains(char::is_control);
        if name.is_empty() || !fits(name, Self::MAX_NAME) {
            return Err(PropertyError::Name(name.into()));
        }
        if !fits(value.as_text().unwrap_or_default(), Self::MAX_TEXT) {
            return Err(PropertyError::Text(name.into()));
        }
        if self.0.len() == Self::MAX_COUNT && !self.0.contains_key(name) {
            return Err(PropertyError::TooMany(name.into()));
        }
        self.0.insert(name.into(), value);
        Ok(())
    }

    /// Removes a property, and returns the value that it had.
    pub fn remove(&mut self, name: &str) -> Option<Property> {
        self.0.remove(name)
    }

    /// The property with this name.
    pub fn get(&self, name: &str) -> Option<&Property> {
        self.0.get(name)
    }

    /// The property with this name, if it is a number.
    pub fn integer(&self, name: &str) -> Option<i64> {
        self.get(name)?.as_integer()
    }

    /// The property with this name, if it is a string.
    pub fn text(&self, name: &str) -> Option<&str> {
        self.get(name)?.as_text()
    }

    /// Every property, in the order of their names.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &Property)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value))
    }
}

/// A property was past a limit. Each variant holds the property's name.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum PropertyError {
    /// The name is empty or too long, or holds a control character.
    #[error("the property name {0:?} must be 1 to {max} bytes with no control characters", max = Properties::MAX_NAME)]
    Name(String),
    /// The string is too long, or holds a control character.
    #[error("the value of property {0:?} must be at most {max} bytes with no control characters", max = Properties::MAX_TEXT)]
    Text(String),
    /// There is no room for another.
    #[error("no room for property {0:?}: a session has at most {max}", max = Properties::MAX_COUNT)]
    TooMany(String),
}

/// A source of listings has failed. The text names the source and the cause.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct DiscoveryError {
    message: String,
    permission: Option<Permission>,
}

impl DiscoveryError {
    /// An error with this message.
    pub fn new(message: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            permission: None,
        }
    }

    /// The permission that the player must give, if that is the cure.
    pub fn permission(&self) -> Option<Permission> {
        self.permission
    }

    /// One error that tells of both.
    #[doc(hidden)]
    #[must_use]
    pub fn and(self, other: Self) -> Self {
        Self {
            message: format!("{self}; {other}"),
            permission: self.permission.or(other.permission),
        }
    }
}

impl From<Permission> for DiscoveryError {
    fn from(permission: Permission) -> Self {
        Self {
            message: permission.to_string(),
            permission: Some(permission),
        }
    }
}
