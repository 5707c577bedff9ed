//! Interpolates an entity's floats and rotations between two rows, or extrapolates past the last.

use smallvec::SmallVec;

use crate::base::ids::TickNumber;
use crate::schema::layout::{Field, FieldKind};
use crate::schema::protocol::{Component, ComponentId};
use crate::schema::rotation::Quaternion;
use crate::schema::widen;
use crate::world::archetype::Part;
use crate::world::fractional_tick::FractionalTick;
use crate::world::history::{History, Row};
use crate::world::{World, curve};

/// A component's floats and rotations, at the indices of their lanes.
pub(super) type Values = SmallVec<[f64; 24]>;

/// What a gap between two rows of an entity means.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Blending {
    /// There is a row for each tick that changed the entity, so it rested.
    EveryTick,
    /// The rows are those that a host sent, so some may be missing. An entity whose newest row is
    /// no older than this tick is taken to be still moving.
    Sent(TickNumber),
}

/// How a blend gets from one row's values to another's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Path {
    Straight,
    /// Straight, from where the first row had been extrapolated to when the path starts.
    FromTrend,
    /// There is only one row, and each field that has a `rate` follows that.
    ByRates,
}

/// A point on the path from one row's values to another's.
#[derive(Clone, Copy, Debug)]
pub(super) struct Blend<'a> {
    pub from: Row<'a>,
    /// The tick at which the path leaves `from`.
    pub start: TickNumber,
    pub to: Row<'a>,
    /// The tick at which it reaches `to`.
    pub end: TickNumber,
    /// How far along the path. It is above 1 when extrapolating. By rates, it counts ticks.
    pub share: f64,
    pub path: Path,
}

impl<'a> Blend<'a> {
    /// The blend for `time`, at which the row of `age` is current.
    #[inline(always)]
    pub fn around(
        world: &World,
        history: &'a History,
        age: usize,
        time: FractionalTick,
        blending: Blending,
    ) -> Option<Self> {
        Self::plainly_around(world, history, age, time, blending)
            .unwrap_or_else(|| Self::across_gap(world, history, age, time, blending))
    }

    /// The same if the entity rests or has a row for each send, as nearly all do. Otherwise `None`.
    #[inline(always)]
    pub fn plainly_around(
        world: &World,
        history: &'a History,
        age: usize,
        time: FractionalTick,
        blending: Blending,
    ) -> Option<Option<Self>> {
        let (row, next) = (history.get(age)?, history.get(age.wrapping_sub(1)));
        let (step, is_late) = match blending {
            Blending::EveryTick => (1, false),
            Blending::Sent(newest) => (world.registry.send_interval(), row.tick() >= newest),
        };
        match next {
            None if !is_late && !row.stamp.moves_on() => Some(None),
            Some(next)
                if next.tick().since(row.tick()) <= step
                    && world.archetypes.is_continuous(row, next) =>
            {
                Some(Self::toward(row, row.tick(), next, time, Path::Straight))
            }
            _ => None,
        }
    }

    /// The point at `time` of the path that leaves `from` at `start`.
    #[inline(always)]
    fn toward(
        from: Row<'a>,
        start: TickNumber,
        to: Row<'a>,
        time: FractionalTick,
        path: Path,
    ) -> Option<Self> {
        let elapsed = time.tick.0.wrapping_sub(start.0) as i64 as f64 + time.fraction;
        let share = elapsed / to.tick().since(start) as i64 as f64;
        (share > 0.0 || path == Path::FromTrend).then_some(Self {
            from,
            start,
            to,
            end: to.tick(),
            share,
            path,
        })
    }

    /// [`around`](Self::around), when the next row is late, missing or no continuation.
    #[inline(never)]
    fn across_gap(
        world: &World,
        history: &'a History,
        age: usize,
        time: FractionalTick,
        blending: Blending,
    ) -> Option<Self> {
        let (row, registry) = (history.get(age)?, &*world.registry);
        let next = age.checked_sub(1).and_then(|age| history.get(age));
        // Curves run on by themselves.
        let has_curves = || !world.archetypes[row.archetype()].plan.curves.is_empty();
        let is_near = |a: Row<'_>, b: Row<'_>| b.tick().since(a.tick()) <= registry.max_blend_gap();
        let was_moving = || history.get(age + 1).is_none_or(|it| is_near(it, row));
        let was_reparented = || {
            history
                .get(age + 1)
                .is_some_and(|it| is_reparenting(world, it, row))
        };
        let trend = || Self::trend(world, history, age, time, blending).filter(|_| !has_curves());
        let onward = || trend().or_else(|| (!has_curves()).then(|| Self::by_rates(row, time)));
        let (Some(next), step) = (next, registry.send_interval()) else {
            let is_late = matches!(blending, Blending::Sent(newest) if row.tick() >= newest);
            let is_first = history.get(age + 1).is_none_or(|it| !it.is_live());
            return match row.stamp.moves_on() || is_late && (is_first || was_reparented()) {
                true => onward(),
                false => (is_late && was_moving()).then(trend)?,
            };
        };
        let (gap, mut path) = (next.tick().since(row.tick()), Path::Straight);
        let start = match blending {
            Blending::EveryTick => next.tick() - 1,
            _ if gap <= step => row.tick(),
            // It was extrapolated until the next row arrived, and goes on from where that led.
            _ if row.stamp.moves_on() && gap > 2 * step && !has_curves() => {
                if time.tick < next.tick() - step {
                    return onward();
                }
                path = Path::FromTrend;
                next.tick() - step
            }
            // If the entity was moving, a gap means lost packets. If not, it rested until the last
            // send before the next row.
            _ if !has_curves() && is_near(row, next) && was_moving() => row.tick(),
            _ => next.tick() - step,
        };
        if !world.archetypes.is_continuous(row, next) {
            // The next row has no values, or ones of another meaning, so the old motion goes on.
            let is_moving = start == row.tick() || path == Path::FromTrend;
            return match next.is_live() {
                true => (is_moving && is_reparenting(world, row, next)).then(onward)?,
                false => (is_moving && (was_moving() || was_reparented())).then(onward)?,
            };
        }
        Self::toward(row, start, next, time, path)
    }

