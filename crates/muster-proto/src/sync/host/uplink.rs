//! Shares a cap on the host's whole uplink fairly: modest guests get what they need, and the rest
//! split what is left.

use std::time::Duration;

use crate::time::Time;

/// Unused allowance is kept for this long.
const BURST: Duration = Duration::from_millis(100);

#[derive(Debug)]
pub(super) struct Uplink {
    bytes_per_second: f64,
    /// Below zero after headers, messages or a burst took more than there was.
    credit: f64,
    updated: Time,
    demands: Vec<usize>,
}

impl Uplink {
    pub fn new(bytes_per_second: u64, now: Time) -> Self {
        Self {
            bytes_per_second: bytes_per_second as f64,
            credit: 0.0,
            updated: now,
            demands: Vec::new(),
        }
    }

    pub fn spend(&mut self, bytes: usize) {
        self.credit = (self.credit - bytes as f64).max(-self.bytes_per_second);
    }

    /// The most that any one guest may use in this round, given what each wanted in the last.
    pub fn allowance(
        &mut self,
        now: Time,
        round: Duration,
        demands: impl Iterator<Item = usize>,
    ) -> usize {
        let earned = self.bytes_per_second
            * now
                .since(std::mem::replace(&mut self.updated, now))
                .as_secs_f64();
        self.credit =
            (self.credit + earned).min(self.bytes_per_second * BURST.max(round).as_secs_f64());
        self.demands.clear();
        self.demands.extend(demands);
        self.demands.sort_unstable();
        let mut left = self.credit.max(0.0) as usize;
        for (served, &demand) in self.demands.iter().enumerate() {
            let share = left / (self.demands.len() - served);
            if demand >= share || served + 1 == self.demands.len() {
                return share;
            }
            left -= demand;
        }
        left
    }
}
