//! `space-combat serve`, with bots as its guests.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::process::{Account, Process, within};

/// A server once all its rooms are open, with their `listening` events.
fn serve(account: &Account, rooms: usize, options: &str) -> (Process, Vec<Value>) {
    let arguments = format!("serve --rooms {rooms} --score-limit 0 --log-json {options}");
    let server = Process::start("the server", account.command(&arguments));
    let all = |it: &Process| Some(it.events("listening")).filter(|it| it.len() == rooms);
    let listening = server.wait("all its rooms", within(60), all);
    (server, listening)
}

fn text<'a>(event: &'a Value, key: &str) -> &'a str {
    event[key].as_str().unwrap()
}

fn port_of(listening: &[Value]) -> &str {
    text(&listening[0], "address").rsplit(':').next().unwrap()
}

#[test]
fn each_room_has_its_own_code_and_invite_and_all_share_one_port() {
    let (mut server, listening) = serve(&Account::new(), 3, "--seconds 1");
    let distinct = |key| BTreeSet::from_iter(listening.iter().map(|it| text(it, key))).len();
    assert_eq!(
        ["room", "code", "invite", "address"].map(distinct),
        [3, 3, 3, 1]
    );
    assert!(server.exits_cleanly());

    let output = Account::new()
        .command("serve --agones")
        .env_remove("AGONES_SDK_HTTP_PORT")
        .output()
        .unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stderr).contains("AGONES_SDK_HTTP_PORT is not set"));
}

#[test]
fn a_save_that_cannot_be_resumed_is_set_aside() {
    let state = tempfile::tempdir().unwrap();
    let run = || {
        let mut command = Account::new().command("serve --rooms 1 --seconds 0.1 --state");
        assert!(command.arg(state.path()).output().unwrap().status.success());
    };
    run();
    let mut entries = std::fs::read_dir(&state)
        .unwrap()
        .map(|it| it.unwrap().path());
    let saves = entries.find(|it| it.is_dir()).unwrap();
    std::fs::write(saves.join("room-1.save"), "of a later build").unwrap();
    run();
    assert_eq!(
        std::fs::read(saves.join("room-1.unused")).unwrap(),
        b"of a later build"
    );
}

#[test]
#[ignore = "plays in real time"]
fn a_server_restarts_on_one_signal_and_drains_on_another() {
    let account = Account::new();
    let (mut server, listening) = serve(&account, 2, "");
    let mut ada = account.bot("Ada", &format!("join {}", text(&listening[1], "code")));
    assert_eq!(server.expect_about("spawned", "Ada")["room"], "room-2");
    server.signal("USR1");
    ada.expect("host_restarting");
    assert!(server.exits_cleanly());
    ada.expect("host_away");

    let (mut server, _) = serve(&account, 2, &format!("--port {}", port_of(&listening)));
    server.expect_about("back", "Ada");
    server.signal("TERM");
    std::thread::sleep(Duration::from_secs(1));
    let join = format!(
        "join {}#room-2 --headless --bot --name Eve",
        text(&listening[1], "address")
    );
    let refused = account.command(&join).output().unwrap();
    assert!(String::from_utf8_lossy(&refused.stderr).contains("takes no newcomers"));
    ada.signal("INT");
    ada.summary();
    assert!(server.exits_cleanly());
}

#[test]
#[ignore = "plays in real time"]
fn the_guests_of_50_rooms_fly_their_ships_again_within_10_s_of_a_kill() {
    let account = Account::new();
    let (server, listening) = serve(&account, 50, "--bots 2");
    let join = |room: &Value| {
        account.bot(
            text(room, "room"),
            &format!("join {}", text(room, "invite")),
        )
    };
    let guests = Vec::from_iter(listening.iter().map(join));
    let players = Vec::from_iter(
        guests
            .iter()
            .map(|it| it.expect_about("spawned", &it.name)["player"].clone()),
    );
    // Each room saves every 5 s.
    std::thread::sleep(Duration::from_secs(7));
    drop(server);

    let (killed, deadline) = (Instant::now(), within(10));
    guests.iter().for_each(|it| drop(it.expect("host_away")));
    let (server, again) = serve(
        &account,
        50,
        &format!("--bots 2 --port {}", port_of(&listening)),
    );
    assert_eq!(again, listening);
    for (guest, player) in guests.iter().zip(players) {
        guest.wait("its host again", deadline, |it| {
            it.events("host_back").pop()
        });
        // The save gives the player and its ship, and the guest then takes that seat.
        for kind in ["spawned", "back"] {
            let event = server.wait(kind, deadline, |it| it.about(kind, &guest.name).pop());
            assert_eq!(
                (&event["player"], text(&event, "room")),
                (&player, &*guest.name)
            );
        }
        assert_eq!(guest.about("joined", &guest.name).len(), 1);
    }
    println!("all were back {:.1?} after the kill", killed.elapsed());
}
