//! Input arrives in time through long frames, held links and stalls, and no clock goes back.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Duration;

use muster::{Event, Phase, Settings, Start, TickNumber};
use muster_sim::Verdict;

use crate::game::{self, Controls, body, protocol, stick};
use crate::track::{GUEST, HOST, OTHER, Track};

/// How many corrections a guest needs for 100 turns, at uneven times.
fn corrections_in_100_turns(track: &mut Track) -> u64 {
    track.give_car(GUEST, 0.0);
    track.run(3.0);
    let before = track.corrections(GUEST);
    for turn in 0..100_u8 {
        track.members[GUEST].controls = stick(if turn % 2 == 0 { 5 } else { -5 });
        track.run(0.3 + f32::from(turn % 7) / 60.0);
    }
    track.corrections(GUEST) - before
}

#[test]
fn a_guest_with_several_ticks_in_each_frame_is_seldom_corrected() {
    for (tick_rate, frames) in [(128, 30), (60, 15), (240, 15)] {
        let mut track = Track::new(protocol().tick_rate(tick_rate), 1);
        track.frame = Duration::from_secs(1) / 240;
        track.members[GUEST].every = 240 / frames;
        let corrections = corrections_in_100_turns(&mut track);
        assert!(
            corrections < 10,
            "{corrections} at {tick_rate} and {frames}"
        );
    }
}

#[test]
fn a_link_that_holds_everything_once_a_second_costs_few_corrections() {
    let mut track = Track::new(protocol(), 1);
    track.network.intercept(|datagram| {
        let into_hold = Duration::from_millis((datagram.sent_at.as_millis() % 1030) as u64);
        match Duration::from_millis(150).checked_sub(into_hold) {
            Some(left) => Verdict::Delay(left + into_hold / 1000),
            None => Verdict::Pass,
        }
    });
    let corrections = corrections_in_100_turns(&mut track);
    assert!(corrections < 10, "{corrections}");
}

#[test]
fn nothing_goes_backwards_when_the_host_stalls() {
    for stall in [0.3, 0.5, 0.9, 3.0] {
        let mut track = Track::new(protocol(), 1);
        let (car, ball) = (
            track.give_car(GUEST, 0.0),
            track.host().spawn(body(0.0, 60.0)),
        );
        let ids = [car, ball.unwrap()];
        track.members[GUEST].controls = stick(60);
        track.run(1.0);
        let (lead, stalled) = (track[GUEST].stats().prediction.lead, track.frames_in(stall));
        for frame in 0..stalled + 600 {
            track.members[HOST].is_stalled = frame < stalled;
            let before = ids.map(|id| track.x(GUEST, id));
            track.step();
            for (id, before) in ids.into_iter().zip(before) {
                let stride = track.x(GUEST, id) - before;
                assert!(
                    (-0.05..1.5).contains(&stride),
                    "{stride} for {id} at {frame} of {stall}"
                );
            }
        }
        let now = track[GUEST].stats().prediction.lead;
        assert!(
            now.abs_diff(lead) < Duration::from_millis(30),
            "{lead:?} became {now:?}"
        );
    }
}

#[test]
fn a_guest_that_stalls_while_walking_is_corrected_once() {
    for stall in [0.5, 1.5, 2.0, 4.0] {
        let mut track = Track::new(protocol(), 1);
        track.give_car(GUEST, 0.0);
        track.members[GUEST].controls = stick(5);
        track.run(1.0);
        let before = track.corrections(GUEST);
        track.members[GUEST].is_stalled = true;
        track.run(stall);
        track.members[GUEST].is_stalled = false;
        track.run(4.0);
        let corrections = track.corrections(GUEST) - before;
        assert!(corrections <= 1, "{corrections} after {stall} s");
    }
}

fn with_countdown(settings: Settings) -> Settings {
    settings.lobby(Start::ReadyCheck {
        countdown: Duration::from_secs(3),
        min_players: 1,
    })
}

