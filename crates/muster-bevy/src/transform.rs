//! How `Transform` travels.

use bevy_math::{Quat, Vec3};
use bevy_transform::components::Transform;
use muster::Replicate;

/// A `Transform` as it is shared by default. Name it to place entities for interest:
/// `Interest::by::<NetTransform>(|at| at.translation.into())`.
#[derive(Replicate, Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct NetTransform {
    /// Within ±65,536 on each axis, in steps of 1/1,024.
    #[net(range = -65536.0..65536.0, step = 1.0 / 1024.0)]
    pub translation: Vec3,
    /// To about a hundredth of a degree.
    #[net(bits = 15)]
    pub rotation: Quat,
    /// Lossless.
    pub scale: Vec3,
}

impl From<Transform> for NetTransform {
    #[inline]
    fn from(transform: Transform) -> Self {
        Self {
            translation: transform.translation,
            rotation: transform.rotation,
            scale: transform.scale,
        }
    }
}

impl From<NetTransform> for Transform {
    #[inline]
    fn from(shared: NetTransform) -> Self {
        Self {
            translation: shared.translation,
            rotation: shared.rotation,
            scale: shared.scale,
        }
    }
}
