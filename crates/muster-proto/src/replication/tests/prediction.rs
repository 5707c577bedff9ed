//! A guest feels local, and the host judges its shots by what it saw.

use std::time::Duration;

use super::harness::{Game, Guest};
use super::types::*;
use crate::base::ids::EntityId;
use crate::replication::ReplicationConfig;
use crate::session::sync::{HostChange, HostSync};
use crate::world::{HostWorld, World};

fn thrust(amount: i8) -> impl FnMut(&mut Guest) {
    move |guest| {
        guest.replication.set_input(
            guest.player,
            &Controls {
                thrust: amount,
                ..Controls::default()
            },
        )
    }
}

/// A guest at 60 frames a second that has been flying for three seconds.
fn pilot(config: ReplicationConfig, round_trip: u64, loss: f64) -> (Game, EntityId) {
    let mut game = Game::with(&protocol(), config, 1);
    game.frame /= 2;
    game.guests[0].link(round_trip, loss);
    let player = game.player(0);
    let ship = game.world().spawn_for(player, at(0.0)).unwrap();
    (0..180).for_each(|_| game.frame(thrust(0), fly, |_| {}));
    (game, ship)
}

#[test]
fn a_ship_answers_on_the_next_tick_on_a_bad_link() {
    let (mut game, ship) = pilot(ReplicationConfig::default(), 200, 0.1);
    let (player, mut speeds) = (game.player(0), Vec::new());
    for _ in 0..2 {
        let shared = |world: &mut World| {
            fly(world);
            speeds.extend(
                (world.input::<Controls>(player).thrust == 30)
                    .then(|| world.get::<Body>(ship).unwrap().velocity[0]),
            );
        };
        game.frame(thrust(30), shared, |_| {});
    }
    assert_eq!(speeds, [1.0]);
    (0..2).for_each(|_| game.frame(thrust(30), fly, |_| {}));
    assert!(
        game.guests[0]
            .replication
            .view()
            .get::<Body>(ship)
            .unwrap()
            .velocity[0]
            >= 1.0
    );
    assert_eq!(
        game.host.world().get::<Body>(ship).unwrap().velocity[0],
        0.0
    );
}

#[test]
fn a_guest_that_agrees_with_the_host_is_never_corrected() {
    let mut game = Game::new(&protocol(), 0);
    game.frame /= 2;
    game.join();
    game.guests[0].link(200, 0.0);
    let player = game.player(0);
    let ship = game
        .world()
        .spawn_for(player, (at(0.0), Health(0)))
        .unwrap();
    for frame in 0..20_000 {
        let controls = Controls {
            thrust: ((frame as f32 / 40.0).cos() * 100.0) as i8,
            fire: false,
            look: (frame as f32 / 9.0).sin() * 0.1,
        };
        // Only the host deals damage, so that is not a misprediction.
        let damage = |world: &mut HostWorld| world.set(ship, Health((frame / 500) as u8)).unwrap();
        game.frame(
            |guest| guest.replication.set_input(player, &controls),
            fly,
            damage,
        );
    }
    assert!(
        game.host.last_tick().0 > 10_000 && game.host.world().get::<Body>(ship) != Some(at(0.0))
    );
    assert_eq!(game.guests[0].replication.prediction_stats().corrections, 0);
}

#[test]
fn a_stall_costs_one_correction() {
    let (mut game, ship) = pilot(ReplicationConfig::default(), 100, 0.0);
    (0..30).for_each(|_| game.frame(thrust(10), fly, |_| {}));
    game.guests[0].stalled = true;
    (0..60).for_each(|_| game.frame(thrust(10), fly, |_| {}));
    // As a session does after a second of silence.
    game.host.notify(HostChange::PlayerAway(game.player(0)));
    (0..60).for_each(|_| game.frame(thrust(10), fly, |_| {}));
    game.guests[0].stalled = false;
    let mut path = Vec::new();
    for _ in 0..120 {
        game.frame(thrust(-10), fly, |_| {});
        path.push(
            game.guests[0]
                .replication
                .view()
                .get::<Body>(ship)
                .unwrap()
                .position[0],
        );
    }
    let stats = game.guests[0].replication.prediction_stats();
    assert!(
        stats.corrections <= 1 && stats.replayed_ticks <= 20,
        "{stats:?}"
    );
    assert!(
        path[60..]
            .windows(3)
            .all(|p| (p[2] - 2.0 * p[1] + p[0]).abs() < 0.05),
        "{path:?}"
    );
}

