//! Each way of being turned away, and each setting past its limit.

use muster::transport::CloseReason;
use muster::{Error, Invite, PlayerKey, Protocol, Refusal, Replicate, Session, Settings, Start};

use crate::game::{self, Blob, Chat, Ship};
use crate::table::{Table, lossy, named, seconds};

#[test]
fn only_the_right_password_gets_in() {
    let mut table = Table::new();
    let host = table.host(named("Ada").password("swordfish"));
    for settings in [named("Eve"), named("Eve").password("Swordfish")] {
        assert_eq!(
            table.turned_away(host, settings),
            Refusal::WrongPassword.into()
        );
    }
    table.join(host, named("Bob").password("swordfish"));
    assert_eq!(table.names(host), ["Ada", "Bob"]);
}

#[test]
fn a_machine_whose_players_do_not_all_fit_is_refused_whole() {
    let mut table = Table::new();
    let host = table.host(named("Ada").max_players(2));
    assert_eq!(
        table.turned_away(host, named("Bob").player("Cy")),
        Refusal::Full.into()
    );
    assert_eq!(table.names(host), ["Ada"]);
}

#[test]
fn a_started_game_and_an_ended_one_are_told_apart() {
    let mut table = Table::new();
    let host = table.host(named("Ada").lobby(Start::Host).late_join(false));
    table.as_host(host).start();
    assert_eq!(
        table.turned_away(host, named("Bob")),
        Refusal::Started.into()
    );
    table.as_host(host).end();
    assert_eq!(table.turned_away(host, named("Bob")), Refusal::Ended.into());
    table.as_host(host).return_to_lobby();
    table.join(host, named("Bob"));
}

#[test]
fn with_rematches_an_ended_game_seats_newcomers_also_under_its_heir() {
    let mut table = Table::new();
    let rules = named("Ada").lobby(Start::Host).late_join(false);
    let host = table.host(rules.rematches(true).max_players(3).migration(true));
    table.as_host(host).start();
    table.as_host(host).end();
    let heir = table.join(host, named("Bob").migration(true));
    table.until(5.0, |table| table[heir].is_heir());
    table.crash(host);
    table.until(5.0, |table| table[heir].is_host());
    let guest = table.join(heir, named("Cy"));
    assert_eq!(table[guest].phase(), muster::Phase::Ended);
    assert_eq!(table.turned_away(heir, named("Di")), Refusal::Full.into());
}

#[test]
fn a_ban_holds_until_it_is_lifted() {
    let mut table = Table::new();
    let bob = || named("Bob").secret([2; 32]);
    let host = table.host(named("Ada"));
    let guest = table.join(host, bob());
    let (player, key, reason) = (
        table.player(guest),
        table[guest].player_key(),
        String::from("cheating"),
    );
    assert_eq!(table.as_host(host).player_key(player), Some(key));
    table.as_host(host).ban(player, &reason).unwrap();
    assert_eq!(
        table.until_closed(guest),
        Some(Error::Banned {
            reason: reason.clone()
        })
    );
    assert_eq!(
        table.turned_away(host, bob()),
        Refusal::Banned { reason }.into()
    );
    table.as_host(host).unban(key);
    table.join(host, bob());
}

#[test]
fn a_reserved_seat_waits_for_its_key() {
    let mut table = Table::new();
    let host = table.host(
        named("Ada")
            .max_players(2)
            .reserve(PlayerKey::of_secret(&[2; 32])),
    );
    assert_eq!(table.turned_away(host, named("Eve")), Refusal::Full.into());
    let friend = table.join(host, named("Bob").secret([2; 32]));
    let key = table[friend].player_key();
    table.drop_session(friend);
    assert_eq!(table.turned_away(host, named("Eve")), Refusal::Full.into());
    table.as_host(host).unreserve(key);
    table.join(host, named("Eve"));
}

