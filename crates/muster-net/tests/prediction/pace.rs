//! The host pauses the game and sets its speed, and every clock follows.

use std::cell::RefCell;
use std::rc::Rc;

use muster::{Playback, Status, TickNumber, WorldError};
use muster_sim::Conditions;

use crate::game::{self, body, protocol, stick};
use crate::track::{DELAY, GUEST, HOST, OTHER, Track};

#[test]
fn a_pause_stops_everyone_on_one_tick_and_is_left_out_of_the_count() {
    let mut track = Track::new(protocol(), 1);
    let car = track.give_car(GUEST, 0.0);
    track.members[GUEST].controls = stick(30);
    let ticks = Rc::new(RefCell::new([(); 2].map(|()| Vec::new())));
    let noted = ticks.clone();
    track.rules = Box::new(move |member, tick| {
        noted.borrow_mut()[member].push(tick.tick().0);
        game::drive(tick);
    });
    for _ in 0..2 {
        track.run(1.0);
        track.host().set_paused(true).unwrap();
        let strides = track.strides(GUEST, car, 2.0);
        assert!(strides.iter().all(|&it| it >= 0.0), "{strides:?}");
        assert_eq!(strides[30..], [0.0; 90]);
        assert_eq!(track.x(GUEST, car), track.x(HOST, car));
        assert_eq!(track[GUEST].view().tick(), track[HOST].view().tick());
        assert!(track[GUEST].view().is_paused());
        assert_eq!(
            [HOST, GUEST].map(|it| track[it].view().fraction()),
            [0.0; 2]
        );
        track.host().set_paused(false).unwrap();
    }
    track.run(0.5);
    track.expect_speed(GUEST, car, 30.0, 1.0);
    for ticks in ticks.take() {
        assert!(ticks.windows(2).all(|it| it[1] == it[0] + 1), "{ticks:?}");
    }
    assert_eq!(track.corrections(GUEST), 0);
}

#[test]
fn a_paused_game_can_be_joined_and_handed_over_and_its_save_opens_running() {
    let mut track = Track::with(protocol(), 1, |it| it.migration(true));
    let ball = track.host().spawn(body(0.0, 10.0)).unwrap();
    track.host().set_speed(2.0).unwrap();
    track.host().set_paused(true).unwrap();
    track.add(|it| it.migration(true));
    track.run(3.0);
    let (x, tick) = (track.x(HOST, ball), track[HOST].view().tick());
    let save = track[HOST].save().unwrap();
    assert_eq!(save.tick(), tick);
    track[HOST].leave();
    track.run(5.0);
    for member in [GUEST, OTHER] {
        let view = track[member].view();
        assert_eq!(track[member].status(), Status::Live);
        assert_eq!((track.x(member, ball), view.tick()), (x, tick));
        assert_eq!((view.is_paused(), view.speed()), (true, 2.0));
    }

    track.members.clear();
    track.add(|it| it.world(save.clone()));
    track.run(0.2);
    track.expect_speed(HOST, ball, 20.0, 1.0);
    let (moved, ticks) = (
        track.host().get::<game::Body>(ball),
        track[HOST].latest().tick().since(tick),
    );
    assert!((moved.unwrap().position[0] - x - ticks as f32 / 6.0).abs() < 0.05);
}

#[test]
fn the_tick_of_an_entity_at_rest_outlasts_any_number_of_pauses() {
    let mut track = Track::new(protocol(), 1);
    let mut walls = Vec::new();
    for is_paused in [true, false].repeat(8) {
        if is_paused {
            let mut host = track.host();
            walls.push((host.spawn(body(0.0, 0.0)).unwrap(), host.tick()));
        }
        track.host().set_paused(is_paused).unwrap();
        track.run(2.0);
    }
    for (wall, tick) in walls {
        assert_eq!(track[HOST].view().tick_of(wall), Some(tick));
        let theirs = track[GUEST].view().tick_of(wall).unwrap();
        assert!((tick..tick + 10).contains(&theirs), "{theirs} for {tick}");
    }
}

#[test]
fn a_recording_plays_at_the_speed_that_the_game_had() {
    let folder = tempfile::tempdir().unwrap();
    let (path, mut track) = (folder.path().join("slow"), Track::new(protocol(), 0));
    track.host().set_speed(0.25).unwrap();
    track.run(0.5);
    track[HOST].record(&path).unwrap();
    track.run(4.0);
    track[HOST].stop_recording().unwrap();
    let mut playback = Playback::open(&protocol(), path).unwrap();
    let frames =
        std::iter::from_fn(|| (!playback.is_finished()).then(|| playback.advance(track.frame)));
    assert!((232..=244).contains(&frames.count()));
}

#[test]
fn lag_compensation_reaches_as_far_back_in_a_fast_game() {
    let mut track = Track::new(protocol().tick_rate(30), 1);
    let (player, target) = (
        track.player(GUEST),
        track.host().spawn(body(0.0, 1.0)).unwrap(),
    );
    track.host().set_speed(4.0).unwrap();
    track
        .network
        .set_conditions(Conditions::new().delay(2 * DELAY));
    track.run(5.0);
    for _ in 0..60 {
        track.step();
        assert!(track.host().as_seen_by(player).contains(target));
    }
}

#[test]
fn every_clock_follows_the_speed() {
    let mut track = Track::new(protocol(), 1);
    let (car, ball) = (
        track.give_car(GUEST, 0.0),
        track.host().spawn(body(0.0, 10.0)).unwrap(),
    );
    track.members[GUEST].controls = stick(10);
    for speed in [0.25, 3.0, 0.1, 1.0] {
        track.host().set_speed(speed).unwrap();
        let strides = track.strides(GUEST, car, 8.0);
        assert!(strides.iter().all(|&it| it >= 0.0), "{strides:?}");
        let late = |track: &Track| track[HOST].guest_stats()[0].traffic.late_inputs;
        let before = late(&track);
        for (member, id) in [(HOST, ball), (GUEST, ball), (GUEST, car)] {
            track.expect_speed(member, id, 10.0 * speed, 1.0);
        }
        assert_eq!(late(&track), before);
    }
    for speed in [0.0, 4.1, f32::NAN] {
        assert_eq!(track.host().set_speed(speed), Err(WorldError::Speed));
    }
}

#[test]
fn a_recording_is_searched_by_the_games_ticks_across_a_pause() {
    let folder = tempfile::tempdir().unwrap();
    let (path, mut track) = (folder.path().join("paused"), Track::new(protocol(), 0));
    let ball = track.host().spawn(body(0.0, 60.0)).unwrap();
    track[HOST].record(&path).unwrap();
    let mut marks: Vec<(TickNumber, _)> = Vec::new();
    for is_paused in [false, true, false, true, false] {
        track.host().set_paused(is_paused).unwrap();
        track.run(1.5);
        marks.push((
            track[HOST].latest().tick(),
            game::x_in(track[HOST].latest(), ball),
        ));
    }
    track[HOST].stop_recording().unwrap();
    let mut playback = Playback::open(&protocol(), path).unwrap();
    for (tick, x) in marks.into_iter().rev() {
        assert!(playback.seek_tick(tick));
        assert_eq!(game::x_in(playback.latest(), ball), x);
    }
}
