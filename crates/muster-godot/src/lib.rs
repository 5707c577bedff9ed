//! Muster for Godot 4. `docs/godot.md` is its manual.
//!
//! `classes` are what GDScript sees, and their comments are the editor's help. `game` runs a session
//! and keeps nodes and entities in step. `schema` turns a project's settings into a protocol.
//!
//! Any call into a node may run a script, and that may call back in here. So nothing is borrowed or
//! bound while one is made.

mod classes;
mod game;
mod schema;

use godot::prelude::{ExtensionLibrary, gdextension};

struct Muster;

#[allow(unsafe_code, reason = "Godot calls the entry point")]
mod entry {
    use super::*;

    // SAFETY: the add-on is used from the main thread alone, and has no unsafe code of its own.
    #[gdextension(entry_symbol = muster_init)]
    unsafe impl ExtensionLibrary for Muster {}
}
