//! Pauses, outages, new addresses and restarts, none of which costs a seat.

use muster::discovery::{Discovery, Listing};
use muster::transport::Time;
use muster::{Error, Event, Refusal, Session, Status, To};

use crate::game::{Chat, Clock, Stick, chat};
use crate::table::{Peer, Table, named, seconds};

/// Has `peer` take `hitch` seconds over one frame in every `period` until `done`, for at most
/// `limit` seconds, and returns how long that took.
#[track_caller]
fn hitch_until(
    table: &mut Table,
    peer: Peer,
    (hitch, period): (f64, f64),
    limit: f64,
    done: impl Fn(&Table) -> bool,
) -> f64 {
    let (start, mut ran) = (table.network.elapsed().as_secs_f64(), 0.0);
    table.until(limit, |table| {
        let now = table.network.elapsed().as_secs_f64() - start;
        if now % period < hitch && now - ran < hitch {
            table.pause(peer);
        } else {
            table.resume(peer);
            ran = now;
        }
        done(table)
    })
}

#[test]
fn a_host_that_keeps_hitching_finds_a_crashed_guest_away_and_then_gone() {
    for (hitches, slack) in [
        ((1.1, 3.0), 4.0),
        ((1.1, 1.1), 8.0),
        ((2.5, 4.0), 8.0),
        ((4.0, 6.0), 45.0),
    ] {
        let mut table = Table::new();
        let [host, guest, other] = table.gather(|settings| settings.seat_hold(seconds(20.0)));
        table.crash(guest);
        let took = hitch_until(&mut table, host, hitches, 20.0 + slack, |table| {
            table.names(host) == ["Ada", "Cy"]
        });
        assert!(took > 19.5, "{hitches:?}");
        assert_eq!(
            table.comings_and_goings(host),
            ["away Bob", "left Bob: TimedOut"]
        );
        table.resume(host);
        table.until_united(3.0, &[host, other]);
    }
}

#[test]
fn a_guest_that_keeps_hitching_finds_a_crashed_host_away_and_then_gone() {
    let mut table = Table::new();
    let [host, guest] = table.gather(|settings| settings.seat_hold(seconds(20.0)));
    table.crash(host);
    let took = hitch_until(&mut table, guest, (1.1, 3.0), 24.0, |table| {
        table[guest].error() == Some(&Error::HostLost)
    });
    assert!(took > 19.5);
    assert_eq!(table.comings_and_goings(guest), ["away Ada"]);
}

#[test]
fn an_heir_that_keeps_hitching_takes_over() {
    let mut table = Table::new();
    let [host, heir] = table.gather(|settings| settings.migration(true));
    table.crash(host);
    hitch_until(&mut table, heir, (1.1, 3.0), 8.0, |table| {
        table[heir].is_host()
    });
}

#[test]
fn a_stop_among_hitches_costs_nobody_a_seat() {
    let mut table = Table::new();
    let [host, guest] = table.gather(|settings| settings.seat_hold(seconds(5.0)));
    for gap in [1.1, 1.1, 1.1, 1.1, 600.0, 600.0, 1.1] {
        table.network.advance(seconds(gap));
        table.run(1.9);
    }
    table.until_united(3.0, &[host, guest]);
    assert_eq!(table.comings_and_goings(host), [""; 0]);
}

#[test]
fn a_guest_stopped_for_ten_minutes_has_the_same_seat_and_misses_no_message() {
    let mut table = Table::new();
    let peers @ [host, guest, other] = table.gather(|settings| settings);
    table[guest].set_input(Stick(1));
    table.run(1.0);
    table.pause(guest);
    assert!(table.until(1.2, |table| table.seat(other, guest).is_away()) >= 1.0);
    let ships = table.ships(host);
    table
        .as_host(host)
        .send(To::Everyone, &chat("still there?"))
        .unwrap();
    table.frame = seconds(0.1);
    table.run(600.0);
    assert_eq!(
        table.ships(host),
        ships,
        "an away player's input is neutral"
    );

    table[guest].set_input(Stick(0));
    table.resume(guest);
    table.run(3.0);
    for peer in peers {
        assert_eq!(
            table.comings_and_goings(peer),
            ["away Bob", "back Bob"],
            "{peer:?}"
        );
        assert_eq!(table.ships(peer), ships);
    }
    assert_eq!(table.read::<Chat>(guest), [chat("still there?")]);
}

