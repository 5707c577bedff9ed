//! Drop-in multiplayer for Rust games, on any engine or none.
