//! One step of the world, as the game's rules get it.

use std::fmt;
use std::ops::{Deref, DerefMut};

use super::Member;
use super::host::Host;
use crate::base::listing::Phase;
use crate::session::layer::HostOrGuest;
use crate::session::port::Port;
use crate::session::roster::Roster;
use crate::world::World;

/// A tick for the game's rules to run: the host's own, or one that a guest predicts. It derefs to
/// the [`World`].
pub struct Tick<'a> {
    pub(super) member: &'a mut Member,
    pub(super) port: &'a mut dyn Port,
}

impl Tick<'_> {
    /// The host's powers, if this tick is the host's.
    pub fn as_host(&mut self) -> Option<Host<'_>> {
        self.member.as_host(self.port)
    }

    /// Who is in the session.
    pub fn roster(&self) -> &Roster {
        self.member.session.roster()
    }

    /// Whether the session is in its lobby, playing or ended. Ticks run in all three.
    pub fn phase(&self) -> Phase {
        self.roster().phase_in(self.now)
    }
}

impl Deref for Tick<'_> {
    type Target = World;

    #[inline]
    fn deref(&self) -> &World {
        self.member.world()
    }
}

impl DerefMut for Tick<'_> {
    #[inline]
    fn deref_mut(&mut self) -> &mut World {
        match self.member.session.sync_mut() {
            HostOrGuest::Host(host) => host.world_mut(),
            HostOrGuest::Guest(guest) => guest.world_mut(),
        }
    }
}

impl fmt::Debug for Tick<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tick")
            .field("tick", &self.tick())
            .finish_non_exhaustive()
    }
}
