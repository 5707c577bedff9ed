//! Hosts that start again from a save, players who start again, and who is let back in.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use muster::{
    Error, Event, Phase, PlayerId, PlayerKey, Refusal, Save, Session, Settings, Start, Status,
};

use crate::game::{Clock, Label};
use crate::migration::migrating;
use crate::table::{Peer, Table, named};

/// A player whose key follows from its initial.
fn known(name: &str) -> Settings {
    named(name).secret([name.as_bytes()[0]; 32])
}

fn server() -> Settings {
    Settings::new().secret([1; 32])
}

fn save(table: &Table, host: Peer) -> Save {
    Save::from_bytes(table[host].save().unwrap().as_bytes()).unwrap()
}

/// Crashes a host, and starts it again on the same machine from what it held.
fn restart(table: &mut Table, host: Peer, settings: Settings) {
    let save = save(table, host);
    table.crash(host);
    table.launch(host, settings.world(save), Session::host);
}

fn owned(table: &mut Table, host: Peer, player: PlayerId) -> usize {
    table.as_host(host).owned_by(player).count()
}

fn is_declined(error: &Error) -> bool {
    matches!(error, Error::Refused(Refusal::Declined { .. }))
}

#[test]
fn one_of_a_party_whom_a_save_lacks_joins_the_team_of_those_whom_it_has() {
    let mut table = Table::new();
    let host = table.host(server().teams(2));
    let mate = |name| known(name).party("pair", 2);
    let solo = table.join(host, known("Solo"));
    let [bob, cy] = ["Bob", "Cy"].map(|name| table.knock(host, mate(name)));
    table.run(1.0);
    let team = table.seat(host, bob).team();
    assert_eq!(team, Some(muster::Team(1)));
    table[cy].leave();
    table.until_closed(cy);
    let without_cy = save(&table, host);
    let cy = table.join(host, mate("Cy"));

    // Cy is back first, while every team is empty.
    table.pause(bob);
    table.crash(solo);
    table.crash(host);
    let settings = server().teams(2).world(without_cy);
    table.launch(host, settings, Session::host);
    let seats = |table: &Table| table[host].roster().seats_taken();
    table.until(20.0, |table| seats(table) == 1);
    table.resume(bob);
    table.until(20.0, |table| seats(table) == 2);
    table.run(1.0);
    assert_eq!([bob, cy].map(|it| table.seat(host, it).team()), [team; 2]);
}

#[test]
fn a_saved_player_keeps_its_entities_for_good_and_takes_no_seat() {
    let mut table = Table::new();
    let settings = |name| {
        migrating(known(name))
            .max_players(2)
            .late_join(false)
            .lobby(Start::Host)
    };
    let host = table.host(settings("Ada"));
    let bob = table.join(host, known("Bob"));
    table.run(0.5);
    let player = table.player(bob);
    table.crash(bob);
    restart(&mut table, host, settings("Ada"));
    assert!(!table[host].roster().get(player).unwrap().has_seat());
    let cy = table.join(host, settings("Cy"));
    assert_eq!(table[cy].roster().seats_taken(), 2);
    assert_eq!(table.turned_away(host, known("Bob")), Refusal::Full.into());

    table.frame *= 6;
    table.run(20.0 * 60.0);
    table.frame /= 6;
    table[host].leave();
    table.until_united(2.0, &[cy]);
    restart(&mut table, cy, settings("Cy"));
    table.as_host(cy).start();
    assert_eq!(owned(&mut table, cy, player), 1);
    let bob = table.join(cy, known("Bob"));
    assert_eq!(table.player(bob), player);
    assert!(table.seat(cy, bob).has_seat() && !table.seat(cy, bob).is_away());
}

#[test]
fn a_kick_releases_a_saved_players_entities() {
    let mut table = Table::new();
    let [host, bob] = table.gather(|settings| settings);
    let player = table.player(bob);
    restart(&mut table, host, named("Ada"));
    table.as_host(host).kick(player, "").unwrap();
    assert_eq!(
        (owned(&mut table, host, player), table.names(host)),
        (0, vec!["Ada"])
    );
}

