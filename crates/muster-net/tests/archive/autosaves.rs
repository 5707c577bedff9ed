//! Saves that share what has not changed, and saves that a host makes by itself.

use std::fs;
use std::path::Path;
use std::time::Duration;

use muster::{Autosave, Event, FileProblem, Save, Settings};

use crate::game::{Order, Party, Secret, body, cargo, contents, player, protocol};

#[test]
fn each_save_holds_the_world_as_it_was_however_late_it_is_encoded() {
    let (mut party, rng) = (
        Party::host(&protocol(), Settings::new()).unwrap(),
        &mut fastrand::Rng::with_seed(1),
    );
    let (mut ids, mut saves) = (Vec::new(), Vec::new());
    for round in 0..30 {
        let mut host = party.as_host();
        for _ in 0..if round == 0 { 500 } else { rng.usize(..6) } {
            match (
                rng.u8(..5),
                rng.choice(ids.iter().copied())
                    .filter(|&it| host.contains(it)),
            ) {
                (0, Some(id)) => drop(host.despawn(id)),
                (1, Some(id)) => host.set(id, body(rng.f32())).unwrap(),
                (2, Some(id)) => host
                    .set(id, cargo(Order::Say(format!("round {round}"))))
                    .unwrap(),
                _ => ids.push(host.spawn(Secret(round)).unwrap()),
            }
        }
        party.idle(rng.u32(..2));
        if rng.u8(..4) > 0 {
            saves.push((
                party.sessions[0].save().unwrap(),
                contents(party.as_host().view()),
            ));
        }
    }
    for (save, expected) in saves {
        let read = Save::from_bytes(save.as_bytes()).unwrap();
        assert_eq!(read.tick(), save.tick());
        for save in [read, save] {
            let mut resumed = Party::host(&protocol(), Settings::new().world(save)).unwrap();
            assert_eq!(contents(resumed.as_host().view()), expected);
        }
    }
}

/// Hosts for some seconds with an autosave that never falls due, and leaves.
fn host_and_leave(autosave: Autosave, settings: Settings, seconds: u32) {
    let mut party = Party::host(&protocol(), settings.autosave(autosave)).unwrap();
    party.idle(seconds);
}

fn ticks(folder: &Path) -> Vec<(String, u64)> {
    let files = fs::read_dir(folder).unwrap().map(|it| it.unwrap());
    let mut ticks: Vec<_> = files
        .map(|it| {
            (
                it.file_name().into_string().unwrap(),
                Save::open(it.path()).unwrap().tick().0 / 25,
            )
        })
        .collect();
    ticks.sort();
    ticks
}

#[test]
fn autosaves_keep_their_generations_and_a_game_that_went_further() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("camp.save");
    for _ in 0..5 {
        let settings = Save::open(&path).map_or(player("Ada"), |save| player("Ada").world(save));
        host_and_leave(Autosave::to(&path), settings, 1);
    }
    let named = |files: &[(&str, u64)]| {
        Vec::from_iter(
            files
                .iter()
                .map(|&(label, seconds)| (format!("camp{label}.save"), seconds)),
        )
    };
    assert_eq!(
        ticks(folder.path()),
        named(&[(".1", 4), (".2", 3), ("", 5)])
    );
    for seconds in 1..4 {
        host_and_leave(Autosave::to(&path), player("Ada"), seconds);
    }
    assert_eq!(
        ticks(folder.path()),
        named(&[(".1", 2), (".2", 1), (".kept0", 5), ("", 3)])
    );
}

/// Plays until `is_done`, which waits for another thread.
fn until(party: &mut Party, is_done: impl Fn(&Party) -> bool) {
    for _ in 0..10_000 {
        if is_done(party) {
            return;
        }
        party.idle(1);
        std::thread::sleep(Duration::from_millis(2));
    }
    panic!("it never happened");
}

#[test]
fn an_heir_autosaves_once_it_hosts_and_a_file_in_the_way_is_reported_and_kept() {
    let folder = tempfile::tempdir().unwrap();
    let [notes, heirs] = ["notes.txt", "heir.save"].map(|it| folder.path().join(it));
    fs::write(&notes, "buy milk").unwrap();
    let saving = |name, path: &Path| {
        player(name)
            .migration(true)
            .autosave(Autosave::to(path).every(Duration::from_secs(2)))
    };
    let mut party = Party::host(&protocol(), saving("Ada", &notes)).unwrap();
    party.join(saving("Bo", &heirs));
    party.idle(5);
    let is_refusal = |it: &Event| matches!(it, Event::AutosaveFailed(error) if matches!(error.problem, FileProblem::InTheWay(_)));
    until(&mut party, |party| party.events.iter().any(is_refusal));
    assert!(fs::read(&notes).unwrap() == b"buy milk" && !heirs.exists());
    party.sessions[0].leave();
    until(&mut party, |_| Save::open(&heirs).is_ok());

    let refusal = Party::host(
        &protocol(),
        Settings::new().autosave(Autosave::to(heirs).keep(0)),
    );
    assert!(refusal.err().unwrap().to_string().contains("from 1 to 100"));
}
