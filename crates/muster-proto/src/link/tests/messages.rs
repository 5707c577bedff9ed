//! The four modes, large messages and limits.

use super::pair::{CHANNELS, Pair, State};
use super::path::{Faults, ms};
use crate::base::time::Time;
use crate::link::Link;
use crate::link::config::{Budget, LinkConfig};
use crate::link::{Channel, Delivery, SendError};

const MODES: [Delivery; 4] = [
    Delivery::Unreliable,
    Delivery::Sequenced,
    Delivery::Reliable,
    Delivery::Ordered,
];

fn pattern(len: usize) -> Vec<u8> {
    (0..len).map(|at| (at % 251) as u8).collect()
}

#[test]
fn each_mode_keeps_its_promise_under_loss_duplication_and_reordering() {
    for seed in 0..20 {
        let faults = Faults {
            jitter: ms(30),
            duplication: 0.25,
            ..Faults::delay(30).lossy(0.25)
        };
        let (mut pair, mut random) = (Pair::new(faults, seed), fastrand::Rng::with_seed(seed));
        pair.host.state = State::Packets(seed as usize % 2);
        pair.guest.refuses = Some(5);
        let mut sent = [const { Vec::new() }; 3];
        for number in 0..400u16 {
            let (channel, mode) = (random.usize(..3), random.u8(..4));
            let most = [10, 10, 1100, 4000][random.usize(..4)];
            let bytes = [
                &[mode][..],
                &number.to_be_bytes(),
                &pattern(random.usize(..most)),
            ]
            .concat();
            let link = &mut pair.host.link;
            link.send(CHANNELS[channel], MODES[mode as usize], bytes[..].into())
                .unwrap();
            sent[channel].push(bytes);
            pair.run(random.u64(..40));
        }
        pair.settle();
        for (sent, read) in sent.iter().zip(&pair.guest.messages) {
            for (mode, delivery) in (0..).zip(MODES) {
                let [sent, mut read] = [sent, read]
                    .map(|all| all.iter().filter(|it| it[0] == mode).collect::<Vec<_>>());
                if matches!(delivery, Delivery::Unreliable | Delivery::Reliable) {
                    read.sort();
                }
                assert!(read.is_sorted_by(|a, b| a < b) && read.iter().all(|it| sent.contains(it)));
                match delivery {
                    Delivery::Reliable | Delivery::Ordered => assert_eq!(read.len(), sent.len()),
                    _ => assert!(!read.is_empty()),
                }
            }
        }
    }
}

#[test]
fn messages_of_every_boundary_size_arrive_and_one_too_large_is_an_error() {
    let limit = 5000;
    for mode in MODES {
        let config = LinkConfig {
            max_message: limit,
            ..LinkConfig::default()
        };
        let mut pair = Pair::with(config, Faults::delay(10), 0);
        let size = limit + 1;
        let refused = pair
            .host
            .link
            .send(Channel::Game, mode, pattern(size).into());
        assert_eq!(refused, Err(SendError::TooLarge { size, limit }));
        let sent = [0, 1, 959, 960, 961, 1024, 1025, 1920, limit].map(pattern);
        for message in &sent {
            pair.host.send(mode, message);
            pair.run(100);
        }
        pair.settle();
        assert_eq!(pair.guest.receiver(), sent);
    }
}

#[test]
fn ten_megabytes_cross_at_ten_percent_loss_while_state_flows() {
    let config = LinkConfig {
        max_queued: 16 << 20,
        ..LinkConfig::default()
    };
    let mut pair = Pair::with(config, Faults::delay(30).lossy(0.1), 0);
    pair.host.state = State::UpTo(500);
    let megabyte = pattern(1 << 20);
    for _ in 0..10 {
        pair.host.send(Delivery::Ordered, &megabyte);
    }
    pair.run(15_000);
    assert!(
        pair.guest.receiver().len() == 10 && pair.guest.receiver().iter().all(|it| *it == megabyte)
    );
    assert!(
        pair.host.payloads_sent > 15 * 29,
        "{}",
        pair.host.payloads_sent
    );
}

#[test]
fn state_and_a_large_message_each_get_half_of_a_short_budget() {
    let slow = Faults::delay(20).through(50_000, ms(5000));
    for (budget, faults) in [
        (Budget::fixed(50_000), Faults::delay(20)),
        (Budget::adaptive(), slow),
    ] {
        let mut pair = Pair::with_budget(budget, faults);
        pair.host.state = State::UpTo(usize::MAX);
        pair.host.send(Delivery::Reliable, &pattern(150_000));
        pair.run(10_000);
        assert_eq!(pair.guest.receiver().len(), 1);
        assert!(
            pair.guest.taken_bytes > 250_000,
            "{}",
            pair.guest.taken_bytes
        );
    }
}

