//! Reads and checks guests' messages, at a pace that keeps one guest from holding up the others.

use std::mem;

use super::router::Router;
use crate::link::Delivery;
use crate::schema::protocol::Direction;
use crate::session::ids::RequestNumber;
use crate::session::messages::{
    Envelope, EnvelopeHeader, Intake, MessageClass, OutgoingMessage, Relay, RelayedMessage, Sender,
    To,
};
use crate::session::seats::SeatId;

/// The most messages of each class taken from one guest in one update, so that a flood cannot
/// stretch a tick.
const READ_PER_UPDATE: usize = 256;

impl Router<'_> {
    pub fn read_messages(&mut self, id: SeatId, intake: Intake) {
        let most = match intake {
            Intake::Share => READ_PER_UPDATE,
            Intake::Everything => usize::MAX,
        };
        for class in MessageClass::ALL {
            for _ in 0..most {
                let is_due = intake == Intake::Everything || self.has_room_for(id, class);
                let link = self.seats.link_mut(id).filter(|_| is_due);
                let Some(bytes) = link.and_then(|link| class.next_on(link)) else {
                    break;
                };
                let envelope = Envelope::decode(bytes).ok();
                if envelope.and_then(|it| self.accept(id, it, class)).is_none() {
                    self.mailbox.inbox.dropped += 1;
                    if let (Some(seat), MessageClass::Reliable) = (self.seats.get_mut(id), class) {
                        seat.messages.losses.owe();
                    }
                }
            }
        }
    }

    /// How to read the last of a link that is being replaced. A guest that keeps asking for new
    /// links must not fill the host's memory, so it may be told of a loss instead.
    pub fn intake_of_replaced_link(&self, id: SeatId) -> Intake {
        let is_flooding = self.seats.get(id).is_some_and(|seat| {
            self.mailbox.inbox.is_flooded_by(seat.sender())
                || seat.messages.relay.bytes() / 2 >= self.mailbox.limits.max_queued
        });
        if is_flooding {
            Intake::Share
        } else {
            Intake::Everything
        }
    }

    fn has_room_for(&mut self, id: SeatId, class: MessageClass) -> bool {
        self.seats.get(id).is_some_and(|seat| {
            (class != MessageClass::Reliable
                || seat.messages.relay.bytes() < self.mailbox.limits.max_queued)
                && (self.mailbox.inbox).has_room(seat.sender(), class, self.now)
        })
    }

    /// Takes a message that came as `class`, or returns `None` if it breaks a rule.
    fn accept(&mut self, id: SeatId, envelope: Envelope, class: MessageClass) -> Option<()> {
        let (kind, from, to) = match envelope.header {
            EnvelopeHeader::Message {
                kind,
                from,
                to,
                tick: None,
            } => (kind, from?, Some(to)),
            EnvelopeHeader::Request { kind, from, .. } => (kind, from, None),
            _ => return None,
        };
        let (seat, info) = (self.seats.get(id)?, self.mailbox.registry().message(kind)?);
        let (sender, link) = (seat.sender(), seat.link.as_ref()?);
        let fits = envelope.body().len() <= self.mailbox.limits.max_message
            && MessageClass::of(envelope.header, info.delivery) == class;
        let is_allowed = match info.direction {
            Direction::Any => true,
            Direction::FromHost => false,
            Direction::ToHost => to.is_none_or(|to| to == To::Host),
        };
        if !fits || !is_allowed || !seat.players.contains(&from) || info.is_request != to.is_none()
        {
            return None;
        }
        let outgoing = OutgoingMessage {
            envelope,
            delivery: to.map_or(Delivery::Ordered, |_| info.delivery),
            entities: Vec::new(),
        };
        let Some(to) = to else {
            if matches!(outgoing.envelope.header, EnvelopeHeader::Request { id, .. } if id > link.expired)
            {
                self.mailbox.record(&outgoing.envelope);
                self.deliver_here(sender, Some(link.token), &outgoing);
            }
            return Some(());
        };
        let relays = self.membership.roster().config.relay;
        if to != To::Host && !(relays && info.is_valid(outgoing.envelope.body())) {
            return None;
        }
        self.mailbox.record(&outgoing.envelope);
        // The host's own copy costs nobody else anything, so it does not wait for the rate limit.
        let is_kept = self.is_for(to, None);
        if is_kept {
            self.deliver_here(sender, None, &outgoing);
        }
        if is_kept && matches!(to, To::Host | To::Player(_)) {
            return Some(());
        }
        let message = RelayedMessage {
            kind,
            to,
            outgoing,
            is_kept,
        };
        match (self.seats.get_mut(id)?.messages.relay).offer(message, self.now) {
            Some(message) => self.relay(sender, message),
            None => self.mailbox.inbox.dropped += u64::from(class == MessageClass::Unreliable),
        }
        Some(())
    }

    /// Relays as many of a seat's waiting messages as its rate limit allows.
    #[inline]
    pub fn relay_waiting(&mut self, id: SeatId) {
        if let Some(seat) = (self.seats.get_mut(id)).filter(|seat| !seat.messages.relay.is_empty())
        {
            let (sender, mut relay) = (seat.sender(), mem::take(&mut seat.messages.relay));
            self.relay_due(sender, &mut relay);
            if let Some(seat) = self.seats.get_mut(id) {
                seat.messages.relay = relay;
            }
        }
    }

    pub(super) fn relay_due(&mut self, sender: Sender, relay: &mut Relay) {
        let now = self.now;
        for message in std::iter::from_fn(|| relay.next_due(now)).take(READ_PER_UPDATE) {
            self.relay(sender, message);
        }
    }

    /// Withdraws a guest's unread requests up to `last`, and tells it that they have timed out.
    pub fn expire_requests(&mut self, id: SeatId, last: RequestNumber) {
        if let Some(link) = self.seats.guest_link_mut(id) {
            link.expired = link.expired.max(last);
            (self.mailbox.inbox).withdraw(|token, id| token == Some(link.token) && id <= last);
            let answer = OutgoingMessage::notice(EnvelopeHeader::Expired(last), &[]);
            self.deliver_or_report(id, None, &answer);
        }
    }

    /// Withdraws the unread requests of a link that is ending, since its guest will see them fail.
    pub fn fail_requests(&mut self, id: SeatId) {
        if let Some(link) = self.seats.guest_link(id) {
            (self.mailbox.inbox).withdraw(|token, _| token == Some(link.token));
        }
    }
}
