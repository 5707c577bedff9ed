//! Applies decoded packets to a guest's replica of the host's world.

use std::cmp::Reverse;
use std::collections::VecDeque;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::decode::DecodedPacket;
use super::progress::StreamProgress;
use crate::base::bits::{BitReader, Malformed};
use crate::base::ids::{EntityId, Generation, PlayerId, Slot, TickNumber};
use crate::replication::codec::creation::DecodedCreation;
use crate::replication::codec::header::{StateHeader, StreamId};
use crate::replication::codec::large_part;
use crate::replication::hierarchy::{is_rooted, lineage};
use crate::schema::protocol::{AudienceMask, ComponentId, Registry};
use crate::session::event::Event;
use crate::world::archetype::{ArchetypeId, MAX_GUEST_ARCHETYPES};
use crate::world::changes::{Change, ChangeLog, ChangedSet};
use crate::world::history::{Row, Stamp};
use crate::world::relations::RelationKeys;
use crate::world::row_edit::LooseRow;
use crate::world::slot_set::SlotSet;
use crate::world::view::View;
use crate::world::view::watcher::Stirred;
use crate::world::{MAX_DEPTH, Mode, VALUES, World};

#[derive(Debug)]
pub(super) struct Replica {
    stream: StreamId,
    world: World,
    progress: StreamProgress,
    log: ChangeLog,
    stirred: Stirred,
    /// Only a view raises any.
    events: VecDeque<Event>,
    /// The oldest tick that views and prediction may still read.
    in_use: TickNumber,
    highest_generation: Generation,
    /// Removed entities, which stay in the store until the view has caught up with their removal.
    tombstones: VecDeque<(TickNumber, EntityId)>,
    /// The parents, owners and keys that those had.
    tombstone_keys: FxHashMap<EntityId, RelationKeys>,
    /// Entities from an earlier link that this one has not sent again.
    stale: SlotSet,
    /// In a view, the entities that have got another parent, until that has been drawn.
    reparented: VecDeque<(TickNumber, EntityId)>,
    /// The components that each entity's newest row says are on their way beside it, each with the
    /// tick of the last row that did not say so.
    behind: FxHashMap<EntityId, SmallVec<[(ComponentId, TickNumber); 2]>>,
    /// The entities that have got a row with blobs, until those of the rows before it can be freed.
    superseded: VecDeque<(TickNumber, EntityId)>,
    /// Scratch.
    subtree: Vec<EntityId>,
}

impl Replica {
    pub fn new(registry: Arc<Registry>, players: &[PlayerId]) -> Self {
        Self {
            stream: StreamId::VIEW,
            world: World::new(registry, Mode::Predicting(players.to_vec()), TickNumber(0)),
            progress: StreamProgress::default(),
            log: ChangeLog::default(),
            stirred: None,
            events: VecDeque::new(),
            in_use: TickNumber(0),
            highest_generation: Generation(0),
            tombstones: VecDeque::new(),
            tombstone_keys: FxHashMap::default(),
            stale: SlotSet::default(),
            reparented: VecDeque::new(),
            behind: FxHashMap::default(),
            superseded: VecDeque::new(),
            subtree: Vec::new(),
        }
    }

    pub fn world(&self) -> &World {
        &self.world
    }

    pub fn world_mut(&mut self) -> &mut World {
        &mut self.world
    }

    pub fn progress(&self) -> &StreamProgress {
        &self.progress
    }

    /// The newest tick that the world holds anything of, on this link or an earlier one.
    pub fn newest(&self) -> TickNumber {
        self.world.received
    }

    /// The highest generation of any entity that it has held.
    pub fn highest_generation(&self) -> Generation {
        self.highest_generation
    }

    pub fn next_event(&mut self) -> Option<Event> {
        self.events.pop_front()
    }

    /// What has happened in its world since the last call.
    pub fn changes(&mut self) -> impl Iterator<Item = Change> {
        let Self { world, log, .. } = self;
        if !log.is_watched() {
            log.watch();
            for (id, row) in world.store.living() {
                log.spawned(&world.archetypes, id, row, AudienceMask::ALL);
            }
        }
        let view = View::at_tick(world, TickNumber(u64::MAX));
        log.drain(move |id| view.depth(id))
    }

    pub fn stirred(&mut self) -> &mut Stirred {
        &mut self.stirred
    }

    #[inline]
    fn stir(&mut self, slot: Slot) {
        if let Some(stirred) = &mut self.stirred {
            stirred.insert(slot);
        }
    }

    pub fn take_log(&mut self) -> ChangeLog {
        std::mem::take(&mut self.log)
    }

