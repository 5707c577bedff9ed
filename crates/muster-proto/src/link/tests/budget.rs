//! The budget: a sender that always has more to send, on networks of many shapes.

use std::time::Duration;

use super::pair::{Pair, State};
use super::path::{Faults, ms};
use crate::link::config::Budget;

fn greedy(faults: Faults) -> Pair {
    greedy_with(faults, 1)
}

fn greedy_with(faults: Faults, seed: u64) -> Pair {
    let mut pair = Pair::new(faults, seed);
    (pair.host.state, pair.guest.state) = (State::UpTo(usize::MAX), State::Packets(1));
    pair
}

#[derive(Debug)]
struct Outcome {
    /// Bytes a second that arrived.
    rate: f64,
    /// The time on the way that 95% of packets stayed within.
    delay: Duration,
    loss: f64,
}

fn measure(pair: &mut Pair, seconds: u64) -> Outcome {
    let (count, bytes, before) = (
        pair.guest.taken.len(),
        pair.guest.taken_bytes,
        pair.host.link.stats(),
    );
    pair.run(seconds * 1000);
    let mut delays: Vec<_> = pair.guest.taken.values().skip(count).copied().collect();
    delays.sort();
    let after = pair.host.link.stats();
    let outcome = Outcome {
        rate: (pair.guest.taken_bytes - bytes) as f64 / seconds as f64,
        delay: delays[delays.len() * 95 / 100],
        loss: (after.packets_lost - before.packets_lost) as f64
            / (after.packets_sent - before.packets_sent) as f64,
    };
    println!("{outcome:?}");
    outcome
}

#[test]
fn a_fixed_budget_and_a_cap_are_kept_and_used() {
    for budget in [Budget::fixed(40_000), Budget::adaptive().at_most(40_000)] {
        let mut pair = Pair::with_budget(budget, Faults::delay(20));
        pair.host.state = State::UpTo(usize::MAX);
        pair.run(20_000);
        let rate = pair.host.link.stats().bytes_sent / 20;
        assert!((35_000..=40_500).contains(&rate), "{rate}");
    }
}

#[test]
fn a_deep_buffer_is_used_but_not_filled() {
    for capacity in [8_000, 30_000, 250_000, 2_500_000] {
        for delay in [2, 20, 100] {
            let mut pair = greedy(Faults::delay(delay).through(capacity, ms(60_000)));
            pair.run(5000);
            let outcome = measure(&mut pair, 40);
            let one_packet = ms(1_160_000 / u64::from(capacity));
            assert!(
                outcome.rate > 0.8 * f64::from(capacity),
                "{capacity} {delay}"
            );
            assert!(
                outcome.delay < ms(delay + 140) + one_packet,
                "{capacity} {delay}"
            );
        }
    }
}

#[test]
fn a_shallow_buffer_is_not_flooded() {
    for (capacity, delay) in [(60_000, 20), (500_000, 5), (500_000, 60)] {
        let mut pair = greedy(Faults::delay(delay).through(capacity, ms(25)));
        pair.run(10_000);
        let outcome = measure(&mut pair, 40);
        assert!(
            outcome.rate > 0.55 * f64::from(capacity) && outcome.loss < 0.1,
            "{capacity} {delay}"
        );
    }
}

#[test]
fn random_loss_and_jitter_do_not_collapse_the_budget() {
    for (loss, delay, jitter) in [
        (0.1, 20, 0),
        (0.25, 20, 0),
        (0.1, 100, 0),
        (0.25, 100, 0),
        (0.1, 50, 40),
    ] {
        let faults = Faults {
            jitter: ms(jitter),
            ..Faults::delay(delay)
        };
        for seed in 1..=4 {
            let mut pair = greedy_with(faults.lossy(loss).through(200_000, ms(5000)), seed);
            pair.run(5000);
            let outcome = measure(&mut pair, 40);
            assert!(
                outcome.rate > 0.75 * 200_000.0 * (1.0 - loss),
                "{loss} {delay} {seed}"
            );
        }
    }
}

#[test]
fn a_game_within_the_capacity_is_never_held_back() {
    for (delay, loss, guest_frame) in [
        (0, 0.0, 16),
        (100, 0.02, 33),
        (100, 0.1, 33),
        (20, 0.0, 100),
    ] {
        let mut pair = greedy(Faults::delay(delay).lossy(loss).through(1_000_000, ms(500)));
        (pair.host.state, pair.guest.frame) = (State::UpTo(2000), ms(guest_frame));
        pair.run(5000);
        let outcome = measure(&mut pair, 40);
        assert!(
            outcome.rate / (1.0 - outcome.loss) > 0.97 * 2120.0 * 30.0,
            "{delay} {loss}"
        );
    }
}

#[test]
fn the_budget_follows_the_capacity_down_and_up_and_through_an_outage() {
    let at = |capacity| Faults::delay(20).through(capacity, ms(60_000));
    let mut pair = greedy(at(1_000_000));
    pair.run(5000);
    pair.set_faults(at(100_000));
    pair.run(2000);
    assert!(measure(&mut pair, 3).delay < ms(170));
    pair.set_faults(at(1_000_000));
    pair.run(2000);
    assert!(measure(&mut pair, 3).rate > 800_000.0);
    pair.set_faults(at(1_000_000).lossy(1.0));
    pair.run(4000);
    pair.set_faults(at(1_000_000));
    pair.run(1500);
    assert!(measure(&mut pair, 3).rate > 800_000.0);
}

#[test]
fn a_longer_route_is_not_mistaken_for_a_queue() {
    let mut pair = greedy(Faults::delay(10).through(300_000, ms(5000)));
    pair.run(5000);
    pair.set_faults(Faults::delay(120).through(300_000, ms(5000)));
    pair.run(6000);
    assert!(measure(&mut pair, 5).rate > 240_000.0);
}
