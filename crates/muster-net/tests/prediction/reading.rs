//! A view's quick ways of reading give what its slow ones give.

use std::f32::consts::TAU;

use muster::{EntityId, Playback, Protocol, Replicate, View};

use crate::game::{self, Ball, Body, Car, Controls, body, protocol};
use crate::track::{GUEST, HOST, Track};

#[track_caller]
fn assert_lists<C: Replicate>(view: View<'_>) {
    let all = view.iter::<()>().map(|it| it.0);
    let holders = Vec::from_iter(all.filter(|&id| view.has::<C>(id)));
    assert_eq!(Vec::from_iter(view.iter::<C>().map(|it| it.0)), holders);
}

#[derive(Replicate, Clone, Copy)]
struct Dented;

#[derive(Replicate, Clone, Copy)]
struct Tree;

#[test]
fn a_query_finds_each_holder_while_components_and_entities_come_and_go() {
    let protocol = protocol().component::<Dented>().component::<Tree>();
    let (mut track, mut rng) = (Track::new(protocol, 1), fastrand::Rng::with_seed(1));
    let check = |view: View<'_>| {
        assert_lists::<Body>(view);
        assert_lists::<Ball>(view);
        assert_lists::<Car>(view);
        assert_lists::<Dented>(view);
    };
    (0..300).for_each(|_| _ = track.host().spawn(Tree).unwrap());
    let (player, car) = (track.player(GUEST), track.give_car(GUEST, 0.0));
    track.rules = Box::new(move |member, tick| {
        game::drive(tick);
        // The host never agrees to this dent.
        if member == GUEST && tick.tick().0.is_multiple_of(250) {
            tick.set(car, Dented).unwrap();
        }
        check(tick.view());
    });
    let folder = tempfile::tempdir().unwrap();
    track[HOST].record(folder.path().join("a")).unwrap();
    let mut ids = Vec::<EntityId>::new();
    for frame in 0..1500 {
        let (mut host, is_busy) = (track.host(), frame % 500 < 100);
        ids.retain(|&id| host.contains(id));
        match (
            rng.choice(ids.iter().copied()),
            rng.u8(..if is_busy { 6 } else { 200 }),
        ) {
            (_, 0 | 1) => ids.push(host.spawn(body(0.0, 1.0)).unwrap()),
            (Some(id), 2) => _ = host.despawn(id),
            (Some(id), 3) => host.set(id, Ball).unwrap(),
            (Some(id), 4) => host.set(id, Dented).unwrap(),
            (Some(id), 5) => host.remove::<Dented>(id).unwrap(),
            _ => {}
        }
        check(host.as_seen_by(player));
        track.step();
        for member in [HOST, GUEST] {
            check(track[member].view());
            check(track[member].latest());
        }
    }
    assert!(track[GUEST].view().iter::<Ball>().count() > 3);

    track[HOST].stop_recording().unwrap();
    let mut playback = Playback::open(&track.protocol, folder.path().join("a")).unwrap();
    for frame in 0..3000 {
        match frame % 700 {
            0 => playback.seek(playback.duration().mul_f32(rng.f32() / 2.0)),
            _ => playback.advance(track.frame / 2),
        }
        check(playback.view());
    }
}

#[derive(Replicate, Clone, Copy, Debug, PartialEq)]
struct Pose {
    #[net(range = -100.0..100.0, step = 0.01, rate = speed)]
    x: f32,
    #[net(range = -8.0..8.0, step = 0.01)]
    speed: f32,
    #[net(range = 0.0..TAU, bits = 10, wrap)]
    heading: f32,
    #[net(bits = 10)]
    rotation: [f32; 4],
    lossless: (f32, f64),
    count: Option<u8>,
}

/// A float that snaps has the whole component blended field by field.
#[derive(Replicate, Clone, Copy)]
struct Twin(Pose, #[net(snap)] f32);

#[test]
fn blending_in_one_pass_gives_what_blending_field_by_field_gives() {
    let protocol = Protocol::new("poses").tick_rate(20).component::<Pose>();
    let mut track = Track::new(protocol.component::<Twin>().input::<Controls>(), 1);
    let id = track.host().spawn(()).unwrap();
    track.rules = Box::new(move |_, tick| {
        let (number, time) = (tick.tick().0, tick.tick().0 as f32 / 20.0);
        let pose = Pose {
            // It jumps back every ten seconds.
            x: time % 10.0 * 5.0,
            speed: 5.0,
            heading: time * 2.0 % TAU,
            rotation: [time.sin() * 0.6, time.sin() * 0.8, 0.0, time.cos()],
            lossless: (
                if number % 50 == 0 {
                    f32::INFINITY
                } else {
                    time
                },
                time.into(),
            ),
            count: (number % 3 > 0).then_some(number as u8),
        };
        tick.set(id, pose).unwrap();
        tick.set(id, Twin(pose, time)).unwrap();
    });
    track.run(1.0);
    let mut between = 0;
    for _ in 0..1500 {
        track.step();
        for member in [HOST, GUEST] {
            let (quick, Twin(slow, time)) = track[member].view().get::<(Pose, Twin)>(id).unwrap();
            let turned = (0..4).map(|it| (quick.rotation[it] - slow.rotation[it]).abs());
            assert!(turned.sum::<f32>() < 1e-6, "{quick:?} and {slow:?}");
            let rotation = slow.rotation;
            assert_eq!(Pose { rotation, ..quick }, slow);
            between += usize::from(quick.lossless.1 != f64::from(time));
        }
    }
    assert!(between > 1500, "{between}");
}
