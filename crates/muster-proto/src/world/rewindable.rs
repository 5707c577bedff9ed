//! State that rules keep outside the world, and that goes back with each rollback.

use std::collections::VecDeque;
use std::ops::{Deref, DerefMut};

use super::World;
use super::predicted::Run;
use crate::base::ids::TickNumber;

/// State that the rules keep between ticks, such as a physics engine with its contacts.
///
/// Call [`at`](Self::at) first in each tick. On a guest that saves a copy, and after a rollback it
/// restores the copy of the tick that is replayed. On the host it costs nothing. The host's
/// corrections are not in the copies, so load the bodies from the world when that has been
/// [`rewound`](World::rewound).
///
/// In a [rollback](crate::Protocol::rollback) game it does so on every member, but one who joins
/// late gets none of it. State that the outcome depends on is an [`OwnState`](crate::OwnState).
///
/// ```
/// # extern crate muster_proto as muster;
/// # use muster::{Rewindable, World};
/// # #[derive(Clone)] struct Physics;
/// # impl Physics { fn load(&mut self, _: &World) {} fn step(&mut self, _: &mut World) {} }
/// fn rules(world: &mut World, physics: &mut Rewindable<Physics>) {
///     let physics = physics.at(world);
///     if world.rewound() {
///         physics.load(world);
///     }
///     physics.step(world);
/// }
/// ```
#[derive(Clone, Debug, Default)]
pub struct Rewindable<T> {
    current: T,
    /// As it was at the start of each tick that may be replayed, oldest first.
    saved: VecDeque<(TickNumber, T)>,
    /// When it was last asked for.
    last: Option<(TickNumber, Run)>,
}

impl<T: Clone> Rewindable<T> {
    /// Starts from `state`.
    pub fn new(state: T) -> Self {
        Self {
            current: state,
            saved: VecDeque::new(),
            last: None,
        }
    }

    /// The state for the tick that `world` is running. Further calls in the same tick give it as it is.
    pub fn at(&mut self, world: &World) -> &mut T {
        let (now, checked) = (world.now, world.predicted.checked);
        if !world.is_predicting() && world.mode.rewinder().is_none() {
            self.saved.clear();
            return &mut self.current;
        }
        let asked = (now, world.predicted.run);
        if self.last.replace(asked) == Some(asked) {
            return &mut self.current;
        }
        // Later copies are void. Unless this is a replay, they are from another host's ticks.
        while let Some((_, state)) = self.saved.pop_back_if(|(tick, _)| *tick >= now) {
            if world.is_replay() {
                self.current = state;
            }
        }
        while self.saved.pop_front_if(|it| it.0 <= checked).is_some() {}
        self.saved.push_back((now, self.current.clone()));
        &mut self.current
    }
}

/// The state as the last tick left it.
impl<T> Deref for Rewindable<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.current
    }
}

impl<T> DerefMut for Rewindable<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.current
    }
}
