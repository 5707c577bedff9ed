//! The lobby and its real driver, on the simulated cable.

mod bad_input;
mod cable_faults;
mod events;
mod hardware;
mod joining;
mod late_joining;
mod merging;
mod rig;
mod simple_lobby;
mod timing;
