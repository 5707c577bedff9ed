//! Saves and recordings, through the public API, on the simulated network.

mod game;
mod saves;
mod versions;
