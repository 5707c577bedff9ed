//! Shows the host's own players the world, filtered as a guest's would be, and reports its changes.

use std::collections::VecDeque;

use crate::base::ids::{EntityId, PlayerId, Slot, TickNumber};
use crate::replication::interest::{
    InterestContext, RelevancyDelta, RelevancySet, SpatialIndex, ViewerId,
};
use crate::replication::pending_despawns::{PendingDespawns, entities_in};
use crate::schema::protocol::AudienceMask;
use crate::session::event::Event;
use crate::world::World;
use crate::world::changes::{Change, ChangeLog, ChangedSet};
use crate::world::effects::RaisedEffect;
use crate::world::slot_set::SlotSet;
use crate::world::view::View;
use crate::world::view::filter::{Revealed, ViewFilter};
use crate::world::view::watcher::Stirred;
use crate::world::viewer::Viewer;

/// The host's game is loading, so its players are shown nothing.
///
/// Rules hide things from `Host::players`, which leaves out those who are loading. So the view
/// stays empty until the rules have had a whole tick with those players in it.
#[derive(Debug)]
struct LoadingScreen {
    /// Never updated, and so always empty.
    nothing: RelevancySet,
    /// The first whole tick after the game finished loading.
    ends_with: Option<TickNumber>,
}

#[derive(Debug)]
pub(super) struct LocalView {
    relevancy: RelevancySet,
    /// The tick of the last update.
    tick: TickNumber,
    /// What that update brought into view, and what it despawned.
    revealed: Option<Box<Revealed>>,
    log: ChangeLog,
    pub stirred: Stirred,
    /// By slot, the id and the audiences that the game was told of. The world may have moved on.
    logged: Vec<(EntityId, AudienceMask)>,
    /// Entities that the game knows from an earlier relevancy set, which the new one may not hold.
    carried_over: SlotSet,
    despawns: PendingDespawns,
    /// Entities in view that have a new owner, until the game is told.
    owner_changes: VecDeque<(EntityId, Option<PlayerId>)>,
    loading: Option<Box<LoadingScreen>>,
    /// A host that is leaving runs no rules, so a loading screen never ends.
    is_leaving: bool,
}

fn view_of<'a>(
    relevancy: &'a RelevancySet,
    revealed: Option<&'a Revealed>,
    world: &'a World,
    tick: TickNumber,
) -> View<'a> {
    let filter = Some(ViewFilter {
        viewer: relevancy.viewer(),
        visible: relevancy.slots(),
        revealed,
    });
    View {
        filter,
        ..View::at_tick(world, tick)
    }
}

impl LocalView {
    pub fn new(tick: TickNumber) -> Self {
        Self {
            relevancy: RelevancySet::new(Viewer::Omniscient),
            tick,
            revealed: None,
            log: ChangeLog::default(),
            stirred: None,
            logged: Vec::new(),
            carried_over: SlotSet::default(),
            despawns: PendingDespawns::default(),
            owner_changes: VecDeque::new(),
            loading: None,
            is_leaving: false,
        }
    }

    pub fn relevancy(&self) -> &RelevancySet {
        &self.relevancy
    }

    /// Starts a new relevancy set, for these local players. With none, the view is of everything.
    pub fn set_players(&mut self, players: impl Iterator<Item = PlayerId>) {
        self.carried_over.extend(self.relevancy.slots());
        let viewer = Some(Viewer::Players(players.collect())).filter(|it| !it.players().is_empty());
        self.relevancy = RelevancySet::new(viewer.unwrap_or(Viewer::Omniscient));
        (self.revealed, self.stirred) = (None, None);
    }

    /// Goes on from the view that this member had as a guest, in which the game knew `known`.
    pub fn continue_from(
        &mut self,
        log: ChangeLog,
        known: Vec<EntityId>,
        despawns: PendingDespawns,
    ) {
        (self.log, self.despawns) = (log, despawns);
        self.relevancy = RelevancySet::new(Viewer::Omniscient);
        for id in known {
            self.carried_over.insert(id.slot);
            self.remember(id, AudienceMask::NONE);
        }
    }

