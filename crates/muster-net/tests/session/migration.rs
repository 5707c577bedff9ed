//! An heir takes over from a host that crashes or leaves.

use muster::{Error, Event, Phase, PlayerKey, Refusal, Settings, Start, Status, To};

use crate::game::{Chat, Clock, Secret, Stick, chat};
use crate::table::{Peer, Table, lossy, named, seconds};

pub fn migrating(settings: Settings) -> Settings {
    settings.migration(true)
}

fn clock(table: &Table, peer: Peer) -> u32 {
    table[peer].latest().value::<Clock>().unwrap().0
}

#[test]
fn after_a_crash_the_first_heir_hosts_the_same_world() {
    let mut table = Table::new();
    let [host, bob, cy, di] = table.gather(migrating);
    table[cy].set_input(Stick(1));
    table.run(1.0);
    table[cy].set_input(Stick(0));
    table.run(1.0);
    let (ships, before) = (table.ships(host), clock(&table, host));
    assert_eq!(
        table[bob].latest().iter::<Secret>().count(),
        0,
        "an heir's own view is a guest's"
    );
    table.crash(host);

    assert!(table.until(3.3, |table| table[bob].is_host()) >= 2.9);
    assert!((before - 3..=before + 1).contains(&clock(&table, bob)));
    assert_eq!(table.until_united(0.5, &[bob, cy, di]), bob);
    table.run(1.0);
    for peer in [bob, cy, di] {
        assert_eq!(table.comings_and_goings(peer), ["away Ada", "host Bob"]);
        assert_eq!(table.ships(peer), ships);
    }
    for &(ship, owner, _) in &ships {
        assert_eq!(
            table.as_host(bob).get(ship),
            Some(Secret(owner.unwrap().number() * 7))
        );
    }
    table[di].set_input(Stick(1));
    table.until(1.0, |table| table.ships(cy)[3].2 > 0);
}

#[test]
fn it_holds_three_times_in_a_row_and_then_a_newcomer_finds_the_game() {
    for (seed, loss, limit) in [
        (0, 0.0, 4.5),
        (1, 0.1, 12.0),
        (2, 0.1, 12.0),
        (3, 0.1, 12.0),
    ] {
        let mut table = Table::with(seed, lossy(loss));
        table.listings = true;
        let mut alive = table.gather::<5>(migrating).to_vec();
        let (ships, mut host) = (table.ships(alive[0]), alive[0]);
        for _ in 0..3 {
            table.crash(host);
            alive.retain(|&peer| peer != host);
            host = table.until_united(limit, &alive);
            table.run(0.5 + 10.0 * loss);
        }
        let newcomer = table.quick(named("Flo"));
        table.until(5.0, |table| table.ships(newcomer).len() == 6);
        assert!(
            ships
                .iter()
                .all(|ship| table.ships(newcomer).contains(ship))
        );
        assert_eq!(table[newcomer].roster().epoch().0, 3);
    }
}

#[test]
fn each_new_host_can_die_the_moment_that_it_is_named() {
    let mut table = Table::new();
    let mut alive = table.gather::<5>(migrating).to_vec();
    let ships = table.ships(alive[0]);
    for _ in 0..3 {
        table.crash(alive.remove(0));
        let heir = table[alive[0]].player();
        table.until(5.0, |table| {
            alive
                .iter()
                .all(|&peer| table[peer].roster().host() == heir)
        });
    }
    table.run(1.0);
    assert_eq!(table.ships(alive[1]), ships);
}

#[test]
fn a_host_that_leaves_hands_over_at_once_and_loses_nothing() {
    let mut table = Table::new();
    let [host, bob, cy] = table.gather(migrating);
    table[bob].set_input(Stick(1));
    table.run(1.0);
    table
        .as_host(host)
        .send(To::Everyone, &chat("your turn"))
        .unwrap();
    let (mut ships, last) = (table.ships(host), clock(&table, host));
    table[host].leave();
    table.pause(bob);
    table.until(0.5, |table| {
        table[bob].update();
        table[bob].is_host()
    });
    ships.remove(0);
    assert_eq!(clock(&table, bob), last);
    assert_eq!(
        table
            .as_host(bob)
            .get::<crate::game::Ship>(ships[0].0)
            .unwrap()
            .x,
        ships[0].2
    );

    table.resume(bob);
    table.until_united(0.5, &[bob, cy]);
    assert_eq!(table.until_closed(host), None);
    table.run(0.2);
    for peer in [bob, cy] {
        assert_eq!(
            table.comings_and_goings(peer),
            ["left Ada: Quit", "host Bob"]
        );
        assert_eq!(table.read::<Chat>(peer), [chat("your turn")]);
        assert_eq!(table.ships(peer).len(), 2);
    }
}

