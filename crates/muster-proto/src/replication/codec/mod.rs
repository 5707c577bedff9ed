//! The wire format of replication. Each file holds one part's writer beside its reader.
//!
//! ```text
//! payload   = header creations changes removals
//! creations = 0 | 1 count:10 (signed(slot - previous - 1) creation)*
//! changes   = number(count) [number(order) gap* change*]
//! removals  = (1 signed(slot - previous - 1) despawned:1)* 0
//! ```
//!
//! In each section the previous slot starts as -1. A *lane* is one quantised number of a row, and a
//! *blob* is a component's strings and collections. docs/protocol.md is the specification.

pub(super) mod blob;
pub(super) mod change;
pub(super) mod codebook;
pub(super) mod creation;
mod curve;
pub(super) mod digest;
pub(super) mod extrapolate;
mod field;
pub(super) mod fragment;
pub(super) mod header;
pub(super) mod large_part;
pub(super) mod metered;
mod prefix_code;
mod residual;
pub(super) mod slots;
pub(super) mod trailer;

/// The width of a packet's count of creations.
pub(super) const CREATION_COUNT_BITS: u32 = 10;
/// The most bits of one creation or change in a packet. It leaves room for the largest headers.
pub(super) const MAX_ENTITY_BITS: usize = 4800;
