//! The files that a game keeps: profiles, saves and recordings.

mod atomic_file;
#[cfg(not(target_family = "wasm"))]
mod autosave;
mod profile;
mod recording;
mod save;

#[cfg(not(target_family = "wasm"))]
pub use autosave::Autosave;
#[cfg(not(target_family = "wasm"))]
pub(crate) use autosave::Autosaver;
pub use profile::Profile;
pub(crate) use profile::{HeldSeat, HeldSeatFile};
pub use recording::playback::Playback;
#[cfg(not(target_family = "wasm"))]
pub(crate) use recording::writer::RecordingWriter;
pub use save::Save;
