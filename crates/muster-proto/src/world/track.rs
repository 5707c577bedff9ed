//! One entity's recent history: a ring of quantised rows, each stamped with its tick.
//!
//! The same ring serves deltas, interpolation, prediction and lag compensation. It grows only as
//! far as the entity's changes need, so an entity at rest costs one row.

use std::sync::Arc;

use super::shape::{Part, ShapeId};
use crate::ids::TickNumber;
use crate::prefetch::prefetch;

/// The part of a component that has no fixed size.
#[derive(Clone, Debug)]
pub(crate) struct Blob {
    pub bytes: Arc<[u8]>,
    /// On the host, the tick since which every viewer has been due these bytes.
    pub changed: TickNumber,
}

impl Blob {
    pub fn same(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.bytes, &other.bytes) || self.bytes == other.bytes
    }
}

/// A row's blobs. Rows share them until one changes.
pub(crate) type Blobs = Option<Arc<[Blob]>>;

/// The highest tick that a stamp holds: over a century at the highest tick rate.
pub(crate) const MAX_TICK: u64 = (1 << 40) - 1;

/// A row's tick (40 bits), shape (23 bits), and whether it arrived with no baseline.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Stamp(u64);

impl Stamp {
    #[inline]
    pub fn new(tick: TickNumber, shape: ShapeId) -> Self {
        Self(tick.0 << 24 | u64::from(shape.0) << 1)
    }

    /// Marks a row that has no trend, because the host did not know what came before it.
    #[inline]
    pub fn afresh(self) -> Self {
        Self(self.0 | 1)
    }

    #[inline]
    pub fn tick(self) -> TickNumber {
        TickNumber(self.0 >> 24)
    }

    #[inline]
    pub fn shape(self) -> ShapeId {
        ShapeId((self.0 as u32 & 0xff_ffff) >> 1)
    }
}

/// One row of a track.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Sample<'a> {
    pub stamp: Stamp,
    /// At least as long as the shape needs.
    pub lanes: &'a [i32],
    pub blobs: &'a Blobs,
}

impl<'a> Sample<'a> {
    #[inline]
    pub fn tick(self) -> TickNumber {
        self.stamp.tick()
    }

    #[inline]
    pub fn shape(self) -> ShapeId {
        self.stamp.shape()
    }

    #[inline]
    pub fn is_afresh(self) -> bool {
        self.stamp.0 & 1 == 1
    }

    #[inline]
    pub fn is_live(self) -> bool {
        self.shape() != ShapeId::GONE
    }

    #[inline]
    pub fn blob_of(self, part: &Part) -> Option<&'a Blob> {
        self.blobs.as_ref()?.get(part.blob?.0)
    }

    /// The bytes of a component's blob; none if it has no blob.
    #[inline]
    pub fn blob(self, part: &Part) -> &'a [u8] {
        self.blob_of(part).map_or(&[], |blob| &blob.bytes)
    }

    /// Whether a component has the same value here as in `other`, where it lies at `theirs`.
    pub fn same_part(self, ours: &Part, other: Sample<'_>, theirs: &Part) -> bool {
        let blobs = self.blob_of(ours).zip(other.blob_of(theirs));
        self.lanes[ours.at..][..ours.lanes] == other.lanes[theirs.at..][..theirs.lanes]
            && blobs.is_none_or(|(a, b)| a.same(b))
    }
}

/// Copies a row. Most are too short to be worth a call to the C library.
#[inline(always)]
pub(crate) fn copy_lanes(to: &mut [i32], from: &[i32]) {
    fn overlapping<const N: usize>(to: &mut [i32], from: &[i32]) {
        let tail = from.len() - N;
        to[..N].copy_from_slice(&from[..N]);
        to[tail..tail + N].copy_from_slice(&from[tail..]);
    }
    match from.len() {
        4..8 => overlapping::<4>(to, from),
        8..=16 => overlapping::<8>(to, from),
        _ => to.copy_from_slice(from),
    }
}

const STAMP_WORDS: usize = 2;
const MAX_CAPACITY: u16 = 1024;

#[derive(Debug, Default)]
pub(crate) struct Track {
    /// `capacity` rows of `stride` words: a stamp, then lanes.
    words: Box<[i32]>,
    /// One entry for each row, once any row has had a blob. Boxed to keep entities small.
    #[allow(clippy::box_collection)]
    blobs: Option<Box<Vec<Blobs>>>,
    stride: u32,
    /// Zero or a power of two.
    capacity: u16,
    len: u16,
    head: u16,
}

