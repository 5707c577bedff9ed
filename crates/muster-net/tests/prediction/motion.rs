//! Nothing is drawn jumping or standing still because of how it is sent, or of who has it.

use muster::{Budget, EntityId, Protocol, Replicate, Sharing};

use crate::game::{self, Ball, Body, Car, body, by_position, protocol, protocol_with};
use crate::track::{GUEST, HOST, OTHER, Track};

/// Moves a body to another parent, and leaves its place and speed in the world as they are.
fn reparent(track: &mut Track, id: EntityId, parent: Option<EntityId>) {
    let mut host = track.host();
    let of = |id: Option<EntityId>| id.and_then(|id| host.get::<Body>(id)).unwrap_or_default();
    let (own, old, new) = (of(Some(id)), of(host.parent(id)), of(parent));
    let x = own.position[0] + old.position[0] - new.position[0];
    let speed = own.velocity[0] + old.velocity[0] - new.velocity[0];
    host.set(id, body(x, speed)).unwrap();
    host.set_parent(id, parent).unwrap();
}

#[test]
fn a_figure_stays_on_its_spot_of_a_predicted_raft() {
    let mut track = Track::new(protocol(), 1);
    let player = track.player(GUEST);
    let raft = track.host().spawn((body(0.0, 5.0), Ball)).unwrap();
    let figure = track.host().spawn_for(player, body(1.0, 5.0)).unwrap();
    track.run(1.0);
    for _ in 0..120 {
        track.step();
        let spot = track.x(GUEST, figure) - track.x(GUEST, raft);
        assert!((spot - 1.0).abs() < 0.01, "{spot}");
    }
}

#[test]
fn boarding_and_leaving_a_raft_is_not_a_jump_on_any_screen() {
    for is_predicted in [false, true] {
        let mut track = Track::new(protocol(), 2);
        let player = track.player(GUEST);
        let raft = (body(-20.0, 5.0), is_predicted.then_some(Ball));
        let raft = track.host().spawn(raft).unwrap();
        let figure = track.host().spawn_for(player, body(1.0, 5.0)).unwrap();
        track.run(2.0);
        for member in [HOST, GUEST, OTHER] {
            for parent in [Some(raft), None] {
                reparent(&mut track, figure, parent);
                track.expect_speed(member, figure, 5.0, 2.0);
            }
        }
    }
}

#[test]
fn a_child_that_keeps_its_world_position_is_not_moved_by_its_parent() {
    let mut track = Track::new(protocol(), 1);
    let player = track.player(GUEST);
    let raft = track.host().spawn(body(-20.0, 15.0)).unwrap();
    let figure = track.host().spawn_for(player, body(1.0, 6.0)).unwrap();
    track.run(2.0);
    track.host().set_parent(figure, Some(raft)).unwrap();
    let own = |track: &Track| track[GUEST].view().get::<Body>(figure).unwrap().position[0];
    for _ in 0..60 {
        let before = own(&track);
        track.step();
        assert!((own(&track) - before - 0.1).abs() < 0.02);
    }
}

#[test]
fn a_ball_that_is_given_and_taken_away_keeps_its_speed() {
    let mut track = Track::new(protocol(), 1);
    let (player, ball) = (
        track.player(GUEST),
        track.host().spawn(body(0.0, 20.0)).unwrap(),
    );
    track.run(1.0);
    for (owner, seconds) in [
        (true, 2.0),
        (false, 2.0),
        (true, 0.3),
        (false, 0.1),
        (true, 2.0),
    ] {
        track
            .host()
            .set_owner(ball, owner.then_some(player))
            .unwrap();
        track.expect_speed(GUEST, ball, 20.0, seconds);
    }
    let lead = track.x(GUEST, ball) - track.x(HOST, ball);
    assert!(
        lead > 0.8,
        "it ends up on the predicted timeline, {lead} ahead"
    );
}

#[test]
fn a_teleport_shows_at_once_in_the_middle_of_a_fade() {
    let mut track = Track::new(protocol(), 1);
    let (player, ball) = (
        track.player(GUEST),
        track.host().spawn(body(0.0, 20.0)).unwrap(),
    );
    track.run(1.0);
    track.host().set_owner(ball, Some(player)).unwrap();
    track.run(0.2);
    track.host().set(ball, body(-50.0, 0.0)).unwrap();
    track.host().teleport(ball).unwrap();
    track.run(0.1);
    assert_eq!(track.x(GUEST, ball), -50.0);
}

#[test]
fn a_shot_keeps_its_speed_as_it_takes_the_hosts_id_from_another_place() {
    let mut track = Track::new(protocol(), 1);
    let player = track.player(GUEST);
    track.give_car(GUEST, 0.0);
    track.rules = Box::new(move |member, tick| {
        game::drive(tick);
        if tick.input::<game::Controls>(player).fire {
            let muzzle = if member == HOST { 0.5 } else { 0.0 };
            tick.spawn_for(player, body(muzzle, 30.0)).unwrap();
        }
    });
    track.members[GUEST].controls.fire = true;
    track.run(0.05);
    let shot = |track: &Track| {
        let view = track[GUEST].view();
        let shots = view
            .iter::<(Body, Option<Car>)>()
            .filter(|it| it.1.1.is_none());
        let [(id, (body, _))] = shots.collect::<Vec<_>>()[..] else {
            panic!("there is not exactly one shot");
        };
        (id, body.position[0])
    };
    let provisional = shot(&track).0;
    for _ in 0..40 {
        let before = shot(&track).1;
        track.step();
        assert!((shot(&track).1 - before - 0.5).abs() < 0.125);
    }
    let id = shot(&track).0;
    assert_eq!(track[GUEST].view().provisional_id(id), Some(provisional));
}

