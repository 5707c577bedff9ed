//! Transports, on real loopback sockets.

#![cfg(not(target_family = "wasm"))]

mod conditioner;
mod end;
mod quic;
mod strangers;
