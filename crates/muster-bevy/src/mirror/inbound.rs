//! Spawns, despawns and relinks Bevy's entities to match the session's.

use std::collections::HashSet;

use bevy_ecs::prelude::*;
use muster::{EntityId, PlayerId, Status, View};

use super::Mirror;
use super::components::Held;
use super::redraw::{self, Redraws};
use crate::link::Link;
use crate::{NetEntities, NetId, Owner, Replicated, SessionRole, Simulated};

#[derive(Resource, Default)]
pub(super) struct Pending {
    /// Spawned in this pass, and not yet given their components.
    arrivals: Vec<Entity>,
    /// Despawned by a guest's prediction. The view trails that by a moment, and still shows them.
    pub retired: Vec<EntityId>,
    /// Spawned between the ticks of a rollback game by its host, and not yet part of a tick.
    pub early: HashSet<EntityId>,
}

/// An entity of the session, with its links.
#[derive(Clone, Copy)]
struct Record {
    id: EntityId,
    parent: Option<EntityId>,
    owner: Option<PlayerId>,
}

impl Record {
    fn of(id: EntityId, view: &View<'_>) -> Self {
        let (parent, owner) = (view.parent(id), view.owner(id));
        Self { id, parent, owner }
    }

    fn is_mirrored_by(self, entity: EntityRef<'_>, entities: &NetEntities) -> bool {
        let parent = entity
            .get()
            .and_then(|it: &ChildOf| entities.id(it.parent()));
        parent == self.parent && entity.get::<Owner>().map(|owner| owner.0) == self.owner
    }
}

/// Makes the simulated entities those of the world of the rules.
pub(super) fn load(
    world: &mut World,
    marked: &mut QueryState<(Entity, &NetId), With<Simulated>>,
    drawn: &mut QueryState<(Entity, &NetId), Without<Simulated>>,
) {
    let mut held: Vec<_> = marked.iter(world).map(|(it, id)| (it, id.0)).collect();
    // A new host's world may lack some of what it drew as a guest, such as its old host's entities.
    if world.non_send::<Link>().role == SessionRole::Host {
        held.extend(drawn.iter(world).map(|(it, id)| (it, id.0)));
    }
    let mut early = std::mem::take(&mut world.resource_mut::<Pending>().early);
    let mut link = world.non_send_mut::<Link>();
    let survey = if link.rolls_back() {
        link.with_simulated(|view| {
            early.retain(|&id| !view.contains(id));
            let records = view
                .iter::<()>()
                .map(|(id, ())| (Record::of(id, &view), None));
            let lost = held
                .into_iter()
                .filter(|(_, id)| !view.contains(*id) && !early.contains(id));
            (
                records.collect(),
                lost.map(|(entity, id)| (entity, id, false)).collect(),
            )
        })
    } else {
        link.with_rules(|rules| {
            let simulated = rules.simulated::<()>().into_iter();
            let records =
                simulated.map(|(id, ())| (Record::of(id, &rules.view()), rules.provisional_id(id)));
            let lost = held.into_iter().filter(|&(_, id)| !rules.simulates(id));
            let lost = lost.map(|(entity, id)| (entity, id, rules.contains(id)));
            (records.collect::<Vec<_>>(), lost.collect::<Vec<_>>())
        })
    };
    world.resource_mut::<Pending>().early = early;
    let Some((records, mut lost)) = survey else {
        return;
    };
    for &(record, provisional) in &records {
        let known = world.resource::<NetEntities>().entity(record.id);
        let predicted = provisional.and_then(|it| lost.iter().position(|&(_, id, _)| id == it));
        let entity = match (known, predicted) {
            (Some(entity), _) => entity,
            (None, Some(index)) => bind(world, lost.swap_remove(index).0, record.id),
            (None, None) => admit(world, record.id),
        };
        if let Ok(mut entity) = world.get_entity_mut(entity)
            && !entity.contains::<Simulated>()
        {
            entity.insert(Simulated);
        }
    }
    records.iter().for_each(|&(it, _)| relink(world, it));
    let mut doomed = Vec::new();
    for (entity, _, lives_on) in lost {
        match world.get_entity_mut(entity) {
            Ok(mut drawn) if lives_on => {
                drawn.remove::<Simulated>();
                redraw::everything(world, entity);
            }
            _ => doomed.push(entity),
        }
    }
    despawn(world, doomed);
}

