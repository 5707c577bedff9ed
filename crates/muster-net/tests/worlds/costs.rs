//! What edits, joins and large components cost in bytes and in delay.

use std::collections::{BTreeMap, HashSet, VecDeque};
use std::fmt::Debug;

use fastrand::Rng;
use muster::{EntityId, Playback, Replicate, Save, Session, Settings, Status};
use muster_sim::Conditions;

use crate::game::{Body, body, protocol};
use crate::track::{DELAY, GUEST, HOST, OTHER, Track};

#[derive(Replicate, Clone, Debug, PartialEq)]
struct Chunk(Vec<u8>);

fn noise(len: usize) -> Vec<u8> {
    let mut rng = Rng::with_seed(len as u64);
    (0..len).map(|_| rng.u8(..)).collect()
}

/// The bytes of state that a guest receives in a second, beyond those of a second before `change`.
fn cost(track: &mut Track, guest: usize, change: impl FnOnce(&mut Track)) -> u64 {
    let second = |track: &mut Track| {
        let before = track.members[guest].machine.traffic().bytes_received;
        track.run(1.0);
        track.members[guest].machine.traffic().bytes_received - before
    };
    let idle = second(track);
    change(track);
    second(track).saturating_sub(idle)
}

#[track_caller]
fn assert_edit_costs<T: Replicate + Clone + PartialEq + Debug>(
    most: u64,
    value: T,
    edits: &[fn(&mut T)],
) {
    let mut track = Track::new(protocol().component::<T>(), 1);
    let id = track.host().spawn(value).unwrap();
    track.run(5.0);
    for (index, &edit) in edits.iter().enumerate() {
        let bytes = cost(&mut track, GUEST, |track| {
            track.host().modify(id, edit).unwrap()
        });
        assert!(
            track[GUEST].latest().get::<T>(id) == track.host().get(id),
            "edit {index} did not arrive"
        );
        assert!(bytes <= most, "edit {index} took {bytes} bytes");
    }
}

#[test]
fn a_small_edit_of_any_collection_costs_about_what_changed() {
    #[derive(Replicate, Clone, Debug, PartialEq)]
    struct Store {
        name: String,
        trail: VecDeque<(u32, f32)>,
        stock: BTreeMap<String, Vec<u16>>,
        flags: HashSet<u32>,
    }

    for blocks in [noise(4096), vec![0; 4095], noise(300_000)] {
        let edits: [fn(&mut Chunk); 6] = [
            |it| it.0[1234] ^= 0x5a,
            |it| it.0.push(7),
            |it| it.0.insert(0, 9),
            |it| it.0.insert(2000, 9),
            |it| _ = it.0.remove(17),
            |it| _ = it.0.swap_remove(100),
        ];
        assert_edit_costs(24, Chunk(blocks), &edits);
    }
    let mut rng = Rng::with_seed(1);
    let store = Store {
        name: (0..5000).map(|_| rng.alphabetic()).collect(),
        trail: (0..500).map(|n| (n, rng.f32())).collect(),
        stock: (0..300)
            .map(|n| (format!("item {n}"), vec![n; 5]))
            .collect(),
        flags: (0..400).map(|_| rng.u32(..)).collect(),
    };
    let edits: [fn(&mut Store); 6] = [
        |it| it.name.insert(2500, 'é'),
        |it| it.trail.rotate_left(1),
        |it| it.stock.get_mut("item 150").unwrap().push(3),
        |it| _ = it.stock.insert("item 15a".into(), vec![1]),
        |it| _ = it.flags.insert(1 << 31),
        |it| {
            _ = (
                it.name.remove(3),
                it.trail.pop_front(),
                it.stock.remove("item 7"),
            )
        },
    ];
    assert_edit_costs(36, store, &edits);
}

#[test]
fn one_count_of_a_long_array_costs_a_few_bytes_and_its_owner_is_sent_no_more_each_time() {
    #[derive(Replicate, Clone, Debug, PartialEq)]
    struct Bag([(u16, u8, u16); 40]);

    let bag = || Bag(std::array::from_fn(|n| (n as u16 * 37, 5, 900)));
    assert_edit_costs(16, bag(), &[|it| it.0[17].1 += 1]);
    let mut track = Track::new(protocol().component::<Bag>(), 1);
    let player = track.player(GUEST);
    let id = track.host().spawn_for(player, bag()).unwrap();
    track.run(1.0);
    let change = |track: &mut Track| {
        track
            .host()
            .modify(id, |it: &mut Bag| it.0[17].1 += 1)
            .unwrap()
    };
    // It is repeated in each tick of the round trip.
    let bytes = cost(&mut track, GUEST, change);
    assert!(bytes <= 7 * 9, "{bytes}");
    assert_eq!(track[GUEST].view().get::<Bag>(id).unwrap().0[17].1, 6);
}

