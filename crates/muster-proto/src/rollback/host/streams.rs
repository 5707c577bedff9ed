//! The streams of input and checksums that follow a snapshot to one guest.

use std::collections::BTreeMap;

use crate::base::bits::BitWriter;
use crate::base::ids::TickNumber;
use crate::base::time::Time;
use crate::link::AckStatus;
use crate::rollback::lineup::QueueId;
use crate::rollback::packet::{CHECKSUMS, ChecksumCodec, Timing};
use crate::rollback::queue::TickQueue;
use crate::rollback::simulation::{Simulation, rules_of};
use crate::rollback::stream::{Codec, Sender, SentRanges, overlap};
use crate::rollback::timeline::Timeline;
use crate::session::links::SyncLink;

/// Every so many packets say what the guest's clock should read, and any in which that is news.
const TIMING_INTERVAL: u32 = 8;

#[derive(Debug)]
pub(super) struct Streams {
    first: TickNumber,
    senders: BTreeMap<QueueId, Sender>,
    /// The newest closed tick that the guest has acknowledged.
    pub known_closed: Option<TickNumber>,
    /// The last that was sent, when, and how many packets ago.
    timing: Option<(Timing, Time, u32)>,
}

impl Streams {
    pub fn starting_at(first: TickNumber) -> Self {
        Self {
            first,
            senders: BTreeMap::new(),
            known_closed: None,
            timing: None,
        }
    }

    /// Learns what became of a packet with this `closed` tick and these `ranges`.
    pub fn settle(&mut self, closed: TickNumber, ranges: SentRanges<QueueId>, status: AckStatus) {
        if status == AckStatus::Delivered {
            self.known_closed = Some(closed);
        }
        for (id, range) in ranges {
            self.senders
                .entry(id)
                .and_modify(|it| it.settle(range, status));
        }
    }

    /// Keeps one sender for each queue of which the guest may lack anything.
    pub fn follow(&mut self, timeline: &Timeline) {
        self.senders
            .entry(CHECKSUMS)
            .or_insert(Sender::starting_at(self.first));
        for (&id, queue) in &timeline.queues {
            (self.senders.entry(id)).or_insert(Sender::starting_at(self.first.max(queue.first())));
        }
        self.senders
            .retain(|id, _| *id == CHECKSUMS || timeline.queues.contains_key(id));
    }

    /// The first tick of which the guest may lack anything.
    pub fn oldest_lacking(&self, simulation: &Simulation, timeline: &Timeline) -> TickNumber {
        // A queue that the timeline has forgotten was sent whole, or the guest has lapsed already.
        let is_open = |(id, it): &(&QueueId, &Sender)| {
            let queue = timeline.queues.get(id);
            **id == CHECKSUMS || queue.is_some_and(|queue| it.acked() < queue.end())
        };
        let lacking = self.senders.iter().filter(is_open).map(|it| it.1.acked());
        lacking.min().unwrap_or(simulation.confirmed_tick())
    }

    pub fn has_unsent(&self, simulation: &Simulation, timeline: &Timeline) -> bool {
        self.senders
            .iter()
            .any(|(id, sender)| match timeline.queues.get(id) {
                Some(queue) => sender.has_unsent(queue),
                None => sender.has_unsent(&simulation.checksums),
            })
    }

    pub fn due_timing(&mut self, timing: Timing, rate: f64, now: Time) -> Option<Timing> {
        if let Some((last, sent, packets)) = &mut self.timing {
            *packets += 1;
            let drift = timing.clock - last.clock - now.since(*sent).as_secs_f64() * rate;
            if *packets < TIMING_INTERVAL && last.delay == timing.delay && drift.abs() < 0.5 {
                return None;
            }
        }
        Some(self.timing.insert((timing, now, 0)).0)
    }

    /// With a `link`, it repeats as much input as that link's loss calls for.
    pub fn write(
        &mut self,
        simulation: &Simulation,
        timeline: &Timeline,
        link: Option<&SyncLink>,
        out: &mut BitWriter,
    ) -> SentRanges<QueueId> {
        fn add<C: Codec>(
            (id, sender): (QueueId, &mut Sender),
            stream: (&C, &TickQueue<C::Item>),
            overlap: u64,
            (ranges, out): (&mut SentRanges<QueueId>, &mut BitWriter),
        ) {
            if let Some(range) = sender.next_range(stream, overlap, out) {
                out.bit(true);
                out.number((id.0 - ranges.last().map_or(0, |it| it.0.0 + 1)).into());
                sender.write(stream, range.clone(), out);
                ranges.push((id, range));
            }
        }
        let ((input, _), mut ranges) = (rules_of(simulation.registry()), SentRanges::new());
        let overlap = link.map_or(0, |link| {
            overlap(input, simulation.lineup.queues.len(), link)
        });
        for (&id, sender) in &mut self.senders {
            match timeline.queues.get(&id) {
                Some(queue) => add((id, sender), (input, queue), overlap, (&mut ranges, out)),
                None => add(
                    (id, sender),
                    (&ChecksumCodec, &simulation.checksums),
                    0,
                    (&mut ranges, out),
                ),
            }
        }
        out.bit(false);
        ranges
    }
}
