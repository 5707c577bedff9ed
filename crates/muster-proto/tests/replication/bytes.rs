//! What is sent does not depend on threads, and is counted and capped as documented.

use muster::protocol::Interest;
use muster::sync::SyncConfig;

use crate::harness::{Dice, Game};
use crate::types::*;

/// A busy game on uneven links.
fn brawl(config: SyncConfig, guests: usize) -> Game {
    let mut game = Game::with(
        &protocol().interest(Interest::by(|body: &Body| body.position).radius(500.0, 600.0)),
        config,
        guests,
    );
    let mut dice = Dice(8);
    for (index, guest) in game.guests.iter_mut().enumerate() {
        guest.link(30 * index as u64, 0.05);
        (guest.down.tape, guest.down.bytes) = (Some(Vec::new()), 0);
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
    let tapes = |threads| {
        brawl(
            SyncConfig {
                threads,
                ..SyncConfig::default()
            },
            5,
        )
        .guests
        .into_iter()
        .map(|guest| guest.down.tape)
        .collect::<Vec<_>>()
    };
    assert!(tapes(1) == tapes(3));
}

#[test]
fn bytes_are_attributed_to_fields() {
    let game = brawl(SyncConfig::default(), 3);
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
        SyncConfig {
            uplink: Some(40_000),
            ..SyncConfig::default()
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