    /// Extrapolates the row of `age` to `time`, along the path from the row before it.
    fn trend(
        world: &World,
        history: &'a History,
        age: usize,
        time: FractionalTick,
        blending: Blending,
    ) -> Option<Self> {
        let (from, to) = (history.get(age + 1)?, history.get(age)?);
        let start = match blending {
            Blending::EveryTick => to.tick() - 1,
            Blending::Sent(_) => from.tick(),
        };
        let ticks = to.tick().since(start);
        let furthest = match to.stamp.moves_on() {
            true => f64::INFINITY,
            false => (ticks + world.registry.max_blend_gap()) as f64,
        };
        let elapsed = (time.ticks() - start.0 as f64).min(furthest);
        world.archetypes.is_continuous(from, to).then_some(Self {
            from,
            start,
            to,
            end: to.tick(),
            share: elapsed / ticks as f64,
            path: Path::Straight,
        })
    }

    /// Extrapolates a row to `time`, which may be earlier, where no other row shows how.
    pub fn by_rates(row: Row<'a>, time: FractionalTick) -> Self {
        Self {
            from: row,
            start: row.tick(),
            to: row,
            end: row.tick(),
            share: time.ticks() - row.tick().0 as f64,
            path: Path::ByRates,
        }
    }

    /// A component's lanes at both ends, if the path is no more than a straight line between them.
    /// The component lies at `part` in the `current` row, and has `len` lanes.
    #[inline(always)]
    pub fn ends(&self, current: Row<'_>, part: &Part, len: usize) -> Option<[&'a [i32]; 2]> {
        let is_alike = |row: Row<'_>| row.archetype() == current.archetype();
        (is_alike(self.from) && is_alike(self.to) && self.path == Path::Straight).then(|| {
            [
                &self.from.lanes[part.at..][..len],
                &self.to.lanes[part.at..][..len],
            ]
        })
    }

    /// Replaces those of a component's `values` that can be blended. The rows are from `history`.
    #[inline]
    pub fn apply(&self, world: &World, history: &History, id: ComponentId, values: &mut [f64]) {
        let (component, lanes_in) = (world.registry.component(id), |row| {
            world.archetypes.lanes(row, id)
        });
        if self.path == Path::ByRates {
            return follow_rates(
                component,
                self.share / f64::from(world.registry.tick_rate()),
                values,
            );
        }
        let follows_trend = self.path == Path::FromTrend;
        let lanes = lanes_in(self.from).zip(lanes_in(self.to));
        let Some((from, to)) = lanes.filter(|(from, to)| from != to || follows_trend) else {
            return;
        };
        let mut ends = [Values::new(), Values::new()];
        read_values(
            component,
            from,
            FractionalTick::at(self.start),
            &mut ends[0],
        );
        read_values(component, to, FractionalTick::at(self.end), &mut ends[1]);
        let fields = &component.layout.fields;
        let retagged =
            (fields.iter()).any(|it| it.kind == FieldKind::Tag && from[it.at] != to[it.at]);
        if follows_trend {
            self.follow_trend(world, history, id, &mut ends[0]);
        }
        let since = if follows_trend {
            self.from.tick()
        } else {
            self.start
        };
        let seconds = self.end.since(since) as f64 / f64::from(world.registry.tick_rate());
        if !has_jumped(component, &ends, seconds) {
            let blends = |field: &&Field| !(field.snap || field.tagged && retagged);
            for field in fields.iter().filter(blends) {
                lerp(field, &ends, self.share, values);
            }
        }
    }

