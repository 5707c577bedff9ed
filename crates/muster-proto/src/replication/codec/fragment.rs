//! What replication sends in fragments: a creation or a component that is too large for a packet.
//!
//! ```text
//! transfer = number(stream) number(tick) (0 signed(slot) creation | 1 part)
//! ```

use super::header::StreamId;
use crate::base::ids::{Slot, TickNumber};
use crate::base::rope::MAX_ROPE_BITS;
use crate::schema::protocol::{Component, ComponentId, Registry};
use crate::session::links::fragment::{self, FRAGMENT_BYTES, Reassembler};

/// Names what is sent in fragments.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Transfer {
    pub stream: StreamId,
    pub tick: TickNumber,
    pub slot: Slot,
    /// The one component that it carries, unless it is a creation.
    pub part: Option<ComponentId>,
}

pub(crate) type Fragmenter = fragment::Fragmenter<Transfer>;

/// A guest's end, which skips a transfer that is larger than any entity of the protocol can be.
pub(crate) fn reassembler(registry: &Registry) -> Reassembler {
    // Twice what a blob or a lane can take, which leaves room for all that frames them.
    let most = |it: &Component| {
        let blob = usize::from(it.layout.has_blob) * 2 * (MAX_ROPE_BITS / 8);
        blob + 16 * (it.smooth.lanes.max(it.exact.lanes) + 1)
    };
    let sizes = registry.components.iter().map(most);
    Reassembler::new(sizes.fold(FRAGMENT_BYTES, usize::saturating_add))
}
