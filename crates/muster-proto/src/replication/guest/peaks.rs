//! Tracks the size of a disturbance that comes again and again, and ignores one that comes once.

use std::time::Duration;

use crate::base::time::Time;

const WINDOW: Duration = Duration::from_secs(1);

#[derive(Debug, Default)]
pub(super) struct RecurringPeak {
    /// The largest sample of each of the last few windows, newest first.
    peaks: [f64; 6],
    window_ends: Time,
    value: f64,
}

impl RecurringPeak {
    #[inline]
    pub fn observe(&mut self, sample: f64, now: Time) {
        if now >= self.window_ends {
            self.peaks.rotate_right(1);
            (self.peaks[0], self.window_ends) = (0.0, now + WINDOW);
        } else if sample <= self.peaks[0] {
            return;
        }
        self.peaks[0] = sample;
        let mut sorted = self.peaks;
        sorted.sort_unstable_by(|a, b| b.total_cmp(a));
        self.value = sorted[1];
    }

    /// The largest size that has been reached in two of the windows.
    pub fn value(&self) -> f64 {
        self.value
    }
}
