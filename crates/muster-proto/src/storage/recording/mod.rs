//! Recordings of sessions: writing them, playing them back, and summarising them.
//!
//! ```text
//! member -> recorder (entities, input, events) -> blocks -> sink
//! source -> block index -> cursor (the state at one tick) -> replay or summariser
//! ```

mod block;
mod block_index;
mod changes;
mod cursor;
mod event;
mod recorder;
mod replay;
mod rerun;
mod roster;
mod summariser;
mod summary;
mod traffic;
mod waste;

pub use block::MAGIC;
pub use block_index::RecordingSource;
pub use cursor::{Cursor, EntityValues};
pub(crate) use recorder::Recorder;
pub use recorder::RecordingSink;
pub use replay::Replay;
pub use summary::{
    ByteBreakdown, LinkHistory, LinkPoint, MessageTraffic, Milestone, PlayerSummary,
    RecordingSummary, TimelineEvent, TrafficPeriod,
};
pub use waste::{Waste, WasteKind};
