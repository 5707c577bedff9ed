//! Every kind of field comes back as it went in, in the world and in messages.

use std::collections::{BTreeMap, HashMap};

use super::harness::{Dice, Game};
use super::types::*;
use crate::base::ids::{EntityId, PlayerId};
use crate::schema::protocol::{Protocol, ProtocolError};
use crate::schema::{Net, Plain, Replicate, describe, from_bytes, to_bytes};

#[derive(Clone, Copy, Debug, PartialEq)]
struct Foreign(u16);

impl From<u16> for Foreign {
    fn from(number: u16) -> Self {
        Self(number)
    }
}

impl From<Foreign> for u16 {
    fn from(foreign: Foreign) -> Self {
        foreign.0
    }
}

#[derive(Replicate, Clone, Debug, PartialEq)]
enum State {
    Idle,
    Docked(EntityId, #[net(range = 5..=9)] u8),
    Flying {
        #[net(range = -1.0..=1.0, bits = 8)]
        throttle: f32,
    },
}

#[derive(Replicate, Clone, Debug, PartialEq)]
enum Note {
    Blank,
    Text(#[net(max_len = 3)] String),
}

#[derive(Replicate, Clone, Debug, PartialEq)]
struct Pair<T>(T, T);

#[derive(Replicate, Clone, Debug, PartialEq)]
struct Everything {
    integers: (i8, u16, i32, u64, i64, i128),
    floats: (f32, f64),
    small: (bool, char, PlayerId),
    states: [Option<State>; 2],
    note: Note,
    many: [u8; 100],
    #[net(range = 0.0..=8.0, step = 0.5, max_len = 4)]
    weights: Vec<f32>,
    names: BTreeMap<u8, String>,
    counts: HashMap<String, Pair<u32>>,
    #[net(with = u16)]
    foreign: Foreign,
}

fn everything(dice: &mut Dice) -> Everything {
    let mut wide = || ((dice.roll() << 33 ^ dice.roll()) as i64) >> dice.below(64);
    let [a, b, c, d] = [(); 4].map(|()| wide());
    let state = |n: i64| {
        [
            None,
            Some(State::Idle),
            Some(State::Docked(EntityId::from_bits(a as u64), 9)),
            Some(State::Flying { throttle: -1.0 }),
        ][n as usize % 4]
            .clone()
    };
    Everything {
        integers: (
            a as i8,
            b as u16,
            c as i32,
            d as u64,
            a,
            i128::from(b) * i128::from(c),
        ),
        floats: (a as f32 / 3.0, b as f64 / 7.0),
        small: (
            c % 2 == 0,
            ['é', '🚀'][d as usize % 2],
            PlayerId::new(a as u32),
        ),
        states: [state(b), state(c)],
        note: if d % 2 == 0 {
            Note::Blank
        } else {
            Note::Text("äöü".into())
        },
        many: [a as u8; 100],
        weights: vec![7.5; b as usize % 5],
        names: (0..c as u8 % 3).map(|n| (n, n.to_string())).collect(),
        counts: (0..d as u32 % 3)
            .map(|n| (n.to_string(), Pair(n, u32::MAX)))
            .collect(),
        foreign: Foreign(b as u16),
    }
}

#[test]
fn every_field_survives_a_message_and_the_world() {
    let mut game = Game::new(&Protocol::new("all").component::<Everything>(), 1);
    let mut dice = Dice(5);
    let id = game.world().spawn(everything(&mut dice)).unwrap();
    for _ in 0..300 {
        let value = everything(&mut dice);
        assert_eq!(from_bytes(&to_bytes(&value).unwrap()).as_ref(), Ok(&value));
        game.rule(1, |world| world.set(id, value.clone()).unwrap());
        assert_eq!(game.guests[0].replication.latest().get(id), Some(value));
    }
}

#[test]
fn a_description_agrees_with_its_derived_code() {
    fn check<T: Net<Plain>>() {
        assert_eq!(
            (describe::<T>().lanes(), describe::<T>().is_fixed()),
            (T::LANES, T::FIXED)
        );
    }
    check::<Everything>();
    check::<State>();
    check::<Note>();
    check::<Option<[u64; 32]>>();
    check::<[[Glider; 2]; 3]>();
}

#[test]
fn a_string_over_its_limit_is_refused_by_name() {
    let error = to_bytes(&Note::Text("four".into()))
        .unwrap_err()
        .to_string();
    assert!(
        error.contains("Note::Text.0") && error.contains("max_len"),
        "{error}"
    );
}

#[test]
fn random_bytes_never_panic_and_a_huge_length_is_refused() {
    let (mut dice, good) = (Dice(9), to_bytes(&everything(&mut Dice(2))).unwrap());
    let refused = (0..5000).filter(|_| {
        let mut bytes = good.clone();
        bytes[dice.below(good.len())] = dice.roll() as u8;
        from_bytes::<Everything>(&bytes).is_err()
    });
    assert!(refused.count() > 0);
    assert!(
        from_bytes::<Vec<Option<[u64; 30]>>>(&to_bytes(&vec![false; 1 << 20]).unwrap()).is_err()
    );
}

#[test]
fn order_does_not_matter_and_a_differing_type_is_named() {
    #[derive(Replicate)]
    #[net(name = "Health")]
    struct Wider(u16);
    let manifest = |protocol: Protocol| protocol.compile().unwrap();
    let ours = manifest(
        Protocol::new("game")
            .component::<Health>()
            .component::<Body>(),
    );
    assert_eq!(
        ours.manifest(),
        manifest(
            Protocol::new("game")
                .component::<Body>()
                .component::<Health>()
        )
        .manifest()
    );
    let theirs = manifest(
        Protocol::new("game")
            .component::<Body>()
            .component::<Wider>(),
    );
    assert_eq!(
        ours.adopt(crate::schema::protocol::Manifest::read(theirs.manifest()).unwrap())
            .unwrap_err(),
        "component `Health` differs"
    );
    let both = Protocol::new("game")
        .component::<Health>()
        .component::<Wider>()
        .compile();
    assert_eq!(both.unwrap_err(), ProtocolError::NameTaken("Health".into()));
}

#[test]
fn unusable_types_are_refused_when_the_session_starts() {
    #[derive(Replicate)]
    struct Tree(Vec<Tree>);
    #[derive(Replicate, Default)]
    struct Chatty(String);
    assert_eq!(
        Protocol::new("").component::<Tree>().compile().unwrap_err(),
        ProtocolError::Recursive("Tree".into())
    );
    assert!(
        Protocol::new("")
            .input::<Chatty>()
            .compile()
            .unwrap_err()
            .to_string()
            .contains("size varies")
    );
    assert_eq!(
        Protocol::new("").tick_rate(0).compile().unwrap_err(),
        ProtocolError::TickRate(0)
    );
}
