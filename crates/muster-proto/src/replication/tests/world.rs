//! Spawns, changes and despawns reach guests, whatever is lost.

use super::harness::Game;
use super::types::*;
use crate::base::ids::TickNumber;
use crate::replication::ReplicationConfig;
use crate::session::event::Event;
use crate::session::sync::{GuestSync, HostChange, HostSync};
use crate::world::WorldError;
use crate::world::changes::Change::{Changed, Despawned, Spawned, Values};

#[test]
fn a_late_joiner_has_a_lists_items_once_each() {
    let mut game = Game::new(&protocol(), 1);
    let id = game.world().spawn(Cargo(vec![])).unwrap();
    for item in [1, 2, 3] {
        game.rule(1, |world| {
            world
                .modify(id, |cargo: &mut Cargo| cargo.0.push(item))
                .unwrap()
        });
    }
    game.rule(1, |world| {
        world
            .modify(id, |cargo: &mut Cargo| _ = cargo.0.remove(1))
            .unwrap()
    });
    game.join();
    game.run(4);
    for guest in &game.guests {
        assert_eq!(guest.replication.latest().get(id), Some(Cargo(vec![1, 3])));
    }
}

#[test]
fn a_reference_resolves_only_to_its_own_entity() {
    let mut game = Game::with(
        &protocol(),
        ReplicationConfig {
            max_entities: 2,
            ..ReplicationConfig::default()
        },
        1,
    );
    game.guests[0].link(200, 0.0);
    let old = game.world().spawn(Health(1)).unwrap();
    let turret = game.world().spawn(Aim(old)).unwrap();
    game.run(10);
    game.world().despawn(old);
    let ship = game.world().spawn(Health(2)).unwrap();
    game.lose(0, 1);
    game.world().set(turret, Aim(ship)).unwrap();
    let mut seen = Vec::new();
    for _ in 0..40 {
        game.run(1);
        let view = game.guests[0].replication.latest();
        seen.extend(
            view.get::<Aim>(turret)
                .filter(|aim| aim.0 == ship)
                .map(|aim| view.get::<Health>(aim.0)),
        );
    }
    seen.dedup();
    assert_eq!(seen, [None, Some(Health(2))]);
}

#[test]
fn a_lost_last_move_is_sent_again() {
    let mut game = Game::new(&protocol(), 1);
    let id = game.world().spawn(at(1.0)).unwrap();
    game.run(3);
    game.world().set(id, at(2.0)).unwrap();
    game.lose(0, 1);
    assert_eq!(game.guests[0].replication.latest().get(id), Some(at(1.0)));
    game.run(3);
    assert_eq!(game.guests[0].replication.latest().get(id), Some(at(2.0)));
}

#[test]
fn a_value_that_returns_between_acks_is_sent() {
    let mut game = Game::new(&protocol(), 1);
    let id = game.world().spawn(Health(10)).unwrap();
    game.run(3);
    game.guests[0].up.loss = 1.0;
    game.rule(1, |world| world.set(id, Health(7)).unwrap());
    assert_eq!(game.guests[0].replication.latest().get(id), Some(Health(7)));
    game.rule(1, |world| world.set(id, Health(10)).unwrap());
    assert_eq!(
        game.guests[0].replication.latest().get(id),
        Some(Health(10))
    );
}

#[test]
fn a_slot_reused_at_once_survives_old_packets() {
    let mut game = Game::with(
        &protocol(),
        ReplicationConfig {
            max_entities: 1,
            ..ReplicationConfig::default()
        },
        1,
    );
    game.guests[0].down.capture = Some(Vec::new());
    let old = game.world().spawn((Health(1), at(1.0))).unwrap();
    game.run(2);
    game.rule(1, |world| world.set(old, Health(2)).unwrap());
    game.guests[0].changes();
    assert_eq!(
        game.world().spawn(Health(0)),
        Err(WorldError::TooManyEntities(1))
    );
    game.world().despawn(old);
    let new = game.world().spawn(Health(9)).unwrap();
    assert_eq!(
        new.to_bits() as u32,
        old.to_bits() as u32,
        "the slot is the same"
    );
    game.run(4);
    let (now, guest) = (game.now, &mut game.guests[0]);
    let capture = guest.down.capture.take().unwrap();
    assert!(capture.iter().chain(&capture).all(|datagram| {
        guest
            .link
            .receive(datagram, now, &mut guest.replication)
            .is_err()
    }));
    assert_eq!(guest.changes(), [Despawned(old), Spawned(new)]);
    assert_eq!(
        guest.replication.latest().iter().collect::<Vec<_>>(),
        [(new, (Health(9), None::<Body>))]
    );
}

