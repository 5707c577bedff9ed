//! What a stretch of network does to the datagrams that cross it.

use std::time::Duration;

use crate::CapacityTrace;

/// The bytes of QUIC, UDP and IP headers that each datagram costs on a link of limited capacity.
pub const DATAGRAM_OVERHEAD: usize = 60;

/// The quality of one direction of a link. The default delivers everything at once.
///
/// Shares are from 0 to 1, and are clamped to that.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Conditions {
    pub(crate) delay: Duration,
    pub(crate) jitter: Duration,
    pub(crate) loss: f64,
    pub(crate) burst: f64,
    pub(crate) duplication: f64,
    pub(crate) reordering: f64,
    pub(crate) lateness: Duration,
    pub(crate) capacity: Option<Capacity>,
    pub(crate) queue_limit: Option<Duration>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Capacity {
    BytesPerSecond(u64),
    Trace(CapacityTrace),
}

impl Conditions {
    /// A perfect link.
    pub fn new() -> Self {
        Self::default()
    }

    /// The time that a datagram takes, one way.
    #[must_use]
    pub fn delay(mut self, delay: Duration) -> Self {
        self.delay = delay;
        self
    }

    /// Adds a random time of up to `jitter` to each datagram. This alone never reorders them.
    #[must_use]
    pub fn jitter(mut self, jitter: Duration) -> Self {
        self.jitter = jitter;
        self
    }

    /// The share of datagrams that are lost.
    #[must_use]
    pub fn loss(mut self, share: f64) -> Self {
        self.loss = share.clamp(0.0, 1.0);
        self
    }

    /// Gathers the [`loss`](Self::loss) into runs of this many datagrams, on average.
    #[must_use]
    pub fn burst(mut self, datagrams: f64) -> Self {
        self.burst = datagrams;
        self
    }

    /// The share of datagrams that arrive twice.
    #[must_use]
    pub fn duplication(mut self, share: f64) -> Self {
        self.duplication = share.clamp(0.0, 1.0);
        self
    }

    /// Holds back a share of datagrams for up to `lateness`, so that later ones overtake them.
    /// Duplicates are as late.
    #[must_use]
    pub fn reordering(mut self, share: f64, lateness: Duration) -> Self {
        self.reordering = share.clamp(0.0, 1.0);
        self.lateness = lateness;
        self
    }

    /// Queues what is sent faster than this. Each datagram also costs [`DATAGRAM_OVERHEAD`].
    #[must_use]
    pub fn capacity(mut self, bytes_per_second: u64) -> Self {
        self.capacity = Some(Capacity::BytesPerSecond(bytes_per_second.max(1)));
        self
    }

    /// Like [`capacity`](Self::capacity), following a recording. It starts when the conditions
    /// are set, and repeats.
    #[must_use]
    pub fn capacity_trace(mut self, trace: CapacityTrace) -> Self {
        self.capacity = Some(Capacity::Trace(trace));
        self
    }

    /// Drops datagrams that would wait longer than this for capacity. By default none are.
    #[must_use]
    pub fn queue_limit(mut self, wait: Duration) -> Self {
        self.queue_limit = Some(wait);
        self
    }
}
