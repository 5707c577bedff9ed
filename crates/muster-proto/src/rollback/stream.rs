//! Carries one value for each tick over packets that may be lost, by going back to the first loss.
//!
//! ```text
//! range = (0 start:10 | 1 is_first:1 number(start)) number(count - 1) item*
//! ```
//!
//! Each item is coded against the one before, and a stream's first against the neutral one. A range
//! that would leave a gap is ignored. Acks are exact, so the sender knows which were.

use std::ops::Range;

use smallvec::SmallVec;

use super::queue::TickQueue;
use crate::base::bits::{BitReader, BitWriter, MAX_DATAGRAM, Malformed, low_mask, unwrap_from};
use crate::base::ids::TickNumber;
use crate::link::{AckStatus, MIN_PAYLOAD_BITS};
use crate::session::links::SyncLink;
use crate::world::history::MAX_TICK;

const START_BITS: u32 = 10;
/// The most ticks that are sent beyond the last that was acknowledged.
const WINDOW: u64 = (1 << (START_BITS - 1)) - 1;
/// The most bits of a range that are not items, with those that its packet puts around it.
const OVERHEAD_BITS: usize = 176;

pub(super) trait Codec {
    type Item: Clone;

    fn neutral(&self) -> Self::Item;

    /// The most bits that one item takes.
    fn max_bits(&self) -> usize;

    fn write(&self, item: &Self::Item, before: &Self::Item, out: &mut BitWriter);

