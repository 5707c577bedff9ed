//! Prediction, corrections and interpolation, on the example's game.

use bevy_app::prelude::*;
use bevy_ecs::prelude::*;
use bevy_time::Time;
use bevy_transform::prelude::*;
use muster::Prediction;
use muster_bevy::prelude::*;
use muster_sim::Conditions;

use crate::dots::{self, Controls, Dot, SPEED};
use crate::party::{DELAY, FRAME, Member, Party};

fn set_stick(member: &mut Member, stick: i8) {
    member.muster(move |muster| muster.set_input(Controls { stick }));
}

fn corrections(member: &mut Member) -> u64 {
    member.muster(|muster| muster.session().unwrap().stats().prediction.corrections)
}

#[test]
fn a_guests_dot_moves_before_the_host_hears_and_needs_no_correction() {
    let (mut party, host, guest) = Party::pair(dots::game);
    let player = party[guest].player();
    let [there, here] = [host, guest].map(|who| party[who].owned::<Dot>(player));
    let before = corrections(&mut party[guest]);

    set_stick(&mut party[guest], 1);
    party.run(DELAY.as_secs_f32());
    assert!(party[guest].x(here) > 0.0);
    assert_eq!(party[host].x(there), 0.0);

    party.run(2.0);
    set_stick(&mut party[guest], 0);
    party.run(1.0);
    assert_eq!(party[guest].x(here), party[host].x(there));
    assert_eq!(corrections(&mut party[guest]), before);
}

#[test]
fn a_guest_converges_through_loss_and_jitter() {
    let (mut party, host, guest) = Party::pair(dots::game);
    let rough = Conditions::new().delay(DELAY).jitter(DELAY).loss(0.2);
    party.network.set_conditions(rough);
    for stick in [1, -1, 1, 1, -1, 1, 0, 0, 0, 0] {
        set_stick(&mut party[guest], stick);
        party.run(0.5);
    }
    let player = party[guest].player();
    let [there, here] = [host, guest].map(|who| party[who].owned::<Dot>(player));
    assert!(party[host].x(there) > 1.0);
    assert_eq!(party[guest].x(here), party[host].x(there));
}

#[test]
fn a_push_from_the_host_is_replayed_into_the_prediction() {
    #[derive(Resource, Default)]
    struct Replays(u32);

    let (mut party, host, guest) = Party::pair(|app| {
        let count = |mut replays: ResMut<Replays>| replays.0 += 1;
        app.add_plugins(dots::game)
            .init_resource::<Replays>()
            .add_systems(FixedUpdate, count.run_if(is_replay));
    });
    let player = party[guest].player();
    let [there, here] = [host, guest].map(|who| party[who].owned::<Dot>(player));
    party[guest].world().insert_resource(Replays(0));

    let pushed = Transform::from_xyz(40.0, 0.0, 0.0);
    party[host].world().entity_mut(there).insert(pushed);
    party.run(2.0);

    assert_eq!(party[guest].x(here), 40.0);
    assert!(party[guest].world().resource::<Replays>().0 > 0);
    assert_eq!(party[host].world().resource::<Replays>().0, 0);
}

#[test]
fn every_dot_moves_evenly_in_frames_between_ticks() {
    let (mut party, host, guest) = Party::pair(dots::game);
    set_stick(&mut party[host], 1);
    set_stick(&mut party[guest], 1);
    party.run(2.0);
    let places = |party: &mut Party| {
        let of = |member: &mut Member| {
            let dots = member.all::<Dot>();
            [0, 1].map(|n| member.x(dots[n]))
        };
        [of(&mut party[host]), of(&mut party[guest])].concat()
    };
    let stride = SPEED * FRAME.as_secs_f32();
    for _ in 0..30 {
        let before = places(&mut party);
        party.frame();
        for (before, after) in before.into_iter().zip(places(&mut party)) {
            let share = (after - before) / stride;
            assert!((0.8..1.2).contains(&share), "moved {share} strides");
        }
    }
}

