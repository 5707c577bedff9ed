//! When a gun fires, and what comes out.

use glam::Vec3;
use muster::{EntityId, TickNumber, View, World, WorldError};

use super::{
    Beam, Contact, Controls, Course, Gun, Magazine, Projectile, Selector, aim, parts, ticks,
};
use crate::content::{Content, GunMount, Shot, Weapon};

/// The distance at which the shots of a ship's guns cross, in metres.
pub const CONVERGENCE: f32 = 240.0;
/// The share of its cruising speed at which a missile leaves its rack.
const LAUNCH_SHARE: f32 = 0.4;

/// A projectile as it leaves the muzzle.
pub(super) type Launch = (Projectile, Course);

/// A gun with everything known about it. Only its owner and the host see its magazine.
#[derive(Clone, Copy, Debug)]
pub struct Armed<'a> {
    /// Its entity.
    pub id: EntityId,
    /// Where it sits.
    pub mount: GunMount,
    /// What it fires.
    pub weapon: &'a Weapon,
    /// Its ammunition, rest and heat.
    pub magazine: Magazine,
}

impl Armed<'_> {
    /// From 0, which is cold, to 1, which is the limit.
    pub fn heat(&self, now: TickNumber) -> f32 {
        (self.magazine.cold_at.since(now) as f32 / ticks(self.weapon.cooling) as f32).min(1.0)
    }

    /// Whether one more shot would pass the limit. Such a gun fires only as fast as it cools.
    pub fn is_overheated(&self, now: TickNumber) -> bool {
        self.magazine.cold_at.since(now) + self.heat_of_a_shot() > ticks(self.weapon.cooling)
    }

    fn heat_of_a_shot(&self) -> u64 {
        ticks(self.weapon.heat * self.weapon.cooling)
    }

    fn can_fire(&self, now: TickNumber) -> bool {
        self.magazine.rounds > 0 && now >= self.magazine.ready_at && !self.is_overheated(now)
    }
}

/// A ship's guns, in the order of their mounts.
pub fn armament<'a>(view: &View<'_>, content: &'a Content, ship: &Contact) -> Vec<Armed<'a>> {
    let mut guns = parts::<Gun>(view, ship.id);
    guns.sort_by_key(|(_, gun)| gun.mount);
    let arm = |(id, gun): (EntityId, Gun)| {
        let mount = *content
            .ship(ship.hull.kind)
            .guns
            .get(usize::from(gun.mount))?;
        Some(Armed {
            id,
            mount,
            weapon: content.weapon(mount.weapon)?,
            magazine: view.get(id)?,
        })
    };
    guns.into_iter().filter_map(arm).collect()
}

/// Switches groups, swivels beams and fires, as the controls ask. It gives back a bot's projectile,
/// which has no owner, so only the host can spawn it.
pub(super) fn operate(
    world: &mut World,
    content: &Content,
    id: EntityId,
    controls: &Controls,
) -> Result<Option<Launch>, WorldError> {
    let Some(ship) = Contact::read(&world.view(), id) else {
        return Ok(None);
    };
    if let Some(group) = controls
        .group
        .filter(|&group| group < content.ship(ship.hull.kind).groups())
    {
        world.set(id, Selector { group })?;
    }
    let mut guns = armament(&world.view(), content, &ship);
    for gun in &guns {
        for (beam, lit) in parts::<Beam>(&world.view(), gun.id) {
            world.set(
                beam,
                Beam {
                    aim: controls.aim,
                    ..lit
                },
            )?;
        }
    }
    let selected = world.get::<Selector>(id).unwrap_or_default().group;
    guns.retain(|gun| gun.mount.group == selected);
    let now = world.tick();
    let next = guns
        .iter()
        .filter(|gun| gun.can_fire(now))
        .min_by_key(|gun| gun.magazine.cold_at);
    let Some(firing) = next.filter(|_| controls.fire || controls.tap) else {
        return Ok(None);
    };

    // The guns of a group take turns, evenly spaced over one rest.
    let rest = ticks(firing.weapon.rest);
    for gun in &guns {
        let Magazine {
            rounds,
            ready_at,
            cold_at,
        } = gun.magazine;
        let magazine = if gun.id == firing.id {
            Magazine {
                rounds: rounds - 1,
                ready_at: now + rest,
                cold_at: cold_at.max(now) + gun.heat_of_a_shot(),
            }
        } else {
            Magazine {
                ready_at: ready_at.max(now + rest / guns.len() as u64),
                ..gun.magazine
            }
        };
        world.set(gun.id, magazine)?;
    }
    fire(world, &ship, firing, controls)
}

fn fire(
    world: &mut World,
    ship: &Contact,
    gun: &Armed<'_>,
    controls: &Controls,
) -> Result<Option<Launch>, WorldError> {
    let (now, shot) = (world.tick(), gun.weapon.shot);
    let (speed, lifetime) = match shot {
        Shot::Beam { duration, .. } => {
            let beam = Beam {
                expires: now + ticks(duration),
                aim: controls.aim,
            };
            return world.spawn_under(gun.id, beam).map(|_| None);
        }
        Shot::Bullet { speed, lifetime } => (speed, lifetime),
        Shot::Missile {
            speed, lifetime, ..
        } => (speed * LAUNCH_SHARE, lifetime),
    };
    let Some(pilot) = ship.hull.pilot else {
        return Ok(None);
    };
    let locked = |&target: &EntityId| {
        Contact::read(&world.view(), target).is_some_and(|target| {
            ship.opposes(&target) && aim::has_lock(&ship.body, &target.body, shot)
        })
    };
    let projectile = Projectile {
        weapon: gun.mount.weapon,
        pilot,
        expires: now + ticks(lifetime),
        target: controls.target.filter(locked),
    };
    let heading =
        ship.body.rotation * barrel(&gun.mount, controls.aim.direction(gun.weapon.gimbal));
    let course = Course {
        position: ship.body.to_world(gun.mount.at),
        velocity: ship.body.velocity + heading * speed,
    };
    match world.owner(ship.id) {
        Some(player) => world.spawn_for(player, (projectile, course)).map(|_| None),
        None => Ok(Some((projectile, course))),
    }
}

/// The direction of a gun's barrel in its ship's frame, when the ship aims along `aim`.
pub(super) fn barrel(mount: &GunMount, aim: Vec3) -> Vec3 {
    (aim * CONVERGENCE - mount.at).normalize_or_zero()
}
