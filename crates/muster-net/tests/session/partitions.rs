//! Two hosts of one session meet, and one stays.

use std::collections::BTreeSet;

use muster::{Error, Event};

use crate::game::{Label, Stick};
use crate::migration::migrating;
use crate::table::{Table, lossy, named, seconds};

#[test]
fn an_heir_that_is_cut_off_hosts_alone_and_then_comes_back() {
    let mut table = Table::new();
    let peers @ [host, heir, cy] = table.gather(migrating);
    let (player, ships) = (table.player(heir), table.ships(host));
    table.partition(&[heir]);
    table.run(20.0);
    assert!(table[heir].is_host());
    table.network.heal();
    assert_eq!(table.until_united(5.0, &peers), host);
    assert_eq!((table.player(heir), table.ships(heir)), (player, ships));
    assert_eq!(table.comings_and_goings(cy), ["away Bob", "back Bob"]);
    assert_eq!(table.comings_and_goings(heir).last().unwrap(), "host Ada");
}

#[test]
fn an_heir_that_hosts_again_gives_out_new_ids() {
    let mut table = Table::new();
    let peers @ [host, heir, _] = table.gather(migrating);
    let ids = ["first", "second"].map(|label| {
        table.partition(&[heir]);
        table.run(20.0);
        let id = table.as_host(heir).spawn(Label(label.into())).unwrap();
        table.network.heal();
        assert_eq!(table.until_united(5.0, &peers), host);
        table.run(10.0);
        id
    });
    assert_ne!(ids[0], ids[1]);
}

#[test]
fn an_heir_that_is_cut_off_from_the_host_alone_does_not_take_over() {
    let mut table = Table::new();
    let peers @ [host, heir, ..] = table.gather::<4>(migrating);
    table.network.cut(table.machine(host), table.machine(heir));
    for _ in 0..30 {
        table.run(1.0);
        assert!(!table[heir].is_host());
    }
    table.network.heal();
    assert_eq!(table.until_united(3.0, &peers), host);
}

#[test]
fn the_larger_side_stays_and_the_other_rejoins_with_its_own_players() {
    for seed in 0..10 {
        let mut table = Table::with(seed, lossy(0.05));
        let peers @ [host, heir, cy, di, eve] = table.gather(migrating);
        let players = peers.map(|peer| table.player(peer));
        table.run(1.0);
        table.partition(&[host, eve]);
        table.until_united(12.0, &[heir, cy, di]);
        table[eve].set_input(Stick(1));
        table.run(3.0);
        table[eve].set_input(Stick(0));
        table.run(1.0);
        let ships = table.ships(heir);
        table.network.heal();
        assert_eq!(table.until_united(8.0, &peers), heir);
        table.run(2.0);
        for (peer, player) in peers.into_iter().zip(players) {
            assert_eq!(
                (table.player(peer), table.ships(peer)),
                (player, ships.clone()),
                "seed {seed}"
            );
        }
    }
}

#[test]
fn an_heir_that_played_on_outlasts_a_host_that_was_stopped() {
    let mut table = Table::new();
    let peers @ [host, heir] = table.gather(migrating);
    table.pause(host);
    table.run(10.0);
    table.resume(host);
    assert_eq!(table.until_united(8.0, &peers), heir);
}

#[test]
fn a_host_that_wakes_does_not_win_with_guests_that_have_gone() {
    for stop in [3.5, 5.0, 40.0] {
        let mut table = Table::new();
        let peers @ [host, heir, _, _] = table.gather(migrating);
        table.pause(host);
        table.run(stop);
        table.resume(host);
        assert_eq!(table.until_united(8.0, &peers), heir);
    }
}

#[test]
fn a_guest_that_dials_a_stopped_host_is_no_witness_that_it_ran() {
    for frames_ahead in 0..12 {
        let mut table = Table::new();
        let peers @ [host, heir, sleeper] = table.gather(migrating);
        table
            .network
            .cut(table.machine(heir), table.machine(sleeper));
        table.pause(host);
        table.pause(sleeper);
        table.run(60.0);
        let trophy = table.as_host(heir).spawn(Label("won".into())).unwrap();
        table.resume(sleeper);
        table.run(2.0 + f64::from(frames_ahead) / 30.0);
        table.resume(host);
        table.run(1.0);
        table.network.heal();
        assert_eq!(table.until_united(20.0, &peers), heir);
        assert!(table[host].latest().contains(trophy));
    }
}

