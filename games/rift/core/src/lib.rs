//! Rift, a first-person deathmatch for up to four handhelds with 128 x 64 one-bit screens.
//!
//! A front end calls three methods of [`Rift`] each frame: `step` with the buttons, `sync` with
//! the session, and `draw`. Only `sync` needs the session, so only it holds up the bus.

#![no_std]
#![cfg_attr(target_arch = "avr", feature(asm_experimental_arch))]

mod bot;
mod buttons;
mod draw;
mod flash;
mod game;
mod math;
mod maze;
mod play;
mod ray;
mod rules;
mod view;

pub use bot::{Bot, face, walk};
pub use buttons::Buttons;
pub use draw::Screen;
pub use game::Rift;
pub use math::Point;
pub use rules::{Arena, Event, PLAYERS, Pose, Record, Rules};

/// A handheld's session, on any bus.
pub type Link<B> = muster_bus::Session<Rules, B, PLAYERS>;
