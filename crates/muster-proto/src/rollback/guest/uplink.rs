//! Sends a guest's input and its reports to the host.

use std::collections::{BTreeMap, VecDeque};

use crate::base::bits::BitWriter;
use crate::base::ids::{PlayerId, TickNumber};
use crate::base::time::Time;
use crate::rollback::local::LocalPlayer;
use crate::rollback::message::Report;
use crate::rollback::simulation::{Simulation, rules_of};
use crate::rollback::stream::{Sender, SentRanges, overlap};
use crate::rollback::timeline::{InputQueue, Timeline};
use crate::schema::to_bytes;
use crate::session::links::SyncLink;

/// Input that is this many ticks older than the newest is of no use any more.
const MAX_UNACKED: u64 = 400;

#[derive(Debug, Default)]
pub(super) struct Uplink {
    senders: BTreeMap<PlayerId, Sender>,
    in_flight: VecDeque<SentRanges<PlayerId>>,
    pub reports: VecDeque<Report>,
    last_packet: Time,
    packet: BitWriter,
}

impl Uplink {
    /// Takes a player's input for each tick up to `last`. After a gap it begins anew.
    pub fn sample(
        &mut self,
        player: &mut LocalPlayer,
        simulation: &Simulation,
        timeline: &mut Timeline,
        last: TickNumber,
    ) {
        let (registry, queue) = (
            simulation.registry(),
            timeline.proposed.entry(player.id).or_default(),
        );
        let is_recent = |it: &Sender| {
            last.since(it.acked()) < MAX_UNACKED
                && last.since(queue.end()) <= u64::from(registry.tick_rate()) / 2
        };
        if !self.senders.get(&player.id).is_some_and(is_recent) {
            // The host takes no tick twice.
            let first = last.max(queue.end());
            *queue = InputQueue::starting_at(first);
            self.senders.insert(player.id, Sender::starting_at(first));
        }
        while queue.end() <= last {
            queue.push(player.sample(registry, rules_of(registry).0, queue.end()));
        }
    }

    /// Writes a packet if there is new input, or each tick while any is not acknowledged.
    pub fn write(
        &mut self,
        link: &mut SyncLink,
        players: &[LocalPlayer],
        (simulation, timeline): (&Simulation, &mut Timeline),
        now: Time,
    ) -> Option<&[u8]> {
        while let Some((_, status)) = link.next_ack_status() {
            for (player, range) in self.in_flight.pop_front().unwrap_or_default() {
                self.senders
                    .entry(player)
                    .and_modify(|it| it.settle(range, status));
            }
        }
        while let Some(bytes) = self.reports.front().and_then(|it| to_bytes(it).ok())
            && link.send(bytes.into()).is_some()
        {
            self.reports.pop_front();
        }
        let repeats = now.since(self.last_packet) >= simulation.registry().tick_length();
        let mut is_due = false;
        for (player, queue) in &mut timeline.proposed {
            if let Some(sender) = self.senders.get(player) {
                queue.forget_before(simulation.confirmed_tick().min(sender.acked() - 1));
                is_due |= sender.has_unsent(queue) || repeats && sender.acked() < queue.end();
            }
        }
        let (input, out) = (rules_of(simulation.registry()).0, &mut self.packet);
        is_due.then(|| link.begin_packet(out, now))??;
        let (overlap, mut ranges) = (overlap(input, players.len(), link), SentRanges::new());
        for LocalPlayer { id, .. } in players {
            let stream = self.senders.get_mut(id).zip(timeline.proposed.get(id));
            let range = stream
                .as_ref()
                .and_then(|(sender, queue)| sender.next_range((input, queue), overlap, out));
            out.bit(range.is_some());
            if let Some(((sender, queue), range)) = stream.zip(range) {
                sender.write((input, queue), range.clone(), out);
                ranges.push((*id, range));
            }
        }
        link.end_packet(out, now);
        self.in_flight.push_back(ranges);
        self.last_packet = now;
        Some(out.as_bytes())
    }
}