    /// Gives the removals that tell the game that everything in view is gone.
    pub fn take_despawns(&mut self, world: &World) -> PendingDespawns {
        let mut despawns = std::mem::take(&mut self.despawns);
        self.start_log(world);
        let latest = view_of(&self.relevancy, self.revealed.as_deref(), world, self.tick);
        despawns.drop_world(entities_in(latest), self.log.drain(|id| latest.depth(id)));
        despawns
    }

    /// Empties the view while the game loads. If that is done, it returns at `first_whole_tick`.
    pub fn set_loading(&mut self, world: &World, is_done: bool, first_whole_tick: TickNumber) {
        match (&mut self.loading, is_done) {
            (Some(loading), true) => _ = loading.ends_with.get_or_insert(first_whole_tick),
            (Some(loading), false) => loading.ends_with = None,
            (None, false) => {
                (self.despawns, self.log) = (self.take_despawns(world), ChangeLog::default());
                self.stirred = None;
                self.loading = Some(Box::new(LoadingScreen {
                    nothing: RelevancySet::new(Viewer::Players(Default::default())),
                    ends_with: None,
                }));
            }
            (None, true) => {}
        }
    }

    pub fn leave(&mut self) {
        self.is_leaving = true;
    }

    /// What the players see at the last tick.
    pub fn latest<'a>(&'a self, world: &'a World) -> View<'a> {
        match &self.loading {
            Some(loading) => view_of(&loading.nothing, None, world, self.tick),
            None => view_of(&self.relevancy, self.revealed.as_deref(), world, self.tick),
        }
    }

    pub fn sees(&self, world: &World, index: &SpatialIndex, id: EntityId) -> bool {
        self.loading.is_none() && self.relevancy.sees(world, index, self.tick, id)
    }

