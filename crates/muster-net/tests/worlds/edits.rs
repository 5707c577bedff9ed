//! Any sequence of edits arrives exactly, whatever the network and the session do meanwhile.

use std::collections::{BTreeMap, HashSet, VecDeque};
use std::time::Duration;

use fastrand::Rng;
use muster::{
    Audience, Budget, EntityId, Host, Prediction, Query, Replicate, Settings, Sharing, Status,
    View, WorldError,
};
use muster_sim::Conditions;

use crate::game::{body, protocol};
use crate::track::{DELAY, GUEST, HOST, OTHER, Track};

#[derive(Replicate, Clone, Debug, Default, PartialEq, Eq, Hash)]
struct Stuff {
    /// Every edit counts here, so a value that is half of one and half of another never existed.
    edits: u32,
    bytes: Vec<u8>,
    queue: VecDeque<u32>,
    text: String,
    nested: BTreeMap<u16, Vec<i64>>,
}

#[derive(Replicate, Clone, Debug)]
struct Public(Stuff);
#[derive(Replicate, Clone, Debug)]
struct Slow(Stuff);
#[derive(Replicate, Clone, Debug)]
struct Private(Stuff);

trait Wrapper: Replicate + Query {
    const NEW: fn(Stuff) -> Self;
    fn stuff(&mut self) -> &mut Stuff;
}

macro_rules! wrappers {
    ($($name:ident),*) => {$(
        impl Wrapper for $name {
            const NEW: fn(Stuff) -> Self = Self;
            fn stuff(&mut self) -> &mut Stuff {
                &mut self.0
            }
        }
    )*};
}
wrappers!(Public, Slow, Private);

fn read(view: View<'_>, id: EntityId) -> [Option<Stuff>; 3] {
    let slow = view.get::<Slow>(id).map(|it| it.0);
    [
        view.get::<Public>(id).map(|it| it.0),
        slow,
        view.get::<Private>(id).map(|it| it.0),
    ]
}

fn edit<T: Wrapper>(host: &mut Host<'_>, id: EntityId, rng: &mut Rng) -> Result<(), WorldError> {
    let Some(mut value) = host.get::<T>(id) else {
        return host.set(
            id,
            T::NEW(Stuff {
                bytes: (0..rng.usize(..3000)).map(|_| rng.u8(..)).collect(),
                ..Stuff::default()
            }),
        );
    };
    let (stuff, most) = (
        value.stuff(),
        [1, 1, 1, 20, 20, 900, 12_000][rng.usize(..7)],
    );
    let at = rng.usize(..=stuff.bytes.len());
    let range = at..stuff.bytes.len().min(at + rng.usize(..=most));
    let count = if rng.bool() {
        range.len()
    } else {
        rng.usize(..=most)
    };
    let bytes: Vec<_> = (0..count).map(|_| rng.u8(..)).collect();
    match rng.u8(..20) {
        0 => return host.remove::<T>(id),
        1..8 => return host.splice(id, |it: &mut T| &mut it.stuff().bytes, range, bytes),
        8..10 => {
            return host.push(
                id,
                |it: &mut T| &mut it.stuff().queue,
                rng.u32(..) >> rng.u32(..32),
            );
        }
        10..14 => drop(stuff.bytes.splice(range, bytes)),
        14 => drop(stuff.queue.pop_front()),
        15 => stuff.text.insert(0, rng.char(..)),
        16 => drop(stuff.nested.remove(&rng.u16(..9))),
        _ => stuff
            .nested
            .entry(rng.u16(..9))
            .or_default()
            .push(rng.i64(..)),
    }
    stuff.edits += 1;
    host.set(id, value)
}

fn operate(host: &mut Host<'_>, ids: &mut [EntityId], rng: &mut Rng) -> Result<(), WorldError> {
    let (id, player) = (&mut ids[rng.usize(..3)], rng.choice(host.players()));
    if !host.contains(*id) {
        *id = host.spawn(body(0.0, 1.0))?;
        host.set_stays(*id, true)?;
    }
    match (rng.u8(..60), player) {
        (0, _) => drop(host.despawn(*id)),
        (1 | 2, _) => host.set_owner(*id, player)?,
        (3, _) => host.set_predicted(*id, rng.bool().then_some(Prediction::Everyone))?,
        (4, Some(player)) => host.set_hidden(*id, player, rng.u8(..3) == 0)?,
        (5..15, _) => edit::<Slow>(host, *id, rng)?,
        (15..25, _) => edit::<Private>(host, *id, rng)?,
        _ => edit::<Public>(host, *id, rng)?,
    }
    Ok(())
}