#[test]
fn a_host_stopped_for_ten_minutes_goes_on_where_it_was() {
    let mut table = Table::new();
    let [host, bob, cy] = table.gather(|settings| settings.seat_hold(seconds(700.0)));
    let (ships, clock) = (
        table.ships(host),
        table[host].latest().value::<Clock>().unwrap().0,
    );
    table.pause(host);
    table.frame = seconds(0.1);
    table.run(600.0);
    assert_eq!(table[bob].status(), Status::HostAway);
    table[bob].send(To::Everyone, &chat("hello?")).unwrap();

    table.frame = seconds(1.0 / 60.0);
    table.resume(host);
    table.run(5.0);
    assert_eq!(table.comings_and_goings(host), [""; 0]);
    for guest in [bob, cy] {
        assert_eq!(table.comings_and_goings(guest), ["away Ada", "back Ada"]);
        assert_eq!(
            (table[guest].status(), table.ships(guest)),
            (Status::Live, ships.clone())
        );
        assert_eq!(table.read::<Chat>(guest), [chat("hello?")]);
    }
    assert!(
        table.longest_burst(host) <= 2,
        "{} ticks at once",
        table.longest_burst(host)
    );
    assert!(table[bob].latest().value::<Clock>().unwrap().0 - clock <= 152);
}

#[test]
fn a_host_that_was_replaced_while_it_was_stopped_is_not_told_that_its_guests_were_away() {
    for (seed, stop) in (0..12).zip([3.5, 5.0, 20.0, 90.0].into_iter().cycle()) {
        let mut table = Table::with(seed, crate::table::lossy(0.05 * (seed % 3) as f64));
        let peers @ [host, bob, cy] = table.gather(|settings| settings.migration(true));
        table.until(5.0, |table| table[bob].is_heir() && table[cy].is_heir());
        table.pause(host);
        table.until(8.0, |table| table[bob].is_host() || table[cy].is_host());
        table.run(stop - 3.0);
        table.resume(host);
        let heir = table.until_united(15.0, &peers);
        let name = table.seat(heir, heir).name().to_owned();
        assert_eq!(
            table.comings_and_goings(host),
            [format!("host {name}")],
            "seed {seed}"
        );
    }
}

#[test]
fn a_host_that_was_stopped_is_still_told_of_a_guest_that_crashed_meanwhile() {
    let mut table = Table::new();
    let [host, guest] = table.gather(|settings| settings.migration(true));
    table.pause(host);
    table.crash(guest);
    table.run(20.0);
    table.resume(host);
    table.run(8.1);
    assert_eq!(table.comings_and_goings(host), ["away Bob"]);
}

#[test]
fn a_guest_can_tell_how_long_its_host_has_been_silent() {
    let mut table = Table::new();
    let peers @ [host, guest] = table.gather(|settings| settings);
    assert_eq!(table[guest].host_silence(), None);
    table.pause(host);
    table.run(30.5);
    assert_eq!(table[guest].host_silence().unwrap().as_secs(), 30);
    table.resume(host);
    table.until_united(3.0, &peers);
    assert_eq!(peers.map(|it| table[it].host_silence()), [None; 2]);
}

#[test]
fn a_host_does_not_count_its_own_stop_against_a_seat() {
    let mut table = Table::new();
    let [host, guest] = table.gather(|settings| settings.seat_hold(seconds(20.0)));
    table.pause(host);
    table.pause(guest);
    table.network.advance(seconds(3600.0));
    table.resume(host);
    table.run(10.0);
    table.resume(guest);
    assert_eq!(table.until_united(3.0, &[host, guest]), host);
}

#[test]
fn a_guest_whose_address_changes_keeps_its_seat_and_nobody_else_can_take_it() {
    let mut table = Table::new();
    let [host, guest] = table.gather(|settings| settings.max_players(2));
    let (player, ships) = (table.player(guest), table.ships(host));
    table.pause(guest);
    table.machine(guest).change_address();
    table.run(2.0);
    assert_eq!(table.turned_away(host, named("Bob")), Refusal::Full.into());
    table.resume(guest);
    table.run(2.0);
    table.machine(guest).rebind();
    table.run(2.0);
    assert_eq!(table.comings_and_goings(host), ["away Bob", "back Bob"]);
    assert_eq!((table.player(guest), table.ships(guest)), (player, ships));
    assert!(!table.events(guest).contains(&Event::MessagesLost));
}

#[test]
fn a_process_that_restarts_with_the_same_key_gets_its_seat_and_ship_back() {
    let mut table = Table::new();
    let host = table.host(named("Ada").password("pass").max_players(2));
    let guest = table.join(host, named("Bob").password("pass").secret([2; 32]));
    table.run(0.5);
    let (player, ships) = (table.player(guest), table.ships(host));
    table.crash(guest);
    table.run(20.0);
    table.restart(guest, host, named("Bob").secret([2; 32]));
    table.until_live(guest);
    assert_eq!((table.player(guest), table.ships(guest)), (player, ships));
    table[guest].set_input(Stick(1));
    table.until(1.0, |table| table.ships(host)[1].2 > 0);
}

