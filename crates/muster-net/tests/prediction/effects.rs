//! An effect is shown once to each who sees it, and withdrawn if it never happened.

use muster::{Effect, EntityId, Playback, Protocol, Replicate, Tick, WorldError};
use muster_sim::Conditions;

use crate::game::{self, Body, Controls, Horn, body, by_position, fire, protocol};
use crate::track::{DELAY, GUEST, HOST, OTHER, Track};

fn news(track: &mut Track, member: usize) -> Vec<Effect<Horn>> {
    std::iter::from_fn(|| track[member].next_effect()).collect()
}

/// The horns that a member has been shown. None may have been withdrawn.
#[track_caller]
fn horns(track: &mut Track, member: usize) -> Vec<u32> {
    let number = |news| match news {
        Effect::Shown {
            effect: Horn(number),
            ..
        } => number,
        Effect::Withdrawn(id) => panic!("{id:?} was withdrawn"),
    };
    news(track, member).into_iter().map(number).collect()
}

/// A car sounds its horn when its driver fires.
fn honk(tick: &mut Tick<'_>, car: EntityId) {
    game::drive(tick);
    if tick
        .owner(car)
        .is_some_and(|it| tick.input::<Controls>(it).fire)
    {
        tick.raise(car, Horn(7)).unwrap();
    }
}

#[test]
fn an_effect_is_shown_at_once_and_once_through_replays_and_loss() {
    for send_rate in [60, 10] {
        let mut track = Track::new(protocol().send_rate(send_rate), 2);
        let car = track.give_car(GUEST, 0.0);
        track.rules = Box::new(move |_, tick| honk(tick, car));
        track
            .network
            .set_conditions(Conditions::new().delay(DELAY).loss(0.1));
        for press in 0..60 {
            track.members[GUEST].controls = fire(true);
            for _ in 0..3 + press % 9 {
                track
                    .host()
                    .modify(car, |it: &mut Body| it.position[1] += 0.1)
                    .unwrap();
                track.step();
            }
            assert_eq!(horns(&mut track, GUEST), [7], "press {press}");
        }
        track.run(2.0);
        assert!(track.replayed(GUEST) > 500);
        assert_eq!(
            [HOST, GUEST, OTHER].map(|it| horns(&mut track, it).len()),
            [60, 0, 60]
        );
    }
}

#[test]
fn an_effect_that_never_happened_is_withdrawn_and_one_that_was_missed_is_shown() {
    for raiser in [GUEST, HOST] {
        let mut track = Track::new(protocol(), 1);
        let car = track.give_car(GUEST, 0.0);
        track.rules = Box::new(move |member, tick| match member == raiser {
            true => honk(tick, car),
            false => game::drive(tick),
        });
        track.members[GUEST].controls = fire(true);
        track.run(1.0);
        match (raiser, &news(&mut track, GUEST)[..]) {
            (GUEST, [Effect::Shown { id, .. }, Effect::Withdrawn(withdrawn)]) => {
                assert_eq!(id, withdrawn)
            }
            (HOST, [Effect::Shown { entity, .. }]) => assert_eq!(*entity, car),
            (_, news) => panic!("{news:?}"),
        }
    }
}

#[test]
fn an_effect_that_a_correction_moves_by_a_few_ticks_is_still_shown_once() {
    for error in [-3.0, 3.0] {
        let mut track = Track::new(protocol(), 1);
        let player = track.player(GUEST);
        let ball = track.host().spawn_for(player, body(-60.0, 60.0)).unwrap();
        track.rules = Box::new(move |_, tick| {
            let is_past = |tick: &Tick<'_>| {
                tick.get::<Body>(ball)
                    .is_some_and(|it| it.position[0] > 0.0)
            };
            let was_past = is_past(tick);
            game::drive(tick);
            if is_past(tick) && !was_past {
                tick.raise(ball, Horn(1)).unwrap();
            }
        });
        track.run(0.1);
        while track.x(HOST, ball) < -6.0 {
            track.step();
        }
        track
            .host()
            .modify(ball, |it: &mut Body| it.position[0] += error)
            .unwrap();
        track.run(1.0);
        assert_eq!(
            (horns(&mut track, GUEST), track.corrections(GUEST)),
            (vec![1], 1)
        );
    }
}

