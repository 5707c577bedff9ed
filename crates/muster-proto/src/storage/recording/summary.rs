//! What `muster inspect` reports about a recording.

#![allow(missing_docs, reason = "most fields need only their names")]

use std::collections::BTreeMap;
use std::time::Duration;

use super::waste::Waste;
use crate::base::file_error::FileProblem;
use crate::base::ids::{PlayerId, Team, TickNumber};
use crate::base::listing::Phase;

/// What a recording holds. Times count from its start, on the recording machine's clock.
#[derive(Debug, Default)]
pub struct RecordingSummary {
    pub game: String,
    pub session: String,
    pub tick_rate: u32,
    /// The ticks that can be read.
    pub ticks: u64,
    /// The first and the last of them.
    pub range: Option<(TickNumber, TickNumber)>,
    pub duration: Duration,
    /// Whether it is of a game that sends only input.
    pub is_rollback: bool,
    /// Whether it was stopped cleanly.
    pub complete: bool,
    pub problems: Vec<FileProblem>,
    pub players: Vec<PlayerSummary>,
    pub milestones: Vec<Milestone>,
    pub bytes: ByteBreakdown,
    pub links: Vec<LinkHistory>,
    pub periods: Vec<TrafficPeriod>,
    pub waste: Vec<Waste>,
}

/// One player's time in the session.
#[derive(Debug)]
pub struct PlayerSummary {
    pub id: PlayerId,
    pub name: String,
    pub team: Option<Team>,
    pub spectator: bool,
    pub joined: Duration,
    pub left: Option<Duration>,
}

/// Something that happened, and when.
#[derive(Debug)]
pub struct Milestone {
    pub at: Duration,
    pub what: TimelineEvent,
}

/// What a [`Milestone`] marks. Strings are players' names.
#[derive(Debug)]
pub enum TimelineEvent {
    Joined(String),
    Left(String),
    Away(String),
    Back(String),
    HostChanged(String),
    Phase(Phase),
    /// The recording process stood still from then on, for this long.
    Paused(Duration),
    HostAway,
    HostBack,
}

/// What the bytes that a host sent were for. Each part is counted where it is written.
#[derive(Debug, Default)]
pub struct ByteBreakdown {
    /// The types that were sent at all, each with its fields' bytes. A blob is the field `..`.
    pub components: BTreeMap<String, BTreeMap<String, u64>>,
    /// By type. Replies count together.
    pub messages: BTreeMap<String, MessageTraffic>,
    /// The rest of the state: entities' ids, archetypes and flags, and tick numbers.
    pub framing: u64,
    /// The roster and the session's other messages.
    pub session: u64,
    /// The link's headers, acks and padding, and the odd bits of the other parts.
    pub headers: u64,
}

impl ByteBreakdown {
    /// All of its parts together.
    pub fn total(&self) -> u64 {
        let fields = self.components.values().flat_map(BTreeMap::values).copied();
        let rest = [self.framing, self.session, self.headers];
        let parts = fields.chain(self.messages.values().map(|it| it.bytes));
        parts.chain(rest).fold(0, u64::saturating_add)
    }
}

/// One message type's traffic.
#[derive(Debug, Default)]
pub struct MessageTraffic {
    /// How many were recorded, however many players each went to.
    pub count: u64,
    /// The bytes sent, with envelopes and resends.
    pub bytes: u64,
}

/// One guest's link, or a recording guest's link to its host.
#[derive(Debug, Default)]
pub struct LinkHistory {
    /// The guest's players' names. None for the link to the host.
    pub players: Vec<String>,
    pub bytes_sent: u64,
    pub bytes_received: u64,
    /// Of the bytes sent, the state that it got as an heir.
    pub heir_bytes: u64,
    pub late_inputs: u64,
    pub points: Vec<LinkPoint>,
}

/// A link in the period that ends `at`.
#[derive(Debug)]
pub struct LinkPoint {
    pub at: Duration,
    pub round_trip: Duration,
    pub jitter: Duration,
    pub budget: u64,
    pub packets_sent: u64,
    pub packets_lost: u64,
}

/// The bits sent in one sampling period, of about half a second, which ends `at`.
#[derive(Debug, Default)]
pub struct TrafficPeriod {
    pub at: Duration,
    pub span: Duration,
    pub components: BTreeMap<String, u64>,
    pub messages: u64,
    /// Framing, the session's messages and headers.
    pub overhead: u64,
    /// What a recording guest got from its host.
    pub received: u64,
}