#[test]
fn a_new_owner_parent_or_predictor_does_not_resend_an_unchanged_part() {
    let mut track = Track::new(protocol().component::<Chunk>(), 2);
    let (owner, parent) = (track.player(OTHER), track.host().spawn(()).unwrap());
    let id = track.host().spawn(Chunk(noise(10_000))).unwrap();
    track.run(1.0);
    let costs = [
        cost(&mut track, GUEST, |it| {
            it.host().set_owner(id, Some(owner)).unwrap()
        }),
        cost(&mut track, GUEST, |it| {
            it.host().set_parent(id, Some(parent)).unwrap()
        }),
        cost(&mut track, GUEST, |it| {
            it.host()
                .set_predicted(id, muster::Prediction::Everyone)
                .unwrap()
        }) / 7,
    ];
    assert!(costs.iter().all(|&it| (1..=50).contains(&it)), "{costs:?}");
    assert_eq!(track[GUEST].latest().get(id), Some(Chunk(noise(10_000))));
}

#[test]
fn terrain_is_compressed_in_joins_saves_and_recordings_and_edits_stay_small_there_and_for_heirs() {
    let (folder, protocol) = (
        tempfile::tempdir().unwrap(),
        protocol().component::<Chunk>(),
    );
    let (mut track, mut rng) = (
        Track::with(protocol.clone(), 0, |it| it.migration(true)),
        Rng::with_seed(1),
    );
    let mut layered = || {
        Chunk(
            (0..4096)
                .map(|at| {
                    if rng.u8(..100) == 0 {
                        9
                    } else {
                        (at / 1024) as u8
                    }
                })
                .collect(),
        )
    };
    let ids: Vec<_> = (0..200)
        .map(|_| track.host().spawn(layered()).unwrap())
        .collect();
    track.add(|it| it.migration(true));
    track.run(5.0);
    let received = track.members[GUEST].machine.traffic().bytes_received;
    assert!(
        track[GUEST].status() == Status::Live && received < 2 * 200 * 400,
        "{received}"
    );
    assert!(track[HOST].save().unwrap().as_bytes().len() < 200 * 400);

    let path = folder.path().join("dig.rec");
    track[HOST].record(&path).unwrap();
    track.step();
    let dig = |track: &mut Track| {
        for &id in &ids {
            track
                .host()
                .modify(id, |it: &mut Chunk| it.0[77] = 200)
                .unwrap();
        }
    };
    let bytes = cost(&mut track, GUEST, dig);
    assert!(bytes < 2 * 200 * 8, "{bytes}");
    track[HOST].stop_recording().unwrap();
    assert!(std::fs::metadata(&path).unwrap().len() < 200 * 400);
    let mut playback = Playback::open(&protocol, path).unwrap();
    playback.advance(playback.duration());
    assert!(
        ids.iter()
            .all(|&id| playback.latest().get::<Chunk>(id) == track.host().get(id))
    );
}

#[test]
fn a_long_array_of_floats_is_blended_and_costs_little_more_than_a_short_one() {
    #[derive(Replicate, Clone, Debug, PartialEq)]
    struct Bones([f32; 65], Vec<f32>);

    let mut track = Track::new(protocol().send_rate(20).component::<Bones>(), 1);
    let id = track.host().spawn(Bones([1.5; 65], vec![0.0])).unwrap();
    track.run(1.0);
    let bytes = cost(&mut track, GUEST, |track| {
        track.rules =
            Box::new(move |_, tick| tick.modify(id, |it: &mut Bones| it.0[40] += 0.37).unwrap());
    });
    assert!(bytes <= 20 * 8, "{bytes}");
    let mut drawn = || {
        track
            .host()
            .modify(id, |it: &mut Bones| it.1[0] += 1.0)
            .unwrap();
        track.step();
        let Bones(array, list) = track[GUEST].view().get(id).unwrap();
        assert_eq!((array[39], list[0].fract()), (1.5, 0.0));
        array[40]
    };
    let values: Vec<_> = (0..60).map(|_| drawn()).collect();
    assert!(
        values
            .windows(2)
            .all(|it| (0.3..0.45).contains(&(it[1] - it[0]))),
        "{values:?}"
    );
}

