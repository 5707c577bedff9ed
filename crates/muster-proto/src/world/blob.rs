//! The part of a component that has no fixed size: its strings, collections and long arrays.

use std::sync::Arc;

use super::archetype::Part;
use crate::base::ids::TickNumber;
use crate::base::rope::Rope;

#[derive(Clone, Debug, Default)]
pub(crate) struct Blob {
    pub bits: Rope,
    /// On the host, the tick at which the bits last changed. On a guest, the tick at which the host
    /// sent them.
    pub changed: TickNumber,
    /// On the host, the tick at which it was added or may have gained viewers. A guest whose row is
    /// older may not have any version of it.
    pub renewed: TickNumber,
}

impl Blob {
    pub fn new(bits: Rope, now: TickNumber) -> Self {
        Self {
            bits,
            changed: now,
            renewed: now,
        }
    }
}

/// A row's blobs. Rows share them until one changes.
pub(crate) type Blobs = Option<Arc<[Blob]>>;

/// A row's `blobs`, with other bits for that of `part`.
pub(super) fn with_bits(blobs: &Blobs, part: &Part, bits: Rope, now: TickNumber) -> Blobs {
    let mut blobs = blobs.clone()?;
    let blob = &mut Arc::make_mut(&mut blobs)[part.blob?.0];
    (blob.bits, blob.changed) = (bits, now);
    Some(blobs)
}
