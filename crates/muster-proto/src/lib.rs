//! The Muster protocol, with no socket, clock or source of randomness.
//!
//! Games depend on `muster-net`, which re-exports all that is documented here.
//! `docs/architecture.md` describes the layers, each of which is one module.

// Lets `#[derive(Replicate)]` work in this crate as it does in a game.
extern crate self as muster;

// Hidden from rustdoc alone, so that the compiler still asks for its items' documentation.
#[cfg_attr(doc, doc(hidden))]
pub mod __private;
mod base;
#[cfg(feature = "directory")]
mod directory;
mod input;
mod link;
mod member;
mod replication;
mod rollback;
mod schema;
mod session;
mod storage;
mod world;

/// Types that a program defines while it runs, as a scripting language or an engine's editor must.
///
/// A [`Definition`](dynamic::Definition) stands for a derived type, and plays with it. Write its values with
/// the usual calls, and read them with those whose names end in `_dynamic`.
///
/// ```
/// # extern crate muster_proto as muster;
/// use muster::dynamic::{Definition, Field, Kind};
/// use muster::{Protocol, Replicate, Sharing};
///
/// #[derive(Replicate)]
/// struct Door {
///     #[net(range = 0.0..=1.0, step = 0.125)]
///     open: f32,
/// }
///
/// let open = Field::new("open", Kind::F32).range(0.0..=1.0).step(0.125);
/// let door = Definition::record("Door", [open])?;
/// let defined = Protocol::new("my-game").component_dynamic(&door, Sharing::new());
/// assert_eq!(defined.hash()?, Protocol::new("my-game").component::<Door>().hash()?);
/// # Ok::<(), muster::Error>(())
/// ```
pub mod dynamic {
    pub use crate::schema::dynamic::{Definition, DefinitionError, Dynamic, Field, Kind};
    pub use crate::schema::protocol::Direction;
    pub use crate::schema::{Data, Reader, Value};
}

pub use base::bits::MAX_DATAGRAM;
pub use base::connection::{Address, ChannelBinding, ConnectionId, Fingerprint};
pub use base::file_error::{FileError, FileProblem};
pub use base::ids::{EntityId, PlayerId, Team, TickNumber};
pub use base::join_code::{JoinCode, JoinCodeError};
pub use base::keys::PlayerKey;
pub use base::listing::{DiscoveryError, Phase, Properties, Property, PropertyError, SessionId};
pub use base::party::PartyTag;
pub use base::permission::Permission;
pub use base::profile_error::ProfileError;
pub use base::room::{RoomName, RoomNameError};
pub use base::time::{Date, Time};
pub use base::transport_error::{CloseReason, TransportError};
pub use base::version::Version;
pub use link::{Budget, Delivery, LinkStats};
pub use member::{Ban, Host, Stats, Tick};
pub use replication::{ComponentBytes, PredictionStats};
pub use rollback::RollbackStats;
pub use schema::protocol::builtin::Visibility;
pub use schema::protocol::request::Request;
pub use schema::protocol::{
    Audience, Interest, Prediction, Protocol, ProtocolError, Rollback, Sharing,
};
pub use schema::{CodecError, Replicate};
pub use session::application::{Application, ApplicationId};
pub use session::error::{Error, Refusal, RequestFailure};
pub use session::event::{Departure, Event, Leaver};
pub use session::grant::Grant;
pub use session::host::Destination;
pub use session::ids::Epoch;
pub use session::messages::{Received, ReceivedRequest, ReplyTo, RequestId, To};
pub use session::options::Applicant;
pub use session::roster::{Player, Role, Roster, Start};
pub use session::stats::{GuestStats, Traffic};
pub use session::status::Status;
pub use world::changes::{Change, ChangedSet};
pub use world::desync::{Desync, Difference};
pub use world::effect_notices::{Effect, EffectId};
pub use world::view::View;
pub use world::{Belongings, Bundle, HostWorld, OwnState, Query, Rewindable, World, WorldError};
