//! A recorded match of bots plays back as its host had it.

use std::collections::BTreeMap;
use std::path::Path;

use muster::View;
use space_combat::content::Folder;
use space_combat::game::{Helm, Replay};
use space_combat::rules::*;

use crate::download::Files;
use crate::harness::Match;
use crate::{ADA, BO};

/// Every entity, with each of its components spelt out.
fn contents(view: View<'_>) -> Vec<String> {
    macro_rules! all {
        ($id:expr, $($ty:ty),*) => {
            [$(format!("{:?}", view.get::<$ty>($id))),*]
        };
    }
    let entities = view.iter::<()>().map(|(id, ())| {
        let components = all!(
            id, Pilot, Score, Respawn, Obituary, Hull, Body, Health, Drive, Spin, Selector,
            Thruster, Gun, Magazine, Projectile, Course, Beam, Mind
        );
        format!(
            "{id} {:?} {:?} {components:?}",
            view.parent(id),
            view.owner(id)
        )
    });
    entities
        .chain([format!("{:?}", view.value::<Round>())])
        .collect()
}

#[test]
fn a_match_of_bots_replays_to_the_hosts_world_at_every_tick() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("match.rec");
    let mut game = Match::host("skirmish", |hosting| hosting.options.bots = 6);
    game.members[ADA].game.session_mut().record(&path).unwrap();
    game.join("Bo");
    game.members
        .iter_mut()
        .for_each(|member| member.helm = Helm::Automatic);
    let mut truth = BTreeMap::new();
    for _ in 0..20 * 60 {
        game.run(0.016);
        let host = game.members[ADA].game.session_mut().as_host().unwrap();
        // Between ticks the host's world is that of the last, and of what has happened since.
        truth
            .entry(host.tick() - 1)
            .or_insert_with(|| contents(host.view()));
    }
    game.members[ADA]
        .game
        .session_mut()
        .stop_recording()
        .unwrap();

    let mut playback = Replay::open(game.folder.clone(), &path).unwrap().playback;
    let (mut ticks, mut shots) = (0, 0);
    while playback.step() {
        assert_eq!(
            contents(playback.latest()),
            truth[&playback.latest().tick()]
        );
        ticks += 1;
        shots += playback.latest().iter::<Projectile>().count();
    }
    assert!(ticks > 590 && shots > 0, "{ticks} ticks and {shots} shots");
    for (&tick, world) in truth.iter().skip(1).rev().step_by(13) {
        assert!(playback.seek_tick(tick));
        assert_eq!(contents(playback.latest()), *world);
    }
}

#[test]
fn a_hosts_and_a_guests_recording_of_a_custom_scenario_play_without_its_files() {
    let (folder, files) = (tempfile::tempdir().unwrap(), Files::hive(1_040_000));
    let paths = ["ada.rec", "bo.rec", "cy.rec"].map(|name| folder.path().join(name));
    let mut game = files.host(|hosting| hosting.options.bots = 2);
    game.join("Bo");
    game.folder = files.folder();
    game.join("Cy");
    for member in [ADA, BO] {
        let session = game.members[member].game.session_mut();
        session.record(&paths[member]).unwrap();
    }
    game.until("Bo flies", |it| it.members[BO].ship().is_some());
    game.members[2]
        .game
        .session_mut()
        .record(&paths[2])
        .unwrap();
    game.run(2.0);
    for (member, path) in game.members.iter_mut().zip(&paths) {
        member.game.session_mut().stop_recording().unwrap();
        let mut replay = Replay::open(Folder::built_in(), path).unwrap();
        assert_eq!(replay.content.fingerprint, member.content().fingerprint);
        assert!(replay.playback.position().is_zero());
        replay.playback.advance(replay.playback.duration());
        assert_eq!(standings(&replay.playback.latest()).len(), 5);
        assert_eq!(replay.playback.problems().count(), 0);
    }
}

/// Release 0.1.0 made the file. Never make it again.
#[test]
fn a_recording_in_format_1_plays_to_the_scores_that_it_had() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/skirmish-1.rec");
    let mut playback = Replay::open(Folder::built_in(), &path).unwrap().playback;
    while playback.step() {}
    let scores = standings(&playback.latest()).into_iter();
    let scores =
        scores.map(|it| format!("{} {} {}", it.pilot.name, it.score.kills, it.score.deaths));
    assert_eq!(
        Vec::from_iter(scores),
        ["Mira 1 0", "Altair 1 1", "Rigel 1 1", "Vega 0 1"]
    );
    assert_eq!(playback.problems().count(), 0);
}
