//! Chooses the rows of one entity that a view shows, and reads its components from them.

use std::borrow::Cow;

use super::fade::Fade;
use super::interpolate::{Blend, Blending, Values, follow_rates, read_values};
use super::sampled;
use super::{OwnEntities, View};
use crate::schema::blend::{BlendPlan, BlendedSource};
use crate::schema::blend_blob::blend_blob;
use crate::schema::lanes::LaneSource;
use crate::schema::protocol::{AudienceMask, ComponentId, TypedId};
use crate::schema::{Decode, Size, Value};
use crate::world::archetype::Part;
use crate::world::fractional_tick::FractionalTick;
use crate::world::history::{History, Row, same_lanes};
use crate::world::store::StoreEntry;
use crate::world::{World, curve};

/// The rows that an entity is shown from, the time within them, and how they are blended.
#[derive(Clone, Copy, Debug)]
pub(super) struct Timeline<'a> {
    pub history: &'a History,
    pub time: FractionalTick,
    pub blending: Option<Blending>,
    /// Whether the host's rows stand in for predictions, so that no component is drawn late.
    pub is_ahead: bool,
}

impl<'a> Timeline<'a> {
    #[inline(always)]
    fn stored(view: &View<'a>, entry: &'a StoreEntry) -> Self {
        Self {
            history: &entry.history,
            time: view.time,
            blending: view.blend,
            is_ahead: false,
        }
    }

    /// `None` if the view's prediction hides the entity.
    #[inline(always)]
    fn of(view: &View<'a>, entry: &'a StoreEntry) -> Option<Self> {
        let stored = Self::stored(view, entry);
        match view.own {
            OwnEntities::None => Some(stored),
            OwnEntities::Predicted(predictions, time) => match predictions.get(entry.id) {
                Some(predicted) => Self { time, ..stored }.predicted(&predicted.history),
                None => (!is_hidden_by_prediction(view.world, entry)).then_some(stored),
            },
            OwnEntities::Present(player, participant) => {
                let (world, row) = (view.world, entry.history.live());
                let exact_at = |time| Self {
                    time,
                    blending: Some(Blending::EveryTick),
                    ..stored
                };
                if row.and_then(|row| world.archetypes.owner(row)) == Some(player) {
                    return Some(exact_at(FractionalTick::at(world.now)));
                }
                let ahead = participant.lead(entry.id) * participant.gap;
                let history = world
                    .store
                    .published(entry.id.slot)
                    .unwrap_or(stored.history);
                Some(match ahead > 0.0 {
                    true => exact_at(FractionalTick::from_ticks(view.time.ticks() + ahead)),
                    false => Self { history, ..stored },
                })
            }
        }
    }

    /// The same time in a `predicted` history. Before that begins, the host's rows stand in.
    fn predicted(self, predicted: &'a History) -> Option<Self> {
        let first = predicted.get(predicted.len().checked_sub(1)?)?.tick();
        let own = Self {
            history: predicted,
            blending: self.blending.map(|_| Blending::EveryTick),
            ..self
        };
        if first <= self.time.tick {
            return Some(own);
        }
        self.blending?;
        match self.history.at(self.time.tick).is_some_and(Row::is_live) {
            true => Some(Self {
                is_ahead: true,
                ..self
            }),
            // Something spawned by the newest tick shows at once.
            false => Some(Self {
                time: FractionalTick::at(first),
                ..own
            }),
        }
    }
}

/// Whether an entity that is not predicted now must not be shown from the host's rows either. It
/// has gone already in the prediction, or it is a spawn whose provisional twin may still be there.
#[inline]
fn is_hidden_by_prediction(world: &World, entry: &StoreEntry) -> bool {
    let is_own_spawn = |row: Row<'_>| {
        let archetype = &world.archetypes[row.archetype()];
        archetype.part(ComponentId::ORIGIN).is_some()
    };
    match entry.history.live() {
        Some(row) => is_own_spawn(row),
        None => {
            world.predicted.vanished.contains(&entry.id)
                || entry.history.last_live().is_none_or(is_own_spawn)
        }
    }
}

/// Out of line, this is the one caller of the type's reader, which is then compiled for lanes of a
/// known length: with no checks of bounds, and with its axes side by side in vector registers.
#[inline(never)]
fn decode_blend<D: Decode>(
    decoder: &D,
    current: &[i32],
    [from, to]: [&[i32]; 2],
    share: f64,
    blob: &[u8],
) -> D::Output {
    let len = decoder.size().lanes;
    let mut source = BlendedSource::new(&current[..len], [&from[..len], &to[..len]], share, blob);
    decoder.decode(&mut source)
}

/// One entity as a view shows it.
#[derive(Clone, Debug)]
pub struct EntityView<'a> {
    world: &'a World,
    /// Gives everything that is not a float or a rotation.
    pub(super) row: Row<'a>,
    pub(super) timeline: Timeline<'a>,
    pub(super) audiences: AudienceMask,
    blend: Option<Blend<'a>>,
    fade: Option<&'a Fade>,
}