#[test]
fn a_component_with_a_max_rate_moves_evenly() {
    for (max_rate, send_rate) in [(10.0, 60), (5.0, 60), (1.0, 60), (20.0, 12), (7.0, 20)] {
        let protocol = protocol_with(Sharing::new().max_rate(max_rate)).send_rate(send_rate);
        let mut track = Track::new(protocol, 1);
        let ball = track.host().spawn(body(0.0, 10.0)).unwrap();
        track.run(3.0);
        track.expect_speed(GUEST, ball, 10.0, 3.0);
        track
            .host()
            .modify(ball, |it: &mut Body| it.velocity = [0.0; 2])
            .unwrap();
        let strides = track.strides(GUEST, ball, 3.0);
        assert!(strides.iter().all(|&it| it >= 0.0), "{strides:?}");
        assert_eq!(track.x(GUEST, ball), track.x(HOST, ball));
    }
}

#[test]
fn a_far_body_moves_evenly_at_half_rate() {
    let mut track = Track::new(protocol().interest(by_position().radius(900.0, 1000.0)), 1);
    track.give_car(GUEST, 0.0);
    let ball = track.host().spawn(body(400.0, 40.0)).unwrap();
    track.run(0.5);
    track.expect_speed(GUEST, ball, 40.0, 8.0);
}

#[test]
fn bodies_that_wait_for_bandwidth_move_evenly_and_come_to_rest() {
    let mut track = Track::with(protocol(), 1, |it| it.budget(Budget::fixed(5000)));
    let spawn = |n: u8| track.host().spawn(body(n.into(), 10.0)).unwrap();
    let bodies: Vec<_> = (0..200).map(spawn).collect();
    track.run(8.0);
    assert!(track[HOST].guest_stats()[0].traffic.waiting > 100);
    track.expect_speed(GUEST, bodies[7], 10.0, 3.0);
    for &id in &bodies[..20] {
        track
            .host()
            .modify(id, |it: &mut Body| it.velocity = [0.0; 2])
            .unwrap();
        track.step();
    }
    track.run(3.0);
    for &id in &bodies[..20] {
        assert_eq!(track.x(GUEST, id), track.x(HOST, id));
    }
}

#[test]
fn the_hosts_player_sees_a_shot_that_lives_for_one_tick() {
    let mut track = Track::new(protocol().send_rate(10), 0);
    let mut seen = 0;
    for _ in 0..12 {
        let (shot, mut is_seen) = (track.host().spawn(body(0.0, 0.0)).unwrap(), false);
        for _ in 0..7 {
            track.step();
            is_seen |= track[HOST].view().contains(shot);
            if track[HOST].latest().contains(shot) {
                track.host().despawn(shot);
            }
        }
        seen += u32::from(is_seen);
    }
    assert_eq!(seen, 12);
}

#[test]
fn curves_arrive_whatever_else_the_host_keeps_on_their_entity() {
    #[derive(Replicate, Clone, Copy, Debug, PartialEq)]
    struct Dial(#[net(range = 0.0..100.0, step = 0.01, tolerance = 0.05)] f32);

    let protocol = Protocol::new("dials").component::<Dial>();
    let mut track = Track::new(protocol.input::<game::Controls>(), 1);
    let dial = track.host().spawn(Dial(0.0)).unwrap();
    track.host().set_priority(dial, 2.0).unwrap();
    for value in [7.0, 3.0, 50.0] {
        track.host().set(dial, Dial(value)).unwrap();
        track.run(0.5);
        let Dial(held) = track[GUEST].latest().get(dial).unwrap();
        assert!((held - value).abs() <= 0.05, "{held} for {value}");
    }
    assert_eq!(track[GUEST].stats().dropped, 0);
}

#[test]
fn a_body_that_is_predicted_only_as_it_comes_into_view_stays_there_and_moves_evenly() {
    let mut track = Track::new(protocol().send_rate(20), 1);
    track.give_car(GUEST, 0.0);
    let ball = track.host().spawn(body(0.0, 20.0)).unwrap();
    let everyone = Some(muster::Prediction::Everyone);
    track.host().set_predicted(ball, everyone).unwrap();
    track.run(0.05);
    track.host().set_predicted(ball, None).unwrap();
    while !track[GUEST].view().contains(ball) {
        track.step();
    }
    assert_eq!(track.predicted(GUEST), 2);
    track.expect_speed(GUEST, ball, 20.0, 3.0);
    assert_eq!(track.predicted(GUEST), 1);
}
