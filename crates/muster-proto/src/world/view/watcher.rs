//! Tells an engine what has changed on the screen since it last asked, without visiting what rests.
//!
//! Replication notes each slot that is *stirred*: it has a new row, or has come into view or left
//! it. Its entity is then *active*, and is compared with what was last drawn of it in each frame,
//! until the view has passed all its rows and nothing carries it on.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::entity::EntityView;
use super::{Blending, LOOK_AHEAD, View};
use crate::base::ids::{EntityId, PlayerId, Slot, TickNumber};
use crate::schema::blend::BlendPlan;
use crate::schema::protocol::{AudienceMask, ComponentId};
use crate::world::archetype::ArchetypeId;
use crate::world::blob::Blobs;
use crate::world::changes::{Change, ChangedSet};
use crate::world::history::{copy_lanes, same_lanes};
use crate::world::slot_set::SlotSet;
use crate::world::store::StoreEntry;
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

#[inline(always)]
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
    #[inline(always)]
    fn update(&mut self, view: &View<'_>, entity: &EntityView<'_>) -> ChangedSet {
        let old = std::mem::replace(&mut self.links, links(view, entity));
        let mut set = self.update_components(view, entity);
        set.set(ComponentId::PARENT, old.0 != self.links.0);
        set.set(ComponentId::OWNER, old.1 != self.links.1);
        set
    }

    #[inline(always)]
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
            copy_lanes(&mut self.lanes, &row.lanes[..archetype.plan.lanes]);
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
    /// Where it was last found in the store, which spares looking it up in every frame.
    position: usize,
}

impl Active {
    #[inline]
    fn known_entry<'a>(&self, world: &'a World) -> Option<&'a StoreEntry> {
        let entry = world.store.entries.get(self.position);
        entry.filter(|it| it.id == self.id && it.history.len() > 0)
    }

    #[inline]
    fn entry<'a>(&mut self, view: &View<'a>) -> Option<&'a StoreEntry> {
        self.known_entry(view.world).or_else(|| {
            self.position = view.world.store.position(self.id.slot).unwrap_or_default();
            view.entry(self.id)
        })
    }
}

/// The last entity that was stirred in a slot, and its place among the active ones at that time.
#[derive(Clone, Copy, Debug, Default)]
struct Occupant {
    id: EntityId,
    place: u32,
}

#[derive(Debug, Default)]
pub(crate) struct ViewWatcher {
    active: Vec<Active>,
    /// Where each entity is in that list.
    places: FxHashMap<EntityId, usize>,
    /// All else that is on the screen.
    resting: FxHashMap<EntityId, Drawn>,
    /// By slot.
    occupants: Vec<Occupant>,
    changes: Vec<Change>,
}

impl ViewWatcher {
    /// Gives the entity's place among the active ones.
    fn stir(&mut self, id: EntityId, stirred_at: TickNumber) -> usize {
        let place = *self.places.entry(id).or_insert_with(|| {
            let drawn = self.resting.remove(&id);
            self.active.push(Active {
                id,
                drawn,
                stirred_at,
                position: 0,
            });
            self.active.len() - 1
        });
        self.active[place].stirred_at = stirred_at;
        place
    }

    #[inline(always)]
    fn stir_slot(&mut self, world: &World, slot: Slot, stirred_at: TickNumber) {
        let earlier = self
            .occupants
            .get(slot.index())
            .copied()
            .unwrap_or_default();
        match self.active.get_mut(earlier.place as usize) {
            Some(it)
                if it.id == earlier.id && it.id.slot == slot && it.known_entry(world).is_some() =>
            {
                it.stirred_at = stirred_at
            }
            _ => self.stir_new_occupant(world, slot, earlier.id, stirred_at),
        }
    }

    fn stir_new_occupant(
        &mut self,
        world: &World,
        slot: Slot,
        earlier: EntityId,
        stirred_at: TickNumber,
    ) {
        let id = world.store.at(slot).map(|it| it.id).unwrap_or_default();
        if earlier != id && self.resting.contains_key(&earlier) {
            self.stir(earlier, stirred_at);
        }
        let place = self.stir(id, stirred_at) as u32;
        let len = self.occupants.len().max(slot.index() + 1);
        self.occupants.resize(len, Occupant::default());
        self.occupants[slot.index()] = Occupant { id, place };
    }

    /// Takes in what was `stirred` in a world whose newest tick is `newest`.
    fn activate(&mut self, world: &World, stirred: Option<&SlotSet>, newest: TickNumber) {
        let held = world.store.entries.iter().filter(|it| it.history.len() > 0);
        match stirred {
            Some(slots) => slots
                .iter()
                .for_each(|slot| self.stir_slot(world, slot, newest)),
            None => held.for_each(|it| self.stir_slot(world, it.id.slot, newest)),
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
                .for_each(|id| _ = self.stir(id, newest));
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
        while let Some(active) = self.active.get_mut(place) {
            let (entry, id, drawn) = (active.entry(&view), active.id, &mut active.drawn);
            view.prefetch(world.store.entries.get(active.position + LOOK_AHEAD));
            let was_shown = drawn.is_some();
            let shown = entry.and_then(|entry| {
                EntityView::with(
                    &view,
                    entry,
                    #[inline(always)]
                    |entity| {
                        let set = match drawn {
                            Some(drawn) => drawn.update(&view, entity),
                            None => {
                                *drawn = Some(Drawn::of(&view, entity));
                                ChangedSet::EVERYTHING
                            }
                        };
                        if !set.is_empty() {
                            self.changes.push(match id {
                                VALUES => Change::Values(set),
                                _ if was_shown => Change::Changed(id, set),
                                _ => Change::Spawned(id),
                            });
                        }
                        Some(entity.is_carried_on())
                    },
                )
            });
            if shown.is_none() && drawn.take().is_some() {
                self.changes.push(match id {
                    VALUES => Change::Values(ChangedSet::EVERYTHING),
                    _ => Change::LeftView(id),
                });
            }
            if active.stirred_at >= settled || shown == Some(true) {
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