/// On a guest, makes all other entities those of the view.
pub(super) fn draw(world: &mut World, drawn: &mut QueryState<(Entity, &NetId, Has<Simulated>)>) {
    let is_idle = world.resource::<Mirror>().is_idle;
    let has_retired = !world.resource::<Pending>().retired.is_empty();
    if !(is_idle || has_retired || world.resource::<Redraws>().has_restructured) {
        return;
    }
    let mut retired = std::mem::take(&mut world.resource_mut::<Pending>().retired);
    drawn.update_archetypes(world);
    let (link, entities) = (world.non_send::<Link>(), world.resource::<NetEntities>());
    let Some(session) = (link.session.as_ref()).filter(|_| link.predicts()) else {
        return;
    };
    let view = session.view();
    retired.retain(|&id| view.contains(id) && entities.entity(id).is_none());
    let is_current = |record: &Record| match entities.entity(record.id) {
        None => retired.contains(&record.id),
        Some(entity) => world.get_entity(entity).is_ok_and(|it| {
            it.contains::<Simulated>() && !is_idle || record.is_mirrored_by(it, entities)
        }),
    };
    let records = view.iter::<()>().map(|(id, ())| Record::of(id, &view));
    let news: Vec<_> = records.filter(|record| !is_current(record)).collect();
    // A predicted spawn may get the host's id in a frame that runs no tick.
    let predicted = |id| entities.entity(view.provisional_id(id).filter(|&it| !view.contains(it))?);
    let unknown = news
        .iter()
        .map(|it| it.id)
        .filter(|&id| entities.entity(id).is_none());
    let unknown: Vec<_> = unknown.map(|id| (id, predicted(id))).collect();
    let is_adopted = |entity| unknown.iter().any(|it| it.1 == Some(entity));
    // A world that is being sent anew, as after a change of host, lacks entities that it will have.
    let is_whole = session.status() == Status::Live;
    let gone = (drawn.iter_manual(world)).filter_map(|(entity, id, is_simulated)| {
        (is_whole && (is_idle || !is_simulated) && !view.contains(id.0)).then_some(entity)
    });
    let gone = gone.filter(|&entity| !is_adopted(entity)).collect();

    world.resource_mut::<Pending>().retired = retired;
    for (id, predicted) in unknown {
        match predicted {
            Some(entity) => bind(world, entity, id),
            None => admit(world, id),
        };
    }
    news.into_iter().for_each(|record| relink(world, record));
    despawn(world, gone);
}

/// Marks the pass's new entities, now that they are whole.
pub(super) fn finish(world: &mut World) {
    for entity in std::mem::take(&mut world.resource_mut::<Pending>().arrivals) {
        match world.get_entity_mut(entity) {
            Ok(mut entity) => _ = entity.insert(Replicated),
            Err(_) => _ = world.resource_mut::<NetEntities>().unbind(entity),
        }
    }
}

fn admit(world: &mut World, id: EntityId) -> Entity {
    let entity = world.spawn(Held::default()).id();
    world.resource_mut::<Pending>().arrivals.push(entity);
    bind(world, entity, id)
}

fn bind(world: &mut World, entity: Entity, id: EntityId) -> Entity {
    world.resource_mut::<NetEntities>().bind(entity, id);
    redraw::everything(world, entity);
    world.entity_mut(entity).insert(NetId(id)).id()
}

/// A parent of this machine's own, which the session knows nothing of, is left alone.
fn relink(world: &mut World, record: Record) {
    let entities = world.resource::<NetEntities>();
    let Some(entity) = entities.entity(record.id) else {
        return;
    };
    let present = world.get::<ChildOf>(entity).map(ChildOf::parent);
    let present = present.filter(|&parent| entities.id(parent).is_some());
    let parent = record.parent.and_then(|parent| entities.entity(parent));
    if let Ok(mut entity) = world.get_entity_mut(entity) {
        match parent {
            _ if parent == present => {}
            Some(parent) => _ = entity.insert(ChildOf(parent)),
            None => _ = entity.remove::<ChildOf>(),
        }
    }
    if let Ok(mut entity) = world.get_entity_mut(entity) {
        match record.owner.map(Owner) {
            owner if owner.as_ref() == entity.get() => {}
            Some(owner) => _ = entity.insert(owner),
            None => _ = entity.remove::<Owner>(),
        }
    }
}

/// Despawns entities without telling the session, which has lost them already.
pub(super) fn despawn(world: &mut World, doomed: Vec<Entity>) {
    for &entity in &doomed {
        world.resource_mut::<NetEntities>().unbind(entity);
    }
    for entity in doomed {
        if let Ok(entity) = world.get_entity_mut(entity) {
            entity.despawn();
        }
    }
}
