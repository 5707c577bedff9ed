//! Makes a host's first world: an empty one, or one from an heir's replica or a save.

use std::sync::Arc;

use crate::base::ids::{EntityId, Generation, PlayerId, TickNumber};
use crate::replication::hierarchy::is_rooted;
use crate::schema::protocol::{ComponentId, Registry};
use crate::world::archetype::MAX_GUEST_ARCHETYPES;
use crate::world::bridged::Conversion;
use crate::world::{EntityAllocator, HostWorld, MAX_DEPTH, Mode, VALUES, World};

/// A world that holds only the entity for one-per-world values, with `first_tick` open.
pub(super) fn empty(
    registry: Arc<Registry>,
    max_entities: usize,
    first_tick: TickNumber,
) -> HostWorld {
    let allocator = EntityAllocator::new(&registry, max_entities);
    let mut world = World::new(registry, Mode::Authoritative(allocator), first_tick);
    world.store.create(VALUES);
    world.builder.clear();
    if let Ok((archetype, blobs)) = world.finish_row() {
        world.store_row(VALUES, archetype, blobs);
    }
    HostWorld(world)
}

/// The world that `replica` held at `tick`, with the same ids and the types of `registry`. No entity
/// that the old host spawned had a generation far above `highest`.
pub(super) fn from_replica(
    replica: &World,
    registry: &Arc<Registry>,
    tick: TickNumber,
    highest: Generation,
    max_entities: usize,
) -> HostWorld {
    let mut world = empty(registry.clone(), max_entities, tick).0;
    let conversion = Conversion::between(&replica.registry, registry);
    let is_entity = |id: EntityId| id.slot != VALUES.slot;
    for (id, _) in replica.store.living().filter(|it| is_entity(it.0)) {
        world.store.create(id);
    }
    world.tracker.grow_to(world.store.entries.len());
    for (id, row) in (replica.store.living()).filter(|it| is_entity(it.0) || it.0 == VALUES) {
        let builder = &mut world.builder;
        builder.load(&replica.archetypes, &replica.registry, row, tick);
        if let Some(conversion) = &conversion {
            conversion.apply(builder, tick);
        }
        builder.restamp_blobs(tick);
        // The replica came from outside, and a host's code trusts its hierarchy.
        if id == VALUES {
            builder.retain(|component| !component.is_builtin() || component == ComponentId::PACE);
        } else if !is_rooted(replica, id, MAX_DEPTH + 1, is_entity) {
            builder.retain(|component| component != ComponentId::PARENT);
        }
        builder.retain(|component| component != ComponentId::PREDICTED);
        if replica.has_stale_key(id) {
            builder.retain(|component| component != ComponentId::KEY);
        }
        let (archetypes, limit) = (&mut world.archetypes, 2 * MAX_GUEST_ARCHETYPES);
        if let Ok((archetype, blobs)) = builder.finish(archetypes, &world.registry, limit) {
            world.store_row(id, archetype, blobs);
        }
    }
    let allocator = EntityAllocator::new(&world.registry, max_entities);
    world.mode = Mode::Authoritative(allocator.adopting(&world.store, highest));
    HostWorld(world)
}

/// Completes what the last host did when players left. The replica may have received only part of
/// it: a parent that stays may have lost its owner, while its children are still the leaver's.
pub(super) fn finish_departures(world: &mut HostWorld, is_known: impl Fn(PlayerId) -> bool) {
    let has_stayed = |id: EntityId| {
        let mut ancestors = std::iter::successors(world.parent(id), |&id| world.parent(id));
        ancestors.any(|id| world.owner(id).is_none() && world.stays(id))
    };
    let leavers = world.unknown_owners(is_known);
    let owned = leavers.iter().flat_map(|&it| world.relations.owned_by(it));
    for id in owned.filter(|&id| has_stayed(id)).collect::<Vec<_>>() {
        world.clear_owner(id);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::schema::protocol::Protocol;
    use crate::schema::protocol::builtin::Parent;

    #[test]
    fn parents_that_no_host_could_have_given_are_dropped() {
        let (registry, tick) = (Protocol::new("a").compile().unwrap(), TickNumber(1));
        let mut replica = empty(registry, 16, tick);
        let [a, b, orphan, root, child, odd] = [(); 6].map(|()| replica.spawn(()).unwrap());
        let nobody = EntityId::from_bits(u64::MAX);
        let pairs = [
            (a, b),
            (b, a),
            (orphan, nobody),
            (child, root),
            (odd, VALUES),
        ];
        for (id, parent) in pairs.into_iter().chain([(VALUES, root)]) {
            let world = &mut replica.0;
            world.builder.clear();
            (world.builder.add(&world.registry, &Parent(parent), tick)).unwrap();
            let (archetype, blobs) = world.finish_row().unwrap();
            world.store_row(id, archetype, blobs);
        }
        let world = from_replica(&replica, &replica.registry, tick, Generation(0), 16);
        let parents = world
            .store
            .living()
            .map(|(id, row)| (id, world.archetypes.parent(row)));
        let parents: Vec<_> = parents.filter(|it| it.1.is_some()).collect();
        assert_eq!(
            (world.view().len(), parents),
            (6, vec![(child, Some(root))])
        );
    }
}
