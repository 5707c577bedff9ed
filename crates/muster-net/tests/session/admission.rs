//! Admission that takes time: tickets, the game's answer, and what it attaches to a seat.

use muster::{Error, Event, Grant, Refusal, Session, Settings, Status, Team};
use muster_sim::Conditions;

use crate::table::{Peer, Table, lossy, named, seconds};

fn deferring(name: &str) -> Settings {
    named(name).deferred_admission(true).teams(2)
}

fn let_in(table: &mut Table, host: Peer, settings: Settings, grant: Grant) -> Peer {
    let guest = table.knock(host, settings);
    table.run(1.0);
    let [application] = &table.applications(host)[..] else {
        panic!("one application is expected");
    };
    table.as_host(host).admit(application.id, grant).unwrap();
    table.until_live(guest);
    guest
}

#[test]
fn the_longest_ticket_arrives_whole_through_loss_and_the_game_is_asked_once() {
    for seed in 0..10 {
        let mut table = Table::with(seed, lossy(0.25).duplication(0.2));
        let ticket = Vec::from_iter((0..8192u32).map(|it| (it * 7 + it / 251) as u8));
        let host = table.host(deferring("Ada"));
        let guest = table.knock(host, named("Bob").credentials(ticket.clone()));
        // Twice the guest's own timeout.
        table.run(20.0);
        let [application] = &table.applications(host)[..] else {
            panic!("seed {seed}: one application is expected");
        };
        assert_eq!(
            (&application.credentials, &application.names[0][..]),
            (&ticket, "Bob")
        );
        assert_eq!(
            (table[guest].status(), table.names(host)),
            (Status::Connecting, vec!["Ada"])
        );
        assert!(!format!("{application:?}").contains("credentials"));

        table
            .as_host(host)
            .admit(application.id, Grant::new().account("bob@1").team(Team(0)))
            .unwrap();
        table
            .as_host(host)
            .refuse(application.id, "only the first answer counts");
        table.until_live(guest);
        let player = table.player(guest);
        assert_eq!(table.as_host(host).account(player), Some("bob@1"));
        assert_eq!(
            [host, guest].map(|it| table.seat(guest, it).team()),
            [Some(Team(0)); 2]
        );
    }
}

#[test]
fn a_ticket_goes_to_no_host_that_does_not_ask_or_that_has_another_password() {
    let ticket = [0xa5; 300];
    for host in [named("Ada"), deferring("Ada").password("other")] {
        let mut table = Table::new();
        let host = table.host(host);
        table.network.start_capture();
        let guest = table.knock(host, named("Bob").password("pass").credentials(ticket));
        table.until(2.0, |table| table[guest].status() != Status::Connecting);
        let sent = table.network.stop_capture();
        // A shift of some bits makes another run of equal bytes.
        let has_ticket = |bytes: &[u8]| {
            bytes
                .windows(200)
                .any(|it| it.iter().all(|byte| *byte == it[0]))
        };
        assert!(sent.len() > 1 && !sent.iter().any(|it| has_ticket(&it.bytes)));
    }
}

#[test]
fn a_refusal_reaches_the_guest_and_an_unanswered_one_comes_after_30_s() {
    let mut table = Table::new();
    let host = table.host(deferring("Ada"));
    let [bob, cy] = ["Bob", "Cy"].map(|name| table.knock(host, named(name)));
    table.run(1.0);
    let applications = table.applications(host);
    table
        .as_host(host)
        .refuse(applications[0].id, "no\nsubscription");
    let reason = "no subscription".into();
    assert_eq!(table.until_refused(0.2, bob), Refusal::Declined { reason });
    table.run(28.0);
    assert_eq!(table.until_refused(1.5, cy), Refusal::Unanswered);
    table
        .as_host(host)
        .admit(applications[1].id, Grant::new())
        .unwrap();
    table.run(1.0);
    assert_eq!(
        (table.names(host), table[host].stats().refusals),
        (vec!["Ada"], 2)
    );
}

