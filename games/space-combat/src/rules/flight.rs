//! Flight by thrust and counter-thrust.

use glam::{Quat, Vec2, Vec3};
use muster::{EntityId, View, World, WorldError};

use super::damage::Blow;
use super::{Aim, Body, CONVERGENCE, Controls, DT, Drive, Hull, Selector, Spin, Thruster, parts};
use crate::content::{Content, Push, Ship, Shot, Sphere, ThrusterMount};

/// The seconds that a ship takes to reach its full rate of turn.
const SPIN_UP: f32 = 0.2;
/// Ships roll this much faster than they pitch or yaw.
const ROLL_BOOST: f32 = 1.5;
/// The share of its speed into an obstacle that a ship keeps as it bounces off.
pub(super) const BOUNCE: f32 = 0.4;
/// The share of full demand below which no flame shows.
const IDLE: f32 = 0.3;

/// The rocks and standing stations.
pub(super) fn obstacles(view: &View<'_>, content: &Content) -> Vec<Sphere> {
    let stations = view.iter::<Hull>().filter(|(_, hull)| hull.pilot.is_none());
    let stations = stations.filter_map(|(id, hull)| {
        Some(Sphere {
            at: view.get::<Body>(id)?.position,
            radius: content.ship(hull.kind).radius,
        })
    });
    content
        .scenario
        .rocks
        .iter()
        .copied()
        .chain(stations)
        .collect()
}

/// Moves a ship by one tick, and gives the damage if it flew into something.
pub(super) fn fly(
    world: &mut World,
    content: &Content,
    obstacles: &[Sphere],
    id: EntityId,
    controls: &Controls,
) -> Result<Option<Blow>, WorldError> {
    let (Some(hull), Some(mut body), Some(mut spin)) = (
        world.get::<Hull>(id),
        world.get::<Body>(id),
        world.get::<Spin>(id),
    ) else {
        return Ok(None);
    };
    let ship = content.ship(hull.kind);
    let power = Power::of(&world.view(), id, ship);
    let (thrust, steer) = controls.demands();
    let to_ship = body.rotation.inverse();
    let velocity = to_ship * body.velocity;
    let orbit = controls.strafe.then(|| {
        let selected = world.get::<Selector>(id).unwrap_or_default().group;
        let group = controls.group.unwrap_or(selected);
        let gun = ship.guns.iter().find(|gun| gun.group == group);
        let shot = gun.and_then(|gun| Some(content.weapon(gun.weapon)?.shot));
        Orbit::new(controls.aim, shot, velocity)
    });

    let push = match &orbit {
        _ if controls.drift => thrust,
        Some(orbit) => power.demand(orbit.velocity(ship, power, thrust) - velocity),
        // Flight assist cancels the ship's motion along each axis that the pilot leaves alone.
        None => Vec3::select(thrust.cmpeq(Vec3::ZERO), power.demand(-velocity), thrust),
    };
    accelerate(&mut body, ship, push * power.towards(push));
    let steer = orbit.map_or(steer, |orbit| {
        let precession = orbit.precession(velocity, to_ship * body.velocity);
        (precession / ship.turn_rate.max(1e-3)).extend(steer.z)
    });
    let turn = spin_up(&mut spin, ship, steer);
    let impact = advance(&mut body, spin, ship, content, obstacles);

    let called_for = |demand: Vec3| {
        demand
            .to_array()
            .map(|axis| i8::from(axis > IDLE) - i8::from(axis < -IDLE))
    };
    world.set(id, body)?;
    world.set(id, spin)?;
    world.set(
        id,
        Drive {
            push: called_for(push),
            turn: called_for(turn),
        },
    )?;
    Ok(Blow::collision(id, impact, None))
}

