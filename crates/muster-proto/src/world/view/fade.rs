//! Hides a discontinuity on a guest: its size is added to what is drawn, and fades to zero.
//!
//! An entity has two such offsets. A *correction* is a mistake, so it halves quickly. A *shift* is
//! the distance that the entity covers between the guest's two timelines, so it shrinks steadily
//! and slowly enough that the entity's speed looks right.

use std::time::Duration;

use rustc_hash::FxHashMap;

use super::View;
use super::entity::EntityView;
use super::interpolate::{Values, has_jumped, quaternion, values_of};
use super::reparent::Reparenting;
use crate::base::ids::EntityId;
use crate::schema::layout::{Field, FieldKind};
use crate::schema::protocol::{Component, ComponentId};
use crate::schema::rotation::Quaternion;
use crate::world::World;
use crate::world::fractional_tick::FractionalTick;
use crate::world::history::Row;
use crate::world::participant::SHIFT_TIME;

/// A correction halves in this time.
const HALF_LIFE: Duration = Duration::from_millis(70);
/// Below this share a correction is forgotten.
const NEGLIGIBLE: f64 = 1.0 / 2048.0;

fn faded_fields(component: &Component) -> impl Iterator<Item = &Field> {
    let fields = component.layout.fields.iter();
    fields.filter(|field| field.is_blended() && !field.tagged)
}

/// What is added to one entity's components.
#[derive(Clone, Debug, Default)]
struct Offset {
    components: Vec<(ComponentId, Values)>,
    /// The share of it that is left.
    strength: f64,
}

impl Offset {
    fn apply(&self, component: &Component, id: ComponentId, values: &mut [f64]) {
        let Some((_, offset)) = self.components.iter().find(|(other, _)| *other == id) else {
            return;
        };
        for field in faded_fields(component) {
            let lanes = field.range();
            match field.kind {
                FieldKind::Scaled(scale) => lanes
                    .for_each(|i| values[i] = scale.confine(values[i] + offset[i] * self.strength)),
                FieldKind::Rotation(_) => {
                    let left =
                        Quaternion::IDENTITY.toward(quaternion(offset, field.at), self.strength);
                    let turned = left.after(quaternion(values, field.at));
                    values[lanes].copy_from_slice(&turned.0);
                }
                _ => lanes.for_each(|i| values[i] += offset[i] * self.strength),
            }
        }
    }

    /// Takes on the differences between each component's values before and after a discontinuity,
    /// on top of what is left. If there are none, it fades on as it did, and this gives false.
    fn add(&mut self, world: &World, all: Vec<(ComponentId, [Values; 2])>) -> bool {
        let differs = |(id, [shown, right]): &(ComponentId, [Values; 2])| {
            faded_fields(world.registry.component(*id))
                .any(|it| shown[it.range()] != right[it.range()])
        };
        if !all.iter().any(differs) {
            return false;
        }
        let difference = |mut ends: (ComponentId, [Values; 2])| {
            let component = world.registry.component(ends.0);
            self.apply(component, ends.0, &mut ends.1[0]);
            let (id, [mut shown, right]) = Some(ends).filter(differs)?;
            subtract(component, &mut shown, &right);
            Some((id, shown))
        };
        (self.components, self.strength) = (all.into_iter().filter_map(difference).collect(), 1.0);
        true
    }
}

/// Turns what was shown into its difference from what is right.
fn subtract(component: &Component, shown: &mut [f64], right: &[f64]) {
    for field in faded_fields(component) {
        let lanes = field.range();
        match field.kind {
            FieldKind::Scaled(scale) => {
                lanes.for_each(|i| shown[i] = scale.shortest(shown[i] - right[i]))
            }
            FieldKind::Rotation(_) => {
                let error = quaternion(shown, field.at).since(quaternion(right, field.at));
                shown[lanes].copy_from_slice(&error.0);
            }
            _ => lanes.for_each(|i| {
                let error = shown[i] - right[i];
                shown[i] = if error.is_finite() { error } else { 0.0 };
            }),
        }
    }
}

