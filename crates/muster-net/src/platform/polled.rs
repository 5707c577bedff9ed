//! Keeps the answer to a slow system call fresh, on a thread that idles while nobody asks.

use std::sync::mpsc::{SyncSender, sync_channel};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::Duration;

const INTERVAL: Duration = Duration::from_secs(1);
/// How many times the call is repeated after someone has asked.
const REPEATS: usize = 5;

pub struct Polled<T> {
    call: fn() -> T,
    latest: Arc<Mutex<T>>,
    wanted: SyncSender<()>,
}

fn store<T>(latest: &Mutex<T>, value: T) {
    *latest.lock().unwrap_or_else(PoisonError::into_inner) = value;
}

impl<T: Clone + Send + 'static> Polled<T> {
    /// Makes the first call, and waits for it.
    pub fn new(thread: &str, call: fn() -> T) -> Self {
        let (latest, (wanted, requests)) = (Arc::new(Mutex::new(call())), sync_channel(1));
        let shared = Arc::clone(&latest);
        let poll = move || {
            for _ in requests.iter().flat_map(|()| 0..REPEATS) {
                store(&shared, call());
                thread::sleep(INTERVAL);
            }
        };
        if let Err(error) = thread::Builder::new().name(thread.into()).spawn(poll) {
            tracing::warn!("cannot start {thread}, so changes will go unnoticed: {error}");
        }
        Self {
            call,
            latest,
            wanted,
        }
    }

    /// Makes the call now, and waits for it.
    pub fn refresh(&self) {
        store(&self.latest, (self.call)());
    }

    /// The last answer, at once. While it is asked for every few seconds, it is about a second old.
    pub fn latest(&self) -> T {
        // If this fails, a request is waiting already.
        let _ = self.wanted.try_send(());
        (self.latest.lock().unwrap_or_else(PoisonError::into_inner)).clone()
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU32, Ordering};

    use super::*;

    #[test]
    fn a_call_that_hangs_holds_nobody_up_and_its_answer_is_given_later() {
        static GATE: Mutex<()> = Mutex::new(());
        static CALLS: AtomicU32 = AtomicU32::new(0);
        let polled = Polled::new("test", || {
            let number = CALLS.fetch_add(1, Ordering::SeqCst);
            drop(GATE.lock());
            number
        });
        let closed = GATE.lock();
        while CALLS.load(Ordering::SeqCst) < 2 {
            assert_eq!(polled.latest(), 0);
        }
        assert_eq!(polled.latest(), 0);
        drop(closed);
        while polled.latest() == 0 {
            thread::yield_now();
        }
    }
}
