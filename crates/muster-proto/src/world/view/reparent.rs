//! Works out where an entity must be under its new parent, to be drawn where it was under the old.
//!
//! The protocol does not say whether a child's position is relative to its parent's. The host's
//! rows show it: a relative field jumps at the change of parent, by just what a field of the parent
//! accounts for. So each field is tried against each way of reading it, and the one wins in which
//! it moves least. If it jumps in all of them, the rules moved it, and it is left to jump.

use std::array::from_fn;

use super::View;
use super::entity::EntityView;
use super::interpolate::{Values, is_reparenting, quaternion};
use crate::base::ids::EntityId;
use crate::schema::layout::{Field, FieldKind};
use crate::schema::protocol::ComponentId;
use crate::schema::rotation::Quaternion;
use crate::world::archetype::Part;
use crate::world::fractional_tick::{FractionalTick, MOMENT};
use crate::world::history::Row;
use crate::world::{MAX_DEPTH, World};

/// In the game's units. A field with fewer lanes leaves the rest zero.
type Point = [f64; 3];

/// A field may move this many times as far over the change as in the step before, and still count
/// as continuous.
const STEP_MARGIN: f64 = 4.0;

/// A way to read a component's floats and rotations.
type Read = fn(&EntityView<'_>, &Part) -> Values;
const AS_DRAWN: Read = |entity, part| entity.values(part);
const UNDELAYED: Read = |entity, part| entity.undelayed_values(part);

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
    fn under(
        view: &View<'_>,
        parent: Option<EntityId>,
        anchor: Option<Anchor<'_>>,
        read: Read,
    ) -> Option<Self> {
        let Some((anchor, id)) = anchor.zip(parent) else {
            return Some(Self::WORLD);
        };
        view.entity(id)?;
        let lineage = std::iter::successors(parent, |&id| view.parent(id)).take(MAX_DEPTH);
        let steps = lineage.filter_map(|id| {
            let entity = view.entity(id)?;
            let values = read(&entity, entity.part(anchor.component)?);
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
    /// Each change of parent in the host's rows on the way from the one to the other.
    changes: Vec<Change<'a>>,
}

/// The host's rows as they are drawn round a change of parent.
struct Change<'a> {
    /// At the last row under the old parent.
    earlier: View<'a>,
    /// At the end of that row, and at the first under the new parent.
    old: View<'a>,
    new: View<'a>,
}

impl<'a> Reparenting<'a> {
    /// `None` unless the host's rows show the change that the two views differ by.
    pub fn find(id: EntityId, before: View<'a>, after: View<'a>) -> Option<Self> {
        let (world, history) = (after.world, &after.world.store.get(id)?.history);
        let parent = |row: Row<'_>| world.archetypes.parent(row);
        let parents = [
            parent(before.entity(id)?.row),
            parent(after.entity(id)?.row),
        ];
        let at = |ticks: f64| View {
            time: FractionalTick::from_ticks(ticks),
            blend: after.blend,
            ..View::at_tick(world, after.time.tick)
        };
        let oldest = before.time.tick.min(after.time.tick);
        // Each live row with the tick at which it ends. The entity may have left view in between.
        let ends = std::iter::once(None).chain(history.rows().map(|row| Some(row.tick())));
        let spans = history.rows().zip(ends).filter(|(row, _)| row.is_live());
        let spans: Vec<_> = spans.collect();
        let pairs = spans.iter().skip(1).zip(&spans);
        let changes = pairs
            .filter_map(|(&(old, end), &(new, _))| Some((old, end?, new)))
            .filter(|&(old, _, new)| is_reparenting(world, old, new))
            .filter(|&(old, _, new)| [old, new].iter().any(|&it| parents.contains(&parent(it))))
            .enumerate()
            // If rows come late, the view may have passed even the newest change.
            .take_while(|(nth, (.., new))| *nth == 0 || new.tick() >= oldest)
            .map(|(_, (old, end, new))| Change {
                earlier: at(old.tick().0 as f64),
                old: at(end.0 as f64 - MOMENT),
                new: at(new.tick().0 as f64),
            });
        let changes: Vec<_> = changes.collect();
        (!changes.is_empty()).then_some(Self {
            id,
            parents,
            drawn: [before, after],
            changes,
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
            let [from, to] =
                [0, 1].map(|it| Space::under(&self.drawn[it], self.parents[it], anchor, AS_DRAWN));
            let local = to?.to_local(from?.to_world(point(field, &shown)));
            for (lane, value) in field.range().zip(local) {
                carried[lane] = (field.scale()).map_or(value, |it| (value - it.origin) / it.step);
            }
        }
        Some(carried)
    }

    /// The anchor, or the lack of one, with which a field is continuous in the host's rows.
    fn best_reading(&self, id: ComponentId, field: &Field) -> Option<Option<Anchor<'a>>> {
        let misfit = |anchor: Option<Anchor<'a>>| {
            let jumps = self
                .changes
                .iter()
                .map(|it| self.jump(it, id, field, anchor));
            let jump = jumps.sum::<Option<f64>>()?;
            // A parent that is passing the origin fits both readings, and relative ones are usual.
            let rounding = field.scale().map_or(f32::EPSILON.into(), |it| it.step);
            Some((anchor.map_or(2.0 * jump + rounding, |_| jump), anchor))
        };
        let readings = std::iter::once(None).chain(self.anchors(field).map(Some));
        let best = readings
            .filter_map(misfit)
            .min_by(|a, b| a.0.total_cmp(&b.0));
        Some(best?.1)
    }

    /// How far a field jumps at a change, if it is read so. `None` if motion cannot explain that.
    fn jump(
        &self,
        change: &Change<'_>,
        id: ComponentId,
        field: &Field,
        anchor: Option<Anchor<'_>>,
    ) -> Option<f64> {
        let place = |view: &View<'_>| {
            let entity = view.entity(self.id)?;
            let local = point(field, &UNDELAYED(&entity, entity.part(id)?));
            Some(Space::under(view, view.parent(self.id), anchor, UNDELAYED)?.to_world(local))
        };
        let (old, new) = place(&change.old).zip(place(&change.new))?;
        let step = distance(place(&change.earlier).unwrap_or(old), old);
        // On boarding, an entity that stood still starts to move as its parent does.
        let carried = [change.old, change.new].map(|view| {
            let [a, b] = [change.earlier, change.new]
                .map(|it| Space::under(&it, view.parent(self.id), anchor, UNDELAYED));
            a.zip(b).map_or(0.0, |(a, b)| distance(a.0, b.0))
        });
        let rounding = [Some(field), anchor.map(|it| it.origin)].map(|it| it?.scale());
        let rounding: f64 = rounding.iter().flatten().map(|it| it.step).sum();
        let explained = STEP_MARGIN * (step + carried[0] + carried[1] + rounding);
        Some(distance(old, new)).filter(|&jump| jump <= explained + f64::from(f32::EPSILON))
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
            let origins = fields
                .iter()
                .filter(move |it| is_vector(it) && it.lanes == lanes);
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
