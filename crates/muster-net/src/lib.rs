//! Drop-in multiplayer for Rust games, on any engine or none.
//!
//! Describe what is shared with a [`Protocol`], choose [`Settings`], and run a [`Session`], whose
//! documentation shows the loop. Here a host and a guest share one process, on the simulated network
//! of `muster-sim`. A real game passes `Settings::new()` instead.
//!
//! ```
//! use muster::{Protocol, Replicate, Session};
//!
//! #[derive(Replicate, Clone, Debug, PartialEq)]
//! struct Score(u32);
//!
//! let protocol = Protocol::new("my-game").value::<Score>();
//! let network = muster_sim::Network::new(1);
//! let (desktop, laptop) = (network.machine(), network.machine());
//! let mut host = Session::host(&protocol, desktop.settings().player("Ada"))?;
//! let mut guest = Session::join(&protocol, desktop.address(), laptop.settings().player("Bo"))?;
//!
//! for _frame in 0..60 {
//!     network.advance(std::time::Duration::from_millis(16));
//!     for session in [&mut host, &mut guest] {
//!         session.update();
//!         while let Some(mut tick) = session.next_tick() {
//!             if let Some(mut host) = tick.as_host() {
//!                 host.set_value(Score(3))?;
//!             }
//!         }
//!     }
//! }
//! assert_eq!(guest.view().value(), Some(Score(3)));
//! # Ok::<(), muster::Error>(())
//! ```
//!
//! | To | See |
//! |---|---|
//! | Describe the game's types | [`Replicate`](trait@Replicate), [`Protocol`], [`Sharing`], [`Interest`] |
//! | Describe them at run time | [`dynamic`] |
//! | Host, join and leave | [`Session`], [`Settings`], [`Event`], [`Roster`] |
//! | Write rules | [`Tick`], [`World`], [`Host`], [`HostWorld`] |
//! | Predict | [`Prediction`], [`Rewindable`] |
//! | Send only input | [`Rollback`], [`OwnState`], [`Desync`] |
//! | Draw | [`View`], [`Change`], [`Effect`] |
//! | Talk | [`Session::send`], [`Session::request`] |
//! | Find games | [`discovery`], [`Invite`], [`Profile`] |
//! | Save and replay | [`Save`], [`Playback`] |
//! | Run many matches on one port | `server`, with the feature of that name |
//! | Play on another platform's network | [`transport`] |

#![cfg_attr(fuzzing, allow(missing_docs, reason = "private parsers are exported"))]

#[doc(hidden)]
pub mod __private;
pub mod discovery;
mod platform;
#[cfg(all(feature = "server", not(target_family = "wasm")))]
pub mod server;
mod session;
mod storage;
pub mod transport;

pub use discovery::invite::{Invite, InviteError};
#[doc(inline)]
pub use muster_proto::dynamic;
pub use muster_proto::{
    Applicant, Application, ApplicationId, Audience, Ban, Belongings, Budget, Bundle, Change,
    ChangedSet, CodecError, ComponentBytes, Delivery, Departure, Destination, Desync, Difference,
    Effect, EffectId, EntityId, Epoch, Error, Event, FileError, FileProblem, Grant, GuestStats,
    Host, HostWorld, Interest, Leaver, LinkStats, OwnState, PartyTag, Permission, Phase, Player,
    PlayerId, PlayerKey, Prediction, PredictionStats, ProfileError, Properties, Property,
    PropertyError, Protocol, ProtocolError, Query, Received, ReceivedRequest, Refusal, Replicate,
    ReplyTo, Request, RequestFailure, RequestId, Rewindable, Role, Rollback, RollbackStats,
    RoomName, RoomNameError, Roster, SessionId, Sharing, Start, Stats, Status, Team, Tick,
    TickNumber, To, Traffic, Version, View, Visibility, World, WorldError,
};
#[cfg(all(target_family = "wasm", feature = "iroh"))]
pub use platform::hidden_tab::HiddenTabTimer;
pub use session::{Session, Settings, Target};
#[cfg(not(target_family = "wasm"))]
pub use storage::Autosave;
pub use storage::{Playback, Profile, Save};
