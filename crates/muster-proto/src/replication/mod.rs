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
mod effects;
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
pub use effects::EffectId;
pub(crate) use effects::{EffectNotice, Verdict};
pub use guest::ReplicationGuest;
pub use host::ReplicationHost;
pub use stats::{ComponentBytes, PredictionStats};

use std::sync::Arc;

use crate::base::time::Time;
use crate::input::fits_a_packet;
use crate::schema::protocol::Registry;
use crate::session::sync::Synchroniser;

/// Synchronises by sending the host's state.
#[derive(Debug)]
pub struct Replication;

impl Synchroniser for Replication {
    type Host = ReplicationHost;
    type Guest = ReplicationGuest;

    fn check_types(registry: &Registry, players: usize) -> Result<(), String> {
        let problem = || format!("its input for {players} local players does not fit a packet");
        fits_a_packet(registry, players)
            .then_some(())
            .ok_or_else(problem)
    }

    fn take_over(
        guest: &mut ReplicationGuest,
        registry: &Arc<Registry>,
        now: Time,
    ) -> Option<ReplicationHost> {
        ReplicationHost::inherit(guest, registry, now)
    }

    fn step_down(host: &mut ReplicationHost, now: Time) -> ReplicationGuest {
        host.step_down(now)
    }
}

#[cfg(test)]
mod tests;
