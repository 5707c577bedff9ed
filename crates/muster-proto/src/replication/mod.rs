//! Keeps guests' worlds in step with the host's, by sending them its state.
//!
//! ```text
//! host:  rules -> host/publish -> interest -> host/state -> host/send -> link
//! guest: link -> guest/decode -> guest/replica -> prediction -> view
//! ```
//!
//! An entity lives in a *slot*, and 64 slots make a *block*, so a set of entities is one bit mask
//! for each block. A *row* is an entity's quantised values at one tick. It travels either whole, as
//! a *creation*, or as a *change* against rows that the guest has acknowledged.

mod codec;
mod config;
mod dirty_set;
mod entity_flags;
mod guest;
mod hierarchy;
mod host;
mod interest;
mod journal;
mod pending_despawns;
mod prediction;
mod stats;
mod threads;

pub use config::ReplicationConfig;
pub use guest::ReplicationGuest;
pub use host::ReplicationHost;
pub use stats::{ComponentBytes, PredictionStats};

#[cfg(test)]
mod tests;
