//! Random sessions under faults, checked against Muster's promises. This is `muster sim`.
//!
//! One seed picks a [`Recipe`](recipe::Recipe), the world's operations and the faults. A run is a
//! few rounds. Each is a storm, in which faults are injected, and then a calm, in which the network
//! is healed and everyone must converge. The checkers know the library only through its public API.
//! The seed then plays a second, short session, which checks [motion] on a good network, and
//! last a server of several [rooms]. A [rollback] game has a scenario of its own.

mod admission;
mod check;
mod faults;
mod forgery;
mod game;
mod hosting;
mod member;
mod messenger;
mod motion;
mod play;
mod recipe;
mod restart;
mod rollback;
mod rooms;
mod rules;
mod simulation;
mod storm;

use std::any::Any;
use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

pub use check::{Promise, Violation};
use simulation::{Logger, Simulation};

/// How a scenario's game keeps its members in step.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Synchronisation {
    Replication,
    Rollback,
}

fn panicked(panic: &(dyn Any + Send)) -> Violation {
    let text = panic.downcast_ref::<String>().map(String::as_str);
    let text = text.or(panic.downcast_ref().copied()).unwrap_or_default();
    Promise::Authority.broken(format!("a member panicked: {text}"))
}

/// One run, all of which follows from its seed.
#[must_use]
pub struct Scenario {
    seed: u64,
    way: Synchronisation,
    soak: Option<Duration>,
    logger: Option<Logger>,
    watcher: Box<dyn FnMut(Duration)>,
}

impl Scenario {
    /// The run with this seed.
    pub fn new(seed: u64, way: Synchronisation) -> Self {
        Self {
            seed,
            way,
            soak: None,
            logger: None,
            watcher: Box::new(|_| {}),
        }
    }

    /// Plays rounds until `length` has passed, always at 25% loss and 25% duplication.
    pub fn soak(mut self, length: Duration) -> Self {
        self.soak = Some(length);
        self
    }

    /// Hands `logger` a line for the recipe and for each fault, operation and event.
    pub fn log_to(mut self, logger: impl FnMut(&str) + 'static) -> Self {
        self.logger = Some(Box::new(logger));
        self
    }

    /// Tells `watcher` the simulated time after each round.
    pub fn watch(mut self, watcher: impl FnMut(Duration) + 'static) -> Self {
        self.watcher = Box::new(watcher);
        self
    }

    /// Plays it. A panic counts as a violation.
    pub fn run(self) -> Outcome {
        match self.way {
            Synchronisation::Replication => self.run_replication(),
            Synchronisation::Rollback => self.run_rollback(),
        }
    }

    fn run_rollback(mut self) -> Outcome {
        let (network, mut faults) = (muster_sim::Network::new(self.seed), BTreeMap::new());
        let played = catch_unwind(AssertUnwindSafe(|| {
            rollback::check(self.seed, network.clone(), &mut faults, &mut |line| {
                self.logger
                    .iter_mut()
                    .for_each(|log| log(&line.to_string()));
            })
        }));
        faults.extend(faults::network_faults(&network));
        let ending = played.unwrap_or_else(|panic| Err(panicked(&*panic)));
        let violations = Vec::from_iter(ending.err().map(|it| it.at(network.elapsed())));
        Outcome { faults, violations }
    }

    fn run_replication(mut self) -> Outcome {
        let mut simulation = Simulation::new(self.seed, self.soak, self.logger);
        let mut on_the_server = BTreeMap::new();
        let played = catch_unwind(AssertUnwindSafe(|| {
            simulation.play(&mut self.watcher)?;
            motion::check(self.seed, &mut |line| simulation.context.log(line))?;
            rooms::check(self.seed, &mut on_the_server, &mut |line| {
                simulation.context.log(line)
            })
        }));
        let (mut faults, at) = (simulation.fault_counts(), simulation.network.elapsed());
        faults.append(&mut on_the_server);
        let leak = simulation.context.leak.take();
        let ending = played.unwrap_or_else(|panic| {
            // Sessions that were interrupted might panic again as they are dropped.
            std::mem::forget(simulation);
            Err(panicked(&*panic))
        });
        let ending = ending.err().map(|violation| violation.at(at));
        let violations = leak.into_iter().chain(ending).collect();
        Outcome { faults, violations }
    }
}

/// How a [`Scenario`] went.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Outcome {
    faults: BTreeMap<&'static str, u64>,
    violations: Vec<Violation>,
}

impl Outcome {
    /// Each kind of fault that happened, and how often.
    pub fn faults(&self) -> impl Iterator<Item = (&'static str, u64)> {
        self.faults.iter().map(|(&kind, &count)| (kind, count))
    }

    /// The promises that were broken, in order. A run goes on after a leak, and ends at any other.
    pub fn violations(&self) -> &[Violation] {
        &self.violations
    }
}
