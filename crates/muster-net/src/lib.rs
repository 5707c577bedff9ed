//! Drop-in multiplayer for Rust games, on any engine or none.

pub mod discovery;
pub mod transport;
