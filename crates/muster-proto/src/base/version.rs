//! Which builds of a game play together.

use std::fmt;

/// A build's version, and the oldest that it plays with. A game that states none has version 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Version {
    /// What the build gave to `Protocol::version`.
    pub number: u32,
    /// The start of what it gave to `Protocol::accepts`.
    pub oldest: u32,
}

impl Version {
    /// The version `number`, which accepts those from `oldest` on.
    pub fn new(number: u32, oldest: u32) -> Self {
        Self { number, oldest }
    }

    /// Whether the newer of the two accepts the older.
    pub fn plays_with(self, other: Self) -> bool {
        self.number >= other.oldest && other.number >= self.oldest
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.oldest < self.number {
            true => write!(
                f,
                "version {}, which accepts {} and later",
                self.number, self.oldest
            ),
            false => write!(f, "version {}", self.number),
        }
    }
}
