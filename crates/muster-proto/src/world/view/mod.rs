//! Reads a world: at one tick, between two, with predictions on top, or as one player sees it.

mod dynamic;
mod entity;
pub(crate) mod fade;
pub(crate) mod filter;
mod interpolate;
pub(super) mod query;
mod reparent;
mod sampled;
pub(crate) mod watcher;

use super::fractional_tick::FractionalTick;
use super::holders::Entries;
use super::participant::Participant;
use super::spawn::provisional_id;
use super::store::{Store, StoreEntry};
use super::{MAX_DEPTH, VALUES, World};
use crate::base::ids::{EntityId, PlayerId, Team, TickNumber};
use crate::schema::protocol::ComponentId;
use crate::schema::protocol::builtin::{EntityTeam, Origin};
use crate::schema::{Replicate, Typed};
use entity::EntityView;
use fade::Fades;
use filter::ViewFilter;
pub(crate) use interpolate::Blending;
use query::Query;

/// How many entities ahead rows are prefetched.
const LOOK_AHEAD: usize = 4;

/// How the entities that the viewer predicts are shown, where that differs from the rest.
#[derive(Clone, Copy, Debug)]
pub(crate) enum OwnEntities<'a> {
    None,
    /// On a guest, those that are among these predictions come from there, at this time.
    Predicted(&'a Store, FractionalTick),
    /// For lag compensation on the host: this player's own are as they are now, and the rest as it
    /// drew them.
    Present(PlayerId, &'a Participant),
}

/// The world at one instant, read-only. Values are copies. `Session::view` has an example.
#[derive(Clone, Copy, Debug)]
pub struct View<'a> {
    pub(crate) world: &'a World,
    pub(crate) time: FractionalTick,
    pub(crate) own: OwnEntities<'a>,
    /// Limits the host's own view to what a guest would be sent.
    pub(crate) filter: Option<ViewFilter<'a>>,
    /// If set, values are interpolated between ticks.
    pub(crate) blend: Option<Blending>,
    /// Offsets that hide a guest's discontinuities, if it has any.
    pub(crate) fades: Option<&'a Fades>,
}

impl<'a> View<'a> {
    /// The world as it was at `tick`.
    #[inline]
    pub(crate) fn at_tick(world: &'a World, tick: TickNumber) -> Self {
        Self {
            world,
            time: FractionalTick::at(tick),
            own: OwnEntities::None,
            filter: None,
            blend: None,
            fades: None,
        }
    }

    #[inline]
    pub(crate) fn for_rules(world: &'a World) -> Self {
        match world.is_predicting() {
            false => Self::at_tick(world, world.now),
            true => Self {
                own: OwnEntities::Predicted(&world.overlay, FractionalTick::at(world.now)),
                ..Self::at_tick(world, world.received)
            },
        }
    }

    /// The host's world as a player's screen showed it, if its input has said when that was.
    pub(crate) fn as_seen(world: &'a World, player: PlayerId) -> Option<Self> {
        let participant = world.players.get(&player)?;
        Some(Self {
            time: participant.seen?,
            own: OwnEntities::Present(player, participant),
            blend: Some(Blending::Sent(world.now)),
            ..Self::at_tick(world, world.now)
        })
    }

