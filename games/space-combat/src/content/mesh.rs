//! Turns a model's solids into triangles.

use std::f32::consts::TAU;

use glam::{Affine3A, Vec3};

use super::model::{Shape, Solid};
use super::values::{Coordinates, Paint};

/// A model's triangles.
#[derive(Clone, Debug, Default)]
pub struct Mesh {
    /// In no particular order.
    pub faces: Vec<Face>,
}

/// One flat triangle.
#[derive(Clone, Copy, Debug)]
pub struct Face {
    /// Its corners.
    pub corners: [Vec3; 3],
    /// The unit vector out of the solid.
    pub normal: Vec3,
    /// Its colour.
    pub paint: Paint,
    /// Whether it shines by itself.
    pub glow: bool,
}

impl Mesh {
    pub(super) fn add(&mut self, other: &Mesh, placement: Affine3A) {
        self.faces.extend(other.faces.iter().map(|face| {
            Face {
                corners: face
                    .corners
                    .map(|corner| placement.transform_point3(corner)),
                normal: placement.transform_vector3(face.normal).normalize_or_zero(),
                ..*face
            }
        }));
    }

    pub(super) fn of_solid(solid: &Solid) -> Self {
        let mut builder = Builder {
            solid,
            mesh: Mesh::default(),
        };
        match &solid.shape {
            Shape::Tube { sides, sections } => builder.closed(&tube(*sides, sections)),
            Shape::Plate { thickness, outline } => builder.closed(&plate(*thickness, outline)),
            &Shape::Ring {
                sides,
                radius,
                thickness,
                length,
            } => {
                builder.skin(&ring(sides, radius, thickness / 2.0, length / 2.0));
            }
        }
        builder.mesh
    }
}

/// A closed convex curve around a solid.
type Outline = Vec<Vec3>;

fn tube(sides: u16, sections: &[Coordinates<4>]) -> Vec<Outline> {
    let section = |&Coordinates([back, width, height, up]): &Coordinates<4>| {
        let corner = |side| {
            let (sin, cos) = ((f32::from(side) + 0.5) * TAU / f32::from(sides)).sin_cos();
            Vec3::new(sin * width, up + cos * height, back)
        };
        (0..sides).map(corner).collect()
    };
    sections.iter().map(section).collect()
}

/// The faces are inset, which bevels the edge so that it catches the light.
fn plate(thickness: f32, outline: &[Coordinates<3>]) -> Vec<Outline> {
    let edge: Outline = outline.iter().map(|point| Vec3::from(point.0)).collect();
    let middle = centre(&edge);
    let area: Vec3 = edge
        .windows(2)
        .map(|pair| (pair[0] - middle).cross(pair[1] - middle))
        .sum();
    let lift = area.normalize_or_zero() * thickness / 2.0;
    let face = |lift: Vec3| {
        edge.iter()
            .map(|point| point.lerp(middle, 0.14) + lift)
            .collect()
    };
    vec![face(lift), edge.clone(), face(-lift)]
}

fn ring(sides: u16, radius: f32, width: f32, length: f32) -> Vec<Outline> {
    let profile = [
        (1.0, 0.6),
        (0.4, 1.0),
        (-1.0, 0.8),
        (-1.0, -0.8),
        (0.4, -1.0),
        (1.0, -0.6),
    ];
    let section = |side| {
        let (sin, cos) = (f32::from(side) * TAU / f32::from(sides)).sin_cos();
        let corner = |(out, back): (f32, f32)| {
            Vec3::new(sin, cos, 0.0) * (radius + out * width) + Vec3::Z * back * length
        };
        profile.map(corner).to_vec()
    };
    (0..=sides).map(section).collect()
}

fn centre(outline: &[Vec3]) -> Vec3 {
    outline.iter().sum::<Vec3>() / outline.len() as f32
}

struct Builder<'a> {
    solid: &'a Solid,
    mesh: Mesh,
}

impl Builder<'_> {
    fn skin(&mut self, outlines: &[Outline]) {
        for pair in outlines.windows(2) {
            let (near, far) = (&pair[0], &pair[1]);
            let inside = (centre(near) + centre(far)) / 2.0;
            for this in 0..near.len() {
                let next = (this + 1) % near.len();
                self.triangle([near[this], near[next], far[next]], inside);
                self.triangle([near[this], far[next], far[this]], inside);
            }
        }
    }

    fn closed(&mut self, outlines: &[Outline]) {
        self.skin(outlines);
        let [first, .., last] = outlines else { return };
        let inside = (centre(first) + centre(last)) / 2.0;
        for end in [first, last] {
            for pair in end[1..].windows(2) {
                self.triangle([end[0], pair[0], pair[1]], inside);
            }
        }
    }

    fn triangle(&mut self, corners: [Vec3; 3], inside: Vec3) {
        let [a, b, c] = corners;
        let Some(normal) = (b - a).cross(c - a).try_normalize() else {
            return;
        };
        self.mesh.faces.push(Face {
            corners,
            normal: if normal.dot(centre(&corners) - inside) < 0.0 {
                -normal
            } else {
                normal
            },
            paint: self.solid.colour,
            glow: self.solid.glow,
        });
    }
}