    #[cold]
    fn follow_trend(&self, world: &World, history: &History, id: ComponentId, values: &mut [f64]) {
        let (time, blending) = (FractionalTick::at(self.start), Blending::Sent(self.start));
        let age = history.age_at(self.from.tick());
        let trend = age.and_then(|age| Blend::trend(world, history, age, time, blending));
        (trend.unwrap_or_else(|| Blend::by_rates(self.from, time)))
            .apply(world, history, id, values);
    }
}

/// Whether two rows differ by a change of parent, and by no teleport.
pub(super) fn is_reparenting(world: &World, from: Row<'_>, to: Row<'_>) -> bool {
    let archetypes = &world.archetypes;
    from.is_live()
        && to.is_live()
        && archetypes.teleports(from) == archetypes.teleports(to)
        && archetypes.parent(from) != archetypes.parent(to)
}

/// Moves each field that has a `rate` on by so many `seconds` of it, or back.
pub(super) fn follow_rates(component: &Component, seconds: f64, values: &mut [f64]) {
    let fields = &component.layout.fields;
    for field in fields.iter().filter(|field| field.is_blended()) {
        let rate = field.rate.map(|rate| &fields[rate]);
        if let Some((rate, (scale, rate_scale))) =
            rate.and_then(|rate| Some((rate, field.scale().zip(rate.scale())?)))
        {
            for (lane, rate) in field.range().zip(rate.range()) {
                let moved = rate_scale.value(values[rate]) * seconds / scale.step;
                values[lane] = scale.confine(values[lane] + moved);
            }
        }
    }
}

/// Whether a component moves so much further in `seconds` than its rates explain that it must have
/// been teleported.
#[inline]
pub(super) fn has_jumped(component: &Component, ends: &[Values; 2], seconds: f64) -> bool {
    let fields = &component.layout.fields;
    fields.iter().any(|it| jumps(it, fields, ends, seconds))
}

/// The floats and rotations of one component's lanes, with its curves evaluated at `time`.
pub(super) fn values_of(component: &Component, lanes: &[i32], time: FractionalTick) -> Values {
    let mut values = Values::new();
    read_values(component, lanes, time, &mut values);
    values
}

/// The same, into an empty `out`. `Values` is large enough that moving it shows in a frame's time.
pub(super) fn read_values(
    component: &Component,
    lanes: &[i32],
    time: FractionalTick,
    out: &mut Values,
) {
    let (own, of_curves) = lanes.split_at(component.layout.lanes);
    own.iter().for_each(|&lane| out.push(lane.into()));
    let values = &mut out[..];
    for field in &component.layout.fields {
        let (at, range) = (field.at, field.range());
        match field.kind {
            FieldKind::Float => {
                range.for_each(|i| values[i] = f32::from_bits(lanes[i] as u32).into())
            }
            FieldKind::Double => {
                values[at] = f64::from_bits(widen(lanes[at], lanes[at + 1]) as u64)
            }
            FieldKind::Rotation(codec) => {
                values[range].copy_from_slice(&curve::rotation(codec, lanes, at).0)
            }
            _ => {}
        }
    }
    if !of_curves.is_empty() && !component.is_sampled {
        let curves = component.smooth.curves.iter();
        for each in curves.filter(|each| !curve::is_still(each, lanes)) {
            let age = f64::from(curve::age(each, lanes, time.tick)) + time.fraction;
            curve::evaluate(each, lanes, age, values);
        }
    }
}

pub(super) fn quaternion(values: &[f64], at: usize) -> Quaternion {
    Quaternion(std::array::from_fn(|element| values[at + element]))
}

fn jumps(field: &Field, fields: &[Field], [from, to]: &[Values; 2], seconds: f64) -> bool {
    let Some(rate) = field.rate.map(|rate| &fields[rate]) else {
        return false;
    };
    let (Some(scale), Some(rate_scale)) = (field.scale(), rate.scale()) else {
        return false;
    };
    let top_speed = rate_scale.largest();
    (0..field.lanes).any(|axis| {
        let speed = |values: &Values| rate_scale.value(values[rate.at + axis]).abs();
        let steps = scale.shortest(to[field.at + axis] - from[field.at + axis]);
        let explained = (4.0 * speed(from).max(speed(to)) + top_speed) * seconds;
        steps.abs() * scale.step > explained + 4.0 * scale.step
    })
}

fn lerp(field: &Field, [from, to]: &[Values; 2], share: f64, out: &mut [f64]) {
    let lanes = field.range();
    match field.kind {
        FieldKind::Scaled(scale) => {
            lanes.for_each(|i| out[i] = scale.between(from[i], to[i], share))
        }
        FieldKind::Float | FieldKind::Double => lanes
            .filter(|&i| (to[i] - from[i]).is_finite())
            .for_each(|i| out[i] = from[i] + (to[i] - from[i]) * share),
        FieldKind::Rotation(_) => {
            let blended = quaternion(from, field.at).toward(quaternion(to, field.at), share);
            out[lanes].copy_from_slice(&blended.0);
        }
        FieldKind::Integer | FieldKind::Tag | FieldKind::Entity => {}
    }
}
