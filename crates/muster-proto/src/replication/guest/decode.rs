//! Decodes a packet in full first, so that a bad one is neither applied nor acknowledged.

use crate::base::bits::{BitReader, Malformed};
use crate::base::ids::{Slot, TickNumber};
use crate::base::prefetch::prefetch_at;
use crate::replication::codec::CREATION_COUNT_BITS;
use crate::replication::codec::change::{self, ChangeCodec};
use crate::replication::codec::codebook::Codebook;
use crate::replication::codec::creation::{CreationReader, DecodedCreation};
use crate::replication::codec::extrapolate::BaseRows;
use crate::replication::codec::header::StateHeader;
use crate::replication::codec::slots::{MAX_GAP_ORDER, SlotCursor, may_have_streaks};
use crate::world::World;
use crate::world::blob::Blobs;
use crate::world::store::{Store, StoreEntry};

/// The most lanes that one packet may unpack to. Unchanged lanes cost no bits to send.
const MAX_LANES: usize = 1 << 24;

/// How many entities ahead rows are prefetched.
const LOOK_AHEAD: usize = 6;

const TOO_MUCH: Malformed = Malformed("a packet that unpacks to too much");
const NOT_HELD: Malformed = Malformed("a change to an entity that is not held");

/// An entity whose new row has been decoded into its history, and is not yet committed.
#[derive(Clone, Copy, Debug)]
pub(super) struct StagedChange {
    /// Where the entity is in the store.
    pub position: u32,
    /// Whether the row replaces one of the same tick.
    pub replaces: bool,
    /// Whether it has an entry in [`DecodedPacket::blobs`].
    pub has_blobs: bool,
}

impl StagedChange {
    #[inline(always)]
    fn at(position: usize) -> Self {
        Self {
            position: position as u32,
            replaces: false,
            has_blobs: false,
        }
    }
}

/// One packet's contents. It is reused for every packet.
#[derive(Debug, Default)]
pub(super) struct DecodedPacket {
    pub creations: Vec<DecodedCreation>,
    pub changes: Vec<StagedChange>,
    pub blobs: Vec<Blobs>,
    /// The positions of the changed entities that move on, in a packet that says so.
    pub moving_on: Vec<u32>,
    /// The same for the created ones.
    pub created_moving: Vec<Slot>,
    /// Each with whether it was despawned.
    pub removals: Vec<(Slot, bool)>,
    /// The lanes of the creations.
    pub lanes: Vec<i32>,
    reader: CreationReader,
    codes: Codebook,
}

impl DecodedPacket {
    /// Rows from before `keep` may be dropped, to make room for the staged ones.
    pub fn read_packet(
        &mut self,
        world: &mut World,
        header: &StateHeader,
        keep: TickNumber,
        bits: &mut BitReader<'_>,
    ) -> Result<(), Malformed> {
        let count = match bits.bit() {
            true => bits.bits(CREATION_COUNT_BITS),
            false => 0,
        };
        self.read_creations(world, header.tick, count, bits)?;
        if header.short {
            (self.created_moving).extend(self.creations.iter().map(|it| it.id.slot));
            self.created_moving.sort_unstable();
            self.created_moving.retain(|_| bits.bit());
        }
        self.read_changes(world, header, keep, bits)?;
        if header.short {
            let moving = self.changes.iter().filter(|_| bits.bit());
            self.moving_on.extend(moving.map(|it| it.position));
        }
        let mut cursor = SlotCursor::default();
        while bits.bit() {
            self.removals.push((cursor.read_any(bits), bits.bit()));
        }
        bits.check()
    }

    /// Forgets the last packet, and reads `count` creations.
    pub fn read_creations(
        &mut self,
        world: &mut World,
        tick: TickNumber,
        count: u64,
        bits: &mut BitReader<'_>,
    ) -> Result<(), Malformed> {
        self.creations.clear();
        self.changes.clear();
        self.blobs.clear();
        self.moving_on.clear();
        self.created_moving.clear();
        self.removals.clear();
        self.lanes.clear();
        self.reader.restart();
        let mut cursor = SlotCursor::default();
        for _ in 0..count {
            let slot = cursor.read_any(bits);
            let creation = self.reader.read(world, slot, tick, &mut self.lanes, bits)?;
            self.creations.push(creation);
            if self.lanes.len() > MAX_LANES {
                return Err(TOO_MUCH);
            }
        }
        Ok(())
    }

