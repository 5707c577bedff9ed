//! The threads that run rooms. One that a slow job holds up is replaced, so no job waits behind it.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use super::lock;

/// A job that has run for this long is holding its thread up.
const SLOW: Duration = Duration::from_millis(8);
/// Waking a thread costs as much as a few frames, so each is given at least this many.
const JOBS_PER_WAKE: usize = 32;
/// A thread that was started in place of another ends once it has had no job for this long.
const SPARE_THREAD_LIFE: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct WorkerId(u64);

struct Queues<J> {
    waiting: VecDeque<J>,
    done: Vec<J>,
    /// When each thread began its job, if it has one.
    workers: BTreeMap<WorkerId, Option<Instant>>,
    is_closed: bool,
}

impl<J> Queues<J> {
    /// Whether a job is waiting, or running and not yet slow.
    fn expects_more(&self) -> bool {
        !self.waiting.is_empty()
            || self
                .workers
                .values()
                .flatten()
                .any(|it| it.elapsed() < SLOW)
    }
}

struct Shared<J> {
    queues: Mutex<Queues<J>>,
    has_work: Condvar,
    has_finished: Condvar,
    run: fn(&mut J),
    threads: usize,
}

pub(super) struct Pool<J> {
    shared: Arc<Shared<J>>,
    last_worker: WorkerId,
}

impl<J: Send + 'static> Pool<J> {
    /// With no `threads`, jobs run as they are started.
    pub fn new(threads: usize, run: fn(&mut J)) -> Self {
        let queues = Queues {
            waiting: VecDeque::new(),
            done: Vec::new(),
            workers: BTreeMap::new(),
            is_closed: false,
        };
        let (queues, has_work, has_finished) = (Mutex::new(queues), Condvar::new(), Condvar::new());
        Self {
            shared: Arc::new(Shared {
                queues,
                has_work,
                has_finished,
                run,
                threads,
            }),
            last_worker: WorkerId::default(),
        }
    }

    /// Takes `jobs`, and sees to it that all that wait have a thread to run on.
    pub fn start(&mut self, jobs: &mut Vec<J>) {
        let shared = &self.shared;
        let mut queues = lock(&shared.queues);
        let overdue = queues.waiting.len();
        queues.waiting.extend(jobs.drain(..));
        let is_free = |began: &&Option<Instant>| began.is_none_or(|it| it.elapsed() < SLOW);
        let wanted =
            (queues.waiting.len().div_ceil(JOBS_PER_WAKE) + overdue.min(1)).min(shared.threads);
        for _ in queues.workers.values().filter(is_free).count()..wanted {
            self.last_worker.0 += 1;
            let (id, shared) = (self.last_worker, shared.clone());
            match thread::Builder::new()
                .name("muster-room".into())
                .spawn(move || shared.work(id))
            {
                Ok(_) => _ = queues.workers.insert(id, None),
                Err(error) => tracing::debug!(%error, "no more threads can be started"),
            }
        }
        if queues.workers.is_empty() {
            while let Some(mut job) = queues.waiting.pop_front() {
                (shared.run)(&mut job);
                queues.done.push(job);
            }
        }
        drop(queues);
        (0..wanted).for_each(|_| shared.has_work.notify_one());
    }

    pub fn take_done(&mut self, into: &mut Vec<J>) {
        into.append(&mut lock(&self.shared.queues).done);
    }

    /// Waits for the jobs that should soon be done, and tells whether there were any.
    pub fn wait(&self, timeout: Duration) -> bool {
        let queues = lock(&self.shared.queues);
        let has_any = !queues.done.is_empty() || queues.expects_more();
        drop(
            self.shared
                .has_finished
                .wait_timeout_while(queues, timeout, |it| it.expects_more()),
        );
        has_any
    }
}

impl<J> Shared<J> {
    fn work(&self, id: WorkerId) {
        let (mut queues, mut has_timed_out) = (lock(&self.queues), false);
        loop {
            if let Some(mut job) = queues.waiting.pop_front() {
                queues.workers.insert(id, Some(Instant::now()));
                drop(queues);
                (self.run)(&mut job);
                (queues, has_timed_out) = (lock(&self.queues), false);
                queues.workers.insert(id, None);
                queues.done.push(job);
            } else if queues.is_closed || has_timed_out && queues.workers.len() > self.threads {
                queues.workers.remove(&id);
                return;
            } else {
                self.has_finished.notify_one();
                let woken = self.has_work.wait_timeout(queues, SPARE_THREAD_LIFE);
                let (guard, timeout) = woken.unwrap_or_else(PoisonError::into_inner);
                (queues, has_timed_out) = (guard, timeout.timed_out());
            }
        }
    }
}

/// A thread whose job never ends cannot be stopped, so none is waited for.
impl<J> Drop for Pool<J> {
    fn drop(&mut self) {
        lock(&self.shared.queues).is_closed = true;
        self.shared.has_work.notify_all();
    }
}
