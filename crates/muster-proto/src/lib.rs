//! The Muster protocol, with no socket, clock or source of randomness.
//!
//! Games depend on `muster-net`, which re-exports the stable part of this crate. Everything else
//! here serves Muster's own crates and may change in any version.

#![forbid(unsafe_code)]

pub mod connection;
pub mod ids;
pub mod join_code;
pub mod link;
pub mod listing;
pub mod time;
pub mod wire;
