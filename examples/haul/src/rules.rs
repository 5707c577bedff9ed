//! The yard, and its physics.

use muster::{EntityId, Error, Host, Protocol, Replicate, Session, Settings, Sharing, World};
use rapier2d::prelude::*;

/// Half the yard's width and height.
pub const YARD: [f32; 2] = [18.0, 9.0];
/// Crates are to be pushed to the right of this.
pub const DOCK: f32 = 12.0;
const SPEED: f32 = 7.0;

/// All that rapier needs to know of a body, so that any member can step it from any tick.
#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq)]
pub struct Body {
    #[net(range = -32.0..32.0, step = 1.0 / 1024.0, rate = velocity)]
    pub position: [f32; 2],
    #[net(range = -32.0..32.0, step = 1.0 / 256.0)]
    pub velocity: [f32; 2],
}

#[derive(Replicate, Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Worker,
    Crate,
}

#[derive(Replicate, Clone, Copy, Default)]
pub struct Controls {
    #[net(range = -1..=1)]
    pub heading: [i8; 2],
}

/// The crates that the crew has delivered.
#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq)]
pub struct Delivered(pub u32);

/// Runs the ticks that are due.
pub fn run(session: &mut Session) -> Result<(), Error> {
    while let Some(mut tick) = session.next_tick() {
        step_physics(&mut tick)?;
        if let Some(host) = tick.as_host() {
            run_yard(host)?;
        }
    }
    Ok(())
}

pub fn settings(settings: Settings) -> Settings {
    settings.max_players(4).migration(true)
}

pub fn protocol() -> Protocol {
    Protocol::new("haul")
        .component_with::<Body>(Sharing::new().predicted())
        .component::<Kind>()
        .value::<Delivered>()
        .input::<Controls>()
        .share_input()
}

/// Runs on the host, and on each guest to predict the whole yard.
///
/// Rapier's world is built anew from Muster's in every tick. So nothing is left to put back after a
/// correction, or to rebuild after a change of host.
fn step_physics(world: &mut World) -> Result<(), Error> {
    let mut physics = PhysicsWorld {
        gravity: Vector::ZERO,
        ..PhysicsWorld::new()
    };
    physics.integration_parameters.dt = world.dt();
    for side in [Vector::X, Vector::NEG_X, Vector::Y, Vector::NEG_Y] {
        let wall =
            ColliderBuilder::cuboid(YARD[0], YARD[1]).translation(side * Vector::from(YARD) * 2.0);
        physics.insert_collider(wall, None);
    }
    let mut bodies: Vec<_> = world.iter::<(Body, Kind)>().collect();
    // The solver's result depends on the order, so every member must use the same.
    bodies.sort_by_key(|&(id, _)| id);
    let mut handles = Vec::new();
    for (id, (body, kind)) in bodies {
        let mut velocity = Vector::from(body.velocity);
        if let Some(player) = world.owner(id) {
            let heading = Vector::from(world.input::<Controls>(player).heading.map(f32::from));
            velocity = velocity.lerp(heading.normalize_or_zero() * SPEED, 0.25);
        }
        let (shape, damping) = match kind {
            Kind::Worker => (ColliderBuilder::ball(0.5), 0.0),
            Kind::Crate => (ColliderBuilder::cuboid(1.0, 1.0).density(0.3), 6.0),
        };
        let body = RigidBodyBuilder::dynamic()
            .translation(body.position.into())
            .linvel(velocity)
            .linear_damping(damping)
            .lock_rotations();
        handles.push((id, physics.insert(body, shape).0));
    }
    physics.step();
    for (id, handle) in handles {
        let body = &physics.bodies[handle];
        world.set(
            id,
            Body {
                position: body.translation().into(),
                velocity: body.linvel().into(),
            },
        )?;
    }
    Ok(())
}

/// Runs on the host alone.
fn run_yard(mut host: Host<'_>) -> Result<(), Error> {
    let all = |host: &Host<'_>, wanted| -> Vec<(EntityId, Vector)> {
        host.iter::<(Body, Kind)>()
            .filter(|(_, (_, kind))| *kind == wanted)
            .map(|(id, (body, _))| (id, body.position.into()))
            .collect()
    };
    let (workers, crates) = (all(&host, Kind::Worker), all(&host, Kind::Crate));
    for (player, row) in host.players().into_iter().zip(0u8..) {
        if !workers
            .iter()
            .any(|&(id, _)| host.owner(id) == Some(player))
        {
            host.spawn_for(
                player,
                (
                    Body {
                        position: [-14.0, 4.0 * f32::from(row) - 6.0],
                        ..Body::default()
                    },
                    Kind::Worker,
                ),
            )?;
        }
    }
    if crates.is_empty() {
        for y in [-6.0, -2.0, 2.0, 6.0] {
            let body = Body {
                position: [-4.0, y],
                ..Body::default()
            };
            host.spawn((body, Kind::Crate))?;
        }
    }
    for (id, at) in crates {
        if at.x > DOCK {
            host.despawn(id);
            let Delivered(count) = host.value().unwrap_or_default();
            host.set_value(Delivered(count + 1))?;
        } else if at.x < 2.0 - YARD[0] {
            // Nobody could get behind it.
            host.set(id, Body::default())?;
            host.teleport(id)?;
        }
    }
    Ok(())
}
