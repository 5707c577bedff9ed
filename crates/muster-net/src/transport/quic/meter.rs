//! Where the native transport's time goes.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

/// Totals of the time that a [`Quic`](super::Quic) transport spends. Clones share the totals.
#[derive(Clone, Debug, Default)]
pub struct TimeMeter(Arc<[AtomicU64; 2]>);

impl TimeMeter {
    /// A meter at zero.
    pub fn new() -> Self {
        Self::default()
    }

    /// The time in QUIC: encryption, and the framing and bookkeeping around it.
    pub fn encryption(&self) -> Duration {
        self.total(Work::Encryption)
    }

    /// The time in system calls that send and receive.
    pub fn system_calls(&self) -> Duration {
        self.total(Work::SystemCalls)
    }

    fn total(&self, work: Work) -> Duration {
        Duration::from_nanos(self.0[work as usize].load(Ordering::Relaxed))
    }
}

#[derive(Clone, Copy)]
pub enum Work {
    Encryption,
    SystemCalls,
}

/// Charges each stretch of time to one kind of work, or to none. It is free without a meter.
pub struct Stopwatch {
    meter: Option<TimeMeter>,
    running: Option<(Work, Instant)>,
}

impl Stopwatch {
    pub fn new(meter: Option<TimeMeter>) -> Self {
        let running = None;
        Self { meter, running }
    }

    /// Ends the current stretch, and begins one of `work`.
    #[inline]
    pub fn switch(&mut self, work: Option<Work>) {
        let Some(meter) = &self.meter else { return };
        let now = Instant::now();
        if let Some((ended, since)) = self.running {
            meter.0[ended as usize].fetch_add((now - since).as_nanos() as u64, Ordering::Relaxed);
        }
        self.running = work.map(|work| (work, now));
    }
}
