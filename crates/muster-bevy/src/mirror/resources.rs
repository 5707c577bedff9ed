//! Copies one type of resource between Bevy's world and the session's one-per-world values.

use bevy_app::App;
use bevy_ecs::prelude::*;
use muster::Replicate;

use super::components::Shared;
use super::merge::{Merge, Merged};
use super::{Copying, Mirror, Pass, Values};
use crate::link::Link;
use crate::{NetEntities, SessionRole, ShareError};

/// How the resource `R` takes a `W`.
#[derive(Resource)]
struct Merging<R: 'static, W: 'static>(Merge<R, W>);

pub(crate) fn register<R: Resource + Shared<W>, W: Replicate>(app: &mut App, merge: Merge<R, W>) {
    let systems = (store::<R, W>, load::<R, W>).chain();
    (app.insert_resource(Merging(merge))).add_systems(Copying, systems.in_set(Values));
}

fn store<R: Resource + Shared<W>, W: Replicate>(
    mut link: NonSendMut<Link>,
    (mirror, entities, merging): (Res<Mirror>, Res<NetEntities>, Res<Merging<R, W>>),
    resource: Option<ResMut<R>>,
    mut was_there: Local<bool>,
    mut errors: MessageWriter<ShareError>,
) {
    // Bevy's world is then ahead of the host's, so only what the game has just done is an edit.
    let is_ahead = link.is_between_shared_ticks();
    let is_new = std::mem::replace(&mut *was_there, resource.is_some()) != resource.is_some();
    let Some(mut host) = link.host().filter(|_| mirror.pass == Pass::Store) else {
        return;
    };
    let outcome = match resource {
        None if is_ahead && !is_new => Ok(()),
        None => host.remove_value::<W>(),
        Some(mut resource) if resource.is_changed() || !is_ahead && host.value::<W>().is_none() => {
            let (wire, names_unshared) = resource.to_wire(&entities);
            host.set_value(wire).map(|()| {
                if let Some(wire) = host.value::<W>().filter(|_| !names_unshared)
                    && let Merged::Intact(value) = merging.0.merge(&resource, wire, &entities)
                {
                    *resource.bypass_change_detection() = value;
                }
            })
        }
        Some(_) => Ok(()),
    };
    errors.write_batch(outcome.err().map(|error| ShareError::logged(None, error)));
}

/// A resource that the host has never set is left as the game made it.
fn load<R: Resource + Shared<W>, W: Replicate>(
    mut link: NonSendMut<Link>,
    (mirror, entities, merging): (Res<Mirror>, Res<NetEntities>, Res<Merging<R, W>>),
    resource: Option<ResMut<R>>,
    mut held: Local<bool>,
    mut commands: Commands,
) {
    let wire = match mirror.pass {
        Pass::Load if !link.predicts() => link.with_simulated(|view| view.value::<W>()),
        Pass::Draw if link.predicts() => (link.mirrored())
            .filter(|session| session.status() == muster::Status::Live)
            .map(|session| session.view().value::<W>()),
        _ => None,
    };
    let Some(wire) = wire else {
        return;
    };
    let was_held = std::mem::replace(&mut *held, wire.is_some());
    match (wire, resource) {
        (Some(wire), Some(mut resource)) => {
            let (Merged::Intact(value) | Merged::Rebuilt(value)) =
                merging.0.merge(&resource, wire, &entities);
            resource.set_if_neq(value);
        }
        (Some(wire), None) => commands.insert_resource(R::from_wire(wire, &entities)),
        (None, Some(_)) if was_held && (link.role == SessionRole::Guest || link.rolls_back()) => {
            commands.remove_resource::<R>();
        }
        (None, _) => {}
    }
}
