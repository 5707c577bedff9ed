//! A message whose fragments are arriving.

use std::collections::BTreeMap;

use super::frame::{Part, fragments};

/// Memory grows with what has arrived, not with what a frame claims.
#[derive(Debug)]
pub struct Partial {
    len: usize,
    /// The fragments from the first up to the first that is missing, joined.
    joined: Vec<u8>,
    next: usize,
    /// The fragments beyond that.
    ahead: BTreeMap<usize, Vec<u8>>,
}

impl Partial {
    pub fn new(len: usize) -> Self {
        Self {
            len,
            joined: Vec::new(),
            next: 0,
            ahead: BTreeMap::new(),
        }
    }

    /// Whether `part` is the first fragment that is missing.
    pub fn continues_with(&self, part: &Part) -> bool {
        part.len == self.len && part.index == self.next
    }

    /// Adds a fragment, unless it is a repeat or belongs to a message of another length.
    pub fn add(&mut self, part: &Part, bytes: Vec<u8>) -> bool {
        if part.len != self.len || part.index < self.next || self.ahead.contains_key(&part.index) {
            return false;
        }
        self.ahead.insert(part.index, bytes);
        while let Some(mut bytes) = self.ahead.remove(&self.next) {
            self.joined.append(&mut bytes);
            self.next += 1;
        }
        true
    }

    pub fn is_whole(&self) -> bool {
        self.next == fragments(self.len)
    }

    pub fn into_bytes(self) -> Vec<u8> {
        self.joined
    }
}