#[test]
fn a_walker_stays_fresh_while_its_look_travels_and_the_look_is_never_half_new() {
    #[derive(Replicate, Clone, Debug, PartialEq)]
    struct Look {
        width: u32,
        pixels: Vec<u8>,
    }

    let look = |width: u32| Look {
        width,
        pixels: noise(48_000 + width as usize),
    };
    for (is_owned, had_look) in [(false, true), (true, true), (false, false)] {
        let mut track = Track::new(protocol().component::<Look>(), 1);
        (track.network).set_conditions(Conditions::new().delay(DELAY).capacity(250_000));
        let id = track
            .host()
            .spawn((body(0.0, 10.0), had_look.then(|| look(1))))
            .unwrap();
        let owner = is_owned.then(|| track.player(GUEST));
        track.host().set_owner(id, owner).unwrap();
        track.run(4.0);
        let lag = |track: &mut Track| {
            let (held, now) = (
                track[GUEST].latest().get::<Body>(id),
                track.host().get::<Body>(id),
            );
            (now.unwrap().position[0] - held.unwrap().position[0]) / 10.0
        };
        let usual = lag(&mut track);
        track.host().set(id, look(2)).unwrap();
        for _ in 0..120 {
            track.step();
            let (staler, held) = (
                lag(&mut track) - usual,
                track[GUEST].latest().get::<Look>(id),
            );
            assert!(staler < 0.1, "{staler} s");
            assert!(held.is_none_or(|it| it.pixels.len() == 48_000 + it.width as usize));
        }
        assert!(track[GUEST].view().get(id) == Some(look(2)));
    }
}

#[test]
fn a_large_value_that_was_overtaken_on_its_way_is_never_shown() {
    let slow = |it: Settings| it.budget(muster::Budget::fixed(50_000));
    let mut track = Track::with(protocol().component::<Chunk>(), 1, slow);
    let id = track.host().spawn(Chunk(noise(10))).unwrap();
    let mut seen = Vec::new();
    for (len, seconds) in [(10, 1.0), (100_000, 0.3), (20, 0.3), (100_001, 8.0)] {
        track.host().set(id, Chunk(noise(len))).unwrap();
        for _ in 0..track.frames_in(seconds) {
            track.step();
            seen.extend(track[GUEST].latest().get(id).map(|Chunk(it)| it.len()));
        }
    }
    seen.dedup();
    assert_eq!(seen, [10, 20, 100_001]);
}

#[test]
fn a_log_of_16_mib_reaches_a_late_guest_though_it_grows_in_every_tick() {
    #[derive(Replicate, Clone, PartialEq)]
    struct Log(Vec<String>);

    let protocol = protocol().component::<Log>();
    let mut track = Track::new(protocol.clone(), 0);
    let mut rng = Rng::with_seed(1);
    let page = |_| {
        (0..4000)
            .map(|at| if at % 16 == 0 { rng.alphabetic() } else { '.' })
            .collect()
    };
    let id: EntityId = track
        .host()
        .spawn(Log((0..4150).map(page).collect()))
        .unwrap();
    track.rules = Box::new(move |_, tick| {
        let line = format!("tick {}", tick.tick());
        tick.push(id, |it: &mut Log| &mut it.0, line).unwrap();
    });
    (track.network).set_conditions(Conditions::new().delay(DELAY).capacity(500_000));
    track.add(|it| it);
    track.run(20.0);
    let before = track.members[GUEST].machine.traffic().bytes_received;
    track.members[GUEST].machine.set_online(false);
    track.run(2.5);
    track.members[GUEST].machine.set_online(true);
    track.run(1.0);
    track.rules = Box::new(|_, _| {});
    track.run(1.0);
    let log = track.host().get::<Log>(id);
    assert!(track[GUEST].latest().get(id) == log);
    let bytes = track.members[GUEST].machine.traffic().bytes_received - before;
    assert!(bytes < 30_000, "{bytes}");

    let refusal = track
        .host()
        .push(id, |it: &mut Log| &mut it.0, "x".repeat(200_000));
    assert!(refusal.unwrap_err().to_string().contains("16 MiB"));
    let save = Save::from_bytes(track[HOST].save().unwrap().as_bytes()).unwrap();
    let settings = Settings::new().transport(track.network.machine().transport());
    let mut resumed = Session::host(&protocol, settings.world(save)).unwrap();
    assert!(resumed.as_host().unwrap().get(id) == log);
}
