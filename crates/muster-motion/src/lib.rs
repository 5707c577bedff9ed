//! The motion that `muster bench` and the other libraries' benchmarks replicate.
//!
//! A [`Simulation`] or a recorded [`Trace`] moves bodies on a [`Stage`], one tick at a time, with
//! the unquantised values that a game would have. [`State`] is the reference quantisation, which
//! decides what counts as a change.

mod rollback;
mod simulation;
mod state;
mod trace;
mod voxel;
mod workload;

use std::time::Duration;

pub use rollback::{Contest, Drifter};
pub use simulation::Simulation;
pub use state::{POSITION_BITS, ROTATION_BITS, State, VELOCITY_BITS};
pub use trace::{Trace, TraceError};
pub use voxel::{BlockEdit, Terrain};
pub use workload::{DEFAULT_SEED, MEASURED_TICKS, Population, WARM_UP_TICKS, Workload};

/// Ticks in a second.
pub const TICK_RATE: u32 = 30;
/// The length of a tick.
pub const TICK: Duration = Duration::from_nanos(1_000_000_000 / TICK_RATE as u64);

/// Names one body for as long as it exists.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BodyId(pub u64);

/// Everything that is replicated about a body, unquantised.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Pose {
    /// In metres.
    pub position: [f32; 3],
    /// A unit quaternion: x, y, z, w.
    pub rotation: [f32; 4],
    /// In metres a second.
    pub velocity: [f32; 3],
    /// Falls now and then on a ship.
    pub health: u8,
    /// 0 for a ship, 1 for a body at rest and 2 for a bullet.
    pub kind: u8,
}

/// Where motion is played out.
pub trait Stage {
    /// Moves a body, or adds it if it is new.
    fn set(&mut self, id: BodyId, pose: Pose);
    /// Takes a body away, if it is there.
    fn remove(&mut self, id: BodyId);
}