    /// The oldest tick whose rows must stay.
    fn oldest_kept(&self) -> TickNumber {
        let needed = self.progress.oldest_baseline().min(self.in_use);
        needed.max(self.newest() - 2 * self.world.registry.horizon())
    }

    /// Decodes the rest of a packet, and applies it only if all of it is valid.
    pub fn apply_packet(
        &mut self,
        header: &StateHeader,
        after_loss: bool,
        decoded: &mut DecodedPacket,
        bits: &mut BitReader<'_>,
    ) -> Result<(), Malformed> {
        let (tick, keep) = (header.tick, self.oldest_kept());
        decoded.read_packet(&mut self.world, header, keep, bits)?;
        let has_synced = (self.progress).advance(header, after_loss, self.world.registry.horizon());
        self.world.received = tick;
        // Changes name positions in the store, so they go in before a creation can move any.
        let mut blobs = decoded.blobs.drain(..);
        for changed in &decoded.changes {
            let entry = &mut self.world.store.entries[changed.position as usize];
            let blobs = changed.has_blobs.then(|| blobs.next()).flatten().flatten();
            if self.log.is_watched()
                && let Some(old) = entry.history.live()
            {
                let new = entry.history.pending_row(&blobs);
                let set = ChangedSet::between(&self.world.archetypes, old, new);
                self.log.changed(entry.id, set);
            }
            if changed.has_blobs {
                self.superseded.push_back((tick, entry.id));
            }
            entry.history.commit(changed.replaces, blobs);
        }
        if let Some(stirred) = &mut self.stirred {
            let entries = decoded
                .changes
                .iter()
                .map(|it| &self.world.store.entries[it.position as usize]);
            entries.for_each(|entry| stirred.insert(entry.id.slot));
        }
        for &position in &decoded.moving_on {
            (self.world.store.entries[position as usize].history).mark_moving_on();
        }
        for creation in decoded.creations.drain(..) {
            self.create(creation, tick, &decoded.lanes);
        }
        for &slot in &decoded.created_moving {
            if let Some(position) = self.world.store.position(slot) {
                self.world.store.entries[position].history.mark_moving_on();
            }
        }
        // With mixed reasons, children go first, so that each is reported with its own.
        if decoded.removals.windows(2).any(|it| it[0].1 != it[1].1) {
            decoded.removals.sort_unstable_by_key(|&(slot, _)| {
                let depth = |id| lineage(&self.world, id).take(MAX_DEPTH + 1).count();
                Reverse(self.world.store.at(slot).map_or(0, |entry| depth(entry.id)))
            });
        }
        for &(slot, despawned) in &decoded.removals {
            self.remove_slot(slot, tick, despawned);
        }
        if has_synced {
            self.finish_sync(tick);
        }
        Ok(())
    }

    /// Applies a creation that came in fragments.
    pub fn apply_large_creation(
        &mut self,
        tick: TickNumber,
        decoded: &mut DecodedPacket,
        bits: &mut BitReader<'_>,
    ) -> Result<(), Malformed> {
        decoded.read_creations(&mut self.world, tick, 1, bits)?;
        (decoded.creations.drain(..)).for_each(|it| self.create(it, tick, &decoded.lanes));
        self.world.received = tick.max(self.world.received);
        Ok(())
    }

    /// Removes what only earlier links had sent. With no interest radius, that counts as despawned.
    fn finish_sync(&mut self, tick: TickNumber) {
        let interest = self.world.registry.interest.as_ref();
        let despawned = interest.is_none_or(|(_, interest)| interest.radius.is_none());
        for slot in std::mem::take(&mut self.stale).iter() {
            self.remove_slot(slot, tick, despawned);
        }
        (self.events).extend((self.stream == StreamId::VIEW).then_some(Event::Synced));
    }

    /// The host is reloading, so another initial sync follows.
    pub fn restart_sync(&mut self) {
        self.progress.restart_sync();
        self.events.retain(|event| *event != Event::Synced);
    }

    fn awaited_since(&self, id: EntityId, component: ComponentId) -> Option<TickNumber> {
        let awaited = self.behind.get(&id)?.iter().find(|it| it.0 == component);
        Some(awaited?.1)
    }

    /// Applies a component that came beside its entity, unless a later row has done without it.
    pub fn apply_large_part(
        &mut self,
        tick: TickNumber,
        bits: &mut BitReader<'_>,
    ) -> Result<(), Malformed> {
        let Some((id, component, part)) = large_part::read(&self.world, tick, bits)? else {
            return Ok(());
        };
        let awaited_since = self.awaited_since(id, component);
        let World {
            store,
            archetypes,
            registry,
            ..
        } = &mut self.world;
        if let Some(row) = store
            .live(id)
            .filter(|row| awaited_since.unwrap_or(row.tick()) <= tick)
            && let Some(new) = archetypes.with_part(registry, row, component, Some(&part))
        {
            let tick = row.tick();
            self.put(id, new.row(tick));
        }
        Ok(())
    }

