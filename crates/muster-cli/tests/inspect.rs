//! `muster inspect`, on a recording of a game whose code it does not have.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::time::Duration;

use muster::{Protocol, Replicate, Session, Settings};
use muster_sim::Network;
use serde_json::{Value, json};
use unicode_width::UnicodeWidthStr;

const NAME: &str = "<script>\u{1b}[2J&李雷";

#[derive(Replicate, Clone)]
struct Kite {
    height: f32,
    #[net(range = 0..=9)]
    tails: u8,
    motto: Option<String>,
}

/// Records 150 ticks in a folder of its own, and gives the bytes that the guest was sent.
fn record(test: &str) -> (PathBuf, u64) {
    let path = Path::new(env!("CARGO_TARGET_TMPDIR"))
        .join(test)
        .join("kites.rec");
    let (protocol, network) = (
        Protocol::new("kites").tick_rate(25).component::<Kite>(),
        Network::new(1),
    );
    let (here, there) = (network.machine(), network.machine());
    let settings = Settings::new().player(NAME).transport(here.transport());
    let mut host = Session::host(&protocol, settings).unwrap();
    let settings = Settings::new().player("Bo").transport(there.transport());
    let mut guest = Session::join(&protocol, here.address(), settings).unwrap();
    host.record(&path).unwrap();
    let id = host.as_host().unwrap().spawn(()).unwrap();
    for _ in 0..150 {
        host.update();
        while let Some(mut tick) = host.next_tick() {
            let (height, motto) = (tick.tick().0 as f32 / 2.0, Some(NAME.into()));
            tick.set(
                id,
                Kite {
                    height,
                    tails: 12,
                    motto,
                },
            )
            .unwrap();
        }
        guest.update();
        while guest.next_tick().is_some() {}
        network.advance(Duration::from_millis(40));
    }
    host.stop_recording().unwrap();
    (path, host.guest_stats()[0].link.bytes_sent)
}

fn inspect(path: &Path, flags: &str) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_muster"));
    command
        .current_dir(path.parent().unwrap())
        .arg("inspect")
        .arg(path);
    command.args(flags.split_whitespace()).output().unwrap()
}

