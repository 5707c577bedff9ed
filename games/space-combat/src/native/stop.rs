//! When a command should leave cleanly: after `--seconds`, or on Ctrl-C or a request to terminate.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

static IS_INTERRUPTED: AtomicBool = AtomicBool::new(false);

pub struct Stop {
    began: Instant,
    limit: Option<Duration>,
}

impl Stop {
    /// There is one signal handler in a process, so this works once.
    pub fn after(limit: Option<Duration>) -> Result<Self, ctrlc::Error> {
        ctrlc::set_handler(|| IS_INTERRUPTED.store(true, Ordering::Relaxed))?;
        #[cfg(windows)]
        console::outlast_closing().map_err(ctrlc::Error::System)?;
        Ok(Self {
            began: Instant::now(),
            limit,
        })
    }

    pub fn elapsed(&self) -> Duration {
        self.began.elapsed()
    }

    pub fn is_due(&self) -> bool {
        IS_INTERRUPTED.load(Ordering::Relaxed)
            || self.limit.is_some_and(|limit| self.elapsed() >= limit)
    }
}

/// When its console is closed, Windows ends a process as soon as a handler returns, or else after
/// 5 s. `ctrlc`'s returns at once, which leaves no time to say goodbye or to hand the game over.
#[cfg(windows)]
#[allow(unsafe_code)]
mod console {
    use super::{IS_INTERRUPTED, Ordering};

    /// Ctrl-C and Ctrl-Break come before it, and logging off and shutting down after it.
    const CLOSE_EVENT: u32 = 2;

    #[link(name = "kernel32")]
    unsafe extern "system" {
        fn SetConsoleCtrlHandler(handler: extern "system" fn(u32) -> i32, add: i32) -> i32;
    }

    /// Runs on a thread of its own, and holds that until the main thread has ended the process.
    extern "system" fn handle(event: u32) -> i32 {
        if event < CLOSE_EVENT {
            return 0;
        }
        IS_INTERRUPTED.store(true, Ordering::Relaxed);
        loop {
            std::thread::park();
        }
    }

    /// The handler that is added last is called first.
    pub fn outlast_closing() -> std::io::Result<()> {
        // SAFETY: the handler has the signature that Windows expects, and lives as long as the process.
        match unsafe { SetConsoleCtrlHandler(handle, 1) } {
            0 => Err(std::io::Error::last_os_error()),
            _ => Ok(()),
        }
    }

    #[test]
    fn closing_the_console_asks_to_stop_and_does_not_return() {
        assert_eq!(handle(0), 0, "Ctrl-C is passed on");
        let handler = std::thread::spawn(|| handle(CLOSE_EVENT));
        while !IS_INTERRUPTED.load(Ordering::Relaxed) {
            std::thread::yield_now();
        }
        std::thread::sleep(std::time::Duration::from_millis(100));
        assert!(!handler.is_finished());
    }
}
