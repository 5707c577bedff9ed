//! The classes that GDScript and the editor see. Their comments are Godot's help.

mod input;
mod property;
mod session;
mod shared;
mod warnings;