    /// What has happened in [`latest`](Self::latest) since the last call.
    pub fn changes<'a>(&'a mut self, world: &'a World) -> impl Iterator<Item = Change> {
        let is_shown = self.loading.is_none();
        if is_shown {
            self.start_log(world);
        }
        let latest = view_of(&self.relevancy, self.revealed.as_deref(), world, self.tick);
        let logged = is_shown.then(|| self.log.drain(move |id| latest.depth(id)));
        self.despawns.drain().chain(logged.into_iter().flatten())
    }

    /// Raises the events for the game. False while its players are shown nothing.
    pub fn poll_events(
        &mut self,
        world: &World,
        index: &SpatialIndex,
        raise: &mut dyn FnMut(Event),
    ) -> bool {
        let has_ended = |it: &mut Box<LoadingScreen>| {
            !self.is_leaving && it.ends_with.is_some_and(|tick| tick <= self.tick)
        };
        let was_loading = self.loading.take_if(has_ended).is_some();
        self.stirred.take_if(|_| was_loading);
        if self.loading.is_some() {
            return false;
        }
        while let Some((entity, owner)) = self.owner_changes.pop_front() {
            if !was_loading || self.sees(world, index, entity) {
                raise(Event::OwnerChanged { entity, owner });
            }
        }
        true
    }

    /// Takes the tick's changes of owner from the world, and keeps those that the players can see.
    pub fn take_owner_changes(&mut self, world: &mut World) {
        let mut handed = std::mem::take(&mut world.tracker.owner_changes);
        handed.retain(|&(id, owner)| world.contains(id) && world.owner(id) == owner);
        let is_seen = |(id, _): &(EntityId, _)| self.relevancy.slots().contains(id.slot);
        self.owner_changes.extend(handed.drain(..).filter(is_seen));
        world.tracker.owner_changes = handed;
    }

    /// Brings the view up to the open tick, and logs the differences if the game reads them.
    pub fn update(&mut self, cx: &InterestContext<'_>, delta: &mut RelevancyDelta) {
        let (world, last) = (cx.world, std::mem::replace(&mut self.tick, cx.world.now));
        let (revealed, viewer) = (
            self.revealed.get_or_insert_default(),
            self.relevancy.viewer(),
        );
        revealed.despawned.clear();
        for (block, mask) in cx.dirty.vacated.shared(self.relevancy.slots()) {
            revealed.despawned.add(block, mask);
            // The update forgets what was withheld from a shared machine, so such an entity goes now.
            (block.slots(if viewer.is_shared() { mask } else { 0 }))
                .filter(|&slot| viewer.withheld(slot) != AudienceMask::NONE)
                .for_each(|slot| revealed.despawned.remove(slot));
        }
        let is_first = !self.relevancy.has_started();
        self.relevancy.update(cx, Some(ViewerId::LOCAL), delta);
        revealed.tick = self.tick;
        revealed.slots.clear();
        revealed.entered.clear();
        if let Viewer::Players(_) = self.relevancy.viewer() {
            revealed.slots.extend(&delta.entered);
            revealed.slots.extend(&delta.audiences_changed);
            // When the local players change, the relevancy set starts afresh and everything enters
            // it. Most of that is on the screen already, and must not vanish for a frame.
            if !is_first {
                revealed.entered.extend(&delta.entered);
            }
        }
        if let Some(stirred) = &mut self.stirred {
            (cx.dirty.touched.shared(self.relevancy.slots()))
                .for_each(|(block, mask)| stirred.add(block, mask));
            [&delta.entered, &delta.left, &delta.audiences_changed]
                .into_iter()
                .for_each(|it| stirred.extend(it));
        }
        let carried_over = std::mem::take(&mut self.carried_over);
        if !self.log.is_watched() {
            return;
        }
        for slot in carried_over.iter().chain(delta.left.iter()) {
            let (id, _) = self.logged[slot.index()];
            let stays = carried_over.contains(slot) && self.relevancy.slots().contains(slot);
            match world.store.live(id) {
                Some(row) if stays => {
                    self.remember(id, self.relevancy.viewer().audiences(world, slot, row));
                    delta.entered.remove(slot);
                    // The row that the game knew is gone, and may have had any component.
                    self.log.changed(id, ChangedSet::EVERYTHING);
                }
                row => self.log.removed(id, row.is_none()),
            }
        }
        let (viewer, relevant) = (self.relevancy.viewer(), self.relevancy.slots());
        let touched = cx.dirty.touched.shared(relevant);
        for (block, mask) in touched.chain(delta.audiences_changed.shared(relevant)) {
            for slot in block.slots(mask & !delta.entered.mask(block)) {
                let entry = &world.store.entries[slot.index()];
                if let Some((old, new)) = entry.history.at(last).zip(entry.history.live()) {
                    let audiences = viewer.audiences(world, slot, new);
                    let known = std::mem::replace(&mut self.logged[slot.index()].1, audiences);
                    let set = ChangedSet::seen(&world.archetypes, (old, known), (new, audiences));
                    self.log.changed(entry.id, set);
                }
            }
        }
        (delta.entered.iter()).for_each(|slot| self.log_spawn(world, slot));
    }

    /// Whether the players saw an effect of the tick that the update with `delta` has just shown.
    pub fn has_witnessed(
        &self,
        cx: &InterestContext<'_>,
        delta: &RelevancyDelta,
        effect: &RaisedEffect,
    ) -> bool {
        self.loading.is_none() && (self.relevancy).has_witnessed(cx, delta, self.tick - 1, effect)
    }

    /// Starts the log with everything that is in view, if the game has not read it before.
    fn start_log(&mut self, world: &World) {
        if !self.log.is_watched() {
            self.log.watch();
            self.carried_over.clear();
            (self.relevancy.slots().clone().iter()).for_each(|slot| self.log_spawn(world, slot));
        }
    }

    /// Reports the entity that was in a slot at the last tick. The open tick may have replaced it.
    fn log_spawn(&mut self, world: &World, slot: Slot) {
        let replaced = world.overlay.at(slot);
        let entry = replaced.unwrap_or(&world.store.entries[slot.index()]);
        self.remember(entry.id, AudienceMask::NONE);
        if let Some(row) = entry.history.at(self.tick) {
            let audiences = (self.relevancy.viewer()).audiences_at(world, slot, row, self.tick);
            self.remember(entry.id, audiences);
            (self.log).spawned(&world.archetypes, entry.id, row, audiences);
        }
    }

    fn remember(&mut self, id: EntityId, audiences: AudienceMask) {
        let len = self.logged.len().max(id.slot.index() + 1);
        self.logged.resize(len, Default::default());
        self.logged[id.slot.index()] = (id, audiences);
    }
}
