//! Recording a session to a file, and playing the file back.

mod playback;
#[cfg(not(target_family = "wasm"))]
mod writer;

pub use playback::Playback;
#[cfg(not(target_family = "wasm"))]
pub(crate) use writer::Writer;