#[test]
fn what_changes_while_the_game_decides_still_counts() {
    type Change = fn(&mut muster::Host<'_>, muster::PlayerKey);
    let reason = "late".into();
    let cases: [(Change, Refusal); 4] = [
        (
            |host, key| host.ban_key(key, "late", None).unwrap(),
            Refusal::Banned { reason },
        ),
        (|host, _| host.set_password("new"), Refusal::WrongPassword),
        (|host, _| host.set_max_players(1).unwrap(), Refusal::Full),
        (|host, _| host.set_open(false), Refusal::Closed),
    ];
    for (change, refusal) in cases {
        let mut table = Table::new();
        let host = table.host(deferring("Ada").password("old"));
        let guest = table.knock(host, named("Bob").password("old"));
        table.run(1.0);
        let application = table.applications(host).remove(0);
        table
            .as_host(host)
            .admit(application.id, Grant::new())
            .unwrap();
        change(&mut table.as_host(host), application.key);
        assert_eq!(table.until_refused(1.0, guest), refusal);
    }
}

#[test]
fn a_bad_grant_is_an_error_and_leaves_the_application_open() {
    let mut table = Table::new();
    let host = table.host(deferring("Ada"));
    let guest = table.knock(host, named("Bob"));
    table.run(1.0);
    let id = table.applications(host)[0].id;
    for (grant, name) in [
        (Grant::new().team(Team(2)), "team"),
        (Grant::new().account("a".repeat(129)), "account"),
    ] {
        let error = table.as_host(host).admit(id, grant).unwrap_err();
        assert!(
            matches!(error, Error::Setting { .. }) && error.to_string().contains(name),
            "{error}"
        );
    }
    table
        .as_host(host)
        .admit(id, Grant::new().account("a".repeat(128)))
        .unwrap();
    table.until_live(guest);
}

#[test]
fn one_application_past_the_limit_is_refused_at_once_and_a_leaver_makes_room() {
    let mut table = Table::with(1, Conditions::new().delay(seconds(0.01)));
    let host = table.host(named("Ada").deferred_admission(true));
    let waiting = Vec::from_iter((0..256).map(|_| table.knock(host, named("Bob"))));
    table.run(1.0);
    assert_eq!(table.applications(host).len(), 256);
    let late = table.knock(host, named("Cy"));
    assert_eq!(table.until_refused(0.2, late), Refusal::TooManyApplications);
    table.crash(waiting[0]);
    table.run(7.0);
    let_in(&mut table, host, named("Di"), Grant::new());
}

#[test]
fn an_account_outlasts_a_change_of_host_and_a_save() {
    let mut table = Table::new();
    let settings = |name, secret| deferring(name).migration(true).secret([secret; 32]);
    let ada = table.host(settings("Ada", 1));
    let bob = let_in(
        &mut table,
        ada,
        settings("Bob", 2),
        Grant::new().account("b"),
    );
    let cy = let_in(
        &mut table,
        ada,
        settings("Cy", 3).migration(false),
        Grant::new().account("c"),
    );
    table.run(2.0);
    table.crash(ada);
    assert_eq!(table.until_united(15.0, &[bob, cy]), bob);
    let players = [bob, cy].map(|it| table.player(it));
    let host = table.as_host(bob);
    assert_eq!(players.map(|it| host.account(it)), [Some("b"), Some("c")]);
    assert_eq!(table.applications(bob), []);

    let save = table[bob].save().unwrap();
    table[cy].set_credentials("renewed").unwrap();
    table.launch(bob, settings("Bob", 2).world(save), Session::host);
    table.run(6.0);
    let application = table.applications(bob).remove(0);
    assert!(application.is_returning);
    assert_eq!(
        (application.account.as_deref(), &application.credentials[..]),
        (Some("c"), &b"renewed"[..])
    );
    table
        .as_host(bob)
        .admit(application.id, Grant::new())
        .unwrap();
    table.until_united(5.0, &[bob, cy]);
    assert_eq!(table.as_host(bob).account(players[1]), Some("c"));
}

#[test]
fn an_heir_that_does_not_defer_lets_no_stranger_in() {
    let mut table = Table::new();
    let ada = table.host(deferring("Ada").migration(true));
    let bob = let_in(&mut table, ada, named("Bob").migration(true), Grant::new());
    table.run(2.0);
    table.crash(ada);
    table.until_united(15.0, &[bob]);
    let error = table.turned_away(bob, named("Eve"));
    assert!(error.to_string().contains("admission rule"), "{error}");
}

#[test]
fn quick_match_waits_for_the_answer_and_does_not_host_meanwhile() {
    let mut table = Table::new();
    table.listings = true;
    let host = table.host(deferring("Ada"));
    let guest = table.quick(named("Bob"));
    table.run(12.0);
    let id = table.applications(host)[0].id;
    table.as_host(host).admit(id, Grant::new()).unwrap();
    assert_eq!(table.until_united(2.0, &[host, guest]), host);
    assert!(!table.events(guest).contains(&Event::Hosting));
}
