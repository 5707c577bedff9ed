//! Works out where an entity must be under its new parent, to be drawn where it was under the old.
//!
//! The protocol does not say whether a child's position is relative to its parent's. The host's
//! rows show it: a relative field jumps at the change of parent, by just what a field of the parent
//! accounts for. So each field is tried against each way of reading it, and the one wins in which
//! it moves least. If it jumps in all of them, the rules moved it, and it is left to jump.

use std::array::from_fn;

use super::View;
use super::interpolate::{Values, quaternion};
use crate::base::ids::{EntityId, TickNumber};
use crate::schema::layout::{Field, FieldKind};
use crate::schema::protocol::ComponentId;
use crate::schema::rotation::Quaternion;
use crate::world::archetype::Part;
use crate::world::history::Row;
use crate::world::{MAX_DEPTH, World};

/// In the game's units. A field with fewer lanes leaves the rest zero.
type Point = [f64; 3];

/// A field may move this many times as far over the change as in the step before, and still count
/// as continuous.
const STEP_MARGIN: f64 = 4.0;

fn is_vector(field: &Field) -> bool {
    matches!(field.kind, FieldKind::Scaled(_) | FieldKind::Float) && !field.snap && !field.tagged
}

fn point(field: &Field, values: &[f64]) -> Point {
    let in_units = |&value: &f64| field.scale().map_or(value, |scale| scale.value(value));
    from_fn(|axis| values[field.range()].get(axis).map_or(0.0, in_units))
}

fn distance(a: Point, b: Point) -> f64 {
    (0..3).map(|i| (a[i] - b[i]).powi(2)).sum::<f64>().sqrt()
}

/// A way to read a child's field: as measured from a field of its parent, and perhaps turned by a
/// rotation beside that.
#[derive(Clone, Copy)]
struct Anchor<'a> {
    component: ComponentId,
    origin: &'a Field,
    rotation: Option<&'a Field>,
}

/// The origin and the rotation, in the world, of all that is under some parent.
#[derive(Clone, Copy)]
struct Space(Point, Quaternion);

impl Space {
    const WORLD: Self = Self([0.0; 3], Quaternion::IDENTITY);

    /// That of the children of `parent`. With no anchor, parents make no difference. `None` if
    /// the view lacks the parent.
    fn under(view: &View<'_>, parent: Option<EntityId>, anchor: Option<Anchor<'_>>) -> Option<Self> {
        let Some((anchor, id)) = anchor.zip(parent) else {
            return Some(Self::WORLD);
        };
        view.entity(id)?;
        let lineage = std::iter::successors(parent, |&id| view.parent(id)).take(MAX_DEPTH);
        let steps = lineage.filter_map(|id| {
            let entity = view.entity(id)?;
            let values = entity.values(entity.part(anchor.component)?);
            let rotation = anchor.rotation.map(|it| quaternion(&values, it.at));
            Some(Self(
                point(anchor.origin, &values),
                rotation.unwrap_or(Quaternion::IDENTITY),
            ))
        });
        Some(steps.fold(Self::WORLD, |below, above| {
            Self(above.to_world(below.0), above.1.after(below.1))
        }))
    }

    fn to_world(self, local: Point) -> Point {
        let turned = self.1.turn(local);
        from_fn(|axis| self.0[axis] + turned[axis])
    }

    fn to_local(self, world: Point) -> Point {
        (self.1.inverse()).turn(from_fn(|axis| world[axis] - self.0[axis]))
    }
}