/// A provisional parent stays the same one when it takes the host's id.
pub(crate) fn is_same_parent(earlier: Option<EntityId>, later: Option<EntityId>) -> bool {
    earlier == later || later.is_some() && earlier.is_some_and(EntityId::is_provisional)
}

/// What gives an entity's values their meaning. An offset holds only while this stays the same.
#[derive(Clone, Copy, Debug, Default)]
struct Basis {
    parent: Option<EntityId>,
    teleports: Option<i32>,
}

impl Basis {
    fn of(world: &World, row: Row<'_>) -> Self {
        Self {
            parent: world.archetypes.parent(row),
            teleports: world.archetypes.teleports(row),
        }
    }

    fn holds_for(self, later: Self) -> bool {
        self.teleports == later.teleports && is_same_parent(self.parent, later.parent)
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Fade {
    basis: Basis,
    correction: Offset,
    shift: Offset,
    /// The ticks that the whole of the shift takes.
    shift_ticks: f64,
}

impl Fade {
    /// Adds what is left of both offsets to a component's values.
    pub(super) fn apply(&self, component: &Component, id: ComponentId, values: &mut [f64]) {
        self.correction.apply(component, id, values);
        self.shift.apply(component, id, values);
    }

    fn is_over(&self) -> bool {
        self.correction.components.is_empty() && self.shift.components.is_empty()
    }
}

/// The fades of all of a guest's entities.
#[derive(Clone, Debug, Default)]
pub(crate) struct Fades(FxHashMap<EntityId, Fade>);

impl Fades {
    #[inline]
    pub fn unless_empty(&self) -> Option<&Self> {
        (!self.0.is_empty()).then_some(self)
    }

    /// The fade of an entity that is shown at `row`.
    pub(super) fn of(&self, world: &World, id: EntityId, row: Row<'_>) -> Option<&Fade> {
        (self.0.get(&id)).filter(|fade| fade.basis.holds_for(Basis::of(world, row)))
    }

    /// Whether an entity has a fade for the parent that it has in `view`.
    pub fn applies_in(&self, view: &View<'_>, id: EntityId) -> bool {
        (view.entity(id)).is_some_and(|entity| self.of(view.world, id, entity.row).is_some())
    }

    pub fn rename(&mut self, from: EntityId, to: EntityId) {
        if let Some(fade) = self.0.remove(&from) {
            self.0.insert(to, fade);
        }
    }

    /// Takes out the fade of an entity that was shown at `row`.
    fn take(&mut self, world: &World, id: EntityId, row: Row<'_>) -> Fade {
        let fade = self.0.remove(&id);
        (fade.filter(|fade| fade.basis.holds_for(Basis::of(world, row)))).unwrap_or_default()
    }

    fn put(&mut self, id: EntityId, basis: Basis, fade: Fade) {
        if !fade.is_over() {
            self.0.insert(id, Fade { basis, ..fade });
        }
    }

    /// Hides that an entity which was predicted as `wrong` is now predicted as `right`, under the
    /// same parent.
    pub fn correct(&mut self, world: &World, id: EntityId, wrong: Row<'_>, right: Row<'_>) {
        let (old, new) = (Basis::of(world, wrong), Basis::of(world, right));
        let mut fade = self.take(world, id, wrong);
        if right.is_live() && old.holds_for(new) {
            let ends = |id: ComponentId| {
                let (component, lanes) = (world.registry.component(id), |row| {
                    world.archetypes.lanes(row, id)
                });
                let values = |lanes| values_of(component, lanes, FractionalTick::default());
                Some((id, [lanes(wrong)?, lanes(right)?].map(values)))
            };
            let parts = world.archetypes[right.archetype()].parts.iter();
            (fade.correction).add(
                world,
                parts.filter_map(|part| ends(part.component)).collect(),
            );
            self.put(id, new, fade);
        }
    }

    /// Hides that an entity has moved to another timeline. `before` and `after` are the same
    /// instant as it was drawn and as it would be drawn now, both without fades. `gap` is the ticks
    /// between the guest's timelines.
    pub fn shift(&mut self, id: EntityId, before: View<'_>, after: View<'_>, gap: f64) {
        let Some((old, new)) = before.entity(id).zip(after.entity(id)) else {
            // It goes from view or comes into it, so there is nothing to hide.
            self.0.remove(&id);
            return;
        };
        let (world, rows) = (after.world, [old.row, new.row]);
        let (fade, ends) = (
            self.take(world, id, old.row),
            across_timelines(world, &old, &new, gap),
        );
        self.put_shifted(world, (id, fade), rows, ends, gap);
    }

    /// The same for an entity that has moved to another parent, and perhaps another timeline too.
    /// `before` was drawn with the fades `earlier`, if those have changed since.
    pub fn reparent(
        &mut self,
        id: EntityId,
        [before, after]: [View<'_>; 2],
        earlier: Option<&Self>,
        gap: f64,
    ) {
        let Some((old, new)) = before.entity(id).zip(after.entity(id)) else {
            return;
        };
        let (world, fades) = (after.world, Some(&*self));
        let before = View {
            fades: earlier.or(fades),
            ..before
        };
        let reparenting = Reparenting::find(id, before, View { fades, ..after });
        let parts = world.archetypes[new.row.archetype()].parts.iter();
        let ends = parts.filter_map(|part| {
            let right = new.values(part);
            let shown = reparenting.as_ref()?.carry(part.component, &right)?;
            Some((part.component, [shown, right]))
        });
        let ends = ends.collect();
        // Those are from what was drawn, the old offsets included.
        self.0.remove(&id);
        self.put_shifted(world, (id, Fade::default()), [old.row, new.row], ends, gap);
    }

    fn put_shifted(
        &mut self,
        world: &World,
        (id, mut fade): (EntityId, Fade),
        rows: [Row<'_>; 2],
        ends: Vec<(ComponentId, [Values; 2])>,
        gap: f64,
    ) {
        let [was, is] = rows.map(|row| Basis::of(world, row));
        if was.teleports != is.teleports {
            return;
        }
        if fade.shift.add(world, ends) {
            let components = fade.shift.components.iter();
            let components = components.map(|it| world.registry.component(it.0));
            let delay = components
                .filter(|it| it.is_sampled)
                .map(|it| it.interval)
                .max();
            fade.shift_ticks = SHIFT_TIME * (gap + delay.unwrap_or(0) as f64).max(1.0);
        }
        self.put(id, is, fade);
    }

    /// Lets the offsets fade for a frame, which took so much time and so many ticks.
    #[inline]
    pub fn decay(&mut self, elapsed: Duration, ticks: f64) {
        if self.0.is_empty() {
            return;
        }
        let factor = 0.5f64.powf(elapsed.div_duration_f64(HALF_LIFE));
        self.0.retain(|_, fade| {
            fade.correction.strength *= factor;
            fade.shift.strength -= ticks / fade.shift_ticks.max(1.0);
            for offset in [&mut fade.correction, &mut fade.shift] {
                if offset.strength < NEGLIGIBLE {
                    offset.components.clear();
                }
            }
            !fade.is_over()
        });
    }
}

/// Each component's values on two timelines that are `gap` ticks apart, unless it jumps between.
fn across_timelines(
    world: &World,
    old: &EntityView<'_>,
    new: &EntityView<'_>,
    gap: f64,
) -> Vec<(ComponentId, [Values; 2])> {
    let parts = world.archetypes[new.row.archetype()].parts.iter();
    let ends = parts.filter_map(|part| {
        let component = world.registry.component(part.component);
        let ends = [old.values(old.part(part.component)?), new.values(part)];
        let seconds = (gap + component.interval as f64) / f64::from(world.registry.tick_rate());
        (!has_jumped(component, &ends, seconds)).then_some((part.component, ends))
    });
    ends.collect()
}
