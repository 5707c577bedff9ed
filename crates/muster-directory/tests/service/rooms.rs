//! Servers that list their rooms, and players who find those by quick match.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;

use muster::discovery::Directory;
use muster::server::{Server, ServerSettings};
use muster::{Protocol, Session, Settings, Status};

use crate::support::{Fixture, Store, eventually};

fn frame(session: &mut Session) {
    session.update();
    while session.next_tick().is_some() {}
}

#[test]
fn quick_match_fills_the_free_rooms_of_two_servers_one_after_another() {
    let (directory, loopback) = (Fixture::new(Store::Memory), (Ipv4Addr::LOCALHOST, 0).into());
    let (protocol, source) = (
        || Protocol::new("rooms"),
        || Directory::new(&directory.url()).unwrap(),
    );
    let mut servers = [(); 2].map(|()| {
        let settings = ServerSettings::new()
            .bind(loopback)
            .discovery(source())
            .spare_rooms(20)
            .max_rooms(20);
        Server::bind(settings, move |_, it| {
            Ok((Session::host(&protocol(), it.max_players(3))?, frame))
        })
        .unwrap()
    });
    let mut players: Vec<Session> = Vec::new();
    let mut run_until = |what, players: &mut Vec<Session>, done: &dyn Fn(&[Session]) -> bool| {
        eventually(what, || {
            servers.iter_mut().for_each(Server::update);
            players.iter_mut().for_each(frame);
            done(players)
        });
    };
    run_until("every room is listed", &mut players, &|_| {
        directory.all_names().len() == 40
    });

    let settings = || {
        Settings::new()
            .bind(loopback)
            .discovery(source())
            .may_host(false)
    };
    players.extend((0..9).map(|_| Session::quick(&protocol(), settings()).unwrap()));
    let are_live = |players: &[Session]| players.iter().all(|it| it.status() == Status::Live);
    run_until("all have seats", &mut players, &are_live);
    players
        .extend((0..3).map(|_| Session::quick(&protocol(), settings().party("trio", 3)).unwrap()));
    run_until("the party has seats", &mut players, &are_live);

    let mut rooms = BTreeMap::<_, usize>::new();
    players
        .iter()
        .for_each(|it| *rooms.entry(it.roster().session()).or_default() += 1);
    assert_eq!(Vec::from_iter(rooms.into_values()), [3; 4]);
    assert!(
        players[9..]
            .iter()
            .all(|it| it.roster().session() == players[9].roster().session())
    );
    players.iter_mut().for_each(Session::leave);
    run_until("all have left", &mut players, &|it| {
        it.iter().all(|it| it.status() == Status::Closed)
    });
}
