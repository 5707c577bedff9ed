//! Thrusters, flight assist, strafe mode and collisions.

use std::f32::consts::TAU;
use std::time::Duration;

use glam::{Quat, Vec3};
use muster::{Playback, Protocol, Replicate, Session, Settings, TickNumber};
use muster_sim::Network;
use space_combat::content::Push;
use space_combat::rules::{
    self, Aim, Beam, Body, CONVERGENCE, Contact, Controls, Drive, Thruster, aim, parts,
};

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

fn corrections(duel: &Match) -> u64 {
    let stats = duel.members[BO].game.session().stats();
    stats.prediction.corrections
}

/// What came of Bo's strafing round Ada.
#[derive(Debug)]
struct Circuit {
    laps: f32,
    nearest: f32,
    furthest: f32,
    /// The most that the point to aim at strayed from the nose, in degrees.
    stray: f32,
}

/// Bo holds these controls in strafe mode with Ada as his target. As the window does, he aims from
/// his own view, once in every `frames` sixtieths of a second.
fn strafe(duel: &mut Match, held: Controls, frames: u32, seconds: u32) -> Circuit {
    let target = duel.truth(ADA).unwrap().id;
    let offset = |duel: &Match| {
        duel.truth(BO).unwrap().body.position - duel.truth(ADA).unwrap().body.position
    };
    let mut circuit = Circuit {
        laps: 0.0,
        nearest: f32::MAX,
        furthest: 0.0,
        stray: 0.0,
    };
    for _ in 0..seconds * 60 / frames {
        let bo = &mut duel.members[BO];
        let (me, weapon) = (bo.ship().unwrap().body, bo.guns()[0].weapon);
        let ada = Contact::read(&bo.view(), target).unwrap().body;
        let point = me.to_local(aim::lead(&me, &ada, weapon.shot));
        *bo.controls() = Controls {
            strafe: true,
            aim: Aim::following(point, weapon.gimbal).unwrap_or_default(),
            target: Some(target),
            ..held
        };
        let before = offset(duel);
        (0..frames).for_each(|_| duel.frame());
        let after = offset(duel);
        circuit.laps += before.cross(after).length().atan2(before.dot(after)) / TAU;
        circuit.nearest = circuit.nearest.min(after.length());
        circuit.furthest = circuit.furthest.max(after.length());
        circuit.stray = (circuit.stray).max(point.angle_between(Vec3::NEG_Z).to_degrees());
    }
    circuit
}

fn steering(steer: Vec3) -> Controls {
    Controls {
        steer: Controls::axes(steer),
        ..Controls::default()
    }
}

/// A duel with Bo this far from Ada, who is well clear of the rock.
fn duel_at(ship: &str, distance: f32) -> Match {
    let mut duel = Match::duel(["Dart", ship]);
    for (member, z) in [(ADA, -300.0), (BO, -300.0 - distance)] {
        let id = duel.truth(member).unwrap().id;
        duel.stage(id, |body: &mut Body| body.position = Vec3::Z * z);
    }
    duel.run(1.5);
    duel
}

#[test]
fn in_strafe_mode_a_guest_circles_its_target_and_keeps_it_in_the_sights() {
    for (ship, distance, steer, frames) in [
        ("Dart", 200.0, Vec3::Y, 1),
        ("Dart", 60.0, Vec3::X, 1),
        ("Dart", 200.0, Vec3::new(-1.0, -1.0, 0.0), 6),
        ("Lancer", 200.0, Vec3::NEG_Y, 1),
        ("Lancer", 100.0, Vec3::new(0.6, 0.4, 0.0), 2),
    ] {
        let mut duel = duel_at(ship, distance);
        let before = corrections(&duel);
        let circuit = strafe(&mut duel, steering(steer), frames, 15);
        let story = format!("{ship} at {distance} m: {circuit:?}");
        assert!(circuit.laps > 1.0 && circuit.stray < 3.0, "{story}");
        assert!(circuit.nearest > distance * 0.95, "{story}");
        assert!(circuit.furthest < distance * 1.05, "{story}");
        assert_eq!(corrections(&duel), before, "{story}");
    }
}

#[test]
fn strafe_mode_brings_the_nose_to_a_target_ahead_and_ignores_one_abeam() {
    for (bearing, wanted) in [(25_f32, 0.0), (45.0, 45.0)] {
        let mut duel = duel_at("Dart", 200.0);
        let bo = duel.truth(BO).unwrap().id;
        duel.stage(bo, |body: &mut Body| {
            body.rotation *= Quat::from_rotation_y(bearing.to_radians())
        });
        duel.run(0.5);
        strafe(&mut duel, Controls::default(), 1, 3);
        let stray = strafe(&mut duel, Controls::default(), 1, 1).stray;
        assert!((stray - wanted).abs() < 0.5, "{stray} from {bearing}");
    }
}

#[test]
fn shots_fired_while_circling_hit() {
    let mut duel = duel_at("Dart", 200.0);
    let mut controls = steering(Vec3::Y);
    strafe(&mut duel, controls, 1, 3);
    controls.fire = true;
    strafe(&mut duel, controls, 1, 1);
    assert_eq!(
        duel.truth(ADA).unwrap().health.hit_by,
        duel.truth(BO).unwrap().hull.pilot
    );
}