#[test]
fn the_games_own_rule_has_the_last_word() {
    let mut table = Table::new();
    let host = table.host(
        named("Ada").admission(|applicant| match applicant.credentials {
            b"ticket" => Ok(()),
            _ => Err(format!("{} has\nno ticket", applicant.names[0])),
        }),
    );
    let reason = "Eve has no ticket".into();
    assert_eq!(
        table.turned_away(host, named("Eve")),
        Refusal::Declined { reason }.into()
    );
    table.join(host, named("Bob").credentials(*b"ticket"));
}

#[test]
fn the_hosts_own_key_gets_no_second_seat() {
    let mut table = Table::new();
    let host = table.host(named("Ada").secret([1; 32]));
    assert_eq!(
        table.turned_away(host, named("Ada").secret([1; 32])),
        Refusal::HostsOwnKey.into()
    );
}

#[test]
fn a_build_that_differs_in_one_field_is_told_the_type() {
    #[derive(Replicate, Clone, Default)]
    #[net(name = "Cargo")]
    struct Old {
        tons: u8,
    }
    #[derive(Replicate, Clone, Default)]
    #[net(name = "Cargo")]
    struct New {
        tons: u16,
    }
    let mut table = Table::new();
    table.protocol = game::protocol().component::<Old>();
    let host = table.host(named("Ada"));
    for (protocol, named_in_error) in [
        (game::protocol().component::<New>(), "`Cargo`"),
        (
            game::protocol().component::<Old>().tick_rate(60),
            "tick rate",
        ),
    ] {
        table.protocol = protocol;
        let error = table.turned_away(host, named("Bob"));
        assert!(matches!(
            error,
            Error::Refused(Refusal::OtherVersion { .. })
        ));
        assert!(error.to_string().contains(named_in_error), "{error}");
    }
}

#[test]
fn the_order_of_registration_does_not_matter() {
    let mut table = Table::new();
    table.protocol = Protocol::new("game")
        .message::<Chat>()
        .message::<Blob>()
        .component::<Ship>();
    let host = table.host(Settings::new());
    table.pause(host);
    table.protocol = Protocol::new("game")
        .component::<Ship>()
        .message::<Blob>()
        .message::<Chat>();
    let guest = table.knock(host, named("Bob"));
    table.until(1.0, |table| {
        table[host].update();
        table[guest].player().is_some()
    });
}