    #[inline]
    fn create(&mut self, creation: DecodedCreation, tick: TickNumber, lanes: &[i32]) {
        let new = Row {
            stamp: Stamp::new(tick, creation.archetype).without_trend(),
            lanes: &lanes[creation.lanes],
            blobs: &creation.blobs,
        };
        if !creation.behind.is_empty() {
            return self.put_without(creation.id, new, creation.behind);
        }
        if !self.behind.is_empty() {
            self.behind.remove(&creation.id);
        }
        self.put(creation.id, new);
    }

    /// Takes a row, but keeps the components that are `behind` as they were.
    #[cold]
    fn put_without(&mut self, id: EntityId, new: Row<'_>, behind: SmallVec<[ComponentId; 2]>) {
        let World {
            store,
            archetypes,
            registry,
            ..
        } = &mut self.world;
        let mut edited = None::<LooseRow>;
        for &component in &behind {
            let held = store
                .live(id)
                .and_then(|old| archetypes.loose_part(registry, old, component));
            let row = edited.as_ref().map_or(new, |it| it.row(new.tick()));
            edited = archetypes.with_part(registry, row, component, held.as_ref());
            if edited.is_none() {
                break;
            }
        }
        if let Some((edited, last)) = edited.zip(store.live(id).map(Row::tick)) {
            let since = |it| (it, self.awaited_since(id, it).unwrap_or(last));
            self.behind
                .insert(id, behind.into_iter().map(since).collect());
            self.put(id, edited.row(new.tick()));
        }
    }

    /// Makes a whole row an entity's newest, and spawns the entity if it is new.
    fn put(&mut self, id: EntityId, new: Row<'_>) {
        let tick = new.tick();
        // The parent may be gone: fragments can arrive after its removal.
        let keys = RelationKeys::of(&self.world.archetypes, Some(new));
        let may_be_above = |above: EntityId| above.slot != id.slot && above != VALUES;
        let can_attach = |parent| is_rooted(&self.world, parent, MAX_DEPTH, may_be_above);
        if !keys.parent.is_none_or(can_attach) || (id.slot == VALUES.slot) != (id == VALUES) {
            return;
        }
        let held = self.world.store.at(id.slot).map(|entry| entry.id);
        if held != Some(id) {
            held.into_iter().for_each(|other| self.evict(other, tick));
            self.world.store.create(id);
        }
        self.stale.remove(id.slot);
        self.stir(id.slot);
        self.highest_generation = self.highest_generation.max(id.generation);
        let (old, keep) = (self.world.store.live(id), self.oldest_kept());
        let archetypes = &self.world.archetypes;
        let old_keys = match old {
            Some(_) => RelationKeys::of(archetypes, old),
            None => self.tombstone_keys.remove(&id).unwrap_or_default(),
        };
        match old {
            Some(_) if !self.log.is_watched() => {}
            Some(old) => (self.log).changed(id, ChangedSet::between(archetypes, old, new)),
            None => self.log.spawned(archetypes, id, new, AudienceMask::ALL),
        }
        // An entity that changes owner along with its parent has no event of its own.
        let (entity, owner) = (id, keys.owner);
        let parents_owner = || Some(archetypes.owner(self.world.store.live(keys.parent?)?));
        let is_new_owner = owner != old.and(old_keys.owner);
        if is_new_owner && self.stream == StreamId::VIEW && parents_owner() != Some(owner) {
            self.events.push_back(Event::OwnerChanged { entity, owner });
        }
        if self.stream == StreamId::VIEW && old.is_some() && old_keys.parent != keys.parent {
            self.reparented.push_back((tick, id));
        }
        if archetypes.is_marked(new) {
            self.world.predicted.marked.insert(id);
        }
        let horizon = self.world.registry.horizon();
        (self.world.relations).relink_at(tick, horizon, id, old_keys, keys);
        if let Some(position) = self.world.store.position(id.slot) {
            let history = &mut self.world.store.entries[position].history;
            let archetype = &self.world.archetypes[new.archetype()];
            (self.world.holders).note(position, archetype, history.len() == 0);
            history.put(new.stamp, new.lanes, new.blobs.clone(), keep);
            if archetype.blobs > 0 && history.len() > 1 {
                self.superseded.push_back((tick, id));
            }
        }
    }

    fn remove_slot(&mut self, slot: Slot, tick: TickNumber, despawned: bool) {
        if let Some(entry) = self.world.store.at(slot) {
            self.remove(entry.id, tick, despawned);
        }
    }