#[test]
fn an_effect_reaches_those_who_saw_its_entity_even_if_that_is_gone() {
    let mut track = Track::new(
        protocol()
            .send_rate(10)
            .interest(by_position().radius(50.0, 60.0)),
        2,
    );
    for (member, x) in [(HOST, 0.0), (GUEST, 0.0), (OTHER, 500.0)] {
        track.give_car(member, x);
    }
    let guest = track.player(GUEST);
    let [old, hidden] = [(); 2].map(|()| track.host().spawn(body(1.0, 0.0)).unwrap());
    track.host().set_hidden(hidden, guest, true).unwrap();
    track.run(1.0);
    let mut host = track.host();
    let [brief, far] = [1.0, 501.0].map(|x| host.spawn(body(x, 0.0)).unwrap());
    for (id, number) in [old, hidden, brief, far].into_iter().zip(0..) {
        host.raise(id, Horn(number)).unwrap();
        host.despawn(id);
    }
    track.run(1.0);
    let heard = [HOST, GUEST, OTHER].map(|member| horns(&mut track, member));
    assert_eq!(heard, [vec![0, 1, 2], vec![0, 2], vec![3]]);
}

#[test]
fn an_effect_on_a_predicted_spawn_is_shown_once_however_soon_that_ends() {
    for is_brief in [false, true] {
        let mut track = Track::new(protocol(), 1);
        let player = track.player(GUEST);
        track.give_car(GUEST, 0.0);
        track.rules = Box::new(move |_, tick| {
            game::drive(tick);
            if tick.input::<Controls>(player).fire {
                let shot = tick.spawn_for(player, body(0.0, 30.0)).unwrap();
                tick.raise(shot, Horn(2)).unwrap();
                assert!(!is_brief || tick.despawn(shot));
            }
        });
        track.members[GUEST].controls = fire(true);
        track.run(1.0);
        assert_eq!(horns(&mut track, GUEST), [2]);
    }
}

#[test]
fn a_burst_of_effects_arrives_whole_and_in_order() {
    let mut track = Track::new(protocol(), 1);
    let rock = track.host().spawn(body(0.0, 0.0)).unwrap();
    track
        .network
        .set_conditions(Conditions::new().delay(DELAY).loss(0.05));
    (0..300).for_each(|number| track.host().raise(rock, Horn(number)).unwrap());
    track.run(2.0);
    assert_eq!(horns(&mut track, GUEST), Vec::from_iter(0..300));
}

#[test]
fn recordings_hold_the_effects_that_happened() {
    let folder = tempfile::tempdir().unwrap();
    let mut track = Track::new(protocol(), 1);
    let car = track.give_car(GUEST, 0.0);
    track.rules = Box::new(move |_, tick| honk(tick, car));
    let paths = [HOST, GUEST].map(|member| {
        let path = folder.path().join(member.to_string());
        track[member].record(&path).unwrap();
        path
    });
    track.members[GUEST].controls = fire(true);
    track.run(1.0);
    for (member, path) in paths.iter().enumerate() {
        track[member].stop_recording().unwrap();
        let mut playback = Playback::open(&protocol(), path).unwrap();
        playback.advance(playback.duration());
        let effects = std::iter::from_fn(|| playback.next_effect());
        let effects = Vec::from_iter(effects);
        assert!(
            matches!(effects[..], [Effect::Shown { entity, effect: Horn(7), .. }] if entity == car),
            "{effects:?}"
        );
    }
}

#[test]
fn an_effect_that_cannot_be_sent_is_refused() {
    #[derive(Replicate)]
    struct Speech(String);

    let protocol = Protocol::new("a").input::<Controls>().effect::<Speech>();
    let mut track = Track::new(protocol, 0);
    let rock = track.host().spawn(()).unwrap();
    let refusal = track.host().raise(rock, Horn(1)).unwrap_err().to_string();
    assert!(refusal.contains("`Protocol::effect`"), "{refusal}");
    assert_eq!(track.host().raise(rock, Speech("a".repeat(240))), Ok(()));
    let refusal = track.host().raise(rock, Speech("a".repeat(256)));
    assert!(matches!(refusal, Err(WorldError::EffectTooLarge(..))));
}

#[test]
fn an_effects_id_is_not_used_again_after_a_change_of_host() {
    let mut track = Track::with(protocol(), 1, |it| it.migration(true));
    let rock = track.host().spawn(body(0.0, 0.0)).unwrap();
    let mut ids = Vec::new();
    for host in [HOST, GUEST] {
        track[host].as_host().unwrap().raise(rock, Horn(1)).unwrap();
        track.run(1.0);
        let [Effect::Shown { id, .. }] = news(&mut track, GUEST)[..] else {
            panic!("one horn was raised");
        };
        ids.push(id);
        track[HOST].leave();
        track.run(2.0);
    }
    assert!(ids[0] < ids[1], "{ids:?}");
}
