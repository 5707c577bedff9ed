//! Spreads independent shares of work over threads, or runs them in turn.

#[derive(Debug, Default)]
pub(super) struct Threads {
    #[cfg(feature = "threads")]
    pool: Option<rayon::ThreadPool>,
}

#[cfg(feature = "threads")]
impl Threads {
    /// `count` threads, the caller's included. If the system refuses them, the caller works alone.
    pub fn new(count: usize) -> Self {
        let builder = || {
            rayon::ThreadPoolBuilder::new()
                .num_threads(count.min(256) - 1)
                .thread_name(|i| format!("muster-{i}"))
        };
        let pool = (count > 1).then(|| builder().build()).transpose();
        Self {
            pool: pool
                .inspect_err(|error| tracing::warn!("replication stays on one thread: {error}"))
                .ok()
                .flatten(),
        }
    }

    pub fn count(&self) -> usize {
        1 + self
            .pool
            .as_ref()
            .map_or(0, rayon::ThreadPool::current_num_threads)
    }

    /// Runs the first share here and the others on the pool, and waits for all.
    pub fn run<S: Send>(&self, mut shares: impl Iterator<Item = S>, work: impl Fn(S) + Sync) {
        let Some(pool) = &self.pool else {
            return shares.for_each(work);
        };
        let (own, work) = (shares.next(), &work);
        pool.in_place_scope(|scope| {
            shares.for_each(|share| scope.spawn(move |_| work(share)));
            own.map(work)
        });
    }
}

#[cfg(not(feature = "threads"))]
impl Threads {
    pub fn new(_: usize) -> Self {
        Self {}
    }

    pub fn count(&self) -> usize {
        1
    }

    pub fn run<S>(&self, shares: impl Iterator<Item = S>, work: impl Fn(S)) {
        shares.for_each(work);
    }
}