#[test]
fn guests_resume_by_themselves_when_a_server_restarts_and_its_invite_and_code_still_work() {
    let mut table = Table::new();
    table.listings = true;
    let host = table.host(server().lobby(Start::Host));
    let bob = table.join(host, named("Bob"));
    table.as_host(host).start();
    table.run(1.0);
    let (invite, code) = (
        table[host].invite().unwrap(),
        table[host].join_code().unwrap(),
    );
    let (player, ships, save) = (table.player(bob), table.ships(bob), save(&table, host));
    let unsaved = table.as_host(host).spawn(Label("too late".into())).unwrap();
    table.run(1.0);
    table.crash(host);
    table.run(20.0);
    table.launch(host, server().lobby(Start::Host).world(save), Session::host);

    table.until_live(bob);
    table.run(0.5);
    assert_eq!((table.player(bob), table.ships(bob)), (player, ships));
    assert_eq!(table[bob].phase(), Phase::Playing);
    assert!(!table[bob].latest().contains(unsaved));
    for guest in [
        table.dial(invite, named("Cy")),
        table.dial(code, named("Di")),
    ] {
        table.until_live(guest);
    }
}

#[test]
fn a_save_hosted_by_someone_else_is_another_session() {
    let mut table = Table::new();
    let host = table.host(server());
    let copy = table.host(known("Ada").world(save(&table, host)));
    assert_ne!(table[copy].join_code(), table[host].join_code());
}

#[test]
fn a_host_that_restarts_from_an_old_save_joins_the_heir_that_played_on() {
    let mut table = Table::new();
    let host = table.host(migrating(known("Ada")));
    table.run(1.0);
    let old = save(&table, host);
    let bob = table.join(host, migrating(named("Bob")));
    table.run(10.0);
    table.crash(host);
    table.run(10.0);
    let Clock(played) = table[bob].latest().value().unwrap();
    table.launch(host, migrating(known("Ada")).world(old), Session::host);
    assert_eq!(table.until_united(12.0, &[host, bob]), bob);
    assert!(table[host].latest().value::<Clock>().unwrap().0 > played);
}

#[test]
fn a_host_and_its_heir_that_both_crash_and_restart_find_each_other() {
    let mut table = Table::new();
    let host = table.host(migrating(known("Ada")));
    let bob = table.join(host, migrating(known("Bob")));
    table.run(1.0);
    let old = save(&table, host);
    table.crash(host);
    table.run(30.0);
    restart(&mut table, bob, migrating(known("Bob")));
    table.launch(host, migrating(known("Ada")).world(old), Session::host);
    assert_eq!(table.until_united(12.0, &[host, bob]), bob);
}

#[test]
fn a_restarted_heir_gives_out_no_id_that_another_heir_has() {
    let mut table = Table::new();
    let [host, bob, cy] = table.gather(migrating);
    table.partition(&[cy]);
    table.crash(host);
    table.until(15.0, |table| table[bob].is_host() && table[cy].is_host());
    restart(&mut table, bob, migrating(named("Bob")));
    let [bobs, cys] = [bob, cy].map(|peer| {
        let spawn = |_| table.as_host(peer).spawn(Label("new".into())).unwrap();
        Vec::from_iter((0..10).map(spawn))
    });
    assert!(bobs.iter().all(|id| !cys.contains(id)), "{bobs:?} {cys:?}");
}

#[test]
fn players_who_parted_by_a_hand_over_each_go_on_with_their_own_save() {
    let mut table = Table::new();
    let host = table.host(migrating(known("Ada")));
    let bob = table.join(host, migrating(known("Bob")));
    table.run(1.0);
    let adas = save(&table, host);
    table[host].leave();
    table.run(30.0);
    restart(&mut table, bob, migrating(known("Bob")));
    table.launch(host, migrating(known("Ada")).world(adas), Session::host);
    table.run(30.0);
    assert!(table[host].is_host() && table[bob].is_host());
}

#[test]
fn the_heir_of_a_restarted_host_joins_an_heir_that_it_has_never_met() {
    let mut table = Table::new();
    let host = table.host(migrating(known("Ada")));
    let bob = table.join(host, migrating(named("Bob")));
    let old = save(&table, host);
    table.run(1.0);
    table.partition(&[bob]);
    table.crash(host);
    table.run(60.0);
    assert!(table[bob].is_host());
    table.launch(host, migrating(known("Ada")).world(old), Session::host);
    let cy = table.join(host, migrating(named("Cy")));
    table.run(1.0);
    table.pause(host);
    table.until(15.0, |table| table[cy].is_host());
    table.run(10.0);
    table.resume(host);
    assert_eq!(table.until_united(10.0, &[host, cy]), cy);
    table.network.heal();
    assert_eq!(table.until_united(20.0, &[host, bob, cy]), bob);
}

