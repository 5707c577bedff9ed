//! One member's session as a state machine with no I/O. It is a host or a guest, and may change
//! from one to the other.
//!
//! Its owner moves the clock on, hands it what the transport has received, updates it, runs the
//! ticks that are due, and flushes it. Everything that it sends goes through a [`Port`].

mod dispatch;
mod game;
mod joining;
mod report;

use std::sync::Arc;
use std::time::Duration;

pub use report::{Advert, AdvertRevision};

use super::clock::Clock;
use super::event::Event;
use super::guest::{GuestSession, GuestState};
use super::handshake::Connections;
use super::host::{HostSession, HostState};
use super::messages::Mailbox;
use super::options::SessionOptions;
use super::port::Port;
use super::roster::membership::{Lifecycle, Membership};
use super::shutdown::Shutdown;
use super::sync::Synchroniser;
use crate::base::time::Time;
use crate::schema::protocol::Registry;
use crate::session::sync::{GuestSync, HostSync};

/// The longest that a member should go without an update.
const LONGEST_WAIT: Duration = Duration::from_millis(50);

/// One thing for a host, and another for a guest.
pub(crate) enum HostOrGuest<H, G> {
    Host(H),
    Guest(G),
}

/// The session's and synchronisation's state for one side.
type Pair<State, Sync> = Box<(State, Sync)>;

/// One machine's part in a session, with `S` to keep its world in step.
pub struct SessionLayer<S: Synchroniser> {
    /// The types of this build, which a session that it opens has.
    build: Arc<Registry>,
    /// What its listings show of them.
    protocol_hash: u64,
    clock: Clock,
    options: SessionOptions,
    membership: Membership,
    connections: Connections,
    mailbox: Mailbox,
    side: HostOrGuest<Pair<HostState, S::Host>, Pair<GuestState, S::Guest>>,
    is_flushed: bool,
}

impl<S: Synchroniser> SessionLayer<S> {
    /// A member that has yet to host or join. `options` are checked, and `seed` is random.
    pub(crate) fn new(
        registry: Arc<Registry>,
        options: SessionOptions,
        sync: S::Guest,
        seed: [u8; 32],
        now: Time,
    ) -> Self {
        let (clock, connections) = (Clock::new(now), Connections::new(&registry, &options, seed));
        Self {
            membership: Membership::new(connections.identity.key, options.player.manual_loading),
            protocol_hash: registry.hash(),
            build: registry.clone(),
            mailbox: Mailbox::new(registry, options.link),
            side: HostOrGuest::Guest(Box::new((GuestState::new(Vec::new(), &clock), sync))),
            is_flushed: true,
            clock,
            options,
            connections,
        }
    }

    #[inline]
    pub(crate) fn sync(&self) -> HostOrGuest<&S::Host, &S::Guest> {
        match &self.side {
            HostOrGuest::Host(host) => HostOrGuest::Host(&host.1),
            HostOrGuest::Guest(guest) => HostOrGuest::Guest(&guest.1),
        }
    }

    #[inline]
    pub(crate) fn sync_mut(&mut self) -> HostOrGuest<&mut S::Host, &mut S::Guest> {
        match &mut self.side {
            HostOrGuest::Host(host) => HostOrGuest::Host(&mut host.1),
            HostOrGuest::Guest(guest) => HostOrGuest::Guest(&mut guest.1),
        }
    }

    /// Borrows it as the side that it is on.
    #[inline]
    pub(crate) fn side(
        &mut self,
    ) -> HostOrGuest<HostSession<'_, S::Host>, GuestSession<'_, S::Guest>> {
        let Self {
            clock,
            options,
            membership,
            connections,
            mailbox,
            ..
        } = self;
        match &mut self.side {
            HostOrGuest::Host(host) => HostOrGuest::Host(HostSession {
                clock,
                options,
                membership,
                connections,
                mailbox,
                state: &mut host.0,
                sync: &mut host.1,
            }),
            HostOrGuest::Guest(guest) => HostOrGuest::Guest(GuestSession {
                clock,
                options,
                membership,
                connections,
                mailbox,
                state: &mut guest.0,
                sync: &mut guest.1,
            }),
        }
    }

