//! Teams, readiness, spectators, and the way from lobby to match and back.

use muster::{Error, Event, Phase, Player, Refusal, Role, Start, Team};

use crate::table::{Peer, Table, named, seconds};

fn ready_check(min_players: usize) -> Start {
    Start::ReadyCheck {
        countdown: seconds(3.0),
        min_players,
    }
}

fn teams(table: &Table, peer: Peer) -> Vec<u8> {
    table[peer]
        .roster()
        .players()
        .filter_map(Player::team)
        .map(|team| team.0)
        .collect()
}

#[test]
fn only_those_whom_the_rule_allows_can_start() {
    for (rule, outcome) in [(Start::Host, Phase::Lobby), (Start::Anyone, Phase::Playing)] {
        let mut table = Table::new();
        let [host, guest] = table.gather(|settings| settings.lobby(rule).max_players(8));
        let roster = table[guest].roster();
        assert_eq!(
            (
                roster.seats_taken(),
                roster.max_players(),
                roster.start_rule()
            ),
            (2, 8, Some(rule))
        );
        assert_eq!(table[guest].start().is_ok(), rule == Start::Anyone);
        table.run(0.5);
        assert_eq!([table[host].phase(), table[guest].phase()], [outcome; 2]);
    }
}

#[test]
fn a_ready_check_counts_down_and_can_be_called_off() {
    let mut table = Table::new();
    let [host, guest] = table.gather(|settings| settings.lobby(ready_check(2)));
    table[host].set_ready(true);
    table.run(5.0);
    assert!(table.seat(guest, host).is_ready());
    assert_eq!(table[guest].countdown(), None);

    table[guest].set_ready(true);
    table.run(1.0);
    assert!((table[guest].countdown().unwrap().as_secs_f64() - 2.0).abs() < 0.2);
    table[guest].set_ready(false);
    table.run(5.0);
    table[guest].set_ready(true);
    let took = table.until(4.0, |table| table[guest].phase() == Phase::Playing);
    // The guest starts first, by as long as its input takes to reach the host.
    let head_start = table.until(0.1, |table| table[host].phase() == Phase::Playing);
    assert!(took + head_start >= 3.0);
    table.run(0.1);
    assert!(!table.seat(guest, host).is_ready() && !table.seat(host, guest).is_ready());

    let mut events = table.events(guest);
    events.retain(|event| !matches!(event, Event::PlayerChanged { .. }));
    let started = Event::CountdownStarted(seconds(3.0));
    assert_eq!(
        events,
        [
            started.clone(),
            Event::CountdownCancelled,
            started,
            Event::PhaseChanged(Phase::Playing)
        ]
    );
}

#[test]
fn a_ready_check_waits_for_enough_players_and_for_their_loading() {
    let mut table = Table::new();
    let host = table.host(named("Ada").lobby(ready_check(2)));
    table[host].set_ready(true);
    table.run(5.0);
    let guest = table.knock(host, named("Bob").manual_loading(true));
    table[guest].set_ready(true);
    table.run(5.0);
    assert_eq!(table[host].phase(), Phase::Lobby);
    table[guest].finish_loading();
    table.until(4.0, |table| table[guest].phase() == Phase::Playing);
}

#[test]
fn neither_a_spectator_nor_a_player_who_is_away_holds_up_a_ready_check() {
    let mut table = Table::new();
    let [host, sleeper] = table.gather(|settings| settings.lobby(ready_check(1)).max_spectators(1));
    table.join(host, named("Cy").spectator(true));
    table[host].set_ready(true);
    table.pause(sleeper);
    table.until(5.0, |table| table[host].phase() == Phase::Playing);
}

#[test]
fn a_session_goes_round_for_a_rematch() {
    let mut table = Table::new();
    let [host, guest] = table.gather(|settings| settings.lobby(ready_check(2)));
    for round in 0..2 {
        table[host].set_ready(true);
        table[guest].set_ready(true);
        table.until(4.0, |table| table[guest].phase() == Phase::Playing);
        table.as_host(host).end();
        table.until(1.0, |table| table[guest].phase() == Phase::Ended);
        table.as_host(host).set_property("round", round).unwrap();
        table.as_host(host).return_to_lobby();
        table.run(5.0);
        assert_eq!(table[guest].phase(), Phase::Lobby);
        assert_eq!(
            table[guest].roster().properties().integer("round"),
            Some(round)
        );
        assert!(table.events(guest).contains(&Event::PropertiesChanged));
    }
}

