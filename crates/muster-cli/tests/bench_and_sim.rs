//! `muster bench` and `muster sim`, run as a script would run them.

use std::path::PathBuf;
use std::process::{Command, Output, Stdio};

use serde_json::{Value, json};

fn command(words: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_muster"));
    command.current_dir(env!("CARGO_TARGET_TMPDIR"));
    command.args(words.split(' '));
    command
}

fn muster(words: &str) -> Output {
    command(words).output().unwrap()
}

fn report(words: &str) -> Value {
    let output = muster(&format!("{words} --json"));
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "muster {words}: {errors}");
    serde_json::from_slice(&output.stdout).unwrap()
}

/// The exit status and what was said on standard error.
fn failure(words: &str) -> (Option<i32>, String) {
    let output = muster(words);
    assert_eq!(output.stdout, b"");
    (
        output.status.code(),
        String::from_utf8(output.stderr).unwrap(),
    )
}

fn write(name: &str, text: &str) {
    std::fs::write(PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(name), text).unwrap();
}

#[test]
fn moving_worlds_verify_in_both_modes_on_both_links() {
    for workload in ["dogfight", "churn"] {
        for (mode, link) in [
            ("exact", "perfect"),
            ("exact", "wan"),
            ("smooth", "perfect"),
        ] {
            let options = format!("--mode {mode} --link {link} --guests 2 --ticks 20");
            let report = report(&format!("bench {workload} {options}"));
            let echoed = [&report["workload"], &report["mode"], &report["link"]];
            assert_eq!(echoed, [workload, mode, link]);
            assert_eq!(report["verified"], true);
            assert!(report["bytes_per_changed_entity"].as_f64().unwrap() > 0.0);
            let frame = report["client_frame_us"].as_f64();
            assert_eq!(
                frame.is_some_and(|micros| micros > 0.0),
                workload == "dogfight"
            );
            let error = report["max_position_error_m"].as_f64();
            assert_eq!(error.is_some_and(|error| error > 0.0), mode == "smooth");
        }
    }
}

#[test]
fn a_battle_verifies_and_takes_the_same_bytes_on_two_threads() {
    let [one, two] = [1, 2].map(|n| {
        report(&format!(
            "bench battle --guests 40 --ticks 10 --threads {n}"
        ))
    });
    assert_eq!(
        (&one["entities"], &one["verified"]),
        (&json!(50_000), &json!(true))
    );
    assert_eq!(one["bytes_per_client_tick"], two["bytes_per_client_tick"]);
}

#[test]
fn a_join_counts_its_bytes_until_the_world_is_whole() {
    let report = report("bench join");
    // Random positions and rotations cannot take less than 87 bits an entity.
    assert!(report["join_bytes"].as_u64().unwrap() > 10_000 * 87 / 8);
    assert!(report["join_ticks"].as_u64().unwrap() > 0);
}

#[test]
fn a_trace_counts_only_quantised_changes() {
    let rows = [
        "tick,entity,x,y,z,qx,qy,qz,qw,vx,vy,vz",
        "0,7,1,0,0,0,0,0,1,0,0,0",
        "1,7,1.001,0,0,0,0,0,1,0,0,0",
        "2,7,2,0,0,0,0,0,1,0,0,0",
        "3,7,,,,,,,,,,",
    ];
    write("short.csv", &rows.join("\n"));
    let report = report("bench trace --trace short.csv");
    assert_eq!(
        (&report["ticks"], &report["clients"]),
        (&json!(4), &json!(32))
    );
    assert_eq!(report["changes_per_client_tick"], 0.75);
}

#[test]
fn random_sessions_keep_every_promise() {
    let summary = report("sim --seeds 0..40");
    assert_eq!(
        (&summary["runs"], &summary["failed_seeds"]),
        (&json!(40), &json!([]))
    );
    for kind in [
        "loss",
        "reordering",
        "partition",
        "pause",
        "crash",
        "hostile_datagram",
        "sleep",
        "host_leave",
        "reopen",
        "level_change",
        "transfer",
        "room_panic",
        "server_kill",
        "server_restart",
        "server_patch",
    ] {
        assert!(summary["faults"][kind].as_u64() > Some(0), "no {kind}");
    }
}

