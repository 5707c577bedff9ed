//! What is sent does not depend on threads, and is counted and capped as documented.

use super::harness::{Dice, Game};
use super::types::*;
use crate::link::Budget;
use crate::replication::ReplicationConfig;
use crate::schema::protocol::Interest;

/// A busy game on uneven links.
fn brawl(config: ReplicationConfig, guests: usize) -> Game {
    let mut game = Game::with(
        &protocol().interest(Interest::by(|body: &Body| body.position).radius(500.0, 600.0)),
        config,
        guests,
    );
    let mut dice = Dice(8);
    for (index, guest) in game.guests.iter_mut().enumerate() {
        guest.link(30 * index as u64, 0.05);
        (guest.down.capture, guest.down.bytes) = (Some(Vec::new()), 0);
    }
    for index in 0..400 {
        let body = Body {
            velocity: [dice.unit() as f32 * 50.0; 3],
            ..at(dice.unit() as f32 * 400.0)
        };
        let glider = Glider {
            position: [0.0; 3],
            velocity: [0.0; 3],
            rotation: [0.0, 0.0, 0.0, 1.0],
            dial: 0.0,
        };
        let (id, owner) = (
            game.world().spawn((body, glider)).unwrap(),
            game.guests.get(index).map(|guest| guest.player),
        );
        game.world().set_owner(id, owner).unwrap();
    }
    game.rule(150, |world| {
        fly(world);
        for (id, glider) in world.simulated::<Glider>() {
            world
                .set(
                    id,
                    Glider {
                        dial: glider.dial + dice.unit() as f32 * 0.05,
                        ..glider
                    },
                )
                .unwrap();
        }
    });
    game
}

#[test]
fn threads_give_the_same_bytes() {
    let captures = |threads| {
        brawl(
            ReplicationConfig {
                threads,
                ..ReplicationConfig::default()
            },
            5,
        )
        .guests
        .into_iter()
        .map(|guest| guest.down.capture)
        .collect::<Vec<_>>()
    };
    assert!(captures(1) == captures(3));
}

#[test]
fn bytes_are_attributed_to_fields() {
    let game = brawl(ReplicationConfig::default(), 3);
    let (components, sent) = (
        game.host.component_bytes(),
        game.guests
            .iter()
            .map(|guest| guest.down.bytes as u64)
            .sum::<u64>(),
    );
    let total: u64 = components.iter().map(|component| component.bytes).sum();
    assert!(total < sent && total > sent / 2, "{total} of {sent}");
    let busy = components.iter().flat_map(|c| {
        c.fields
            .iter()
            .filter(|field| field.1 > sent / 10)
            .map(|field| format!("{}.{}", c.name, field.0))
    });
    assert_eq!(busy.collect::<Vec<_>>(), ["Body.position", "Glider.dial"]);
}

#[test]
fn a_cap_on_the_uplink_holds_and_is_shared_evenly() {
    let game = brawl(
        ReplicationConfig {
            uplink: Some(40_000),
            ..ReplicationConfig::default()
        },
        4,
    );
    let bytes: Vec<_> = game.guests.iter().map(|guest| guest.down.bytes).collect();
    assert!(
        (130_000..=205_000).contains(&bytes.iter().sum::<usize>()),
        "{bytes:?}"
    );
    assert!(
        bytes.iter().max().unwrap() * 2 < bytes.iter().min().unwrap() * 3,
        "{bytes:?}"
    );
}

/// The bytes for 50 fast bodies in 100 ticks, whose physics takes these steps of 1/120 s in turn.
fn bytes_when_stepping(steps: &[u8]) -> usize {
    let mut game = Game::new(&protocol(), 1);
    let velocity = [120.0, -90.0, 60.0];
    let spawn = |_| {
        game.world()
            .spawn(Body {
                velocity,
                ..at(0.0)
            })
            .unwrap()
    };
    let ids: Vec<_> = (0..50).map(spawn).collect();
    game.run(5);
    game.guests[0].down.bytes = 0;
    let mut seconds = 0.0;
    for &steps in steps.iter().cycle().take(100) {
        seconds += f32::from(steps) / 120.0;
        let position = velocity.map(|speed| speed * seconds);
        let body = Body { position, velocity };
        game.rule(1, |world| {
            ids.iter().for_each(|&id| world.set(id, body).unwrap())
        });
        let view = game.guests[0].replication.latest();
        assert_eq!(view.get::<Body>(ids[49]), game.host.world().get(ids[49]));
    }
    game.guests[0].down.bytes
}

#[test]
fn physics_that_steps_at_its_own_pace_costs_a_few_bits_more() {
    let (even, uneven) = (
        bytes_when_stepping(&[4]),
        bytes_when_stepping(&[3, 5, 2, 6]),
    );
    // Without slips each change would take three differences of 6 or 7 bits.
    let extra_bits = (uneven - even) * 8 / (50 * 100);
    assert!(extra_bits <= 7, "{extra_bits}");
}

#[test]
fn a_baseline_that_is_no_longer_kept_costs_a_creation_and_then_history_grows() {
    // With no input there is no rewind, so the host starts with the least history.
    let plain = crate::schema::protocol::Protocol::new("plain").component::<Body>();
    let mut game = Game::new(&plain, 0);
    game.link.budget = crate::link::Budget::fixed(3_000);
    game.join();
    let velocity = [30.0, 0.0, 0.0];
    let spawn = |i| {
        game.world()
            .spawn(Body {
                velocity,
                ..at(i as f32)
            })
            .unwrap()
    };
    let ids: Vec<_> = (0..300).map(spawn).collect();
    let step = |game: &mut Game, ticks| {
        game.rule(ticks, |world| {
            (ids.iter()).for_each(|&id| {
                world
                    .modify(id, |body: &mut Body| body.position[0] += 1.0)
                    .unwrap()
            })
        })
    };
    step(&mut game, 200);
    // Creations, of 8 bytes, would reach each body once in 24 ticks.
    let view = game.guests[0].replication.latest();
    let waited = ids
        .iter()
        .map(|&id| view.tick().since(view.tick_of(id).unwrap()));
    assert!(waited.clone().max() <= Some(12), "{:?}", waited.max());
    game.run(30);
    for id in ids {
        let view = game.guests[0].replication.latest();
        assert_eq!(view.get::<Body>(id), game.host.world().get(id));
    }
}

#[test]
fn a_spawn_that_fills_the_budget_is_sent_again_only_if_it_has_speed() {
    let mut game = Game::new(&protocol(), 0);
    game.link.budget = Budget::fixed(30_000);
    game.join();
    game.run(10);
    let speed = |index: usize| if index.is_multiple_of(10) { 5.0 } else { 0.0 };
    let body = |index| Body {
        velocity: [0.0, speed(index), 0.0],
        ..at(index as f32)
    };
    let ids = Vec::from_iter((0..2000).map(|index| game.world().spawn(body(index)).unwrap()));
    let mut first_rows = vec![None; ids.len()];
    for _ in 0..100 {
        game.run(1);
        let view = game.guests[0].replication.latest();
        for (first, &id) in first_rows.iter_mut().zip(&ids) {
            *first = first.or(view.tick_of(id));
        }
    }
    assert!(first_rows.iter().all(Option::is_some));
    let view = game.guests[0].replication.latest();
    let resent = Vec::from_iter((0..2000).filter(|&it| view.tick_of(ids[it]) != first_rows[it]));
    assert!(
        !resent.is_empty() && resent.iter().all(|&it| speed(it) > 0.0),
        "{resent:?}"
    );
}