/// A guest's guess at a tick of a ship whose controls it does not know: the same thrusters burn,
/// and it turns as fast as it did.
pub(super) fn carry_on(
    world: &mut World,
    content: &Content,
    obstacles: &[Sphere],
    id: EntityId,
) -> Result<(), WorldError> {
    let Some((hull, mut body, spin, drive)) = world.get::<(Hull, Body, Spin, Drive)>(id) else {
        return Ok(());
    };
    let (ship, push) = (
        content.ship(hull.kind),
        Vec3::from(drive.push.map(f32::from)),
    );
    accelerate(
        &mut body,
        ship,
        push * Power::of(&world.view(), id, ship).towards(push),
    );
    advance(&mut body, spin, ship, content, obstacles);
    world.set(id, body)
}

/// `acceleration` is in the ship's frame.
fn accelerate(body: &mut Body, ship: &Ship, acceleration: Vec3) {
    let gain = body.rotation * acceleration * DT;
    body.velocity = (body.velocity + gain).clamp_length_max(ship.top_speed);
}

/// Turns and moves a ship, and gives the speed at which it flew into something.
///
/// It avoids trigonometry, which differs between platforms and would spoil a guest's prediction.
fn advance(
    body: &mut Body,
    spin: Spin,
    ship: &Ship,
    content: &Content,
    obstacles: &[Sphere],
) -> f32 {
    body.rotation =
        (body.rotation * Quat::from_vec4((spin.rate * DT / 2.0).extend(1.0))).normalize();
    body.position += body.velocity * DT;
    confine(body, content.scenario.radius);
    (obstacles.iter())
        .map(|rock| bounce(body, ship.radius, rock))
        .sum()
}

/// The acceleration that a ship's thrusters give along each axis, each way.
#[derive(Clone, Copy, Default)]
struct Power {
    positive: Vec3,
    negative: Vec3,
}

impl Power {
    fn of(view: &View<'_>, id: EntityId, ship: &Ship) -> Self {
        let parts = parts::<Thruster>(view, id).into_iter();
        let thrusters = parts.filter_map(|(_, part)| ship.thrusters.get(usize::from(part.mount)));
        thrusters.fold(Self::default(), |sum, thruster| {
            let push = thruster.pushes.direction() * thruster.acceleration;
            Self {
                positive: sum.positive + push.max(Vec3::ZERO),
                negative: sum.negative - push.min(Vec3::ZERO),
            }
        })
    }

    fn towards(self, demand: Vec3) -> Vec3 {
        Vec3::select(demand.cmpgt(Vec3::ZERO), self.positive, self.negative)
    }

    /// The thrust, from -1 to 1, that comes nearest to this change of velocity in one tick.
    fn demand(self, change: Vec3) -> Vec3 {
        let needed = change / (self.towards(change) * DT).max(Vec3::splat(1e-3));
        needed.clamp(Vec3::NEG_ONE, Vec3::ONE)
    }
}

/// What strafe mode circles, in the ship's frame. It comes from the ship's own state and input
/// alone, so a guest predicts it exactly however the target moves.
struct Orbit {
    /// What the nose follows. With bullets this leads the target, against the ship's own motion.
    sight: Vec3,
    /// What the ship keeps its distance from.
    centre: Vec3,
    /// Infinite unless the guns fire bullets.
    shot_speed: f32,
}

impl Orbit {
    /// The share of its main engines and of its rate of turn that a ship spends on staying in the
    /// circle. The rest is kept for corrections.
    const EFFORT: f32 = 0.75;
    /// The share of its bullets' speed that a ship may circle at. Any faster, and the point to aim
    /// at would leave the cone in which the ship follows it.
    const LEAD_LIMIT: f32 = 0.35;
    /// The share of the angle between nose and sight that is closed in a second. It is low enough
    /// that a target which crosses quickly still escapes the guns.
    const TRACKING: f32 = 2.5;

    /// With no target ahead, the ship circles the place where its shots cross.
    fn new(aim: Aim, shot: Option<Shot>, velocity: Vec3) -> Self {
        let (sight, shot_speed) = match (aim.point(), shot) {
            (Some(point), Some(Shot::Bullet { speed, .. })) => (point, speed),
            (point, _) => (point.unwrap_or(Vec3::NEG_Z * CONVERGENCE), f32::INFINITY),
        };
        Self {
            sight,
            // A bullet keeps its ship's velocity, so this is where one fired at the sight arrives.
            centre: sight + velocity * (sight.length() / shot_speed),
            shot_speed,
        }
    }

