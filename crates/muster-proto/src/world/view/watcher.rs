//! Tells an engine what has changed on the screen since it last asked, without visiting what rests.
//!
//! Replication notes each slot that is *stirred*: it has a new row, or has come into view or left
//! it. Its entity is then *active*, and is compared with what was last drawn of it in each frame,
//! until the view has passed all its rows and nothing carries it on.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::entity::EntityView;
use super::{Blending, View};
use crate::base::ids::{EntityId, PlayerId, TickNumber};
use crate::schema::blend::BlendPlan;
use crate::schema::protocol::{AudienceMask, ComponentId};
use crate::world::archetype::ArchetypeId;
use crate::world::blob::Blobs;
use crate::world::changes::{Change, ChangedSet};
use crate::world::history::same_lanes;
use crate::world::slot_set::SlotSet;
use crate::world::{VALUES, World};

/// The slots that have been stirred since the engine last asked. It is `None` until that first asks,
/// and again whenever anything may have changed.
pub(crate) type Stirred = Option<SlotSet>;

/// What was last drawn of an entity, before blending.
#[derive(Debug)]
struct Drawn {
    /// It is [`GONE`](ArchetypeId::GONE) if the lanes are of another world.
    archetype: ArchetypeId,
    audiences: AudienceMask,
    lanes: SmallVec<[i32; 16]>,
    blobs: Blobs,
    /// Its parent, if that was drawn too, and its owner.
    links: (Option<EntityId>, Option<PlayerId>),
    was_moving: bool,
}

#[inline]
fn links(view: &View<'_>, entity: &EntityView<'_>) -> (Option<EntityId>, Option<PlayerId>) {
    let (archetypes, row) = (&view.world.archetypes, entity.row);
    (
        archetypes.parent(row).filter(|&it| view.contains(it)),
        archetypes.owner(row),
    )
}

impl Drawn {
    fn of(view: &View<'_>, entity: &EntityView<'_>) -> Self {
        let (archetypes, row) = (&view.world.archetypes, entity.row);
        Self {
            archetype: row.archetype(),
            audiences: entity.audiences,
            lanes: SmallVec::from_slice(&row.lanes[..archetypes[row.archetype()].plan.lanes]),
            blobs: row.blobs.clone(),
            links: links(view, entity),
            was_moving: entity.is_moving(),
        }
    }

    /// Takes on what is drawn now, and gives the components that may look different.
    #[inline]
    fn update(&mut self, view: &View<'_>, entity: &EntityView<'_>) -> ChangedSet {
        let old = std::mem::replace(&mut self.links, links(view, entity));
        let mut set = self.update_components(view, entity);
        set.set(ComponentId::PARENT, old.0 != self.links.0);
        set.set(ComponentId::OWNER, old.1 != self.links.1);
        set
    }

    #[inline]
    fn update_components(&mut self, view: &View<'_>, entity: &EntityView<'_>) -> ChangedSet {
        let world = view.world;
        let (row, archetype) = (entity.row, &world.archetypes[entity.row.archetype()]);
        let count = |blobs: &Blobs| blobs.as_ref().map_or(0, |it| it.len());
        // An archetype's id may have been given to another since.
        if (
            self.archetype,
            self.audiences,
            self.lanes.len(),
            count(&self.blobs),
        ) != (
            row.archetype(),
            entity.audiences,
            archetype.plan.lanes,
            archetype.blobs,
        ) {
            *self = Self::of(view, entity);
            return ChangedSet::EVERYTHING;
        }
        let (is_moving, mut set) = (entity.is_moving(), ChangedSet::default());
        let blends = std::mem::replace(&mut self.was_moving, is_moving) || is_moving;
        for part in archetype.parts_for(entity.audiences) {
            let (component, range) = (
                world.registry.component(part.component),
                part.at..part.at + part.lanes,
            );
            let old_blob =
                (part.blob.zip(self.blobs.as_ref())).map(|((index, _), all)| &all[index].bits);
            if blends && (component.blends_blob || !matches!(component.blend, BlendPlan::Never))
                || !same_lanes(&self.lanes[range.clone()], &row.lanes[range])
                || old_blob != row.blob_of(part).map(|it| &it.bits)
            {
                set.insert(part.component);
            }
        }
        if !set.is_empty() {
            self.lanes
                .copy_from_slice(&row.lanes[..archetype.plan.lanes]);
            self.blobs.clone_from(row.blobs);
        }
        set
    }
}

#[derive(Debug)]
struct Active {
    id: EntityId,
    /// `None` if it was not on the screen.
    drawn: Option<Drawn>,
    /// The newest tick that there was when it was last stirred.
    stirred_at: TickNumber,
}

