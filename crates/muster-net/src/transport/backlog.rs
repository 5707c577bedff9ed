//! Keeps datagrams out of a queue that has stopped draining, where they would go out of date.
//!
//! QUIC holds datagrams back while its window is full, as when the TCP stream to a relay stalls.
//! The session takes one that is dropped here for lost, and later sends the newest state instead.

use std::time::Duration;

use crate::platform::clock::Instant;

/// How long a queue may go without emptying. That is time enough for one tick's burst to be paced.
const LONGEST_BACKLOG: Duration = Duration::from_millis(100);

pub struct Backlog {
    /// The queue's room when it is empty.
    capacity: usize,
    /// When the oldest datagram that may still be in it went in.
    since: Option<Instant>,
}

impl Backlog {
    pub fn new(capacity: usize) -> Self {
        Self {
            capacity,
            since: None,
        }
    }

    /// Whether a datagram may join the queue, which has this much `space` now.
    pub fn admits(&mut self, space: usize, now: Instant) -> bool {
        if space >= self.capacity {
            self.since = None;
        }
        now - *self.since.get_or_insert(now) <= LONGEST_BACKLOG
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stalled_queue_takes_a_tenth_of_a_second_and_then_nothing_until_it_is_empty() {
        let (mut backlog, start) = (Backlog::new(1000), Instant::now());
        let mut admits = |space, ms| backlog.admits(space, start + Duration::from_millis(ms));
        assert!(admits(1000, 0) && admits(900, 0), "a burst");
        assert!(admits(1000, 5000), "it drained in between");
        assert!(admits(900, 5033) && admits(800, 5100));
        assert!(!admits(700, 5133) && !admits(999, 9000));
        assert!(admits(1000, 9033));
    }
}
