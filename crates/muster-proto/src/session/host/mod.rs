//! What a member does while it hosts. It calls `seats`, `routing`, `lobby` and `migration`, which
//! hold the rules of each job, in the right order.

mod access;
mod applicants;
mod control;
mod departures;
mod heir_review;
mod joins;
mod start;
mod state;
mod transfer;
mod update;

pub(crate) use start::claim_saved_players;
pub(crate) use state::{HostSession, HostState};
pub use transfer::Destination;
