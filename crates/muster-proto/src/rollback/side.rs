//! What a member asks of either side of rollback.
//!
//! Only [`Protocol::rollback`](crate::Protocol::rollback) names the implementations, so a program
//! that never calls it is linked without them.

use std::fmt::Debug;

use super::simulation::Simulation;
use super::stats::RollbackStats;
use crate::base::ids::PlayerId;
use crate::base::time::Time;
use crate::input::InputSampler;
use crate::session::roster::Roster;
use crate::session::sync::{GuestSync, HostSync};
use crate::world::WorldError;

pub trait RollbackSide: Debug + Send {
    fn simulation(&self) -> &Simulation;

    fn simulation_mut(&mut self) -> &mut Simulation;

    fn sampler(&mut self, player: PlayerId) -> Option<&mut InputSampler>;

    /// Shows it the session's roster, which may be as it was.
    fn follow_roster(&mut self, roster: &Roster);

    /// Ends the open tick, if there is one.
    fn finish_tick(&mut self);

    fn stats(&self) -> RollbackStats;
}

pub trait RollbackHost: RollbackSide + HostSync {
    /// Pauses the game or lets it go on, at the first tick that nobody has run by the time it hears.
    fn set_paused(&mut self, is_paused: bool) -> Result<(), WorldError>;
}

pub trait RollbackGuest: RollbackSide + GuestSync {
    /// Whether it has the host's world, and runs ticks.
    fn is_synced(&self) -> bool;
}

/// Makes either side, to go on from a simulation's confirmed tick.
pub(crate) struct Sides {
    /// It takes the most entities that may live.
    pub host: fn(Simulation, usize, Time) -> Box<dyn RollbackHost>,
    pub guest: fn(Simulation, Time) -> Box<dyn RollbackGuest>,
}

impl Sides {
    pub fn of(simulation: &Simulation) -> &'static Self {
        let sides = simulation
            .registry()
            .rollback_sides()
            .and_then(|it| it.downcast_ref());
        sides.expect("only a rollback game has a simulation")
    }
}
