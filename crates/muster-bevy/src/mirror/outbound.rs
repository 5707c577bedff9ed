//! Tells the session of the entities that the game has spawned, despawned and relinked.

use bevy_ecs::prelude::*;
use muster::{EntityId, WorldError};

use super::Mirror;
use super::components::{Held, Kinds, Parts, report};
use super::inbound::Pending;
use crate::link::Link;
use crate::{NetEntities, NetId, Owner, Replicated, ShareError, Simulated};

/// What has happened to the [`Replicated`] mark since the last store.
#[derive(Resource, Default)]
pub(super) struct Queues {
    /// In the order of spawning, by which a predicted spawn is matched with the host's.
    marked: Vec<Entity>,
    unmarked: Vec<(Entity, EntityId)>,
}

pub(super) fn note_marked(
    added: On<Add, Replicated>,
    entities: Res<NetEntities>,
    mut queues: ResMut<Queues>,
) {
    if entities.id(added.entity).is_none() {
        queues.marked.push(added.entity);
    }
}

pub(super) fn note_unmarked(
    removed: On<Remove, Replicated>,
    mut entities: ResMut<NetEntities>,
    mut queues: ResMut<Queues>,
) {
    let id = entities.unbind(removed.entity);
    queues.unmarked.extend(id.map(|id| (removed.entity, id)));
}

fn is_waiting(world: &World, entity: Entity) -> bool {
    world.get::<Replicated>(entity).is_some()
        && world.resource::<NetEntities>().id(entity).is_none()
}

/// Keeps the queue as small as the world while there is no session to empty it.
pub(crate) fn forget_departed(world: &mut World) {
    let mut marked = std::mem::take(&mut world.resource_mut::<Queues>().marked);
    marked.retain(|&entity| is_waiting(world, entity));
    world.resource_mut::<Queues>().marked = marked;
}

/// Undoes what a guest did outside a tick, where it has no say.
pub(super) fn discard(world: &mut World) {
    for entity in std::mem::take(&mut world.resource_mut::<Queues>().marked) {
        if is_waiting(world, entity) {
            world.despawn(entity);
        }
    }
    release(world);
}

/// Takes the plugin's components from entities that are no longer shared, and gives their ids.
pub(super) fn release(world: &mut World) -> Vec<EntityId> {
    let unmarked = std::mem::take(&mut world.resource_mut::<Queues>().unmarked);
    for &(entity, _) in &unmarked {
        if world.resource::<NetEntities>().id(entity).is_none()
            && let Ok(mut entity) = world.get_entity_mut(entity)
        {
            entity.remove::<(NetId, Simulated, Held)>();
        }
    }
    unmarked.into_iter().map(|(_, id)| id).collect()
}

pub(super) fn spawn(world: &mut World) {
    if world.non_send_mut::<Link>().with_rules(|_| ()).is_none() {
        return;
    }
    // An observer of `NetId` may mark more.
    while !world.resource::<Queues>().marked.is_empty() {
        for entity in std::mem::take(&mut world.resource_mut::<Queues>().marked) {
            let parent_of = |&entity: &Entity| world.get::<ChildOf>(entity).map(ChildOf::parent);
            let line = std::iter::successors(Some(entity), parent_of);
            let waiting: Vec<_> = line.take_while(|&it| is_waiting(world, it)).collect();
            waiting.into_iter().rev().for_each(|it| share(world, it));
        }
    }
}

fn share(world: &mut World, entity: Entity) {
    let Ok(source) = world.get_entity(entity) else {
        return;
    };
    let entities = world.resource::<NetEntities>();
    let parts = world.resource::<Kinds>().parts(source, entities);
    let parent = source
        .get()
        .and_then(|it: &ChildOf| entities.id(it.parent()));
    let owner = source.get::<Owner>().copied();
    match create(&mut world.non_send_mut::<Link>(), parent, owner, parts) {
        Ok(Some((id, owner))) => {
            world.resource_mut::<NetEntities>().bind(entity, id);
            if world.non_send_mut::<Link>().is_between_shared_ticks() {
                world.resource_mut::<Pending>().early.insert(id);
            }
            let (mut entity, marks) = (
                world.entity_mut(entity),
                (NetId(id), Simulated, Held::default()),
            );
            match owner {
                Some(owner) => entity.insert((marks, owner)),
                None => entity.insert(marks),
            };
        }
        Ok(None) => _ = world.despawn(entity),
        Err(error) => {
            world.entity_mut(entity).remove::<Replicated>();
            world.write_message(ShareError::logged(Some(entity), error));
        }
    }
}