#[test]
fn a_host_that_leaves_while_its_heir_is_paused_does_not_end_the_game() {
    let mut table = Table::new();
    let [host, heir, cy] = table.gather(|settings| migrating(settings).heirs(1));
    table.pause(heir);
    table.run(2.0);
    let last = clock(&table, host);
    table[host].leave();
    table.until_united(1.0, &[cy]);
    assert!(clock(&table, cy) >= last);
    table.run(8.0);
    table.resume(heir);
    assert_eq!(table.until_united(8.0, &[heir, cy]), cy);
    assert_eq!(table.names(cy), ["Bob", "Cy"]);
}

#[test]
fn hosts_can_leave_one_after_another_through_loss() {
    for seed in 0..10 {
        let mut table = Table::with(seed, lossy(0.1));
        let mut alive = table.gather::<4>(migrating).to_vec();
        let mut host = alive[0];
        while alive.len() > 1 {
            table.run(2.0);
            table[host].leave();
            alive.retain(|&peer| peer != host);
            host = table.until_united(5.0, &alive);
        }
        assert_eq!(table.names(host).len(), 1);
    }
}

#[test]
fn a_new_host_is_told_before_its_first_tick() {
    let mut table = Table::new();
    let [host, heir] = table.gather(migrating);
    table.crash(host);
    table.pause(heir);
    let mut told = false;
    table.until(5.0, |table| {
        table[heir].update();
        while let Some(event) = table[heir].next_event() {
            told |= event == Event::Hosting;
        }
        std::iter::from_fn(|| {
            table[heir]
                .next_tick()
                .map(|mut tick| tick.as_host().is_some())
        })
        .any(|hosted| hosted)
    });
    assert!(told);
}

#[test]
fn an_heir_keeps_the_password_bans_reservations_and_lobby() {
    let mut table = Table::new();
    let friend = PlayerKey::of_secret(&[9; 32]);
    let host = table.host(
        migrating(named("Ada"))
            .password("pass")
            .max_players(4)
            .reserve(friend)
            .lobby(Start::Anyone)
            .property("map", "moon"),
    );
    let heir = table.join(host, migrating(named("Bob")).password("pass"));
    let cheat = || named("Eve").password("pass").secret([5; 32]);
    let eve = table.join(host, cheat());
    let player = table.player(eve);
    table.as_host(host).ban(player, "cheating").unwrap();
    table.run(1.0);
    table.crash(host);
    table.until_united(4.0, &[heir]);

    assert_eq!(
        (
            table[heir].phase(),
            table[heir].roster().properties().text("map")
        ),
        (Phase::Lobby, Some("moon"))
    );
    assert_eq!(
        table.turned_away(heir, named("Cy")),
        Refusal::WrongPassword.into()
    );
    assert_eq!(
        table.turned_away(heir, cheat()),
        Refusal::Banned {
            reason: "cheating".into()
        }
        .into()
    );
    let cy = table.join(heir, named("Cy").password("pass"));
    assert!(table.player(cy) > player);
    assert_eq!(
        table.turned_away(heir, named("Di").password("pass")),
        Refusal::Full.into()
    );
    table.join(heir, named("Flo").password("pass").secret([9; 32]));
}

#[test]
fn a_crashed_host_comes_back_to_its_seat_as_a_guest() {
    let mut table = Table::new();
    let host = table.host(migrating(named("Ada")).secret([1; 32]));
    let heir = table.join(host, migrating(named("Bob")));
    table.run(1.0);
    let (player, ships) = (table.player(host), table.ships(host));
    table.crash(host);
    table.until_united(4.0, &[heir]);
    table.restart(host, heir, named("Ada").secret([1; 32]));
    table.until_live(host);
    assert_eq!((table.player(host), table.ships(host)), (player, ships));
}

