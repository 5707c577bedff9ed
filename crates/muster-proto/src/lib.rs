//! The Muster protocol, with no socket, clock or source of randomness.
//!
//! Games depend on `muster-net`, which re-exports the stable part of this crate. Everything else
//! here serves Muster's own crates and may change in any version.

// Lets `#[derive(Replicate)]` work in this crate as it does in a game.
extern crate self as muster;

/// What derived code refers to.
#[doc(hidden)]
pub use schema as __private;

pub mod archive;
pub mod connection;
#[cfg(feature = "directory")]
pub mod directory;
pub mod ids;
mod input;
pub mod join_code;
pub mod link;
pub mod listing;
pub mod member;
mod prefetch;
pub mod protocol;
pub mod roster;
pub mod schema;
pub mod sync;
pub mod time;
pub mod view;
pub mod wire;
pub mod world;
