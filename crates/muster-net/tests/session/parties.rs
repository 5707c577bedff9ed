//! Parties get in together or not at all, and on one team.

use muster::{Grant, Refusal, Settings, Status};

use crate::table::{Peer, Table, lossy, named};

fn mate(token: &str, size: usize) -> Settings {
    named(token).party(token, size)
}

#[track_caller]
fn assert_one_team(table: &Table, party: &[Peer]) {
    let team = table.seat(party[0], party[0]).team();
    assert!(
        party
            .iter()
            .all(|&it| table.seat(party[0], it).team() == team)
    );
    assert!(team.is_some());
}

#[test]
fn nobody_is_seated_until_all_have_come_and_strangers_cannot_split_them() {
    for seed in 0..20 {
        let mut table = Table::with(seed, lossy(0.1));
        let host = table.host(named("Ada").teams(2).max_players(10));
        let mut party = vec![table.knock(host, mate("red", 4).player("Second"))];
        table.join(host, named("Stranger"));
        party.push(table.knock(host, mate("red", 4)));
        table.run(12.0);
        assert_eq!(table.names(host), ["Ada", "Stranger"]);
        party.push(table.knock(host, mate("red", 4)));
        table.until(5.0, |table| table.names(host).len() > 2);
        assert_eq!(table.names(host).len(), 6);
        party.iter().for_each(|&it| table.until_live(it));
        assert_one_team(&table, &party);

        table.as_host(host).balance_teams();
        table.run(1.0);
        assert_one_team(&table, &party);
        let first = table.player(party[0]);
        assert_eq!(table.as_host(host).party_of(first).len(), 4);
    }
}

#[test]
fn a_party_that_cannot_fit_is_told_so_at_once() {
    let mut table = Table::new();
    let host = table.host(named("Ada").teams(2).max_players(6));
    let large = table.knock(host, mate("large", 4));
    assert_eq!(table.until_refused(0.2, large), Refusal::PartyTooLarge);
    // Four seats are then free, but only two on each team.
    table.join(host, named("Bob"));
    let trio = table.knock(host, mate("trio", 3));
    assert_eq!(table.until_refused(0.2, trio), Refusal::Full);
}

#[test]
fn of_two_parties_that_race_for_the_last_seats_one_gets_all() {
    for seed in 0..20 {
        let mut table = Table::with(seed, lossy(0.2));
        let host = table.host(named("Ada").max_players(5));
        let all =
            ["a", "b", "a", "b", "b", "a"].map(|token| (token, table.knock(host, mate(token, 3))));
        table.until(10.0, |table| {
            all.iter()
                .all(|it| matches!(table[it.1].status(), Status::Live | Status::Closed))
        });
        let seated = Vec::from_iter(
            all.iter()
                .filter(|it| table[it.1].status() == Status::Live)
                .map(|it| it.0),
        );
        assert!(seated == ["a"; 3] || seated == ["b"; 3], "{seated:?}");
    }
}

#[test]
fn one_refusal_or_one_absence_keeps_the_whole_party_out() {
    let mut table = Table::new();
    let host = table.host(named("Ada").deferred_admission(true));
    let refused = [(); 3].map(|()| table.knock(host, mate("refused", 3)));
    let short = [(); 2].map(|()| table.knock(host, mate("short", 3)));
    table.run(1.0);
    for (index, application) in table.applications(host).into_iter().enumerate() {
        match index {
            2 => table.as_host(host).refuse(application.id, ""),
            _ => table
                .as_host(host)
                .admit(application.id, Grant::new())
                .unwrap(),
        }
    }
    assert_eq!(
        table.until_refused(0.3, refused[0]),
        Refusal::PartyIncomplete
    );
    assert_eq!(
        table.until_refused(0.3, refused[1]),
        Refusal::PartyIncomplete
    );
    for peer in short {
        assert_eq!(table.until_refused(31.0, peer), Refusal::PartyIncomplete);
    }
    assert_eq!(table.names(host), ["Ada"]);
}

#[test]
fn one_who_gave_up_waiting_does_not_count() {
    let mut table = Table::new();
    let host = table.host(named("Ada"));
    let first = table.knock(host, mate("pair", 2));
    table.run(1.0);
    table[first].leave();
    table.run(0.1);
    table.knock(host, mate("pair", 2));
    table.run(3.0);
    assert_eq!(table.names(host), ["Ada"]);
}

#[test]
fn one_who_left_comes_back_to_its_mates_team_under_another_host() {
    let mut table = Table::new();
    let ada = table.host(named("Ada").teams(2).migration(true));
    let bob = table.join(ada, named("Bob").migration(true));
    let party = [(); 3].map(|()| table.knock(ada, mate("trio", 3)));
    table.run(3.0);
    table[party[2]].leave();
    table.run(1.0);
    table[ada].leave();
    table.until_united(10.0, &[bob, party[0], party[1]]);
    let back = table.join(bob, mate("trio", 3));
    assert_one_team(&table, &[back, party[0], party[1]]);
}

#[test]
fn quick_match_brings_a_party_to_one_game_and_team_whatever_games_there_are() {
    for seed in 0..60 {
        let mut table = Table::with(seed, lossy(0.05));
        let mut random = fastrand::Rng::with_seed(seed);
        table.listings = true;
        let rules = |settings: Settings| settings.teams(2).max_players(6);
        let mut party = Vec::new();
        for _ in 0..3 {
            // Games come and fill between the searches, so the best is not the same for all.
            match random.u8(..4) {
                0 => _ = table.host(rules(named("Host"))),
                1 => _ = table.quick(rules(named("Stranger"))),
                _ => {}
            }
            party.push(table.quick(rules(mate("trio", 3))));
            table.run(random.f64() * 1.5);
        }
        table.until(20.0, |table| {
            let game = |&it: &Peer| (table[it].status(), table[it].roster().session());
            party
                .iter()
                .all(|it| game(it) == (Status::Live, game(&party[0]).1))
        });
        table.run(12.0);
        assert!(
            party
                .iter()
                .all(|&it| table[it].roster().session() == table[party[0]].roster().session())
        );
        assert_one_team(&table, &party);
    }
}

#[test]
fn a_host_keeps_its_game_for_its_own_party_for_30_s() {
    let mut table = Table::new();
    let host = table.host(mate("pair", 2).max_players(3));
    assert_eq!(table.turned_away(host, named("Eve")), Refusal::Full.into());
    table.join(host, mate("pair", 2));
    table.join(host, named("Eve"));

    let lonely = table.host(mate("other", 2));
    table.run(30.0);
    table.join(lonely, named("Eve"));
}

#[test]
fn a_party_whose_token_was_left_empty_is_refused() {
    let machine = muster_sim::Network::new(1).machine();
    let settings = machine.settings().party("", 2);
    let refusal = muster::Session::quick(&crate::game::protocol(), settings).unwrap_err();
    assert_eq!(
        refusal.to_string(),
        "the token of a party must not be empty"
    );
}
