//! Input of any size, as it was at a press, and shared between guests.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use muster::{Budget, Prediction, Protocol, Replicate, Session};
use muster_sim::Network;

use crate::game::{self, Body, Controls, body, protocol, stick};
use crate::track::{GUEST, HOST, OTHER, Track};

type Log = Rc<RefCell<Vec<(u64, Controls)>>>;

/// Notes what the rules on `reader` take for the input of `giver`.
fn log_input(track: &mut Track, reader: usize, giver: usize) -> Log {
    let (log, player) = (Log::default(), track.player(giver));
    let noted = log.clone();
    track.rules = Box::new(move |member, tick| {
        game::drive(tick);
        if member == reader {
            noted.borrow_mut().push((tick.tick().0, tick.input(player)));
        }
    });
    log
}

#[test]
fn the_aim_that_comes_with_a_press_is_the_one_at_the_press() {
    for giver in [HOST, GUEST] {
        let mut track = Track::new(protocol().tick_rate(30), 1);
        track.frame = Duration::from_secs(1) / 240;
        let (log, mut clicks) = (log_input(&mut track, HOST, giver), Vec::new());
        for frame in 0..1000_u16 {
            let (aim, fire) = (f32::from(frame + 1) * 0.75, frame < 900 && frame % 37 == 36);
            (track.members[giver].controls) = Controls {
                aim,
                fire,
                turn: 0.75,
                stick: 0,
            };
            clicks.extend(fire.then_some([aim; 2]));
            track.step();
        }
        let mut turned = 0.0;
        let read = log.take().into_iter().filter_map(|(_, controls)| {
            turned += controls.turn;
            controls.fire.then_some([controls.aim, turned])
        });
        assert_eq!(read.collect::<Vec<_>>(), clicks);
    }
}

#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq)]
struct Tracker {
    position: [f32; 3],
    #[net(bits = 12)]
    rotation: [f32; 4],
    pressure: f32,
}

#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq)]
struct Suit([Tracker; 8], [Tracker; 8]);

#[test]
fn input_of_128_numbers_arrives_in_every_tick_and_is_relayed() {
    let protocol = Protocol::new("vr")
        .component::<Body>()
        .input::<Suit>()
        .share_input();
    let network = Network::new(1);
    let machines = [(); 3].map(|()| network.machine());
    let start = |index: usize| match (index, machines[index].settings().player("Ada")) {
        // That is less for each tick than one suit takes.
        (HOST, settings) => Session::host(&protocol, settings.budget(Budget::fixed(9000))).unwrap(),
        (_, settings) => Session::join(&protocol, machines[HOST].address(), settings).unwrap(),
    };
    let (mut sessions, mut read) = (
        [HOST, GUEST, OTHER].map(start),
        [(); 3].map(|()| Vec::new()),
    );
    for frame in 0..150_u8 {
        network.advance(Duration::from_secs(1) / 30);
        let wearer = sessions[GUEST].player();
        if frame == 30 {
            let mut host = sessions[HOST].as_host().unwrap();
            let avatar = host.spawn_for(wearer.unwrap(), body(0.0, 0.0)).unwrap();
            host.set_predicted(avatar, Prediction::Everyone).unwrap();
        }
        let tracker = Tracker {
            position: [0.1, -1e9, 7.7].map(|it| it * f32::from(frame)),
            rotation: [0.0, 0.0, 0.0, 1.0],
            pressure: frame.into(),
        };
        for (session, read) in sessions.iter_mut().zip(&mut read) {
            session.update();
            session.set_input(Suit([tracker; 8], [tracker; 8]));
            while let Some(tick) = session.next_tick() {
                read.extend(wearer.map(|it| tick.input::<Suit>(it).1[7].pressure));
            }
        }
    }
    let last = &read[HOST][read[HOST].len() - 60..];
    assert!(last.windows(2).all(|it| it[1] == it[0] + 1.0), "{last:?}");
    assert!(*read[OTHER].last().unwrap() > 140.0);
}

#[test]
fn input_that_cannot_be_sent_is_refused_at_the_start() {
    #[derive(Replicate, Default)]
    struct TooMuch(Suit, bool);

    let refusal = Protocol::new("vr").input::<TooMuch>().hash().unwrap_err();
    assert!(refusal.to_string().contains("more than the 128 numbers"));
    let settings = Network::new(1)
        .machine()
        .settings()
        .player("Ada")
        .player("Bo");
    let refusal = Session::host(&Protocol::new("vr").input::<Suit>(), settings).unwrap_err();
    assert!(
        refusal
            .to_string()
            .contains("2 local players does not fit a packet")
    );
}

