//! The replicated world: entities as short histories of quantised rows, and the rules' access to it.
//!
//! The *open tick* is the one that the rules are running. Their writes belong to it.

mod allocator;
pub(crate) mod archetype;
mod belongings;
pub(crate) mod blob;
pub(crate) mod bridged;
mod bundle;
pub(crate) mod changes;
pub(crate) mod component;
pub(crate) mod copy;
pub(crate) mod curve;
pub(crate) mod desync;
pub(crate) mod effect_notices;
pub(crate) mod effects;
mod error;
pub(crate) mod fog;
pub(crate) mod fractional_tick;
pub(crate) mod history;
mod holders;
mod host;
mod list;
mod load;
mod own_state;
pub(crate) mod pace;
pub(crate) mod participant;
mod predicted;
mod read;
pub(crate) mod relations;
pub(crate) mod rewind;
mod rewindable;
mod row_builder;
pub(crate) mod row_edit;
pub(crate) mod slot_set;
pub(crate) mod snapshot;
pub(crate) mod spawn;
mod state;
pub(crate) mod store;
pub(crate) mod tracker;
pub(crate) mod view;
pub(crate) mod viewer;
mod visibility;
pub(crate) mod write;

pub(crate) use allocator::EntityAllocator;
pub use belongings::Belongings;
pub use bundle::Bundle;
pub use error::WorldError;
pub use host::HostWorld;
pub use own_state::OwnState;
pub(crate) use participant::Participant;
pub(crate) use relations::MAX_DEPTH;
pub use rewindable::Rewindable;
pub use state::World;
pub(crate) use state::{Mode, Pass};
pub(crate) use store::{MAX_ENTITIES, VALUES};
pub use view::query::Query;
