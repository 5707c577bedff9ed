//! Drop-in multiplayer for Rust games, on any engine or none.

#[cfg(not(target_family = "wasm"))]
mod crypto;
#[cfg(feature = "directory")]
mod directory;
pub mod discovery;
#[cfg(not(target_family = "wasm"))]
mod interfaces;
mod invite;
#[cfg(all(
    target_family = "wasm",
    any(feature = "directory", feature = "webtransport")
))]
mod page;
mod profile;
#[cfg(all(
    not(target_family = "wasm"),
    any(feature = "directory", feature = "iroh")
))]
mod service_host;
pub mod transport;

pub use invite::{Invite, InviteError};
pub use profile::{Profile, ProfileError};
