//! Follows the confirmed world: its checksum, and what the game has yet to hear of its changes.

use std::collections::VecDeque;
use std::mem;

use crate::base::ids::{EntityId, PlayerId, Slot, TickNumber};
use crate::rollback::packet::ShortChecksum;
use crate::schema::protocol::AudienceMask;
use crate::session::event::Event;
use crate::world::World;
use crate::world::changes::{Change, ChangeLog, ChangedSet};
use crate::world::effect_notices::push_bounded;
use crate::world::history::Row;
use crate::world::rewind::Written;
use crate::world::view::View;

/// The sum of its entities' hashes, so that a tick costs only what it has changed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Checksum(pub u64);

impl Checksum {
    pub fn of(world: &World) -> Self {
        let hashes = world.store.living().map(|(id, row)| hash(world, id, row));
        Self(hashes.fold(0, u64::wrapping_add))
    }

    pub(crate) fn short(self) -> ShortChecksum {
        ShortChecksum((self.0 >> 48) as u16)
    }
}

/// Recordings hold sums of these, so it must not change.
#[inline]
fn hash(world: &World, id: EntityId, row: Row<'_>) -> u64 {
    let mix =
        |hash: u64, word: u64| (hash.rotate_left(29) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let mut hash = mix(1, id.to_bits());
    for part in &world.archetypes[row.archetype()].parts {
        hash = mix(hash, part.component.0.into());
        let (pairs, rest) = row.lanes[part.at..][..part.lanes].as_chunks();
        let word = |low: i32, high: i32| u64::from(low as u32) | u64::from(high as u32) << 32;
        hash = pairs
            .iter()
            .fold(hash, |hash, &[low, high]| mix(hash, word(low, high)));
        hash = rest.iter().fold(hash, |hash, &low| mix(hash, word(low, 0)));
        hash = row
            .blob_of(part)
            .map_or(hash, |blob| mix(hash, blob.bits.checksum()));
    }
    mix(mix(hash, 0), 0)
}

#[derive(Clone, Copy, Debug)]
struct Entry {
    id: EntityId,
    hash: u64,
    owner: Option<PlayerId>,
}

/// How a world follows the one before it.
#[derive(Clone, Copy)]
pub(super) enum Succession<'a> {
    /// By one tick, which wrote this.
    Tick(&'a Written),
    /// It is a snapshot of the same game.
    Snapshot,
    /// The game is gone from this member's view.
    Dropped,
}

#[derive(Debug, Default)]
pub(super) struct Ledger {
    /// By slot.
    entries: Vec<Option<Entry>>,
    pub checksum: Checksum,
    log: ChangeLog,
    pub events: VecDeque<Event>,
}

impl Ledger {
    /// Takes in the world's open tick.
    pub fn update(&mut self, world: &World, succession: Succession<'_>) {
        let slots = self.entries.len().max(world.store.entries.len());
        self.entries.resize(slots, None);
        match succession {
            Succession::Tick(written) => {
                (written.touched.iter()).for_each(|slot| self.update_slot(world, slot, succession));
            }
            _ => (0..slots as u32).for_each(|slot| self.update_slot(world, Slot(slot), succession)),
        }
    }

    #[inline]
    fn update_slot(&mut self, world: &World, slot: Slot, succession: Succession<'_>) {
        let stored = world.store.at(slot);
        let found = stored.and_then(|it| Some((it.id, it.history.live()?)));
        let new = found.map(|(id, row)| Entry {
            id,
            hash: hash(world, id, row),
            owner: world.archetypes.owner(row),
        });
        let old = mem::replace(&mut self.entries[slot.index()], new);
        let [gone, come] = [old, new].map(|it| it.map_or(0, |it| it.hash));
        self.checksum.0 = self.checksum.0.wrapping_sub(gone).wrapping_add(come);
        let stayed = old.filter(|old| new.is_some_and(|new| new.id == old.id));
        if let Some(old) = old.filter(|_| stayed.is_none()) {
            self.log
                .removed(old.id, !matches!(succession, Succession::Dropped));
        }
        let Some(((id, row), new)) = found.zip(new) else {
            return;
        };
        if stayed.is_none() {
            self.log
                .spawned(&world.archetypes, id, row, AudienceMask::ALL);
        } else if self.log.is_watched() && gone != come {
            let before = stored.and_then(|it| it.history.at(world.now - 1));
            let before = before.filter(|_| matches!(succession, Succession::Tick(_)));
            let between = |before| ChangedSet::between(&world.archetypes, before, row);
            self.log
                .changed(id, before.map_or(ChangedSet::EVERYTHING, between));
        }
        if stayed.and_then(|it| it.owner) != new.owner {
            // Children go along with their parent, and only that is announced.
            let goes_along = world.archetypes.parent(row).is_some_and(|parent| {
                let has_moved = match succession {
                    Succession::Tick(written) => written.restructured.contains(parent.slot),
                    _ => true,
                };
                world.owner(parent) == new.owner && (has_moved || stayed.is_none())
            });
            if !goes_along {
                let (entity, owner) = (id, new.owner);
                push_bounded(&mut self.events, Event::OwnerChanged { entity, owner });
            }
        }
    }

    /// What has happened since the last call, up to `tick`, which was the last to be taken in.
    pub fn changes<'a>(
        &'a mut self,
        world: &'a World,
        tick: TickNumber,
    ) -> impl Iterator<Item = Change> {
        if !self.log.is_watched() {
            self.log.watch();
            let slots = self.entries.iter().flatten().map(|it| it.id.slot);
            for (id, row) in slots.filter_map(|slot| world.row_at(slot, tick)) {
                self.log
                    .spawned(&world.archetypes, id, row, AudienceMask::ALL);
            }
        }
        self.log
            .drain(move |id| View::at_tick(world, tick).depth(id))
    }
}
