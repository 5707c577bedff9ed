//! Bodies that coast, and that their owners steer.

use muster::{EntityId, Interest, Protocol, Replicate, Sharing, Tick, View};

#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq)]
pub struct Body {
    #[net(range = -8192.0..8192.0, step = 1.0 / 1024.0, rate = velocity)]
    pub position: [f32; 2],
    #[net(range = -256.0..256.0, step = 1.0 / 64.0)]
    pub velocity: [f32; 2],
}

/// Marks a body whose velocity follows its owner's stick.
#[derive(Replicate, Clone, Copy, Debug, PartialEq)]
pub struct Car;

/// Everyone predicts a body with this.
#[derive(Replicate, Clone, Copy, Debug, PartialEq)]
pub struct Ball;

#[derive(Replicate, Clone, Copy, Debug, PartialEq)]
pub struct Horn(pub u32);

#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq)]
pub struct Controls {
    pub stick: i8,
    pub aim: f32,
    #[net(press)]
    pub fire: bool,
    #[net(sum)]
    pub turn: f32,
}

pub fn stick(stick: i8) -> Controls {
    Controls {
        stick,
        ..Controls::default()
    }
}

pub fn fire(fire: bool) -> Controls {
    Controls {
        fire,
        ..Controls::default()
    }
}

pub fn body(x: f32, speed: f32) -> Body {
    Body {
        position: [x, 0.0],
        velocity: [speed, 0.0],
    }
}

pub fn protocol_with(sharing: Sharing) -> Protocol {
    Protocol::new("prediction-tests")
        .tick_rate(60)
        .component_with::<Body>(sharing)
        .component::<Car>()
        .component_with::<Ball>(Sharing::new().predicted())
        .input::<Controls>()
        .effect::<Horn>()
}

pub fn protocol() -> Protocol {
    protocol_with(Sharing::new())
}

pub fn by_position() -> Interest {
    Interest::by(|body: &Body| [body.position[0], body.position[1], 0.0])
}

/// The rule that the host and guests share.
pub fn drive(world: &mut Tick<'_>) {
    for (id, (mut body, car)) in world.simulated::<(Body, Option<Car>)>() {
        if let Some(driver) = car.and(world.owner(id)) {
            body.velocity[0] = world.input::<Controls>(driver).stick.into();
        }
        body.position = [0, 1].map(|axis| body.position[axis] + body.velocity[axis] * world.dt());
        world.set(id, body).unwrap();
    }
}

/// Where a body is in the world. A child's position is relative to its parent's.
pub fn x_in(view: View<'_>, id: EntityId) -> Option<f32> {
    let above = view.parent(id).map_or(Some(0.0), |it| x_in(view, it))?;
    Some(view.get::<Body>(id)?.position[0] + above)
}
