//! Reads what the host has sent into a guest's timeline.

use std::collections::BTreeMap;

use super::Guest;
use crate::base::bits::{BitReader, Malformed};
use crate::base::ids::TickNumber;
use crate::base::time::Time;
use crate::link::Arrival;
use crate::rollback::input::TickInput;
use crate::rollback::lineup::QueueId;
use crate::rollback::message::{MAX_MESSAGE_BYTES, Message, Report, Snapshot};
use crate::rollback::packet::{
    CHECKSUMS, ChecksumCodec, Header, MessageMark, ShortChecksum, Timing,
};
use crate::rollback::queue::TickQueue;
use crate::rollback::rows::read_rows;
use crate::rollback::simulation::rules_of;
use crate::rollback::stream::Receiver;
use crate::schema::protocol::MAX_ROLLBACK_PLAYERS;
use crate::session::event::Event;
use crate::session::links::fragment::Reassembler;
use crate::session::links::{PayloadReader, SyncLink};

/// A guest keeps no more than so many seconds of ticks that it has not confirmed.
const MAX_BACKLOG_SECONDS: usize = 60;
/// The most queues that it keeps. One outlasts its player only until that tick is confirmed.
const MAX_QUEUES: usize = 4096;

#[derive(Debug)]
pub(super) struct Downlink {
    inputs: BTreeMap<QueueId, Receiver<TickInput>>,
    checksums: Receiver<ShortChecksum>,
    messages: Reassembler,
    /// The closed tick of the last packet.
    last_closed: TickNumber,
    last_message: Option<MessageMark>,
    /// The newest, and when it came, until the clock has taken it.
    pub timing: Option<(Timing, Time)>,
}

impl Default for Downlink {
    fn default() -> Self {
        Self {
            inputs: BTreeMap::new(),
            checksums: Receiver::default(),
            messages: Reassembler::new(MAX_MESSAGE_BYTES),
            last_closed: TickNumber(0),
            last_message: None,
            timing: None,
        }
    }
}

impl Guest {
    fn take_snapshot(&mut self, tick: TickNumber, snapshot: Snapshot) -> Result<(), Malformed> {
        let rows = read_rows(self.simulation.registry(), &snapshot.rows, None)?;
        let pending = read_rows(self.simulation.registry(), &snapshot.pending, None)?;
        self.simulation
            .restart(tick, &rows, snapshot.lineup, snapshot.max_entities);
        // No view shows them. They become this member's own edits if it takes over.
        for row in pending.iter().filter(|_| snapshot.load.is_none()) {
            self.simulation.confirmed.paste(row);
        }
        if self.plays_in.is_none() {
            self.local
                .iter_mut()
                .for_each(|it| it.restart(self.simulation.registry()));
        }
        (self.has_world, self.plays_in) = (true, snapshot.load);
        self.timeline.edits.clear();
        self.timeline.closed = tick;
        self.audit.restart();
        Ok(())
    }

    fn take_message(&mut self, bytes: &[u8]) -> Result<(), Malformed> {
        let (tick, message) = Message::read(self.simulation.registry(), bytes)?;
        let is_snapshot = matches!(message, Message::Snapshot(_));
        match message {
            Message::Snapshot(snapshot) => self.take_snapshot(tick, snapshot)?,
            Message::Edits(edits) if self.plays_in.is_some() && tick > self.timeline.closed => {
                self.timeline.edits.insert(tick, edits);
                self.timeline.closed = tick;
            }
            Message::Edits(_) => {}
            Message::Evidence(rows) => {
                let player = self.local.first().map(|it| it.id).unwrap_or_default();
                if let Some((onset, desync)) =
                    self.audit
                        .explain(self.simulation.registry(), player, tick, &rows)
                {
                    tracing::warn!("{desync}");
                    self.uplink
                        .reports
                        .push_back(Report::Cause(onset, desync.cause.clone()));
                    self.events.push_back(Event::Desync(desync.into()));
                }
                return Ok(());
            }
        }
        self.downlink.last_message = Some(MessageMark { tick, is_snapshot });
        Ok(())
    }

    /// Drops what is confirmed, and the queues of those who have stopped playing.
    pub(super) fn forget(&mut self) {
        let (confirmed, queues) = (
            self.simulation.confirmed_tick(),
            &self.simulation.lineup.queues,
        );
        self.timeline.forget(confirmed, confirmed);
        let newest = queues.iter().map(|it| it.1).max().unwrap_or_default();
        let is_needed = |id: &QueueId| *id > newest || queues.iter().any(|it| it.1 == *id);
        self.timeline.queues.retain(|id, _| is_needed(id));
        self.downlink.inputs.retain(|id, _| is_needed(id));
    }

    /// Stops keeping ticks if too many wait, as when the game runs none. It starts over later.
    fn limit_backlog(&mut self) {
        let most = MAX_BACKLOG_SECONDS * self.simulation.registry().tick_rate() as usize;
        let inputs: usize = self.timeline.queues.values().map(TickQueue::len).sum();
        let ticks = [
            self.audit.of_host.len(),
            self.timeline.edits.len(),
            inputs / (MAX_ROLLBACK_PLAYERS + 1),
        ];
        if ticks.into_iter().any(|it| it > most) || self.downlink.inputs.len() > MAX_QUEUES {
            (
                self.timeline.queues,
                self.timeline.edits,
                self.audit.of_host,
            ) = Default::default();
            (self.downlink.inputs, self.downlink.checksums) = Default::default();
            (self.plays_in, self.has_lapsed) = (None, true);
        }
    }
}

impl PayloadReader for Guest {
    fn read_payload(
        &mut self,
        _: Arrival,
        bits: &mut BitReader<'_>,
        now: Time,
    ) -> Result<(), Malformed> {
        self.limit_backlog();
        let Self {
            downlink,
            timeline,
            audit,
            simulation,
            ..
        } = self;
        let header = Header::read(downlink.last_closed, bits)?;
        let (input, mut next) = (rules_of(simulation.registry()).0, 0);
        while bits.bit() {
            let id = u32::try_from(next + bits.number_up_to(u32::MAX.into()));
            let id = QueueId(id.map_err(|_| Malformed("a stream past the last"))?);
            next = u64::from(id.0) + 1;
            if id == CHECKSUMS {
                downlink.checksums.read(&ChecksumCodec, bits, |tick, it| {
                    audit.of_host.push_at(tick, *it)
                })?;
            } else {
                let take = |tick, it: &TickInput| {
                    timeline
                        .queues
                        .entry(id)
                        .or_default()
                        .push_at(tick, it.clone())
                };
                downlink
                    .inputs
                    .entry(id)
                    .or_default()
                    .read(input, bits, take)?;
            }
        }
        bits.check()?;
        downlink.last_closed = header.closed;
        if downlink.last_message.is_some() && downlink.last_message >= header.awaited {
            timeline.closed = timeline.closed.max(header.closed);
        }
        downlink.timing = header.timing.map(|it| (it, now)).or(downlink.timing);
        Ok(())
    }

    fn read_messages(&mut self, link: &mut SyncLink) {
        while let Some(bytes) = self.downlink.messages.next(link) {
            if let Err(error) = self.take_message(&bytes) {
                tracing::warn!("dropped a message from the host: {error}");
                (self.plays_in, self.has_lapsed) = (None, true);
            }
            self.limit_backlog();
        }
    }
}