#[test]
fn everyone_leaves_within_a_tick_when_the_countdown_ends() {
    let mut track = Track::with(protocol(), 1, with_countdown);
    let cars = [HOST, GUEST].map(|member| track.give_car(member, 0.0));
    let players = [HOST, GUEST].map(|member| track.player(member));
    let starts = Rc::new([(); 2].map(|()| Cell::new(None::<TickNumber>)));
    let noted = starts.clone();
    track.rules = Box::new(move |member, tick| {
        if tick.phase() == Phase::Playing {
            game::drive(tick);
        }
        for (start, player) in noted.iter().zip(players).filter(|_| member == HOST) {
            let goes = tick.input::<Controls>(player).stick != 0;
            start.set(start.get().or(goes.then(|| tick.tick())));
        }
    });
    for member in [HOST, GUEST] {
        track[member].set_ready(true);
    }
    for _ in 0..240 {
        track.step_with(|_, session, controls| {
            controls.stick = 60 * i8::from(session.phase() == Phase::Playing);
        });
    }
    let [host, guest] = [0, 1].map(|index| starts[index].get().unwrap().0);
    assert!(host.abs_diff(guest) <= 1, "ticks {host} and {guest}");
    assert!((track.x(HOST, cars[0]) - track.x(HOST, cars[1])).abs() <= 1.01);
    let events = std::iter::from_fn(|| track[GUEST].next_event());
    assert_eq!(
        events
            .filter(|it| *it == Event::PhaseChanged(Phase::Playing))
            .count(),
        1
    );
}

#[test]
fn a_countdown_that_is_cancelled_at_the_last_moment_takes_a_guest_back_to_the_lobby() {
    let mut track = Track::with(protocol(), 2, with_countdown);
    for member in [HOST, GUEST, OTHER] {
        track[member].set_ready(true);
    }
    while track[GUEST].phase() == Phase::Lobby {
        track.step();
    }
    track[HOST].set_ready(false);
    track.run(1.0);
    assert_eq!([HOST, GUEST].map(|it| track[it].phase()), [Phase::Lobby; 2]);
    assert!(
        track[GUEST]
            .roster()
            .get(track.player(OTHER))
            .unwrap()
            .is_ready()
    );
    let events: Vec<_> = std::iter::from_fn(|| track[GUEST].next_event()).collect();
    assert!(events.ends_with(&[Event::PhaseChanged(Phase::Lobby), Event::CountdownCancelled]));
}

/// How far off the host finds a bot's aim at a target that crosses at 30 m/s, at worst.
fn worst_aim(is_predicted: bool, looks_always: bool) -> f32 {
    let mut track = Track::new(protocol(), 1);
    let (player, errors) = (track.player(GUEST), Rc::new(RefCell::new(Vec::new())));
    track.give_car(GUEST, 0.0);
    let (target, noted) = (track.host().spawn(body(0.0, 30.0)).unwrap(), errors.clone());
    track.rules = Box::new(move |_, tick| {
        game::drive(tick);
        let controls = tick.input::<Controls>(player);
        if let Some(host) = tick.as_host().filter(|_| controls.fire) {
            let seen = game::x_in(host.as_seen_by(player), target).unwrap();
            noted.borrow_mut().push((seen - controls.aim).abs());
        }
    });
    track.run(1.0);
    let prediction = is_predicted.then_some(muster::Prediction::Everyone);
    track.host().set_predicted(target, prediction).unwrap();
    for frame in 0..300 {
        track.step_with(|member, session, controls| {
            controls.fire = member == GUEST && frame % 11 == 10;
            if controls.fire || looks_always {
                controls.aim = game::x_in(session.view(), target).unwrap();
            }
        });
    }
    assert!(errors.borrow().len() > 20);
    errors.take().into_iter().fold(0.0, f32::max)
}

#[test]
fn lag_compensation_does_not_depend_on_when_a_view_is_read() {
    let [seldom, always] = [false, true].map(|looks_always| worst_aim(false, looks_always));
    assert!(seldom == always && seldom < 0.05, "{seldom} and {always}");
}

#[test]
fn lag_compensation_follows_a_target_onto_the_predicted_timeline() {
    let error = worst_aim(true, true);
    assert!(error < 0.25, "{error}");
}
