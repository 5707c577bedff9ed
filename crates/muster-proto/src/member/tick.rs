//! One step of the world, as the game's rules get it.

use std::fmt;
use std::ops::{Deref, DerefMut};

use super::Member;
use super::deferred::SharedTick;
use super::host::{Host, Powers};
use super::sides::Keeper;
use crate::base::listing::Phase;
use crate::session::port::Port;
use crate::session::roster::Roster;
use crate::storage::recording::Replay;
use crate::world::World;

/// A tick for the game's rules to run: the host's own, one that a guest predicts, or one of a
/// [rollback](crate::Protocol::rollback) game. It derefs to the [`World`].
pub struct Tick<'a>(pub(super) TickOf<'a>);

pub(super) enum TickOf<'a> {
    Replication(&'a mut Member, &'a mut dyn Port),
    Rollback(SharedTick<'a>),
}

/// The next tick that the rules must run, for the playback of a rollback game.
pub fn next_replayed_tick(replay: &mut Replay) -> Option<Tick<'_>> {
    let (world, roster) = replay.next_tick()?;
    Some(Tick(TickOf::Rollback(SharedTick {
        world,
        roster,
        deferred: None,
    })))
}

impl Tick<'_> {
    /// The host's powers, if this tick is the host's. In a rollback game every member has them.
    pub fn as_host(&mut self) -> Option<Host<'_>> {
        match &mut self.0 {
            TickOf::Replication(member, port) => member.as_host(*port),
            TickOf::Rollback(tick) => Some(Host(Powers::Rules(tick.reborrow()))),
        }
    }

    /// Who is in the session. In a rollback game it is who was in it at this tick, without the
    /// spectators.
    pub fn roster(&self) -> &Roster {
        match &self.0 {
            TickOf::Replication(member, _) => member.session.roster(),
            TickOf::Rollback(tick) => tick.roster,
        }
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
        match &self.0 {
            TickOf::Replication(member, _) => member.world(),
            TickOf::Rollback(tick) => tick.world,
        }
    }
}

impl DerefMut for Tick<'_> {
    #[inline]
    fn deref_mut(&mut self) -> &mut World {
        match &mut self.0 {
            TickOf::Replication(member, _) => match member.session.keeper_mut() {
                Keeper::Host(host) => host.world_mut(),
                Keeper::Guest(guest) => guest.world_mut(),
                Keeper::Rollback(side) => side.simulation_mut().for_rules().0,
            },
            TickOf::Rollback(tick) => tick.world,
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