impl Track {
    #[inline]
    pub fn len(&self) -> usize {
        self.len.into()
    }

    #[inline]
    fn row(&self, age: usize) -> usize {
        usize::from(self.head).wrapping_sub(age) & usize::from(self.capacity).wrapping_sub(1)
    }

    #[inline]
    fn stamp(&self, age: usize) -> Stamp {
        let words = &self.words[self.row(age) * self.stride as usize..][..STAMP_WORDS];
        Stamp(u64::from(words[0] as u32) | u64::from(words[1] as u32) << 32)
    }

    /// Starts loading the row of `age`, or its first words if it is long.
    #[inline(always)]
    pub fn prefetch(&self, age: usize) {
        let start = self.row(age).wrapping_mul(self.stride as usize);
        let ends = [0, (self.stride as usize).saturating_sub(1).min(16)];
        for word in ends
            .map(|offset| self.words.get(start.wrapping_add(offset)))
            .into_iter()
            .flatten()
        {
            prefetch(word);
        }
    }

    /// Starts loading the newest row, and the one that the next will overwrite.
    #[inline(always)]
    pub fn prefetch_head(&self) {
        self.prefetch(0);
        self.prefetch(usize::MAX);
    }

    /// The row `age` rows before the newest.
    #[inline]
    pub fn get(&self, age: usize) -> Option<Sample<'_>> {
        if age >= self.len() {
            return None;
        }
        let (row, stride) = (self.row(age), self.stride as usize);
        let ([low, high], lanes) = self.words[row * stride..][..stride].split_first_chunk()?;
        let stamp = Stamp(u64::from(*low as u32) | u64::from(*high as u32) << 32);
        Some(Sample {
            stamp,
            lanes,
            blobs: self.blobs.as_ref().map_or(&None, |blobs| &blobs[row]),
        })
    }

    /// The newest row, unless it says that the entity is gone.
    #[inline]
    pub fn live(&self) -> Option<Sample<'_>> {
        self.get(0).filter(|sample| sample.is_live())
    }

    /// The newest row from before the entity went.
    pub fn last_live(&self) -> Option<Sample<'_>> {
        (0..self.len())
            .filter_map(|age| self.get(age))
            .find(|sample| sample.is_live())
    }

    /// The age of the row that was current at `tick`.
    #[inline(always)]
    pub fn age_at(&self, tick: TickNumber) -> Option<usize> {
        // There is at most one row a tick, so the row is no older than this, and an entity that
        // changes every tick is found at once.
        let oldest = self.len().checked_sub(1)?;
        let mut age = self.stamp(0).tick().since(tick) as usize;
        if age == 0 || age > oldest {
            return (0..=oldest).find(|&age| self.stamp(age).tick() <= tick);
        }
        let found = self.stamp(age).tick();
        if found == tick {
            return Some(age);
        }
        while age > 0 && self.stamp(age - 1).tick() <= tick {
            age -= 1;
        }
        Some(age)
    }

    /// The row that was current at `tick`.
    #[inline(always)]
    pub fn at(&self, tick: TickNumber) -> Option<Sample<'_>> {
        self.get(self.age_at(tick)?)
    }

    /// Forgets every row and keeps the memory.
    pub fn clear(&mut self) {
        self.len = 0;
        self.blobs.iter_mut().for_each(|blobs| blobs.fill(None));
    }

    /// Makes a row the newest. It replaces the newest if that is not older. The row that was
    /// current at `keep`, and the one before it, stay.
    #[inline(always)]
    pub fn put(&mut self, stamp: Stamp, lanes: &[i32], blobs: Blobs, keep: TickNumber) {
        if lanes.len() + STAMP_WORDS > self.stride as usize {
            self.resize(self.capacity.max(1), lanes.len() + STAMP_WORDS);
        }
        let mut stamp = stamp;
        match (self.len > 0).then(|| self.stamp(0).tick()) {
            Some(newest) if newest >= stamp.tick() => {
                stamp.0 = newest.0 << 24 | stamp.0 & 0xff_ffff
            }
            _ => self.advance(keep),
        }
        copy_lanes(&mut self.restamp(stamp)[..lanes.len()], lanes);
        if blobs.is_some() || self.blobs.is_some() {
            self.set_blobs(blobs);
        }
    }

    /// The lanes of the row for `tick`, which starts as a copy of the newest.
    #[inline]
    pub fn edit(&mut self, tick: TickNumber, keep: TickNumber) -> &mut [i32] {
        let newest = self.stamp(0);
        if newest.tick() < tick {
            self.advance(keep);
            let (from, to, stride) = (self.row(1), self.row(0), self.stride as usize);
            self.words
                .copy_within(from * stride..(from + 1) * stride, to * stride);
            if let Some(blobs) = &mut self.blobs {
                blobs[to] = blobs[from].clone();
            }
        }
        self.restamp(Stamp::new(tick.max(newest.tick()), newest.shape()))
    }

    /// Replaces the newest row's blobs.
    pub fn set_blobs(&mut self, new: Blobs) {
        let (row, capacity) = (self.row(0), self.capacity.into());
        self.blobs
            .get_or_insert_with(|| Box::new(vec![None; capacity]))[row] = new;
    }

    #[inline]
    fn restamp(&mut self, stamp: Stamp) -> &mut [i32] {
        let (row, stride) = (self.row(0), self.stride as usize);
        let (words, lanes) = self.words[row * stride..][..stride].split_at_mut(STAMP_WORDS);
        (words[0], words[1]) = (stamp.0 as i32, (stamp.0 >> 32) as i32);
        lanes
    }

    /// Moves the head on to a row that is free, or that nothing needs any more.
    #[inline]
    fn advance(&mut self, keep: TickNumber) {
        if self.len == self.capacity {
            // With at most one row a tick, the newest row often settles this.
            let recent = |age: usize| {
                self.stamp(0).tick() - age as u64 > keep && self.stamp(age).tick() > keep
            };
            let needed = self.len().checked_sub(3).is_none_or(recent);
            if needed && self.capacity < MAX_CAPACITY {
                self.resize(self.capacity * 2, self.stride as usize);
            }
        }
        self.head = (self.head + 1) & (self.capacity - 1);
        self.len = (self.len + 1).min(self.capacity);
    }

    #[cold]
    fn resize(&mut self, capacity: u16, stride: usize) {
        let mut words = vec![0; usize::from(capacity) * stride].into_boxed_slice();
        let mut blobs = self
            .blobs
            .is_some()
            .then(|| Box::new(vec![None; capacity.into()]));
        let old_stride = self.stride as usize;
        for (to, age) in (0..self.len()).rev().enumerate() {
            let from = self.row(age);
            words[to * stride..][..old_stride]
                .copy_from_slice(&self.words[from * old_stride..][..old_stride]);
            if let (Some(new), Some(old)) = (&mut blobs, &mut self.blobs) {
                new[to] = old[from].take();
            }
        }
        let head = self.len.wrapping_sub(1) & (capacity - 1);
        *self = Self {
            words,
            blobs,
            stride: stride as u32,
            capacity,
            len: self.len,
            head,
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn put(track: &mut Track, tick: u64, lanes: &[i32], keep: u64) {
        track.put(
            Stamp::new(TickNumber(tick), ShapeId(1)),
            lanes,
            None,
            TickNumber(keep),
        );
    }

    #[test]
    fn finds_the_row_of_any_tick_across_gaps_and_wider_rows() {
        let mut track = Track::default();
        put(&mut track, 10, &[1], 0);
        put(&mut track, 11, &[2], 0);
        put(&mut track, 40, &[3, 4, 5], 0);
        track.edit(TickNumber(42), TickNumber(0))[0] = 6;
        let first_lane = |tick| track.at(TickNumber(tick)).map(|sample| sample.lanes[0]);
        assert_eq!(
            [9, 10, 11, 39, 40, 41, 99].map(first_lane),
            [None, Some(1), Some(2), Some(2), Some(3), Some(3), Some(6)]
        );
        assert_eq!(track.get(0).unwrap().lanes, [6, 4, 5]);
    }

    #[test]
    fn keeps_what_is_asked_for_and_stops_growing() {
        let mut track = Track::default();
        for tick in 10..1000 {
            put(&mut track, tick, &[tick as i32], tick - 5);
            let kept = tick.saturating_sub(6).max(10);
            assert_eq!(track.at(TickNumber(kept)).unwrap().lanes, [kept as i32]);
        }
        assert_eq!(track.len(), 8);
    }
}
