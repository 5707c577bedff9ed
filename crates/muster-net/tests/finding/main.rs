//! Finding a game and signing in: discovery on loopback, invite codes and profiles.

#![cfg(not(target_family = "wasm"))]

mod invite;
mod lan;
mod profile;