    /// Removes an entity and its descendants, children first, and leaves tombstones.
    fn remove(&mut self, id: EntityId, tick: TickNumber, despawned: bool) {
        let (gone, keep) = (Stamp::new(tick, ArchetypeId::GONE), self.oldest_kept());
        self.world.relations.subtree(id, &mut self.subtree);
        while let Some(id) = self.subtree.pop() {
            let Some(position) = self.world.store.position(id.slot) else {
                continue;
            };
            let entry = &mut self.world.store.entries[position];
            if entry.id != id || entry.history.live().is_none() {
                continue;
            }
            (self.world.holders).note(position, &self.world.archetypes[ArchetypeId::GONE], false);
            let keys = RelationKeys::of(&self.world.archetypes, entry.history.live());
            entry.history.put(gone, &[], None, keep);
            (self.tombstone_keys).extend((keys != RelationKeys::default()).then_some((id, keys)));
            self.tombstones.push_back((tick, id));
            self.stale.remove(id.slot);
            self.stir(id.slot);
            self.log.removed(id, despawned);
        }
    }

    /// Clears a slot at once, because another entity needs it.
    fn evict(&mut self, id: EntityId, tick: TickNumber) {
        self.remove(id, tick, true);
        self.world.relations.subtree(id, &mut self.subtree);
        while let Some(id) = self.subtree.pop() {
            self.purge(id);
        }
    }

    fn purge(&mut self, id: EntityId) {
        let keys = self.tombstone_keys.remove(&id).unwrap_or_default();
        self.world
            .relations
            .relink(id, keys, RelationKeys::default());
        self.world.store.forget(id.slot);
        self.world.predicted.marked.remove(&id);
        self.world.predicted.vanished.remove(&id);
        self.behind.remove(&id);
    }

    /// The next entity that got another parent by `tick`, and when.
    #[inline]
    pub fn next_reparented(&mut self, tick: TickNumber) -> Option<(TickNumber, EntityId)> {
        self.reparented.pop_front_if(|it| it.0 <= tick)
    }

    /// Notes that nothing before `in_use` will be read, and purges the entities removed by then.
    #[inline]
    pub fn release_until(&mut self, in_use: TickNumber) {
        self.in_use = in_use;
        let until = in_use.max(self.newest() - 2 * self.world.registry.horizon());
        while let Some((_, id)) = self.tombstones.pop_front_if(|(tick, _)| *tick <= until) {
            let newest = self.world.store.get(id).and_then(|it| it.history.get(0));
            if newest.is_some_and(|row| !row.is_live() && row.tick() <= until) {
                self.purge(id);
            }
        }
        let keep = self.oldest_kept();
        while let Some((_, id)) = self.superseded.pop_front_if(|(tick, _)| *tick <= keep) {
            if let Some(entry) = self.world.store.get_mut(id) {
                entry.history.release_blobs(keep);
            }
        }
    }

    /// Starts an heir's new stream, which sends only what differs from the world that is held.
    pub fn continue_as(&mut self, stream: StreamId) {
        self.restart(true);
        self.stale.clear();
        (self.stream, self.in_use) = (stream, TickNumber(u64::MAX));
    }

    /// Starts on a new link. With `keeps_world`, the world stays on the screen, frozen, until it is
    /// replaced.
    pub fn restart(&mut self, keeps_world: bool) {
        let (tick, zero) = (self.newest(), TickNumber(0));
        let living = Vec::from_iter(self.world.store.living().map(|(id, _)| id));
        for &id in living.iter().filter(|_| !keeps_world) {
            // It leaves view and is not despawned, since the next host may well have it too.
            self.remove(id, tick, false);
        }
        self.release_until(TickNumber(u64::MAX));
        self.reparented.clear();
        self.behind.clear();
        self.superseded.clear();
        self.stirred = None;
        (self.progress, self.in_use) = (StreamProgress::default(), zero);
        let (archetypes, registry) = (&mut self.world.archetypes, &self.world.registry);
        let builder = &mut self.world.builder;
        for id in living {
            let Some(entry) = self.world.store.get_mut(id) else {
                continue;
            };
            if let Some(row) = entry.history.live() {
                builder.load(archetypes, registry, row, tick);
            }
            // The row moves to tick zero, as the new host's ticks may be lower than the old one's.
            let rebuilt = builder.finish(archetypes, registry, 2 * MAX_GUEST_ARCHETYPES);
            if let Ok((archetype, blobs)) = rebuilt {
                let stamp = Stamp::new(zero, archetype).without_trend();
                entry.history.clear();
                entry.history.put(stamp, &builder.row, blobs, zero);
            }
            self.stale.insert(id.slot);
        }
    }
}
