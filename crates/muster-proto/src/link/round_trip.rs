//! The smoothed round trip and its jitter.

use std::time::Duration;

/// What is assumed before the first sample.
const INITIAL: Duration = Duration::from_millis(100);

#[derive(Debug, Default)]
pub struct RoundTrip {
    smoothed: Option<Duration>,
    jitter: Duration,
}

impl RoundTrip {
    pub fn smoothed(&self) -> Duration {
        self.smoothed.unwrap_or(INITIAL)
    }

    pub fn is_measured(&self) -> bool {
        self.smoothed.is_some()
    }

    pub fn jitter(&self) -> Duration {
        self.jitter
    }

    pub fn add(&mut self, sample: Duration) {
        let smoothed = self.smoothed.unwrap_or(sample);
        self.jitter = (self.jitter * 7 + smoothed.abs_diff(sample)) / 8;
        self.smoothed = Some((smoothed * 7 + sample) / 8);
    }
}