    #[inline]
    fn predicted(&self) -> Option<&'a Store> {
        match self.own {
            OwnEntities::Predicted(predictions, _) => Some(predictions),
            _ => None,
        }
    }

    #[inline]
    fn entry(&self, id: EntityId) -> Option<&'a StoreEntry> {
        self.world.store.get(id).or_else(|| self.overlay()?.get(id))
    }

    /// Starts loading the rows of an entry that will soon be read, on the guess that it has one for
    /// each tick.
    #[inline(always)]
    fn prefetch(&self, entry: Option<&StoreEntry>) {
        let age = self.world.received.since(self.time.tick) as usize;
        if let Some(entry) = entry.filter(|_| age > 0) {
            entry.history.prefetch(age);
        }
    }

    /// The entities that this view shows and the world's store may lack.
    #[inline]
    fn overlay(&self) -> Option<&'a Store> {
        (self.filter.map(|_| &self.world.overlay)).or(self.predicted())
    }

    #[inline]
    fn entity(&self, id: EntityId) -> Option<EntityView<'a>> {
        EntityView::of(self, self.entry(id).filter(|_| id != VALUES)?)
    }

    /// Entities that only the prediction has: the host has not confirmed them yet, or has reused
    /// their slots since the prediction was last checked.
    fn provisional(&self) -> impl Iterator<Item = EntityId> + use<'a> {
        self.only_in(self.predicted()).map(|entry| entry.id)
    }

    fn only_in(
        &self,
        overlay: Option<&'a Store>,
    ) -> impl Iterator<Item = &'a StoreEntry> + use<'a> {
        let store = &self.world.store;
        let entries = overlay.into_iter().flat_map(|overlay| &overlay.entries);
        entries.filter(|entry| store.get(entry.id).is_none())
    }

    /// The tick that is shown, or the last one before the instant that is.
    pub fn tick(&self) -> TickNumber {
        self.game_tick(self.time.tick)
    }

    /// How far the instant lies past [`tick`](Self::tick), from 0 up to 1. In a pause it is 0.
    pub fn fraction(&self) -> f32 {
        let is_running = self.game_tick(self.time.tick + 1) > self.tick();
        if is_running {
            self.time.fraction as f32
        } else {
            0.0
        }
    }

    /// The tick of the newest state that this member holds for an entity.
    pub fn tick_of(&self, id: EntityId) -> Option<TickNumber> {
        self.entity(id)?;
        Some(self.game_tick(self.entry(id)?.history.get(0)?.tick()))
    }

    /// One of an entity's components, or a tuple of them.
    #[inline]
    pub fn get<Q: Query>(&self, id: EntityId) -> Option<Q> {
        let (ids, entry) = (
            Q::ids(&self.world.registry),
            self.entry(id).filter(|_| id != VALUES)?,
        );
        EntityView::with(
            self,
            entry,
            #[inline(always)]
            |entity| Q::fetch(ids, entity),
        )
    }

    /// Whether an entity has the component `T`.
    pub fn has<T: Replicate>(&self, id: EntityId) -> bool {
        self.entity(id)
            .zip(self.world.registry.component_id::<T>())
            .is_some_and(|(entity, id)| entity.part(id).is_some())
    }

    /// Whether the entity is in view.
    pub fn contains(&self, id: EntityId) -> bool {
        self.entity(id).is_some()
    }

    /// Every entity that has the components `Q`. `()` lists them all.
    ///
    /// It visits only the entities that have the rarest of them, or had it a few seconds ago.
    pub fn iter<Q: Query>(&self) -> impl Iterator<Item = (EntityId, Q)> + use<'a, Q> {
        let (ids, mut rarest) = (Q::ids(&self.world.registry), None);
        Q::require(ids, &mut |component| {
            self.note_rarest(component, &mut rarest)
        });
        self.visit(
            rarest,
            #[inline(always)]
            move |entity| Q::fetch(ids, entity),
        )
    }

    /// Replaces `rarest` with the holders of `component`, if they are quicker to visit.
    #[inline]
    fn note_rarest(&self, component: ComponentId, rarest: &mut Option<&'a Entries>) {
        let holders = self.world.holders.of(component);
        // With half of all entities, the list would be no quicker than visiting each.
        if holders.len() < rarest.map_or(self.world.store.entries.len() / 2, Entries::len)
            && !component.is_builtin()
        {
            *rarest = Some(holders);
        }
    }

    /// What `fetch` finds in each entity, or in each of the `rarest`.
    #[inline(always)]
    fn visit<T, F: Fn(&EntityView<'a>) -> Option<T> + Copy>(
        &self,
        rarest: Option<&'a Entries>,
        fetch: F,
    ) -> impl Iterator<Item = (EntityId, T)> + use<'a, T, F> {
        let (view, entries) = (*self, &self.world.store.entries);
        let mut all = entries[..if rarest.is_some() { 0 } else { entries.len() }].iter();
        let listed = rarest
            .into_iter()
            .flat_map(Entries::positions)
            .map(|it| &entries[it]);
        let mut others = listed.chain(self.only_in(self.overlay()));
        std::iter::from_fn(move || {
            loop {
                let entry = all.next().or_else(|| others.next())?;
                view.prefetch(all.as_slice().get(LOOK_AHEAD));
                if entry.id != VALUES
                    && let Some(found) = EntityView::with(&view, entry, fetch)
                {
                    return Some((entry.id, found));
                }
            }
        })
    }

    /// How many entities are in view. It counts them.
    pub fn len(&self) -> usize {
        self.iter::<()>().count()
    }

    /// Whether no entity is in view.
    pub fn is_empty(&self) -> bool {
        self.iter::<()>().next().is_none()
    }

    /// A one-per-world value, once the host has set it.
    pub fn value<T: Replicate>(&self) -> Option<T> {
        let values = EntityView::of(self, self.world.store.get(VALUES)?)?;
        <T as Query>::fetch(<T as Query>::ids(&self.world.registry), &values)
    }

    /// The player who owns an entity.
    pub fn owner(&self, id: EntityId) -> Option<PlayerId> {
        self.world.archetypes.owner(self.entity(id)?.row)
    }

    /// The team that the host gave an entity itself, as opposed to its owner.
    pub fn team(&self, id: EntityId) -> Option<Team> {
        Some(
            self.entity(id)?
                .read(&Typed::<EntityTeam>::NEW, ComponentId::TEAM)?
                .0,
        )
    }

    /// The entity that this one is attached to.
    pub fn parent(&self, id: EntityId) -> Option<EntityId> {
        // A view that lags may show a child whose old parent's slot has been reused.
        let parent = self.world.archetypes.parent(self.entity(id)?.row);
        parent.filter(|&parent| self.blend.is_none() || self.contains(parent))
    }

    /// How many parents lie above an entity.
    pub(crate) fn depth(&self, id: EntityId) -> usize {
        std::iter::successors(self.parent(id), |&id| self.parent(id))
            .take(MAX_DEPTH + 1)
            .count()
    }

    /// The entities attached directly to this one.
    pub fn children(&self, id: EntityId) -> impl Iterator<Item = EntityId> + use<'a> {
        let view = *self;
        let indexed = self.world.relations.children_since(id, self.time.tick);
        let candidates = indexed.chain(self.provisional());
        candidates.filter(move |&child| view.parent(child) == Some(id))
    }

    /// The entities that a player owns.
    pub fn owned_by(&self, player: PlayerId) -> impl Iterator<Item = EntityId> + use<'a> {
        let view = *self;
        let indexed = self.world.relations.owned_since(player, self.time.tick);
        let candidates = indexed.chain(self.provisional());
        candidates.filter(move |&id| view.owner(id) == Some(player))
    }

    /// On a guest, the provisional id that one of its players' entities had, or would have had, as
    /// a predicted spawn. With it an engine can keep its own object when the host's id takes over.
    pub fn provisional_id(&self, id: EntityId) -> Option<EntityId> {
        let (owner, origin) = (self.owner(id)?, self.get::<Origin>(id)?);
        provisional_id(self.world.predicted_players(), owner, origin)
    }

    /// The author's own key for an entity.
    pub fn key(&self, id: EntityId) -> Option<u64> {
        self.world.archetypes.key(self.entity(id)?.row)
    }

    /// The entity that has the author's own `key`.
    pub fn find(&self, key: u64) -> Option<EntityId> {
        let holders = self.world.relations.keyed_since(key, self.time.tick);
        holders
            .filter(|&id| self.key(id) == Some(key))
            .reduce(|a, b| std::cmp::max_by_key(a, b, |&id| self.world.last_keyed(id, key)))
    }

    /// Whether the component `T` is among those that a [`Change::Changed`](crate::Change::Changed) reports.
    pub fn changed<T: Replicate>(&self, set: super::changes::ChangedSet) -> bool {
        (self.world.registry.component_id::<T>()).is_some_and(|id| set.contains(id))
    }
}
