//! Explosions, sparks and trails, worked out from how the view changes. No message announces them,
//! so a recording shows them as a live match does.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::f32::consts::TAU;

use macroquad::prelude::*;
use muster::{EntityId, TickNumber, View};

use super::craft::visible;
use super::paint::{Painter, Spot};
use crate::content::{Content, Shot};
use crate::dice::Dice;
use crate::rules::{Beam, Contact, Course, Obituary, Projectile, beam_ray, ticks};
use crate::window::ui::theme;

const FIRE: Vec3 = vec3(1.0, 0.5, 0.16);
const SHIELD: Vec3 = vec3(0.3, 0.65, 1.0);
const TRAIL_SECONDS: f32 = 1.3;
const TRAIL_STEP: f32 = 0.06;

/// Something that would make a sound.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cue {
    Bullet,
    Beam,
    Missile,
    Hit,
    Explosion,
}

#[derive(Clone, Copy)]
enum Form {
    Puff,
    Spark,
    /// A shock wave about this axis.
    Ring(Vec3),
}

#[derive(Clone, Copy)]
struct Particle {
    form: Form,
    at: Vec3,
    velocity: Vec3,
    radius: f32,
    light: Vec3,
    age: f32,
    lifetime: f32,
}

struct Trail {
    /// Places and their ages, newest first.
    points: VecDeque<(Vec3, f32)>,
    head: Option<Vec3>,
    light: Vec3,
}

pub(super) struct Effects {
    particles: Vec<Particle>,
    trails: BTreeMap<EntityId, Trail>,
    last_hit: BTreeMap<EntityId, TickNumber>,
    /// The shots and deaths that have had their effect.
    shown: BTreeSet<EntityId>,
    dice: Dice,
    pub cues: Vec<(Cue, Vec3)>,
}

impl Effects {
    pub fn new() -> Self {
        Self {
            particles: Vec::new(),
            trails: BTreeMap::new(),
            last_hit: BTreeMap::new(),
            shown: BTreeSet::new(),
            dice: Dice::new(1),
            cues: Vec::new(),
        }
    }

    pub fn observe(&mut self, view: &View<'_>, content: &Content, ships: &[Contact], dt: f32) {
        self.age(dt);
        self.cues.clear();
        self.shown.retain(|&id| view.contains(id));
        self.last_hit.retain(|&id, _| view.contains(id));
        for contact in ships {
            let ship = content.ship(contact.hull.kind);
            if contact.hull.pilot.is_some() {
                let tail = contact.body.to_world(Vec3::Z * ship.radius * 0.9);
                self.extend_trail(
                    contact.id,
                    tail,
                    theme::livery(contact.hull.team, contact.hull.pilot) * 0.5,
                );
            }
            let hit_at = contact.health.hit_at;
            if self
                .last_hit
                .insert(contact.id, hit_at)
                .is_some_and(|before| before < hit_at)
            {
                self.hit(contact, ship.radius);
            }
            if contact.health.hull < ship.hull * 0.4 && self.dice.unit() < dt * 25.0 {
                let at = contact.body.position + self.dice.in_ball() * ship.radius * 0.6;
                self.emit(
                    Form::Puff,
                    at,
                    contact.body.velocity * 0.7,
                    ship.radius * 0.35,
                    FIRE * 0.6,
                    0.5,
                );
            }
        }
        for (id, (projectile, course)) in view.iter::<(Projectile, Course)>() {
            let Some(weapon) = content.weapon(projectile.weapon) else {
                continue;
            };
            let missile = matches!(weapon.shot, Shot::Missile { .. });
            if missile {
                self.extend_trail(id, course.position, weapon.colour.0 * 0.8);
            }
            if self.shown.insert(id) {
                self.cues.push((
                    if missile { Cue::Missile } else { Cue::Bullet },
                    course.position,
                ));
            }
        }
        for (id, _) in view.iter::<Beam>() {
            if self.shown.insert(id) {
                self.cues
                    .extend(beam_ray(view, content, id).map(|(ray, ..)| (Cue::Beam, ray.from)));
            }
        }
        for (id, death) in view.iter::<Obituary>() {
            if self.shown.insert(id) && view.tick().since(death.at) < ticks(1.0) {
                self.explode(death.position, content.ship(death.ship).radius);
            }
        }
    }

    fn age(&mut self, dt: f32) {
        self.particles.retain_mut(|particle| {
            particle.age += dt;
            particle.at += particle.velocity * dt;
            particle.velocity *= (-1.2 * dt).exp();
            particle.age < particle.lifetime
        });
        self.trails.retain(|_, trail| {
            trail.head = None;
            trail.points.iter_mut().for_each(|(_, age)| *age += dt);
            trail.points.retain(|&(_, age)| age < TRAIL_SECONDS);
            !trail.points.is_empty()
        });
    }

