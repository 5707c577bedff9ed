//! One entity's recent history: a ring of quantised rows, each stamped with its tick.
//!
//! The same ring serves deltas, interpolation, prediction and lag compensation. It grows only as
//! far as the entity's changes need, so an entity at rest costs one row.

use std::borrow::Cow;

use super::archetype::{ArchetypeId, Part};
use super::blob::{Blob, Blobs};
use crate::base::ids::TickNumber;
use crate::base::prefetch::prefetch_at;

/// The highest tick that a stamp holds: over a century at the highest tick rate.
pub(crate) const MAX_TICK: u64 = (1 << 40) - 1;

/// A row's tick (40 bits), archetype (22 bits), whether the entity moved on after it, and whether
/// it arrived with no baseline.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Stamp(u64);

impl Stamp {
    #[inline]
    pub fn new(tick: TickNumber, archetype: ArchetypeId) -> Self {
        Self(tick.0 << 24 | u64::from(archetype.0) << 2)
    }

    #[inline(always)]
    fn read(words: &[i32]) -> Self {
        Self(u64::from(words[0] as u32) | u64::from(words[1] as u32) << 32)
    }

    #[inline(always)]
    fn write(self, words: &mut [i32]) {
        words[..STAMP_WORDS].copy_from_slice(&[self.0 as i32, (self.0 >> 32) as i32]);
    }

    /// Marks a row that arrived with no baseline. The host does not know which row lies before it
    /// here, so neither side may extrapolate from the two.
    #[inline]
    pub fn without_trend(self) -> Self {
        Self(self.0 | 1)
    }

    #[inline]
    fn lacks_trend(self) -> bool {
        self.0 & 1 == 1
    }

    /// Whether the entity was moving when a host that was short of bandwidth sent this row. That
    /// host is going to send another, even if the entity stops.
    #[inline]
    pub fn moves_on(self) -> bool {
        self.0 & 2 != 0
    }

    #[inline]
    pub fn tick(self) -> TickNumber {
        TickNumber(self.0 >> 24)
    }

    #[inline]
    pub fn archetype(self) -> ArchetypeId {
        ArchetypeId((self.0 as u32 & 0xff_ffff) >> 2)
    }
}

/// One row of a history.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Row<'a> {
    pub stamp: Stamp,
    /// At least as long as the archetype needs.
    pub lanes: &'a [i32],
    pub blobs: &'a Blobs,
}

impl<'a> Row<'a> {
    #[inline]
    pub fn tick(self) -> TickNumber {
        self.stamp.tick()
    }

    #[inline]
    pub fn archetype(self) -> ArchetypeId {
        self.stamp.archetype()
    }

    #[inline]
    pub fn is_live(self) -> bool {
        self.archetype() != ArchetypeId::GONE
    }

    #[inline]
    pub fn blob_of(self, part: &Part) -> Option<&'a Blob> {
        self.blobs.as_ref()?.get(part.blob?.0)
    }

    /// The bytes of a component's blob; none if it has no blob.
    #[inline]
    pub fn blob(self, part: &Part) -> Cow<'a, [u8]> {
        self.blob_of(part)
            .map_or(Cow::Borrowed(&[]), |blob| blob.bits.bytes())
    }

    /// Whether a component has the same value here as in `other`, where it lies at `theirs`.
    pub fn same_part(self, ours: &Part, other: Row<'_>, theirs: &Part) -> bool {
        let blobs = self.blob_of(ours).zip(other.blob_of(theirs));
        self.lanes[ours.at..][..ours.lanes] == other.lanes[theirs.at..][..theirs.lanes]
            && blobs.is_none_or(|(a, b)| a.bits == b.bits)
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

/// Compares lane by lane, which for a length that is known lets the compiler use only registers.
#[inline(always)]
pub(crate) fn same_lanes(a: &[i32], b: &[i32]) -> bool {
    a.iter().zip(b).fold(0, |differs, (a, b)| differs | (a ^ b)) == 0
}

/// Splits a ring into one row to write, and a function that reads the others.
#[inline(always)]
fn split_row<'a>(
    words: &'a mut [i32],
    stride: usize,
    row: usize,
) -> (&'a mut [i32], impl Fn(usize) -> &'a [i32]) {
    let (before, rest) = words.split_at_mut(row * stride);
    let (own, after) = rest.split_at_mut(stride);
    let (before, after) = (&*before, &*after);
    (own, move |other: usize| match other < row {
        true => &before[other * stride..][..stride],
        false => &after[(other - row - 1) * stride..][..stride],
    })
}

