//! Fuzz targets for Muster's parsers. Each module has `run`, which takes one input, and `seeds`,
//! which makes inputs from real sessions, so that they follow every change of a format.

pub mod announcement;
pub mod bus;
mod game;
pub mod invite;
pub mod profile;
pub mod recording;
pub mod save;
mod sections;
mod session;

use std::fs;
use std::path::Path;

pub use session::{guest, handshake, host, rollback};

/// Writes a target's seeds where `cargo fuzz` reads its corpus.
pub fn sow(target: &str, seeds: Vec<Vec<u8>>) {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let corpus = root.join("corpus").join(target);
    fs::create_dir_all(&corpus).unwrap();
    for (index, seed) in seeds.into_iter().enumerate() {
        fs::write(corpus.join(format!("seed-{index}")), seed).unwrap();
    }
}
