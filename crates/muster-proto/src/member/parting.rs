//! Connections that are ending: each delivers its last reliable messages, then says goodbye.

use std::collections::BTreeMap;
use std::time::Duration;

use super::clock::Clock;
use super::signal::{Farewell, Signal};
use super::{Awake, Port};
use crate::connection::ConnectionId;
use crate::link::Link;
use crate::time::Time;
use crate::wire::BitWriter;

/// A goodbye is repeated until the other end closes the connection, at most this often.
const GOODBYES: u8 = 8;
const GOODBYE_EVERY: Duration = Duration::from_millis(50);

/// How long last messages are given to arrive.
#[derive(Clone, Copy)]
pub(crate) struct Patience {
    silence: Duration,
    total: Duration,
}

impl Patience {
    /// For a member that is leaving, and whose process may be waiting to exit.
    pub const LEAVING: Self = Self {
        silence: Duration::from_millis(500),
        total: Duration::from_millis(1500),
    };
    /// For a host that stays.
    pub const STAYING: Self = Self {
        silence: Duration::from_secs(5),
        total: Duration::from_secs(10),
    };

    pub fn has_run_out(self, began: Awake, heard: Awake, link: &Link, clock: &Clock) -> bool {
        clock.since(began) >= self.total
            || clock.since(heard) >= self.silence + 2 * link.round_trip()
    }
}

/// A link with messages still to deliver.
pub(crate) struct LastWords {
    pub link: Link,
    pub heard: Awake,
    pub patience: Patience,
}

struct Parting {
    words: Option<Box<LastWords>>,
    began: Awake,
    goodbye: Vec<u8>,
    said: u8,
    said_at: Option<Time>,
}

#[derive(Default)]
pub(crate) struct Partings {
    all: BTreeMap<ConnectionId, Parting>,
    scratch: BitWriter,
}

impl Partings {
    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    pub fn begin(
        &mut self,
        connection: ConnectionId,
        words: Option<LastWords>,
        farewell: Farewell,
        now: Awake,
    ) {
        let parting = Parting {
            words: words.map(Box::new),
            began: now,
            goodbye: Signal::Goodbye(farewell).encode(),
            said: 0,
            said_at: None,
        };
        self.all.insert(connection, parting);
    }

    /// Forgets a connection, and tells whether it was parting.
    pub fn forget(&mut self, connection: ConnectionId) -> bool {
        self.all.remove(&connection).is_some()
    }

    /// Takes the acks from a link's datagram, and tells whether the connection is parting.
    pub fn receive(&mut self, connection: ConnectionId, datagram: &[u8], clock: &Clock) -> bool {
        let Some(parting) = self.all.get_mut(&connection) else {
            return false;
        };
        if let Some(words) = &mut parting.words
            && words
                .link
                .receive(datagram, clock.now, &mut |_, _| Ok(()))
                .is_ok()
        {
            words.heard = clock.awake;
        }
        true
    }

    pub fn transmit(&mut self, clock: &Clock, port: &mut dyn Port) {
        self.all.retain(|&connection, parting| {
            if let Some(words) = &mut parting.words {
                let link = &mut words.link;
                link.release(clock.now, &mut |_, _| Ok(()));
                while link.next_fate().is_some() {}
                while link.poll_transmit(&mut self.scratch, clock.now) {
                    port.send(connection, self.scratch.as_bytes());
                }
                if !link.is_idle()
                    && !words
                        .patience
                        .has_run_out(parting.began, words.heard, link, clock)
                {
                    return true;
                }
                parting.words = None;
            }
            if parting
                .said_at
                .is_some_and(|at| clock.now.since(at) < GOODBYE_EVERY)
            {
                return true;
            }
            if parting.said == GOODBYES {
                port.close(connection);
                return false;
            }
            port.send(connection, &parting.goodbye);
            (parting.said, parting.said_at) = (parting.said + 1, Some(clock.now));
            true
        });
    }

    /// Says every goodbye now, for a member that cannot wait.
    pub fn finish(&mut self, port: &mut dyn Port) {
        // A flush after each round keeps the copies in separate packets.
        for _ in 0..3 {
            for (&connection, parting) in &self.all {
                port.send(connection, &parting.goodbye);
            }
            port.flush();
        }
        while let Some((connection, _)) = self.all.pop_first() {
            port.close(connection);
        }
    }
}
