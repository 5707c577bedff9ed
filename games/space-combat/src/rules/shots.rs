//! How bullets, missiles and beams move and expire.

use muster::{World, WorldError};

use super::{Beam, Body, Course, DT, Projectile, aim};
use crate::content::{Content, Shot};

/// How far past the arena's edge a shot flies, in metres.
const MARGIN: f32 = 500.0;
/// How fast a missile gains speed, in metres a second squared.
const BOOST: f32 = 160.0;

pub(super) fn advance(world: &mut World, content: &Content) -> Result<(), WorldError> {
    let now = world.tick();
    for (id, beam) in world.simulated::<Beam>() {
        if now >= beam.expires {
            world.despawn(id);
        }
    }
    for (id, (projectile, mut course)) in world.simulated::<(Projectile, Course)>() {
        if let Some(Shot::Missile {
            speed, turn_rate, ..
        }) = content.weapon(projectile.weapon).map(|it| it.shot)
        {
            let target = projectile.target.and_then(|target| world.get(target));
            guide(&mut course, target, speed, turn_rate.to_radians());
        }
        course.position += course.velocity * DT;
        let in_rock = content
            .scenario
            .rocks
            .iter()
            .any(|rock| rock.at.distance(course.position) < rock.radius);
        if in_rock
            || now >= projectile.expires
            || course.position.length() > content.scenario.radius + MARGIN
        {
            world.despawn(id);
        } else {
            world.set(id, course)?;
        }
    }
    Ok(())
}

fn guide(course: &mut Course, target: Option<Body>, cruise: f32, turn_rate: f32) {
    let mut heading = course.velocity.normalize_or_zero();
    if let Some(target) = target {
        let offset = target.position - course.position;
        let meeting = offset + target.velocity * aim::intercept(offset, target.velocity, cruise);
        let swing = (meeting.normalize_or_zero() - heading).clamp_length_max(turn_rate * DT);
        heading = (heading + swing).normalize_or_zero();
    }
    let speed = course.velocity.length();
    course.velocity = heading * (speed + (cruise - speed).clamp(-BOOST * DT, BOOST * DT));
}
