//! The session's links, and the part of each that it lends to synchronisation.

mod datagram_queue;
pub(crate) mod fragment;
mod sync_link;
mod table;

pub use datagram_queue::Inbound;
pub use sync_link::{PayloadReader, SyncLink};
pub use table::{FlushTotals, Links};
