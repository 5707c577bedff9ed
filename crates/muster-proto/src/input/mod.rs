//! A player's input, from the frames of its screen to the ticks of the host.
//!
//! Presses and sums travel as running totals, and each tick takes the difference. So any one packet
//! makes up for all that were lost before it, and nothing counts twice.

mod buffer;
mod frame;
mod inbox;
mod sampler;

pub(crate) use buffer::Buffer;
pub(crate) use frame::{Frame, REDUNDANCY, write_frames};
pub(crate) use inbox::Inbox;
pub(crate) use sampler::Sampler;

/// Presses and sums that wait are kept for at most this many ticks' worth.
const BACKLOG: i64 = 8;