    /// Reads an item over the one before it.
    fn read(&self, item: &mut Self::Item, bits: &mut BitReader<'_>);
}

/// How many items that were sent before are repeated, when so many `streams` share a link. Input
/// then outlasts a few lost packets with no wait for a round trip.
pub(super) fn overlap(codec: &impl Codec, streams: usize, link: &SyncLink) -> u64 {
    let wanted = if link.stats().loss > 0.005 { 32 } else { 3 };
    let share = (MIN_PAYLOAD_BITS / streams.max(1)).saturating_sub(OVERHEAD_BITS);
    (share / codec.max_bits()).saturating_sub(2).min(wanted) as u64
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Sender {
    first: TickNumber,
    /// The first tick that the receiver is not known to have.
    acked: TickNumber,
    /// The first that has not been sent since the last loss.
    sent: TickNumber,
}

impl Sender {
    pub fn starting_at(first: TickNumber) -> Self {
        let (acked, sent) = (first, first);
        Self { first, acked, sent }
    }

    pub fn acked(self) -> TickNumber {
        self.acked
    }

    pub fn has_unsent<T>(self, queue: &TickQueue<T>) -> bool {
        self.sent < queue.end().min(self.acked + WINDOW)
    }

    /// The ticks to send next, if any are due and fit the packet in `out`.
    pub fn next_range<C: Codec>(
        self,
        (codec, queue): (&C, &TickQueue<C::Item>),
        overlap: u64,
        out: &BitWriter,
    ) -> Option<Range<TickNumber>> {
        let room = (8 * MAX_DATAGRAM).saturating_sub(out.len() + OVERHEAD_BITS) / codec.max_bits();
        let start = self.acked.max(self.sent - overlap);
        let end = (queue.end().min(self.acked + WINDOW)).min(start + room as u64);
        (start < end && queue.first() <= (start - 1).max(self.first)).then_some(start..end)
    }

    /// Writes what [`next_range`](Self::next_range) gave.
    pub fn write<C: Codec>(
        &mut self,
        (codec, queue): (&C, &TickQueue<C::Item>),
        Range { start, end }: Range<TickNumber>,
        out: &mut BitWriter,
    ) {
        out.bit(self.acked == self.first);
        if self.acked == self.first {
            out.bit(start == self.first);
            out.number(start.0);
        } else {
            out.bits(start.0 & low_mask(START_BITS), START_BITS);
        }
        out.number(end.since(start) - 1);
        let neutral = codec.neutral();
        let before = queue.get(start - 1).filter(|_| start > self.first);
        let mut before = before.unwrap_or(&neutral);
        for item in (start.0..end.0).filter_map(|tick| queue.get(TickNumber(tick))) {
            codec.write(item, before, out);
            before = item;
        }
        self.sent = self.sent.max(end);
    }

    /// Learns what became of the oldest range that was in flight.
    pub fn settle(&mut self, range: Range<TickNumber>, status: AckStatus) {
        match status {
            _ if range.end <= self.acked => {}
            AckStatus::Delivered if range.start <= self.acked => {
                (self.acked, self.sent) = (range.end, self.sent.max(range.end));
            }
            AckStatus::Delivered | AckStatus::Lost => self.sent = self.acked,
        }
    }
}

/// The ranges in one packet, each with the name of its stream.
pub(super) type SentRanges<K> = SmallVec<[(K, Range<TickNumber>); 4]>;

/// The next tick that it lacks and the item before that, once the stream has begun.
#[derive(Debug)]
pub(super) struct Receiver<T>(Option<(TickNumber, T)>);

impl<T> Default for Receiver<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T: Clone> Receiver<T> {
    /// Reads a range, and has `take` see each item that is new. Ticks only ever rise.
    pub fn read(
        &mut self,
        codec: &impl Codec<Item = T>,
        bits: &mut BitReader<'_>,
        mut take: impl FnMut(TickNumber, &T),
    ) -> Result<(), Malformed> {
        let next = self.0.as_ref().map(|it| it.0);
        let (is_first, start) = if bits.bit() {
            (bits.bit(), bits.number_up_to(MAX_TICK / 2))
        } else {
            let earliest = next.unwrap_or_default() - WINDOW;
            (
                false,
                unwrap_from(earliest.0, bits.bits(START_BITS), START_BITS),
            )
        };
        let (start, count) = (TickNumber(start), bits.number_up_to(WINDOW) + 1);
        bits.check()?;
        let mut item = codec.neutral();
        if is_first && next < Some(start) {
            self.0 = Some((start, item.clone()));
        }
        for tick in (0..count).map(|it| start + it) {
            let due = self.0.as_mut().filter(|it| it.0 == tick);
            if let Some((_, last)) = due.as_ref().filter(|_| !is_first || tick > start) {
                item.clone_from(last);
            }
            codec.read(&mut item, bits);
            bits.check()?;
            if let Some(due) = due {
                *due = (tick + 1, item.clone());
                take(tick, &item);
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::collections::VecDeque;

    use super::*;

    /// Each item travels as its difference from the one before, so a wrong base shows.
    struct Steps;

    impl Codec for Steps {
        type Item = i64;

        fn neutral(&self) -> i64 {
            0
        }

        fn max_bits(&self) -> usize {
            64
        }

        fn write(&self, item: &i64, before: &i64, out: &mut BitWriter) {
            out.signed(item - before);
        }

        fn read(&self, item: &mut i64, bits: &mut BitReader<'_>) {
            *item += bits.signed();
        }
    }

    #[test]
    fn every_item_arrives_once_and_in_order_through_bursts_and_an_outage() {
        let first = TickNumber(5_000);
        let (mut queue, mut sender) = (TickQueue::starting_at(first), Sender::starting_at(first));
        let (mut receiver, mut taken) = (Receiver::default(), Vec::new());
        let mut in_flight = VecDeque::new();
        let item = |step: i64| step * step % 1_009;
        for step in 0..3_100 {
            if step < 3_000 {
                queue.push(item(step));
            }
            let mut out = BitWriter::new();
            let is_lost = step < 9 || step % 37 < 6 || (1_000..2_200).contains(&step);
            let range = sender.next_range((&Steps, &queue), 3, &out);
            if let Some(range) = range.clone() {
                sender.write((&Steps, &queue), range, &mut out);
                if !is_lost {
                    let take = |tick, item: &i64| taken.push((tick, *item));
                    (receiver.read(&Steps, &mut BitReader::new(out.as_bytes()), take)).unwrap();
                }
            }
            let status = if is_lost {
                AckStatus::Lost
            } else {
                AckStatus::Delivered
            };
            in_flight.push_back((range, status));
            if in_flight.len() > 8
                && let Some((Some(range), status)) = in_flight.pop_front()
            {
                sender.settle(range, status);
            }
            queue.forget_before(sender.acked() - 1);
        }
        let expected = (0..3_000).map(|step| (first + step as u64, item(step)));
        assert_eq!(taken, Vec::from_iter(expected));
    }
}
