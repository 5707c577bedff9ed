//! Files of each format, with a value of every kind, must open for good.
//!
//! If a test here fails, the change has altered what stored bits mean. Never write these files
//! again: give the format a new version, and keep reading this one.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use muster::{
    Audience, EntityId, Event, Grant, Host, Playback, PlayerId, PlayerKey, Profile, Protocol,
    Refusal, Replicate, Save, Session, SessionId, Team, TickNumber, To, View, Visibility,
};

use crate::game::{Party, player};
use crate::rollback;

const ADA: PlayerId = PlayerId::new(1);
const ROOT: u64 = 7;
const SAVED_SESSION: SessionId = SessionId(12_254_648_403_474_507_612);

#[derive(Replicate, Clone, Debug, PartialEq)]
struct Whole {
    flag: bool,
    letter: char,
    narrow: (u8, i8, u16, i16),
    middle: (u32, i32),
    wide: (u64, i64, usize),
    huge: (u128, i128),
    #[net(range = 5..=900)]
    above_zero: u16,
    #[net(range = -900..=-5)]
    below_zero: i64,
    #[net(range = -3..=4)]
    around_zero: i8,
    ids: (EntityId, PlayerId, Team, TickNumber),
    time: Duration,
}

/// Every value is one that its field holds exactly.
#[derive(Replicate, Clone, Debug, PartialEq)]
struct Real {
    lossless: (f32, f64),
    #[net(range = -512.0..512.0, step = 1.0 / 64.0, rate = velocity, tolerance = 0.1)]
    position: [f32; 3],
    #[net(range = -8.0..=8.0, step = 0.25)]
    velocity: [f32; 3],
    #[net(range = 100.0..200.0, step = 0.5)]
    above_zero: f64,
    #[net(range = 0.0..16.0, bits = 6)]
    by_bits: f32,
    #[net(range = -180.0..180.0, step = 1.0, wrap)]
    heading: f32,
}

