//! Fog of war: a side holds what its entities have in sight, and nothing else.

use fastrand::Rng;
use muster::{
    Audience, EntityId, Host, PlayerId, Protocol, Save, Settings, Team, Visibility, WorldError,
};

use crate::game::{Body, body, by_position, protocol};
use crate::track::{GUEST, HOST, OTHER, Track};

fn placed() -> Protocol {
    protocol().interest(by_position())
}

fn unit(host: &mut Host<'_>, owner: Option<PlayerId>, body: Body, sight: f32) -> EntityId {
    let id = host.spawn(body).unwrap();
    host.set_owner(id, owner).unwrap();
    host.set_stays(id, true).unwrap();
    host.set_visibility(id, Visibility::InSight).unwrap();
    host.set_sight(id, sight).unwrap();
    id
}

fn holders(track: &Track, id: EntityId) -> Vec<usize> {
    (0..track.members.len())
        .filter(|&it| track[it].latest().contains(id))
        .collect()
}

#[test]
fn each_member_holds_what_its_side_has_in_sight_through_motion_new_teams_and_a_new_host() {
    let settings: fn(Settings) -> Settings = |it| it.migration(true).teams(2);
    let (mut track, rng) = (Track::with(placed(), 3, settings), &mut Rng::with_seed(1));
    let players: Vec<_> = (0..4).map(|it| track.player(it)).collect();
    let mut add = |_| {
        let (position, sight) = (
            [(); 2].map(|()| rng.f32() * 300.0),
            [0.0, 8.0, 8.0, 15.0][rng.usize(..4)],
        );
        let (owner, body) = (
            players.get(rng.usize(..5)).copied(),
            Body {
                position,
                ..Body::default()
            },
        );
        (unit(&mut track.host(), owner, body, sight), sight)
    };
    let mut units: Vec<_> = (0..300).map(&mut add).collect();
    units.push((
        unit(
            &mut track.host(),
            Some(players[GUEST]),
            body(0.0, 0.0),
            150.0,
        ),
        150.0,
    ));
    for round in 0..12 {
        if round == 6 {
            track[HOST].leave();
            track.run(3.0);
        }
        let host = (0..4).find(|&it| track[it].as_host().is_some()).unwrap();
        let mut world = track[host].as_host().unwrap();
        world
            .assign_team(players[rng.usize(1..4)], Some(Team(rng.u8(..2))))
            .ok();
        for &(id, _) in &units {
            world
                .modify(id, |it: &mut Body| {
                    it.position[rng.usize(..2)] += rng.f32() * 10.0 - 5.0
                })
                .unwrap();
        }
        track.run(0.5);
        let world = track[host].as_host().unwrap();
        let team_of = |player| world.roster().get(player).and_then(|it| it.team());
        let known = |&(id, sight)| {
            (
                id,
                world.owner(id).and_then(team_of),
                world.get::<Body>(id).unwrap().position,
                sight,
            )
        };
        let (known, teams): (Vec<_>, Vec<_>) = (
            units.iter().map(known).collect(),
            players.iter().map(|&it| team_of(it)).collect(),
        );
        for member in usize::from(round >= 6)..4 {
            let own = || known.iter().filter(|it| it.1 == teams[member]);
            let mut seen = 0;
            for (id, team, [x, y], _) in &known {
                let share = own()
                    .map(|(.., [a, b], sight)| (a - x).hypot(b - y) / sight)
                    .fold(f32::INFINITY, f32::min);
                let (is_own, is_held) =
                    (*team == teams[member], track[member].latest().contains(*id));
                assert!(
                    if is_held {
                        is_own || share <= 1.101
                    } else {
                        !is_own && share > 0.999
                    },
                    "round {round}: {id} at {share}"
                );
                seen += usize::from(is_held && !is_own);
            }
            assert!(seen > 0);
        }
    }
}

#[test]
fn players_on_no_team_see_alone_and_a_new_entity_is_hidden_from_its_first_tick() {
    let mut track = Track::new(placed(), 2);
    let [guest, other] = [GUEST, OTHER].map(|it| Some(track.player(it)));
    let scout = unit(&mut track.host(), guest, body(0.0, 0.0), 10.0);
    let (tower, mine) = (
        unit(&mut track.host(), other, body(9.0, 0.0), 5.0),
        unit(&mut track.host(), None, body(50.0, 0.0), 0.0),
    );
    let flag = track.host().spawn_under(tower, ()).unwrap();
    for _ in 0..30 {
        track.step();
        assert!(holders(&track, mine).is_empty() && !track[OTHER].latest().contains(scout));
    }
    assert_eq!(
        [tower, flag].map(|it| holders(&track, it)),
        [[GUEST, OTHER]; 2]
    );
    for (x, expected) in [
        (10.5, &[GUEST, OTHER][..]),
        (11.5, &[OTHER]),
        (10.5, &[OTHER]),
    ] {
        track.host().set(tower, body(x, 0.0)).unwrap();
        track.run(0.3);
        assert_eq!(holders(&track, flag), expected, "{x}");
    }
    track.host().set_sight(scout, f32::INFINITY).unwrap();
    track.run(0.3);
    assert_eq!(holders(&track, mine), [GUEST]);
}

#[test]
fn an_entity_that_is_hidden_until_shown_stays_so_for_late_guests_and_in_saves() {
    let mut track = Track::new(placed(), 1);
    let (host, guest) = (track.player(HOST), track.player(GUEST));
    let [trap, chest] = [(); 2].map(|()| track.host().spawn(body(0.0, 0.0)).unwrap());
    for (id, player) in [(trap, guest), (chest, host)] {
        track
            .host()
            .set_visibility(id, Visibility::Only(Audience::Owner))
            .unwrap();
        track.host().set_shown(id, player, true).unwrap();
    }
    track.add(|it| it);
    track.run(2.0);
    assert_eq!(
        [trap, chest].map(|it| holders(&track, it)),
        [[GUEST], [HOST]]
    );
    track.host().set_shown(trap, guest, false).unwrap();
    track.run(0.3);
    assert!(holders(&track, trap).is_empty());

    let save = Save::from_bytes(track[HOST].save().unwrap().as_bytes()).unwrap();
    track.members.clear();
    track.add(|it| it.world(save.clone()));
    track.run(0.3);
    assert_eq!([trap, chest].map(|it| holders(&track, it).len()), [0, 1]);
}

#[test]
fn sight_without_places_is_refused() {
    let mut track = Track::new(protocol(), 0);
    let id = track.host().spawn(()).unwrap();
    assert_eq!(track.host().set_sight(id, 1.0), Err(WorldError::NoPlaces));
    assert_eq!(
        track.host().set_visibility(id, Visibility::InSight),
        Err(WorldError::NoPlaces)
    );
}

#[test]
fn a_team_sees_through_the_fog_of_a_saved_world_in_which_nothing_moves() {
    let mut track = Track::with(placed(), 0, |it| it.teams(2));
    let player = track.player(HOST);
    unit(&mut track.host(), Some(player), Body::default(), 10.0);
    let stranger = unit(&mut track.host(), None, Body::default(), 0.0);
    track.run(0.3);
    let save = track[HOST].save().unwrap();
    track.members.clear();
    track.add(|it| it.teams(2).world(save.clone()));
    track.run(0.3);
    assert_eq!(holders(&track, stranger), [HOST]);
}