fn text(path: &Path, flags: &str) -> String {
    let output = inspect(path, flags);
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

fn object(path: &Path, flags: &str) -> Value {
    serde_json::from_str(&text(path, &format!("--json {flags}"))).unwrap()
}

fn failure(path: &Path, flags: &str) -> String {
    let output = inspect(path, flags);
    assert_eq!(output.status.code(), Some(1));
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn the_summary_adds_up_and_points_out_waste() {
    let (path, sent) = record("summary");
    let summary = object(&path, "");
    assert_eq!(
        (&summary["ticks"], &summary["players"][1]["name"]),
        (&json!(150), &json!("Bo"))
    );
    let parts = ["bytes_by_component", "bytes_by_message", "bytes_overhead"];
    let parts = parts
        .iter()
        .flat_map(|key| summary[key].as_object().unwrap().values());
    assert_eq!(
        parts.map(|bytes| bytes.as_u64().unwrap()).sum::<u64>(),
        sent
    );
    let text = text(&path, "");
    assert!(text.contains("Kite.height is a lossless float"), "{text}");
    assert!(
        text.contains("Kite.tails hit its clamp 150 times"),
        "{text}"
    );
}

#[test]
fn columns_line_up_beside_wide_characters() {
    let (path, _) = record("columns");
    let text = text(&path, "");
    let players = text.split("\n\n").find(|it| it.starts_with("Player"));
    let lines: Vec<_> = players.unwrap().lines().collect();
    assert!(
        lines[1].contains("李雷") && lines[2].contains("Bo"),
        "{text}"
    );
    assert!(
        lines.iter().all(|it| it.width() == lines[0].width()),
        "{text}"
    );
}

#[test]
fn it_prints_an_entity_at_any_tick() {
    let (path, _) = record("entity");
    let kite = json!({"Kite": {"height": 38.5, "tails": 9, "motto": NAME}});
    assert_eq!(
        object(&path, "--tick 77 --entity 1v0")["entities"]["1v0"],
        kite
    );
    assert!(text(&path, "--entity 1").contains("Kite { height: 75.0, tails: 9, motto: Some("));
    assert!(failure(&path, "--tick 900").contains("try 150"));
    assert!(failure(&path, "--entity 1v4").contains("no such entity"));
}

#[test]
fn names_stay_text_in_the_terminal_and_the_page() {
    let (path, _) = record("names");
    for flags in ["--html page.html", "--tick 9"] {
        let text = text(&path, flags);
        assert!(text.contains("<script>") && !text.contains('\u{1b}'));
    }
    let page = fs::read_to_string(path.with_file_name("page.html")).unwrap();
    assert!(
        page.contains("&#60;script&#62;") && !page.contains("<script") && !page.contains("://")
    );
    assert!(failure(&path, "--html kites.rec").contains("is a recording"));
}

#[test]
fn a_short_damaged_foreign_or_newer_file_says_so() {
    let (good, _) = record("damage");
    let (mut bytes, path) = (fs::read(&good).unwrap(), good.with_file_name("other"));
    let middle = bytes.len() / 2;
    fs::write(&path, &bytes[..middle]).unwrap();
    let half = object(&path, "");
    assert!(half["complete"] == false && (25..100).contains(&half["ticks"].as_u64().unwrap()));
    bytes[middle] ^= 1;
    fs::write(&path, &bytes).unwrap();
    assert!(String::from_utf8_lossy(&inspect(&path, "").stderr).contains("damaged"));
    assert_eq!(object(&path, "")["last_tick"], 150);
    bytes[8] += 1;
    fs::write(&path, &bytes).unwrap();
    assert!(failure(&path, "").contains("newer version"));
    fs::write(&path, "Dear diary").unwrap();
    assert!(failure(&path, "").ends_with("other: this is not a Muster recording\n"));
}

#[test]
fn ticks_are_the_games_own_which_leave_out_pauses() {
    #[derive(Replicate)]
    struct Clock(u64);

    let path = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("paused.rec");
    let (protocol, network) = (
        Protocol::new("paused").component::<Clock>(),
        Network::new(1),
    );
    let mut session = Session::host(&protocol, network.machine().settings()).unwrap();
    let (clock, mut last) = (session.as_host().unwrap().spawn(Clock(0)).unwrap(), 0);
    session.record_to(fs::File::create(&path).unwrap()).unwrap();
    for frame in 0..150 {
        network.advance(Duration::from_secs(1) / 30);
        session.update();
        session
            .as_host()
            .unwrap()
            .set_paused((30..90).contains(&frame))
            .unwrap();
        while let Some(mut tick) = session.next_tick() {
            last = tick.tick().0;
            tick.set(clock, Clock(last * 1001)).unwrap();
        }
    }
    session.stop_recording().unwrap();
    assert_eq!(object(&path, "")["last_tick"], last);
    for tick in [10, 50, last] {
        let shown = text(&path, &format!("--tick {tick}"));
        assert!(shown.contains(&(tick * 1001).to_string()), "{shown}");
    }
}

#[test]
fn a_rollback_games_recording_is_summarised_and_shows_its_keyframes() {
    let inspect = |options: &[&str]| {
        let file = concat!(
            env!("CARGO_MANIFEST_DIR"),
            "/../muster-net/tests/archive/data/skirmish-2.rec"
        );
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_muster"));
        let output = command
            .args(["inspect", file])
            .args(options)
            .output()
            .unwrap();
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    };
    assert!(inspect(&[]).contains("Input, checksums and snapshots"));
    assert!(inspect(&["--tick", "600"]).contains("only at keyframes; try tick 552"));
    assert!(inspect(&["--tick", "552"]).contains("odometer"));
}
