//! The rules' calls that change an entity's components, on the host and on a guest that predicts.

use std::any::type_name;

use super::archetype::{ArchetypeId, MAX_GUEST_ARCHETYPES, MAX_HOST_ARCHETYPES, Part};
use super::blob::{Blobs, with_bits};
use super::component::{ComponentData, id_of};
use super::error::WorldError;
use super::history::{Row, Stamp, same_lanes};
use super::relations::RelationKeys;
use super::store::StoreEntry;
use super::{Mode, VALUES, World};
use crate::base::ids::EntityId;
use crate::base::rope::Rope;
use crate::schema::protocol::builtin::TeleportCount;
use crate::schema::protocol::{AudienceMask, ComponentId};
use crate::schema::{Data, Identity, Reader, Replicate, Size, Typed};

impl World {
    /// The newest row of an entity that this member simulates. On a guest, any other entity gives
    /// `None`, because the guest may simply not have been told of it.
    pub(super) fn simulated_row(&self, id: EntityId) -> Result<Option<Row<'_>>, WorldError> {
        match self.mode {
            Mode::Authoritative(_) | Mode::Rollback(_) => match self.store.live(id) {
                None => Err(WorldError::NoEntity(id)),
                row => Ok(row),
            },
            Mode::Predicting(_) => Ok(self.predicted_row(id)),
        }
    }

    /// That row, and where the component `T` lies in it.
    #[inline]
    pub(super) fn simulated_part<T>(
        &self,
        id: EntityId,
        component: ComponentId,
    ) -> Result<Option<(Row<'_>, &Part)>, WorldError> {
        let row = self.simulated_row(id)?;
        let found =
            row.and_then(|row| Some((row, self.archetypes[row.archetype()].part(component)?)));
        // A guest is not sent every component.
        match found.is_some() || self.is_predicting() {
            true => Ok(found),
            false => Err(WorldError::NoComponent(id, type_name::<T>())),
        }
    }

    /// Gives an entity a component, or replaces the one that it has.
    #[inline]
    pub fn set<T: Data>(&mut self, id: EntityId, value: T) -> Result<(), WorldError> {
        let typed = id_of(&self.registry, value.identity())?;
        match typed.is_bridged {
            false => self.set_by_id(id, typed.id, &value),
            true => self.set_bridged(id, typed.id, &value),
        }
    }

    /// [`set`](Self::set), for a component that is named by its id.
    #[inline(always)]
    pub(crate) fn set_by_id<C: ComponentData>(
        &mut self,
        id: EntityId,
        component: ComponentId,
        value: &C,
    ) -> Result<(), C::Error> {
        let is_predicting = self.is_predicting();
        let entry = if is_predicting {
            let entry = (self.overlay.get_mut(id)).filter(|_| !self.predicted.frozen.contains(&id));
            entry.inspect(|_| self.tracker.predicted.insert(component))
        } else {
            if let Some(later) = self.tracker.predict_next_write(id.slot)
                && let Some(later) = self.store.entries.get(later.index())
            {
                later.history.prefetch_head();
            }
            self.store.get_mut(id)
        };
        let Some(entry) = entry else {
            return Ok(self.simulated_row(id).map(drop)?);
        };
        let with_part = |old: Row<'_>| self.archetypes[old.archetype()].part(component);
        let Some((old, part)) = (entry.history.live()).and_then(|old| Some((old, with_part(old)?)))
        else {
            return self.rebuild_row(id, |world| {
                (world.builder).add_by_id(&world.registry, component, value, world.now)
            });
        };
        let Size {
            lanes: len,
            has_blob,
        } = value.size_in(&self.registry, component);
        let old_lanes = &old.lanes[part.at..][..len];
        (self.builder).quantise(&self.registry, component, value, Some(old_lanes))?;
        let (lanes, blob) = (
            &self.builder.row[..len],
            has_blob.then(|| old.blob_of(part)).flatten(),
        );
        let bits = blob.and_then(|blob| blob.bits.changed_to(&self.builder.blob));
        let blobs = bits.map(|bits| with_bits(old.blobs, part, bits, self.now));
        if blobs.is_none() && same_lanes(lanes, old_lanes) {
            return Ok(());
        }
        let keep = match is_predicting {
            false => self.tracker.touch(id.slot, part.audience, self.now),
            true => self.now - 2 * self.registry.horizon(),
        };
        entry.history.edit(self.now, keep)[part.at..][..len].copy_from_slice(lanes);
        if let Some(blobs) = blobs {
            entry.history.set_blobs(blobs);
        }
        Ok(())
    }

    /// Gives a component of a simulated entity another blob.
    pub(super) fn set_blob(&mut self, id: EntityId, part: &Part, bits: Rope) {
        let (entry, keep) = if self.is_predicting() {
            self.tracker.predicted.insert(part.component);
            let entry = (self.overlay.get_mut(id)).filter(|_| !self.predicted.frozen.contains(&id));
            (entry, self.now - 2 * self.registry.horizon())
        } else {
            (
                self.store.get_mut(id),
                self.tracker.touch(id.slot, part.audience, self.now),
            )
        };
        if let Some(StoreEntry { history, .. }) = entry
            && let Some(old) = history.live()
        {
            let blobs = with_bits(old.blobs, part, bits, self.now);
            history.edit(self.now, keep);
            history.set_blobs(blobs);
        }
    }

    /// Reads a component, lets `change` alter it, and sets it again.
    pub fn modify<T: Replicate>(
        &mut self,
        id: EntityId,
        change: impl FnOnce(&mut T),
    ) -> Result<(), WorldError> {
        let (typed, registry) = (id_of(&self.registry, Identity::of::<T>())?, &self.registry);
        let read = |(row, _)| match typed.is_bridged {
            false => self.archetypes.read::<T>(row, typed.id),
            true => registry.to_own(
                &Typed::NEW,
                typed.id,
                self.archetypes.value(registry, row, typed.id)?,
            ),
        };
        let Some(mut value) = self.simulated_part::<T>(id, typed.id)?.and_then(read) else {
            return Ok(());
        };
        change(&mut value);
        self.set(id, value)
    }

    /// Takes a component from an entity, if it has one.
    pub fn remove<T: Replicate>(&mut self, id: EntityId) -> Result<(), WorldError> {
        self.remove_dynamic(id, &Typed::<T>::NEW)
    }

    /// [`remove`](Self::remove), for a type that is defined at run time.
    pub fn remove_dynamic(
        &mut self,
        id: EntityId,
        component: &impl Reader,
    ) -> Result<(), WorldError> {
        self.remove_by_id(id, id_of(&self.registry, component.identity())?.id)
    }

    /// [`remove`](Self::remove), for a component that is named by its id.
    pub(crate) fn remove_by_id(
        &mut self,
        id: EntityId,
        component: ComponentId,
    ) -> Result<(), WorldError> {
        let row = self.simulated_row(id)?;
        if row.is_none_or(|row| self.archetypes[row.archetype()].part(component).is_none()) {
            return Ok(());
        }
        self.rebuild_row(id, |world| {
            world.builder.retain(|other| other != component);
            Ok(())
        })
    }

    /// Says that an entity's move in this tick is a jump, so that nobody draws it on its way.
    pub fn teleport(&mut self, id: EntityId) -> Result<(), WorldError> {
        let row = self.simulated_row(id)?;
        let old = row.and_then(|row| self.archetypes.read(row, ComponentId::TELEPORTS));
        let count = old.map_or(0, |TeleportCount(count)| count.wrapping_add(1));
        self.set(id, TeleportCount(count))
    }

    /// Changes which components an entity has: loads its row into the builder, lets `change` edit
    /// that, and stores the result.
    #[cold]
    pub(super) fn rebuild_row<E: From<WorldError>>(
        &mut self,
        id: EntityId,
        change: impl FnOnce(&mut Self) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut builder = std::mem::take(&mut self.builder);
        let loaded = self.simulated_row(id).map(|row| {
            row.map(|row| builder.load(&self.archetypes, &self.registry, row, self.now))
        });
        self.builder = builder;
        if loaded?.is_some() {
            change(self)?;
            let (archetype, blobs) = self.finish_row()?;
            self.store_row(id, archetype, blobs);
        }
        Ok(())
    }

    /// Finishes the builder's row, within this world's limit on archetypes.
    pub(crate) fn finish_row(&mut self) -> Result<(ArchetypeId, Blobs), WorldError> {
        if self.is_predicting() {
            // A prediction with components that the guest is not sent would never match.
            let (builder, registry) = (&mut self.builder, &self.registry);
            let unsent =
                AudienceMask::HOST | AudienceMask::OWNER.when(builder.has(ComponentId::PREDICTED));
            builder.retain(|id| !registry.component(id).audience.meets(unsent));
            return builder.finish(&mut self.archetypes, registry, MAX_GUEST_ARCHETYPES);
        }
        // A refusal makes a sweep due, which may free enough archetypes for a second try.
        let mut finish = || {
            self.sweep_archetypes(None);
            (self.builder).finish(&mut self.archetypes, &self.registry, MAX_HOST_ARCHETYPES)
        };
        finish().or_else(|_| finish())
    }

    /// Makes the builder's finished row an entity's newest, and updates the relations and the
    /// tracker.
    pub(crate) fn store_row(&mut self, id: EntityId, archetype: ArchetypeId, blobs: Blobs) {
        let stamp = Stamp::new(self.now, archetype);
        let lanes = &self.builder.row[..self.archetypes[archetype].plan.lanes];
        if self.is_predicting() {
            self.tracker.predicted.insert(ComponentId::ORIGIN);
            if let Some(entry) = self.overlay.get_mut(id) {
                let keep = self.now - 2 * self.registry.horizon();
                entry.history.put(stamp, lanes, blobs, keep);
            }
            self.note_prediction(id);
            return;
        }
        let history = &mut self.store.entries[id.slot.index()].history;
        let old = RelationKeys::of(&self.archetypes, history.live());
        if let Mode::Rollback(rewinder) = &mut self.mode {
            rewinder.count(
                id.slot,
                history.live().is_some(),
                archetype != ArchetypeId::GONE,
            );
        }
        let row = Row {
            stamp,
            lanes,
            blobs: &None,
        };
        let new = RelationKeys::of(&self.archetypes, Some(row));
        let made = &self.archetypes[archetype];
        let deep = made.published.is_none() || new.owner.is_some() || made.is_predictable;
        (self.holders).note(id.slot.index(), made, history.len() == 0);
        let keep = self.tracker.restructure(id.slot, deep, self.now);
        history.put(stamp, lanes, blobs, keep);
        (self.relations).relink_at(self.now, self.registry.horizon(), id, old, new);
        if archetype == ArchetypeId::GONE {
            debug_assert_ne!(id, VALUES);
            if let Mode::Authoritative(allocator) = &mut self.mode {
                allocator.release(id.slot, self.now);
            }
            self.tracker.vacated.insert(id.slot);
        } else if let Some(parent) = old.parent.filter(|_| old.parent != new.parent) {
            self.tracker.detached.push((id.slot, parent.slot));
        }
    }
}
