//! Detects a misprediction, by comparing predicted with authoritative state at one tick.
//!
//! The predicted state is the world's overlay, and the authoritative state is its store.

use crate::base::ids::{EntityId, TickNumber};
use crate::schema::layout::FieldKind;
use crate::schema::protocol::ComponentId;
use crate::schema::protocol::builtin::Origin;
use crate::world::World;
use crate::world::changes::ChangedSet;
use crate::world::history::Row;
use crate::world::spawn::provisional_id;
use crate::world::store::{Store, StoreEntry};

/// In rising order of severity. Anything but a match needs a rollback.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Comparison {
    Match,
    /// The host changed something that the guest's rules never predict, such as damage.
    Unpredicted,
    /// The guest's rules predicted something else.
    Mispredicted,
}

pub(super) fn live_row(store: &Store, id: EntityId, tick: TickNumber) -> Option<Row<'_>> {
    store.get(id)?.history.at(tick).filter(|row| row.is_live())
}

/// Compares the two states at `tick`, and drops predicted entities that were despawned by then.
/// `members` is the sorted predicted set of that tick. It calls `differs` for each that does.
pub(super) fn detect(
    world: &mut World,
    tick: TickNumber,
    members: &[EntityId],
    mut differs: impl FnMut(EntityId),
) -> Comparison {
    let predicted = |id| live_row(&world.overlay, id, tick);
    let compare = |id| match (predicted(id), live_row(&world.store, id, tick)) {
        (Some(predicted), Some(authoritative)) => compare_rows(world, predicted, authoritative),
        // The rules despawned it, and the host did not.
        _ if world.overlay.get(id).is_some() => Comparison::Mispredicted,
        _ => Comparison::Unpredicted,
    };
    let ids = world.overlay.entries.iter().map(|entry| entry.id);
    let others = ids.filter(|&id| predicted(id).is_some() && members.binary_search(&id).is_err());
    let others = others.map(|id| match id.is_provisional() {
        true => (id, Comparison::Mispredicted),
        false => (id, Comparison::Unpredicted),
    });
    let all = members.iter().map(|&id| (id, compare(id))).chain(others);
    let differing = all.filter(|it| it.1 != Comparison::Match);
    let worst = differing.inspect(|it| differs(it.0)).map(|it| it.1).max();
    for position in 0..world.overlay.entries.len() {
        let StoreEntry { id, history } = &world.overlay.entries[position];
        if (history.get(0)).is_some_and(|row| !row.is_live() && row.tick() <= tick) {
            let id = *id;
            world.overlay.forget(id.slot);
            note_if_vanished(world, id);
        }
    }
    worst.unwrap_or(Comparison::Match)
}

/// Keeps an entity that is no longer predicted out of the view, if the host has removed it.
pub(super) fn note_if_vanished(world: &mut World, id: EntityId) {
    if (world.store.get(id)).is_some_and(|entry| entry.history.live().is_none()) {
        world.predicted.vanished.insert(id);
    }
}

/// Gives each predicted spawn that the host has also made the host's id, and calls `renamed` with
/// the old id and the new.
pub(super) fn adopt_ids(
    world: &mut World,
    tick: TickNumber,
    members: &[EntityId],
    mut renamed: impl FnMut(EntityId, EntityId),
) {
    for &id in members {
        if world.overlay.get(id).is_none()
            && let Some(row) = live_row(&world.store, id, tick)
            && let Some(owner) = world.archetypes.owner(row)
            && let Some(origin) = world.archetypes.read::<Origin>(row, ComponentId::ORIGIN)
            && let Some(provisional) = provisional_id(world.predicted_players(), owner, origin)
            && world.overlay.get(provisional).is_some()
        {
            world.overlay.rename(provisional, id);
            world.note_prediction(id);
            renamed(provisional, id);
        }
    }
}

fn compare_rows(world: &World, predicted: Row<'_>, authoritative: Row<'_>) -> Comparison {
    let differing = ChangedSet::between(&world.archetypes, predicted, authoritative);
    if differing.is_empty() {
        return Comparison::Match;
    }
    let is_mispredicted = |component| {
        let lanes = |row| world.archetypes.lanes(row, component);
        let Some((ours, theirs)) = lanes(predicted).zip(lanes(authoritative)) else {
            return true;
        };
        // A field that names a predicted spawn differs only in which id it uses. If all the lanes
        // are equal, the difference is in the blob.
        let fields = &world.registry.component(component).layout.fields;
        let mut values = fields
            .iter()
            .filter(|field| field.kind != FieldKind::Entity);
        ours == theirs || values.any(|it| ours[it.at..][..it.lanes] != theirs[it.at..][..it.lanes])
    };
    let is_written = |it| differing.contains(it) && world.tracker.predicted.contains(it);
    let mut parts = world.archetypes[predicted.archetype()].parts.iter();
    match parts.any(|part| is_written(part.component) && is_mispredicted(part.component)) {
        true => Comparison::Mispredicted,
        false => Comparison::Unpredicted,
    }
}
