//! Buffers packets behind a gap in the sequence, for as long as reordering on this network has been
//! seen to last.

use std::collections::VecDeque;
use std::ops::Range;
use std::time::Duration;

use super::budget::PacketOrder;
use super::header::BodyFlags;
use crate::base::time::Time;

const MAX_WAIT: Duration = Duration::from_millis(50);
const MARGIN: Duration = Duration::from_millis(2);
/// The wait halves after this long with no packet that needed half of it.
const HALF_LIFE: Duration = Duration::from_secs(5);
const MAX_BUFFERED: usize = 256;

/// A packet that waits for its turn.
#[derive(Debug)]
pub struct BufferedPacket {
    pub sequence: u64,
    pub arrived: Time,
    pub datagram: Vec<u8>,
    /// The position of the first bit after the header.
    pub body: usize,
    pub flags: BodyFlags,
}

#[derive(Debug, Default)]
pub struct ReorderBuffer {
    wait: Duration,
    wait_needed_at: Time,
    /// In order of sequence.
    buffered: VecDeque<BufferedPacket>,
    spare: Vec<Vec<u8>>,
    /// The latest gaps given up on, each with the time at which it appeared.
    skipped: [(Range<u64>, Time); 4],
}

impl ReorderBuffer {
    pub fn is_empty(&self) -> bool {
        self.buffered.is_empty()
    }

    pub fn holds(&self, sequence: u64) -> bool {
        self.place(sequence).is_ok()
    }

    fn place(&self, sequence: u64) -> Result<usize, usize> {
        (self.buffered).binary_search_by_key(&sequence, |buffered| buffered.sequence)
    }

    pub fn order(&self) -> PacketOrder {
        match self.wait >= MARGIN {
            true => PacketOrder::Mixed,
            false => PacketOrder::Kept,
        }
    }

    /// Whether a packet behind a gap should wait.
    pub fn should_wait(&mut self, now: Time) -> bool {
        if now.since(self.wait_needed_at) > HALF_LIFE {
            self.wait_needed_at = now;
            self.wait /= 2;
        }
        self.wait >= MARGIN
    }

    /// A buffer that holds a copy of `datagram`.
    pub fn copy(&mut self, datagram: &[u8]) -> Vec<u8> {
        let mut buffer = self.spare.pop().unwrap_or_default();
        buffer.clear();
        buffer.extend_from_slice(datagram);
        buffer
    }

    pub fn recycle(&mut self, buffer: Vec<u8>) {
        self.spare.push(buffer);
    }

    pub fn hold(&mut self, packet: BufferedPacket) {
        let (Ok(place) | Err(place)) = self.place(packet.sequence);
        if let Some(overtaker) = self.buffered.get(place) {
            self.learn(overtaker.arrived, packet.arrived);
        }
        self.buffered.insert(place, packet);
    }

    /// When the first gap will be given up on.
    pub fn deadline(&self) -> Option<Time> {
        let oldest = self
            .buffered
            .iter()
            .map(|buffered| buffered.arrived)
            .min()?;
        Some(oldest + self.wait)
    }

    /// The first held packet, if it is `expected` or has waited long enough.
    pub fn next_due(&mut self, expected: u64, now: Time) -> Option<BufferedPacket> {
        let due = self.buffered.front()?.sequence == expected
            || self.buffered.len() > MAX_BUFFERED
            || self.deadline()? <= now;
        due.then(|| self.buffered.pop_front())?
    }

    /// The first held packet, if it comes before `end`.
    pub fn next_before(&mut self, end: u64) -> Option<BufferedPacket> {
        self.buffered
            .pop_front_if(|buffered| buffered.sequence < end)
    }

    pub fn record_gap(&mut self, gap: Range<u64>, appeared: Time) {
        if !gap.is_empty() {
            self.skipped.rotate_right(1);
            self.skipped[0] = (gap, appeared);
        }
    }

    /// Lengthens the wait after a packet that came too late.
    pub fn record_late(&mut self, sequence: u64, now: Time) {
        if let Some(&(_, appeared)) = self.skipped.iter().find(|(gap, _)| gap.contains(&sequence)) {
            self.learn(appeared, now);
        }
    }

    fn learn(&mut self, overtaken: Time, now: Time) {
        let late = now.since(overtaken);
        // Waiting would delay every packet behind a real loss, and still not save this one.
        if late > MAX_WAIT * 2 {
            return;
        }
        let needed = (late + late / 4 + MARGIN).min(MAX_WAIT);
        if needed > self.wait / 2 {
            (self.wait, self.wait_needed_at) = (self.wait.max(needed), now);
        }
    }
}
