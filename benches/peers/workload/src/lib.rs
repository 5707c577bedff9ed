//! The driver that measures a library on the workloads of `muster-motion`.

mod driver;
mod truth;
pub mod voxel;

pub use driver::{Peer, main};
pub use muster_motion::{
    BlockEdit, POSITION_BITS, ROTATION_BITS, State, TICK, TICK_RATE, VELOCITY_BITS,
};
pub use truth::Change;

/// Splits the low bits of `value` into `N` little-endian bytes.
pub fn to_bytes<const N: usize>(value: u64) -> [u8; N] {
    std::array::from_fn(|i| (value >> (8 * i)) as u8)
}

/// The inverse of [`to_bytes`].
pub fn from_bytes(bytes: &[u8]) -> u64 {
    bytes.iter().rfold(0, |v, &byte| v << 8 | u64::from(byte))
}
