//! Muster's C API. `docs/c.md` is its manual, and `cargo xtask c` makes `muster.h` from this source.
//!
//! Every function does its work inside [`result::guard`], so no panic reaches C. Pointers to one
//! value are `Option`s of references. Those to text and arrays are read in `args`.

#![allow(unsafe_code, reason = "every function here is called from C")]
#![allow(
    clippy::missing_safety_doc,
    reason = "there is one rule: each pointer is NULL, or points to what the function's comment says"
)]

mod args;
mod discovery;
mod events;
mod handles;
mod input;
mod lobby;
mod messages;
mod network;
mod protocol;
mod result;
mod session;
mod settings;
mod types;
mod world;

pub use discovery::*;
pub use events::*;
pub use input::*;
pub use lobby::*;
pub use messages::*;
pub use network::*;
pub use protocol::*;
pub use result::*;
pub use session::*;
pub use settings::*;
pub use types::*;
pub use world::*;
