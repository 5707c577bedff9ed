//! The lobby, and members who come and go in the middle of a match.

use muster::{Error, Phase, Refusal, Rollback, Session, Settings, Start};

use super::{Fighter, PUNCHES_TO_WIN, Winner, bout, empty_table, protocol};
use crate::table::{named, seconds};

#[test]
fn a_late_joiner_and_a_spectator_stop_nobody() {
    let (mut table, mut peers) = bout(Rollback::new(), &[30]);
    for _ in 0..2000 {
        table.as_host(peers[0]).spawn(Fighter::default()).unwrap();
    }
    table.punch(peers[1]);
    table.spar(&peers, 2.0);
    let before = [0, 1].map(|it| table.rollback(peers[it]).stalled_ticks);
    for settings in [named("Late"), named("Fan").spectator(true)] {
        let peer = table.knock(peers[0], settings);
        table.set_delay(peer, 40);
        table.until_live(peer);
        peers.push(peer);
    }
    table.spar(&peers, 2.0);
    assert_eq!(
        [0, 1].map(|it| table.rollback(peers[it]).stalled_ticks),
        before
    );
    assert!(peers.iter().all(|&it| table.fighter(it, peers[1]).punches == 1 && table[it].latest().len() == 2003));
    assert_eq!(table.rollback(peers[3]).replayed_ticks, 0);
}

#[test]
fn those_who_stay_get_no_snapshot_when_a_leavers_input_is_forgotten() {
    let (mut table, peers) = bout(Rollback::new(), &[30, 30]);
    for at in 0..2000 {
        let fighter = Fighter {
            position: [at << 16, -at << 16],
            ..Fighter::default()
        };
        table.as_host(peers[0]).spawn(fighter).unwrap();
    }
    table[peers[2]].leave();
    table.run(3.0);
    for _ in 0..12 {
        let before = table.machine(peers[1]).traffic().bytes_received;
        table.run(1.0);
        assert!(table.machine(peers[1]).traffic().bytes_received - before < 2000);
    }
}

#[test]
fn a_player_who_crashed_comes_back_to_its_fighter() {
    let (mut table, mut peers) = bout(Rollback::new(), &[30]);
    let settings = || named("Cy").secret([3; 32]);
    let guest = table.join(peers[0], settings());
    table.run(0.5);
    table.punch(guest);
    table.run(0.5);
    table.crash(guest);
    table.spar(&peers, 3.0);
    table.restart(guest, peers[0], settings());
    table.until_live(guest);
    table.run(0.5);
    table.punch(guest);
    peers.push(guest);
    table.spar(&peers, 1.0);
    assert!(
        peers
            .iter()
            .all(|&it| table.fighter(it, guest).punches == 2)
    );
}

#[test]
fn the_match_goes_on_when_the_host_leaves_or_crashes() {
    for crashes in [false, true] {
        let (mut table, peers) = bout(Rollback::new(), &[20, 40]);
        let guests = &peers[1..];
        table.punch(guests[1]);
        table.spar(&peers, 1.0);
        let confirmed = table[peers[0]].latest().tick();
        match crashes {
            true => table.crash(peers[0]),
            false => table[peers[0]].leave(),
        }
        let heir = table.until_united(15.0, guests);
        assert!(crashes || table[heir].latest().tick() >= confirmed);
        table.run(0.5);
        table.punch(guests[1]);
        table.spar(guests, 1.0);
        assert!(
            guests
                .iter()
                .all(|&it| table.fighter(it, guests[1]).punches == 2)
        );
    }
}

#[test]
fn what_a_host_does_just_before_it_leaves_is_part_of_its_heirs_first_tick() {
    let (mut table, peers) = bout(Rollback::new(), &[20, 40]);
    let id = table.as_host(peers[0]).spawn(Fighter::default()).unwrap();
    table[peers[0]].leave();
    table.until_united(5.0, &peers[1..]);
    table.spar(&peers[1..], 0.5);
    assert!(peers[1..].iter().all(|&it| table[it].latest().contains(id)));
}

#[test]
fn sixteen_play_and_a_seventeenth_may_only_watch() {
    let (mut table, mut peers) = bout(Rollback::new(), &[30; 15]);
    assert_eq!(
        table.turned_away(peers[0], named("Extra")),
        Refusal::Full.into()
    );
    peers.push(table.join(peers[0], named("Fan").spectator(true)));
    table.spar(&peers, 1.0);
    assert!(peers.iter().all(|&it| table[it].latest().len() == 16));

    let error = table.as_host(peers[0]).set_max_players(17).unwrap_err();
    assert!(error.to_string().contains("16"), "{error}");
    let settings = table.network.machine().settings().max_players(17);
    let error: Error = Session::host(&protocol(Rollback::new()), settings).unwrap_err();
    assert!(error.to_string().contains("16"), "{error}");
}

#[test]
fn the_rules_begin_and_end_a_match_once_on_a_server_with_no_player() {
    let mut table = empty_table(Rollback::new());
    let lobby = Start::ReadyCheck {
        countdown: seconds(0.5),
        min_players: 2,
    };
    let server = table.host(Settings::new().lobby(lobby));
    let guests = ["Bob", "Cy"].map(|name| table.join(server, named(name)));
    guests.iter().for_each(|&it| table.set_delay(it, 50));
    table.spar(&guests, 2.0);
    assert_eq!(table.fighter(guests[0], guests[0]).played, 0);
    guests.iter().for_each(|&it| table[it].set_ready(true));
    table.until(2.0, |table| table[guests[1]].phase() == Phase::Playing);
    for _ in 0..PUNCHES_TO_WIN {
        table.punch(guests[0]);
        table.spar(&guests, 0.5);
    }
    table.run(1.0);
    let played = table.fighter(server, guests[0]).played;
    for guest in guests {
        assert_eq!(table[guest].phase(), Phase::Ended);
        assert_eq!(table.read::<Winner>(guest), [Winner("Bob".into())]);
        assert!(played > 0 && table.fighter(guest, guests[0]).played == played);
    }
}