#[derive(Component, Replicate, Clone, PartialEq)]
struct Spark {
    ticks_left: u8,
}

/// Pushing the stick lights one spark, which burns for a second.
fn sparks(app: &mut App) {
    fn light(
        mut commands: Commands,
        dots: Query<&Owner, (With<Dot>, With<Simulated>)>,
        mut sparks: Query<(Entity, &mut Spark), With<Simulated>>,
        inputs: Res<Inputs<Controls>>,
    ) {
        for &owner in &dots {
            if inputs.get(owner.0).stick == 1 && sparks.is_empty() {
                commands.spawn((Replicated, owner, Spark { ticks_left: 30 }));
            }
        }
        for (entity, mut spark) in &mut sparks {
            spark.ticks_left -= 1;
            if spark.ticks_left == 0 {
                commands.entity(entity).despawn();
            }
        }
    }
    app.add_plugins(dots::game)
        .replicate::<Spark>()
        .add_systems(FixedUpdate, light);
}

#[test]
fn a_predicted_spawn_shows_at_once_becomes_the_hosts_and_ends_once() {
    let (mut party, host, guest) = Party::pair(sparks);
    set_stick(&mut party[guest], 1);
    party.run(DELAY.as_secs_f32());
    set_stick(&mut party[guest], 0);
    let predicted = party[guest].all::<Spark>();
    assert_eq!(predicted.len(), 1);
    assert_eq!(party[host].all::<Spark>(), []);

    party.run(0.5);
    let real = party[host].all::<Spark>()[0];
    assert_eq!(party.twin(real, host, guest), Some(predicted[0]));

    while party[guest].all::<Spark>() == predicted {
        party.frame();
    }
    assert_eq!(party[host].all::<Spark>(), [real]);
    for _ in 0..60 {
        assert_eq!(party[guest].all::<Spark>(), []);
        party.frame();
    }
    assert_eq!(party[host].all::<Spark>(), []);
}

#[test]
fn a_spawn_that_the_host_does_not_make_vanishes() {
    let (mut party, _, guest) = Party::pair(sparks);
    let owner = Owner(party[guest].player());
    let once = move |mut commands: Commands| {
        commands.spawn((Replicated, owner, Spark { ticks_left: 250 }));
    };
    (party[guest].app).add_systems(FixedUpdate, once.run_if(run_once));
    party.run(0.05);
    assert_eq!(party[guest].all::<Spark>().len(), 1);
    party.run(1.0);
    assert_eq!(party[guest].all::<Spark>(), []);
}

#[derive(Component, Replicate, Clone, PartialEq)]
struct Ball;

/// Balls roll to the right, and everyone predicts them.
fn balls(app: &mut App) {
    fn roll(mut balls: Query<&mut Transform, (With<Ball>, With<Simulated>)>, time: Res<Time>) {
        for mut transform in &mut balls {
            transform.translation.x += SPEED * time.delta_secs();
        }
    }
    app.add_plugins(dots::game)
        .replicate_with::<Ball, Ball>(Sharing::new().predicted())
        .add_systems(FixedUpdate, roll);
}

#[test]
fn a_ball_is_predicted_by_all_and_changes_timeline_without_a_jump() {
    let (mut party, host, guest) = Party::pair(balls);
    let there = party[host].spawn((Ball, Transform::default()));
    party.run(1.0);
    let (here, id) = (
        party.twin(there, host, guest).unwrap(),
        party[host].get::<NetId>(there).unwrap(),
    );
    for (rule, is_predicted) in [(None, true), (Some(Prediction::Owner), false), (None, true)] {
        let set =
            move |muster: &mut Muster| muster.as_host().unwrap().set_predicted(id.get(), rule);
        party[host].muster(set).unwrap();
        for _ in 0..180 {
            let before = party[guest].x(here);
            party.frame();
            let share = (party[guest].x(here) - before) / (SPEED * FRAME.as_secs_f32());
            assert!((0.75..1.25).contains(&share), "moved {share} strides");
        }
        assert_eq!(party[guest].get::<Simulated>(here).is_some(), is_predicted);
        assert_eq!(party[guest].x(here) > party[host].x(there), is_predicted);
    }
}