    /// The velocity that flight assist aims for. Sideways `thrust` is the share of the greatest
    /// speed at which the ship can hold the circle, and forward thrust tightens it.
    fn velocity(&self, ship: &Ship, power: Power, thrust: Vec3) -> Vec3 {
        let radius = self.centre.length().max(ship.radius);
        let inward = self.centre.try_normalize().unwrap_or(Vec3::NEG_Z);
        let fastest = (Self::EFFORT * power.negative.z * radius)
            .sqrt()
            .min(Self::EFFORT * ship.turn_rate * radius)
            .min(Self::LEAD_LIMIT * self.shot_speed)
            .min(ship.top_speed);
        let slide = thrust.truncate().clamp_length_max(1.0);
        let tangent = slide.extend(0.0).reject_from_normalized(inward);
        let speed = slide.length() * fastest;
        // A tick's flight is a chord of the circle, so it leans inward from the tangent.
        let closing = speed * speed * DT / (2.0 * radius) - thrust.z * ship.top_speed;
        (tangent.normalize_or_zero() * speed + inward * closing).clamp_length_max(ship.top_speed)
    }

    /// The rates of pitch and yaw that keep the nose on the sight, in a tick that takes the ship's
    /// velocity from `before` to `after`.
    fn precession(&self, before: Vec3, after: Vec3) -> Vec2 {
        let flight_time = self.sight.length() / self.shot_speed;
        let motion = -after - (after - before) / DT * flight_time;
        let following = self.sight.cross(motion) / self.sight.length_squared();
        let correction = Vec3::NEG_Z.cross(self.sight.normalize()) * Self::TRACKING;
        (following + correction).truncate()
    }
}

/// Gives the share of its thrusters' torque that the ship uses, about each axis.
fn spin_up(spin: &mut Spin, ship: &Ship, steer: Vec3) -> Vec3 {
    let fastest = Vec3::new(1.0, 1.0, ROLL_BOOST) * ship.turn_rate;
    let full_step = (fastest * DT / SPIN_UP).max(Vec3::splat(1e-3));
    let wanted = steer.truncate().clamp_length_max(1.0).extend(steer.z) * fastest;
    let demand = ((wanted - spin.rate) / full_step).clamp(Vec3::NEG_ONE, Vec3::ONE);
    spin.rate += demand * full_step;
    demand
}

/// The arena's edge stops a ship, and does it no harm.
fn confine(body: &mut Body, radius: f32) {
    if body.position.length() > radius {
        let out = body.position.normalize();
        body.position = out * radius;
        body.velocity -= out * body.velocity.dot(out).max(0.0);
    }
}

/// Gives the speed of the impact, which is 0 if there was none.
fn bounce(body: &mut Body, radius: f32, obstacle: &Sphere) -> f32 {
    let offset = body.position - obstacle.at;
    let reach = obstacle.radius + radius;
    if offset.length_squared() >= reach * reach {
        return 0.0;
    }
    let out = offset.try_normalize().unwrap_or(Vec3::Y);
    let impact = (-body.velocity.dot(out)).max(0.0);
    body.position = obstacle.at + out * reach;
    body.velocity += out * impact * (1.0 + BOUNCE);
    impact
}

impl Drive {
    /// Whether a thruster burns: when it pushes the way called for, or, unless it is a main or
    /// reverse engine, when it turns the ship the way called for.
    pub fn lights(&self, thruster: &ThrusterMount) -> bool {
        let [push, turn] = [self.push, self.turn].map(|axes| Vec3::from(axes.map(f32::from)));
        let direction = thruster.pushes.direction();
        let steers = !matches!(thruster.pushes, Push::Forward | Push::Back);
        let torque = thruster.at.cross(direction).normalize_or_zero();
        direction.dot(push) > 0.0 || (steers && torque.dot(turn) > IDLE)
    }
}