#[test]
fn an_entity_that_was_never_sent_costs_nothing() {
    let bytes = |bullets: bool| {
        let mut game = Game::new(&protocol().send_rate(10), 1);
        game.rule(30, |world| {
            world
                .iter::<Bullet>()
                .collect::<Vec<_>>()
                .into_iter()
                .for_each(|(id, _)| _ = world.despawn(id));
            if bullets && world.tick().0 % 3 == 1 {
                world.spawn((Bullet, at(3.0))).unwrap();
            }
        });
        assert_eq!(game.guests[0].changes(), []);
        game.guests[0].down.bytes
    };
    assert_eq!(bytes(true), bytes(false));
}

#[test]
fn an_unacknowledged_spawn_comes_with_its_despawn_or_not_at_all() {
    for lost in [false, true] {
        let mut game = Game::new(&protocol(), 1);
        game.guests[0].link(200, 0.0);
        let id = game.world().spawn(Bullet).unwrap();
        if lost {
            game.lose(0, 1)
        } else {
            game.run(1)
        }
        game.world().despawn(id);
        let changes: Vec<_> = (0..30)
            .flat_map(|_| (game.run(1), game.guests[0].changes()).1)
            .collect();
        assert_eq!(
            changes,
            if lost {
                vec![]
            } else {
                vec![Spawned(id), Despawned(id)]
            }
        );
    }
}

#[test]
fn a_component_removed_and_inserted_within_a_round_trip_has_its_new_value() {
    for lost in 0..3 {
        let mut game = Game::new(&protocol(), 1);
        game.guests[0].link(200, 0.0);
        let id = game.world().spawn((Health(1), Cargo(vec![1]))).unwrap();
        game.run(10);
        game.world().remove::<Cargo>(id).unwrap();
        if lost == 1 {
            game.lose(0, 1)
        } else {
            game.run(1)
        }
        game.world().set(id, Cargo(vec![2])).unwrap();
        if lost == 2 {
            game.lose(0, 1)
        } else {
            game.run(1)
        }
        game.run(20);
        assert_eq!(
            game.guests[0].replication.latest().get(id),
            Some((Health(1), Cargo(vec![2])))
        );
    }
}

#[test]
fn wild_numbers_are_clamped_and_named() {
    let mut game = Game::new(&protocol(), 1);
    let wild = Body {
        position: [f32::NAN, f32::INFINITY, -1e9],
        velocity: [1.0, 2.0, 3.0],
    };
    let id = game
        .world()
        .spawn((wild, Facing([0.0; 4]), Health(5)))
        .unwrap();
    game.run(2);
    let tame = Body {
        position: [0.0, 4096.0 - 1.0 / 64.0, -4096.0],
        ..wild
    };
    assert_eq!(
        game.guests[0].replication.latest().get(id),
        Some((tame, Facing([0.0, 0.0, 0.0, 1.0]), Health(5)))
    );
    assert_eq!(
        game.registry.clamps().counts(),
        [("Body.position", 3), ("Facing.0", 1)]
    );
}

#[test]
fn nothing_happens_at_a_wrap_and_a_long_rest_ends() {
    let first_tick = TickNumber(u64::from(u32::MAX) - 40);
    let mut game = Game::with(
        &protocol(),
        ReplicationConfig {
            first_tick,
            ..ReplicationConfig::default()
        },
        1,
    );
    let resting = game.world().spawn(at(1.0)).unwrap();
    let moving = game
        .world()
        .spawn(Body {
            velocity: [30.0; 3],
            ..at(0.0)
        })
        .unwrap();
    for _ in 0..100 {
        game.rule(1, |world| fly(world));
        assert_eq!(
            game.guests[0].replication.latest().get::<Body>(moving),
            game.host.world().get(moving)
        );
    }
    game.run(100_000);
    game.rule(1, |world| world.set(resting, at(2.0)).unwrap());
    assert_eq!(
        game.guests[0].replication.latest().get(resting),
        Some(at(2.0))
    );
}

