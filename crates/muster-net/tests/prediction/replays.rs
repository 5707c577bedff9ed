//! Replays take in no more than they must, keep to their budget, and rewind the rules' own state.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::rc::Rc;
use std::time::Duration;

use muster::{EntityId, Rewindable};

use crate::game::{self, Ball, Body, body, by_position, protocol};
use crate::track::{GUEST, HOST, Track};

fn push(track: &mut Track, id: EntityId) {
    track
        .host()
        .modify(id, |it: &mut Body| it.position[1] += 0.1)
        .unwrap();
}

#[test]
fn only_what_a_correction_can_have_reached_is_replayed() {
    let mut track = Track::new(protocol().interest(by_position()).replay_within(5.0), 1);
    let balls = [0.0, 4.0, 8.0, 100.0].map(|x| track.host().spawn((body(x, 3.0), Ball)).unwrap());
    track.run(2.0);
    let replayed = Rc::new(RefCell::new(BTreeSet::new()));
    let noted = replayed.clone();
    track.rules = Box::new(move |_, tick| {
        let simulated = tick
            .simulated::<()>()
            .into_iter()
            .filter(|_| tick.is_replay());
        noted.borrow_mut().extend(simulated.map(|it| it.0));
        assert!(balls.iter().all(|&id| tick.contains(id)));
        game::drive(tick);
    });
    push(&mut track, balls[0]);
    track.expect_speed(GUEST, balls[3], 3.0, 1.0);
    assert_eq!(replayed.take(), balls[..3].iter().copied().collect());
    push(&mut track, balls[3]);
    track.run(1.0);
    assert_eq!(replayed.take(), [balls[3]].into());
    assert_eq!(track.corrections(GUEST), 2);
}

#[test]
fn a_guest_over_its_budget_predicts_the_nearest_and_recovers() {
    const BUDGET: Duration = Duration::from_millis(2);
    let protocol = protocol().interest(by_position());
    let mut track = Track::with(protocol, 1, |it| it.replay_budget(BUDGET));
    let car = track.give_car(GUEST, 0.0);
    let spawn = |n: u8| {
        track
            .host()
            .spawn((body(200.0 - f32::from(n), 1.0), Ball))
            .unwrap()
    };
    let balls: Vec<_> = (0..40).map(spawn).collect();
    track.run(1.0);
    assert_eq!(track.predicted(GUEST), 41);

    let (machine, spent) = (
        track.members[GUEST].machine.clone(),
        Rc::new(Cell::new(Duration::ZERO)),
    );
    let (noted, last) = (spent.clone(), Rc::new(RefCell::new(Vec::new())));
    let simulated = last.clone();
    track.rules = Box::new(move |_, tick| {
        if tick.is_replay() {
            let ids = Vec::from_iter(tick.simulated::<()>().into_iter().map(|it| it.0));
            let cost = Duration::from_micros(25) * ids.len() as u32;
            machine.skip_clock(cost);
            noted.set(noted.get() + cost);
            simulated.replace(ids);
        }
        game::drive(tick);
    });
    for _ in 0..300 {
        push(&mut track, car);
        track.step();
        assert_eq!(track[GUEST].view().len(), 41);
    }
    assert!(spent.get() <= BUDGET * 300, "{:?}", spent.get());
    let last = last.take();
    assert!(last.contains(&car) && last.contains(&balls[39]) && !last.contains(&balls[20]));
    track.rules = Box::new(|_, tick| game::drive(tick));
    track.run(12.0);
    assert_eq!(track.predicted(GUEST), 41);
}

#[test]
fn state_outside_the_world_goes_back_with_each_rollback() {
    let mut track = Track::new(protocol(), 1);
    let car = track.give_car(GUEST, 0.0);
    let (mut engine, runs) = (Rewindable::new(Vec::new()), Rc::new(Cell::new(0)));
    let noted = runs.clone();
    track.rules = Box::new(move |member, tick| {
        if member != HOST && (!tick.is_replay() || !engine.is_empty()) {
            let stepped: &mut Vec<u64> = engine.at(tick);
            assert!(stepped.last().is_none_or(|last| last + 1 == tick.tick().0));
            stepped.push(tick.tick().0);
            assert_eq!(engine.at(tick).last(), Some(&tick.tick().0));
            noted.set(noted.get() + 1);
        }
        game::drive(tick);
    });
    track.run(0.5);
    for _ in 0..20 {
        push(&mut track, car);
        track.run(0.1);
    }
    assert!(track.corrections(GUEST) >= 19 && runs.get() > 240);
}
