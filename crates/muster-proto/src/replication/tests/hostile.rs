//! Payloads that break the rules are counted, and harm nothing.

use super::harness::{Dice, Game};
use super::types::*;
use crate::base::bits::BitWriter;
use crate::session::sync::HostSync;

/// Sends the host a well-formed packet that claims `presses` presses by `tick`.
fn claim(game: &mut Game, tick: u64, presses: u64) {
    let (mut out, guest) = (BitWriter::new(), &mut game.guests[0]);
    guest.link.begin_packet(&mut out, game.now).unwrap();
    // One frame for one player with no lag, in which only the second field differs.
    for (value, bits) in [
        (0b11, 2),
        (tick & 0xffff, 16),
        (0b10, 2),
        (1, 1),
        (0, 1),
        (1, 1),
        (0, 1),
        (1, 1),
        (presses, 8),
        (0, 1),
    ] {
        out.bits(value, bits);
    }
    guest.link.end_packet(&out, game.now);
    game.links.push_datagram(guest.id, out.as_bytes());
    game.update_host();
}

#[test]
fn input_out_of_time_or_too_fast_gains_nothing_and_is_counted() {
    let mut game = Game::new(&protocol(), 1);
    game.run(1000);
    let (player, now, mut presses) = (game.player(0), game.host.world().tick().0, 0);
    claim(&mut game, now + 500, 1);
    claim(&mut game, now - 500, 2);
    game.rule(600, |world| {
        presses += u32::from(world.input::<Controls>(player).fire)
    });
    assert_eq!(
        (
            presses,
            game.host.traffic(game.guests[0].id).rejected_inputs
        ),
        (0, 2)
    );
    // The first claim for a tick is the one that counts.
    for total in (1..=200).rev() {
        claim(&mut game, now + 600, total);
    }
    game.rule(100, |world| {
        presses += u32::from(world.input::<Controls>(player).fire)
    });
    assert_eq!(
        (
            presses,
            game.host.traffic(game.guests[0].id).rejected_inputs
        ),
        (9, 201)
    );
}

#[test]
fn damaged_state_never_panics_a_guest() {
    let mut refused = 0;
    for seed in 0..400 {
        let (mut game, mut dice) = (Game::new(&protocol(), 1), Dice(seed));
        let (player, heir) = (game.player(0), game.guests[0].id);
        game.host.set_heir(heir, true);
        let glider = Glider {
            position: [1.0; 3],
            velocity: [9.0; 3],
            rotation: [0.5; 4],
            dial: 1.0,
        };
        game.guests[0].down.loss = 1.0;
        for tick in 0..30 {
            game.guests[0].down.capture = Some(Vec::new());
            let rules = |world: &mut crate::world::HostWorld| {
                let parent = world
                    .spawn_for(
                        player,
                        (
                            Body {
                                velocity: [5.0; 3],
                                ..at(1.0)
                            },
                            Cargo(vec![tick; 3]),
                        ),
                    )
                    .unwrap();
                world
                    .spawn_under(parent, (glider, Facing([0.1, 0.2, 0.3, 0.9])))
                    .unwrap();
                world.spawn(glider).unwrap();
            };
            game.frame(
                |guest| guest.replication.set_input(player, &Controls::default()),
                fly,
                rules,
            );
            let guest = &mut game.guests[0];
            for mut datagram in guest.down.capture.take().unwrap() {
                let bit = 16 + dice.below(datagram.len() * 8 - 16);
                datagram[bit / 8] ^= u8::from(tick > 3) << (bit % 8);
                refused += usize::from(
                    guest
                        .link
                        .receive(&datagram, game.now, &mut guest.replication)
                        .is_err(),
                );
            }
            guest.changes();
            guest
                .replication
                .view()
                .iter::<(Option<Body>, Option<Glider>, Option<Cargo>, Option<Facing>)>()
                .for_each(drop);
        }
        crate::replication::host::ReplicationHost::inherit(
            &mut game.guests[0].replication,
            &game.host.world().registry,
            game.now,
        );
    }
    assert!(refused > 400);
}
