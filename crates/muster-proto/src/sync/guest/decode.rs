//! Reads a packet in full, changing nothing, so that a bad one is neither applied nor acknowledged.

use std::ops::Range;

use crate::ids::{Slot, TickNumber};
use crate::prefetch::prefetch;
use crate::sync::code::change::{self, Baseline};
use crate::sync::code::creation::{self, Created};
use crate::sync::code::header::Header;
use crate::sync::code::{CREATION_COUNT_BITS, MAX_ORDER, SlotCursor};
use crate::wire::{BitReader, Malformed};
use crate::world::World;
use crate::world::shape::ShapeId;
use crate::world::track::Blobs;

/// The most lanes that one packet may unpack to. Unchanged lanes cost no bits, so size is no bound.
const MAX_LANES: usize = 1 << 24;

/// How many entities ahead rows are asked for.
const LOOK_AHEAD: usize = 6;

#[derive(Debug)]
pub(super) struct Changed {
    /// Where the entity is in the store.
    pub position: usize,
    pub shape: ShapeId,
    pub lanes: Range<usize>,
    pub blobs: Blobs,
}

/// What one packet says.
#[derive(Debug, Default)]
pub(super) struct Decoded {
    pub creations: Vec<Created>,
    pub changes: Vec<Changed>,
    /// Each with whether it was despawned.
    pub removals: Vec<(Slot, bool)>,
    pub rows: Vec<i32>,
    reader: creation::Reader,
    /// Where the changed entities are in the store, and whether the last followed the one before.
    positions: Vec<usize>,
    in_order: bool,
}

impl Decoded {
    fn clear(&mut self) {
        self.creations.clear();
        self.changes.clear();
        self.removals.clear();
        self.rows.clear();
        self.reader.restart();
    }

    pub fn read_packet(
        &mut self,
        world: &mut World,
        header: &Header,
        bits: &mut BitReader<'_>,
    ) -> Result<(), Malformed> {
        self.clear();
        let count = if bits.bit() {
            bits.bits(CREATION_COUNT_BITS)
        } else {
            0
        };
        self.read_creations(world, header.tick, count, bits)?;
        self.read_changes(world, header, bits)?;
        let mut cursor = SlotCursor::default();
        while bits.bit() {
            self.removals.push((cursor.read_any(bits), bits.bit()));
        }
        bits.check()
    }

    pub fn read_parcel(
        &mut self,
        world: &mut World,
        tick: TickNumber,
        bits: &mut BitReader<'_>,
    ) -> Result<(), Malformed> {
        self.clear();
        self.read_creations(world, tick, 1, bits)
    }

    fn read_creations(
        &mut self,
        world: &mut World,
        tick: TickNumber,
        count: u64,
        bits: &mut BitReader<'_>,
    ) -> Result<(), Malformed> {
        let mut cursor = SlotCursor::default();
        for _ in 0..count {
            let slot = cursor.read_any(bits);
            self.creations
                .push(self.reader.read(world, slot, tick, &mut self.rows, bits)?);
            self.check_size()?;
        }
        Ok(())
    }

    #[inline]
    fn check_size(&self) -> Result<(), Malformed> {
        if self.rows.len() > MAX_LANES {
            Err(Malformed("a packet that unpacks to too much"))
        } else {
            Ok(())
        }
    }

    fn read_changes(
        &mut self,
        world: &World,
        header: &Header,
        bits: &mut BitReader<'_>,
    ) -> Result<(), Malformed> {
        let count = bits.number_up_to(bits.remaining() as u64);
        if count == 0 {
            return Ok(());
        }
        let baseline = header
            .baseline
            .ok_or(Malformed("changes with no baseline"))?;
        let (order, horizon) = (
            bits.number_up_to(MAX_ORDER.into()) as u32,
            world.registry.horizon(),
        );
        let unknown = Malformed("a change to an entity that is not held");
        self.positions.clear();
        let (mut cursor, mut position) = (SlotCursor::default(), usize::MAX);
        for _ in 0..count {
            let slot = cursor.read_gap(order, bits);
            // Entities often lie in the order in which they are sent.
            let next = position.wrapping_add(1);
            let follows = self.in_order
                && world
                    .store
                    .entries
                    .get(next)
                    .is_some_and(|entry| entry.id.slot == slot && entry.track.len() > 0);
            position = if follows {
                next
            } else {
                world.store.position(slot).ok_or(unknown)?
            };
            self.in_order = position == next;
            self.positions.push(position);
            prefetch(&world.store.entries[position]);
        }
        let back = header.tick.since(baseline) as usize;
        let warm = |&position: &usize| {
            let track = &world.store.entries[position].track;
            track.prefetch_head();
            track.prefetch(back);
            if back > 1 {
                track.prefetch(back - 1);
            }
        };
        self.positions.iter().take(LOOK_AHEAD).for_each(warm);
        for (index, &position) in self.positions.iter().enumerate() {
            if let Some(later) = self.positions.get(index + LOOK_AHEAD) {
                warm(later);
            }
            let track = &world.store.entries[position].track;
            let age = track.age_at(baseline).ok_or(unknown)?;
            let (base, newest) = track
                .get(age)
                .zip(track.live())
                .filter(|(base, newest)| base.shape() == newest.shape())
                .ok_or(unknown)?;
            let older = track.get(age + 1).filter(|older| {
                !base.is_afresh()
                    && header.tick.since(older.tick()) <= horizon
                    && older.shape() == base.shape()
            });
            let past = Baseline::new(
                header.tick,
                (base.tick(), base.lanes),
                older.map(|older| (older.tick(), older.lanes)),
            );
            let (shape, start) = (&world.shapes[base.shape()], self.rows.len());
            self.rows
                .extend(base.lanes[..shape.plan.lanes].iter().copied());
            let blobs = change::read(shape, &past, &mut self.rows[start..], newest.blobs, bits)?;
            self.changes.push(Changed {
                position,
                shape: base.shape(),
                lanes: start..self.rows.len(),
                blobs,
            });
            self.check_size()?;
        }
        Ok(())
    }
}
