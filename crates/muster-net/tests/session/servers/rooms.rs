//! How guests reach rooms, and how rooms open, sleep, close and recover.

use muster::discovery::{Filter, Search};
use muster::server::{ServerError, ServerSettings};
use muster::{Departure, Destination, Error, Refusal, Session, Settings, Status, To};

use super::{Farm, labels, metric};
use crate::game::{Chat, Clock, chat};
use crate::table::{named, seconds};

fn fixed() -> ServerSettings {
    ServerSettings::new().spare_rooms(0)
}

#[test]
fn an_address_an_invite_a_code_and_a_listing_each_lead_to_their_room() {
    let mut farm = Farm::new(fixed(), |_, it| it);
    let [a, b, c, d] = ["a", "b", "c", "D"].map(|name| farm.server().open(name).unwrap());
    // The rooms are asleep by now, and still listed.
    farm.table.run(10.0);
    let machine = farm.table.network.machine();
    let (transport, mut search) = (
        machine.transport(),
        Search::new(Filter::new()).source(machine.discovery()),
    );
    search
        .update_at(muster::transport::Transport::now(&transport))
        .unwrap();
    let listing = search
        .listings()
        .iter()
        .find(|it| it.room == Some(d.clone()))
        .unwrap();
    let invite = farm.server().invite(&b).to_string();
    let code = farm.server().join_code(&c);
    let guests = [
        farm.knock(" A ", named("Ada")),
        farm.table.dial(invite, named("Bob")),
        farm.table.dial(code, named("Cy")),
        farm.table.dial(listing, named("Di")),
    ];
    farm.table.run(2.0);
    assert_eq!(guests.map(|it| farm.room_of(it)), ["a", "b", "c", "d"]);

    let own_code = farm.server().join_code(&a);
    let first = &farm.table[guests[0]];
    let (address, invite) = (first.address().unwrap(), first.invite().unwrap());
    assert_eq!(
        (&invite, first.join_code()),
        (&farm.server().invite(&a), Some(own_code))
    );
    let friend = farm.table.dial(address, named("Eve"));
    farm.table.until_live(friend);
    farm.table[friend]
        .send(To::Everyone, &chat("hello"))
        .unwrap();
    farm.table.run(1.0);
    assert_eq!(
        guests.map(|it| farm.table.read::<Chat>(it).len()),
        [1, 0, 0, 0]
    );
    assert_eq!(guests.map(|it| farm.table.ships(it).len()), [2, 1, 1, 1]);
}

#[test]
fn a_room_opens_on_demand_only_if_asked_to_and_then_strangers_are_not_sent_to_it() {
    let mut farm = Farm::new(fixed(), |_, it| it);
    for room in ["ours", ""] {
        let guest = farm.knock(room, named("Ada"));
        assert_eq!(farm.table.until_refused(0.2, guest), Refusal::NoSuchRoom);
    }
    farm.start(
        fixed().on_demand(true).close_after(seconds(5.0)),
        |_, it| it,
    );
    let ada = farm.join("ours", named("Ada"));
    for room in ["forbidden", ""] {
        let guest = farm.knock(room, named("Eve"));
        assert_eq!(farm.table.until_refused(0.3, guest), Refusal::NoSuchRoom);
    }
    let stranger = farm.table.quick(named("Eve"));
    let friend = farm
        .table
        .dial(farm.table[ada].join_code().unwrap(), named("Bob"));
    farm.table.run(3.0);
    assert!(farm.table[stranger].is_host());
    assert_eq!(
        (farm.room_of(friend), farm.rooms()),
        ("ours".into(), vec!["ours".into()])
    );
    [ada, friend]
        .into_iter()
        .for_each(|it| farm.table[it].leave());
    farm.table.run(7.0);
    assert_eq!(farm.rooms(), [""; 0]);

    let error = Session::join(&farm.table.protocol, "host:1#a/b", Settings::new()).unwrap_err();
    assert!(error.to_string().contains("room's name"), "{error}");
}

#[test]
fn one_room_past_the_limit_is_refused_at_once() {
    let mut farm = Farm::new(
        ServerSettings::new().on_demand(true).spare_rooms(0),
        |_, it| it.max_players(1),
    );
    (0..1023).for_each(|it| drop(farm.server().open(&format!("r{it}")).unwrap()));
    assert!(matches!(
        farm.server().open("R0"),
        Err(ServerError::AlreadyOpen(_))
    ));
    assert!(
        matches!(farm.server().open("forbidden"), Err(ServerError::Opening { cause, .. }) if cause == "not this one")
    );
    farm.join("last", named("Ada"));
    assert_eq!(
        farm.server().open("more"),
        Err(ServerError::TooManyRooms { limit: 1024 })
    );
    let guest = farm.knock("more", named("Bob"));
    assert_eq!(farm.table.until_refused(0.2, guest), Refusal::TooManyRooms);

    farm.start(ServerSettings::new().max_rooms(2), |_, it| {
        it.max_players(1)
    });
    let guests = [(); 3].map(|()| farm.knock("", named("Ada")));
    assert_eq!(farm.table.until_refused(1.0, guests[2]), Refusal::Full);
}

