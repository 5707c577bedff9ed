//! Drop-in multiplayer for Rust games, on any engine or none.

pub mod discovery;
#[cfg(not(target_family = "wasm"))]
mod interfaces;
mod invite;
mod profile;
pub mod transport;

pub use invite::{Invite, InviteError};
pub use profile::{Profile, ProfileError};
