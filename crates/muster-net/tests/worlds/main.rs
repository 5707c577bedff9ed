//! Big worlds that are edited, through the public API. Each module is one kind of scenario.

mod costs;
mod edits;
mod fog;
mod in_place;
mod redrawing;

#[allow(dead_code, reason = "the tests of prediction use more of it")]
#[path = "../prediction/game.rs"]
mod game;
#[allow(dead_code, reason = "the tests of prediction use more of it")]
#[path = "../prediction/track.rs"]
mod track;