#[test]
fn a_newcomer_to_the_losing_side_is_seated_anew() {
    let mut table = Table::new();
    let [host, bob, cy, di] = table.gather(migrating);
    let latecomer = table.add_machine();
    table.partition(&[host, latecomer]);
    table.restart(latecomer, host, named("Eve"));
    table.until_united(5.0, &[bob, cy, di]);
    table.forget_events();
    table.network.heal();
    assert_eq!(
        table.until_united(8.0, &[host, bob, cy, di, latecomer]),
        bob
    );
    assert!(table.events(latecomer).contains(&Event::Connected));
    assert_eq!(table.names(latecomer), ["Ada", "Bob", "Cy", "Di", "Eve"]);
}

#[test]
fn a_host_that_steps_down_is_told_that_the_entities_of_its_own_side_are_gone() {
    let mut table = Table::new();
    let peers @ [host, heir, _] = table.gather(migrating);
    let mut known = BTreeSet::new();
    let mut follow = |table: &mut Table| {
        table.follow_changes(host, &mut known);
        known.len()
    };
    table.partition(&[host]);
    table
        .as_host(host)
        .spawn(Label("only here".into()))
        .unwrap();
    table.run(6.0);
    assert_eq!(follow(&mut table), 4);
    table.network.heal();
    assert_eq!(table.until_united(8.0, &peers), heir);
    assert_eq!(follow(&mut table), 3);
}

#[test]
fn a_former_host_that_was_banned_meanwhile_stops_hosting() {
    let mut table = Table::new();
    let [host, heir, cy] = table.gather(migrating);
    let ada = table.player(host);
    table.partition(&[host]);
    table.until_united(5.0, &[heir, cy]);
    table.as_host(heir).ban(ada, "gone").unwrap();
    table.network.heal();
    assert!(matches!(
        table.until_closed(host),
        Some(Error::Refused(muster::Refusal::Banned { .. }))
    ));
}

#[test]
fn two_sides_that_have_let_each_others_seats_go_still_merge() {
    let mut table = Table::new();
    let peers @ [host, heir, _, _, eve] =
        table.gather(|settings| migrating(settings).seat_hold(seconds(8.0)));
    table.partition(&[host, eve]);
    table.run(30.0);
    assert_eq!((table.names(host).len(), table.names(heir).len()), (2, 3));
    table.network.heal();
    assert_eq!(table.until_united(8.0, &peers), heir);
}

#[test]
fn two_hosts_that_both_have_new_addresses_meet_through_the_listings() {
    let mut table = Table::new();
    table.listings = true;
    let peers @ [host, _] = table.gather(migrating);
    table.partition(&[host]);
    table.run(6.0);
    for peer in peers {
        table.machine(peer).change_address();
    }
    table.network.heal();
    assert_eq!(table.until_united(8.0, &peers), host);
}

#[test]
fn the_world_that_was_played_on_outlasts_that_of_a_guest_who_slept() {
    for sleep in [0.0, 50.0] {
        let mut table = Table::new();
        let peers @ [host, sleeper] = table.gather(migrating);
        table.partition(&[sleeper]);
        table.pause(sleeper);
        table.run(sleep);
        let trophy = table.as_host(host).spawn(Label("won".into())).unwrap();
        table.resume(sleeper);
        table.until(12.0, |table| table[sleeper].is_host());
        table.run(5.0);
        table.network.heal();
        assert_eq!(table.until_united(8.0, &peers), host);
        assert!(table[sleeper].latest().contains(trophy));
    }
}

