//! What a controller asks of its ship, whether it is a local player, a remote one or a bot.

use glam::{Vec2, Vec3};
use muster::{EntityId, Replicate};

use crate::content::ShipKind;

/// One tick's orders. The default, which an absent player gives, brings the ship to rest.
#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Controls {
    /// Right, up and back.
    pub thrust: [i8; 3],
    /// Nose up, nose left and roll left.
    pub steer: [i8; 3],
    /// Flight assist is off: nothing counters the ship's drift.
    pub drift: bool,
    /// Strafe mode: steering slides the ship and does not turn it.
    pub strafe: bool,
    /// The trigger is held.
    pub fire: bool,
    /// The trigger was pulled, however briefly.
    #[net(press)]
    pub tap: bool,
    /// The group of guns to switch to.
    pub group: Option<u8>,
    /// Where the guns swivel to.
    pub aim: Aim,
    /// What a missile should chase.
    pub target: Option<EntityId>,
    /// The type that the pilot would like their next ship to be.
    pub next_ship: Option<ShipKind>,
}

impl Controls {
    /// Three axes from -1 to 1, as `thrust` and `steer` hold them.
    pub fn axes(value: Vec3) -> [i8; 3] {
        value
            .to_array()
            .map(|axis| (axis.clamp(-1.0, 1.0) * 127.0).round() as i8)
    }

    /// The thrust and the steering, from -1 to 1, once strafe mode has had its say.
    pub(super) fn demands(&self) -> (Vec3, Vec3) {
        let unit = |axes: [i8; 3]| Vec3::from(axes.map(|axis| f32::from(axis) / 127.0));
        let (mut thrust, mut steer) = (unit(self.thrust), unit(self.steer));
        if self.strafe {
            thrust += Vec3::new(-steer.y, steer.x, 0.0);
            steer *= Vec3::Z;
        }
        (
            thrust.clamp(Vec3::NEG_ONE, Vec3::ONE),
            steer.clamp(Vec3::NEG_ONE, Vec3::ONE),
        )
    }
}

/// An offset from a ship's nose, right and up, in tenths of a degree.
#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Aim([i8; 2]);

impl Aim {
    const STEP: f32 = 0.1_f32.to_radians();

    /// The aim at a point in the ship's frame, if guns with `gimbal` degrees of swivel reach it.
    pub fn at(point: Vec3, gimbal: f32) -> Option<Self> {
        let slope = point.truncate() / -point.z;
        (point.z < 0.0 && slope.length() <= gimbal.to_radians()).then(|| {
            Self(
                (slope / Self::STEP)
                    .round()
                    .to_array()
                    .map(|steps| steps as i8),
            )
        })
    }

    /// The direction in the ship's frame, held within `gimbal` degrees whatever a guest asked for.
    pub fn direction(self, gimbal: f32) -> Vec3 {
        let slope = Vec2::from(self.0.map(f32::from)) * Self::STEP;
        slope
            .clamp_length_max(gimbal.to_radians())
            .extend(-1.0)
            .normalize()
    }
}