impl<'a> EntityView<'a> {
    /// Hands `read` the entity, if the view shows it. This is [`of`](Self::of) for loops: the common
    /// case stays in registers, where copying so large a value through memory would stall.
    #[inline(always)]
    pub(super) fn with<R>(
        view: &View<'a>,
        entry: &'a StoreEntry,
        read: impl FnOnce(&Self) -> Option<R>,
    ) -> Option<R> {
        match Self::plain(view, entry) {
            Some(entity) => read(&entity),
            None => Self::with_any(view, entry, read),
        }
    }

    #[inline(never)]
    fn with_any<R>(
        view: &View<'a>,
        entry: &'a StoreEntry,
        read: impl FnOnce(&Self) -> Option<R>,
    ) -> Option<R> {
        read(Self::of(view, entry).as_ref()?)
    }

    /// An entity that is shown from the host's rows alone, with none missing.
    #[inline(always)]
    fn plain(view: &View<'a>, entry: &'a StoreEntry) -> Option<Self> {
        let (world, history, time) = (view.world, &entry.history, view.time);
        let is_plain = match view.own {
            OwnEntities::None => true,
            OwnEntities::Predicted(predictions, _) => {
                predictions.get(entry.id).is_none() && !is_hidden_by_prediction(world, entry)
            }
            OwnEntities::Present(..) => false,
        };
        let age = (is_plain && view.filter.is_none()).then(|| history.age_at(time.tick))??;
        let row = history.get(age).filter(|row| row.is_live())?;
        Some(Self {
            world,
            row,
            timeline: Timeline::stored(view, entry),
            audiences: AudienceMask::ALL,
            blend: match view.blend {
                Some(blending) => Blend::plainly_around(world, history, age, time, blending)?,
                None => None,
            },
            fade: (view.fades).and_then(|fades| fades.of(world, entry.id, row)),
        })
    }

    #[inline(always)]
    pub(super) fn of(view: &View<'a>, entry: &'a StoreEntry) -> Option<Self> {
        let (world, slot, mut timeline) = (view.world, entry.id.slot, Timeline::of(view, entry)?);
        let history = timeline.history;
        if let Some(filter) = view.filter {
            let tick = timeline.time.tick;
            filter.shows(entry, tick).then_some(())?;
            if let Some(revealed) = filter.revealed_at(slot).filter(|&at| tick < at) {
                history.at(tick).filter(|row| row.is_live())?;
                timeline.time = FractionalTick::at(revealed);
            }
        }
        let time = timeline.time;
        let current = history
            .age_at(time.tick)
            .and_then(|age| Some((age, history.get(age)?)));
        let Some((age, row)) = current.filter(|(_, row)| row.is_live()) else {
            return Self::early(view, entry, timeline);
        };
        let blend = (timeline.blending).and_then(|it| Blend::around(world, history, age, time, it));
        let audiences = view.filter.map_or(AudienceMask::ALL, |filter| {
            let audiences = filter.viewer.audiences_at(world, slot, row, time.tick);
            // Interpolating reveals the next row, so the viewer must be allowed to see that too.
            let used = world.archetypes[row.archetype()].audiences;
            let has_secrets = used.without(AudienceMask::EVERYONE) != AudienceMask::NONE;
            let next = blend.filter(|_| has_secrets).map(|blend| blend.to);
            next.filter(|to| to.tick() > row.tick())
                .map_or(audiences, |to| {
                    audiences & filter.viewer.audiences_at(world, slot, to, to.tick())
                })
        });
        Some(Self {
            world,
            row,
            timeline,
            audiences,
            blend,
            fade: (view.fades).and_then(|fades| fades.of(world, entry.id, row)),
        })
    }

    /// An entity that was drawn as predicted, and is no longer, before its first row is due.
    #[cold]
    fn early(view: &View<'a>, entry: &'a StoreEntry, timeline: Timeline<'a>) -> Option<Self> {
        let (world, is_drawn) = (view.world, view.blend.and(view.predicted()).is_some());
        let first = *(world.predicted.early.get(&entry.id)).filter(|_| is_drawn)?;
        let row = entry
            .history
            .at(first)
            .filter(|_| timeline.time.tick < first)?;
        Some(Self {
            world,
            row,
            timeline,
            audiences: AudienceMask::ALL,
            blend: Some(Blend::by_rates(row, timeline.time)),
            fade: (view.fades).and_then(|fades| fades.of(world, entry.id, row)),
        })
    }

    /// Whether something besides a later row moves it: a blend, a fade, a curve or a promise of more.
    #[inline]
    pub(super) fn is_carried_on(&self) -> bool {
        let mut curves = self.world.archetypes[self.row.archetype()]
            .plan
            .curves
            .iter();
        self.blend.is_some()
            || self.fade.is_some()
            || self.row.stamp.moves_on()
            || curves.any(|it| !curve::is_still(it, self.row.lanes))
    }

    /// Whether its floats may be drawn other than its row has them.
    #[inline]
    pub(super) fn is_moving(&self) -> bool {
        self.is_carried_on() || self.world.archetypes[self.row.archetype()].throttled
    }

