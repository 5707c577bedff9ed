//! The checkers. They read sessions through the public API, and share no code with the protocol.
//!
//! Each host's world is copied at every tick into the [`ValueLog`], with who may see what. A
//! [`ViewChecker`] compares each member's view with that as it changes. Once the network has
//! healed, [`agreement`] compares everyone with the one host.
//!
//! The [`History`] keeps what each host's rules wrote, which [`loss`] compares with every new host,
//! loaded save and playback. [`Messages`] accounts for each reliable message.

pub(super) mod agreement;
mod effects;
mod history;
pub(super) mod loss;
mod messages;
mod record;
mod recording;
mod relevancy;
mod replication;
mod snapshot;
mod value_log;
mod view;

use std::fmt;
use std::time::Duration;

pub(super) use effects::{RaisedEffects, ShownEffects};
pub(super) use history::{History, Play, SessionState, TermId};
pub(super) use messages::Messages;
pub(super) use record::Fact;
pub(super) use recording::{Recording, Sink};
pub(super) use relevancy::Identity;
pub(super) use replication::{Replica, sample};
pub(super) use snapshot::{Snapshot, Writes};
pub(super) use value_log::ValueLog;
pub(super) use view::ViewChecker;

pub(super) type Checked = Result<(), Violation>;

/// What Muster guarantees.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Promise {
    /// Once the network delivers again, each guest holds the host's world, as far as it may see it.
    Convergence,
    /// Spawn, changes and despawn come in order and once, whole, and never on the wrong entity.
    Order,
    /// Nothing that a guest sends changes the world directly, or crashes anyone.
    Authority,
    /// A pause costs nobody a seat.
    Seats,
    /// Nothing outlives its player, except what is marked to stay.
    Departure,
    /// Connected members end up with exactly one host, and its world is intact.
    OneHost,
    /// No view holds what its players may not see.
    Secrecy,
    /// Nobody gets past a password, an admission rule or a ban.
    Admission,
    /// A new host, a loaded save and a playback have what the rules wrote.
    Durability,
    /// A reliable message arrives, or its sender or its recipient is told.
    Delivery,
    /// A body in steady motion is drawn at about its speed in every frame.
    Motion,
    /// Nothing of one of a server's rooms reaches another.
    Isolation,
    /// A party gets in together or not at all, and on one team.
    Party,
    /// All members of a rollback game confirm the same input and the same world at every tick.
    Lockstep,
}

impl Promise {
    pub(super) fn broken(self, detail: String) -> Violation {
        Violation {
            promise: self,
            detail,
            at: Duration::ZERO,
        }
    }
}

/// A broken promise, and how it was broken.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Violation {
    promise: Promise,
    detail: String,
    at: Duration,
}

impl Violation {
    pub(super) fn at(self, at: Duration) -> Self {
        Self { at, ..self }
    }

    pub(super) fn during(self, status: muster::Status) -> Self {
        let detail = format!("{}, while {status:?}", self.detail);
        Self { detail, ..self }
    }

    /// Names the member of the second session that broke it, and that session's time.
    pub(super) fn in_motion_check(self, member: usize, at: Duration) -> Self {
        let detail = format!(
            "{at:.3?} into the check of motion, member {member} {}",
            self.detail
        );
        Self { detail, ..self }
    }

    /// Gives the time on the server at which it was broken.
    pub(super) fn in_rooms_check(self, at: Duration) -> Self {
        let detail = format!("{at:.3?} into the check of rooms, {}", self.detail);
        Self { detail, ..self }
    }

    pub(super) fn by(self, member: impl fmt::Display) -> Self {
        let detail = format!("{member} {}", self.detail);
        Self { detail, ..self }
    }
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let seconds = self.at.as_secs_f64();
        write!(
            f,
            "{:?} broken at {seconds:.3} s: {}",
            self.promise, self.detail
        )
    }
}

impl std::error::Error for Violation {}

/// Returns a violation of the promise unless the condition holds.
macro_rules! require {
    ($promise:ident, $condition:expr, $($detail:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::sim::scenario::Promise::$promise.broken(format!($($detail)+)));
        }
    };
}
pub(super) use require;
