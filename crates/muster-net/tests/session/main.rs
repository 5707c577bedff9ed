//! Whole sessions, through the public API. Each module is one kind of scenario.

mod admission;
mod bad_input;
mod ceilings;
mod defined;
mod delivery;
mod game;
mod inheriting;
mod joining;
mod leaving;
mod limits;
mod lobby;
mod messages;
mod migration;
mod operating;
mod parties;
mod partitions;
mod patches;
mod permission;
mod presence;
mod quick;
mod readme;
mod refusals;
mod reloading;
mod requests;
mod restarting;
mod rollback;
#[cfg(feature = "server")]
mod servers;
mod sockets;
mod table;
mod views;
