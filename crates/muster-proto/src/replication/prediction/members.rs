//! Lists the entities that a guest predicts from one tick on.

use super::misprediction::live_row;
use crate::base::ids::{EntityId, TickNumber};
use crate::world::World;

/// One that is predicted already counts as this much nearer, so that two do not keep swapping.
const HEAD_START: f32 = 0.7;

/// Lists, in order, the entities that the guest's players own in the authoritative state of `tick`,
/// and the nearest `limit` of those that the host has marked. Gives how many of the latter it took.
pub(super) fn list(
    world: &mut World,
    tick: TickNumber,
    limit: usize,
    members: &mut Vec<EntityId>,
) -> usize {
    members.clear();
    let (store, archetypes) = (&world.store, &world.archetypes);
    let owner = |id| archetypes.owner(live_row(store, id, tick)?);
    for &player in world.predicted_players() {
        members.extend((world.relations.owned_by(player)).filter(|&id| owner(id) == Some(player)));
    }
    let owned = members.len();
    if !world.predicted.marked.is_empty() {
        let is_marked = |row| archetypes.is_marked(row);
        world.predicted.marked.retain(|&id| {
            let was_marked = live_row(store, id, tick).is_some_and(is_marked);
            members.extend(was_marked.then_some(id));
            was_marked || store.live(id).is_some_and(is_marked)
        });
    }
    if members.len() - owned > limit {
        let (own, others) = members.split_at_mut(owned);
        sort_by_distance(world, tick, own, others);
        members.truncate(owned + limit);
    }
    let marked = members.len() - owned;
    members.sort_unstable();
    members.dedup();
    marked
}

fn sort_by_distance(world: &World, tick: TickNumber, own: &[EntityId], others: &mut [EntityId]) {
    let place = |id| world.place_in(live_row(&world.store, id, tick)?);
    let own: Vec<_> = own.iter().filter_map(|&id| place(id)).collect();
    others.sort_by_cached_key(|&id| {
        let squared = |from: &[f32; 3]| {
            let to = place(id).unwrap_or(*from);
            (0..3).map(|i| (to[i] - from[i]).powi(2)).sum::<f32>()
        };
        let nearest = own.iter().map(squared).fold(f32::MAX, f32::min).sqrt();
        let is_new = world.overlay.get(id).is_none();
        // Floats that are not negative sort as their bits do.
        (
            (nearest * if is_new { 1.0 } else { HEAD_START }).to_bits(),
            is_new,
        )
    });
}