    fn extend_trail(&mut self, id: EntityId, at: Vec3, light: Vec3) {
        let trail = self.trails.entry(id).or_insert(Trail {
            points: VecDeque::new(),
            head: None,
            light,
        });
        trail.head = Some(at);
        if trail
            .points
            .front()
            .is_none_or(|&(_, age)| age >= TRAIL_STEP)
        {
            trail.points.push_front((at, 0.0));
        }
    }

    fn emit(
        &mut self,
        form: Form,
        at: Vec3,
        velocity: Vec3,
        radius: f32,
        light: Vec3,
        lifetime: f32,
    ) {
        self.particles.push(Particle {
            form,
            at,
            velocity,
            radius,
            light,
            age: 0.0,
            lifetime,
        });
    }

    fn hit(&mut self, ship: &Contact, radius: f32) {
        let shielded = ship.health.shield_when_hit > 0.0;
        let light = if shielded { SHIELD } else { FIRE };
        let at = ship.body.position + self.dice.direction() * radius * 0.7;
        self.emit(
            Form::Puff,
            at,
            ship.body.velocity,
            radius.min(12.0) * 1.1,
            light * 0.7,
            0.2,
        );
        for _ in 0..if shielded { 3 } else { 7 } {
            let velocity = ship.body.velocity + self.dice.direction() * 45.0;
            self.emit(Form::Spark, at, velocity, 0.45, light + 0.3, 0.4);
        }
        self.cues.push((Cue::Hit, at));
    }

    fn explode(&mut self, at: Vec3, radius: f32) {
        let slow = (radius / 7.0).sqrt();
        self.emit(
            Form::Puff,
            at,
            Vec3::ZERO,
            radius * 8.0,
            vec3(1.0, 0.92, 0.8),
            0.35 * slow,
        );
        let axis = self.dice.direction();
        self.emit(
            Form::Ring(axis),
            at,
            Vec3::ZERO,
            radius * 7.0,
            vec3(0.55, 0.75, 1.0),
            0.9 * slow,
        );
        // Each jet of fire is a row of puffs: large, hot and slow at its root, small and red at its tip.
        for _ in 0..12 {
            let jet = self.dice.direction() * radius * self.dice.between(3.0, 7.5) / slow;
            for along in [0.15, 0.4, 0.6, 0.8, 1.0] {
                let velocity = jet * along + self.dice.in_ball() * radius * 0.5 / slow;
                let light = vec3(0.7, 0.45, 0.18).lerp(vec3(0.95, 0.27, 0.07), along);
                let lifetime = self.dice.between(0.9, 1.7) * slow;
                self.emit(
                    Form::Puff,
                    at,
                    velocity,
                    radius * (2.2 - 1.5 * along),
                    light,
                    lifetime,
                );
            }
        }
        for _ in 0..46 {
            let velocity = self.dice.direction() * radius * self.dice.between(4.0, 16.0) / slow;
            let lifetime = self.dice.between(0.7, 2.0);
            self.emit(
                Form::Spark,
                at,
                velocity,
                0.7 * slow,
                vec3(1.0, 0.8, 0.45),
                lifetime * slow,
            );
        }
        self.cues.push((Cue::Explosion, at));
    }

    pub fn draw(&self, painter: &mut Painter) {
        for &Particle {
            form,
            at,
            velocity,
            radius,
            light,
            age,
            lifetime,
        } in &self.particles
        {
            let left = 1.0 - age / lifetime;
            let light = light * left;
            match form {
                Form::Puff => {
                    painter.glow(Spot::new(at, radius * (1.0 - 0.55 * left * left), light))
                }
                Form::Spark => {
                    let radius = visible(painter, at, radius * 1.6) * 0.7;
                    painter.streak(
                        Spot::new(at, radius, light),
                        Spot::new(at - velocity * 0.07, radius * 0.6, light * 0.3),
                    );
                }
                Form::Ring(axis) => {
                    let spoke = axis.any_orthonormal_vector() * radius * (1.0 - left.powi(3));
                    let point = |step: u8| {
                        let rim =
                            at + Quat::from_axis_angle(axis, f32::from(step) * TAU / 40.0) * spoke;
                        Spot::new(rim, radius * 0.035, light * left)
                    };
                    (0..40).for_each(|step| painter.ribbon(point(step), point(step + 1)));
                }
            }
        }
        for trail in self.trails.values() {
            let eye = painter.eye.position;
            let spot = |(at, age): (Vec3, f32)| {
                let distance = eye.distance(at);
                let clear_of_the_eye = ((distance - 22.0) / 50.0).clamp(0.0, 1.0);
                Spot::new(
                    at,
                    (distance * 0.003).max(0.9),
                    trail.light * (1.0 - age / TRAIL_SECONDS) * clear_of_the_eye,
                )
            };
            let spots = trail
                .head
                .map(|at| (at, 0.0))
                .into_iter()
                .chain(trail.points.iter().copied())
                .map(spot);
            for (from, to) in spots.clone().zip(spots.skip(1)) {
                painter.ribbon(from, to);
            }
        }
    }
}