#[test]
fn a_correction_fades_instead_of_jumping() {
    let (mut game, ship) = pilot(ReplicationConfig::default(), 100, 0.0);
    game.world()
        .modify(ship, |body: &mut Body| body.position[0] += 4.0)
        .unwrap();
    let path: Vec<_> = (0..90)
        .map(|_| {
            (
                game.frame(thrust(0), fly, |_| {}),
                game.guests[0]
                    .replication
                    .view()
                    .get::<Body>(ship)
                    .unwrap()
                    .position[0],
            )
                .1
        })
        .collect();
    assert!(
        path.windows(2)
            .all(|step| (0.0..1.0).contains(&(step[1] - step[0])))
            && path[89] == 4.0,
        "{path:?}"
    );
    assert_eq!(game.guests[0].replication.prediction_stats().corrections, 1);
}

#[test]
fn a_predicted_shot_is_matched_or_withdrawn() {
    for accepted in [true, false] {
        let (mut game, _) = pilot(ReplicationConfig::default(), 200, 0.0);
        let (player, mut counts) = (game.player(0), Vec::new());
        let shoot = |world: &mut World| {
            fly(world);
            // Only the host has the secret.
            if world.input::<Controls>(player).fire
                && (accepted || world.iter::<Seed>().next().is_none())
            {
                world
                    .spawn_for(
                        player,
                        (
                            Bullet,
                            Body {
                                velocity: [50.0, 0.0, 0.0],
                                ..at(0.0)
                            },
                        ),
                    )
                    .unwrap();
            }
        };
        game.world().spawn(Seed(1)).unwrap();
        for frame in 0..60 {
            game.frame(
                |guest| {
                    guest.replication.set_input(
                        player,
                        &Controls {
                            fire: frame == 0,
                            ..Controls::default()
                        },
                    )
                },
                shoot,
                |_| {},
            );
            counts.push(game.guests[0].replication.view().iter::<Bullet>().count());
        }
        assert_eq!(counts[1], 1, "it shows at once");
        assert!(
            if accepted {
                counts[1..].iter().all(|&count| count == 1)
            } else {
                counts[1..].is_sorted_by(|a, b| a >= b)
            },
            "{counts:?}"
        );
        let ids = |view: crate::world::view::View<'_>| view.iter::<Bullet>().collect::<Vec<_>>();
        assert_eq!(
            ids(game.guests[0].replication.view()),
            ids(game.host.latest())
        );
        assert_eq!(
            game.guests[0].replication.prediction_stats().corrections,
            u64::from(!accepted)
        );
    }
}

/// The share of shots that hit a target of 1 m radius, crossing at 30 m/s, when aimed dead-on.
fn hit_rate(max_rewind: Duration) -> f32 {
    let (mut game, ship) = pilot(
        ReplicationConfig {
            max_rewind,
            ..ReplicationConfig::default()
        },
        200,
        0.1,
    );
    let player = game.player(0);
    let target = game
        .world()
        .spawn(Body {
            position: [0.0, -1500.0, 0.0],
            velocity: [0.0, 30.0, 0.0],
        })
        .unwrap();
    let (mut aimed, mut shots, mut hits) = (0.0, 0, 0);
    for frame in 0..6000 {
        let fire = (120..5900).contains(&frame) && frame % 19 == 0;
        // The ship slides sideways to line up with the target as it is drawn.
        let aim = |guest: &mut Guest| {
            let drawn = guest
                .replication
                .view()
                .get::<Body>(target)
                .filter(|_| fire)
                .map_or(aimed, |body| body.position[1]);
            guest.replication.set_input(
                player,
                &Controls {
                    thrust: 0,
                    fire,
                    look: drawn - std::mem::replace(&mut aimed, drawn),
                },
            );
        };
        game.frame(aim, fly, |world| {
            if world.input::<Controls>(player).fire {
                let seen = world.as_seen_by(player);
                let [muzzle, centre] =
                    [ship, target].map(|id| seen.get::<Body>(id).unwrap().position[1]);
                hits += u32::from((muzzle - centre).abs() <= 1.0);
            }
        });
        shots += u32::from(fire);
    }
    hits as f32 / shots as f32
}

#[test]
fn shots_aimed_dead_on_hit_only_with_lag_compensation() {
    let (with, without) = (
        hit_rate(ReplicationConfig::default().max_rewind),
        hit_rate(Duration::ZERO),
    );
    assert!(
        with >= 0.95 && without < 0.1,
        "{with} with, {without} without"
    );
}
