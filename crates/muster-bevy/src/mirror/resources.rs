//! Copies one type of resource between Bevy's world and the session's one-per-world values.

use bevy_app::App;
use bevy_ecs::prelude::*;
use muster::Replicate;

use super::components::Shared;
use super::{Copying, Mirror, Pass, Values};
use crate::link::Link;
use crate::{NetEntities, SessionRole, ShareError};

pub(crate) fn register<R: Resource + Shared<R> + Replicate>(app: &mut App) {
    app.add_systems(Copying, (store::<R>, load::<R>).chain().in_set(Values));
}

fn store<R: Resource + Shared<R> + Replicate>(
    mut link: NonSendMut<Link>,
    (mirror, entities): (Res<Mirror>, Res<NetEntities>),
    resource: Option<ResMut<R>>,
    mut errors: MessageWriter<ShareError>,
) {
    let Some(mut host) = link.host().filter(|_| mirror.pass == Pass::Store) else {
        return;
    };
    let outcome = match resource {
        None => host.remove_value::<R>(),
        Some(mut resource) if resource.is_changed() || host.value::<R>().is_none() => {
            let (wire, names_unshared) = resource.to_wire(&entities);
            host.set_value(wire).map(|()| {
                if let Some(wire) = host.value::<R>().filter(|_| !names_unshared) {
                    *resource.bypass_change_detection() = R::from_wire(wire, &entities);
                }
            })
        }
        Some(_) => Ok(()),
    };
    errors.write_batch(outcome.err().map(|error| ShareError::logged(None, error)));
}

/// A resource that the host has never set is left as the game made it.
fn load<R: Resource + Shared<R> + Replicate>(
    mut link: NonSendMut<Link>,
    (mirror, entities): (Res<Mirror>, Res<NetEntities>),
    resource: Option<ResMut<R>>,
    mut held: Local<bool>,
    mut commands: Commands,
) {
    let wire = match (link.role, mirror.pass) {
        (SessionRole::Host, Pass::Load) => link.with_rules(|rules| rules.value::<R>()),
        (SessionRole::Guest, Pass::Draw) => (link.mirrored())
            .filter(|session| session.status() == muster::Status::Live)
            .map(|session| session.view().value::<R>()),
        _ => None,
    };
    let Some(wire) = wire else {
        return;
    };
    let was_held = std::mem::replace(&mut *held, wire.is_some());
    match (wire.map(|wire| R::from_wire(wire, &entities)), resource) {
        (Some(value), Some(mut resource)) => _ = resource.set_if_neq(value),
        (Some(value), None) => commands.insert_resource(value),
        (None, Some(_)) if was_held && link.role == SessionRole::Guest => {
            commands.remove_resource::<R>();
        }
        (None, _) => {}
    }
}
