//! The settings of replication.

use std::time::Duration;

use crate::base::ids::TickNumber;
use crate::world::history::MAX_TICK;

/// These need not be the same on every member.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ReplicationConfig {
    /// The most live entities.
    pub max_entities: usize,
    /// The threads that share the host's work, if the `threads` feature is on.
    pub threads: usize,
    /// The most bytes a second for all guests together.
    pub uplink: Option<u64>,
    /// The furthest that lag compensation looks back. Zero turns it off.
    pub max_rewind: Duration,
    /// Whether a guest runs ticks to predict entities.
    pub prediction: bool,
    /// The time that a guest's replays may take in each frame.
    pub replay_budget: Option<Duration>,
    /// The number of the host's first tick.
    pub first_tick: TickNumber,
}

impl ReplicationConfig {
    /// The host's first tick, within what a world can count from.
    pub(crate) fn first_tick(&self) -> TickNumber {
        TickNumber(self.first_tick.0.clamp(1, MAX_TICK / 8))
    }
}

impl Default for ReplicationConfig {
    fn default() -> Self {
        Self {
            max_entities: 1 << 16,
            threads: 1,
            uplink: None,
            max_rewind: Duration::from_millis(500),
            prediction: true,
            replay_budget: None,
            first_tick: TickNumber(1),
        }
    }
}