#[derive(Debug, Default)]
pub(crate) struct ViewWatcher {
    active: Vec<Active>,
    /// Where each entity is in that list.
    places: FxHashMap<EntityId, usize>,
    /// All else that is on the screen.
    resting: FxHashMap<EntityId, Drawn>,
    /// By slot, the last entity that was stirred there.
    occupants: Vec<EntityId>,
    changes: Vec<Change>,
}

impl ViewWatcher {
    #[inline]
    fn stir(&mut self, id: EntityId, stirred_at: TickNumber) {
        let place = *self.places.entry(id).or_insert_with(|| {
            let drawn = self.resting.remove(&id);
            self.active.push(Active {
                id,
                drawn,
                stirred_at,
            });
            self.active.len() - 1
        });
        self.active[place].stirred_at = stirred_at;
    }

    /// Takes in what was `stirred` in a world whose newest tick is `newest`.
    fn activate(&mut self, world: &World, stirred: Option<&SlotSet>, newest: TickNumber) {
        let every_slot = || {
            world
                .store
                .entries
                .iter()
                .filter(|it| it.history.len() > 0)
                .map(|it| it.id.slot)
        };
        let everything = stirred.is_none().then(every_slot).into_iter().flatten();
        for slot in stirred
            .into_iter()
            .flat_map(SlotSet::iter)
            .chain(everything)
        {
            let id = world
                .store
                .at(slot)
                .map(|entry| entry.id)
                .unwrap_or_default();
            self.occupants.resize(
                self.occupants.len().max(slot.index() + 1),
                EntityId::default(),
            );
            let earlier = std::mem::replace(&mut self.occupants[slot.index()], id);
            if earlier != id && self.resting.contains_key(&earlier) {
                self.stir(earlier, newest);
            }
            self.stir(id, newest);
        }
        for entry in world
            .overlay
            .entries
            .iter()
            .filter(|it| it.history.len() > 0)
        {
            self.stir(entry.id, newest);
        }
        if stirred.is_none() {
            Vec::from_iter(self.resting.keys().copied())
                .into_iter()
                .for_each(|id| self.stir(id, newest));
            for Active {
                drawn, stirred_at, ..
            } in &mut self.active
            {
                drawn
                    .iter_mut()
                    .for_each(|it| it.archetype = ArchetypeId::GONE);
                *stirred_at = newest;
            }
        }
    }

    /// How `view` differs from the one of the last call.
    pub fn changes(
        &mut self,
        view: View<'_>,
        stirred: Option<&SlotSet>,
        newest: TickNumber,
    ) -> impl Iterator<Item = Change> + use<'_> {
        let (world, registry) = (view.world, &view.world.registry);
        self.activate(world, stirred, newest);
        // Until then a row may be extrapolated, or be drawn late for its `max_rate`.
        let settled = match view.blend {
            Some(Blending::Sent(TickNumber(u64::MAX))) => TickNumber(0),
            Some(Blending::Sent(moving_since)) => {
                view.time.tick.min(moving_since)
                    - (registry.max_blend_gap() + 2 * registry.longest_sample_interval)
            }
            _ => view.time.tick,
        };
        let mut place = 0;
        while let Some(Active {
            id,
            drawn,
            stirred_at,
        }) = self.active.get_mut(place)
        {
            let (id, entity) = (
                *id,
                view.entry(*id)
                    .and_then(|entry| EntityView::of(&view, entry)),
            );
            let set = match (&mut *drawn, &entity) {
                (Some(drawn), Some(entity)) => drawn.update(&view, entity),
                (None, None) => ChangedSet::default(),
                (_, entity) => {
                    *drawn = entity.as_ref().map(|it| Drawn::of(&view, it));
                    self.changes.push(match entity {
                        _ if id == VALUES => Change::Values(ChangedSet::EVERYTHING),
                        Some(_) => Change::Spawned(id),
                        None => Change::LeftView(id),
                    });
                    ChangedSet::default()
                }
            };
            if !set.is_empty() {
                self.changes.push(if id == VALUES {
                    Change::Values(set)
                } else {
                    Change::Changed(id, set)
                });
            }
            if *stirred_at >= settled || entity.is_some_and(|it| it.is_carried_on()) {
                place += 1;
                continue;
            }
            self.places.remove(&id);
            self.resting.extend(
                self.active
                    .swap_remove(place)
                    .drawn
                    .map(|drawn| (id, drawn)),
            );
            self.places
                .extend(self.active.get(place).map(|moved| (moved.id, place)));
        }
        if !self
            .changes
            .is_sorted_by_key(|it| it.rank(|id| view.depth(id)))
        {
            self.changes
                .sort_by_cached_key(|it| it.rank(|id| view.depth(id)));
        }
        self.changes.drain(..)
    }
}
