//! Gives waiting pilots their ships.

use glam::{Mat3, Quat, Vec3};
use muster::{EntityId, Host, HostWorld, PlayerId, WorldError};

use super::{
    Body, Contact, Controller, Controls, Drive, Gun, Health, Hull, Magazine, Pilot, Respawn,
    Selector, Spin, Thruster, contacts,
};
use crate::content::{Content, ShipKind, SpawnPoint};
use crate::dice::Dice;

/// A spawn point this far from every foe is as safe as any, in metres.
const SAFE_DISTANCE: f32 = 450.0;
/// A spawn point with a ship this near is in use, in metres.
const BERTH: f32 = 30.0;

pub(super) fn respawn(host: &mut Host<'_>, content: &Content) -> Result<(), WorldError> {
    for (id, (pilot, due)) in host.simulated::<(Pilot, Respawn)>() {
        let player = match pilot.controller {
            Controller::Player(player) => Some(player),
            Controller::Bot => None,
        };
        let away = player
            .and_then(|player| host.roster().get(player))
            .is_some_and(|player| player.is_away());
        if host.tick() < due.at || away {
            continue;
        }
        let wish = player.and_then(|player| host.input::<Controls>(player).next_ship);
        let mut dice = Dice::new(host.tick().0).with(id.to_bits());
        let ships = contacts(&host.view());
        let Some(point) = choose_point(content, &pilot, wish, &ships, &mut dice) else {
            continue;
        };
        let hull = Hull {
            kind: point.ship,
            pilot: Some(id),
            team: pilot.team,
            launched: host.tick(),
        };
        let position = point.at
            + if in_use(point, &ships) {
                dice.direction() * BERTH
            } else {
                Vec3::ZERO
            };
        build(host, content, hull, position, player)?;
        host.remove::<Respawn>(id)?;
    }
    Ok(())
}

fn in_use(point: &SpawnPoint, ships: &[Contact]) -> bool {
    ships
        .iter()
        .any(|ship| ship.body.position.distance(point.at) < BERTH)
}

/// Best is a point with the ship that the pilot wishes for, then a free one, then a safe one.
fn choose_point<'a>(
    content: &'a Content,
    pilot: &Pilot,
    wish: Option<ShipKind>,
    ships: &[Contact],
    dice: &mut Dice,
) -> Option<&'a SpawnPoint> {
    let points = content
        .scenario
        .spawns
        .iter()
        .filter(|point| point.admits(pilot.team));
    let rated = points.map(|point| {
        let foes = ships.iter().filter(|ship| ship.hull.is_foe_of(pilot.team));
        let room = foes
            .map(|foe| foe.body.position.distance(point.at))
            .fold(SAFE_DISTANCE, f32::min);
        let safety = (room * dice.between(0.8, 1.0)) as u32;
        (
            (Some(point.ship) == wish, !in_use(point, ships), safety),
            point,
        )
    });
    rated
        .max_by_key(|&(rating, _)| rating)
        .map(|(_, point)| point)
}

/// Spawns a hull that faces the middle of the arena, with its guns and thrusters.
pub(super) fn build(
    host: &mut HostWorld,
    content: &Content,
    hull: Hull,
    position: Vec3,
    owner: Option<PlayerId>,
) -> Result<EntityId, WorldError> {
    let ship = content.ship(hull.kind);
    let back = position.try_normalize().unwrap_or(Vec3::Z);
    let right = Vec3::Y.cross(back).try_normalize().unwrap_or(Vec3::X);
    let rotation = Quat::from_mat3(&Mat3::from_cols(right, back.cross(right), back));
    let bundle = (
        hull,
        Body {
            position,
            velocity: Vec3::ZERO,
            rotation,
        },
        Health {
            hull: ship.hull,
            shield_when_hit: ship.shield,
            ..Health::default()
        },
        Drive::default(),
        Spin::default(),
        Selector::default(),
    );
    let id = match owner {
        Some(player) => host.spawn_for(player, bundle)?,
        None => host.spawn(bundle)?,
    };
    for (mount, _) in (0..).zip(&ship.thrusters) {
        host.spawn_under(id, Thruster { mount })?;
    }
    for (mount, gun) in (0..).zip(&ship.guns) {
        let rounds = content
            .weapon(gun.weapon)
            .map_or(0, |weapon| weapon.ammunition);
        host.spawn_under(
            id,
            (
                Gun { mount },
                Magazine {
                    rounds,
                    ..Magazine::default()
                },
            ),
        )?;
    }
    Ok(id)
}
