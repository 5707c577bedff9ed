//! Keeps every member's world in step by sending only input, which all of them simulate.
//!
//! ```text
//! guest: sampler -> link -> host/gate -> timeline -> host/feed -> link -> guest's timeline
//! each:  timeline -> simulation (present world, confirmed world) -> view
//! ```
//!
//! The host decides each player's input for each tick, and relays it at once. It *closes* a tick
//! when it has all of them, and adds its own *edits*: changes to the roster and to the world. A
//! member *confirms* a closed tick by running it, or by finding that its guesses for it were right.
//! `docs/protocol-rollback.md` has the format.

mod clock;
mod guest;
mod host;
mod input;
mod lineup;
mod local;
mod message;
mod packet;
mod queue;
mod rows;
mod side;
mod simulation;
mod stats;
mod stream;
mod timeline;

pub(crate) use lineup::seat_players;
pub use side::{RollbackGuest, RollbackHost};
pub(crate) use side::{RollbackSide, Sides};
pub use simulation::Simulation;
pub(crate) use simulation::{Checksum, JournalEntry};
pub use stats::RollbackStats;

use crate::schema::protocol::{Protocol, Rollback};

static SIDES: Sides = Sides {
    host: |simulation, max_entities, now| Box::new(host::Host::new(simulation, max_entities, now)),
    guest: |simulation, now| Box::new(guest::Guest::new(simulation, now)),
};

impl Protocol {
    /// Sends only input, in place of the host's state. Every member runs all the rules, which must
    /// be deterministic, and goes back when it has guessed another's input wrongly.
    ///
    /// Each [`Tick`](crate::Tick) then has the host's powers over the world, on every member.
    /// Nothing can be hidden, and there are at most 16 players.
    pub fn rollback(self, rollback: Rollback) -> Self {
        self.with_rollback(rollback, || &SIDES)
    }
}
