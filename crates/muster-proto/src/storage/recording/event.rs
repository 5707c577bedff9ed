//! The events that a recording holds between its ticks. These types are the file format, so they
//! are separate from the session's own messages, and hold no key or address.

use std::collections::BTreeMap;
use std::time::Duration;

use super::roster::RosterDelta;
use crate::base::ids::{EntityId, PlayerId, Team};
use crate::schema::Replicate;
use crate::session::messages::To;

/// Time on the recording machine's clock.
#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Timestamp(u64);

impl From<Duration> for Timestamp {
    fn from(time: Duration) -> Self {
        Self(time.as_millis() as u64)
    }
}

impl From<Timestamp> for Duration {
    fn from(millis: Timestamp) -> Self {
        Self::from_millis(millis.0)
    }
}

#[derive(Replicate, Clone, Debug)]
pub(super) enum RecordedEvent {
    Roster(RosterDelta),
    Message(RecordedMessage),
    Traffic(TrafficSample),
    /// The recording process has been stopped for this long.
    Paused(Timestamp),
    /// Whether a recording guest now waits for its host.
    HostAway(bool),
    /// This is the keyframe of a rollback game. Until the next, a tick's rows are only the host's
    /// edits before it, and the rules must be run on its input.
    Rollback {
        max_entities: u32,
    },
    /// What they must then give in the next tick.
    Checksum(u64),
}

#[derive(Replicate, Clone, Debug)]
pub(super) struct RecordedMessage {
    pub kind: u16,
    pub from: Option<PlayerId>,
    pub to: Addressee,
    pub body: Vec<u8>,
}

#[derive(Replicate, Clone, Copy, Debug)]
pub(super) enum Addressee {
    Host,
    Player(PlayerId),
    Team(Team),
    Viewers(EntityId),
    Everyone,
}

impl From<To> for Addressee {
    fn from(to: To) -> Self {
        match to {
            To::Host => Self::Host,
            To::Player(player) => Self::Player(player),
            To::Team(team) => Self::Team(team),
            To::Viewers(entity) => Self::Viewers(entity),
            To::Everyone => Self::Everyone,
        }
    }
}

impl Addressee {
    pub fn to(self) -> To {
        match self {
            Self::Host => To::Host,
            Self::Player(player) => To::Player(player),
            Self::Team(team) => To::Team(team),
            Self::Viewers(entity) => To::Viewers(entity),
            Self::Everyone => To::Everyone,
        }
    }
}

/// The traffic since the sample before.
#[derive(Replicate, Clone, Debug, Default)]
pub(super) struct TrafficSample {
    pub span: Timestamp,
    /// A component, the first lane of one of its fields or `None` for its blob, and the bits sent.
    pub fields: Vec<(u16, Option<u16>, u64)>,
    /// The bits sent of each type of message. `None` is replies.
    pub messages: BTreeMap<Option<u16>, u64>,
    pub links: Vec<LinkSample>,
    /// How often each field was clamped.
    pub clamps: Vec<(String, u64)>,
}

#[derive(Replicate, Clone, Debug, Default)]
pub(super) struct LinkSample {
    /// The guest's players. Empty for a recording guest's link to its host.
    pub players: Vec<PlayerId>,
    pub bytes_sent: u64,
    pub bytes_received: u64,
    pub packets_sent: u64,
    pub packets_lost: u64,
    pub round_trip_micros: u64,
    pub jitter_micros: u64,
    pub budget: u64,
    pub late_inputs: u64,
    pub heir_bytes: u64,
    pub header_bits: u64,
    pub control_bits: u64,
    pub state_bits: u64,
}
