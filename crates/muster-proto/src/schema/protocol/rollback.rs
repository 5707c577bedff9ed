//! The settings of a game that sends only input.

use std::any::Any;
use std::ops::RangeInclusive;
use std::time::Duration;

use super::sharing::Audience;
use super::{Protocol, ProtocolError, Registry};
use crate::schema::Replicate;

/// The most players of a rollback game. Spectators are not counted.
pub(crate) const MAX_ROLLBACK_PLAYERS: usize = 16;
/// The longest input delay, in ticks.
pub(crate) const MAX_INPUT_DELAY: u32 = 120;
const MAX_DEPTH: u32 = 120;
const MAX_STALL: Duration = Duration::from_secs(600);

/// What all members must agree on.
#[derive(Replicate, Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct RollbackLimits {
    pub least_delay: u32,
    pub most_delay: u32,
    pub max_depth: u32,
    max_stall_millis: u64,
}

impl RollbackLimits {
    pub fn max_stall(self) -> Duration {
        Duration::from_millis(self.max_stall_millis)
    }
}

/// How a [rollback](Protocol::rollback) game trades input delay against going back.
///
/// ```
/// # extern crate muster_proto as muster;
/// use muster::Rollback;
///
/// let fighting = Rollback::new().input_delay(2).max_depth(8);
/// let lockstep = Rollback::new().max_depth(0);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Rollback {
    pub(crate) limits: RollbackLimits,
    pub(crate) checks_determinism: bool,
}

impl Default for Rollback {
    fn default() -> Self {
        let limits = RollbackLimits {
            least_delay: 2,
            most_delay: 60,
            max_depth: 8,
            max_stall_millis: 250,
        };
        Self {
            limits,
            checks_determinism: false,
        }
    }
}

impl Rollback {
    /// A depth of 8 ticks, an input delay that follows the links from 2 ticks to 60, and stalls of
    /// at most 250 ms.
    pub fn new() -> Self {
        Self::default()
    }

    /// Each player's input takes effect this many ticks after it is given, up to 120.
    pub fn input_delay(self, ticks: u32) -> Self {
        self.input_delay_within(ticks..=ticks)
    }

    /// The input delay follows the players' links: it is the lowest in this range at which they
    /// need less than the [`max_depth`](Self::max_depth).
    pub fn input_delay_within(mut self, ticks: RangeInclusive<u32>) -> Self {
        (self.limits.least_delay, self.limits.most_delay) = ticks.into_inner();
        self
    }

    /// How many ticks a member runs on guesses at the others' input, up to 120. Zero is lockstep:
    /// no tick is ever run twice.
    pub fn max_depth(mut self, ticks: u32) -> Self {
        self.limits.max_depth = ticks;
        self
    }

    /// How long one player's late input may hold up the others, up to 10 minutes. After that the
    /// host makes up a substitute. A player earns this time back by being punctual for 50 times as long.
    pub fn max_stall(mut self, time: Duration) -> Self {
        self.limits.max_stall_millis = time.as_millis().try_into().unwrap_or(u64::MAX);
        self
    }

    /// For tests: this member runs each confirmed tick twice from the same state, and panics with
    /// the entity, the field and both values if the results differ.
    pub fn check_determinism(mut self) -> Self {
        self.checks_determinism = true;
        self
    }
}

impl Registry {
    /// What [`Protocol::rollback`] left for the layers above.
    pub(crate) fn rollback_sides(&self) -> Option<&'static dyn Any> {
        Some(self.build.rollback_sides?())
    }
}

impl Protocol {
    pub(crate) fn with_rollback(
        mut self,
        rollback: Rollback,
        sides: fn() -> &'static dyn Any,
    ) -> Self {
        (self.rollback, self.rollback_sides) = (Some(rollback), Some(sides));
        self
    }

    /// Fails if this is a rollback game that cannot work.
    pub(super) fn check_rollback(&self) -> Result<(), ProtocolError> {
        let Some(Rollback { limits, .. }) = self.rollback else {
            return Ok(());
        };
        let mut components = self.components.iter();
        let hidden = components.find(|it| it.1.audience != Audience::Everyone);
        let (name, problem) = if let Some((hidden, _)) = hidden {
            let problem = "is hidden from some players, but with rollback every machine holds the whole world; share it with everyone, or use replication";
            (hidden.ty.name(), problem)
        } else if self.interest.is_some() {
            let problem = "leaves far entities out, but with rollback every machine holds the whole world; remove it, or use replication";
            ("interest".into(), problem)
        } else if self.versions().oldest != self.version {
            let problem = "lets builds with other rules play together, but with rollback every machine must run the same rules";
            ("accepts".into(), problem)
        } else if self.inputs.is_empty() {
            ("rollback".into(), "needs a `Protocol::input`")
        } else if !(limits.least_delay..=MAX_INPUT_DELAY).contains(&limits.most_delay) {
            let problem = "must be from 0 to 120 ticks, with the lower bound first";
            ("input_delay".into(), problem)
        } else if limits.max_depth > MAX_DEPTH {
            ("max_depth".into(), "must be at most 120 ticks")
        } else if limits.max_stall() > MAX_STALL {
            ("max_stall".into(), "must be at most 10 minutes")
        } else {
            return Ok(());
        };
        Err(ProtocolError::Unsuitable { name, problem })
    }
}
