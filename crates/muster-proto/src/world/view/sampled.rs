//! Blends a component that has a `max_rate`, between the samples that the host took of it.
//!
//! Such a component is drawn one of its intervals later than the rest of its entity, so that the
//! next sample has arrived. Each published value carries the tick of its sample, because the row
//! that brings it may be of a later tick, and other components add rows in between.

use super::entity::Timeline;
use super::interpolate::{Blend, Blending, Path, follow_rates, is_reparenting, values_of};
use crate::base::ids::TickNumber;
use crate::schema::layout::{Field, FieldKind};
use crate::schema::protocol::ComponentId;
use crate::world::World;
use crate::world::fractional_tick::FractionalTick;
use crate::world::history::Row;

/// The tick at which a published row's value was sampled. An exact row has none.
fn sample_tick(world: &World, row: Row<'_>, id: ComponentId) -> Option<TickNumber> {
    let lanes = world.archetypes.lanes(row, id)?;
    let &low_bits = lanes.get(world.registry.component(id).layout.lanes)?;
    Some(row.tick() - u64::from((row.tick().0 as i32).wrapping_sub(low_bits) as u32))
}

/// Whether the component is drawn from samples.
///
/// An entity that a guest starts to predict gets exact rows. Those may be older than the instant
/// that the last frame drew, and must not change what that instant shows.
pub(super) fn is_delayed(world: &World, at: Timeline<'_>, id: ComponentId) -> bool {
    let oldest = at
        .history
        .age_at(at.time.tick - world.registry.max_blend_gap());
    let mut rows = at
        .history
        .rows()
        .take(oldest.map_or(usize::MAX, |age| age + 1));
    matches!(at.blending, Some(Blending::Sent(_)))
        && rows.any(|row| sample_tick(world, row, id).is_some())
}

/// Replaces the floats and rotations in `values`, which are those of the current `row`.
pub(super) fn blend(
    world: &World,
    at: Timeline<'_>,
    row: Row<'_>,
    id: ComponentId,
    values: &mut [f64],
) {
    let (component, history) = (world.registry.component(id), at.history);
    let interval = component.interval;
    let time = at.time.ticks() - (interval * u64::from(!at.is_ahead)) as f64;
    let Some((current, lanes)) = history
        .age_at(row.tick())
        .zip(world.archetypes.lanes(row, id))
    else {
        return;
    };
    // Samples from before a teleport, or of another variant of an enum, do not count.
    let tags = || (component.layout.fields.iter()).filter(|it| it.kind == FieldKind::Tag);
    let sample = |age: usize| {
        let other = history.get(age)?;
        let theirs = world.archetypes.lanes(other, id)?;
        let is_alike = world.archetypes.is_continuous(row, other)
            && tags().all(|tag: &Field| theirs[tag.at] == lanes[tag.at]);
        let tick = sample_tick(world, other, id).unwrap_or(other.tick());
        is_alike.then_some((tick, other, theirs))
    };
    let is_past = |it: &(TickNumber, Row<'_>, &[i32])| it.0.0 as f64 <= time;
    // A row of a later tick may bring a sample that is already past.
    let current = current
        - (0..current)
            .rev()
            .map_while(sample)
            .take_while(is_past)
            .count();
    let older = || (current..).map_while(sample);
    let Some((sampled, from, held)) = older().find(is_past).or_else(|| older().last()) else {
        return;
    };
    let mut newer = (0..current).rev().map_while(sample);
    let next = older().take_while(|it| it.0 > sampled).last();
    let next = next.or_else(|| newer.find(|it| it.0 > sampled));

    let held = values_of(component, held, FractionalTick::default());
    for field in component.layout.fields.iter().filter(|it| it.is_blended()) {
        values[field.range()].copy_from_slice(&held[field.range()]);
    }
    let (registry, late) = (&world.registry, time - sampled.0 as f64);
    let near = registry.max_blend_gap() + interval;
    let earlier = older().find(|it| it.0 < sampled);
    let was_moving = earlier.is_none_or(|it| sampled.since(it.0) <= near);
    let moves_on = older().any(|it| it.0 == sampled && it.1.stamp.moves_on());
    // The rows on either side of those that are alike.
    let before = history.get(current + older().count());
    let after = (0..current).rev().find(|&age| sample(age).is_none());
    let after = after.and_then(|age| history.get(age));
    let is_reparented =
        |other: Option<Row<'_>>| other.is_some_and(|it| is_reparenting(world, it, row));
    // The next sample may be on its way, or the entity went from view before it.
    let is_awaited = match (after, at.blending) {
        (Some(after), _) => !after.is_live() && after.tick().since(sampled) <= near,
        (None, Some(Blending::Sent(newest))) => sampled + interval > newest,
        (None, _) => false,
    };
    let runs_on = next.is_none() && (moves_on || is_awaited && was_moving);
    // No sample lies across a change of parent, so up to that and from there only a rate can tell.
    let follows_rates = match late < 0.0 {
        // So it is before the first row of an entity that came into view predicted.
        true if before.is_none_or(|it| !it.is_live()) => sample_tick(world, from, id).is_none(),
        true => is_reparented(before),
        false if next.is_none() && is_reparented(after) => true,
        false => {
            runs_on && earlier.is_none() && (moves_on || after.is_some() || is_reparented(before))
        }
    };
    if follows_rates {
        return follow_rates(component, late / f64::from(registry.tick_rate()), values);
    }
    let ((start, from), (end, to)) = match (next, earlier) {
        (Some((end, to, _)), _) if moves_on || was_moving && end.since(sampled) <= near => {
            ((sampled, from), (end, to))
        }
        // A longer gap than sending explains means that the component rested.
        (Some((end, to, _)), _) => {
            let spacing = registry.longest_send_gap().next_multiple_of(interval);
            ((sampled.max(end - spacing), from), (end, to))
        }
        (None, Some((earlier, before, _))) if runs_on => ((earlier, before), (sampled, from)),
        (None, _) => return,
    };
    let blend = Blend {
        from,
        start,
        to,
        end,
        share: (time - start.0 as f64).max(0.0) / end.since(start) as f64,
        path: Path::Straight,
    };
    blend.apply(world, history, id, values);
}
