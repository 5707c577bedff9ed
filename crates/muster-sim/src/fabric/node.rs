//! One machine as the network sees it: its process, clock, links and unread packets.

use std::ops::Range;
use std::time::Duration;

use fastrand::Rng;
use muster::discovery::Listing;
use muster::transport::{Address, ConnectionId, Fingerprint, Time, TransportEvent};

use super::Shaper;
use crate::{MachineId, Traffic};

pub(crate) const SCHEME: &str = "sim";
/// Like a socket's buffer, an inbox drops what a stopped process leaves unread past this.
const INBOX_BYTES: usize = 8 << 20;
/// What each packet counts toward that, besides its bytes.
const ENTRY_BYTES: usize = 128;

/// One run of a program on a machine. It is dead once the machine crashes or starts another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Process {
    pub machine: MachineId,
    pub number: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Kind {
    Data,
    Hello,
    Welcome,
    Refusal,
    Goodbye,
    /// Not packets, but events raised by the receiver's own transport.
    TimedOut,
    Moved,
}

pub(crate) struct Entry {
    pub connection: ConnectionId,
    pub kind: Kind,
    pub bytes: Range<usize>,
    /// Set once the packet is read, if it is not a datagram for the session.
    pub outcome: Outcome,
}

pub(crate) enum Outcome {
    Nothing,
    Datagram,
    Event(Box<TransportEvent<'static>>),
}

/// Packets that have arrived, in order.
pub(crate) struct Inbox {
    pub entries: Vec<Entry>,
    pub bytes: Vec<u8>,
}

impl Inbox {
    pub fn new() -> Self {
        Self {
            entries: Vec::with_capacity(32),
            bytes: Vec::with_capacity(8192),
        }
    }

    pub fn is_full(&self) -> bool {
        self.bytes.len() + self.entries.len() * ENTRY_BYTES > INBOX_BYTES
    }

    #[inline]
    pub fn push(&mut self, connection: ConnectionId, kind: Kind, bytes: &[u8]) {
        let start = self.bytes.len();
        self.bytes.extend_from_slice(bytes);
        self.entries.push(Entry {
            connection,
            kind,
            bytes: start..self.bytes.len(),
            outcome: Outcome::Nothing,
        });
    }

    pub fn clear(&mut self) {
        self.entries.clear();
        self.bytes.clear();
    }
}

/// A machine's own clock, which read `reading` at the network's time `set_at`.
pub(crate) struct Clock {
    pub reading: Time,
    pub set_at: Duration,
    pub rate: f64,
}

impl Clock {
    #[inline]
    pub fn read(&self, now: Duration) -> Time {
        let elapsed = now.saturating_sub(self.set_at);
        match self.rate == 1.0 {
            true => self.reading + elapsed,
            false => self.reading + elapsed.mul_f64(self.rate),
        }
    }
}

pub(crate) struct Announcement {
    pub listing: Listing,
    pub first_at: Duration,
    pub renewed_at: Duration,
}

pub(crate) struct Node {
    pub process: Process,
    pub listening: bool,
    pub polled_at: Duration,
    pub address: Address,
    moves: u32,
    pub fingerprint: Fingerprint,
    pub announcements: std::collections::BTreeMap<muster::SessionId, Announcement>,
    /// Machines reach only those on the same island.
    pub island: u32,
    pub is_online: bool,
    /// The network's time at which it fell asleep. Its clock stands still from then on.
    pub asleep_since: Option<Duration>,
    /// The network's conditions, then the machine's own.
    pub path: Option<Box<Shaper>>,
    pub downlink: Option<Box<Shaper>>,
    pub uplink: Option<Box<Shaper>>,
    pub drop_sent: usize,
    pub drop_received: usize,
    pub inbox: Inbox,
    pub clock: Clock,
    pub rng: Rng,
    pub traffic: Traffic,
}

impl Node {
    pub fn new(machine: MachineId, rng: Rng) -> Self {
        Self {
            process: Process { machine, number: 0 },
            listening: false,
            polled_at: Duration::ZERO,
            address: Address::new(format!("{SCHEME}://{}", machine.0)),
            moves: 0,
            fingerprint: Fingerprint::default(),
            announcements: Default::default(),
            island: 0,
            is_online: true,
            asleep_since: None,
            path: None,
            downlink: None,
            uplink: None,
            drop_sent: 0,
            drop_received: 0,
            inbox: Inbox::new(),
            clock: Clock {
                reading: Time::ZERO,
                set_at: Duration::ZERO,
                rate: 1.0,
            },
            rng,
            traffic: Traffic::default(),
        }
    }

    /// What its clock reads at the network's time `now`.
    #[inline]
    pub fn time(&self, now: Duration) -> Time {
        self.clock.read(self.asleep_since.unwrap_or(now))
    }

    #[inline]
    pub fn is_reachable(&self) -> bool {
        self.is_online && self.asleep_since.is_none()
    }

    /// Its own transport would give a moved machine's listing the new address.
    pub fn take_new_address(&mut self) {
        self.moves += 1;
        let machine = self.process.machine.0;
        let new = Address::new(format!("{SCHEME}://{machine}-{}", self.moves));
        let old = std::mem::replace(&mut self.address, new);
        let listed = self.announcements.values_mut();
        for address in listed.flat_map(|announced| &mut announced.listing.addresses) {
            if *address == old {
                *address = self.address.clone();
            }
        }
    }
}
