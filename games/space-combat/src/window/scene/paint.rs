//! Turns lit meshes and glowing sprites into a few draw calls.

use macroquad::miniquad::{BlendFactor, BlendState, BlendValue, Equation};
use macroquad::prelude::*;

use super::camera::Eye;
use super::noise::ramp;
use crate::content::{self, Paint, Sky};

/// Stays under macroquad's default size for a draw call.
const MAX_INDICES: usize = 4800;
/// Sprites nearer than this are cut off, in metres.
const NEAREST: f32 = 3.0;

/// miniquad tests depth only while it also writes it. So each sprite is flattened to the depth of
/// the point in its `normal`, and sprites are drawn far to near: solids hide them, but they never
/// hide each other.
const VERTEX: &str = "#version 100
attribute vec3 position; attribute vec2 texcoord; attribute vec4 color0; attribute vec4 normal;
uniform mat4 Model; uniform mat4 Projection;
varying mediump vec2 uv; varying lowp vec4 colour;
void main() {
    gl_Position = Projection * Model * vec4(position, 1.0);
    if (normal.w > 0.5) {
        vec4 anchor = Projection * Model * normal;
        gl_Position.z = anchor.z / anchor.w * gl_Position.w;
    }
    uv = texcoord;
    colour = color0 / 255.0;
}";

const FRAGMENT: &str = "#version 100
varying mediump vec2 uv; varying lowp vec4 colour; uniform sampler2D Texture;
void main() { gl_FragColor = colour * texture2D(Texture, uv); }";

/// Colours are premultiplied, so one with no alpha adds light.
fn material(depth: bool) -> Result<Material, macroquad::Error> {
    let over = BlendState::new(
        Equation::Add,
        BlendFactor::One,
        BlendFactor::OneMinusValue(BlendValue::SourceAlpha),
    );
    let pipeline_params = PipelineParams {
        depth_test: Comparison::LessOrEqual,
        depth_write: depth,
        color_blend: Some(over),
        color_write: (true, true, true, false),
        ..PipelineParams::default()
    };
    load_material(
        ShaderSource::Glsl {
            vertex: VERTEX,
            fragment: FRAGMENT,
        },
        MaterialParams {
            pipeline_params,
            ..MaterialParams::default()
        },
    )
}

/// A square texture whose pixels come from `shade`, given positions from -1 to 1 edge to edge.
pub(super) fn texture(size: u16, mut shade: impl FnMut(Vec2) -> Vec4) -> Texture2D {
    let along = |pixel: u16| f32::from(pixel) / f32::from(size - 1) * 2.0 - 1.0;
    let pixels = (0..size).flat_map(|y| (0..size).map(move |x| vec2(along(x), along(y))));
    let bytes: Vec<u8> = pixels.flat_map(|at| bytes(shade(at))).collect();
    Texture2D::from_rgba8(size, size, &bytes)
}

fn bytes(colour: Vec4) -> [u8; 4] {
    (colour * 255.0).to_array().map(|channel| channel as u8)
}

/// Where a mesh is drawn, and in what colours.
#[derive(Clone, Copy, Debug)]
pub(super) struct Placed {
    pub position: Vec3,
    pub rotation: Quat,
    pub scale: f32,
    pub livery: Vec3,
    /// From 0 for rock to 1 for metal.
    pub gloss: f32,
}

/// One end of a glowing streak.
#[derive(Clone, Copy, Debug)]
pub(super) struct Spot {
    pub at: Vec3,
    pub radius: f32,
    pub light: Vec3,
}

impl Spot {
    pub fn new(at: Vec3, radius: f32, light: Vec3) -> Self {
        Self { at, radius, light }
    }

    fn towards(self, other: Self, share: f32) -> Self {
        let radius = self.radius + (other.radius - self.radius) * share;
        Self::new(
            self.at.lerp(other.at, share),
            radius,
            self.light.lerp(other.light, share),
        )
    }
}

struct Sprite {
    depth: f32,
    corners: [Vertex; 4],
}

/// What draws a frame's 3D. It holds no content, so one serves the menu and every match.
pub struct Painter {
    backdrop: Material,
    sprite: Material,
    halo: Texture2D,
    batch: Mesh,
    sprites: Vec<Sprite>,
    pub(super) eye: Eye,
}

