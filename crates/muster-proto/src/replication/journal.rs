//! Keeps the recent edits of each blob, so that a guest is sent only those that it lacks.
//!
//! A journal reaches back about as far as its edits cost less than the blob does. So a guest that
//! was away, or that took a minute to receive a large blob, catches up by edits alone.

use std::borrow::Cow;
use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::codec::blob::{BlobForm, Edit};
use crate::base::ids::{Slot, TickNumber};
use crate::base::rope::Patch;
use crate::schema::protocol::{AudienceMask, Component, ComponentId};
use crate::world::World;
use crate::world::blob::Blob;
use crate::world::history::History;

/// About the memory that an edit takes besides its bits.
const EDIT_OVERHEAD_BITS: usize = 8 * 200;
/// Edits are taken to be smaller than their blob compressed, if it is this many times their size.
const SURE_SAVING: usize = 64;

/// Which versions of a blob some guests are sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Series {
    /// Those of the ticks that views are sent. An edit must not reveal what lay in between.
    Sent,
    /// The same, of a component with a `max_rate`, for those who do not predict its entity.
    Published,
    /// Those of every tick, for heirs.
    EveryTick,
}

impl Series {
    pub fn of(component: &Component, audiences: AudienceMask) -> Self {
        if audiences.meets(AudienceMask::HOST) {
            Self::EveryTick
        } else if component.interval > 1 && !audiences.meets(AudienceMask::EXACT) {
            Self::Published
        } else {
            Self::Sent
        }
    }
}

pub(super) type JournalKey = (Slot, ComponentId, Series);

#[derive(Debug)]
struct Journal {
    /// It has every edit after this tick.
    since: TickNumber,
    edits: VecDeque<Edit>,
    /// The sum of their patches' sizes.
    bits: usize,
    /// The version after the last edit.
    latest: Blob,
    /// A later one, until the tick that makes it an edit.
    next: Option<Blob>,
}

impl Journal {
    fn starting_from(blob: &Blob) -> Self {
        Self {
            since: blob.changed,
            edits: VecDeque::new(),
            bits: 0,
            latest: blob.clone(),
            next: None,
        }
    }

    fn commit(&mut self, tick: TickNumber, horizon: u64) {
        let Some(next) = self.next.take() else {
            return;
        };
        let patch = Patch::between(&self.latest.bits, &next.bits);
        self.latest = next;
        if !patch.is_empty() {
            self.bits += patch.written_len();
            self.edits.push_back(Edit { tick, patch });
            self.trim(tick - horizon);
        }
    }

    /// Forgets edits that are `old`, until the rest take no more memory than the blob. Newer ones
    /// may overwrite each other, so more of them stay.
    fn trim(&mut self, old: TickNumber) {
        let len = self.latest.bits.len();
        while let Some(oldest) = self.edits.front()
            && match oldest.tick <= old {
                true => self.bits + self.edits.len() * EDIT_OVERHEAD_BITS > len,
                false => self.bits > 4 * len,
            }
        {
            (self.since, self.bits) = (oldest.tick, self.bits - oldest.patch.written_len());
            self.edits.pop_front();
        }
    }
}

#[derive(Debug, Default)]
pub(super) struct Journals {
    all: FxHashMap<JournalKey, Journal>,
    /// Those that have a `next` version.
    unsent: Vec<JournalKey>,
}

impl Journals {
    /// Takes in what the open tick did to an entity's blobs.
    pub fn note(&mut self, world: &World, slot: Slot) {
        let exact = &world.store.entries[slot.index()].history;
        let Some(row) = exact.live() else {
            return;
        };
        for part in world.archetypes[row.archetype()]
            .parts
            .iter()
            .filter(|it| it.blob.is_some())
        {
            let published = world.store.published(slot);
            let histories = [
                (
                    Series::Sent,
                    Some(exact).filter(|_| part.audience != AudienceMask::HOST),
                ),
                (
                    Series::Published,
                    published.filter(|_| world.registry.component(part.component).interval > 1),
                ),
                (
                    Series::EveryTick,
                    Some(exact).filter(|_| world.tracker.has_heirs),
                ),
            ];
            for (series, history) in histories {
                if let Some(history) = history {
                    self.note_version(world, (slot, part.component, series), history);
                }
            }
        }
    }

