//! Makes a tick of a rollback game look the same to the systems of every member.

use std::mem;

use bevy_ecs::component::Mutable;
use bevy_ecs::prelude::*;
use bevy_state::prelude::*;

use crate::link::Link;
use crate::{Players, SessionPhase, SessionRole, SessionState};

/// The resources that tell systems about the session.
pub(crate) struct Surroundings {
    players: Players,
    state: State<SessionState>,
    role: State<SessionRole>,
    phase: State<SessionPhase>,
}

impl Surroundings {
    /// Those of the open tick, if this is a rollback game.
    pub fn of_tick(world: &mut World) -> Option<Self> {
        world.resource_scope(|world, players: Mut<Players>| {
            let mut link = world.non_send_mut::<Link>();
            let tick = link
                .rolls_back()
                .then(|| link.mirrored()?.current_tick())??;
            Some(Self {
                players: players.in_tick(tick.roster()),
                state: State::new(SessionState::Live),
                role: State::new(SessionRole::Host),
                phase: State::new(SessionPhase::of(tick.phase())),
            })
        })
    }

    /// Exchanges them with the world's, unnoticed by change detection and with no transition.
    pub fn swap(&mut self, world: &mut World) {
        fn swap<R: Resource<Mutability = Mutable>>(world: &mut World, other: &mut R) {
            mem::swap(world.resource_mut::<R>().bypass_change_detection(), other);
        }
        swap(world, &mut self.players);
        swap(world, &mut self.state);
        swap(world, &mut self.role);
        swap(world, &mut self.phase);
    }
}
