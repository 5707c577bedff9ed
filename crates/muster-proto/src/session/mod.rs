//! The session: who is in a game, and the links between them.
//!
//! It seats players, carries their messages and changes hosts. It knows nothing of the world, which
//! a [`Synchroniser`](sync::Synchroniser) keeps in step over the links that the session lends it.
//!
//! ```text
//! layer                      one member's state machine, which is a host or a guest
//! host, guest                what each does in an update, by calling on the parts below
//! migration                  naming and electing heirs, the hand-over, and split brain
//! lobby, routing             the roster's rules, and messages on their way through the host
//! seats                      the host's table of guests, and who is admitted to it
//! handshake, messages        connections with no seat, and this machine's own messages
//! sync, links                the interface to synchronisation, and the links
//! packets, state, roster     what members tell each other, and what they hold
//! auth                       proofs of keys and passwords
//! ```

pub(crate) mod application;
pub(crate) mod auth;
pub(crate) mod clock;
pub(crate) mod endpoint;
pub(crate) mod error;
pub(crate) mod event;
pub(crate) mod grant;
mod guest;
mod handshake;
pub(crate) mod host;
pub(crate) mod ids;
pub(crate) mod layer;
pub(crate) mod links;
mod lobby;
pub(crate) mod messages;
mod migration;
pub(crate) mod options;
pub(crate) mod packets;
pub(crate) mod port;
mod rate_limit;
mod role;
pub(crate) mod roster;
mod routing;
mod seats;
mod shutdown;
pub(crate) mod state;
pub(crate) mod stats;
pub(crate) mod status;
pub(crate) mod sync;
#[cfg(test)]
mod tests;
