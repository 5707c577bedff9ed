//! Spreads seeds over the processor's cores.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Mutex, mpsc};
use std::thread;

use super::scenario::{Outcome, Scenario, Synchronisation};

/// Plays each seed, and hands `report` the outcomes in the order of their seeds.
pub fn run(seeds: Range<u64>, way: Synchronisation, mut report: impl FnMut(u64, Outcome)) {
    let (mut next, unplayed) = (seeds.start, Mutex::new(seeds));
    let (sender, outcomes) = mpsc::channel();
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().map_or(1, usize::from) {
            let (sender, unplayed) = (sender.clone(), &unplayed);
            let take = move || unplayed.lock().ok()?.next();
            scope.spawn(move || {
                let mut seeds = std::iter::from_fn(take);
                seeds.try_for_each(|seed| sender.send((seed, Scenario::new(seed, way).run())))
            });
        }
        drop(sender);
        let mut early = BTreeMap::new();
        for (seed, outcome) in outcomes {
            early.insert(seed, outcome);
            while let Some(outcome) = early.remove(&next) {
                report(next, outcome);
                next += 1;
            }
        }
    });
}