/// One entity's change of parent.
pub(super) struct Reparenting<'a> {
    id: EntityId,
    /// The old parent and the new.
    parents: [Option<EntityId>; 2],
    /// The instant as it was drawn, and as it is drawn now.
    drawn: [View<'a>; 2],
    /// The host's world at two ticks under the old parent, and at the first under the new.
    ticks: [View<'a>; 3],
}

impl<'a> Reparenting<'a> {
    /// `None` unless the host's rows show the change that the two views differ by.
    pub fn find(id: EntityId, before: View<'a>, after: View<'a>) -> Option<Self> {
        let (world, history) = (after.world, &after.world.store.get(id)?.history);
        let parent = |row: Row<'_>| world.archetypes.parent(row);
        let parents = [parent(before.entity(id)?.row), parent(after.entity(id)?.row)];
        let mut pairs = history.rows().zip(history.rows().skip(1));
        let age = pairs.position(|(new, old)| {
            let (old, new) = (parent(old), parent(new));
            old != new && (parents == [old, new] || parents == [new, old])
        })?;
        // Each tick is that of the row before the next, unless the entity rested since that row.
        let before_tick = |tick: TickNumber| {
            let is_moving = |row: &Row<'_>| {
                row.stamp.moves_on() || tick.since(row.tick()) <= 2 * world.registry.longest_send_gap()
            };
            let row = history.at(tick - 1).filter(is_moving);
            row.map_or(tick - world.registry.send_interval(), Row::tick)
        };
        let first = history.get(age)?.tick();
        let ticks = [before_tick(before_tick(first)), before_tick(first), first];
        Some(Self {
            id,
            parents,
            drawn: [before, after],
            ticks: ticks.map(|tick| View::at_tick(world, tick)),
        })
    }

    fn world(&self) -> &'a World {
        self.drawn[0].world
    }

    /// A component's values as they were drawn, carried over to the new parent. Fields that cannot
    /// be carried take the `right` values.
    pub fn carry(&self, id: ComponentId, right: &Values) -> Option<Values> {
        let old = self.drawn[0].entity(self.id)?;
        let (shown, mut carried) = (old.values(old.part(id)?), right.clone());
        let fields = self.world().registry.component(id).layout.fields.iter();
        for field in fields.filter(|field| is_vector(field)) {
            let Some(anchor) = self.best_reading(id, field) else {
                continue;
            };
            let [from, to] = [0, 1].map(|it| Space::under(&self.drawn[it], self.parents[it], anchor));
            let local = to?.to_local(from?.to_world(point(field, &shown)));
            for (lane, value) in field.range().zip(local) {
                carried[lane] = (field.scale()).map_or(value, |it| (value - it.origin) / it.step);
            }
        }
        Some(carried)
    }

    /// The anchor, or the lack of one, with which a field is continuous in the host's rows.
    fn best_reading(&self, id: ComponentId, field: &Field) -> Option<Option<Anchor<'a>>> {
        let place = |view: &View<'_>, anchor| {
            let entity = view.entity(self.id)?;
            let local = point(field, &entity.values(entity.part(id)?));
            Some(Space::under(view, view.parent(self.id), anchor)?.to_world(local))
        };
        let [before, over] = [0, 1].map(|it| self.ticks[it + 1].time.tick.since(self.ticks[it].time.tick));
        let stale = self.staleness(id, field).unwrap_or_default();
        let misfit = |anchor: Option<Anchor<'a>>| {
            let [earlier, old, new] = self.ticks.each_ref().map(|view| place(view, anchor));
            let (old, new) = old.zip(new)?;
            let earlier = earlier.filter(|_| self.ticks[0].parent(self.id) == self.ticks[1].parent(self.id));
            let step = distance(earlier.unwrap_or(old), old) * over as f64 / before.max(1) as f64;
            // On boarding, an entity that stood still starts to move as its parent does.
            let carried = self.parents.map(|parent| {
                let [a, b] = [1, 2].map(|it| Space::under(&self.ticks[it], parent, anchor));
                a.zip(b).map_or(0.0, |(a, b)| distance(a.0, b.0))
            });
            let rounding = [Some(field), anchor.map(|it| it.origin)].map(|it| it?.scale());
            let rounding: f64 = rounding.iter().flatten().map(|it| it.step).sum();
            let explained = STEP_MARGIN * (step + carried[0] + carried[1] + rounding + stale);
            let moved = distance(old, new);
            (moved <= explained + f64::from(f32::EPSILON)).then_some((moved, anchor))
        };
        let readings = std::iter::once(None).chain(self.anchors(field).map(Some));
        let best = readings.filter_map(misfit).min_by(|a, b| a.0.total_cmp(&b.0));
        Some(best?.1)
    }

    /// How far a field with a `max_rate` may have moved since its last sample under the old parent.
    fn staleness(&self, id: ComponentId, field: &Field) -> Option<f64> {
        let (component, registry) = (self.world().registry.component(id), &self.world().registry);
        let rate = &component.layout.fields[field.rate.filter(|_| component.is_sampled)?];
        let speed = |view: &View<'_>| {
            let entity = view.entity(self.id)?;
            Some(distance(point(rate, &entity.values(entity.part(id)?)), [0.0; 3]))
        };
        let fastest = speed(&self.ticks[1])?.max(speed(&self.ticks[2])?);
        Some(fastest * component.interval as f64 / f64::from(registry.tick_rate()))
    }

    /// Each field of either parent that `field` could be measured from.
    fn anchors(&self, field: &Field) -> impl Iterator<Item = Anchor<'a>> {
        let (world, lanes) = (self.world(), field.lanes);
        let parents = self.parents.into_iter().flatten();
        let rows = parents.filter_map(|id| world.store.get(id)?.history.last_live());
        let parts = rows.flat_map(|row| &world.archetypes[row.archetype()].parts);
        parts.flat_map(move |&Part { component, .. }| {
            let fields = &world.registry.component(component).layout.fields;
            let is_rotation = |it: &&Field| lanes == 3 && matches!(it.kind, FieldKind::Rotation(_));
            let rotation = fields.iter().find(is_rotation);
            let origins = fields.iter().filter(move |it| is_vector(it) && it.lanes == lanes);
            origins.flat_map(move |origin| {
                let rotations = std::iter::once(None).chain(rotation.map(Some));
                rotations.map(move |rotation| Anchor {
                    component,
                    origin,
                    rotation,
                })
            })
        })
    }
}
