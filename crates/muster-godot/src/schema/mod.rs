//! Turns what a project has set in the inspector into Muster's types, and Variants into their values.

mod catalog;
mod input;
mod node_type;
mod packet;
mod variant;

pub use catalog::{Catalog, Sources};
pub use input::{InputState, InputType};
pub use node_type::{NodeType, PropertySpec, SharedSpec};
pub use packet::Packet;

/// Something that a project must put right, in words that name the node and the property.
pub type Problem = String;
