//! Types that a program defines while it runs, and values of them.

mod check;
mod definition;
mod field;
mod values;

pub use definition::{Definition, DefinitionError, Dynamic, type_of, with_default};
pub use field::{Field, Kind};
