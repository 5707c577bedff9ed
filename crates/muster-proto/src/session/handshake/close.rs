//! Closes connections gracefully: each delivers its last reliable messages, then says goodbye.

use std::collections::BTreeMap;
use std::mem;
use std::time::Duration;

use crate::base::bits::BitWriter;
use crate::base::connection::ConnectionId;
use crate::base::time::Time;
use crate::link::{Channel, Link};
use crate::session::clock::{Clock, RunningTime};
use crate::session::packets::{DisconnectReason, HandshakePacket, send_loss_notice};
use crate::session::port::Port;

/// A goodbye is repeated until the other end closes the connection, at most this often.
const GOODBYES: u8 = 8;
const GOODBYE_EVERY: Duration = Duration::from_millis(50);

/// How long a receiver that is heard may go without reading what has reached it. A type that its game
/// never reads is dropped after 10 s, and a largest message takes 16 s of a guest's relay rate.
const HELD_BACK: Duration = Duration::from_secs(20);

/// How long last messages may go without progress. While they make some, there is no limit.
#[derive(Clone, Copy)]
pub(crate) struct DrainTimeouts {
    /// For the session's own messages, if the other end is silent.
    silence: Duration,
    stall: Duration,
}

impl DrainTimeouts {
    /// For a member that is leaving, and whose process may be waiting to exit.
    pub const LEAVING: Self = Self {
        silence: Duration::from_millis(500),
        stall: Duration::from_millis(1500),
    };
    /// For a host that stays.
    pub const STAYING: Self = Self {
        silence: Duration::from_secs(5),
        stall: Duration::from_secs(10),
    };
}

/// Watches the delivery of a link's last messages.
#[derive(Clone, Copy, Default)]
pub(crate) struct DrainTimer {
    delivered: u64,
    advanced: RunningTime,
}

impl DrainTimer {
    pub fn new(now: RunningTime) -> Self {
        Self {
            delivered: 0,
            advanced: now,
        }
    }

    /// Whether to give up on a link whose other end was last `heard` then.
    pub fn is_stuck(
        &mut self,
        timeouts: DrainTimeouts,
        heard: RunningTime,
        link: &Link,
        clock: &Clock,
    ) -> bool {
        if mem::replace(&mut self.delivered, link.delivered_frames()) != self.delivered {
            self.advanced = clock.running;
        }
        let silence = match link.has_undelivered(Channel::Game) {
            true => timeouts.stall,
            false => timeouts.silence,
        };
        let stall = match link.is_held_back(Channel::Game) {
            true => HELD_BACK,
            false => timeouts.stall,
        };
        let slack = 2 * link.round_trip();
        clock.since(self.advanced) >= stall + slack || clock.since(heard) >= silence + slack
    }
}

/// A link with messages still to deliver.
pub(crate) struct DrainingLink {
    pub link: Link,
    pub heard: RunningTime,
    pub timeouts: DrainTimeouts,
    /// Whether messages that the link has acknowledged were dropped, which their sender must hear.
    pub has_dropped: bool,
}

struct Closing {
    draining: Option<Box<DrainingLink>>,
    drain: DrainTimer,
    /// Whether the guest has been sent word that messages of its own were dropped.
    has_notified: bool,
    /// Goes before each goodbye, if game messages were given up on.
    final_count: Option<Vec<u8>>,
    goodbye: Vec<u8>,
    goodbyes_sent: u8,
    last_goodbye: Option<Time>,
}

/// The game messages that closing has lost, and that have yet to be reported.
#[derive(Default)]
struct Unreported {
    /// This member gave up on delivering some.
    sent: bool,
    /// A guest's were refused, and it may never hear so.
    refused: bool,
}

impl Closing {
    /// The link acknowledges what a guest still sends, so the guest must hear that nobody reads it.
    fn refuse_messages(&mut self) {
        let Some(DrainingLink {
            link, has_dropped, ..
        }) = self.draining.as_deref_mut()
        else {
            return;
        };
        while link.next_reliable(Channel::Game).is_some() {
            *has_dropped = true;
        }
        self.has_notified = self.has_notified || *has_dropped && send_loss_notice(link);
    }

    /// Stops delivering, and adds to `losses` what that leaves undone.
    fn stop_draining(&mut self, losses: &mut Unreported) {
        if let Some(draining) = self.draining.take() {
            self.final_count = draining.link.final_count();
            losses.sent |= self.final_count.is_some();
            let has_heard = self.has_notified && !draining.link.has_undelivered(Channel::Control);
            losses.refused |= draining.has_dropped && !has_heard;
        }
    }

