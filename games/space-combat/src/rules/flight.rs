//! Flight by thrust and counter-thrust.

use glam::{Quat, Vec3};
use muster::{EntityId, View, World, WorldError};

use super::damage::Blow;
use super::{Body, Controls, DT, Drive, Hull, Spin, Thruster, parts};
use crate::content::{Content, Push, Ship, Sphere, ThrusterMount};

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
    let thrusters = parts::<Thruster>(&world.view(), id).into_iter();
    let power =
        Power::of(thrusters.filter_map(|(_, part)| ship.thrusters.get(usize::from(part.mount))));
    let (thrust, steer) = controls.demands();

    let push = accelerate(&mut body, ship, power, thrust, !controls.drift);
    let turn = rotate(&mut body, &mut spin, ship, steer);
    body.position += body.velocity * DT;
    confine(&mut body, content.scenario.radius);
    let impact: f32 = obstacles
        .iter()
        .map(|rock| bounce(&mut body, ship.radius, rock))
        .sum();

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

/// The acceleration that a ship's thrusters give along each axis, each way.
#[derive(Clone, Copy, Default)]
struct Power {
    positive: Vec3,
    negative: Vec3,
}

impl Power {
    fn of<'a>(thrusters: impl Iterator<Item = &'a ThrusterMount>) -> Self {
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
}

/// Flight assist cancels the ship's motion along each axis that the pilot leaves alone.
fn accelerate(body: &mut Body, ship: &Ship, power: Power, thrust: Vec3, assist: bool) -> Vec3 {
    let mut demand = thrust;
    if assist {
        let stop = body.rotation.inverse() * -body.velocity;
        let needed = stop / (power.towards(stop) * DT).max(Vec3::splat(1e-3));
        demand = Vec3::select(
            thrust.cmpeq(Vec3::ZERO),
            needed.clamp(Vec3::NEG_ONE, Vec3::ONE),
            thrust,
        );
    }
    let gain = body.rotation * (demand * power.towards(demand)) * DT;
    body.velocity = (body.velocity + gain).clamp_length_max(ship.top_speed);
    demand
}

/// It avoids trigonometry, which differs between platforms and would spoil a guest's prediction.
fn rotate(body: &mut Body, spin: &mut Spin, ship: &Ship, steer: Vec3) -> Vec3 {
    let fastest = Vec3::new(1.0, 1.0, ROLL_BOOST) * ship.turn_rate;
    let full_step = (fastest * DT / SPIN_UP).max(Vec3::splat(1e-3));
    let wanted = steer.truncate().clamp_length_max(1.0).extend(steer.z) * fastest;
    let demand = ((wanted - spin.rate) / full_step).clamp(Vec3::NEG_ONE, Vec3::ONE);
    spin.rate += demand * full_step;
    body.rotation =
        (body.rotation * Quat::from_vec4((spin.rate * DT / 2.0).extend(1.0))).normalize();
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