#[test]
fn an_empty_room_gets_no_frames_and_its_time_stands_still() {
    let mut farm = Farm::new(fixed(), |_, it| it);
    farm.server().open("a").unwrap();
    farm.table.run(600.0);
    assert_eq!(metric(&farm.server().metrics(), "rooms_asleep"), 1.0);
    assert!(farm.room("a").frames < 100);
    let guest = farm.join("a", named("Ada"));
    farm.table.run(2.0);
    let Clock(ticks) = farm.table[guest].latest().value().unwrap();
    assert!((60..120).contains(&ticks), "{ticks}");
}

#[test]
fn a_room_that_panics_is_not_saved_and_comes_back_while_the_others_play_on() {
    let folder = tempfile::tempdir().unwrap();
    let mut farm = Farm::new(
        fixed().on_demand(true),
        super::shutdown::saved_in(folder.path()),
    );
    let [ada, bob] = ["a", "b"].map(|room| farm.join(room, named("Ada")));
    farm.table.run(1.0);
    farm.room("a")
        .session
        .save()
        .unwrap()
        .write(folder.path().join("a"))
        .unwrap();
    let ships = farm.table.ships(ada);
    farm.table.forget_events();
    for _ in 0..2 {
        farm.table[ada].send(To::Host, &chat("panic")).unwrap();
        farm.table.run(5.0);
        assert_eq!(
            (farm.room_of(ada), farm.table.ships(ada)),
            ("a".into(), ships.clone())
        );
    }
    assert_eq!(farm.table.events(bob), []);
    assert_eq!(metric(&farm.server().metrics(), "panics_total"), 2.0);
}

#[test]
fn a_room_that_never_opens_is_tried_ever_less_often_and_makes_no_others() {
    let tries = std::sync::Arc::new(std::sync::atomic::AtomicUsize::new(0));
    let counted = tries.clone();
    let mut farm = Farm::new(ServerSettings::new(), move |_, it| {
        counted.fetch_add(1, std::sync::atomic::Ordering::Relaxed);
        it.max_players(0)
    });
    farm.table.run(120.0);
    assert_eq!(farm.rooms(), ["room-1"]);
    assert!((5..10).contains(&tries.load(std::sync::atomic::Ordering::Relaxed)));
}

#[test]
fn a_room_of_the_programs_opens_afresh_when_its_session_ends_and_not_when_it_is_closed() {
    let mut farm = Farm::new(fixed(), |_, it| it);
    let room = farm.server().open("a").unwrap();
    let ada = farm.join("a", named("Ada"));
    farm.table[ada].send(To::Host, &chat("end")).unwrap();
    assert_eq!(farm.table.until_closed(ada), Some(Error::HostLeft));
    farm.table.run(1.0);
    let bob = farm.join("a", named("Bob"));
    assert_eq!(farm.table.names(bob), ["Bob"]);
    assert!(farm.server().close(&room));
    assert_eq!(farm.table.until_closed(bob), Some(Error::HostLeft));
    farm.table.run(1.0);
    assert!(!farm.server().close(&room));
}

#[test]
fn a_party_is_sent_on_to_another_room_and_takes_nothing_of_the_first_along() {
    let mut farm = Farm::new(fixed().on_demand(true), |_, it| it.teams(2));
    let stays = farm.join("lobby", named("Eve"));
    let party = [(); 3].map(|()| farm.knock("lobby", named("Mate").party("trio", 3)));
    farm.table.run(2.0);
    let first = farm.table.player(party[0]);
    let mut room = farm.room("lobby");
    let mut host = room.session.as_host().unwrap();
    host.transfer(
        &host.party_of(first)[..2],
        Destination::room("match".parse().unwrap()),
    )
    .unwrap();
    drop(room);
    for _ in 0..120 {
        farm.table.step();
        for session in party.map(|it| &farm.table[it]) {
            let room = session.room().unwrap().to_string();
            assert!(labels(session).iter().all(|it| *it == room));
        }
    }
    assert_eq!(
        party.map(|it| farm.room_of(it)),
        ["match", "match", "lobby"]
    );
    assert_eq!(
        farm.table.seat(party[0], party[0]).team(),
        farm.table.seat(party[0], party[1]).team()
    );
    assert_eq!(
        (farm.table[stays].status(), farm.table.ships(stays).len()),
        (Status::Live, 2)
    );
    assert_eq!(farm.room("lobby").departures, [Departure::Transferred; 2]);
}

#[test]
fn a_room_with_a_key_or_a_network_of_its_own_is_refused() {
    let network = muster_sim::Network::new(1);
    let farm = Farm::new(fixed(), move |name, it| match name.as_str() {
        "secret" => it.secret([1; 32]),
        "port" => it.port(7777),
        "transport" => it.transport(network.machine().transport()),
        "extra_transport" => it.extra_transport(network.machine().transport()),
        _ => it.extra_discovery(network.machine().discovery()),
    });
    for name in [
        "secret",
        "port",
        "transport",
        "extra_transport",
        "discovery",
    ] {
        let refusal = farm.server().open(name).unwrap_err().to_string();
        let words = format!("{name} cannot be set for one room");
        assert!(refusal.contains(&words), "{refusal}");
    }
    assert!(farm.rooms().is_empty());
}