#[test]
fn the_host_and_the_first_heir_die_together() {
    let mut table = Table::new();
    let [host, first, second, di, eve] = table.gather(migrating);
    table.crash(host);
    table.crash(first);
    assert_eq!(table.until_united(5.0, &[second, di, eve]), second);
    table.run(4.0);
    assert_eq!(
        table.comings_and_goings(di),
        ["away Ada", "host Cy", "away Bob"]
    );
}

#[test]
fn without_a_majority_an_heir_waits_ten_seconds() {
    let mut table = Table::new();
    let [host, first, second] = table.gather(migrating);
    table.crash(host);
    table.crash(first);
    assert!(table.until(10.5, |table| table[second].is_host()) > 9.9);
}

#[test]
fn the_host_dies_while_a_guest_is_loading() {
    let mut table = Table::new();
    let [host, heir] = table.gather(migrating);
    let loader = table.knock(host, migrating(named("Cy")).manual_loading(true));
    table.run(0.5);
    let player = table.player(loader);
    table.crash(host);
    table.until(4.0, |table| {
        table[loader].roster().host() == table[heir].player()
    });
    assert_eq!(table[loader].status(), Status::Loading);
    table[loader].finish_loading();
    table.until(1.0, |table| {
        table[loader].latest().owned_by(player).count() == 1
    });
}

#[test]
fn only_guests_that_offer_and_that_the_game_allows_are_heirs() {
    let mut table = Table::new();
    let host = table.host(migrating(named("Ada")).heir_rule(|player| player.name() != "Cy"));
    let guests = [named("Bob"), migrating(named("Cy")), migrating(named("Di"))]
        .map(|settings| table.join(host, settings));
    table.run(1.0);
    table.crash(host);
    assert_eq!(table.until_united(4.0, &guests), guests[2]);
}

#[test]
fn a_dedicated_server_never_migrates() {
    let mut table = Table::new();
    let server = table.host(migrating(Settings::new()));
    let guest = table.join(server, migrating(named("Bob")));
    table.pause(server);
    table.run(30.0);
    assert_eq!(table[guest].status(), Status::HostAway);
    table.resume(server);
    table.until_live(guest);
    table[server].leave();
    assert_eq!(table.until_closed(guest), Some(Error::HostLeft));
}

#[test]
fn guests_wait_out_a_block_that_was_announced_and_no_longer() {
    let mut table = Table::new();
    let peers @ [host, heir, _] = table.gather(migrating);
    for (silence, then_hosts) in [(19.0, host), (24.0, heir)] {
        table.as_host(host).announce_block(seconds(20.0));
        table.pause(host);
        table.run(silence);
        assert_eq!(table[heir].is_host(), then_hosts == heir);
        table.resume(host);
        assert_eq!(table.until_united(8.0, &peers), then_hosts);
    }
}

#[test]
fn a_guest_that_sleeps_through_every_heir_it_knew_finds_the_host_in_the_listings() {
    let mut table = Table::new();
    table.listings = true;
    let [host, bob, cy, di, sleeper] = table.gather(|settings| migrating(settings).heirs(1));
    let player = table.player(sleeper);
    table.pause(sleeper);
    for (dead, alive) in [(host, &[bob, cy, di][..]), (bob, &[cy, di])] {
        table.run(2.0);
        table.crash(dead);
        table.until_united(5.0, alive);
    }
    table.resume(sleeper);
    table.until_united(8.0, &[cy, di, sleeper]);
    assert_eq!(table.player(sleeper), player);
}

#[test]
fn a_host_lost_before_its_last_heir_is_replaced_is_waited_for_and_then_reported() {
    for (gap, survives) in [(4.0, false), (6.0, true)] {
        let mut table = Table::new();
        let hold = seconds(30.0);
        let [host, heir, cy] = table.gather(|it| migrating(it).heirs(1).seat_hold(hold));
        table.crash(heir);
        table.run(gap);
        table.crash(host);
        table.run(29.0);
        assert_eq!(table[cy].is_host(), survives);
        if !survives {
            assert_eq!(table[cy].status(), Status::HostAway);
            assert_eq!(table.until_closed(cy), Some(Error::HostLost));
        }
    }
}

