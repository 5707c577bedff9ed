//! Saves and recordings, through the public API, on the simulated network.

mod autosaves;
mod changes;
mod formats;
mod game;
mod playback;
mod recording;
mod rollback;
mod saves;
mod skirmish;
mod versions;
