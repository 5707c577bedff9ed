//! The system's random numbers, which are fit for making keys.

#![cfg(any(
    not(target_family = "wasm"),
    feature = "directory",
    feature = "iroh",
    feature = "webtransport"
))]

#[cfg(not(target_family = "wasm"))]
pub fn try_fill(bytes: &mut [u8]) -> Result<(), &'static str> {
    use ring::rand::{SecureRandom, SystemRandom};

    (SystemRandom::new().fill(bytes)).map_err(|_| "the system has no source of randomness")
}

pub fn fill(bytes: &mut [u8]) {
    #[cfg(not(target_family = "wasm"))]
    try_fill(bytes).unwrap();
    // A browser gives at most 64 KiB in one call.
    #[cfg(target_family = "wasm")]
    (bytes.chunks_mut(1 << 16)).for_each(super::browser::get_random_values);
}

#[cfg(any(not(target_family = "wasm"), feature = "directory", feature = "iroh"))]
pub fn bytes<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    fill(&mut bytes);
    bytes
}