#[test]
fn an_heir_keeps_its_copy_from_a_host_that_is_back_at_once_with_an_old_save() {
    let mut table = Table::new();
    let host = table.host(migrating(known("Ada")));
    let [bob, cy] = [migrating(named("Bob")), named("Cy")].map(|it| table.join(host, it));
    let old = save(&table, host);
    table.run(60.0);
    let trophy = table.as_host(host).spawn(Label("won".into())).unwrap();
    table.run(0.2);
    table.crash(host);
    table.launch(host, migrating(known("Ada")).world(old), Session::host);
    assert_eq!(table.until_united(20.0, &[host, bob, cy]), bob);
    assert!(table[host].latest().contains(trophy));
}

#[test]
fn saved_and_waiting_players_must_pass_a_new_password_and_rule() {
    let mut table = Table::new();
    let host = table.host(server().password("old"));
    let bob = table.join(host, known("Bob").password("old"));
    table.run(0.5);
    let player = table.player(bob);
    restart(
        &mut table,
        host,
        server().password("new").admission(|_| Err("closed".into())),
    );
    assert_eq!(table.until_closed(bob), Some(Refusal::WrongPassword.into()));
    assert!(is_declined(
        &table.turned_away(host, known("Bob").password("new"))
    ));
    assert_eq!(owned(&mut table, host, player), 1);
}

#[test]
fn a_program_that_starts_again_is_admitted_anew_and_one_that_paused_is_not() {
    let mut table = Table::new();
    let closed = Arc::new(AtomicBool::new(false));
    let is_closed = closed.clone();
    let host = table.host(server().password("pass").admission(move |applicant| {
        match is_closed.load(Ordering::Relaxed) {
            true => Err(format!("returning: {}", applicant.is_returning)),
            false => Ok(()),
        }
    }));
    let bob = table.join(host, known("Bob").password("pass"));
    closed.store(true, Ordering::Relaxed);
    let reason = "returning: true".into();
    let refusal = table.turned_away(host, known("Bob").password("pass"));
    assert_eq!(refusal, Refusal::Declined { reason }.into());
    table.pause(bob);
    table.run(15.0);
    table.resume(bob);
    table.until(5.0, |table| !table.seat(host, bob).is_away());
}

#[test]
fn bans_and_reservations_outlast_a_restart() {
    let mut table = Table::new();
    let host = table.host(server());
    let eve = table.join(host, known("Eve"));
    let player = table.player(eve);
    table.as_host(host).ban(player, "cheating").unwrap();
    let friend = PlayerKey::of_secret(&[b'F'; 32]);
    table.as_host(host).reserve(friend).unwrap();
    restart(&mut table, host, Settings::new().max_players(1));
    let reason = "cheating".into();
    assert_eq!(
        table.turned_away(host, known("Eve")),
        Refusal::Banned { reason }.into()
    );
    assert_eq!(table.turned_away(host, known("Cy")), Refusal::Full.into());
    table.join(host, known("Flo"));
}

#[test]
fn a_host_that_lacks_the_password_of_a_save_admits_only_its_players() {
    let mut table = Table::new();
    let host = table.host(server().password("pass"));
    let bob = table.join(host, known("Bob").password("pass"));
    for _ in 0..2 {
        restart(&mut table, host, server());
        assert_eq!(
            table.turned_away(host, named("Eve")),
            Refusal::WrongPassword.into()
        );
        assert!(is_declined(
            &table.turned_away(host, named("Eve").password("guess"))
        ));
        table.until(5.0, |table| !table.seat(host, bob).is_away());
    }
    let save = save(&table, host);
    for settings in [
        server().password("").world(save.clone()),
        server().world(save.without_privacy()),
    ] {
        let open = table.host(settings);
        table.join(open, named("Cy"));
    }
}