impl Painter {
    pub fn new() -> Result<Self, macroquad::Error> {
        let halo = texture(64, |at| {
            let fade = (1.0 - at.length()).max(0.0);
            Vec3::splat(fade * fade * (0.55 + 0.45 * ramp(0.5, 0.9, fade))).extend(0.0)
        });
        Ok(Self {
            backdrop: material(false)?,
            sprite: material(true)?,
            halo,
            batch: Mesh {
                vertices: Vec::new(),
                indices: Vec::new(),
                texture: None,
            },
            sprites: Vec::new(),
            eye: Eye::default(),
        })
    }

    /// Starts a frame. The backdrop comes first, then solids and glows in any order, then `finish`.
    pub(super) fn begin(&mut self, eye: Eye) {
        self.eye = eye;
        eye.activate();
        gl_use_material(&self.backdrop);
    }

    /// A picture infinitely far away, centred on a direction. With no texture it is a glow.
    pub(super) fn far_away(
        &mut self,
        texture: Option<&Texture2D>,
        [centre, right, up]: [Vec3; 3],
        tint: Vec4,
    ) {
        let texture = texture.unwrap_or(&self.halo);
        if self.batch.texture.as_ref() != Some(texture) {
            let texture = Some(texture.clone());
            self.flush();
            self.batch.texture = texture;
        }
        // The outer pixels' centres lie on the edges, so the faces of the sky meet without a seam.
        let inset = 1.0 - 1.0 / self.batch.texture.as_ref().map_or(1.0, Texture2D::width);
        let corners = [
            vec2(-1.0, -1.0),
            vec2(1.0, -1.0),
            vec2(1.0, 1.0),
            vec2(-1.0, 1.0),
        ]
        .map(|at| Vertex {
            position: self.eye.position + (centre + right * at.x + up * at.y) * 1000.0,
            uv: at * inset / 2.0 + 0.5,
            color: bytes(tint),
            normal: Vec4::ZERO,
        });
        self.push(&corners, &[0, 1, 2, 0, 2, 3]);
    }

    pub(super) fn end_backdrop(&mut self) {
        self.flush();
        self.batch.texture = None;
        gl_use_default_material();
    }

    /// Lights each face by the sun, by the nebula, at its rim, and from over the viewer's shoulder so
    /// that nothing is a silhouette.
    pub(super) fn solid(&mut self, mesh: &content::Mesh, placed: Placed, sky: &Sky) {
        let to_model = placed.rotation.inverse();
        let eye = to_model * (self.eye.position - placed.position) / placed.scale;
        let (sun, above) = (to_model * sky.sun, to_model * Vec3::Y);
        let fill =
            to_model * (self.eye.rotation * vec3(-0.6, 0.6, 0.5) - sky.sun * 0.3).normalize();
        let to_world = Affine3A::from_scale_rotation_translation(
            Vec3::splat(placed.scale),
            placed.rotation,
            placed.position,
        );
        let [cool, warm] = sky.nebula.map(|colour| colour.0);
        let haze = ramp(150.0, 2000.0, self.eye.position.distance(placed.position)) * 0.8;
        for face in mesh
            .faces
            .iter()
            .filter(|face| face.normal.dot(eye - face.corners[0]) > 0.0)
        {
            let paint = match face.paint {
                Paint::Team => placed.livery,
                Paint::Fixed(colour) => colour.0,
            };
            let view = (eye - face.corners[0]).normalize_or_zero();
            let facing = face.normal.dot(view);
            let direct = face.normal.dot(sun).max(0.0);
            let sheen = face
                .normal
                .dot((view + sun).normalize_or_zero())
                .max(0.0)
                .powi(18)
                * placed.gloss;
            let ambient = warm.lerp(cool, face.normal.dot(above) * 0.5 + 0.5) * 0.2
                + 0.05
                + (cool + 0.45) * face.normal.dot(fill).max(0.0) * (0.45 + 0.15 * placed.gloss);
            let lit = paint * (ambient + sky.sunlight.0 * direct * 0.9)
                + sky.sunlight.0 * sheen * 0.4
                + cool * (1.0 - facing).powi(3) * 0.22;
            let colour = if face.glow {
                paint
            } else {
                lit.lerp((cool + warm) * 0.07, haze)
            };
            let corners = face.corners.map(|corner| Vertex {
                position: to_world.transform_point3(corner),
                uv: Vec2::ZERO,
                color: bytes(colour.extend(1.0)),
                normal: Vec4::ZERO,
            });
            self.push(&corners, &[0, 1, 2]);
        }
    }

