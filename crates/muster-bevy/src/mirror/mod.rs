//! Keeps Bevy's world and the session's in step.
//!
//! The session's world is the truth. Around a tick, Bevy's holds the exact values of the entities
//! that this machine simulates; for the rest of the frame it holds what is to be drawn.
//!
//! ```text
//! host:  store -> restore -> (FixedMain -> store)* -> draw
//! guest:          load    -> (FixedMain -> store)* -> draw
//! ```
//!
//! In a rollback game every member simulates every entity, and loads as a guest does. The host
//! stores first, which makes what its game did between ticks its edits.
//!
//! Each pass handles entities first, and then runs one system for each shared type. That one
//! system serves every pass, so change detection never shows it its own writes.

pub(crate) mod components;
mod inbound;
pub(crate) mod merge;
mod outbound;
mod redraw;
pub(crate) mod resources;

use bevy_app::App;
use bevy_ecs::change_detection::Tick;
use bevy_ecs::prelude::*;
use bevy_ecs::schedule::{ScheduleLabel, SingleThreadedExecutor};

use crate::link::Link;
use crate::{NetEntities, SessionRole, ShareError, Simulated, effects};
pub(crate) use outbound::forget_departed;

/// One copy between the two worlds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Pass {
    /// What the game changed goes to the session, and comes back quantised.
    #[default]
    Store,
    /// Simulated entities are made to match the world of the rules.
    Load,
    /// The same, for only the values that drawing has overwritten.
    Restore,
    /// The view is written out.
    Draw,
}

#[derive(Resource, Default)]
struct Mirror {
    pass: Pass,
    /// On a guest, when the game's systems began this tick. Older changes are not predictions.
    rules_began: Option<Tick>,
    /// Whether the host's components hold drawn values.
    drawn: bool,
    /// Whether the game is paused. A guest then loads nothing for its rules, so drawing must bring
    /// its simulated entities up to date too.
    is_idle: bool,
    /// Whether a store did more to the session's world than Bevy's knows of.
    stale: bool,
}

#[derive(ScheduleLabel, Clone, Debug, PartialEq, Eq, Hash)]
struct Copying;

#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
struct Values;

pub(crate) fn plugin(app: &mut App) {
    let during = |pass| move |mirror: Res<Mirror>| mirror.pass == pass;
    let before = (
        (
            outbound::spawn,
            outbound::relink,
            effects::raise,
            outbound::despawn,
        )
            .chain()
            .run_if(during(Pass::Store)),
        inbound::load.run_if(during(Pass::Load)),
        (redraw::begin, inbound::draw)
            .chain()
            .run_if(during(Pass::Draw)),
    );
    app.init_resource::<Mirror>()
        .init_resource::<NetEntities>()
        .init_resource::<components::Kinds>()
        .init_resource::<inbound::Pending>()
        .init_resource::<outbound::Queues>()
        .init_resource::<redraw::Redraws>()
        .add_observer(redraw::note_relinked::<Insert>)
        .add_observer(redraw::note_relinked::<Remove>)
        .add_message::<ShareError>()
        .add_observer(outbound::note_marked)
        .add_observer(outbound::note_unmarked)
        .add_schedule(in_turn(Copying))
        .add_systems(Copying, before.before(Values))
        .add_systems(
            Copying,
            (redraw::end.run_if(during(Pass::Draw)), inbound::finish)
                .chain()
                .after(Values),
        );
}

/// A schedule whose systems all need the session, and so cannot run side by side.
pub(crate) fn in_turn(label: impl ScheduleLabel) -> Schedule {
    let mut schedule = Schedule::new(label);
    schedule.set_executor(SingleThreadedExecutor::new());
    schedule
}

pub(crate) fn run(world: &mut World, pass: Pass) {
    let mut link = world.non_send_mut::<Link>();
    let is_guest = link.role == SessionRole::Guest;
    let is_shared = link.rolls_back() && !link.is_between_shared_ticks();
    let mut mirror = world.resource_mut::<Mirror>();
    mirror.pass = pass;
    mirror.rules_began = mirror.rules_began.filter(|_| is_guest || is_shared);
    if is_guest && pass != Pass::Store {
        outbound::discard(world);
    }
    world.run_schedule(Copying);
}

pub(crate) fn begin_tick(world: &mut World) {
    let now = world.increment_change_tick();
    world.resource_mut::<Mirror>().rules_began = Some(now);
}

pub(crate) fn store(world: &mut World) {
    run(world, Pass::Store);
    let is_stale = std::mem::take(&mut world.resource_mut::<Mirror>().stale);
    if is_stale && !world.non_send_mut::<Link>().is_between_shared_ticks() {
        run(world, Pass::Load);
    }
}

/// Loads outside a tick.
pub(crate) fn load(world: &mut World) {
    run(world, Pass::Load);
    // What it has changed would pass for the host's edits, so a store that goes nowhere takes it.
    if world.non_send::<Link>().rolls_back() {
        world.non_send_mut::<Link>().is_muted = true;
        run(world, Pass::Store);
        world.non_send_mut::<Link>().is_muted = false;
    }
}

pub(crate) fn restore(world: &mut World) {
    if std::mem::take(&mut world.resource_mut::<Mirror>().drawn) {
        run(world, Pass::Restore);
    }
}

/// A dedicated server draws nothing.
pub(crate) fn draw(world: &mut World, has_ticked: bool) {
    let mut link = world.non_send_mut::<Link>();
    if link.rolls_back() && link.mirrored().is_some_and(|it| it.view().is_paused()) {
        return load(world);
    }
    if let Some(session) = link.mirrored().filter(|it| it.player().is_some()) {
        let is_idle = !has_ticked && session.view().is_paused();
        let mut mirror = world.resource_mut::<Mirror>();
        (mirror.drawn, mirror.is_idle) = (true, is_idle);
        run(world, Pass::Draw);
    }
}

/// Despawns every shared entity.
pub(crate) fn clear(world: &mut World) {
    let all = world.resource::<NetEntities>().all().collect();
    inbound::despawn(world, all);
    outbound::release(world);
    *world.resource_mut::<inbound::Pending>() = inbound::Pending::default();
}

/// For a host that has become a guest.
pub(crate) fn stop_simulating(world: &mut World) {
    for entity in world.resource::<NetEntities>().all().collect::<Vec<_>>() {
        if let Ok(mut entity) = world.get_entity_mut(entity) {
            entity.remove::<Simulated>();
        }
    }
}
