//! A key names the entity that has it, in whatever order a member hears of its holders.

use muster::{Budget, EntityId};

use crate::game::{Label, Ship};
use crate::table::{Peer, Table, lossy};

/// Too large for a packet, so its news travels slowly and is overtaken.
fn bulky() -> Label {
    noise(3000)
}

/// Text that compression cannot make small.
fn noise(len: usize) -> Label {
    let mut rng = fastrand::Rng::with_seed(len as u64);
    Label((0..len).map(|_| rng.alphanumeric()).collect())
}

fn next_tick(table: &mut Table, host: Peer) {
    let tick = table[host].latest().tick();
    table.until(1.0, |table| table[host].latest().tick() > tick);
}

#[test]
fn a_key_that_moves_on_is_found_though_its_old_holder_arrives_late() {
    let mut table = Table::new();
    let [host, guest] = table.gather(|settings| settings.budget(Budget::fixed(10_000)));
    let slow = table.as_host(host).spawn(bulky()).unwrap();
    let quick = table.as_host(host).spawn(Ship::default()).unwrap();
    table.run(1.0);
    table.as_host(host).set_key(slow, 7).unwrap();
    next_tick(&mut table, host);
    table.as_host(host).set_key(slow, 8).unwrap();
    table.as_host(host).set_key(quick, 7).unwrap();
    for _ in 0..120 {
        table.step();
        for view in [table[guest].latest(), table[guest].view()] {
            assert!(view.key(quick) != Some(7) || view.find(7) == Some(quick));
        }
    }
    let found = [7, 8].map(|key| table[guest].latest().find(key));
    assert_eq!(found, [Some(quick), Some(slow)]);
}

#[test]
fn keys_owners_and_parents_that_keep_moving_end_up_right_on_guests_and_heirs() {
    for seed in 0..4 {
        let mut table = Table::with(seed, lossy(0.15));
        let peers @ [host, heir, other] = table.gather(|settings| settings.migration(true));
        let players = [heir, other].map(|peer| table.player(peer));
        let mut rules = table.as_host(host);
        let ids: Vec<EntityId> = (0..6)
            .map(|n| rules.spawn((n % 2 == 0).then(bulky)).unwrap())
            .collect();
        let mut state = seed;
        let mut below = |limit: usize| {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1);
            (state >> 33) as usize % limit
        };
        for _ in 0..200 {
            let (id, mut rules) = (ids[below(6)], table.as_host(host));
            // A key that is taken and a cycle of parents are refused.
            _ = rules.set_key(id, below(8) as u64);
            _ = rules.set_parent(id, ids.get(below(12)).copied());
            (rules.set_owner(id, players.get(below(3)).copied())).unwrap();
            table.step();
        }
        table.run(8.0);
        let indexes = |table: &Table, peer| {
            let view = table[peer].latest();
            let keys: Vec<_> = (0..8).map(|key| view.find(key)).collect();
            let children: Vec<Vec<_>> = ids.iter().map(|&id| view.children(id).collect()).collect();
            let owned = players.map(|player| view.owned_by(player).collect::<Vec<_>>());
            (keys, children, owned)
        };
        let truth = indexes(&table, host);
        for peer in peers {
            assert_eq!(indexes(&table, peer), truth, "seed {seed}");
        }
        table.crash(host);
        table.until_united(30.0, &[heir, other]);
        for peer in [heir, other] {
            assert_eq!(indexes(&table, peer), truth, "seed {seed}");
        }
    }
}

#[test]
fn an_heir_that_missed_half_of_a_move_gives_the_key_to_one_entity() {
    let mut table = Table::new();
    let [host, heir] = table.gather(|settings| settings.migration(true));
    let slow = table.as_host(host).spawn(bulky()).unwrap();
    let quick = table.as_host(host).spawn(Ship::default()).unwrap();
    table.as_host(host).set_key(slow, 7).unwrap();
    table.run(2.0);
    let mut rules = table.as_host(host);
    rules.set(slow, noise(60_000)).unwrap();
    rules.set_key(slow, 8).unwrap();
    rules.set_key(quick, 7).unwrap();
    table.run(0.1);
    table.crash(host);
    table.until_united(30.0, &[heir]);
    let rules = table.as_host(heir);
    assert!(rules.get(slow) == Some(bulky()), "the change arrived");
    assert_eq!((rules.find(7), rules.key(slow)), (Some(quick), None));
}
