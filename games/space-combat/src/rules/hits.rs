//! What shots and ships run into. Only the host decides what harm that does.

use std::collections::BTreeMap;

use glam::Vec3;
use muster::{EntityId, HostWorld, PlayerId, View, World, WorldError};

use super::damage::Blow;
use super::flight::BOUNCE;
use super::guns::barrel;
use super::{Beam, Contact, Course, DT, Gun, Pilot, Projectile, contacts, ticks};
use crate::content::{Content, Shot, Sphere, WeaponKind};

/// How near a bullet or beam must pass to count as a hit, in metres.
const GRAZE: f32 = 1.5;
/// How near a missile must pass to explode, in metres.
const FUSE: f32 = 5.0;

/// A straight stretch that a shot covers.
#[derive(Clone, Copy, Debug)]
pub struct Ray {
    /// Where it starts.
    pub from: Vec3,
    /// A unit vector.
    pub direction: Vec3,
    /// In metres.
    pub length: f32,
}

impl Ray {
    /// Where it ends.
    pub fn end(&self) -> Vec3 {
        self.from + self.direction * self.length
    }

    /// How far along it `sphere` begins, if it gets there.
    pub fn meets(&self, sphere: Sphere) -> Option<f32> {
        let offset = sphere.at - self.from;
        let along = offset.dot(self.direction);
        let half_chord =
            (sphere.radius * sphere.radius - offset.length_squared() + along * along).sqrt();
        (along + half_chord >= 0.0 && along - half_chord <= self.length)
            .then(|| (along - half_chord).max(0.0))
    }

    /// Shortens the ray to the first rock or ship in its way, and gives the ship if it was one.
    pub fn stop_at_first<'a>(
        &mut self,
        content: &Content,
        ships: impl Iterator<Item = &'a Contact>,
        margin: f32,
    ) -> Option<EntityId> {
        let rocks = content.scenario.rocks.iter().map(|&rock| (rock, None));
        let ships = ships.map(|ship| {
            let radius = content.ship(ship.hull.kind).radius + margin;
            (
                Sphere {
                    at: ship.body.position,
                    radius,
                },
                Some(ship.id),
            )
        });
        let met = rocks
            .chain(ships)
            .filter_map(|(sphere, ship)| Some((self.meets(sphere)?, ship)));
        let (length, ship) = met.min_by(|a, b| a.0.total_cmp(&b.0))?;
        self.length = length;
        ship
    }
}

/// A lit beam at its full length, with the ship that it shines from and its weapon.
pub fn beam_ray(
    view: &View<'_>,
    content: &Content,
    beam: EntityId,
) -> Option<(Ray, Contact, WeaponKind)> {
    let gun = view.parent(beam)?;
    let ship = Contact::read(view, view.parent(gun)?)?;
    let mount = content
        .ship(ship.hull.kind)
        .guns
        .get(usize::from(view.get::<Gun>(gun)?.mount))?;
    let weapon = content.weapon(mount.weapon)?;
    let aim = view.get::<Beam>(beam)?.aim.direction(weapon.gimbal);
    let ray = Ray {
        from: ship.body.to_world(mount.at),
        direction: ship.body.rotation * barrel(mount, aim),
        length: weapon.shot.range(),
    };
    Some((ray, ship, mount.weapon))
}

/// The ships as each shooter saw them when they aimed, so that what a player sees hit, hits.
#[derive(Default)]
struct Targets(BTreeMap<Option<PlayerId>, Vec<Contact>>);

impl Targets {
    fn seen_by(&mut self, host: &HostWorld, player: Option<PlayerId>) -> &[Contact] {
        self.0.entry(player).or_insert_with(|| match player {
            Some(player) => contacts(&host.as_seen_by(player)),
            None => contacts(&host.view()),
        })
    }
}

/// Finds this tick's hits by beams and projectiles, and uses up the projectiles that hit.
pub(super) fn strike(host: &mut HostWorld, content: &Content) -> Vec<Blow> {
    let mut targets = Targets::default();
    let mut blows = Vec::new();
    for (id, _) in host.simulated::<Beam>() {
        blows.extend(burn(host, content, &mut targets, id));
    }
    for (id, (projectile, course)) in host.simulated::<(Projectile, Course)>() {
        let (Some(pilot), Some(weapon)) = (
            host.get::<Pilot>(projectile.pilot),
            content.weapon(projectile.weapon),
        ) else {
            host.despawn(id);
            continue;
        };
        // A missile steers by where its target is now, so that is where it must find it.
        let (viewer, margin) = match weapon.shot {
            Shot::Missile { .. } => (None, FUSE),
            _ => (host.owner(id), GRAZE),
        };
        let foes = targets.seen_by(host, viewer).iter();
        let foes = foes.filter(|ship| {
            ship.hull.pilot != Some(projectile.pilot) && ship.hull.is_foe_of(pilot.team)
        });
        let full_length = course.velocity.length() * DT;
        let mut ray = Ray {
            from: course.position,
            direction: course.velocity.normalize_or_zero(),
            length: full_length,
        };
        let victim = ray.stop_at_first(content, foes, margin);
        if victim.is_some() || ray.length < full_length {
            host.despawn(id);
        }
        blows.extend(victim.map(|victim| Blow {
            victim,
            damage: weapon.damage,
            pilot: Some(projectile.pilot),
            weapon: Some(projectile.weapon),
        }));
    }
    blows
}

fn burn(
    host: &HostWorld,
    content: &Content,
    targets: &mut Targets,
    beam: EntityId,
) -> Option<Blow> {
    let (mut ray, ship, kind) = beam_ray(&host.view(), content, beam)?;
    let weapon = content.weapon(kind)?;
    let Shot::Beam { duration, .. } = weapon.shot else {
        return None;
    };
    let foes = targets
        .seen_by(host, host.owner(beam))
        .iter()
        .filter(|other| ship.opposes(other));
    Some(Blow {
        victim: ray.stop_at_first(content, foes, GRAZE)?,
        damage: weapon.damage / ticks(duration) as f32,
        pilot: ship.hull.pilot,
        weapon: Some(kind),
    })
}

/// Bounces fighters off each other. Foes harm each other as they do; team-mates only bounce.
pub(super) fn collide_ships(world: &mut World, content: &Content) -> Result<Vec<Blow>, WorldError> {
    let mut ships = contacts(&world.view());
    ships.retain(|ship| ship.hull.pilot.is_some() && world.simulates(ship.id));
    let mut blows = Vec::new();
    for second in 1..ships.len() {
        let (earlier, later) = ships.split_at_mut(second);
        let b = &mut later[0];
        for a in earlier {
            let offset = b.body.position - a.body.position;
            let overlap = content.ship(a.hull.kind).radius + content.ship(b.hull.kind).radius
                - offset.length();
            if overlap <= 0.0 {
                continue;
            }
            let apart = offset.try_normalize().unwrap_or(Vec3::Y);
            let impact = (a.body.velocity - b.body.velocity).dot(apart).max(0.0) / 2.0;
            if a.opposes(b) {
                blows.extend(Blow::collision(a.id, impact, b.hull.pilot));
                blows.extend(Blow::collision(b.id, impact, a.hull.pilot));
            }
            for (ship, away) in [(a, -apart), (&mut *b, apart)] {
                ship.body.position += away * overlap / 2.0;
                ship.body.velocity += away * impact * (1.0 + BOUNCE);
                world.set(ship.id, ship.body)?;
            }
        }
    }
    Ok(blows)
}