#[test]
fn a_short_hold_on_seats_leaves_an_heir_the_time_to_take_over() {
    // With Cy gone too, Bob has no majority and must wait longest.
    for cy_stays in [true, false] {
        let mut table = Table::new();
        let [host, bob, cy] = table.gather(|it| migrating(it).seat_hold(seconds(2.0)));
        table.crash(host);
        if !cy_stays {
            table.crash(cy);
        }
        let left = if cy_stays { &[bob, cy][..] } else { &[bob] };
        assert_eq!(table.until_united(11.0, left), bob);
    }
}

#[test]
fn a_guest_that_reaches_a_new_host_as_it_leaves_is_told_of_that_host() {
    let mut table = Table::new();
    let [host, bob, cy, di] = table.gather(migrating);
    table.partition(&[di]);
    table.crash(host);
    table.until_united(12.0, &[bob, cy]);
    // Bob stays for a second, because his heir does not acknowledge his last tick.
    table.pause(cy);
    table[bob].leave();
    table.network.heal();
    table.run(0.9);
    let mut story = table.comings_and_goings(di);
    story.retain(|it| it.contains("Bob"));
    assert_eq!(story, ["host Bob", "left Bob: Quit"]);
}

#[test]
fn a_guest_whose_new_host_dies_while_seating_it_afresh_finds_the_next() {
    let mut caught = 0;
    for seed in 0..12 {
        let mut table = Table::with(seed, lossy(0.0));
        let [host, bob, cy] = table.gather(migrating);
        // The heirs never learn of Di, so to them she is a newcomer.
        table.partition(&[bob, cy]);
        let di = table.join(host, named("Di"));
        table.crash(host);
        table.until(12.0, |table| table[bob].is_host());
        table.run(1.0);
        table.network.heal();
        table.network.set_conditions(lossy(0.4));
        table.until(30.0, |table| {
            table[di].status() == Status::Connecting
                || table[di].roster().host() == table[bob].player()
        });
        caught += usize::from(table[di].status() == Status::Connecting);
        table.crash(bob);
        table.network.set_conditions(lossy(0.0));
        assert_eq!(table.until_united(30.0, &[cy, di]), cy);
    }
    assert!(caught > 0, "no roster came later than its welcome");
}

#[test]
fn a_guest_is_an_heir_only_once_it_is_named_and_fed() {
    let mut table = Table::new();
    let host = table.host(migrating(named("Ada")).heirs(1));
    let bob = table.knock(host, migrating(named("Bob")));
    table.until(2.0, |table| table[bob].is_heir());
    let cy = table.join(host, migrating(named("Cy")));
    table.run(1.0);
    assert!(!table[host].is_heir() && !table[cy].is_heir());
    table.crash(host);
    table.until(12.0, |table| table[cy].is_heir());
    assert!(table[bob].is_host() && !table[bob].is_heir());
}

#[test]
fn a_new_host_does_not_seat_a_leaver_who_once_called_it() {
    let mut table = Table::new();
    let [host, bob, cy, di] = table.gather(migrating);
    // Cy loses the host and calls the heirs. Bob never hears it hang up.
    table.network.cut(table.machine(host), table.machine(cy));
    table.run(3.6);
    table.network.heal();
    table.network.cut(table.machine(bob), table.machine(cy));
    table.until_live(cy);
    table[cy].leave();
    table.run(1.5);
    table[host].leave();
    assert_eq!(table.until_united(2.0, &[bob, di]), bob);
    assert_eq!(table.names(bob), ["Bob", "Di"]);
}

#[test]
fn messages_that_waited_for_a_late_follower_are_not_overtaken() {
    let mut table = Table::new();
    let [host, bob, cy, di] = table.gather(migrating);
    table.network.cut(table.machine(bob), table.machine(cy));
    table[host].leave();
    table.until_united(2.0, &[bob, di]);
    let lines = Vec::from_iter((0..150).map(|number| chat(&number.to_string())));
    for (step, line) in lines.iter().enumerate() {
        table[di].send(To::Everyone, line).unwrap();
        table.step();
        if step == 10 {
            table.network.heal();
        }
    }
    table.run(1.0);
    assert_eq!(table.read::<Chat>(cy), lines);
}
