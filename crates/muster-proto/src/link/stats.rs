//! What a link has carried, and what it has learned of the network.

use std::time::Duration;

/// The traffic between this member and one other. Bytes leave out the transport's headers.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct LinkStats {
    /// Bytes sent, lost ones included.
    pub bytes_sent: u64,
    /// Bytes received and accepted.
    pub bytes_received: u64,
    /// Datagrams sent.
    pub packets_sent: u64,
    /// Datagrams received and accepted.
    pub packets_received: u64,
    /// Packets sent that are known to be lost.
    pub packets_lost: u64,
    /// The share of recently sent packets that were lost, from 0 to 1. Outages are left out.
    pub loss: f32,
    /// The smoothed time there and back.
    pub round_trip: Duration,
    /// How far a round trip is from the smoothed one, on average.
    pub jitter: Duration,
    /// The bytes a second that may be sent now.
    pub budget: u64,
    /// Datagrams and messages received and thrown away: malformed, repeated, late or past a limit.
    pub dropped: u64,
    /// Bytes of messages that wait to be sent or acknowledged.
    pub queued: usize,
}
