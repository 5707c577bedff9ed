//! Keeps a guest's replays within the time that the game allows them in each frame.
//!
//! A replay that runs over is paid for by the frames after it, in which no other starts. It also
//! makes the guest predict fewer of the entities that it does not own, until replays are cheap again.

use std::time::Duration;

use crate::base::time::Time;

/// The most frames that one replay is paid for, as when a breakpoint has stopped it.
const MAX_DEBT_FRAMES: u32 = 30;
/// More entities are predicted again once replays have been cheap for this long.
const RECOVERY: Duration = Duration::from_secs(1);

#[derive(Debug)]
pub(super) struct ReplayBudget {
    per_frame: Duration,
    /// The time spent that frames have yet to pay for.
    debt: Duration,
    /// What the replay that is running has taken so far.
    spent: Duration,
    last_reading: Option<Time>,
    /// For how long no replay has taken over half of the budget.
    cheap_for: Duration,
    limit: usize,
}

impl ReplayBudget {
    pub fn new(per_frame: Duration) -> Self {
        Self {
            per_frame,
            debt: Duration::ZERO,
            spent: Duration::ZERO,
            last_reading: None,
            cheap_for: Duration::ZERO,
            limit: usize::MAX,
        }
    }

    /// The most entities to predict besides the guest's own.
    pub fn limit(&self) -> usize {
        self.limit
    }

    pub fn allows_replay(&self) -> bool {
        self.debt.is_zero()
    }

    pub fn begin_frame(&mut self, elapsed: Duration) {
        (self.debt, self.last_reading) = (self.debt.saturating_sub(self.per_frame), None);
        self.cheap_for += elapsed;
        if self.cheap_for >= RECOVERY {
            self.cheap_for = Duration::ZERO;
            self.limit = self.limit.saturating_add(1 + self.limit / 4);
        }
    }

    /// Takes the time between two ticks. The one before `was_replayed`, or was not.
    pub fn read_clock(&mut self, now: Time, was_replayed: bool) {
        if let Some(earlier) = self.last_reading.replace(now).filter(|_| was_replayed) {
            self.spent += now.since(earlier);
        }
    }

    /// Settles a replay in which the guest predicted so many `others` besides its own entities.
    pub fn end_replay(&mut self, others: usize) {
        let spent = std::mem::take(&mut self.spent);
        self.debt = spent.min(self.per_frame.saturating_mul(MAX_DEBT_FRAMES));
        if spent > self.per_frame {
            self.limit = (others as f64 * self.per_frame.div_duration_f64(spent)) as usize;
        }
        if spent > self.per_frame / 2 {
            self.cheap_for = Duration::ZERO;
        }
    }
}