/// A row that is being read from a packet, and the rows that it is predicted from.
pub(crate) struct PendingRow<'a> {
    pub archetype: ArchetypeId,
    pub base: (TickNumber, &'a [i32]),
    /// The row before the base, if the two show a trend.
    pub older: Option<(TickNumber, &'a [i32])>,
    /// The row to write, which starts as a copy of the base.
    pub lanes: &'a mut [i32],
    /// Whether it will replace the newest row, which is of the same tick or a later one.
    pub replaces: bool,
}

const STAMP_WORDS: usize = 2;
const MAX_CAPACITY: u16 = 1024;

#[derive(Debug, Default)]
pub(crate) struct History {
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

impl History {
    #[inline]
    pub fn len(&self) -> usize {
        self.len.into()
    }

    /// Where the row of `age` is in the ring. `usize::MAX` gives the free row after the newest.
    #[inline(always)]
    fn index(&self, age: usize) -> usize {
        usize::from(self.head).wrapping_sub(age) & usize::from(self.capacity).wrapping_sub(1)
    }

    #[inline(always)]
    fn stamp(&self, age: usize) -> Stamp {
        let start = self.index(age) * self.stride as usize;
        Stamp::read(&self.words[start..start + STAMP_WORDS])
    }

    /// Starts loading the row of `age`, or its first words if it is long.
    #[inline(always)]
    pub fn prefetch(&self, age: usize) {
        let start = self.index(age).wrapping_mul(self.stride as usize);
        prefetch_at(&self.words, start);
        let end = start.wrapping_add(self.stride.min(16) as usize);
        prefetch_at(&self.words, end.wrapping_sub(1));
    }

    /// Starts loading the newest row, and the one that the next will overwrite.
    #[inline(always)]
    pub fn prefetch_head(&self) {
        let stride = self.stride as usize;
        let head = usize::from(self.head) * stride;
        let next = self.index(usize::MAX) * stride;
        prefetch_at(&self.words, head);
        prefetch_at(&self.words, next);
        prefetch_at(&self.words, next + stride);
    }

    /// Starts loading what a change touches, on the guess that its base is `back` ticks old and
    /// that the entity changes every tick.
    #[inline(always)]
    pub fn prefetch_change(&self, back: usize) {
        let stride = self.stride as usize;
        prefetch_at(&self.words, self.index(back) * stride);
        self.prefetch_head();
        if back > 1 {
            self.prefetch(back - 1);
        }
    }

    /// The row `age` rows before the newest.
    #[inline(always)]
    pub fn get(&self, age: usize) -> Option<Row<'_>> {
        if age >= self.len() {
            return None;
        }
        let (row, stride) = (self.index(age), self.stride as usize);
        let (stamp, lanes) = self.words[row * stride..(row + 1) * stride].split_at(STAMP_WORDS);
        Some(Row {
            stamp: Stamp::read(stamp),
            lanes,
            blobs: self.blobs.as_ref().map_or(&None, |blobs| &blobs[row]),
        })
    }

    /// The newest row, unless it says that the entity is gone.
    #[inline(always)]
    pub fn live(&self) -> Option<Row<'_>> {
        self.get(0).filter(|row| row.is_live())
    }

    /// The newest row from before the entity went.
    pub fn last_live(&self) -> Option<Row<'_>> {
        self.rows().find(|row| row.is_live())
    }

    /// Every row, newest first.
    pub fn rows(&self) -> impl Iterator<Item = Row<'_>> {
        (0..self.len()).filter_map(|age| self.get(age))
    }

    /// The age of the row that was current at `tick`.
    #[inline(always)]
    pub fn age_at(&self, tick: TickNumber) -> Option<usize> {
        // There is at most one row a tick, so the row is no older than this, and an entity that
        // changes every tick is found at once.
        let oldest = self.len().checked_sub(1)?;
        let mut age = self.stamp(0).tick().since(tick) as usize;
        if age == 0 {
            return Some(0);
        }
        if age > oldest {
            return (0..self.len()).find(|&age| self.stamp(age).tick() <= tick);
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
    pub fn at(&self, tick: TickNumber) -> Option<Row<'_>> {
        self.get(self.age_at(tick)?)
    }

    /// The newest row, and the lanes that were current at `tick` and at the earlier `older`.
    #[inline(always)]
    pub fn since(&self, tick: TickNumber, older: TickNumber) -> Option<(Row<'_>, [&[i32]; 2])> {
        let newest = self.get(0)?;
        let ages = [tick, older].map(|tick| newest.tick().since(tick) as usize);
        // With one row for every tick back to `older`, the rows are where the ticks say.
        let rows = match self.get(ages[1]).filter(|row| row.tick() == older) {
            Some(earliest) => [self.get(ages[0])?, earliest],
            None => [self.at(tick)?, self.at(older)?],
        };
        Some((newest, [rows[0].lanes, rows[1].lanes]))
    }

    /// Forgets the rows that are later than `tick`.
    #[inline]
    pub fn rewind(&mut self, tick: TickNumber) {
        let later = self.age_at(tick).unwrap_or(self.len());
        if let Some(mut blobs) = self.blobs.take() {
            (0..later).for_each(|age| blobs[self.index(age)] = None);
            self.blobs = Some(blobs);
        }
        (self.head, self.len) = (self.index(later) as u16, self.len - later as u16);
    }

    /// Forgets every row and keeps the memory.
    pub fn clear(&mut self) {
        self.len = 0;
        self.blobs.iter_mut().for_each(|blobs| blobs.fill(None));
    }

    /// Makes a row the newest. It replaces the newest if that is not older. The row that was
    /// current at `keep`, and the one before it, stay.
    #[inline(always)]
    pub fn put(&mut self, mut stamp: Stamp, lanes: &[i32], blobs: Blobs, keep: TickNumber) {
        if lanes.len() + STAMP_WORDS > self.stride as usize {
            self.resize(self.capacity.max(1), lanes.len() + STAMP_WORDS);
        }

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
    #[inline(always)]
    pub fn edit(&mut self, tick: TickNumber, keep: TickNumber) -> &mut [i32] {
        let newest = self.stamp(0);
        if newest.tick() >= tick {
            return self.restamp(Stamp::new(newest.tick(), newest.archetype()));
        }
        self.advance(keep);
        let (from, to) = (self.index(1), self.index(0));
        if let Some(blobs) = &mut self.blobs {
            blobs[to] = blobs[from].clone();
        }
        let (row, others) = split_row(&mut self.words, self.stride as usize, to);
        copy_lanes(row, others(from));
        Stamp::new(tick, newest.archetype()).write(row);
        &mut row[STAMP_WORDS..]
    }

    /// Starts the next row, for a change at `tick` that is coded against the row that was current
    /// at `baseline`. Readers see nothing of it until [`commit`](Self::commit). `None` if there is
    /// no such row, or the entity has gone or changed its archetype since.
    #[inline(always)]
    pub fn begin_row(
        &mut self,
        tick: TickNumber,
        baseline: TickNumber,
        keep: TickNumber,
    ) -> Option<PendingRow<'_>> {
        self.make_room(keep);
        let newest = (self.len > 0).then(|| self.stamp(0))?;
        let age = if newest.tick() <= baseline {
            0
        } else {
            self.age_at(baseline)?
        };
        let rows = [age, (age + 1).min(self.len() - 1)].map(|age| self.index(age));
        let next = self.index(usize::MAX);
        let (row, others) = split_row(&mut self.words, self.stride as usize, next);
        let (base, older) = (others(rows[0]), others(rows[1]));
        let (stamp, earlier) = (Stamp::read(base), Stamp::read(older));
        if stamp.archetype() != newest.archetype() || stamp.archetype() == ArchetypeId::GONE {
            return None;
        }
        copy_lanes(row, base);
        Stamp::new(tick.max(newest.tick()), stamp.archetype()).write(row);
        let has_trend =
            rows[0] != rows[1] && !stamp.lacks_trend() && earlier.archetype() == stamp.archetype();
        Some(PendingRow {
            archetype: stamp.archetype(),
            base: (stamp.tick(), &base[STAMP_WORDS..]),
            older: has_trend.then(|| (earlier.tick(), &older[STAMP_WORDS..])),
            lanes: &mut row[STAMP_WORDS..],
            replaces: newest.tick() >= tick,
        })
    }

    /// The pending row, with the blobs that it is going to have.
    pub fn pending_row<'a>(&'a self, blobs: &'a Blobs) -> Row<'a> {
        let stride = self.stride as usize;
        let row = &self.words[self.index(usize::MAX) * stride..][..stride];
        Row {
            stamp: Stamp::read(row),
            lanes: &row[STAMP_WORDS..],
            blobs,
        }
    }

    /// Makes the pending row the newest. If it `replaces` the newest row, that one is overwritten.
    #[inline(always)]
    pub fn commit(&mut self, replaces: bool, blobs: Blobs) {
        if replaces {
            let (from, to, stride) = (self.index(usize::MAX), self.index(0), self.stride as usize);
            self.words
                .copy_within(from * stride..(from + 1) * stride, to * stride);
        } else {
            self.step();
        }
        if blobs.is_some() || self.blobs.is_some() {
            self.set_blobs(blobs);
        }
    }

    /// Sets [`Stamp::moves_on`] for the newest row.
    pub fn mark_moving_on(&mut self) {
        self.restamp(Stamp(self.stamp(0).0 | 2));
    }

    /// Frees the blobs of the rows before the one that was current at `keep`. Those rows stay for
    /// their lanes, and share its blobs.
    pub fn release_blobs(&mut self, keep: TickNumber) {
        let Some(kept) = self.age_at(keep) else {
            return;
        };
        for age in kept + 1..self.len() {
            let (from, to) = (self.index(age - 1), self.index(age));
            let is_alike = self.stamp(age).archetype() == self.stamp(age - 1).archetype();
            if let Some(blobs) = self.blobs.as_mut().filter(|_| is_alike) {
                blobs[to] = blobs[from].clone();
            }
        }
    }

    /// Replaces the newest row's blobs.
    pub fn set_blobs(&mut self, new: Blobs) {
        let (row, capacity) = (self.index(0), self.capacity.into());
        self.blobs
            .get_or_insert_with(|| Box::new(vec![None; capacity]))[row] = new;
    }

    #[inline(always)]
    fn restamp(&mut self, stamp: Stamp) -> &mut [i32] {
        let (row, stride) = (self.index(0), self.stride as usize);
        let (words, lanes) = self.words[row * stride..][..stride].split_at_mut(STAMP_WORDS);
        stamp.write(words);
        lanes
    }

    /// Frees the row after the newest. The ring grows, unless its oldest row is no longer needed.
    #[inline(always)]
    fn make_room(&mut self, keep: TickNumber) {
        if self.len < self.capacity || self.len == 0 {
            return;
        }
        // With at most one row a tick, the newest row's tick often answers without loading the
        // older row.
        let recent =
            |age: usize| self.stamp(0).tick() - age as u64 > keep && self.stamp(age).tick() > keep;
        if self.len().checked_sub(3).is_none_or(recent) && self.capacity < MAX_CAPACITY {
            self.resize(self.capacity * 2, self.stride as usize);
        } else {
            self.len -= 1;
        }
    }

    #[inline(always)]
    fn step(&mut self) {
        self.head = (self.head + 1) & (self.capacity - 1);
        self.len += 1;
    }

    #[inline(always)]
    fn advance(&mut self, keep: TickNumber) {
        self.make_room(keep);
        self.step();
    }

    #[cold]
    fn resize(&mut self, capacity: u16, stride: usize) {
        let mut words = vec![0; usize::from(capacity) * stride].into_boxed_slice();
        let mut blobs = (self.blobs.as_ref()).map(|_| Box::new(vec![None; capacity.into()]));
        let old_stride = self.stride as usize;
        for (to, age) in (0..self.len()).rev().enumerate() {
            let from = self.index(age);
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

    fn put(history: &mut History, tick: u64, lanes: &[i32], keep: u64) {
        let stamp = Stamp::new(TickNumber(tick), ArchetypeId(1));
        history.put(stamp, lanes, None, TickNumber(keep));
    }

    #[test]
    fn finds_the_row_of_any_tick_across_gaps_and_wider_rows() {
        let mut history = History::default();
        put(&mut history, 10, &[1], 0);
        put(&mut history, 11, &[2], 0);
        put(&mut history, 40, &[3, 4, 5], 0);
        history.edit(TickNumber(42), TickNumber(0))[0] = 6;
        let first_lane = |tick| history.at(TickNumber(tick)).map(|row| row.lanes[0]);
        assert_eq!(
            [9, 10, 11, 39, 40, 41, 99].map(first_lane),
            [None, Some(1), Some(2), Some(2), Some(3), Some(3), Some(6)]
        );
        assert_eq!(history.get(0).unwrap().lanes, [6, 4, 5]);
    }

    #[test]
    fn frees_the_blobs_that_nothing_will_read() {
        let mut history = History::default();
        let versions = [10, 20, 30].map(|tick| {
            let blobs = std::sync::Arc::<[Blob]>::from([Blob::default()]);
            let stamp = Stamp::new(TickNumber(tick), ArchetypeId(1));
            history.put(stamp, &[], Some(blobs.clone()), TickNumber(0));
            std::sync::Arc::downgrade(&blobs)
        });
        history.release_blobs(TickNumber(25));
        assert_eq!(
            versions.map(|it| it.strong_count() > 0),
            [false, true, true]
        );
    }

    #[test]
    fn keeps_what_is_asked_for_and_stops_growing() {
        let mut history = History::default();
        for tick in 10..1000 {
            put(&mut history, tick, &[tick as i32], tick - 5);
            let kept = tick.saturating_sub(6).max(10);
            assert_eq!(history.at(TickNumber(kept)).unwrap().lanes, [kept as i32]);
        }
        assert_eq!(history.len(), 8);
    }
}
