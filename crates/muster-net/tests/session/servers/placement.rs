//! Which room a guest gets when it names none.

use std::collections::BTreeSet;

use muster::server::ServerSettings;
use muster::{Error, Settings};

use super::{Farm, metric};
use crate::table::{Peer, named};

/// How many rooms parties of these sizes take when all come at once, by address or by quick match.
/// The first of each comes before the second of any.
fn rooms_taken(sizes: &[usize], room: fn(Settings) -> Settings, is_quick: bool) -> usize {
    let mut farm = Farm::new(ServerSettings::new(), move |_, it| room(it));
    let mut parties = vec![Vec::<Peer>::new(); sizes.len()];
    for round in 0..*sizes.iter().max().unwrap() {
        for (party, &size) in sizes.iter().enumerate().filter(|it| round < *it.1) {
            let settings = match size {
                1 => named("Solo"),
                _ => named("Mate").party(party.to_string(), size),
            };
            parties[party].push(match is_quick {
                true => farm.table.quick(settings.may_host(false)),
                false => farm.knock("", settings),
            });
        }
        farm.table.run(0.5);
    }
    farm.table.run(10.0);
    let mut all = BTreeSet::new();
    for party in parties {
        let rooms = BTreeSet::from_iter(party.iter().map(|&it| farm.room_of(it)));
        assert_eq!(rooms.len(), 1, "a party was split");
        all.extend(rooms);
    }
    all.len()
}

#[test]
fn parties_that_gather_at_the_same_time_share_rooms() {
    for is_quick in [false, true] {
        assert_eq!(
            rooms_taken(&[2; 4], |it| it.max_players(4).teams(2), is_quick),
            2
        );
        assert_eq!(
            rooms_taken(&[3, 1, 2, 2], |it| it.max_players(8), is_quick),
            1
        );
        assert_eq!(rooms_taken(&[2, 1, 1, 3], |it| it.teams(2), is_quick), 1);
    }
}

#[test]
fn those_who_come_while_a_party_gathers_leave_it_room_on_one_team() {
    for is_quick in [false, true] {
        assert_eq!(
            rooms_taken(&[2, 1, 1], |it| it.max_players(4).teams(2), is_quick),
            2
        );
    }
}

#[test]
fn a_private_room_of_the_programs_gets_no_stranger_and_is_no_spare() {
    let privacies: [fn(Settings) -> Settings; 2] =
        [|it| it.announced(false), |it| it.password("x")];
    for privacy in privacies {
        let mut farm = Farm::new(ServerSettings::new(), move |name, it| match name.as_str() {
            "podium" => privacy(it),
            _ => it,
        });
        farm.server().open("podium").unwrap();
        let guests = [
            farm.table.quick(named("Ada").may_host(false)),
            farm.knock("", named("Bob")),
        ];
        farm.table.run(3.0);
        assert_eq!(guests.map(|it| farm.room_of(it)), ["room-1"; 2]);
    }
}

#[test]
fn a_crowd_that_names_no_room_fills_as_few_as_it_needs_which_then_close() {
    let mut farm = Farm::new(ServerSettings::new(), |_, it| it.max_players(4).teams(2));
    let mut guests = Vec::from_iter((0..34).map(|_| farm.knock("", named("Solo"))));
    let pairs = ["x", "y", "z", "z", "y", "x"].map(|it| farm.knock("", named(it).party(it, 2)));
    guests.extend(pairs);
    farm.table.run(5.0);
    let mut rooms = Vec::from_iter(guests.iter().map(|&it| farm.room_of(it)));
    assert!((0..3).all(|it| rooms[34 + it] == rooms[39 - it]));
    rooms.sort();
    rooms.dedup();
    assert!((10..=12).contains(&rooms.len()), "{rooms:?}");
    assert_eq!(farm.rooms().len(), rooms.len() + 1);

    guests.iter().for_each(|&it| farm.table[it].leave());
    farm.table.run(65.0);
    assert_eq!(farm.rooms().len(), 1);
    assert_eq!(metric(&farm.server().metrics(), "joins_total"), 40.0);
}

#[test]
fn a_player_who_crashed_gets_its_own_room_again_by_the_servers_address() {
    let mut farm = Farm::new(ServerSettings::new(), |_, it| it.max_players(1));
    let guests = [1, 2, 3].map(|it| farm.join("", named("Ada").secret([it; 32])));
    let room = farm.room_of(guests[1]);
    farm.table.crash(guests[1]);
    let back = farm.join("", named("Ada").secret([2; 32]));
    assert_eq!(farm.room_of(back), room);
}

#[test]
fn quick_match_fills_the_servers_rooms_and_need_never_host() {
    let mut farm = Farm::new(ServerSettings::new(), |_, it| it.max_players(4).teams(2));
    let player = |name| named(name).may_host(false);
    let mut guests = Vec::from_iter((0..9).map(|_| farm.table.quick(player("Solo"))));
    let pair = [(); 2].map(|()| farm.table.quick(player("Mate").party("pair", 2)));
    guests.extend(pair);
    farm.table.run(10.0);
    assert!(
        guests
            .iter()
            .all(|&it| farm.room_of(it).starts_with("room-"))
    );
    assert_eq!(farm.room_of(pair[0]), farm.room_of(pair[1]));
    assert!(farm.rooms().len() <= 5);

    farm.machine.crash();
    let late = farm.table.quick(player("Late"));
    assert_eq!(farm.table.until_closed(late), Some(Error::NoGame));
}
