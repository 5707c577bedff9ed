//! A ship's file, and the ship type that it resolves to.

use glam::Vec3;
use serde::Deserialize;
use toml::Spanned;

use super::values::{between, list, point, text, whole};
use super::{AssetName, Mesh, WeaponKind};

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ShipFile {
    #[serde(deserialize_with = "text::<24, _>")]
    title: String,
    #[serde(deserialize_with = "text::<80, _>")]
    description: String,
    pub model: Spanned<AssetName>,
    #[serde(deserialize_with = "between::<1, 200, _>")]
    radius: f32,
    #[serde(deserialize_with = "between::<1, 30000, _>")]
    hull: f32,
    #[serde(default, deserialize_with = "between::<0, 30000, _>")]
    shield: f32,
    #[serde(default, deserialize_with = "between::<0, 1000, _>")]
    recharge: f32,
    #[serde(default, deserialize_with = "between::<0, 240, _>")]
    top_speed: f32,
    #[serde(default, deserialize_with = "between::<0, 360, _>")]
    turn_rate: f32,
    #[serde(default, deserialize_with = "list::<0, 8, _, _>")]
    pub guns: Vec<GunEntry>,
    #[serde(default, deserialize_with = "list::<0, 16, _, _>")]
    thrusters: Vec<ThrusterEntry>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct GunEntry {
    pub weapon: Spanned<AssetName>,
    #[serde(deserialize_with = "point")]
    at: Vec3,
    #[serde(deserialize_with = "whole::<1, 4, _>")]
    group: u16,
    #[serde(default)]
    mirror: bool,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct ThrusterEntry {
    #[serde(deserialize_with = "point")]
    at: Vec3,
    pushes: Push,
    #[serde(deserialize_with = "between::<1, 300, _>")]
    acceleration: f32,
    #[serde(default)]
    mirror: bool,
}

/// The way that a thruster pushes its ship. Its flame points the other way.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Push {
    Forward,
    Back,
    Left,
    Right,
    Up,
    Down,
}

impl Push {
    /// The push as a unit vector in the ship's frame.
    pub fn direction(self) -> Vec3 {
        match self {
            Self::Forward => Vec3::NEG_Z,
            Self::Back => Vec3::Z,
            Self::Left => Vec3::NEG_X,
            Self::Right => Vec3::X,
            Self::Up => Vec3::Y,
            Self::Down => Vec3::NEG_Y,
        }
    }

    fn mirrored(self) -> Self {
        match self {
            Self::Left => Self::Right,
            Self::Right => Self::Left,
            other => other,
        }
    }
}

/// A type of fighter or station.
#[derive(Debug)]
pub struct Ship {
    /// The name that players see.
    pub title: String,
    /// A line about what it is good at.
    pub description: String,
    /// What it looks like.
    pub mesh: Mesh,
    /// The sphere that shots and collisions hit, in metres.
    pub radius: f32,
    /// The damage that destroys it once its shield is down.
    pub hull: f32,
    /// The damage that its full shield absorbs.
    pub shield: f32,
    /// The shield that it regains each second while nothing hits it.
    pub recharge: f32,
    /// In metres a second.
    pub top_speed: f32,
    /// In radians a second.
    pub turn_rate: f32,
    /// Its guns, mirrored ones included.
    pub guns: Vec<GunMount>,
    /// Its thrusters, mirrored ones included.
    pub thrusters: Vec<ThrusterMount>,
}

/// Where a gun sits on a hull.
#[derive(Clone, Copy, Debug)]
pub struct GunMount {
    /// What it fires.
    pub weapon: WeaponKind,
    /// Its muzzle, in the ship's frame.
    pub at: Vec3,
    /// The group that it fires with, counted from 0 without gaps.
    pub group: u8,
}

/// Where a thruster sits on a hull.
#[derive(Clone, Copy, Debug)]
pub struct ThrusterMount {
    /// Its nozzle, in the ship's frame.
    pub at: Vec3,
    /// The way that it pushes.
    pub pushes: Push,
    /// What it adds at full burn, in metres a second squared.
    pub acceleration: f32,
}

impl Ship {
    /// How many groups of guns the pilot switches between.
    pub fn groups(&self) -> u8 {
        self.guns.iter().map(|gun| gun.group + 1).max().unwrap_or(0)
    }
}

impl ShipFile {
    pub(super) fn resolve(&self, mesh: Mesh, weapon: impl Fn(&AssetName) -> WeaponKind) -> Ship {
        let flip = Vec3::new(-1.0, 1.0, 1.0);
        let in_use = |group: &u16| self.guns.iter().any(|gun| gun.group == *group);
        let guns = self.guns.iter().flat_map(|entry| {
            let group = (1..entry.group).filter(in_use).count() as u8;
            let gun = GunMount {
                weapon: weapon(entry.weapon.get_ref()),
                at: entry.at,
                group,
            };
            [
                Some(gun),
                entry.mirror.then_some(GunMount {
                    at: gun.at * flip,
                    ..gun
                }),
            ]
        });
        let thrusters = self.thrusters.iter().flat_map(|entry| {
            let &ThrusterEntry {
                at,
                pushes,
                acceleration,
                mirror,
            } = entry;
            let twin = ThrusterMount {
                at: at * flip,
                pushes: pushes.mirrored(),
                acceleration,
            };
            [
                Some(ThrusterMount {
                    at,
                    pushes,
                    acceleration,
                }),
                mirror.then_some(twin),
            ]
        });
        Ship {
            title: self.title.clone(),
            description: self.description.clone(),
            mesh,
            radius: self.radius,
            hull: self.hull,
            shield: self.shield,
            recharge: self.recharge,
            top_speed: self.top_speed,
            turn_rate: self.turn_rate.to_radians(),
            guns: guns.flatten().collect(),
            thrusters: thrusters.flatten().collect(),
        }
    }
}
