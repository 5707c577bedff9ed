//! Headless Bevy apps that play together on the simulated network.

#[path = "../../examples/dots.rs"]
#[expect(dead_code, reason = "the example's `main` opens real sockets")]
mod dots;
mod lobby;
mod messages;
mod migration;
mod partial;
mod party;
mod prediction;
mod replication;
mod rollback;