#[test]
fn input_is_relayed_only_to_those_who_predict_its_players_entities() {
    let mut track = Track::new(protocol().share_input(), 2);
    let car = track.give_car(OTHER, 0.0);
    let log = log_input(&mut track, GUEST, OTHER);
    track.members[OTHER].controls = stick(9);
    let mut stick_with = |prediction| {
        track.host().set_predicted(car, prediction).unwrap();
        track.run(3.0);
        log.take().last().unwrap().1.stick
    };
    let predictions = [Prediction::Owner, Prediction::Everyone, Prediction::Owner];
    assert_eq!(predictions.map(&mut stick_with), [0, 9, 0]);
}

#[test]
fn a_dead_heat_looks_like_one_to_both_drivers() {
    let mut track = Track::new(protocol().share_input(), 2);
    let cars = [GUEST, OTHER].map(|member| track.give_car(member, 0.0));
    for car in cars {
        track
            .host()
            .set_predicted(car, Prediction::Everyone)
            .unwrap();
    }
    track.run(2.0);
    for member in [GUEST, OTHER] {
        track.members[member].controls = stick(60);
    }
    track.run(2.0);
    let (gap, corrections) = (
        track.x(HOST, cars[0]) - track.x(HOST, cars[1]),
        track.replayed(GUEST),
    );
    for member in [GUEST, OTHER] {
        let seen = track.x(member, cars[0]) - track.x(member, cars[1]);
        assert!((seen - gap).abs() < 0.05, "{seen} for {gap}");
    }
    track.run(2.0);
    assert_eq!(
        track.replayed(GUEST),
        corrections,
        "a right guess needs no replay"
    );
}

#[test]
fn input_is_relayed_between_two_sends() {
    let mut track = Track::new(protocol().send_rate(4).share_input(), 1);
    let car = track.give_car(HOST, 0.0);
    track
        .host()
        .set_predicted(car, Prediction::Everyone)
        .unwrap();
    track.run(1.0);
    let log = log_input(&mut track, GUEST, HOST);
    for value in 1..10 {
        track.members[HOST].controls = stick(value);
        track.run(0.1);
        assert_eq!(log.take().last().unwrap().1.stick, value);
    }
}

#[test]
fn a_guess_repeats_or_decays_held_fields_and_invents_no_press() {
    let protocol = protocol()
        .share_input()
        .decay_input("stick", Duration::from_millis(50));
    let mut track = Track::new(protocol, 1);
    let car = track.give_car(HOST, 0.0);
    track
        .host()
        .set_predicted(car, Prediction::Everyone)
        .unwrap();
    let log = log_input(&mut track, GUEST, HOST);
    for _ in 0..60 {
        track.members[HOST].controls = Controls {
            stick: 100,
            aim: 2.0,
            fire: true,
            turn: 1.0,
        };
        track.step();
    }
    log.take();
    track.members[HOST].is_stalled = true;
    track.run(0.2);
    let log = log.take();
    let guesses = &log[log.len() - 7..];
    assert!(
        guesses
            .iter()
            .all(|(_, it)| (it.aim, it.fire, it.turn) == (2.0, false, 0.0))
    );
    let (earlier, later) = (guesses[0].1.stick, guesses[3].1.stick);
    assert!(later > 0 && (earlier - 2 * later).abs() <= 1, "{guesses:?}");
}

#[test]
fn anothers_shot_comes_from_the_host_alone() {
    let mut track = Track::new(protocol().share_input(), 2);
    let (car, shooter) = (track.give_car(OTHER, 0.0), track.player(OTHER));
    track
        .host()
        .set_predicted(car, Prediction::Everyone)
        .unwrap();
    track.rules = Box::new(move |_, tick| {
        game::drive(tick);
        if tick.input::<Controls>(shooter).stick != 0 {
            tick.spawn_for(shooter, body(0.0, 0.0)).unwrap();
        }
    });
    for frame in 0..120 {
        track.members[OTHER].controls = stick((60..63).contains(&frame).into());
        track.step();
        assert!(track[GUEST].view().len() <= track[HOST].latest().len());
    }
    assert_eq!(track[GUEST].view().len(), 4);
}

#[test]
fn sharing_that_cannot_work_is_refused() {
    let time = Duration::from_millis(100);
    let cases = [
        (
            Protocol::new("a").share_input(),
            "needs a `Protocol::input`",
        ),
        (
            protocol().decay_input("stick", time),
            "needs `Protocol::share_input`",
        ),
        (
            protocol().share_input().decay_input("stik", time),
            "no such field",
        ),
        (
            protocol().share_input().decay_input("fire", time),
            "only held numbers",
        ),
    ];
    for (protocol, cause) in cases {
        let refusal = protocol.hash().unwrap_err().to_string();
        assert!(refusal.contains(cause), "{refusal}");
    }
}
