//! Cars that chase a ball round a walled pitch.

use std::array::from_fn;

use fastrand::Rng;
use muster::{EntityId, Protocol, Replicate, Sharing, View, World, WorldError};

pub const TICK_RATE: u32 = 60;
/// From the centre to the walls. Lengths are in metres, and times in seconds.
pub const HALF_PITCH: Vector = [40.0, 28.0];
const CAR_ACCELERATION: f32 = 30.0;
const CAR: Shape = Shape {
    radius: 1.0,
    mass: 6.0,
    top_speed: 23.0,
};
const BALL: Shape = Shape {
    radius: 0.9,
    mass: 1.0,
    top_speed: 40.0,
};
/// The share of its speed that a rolling ball loses in a second.
const BALL_DRAG: f32 = 0.3;
/// The share of the speed of approach that is left after a bounce.
const RESTITUTION: f32 = 0.6;
/// The mean time for which a driver holds its stick, and how far from the ball it may aim.
const FRAMES_A_DECISION: u32 = 10;
const AIM_ERROR: f32 = 1.5;
/// Drivers back away from a ball that is this near a corner, or they would pin it there for good.
const CORNER: f32 = 6.0;

pub type Vector = [f32; 2];

struct Shape {
    radius: f32,
    mass: f32,
    top_speed: f32,
}

/// A car if it has an owner, and otherwise the ball.
#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq)]
pub struct Body {
    #[net(range = -64.0..64.0, step = 1.0 / 512.0, rate = velocity)]
    pub position: Vector,
    #[net(range = -64.0..64.0, step = 1.0 / 128.0)]
    pub velocity: Vector,
}

#[derive(Replicate, Clone, Copy, Debug, Default)]
pub struct Stick(#[net(range = -1.0..1.0, step = 1.0 / 64.0)] pub Vector);

pub fn protocol(bodies: Sharing) -> Protocol {
    Protocol::new("muster-bench-ball")
        .tick_rate(TICK_RATE)
        .component_with::<Body>(bodies)
        .input::<Stick>()
        .share_input()
}

pub fn distance(a: Vector, b: Vector) -> f32 {
    (a[0] - b[0]).hypot(a[1] - b[1])
}

fn at_most(vector: Vector, length: f32) -> Vector {
    let scale = (length / distance(vector, [0.0; 2])).min(1.0);
    vector.map(|it| it * scale)
}

/// What a driver does who sees the pitch like this: it heads for the ball at top speed. Like a
/// person, it holds its stick for a while and then moves it sharply, so others cannot guess it well.
pub fn steer(view: View<'_>, car: EntityId, ball: EntityId, rng: &mut Rng) -> Option<Stick> {
    let bodies = view.get::<Body>(car).zip(view.get::<Body>(ball));
    let (car, ball) = bodies.filter(|_| rng.u32(..FRAMES_A_DECISION) == 0)?;
    let aim = ball
        .position
        .map(|it| it + (2.0 * rng.f32() - 1.0) * AIM_ERROR);
    let is_cornered = (0..2).all(|axis| HALF_PITCH[axis] - ball.position[axis].abs() < CORNER);
    let is_crowding = is_cornered && distance(car.position, ball.position) < CORNER;
    let aim = if is_crowding { [0.0; 2] } else { aim };
    let gap = distance(car.position, aim).max(f32::EPSILON);
    let wanted = |axis: usize| (aim[axis] - car.position[axis]) / gap * CAR.top_speed;
    let change = from_fn(|axis| wanted(axis) - car.velocity[axis]);
    Some(Stick(at_most(change, 1.0)))
}

fn roll(body: &mut Body, shape: &Shape, push: Vector, dt: f32) {
    let velocity = from_fn(|axis| body.velocity[axis] + push[axis] * dt);
    body.velocity = at_most(velocity, shape.top_speed);
    for (axis, wall) in HALF_PITCH
        .map(|it| it - shape.radius)
        .into_iter()
        .enumerate()
    {
        let position = body.position[axis] + body.velocity[axis] * dt;
        body.position[axis] = position.clamp(-wall, wall);
        if position.abs() > wall && position * body.velocity[axis] > 0.0 {
            body.velocity[axis] *= -RESTITUTION;
        }
    }
}

/// Parts two bodies that overlap and bounces them off each other, and says whether they did.
fn collide((a, of_a): (&mut Body, &Shape), (b, of_b): (&mut Body, &Shape)) -> bool {
    let gap = distance(a.position, b.position).max(f32::EPSILON);
    let overlap = of_a.radius + of_b.radius - gap;
    if overlap <= 0.0 {
        return false;
    }
    let normal: Vector = from_fn(|axis| (b.position[axis] - a.position[axis]) / gap);
    let approach: f32 = (0..2)
        .map(|it| (a.velocity[it] - b.velocity[it]) * normal[it])
        .sum();
    let (bounce, mass) = (
        (1.0 + RESTITUTION) * approach.max(0.0),
        of_a.mass + of_b.mass,
    );
    for (body, shape, share) in [(a, of_a, -of_b.mass / mass), (b, of_b, of_a.mass / mass)] {
        let velocity = from_fn(|axis| body.velocity[axis] + normal[axis] * share * bounce);
        body.velocity = at_most(velocity, shape.top_speed);
        body.position = from_fn(|axis| body.position[axis] + normal[axis] * share * overlap);
    }
    true
}

/// The rule that the host and guests share. Gives the cars that touched the ball.
pub fn play(world: &mut World) -> Result<Vec<EntityId>, WorldError> {
    let mut bodies = Vec::new();
    for (id, mut body) in world.view().iter::<Body>() {
        let (shape, push) = match world.owner(id).map(|it| world.input(it)) {
            Some(Stick(stick)) => (&CAR, at_most(stick, 1.0).map(|it| it * CAR_ACCELERATION)),
            None => (&BALL, body.velocity.map(|it| -it * BALL_DRAG)),
        };
        roll(&mut body, shape, push, world.dt());
        bodies.push((id, body, shape));
    }
    bodies.sort_unstable_by_key(|it| it.0);
    let (mut touches, mut rest) = (Vec::new(), &mut bodies[..]);
    while let [(id, body, shape), others @ ..] = rest {
        for (other_id, other, other_shape) in others.iter_mut() {
            if collide((body, shape), (other, other_shape)) {
                match [*id, *other_id].map(|it| world.owner(it)) {
                    [None, _] => touches.push(*other_id),
                    [_, None] => touches.push(*id),
                    _ => {}
                }
            }
        }
        rest = others;
    }
    for (id, body, _) in bodies {
        world.set(id, body)?;
    }
    Ok(touches)
}