#[test]
fn rollback_sessions_confirm_the_same_ticks_under_faults() {
    let summary = report("sim --rollback --seeds 0..40");
    assert_eq!(
        (&summary["runs"], &summary["failed_seeds"]),
        (&json!(40), &json!([]))
    );
    for kind in [
        "loss",
        "partition",
        "sleep",
        "host_crash",
        "host_leave",
        "join",
        "record",
        "desync",
    ] {
        assert!(summary["faults"][kind].as_u64() > Some(0), "no {kind}");
    }
}

#[test]
fn rollback_takes_few_bytes_and_never_stalls() {
    for (players, most) in [(2, 15.0), (4, 50.0)] {
        let report = report(&format!("bench rollback --players {players} --ticks 120"));
        assert_eq!(
            (&report["verified"], &report["stalled_ticks"]),
            (&json!(true), &json!(0))
        );
        assert!((1.0..most).contains(&report["bytes_per_player_tick"].as_f64().unwrap()));
        assert!(report["library_us_per_rollback"].as_f64() > Some(0.0));
    }
    assert_eq!(failure("bench rollback --players 17").0, Some(2));
    assert!(
        failure("bench idle --players 2")
            .1
            .contains("`rollback` workload only")
    );
}

#[test]
fn a_seed_replays_exactly() {
    for words in ["sim", "sim --rollback"] {
        let [first, second] = [(); 2].map(|()| muster(&format!("{words} --seeds 3..6 --verbose")));
        assert!(first.stderr.len() > 1000);
        assert!(first == second);
    }
}

#[test]
fn seeds_that_share_the_cores_give_what_they_give_in_turn() {
    assert_eq!(
        report("sim --seeds 3..7"),
        report("sim --seeds 3..7 --verbose")
    );
}

#[test]
fn a_narrow_link_with_an_outage_is_used_and_stays_fresh() {
    let times = (1..=1500)
        .map(|n| n * 10)
        .filter(|ms| !(6000..7500).contains(ms));
    write(
        "narrow.down",
        &times.map(|ms| format!("{ms}\r\n")).collect::<String>(),
    );
    let summary = report("sim --link-trace narrow.down");
    assert_eq!(summary["faults"], json!({ "outage": 1 }));
    assert!(summary["capacity_used"].as_f64().unwrap() > 0.5);
    assert!((20.0..250.0).contains(&summary["state_age_ms_p95"].as_f64().unwrap()));
}

#[test]
fn a_bad_file_fails_with_one_line_that_names_the_place() {
    write(
        "bad.csv",
        "tick,entity,x,y,z,qx,qy,qz,qw,vx,vy,vz\n0,1,2,oops\n",
    );
    let expected = "error: bad.csv: line 2, column 4 (`y`): expected a number, found \"oops\"\n";
    assert_eq!(
        failure("bench trace --trace bad.csv"),
        (Some(1), expected.into())
    );
    write("bad.down", "5\n3\n");
    let expected = "error: bad.down: line 2: 3 ms comes after 5 ms; sort the times\n";
    assert_eq!(
        failure("sim --link-trace bad.down"),
        (Some(1), expected.into())
    );
}

#[test]
fn wrong_usage_exits_with_2() {
    for words in [
        "bench",
        "bench trace",
        "bench idle --trace x.csv",
        "bench idle --threads 0",
        "sim --seeds 9..3",
        "sim --seeds many",
        "sim --soak 0",
    ] {
        assert_eq!(failure(words).0, Some(2), "{words}");
    }
}

#[test]
fn a_closed_pipe_ends_a_command_cleanly() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut command = command("completions bash");
    let output = command
        .stdout(writer)
        .stderr(Stdio::piped())
        .output()
        .unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}
