//! What the host sends one guest: a snapshot, and from then on input, checksums and edits.

use std::collections::VecDeque;
use std::time::Duration;

use super::streams::Streams;
use crate::base::bits::BitWriter;
use crate::base::ids::{PlayerId, TickNumber};
use crate::base::time::Time;
use crate::rollback::input::TickInput;
use crate::rollback::lineup::QueueId;
use crate::rollback::packet::{Header, MessageMark, Timing};
use crate::rollback::simulation::Simulation;
use crate::rollback::stream::{Receiver, SentRanges};
use crate::rollback::timeline::Timeline;
use crate::session::links::SyncLink;
use crate::session::links::fragment::Fragmenter;
use crate::session::sync::{ReplicaState, ViewState};

/// A guest that has not acknowledged the input of so many seconds ago needs a snapshot instead.
pub(super) const MAX_INPUT_LAG_SECONDS: u64 = 10;
/// The same for messages, of which a snapshot takes long.
const MAX_MESSAGE_LAG_SECONDS: u64 = 60;
/// A guest is sent no snapshot sooner than this after the last, unless it asks by loading.
const SNAPSHOT_INTERVAL: Duration = Duration::from_secs(1);
/// One that has been silent for this long is sent none.
const SILENCE: Duration = Duration::from_secs(1);
const MAX_PACKETS_AT_ONCE: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Transfer {
    /// A snapshot to play on from.
    View,
    /// One for an heir that is not playing.
    Copy,
    /// The same, from a host that is leaving.
    Bequest,
    Edits,
    Evidence,
}

#[derive(Debug)]
pub(super) struct Feed {
    pub players: Vec<(PlayerId, Receiver<TickInput>)>,
    pub is_heir: bool,
    view: ViewState,
    /// Set while it needs a snapshot. That must be of a later tick, which has the host's edits.
    wants_snapshot_after: Option<TickNumber>,
    last_snapshot: Option<Time>,
    /// The game's tick for each onset that its desync may have, until it has said which and why.
    pub suspects: Option<[TickNumber; 2]>,
    streams: Option<Streams>,
    transfers: Fragmenter<Transfer>,
    /// The ticks of the transfers that it has not acknowledged.
    unacked: VecDeque<TickNumber>,
    newest_message: MessageMark,
    replica: ReplicaState,
    has_bequest: bool,
    /// Each packet's closed tick and ranges, until its fate is known.
    in_flight: VecDeque<Option<(TickNumber, SentRanges<QueueId>)>>,
    /// How many packets the link has received, and when that last rose.
    heard: (u64, Time),
    /// The closed tick of the last packet, and when that was sent.
    last_packet: (TickNumber, Time),
    packets: Vec<BitWriter>,
    unsent_packets: usize,
}

impl Feed {
    pub fn new(players: &[PlayerId], now: Time) -> Self {
        Self {
            players: players
                .iter()
                .map(|&it| (it, Receiver::default()))
                .collect(),
            is_heir: false,
            view: ViewState::Suspended,
            wants_snapshot_after: None,
            last_snapshot: None,
            suspects: None,
            streams: None,
            transfers: Fragmenter::default(),
            unacked: VecDeque::new(),
            newest_message: MessageMark::default(),
            replica: ReplicaState::default(),
            has_bequest: false,
            in_flight: VecDeque::new(),
            heard: (0, now),
            last_packet: Default::default(),
            packets: Vec::new(),
            unsent_packets: 0,
        }
    }

    pub fn view(&self) -> ViewState {
        self.view
    }

    pub fn replica(&self) -> ReplicaState {
        ReplicaState {
            progress: self.transfers.acked(),
            ..self.replica
        }
    }

    pub fn is_heard(&self, now: Time) -> bool {
        now.since(self.heard.1) < SILENCE
    }

    /// Whether it has a world to play in, and is not waiting for another.
    pub fn is_in_step(&self) -> bool {
        self.streams.is_some() && self.wants_snapshot_after.is_none()
    }

    pub fn load(&mut self, confirmed: TickNumber) {
        if self.view == ViewState::Suspended {
            (self.view, self.last_snapshot) = (ViewState::Syncing, None);
            self.wants_snapshot_after = Some(confirmed);
        }
    }

    pub fn suspend(&mut self) {
        (self.view, self.wants_snapshot_after, self.streams) = (ViewState::Suspended, None, None);
        self.last_snapshot = None;
    }

    /// Has it sent a snapshot, if it has loaded.
    pub fn start_over(&mut self, confirmed: TickNumber) {
        if self.view != ViewState::Suspended {
            self.wants_snapshot_after.get_or_insert(confirmed);
        }
    }

    /// The snapshot that it should be sent now, if any.
    pub fn due_snapshot(
        &self,
        confirmed: TickNumber,
        is_leaving: bool,
        now: Time,
    ) -> Option<Transfer> {
        if is_leaving {
            return (self.is_heir && !self.has_bequest).then_some(Transfer::Bequest);
        }
        let has_waited = self
            .last_snapshot
            .is_none_or(|it| now.since(it) >= SNAPSHOT_INTERVAL);
        let kind = match self.wants_snapshot_after {
            Some(tick) if tick < confirmed => Some(Transfer::View),
            _ if self.view == ViewState::Suspended && self.is_heir => Some(Transfer::Copy),
            _ => None,
        };
        kind.filter(|_| has_waited && self.is_heard(now) && self.transfers.has_room())
    }

