//! Queues a message for one machine, and deals with a queue that is full.

use std::sync::Arc;

use super::router::Router;
use crate::base::ids::EntityId;
use crate::link::Channel;
use crate::session::ids::LinkToken;
use crate::session::messages::inbox::UnreadMessage;
use crate::session::messages::{
    EnvelopeHeader, HeldMessage, MessageClass, OutgoingMessage, Sender, To,
};
use crate::session::packets::send_control;
use crate::session::seats::SeatId;
use crate::session::sync::ViewState;

fn is_timed(message: &OutgoingMessage) -> bool {
    matches!(
        message.envelope.header,
        EnvelopeHeader::Message { tick: Some(_), .. }
    )
}

impl Router<'_> {
    /// Puts a message in this machine's own inbox, and returns false if there is no room.
    pub(super) fn deliver_here(
        &mut self,
        sender: Sender,
        link: Option<LinkToken>,
        message: &OutgoingMessage,
    ) -> bool {
        if !self.mailbox.can_read(&message.envelope) {
            return true;
        }
        let (inbox, header) = (&mut self.mailbox.inbox, message.envelope.header);
        let class = MessageClass::of(header, message.delivery);
        // A guest's room was checked before its message was read.
        let has_room = sender != Sender::Host || inbox.has_room(sender, class, self.now);
        if has_room {
            let is_for_players =
                matches!(header, EnvelopeHeader::Message { to, .. } if to != To::Host);
            let unread = UnreadMessage {
                envelope: message.envelope.clone(),
                sender,
                class,
                link,
                is_only_relayed: is_for_players && !self.membership.is_seated(),
            };
            inbox.push(unread, self.now);
        }
        has_room
    }

    /// Queues a message for one guest. If it must arrive and there is no room, the guest is told.
    pub(super) fn deliver_or_report(
        &mut self,
        id: SeatId,
        sender: Option<Sender>,
        message: &OutgoingMessage,
    ) {
        if self.deliver(id, sender, message) {
            return;
        }
        // A new link is no use to a host that is leaving, nor for what has not reached the old one.
        match self.seats.get_mut(id) {
            Some(seat) if !self.membership.is_open() || is_timed(message) => {
                seat.messages.losses.owe()
            }
            _ => self.overflow(id),
        }
    }

    /// Queues a message for one guest, and returns false if it must arrive and there is no room.
    /// `sender` is given if the message is for this guest alone.
    pub(super) fn deliver(
        &mut self,
        id: SeatId,
        sender: Option<Sender>,
        message: &OutgoingMessage,
    ) -> bool {
        let Some((seat, link)) = self.seats.with_link(id) else {
            return true;
        };
        let (is_reliable, is_timed) = (message.delivery.is_reliable(), is_timed(message));
        if !is_reliable && seat.live_link().is_none() {
            return true;
        }
        // A timed message is about a moment in the world, which a newcomer that is loading never sees.
        if is_timed && !seat.link.as_ref().is_some_and(|link| link.loaded) {
            seat.messages.skipped_timed |= is_reliable;
            return true;
        }
        let is_suspended = |guest| self.sync.view_state(guest) == ViewState::Suspended;
        let is_reloading = is_timed && seat.guest().is_none_or(is_suspended);
        if is_reloading && !is_reliable {
            return true;
        }
        let waits =
            is_reloading || is_timed && (!message.entities.is_empty() || seat.messages.holds_any());
        let held = HeldMessage {
            bytes: message.envelope.bytes.clone(),
            delivery: message.delivery,
            sender: sender.filter(|_| is_reliable),
            is_timed,
            entities: if is_timed {
                message.entities.clone()
            } else {
                Vec::new()
            },
        };
        let is_queued = match link.filter(|_| !waits) {
            Some(link) => seat.messages.send(link, message.channel(), held),
            None => seat.messages.hold(held, self.mailbox.limits.max_queued),
        };
        is_queued || !is_reliable
    }

    /// Sends the held messages whose link or entities have come.
    pub fn release_held(&mut self, id: SeatId) {
        while let Some((seat, Some(link))) = self.seats.with_link(id)
            && let Some(guest) = seat.guest()
            && let Some(message) = seat.messages.pop_held_if(|held| {
                let has_arrived = |&entity: &EntityId| self.sync.has_arrived(guest, entity);
                !held.is_timed
                    || self.sync.view_state(guest) != ViewState::Suspended
                        && held.entities.iter().all(has_arrived)
            })
        {
            let is_reliable = message.delivery.is_reliable();
            if !seat.messages.send(link, Channel::Game, message) && is_reliable {
                seat.messages.losses.owe();
                self.mailbox.inbox.dropped += 1;
            }
        }
    }

    /// Sends control messages, which must arrive or cost the link.
    pub fn send_control(&mut self, id: SeatId, messages: &[Arc<[u8]>]) {
        for message in messages {
            if (self.seats.link_mut(id)).is_some_and(|link| !send_control(link, message.clone())) {
                self.overflow(id);
            }
        }
    }

    /// Closes a link that has too much waiting. The guest keeps its seat, dials again, and learns
    /// from its new link that messages were lost.
    fn overflow(&mut self, id: SeatId) {
        tracing::debug!(seat = ?id, "a guest's queue is full, so its link starts afresh");
        self.fail_requests(id);
        if let Some(seat) = self.seats.get_mut(id) {
            seat.messages.losses.owe();
        }
        if let (Some(connection), _) = self.seats.close_link(id, self.sync) {
            self.connections.close(connection);
        }
    }
}
