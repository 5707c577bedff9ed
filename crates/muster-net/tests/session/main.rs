//! Whole sessions, through the public API. Each module is one kind of scenario.

mod bad_input;
mod delivery;
mod game;
mod inheriting;
mod joining;
mod leaving;
mod limits;
mod lobby;
mod messages;
mod migration;
mod partitions;
mod permission;
mod presence;
mod quick;
mod readme;
mod refusals;
mod reloading;
mod requests;
mod restarting;
mod sockets;
mod table;
mod views;