    pub fn send_snapshot(&mut self, kind: Transfer, tick: TickNumber, bytes: &[u8], now: Time) {
        self.streams = (kind == Transfer::View).then(|| Streams::starting_at(tick + 1));
        self.in_flight.iter_mut().for_each(|it| *it = None);
        (self.wants_snapshot_after, self.last_snapshot) = (None, Some(now));
        self.has_bequest |= kind == Transfer::Bequest;
        self.push(kind, tick, bytes);
    }

    pub fn send_edits(&mut self, tick: TickNumber, bytes: &[u8]) {
        if self.streams.is_some() {
            self.push(Transfer::Edits, tick, bytes);
        }
    }

    /// `tick` is the last that is closed.
    pub fn push(&mut self, kind: Transfer, tick: TickNumber, bytes: &[u8]) {
        if kind != Transfer::Evidence {
            self.newest_message = MessageMark {
                tick,
                is_snapshot: kind != Transfer::Edits,
            };
        }
        self.unacked.push_back(tick);
        self.transfers.push(kind, bytes);
    }

    /// Takes in what the link has learned, and gives up on streams that are too far behind.
    pub fn settle(
        &mut self,
        link: &mut SyncLink,
        simulation: &Simulation,
        timeline: &Timeline,
        now: Time,
    ) {
        let received = link.stats().packets_received;
        if received != self.heard.0 {
            self.heard = (received, now);
        }
        while let Some((_, status)) = link.next_ack_status() {
            if let Some(((closed, ranges), streams)) = self
                .in_flight
                .pop_front()
                .flatten()
                .zip(self.streams.as_mut())
            {
                streams.settle(closed, ranges, status);
            }
        }
        while let Some(kind) = self.transfers.next_acked(link) {
            self.unacked.pop_front();
            self.replica.is_whole |=
                matches!(kind, Transfer::View | Transfer::Copy | Transfer::Bequest);
            self.replica.is_current |= kind == Transfer::Bequest;
            if kind == Transfer::View && self.streams.is_some() {
                self.view = ViewState::Synced;
            }
        }
        let (confirmed, rate) = (
            simulation.confirmed_tick(),
            u64::from(simulation.registry().tick_rate()),
        );
        let lags = |tick: TickNumber, seconds: u64| confirmed.since(tick) >= seconds * rate;
        let has_lapsed = |it: &mut Streams| {
            lags(
                it.oldest_lacking(simulation, timeline),
                MAX_INPUT_LAG_SECONDS,
            ) || self
                .unacked
                .front()
                .is_some_and(|&it| lags(it, MAX_MESSAGE_LAG_SECONDS))
        };
        if self.streams.take_if(has_lapsed).is_some() {
            self.start_over(confirmed);
        }
    }

    /// Writes the packets that are due: one for each tick, and another if there is news in between.
    pub fn write(
        &mut self,
        link: &mut SyncLink,
        simulation: &Simulation,
        timeline: &Timeline,
        timing: Timing,
        now: Time,
    ) {
        self.transfers.send(link, usize::MAX);
        let Some(streams) = &mut self.streams else {
            return;
        };
        streams.follow(timeline);
        let rate = simulation.confirmed.ticks_per_second();
        let waited = now.since(self.last_packet.1).as_secs_f64() * rate;
        let has_news =
            self.last_packet.0 < timeline.closed || streams.has_unsent(simulation, timeline);
        if waited < if has_news { 0.5 } else { 1.0 } {
            return;
        }
        while self.unsent_packets < MAX_PACKETS_AT_ONCE {
            self.packets.resize_with(
                self.packets.len().max(self.unsent_packets + 1),
                BitWriter::new,
            );
            let out = &mut self.packets[self.unsent_packets];
            if link.begin_packet(out, now).is_none() {
                break;
            }
            let header = Header {
                closed: timeline.closed,
                awaited: (!self.transfers.is_idle()).then_some(self.newest_message),
                timing: streams.due_timing(timing, rate, now),
            };
            header.write(streams.known_closed, out);
            let repeats = self.unsent_packets == 0;
            let ranges = streams.write(simulation, timeline, repeats.then_some(link), out);
            link.end_packet(out, now);
            self.in_flight.push_back(Some((timeline.closed, ranges)));
            (self.last_packet, self.unsent_packets) =
                ((timeline.closed, now), self.unsent_packets + 1);
            if !streams.has_unsent(simulation, timeline) {
                break;
            }
        }
    }

    pub fn take_packets(&mut self, send: &mut dyn FnMut(&[u8])) {
        let count = std::mem::take(&mut self.unsent_packets);
        self.packets[..count]
            .iter()
            .for_each(|it| send(it.as_bytes()));
    }
}
