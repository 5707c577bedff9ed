//! The example's game: quick join, and changes of host.

use muster_bevy::prelude::*;

use crate::dots::{self, Controls, Dot, SPEED};
use crate::party::{Party, Who};

fn three_by_quick_join() -> (Party, Who, [Who; 2]) {
    let mut party = Party::new(dots::game);
    let host = party.quick(dots::settings("Ada"));
    party.run(3.0);
    let guests = ["Bo", "Cy"].map(|name| party.quick(dots::settings(name)));
    party.run(4.0);
    (party, host, guests)
}

fn push(party: &mut Party, who: Who, seconds: f32) {
    party[who].muster(|muster| muster.set_input(Controls { stick: 1 }));
    party.run(seconds);
    party[who].muster(|muster| muster.set_input(Controls { stick: 0 }));
    party.run(1.0);
}

#[test]
fn the_example_is_under_150_lines() {
    assert!(include_str!("../../examples/dots.rs").lines().count() < 150);
}

#[test]
fn quick_join_hosts_the_first_app_and_seats_the_rest() {
    let (mut party, host, guests) = three_by_quick_join();
    assert_eq!(party[host].state::<SessionRole>(), SessionRole::Host);
    assert_eq!(party[host].all::<Simulated>().len(), 3);
    for guest in guests {
        assert_eq!(party[guest].state::<SessionRole>(), SessionRole::Guest);
        assert_eq!(party[guest].all::<Dot>().len(), 3);
        let player = party[guest].player();
        let own = party[guest].owned::<Dot>(player);
        assert_eq!(party[guest].all::<Simulated>(), [own]);
    }
}

#[test]
fn apps_that_start_together_end_in_one_game_with_one_dot_each() {
    let mut party = Party::new(dots::game);
    let all = ["Ada", "Bo", "Cy"].map(|name| party.quick(dots::settings(name)));
    party.run(10.0);
    let hosts = all.map(|who| party[who].state::<SessionRole>() == SessionRole::Host);
    assert_eq!(hosts.iter().filter(|&&hosts| hosts).count(), 1);
    assert_eq!(all.map(|who| party[who].all::<Dot>().len()), [3; 3]);
}

fn play_goes_on_after(depart: fn(&mut Party, Who), dots_left: usize) {
    let (mut party, host, guests) = three_by_quick_join();
    let players = guests.map(|who| party[who].player());
    guests
        .into_iter()
        .for_each(|who| push(&mut party, who, 1.0));
    let dots = |party: &mut Party| guests.map(|who| players.map(|it| party[who].owned::<Dot>(it)));
    let before = dots(&mut party);

    depart(&mut party, host);
    party.run(15.0);

    let roles = guests.map(|who| party[who].state::<SessionRole>());
    assert!(roles.contains(&SessionRole::Host) && roles.contains(&SessionRole::Guest));
    assert_eq!(dots(&mut party), before, "the same Bevy entities live on");
    guests
        .into_iter()
        .for_each(|who| push(&mut party, who, 1.0));
    let places = [0, 1].map(|n| before[n].map(|dot| party[guests[n]].x(dot)));
    assert_eq!(places[0], places[1]);
    for x in places[0] {
        assert!((x - 2.0 * SPEED).abs() < 0.5, "a dot is at {x}");
    }
    for who in guests {
        assert_eq!(party[who].all::<Dot>().len(), dots_left);
        assert_eq!(party[who].state::<SessionState>(), SessionState::Live);
    }
}

#[test]
fn an_heir_carries_on_when_the_host_crashes_and_its_seat_is_held() {
    play_goes_on_after(|party, host| party[host].machine.crash(), 3);
}

#[test]
fn an_heir_carries_on_when_the_host_leaves_with_its_dot() {
    play_goes_on_after(|party, host| party[host].muster(|it| it.leave()), 2);
}

#[test]
fn a_host_that_was_cut_off_comes_back_as_a_guest() {
    let (mut party, host, guests) = three_by_quick_join();
    party.network.partition([&party[host].machine]);
    party.run(15.0);
    party.network.heal();
    party.run(15.0);
    assert_eq!(party[host].state::<SessionRole>(), SessionRole::Guest);
    push(&mut party, host, 1.0);
    let player = party[host].player();
    let own = party[host].owned::<Dot>(player);
    assert_eq!(party[host].all::<Simulated>(), [own]);
    assert_eq!(party[host].all::<Dot>().len(), 3);
    let seen = party[guests[0]].owned::<Dot>(player);
    assert_eq!(party[guests[0]].x(seen), party[host].x(own));
    assert!(party[host].x(own) > SPEED - 0.5);
}
