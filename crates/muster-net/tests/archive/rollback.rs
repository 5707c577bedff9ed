//! Recordings and saves of a game that sends only input.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::time::Duration;

use muster::{Playback, Protocol, Save, TickNumber, View};

use crate::game::{FRAME, Party, player};
use crate::skirmish::{self, Craft, Log, MATCH, Mine, PULL, Pad, catch_up, protocol, ticks_alike};

pub const FILE: &str = "skirmish-2.rec";
const SECONDS: u32 = 25;
/// All but the three ticks that are keyframes.
const RULED_TICKS: std::ops::Range<u32> = SECONDS * 50 - 10..SECONDS * 50;

fn contents(view: View<'_>) -> String {
    let entities = Vec::from_iter(view.iter::<(Option<Craft>, Option<Mine>)>());
    format!("{entities:?} {:?}", view.value::<Log>())
}

/// Plays with input that keeps changing, and gives the worlds that the first member confirmed.
fn fight(party: &mut Party, seconds: u32) -> BTreeMap<TickNumber, String> {
    let mut worlds = BTreeMap::new();
    for frame in 0..seconds * 50 {
        party.network.advance(FRAME);
        for (session, index) in party.sessions.iter_mut().zip(1..) {
            let push = [7, 11].map(|it| ((frame / it + index) * index % 9) as f32 / 4.0 - 1.0);
            session.update();
            session.set_input(Pad {
                push,
                fire: frame % 61 == index,
            });
            while let Some(mut tick) = session.next_tick() {
                skirmish::rules(&mut tick.as_host().unwrap(), PULL).unwrap();
            }
        }
        let latest = party.sessions[0].latest();
        worlds.insert(latest.tick(), contents(latest));
    }
    worlds
}

/// Records a match on one of its members. Meanwhile a player joins, and the host lays a mine.
pub fn record(file: &Path, member: usize) -> BTreeMap<TickNumber, String> {
    let mut party = Party::host(&protocol(), player("Ada")).unwrap();
    party.join_with(&protocol(), player("Bo"));
    fight(&mut party, 1);
    party.sessions[member].record(file).unwrap();
    let mut worlds = fight(&mut party, 5);
    party.join_with(&protocol(), player("Cy"));
    let mine = Mine {
        position: [1.5, -2.0],
        fuse: 200,
    };
    party.as_host().spawn(mine).unwrap();
    worlds.extend(fight(&mut party, SECONDS - 5));
    party.sessions[member].stop_recording().unwrap();
    worlds
}

#[track_caller]
pub fn assert_gives_its_checksums(recording: &[u8]) {
    let ticks = ticks_alike(recording, PULL).unwrap();
    assert!(RULED_TICKS.contains(&ticks), "{ticks}");
}

#[test]
fn the_stored_match_gives_its_checksums_and_other_rules_do_not() {
    assert_gives_its_checksums(MATCH);
    assert!(ticks_alike(MATCH, PULL.next_up()).unwrap() <= 100);
}

#[test]
fn a_recording_on_any_member_holds_little_but_input_and_plays_every_tick() {
    for member in [0, 1] {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join(FILE);
        let worlds = record(&file, member);
        let bytes = fs::metadata(&file).unwrap().len();
        assert!(bytes < u64::from(SECONDS) * 50 * 12, "{bytes} bytes");
        let (mut playback, mut compared) = (Playback::open(&protocol(), &file).unwrap(), 0);
        while playback.step() {
            catch_up(&mut playback, PULL).unwrap();
            if let Some(world) = worlds.get(&playback.latest().tick()) {
                assert_eq!(contents(playback.latest()), *world);
                compared += 1;
            }
        }
        assert!(compared > 1000 && playback.is_complete() && playback.problems().count() == 0);
        assert_eq!(playback.roster().players().count(), 3);
    }
}

#[test]
fn a_seek_runs_only_the_ticks_since_a_snapshot() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join(FILE);
    let worlds = Vec::from_iter(record(&file, 0));
    let mut playback = Playback::open(&protocol(), &file).unwrap();
    for (tick, world) in [1100, 30, 700, 499, 500, 501].map(|it| &worlds[it]) {
        assert!(playback.seek_tick(*tick));
        assert!(catch_up(&mut playback, PULL).unwrap() < 500);
        assert_eq!(
            (playback.latest().tick(), &contents(playback.latest())),
            (*tick, world)
        );
    }
    playback.seek(Duration::from_secs(12));
    assert_eq!(catch_up(&mut playback, PULL).unwrap(), 100);
}

#[test]
fn a_game_that_does_not_roll_back_is_told_why_it_cannot_play_one() {
    let error = Playback::from_bytes(&Protocol::new("skirmish").input::<Pad>(), MATCH).unwrap_err();
    assert!(error.to_string().contains("rollback"), "{error}");
}

#[test]
fn a_save_holds_the_confirmed_world_and_the_match_goes_on_from_it() {
    let mut party = Party::host(&protocol(), player("Ada")).unwrap();
    party.join_with(&protocol(), player("Bo"));
    let (tick, world) = fight(&mut party, 3).pop_last().unwrap();
    let save = Save::from_bytes(party.sessions[0].save().unwrap().as_bytes()).unwrap();
    assert_eq!(save.tick(), tick);
    let mut party = Party::host(&protocol(), player("Ada").world(save)).unwrap();
    assert_eq!(contents(party.sessions[0].latest()), world);
    party.join_with(&protocol(), player("Bo"));
    let worlds = fight(&mut party, 2);
    let guest = party.sessions[1].latest();
    assert_eq!(
        (contents(guest), guest.iter::<Craft>().count()),
        (worlds[&guest.tick()].clone(), 2)
    );
}

#[test]
fn a_file_that_turns_into_a_rollback_games_halfway_is_played_as_one_from_there() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join(FILE);
    let plain = Protocol::new("skirmish").tick_rate(50).input::<Pad>();
    let plain = plain
        .component::<Craft>()
        .component::<Mine>()
        .value::<Log>();
    let mut party = Party::host(&plain, player("Ada")).unwrap();
    party.idle(10);
    party.sessions[0].record(&file).unwrap();
    party.play(1, |mut host| skirmish::rules(&mut host, PULL).unwrap());
    party.sessions[0].stop_recording().unwrap();

    let starts = |bytes: &[u8], kind: u8| {
        let head = [&b"\xb1BLK"[..], &[kind]].concat();
        Vec::from_iter((0..bytes.len()).filter(|&at| bytes[at..].starts_with(&head)))
    };
    let (first, (key, end)) = (fs::read(&file).unwrap(), (1, 3));
    let mixed = [
        &first[..starts(&first, end)[0]],
        &MATCH[starts(MATCH, key)[1]..],
    ]
    .concat();
    let (mut playback, mut ticks) = (Playback::from_bytes(&protocol(), mixed).unwrap(), 0);
    while playback.step() {
        ticks += catch_up(&mut playback, PULL).unwrap();
    }
    assert!(ticks > 700, "{ticks}");
}
