//! Thrusters, flight assist and collisions.

use glam::Vec3;
use space_combat::content::Push;
use space_combat::rules::{Body, Controls, Drive, Thruster, parts};

use crate::harness::Match;
use crate::{ADA, BO};

/// The thrusters that Ada sees burning on Bo's ship.
fn flames(duel: &Match) -> Vec<Push> {
    let (ship, view) = (duel.truth(BO).unwrap(), duel.members[ADA].view());
    let drive = view.get::<Drive>(ship.id).unwrap();
    let mounts = &duel.members[ADA].content().ship(ship.hull.kind).thrusters;
    let thrusters = parts::<Thruster>(&view, ship.id)
        .into_iter()
        .map(|(_, it)| &mounts[usize::from(it.mount)]);
    thrusters
        .filter(|mount| drive.lights(mount))
        .map(|mount| mount.pushes)
        .collect()
}

#[test]
fn others_see_thrust_then_counter_thrust_then_nothing() {
    let mut duel = Match::duel(["Dart", "Dart"]);
    assert_eq!(flames(&duel), []);
    duel.members[BO].controls().thrust = Controls::axes(Vec3::NEG_Z);
    duel.run(0.8);
    assert_eq!(flames(&duel), [Push::Forward; 2]);
    duel.members[BO].controls().thrust = [0; 3];
    duel.run(0.6);
    assert_eq!(flames(&duel), [Push::Back; 2]);
    duel.run(1.5);
    assert_eq!(
        (flames(&duel), duel.truth(BO).unwrap().body.velocity),
        (vec![], Vec3::ZERO)
    );
}

#[test]
fn with_assist_off_a_ship_keeps_its_velocity() {
    let mut duel = Match::duel(["Dart", "Dart"]);
    *duel.members[BO].controls() = Controls {
        thrust: Controls::axes(Vec3::Y),
        drift: true,
        ..Controls::default()
    };
    duel.run(0.5);
    duel.members[BO].controls().thrust = [0; 3];
    duel.run(0.5);
    let coasting = duel.truth(BO).unwrap().body.velocity;
    duel.run(2.0);
    assert!(coasting.y > 30.0);
    assert_eq!(
        (duel.truth(BO).unwrap().body.velocity, flames(&duel)),
        (coasting, vec![])
    );
}

#[test]
fn in_strafe_mode_steering_slides_the_ship_and_does_not_turn_it() {
    let mut duel = Match::duel(["Dart", "Dart"]);
    let before = duel.truth(BO).unwrap().body;
    *duel.members[BO].controls() = Controls {
        steer: Controls::axes(Vec3::Y),
        strafe: true,
        ..Controls::default()
    };
    duel.run(1.0);
    let after = duel.truth(BO).unwrap().body;
    assert!(
        before.to_local(after.position).x < -15.0
            && before.forward().distance(after.forward()) < 1e-3
    );
    assert_eq!(flames(&duel), [Push::Left; 2]);
}

#[test]
fn a_rock_stops_a_ship_and_harms_it() {
    let mut duel = Match::duel(["Dart", "Dart"]);
    duel.members[ADA].controls().thrust = Controls::axes(Vec3::Z);
    duel.until("Ada backs into the rock", |it| {
        it.truth(ADA).unwrap().health.hull < 60.0
    });
    let ship = duel.truth(ADA).unwrap();
    assert!(
        ship.body.position.z <= 343.1 && ship.body.velocity.z < 0.0,
        "{ship:?}"
    );
}

#[test]
fn foes_that_collide_both_take_damage() {
    let mut duel = Match::duel(["Dart", "Dart"]);
    for member in [ADA, BO] {
        let id = duel.truth(member).unwrap().id;
        duel.stage(id, |body: &mut Body| {
            (body.position, body.velocity) = (body.position * 0.2, body.forward() * 70.0)
        });
    }
    duel.run(0.5);
    for (member, other) in [(ADA, BO), (BO, ADA)] {
        assert_eq!(
            duel.truth(member).unwrap().health.hit_by,
            duel.truth(other).unwrap().hull.pilot
        );
    }
}

#[test]
fn a_guest_predicts_its_own_flight_and_fire_without_corrections() {
    let mut duel = Match::duel(["Dart", "Dart"]);
    let corrections = |duel: &Match| {
        duel.members[BO]
            .game
            .session()
            .stats()
            .prediction
            .corrections
    };
    duel.members[BO].controls().steer = Controls::axes(Vec3::X * 0.5);
    duel.run(1.0);
    let before = corrections(&duel);
    let controls = duel.members[BO].controls();
    (controls.thrust, controls.steer, controls.fire) =
        (Controls::axes(Vec3::NEG_Z), [9, 0, 40], true);
    duel.run(4.0);
    assert!(duel.truth(BO).unwrap().body.position.length() > 200.0);
    assert_eq!(corrections(&duel), before);
}
