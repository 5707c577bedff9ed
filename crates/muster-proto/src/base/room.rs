//! The name by which a server tells its sessions apart.

use std::fmt;
use std::str::FromStr;

/// Names one room of a server: 1 to 32 ASCII letters, digits, `-` and `_`.
///
/// Parsing ignores letter case and the spaces around it. A name is safe to use as part of a file's.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RoomName(Box<str>);

fn is_allowed(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '-' || c == '_'
}

impl RoomName {
    /// The longest name, in characters.
    pub const MAX_LEN: usize = 32;

    /// The name, in lower case.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The name that `bytes` from another machine give, or `_` if they give none.
    pub(crate) fn from_wire(bytes: &[u8]) -> Self {
        let name = str::from_utf8(bytes).ok().and_then(|it| it.parse().ok());
        name.unwrap_or_else(|| Self("_".into()))
    }
}

impl FromStr for RoomName {
    type Err = RoomNameError;

    fn from_str(text: &str) -> Result<Self, RoomNameError> {
        let text = text.trim();
        match text.chars().find(|c| !is_allowed(*c)) {
            Some(other) => Err(RoomNameError::Character(other)),
            None if !(1..=Self::MAX_LEN).contains(&text.len()) => {
                Err(RoomNameError::Length(text.len()))
            }
            None => Ok(Self(text.to_ascii_lowercase().into())),
        }
    }
}

impl fmt::Display for RoomName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

impl fmt::Debug for RoomName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "RoomName({self})")
    }
}

/// Why some text is not a [`RoomName`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum RoomNameError {
    /// No name holds this character.
    #[error("a room's name has only the letters a to z, digits, - and _, but this has {0:?}")]
    Character(char),
    /// There were this many characters.
    #[error("a room's name has 1 to {max} characters, but this has {0}", max = RoomName::MAX_LEN)]
    Length(usize),
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_reads_the_same_however_it_is_typed_or_says_what_is_wrong() {
        let parse = str::parse::<RoomName>;
        assert_eq!(parse(" Moon-2\r\n"), parse("moon-2"));
        assert_eq!(parse(&"a".repeat(32)).unwrap().as_str().len(), 32);
        assert_eq!(parse(&"a".repeat(33)), Err(RoomNameError::Length(33)));
        assert_eq!(parse(" "), Err(RoomNameError::Length(0)));
        assert_eq!(parse("../saves"), Err(RoomNameError::Character('.')));
    }
}