#[test]
fn strafing_round_a_moving_target_is_predicted_without_corrections() {
    let mut duel = duel_at("Dart", 200.0);
    let ada = duel.truth(ADA).unwrap();
    duel.members[ADA].controls().drift = true;
    duel.run(0.2);
    duel.stage(ada.id, |body: &mut Body| body.velocity = Vec3::Y * 20.0);
    let before = corrections(&duel);
    let circuit = strafe(&mut duel, steering(Vec3::Y), 1, 15);
    assert!(duel.truth(ADA).unwrap().body.position.y > 290.0);
    assert!(circuit.laps > 1.0 && circuit.stray < 6.0, "{circuit:?}");
    assert_eq!(corrections(&duel), before);
}

#[test]
fn in_strafe_mode_thrust_tightens_the_circle() {
    let mut duel = duel_at("Dart", 300.0);
    let closing = Controls {
        thrust: Controls::axes(Vec3::NEG_Z * 0.4),
        ..steering(Vec3::Y)
    };
    let spiral = strafe(&mut duel, closing, 1, 4);
    assert!(spiral.nearest < 180.0 && spiral.stray < 3.0, "{spiral:?}");
    strafe(&mut duel, steering(Vec3::Y), 1, 2);
    let circle = strafe(&mut duel, steering(Vec3::Y), 1, 5);
    assert!(circle.furthest - circle.nearest < 5.0, "{circle:?}");
}

#[test]
fn with_no_target_strafe_mode_circles_the_place_where_the_shots_cross() {
    let mut duel = duel_at("Dart", 100.0);
    let start = duel.truth(BO).unwrap().body;
    let centre = start.to_world(Vec3::NEG_Z * CONVERGENCE);
    *duel.members[BO].controls() = Controls {
        strafe: true,
        ..steering(Vec3::Y)
    };
    duel.run(1.0);
    assert!(start.to_local(duel.truth(BO).unwrap().body.position).x < -15.0);
    assert!(flames(&duel).contains(&Push::Left));
    duel.run(6.5);
    let end = duel.truth(BO).unwrap().body;
    let miss = end.to_world(Vec3::NEG_Z * CONVERGENCE).distance(centre);
    assert!(
        end.forward().dot(start.forward()) < -0.9 && miss < 10.0,
        "{end:?} is {miss} m off"
    );
}

#[test]
fn a_recording_whose_aims_have_no_point_still_shows_where_its_beams_shone() {
    #[derive(Replicate, Clone, Copy, Default)]
    #[net(name = "Aim")]
    struct StoredAim([i8; 2]);

    #[derive(Replicate, Clone, Copy, Default)]
    #[net(name = "Beam")]
    struct StoredBeam {
        expires: TickNumber,
        aim: StoredAim,
    }

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("match.rec");
    let network = Network::new(1);
    let machine = network.machine();
    let settings = Settings::new()
        .transport(machine.transport())
        .discovery(machine.discovery());
    let protocol = Protocol::new(rules::GAME).component::<StoredBeam>();
    let mut session = Session::host(&protocol, settings).unwrap();
    session.record(&path).unwrap();
    let beam = StoredBeam {
        aim: StoredAim([20, -10]),
        ..StoredBeam::default()
    };
    session.as_host().unwrap().spawn(beam).unwrap();
    for _ in 0..10 {
        network.advance(Duration::from_millis(50));
        session.update();
        while session.next_tick().is_some() {}
    }
    session.stop_recording().unwrap();

    let mut playback = Playback::open(&rules::protocol(), &path).unwrap();
    playback.seek(playback.duration());
    let (_, beam) = playback.latest().iter::<Beam>().next().unwrap();
    let wanted = Vec3::new(2_f32.to_radians(), -1_f32.to_radians(), -1.0).normalize();
    assert!(beam.aim.direction(6.0).distance(wanted) < 1e-5);
    assert_eq!(playback.problems().count(), 0);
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
fn a_guest_bounces_off_a_ship_before_the_host_has_heard() {
    let mut duel = duel_at("Dart", 40.0);
    let [ada, bo] = [ADA, BO].map(|member| duel.truth(member).unwrap());
    let towards = (ada.body.position - bo.body.position).normalize();
    duel.members[BO].controls().drift = true;
    duel.run(0.5);
    duel.stage(bo.id, |body: &mut Body| body.velocity = towards * 20.0);
    duel.run(0.5);
    let speed = |ship: Option<Contact>| ship.unwrap().body.velocity.dot(towards);
    assert!(speed(duel.members[BO].ship()) > 19.0);
    duel.until("Bo feels the bump", |it| {
        speed(it.members[BO].ship()) < 19.0
    });
    assert!(speed(duel.truth(BO)) > 19.0);
    duel.run(0.2);
    assert!(speed(duel.truth(BO)) < 19.0);
}

#[test]
fn a_guest_predicts_its_own_flight_and_fire_without_corrections() {
    let mut duel = Match::duel(["Dart", "Dart"]);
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
