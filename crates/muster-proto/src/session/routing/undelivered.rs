//! What becomes of messages when a seat ends or the host goes: each arrives, or someone is told.

use std::mem;

use super::router::Router;
use crate::link::{Channel, Link};
use crate::session::event::Departure;
use crate::session::messages::Sender;
use crate::session::packets::send_loss_notice;
use crate::session::seats::SeatId;

/// The relay queues of all guests that have left share the memory of this many seats.
const DEPARTED_SHARES: usize = 4;
/// One seat's part of that is at least this, which is about what a link may still hold when it ends.
const LEAST_SHARE: usize = 2 << 20;

impl Router<'_> {
    /// Notes that the machine of `sender` must be told that messages were lost.
    pub(super) fn report_loss(&mut self, sender: Sender) {
        match sender {
            Sender::Host => self.mailbox.inbox.losses.owe(),
            Sender::Guest(player) => {
                if let Some(seat) =
                    (self.seats.of_player(player)).and_then(|id| self.seats.get_mut(id))
                {
                    seat.messages.losses.owe();
                }
            }
        }
    }

    /// For messages whose sender cannot be told, and that may have been for anyone.
    pub fn report_loss_to_all(&mut self) {
        self.mailbox.inbox.losses.owe();
        let relays = self.membership.roster().config.relay;
        for id in self.seats.ids().filter(|_| relays) {
            if let Some(seat) = self.seats.get_mut(id) {
                seat.messages.losses.owe();
            }
        }
    }

    /// Tells a guest of lost messages, if that is due or this is the `last_chance`.
    #[inline]
    pub fn send_loss_report(&mut self, id: SeatId, last_chance: bool) {
        if let Some((seat, Some(link))) = self.seats.with_link(id)
            && seat.link.as_ref().is_some_and(|it| !it.owes_roster)
            && let losses = &mut seat.messages.losses
            && (losses.take_due(self.now) || last_chance && losses.take())
            && !send_loss_notice(link)
        {
            losses.owe();
        }
    }

    /// Deals with the messages to and from a seat that has been read, and is about to be removed.
    pub fn settle(&mut self, id: SeatId, reason: Departure) {
        if reason != Departure::Quit {
            self.fail_requests(id);
        }
        if self.seats.link(id).is_some_and(Link::was_cut_short) {
            self.report_loss_to_all();
        }
        let Some(seat) = self.seats.get_mut(id) else {
            return;
        };
        let (sender, mut relay) = (seat.sender(), mem::take(&mut seat.messages.relay));
        let is_expelled = matches!(reason, Departure::Kicked | Departure::Banned);
        let can_hear = is_expelled && seat.live_link().is_some();
        if !relay.is_empty() {
            let kept: usize = self
                .backlog
                .from_departed
                .iter()
                .map(|it| it.1.bytes())
                .sum();
            let room = DEPARTED_SHARES * self.mailbox.limits.max_queued.max(LEAST_SHARE);
            if can_hear {
                // Nobody wants the rest of a flood that its sender was removed for.
                seat.messages.has_dropped_relay = true;
            } else if is_expelled || kept >= room {
                self.report_loss_to_all();
            } else {
                relay.reset_limits();
                self.relay_due(sender, &mut relay);
                self.backlog.from_departed.push((sender, relay));
            }
        }
        if can_hear {
            self.flush_held(id);
        } else {
            self.report_to_senders(id, reason);
        }
    }

    /// Tells those who sent a guest something that will now never reach it.
    fn report_to_senders(&mut self, id: SeatId, reason: Departure) {
        let (Some(seat), link) = (self.seats.get(id), self.seats.link(id)) else {
            return;
        };
        let mut senders = seat.messages.unacknowledged_senders(link);
        // A guest that quit is no longer a recipient of broadcasts, so their loss is not reported.
        let lacks_any = seat.messages.losses.is_owed()
            || seat.messages.holds_reliable()
            || link.is_some_and(|it| it.has_undelivered(Channel::Game));
        senders.extend((lacks_any && reason != Departure::Quit).then_some(Sender::Host));
        for sender in senders {
            self.report_loss(sender);
        }
    }

    /// Puts all that waits for a guest on its link, which is about to deliver its last messages.
    fn flush_held(&mut self, id: SeatId) {
        while let Some((seat, link)) = self.seats.with_link(id)
            && let Some(message) = seat.messages.pop_held_if(|_| true)
        {
            let (is_reliable, sender) = (message.delivery.is_reliable(), message.sender);
            // A timed message is no use without the entities that it waits for.
            let link = link.filter(|_| !message.is_timed);
            let sent =
                link.and_then(|it| it.send(Channel::Game, message.delivery, message.bytes).ok());
            if is_reliable && sent.is_none() {
                seat.messages.losses.owe();
                self.report_loss(sender.unwrap_or(Sender::Host));
            }
        }
        self.send_loss_report(id, true);
    }

    /// Goes on with the messages of guests that have left.
    pub fn relay_for_departed(&mut self) {
        if self.backlog.from_departed.is_empty() {
            return;
        }
        let mut all = mem::take(&mut self.backlog.from_departed);
        for (sender, relay) in &mut all {
            self.relay_due(*sender, relay);
        }
        all.retain(|(_, relay)| !relay.is_empty());
        all.shrink_to_fit();
        self.backlog.from_departed = all;
    }

    /// Sends every message that the host holds, past any rate limit, because it hosts no more.
    /// Each link has been read.
    pub fn settle_all(&mut self) {
        let mut relays = mem::take(&mut self.backlog.from_departed);
        for id in self.seats.ids() {
            let seat = self.seats.get_mut(id);
            relays.extend(seat.map(|seat| (seat.sender(), mem::take(&mut seat.messages.relay))));
        }
        for (sender, mut relay) in relays {
            while let Some(message) = relay.next_any() {
                self.relay(sender, message);
            }
        }
        for id in self.seats.ids() {
            self.release_held(id);
            self.flush_held(id);
        }
    }
}
