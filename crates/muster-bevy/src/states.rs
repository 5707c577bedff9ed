//! The session as Bevy states and run conditions.

use bevy_ecs::prelude::*;
use bevy_state::prelude::*;
use muster::{Phase, Session, Status};

use crate::NetTick;
use crate::link::Link;

/// How far this machine has come with a session.
#[derive(States, Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum SessionState {
    /// No session has been opened, or it has closed.
    #[default]
    Offline,
    /// Looking for a game, or asking for a seat.
    Connecting,
    /// Seated, and loading the game or receiving the world.
    Loading,
    /// In the game. It lasts through the host's silence and a change of host.
    Live,
    /// Saying goodbye.
    Leaving,
}

/// This machine's part in the session.
#[derive(States, Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum SessionRole {
    /// It is in no session yet.
    #[default]
    None,
    /// It hosts, from the start or as an heir.
    Host,
    /// It has a seat in another's game.
    Guest,
}

/// The phase of the match, which is the same for every member.
#[derive(States, Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum SessionPhase {
    /// This machine is in no session yet.
    #[default]
    None,
    /// Players are gathering.
    Lobby,
    /// The match is running.
    Playing,
    /// The match is over.
    Ended,
}

impl SessionPhase {
    pub(crate) fn of(phase: Phase) -> Self {
        match phase {
            Phase::Lobby => Self::Lobby,
            Phase::Ended => Self::Ended,
            _ => Self::Playing,
        }
    }
}

/// A run condition: this machine hosts. In the `FixedUpdate` of a rollback game it holds on every
/// member, as all of them run all the rules.
pub fn is_host(role: Res<State<SessionRole>>) -> bool {
    *role.get() == SessionRole::Host
}

/// A run condition: this machine is a guest.
pub fn is_guest(role: Res<State<SessionRole>>) -> bool {
    *role.get() == SessionRole::Guest
}

/// A run condition: a guest is running a tick again after a correction.
pub fn is_replay(tick: Res<NetTick>) -> bool {
    tick.is_replay()
}

/// Queues the transitions that bring the states into line with the session.
pub(crate) fn follow(world: &mut World) {
    let was = *world.resource::<State<SessionState>>().get();
    let link = world.non_send::<Link>();
    let (role, session) = (link.role, link.session.as_ref());
    let state = match session.map(Session::status) {
        None | Some(Status::Closed) => SessionState::Offline,
        Some(Status::Searching | Status::Connecting) => SessionState::Connecting,
        Some(Status::Leaving) => SessionState::Leaving,
        Some(Status::Live) => SessionState::Live,
        Some(Status::HostAway | Status::Syncing) if was == SessionState::Live => was,
        Some(_) => SessionState::Loading,
    };
    let seated = session.filter(|_| role != SessionRole::None);
    let phase = seated.map_or(SessionPhase::None, |it| SessionPhase::of(it.phase()));
    enter(world, state);
    enter(world, role);
    enter(world, phase);
}

fn enter<S: bevy_state::state::FreelyMutableState>(world: &mut World, state: S) {
    if *world.resource::<State<S>>().get() != state {
        world.resource_mut::<NextState<S>>().set(state);
    }
}
