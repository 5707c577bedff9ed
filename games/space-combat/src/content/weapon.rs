//! A weapon's file.

use serde::Deserialize;

use super::values::{Colour, between, positive, text, whole};

/// What a gun fires, and how often it can.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Weapon {
    /// The name that players see.
    #[serde(deserialize_with = "text::<24, _>")]
    pub title: String,
    /// The colour of its tracer, beam or exhaust.
    pub colour: Colour,
    /// The damage of one shot. A beam spreads it over its duration.
    #[serde(deserialize_with = "between::<1, 5000, _>")]
    pub damage: f32,
    /// The shots that each gun carries.
    #[serde(deserialize_with = "whole::<1, 9999, _>")]
    pub ammunition: u16,
    /// The seconds between shots.
    #[serde(deserialize_with = "positive::<60, _>")]
    pub rest: f32,
    /// The share of the gun's heat limit that one shot adds.
    #[serde(deserialize_with = "between::<0, 1, _>")]
    pub heat: f32,
    /// The seconds that the gun takes to cool from its limit.
    #[serde(deserialize_with = "positive::<60, _>")]
    pub cooling: f32,
    /// How far the gun swivels towards its target, in degrees.
    #[serde(default, deserialize_with = "between::<0, 12, _>")]
    pub gimbal: f32,
    /// What leaves the muzzle.
    pub shot: Shot,
}

/// What leaves a muzzle. Speeds are in metres a second, and times in seconds.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "lowercase")]
pub enum Shot {
    /// Flies straight until it hits or expires.
    Bullet {
        /// Its speed away from the ship that fired it.
        #[serde(deserialize_with = "between::<10, 750, _>")]
        speed: f32,
        /// How long it flies.
        #[serde(deserialize_with = "positive::<10, _>")]
        lifetime: f32,
    },
    /// Burns whatever its pilot sees in front of it.
    Beam {
        /// Its length in metres.
        #[serde(deserialize_with = "between::<10, 2000, _>")]
        range: f32,
        /// How long one shot burns.
        #[serde(deserialize_with = "positive::<5, _>")]
        duration: f32,
    },
    /// Chases the target that was locked when it was fired.
    Missile {
        /// Its cruising speed.
        #[serde(deserialize_with = "between::<10, 750, _>")]
        speed: f32,
        /// How long it flies.
        #[serde(deserialize_with = "positive::<20, _>")]
        lifetime: f32,
        /// How fast it turns, in degrees a second.
        #[serde(deserialize_with = "between::<0, 720, _>")]
        turn_rate: f32,
    },
}

impl Shot {
    /// How far it reaches, in metres.
    pub fn range(self) -> f32 {
        match self {
            Self::Bullet { speed, lifetime }
            | Self::Missile {
                speed, lifetime, ..
            } => speed * lifetime,
            Self::Beam { range, .. } => range,
        }
    }
}
