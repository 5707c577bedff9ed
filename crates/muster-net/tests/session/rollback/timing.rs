//! Input delay, depth, clocks and stalls.

use muster::Rollback;

use super::{Pad, bout};
use crate::table::seconds;

#[test]
fn every_player_has_the_same_delay_and_the_same_depth_within_a_tick() {
    for delays in [&[80][..], &[10, 40, 70], &[50, 50]] {
        let (mut table, peers) = bout(Rollback::new().input_delay(2).max_depth(12), delays);
        let mut depths = vec![0.0; peers.len()];
        for _ in 0..240 {
            table.step();
            for (depth, &peer) in depths.iter_mut().zip(&peers) {
                assert_eq!(table.rollback(peer).input_delay, 2);
                *depth += f64::from(table.rollback(peer).depth) / 240.0;
            }
        }
        depths.sort_by(f64::total_cmp);
        assert!(
            depths[0] > 2.0 && depths[depths.len() - 1] - depths[0] <= 1.0,
            "{delays:?}: {depths:?}"
        );
    }
}

#[test]
fn a_press_takes_effect_after_the_delay_on_the_host_as_on_a_guest() {
    let (mut table, peers) = bout(Rollback::new().input_delay(4), &[60]);
    for &peer in &peers {
        // Just after a tick has begun, the view is within the one before.
        let drawn = table[peer].view().tick();
        table.until(1.0, |table| table[peer].view().tick() > drawn);
        let last_run = table[peer].view().tick() + 1;
        table.punch(peer);
        table.run(0.5);
        for &other in &peers {
            assert_eq!(table.fighter(other, peer).last_punch, last_run + 1 + 4);
        }
    }
}

#[test]
fn a_wrong_guess_is_taken_back_and_a_right_one_is_not() {
    let (mut table, peers) = bout(Rollback::new().input_delay(1), &[60]);
    let (host, guest) = (peers[0], peers[1]);
    let before = table.rollback(host).rollbacks;
    table.run(1.0);
    assert_eq!(table.rollback(host).rollbacks, before);
    table[guest].set_input(Pad {
        step: 1,
        punch: false,
    });
    table.run(1.0);
    assert_eq!(table.rollback(host).rollbacks, before + 1);
}

#[test]
fn a_depth_of_zero_is_lockstep_at_full_speed() {
    let (mut table, peers) = bout(Rollback::new().max_depth(0), &[20, 60]);
    let before = Vec::from_iter(peers.iter().map(|&it| table.rollback(it)));
    table.spar(&peers, 3.0);
    for (&peer, before) in peers.iter().zip(before) {
        let stats = table.rollback(peer);
        assert_eq!(
            (stats.replayed_ticks, stats.substitutes),
            (0, before.substitutes)
        );
        assert_eq!(stats.stalled_ticks, before.stalled_ticks);
        assert!(stats.confirmed.since(before.confirmed).abs_diff(180) <= 1);
    }
}

#[test]
fn the_delay_follows_the_link_up_and_down() {
    let (mut table, peers) = bout(Rollback::new(), &[20]);
    assert_eq!(table.rollback(peers[1]).input_delay, 2);
    table.set_delay(peers[1], 200);
    table.spar(&peers, 15.0);
    let slow = [0, 1].map(|it| table.rollback(peers[it]));
    assert!(
        slow[0].input_delay == slow[1].input_delay && (7..=8).contains(&slow[0].input_delay),
        "{slow:?}"
    );
    table.spar(&peers, 2.0);
    assert_eq!(
        [0, 1].map(|it| table.rollback(peers[it]).stalled_ticks),
        slow.map(|it| it.stalled_ticks)
    );
    table.set_delay(peers[1], 20);
    table.spar(&peers, 12.0);
    assert_eq!(table.rollback(peers[1]).input_delay, 2);
}

#[test]
fn clocks_that_drift_apart_cause_no_stall() {
    let (mut table, peers) = bout(Rollback::new(), &[40, 40]);
    table.machine(peers[1]).set_clock_rate(1.02);
    table.machine(peers[2]).set_clock_rate(0.98);
    let before = Vec::from_iter(peers.iter().map(|&it| table.rollback(it)));
    table.spar(&peers, 15.0);
    for (&peer, before) in peers.iter().zip(before) {
        let stats = table.rollback(peer);
        assert_eq!(
            (stats.stalled_ticks, stats.substitutes),
            (before.stalled_ticks, before.substitutes)
        );
    }
}

#[test]
fn a_frozen_player_stalls_the_others_no_longer_than_the_game_allows() {
    let (mut table, peers) = bout(Rollback::new().max_stall(seconds(0.3)), &[30, 30]);
    let (others, frozen) = (&peers[..2], peers[2]);
    let before = [0, 1].map(|it| table.rollback(peers[it]));
    table.pause(frozen);
    table.spar(others, 4.0);
    for (&peer, before) in others.iter().zip(before) {
        let stats = table.rollback(peer);
        let lost = 240 - stats.confirmed.since(before.confirmed);
        assert!((15..=21).contains(&lost), "{lost} ticks were lost");
        assert!(stats.substitutes > before.substitutes);
    }
    table.resume(frozen);
    table.run(2.0);
    table.spar(&peers, 1.0);
    table.punch(frozen);
    table.run(0.5);
    assert!(
        peers
            .iter()
            .all(|&it| table.fighter(it, frozen).punches == 1)
    );
}

#[test]
fn a_press_that_comes_too_late_for_its_tick_goes_into_a_later_one() {
    let (mut table, peers) = bout(Rollback::new().max_stall(seconds(0.0)), &[30]);
    let before = table.rollback(peers[0]);
    table.machine(peers[1]).drop_next_sent(30);
    table.punch(peers[1]);
    table.run(2.0);
    let after = table.rollback(peers[0]);
    assert!(
        after.substitutes > before.substitutes && after.stalled_ticks <= before.stalled_ticks + 1
    );
    assert!(
        peers
            .iter()
            .all(|&it| table.fighter(it, peers[1]).punches == 1)
    );
}

#[test]
fn a_pause_stops_everyone_on_one_tick() {
    let (mut table, peers) = bout(Rollback::new(), &[20, 70]);
    table.as_host(peers[0]).set_paused(true).unwrap();
    table.run(1.0);
    let stopped = table[peers[0]].latest().tick();
    table.run(1.0);
    assert!(peers.iter().all(|&it| table[it].latest().tick() == stopped));
    table.as_host(peers[0]).set_paused(false).unwrap();
    table.run(0.5);
    table.spar(&peers, 1.0);
    assert!(table[peers[2]].latest().tick() > stopped + 50);
}