#[test]
fn a_guest_that_a_woken_host_has_yet_to_miss_is_no_witness_that_it_ran() {
    for phase in 0..8 {
        let mut table = Table::new();
        let [host, heir] = table.gather(migrating);
        let cy = table.join(host, named("Cy"));
        table.run(5.0);
        // On waking it misses the heir at once, and Cy only after a second.
        table.network.cut(table.machine(host), table.machine(heir));
        table.run(0.9);
        table.pause(host);
        table.machine(host).sleep();
        table.network.heal();
        table.network.cut(table.machine(host), table.machine(cy));
        table.run(60.0 + f64::from(phase) / 4.0);
        let trophy = table.as_host(heir).spawn(Label("won".into())).unwrap();
        table.machine(host).wake();
        table.resume(host);
        table.run(3.0);
        table.network.heal();
        let winner = table.until_united(20.0, &[host, heir, cy]);
        assert_eq!(winner, heir, "phase {phase}");
        assert!(table[host].latest().contains(trophy));
    }
}

#[test]
fn two_hosts_meet_though_all_who_hosted_or_were_heirs_when_they_parted_have_left() {
    let mut table = Table::new();
    let [host, heir, cy, di] = table.gather(|it| migrating(it).heirs(1));
    assert!(table[heir].is_heir());
    table.partition(&[heir, cy]);
    table.run(20.0);
    for leaver in [host, heir] {
        table[leaver].leave();
        table.until_closed(leaver);
    }
    table.run(5.0);
    assert!(table[cy].is_host() && table[di].is_host());
    table.network.heal();
    table.until_united(20.0, &[cy, di]);
}

#[test]
fn two_hosts_meet_though_the_host_died_as_they_parted_and_its_heirs_have_left() {
    let mut table = Table::new();
    let [host, bob, cy, di, eve] = table.gather(|it| migrating(it).heirs(2));
    assert!(table[bob].is_heir() && table[cy].is_heir());
    table.run(1.0);
    table.partition(&[bob, di]);
    table.crash(host);
    table.run(30.0);
    assert!(table[bob].is_host() && table[cy].is_host());
    for leaver in [bob, cy] {
        table[leaver].leave();
        table.until_closed(leaver);
    }
    table.run(5.0);
    assert!(table[di].is_host() && table[eve].is_host());
    table.network.heal();
    table.until_united(20.0, &[di, eve]);
}

#[test]
fn a_long_game_alone_outlasts_a_short_one_of_several_who_slept() {
    let mut table = Table::new();
    let peers @ [host, bob, cy, di] = table.gather(migrating);
    table.partition(&[host]);
    peers[1..].iter().for_each(|&peer| table.pause(peer));
    table.run(120.0);
    peers[1..].iter().for_each(|&peer| table.resume(peer));
    table.until_united(8.0, &[bob, cy, di]);
    table.run(5.0);
    table.network.heal();
    assert_eq!(table.until_united(12.0, &peers), host);
}

#[test]
fn play_counts_though_those_who_played_have_left_and_the_host_is_new() {
    let mut table = Table::new();
    let [host, bob, cy, di, eve] = table.gather(migrating);
    let flo = table.add_machine();
    table.partition(&[bob, cy, di, flo]);
    table.until_united(5.0, &[bob, cy, di]);
    table.run(60.0);
    table.restart(flo, bob, migrating(named("Flo")));
    table.until_live(flo);
    for leaver in [di, cy, bob] {
        table[leaver].leave();
        table.until_closed(leaver);
    }
    table.until_united(3.0, &[flo]);
    table.network.heal();
    assert_eq!(table.until_united(12.0, &[host, eve, flo]), flo);
}

#[test]
fn an_heir_does_not_depose_a_healthy_host_with_a_crowd_of_its_own_making() {
    let mut table = Table::new();
    let peers @ [host, heir, _] = table.gather(migrating);
    let crowd: Vec<_> = (0..10).map(|_| table.add_machine()).collect();
    table.partition(&[&crowd[..], &[heir]].concat());
    table.until(12.0, |table| table[heir].is_host());
    for &puppet in &crowd {
        table.restart(puppet, heir, named("Puppet"));
    }
    table.run(15.0);
    table.network.heal();
    assert_eq!(table.until_united(12.0, &peers), host);
}

#[test]
fn an_heir_does_not_depose_a_healthy_host_by_claiming_more_time() {
    let mut table = Table::new();
    let peers @ [host, heir, _] = table.gather(migrating);
    table.partition(&[heir]);
    table.machine(heir).set_clock_rate(10.0);
    table.run(15.0);
    table.machine(heir).set_clock_rate(1.0);
    table.network.heal();
    assert_eq!(table.until_united(12.0, &peers), host);
}

