//! Runs Bevy's fixed schedules by the session's clock, in place of Bevy's own.

use std::time::Duration;

use bevy_app::FixedMain;
use bevy_app::prelude::*;
use bevy_ecs::message::{MessageRegistry, ShouldUpdateMessages};
use bevy_ecs::prelude::*;
use bevy_ecs::schedule::ScheduleLabel;
use bevy_time::{Fixed, Real, Time, Virtual};
use muster::TickNumber;

use crate::link::Link;
use crate::messages::Deliver;
use crate::mirror::{self, Pass};
use crate::shared_tick::Surroundings;
use crate::{MusterSystems, SessionRole};

/// No session that runs ticks goes longer between two.
const LONGEST_TICK: Duration = Duration::from_millis(1500);

/// The tick that `FixedUpdate` is running, or ran last.
#[derive(Resource, Clone, Copy, Debug, Default)]
pub struct NetTick {
    number: TickNumber,
    replay: bool,
    rewound: bool,
}

impl NetTick {
    /// Its number, which means the same tick on every member.
    pub fn number(&self) -> TickNumber {
        self.number
    }

    /// Whether a guest is running it again after a correction. Play no sounds then.
    pub fn is_replay(&self) -> bool {
        self.replay
    }

    /// Whether predicted entities have just been put back to the host's word. Systems with state
    /// of their own, such as a physics engine's, reload it from the components now.
    pub fn rewound(&self) -> bool {
        self.rewound
    }
}

/// Runs before the game's systems in each tick.
#[derive(ScheduleLabel, Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct BeginTick;

pub(crate) fn plugin(app: &mut App) {
    use RunFixedMainLoopSystems::{AfterFixedMainLoop, FixedMainLoop};
    let ours = MusterSystems::Tick
        .after(FixedMainLoop)
        .before(AfterFixedMainLoop);
    app.add_schedule(mirror::in_turn(BeginTick))
        .configure_sets(RunFixedMainLoop, (FixedMainLoop.run_if(is_alone), ours))
        .add_systems(RunFixedMainLoop, run.in_set(MusterSystems::Tick));
}

fn is_alone(link: NonSend<Link>) -> bool {
    link.role == SessionRole::None
}

fn run(world: &mut World, mut idle: Local<Duration>) {
    let link = world.non_send::<Link>();
    let (role, loads) = (
        link.role,
        link.role == SessionRole::Guest || link.rolls_back(),
    );
    match role {
        SessionRole::None => return run_alone(world),
        SessionRole::Host => mirror::store(world),
        SessionRole::Guest => {}
    }
    *idle += world.resource::<Time<Real>>().delta();
    let mut first = true;
    while let Some((tick, length)) = next(world) {
        *idle = Duration::ZERO;
        if loads && (first || tick.rewound) {
            mirror::run(world, Pass::Load);
        } else if first {
            mirror::restore(world);
        }
        first = false;
        step(world, tick, length);
    }
    *world.resource_mut::<Time>() = world.resource::<Time<Virtual>>().as_generic();
    mirror::draw(world, !first);
    world.run_schedule(Deliver);
    // Bevy keeps messages until a fixed step has run, and a guest that predicts nothing runs none.
    if *idle > LONGEST_TICK {
        world.resource_mut::<MessageRegistry>().should_update = ShouldUpdateMessages::Ready;
    }
}

/// A session that has no seat yet runs no ticks, but asking for one sends what it has to say.
fn run_alone(world: &mut World) {
    let mut link = world.non_send_mut::<Link>();
    if let (false, Some(session)) = (link.replaced, &mut link.session) {
        session.next_tick();
    }
    mirror::forget_departed(world);
}

fn next(world: &mut World) -> Option<(NetTick, Duration)> {
    let mut link = world.non_send_mut::<Link>();
    let tick = link.mirrored()?.next_tick()?;
    let about = NetTick {
        number: tick.tick(),
        replay: tick.is_replay(),
        rewound: tick.rewound(),
    };
    Some((about, Duration::from_secs_f32(tick.dt())))
}

fn step(world: &mut World, tick: NetTick, length: Duration) {
    let mut fixed = world.resource_mut::<Time<Fixed>>();
    fixed.set_timestep(length);
    if !tick.replay || fixed.delta() != length {
        fixed.advance_by(length);
    }
    *world.resource_mut::<Time>() = fixed.as_generic();
    *world.resource_mut::<NetTick>() = tick;
    let mut surroundings = Surroundings::of_tick(world);
    surroundings.iter_mut().for_each(|it| it.swap(world));
    world.run_schedule(BeginTick);
    mirror::begin_tick(world);
    world.run_schedule(FixedMain);
    mirror::store(world);
    surroundings.iter_mut().for_each(|it| it.swap(world));
}
