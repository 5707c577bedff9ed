//! Where the scene is seen from.

use macroquad::prelude::*;

use crate::rules::{Body, CONVERGENCE};

const NEAR: f32 = 1.0;
const FAR: f32 = 8000.0;
const USUAL_FIELD: f32 = 55_f32.to_radians();

/// A point of view. Like a ship, it looks along its own -Z.
#[derive(Clone, Copy, Debug)]
pub struct Eye {
    pub position: Vec3,
    pub rotation: Quat,
    /// From the bottom of the screen to the top, in radians.
    pub field: f32,
}

impl Default for Eye {
    fn default() -> Self {
        Self::looking(vec3(0.0, 120.0, 520.0), Vec3::ZERO)
    }
}

impl Eye {
    pub fn looking(from: Vec3, at: Vec3) -> Self {
        let rotation = Quat::from_mat4(&Mat4::look_at_rh(from, at, Vec3::Y)).inverse();
        Self {
            position: from,
            rotation,
            field: USUAL_FIELD,
        }
    }

    /// Trails a ship, lagging its turns so that the pilot sees it bank.
    pub fn chase(&mut self, body: &Body, radius: f32, dt: f32) {
        let cut = self.position.distance(body.position)
            > radius * 5.0 + body.velocity.length() * dt + 30.0;
        let catch_up = if cut { 1.0 } else { 1.0 - (-7.0 * dt).exp() };
        let seat = vec3(0.0, 1.3, 4.4) * radius;
        // It looks down just enough to put the place where the shots cross in the middle of the screen.
        let wanted = body.rotation * Quat::from_rotation_x(-seat.y / (CONVERGENCE + seat.z));
        self.rotation = self.rotation.slerp(wanted, catch_up).normalize();
        self.position = body.position + self.rotation * seat;
        self.field += (USUAL_FIELD + body.velocity.length() * 0.0011 - self.field) * catch_up;
    }

    pub fn to_local(self, point: Vec3) -> Vec3 {
        self.rotation.inverse() * (point - self.position)
    }

    /// How far in front a point is.
    pub fn depth(&self, point: Vec3) -> f32 {
        (point - self.position).dot(self.rotation * Vec3::NEG_Z)
    }

    /// The pixels that a metre covers at a depth of one metre, on a screen this high.
    pub fn focal_length(&self, height: f32) -> f32 {
        height / 2.0 / (self.field / 2.0).tan()
    }

    /// Where a point falls on a screen of `size`, unless it is behind.
    pub fn project(&self, point: Vec3, size: Vec2) -> Option<Vec2> {
        let local = self.to_local(point);
        (local.z < -NEAR)
            .then(|| size / 2.0 + vec2(local.x, -local.y) / -local.z * self.focal_length(size.y))
    }

    /// Whether any of a sphere may be on the screen.
    pub fn sees(&self, centre: Vec3, radius: f32) -> bool {
        let local = self.to_local(centre);
        let slope = (self.field / 2.0).tan() * vec2(screen_width() / screen_height(), 1.0);
        let limit = slope * -local.z + (slope + 1.0) * radius;
        local.z < radius && local.truncate().abs().cmple(limit).all()
    }

    pub(super) fn activate(&self) {
        set_camera(&Camera3D {
            position: self.position,
            target: self.position + self.rotation * Vec3::NEG_Z * 100.0,
            up: self.rotation * Vec3::Y,
            fovy: self.field,
            z_near: NEAR,
            z_far: FAR,
            ..Camera3D::default()
        });
    }
}
