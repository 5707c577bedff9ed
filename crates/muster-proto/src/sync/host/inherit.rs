//! Makes a host's world from an heir's copy of it.

use std::sync::Arc;

use crate::ids::{Generation, TickNumber};
use crate::protocol::Registry;
use crate::world::ledger::Ledger;
use crate::world::shape::MAX_GUEST_SHAPES;
use crate::world::{HostWorld, Side, VALUES, World};

/// A world that holds only the entity for one-per-world values, with `first_tick` open.
pub(super) fn empty(
    registry: Arc<Registry>,
    max_entities: usize,
    first_tick: TickNumber,
) -> HostWorld {
    let ledger = Ledger::new(&registry, max_entities);
    let mut world = World::new(registry, Side::Host(ledger), first_tick);
    world.store.create(VALUES);
    world.draft.clear();
    if let Ok((shape, blobs)) = world.finish_draft() {
        world.store_row(VALUES, shape, blobs);
    }
    HostWorld(world)
}

/// The world that `copy` held at `tick`, with the same ids. No entity that the old host spawned had
/// a generation far above `highest`.
pub(super) fn from_copy(
    copy: &World,
    tick: TickNumber,
    highest: Generation,
    max_entities: usize,
) -> HostWorld {
    let mut world = empty(copy.registry.clone(), max_entities, tick).0;
    copy.store
        .living()
        .filter(|&(id, _)| id != VALUES)
        .for_each(|(id, _)| _ = world.store.create(id));
    world
        .side
        .ledger_mut()
        .notes
        .resize(world.store.entries.len(), Default::default());
    for (id, row) in copy
        .store
        .living()
        .filter(|(id, _)| id.slot != VALUES.slot || *id == VALUES)
    {
        world.draft.load(&copy.shapes, &copy.registry, row, tick);
        if let Ok((shape, blobs)) =
            world
                .draft
                .finish(&mut world.shapes, &world.registry, 2 * MAX_GUEST_SHAPES)
        {
            world.store_row(id, shape, blobs);
        }
    }
    world.side.ledger_mut().adopt(&world.store, highest);
    HostWorld(world)
}