#[test]
fn a_pause_stops_everyone_and_guests_still_see_what_the_host_does() {
    let (mut party, host, guest) = Party::pair(balls);
    let [there, other] = [(); 2].map(|()| party[host].spawn((Ball, Transform::default())));
    let pause = |party: &mut Party, is_paused| {
        let set = move |muster: &mut Muster| muster.as_host().unwrap().set_paused(is_paused);
        party[host].muster(set).unwrap();
        party.run(2.0);
    };
    party.run(1.0);
    let here = party.twin(there, host, guest).unwrap();
    pause(&mut party, true);
    let stopped = party[host].x(there);
    party[host].world().despawn(other);
    party.run(1.0);
    assert_eq!([party[host].x(there), party[guest].x(here)], [stopped; 2]);
    assert_eq!(party[guest].all::<Ball>(), [here]);
    assert!(party[guest].get::<Simulated>(here).is_some());

    pause(&mut party, false);
    assert!(party[guest].x(here) > party[host].x(there) && party[host].x(there) > stopped);
}

#[derive(Replicate, Clone, Debug, PartialEq)]
struct Chime(u8);

#[derive(Resource, Default)]
struct Heard(Vec<NetEffect<Chime>>);

/// Counts ticks outside the shared world.
#[derive(Resource, Clone, Default)]
struct Odometer(u64);

#[test]
fn a_replay_shows_no_effect_again_and_takes_a_resource_back() {
    fn chime(
        mut muster: Muster,
        dots: Query<(Entity, &Owner), With<Simulated>>,
        (inputs, tick): (Res<Inputs<Controls>>, Res<NetTick>),
        mut odometer: ResMut<Odometer>,
    ) {
        odometer.0 += 1;
        for (dot, owner) in &dots {
            if inputs.get(owner.0).stick == 1 {
                muster.raise(dot, Chime(tick.number().0 as u8));
            }
        }
    }
    let (mut party, host, guest) = Party::pair(|app| {
        let hear =
            |news: On<NetEffect<Chime>>, mut heard: ResMut<Heard>| heard.0.push(news.clone());
        app.add_plugins(dots::game)
            .add_effect::<Chime>()
            .init_resource::<Heard>()
            .init_resource::<Odometer>()
            .rewind_resource::<Odometer>()
            .add_observer(hear)
            .add_systems(FixedUpdate, chime);
    });
    let player = party[guest].player();
    let [there, here] = [host, guest].map(|who| party[who].owned::<Dot>(player));
    let uncounted = |member: &mut Member| {
        let tick = member.world().resource::<NetTick>().number();
        tick.0.wrapping_sub(member.world().resource::<Odometer>().0)
    };
    let before = (uncounted(&mut party[guest]), corrections(&mut party[guest]));
    set_stick(&mut party[guest], 1);
    party[host]
        .world()
        .entity_mut(there)
        .insert(Transform::from_xyz(40.0, 0.0, 0.0));
    party.run(DELAY.as_secs_f32());
    assert!(!party[guest].world().resource::<Heard>().0.is_empty());
    party.run(0.2);
    set_stick(&mut party[guest], 0);
    party.run(1.0);

    assert!(corrections(&mut party[guest]) > before.1);
    assert_eq!(uncounted(&mut party[guest]), before.0);
    let [theirs, ours] = [(host, there), (guest, here)].map(|(who, dot)| {
        let chime = |news: &NetEffect<Chime>| match news {
            NetEffect::Shown { entity, effect, .. } if *entity == Some(dot) => effect.clone(),
            other => panic!("{other:?}"),
        };
        Vec::from_iter(party[who].world().resource::<Heard>().0.iter().map(chime))
    });
    assert_eq!(ours, theirs);
}
