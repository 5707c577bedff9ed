//! A player's input: sampled on its machine, sent redundantly, buffered on the host, and
//! relayed from there to the guests who predict that player's entities.
//!
//! Presses and sums travel as running totals, and each tick takes the difference. So any one packet
//! makes up for all that were lost before it, and nothing counts twice.

mod buffer;
mod frame;
mod guess;
mod receiver;
mod relay;
mod remote;
mod sampler;

pub(crate) use buffer::InputBuffer;
pub(crate) use frame::{
    Counting, InputFrame, InputLanes, MAX_FRAMES, REDUNDANCY, fits_a_packet, write_frames,
};
pub(crate) use guess::extrapolate;
pub(crate) use receiver::InputReceiver;
pub(crate) use relay::InputRelay;
pub(crate) use remote::RemoteInput;
pub(crate) use sampler::{InputSampler, Screen};

/// Presses and sums that wait are kept for at most this many ticks' worth.
pub(crate) const BACKLOG: i64 = 8;