#[derive(Replicate, Clone, Debug, PartialEq)]
struct Turns(#[net(bits = 10)] Vec<[f32; 4]>, #[net(bits = 14)] [f32; 4]);

#[derive(Replicate, Clone, Debug, PartialEq)]
enum Shape {
    Dot,
    Line(u8, Option<i16>),
    Block { sides: [u16; 3] },
}

#[derive(Replicate, Clone, Debug, PartialEq)]
enum Word {
    Silence,
    Said(#[net(max_len = 8)] String),
}

/// The same kinds again, in lanes and then packed in collections.
#[derive(Replicate, Clone, Debug, PartialEq)]
struct Nested {
    shapes: [Shape; 3],
    absent: Option<Shape>,
    /// Too many numbers to stay in lanes.
    long: Option<[u8; 300]>,
    words: [Word; 2],
    listed: Vec<(Whole, Real, Shape)>,
    map: BTreeMap<String, BTreeSet<i32>>,
}

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
struct Pad {
    #[net(range = -1.0..=1.0, step = 0.125)]
    push: f32,
    gear: u8,
}

#[derive(Replicate, Clone, Debug, PartialEq)]
struct Letter(Nested);

#[derive(Replicate, Clone, Debug, PartialEq)]
struct Round(u32);

const PAD: Pad = Pad {
    push: -0.375,
    gear: 3,
};

fn protocol() -> Protocol {
    let protocol = Protocol::new("formats").tick_rate(50);
    let protocol = protocol.component::<Whole>().component::<Real>();
    let protocol = protocol.component::<Turns>().component::<Nested>();
    protocol.value::<Round>().input::<Pad>().message::<Letter>()
}

fn whole() -> Whole {
    Whole {
        flag: true,
        letter: '🚀',
        narrow: (200, -100, 60_000, -30_000),
        middle: (4_000_000_000, -70_000),
        wide: (u64::MAX - 1, -(1 << 40) - 3, 1 << 31),
        huge: (u128::MAX - 5, -(1 << 100)),
        above_zero: 700,
        below_zero: -6,
        around_zero: -3,
        ids: (
            EntityId::from_bits(5 << 32 | 9),
            ADA,
            Team(2),
            TickNumber(1 << 33),
        ),
        time: Duration::new(3, 999_999_999),
    }
}

/// It moves ever faster, so that a recording holds changes of step.
fn real(tick: u64) -> Real {
    Real {
        lossless: (0.1, -1e300),
        position: [(tick * tick) as f32 / 64.0, -511.0, 0.015625],
        velocity: [8.0, -8.0, 0.25],
        above_zero: 150.5,
        by_bits: 3.25,
        heading: -179.0,
    }
}

/// Each element is the largest in one of them.
fn turns() -> Turns {
    let turn = |largest| std::array::from_fn(|at| [0.8, 0.4, -0.4, 0.2][(at + 4 - largest) % 4]);
    Turns((0..4).map(turn).collect(), turn(2))
}

fn nested() -> Nested {
    let sides = [1, 2, 300];
    Nested {
        shapes: [Shape::Dot, Shape::Line(4, Some(-9)), Shape::Block { sides }],
        absent: None,
        long: Some(std::array::from_fn(|at| at as u8)),
        words: [Word::Silence, Word::Said("Tea ☕".into())],
        listed: vec![(whole(), real(0), Shape::Line(1, None))],
        map: [("a".into(), [-1, 1 << 20].into()), ("".into(), [].into())].into(),
    }
}

fn assert_holds_everything(view: View<'_>, moved_at: u64) {
    let root = view.find(ROOT).unwrap();
    assert_eq!(view.get(root), Some((whole(), real(moved_at))));
    assert_eq!(
        (view.owner(root), view.team(root)),
        (Some(ADA), Some(Team(1)))
    );
    let [child] = view.children(root).collect::<Vec<_>>()[..] else {
        panic!("the root has one child");
    };
    assert_eq!(view.get(child), Some(nested()));
    let (Turns(listed, own), expected) = (view.get(child).unwrap(), turns());
    assert_eq!(listed.len(), 4);
    for (read, written) in (listed.iter().zip(&expected.0)).chain([(&own, &expected.1)]) {
        let is_close = (0..4).all(|at| (read[at] - written[at]).abs() < 0.002);
        assert!(is_close, "{read:?} is not {written:?}");
    }
    assert_eq!(view.value(), Some(Round(3)));
}

/// The files of the newest formats.
const SAVE: &str = "every-kind-5.save";
const RECORDING: &str = "every-kind-2.rec";
const EDITS: &str = "edits-2.rec";

fn data(name: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/archive/data");
    folder.join(name)
}

#[test]
fn a_save_of_every_kind_of_value_opens() {
    let save = Save::open(data("every-kind-1.save")).unwrap();
    let properties = save.properties();
    assert_eq!(
        (properties.text("map"), properties.integer("depth")),
        (Some("Fjörd"), Some(-40))
    );
    assert_eq!(save.tick(), TickNumber(51));
    let mut party = Party::host(&protocol(), player("Ada").teams(2).world(save)).unwrap();
    assert_holds_everything(party.as_host().view(), 51);
    party.idle(1);
    let session = &party.sessions[0];
    assert_eq!(session.roster().get(ADA).unwrap().team(), Some(Team(1)));
    // What the host alone was told survives too: one entity is hidden from Ada, and one chosen.
    assert_eq!(
        (session.latest().len(), party.as_host().view().len()),
        (3, 4)
    );
}

#[test]
fn saves_from_format_2_on_have_their_session_too() {
    assert_has_its_session(data("every-kind-2.save"));
    assert_has_its_session(data("every-kind-3.save"));
    assert_has_its_session(data("every-kind-4.save"));
    assert_has_its_session(data(SAVE));
}

#[test]
fn saves_from_format_5_on_have_parties() {
    let settings = player("Ada")
        .teams(2)
        .password("pass")
        .admission(|_| Ok(()));
    let settings = settings.world(Save::open(data(SAVE)).unwrap());
    let mut party = Party::host(&protocol(), settings).unwrap();
    // Ada's seat makes hers the larger team, and Bo, who has not come, is put in it.
    party
        .as_host()
        .assign_team(PlayerId::new(2), Some(Team(1)))
        .unwrap();
    party.join_with(&protocol(), player("Cy").password("pass").party("Bo's", 1));
    party.idle(1);
    let cy = party.sessions[0]
        .roster()
        .players()
        .find(|it| it.name() == "Cy");
    assert_eq!(cy.unwrap().team(), Some(Team(1)));
}

#[test]
fn saves_from_format_4_on_have_accounts_and_the_ends_of_bans() {
    assert_has_accounts_and_the_ends_of_bans(data("every-kind-4.save"));
    assert_has_accounts_and_the_ends_of_bans(data(SAVE));
}

fn assert_has_accounts_and_the_ends_of_bans(file: PathBuf) {
    let settings = player("Ada").world(Save::open(file).unwrap());
    let mut party = Party::host(&protocol(), settings).unwrap();
    let host = party.as_host();
    assert_eq!(host.account(PlayerId::new(2)), Some("account of Bo"));
    let bans = Vec::from_iter(host.bans().into_iter().map(|it| (it.reason, it.remaining)));
    // The ban was made 4 s after the simulated calendar began, and this is its beginning again.
    assert!(
        bans.contains(&("rude".into(), Some(Duration::from_secs(3604)))),
        "{bans:?}"
    );
    assert!(bans.contains(&("cheating".into(), None)));
}

fn assert_has_its_session(file: PathBuf) {
    let save = Save::open(file).unwrap();
    let settings = player("Ada").teams(2).max_players(2).world(save);
    let mut party = Party::host(&protocol(), settings).unwrap();
    assert_holds_everything(party.as_host().view(), 51);
    let roster = party.sessions[0].roster();
    assert_eq!((roster.session(), roster.epoch().0), (SAVED_SESSION, 1));
    let bo = roster.players().last().unwrap();
    assert_eq!((bo.name(), bo.has_seat()), ("Bo", false));
    for name in ["Eve", "Cy", "Bo"] {
        party.join_with(&protocol(), player(name));
    }
    party.idle(2);
    let reason = "cheating".into();
    let refusals = [
        Refusal::Banned { reason },
        Refusal::WrongPassword,
        Refusal::Full,
    ];
    for (guest, refusal) in party.sessions[1..].iter().zip(refusals) {
        assert_eq!(guest.error(), Some(&refusal.into()));
    }
}

#[test]
fn a_recording_of_every_kind_of_value_plays() {
    assert_plays(data("every-kind-1.rec"));
    assert_plays(data(RECORDING));
}

/// Blocks that are compressed, in several pages, and that each tick edits in some way.
#[derive(Replicate, Clone, Debug, PartialEq)]
struct Strata(Vec<u8>);

fn strata(tick: u64) -> Strata {
    let mut blocks: Vec<_> = (0..20_000).map(|at: u32| (at / 700) as u8).collect();
    for tick in 0..tick as usize {
        let inserted = [1, 0, 3, 600][tick % 4];
        blocks.splice(tick * 300..=tick * 300, vec![tick as u8 + 100; inserted]);
    }
    Strata(blocks)
}

#[test]
fn a_recording_of_edits_plays() {
    assert_plays_edits(data(EDITS));
}

fn assert_plays_edits(file: PathBuf) {
    let mut playback = Playback::open(&protocol().component::<Strata>(), file).unwrap();
    while playback.step() {
        let view = playback.latest();
        assert!(
            view.iter::<Strata>()
                .map(|it| it.1)
                .eq([strata(view.tick().0)])
        );
    }
    assert!(playback.latest().tick().0 > 50 && playback.problems().count() == 0);
}

fn assert_plays(file: PathBuf) {
    let mut playback = Playback::open(&protocol(), file).unwrap();
    let mut ticks = 1;
    while playback.step() {
        ticks += 1;
        assert_holds_everything(playback.latest(), playback.latest().tick().0);
    }
    assert_eq!((ticks, playback.input(ADA)), (51, Some(PAD)));
    let letter = playback.next_message::<Letter>().unwrap();
    assert_eq!(
        (letter.to, letter.message),
        (To::Everyone, Letter(nested()))
    );
    let roster = playback.roster();
    assert_eq!(roster.get(ADA).unwrap().name(), "Ada");
    assert_eq!(roster.properties().text("map"), Some("Fjörd"));
    assert!(playback.is_complete() && playback.problems().count() == 0);
}

#[test]
fn a_profile_is_found_by_its_name_and_gives_the_same_key() {
    let (folder, file) = (tempfile::tempdir().unwrap(), "ada_b53dc188.1.profile");
    fs::copy(data(file), folder.path().join(file)).unwrap();
    let profile = Profile::sign_in_at(&folder, Some("Ada")).unwrap();
    assert_eq!(profile.name(), "Ada Løvelace");
    // The first test vector of RFC 8032. Saves and bans name a player by this.
    assert_eq!(
        PlayerKey::of_secret(&profile.secret()).to_string(),
        "d75a980182b10ab7d54bfed3c964073a0ee172f3daa62325af021a68f707511a"
    );
}

fn furnish(mut host: Host<'_>) -> Result<EntityId, muster::WorldError> {
    let root = host.spawn_for(ADA, (whole(), real(0)))?;
    host.spawn_under(root, (turns(), nested()))?;
    host.set_key(root, ROOT)?;
    host.set_team(root, Some(Team(1)))?;
    host.teleport(root)?;
    host.set_value(Round(3))?;
    let (hidden, chosen) = (host.spawn(())?, host.spawn(())?);
    host.set_hidden(hidden, ADA, true)?;
    host.set_visibility(chosen, Visibility::Only(Audience::Chosen))?;
    host.set_chosen(chosen, &[ADA])?;
    Ok(root)
}

/// How the files were made, for the day that a format gets another version.
#[test]
#[ignore = "writes the files that are missing"]
fn write_the_files() {
    write_missing(&data(""));
}

/// Where each platform leaves its files for the others.
fn exchange() -> PathBuf {
    std::env::var_os("MUSTER_EXCHANGE")
        .expect("MUSTER_EXCHANGE names a folder")
        .into()
}

#[test]
#[ignore = "the `platforms` suite runs it on each platform"]
fn write_for_other_platforms() {
    use std::env::consts::{ARCH, OS};
    rollback::assert_gives_its_checksums(crate::skirmish::MATCH);
    write_missing(&exchange().join(format!("{OS}-{ARCH}")));
}

#[test]
#[ignore = "the `platforms` suite runs it on each platform"]
fn the_files_of_every_platform_open() {
    let folders = Vec::from_iter(
        fs::read_dir(exchange())
            .unwrap()
            .map(|it| it.unwrap().path()),
    );
    assert!(folders.len() >= 3, "{folders:?}");
    for folder in folders {
        assert_has_its_session(folder.join(SAVE));
        assert_plays(folder.join(RECORDING));
        assert_plays_edits(folder.join(EDITS));
        rollback::assert_gives_its_checksums(&fs::read(folder.join(rollback::FILE)).unwrap());
    }
}

fn write_missing(folder: &Path) {
    let settings = player("Ada").teams(2).team(Team(1));
    let settings = settings.property("map", "Fjörd").property("depth", -40);
    let settings = settings
        .password("pass")
        .deferred_admission(true)
        .reserve(PlayerKey::from_bytes([7; 32]));
    let mut party = Party::host(&protocol(), settings).unwrap();
    let root = furnish(party.as_host()).unwrap();
    let (save, recording) = (folder.join(SAVE), folder.join(RECORDING));
    let session: &mut Session = &mut party.sessions[0];
    if !recording.exists() {
        session.record(recording).unwrap();
    }
    session.set_input(PAD);
    party.play(1, |mut host| {
        let tick = host.tick().0;
        host.set(root, real(tick)).unwrap();
        if tick == 9 {
            host.send(To::Everyone, &Letter(nested())).unwrap();
        }
    });
    party.sessions[0].stop_recording().unwrap();
    for name in ["Bo", "Eve"] {
        party.join_with(
            &protocol(),
            player(name).password("pass").party(format!("{name}'s"), 1),
        );
        party.play(1, |_| {});
        let applied = party.events.iter().rev().find_map(|it| match it {
            Event::Applied(application) => Some(application.id),
            _ => None,
        });
        let grant = Grant::new().account(format!("account of {name}"));
        party.as_host().admit(applied.unwrap(), grant).unwrap();
    }
    party.idle(1);
    let (rude, hour) = (PlayerKey::from_bytes([9; 32]), Duration::from_secs(3600));
    party.as_host().ban_key(rude, "rude", Some(hour)).unwrap();
    party.as_host().ban(PlayerId::new(3), "cheating").unwrap();
    println!("{:?}", party.sessions[0].roster().session().0);
    if !save.exists() {
        party.sessions[0].save().unwrap().write(save).unwrap();
    }
    if !folder.join(rollback::FILE).exists() {
        rollback::record(&folder.join(rollback::FILE), 0);
    }
    if !folder.join(EDITS).exists() {
        let mut party = Party::host(&protocol().component::<Strata>(), player("Ada")).unwrap();
        let id = party.as_host().spawn(strata(0)).unwrap();
        party.sessions[0].record(folder.join(EDITS)).unwrap();
        party.play(1, |mut host| {
            let tick = host.tick().0;
            host.set(id, strata(tick)).unwrap();
        });
    }
}
