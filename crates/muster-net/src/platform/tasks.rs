//! Runs futures: on a Tokio thread, or in a browser on the page's own.

#[cfg(target_family = "wasm")]
pub use {
    n0_future::time::{sleep, timeout},
    wasm_bindgen_futures::spawn_local as spawn,
    web::Executor,
};
#[cfg(not(target_family = "wasm"))]
pub use {
    native::Executor,
    tokio::time::{sleep, timeout},
};

/// Starts a task from within another.
#[cfg(all(not(target_family = "wasm"), feature = "iroh"))]
pub fn spawn(task: impl Future<Output = ()> + Send + 'static) {
    tokio::spawn(task);
}

#[cfg(not(target_family = "wasm"))]
mod native {
    use std::io;
    use std::sync::mpsc;
    use std::time::Duration;

    use tokio::runtime::{Builder, Handle, Runtime};

    const SHUTDOWN_TIMEOUT: Duration = Duration::from_millis(300);

    pub struct Executor {
        pub handle: Handle,
        runtime: Option<Runtime>,
    }

    impl Executor {
        pub fn new(thread: &str) -> io::Result<Self> {
            let mut builder = Builder::new_multi_thread();
            let runtime = builder
                .worker_threads(1)
                .thread_name(thread)
                .enable_all()
                .build()?;
            Ok(Self {
                handle: runtime.handle().clone(),
                runtime: Some(runtime),
            })
        }

        pub fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
            self.handle.spawn(task);
        }

        /// Waits up to `limit` for a task. Unlike `block_on`, it may be called from a game's own
        /// async code.
        pub fn run<T: Send + 'static>(
            &self,
            limit: Duration,
            task: impl Future<Output = T> + Send + 'static,
        ) -> Option<T> {
            let (done, outcome) = mpsc::channel();
            self.spawn(async move { drop(done.send(task.await)) });
            outcome.recv_timeout(limit).ok()
        }
    }

    impl Drop for Executor {
        fn drop(&mut self) {
            // A port is free only once the tasks are gone. Tokio refuses to wait for that inside
            // async code, where a game may be, so a thread does.
            if let Some(runtime) = self.runtime.take() {
                let _ = std::thread::spawn(|| runtime.shutdown_timeout(SHUTDOWN_TIMEOUT)).join();
            }
        }
    }
}

#[cfg(target_family = "wasm")]
mod web {
    use std::time::Duration;

    pub struct Executor;

    impl Executor {
        pub fn new(_thread: &str) -> std::io::Result<Self> {
            Ok(Self)
        }

        pub fn spawn(&self, task: impl Future<Output = ()> + 'static) {
            super::spawn(task);
        }

        /// A page cannot wait, so the task runs later and this gives nothing.
        pub fn run<T>(&self, _: Duration, task: impl Future<Output = T> + 'static) -> Option<T> {
            self.spawn(async move { drop(task.await) });
            None
        }
    }
}