#[test]
fn a_ban_made_on_the_losing_side_holds() {
    let mut table = Table::new();
    let [host, bob, cy, di] = table.gather(migrating);
    let cheat = || named("Eve").secret([5; 32]);
    let eve = table.add_machine();
    table.partition(&[host, eve]);
    table.restart(eve, host, cheat());
    table.until_live(eve);
    let player = table.player(eve);
    table.as_host(host).ban(player, "cheating").unwrap();
    table.run(15.0);
    table.network.heal();
    assert_eq!(table.until_united(8.0, &[host, bob, cy, di]), bob);
    table.run(0.5);
    let reason = "cheating".into();
    assert_eq!(
        table.turned_away(bob, cheat()),
        muster::Refusal::Banned { reason }.into()
    );
}

#[test]
fn three_hosts_that_have_let_each_others_seats_go_end_as_one() {
    for (seed, apart) in (0..10).map(|seed| (seed, 60.0)).chain([(10, 7200.0)]) {
        let mut table = Table::with(seed, lossy(0.0));
        let [host, bob, cy, di] = table.gather(|it| migrating(it).seat_hold(seconds(30.0)));
        table.partition(&[cy]);
        table.partition(&[di]);
        table.crash(host);
        table.frame = seconds(0.1);
        table.run(apart);
        table.frame = seconds(1.0 / 60.0);
        assert!([bob, cy, di].iter().all(|&peer| table[peer].is_host()));
        table.network.heal();
        table.until_united(30.0, &[bob, cy, di]);
    }
}

#[test]
fn an_heir_that_missed_its_ban_is_told_by_a_host_that_it_does_not_know() {
    let mut table = Table::new();
    let [host, banned] = table.gather(migrating);
    let player = table.player(banned);
    table.partition(&[banned]);
    table.as_host(host).ban(player, "cheating").unwrap();
    let cy = table.join(host, migrating(named("Cy")));
    table.run(1.0);
    table[host].leave();
    table.until(15.0, |table| table[cy].is_host() && table[banned].is_host());
    table.network.heal();
    table.until(15.0, |table| !table[banned].is_host());
    let error = table.until_closed(banned).unwrap();
    assert!(error.to_string().contains("cheating"), "{error}");
}

#[test]
fn an_heir_that_missed_its_ban_stops_hosting_even_with_more_play() {
    // Which of two hosts of one epoch is senior depends on their keys, and so on the seed.
    for seed in 0..6 {
        let mut table = Table::with(seed, lossy(0.0));
        let [host, banned, cy, di] = table.gather(|it| migrating(it).heirs(1));
        let player = table.player(banned);
        table.partition(&[banned, cy, di]);
        table.as_host(host).ban(player, "cheating").unwrap();
        let eve = table.join(host, migrating(named("Eve")));
        table.run(7.0);
        table[host].leave();
        table.until(15.0, |it| it[eve].is_host() && it[banned].is_host());
        table.run(20.0);
        table.network.heal();
        table.until(15.0, |table| !table[banned].is_host());
        assert_eq!(table.until_united(8.0, &[cy, di, eve]), eve);
    }
}

#[test]
fn an_heir_that_bans_the_host_while_it_is_cut_off_still_comes_back() {
    let mut table = Table::new();
    let peers @ [host, heir, _] = table.gather(migrating);
    let ada = table.player(host);
    table.partition(&[heir]);
    table.run(20.0);
    table.as_host(heir).ban(ada, "gone").unwrap();
    table.network.heal();
    assert_eq!(table.until_united(5.0, &peers), host);
}

#[test]
fn an_heir_that_is_cut_off_while_its_host_leaves_meets_the_one_that_replaced_it() {
    for seed in 0..6 {
        let mut table = Table::with(seed, lossy(0.0));
        let [host, heir, cy, di] = table.gather(|it| migrating(it).heirs(1));
        let ada = table.player(host);
        table[host].leave();
        table.until(1.0, |table| table[heir].roster().get(ada).is_none());
        table.partition(&[heir]);
        table.run(25.0);
        assert!(table[heir].is_host() && table[cy].is_host());
        table.network.heal();
        assert_eq!(table.until_united(15.0, &[heir, cy, di]), cy);
    }
}
