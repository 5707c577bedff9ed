//! `splice` and `push` do what `modify` would, and refuse what it would.

use std::collections::VecDeque;

use fastrand::Rng;
use muster::{Replicate, WorldError};

use crate::game::{Controls, fire, protocol};
use crate::track::{GUEST, Track};

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
struct Shelf {
    names: Vec<String>,
    level: u8,
}

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
struct Room {
    title: String,
    #[net(range = 0..=5, max_len = 40_000)]
    tiles: Vec<u8>,
    shelf: Shelf,
    spare: Option<Vec<u8>>,
    queue: VecDeque<(u32, Option<bool>)>,
}

fn room() -> Room {
    Room {
        title: "Hall".into(),
        tiles: vec![1; 30_000],
        spare: Some(vec![4]),
        ..Room::default()
    }
}

#[test]
fn splices_of_any_list_have_the_result_of_the_same_on_a_vec() {
    let (mut track, rng) = (
        Track::new(protocol().component::<Room>(), 0),
        &mut Rng::with_seed(1),
    );
    let (mut host, mut model) = (track.host(), room());
    let id = host.spawn(room()).unwrap();
    for _ in 0..600 {
        let (which, count) = (rng.usize(..3), rng.usize(..4));
        let len = [
            model.tiles.len(),
            model.shelf.names.len(),
            model.queue.len(),
        ][which];
        let start = rng.usize(..=len);
        let range = start..len.min(start + rng.usize(..3));
        match which {
            0 => {
                let tiles: Vec<_> = (0..count).map(|_| rng.u8(..8)).collect();
                model
                    .tiles
                    .splice(range.clone(), tiles.iter().map(|&it| it.min(5)));
                host.splice(id, |it: &mut Room| &mut it.tiles, range, tiles)
            }
            1 => {
                let names: Vec<_> = (0..count).map(|_| "ü".repeat(rng.usize(..90))).collect();
                model.shelf.names.splice(range.clone(), names.clone());
                host.splice(id, |it: &mut Room| &mut it.shelf.names, range, names)
            }
            _ => {
                let item = (rng.u32(..) >> rng.u32(..32), rng.bool().then(|| rng.bool()));
                model.queue.push_back(item);
                host.push(id, |it: &mut Room| &mut it.queue, item)
            }
        }
        .unwrap();
        assert!(host.get(id).as_ref() == Some(&model));
    }
}

#[test]
fn a_splice_that_cannot_be_made_names_its_cause_and_changes_nothing() {
    let mut track = Track::new(protocol().component::<Room>(), 0);
    let mut host = track.host();
    let (id, bare) = (host.spawn(room()).unwrap(), host.spawn(()).unwrap());
    let refusals = [
        (
            host.splice(id, |it: &mut Room| &mut it.tiles, 30_000..=30_000, [1]),
            "a list of 30000",
        ),
        (
            host.splice(id, |it: &mut Room| &mut it.tiles, ..0, [1; 10_001]),
            "`max_len` of 40000",
        ),
        (
            host.push(id, |it: &mut Room| it.spare.get_or_insert_default(), 1),
            "`modify`",
        ),
        (host.push(bare, |it: &mut Room| &mut it.tiles, 1), "has no"),
    ];
    for (refusal, cause) in refusals {
        let text = refusal.as_ref().map_err(WorldError::to_string).unwrap_err();
        assert!(text.contains(cause), "{text}");
    }
    assert!(host.get(id) == Some(room()));
}

#[test]
fn a_guest_predicts_its_own_splices() {
    let mut track = Track::new(protocol().component::<Room>(), 1);
    let player = track.player(GUEST);
    let id = track.host().spawn_for(player, room()).unwrap();
    track.rules = Box::new(move |_, tick| {
        if tick.input::<Controls>(player).fire {
            tick.splice(id, |it: &mut Room| &mut it.tiles, ..1, [2, 3])
                .unwrap();
        }
    });
    track.run(1.0);
    for presses in 1..10 {
        track.members[GUEST].controls = fire(true);
        track.run(0.05);
        assert_eq!(
            track[GUEST].view().get::<Room>(id).unwrap().tiles.len(),
            30_000 + presses
        );
    }
    track.run(1.0);
    assert!(track[GUEST].view().get::<Room>(id) == track.host().get(id));
    assert_eq!(track.corrections(GUEST), 0);
}
