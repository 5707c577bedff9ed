//! A model's file: simple solids, and other models used as parts.

use glam::{Affine3A, EulerRot, Quat, Vec3};
use serde::Deserialize;
use toml::Spanned;

use super::AssetName;
use super::values::{Coordinates, Paint, list, point, positive, whole};

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ModelFile {
    #[serde(default, deserialize_with = "list::<0, 128, _, _>")]
    pub solids: Vec<Solid>,
    #[serde(default, deserialize_with = "list::<0, 64, _, _>")]
    pub parts: Vec<Part>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Solid {
    pub shape: Shape,
    pub colour: Paint,
    #[serde(default)]
    pub glow: bool,
    #[serde(default, deserialize_with = "point")]
    at: Vec3,
    #[serde(default, deserialize_with = "point")]
    rotate: Vec3,
    #[serde(default)]
    mirror: bool,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "lowercase")]
pub(super) enum Shape {
    /// A skin over cross-sections from nose to tail, each `[back, half width, half height, up]`.
    Tube {
        #[serde(deserialize_with = "whole::<3, 32, _>")]
        sides: u16,
        #[serde(deserialize_with = "list::<2, 32, _, _>")]
        sections: Vec<Coordinates<4>>,
    },
    /// A flat convex outline, thickened.
    Plate {
        #[serde(deserialize_with = "positive::<100, _>")]
        thickness: f32,
        #[serde(deserialize_with = "list::<3, 32, _, _>")]
        outline: Vec<Coordinates<3>>,
    },
    /// A ring about the fore-and-aft axis.
    Ring {
        #[serde(deserialize_with = "whole::<3, 64, _>")]
        sides: u16,
        #[serde(deserialize_with = "positive::<500, _>")]
        radius: f32,
        #[serde(deserialize_with = "positive::<100, _>")]
        thickness: f32,
        #[serde(deserialize_with = "positive::<100, _>")]
        length: f32,
    },
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Part {
    pub model: Spanned<AssetName>,
    #[serde(default, deserialize_with = "point")]
    at: Vec3,
    #[serde(default, deserialize_with = "point")]
    rotate: Vec3,
    #[serde(default = "full_size", deserialize_with = "positive::<100, _>")]
    scale: f32,
    #[serde(default)]
    mirror: bool,
}

fn full_size() -> f32 {
    1.0
}

impl Solid {
    pub fn placements(&self) -> impl Iterator<Item = Affine3A> {
        placements(self.at, self.rotate, 1.0, self.mirror)
    }
}

impl Part {
    pub fn placements(&self) -> impl Iterator<Item = Affine3A> {
        placements(self.at, self.rotate, self.scale, self.mirror)
    }
}

fn placements(at: Vec3, degrees: Vec3, scale: f32, mirror: bool) -> impl Iterator<Item = Affine3A> {
    let [x, y, z] = degrees.to_array().map(f32::to_radians);
    let rotation = Quat::from_euler(EulerRot::ZYX, z, y, x);
    let placed = Affine3A::from_scale_rotation_translation(Vec3::splat(scale), rotation, at);
    let twin = mirror.then(|| Affine3A::from_scale(Vec3::new(-1.0, 1.0, 1.0)) * placed);
    [placed].into_iter().chain(twin)
}