#[test]
fn teams_stay_balanced_as_players_join_and_choose() {
    let mut table = Table::new();
    let host = table.host(named("Ada").teams(2).lobby(Start::Host).team(Team(1)));
    let bob = table.join(host, named("Bob").team(Team(1)));
    let cy = table.join(host, named("Cy").team(Team(1)));
    assert_eq!(teams(&table, cy), [1, 0, 1]);

    for (peer, team, expected) in [(bob, 1, [1, 0, 1]), (cy, 7, [1, 0, 1]), (cy, 0, [1, 0, 0])] {
        let player = table.player(peer);
        table[peer].choose_team(player, Team(team));
        table.run(0.5);
        assert_eq!(teams(&table, bob), expected);
    }
}

#[test]
fn the_host_can_set_teams_and_even_them_out() {
    let mut table = Table::new();
    let peers: [Peer; 5] = table.gather(|settings| settings.teams(3));
    for player in peers.map(|peer| table.player(peer)) {
        table
            .as_host(peers[0])
            .assign_team(player, Some(Team(2)))
            .unwrap();
        assert!(
            table
                .as_host(peers[0])
                .assign_team(player, Some(Team(3)))
                .is_err()
        );
    }
    table.as_host(peers[0]).balance_teams();
    table.run(0.5);
    assert_eq!(teams(&table, peers[1]), [2, 2, 0, 1, 0]);
}

#[test]
fn a_spectator_sees_the_world_and_takes_no_seat_until_it_is_given_one() {
    let mut table = Table::new();
    let [host, guest] = table.gather(|settings| settings.max_players(2).max_spectators(1).teams(2));
    let watcher = table.join(host, named("Cy").spectator(true));
    let cy = table.player(watcher);
    table.run(0.5);
    assert_eq!(
        (
            table.seat(guest, watcher).role(),
            table.seat(guest, watcher).team()
        ),
        (Role::Spectator, None)
    );
    assert_eq!(table.ships(watcher).len(), 2);
    assert_eq!(
        table.turned_away(host, named("Di").spectator(true)),
        Refusal::Full.into()
    );
    assert_eq!(
        table.as_host(host).set_role(cy, Role::Player),
        Err(Error::Refused(Refusal::Full))
    );

    table.drop_session(guest);
    table.run(0.5);
    table.as_host(host).set_role(cy, Role::Player).unwrap();
    table.run(0.5);
    assert_eq!(table.seat(watcher, watcher).team(), Some(Team(1)));
    assert_eq!(table[watcher].latest().owned_by(cy).count(), 1);
}

#[test]
fn the_listing_follows_the_game() {
    use muster::discovery::{Filter, Search};

    let mut table = Table::new();
    table.listings = true;
    let [host, _] = table.gather(|settings| {
        settings
            .lobby(Start::Host)
            .max_players(8)
            .property("map", "moon")
    });
    table.host(named("Eve").announced(false));
    let browser = table.network.machine();
    let _process = browser.transport();
    let mut search = Search::new(Filter::new()).source(browser.discovery());
    let mut look = |table: &mut Table| {
        for _ in 0..120 {
            table.step();
            search
                .update_at(muster::transport::Time::at(table.network.elapsed()))
                .unwrap();
        }
        let listings = search.listings().iter();
        listings
            .map(|it| {
                (
                    it.host.clone(),
                    it.players,
                    it.free_seats,
                    it.phase,
                    it.properties.text("map") == Some("moon"),
                )
            })
            .collect::<Vec<_>>()
    };
    assert_eq!(look(&mut table), [("Ada".into(), 2, 6, Phase::Lobby, true)]);
    table.as_host(host).start();
    assert_eq!(
        look(&mut table),
        [("Ada".into(), 2, 6, Phase::Playing, true)]
    );
    table[host].leave();
    assert_eq!(look(&mut table), []);
}