#[test]
fn a_late_hello_from_a_process_that_died_does_not_take_the_seat_from_its_successor() {
    let mut table = Table::new();
    let host = table.host(named("Ada"));
    table
        .network
        .intercept(|_| muster_sim::Verdict::Delay(seconds(1.0)));
    let guest = table.knock(host, named("Bob").secret([2; 32]));
    table.until(1.0, |table| {
        table.machine(guest).traffic().datagrams_sent > 0
    });
    table.crash(guest);
    table.network.intercept(|_| muster_sim::Verdict::Pass);
    table.restart(guest, host, named("Bob").secret([2; 32]));
    assert!(table.until(1.0, |table| table[guest].status() == Status::Live) < 0.8);
    table.run(3.0);
    assert_eq!(
        (table[guest].error(), table.names(host)),
        (None, vec!["Ada", "Bob"])
    );
}

#[test]
fn a_seat_is_held_only_for_as_long_as_the_game_says() {
    let mut table = Table::new();
    let [host, guest] = table.gather(|settings| settings.seat_hold(seconds(20.0)));
    table.pause(guest);
    assert!(table.until(21.0, |table| table.names(host) == ["Ada"]) > 19.5);
    assert_eq!(
        table.comings_and_goings(host),
        ["away Bob", "left Bob: TimedOut"]
    );
    table.run(30.0);
    table.resume(guest);
    assert_eq!(table.until_closed(guest), Some(Error::SeatLost));

    let guest = table.join(host, named("Cy"));
    table.crash(host);
    assert!(table.until(21.0, |table| table[guest].error() == Some(&Error::HostLost)) > 19.5);
}

#[test]
fn a_newcomer_to_a_full_game_takes_a_seat_only_after_it_has_been_away_for_30_seconds() {
    let mut table = Table::new();
    let [host, guest] = table.gather(|settings| settings.max_players(2).replace_away(true));
    table.pause(guest);
    table.run(28.0);
    assert_eq!(table.turned_away(host, named("Cy")), Refusal::Full.into());
    table.run(3.0);
    table.join(host, named("Cy"));
    assert_eq!(
        table.comings_and_goings(host),
        ["away Bob", "left Bob: Replaced", "joined Cy"]
    );
    table.resume(guest);
    assert_eq!(table.until_closed(guest), Some(Error::SeatLost));
}

#[test]
fn guests_stop_waiting_when_another_process_has_their_hosts_address() {
    let mut table = Table::new();
    let [host, guest] = table.gather(|settings| settings);
    table.launch(host, named("Ada"), Session::host);
    assert_eq!(table.until_closed(guest), Some(Error::HostLost));
    assert_eq!(table.names(host), ["Ada"]);
}

#[test]
fn guests_find_a_host_whose_address_changed_in_the_listings() {
    let mut table = Table::new();
    table.listings = true;
    let peers @ [host, guest] = table.gather(|settings| settings);
    table.machine(host).change_address();
    table.run(2.0);
    assert_eq!(table.until_united(8.0, &peers), host);
    assert_eq!(table.comings_and_goings(guest), ["away Ada", "back Ada"]);
}

#[test]
fn a_guest_that_waits_for_its_host_backs_off_and_still_finds_it_soon() {
    for has_crashed in [true, false] {
        let mut table = Table::new();
        let peers @ [host, guest] = table.gather(|settings| settings);
        let sent_in_20_s = |table: &mut Table| {
            let before = table[guest].stats().bytes_sent;
            table.run(20.0);
            table[guest].stats().bytes_sent - before
        };
        let in_play = sent_in_20_s(&mut table);
        match has_crashed {
            true => table.crash(host),
            false => table.partition(&[host]),
        }
        table.run(20.0);
        let waiting = sent_in_20_s(&mut table);
        assert!(waiting < in_play / 2, "{waiting} against {in_play}");
        if !has_crashed {
            table.network.heal();
            table.until_united(1.0, &peers);
        }
    }
}

#[test]
fn a_host_that_returns_at_a_new_address_after_a_long_wait_is_found_soon() {
    let mut table = Table::new();
    table.listings = true;
    let peers @ [host, _] = table.gather(|settings| settings);
    table.pause(host);
    table.run(61.5);
    table.machine(host).change_address();
    table.resume(host);
    table.until_united(3.0, &peers);
}

#[test]
fn a_guest_that_has_lost_its_host_takes_no_seat_from_one_that_lacks_the_password() {
    let mut table = Table::new();
    table.listings = true;
    let [host, heir, guest] = table.gather(|settings| settings.password("pass").migration(true));
    let eve = table.host(named("Eve").password("guess"));
    let mut forged = Listing::new("", 0, table[host].roster().session());
    forged.addresses = vec![table.machine(eve).address()];
    let mut forger = table.network.machine().discovery();
    forger.announce(Some(&forged));
    table.partition(&[host, heir]);
    table.until(9.0, |table| {
        forger.update(Time::ZERO).unwrap();
        table[eve].stats().bytes_received > 0
    });
    table.run(2.0);
    assert_eq!(table[guest].status(), Status::HostAway);
    table.network.heal();
    assert_eq!(table.until_united(3.0, &[host, heir, guest]), host);
}
