//! Prediction and motion, through the public API. Each module is one kind of scenario.

mod clocks;
mod effects;
mod game;
mod input;
mod motion;
mod pace;
mod reading;
mod replays;
mod sets;
mod track;
