//! Drop-in multiplayer for Rust games, on any engine or none.
//!
//! Describe what is shared with a [`Protocol`], choose [`Settings`], and run a [`Session`], whose
//! documentation shows the loop.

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
mod recording;
mod save;
#[cfg(all(
    not(target_family = "wasm"),
    any(feature = "directory", feature = "iroh")
))]
mod service_host;
mod session;
mod settings;
pub mod transport;

pub use invite::{Invite, InviteError};
pub use muster_proto::archive::{FileError, FileProblem};
pub use muster_proto::ids::{EntityId, PlayerId, Team, TickNumber};
pub use muster_proto::link::{Budget, Delivery, LinkStats};
pub use muster_proto::listing::{Phase, Properties, Property};
pub use muster_proto::member::{
    Applicant, Error, Event, GuestStats, Host, PlayerKey, Received, Refusal, ReplyTo, Request,
    RequestFailure, RequestId, Stats, Status, Tick, To,
};
pub use muster_proto::protocol::{Audience, Interest, Protocol, ProtocolError, Sharing};
pub use muster_proto::roster::{Departure, Epoch, Player, Role, Roster, Start};
pub use muster_proto::schema::{CodecError, Replicate};
pub use muster_proto::sync::{ComponentBytes, PredictionStats, Traffic};
pub use muster_proto::view::{Change, ChangedSet, View};
pub use muster_proto::world::{Bundle, HostWorld, Query, Visibility, World, WorldError};
pub use profile::{Profile, ProfileError};
pub use recording::Playback;
pub use save::Save;
pub use session::{Session, Target};
pub use settings::Settings;

/// What derived code refers to.
#[doc(hidden)]
pub use muster_proto::__private;
