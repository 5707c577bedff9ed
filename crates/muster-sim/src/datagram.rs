//! What a test can see of the traffic, and do to it.

use std::time::Duration;

use crate::MachineId;

/// A datagram as a session handed it to the network.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Datagram {
    /// The sender.
    pub from: MachineId,
    /// The receiver.
    pub to: MachineId,
    /// The network's time when it was sent.
    pub sent_at: Duration,
    /// Its contents.
    pub bytes: Vec<u8>,
}

/// What to do with an [intercepted](crate::Network::intercept) datagram.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    /// Leave it to the link's conditions.
    Pass,
    /// Lose it.
    Drop,
    /// Hold it back for this long, while later ones overtake it.
    Delay(Duration),
    /// Pass it, and deliver a copy this much later.
    Repeat(Duration),
}

/// The datagrams of one machine since it was added, without any transport's headers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Traffic {
    /// Bytes that it handed to the network, whether or not they arrived.
    pub bytes_sent: u64,
    /// Datagrams that it handed to the network.
    pub datagrams_sent: u64,
    /// Bytes that it read.
    pub bytes_received: u64,
    /// Datagrams that it read.
    pub datagrams_received: u64,
}

/// How often the network has misbehaved.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct FaultCounts {
    /// Datagrams lost by chance or by a test's choice.
    pub lost: u64,
    /// Datagrams delivered twice.
    pub duplicated: u64,
    /// Datagrams held back.
    pub reordered: u64,
    /// Datagrams dropped by a full queue.
    pub overflowed: u64,
    /// Datagrams stopped by a partition.
    pub blocked: u64,
    /// Ends of connections, and attempts at them, that timed out.
    pub timed_out: u64,
}