fn play(seed: u64) {
    let rng = &mut Rng::with_seed(seed);
    let protocol = protocol()
        .send_rate([60, 20][rng.usize(..2)])
        .component::<Public>();
    let protocol = (protocol.component_with::<Slow>(Sharing::new().max_rate(4.0)))
        .component_with::<Private>(Sharing::new().audience(Audience::Owner));
    let choices: [fn(Settings) -> Settings; 2] = [
        |it| it.migration(true),
        |it| it.migration(true).budget(Budget::fixed(60_000)),
    ];
    let settings = choices[rng.usize(..2)];
    let mut track = Track::with(protocol, 2, settings);
    let bad = Conditions::new()
        .delay(DELAY)
        .loss([0.0, 0.05, 0.25][rng.usize(..3)]);
    (track.network).set_conditions(
        bad.duplication(0.05)
            .reordering(0.1, Duration::from_millis(80)),
    );
    let (mut ids, mut existed) = ([EntityId::default(); 3], HashSet::new());
    let (joins, leaves, outage) = (rng.usize(..400), rng.usize(100..700), rng.usize(..400));
    for frame in 0..500 {
        if frame == joins {
            track.add(settings);
        }
        if frame == leaves {
            track[HOST].leave();
        }
        track.members[OTHER]
            .machine
            .set_online(!(outage..outage + 110).contains(&frame));
        for member in &mut track.members {
            if let Some(mut host) = member.session.as_host() {
                for _ in 0..rng.u8(..3) {
                    operate(&mut host, &mut ids, rng).unwrap();
                }
                for id in ids {
                    existed.extend(
                        read(host.view(), id)
                            .into_iter()
                            .flatten()
                            .map(|it| (id, it)),
                    );
                }
            }
        }
        track.step();
        let watcher = track[rng.usize(..track.members.len())].latest();
        for (id, ()) in watcher.iter() {
            let has_existed = |it: Stuff| existed.contains(&(id, it));
            assert!(
                read(watcher, id).into_iter().flatten().all(has_existed),
                "seed {seed}: {id} is wrong"
            );
        }
    }
    track.members[OTHER].machine.set_online(true);
    track.network.set_conditions(Conditions::new().delay(DELAY));
    track.run(20.0);
    let live: Vec<_> = (0..track.members.len())
        .filter(|&it| track[it].status() == Status::Live)
        .collect();
    let host = *live.iter().find(|&&it| track[it].is_host()).unwrap();
    assert!(
        live.contains(&GUEST) && live.contains(&OTHER),
        "seed {seed}"
    );
    for member in live {
        let player = track.player(member);
        for id in ids {
            let mut world = track[host].as_host().unwrap();
            let mut expected = read(world.view(), id);
            if world.contains(id) {
                expected[2].take_if(|_| world.owner(id) != Some(player));
                world.set_hidden(id, player, false).unwrap();
                while !track[member].latest().contains(id) {
                    track.step();
                }
            }
            assert!(
                read(track[member].latest(), id) == expected,
                "seed {seed}: member {member} differs on {id}"
            );
        }
    }
}

#[test]
fn any_edits_arrive_exactly_through_loss_reordering_late_joins_and_a_change_of_host() {
    let seeds = std::env::var("MUSTER_EDIT_SEEDS").map_or(24, |it| it.parse().unwrap());
    (0..seeds).for_each(play);
}

#[test]
fn what_was_written_while_an_entity_was_hidden_between_two_sends_is_never_sent() {
    let mut track = Track::new(protocol().send_rate(4).component::<Public>(), 1);
    let (guest, bytes) = (track.player(GUEST), (0..=255).cycle().take(4000).collect());
    let id = track
        .host()
        .spawn(Public(Stuff {
            bytes,
            ..Stuff::default()
        }))
        .unwrap();
    track.run(2.0);
    let bytes = |track: &Track| {
        track[HOST]
            .component_bytes()
            .iter()
            .map(|it| it.bytes)
            .sum::<u64>()
    };
    let (sent, before) = (track[GUEST].latest().tick(), bytes(&track));
    while track[GUEST].latest().tick() == sent {
        track.step();
    }
    for text in ["a secret ".repeat(40), "!".into()] {
        track.host().set_hidden(id, guest, text.len() > 1).unwrap();
        track
            .host()
            .modify(id, |it: &mut Public| it.0.text = text)
            .unwrap();
        track.run(0.04);
    }
    track.run(1.0);
    assert_eq!(track[GUEST].latest().get::<Public>(id).unwrap().0.text, "!");
    assert!((1..20).contains(&(bytes(&track) - before)));
}
