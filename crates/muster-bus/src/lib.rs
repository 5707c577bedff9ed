//! A multiplayer lobby with no host, for handhelds on a shared I2C wire.

#![no_std]
