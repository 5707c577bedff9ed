//! The signals by which an operator or a supervisor stops a server.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use signal_hook::consts::signal;

#[derive(Clone, Copy)]
pub(super) enum Signal {
    Drain,
    Stop,
    #[cfg(unix)]
    Restart,
}

const WATCHED: &[(i32, Signal)] = &[
    (signal::SIGTERM, Signal::Drain),
    (signal::SIGINT, Signal::Stop),
    #[cfg(unix)]
    (signal::SIGUSR1, Signal::Restart),
];

/// Holds one more than the place of the last signal that came, or 0.
pub(super) struct Signals(Arc<AtomicUsize>);

impl Signals {
    pub fn watch() -> io::Result<Self> {
        let last = Arc::new(AtomicUsize::new(0));
        for (place, &(number, _)) in WATCHED.iter().enumerate() {
            signal_hook::flag::register_usize(number, last.clone(), place + 1)?;
        }
        Ok(Self(last))
    }

    pub fn take(&self) -> Option<Signal> {
        Some(WATCHED[self.0.swap(0, Ordering::Relaxed).checked_sub(1)?].1)
    }
}