    /// Reads which entities have changed.
    #[inline(never)]
    fn read_gaps(&mut self, store: &Store, reader: &mut BitReader<'_>) -> Result<(), Malformed> {
        let mut bits = reader.clone();
        let count = bits.number_up_to(bits.remaining() as u64);
        let order = match count {
            0 => 0,
            _ => bits.number_up_to(MAX_GAP_ORDER.into()) as u32,
        };
        let (mut cursor, count) = (SlotCursor::default(), count as usize);
        let has_streaks = may_have_streaks(count, order) && bits.bit();
        while self.changes.len() < count {
            let slot = cursor.read_gap(order, &mut bits);
            let mut position = store.position(slot).ok_or(NOT_HELD)?;
            prefetch_at(&store.entries, position);
            self.changes.push(StagedChange::at(position));
            if !has_streaks {
                continue;
            }
            for slot in cursor
                .read_streak(count - self.changes.len(), &mut bits)
                .map(Slot)
            {
                // Entities often lie in the order in which they are sent.
                let is_next = |entry: &StoreEntry| entry.id.slot == slot && entry.history.len() > 0;
                position = match store.entries.get(position + 1).is_some_and(is_next) {
                    true => position + 1,
                    false => store.position(slot).ok_or(NOT_HELD)?,
                };
                prefetch_at(&store.entries, position + 2 * LOOK_AHEAD);
                self.changes.push(StagedChange::at(position));
            }
        }
        *reader = bits;
        // After a failure slots may repeat, but a history can hold only one staged row.
        reader.check()
    }

    #[inline(never)]
    fn read_changes(
        &mut self,
        world: &mut World,
        header: &StateHeader,
        keep: TickNumber,
        reader: &mut BitReader<'_>,
    ) -> Result<(), Malformed> {
        self.read_gaps(&world.store, reader)?;
        let Some(baseline) = header.baseline else {
            let good = self.changes.is_empty().then_some(());
            return good.ok_or(Malformed("changes with no baseline"));
        };
        let (tick, codes, mut bits) = (header.tick, self.codes, reader.clone());
        let (entries, changes) = (&mut world.store.entries[..], &mut self.changes[..]);
        let oldest = tick - world.registry.horizon();
        let back = tick.since(baseline) as usize;
        let prefetch = |entries: &[StoreEntry], changed: &StagedChange| {
            (entries[changed.position as usize].history).prefetch_change(back);
        };
        (changes.iter().take(LOOK_AHEAD)).for_each(|changed| prefetch(entries, changed));
        let mut unpacked = self.lanes.len();
        for index in 0..changes.len() {
            if let Some(later) = changes.get(index + LOOK_AHEAD) {
                prefetch(entries, later);
            }
            let changed = &mut changes[index];
            let history = &mut entries[changed.position as usize].history;
            let staged = history.begin_row(tick, baseline, keep).ok_or(NOT_HELD)?;
            let archetype = &world.archetypes[staged.archetype];
            let older = staged.older.filter(|&(tick, _)| tick >= oldest);
            let rows = BaseRows::new(tick, archetype.plan.lanes, staged.base, older);
            let codec = ChangeCodec {
                archetype,
                rows,
                tick,
                codes,
            };
            let woke = codec.read(staged.lanes, &mut bits);
            changed.replaces = staged.replaces;
            if archetype.blobs > 0 {
                let mut blobs = history.live().and_then(|newest| newest.blobs.clone());
                if woke {
                    bits.aside(|bits| change::read_blobs(&mut blobs, tick, bits))?;
                }
                self.blobs.push(blobs);
                changed.has_blobs = true;
            }
            unpacked += archetype.plan.lanes;
            if unpacked > MAX_LANES {
                return Err(TOO_MUCH);
            }
        }
        *reader = bits;
        Ok(())
    }
}
