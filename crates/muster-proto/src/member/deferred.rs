//! What the rules of a rollback game do to the session. It cannot be undone, so it waits until
//! their tick is confirmed, and only the host does it.

use std::collections::VecDeque;

use super::Host;
use crate::base::ids::TickNumber;
use crate::session::error::Error;
use crate::session::roster::Roster;
use crate::world::HostWorld;

pub(super) type Action = Box<dyn FnOnce(&mut Host<'_>) -> Result<(), Error> + Send>;

/// In the order of their ticks.
#[derive(Default)]
pub(super) struct DeferredActions(VecDeque<(TickNumber, Action)>);

impl DeferredActions {
    /// `tick` is being run, so earlier runs of it and of later ones are void.
    pub fn forget_from(&mut self, tick: TickNumber) {
        while self.0.pop_back_if(|it| it.0 >= tick).is_some() {}
    }

    pub fn next_due(&mut self, confirmed: TickNumber) -> Option<Action> {
        Some(self.0.pop_front_if(|it| it.0 <= confirmed)?.1)
    }
}

/// A tick of a rollback game, which is the same on every member and in a playback.
pub(super) struct SharedTick<'a> {
    pub world: &'a mut HostWorld,
    pub roster: &'a Roster,
    /// On the host.
    pub deferred: Option<&'a mut DeferredActions>,
}

impl SharedTick<'_> {
    pub fn reborrow(&mut self) -> SharedTick<'_> {
        SharedTick {
            world: self.world,
            roster: self.roster,
            deferred: self.deferred.as_deref_mut(),
        }
    }

    pub fn defer(
        &mut self,
        action: impl FnOnce(&mut Host<'_>) -> Result<(), Error> + Send + 'static,
    ) {
        if let Some(deferred) = &mut self.deferred {
            deferred.0.push_back((self.world.now, Box::new(action)));
        }
    }
}
