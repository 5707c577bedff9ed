//! Plays the stored rollback match in WebAssembly. `check.mjs` calls it.

#![cfg(target_family = "wasm")]

#[path = "../archive/skirmish.rs"]
mod skirmish;

/// How many ticks run before a checksum differs from the recorded one, with the pull made this
/// many of its smallest steps stronger.
#[expect(unsafe_code, reason = "no other symbol has this name")]
#[unsafe(no_mangle)]
pub extern "C" fn ticks_alike(steps: u32) -> u32 {
    let pull = f32::from_bits(skirmish::PULL.to_bits() + steps);
    skirmish::ticks_alike(skirmish::MATCH, pull).unwrap_or(0)
}