/// Gives `None` on a guest for an entity that it cannot predict.
fn create(
    link: &mut Link,
    parent: Option<EntityId>,
    owner: Option<Owner>,
    parts: Parts,
) -> Result<Option<(EntityId, Option<Owner>)>, WorldError> {
    let inherited = link.with_rules(|rules| rules.owner(parent?)).flatten();
    let id = match (parent, owner) {
        (Some(parent), _) if owner.is_none_or(|owner| Some(owner.0) == inherited) => {
            link.with_rules(|rules| rules.spawn_under(parent, parts))
        }
        (_, Some(owner)) => link.with_rules(|rules| rules.spawn_for(owner.0, parts)),
        (_, None) => link.host().map(|mut host| host.spawn(parts)),
    };
    let Some(id) = id.transpose()?.filter(|&id| id != EntityId::default()) else {
        return Ok(None);
    };
    if let Some(mut host) = link.host()
        && let Err(error) = host.set_parent(id, parent)
    {
        host.despawn(id);
        return Err(error);
    }
    Ok(Some((id, owner.or(inherited.map(Owner)))))
}

type Links = (
    &'static NetId,
    Option<&'static ChildOf>,
    Option<&'static Owner>,
);
type Relinked = (With<NetId>, Or<(Changed<ChildOf>, Changed<Owner>)>);

/// Only the host gives an entity another parent or owner.
pub(super) fn relink(
    mut link: NonSendMut<Link>,
    (changed, links): (Query<Entity, Relinked>, Query<Links>),
    (newcomers, mut mirror): (Query<&Children, Added<NetId>>, ResMut<Mirror>),
    (mut orphaned, mut disowned): (RemovedComponents<ChildOf>, RemovedComponents<Owner>),
    entities: Res<NetEntities>,
    mut errors: MessageWriter<ShareError>,
) {
    let Some(mut host) = link.host() else {
        orphaned.clear();
        return disowned.clear();
    };
    let adopted = newcomers.iter().flatten().copied();
    let touched = (changed.iter().chain(adopted))
        .chain(orphaned.read())
        .chain(disowned.read());
    let mut handed = Vec::new();
    for entity in touched {
        let Ok((&NetId(id), parent, owner)) = links.get(entity) else {
            continue;
        };
        let parent = parent.and_then(|parent| entities.id(parent.parent()));
        report(&mut errors, entity, host.set_parent(id, parent));
        let owner = owner.map(|owner| owner.0);
        if host.owner(id) != owner {
            handed.push((entity, id, owner));
        }
    }
    // Each hand-over takes the descendants along, whose own `Owner` is then out of date.
    for (entity, id, owner) in handed {
        let outcome = host.set_owner(id, owner);
        mirror.stale |= outcome.is_err() || host.children(id).next().is_some();
        report(&mut errors, entity, outcome);
    }
}

pub(super) fn despawn(world: &mut World) {
    world.resource_scope(|world, mut pending: Mut<Pending>| {
        let mut link = world.non_send_mut::<Link>();
        if !pending.early.is_empty()
            && link.is_between_shared_ticks()
            && let Some(host) = link.host()
        {
            pending.early.retain(|&id| host.contains(id));
        }
    });
    for id in release(world) {
        let mut link = world.non_send_mut::<Link>();
        let children = link.host().map(|host| host.children(id).collect());
        let mut children: Vec<_> = children.unwrap_or_default();
        // Children that are shared still have only lost a parent that is not.
        children.retain(|&child| world.resource::<NetEntities>().entity(child).is_some());
        let mut link = world.non_send_mut::<Link>();
        if let Some(mut host) = link.host() {
            for child in children {
                let detached = host.set_parent(child, None);
                debug_assert!(detached.is_ok(), "a live child can always be detached");
            }
            host.despawn(id);
        } else if link.with_rules(|rules| rules.despawn(id)) == Some(true) {
            world.resource_mut::<Pending>().retired.push(id);
        }
    }
}
