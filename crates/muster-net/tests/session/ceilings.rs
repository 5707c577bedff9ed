//! The limits on settings and on a host's records, met exactly and then passed by one.

use muster::{Effect, Error, Event, Replicate, Session, Settings, Status};

use crate::game;
use crate::table::{Table, named, numbered_key};

#[test]
fn each_setting_takes_its_ceiling_and_no_more() {
    type Set = fn(Settings, usize) -> Settings;
    let ceilings: [(&str, usize, Set); 8] = [
        ("max_players", 2048, Settings::max_players),
        ("max_entities", 1 << 20, Settings::max_entities),
        ("max_message", 64 << 20, Settings::max_message),
        ("max_queued", 1 << 30, Settings::max_queued),
        ("max_applications", 4096, Settings::max_applications),
        ("heirs", 8, Settings::heirs),
        ("credentials", 8192, |it, n| it.credentials(vec![0; n])),
        ("party", 16, |it, n| it.party("token", n)),
    ];
    let machine = muster_sim::Network::new(1).machine();
    for (name, ceiling, set) in ceilings {
        let host = |value| Session::host(&game::protocol(), set(machine.settings(), value));
        assert_eq!(host(ceiling).err(), None, "{name}");
        for past in [ceiling + 1, ceiling * 1000] {
            let refusal = host(past).unwrap_err().to_string();
            assert!(refusal.contains(name), "{refusal}");
        }
    }
}

#[cfg(feature = "server")]
#[test]
fn rooms_65536_at_most_and_1024_by_default() {
    use muster::server::{Server, ServerError, ServerSettings};

    let machine = muster_sim::Network::new(1).machine();
    let bind = |settings: ServerSettings| {
        Server::bind(settings.transport(machine.transport()), |_, settings| {
            let session = Session::host(&muster::Protocol::new("a"), settings)?;
            Ok((session, Session::update))
        })
    };
    assert!(bind(ServerSettings::new().max_rooms(65_536)).is_ok());
    let refusal = bind(ServerSettings::new().max_rooms(65_537)).err().unwrap();
    assert!(refusal.to_string().contains("max_rooms"), "{refusal}");

    let mut server = bind(ServerSettings::new()).unwrap();
    (0..1024).for_each(|number| _ = server.open(&number.to_string()).unwrap());
    let refusal = server.open("one-more").unwrap_err();
    assert!(matches!(
        refusal,
        ServerError::TooManyRooms { limit: 1024, .. }
    ));
}

#[test]
fn bans_4096() {
    let mut table = Table::new();
    let [host, heir] = table.gather(|settings| settings.migration(true));
    let (mut rules, reason) = (table.as_host(host), "é".repeat(200));
    (0..4096).for_each(|number| rules.ban_key(numbered_key(number), &reason, None).unwrap());
    let refusal = rules
        .ban_key(numbered_key(4096), "", None)
        .unwrap_err()
        .to_string();
    assert!(refusal.contains("4,096"), "{refusal}");

    table[host].leave();
    table.until(60.0, |table| table[heir].is_host());
    let bans = table.as_host(heir).bans();
    assert!(bans.len() == 4096 && bans.iter().all(|it| it.reason == reason));
}

#[test]
fn a_reason_of_200_characters() {
    for length in [200, 201] {
        let mut table = Table::new();
        let [host, guest] = table.gather(|settings| settings);
        let player = table.player(guest);
        table
            .as_host(host)
            .kick(player, &"🚀".repeat(length))
            .unwrap();
        let Some(Error::Kicked { reason, .. }) = table.until_closed(guest) else {
            panic!("it was not kicked");
        };
        assert_eq!(reason, "🚀".repeat(200));
    }
}

#[test]
fn a_speed_from_a_tenth_to_four() {
    let mut table = Table::new();
    let [host, guest] = table.gather(|settings| settings);
    for (within, past) in [(0.1, 0.09), (4.0, 4.01)] {
        table.as_host(host).set_speed(within).unwrap();
        for past in [past, f32::NAN] {
            let refusal = table.as_host(host).set_speed(past).unwrap_err().to_string();
            assert!(refusal.contains("speed"), "{refusal}");
        }
        table.run(3.0);
        assert_eq!(table[guest].status(), Status::Live);
        assert!((table[guest].view().speed() - within).abs() < 0.005);
    }
}

#[test]
fn unread_events_16384() {
    for count in [16_384, 16_385] {
        let network = muster_sim::Network::new(1);
        let settings = network.machine().settings().player("Ada");
        let mut session = Session::host(&game::protocol(), settings).unwrap();
        session.update();
        while session.next_event().is_some() {}
        let mut host = session.as_host().unwrap();
        host.end();
        (1..count).for_each(|number| host.set_property("number", number).unwrap());
        let events = Vec::from_iter(std::iter::from_fn(|| session.next_event()));
        assert_eq!(events.len(), 16_384);
        let has_oldest = matches!(events[0], Event::PhaseChanged(_));
        assert_eq!(has_oldest, count == 16_384);
    }
}

#[test]
fn unread_effects_1024_of_one_type() {
    #[derive(Replicate)]
    struct Spark(u16);

    for count in [1024, 1025] {
        let mut table = Table::new();
        table.protocol = game::protocol().effect::<Spark>();
        let host = table.host(named("Ada"));
        let mut rules = table.as_host(host);
        let id = rules.spawn(()).unwrap();
        (0..count).for_each(|number| rules.raise(id, Spark(number)).unwrap());
        table.run(1.0);
        let shown = std::iter::from_fn(|| match table[host].next_effect()? {
            Effect::Shown {
                effect: Spark(number),
                ..
            } => Some(number),
            Effect::Withdrawn(_) => None,
        });
        assert_eq!(Vec::from_iter(shown), Vec::from_iter(count - 1024..count));
    }
}