#[test]
fn a_large_world_arrives_through_loss_while_others_stay_fresh() {
    let mut game = Game::new(&protocol(), 1);
    let ship = game
        .world()
        .spawn(Body {
            velocity: [1.0; 3],
            ..at(0.0)
        })
        .unwrap();
    for index in 0..2000usize {
        let len = if index % 10 == 0 { 48_000 } else { 300 };
        game.world()
            .spawn(Cargo((0..len).map(|i| (i * index) as u8).collect()))
            .unwrap();
    }
    game.run(120);
    game.link.budget = crate::link::Budget::adaptive();
    let joiner = game.join();
    game.guests[joiner].link(60, 0.1);
    let mut progress = vec![0.0];
    while game.guests[joiner].replication.next_event() != Some(Event::Synced) {
        game.rule(1, |world| fly(world));
        assert_eq!(
            game.guests[0].replication.latest().get::<Body>(ship),
            game.host.world().get(ship)
        );
        progress.push(game.guests[joiner].replication.sync_progress());
        assert!(
            progress.len() < 3000,
            "the join is stuck at {:?}",
            progress.last()
        );
    }
    assert!(progress.is_sorted() && progress.iter().any(|share| (0.2..0.8).contains(share)));
    let (view, host) = (game.guests[joiner].replication.latest(), game.host.world());
    assert!(
        host.iter::<Cargo>()
            .map(|(_, cargo)| cargo.0.len())
            .sum::<usize>()
            > 10_000_000
    );
    assert!(
        host.iter::<Cargo>()
            .all(|(id, cargo)| view.get(id) == Some(cargo))
    );
}

#[test]
fn changes_name_their_components_on_guests_and_on_the_host() {
    let mut game = Game::new(&protocol(), 1);
    let id = game.world().spawn((Health(1), at(0.0))).unwrap();
    game.run(1);
    assert_eq!(game.host.changes().collect::<Vec<_>>(), [Spawned(id)]);
    assert_eq!(game.guests[0].changes(), [Spawned(id)]);
    game.rule(3, |world| {
        world
            .modify(id, |health: &mut Health| health.0 += 1)
            .unwrap()
    });
    let changes = game.guests[0].changes();
    assert_eq!(game.host.changes().collect::<Vec<_>>(), changes);
    let ([Changed(changed, set)], view) = (&changes[..], game.guests[0].replication.latest())
    else {
        panic!("{changes:?}")
    };
    assert!(*changed == id && view.changed::<Health>(*set) && !view.changed::<Body>(*set));
}

#[test]
fn a_value_with_a_highest_rate_is_thinned_and_ends_right() {
    let mut game = Game::new(&protocol(), 1);
    let mut updates = 0;
    for count in 0..150 {
        game.rule(1, |world| world.set_value(Clock(count)).unwrap());
        updates += game.guests[0]
            .changes()
            .iter()
            .filter(|change| matches!(change, Values(_)))
            .count();
    }
    assert!(
        (10..=11).contains(&updates),
        "{updates} updates in 5 s at 2 a second"
    );
    game.run(15);
    assert_eq!(
        game.guests[0].replication.latest().value(),
        Some(Clock(149))
    );
    assert!(game.guests[0].replication.latest().is_empty());
}

#[test]
fn a_leavers_entities_go_unless_they_stay() {
    let mut game = Game::new(&protocol(), 2);
    let leaver = game.player(1);
    let [ship, house] =
        [1, 2].map(|health| game.world().spawn_for(leaver, Health(health)).unwrap());
    let door = game.world().spawn_under(house, Health(3)).unwrap();
    game.world().set_stays(house, true).unwrap();
    game.world().set_key(house, 77).unwrap();
    game.run(2);
    game.host.notify(HostChange::PlayerLeft(leaver));
    game.run(2);
    let view = game.guests[0].replication.latest();
    assert!(!view.contains(ship) && view.contains(door) && view.find(77) == Some(house));
    assert_eq!([view.owner(house), view.owner(door)], [None, None]);
    let events: Vec<_> = std::iter::from_fn(|| game.guests[0].replication.next_event()).collect();
    let control = |entity, owner| Event::OwnerChanged { entity, owner };
    assert_eq!(
        events,
        [
            Event::Synced,
            control(ship, Some(leaver)),
            control(house, Some(leaver)),
            control(house, None)
        ]
    );
}

#[test]
fn a_refused_change_names_its_cause_and_changes_nothing() {
    let mut game = Game::new(&protocol(), 0);
    let world = game.world();
    let id = world.spawn(Cargo(vec![1])).unwrap();
    assert!(
        world
            .set(id, Cargo(vec![0; 17 << 20]))
            .unwrap_err()
            .to_string()
            .contains("16 MiB")
    );
    assert!(
        world
            .set(id, Controls::default())
            .unwrap_err()
            .to_string()
            .contains("Protocol::component")
    );
    assert_eq!(world.get(id), Some(Cargo(vec![1])));
    world.despawn(id);
    assert_eq!(world.set(id, Health(1)), Err(WorldError::NoEntity(id)));
}
