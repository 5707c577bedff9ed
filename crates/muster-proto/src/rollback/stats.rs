//! What a rollback game reports about itself.

use crate::base::ids::TickNumber;

/// How a member of a [rollback](crate::Protocol::rollback) game is doing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct RollbackStats {
    /// The last tick that will not be run again. `Session::latest` shows its world.
    pub confirmed: TickNumber,
    /// A checksum of that world, which is the same on every platform.
    pub checksum: u64,
    /// How many ticks after it is given each player's input takes effect.
    pub input_delay: u32,
    /// How many of the ticks that it has run rest on a guess at another machine's input.
    pub depth: u32,
    /// How often it has gone back.
    pub rollbacks: u64,
    /// The ticks that it has run again.
    pub replayed_ticks: u64,
    /// The time for which it has stood still and waited for input, in ticks.
    pub stalled_ticks: u64,
    /// How many confirmed inputs were made up for players who were there.
    pub substitutes: u64,
}
