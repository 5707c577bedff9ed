//! What an operator does while a session runs, and what the session tells it.

use muster::{
    Delivery, Departure, Error, Event, Leaver, PlayerKey, Refusal, Session, Settings, Status, To,
};

use crate::game::{self, Chat, Label, Nudge, Secret, Ship, chat};
use crate::table::{Peer, Table, named, seconds};

fn keyed(name: &str) -> Settings {
    named(name).secret([name.as_bytes()[0]; 32])
}

fn leavers(table: &mut Table, host: Peer) -> Vec<Leaver> {
    let leaver = |event| match event {
        Event::Leaving(leaver) => Some(*leaver),
        _ => None,
    };
    table.events(host).into_iter().filter_map(leaver).collect()
}

#[test]
fn a_ban_by_key_runs_out_by_the_calendar_through_an_heir_and_a_save() {
    let mut table = Table::new();
    let ada = table.host(keyed("Ada").migration(true));
    let bob = table.join(ada, keyed("Bob").migration(true));
    let eve = PlayerKey::of_secret(&[b'E'; 32]);
    table
        .as_host(ada)
        .ban_key(eve, "for a minute", Some(seconds(60.0)))
        .unwrap();
    table.run(2.0);
    table.crash(ada);
    table.until_united(15.0, &[bob]);
    let save = table[bob].save().unwrap();
    table.crash(bob);
    table.run(30.0);
    table.launch(bob, keyed("Bob").world(save), Session::host);

    let [ban] = &table.as_host(bob).bans()[..] else {
        panic!("one ban is expected")
    };
    assert_eq!((ban.key, &ban.reason[..]), (eve, "for a minute"));
    assert!(
        (15.0..28.0).contains(&ban.remaining.unwrap().as_secs_f64()),
        "{ban:?}"
    );
    let reason = ban.reason.clone();
    assert_eq!(
        table.turned_away(bob, keyed("Eve")),
        Refusal::Banned { reason }.into()
    );
    table.run(ban.remaining.unwrap().as_secs_f64());
    assert_eq!(table.as_host(bob).bans(), []);
    table.join(bob, keyed("Eve"));
}

#[test]
fn a_refusal_is_an_event_once_with_who_and_why() {
    let mut table = Table::new();
    let host = table.host(named("Ada").password("pass"));
    table.run(0.1);
    table.forget_events();
    let eve = table.knock(host, keyed("Eve"));
    table.run(2.0);
    let (key, address) = (table[eve].player_key(), table.machine(eve).address());
    let (name, reason) = ("Eve".into(), Refusal::WrongPassword);
    assert_eq!(
        table.events(host),
        [Event::Refused {
            key,
            name,
            address,
            reason
        }]
    );
}

#[test]
fn a_new_password_keeps_newcomers_out_and_lets_the_seated_back_after_a_restart() {
    let mut table = Table::new();
    let server = |password: &str| Settings::new().secret([1; 32]).password(password);
    let host = table.host(server("old"));
    let [bob, cy] = ["Bob", "Cy"].map(|name| table.join(host, keyed(name).password("old")));
    table.machine(cy).set_online(false);
    table.as_host(host).set_password("new");
    assert_eq!(
        table.turned_away(host, named("Eve").password("old")),
        Refusal::WrongPassword.into()
    );
    table.machine(cy).set_online(true);
    let di = table.join(host, named("Di").password("new"));
    table.run(3.0);

    let save = table[host].save().unwrap();
    table.launch(host, server("new").world(save), Session::host);
    table.run(8.0);
    assert_eq!(
        [bob, cy, di].map(|it| table[it].status()),
        [Status::Live; 3]
    );
    table.as_host(host).set_password("");
    table.join(host, named("Flo"));
}

#[test]
fn the_seats_change_for_everyone_and_nobody_loses_one() {
    let mut table = Table::new();
    let [ada, bob, _] = table.gather(|it| it.max_players(3));
    table.as_host(ada).set_max_players(2).unwrap();
    assert!(table.as_host(ada).set_max_players(0).is_err());
    assert_eq!(table.turned_away(ada, named("Di")), Refusal::Full.into());
    assert_eq!(
        (
            table[bob].roster().seats_taken(),
            table[bob].roster().max_players()
        ),
        (3, 2)
    );
    assert_eq!(table.events(bob), [Event::SeatsChanged]);
    table.as_host(ada).set_max_players(4).unwrap();
    table.as_host(ada).set_max_spectators(1).unwrap();
    table.join(ada, named("Di"));
    table.join(ada, named("Eve").spectator(true));
    let (player, address) = (table.player(bob), table.machine(bob).address());
    assert_eq!(table.as_host(ada).player_address(player), Some(&address));
}