#[test]
fn an_heir_or_a_restarted_host_that_lacks_the_admission_rule_admits_no_stranger() {
    let mut table = Table::new();
    let host = table.host(migrating(known("Ada")).admission(|_| Ok(())));
    let bob = table.join(host, migrating(known("Bob")));
    table.run(1.0);
    table.crash(host);
    table.until_united(4.0, &[bob]);
    assert!(is_declined(&table.turned_away(bob, named("Eve"))));
    restart(&mut table, bob, known("Bob"));
    assert!(is_declined(&table.turned_away(bob, named("Eve"))));
    table.join(bob, known("Ada"));
}

#[test]
fn a_game_that_is_not_announced_stays_so_under_an_heir_and_after_a_restart() {
    let is_found = |table: &mut Table| {
        let stranger = table.quick(named("Eve").announced(false));
        table.until_live(stranger);
        !table[stranger].is_host()
    };
    let mut table = Table::new();
    table.listings = true;
    let host = table.host(migrating(named("Ada")).announced(false));
    let bob = table.join(host, migrating(named("Bob")).announced(true));
    table[host].leave();
    table.until_united(2.0, &[bob]);
    assert!(!is_found(&mut table));
    restart(&mut table, bob, named("Bob"));
    assert!(!is_found(&mut table));
    restart(&mut table, bob, named("Bob").announced(true));
    assert!(is_found(&mut table));
}

#[test]
fn those_who_are_back_keep_their_entities_when_a_machine_returns_with_other_players() {
    let mut table = Table::new();
    let host = table.host(named("Ada").max_players(3));
    let bob = table.join(host, known("Bob").player("Kid"));
    table.run(0.5);
    let [parent, kid] = table[bob].local_players().try_into().unwrap();
    let ship = table.as_host(host).owned_by(kid).next().unwrap();
    let machine = || Settings::new().secret([b'B'; 32]);

    let crowd = machine().player("Bob").player("Kid").player("Tot");
    assert_eq!(table.turned_away(host, crowd), Refusal::Full.into());
    assert_eq!(table.names(host), ["Ada", "Bob", "Kid"]);
    table.restart(bob, host, machine().player("Kid"));
    table.until_live(bob);
    assert_eq!(table[bob].local_players(), [kid]);
    assert_eq!(owned(&mut table, host, parent), 0);
    table.restart(bob, host, machine().player("Tot").player("Kid"));
    table.until_live(bob);
    assert_eq!(table[bob].local_players()[1], kid);
    assert_eq!(table[bob].latest().owner(ship), Some(kid));
}

#[test]
fn a_save_keeps_the_local_players_that_its_host_and_guests_come_without() {
    let mut table = Table::new();
    let pairs = || (known("Ada").player("Al"), known("Bob").player("Kid"));
    let host = table.host(pairs().0);
    let bob = table.join(host, pairs().1);
    table.run(0.5);
    let ships = table.ships(host);
    table.crash(bob);
    for (first, second) in [(known("Ada"), known("Bob")), pairs()] {
        restart(&mut table, host, first);
        table.restart(bob, host, second);
        table.until_live(bob);
        table.run(0.5);
        assert_eq!(table.ships(bob), ships);
        table.crash(bob);
    }
    assert_eq!(table[host].roster().seats_taken(), 4);
}

#[test]
fn a_save_made_after_leaving_still_has_the_hosts_players() {
    let mut table = Table::new();
    let [host, _] = table.gather(migrating);
    let ships = table.ships(host);
    table[host].leave();
    table.until_closed(host);
    let again = table.host(named("Ada").world(save(&table, host)));
    table.run(0.2);
    assert_eq!(table[again].status(), Status::Live);
    assert_eq!(table.ships(again), ships);
    assert!(
        !table
            .events(again)
            .iter()
            .any(|it| matches!(it, Event::Left { .. }))
    );
}

#[test]
fn an_heir_from_before_a_restart_is_found_after_the_restarted_host_has_left() {
    let mut table = Table::new();
    let settings = || migrating(known("Ada")).heirs(1);
    let host = table.host(settings());
    let [bob, cy] = ["Bob", "Cy"].map(|name| table.join(host, migrating(known(name))));
    table.run(1.0);
    table.partition(&[bob]);
    restart(&mut table, host, settings());
    table.until(10.0, |table| table[cy].is_heir());
    table[host].leave();
    table.until(20.0, |table| table[bob].is_host() && table[cy].is_host());
    table.network.heal();
    table.until_united(15.0, &[bob, cy]);
}
