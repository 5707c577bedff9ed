//! Keeps a node's configuration warnings fresh, as they depend on other nodes and on scripts.

use godot::classes::Engine;
use godot::prelude::*;

use crate::schema::Problem;

/// The editor's frames between two looks.
const INTERVAL: u64 = 30;

pub fn in_editor() -> bool {
    Engine::singleton().is_editor_hint()
}

pub fn as_warnings(problem: Option<Problem>) -> PackedStringArray {
    problem.iter().map(GString::from).collect()
}

/// What the warnings that the editor shows were made from.
#[derive(Default)]
pub struct Watch(Option<String>);

impl Watch {
    pub fn is_due() -> bool {
        Engine::singleton()
            .get_process_frames()
            .is_multiple_of(INTERVAL)
    }

    /// Returns whether they are stale.
    pub fn changes_to(&mut self, now: Option<String>) -> bool {
        std::mem::replace(&mut self.0, now) != self.0
    }
}
