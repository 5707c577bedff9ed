//! Joining the best game there is, or hosting one.

use muster::discovery::Filter;
use muster::{Settings, Status};

use crate::table::{Table, lossy, named};

fn table(seed: u64, loss: f64) -> Table {
    let mut table = Table::with(seed, lossy(loss));
    table.listings = true;
    table
}

#[test]
fn it_hosts_when_there_is_no_game_and_joins_when_there_is() {
    let mut table = table(1, 0.0);
    let first = table.quick(named("Ada"));
    assert_eq!(table[first].status(), Status::Searching);
    table.until_united(2.0, &[first]);
    let second = table.quick(Settings::new());
    assert_eq!(table.until_united(2.0, &[first, second]), first);
}

#[test]
fn copies_that_start_together_end_up_in_one_game() {
    for seed in 0..30 {
        let mut table = table(seed, 0.05 * (seed % 2) as f64);
        let mut start = |index| {
            table.run(0.02 * (seed % 5 * index) as f64);
            table.quick(named("Ada").migration(seed % 3 == 0))
        };
        let peers: Vec<_> = (0..2 + seed % 7).map(&mut start).collect();
        let host = table.until_united(5.0, &peers);
        table.run(12.0);
        assert_eq!(table.until_united(0.0, &peers), host);
        for &peer in &peers {
            assert_eq!(
                (table.names(peer).len(), table.ships(peer).len()),
                (peers.len(), peers.len()),
                "seed {seed}"
            );
        }
    }
}

#[test]
fn it_picks_the_fullest_game_that_it_can_join() {
    let mut table = table(1, 0.0);
    let on_the_moon = |settings: Settings| settings.property("map", "moon");
    table.gather::<3>(|settings| on_the_moon(settings).max_players(3));
    table.gather::<3>(|settings| on_the_moon(settings).password("private"));
    table.gather::<3>(|settings| settings.property("map", "mars"));
    table.gather::<1>(on_the_moon);
    let [best, _] = table.gather(on_the_moon);
    let player = table.quick(named("Eve").filter(Filter::new().property("map", "moon")));
    assert_eq!(table.until_united(3.0, &[best, player]), best);
}

#[test]
fn it_moves_on_from_a_game_that_refuses_it_or_is_out_of_reach() {
    let mut table = table(1, 0.0);
    table.host(named("Ada").admission(|_| Err("no".into())));
    let player = table.quick(named("Bob"));
    table.until_united(5.0, &[player]);
    assert!(
        !table
            .events(player)
            .iter()
            .any(|event| matches!(event, muster::Event::Closed(_)))
    );
}

#[test]
fn a_game_that_is_under_way_is_not_given_up() {
    let mut table = table(1, 0.0);
    let player = table.quick(named("Ada"));
    table.run(15.0);
    table.gather::<3>(|settings| settings);
    table.run(5.0);
    assert!(table[player].is_host());
}

#[test]
fn leaving_while_it_searches_ends_the_search() {
    let mut table = table(1, 0.0);
    let player = table.quick(named("Ada"));
    table[player].leave();
    table.run(3.0);
    assert_eq!(table[player].status(), Status::Closed);
}