#[test]
fn a_small_message_does_not_wait_behind_a_large_one() {
    let mut pair = Pair::with_budget(Budget::fixed(20_000), Faults::delay(20));
    let large = pair.host.send(Delivery::Ordered, &pattern(1 << 20));
    let small = pair.host.send(Delivery::Reliable, b"hello");
    pair.run(400);
    assert_eq!(pair.guest.receiver(), [b"hello"]);
    assert!(pair.host.link.is_delivered(small) && !pair.host.link.is_delivered(large));
    assert!(!pair.host.link.is_idle());
}

#[test]
fn a_sender_that_floods_is_held_up_and_loses_nothing() {
    let config = LinkConfig {
        max_queued: 100_000,
        ..LinkConfig::default()
    };
    let mut pair = Pair::with(config, Faults::delay(10), 0);
    pair.host.reads = false;
    let mut sent = 0u32;
    for _ in 0..100 {
        let link = &mut pair.guest.link;
        while link
            .send(Channel::Game, Delivery::Ordered, sent.to_be_bytes().into())
            .is_ok()
        {
            sent += 1;
        }
        pair.run(100);
    }
    assert!(sent < 10_000, "{sent} messages are held");
    let urgent = pair
        .guest
        .link
        .send(Channel::Control, Delivery::Ordered, [].into());
    pair.run(200);
    assert!(pair.guest.link.is_delivered(urgent.unwrap()));

    pair.host.reads = true;
    for number in sent..40_000 {
        while (pair.guest.link.send(
            Channel::Game,
            Delivery::Ordered,
            number.to_be_bytes().into(),
        ))
        .is_err()
        {
            pair.run(10);
        }
    }
    pair.settle();
    assert!(
        pair.host.receiver().iter().eq((0..40_000u32)
            .map(|it| it.to_be_bytes().to_vec())
            .collect::<Vec<_>>()
            .iter())
    );
}

#[test]
fn unread_unreliable_messages_are_bounded() {
    let mut pair = Pair::with_budget(Budget::fixed(1 << 24), Faults::delay(10));
    pair.host.reads = false;
    for _ in 0..2000 {
        pair.guest.send(Delivery::Unreliable, &[0; 1000]);
        pair.run(1);
    }
    pair.run(200);
    pair.host.reads = true;
    pair.run(100);
    let read = pair.host.receiver().len() as u64;
    assert!(read < 600 && read + pair.host.link.stats().dropped == 2000);
}

#[test]
fn the_queue_to_a_receiver_that_never_acks_is_bounded() {
    let mut pair = Pair::new(Faults::delay(10), 0);
    pair.guest.path.faults.loss = 1.0;
    pair.host.state = State::UpTo(usize::MAX);
    let mut outcome = Ok(());
    for _ in 0..200 {
        outcome = pair
            .host
            .link
            .send(Channel::Game, Delivery::Reliable, vec![0; 100_000].into())
            .map(drop);
        pair.run(100);
    }
    assert_eq!(outcome, Err(SendError::QueueFull { limit: 8 << 20 }));
    assert!(pair.host.link.stats().bytes_sent < 40_000);
}

#[test]
fn unreliable_messages_do_not_pile_up_for_an_absent_receiver() {
    let mut pair = Pair::new(Faults::delay(10).lossy(1.0), 0);
    for _ in 0..1000 {
        pair.host.send(Delivery::Sequenced, &[0; 500]);
        pair.run(10);
    }
    assert!(pair.host.link.stats().queued < 110 * 500);
}

#[test]
fn a_message_past_the_receivers_own_limit_is_counted_and_blocks_nothing() {
    let mut pair = Pair::new(Faults::delay(10).lossy(0.2), 0);
    let config = LinkConfig {
        max_message: 100,
        ..LinkConfig::default()
    };
    pair.guest.link = Link::new(config, Time::ZERO);
    for size in [101, 300_000, 300_000, 300_000, 100] {
        pair.host.send(Delivery::Ordered, &pattern(size));
    }
    pair.run(5000);
    pair.settle();
    assert_eq!(pair.guest.receiver(), [pattern(100)]);
    assert_eq!(pair.guest.link.stats().dropped, 4);
}
