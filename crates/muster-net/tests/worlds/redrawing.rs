//! An engine that updates only what `view_changes` names draws exactly the view.

use std::collections::BTreeMap;

use fastrand::Rng;
use muster::{
    Audience, Budget, Change, EntityId, Host, PlayerId, Prediction, Replicate, Session, Settings,
    Sharing, View, WorldError,
};
use muster_sim::Conditions;

use crate::game::{Body, body, by_position, protocol, protocol_with};
use crate::track::{DELAY, GUEST, HOST, Track};

#[derive(Replicate, Clone, Debug, PartialEq)]
struct Name(Vec<u8>);
#[derive(Replicate, Clone, Debug, PartialEq)]
struct Dial(#[net(range = 0.0..1000.0, step = 0.01, tolerance = 0.1)] f32);
#[derive(Replicate, Clone, Debug, PartialEq)]
struct Round(u32);

#[derive(Debug, Default, PartialEq)]
struct Sprite {
    parts: (Option<Body>, Option<Name>, Option<Dial>),
    parent: Option<EntityId>,
    owner: Option<PlayerId>,
}

impl Sprite {
    fn of(view: View<'_>, id: EntityId) -> Self {
        Self {
            parts: view.get(id).unwrap(),
            parent: view.parent(id),
            owner: view.owner(id),
        }
    }
}

#[derive(Default)]
struct Engine {
    sprites: BTreeMap<EntityId, Sprite>,
    round: Option<Round>,
}

impl Engine {
    /// Gives how many changes there were.
    fn draw(&mut self, session: &mut Session) -> usize {
        let changes: Vec<_> = session.view_changes().collect();
        let view = session.view();
        for &change in &changes {
            match change {
                Change::Spawned(id) => {
                    assert!(self.sprites.insert(id, Sprite::of(view, id)).is_none())
                }
                Change::LeftView(id) => assert!(self.sprites.remove(&id).is_some()),
                Change::Values(_) => self.round = view.value(),
                Change::Changed(id, set) => {
                    let (sprite, new) = (self.sprites.get_mut(&id).unwrap(), Sprite::of(view, id));
                    view.changed::<Body>(set)
                        .then(|| sprite.parts.0 = new.parts.0);
                    view.changed::<Name>(set)
                        .then(|| sprite.parts.1 = new.parts.1);
                    view.changed::<Dial>(set)
                        .then(|| sprite.parts.2 = new.parts.2);
                    set.parent_changed().then(|| sprite.parent = new.parent);
                    set.owner_changed().then(|| sprite.owner = new.owner);
                }
                other => panic!("{other:?}"),
            }
        }
        changes.len()
    }
}

fn operate(host: &mut Host<'_>, rng: &mut Rng) -> Result<(), WorldError> {
    let ids: Vec<_> = host.iter::<()>().map(|it| it.0).collect();
    let Some(id) = rng.choice(ids.iter().copied()).filter(|_| ids.len() >= 12) else {
        return host
            .spawn((body(rng.f32() * 200.0, 0.0), Dial(1.0)))
            .map(drop);
    };
    let player = rng.choice(host.players());
    match rng.u8(..12) {
        0 => drop(host.despawn(id)),
        1 => host.set_owner(id, player.filter(|_| rng.bool()))?,
        2 => host.set_predicted(id, rng.bool().then_some(Prediction::Everyone))?,
        3 => drop(host.set_parent(id, rng.choice(ids).filter(|_| rng.bool()))),
        4 => player.map_or(Ok(()), |player| host.set_hidden(id, player, rng.bool()))?,
        5 => host.set(
            id,
            Name((0..[3, 3000][rng.usize(..2)]).map(|_| rng.u8(..)).collect()),
        )?,
        6 => host.remove::<Name>(id)?,
        7 => host.set(id, Dial(rng.f32() * 900.0))?,
        8 => host.set_value(Round(rng.u32(..)))?,
        _ => host.modify(id, |it: &mut Body| {
            it.velocity[0] = [0.0, 0.0, -30.0, 30.0][rng.usize(..4)]
        })?,
    }
    Ok(())
}

#[test]
fn following_the_changes_draws_exactly_the_view() {
    for seed in 0..30 {
        let rng = &mut Rng::with_seed(seed);
        let protocol =
            protocol_with([Sharing::new(), Sharing::new().max_rate(5.0)][rng.usize(..2)])
                .send_rate([60, 12][rng.usize(..2)]);
        let names = Sharing::new().audience([Audience::Everyone, Audience::Owner][rng.usize(..2)]);
        let protocol = protocol
            .component_with::<Name>(names)
            .component::<Dial>()
            .value::<Round>();
        let choices: [fn(Settings) -> Settings; 2] = [
            |it| it.migration(true),
            |it| it.migration(true).budget(Budget::fixed(4000)),
        ];
        let mut track = Track::with(
            protocol.interest(by_position().radius(80.0, 100.0)),
            2,
            choices[rng.usize(..2)],
        );
        track.network.set_conditions(
            Conditions::new()
                .delay(DELAY)
                .loss([0.0, 0.2][rng.usize(..2)]),
        );
        let mut engines = [(); 3].map(|()| Engine::default());
        for frame in 0..1200 {
            if frame == 800 {
                track[HOST].leave();
            }
            track.step();
            for (member, engine) in engines.iter_mut().enumerate() {
                if let Some(mut host) = track[member].as_host().filter(|_| rng.u8(..6) == 0) {
                    operate(&mut host, rng).unwrap();
                    (frame == 400).then(|| host.reload());
                }
                if rng.u8(..10) > 0 {
                    engine.draw(&mut track[member]);
                    let view = track[member].view();
                    let all: BTreeMap<_, _> = view
                        .iter::<()>()
                        .map(|(id, ())| (id, Sprite::of(view, id)))
                        .collect();
                    assert_eq!(
                        (&engine.sprites, &engine.round),
                        (&all, &view.value()),
                        "seed {seed}, frame {frame}, member {member}"
                    );
                }
            }
        }
    }
}

#[test]
fn what_rests_is_not_named() {
    let mut track = Track::new(protocol().component::<Name>(), 1);
    (0..500).for_each(|n| _ = track.host().spawn(body(n as f32, 0.0)).unwrap());
    let walker = track.host().spawn((body(0.0, 1.0), Name(vec![7]))).unwrap();
    track.give_car(GUEST, 0.0);
    for member in [HOST, GUEST] {
        assert_eq!(Engine::default().draw(&mut track[member]), 503);
        for _ in 0..60 {
            track.step();
            let changes: Vec<_> = track[member].view_changes().collect();
            let [Change::Changed(id, set)] = changes[..] else {
                panic!("{changes:?}")
            };
            assert!(id == walker && !track[member].view().changed::<Name>(set));
        }
    }
}
