//! The messages that a host holds for one guest, and from it. They outlast the guest's links.

use std::collections::VecDeque;
use std::sync::Arc;

use super::inbox::Sender;
use super::losses::LossReport;
use super::relay::Relay;
use crate::base::ids::EntityId;
use crate::link::{Channel, Delivery, Link, MessageId};

/// A message that waits for a link, or for the entities that it names to arrive.
pub(crate) struct HeldMessage {
    pub bytes: Arc<[u8]>,
    pub delivery: Delivery,
    /// Given if it is reliable, and for this guest alone.
    pub sender: Option<Sender>,
    pub is_timed: bool,
    pub entities: Vec<EntityId>,
}

impl HeldMessage {
    fn cost(&self) -> usize {
        // No less than it costs on a link, so that all that is held fits on a new one.
        self.bytes.len() + size_of::<Self>().max(64) + size_of_val(&self.entities[..])
    }
}

#[derive(Default)]
pub(crate) struct SeatQueue {
    held: VecDeque<HeldMessage>,
    held_bytes: usize,
    /// Who sent the reliable messages on the link that are for this guest alone, oldest first.
    addressed: VecDeque<(MessageId, Sender)>,
    /// Whether the guest has yet to be told of lost messages.
    pub losses: LossReport,
    /// Whether it missed a reliable timed message by loading, which it is told once it has loaded.
    pub skipped_timed: bool,
    /// Whether `relay` was thrown away as the seat ended, which the closing link tells the guest.
    pub has_dropped_relay: bool,
    /// What the guest has sent for others.
    pub relay: Relay,
}

impl SeatQueue {
    #[inline]
    pub fn holds_any(&self) -> bool {
        !self.held.is_empty()
    }

    pub fn holds_reliable(&self) -> bool {
        self.held.iter().any(|it| it.delivery.is_reliable())
    }

    /// Holds a message back and returns true, unless that would go past `limit`.
    pub fn hold(&mut self, message: HeldMessage, limit: usize) -> bool {
        let fits = self.held.is_empty() || self.held_bytes + message.cost() <= limit;
        if fits {
            self.held_bytes += message.cost();
            self.held.push_back(message);
        }
        fits
    }

    pub fn pop_held_if(
        &mut self,
        is_due: impl FnOnce(&HeldMessage) -> bool,
    ) -> Option<HeldMessage> {
        let message = self.held.pop_front_if(|message| is_due(message))?;
        self.held_bytes -= message.cost();
        Some(message)
    }

    pub fn drop_held(&mut self) {
        if self.holds_reliable() {
            self.losses.owe();
        }
        (self.held, self.held_bytes) = Default::default();
    }

    /// Queues a message on the guest's link, and tells whether there was room.
    pub fn send(&mut self, link: &mut Link, channel: Channel, message: HeldMessage) -> bool {
        while (self.addressed.pop_front_if(|it| link.is_delivered(it.0))).is_some() {}
        let id = link.send(channel, message.delivery, message.bytes).ok();
        self.addressed.extend(id.zip(message.sender));
        id.is_some()
    }

    /// Drops all that waited for a link which has gone.
    pub fn link_closed(&mut self, link: Option<&Link>) {
        self.drop_held();
        self.addressed.clear();
        if link.is_some_and(|it| it.has_undelivered(Channel::Game) || it.has_unread()) {
            self.losses.owe();
        }
    }

    /// The sender of each reliable message for this guest alone that has not reached it.
    pub fn unacknowledged_senders(&self, link: Option<&Link>) -> Vec<Sender> {
        let is_lost = |id| !link.is_some_and(|link| link.is_delivered(id));
        let sent = self.addressed.iter().filter(|it| is_lost(it.0));
        let held = self.held.iter().filter_map(|it| it.sender);
        sent.map(|it| it.1).chain(held).collect()
    }
}
