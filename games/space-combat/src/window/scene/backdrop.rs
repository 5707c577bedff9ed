//! The nebula, the stars, the sun and the planet.

use macroquad::prelude::*;

use super::noise::{clouds, ramp};
use super::paint::{Painter, texture};
use crate::content::{Planet, Sky};
use crate::dice::Dice;

const STARS: usize = 2600;
/// The radius of a planet's picture over that of the planet, which leaves room for its air.
const AIR: f32 = 1.08;

/// A picture's centre, and the half-widths to its right and top edges.
type Frame = [Vec3; 3];

pub(super) struct Backdrop {
    nebula: Vec<(Frame, Texture2D)>,
    stars: Vec<(Frame, Vec3)>,
    planet: Option<(Frame, Texture2D)>,
}

fn frame(centre: Vec3, half_width: f32) -> Frame {
    let right = centre.cross(Vec3::Y).try_normalize().unwrap_or(Vec3::X);
    [centre, right * half_width, right.cross(centre) * half_width]
}

impl Backdrop {
    pub fn new(sky: &Sky) -> Self {
        let mut dice = Dice::new(7);
        let nebula = [
            Vec3::X,
            Vec3::Y,
            Vec3::Z,
            Vec3::NEG_X,
            Vec3::NEG_Y,
            Vec3::NEG_Z,
        ]
        .map(|axis| {
            let frame @ [centre, right, up] = frame(axis, 1.0);
            let shade =
                |at: Vec2| nebula(sky, (centre + right * at.x + up * at.y).normalize()).extend(1.0);
            (frame, texture(256, shade))
        });
        let star = |_| {
            let brightness = dice.unit().powi(7);
            let tint = vec3(1.0, 0.82, 0.66).lerp(vec3(0.68, 0.82, 1.0), dice.unit());
            (
                frame(dice.direction(), 0.0026 + brightness * 0.004),
                tint * (0.45 + dice.unit() * 0.4 + brightness),
            )
        };
        Self {
            nebula: nebula.into(),
            stars: (0..STARS).map(star).collect(),
            planet: sky.planet.map(|planet| {
                let half_width = (planet.size.to_radians() / 2.0).tan() * AIR;
                let sun = frame(planet.towards, 1.0).map(|axis| axis.dot(sky.sun));
                let sun = vec3(sun[1], sun[2], -sun[0]);
                (
                    frame(planet.towards, half_width),
                    texture(640, |at| globe(&planet, sun, at * AIR)),
                )
            }),
        }
    }

    pub fn draw(&self, painter: &mut Painter, sky: &Sky) {
        for (frame, face) in &self.nebula {
            painter.far_away(Some(face), *frame, Vec4::ONE);
        }
        let ahead = painter.eye.rotation * Vec3::NEG_Z;
        for (frame, light) in self
            .stars
            .iter()
            .filter(|([centre, ..], _)| centre.dot(ahead) > 0.4)
        {
            painter.far_away(None, *frame, light.extend(0.0));
        }
        for (size, strength) in [(0.42, 0.45), (0.13, 1.0), (0.06, 1.0), (0.05, 1.0)] {
            painter.far_away(
                None,
                frame(sky.sun, size),
                (sky.sunlight.0 * strength).extend(0.0),
            );
        }
        if let Some((frame, picture)) = &self.planet {
            painter.far_away(Some(picture), *frame, Vec4::ONE);
        }
        painter.end_backdrop();
    }
}

fn nebula(sky: &Sky, direction: Vec3) -> Vec3 {
    let [first, second] = sky.nebula.map(|colour| colour.0);
    let swirl = clouds(direction * 1.9 + 11.0, 2);
    let gas = clouds(direction * 2.6 + swirl * 1.6, 5);
    let dust = clouds(direction * 5.0 - swirl * 2.0 + 31.0, 3);
    let band = 1.0
        - ramp(
            0.0,
            0.85,
            (direction.dot(vec3(0.36, 0.9, 0.24)) + (swirl - 0.5) * 0.7).abs(),
        );
    let density =
        ramp(0.3, 0.85, gas) * (0.22 + 0.78 * band) * (1.0 - 0.7 * ramp(0.48, 0.72, dust));
    let hue = first.lerp(second, ramp(0.38, 0.66, swirl));
    vec3(0.008, 0.011, 0.026)
        + first * 0.07
        + hue * density * 1.05
        + (hue + 0.5) * density.powi(3) * 0.4
}

/// The planet's colour and cover at a point of its picture, where its disc has radius 1.
fn globe(planet: &Planet, sun: Vec3, at: Vec2) -> Vec4 {
    let [light, dark] = planet.colours.map(|colour| colour.0);
    let radius = at.length();
    let normal = at
        .extend((1.0 - radius * radius).max(0.0).sqrt())
        .normalize();
    let day = ramp(-0.18, 0.75, normal.dot(sun));
    let air = light.lerp(vec3(0.6, 0.8, 1.0), 0.45) * (0.06 + ramp(-0.4, 0.6, normal.dot(sun)));
    let halo = (air * (1.0 - ramp(0.97, AIR, radius)).powi(3) * 0.7).extend(0.0);
    if radius > 1.004 {
        return halo;
    }
    let latitude = normal.dot(vec3(0.33, 0.92, 0.2)) + (clouds(normal * 4.0, 4) - 0.5) * 0.13;
    let surface = dark.lerp(
        light,
        ramp(0.28, 0.7, clouds(vec3(latitude * 7.0, 0.5, 0.5), 4)),
    );
    let ground = surface * (0.035 + day * 0.9) + air * (1.0 - normal.z).powi(3) * 0.65;
    ground.extend(1.0).lerp(halo, ramp(0.996, 1.004, radius))
}