    #[inline]
    pub(crate) fn as_host(&mut self) -> Option<HostSession<'_, S::Host>> {
        match self.side() {
            HostOrGuest::Host(host) => Some(host),
            HostOrGuest::Guest(_) => None,
        }
    }

    fn as_guest(&mut self) -> Option<GuestSession<'_, S::Guest>> {
        match self.side() {
            HostOrGuest::Host(_) => None,
            HostOrGuest::Guest(guest) => Some(guest),
        }
    }

    fn shutdown(&mut self) -> Shutdown<'_> {
        Shutdown {
            membership: &mut self.membership,
            connections: &mut self.connections,
            mailbox: &mut self.mailbox,
            now: self.clock.running,
        }
    }

    pub(crate) fn advance(&mut self, now: Time) {
        self.clock.advance(now);
    }

    /// Does all that is due.
    pub fn update(&mut self, port: &mut dyn Port) {
        self.report_clamps();
        self.membership.age_events();
        let (is_closed, is_active) = (self.membership.is_closed(), self.membership.is_active());
        match self.side() {
            HostOrGuest::Host(mut host) if !is_closed => host.update(port),
            HostOrGuest::Guest(mut guest) if is_active => {
                if guest.update(port) {
                    self.take_over(port);
                }
            }
            HostOrGuest::Host(_) | HostOrGuest::Guest(_) => {}
        }
        self.connections.drive_attempts(&self.clock, port);
        self.connections.flush(port);
        let inbox = &mut self.mailbox.inbox;
        if self.connections.closing.transmit(&self.clock, port) {
            inbox.losses.owe();
        }
        if !self.membership.is_closed() {
            inbox.discard_unread(self.clock.running);
            if inbox.losses.take_due(self.clock.running) {
                self.membership.raise(Event::MessagesLost);
            }
        }
        if *self.membership.lifecycle() == Lifecycle::Closing && self.connections.closing.is_empty()
        {
            self.shutdown().enter(Lifecycle::Closed(None));
            self.connections.flush(port);
        }
        self.is_flushed = false;
    }

    /// Opens the next tick for the rules, if one is due.
    pub(crate) fn begin_tick(&mut self) -> bool {
        self.membership.is_open()
            && match &mut self.side {
                HostOrGuest::Host(host) => host.1.begin_tick(host.0.seats.links.lend()),
                HostOrGuest::Guest(guest) => {
                    let link = guest
                        .0
                        .link
                        .as_ref()
                        .filter(|_| self.membership.is_seated());
                    link.is_some_and(|it| guest.1.begin_tick(&it.link))
                }
            }
    }

    /// Whether it has been flushed since the last update.
    pub(crate) fn is_flushed(&self) -> bool {
        self.is_flushed
    }

    /// Ends the open tick, if there is one, and sends all that waits.
    pub(crate) fn flush(&mut self, port: &mut dyn Port) {
        self.report_clamps();
        if self.membership.is_active() {
            match self.side() {
                HostOrGuest::Host(mut host) => host.flush(port),
                HostOrGuest::Guest(mut guest) => guest.flush(port),
            }
        }
        self.connections.flush(port);
        port.flush();
        self.is_flushed = true;
    }

    /// Nothing follows [`Event::Closed`].
    fn report_clamps(&mut self) {
        if !self.membership.is_closed() {
            for (field, value) in self.mailbox.registry().clamps.take_unreported() {
                self.membership.raise(Event::Clamped { field, value });
            }
        }
    }

    /// When the member next needs an update, if no datagram comes first.
    pub fn next_deadline(&self) -> Time {
        let latest = self.clock.now + LONGEST_WAIT;
        match &self.side {
            _ if !self.membership.is_active() => latest,
            HostOrGuest::Host(host) => {
                (host.0.seats.links).next_deadline(host.1.next_tick_due().min(latest))
            }
            HostOrGuest::Guest(guest) => guest.0.link.as_ref().map_or(latest, |it| {
                (it.link.0.next_deadline().min(guest.1.next_tick_due())).min(latest)
            }),
        }
    }

    /// Starts to leave. Further updates deliver the last messages, hand over, and say goodbye.
    pub fn leave(&mut self) {
        if self.membership.is_open() {
            self.membership.set_lifecycle(Lifecycle::Leaving);
            self.is_flushed = false;
            match self.side() {
                HostOrGuest::Host(mut host) => host.leave(),
                HostOrGuest::Guest(mut guest) => guest.leave(),
            }
        }
    }

    /// Has a host leave, and tell its guests that it will be back `within` that time.
    pub fn leave_to_restart(&mut self, within: Duration) {
        if let Some(host) = self.as_host().filter(|it| it.membership.is_open()) {
            tracing::info!(?within, "restarting");
            host.state.restart = Some(within.into());
        }
        self.leave();
    }

    /// Says every goodbye now, and waits for nothing.
    pub(crate) fn close_at_once(&mut self, port: &mut dyn Port) {
        if self.membership.is_active() {
            match self.side() {
                HostOrGuest::Host(mut host) => host.say_goodbye(port),
                HostOrGuest::Guest(mut guest) => guest.say_goodbye(),
            }
        }
        self.connections.flush(port);
        self.connections.closing.finish(port);
        port.flush();
    }
}