#[test]
fn a_difference_deep_in_a_large_protocol_is_named_through_loss() {
    macro_rules! with_messages {
        ($protocol:expr; $($name:ident)*) => {{
            $(#[derive(Replicate)] struct $name;)*
            $protocol$(.message::<$name>())*
        }};
    }
    let large = || {
        with_messages!(game::protocol();
            AVeryLongNameThatFillsTheManifestSoThatItTakesSeveralDatagramsToCarryItFromTheHostToTheGuestWhoAskedForIt0
            AVeryLongNameThatFillsTheManifestSoThatItTakesSeveralDatagramsToCarryItFromTheHostToTheGuestWhoAskedForIt1
            AVeryLongNameThatFillsTheManifestSoThatItTakesSeveralDatagramsToCarryItFromTheHostToTheGuestWhoAskedForIt2
            AVeryLongNameThatFillsTheManifestSoThatItTakesSeveralDatagramsToCarryItFromTheHostToTheGuestWhoAskedForIt3
            AVeryLongNameThatFillsTheManifestSoThatItTakesSeveralDatagramsToCarryItFromTheHostToTheGuestWhoAskedForIt4
            AVeryLongNameThatFillsTheManifestSoThatItTakesSeveralDatagramsToCarryItFromTheHostToTheGuestWhoAskedForIt5
            AVeryLongNameThatFillsTheManifestSoThatItTakesSeveralDatagramsToCarryItFromTheHostToTheGuestWhoAskedForIt6
            AVeryLongNameThatFillsTheManifestSoThatItTakesSeveralDatagramsToCarryItFromTheHostToTheGuestWhoAskedForIt7
        )
    };
    let mut table = Table::with(3, lossy(0.2));
    table.protocol = with_messages!(large(); Zebra);
    let host = table.host(named("Ada"));
    table.protocol = large();
    let error = table.turned_away(host, named("Bob")).to_string();
    assert!(error.contains("`Zebra`"), "{error}");
}

#[test]
fn a_host_that_does_not_answer_is_named() {
    let mut table = Table::new();
    let nobody = table.add_machine();
    let address = table.machine(nobody).address().to_string();
    let error = table.turned_away(nobody, named("Bob").connect_timeout(seconds(3.0)));
    assert_eq!(error, Error::NoAnswer { address });
}

#[test]
fn an_invite_does_not_lead_to_whoever_has_the_address_now() {
    let mut table = Table::new();
    let host = table.host(named("Ada"));
    let invite: Invite = table[host].invite().unwrap();
    table.launch(host, named("Eve"), Session::host);
    let guest = table.dial(invite, named("Bob"));
    let error = table.until_closed(guest).unwrap();
    assert!(
        matches!(
            error,
            Error::Unreachable {
                reason: CloseReason::WrongFingerprint,
                ..
            }
        ),
        "{error}"
    );
}

#[test]
fn joins_from_one_address_are_paced_and_not_lost() {
    let mut table = Table::new();
    let host = table.host(named("Ada").join_limits(16, 1));
    let guest = table.join(host, named("Bob"));
    table.restart(guest, host, named("Cy").connect_timeout(seconds(0.3)));
    assert_eq!(table.until_closed(guest), Some(Refusal::Busy.into()));
    table.restart(guest, host, named("Cy"));
    table.until_live(guest);
}

#[test]
fn a_setting_past_its_limit_is_named() {
    let five = (0..5).fold(Settings::new(), |settings, _| settings.player("A"));
    let machine = Table::new().network.machine();
    for (settings, expected) in [
        (
            five,
            "the number of players on one machine must be from 0 to 4, not 5",
        ),
        (
            Settings::new().max_players(2049),
            "max_players must be from 1 to 2048, not 2049",
        ),
        (
            named("A").player("B").max_players(1),
            "max_players must be from 2",
        ),
        (
            Settings::new().max_players(2048).max_spectators(1),
            "max_spectators",
        ),
        (Settings::new().max_message((64 << 20) + 1), "max_message"),
        (Settings::new().max_entities((1 << 20) + 1), "max_entities"),
        (Settings::new().credentials([0; 8193]), "credentials"),
        (Settings::new().party("token", 17), "party"),
        (named("A").player("B").party("token", 1), "party"),
        (named("A").spectator(true).party("token", 2), "party"),
        (Settings::new().max_applications(4097), "max_applications"),
        (Settings::new().property("map", "x".repeat(129)), "\"map\""),
    ] {
        let error =
            Session::host(&game::protocol(), settings.transport(machine.transport())).unwrap_err();
        assert!(error.to_string().contains(expected), "{error}");
    }
    let largest = Settings::new()
        .max_players(2048)
        .max_message(64 << 20)
        .max_entities(1 << 20);
    Session::host(&game::protocol(), largest.transport(machine.transport())).unwrap();
}

#[test]
fn no_answer_names_an_address_that_this_transport_can_dial() {
    let mut table = Table::new();
    let nobody = table.add_machine();
    let reachable = table.machine(nobody).address();
    let addresses = ["elsewhere://host".into(), reachable.clone()];
    let guest = table.dial(muster::Invite::new(addresses, None), named("Bob"));
    let address = reachable.to_string();
    assert_eq!(table.until_closed(guest), Some(Error::NoAnswer { address }));
}

#[test]
fn a_host_that_is_listed_with_a_password_must_prove_it() {
    let mut table = Table::new();
    let mut listing = muster::discovery::Listing::default();
    listing.has_password = true;
    let mut join = |password| {
        let host = table.host(named("Ada").password(password));
        listing.addresses = vec![table.machine(host).address()];
        table.dial(&listing, named("Bob").password("swordfish"))
    };
    let [deceived, admitted] = [join(""), join("swordfish")];
    assert_eq!(
        table.until_closed(deceived),
        Some(Refusal::WrongPassword.into())
    );
    table.until_live(admitted);
}