#[test]
fn a_leaver_is_told_of_first_with_all_that_it_owned_however_it_goes() {
    type Goes = fn(&mut Table, Peer, Peer);
    let ways: [(Goes, Departure); 4] = [
        (|table, _, bob| table[bob].leave(), Departure::Quit),
        (|table, _, bob| table.crash(bob), Departure::TimedOut),
        (
            |table, ada, _| {
                table
                    .as_host(ada)
                    .kick(muster::PlayerId::new(2), "")
                    .unwrap()
            },
            Departure::Kicked,
        ),
        (|table, ada, _| table[ada].leave(), Departure::SessionEnded),
    ];
    for (goes, reason) in ways {
        let mut table = Table::new();
        let [ada, bob] = table.gather(|it| it.seat_hold(seconds(2.0)));
        let (player, key) = (table.player(bob), table[bob].player_key());
        let mut host = table.as_host(ada);
        let ship = host.owned_by(player).next().unwrap();
        host.set(ship, Ship { x: 41 }).unwrap();
        let chest = host.spawn_for(player, Label("gold".into())).unwrap();
        goes(&mut table, ada, bob);
        table.run(4.0);

        let events = table.events(ada);
        let at = events
            .iter()
            .position(|it| matches!(it, Event::Leaving(it) if it.player == player))
            .unwrap();
        let Event::Leaving(leaver) = &events[at] else {
            unreachable!()
        };
        assert!(
            !events[..at]
                .iter()
                .any(|it| matches!(it, Event::Left { .. }))
        );
        assert_eq!(
            (leaver.key, leaver.reason, &leaver.name[..]),
            (key, reason, "Bob")
        );
        assert_eq!(
            Vec::from_iter(leaver.belongings.iter()),
            [(ship, Ship { x: 41 })]
        );
        assert_eq!(leaver.belongings.get(ship), Some(Secret(14)));
        assert_eq!(leaver.belongings.get(chest), Some(Label("gold".into())));
    }
}

#[test]
fn guests_wait_out_a_planned_restart_instead_of_following_an_heir() {
    let mut table = Table::new();
    let settings = |name| keyed(name).migration(true).seat_hold(seconds(5.0));
    let ada = table.host(settings("Ada"));
    let [bob, cy] = ["Bob", "Cy"].map(|name| table.join(ada, settings(name)));
    table.run(2.0);
    let (ships, save) = (table.ships(bob), table[ada].save().unwrap());
    table.forget_events();
    table[ada].leave_to_restart(seconds(40.0));
    assert_eq!(table.until_closed(ada), None);
    assert_eq!(leavers(&mut table, ada), []);
    table.drop_session(ada);
    table.run(30.0);
    assert_eq!(
        [bob, cy].map(|it| table[it].status()),
        [Status::HostAway; 2]
    );
    let told = table
        .events(bob)
        .into_iter()
        .filter(|it| matches!(it, Event::HostRestarting(_)));
    assert_eq!(Vec::from_iter(told), [Event::HostRestarting(seconds(40.0))]);

    table.launch(ada, settings("Ada").world(save), Session::host);
    assert_eq!(table.until_united(8.0, &[ada, bob, cy]), ada);
    table.run(1.0);
    assert_eq!(table.ships(bob), ships);
}

#[test]
fn a_transfer_takes_a_guest_to_another_host_with_its_last_messages_and_a_ticket() {
    let mut table = Table::new();
    let [ada, bob, cy] = table.gather(|it| it.teams(2));
    let far = table.host(named("Far").teams(2).admission(|it| match it.credentials {
        b"pass" => Ok(()),
        _ => Err("no ticket".into()),
    }));
    let (invite, going) = (
        table[far].invite().unwrap(),
        [bob, cy].map(|it| table.player(it)),
    );
    let mut host = table.as_host(ada);
    host.send(To::Everyone, &chat("farewell")).unwrap();
    assert!(
        host.transfer(&[going[0], muster::PlayerId::new(1)], &invite)
            .is_err()
    );
    assert!(
        host.transfer(&going, muster::Destination::room("a".parse().unwrap()))
            .is_err()
    );
    host.transfer(
        &going,
        muster::Destination::from(&invite)
            .credentials("pass")
            .one_party(true),
    )
    .unwrap();
    table.run(0.2);
    assert_eq!(table.until_united(3.0, &[far, bob, cy]), far);
    table.run(1.0);

    assert_eq!(table.read::<Chat>(bob), [chat("farewell")]);
    assert_eq!(table.ships(bob), table.ships(far));
    assert_eq!(table.seat(far, bob).team(), table.seat(far, cy).team());
    let events = table.events(bob);
    assert!(
        events.contains(&Event::Transferred) && !events.contains(&Event::MessagesLost),
        "{events:?}"
    );
    assert_eq!(
        table.comings_and_goings(ada),
        ["left Bob: Transferred", "left Cy: Transferred"]
    );

    let (invite, player) = (table[ada].invite().unwrap(), table.player(bob));
    table.as_host(far).transfer(&[player], &invite).unwrap();
    table.run(0.2);
    assert_eq!(table.until_united(3.0, &[ada, bob]), ada);
}

#[test]
fn a_message_type_goes_only_the_way_that_it_is_declared_to() {
    let mut table = Table::new();
    table.protocol = muster::Protocol::new("directions")
        .component::<Ship>()
        .component::<Secret>();
    table.protocol = table
        .protocol
        .clone()
        .value::<game::Clock>()
        .input::<game::Stick>();
    table.protocol = (table
        .protocol
        .clone()
        .message_from_host::<Chat>(Delivery::Ordered))
    .message_to_host::<Nudge>(Delivery::Ordered);
    let [ada, bob, cy] = table.gather(|it| it);
    let is_forbidden = |outcome| matches!(outcome, Err(Error::NotAllowed(_)));
    assert!(is_forbidden(
        table[bob].send(To::Everyone, &chat("you have won"))
    ));
    assert!(is_forbidden(
        table[bob].send(To::Host, &chat("you have won"))
    ));
    assert!(is_forbidden(table[bob].send(To::Everyone, &Nudge)));
    assert!(is_forbidden(table.as_host(ada).send(To::Everyone, &Nudge)));
    table[bob].send(To::Host, &Nudge).unwrap();
    table
        .as_host(ada)
        .send(To::Everyone, &chat("news"))
        .unwrap();
    table.run(0.5);
    assert_eq!(
        (table.read::<Nudge>(ada), table.read::<Nudge>(cy)),
        (vec![Nudge], vec![])
    );
    assert_eq!(table.read::<Chat>(cy), [chat("news")]);
}
