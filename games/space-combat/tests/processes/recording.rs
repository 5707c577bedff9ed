//! `--record` and `replay`, as real processes.

use std::fs;

use muster::Playback;
use space_combat::rules;

use crate::process::{Account, Process, within};

#[test]
fn a_killed_hosts_recording_plays_and_so_does_its_first_half() {
    let (account, folder) = (Account::new(), tempfile::tempdir().unwrap());
    let path = folder.path().join("match.rec");
    let mut command = account.command("host --headless --log-json --start --bots 4 --record");
    command.arg(&path);
    let host = Process::start("the host", command);
    let seconds = || {
        Some(
            Playback::open(&rules::protocol(), &path)
                .ok()?
                .duration()
                .as_secs(),
        )
    };
    host.wait("three seconds recorded", within(60), |_| {
        seconds().filter(|&it| it >= 3)
    });
    drop(host);

    let bytes = fs::read(&path).unwrap();
    for len in [bytes.len(), bytes.len() / 2] {
        fs::write(&path, &bytes[..len]).unwrap();
        assert!(
            !Playback::open(&rules::protocol(), &path)
                .unwrap()
                .is_complete()
        );
        let output = account
            .command("replay --headless")
            .arg(&path)
            .output()
            .unwrap();
        let text = String::from_utf8_lossy(&output.stdout);
        let pilots = text
            .lines()
            .skip_while(|line| !line.starts_with("Kills"))
            .skip(1);
        assert_eq!(pilots.count(), 4, "{output:?}");
    }
}