    /// A round glow.
    pub(super) fn glow(&mut self, spot: Spot) {
        let [right, up] = [Vec3::X, Vec3::Y].map(|axis| self.eye.rotation * axis * spot.radius);
        let corner = |x: f32, y: f32| (spot.at + right * x + up * y, vec2(x, y), spot.light);
        let nearer = spot.at + self.eye.rotation * Vec3::Z * spot.radius * 0.3;
        self.sprite(
            nearer,
            [
                corner(-1.0, -1.0),
                corner(1.0, -1.0),
                corner(1.0, 1.0),
                corner(-1.0, 1.0),
            ],
        );
    }

    /// A glowing line with round ends.
    pub(super) fn streak(&mut self, from: Spot, to: Spot) {
        self.line(from, to, true);
    }

    /// A glowing line with open ends, for joining to others.
    pub(super) fn ribbon(&mut self, from: Spot, to: Spot) {
        self.line(from, to, false);
    }

    fn line(&mut self, a: Spot, b: Spot, capped: bool) {
        let (depth_a, depth_b) = (self.eye.depth(a.at), self.eye.depth(b.at));
        let limit = NEAREST + 0.1;
        let cut = (limit - depth_a) / (depth_b - depth_a);
        let (a, b) = match (depth_a < limit, depth_b < limit) {
            (true, true) => return,
            (true, false) => (a.towards(b, cut), b),
            (false, true) => (a, a.towards(b, cut)),
            (false, false) => (a, b),
        };
        let side = (b.at - a.at)
            .cross(a.at - self.eye.position)
            .try_normalize()
            .unwrap_or(self.eye.rotation * Vec3::X);
        let corner = |spot: Spot, x: f32, y: f32| {
            let along = (spot.at - self.eye.position)
                .cross(side)
                .normalize_or_zero();
            (
                spot.at + (side * x + along * y) * spot.radius,
                vec2(x, y),
                spot.light,
            )
        };
        let quad = |(a, y_a), (b, y_b)| {
            [
                corner(a, -1.0, y_a),
                corner(a, 1.0, y_a),
                corner(b, 1.0, y_b),
                corner(b, -1.0, y_b),
            ]
        };
        let quads = [
            quad((a, 0.0), (b, 0.0)),
            quad((a, -1.0), (a, 0.0)),
            quad((b, 0.0), (b, 1.0)),
        ];
        for corners in quads.into_iter().take(if capped { 3 } else { 1 }) {
            self.sprite(a.at.lerp(b.at, 0.5), corners);
        }
    }

    fn sprite(&mut self, anchor: Vec3, corners: [(Vec3, Vec2, Vec3); 4]) {
        let depth = self.eye.depth(anchor);
        if depth >= NEAREST {
            let corners = corners.map(|(position, at, light)| Vertex {
                position,
                uv: at / 2.0 + 0.5,
                color: bytes(light.extend(0.0)),
                normal: anchor.extend(1.0),
            });
            self.sprites.push(Sprite { depth, corners });
        }
    }

    /// Draws the glows, and hands the screen back to 2D.
    pub(super) fn finish(&mut self) {
        self.flush();
        gl_use_material(&self.sprite);
        self.batch.texture = Some(self.halo.clone());
        let mut sprites = std::mem::take(&mut self.sprites);
        sprites.sort_unstable_by(|a, b| b.depth.total_cmp(&a.depth));
        for sprite in sprites.drain(..) {
            self.push(&sprite.corners, &[0, 1, 2, 0, 2, 3]);
        }
        self.sprites = sprites;
        self.flush();
        gl_use_default_material();
        set_default_camera();
    }

    fn push(&mut self, vertices: &[Vertex], indices: &[u16]) {
        if self.batch.indices.len() + indices.len() > MAX_INDICES {
            self.flush();
        }
        let first = self.batch.vertices.len() as u16;
        self.batch.vertices.extend_from_slice(vertices);
        self.batch
            .indices
            .extend(indices.iter().map(|index| first + index));
    }

    fn flush(&mut self) {
        if !self.batch.indices.is_empty() {
            draw_mesh(&self.batch);
            self.batch.vertices.clear();
            self.batch.indices.clear();
        }
    }
}