    #[inline]
    pub(super) fn part(&self, component: ComponentId) -> Option<&'a Part> {
        let part = self.world.archetypes[self.row.archetype()].part(component);
        part.filter(|part| part.audience.meets(self.audiences))
    }

    /// Reads a component as one of this build's types.
    #[inline(always)]
    pub(super) fn read_own<D: Decode>(&self, decoder: &D, of: TypedId) -> Option<D::Output> {
        match of.is_bridged {
            false => self.read(decoder, of.id),
            true => self.clone().read_bridged(decoder, of.id),
        }
    }

    #[inline(always)]
    pub(super) fn read<D: Decode>(&self, decoder: &D, id: ComponentId) -> Option<D::Output> {
        let (part, registry) = (self.part(id)?, &*self.world.registry);
        let (
            Size {
                lanes: len,
                has_blob,
            },
            component,
        ) = (decoder.size(), registry.component(id));
        let blob = if has_blob {
            self.blob(part)
        } else {
            Cow::default()
        };
        let (lanes, blob) = (&self.row.lanes[part.at..][..len], &*blob);
        // Any further lanes belong to curves or to a sample tick.
        let has_only_rows = part.lanes == len
            && self.fade.is_none()
            && !(component.is_sampled && self.timeline.blending.is_some());
        let blend = (self.blend.as_ref()).filter(|_| !matches!(component.blend, BlendPlan::Never));
        match blend.map(|blend| (blend, blend.ends(self.row, part, len))) {
            _ if !has_only_rows => return Some(self.read_by_field(decoder, part, blob)),
            None => {}
            Some((_, Some([from, to]))) if same_lanes(from, to) => {}
            Some((blend, Some(ends @ [from, to])))
                if (component.blend).is_straight(from, to, blend.end.since(blend.start)) =>
            {
                return Some(decode_blend(decoder, lanes, ends, blend.share, blob));
            }
            Some(_) => return Some(self.read_by_field(decoder, part, blob)),
        }
        Some(decoder.decode(&mut LaneSource::new(lanes, &[], blob)))
    }

    /// Reads a component whose Rust type is another version of the session's. It takes a copy, so
    /// that a loop which never calls it can keep its own in registers.
    #[cold]
    #[inline(never)]
    fn read_bridged<D: Decode>(self, decoder: &D, id: ComponentId) -> Option<D::Output> {
        self.world
            .registry
            .to_own(decoder, id, self.read_value(id)?)
    }

    #[inline(never)]
    fn read_value(&self, id: ComponentId) -> Option<Value> {
        self.read(&self.world.registry.component(id).info, id)
    }

    /// A component's blob as it is drawn.
    fn blob(&self, part: &Part) -> Cow<'a, [u8]> {
        let component = self.world.registry.component(part.component);
        let is_between = |it: &Blend<'_>| it.from.tick() == self.row.tick() && it.start < it.end;
        if let Some(blend) = self
            .blend
            .filter(|it| component.blends_blob && is_between(it))
            && let Some(later) = self.world.archetypes[blend.to.archetype()].part(part.component)
            && let Some((from, to)) = self.row.blob_of(part).zip(blend.to.blob_of(later))
            && from.bits != to.bits
        {
            return blend_blob(&component.ty, [&from.bits, &to.bits], blend.share).into();
        }
        self.row.blob(part)
    }

    /// Reads a component in any case, by way of its run-time description.
    #[inline(never)]
    fn read_by_field<D: Decode>(&self, decoder: &D, part: &Part, blob: &[u8]) -> D::Output {
        let mut values = Values::new();
        self.read_values(part, &mut values);
        decoder.decode(&mut LaneSource::new(
            &self.row.lanes[part.at..],
            &values,
            blob,
        ))
    }

    /// A component's floats and rotations as they are drawn.
    pub(super) fn values(&self, part: &Part) -> Values {
        let mut values = Values::new();
        self.read_values(part, &mut values);
        values
    }

    fn read_values(&self, part: &Part, values: &mut Values) {
        let (world, id) = (self.world, part.component);
        let component = world.registry.component(id);
        let lanes = &self.row.lanes[part.at..][..part.lanes];
        read_values(component, lanes, self.timeline.time, values);
        if component.is_sampled && sampled::is_delayed(world, self.timeline, id) {
            sampled::blend(world, self.timeline, self.row, id, values);
        } else if let Some(blend) = &self.blend {
            blend.apply(world, self.timeline.history, id, values);
        }
        if let Some(fade) = self.fade {
            fade.apply(component, id, values);
        }
    }

    /// The same, but a component with a `max_rate` is as far on as the rest of its entity.
    pub(super) fn undelayed_values(&self, part: &Part) -> Values {
        let (registry, mut values) = (&self.world.registry, self.values(part));
        let component = registry.component(part.component);
        if component.is_sampled && sampled::is_delayed(self.world, self.timeline, part.component) {
            let seconds = component.interval as f64 / f64::from(registry.tick_rate());
            follow_rates(component, seconds, &mut values);
        }
        values
    }
}
