//! Apps that send only input, and all run the same systems.

use bevy_app::prelude::*;
use bevy_ecs::prelude::*;
use bevy_transform::prelude::*;
use muster::{Event, Rollback};
use muster_bevy::prelude::*;

use crate::party::{Party, Who};

#[derive(Replicate, Clone, Copy, Default)]
struct Pad {
    step: i8,
    #[net(press)]
    fire: bool,
}

#[derive(Component, Replicate, Clone, Debug, Default, PartialEq)]
#[require(Transform, Replicated)]
struct Gunner {
    shots: u32,
}

#[derive(Component, Replicate, Clone, Debug, PartialEq)]
struct Shell(u8);

/// What a host spawns between ticks. The rules count it up.
#[derive(Component, Replicate, Clone, Debug, PartialEq)]
struct Clock(u32);

#[derive(Resource, Replicate, Clone, Debug, Default, PartialEq)]
struct Landed(u32);

#[derive(Resource, Default)]
struct Desyncs(Vec<String>);

fn enlist(mut commands: Commands, players: Res<Players>, gunners: Query<&Owner, With<Gunner>>) {
    for player in players.playing() {
        if !gunners.iter().any(|it| it.0 == player) {
            commands.spawn((Gunner::default(), Owner(player)));
        }
    }
}

fn fire(
    mut commands: Commands,
    inputs: Res<Inputs<Pad>>,
    mut gunners: Query<(&NetId, Entity, &Owner, &mut Gunner, &mut Transform)>,
) {
    for (_, entity, owner, mut gunner, mut at) in gunners.iter_mut().sort::<&NetId>() {
        let pad = inputs.get(owner.0);
        at.translation.x += f32::from(pad.step) / 8.0;
        if pad.fire {
            gunner.shots += 1;
            commands.spawn((Replicated, Shell(20), ChildOf(entity)));
        }
    }
}

fn age(
    mut commands: Commands,
    mut shells: Query<(Entity, &mut Shell)>,
    mut clocks: Query<&mut Clock>,
    mut landed: ResMut<Landed>,
) {
    clocks.iter_mut().for_each(|mut it| it.0 += 1);
    for (entity, mut shell) in &mut shells {
        shell.0 -= 1;
        if shell.0 == 0 {
            landed.0 += 1;
            commands.entity(entity).despawn();
        }
    }
}

fn game_with(app: &mut App, rollback: Rollback) {
    let note = |event: On<SessionEvent>, mut desyncs: ResMut<Desyncs>| {
        if let Event::Desync(desync) = &event.0 {
            desyncs.0.push(desync.to_string());
        }
    };
    app.add_plugins(MusterPlugin::new(
        Protocol::new("battery").tick_rate(60).rollback(rollback),
    ))
    .replicate::<Gunner>()
    .replicate::<Shell>()
    .replicate::<Clock>()
    .replicate_resource::<Landed>()
    .init_resource::<Landed>()
    .init_resource::<Desyncs>()
    .add_input::<Pad>()
    .add_observer(note)
    .add_systems(FixedUpdate, (enlist.run_if(is_host), fire, age).chain());
}

fn game(app: &mut App) {
    game_with(app, Rollback::new().input_delay(0));
}

/// Each fires `shots` times while it weaves about, and then all is still for a second.
fn volley(party: &mut Party, members: &[Who], shots: usize) {
    for frame in 0..shots * 13 {
        for (index, &who) in members.iter().enumerate() {
            let (step, fire) = (((frame + index) / 5 % 3) as i8, frame % 13 == index);
            party[who].muster(move |muster| muster.set_input(Pad { step, fire }));
        }
        party.frame();
    }
    for &who in members {
        party[who].muster(|muster| muster.set_input(Pad::default()));
    }
    party.run(1.0);
}

/// Asserts that each member's Bevy world holds the same, and that so many shells have landed.
#[track_caller]
fn assert_alike(party: &mut Party, members: &[Who], landed: u32) {
    let first = members[0];
    let gunners = party[first].all::<Gunner>();
    for &who in members {
        assert_eq!(party[who].world().resource::<Desyncs>().0, [""; 0]);
        assert_eq!(party[who].world().resource::<Landed>(), &Landed(landed));
        assert_eq!(
            (
                party[who].all::<Gunner>().len(),
                party[who].all::<Shell>().len()
            ),
            (gunners.len(), 0)
        );
        for &gunner in &gunners {
            let twin = party.twin(gunner, first, who).unwrap();
            assert_eq!(party[who].get::<Gunner>(twin), party[first].get(gunner));
            assert!(
                party[first].x(gunner) > 0.0
                    && (party[who].x(twin) - party[first].x(gunner)).abs() < 0.01
            );
        }
    }
}

fn rollbacks(party: &mut Party, who: Who) -> u64 {
    party[who].muster(|it| {
        it.session_mut()
            .unwrap()
            .stats()
            .rollback
            .unwrap()
            .rollbacks
    })
}

#[test]
fn both_go_back_and_end_with_the_same_entities_and_resources() {
    let (mut party, host, guest) = Party::pair(game);
    let gunners = party[guest].all::<Gunner>();
    volley(&mut party, &[host, guest], 5);
    assert_alike(&mut party, &[host, guest], 10);
    assert!(rollbacks(&mut party, host) > 10 && rollbacks(&mut party, guest) > 10);
    assert_eq!(
        party[guest]
            .all::<Gunner>()
            .iter()
            .filter(|it| gunners.contains(it))
            .count(),
        2
    );
}

#[test]
fn the_test_mode_finds_nothing_that_the_plugin_forgets_to_take_back() {
    let (mut party, host, guest) =
        Party::pair(|app| game_with(app, Rollback::new().check_determinism()));
    volley(&mut party, &[host, guest], 3);
    assert_alike(&mut party, &[host, guest], 6);
}

#[test]
fn what_the_host_does_between_ticks_becomes_part_of_a_tick() {
    let (mut party, host, guest) = Party::pair(game);
    let clock = party[host].spawn(Clock(0));
    party[host].world().resource_mut::<Landed>().0 = 100;
    volley(&mut party, &[host, guest], 2);
    assert_alike(&mut party, &[host, guest], 104);
    let twin = party.twin(clock, host, guest).unwrap();
    let counts = [party[host].get::<Clock>(clock), party[guest].get(twin)].map(|it| it.unwrap().0);
    assert!(
        counts[0] > 80 && counts[0].abs_diff(counts[1]) < 5,
        "{counts:?}"
    );
    party[host].world().despawn(clock);
    party.run(1.0);
    assert!(party[host].all::<Clock>().is_empty() && party[guest].all::<Clock>().is_empty());
}

#[test]
fn a_late_joiner_plays_and_the_match_outlasts_its_host() {
    let mut party = Party::new(game);
    let settings = |name| Settings::new().player(name).migration(true);
    let host = party.host(settings("Ada"));
    let early = party.join(host, settings("Bo"));
    party.run(2.0);
    volley(&mut party, &[host, early], 2);
    let late = party.join(host, settings("Cy"));
    party.run(2.0);
    volley(&mut party, &[host, early, late], 2);
    assert_alike(&mut party, &[host, early, late], 10);
    party[host].muster(|muster| muster.leave());
    party.run(4.0);
    volley(&mut party, &[early, late], 2);
    assert_alike(&mut party, &[early, late], 14);
    assert_eq!(party[late].all::<Gunner>().len(), 2);
}
