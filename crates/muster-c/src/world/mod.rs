//! The world: reading it in batches, and changing it.

mod read;
mod write;

pub use read::*;
pub use write::*;