    fn note_version(&mut self, world: &World, key: JournalKey, history: &History) {
        let [old, new] = [world.now - 1, world.now].map(|tick| {
            let row = history.at(tick)?;
            row.blob_of(world.archetypes[row.archetype()].part(key.1)?)
        });
        let Some((old, new)) = old.zip(new.filter(|new| new.changed == world.now)) else {
            return;
        };
        let journal = self
            .all
            .entry(key)
            .or_insert_with(|| Journal::starting_from(old));
        // It may be that of an earlier entity, or have missed the edits of a time with no heirs.
        if journal.next.as_ref().unwrap_or(&journal.latest).changed != old.changed {
            *journal = Journal::starting_from(old);
        }
        let is_listed = journal.next.replace(new.clone()).is_some();
        match key.2 {
            Series::EveryTick => journal.commit(world.now, world.registry.horizon()),
            _ => self.unsent.extend((!is_listed).then_some(key)),
        }
    }

    /// Views are about to be sent the open tick.
    #[inline]
    pub fn commit(&mut self, world: &World) {
        for key in self.unsent.drain(..) {
            if let Some(journal) = self.all.get_mut(&key) {
                journal.commit(world.now, world.registry.horizon());
            }
        }
    }

    /// Once in a horizon, forgets old edits, and the journals of blobs that are gone.
    #[inline]
    pub fn sweep(&mut self, world: &World) {
        let horizon = world.registry.horizon();
        if self.all.is_empty() || !world.now.0.is_multiple_of(horizon) {
            return;
        }
        self.all.retain(|&(slot, component, _), journal| {
            journal.trim(world.now - horizon);
            let row = world.store.entries[slot.index()].history.live();
            let blob =
                row.and_then(|row| row.blob_of(world.archetypes[row.archetype()].part(component)?));
            blob.is_some() && (journal.next.is_some() || !journal.edits.is_empty())
        });
    }

    /// The smallest form of `blob` at `tick`, for a guest that has its version of `held`.
    pub fn form<'a>(
        &'a self,
        key: JournalKey,
        blob: &'a Blob,
        held: Option<TickNumber>,
        tick: TickNumber,
    ) -> BlobForm<'a> {
        let whole = BlobForm::Whole(&blob.bits);
        let Some(held) = held.filter(|&held| held >= blob.renewed) else {
            return whole;
        };
        if held >= blob.changed {
            return BlobForm::Held;
        }
        let is_usable = |it: &&Journal| it.since <= held && it.latest.changed == blob.changed;
        let Some(Journal { edits, .. }) = self.all.get(&key).filter(is_usable) else {
            return whole;
        };
        // Counting from the end touches only the edits that are about to be read anyway.
        let count = edits.iter().rev().take_while(|it| it.tick > held).count();
        let lacked = edits.range(edits.len() - count..);
        let Some(last) = lacked.clone().next_back() else {
            return BlobForm::Held;
        };
        let merged = (lacked.len() > 1)
            .then(|| Patch::merge(lacked.clone().map(|it| &it.patch), &blob.bits));
        let edits = BlobForm::Edits(match merged.flatten() {
            Some(patch) => [Cow::Owned(Edit {
                tick: last.tick,
                patch,
            })]
            .into(),
            None => lacked.map(Cow::Borrowed).collect(),
        });
        let bits = edits.written_len(tick, usize::MAX);
        match bits < blob.bits.len() / SURE_SAVING || bits < whole.written_len(tick, bits + 1) {
            true => edits,
            false => whole,
        }
    }
}