    fn say_goodbye(&self, connection: ConnectionId, port: &mut dyn Port) {
        for datagram in self.final_count.iter().chain([&self.goodbye]) {
            port.send(connection, datagram);
        }
    }
}

#[derive(Default)]
pub(crate) struct ClosingConnections {
    all: BTreeMap<ConnectionId, Closing>,
    scratch: BitWriter,
    losses: Unreported,
}

impl ClosingConnections {
    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    pub fn begin(
        &mut self,
        connection: ConnectionId,
        draining: Option<DrainingLink>,
        reason: DisconnectReason,
        now: RunningTime,
    ) {
        let closing = Closing {
            draining: draining.map(Box::new),
            drain: DrainTimer::new(now),
            has_notified: false,
            final_count: None,
            goodbye: HandshakePacket::Goodbye(reason).encode(),
            goodbyes_sent: 0,
            last_goodbye: None,
        };
        self.all.insert(connection, closing);
    }

    /// Says a guest's goodbye. `final_count` is its link's.
    pub fn quit(
        &mut self,
        connection: ConnectionId,
        final_count: Option<Vec<u8>>,
        now: RunningTime,
    ) {
        self.begin(connection, None, DisconnectReason::Quit, now);
        if let Some(closing) = self.all.get_mut(&connection) {
            closing.final_count = final_count;
        }
    }

    /// Waits no longer for anyone than a member that is leaving does.
    pub fn hurry(&mut self) {
        for draining in self.all.values_mut().filter_map(|it| it.draining.as_mut()) {
            draining.timeouts = DrainTimeouts::LEAVING;
        }
    }

    /// Forgets a connection, and tells whether it was closing.
    pub fn forget(&mut self, connection: ConnectionId) -> bool {
        let closing = self.all.remove(&connection);
        closing
            .map(|mut it| it.stop_draining(&mut self.losses))
            .is_some()
    }

    /// Takes the acks from a link's datagram, and tells whether the connection is closing.
    pub fn receive(&mut self, connection: ConnectionId, datagram: &[u8], clock: &Clock) -> bool {
        let Some(closing) = self.all.get_mut(&connection) else {
            return false;
        };
        if let Some(draining) = &mut closing.draining
            && draining
                .link
                .receive(datagram, clock.now, &mut |_, _| Ok(()))
                .is_ok()
        {
            draining.heard = clock.running;
        }
        true
    }

    /// Sends what is due, and tells whether game messages have been given up on since the last call.
    pub fn transmit(&mut self, clock: &Clock, port: &mut dyn Port) -> bool {
        self.all.retain(|&connection, closing| {
            if let Some(draining) = &mut closing.draining {
                draining.link.release(clock.now, &mut |_, _| Ok(()));
            }
            closing.refuse_messages();
            if let Some(draining) = &mut closing.draining {
                let link = &mut draining.link;
                while link.next_ack_status().is_some() {}
                while link.poll_transmit(&mut self.scratch, clock.now) {
                    port.send(connection, self.scratch.as_bytes());
                }
                if !link.is_idle()
                    && !(closing.drain).is_stuck(draining.timeouts, draining.heard, link, clock)
                {
                    return true;
                }
                closing.stop_draining(&mut self.losses);
            }
            if closing
                .last_goodbye
                .is_some_and(|at| clock.now.since(at) < GOODBYE_EVERY)
            {
                return true;
            }
            if closing.goodbyes_sent == GOODBYES {
                port.close(connection);
                return false;
            }
            closing.say_goodbye(connection, port);
            (closing.goodbyes_sent, closing.last_goodbye) =
                (closing.goodbyes_sent + 1, Some(clock.now));
            true
        });
        mem::take(&mut self.losses.sent)
    }

    /// Whether a guest's messages have been refused, since the last call, without its hearing so.
    pub fn take_unheard_refusal(&mut self) -> bool {
        mem::take(&mut self.losses.refused)
    }

    /// Says every goodbye now, for a member that cannot wait.
    pub fn finish(&mut self, port: &mut dyn Port) {
        for closing in self.all.values_mut() {
            closing.stop_draining(&mut Unreported::default());
        }
        // A flush after each round keeps the copies in separate packets.
        for _ in 0..3 {
            for (&connection, closing) in &self.all {
                closing.say_goodbye(connection, port);
            }
            port.flush();
        }
        while let Some((connection, _)) = self.all.pop_first() {
            port.close(connection);
        }
    }
}
