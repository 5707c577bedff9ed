//! Messages that the game has yet to read, in one queue for each type.
//!
//! Unread reliable bytes are charged to whoever they came from. Nothing more is taken from a sender
//! who is at the limit, so a game that reads slowly loses nothing. Only a type that the game does not
//! read at all is thrown away, because it would otherwise hold up the others for ever, and then the
//! game is told. Unreliable messages hold up nobody: the oldest make room.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use super::address::Received;
use super::envelope::{Envelope, EnvelopeHeader};
use super::losses::LossReport;
use super::reply::{ReceivedRequest, ReplyTo, ReturnAddress};
use crate::base::ids::{PlayerId, TickNumber};
use crate::link::{Channel, Delivery, Link};
use crate::schema::protocol::{Body, MessageKind, Registry};
use crate::schema::{Reader, Replicate, Typed};
use crate::session::clock::RunningTime;
use crate::session::ids::{LinkToken, RequestNumber};

/// A type counts as unread once its messages have waited this long with nobody asking for one.
const UNREAD_TIMEOUT: Duration = Duration::from_secs(10);
/// The same for unreliable messages, which are soon stale.
const UNRELIABLE_TIMEOUT: Duration = Duration::from_secs(1);
/// The bytes kept of an unread type that is unreliable, or that a dedicated server only passes on.
const KEPT_OF_UNREAD: usize = 256 << 10;
/// What a message costs besides its bytes.
const OVERHEAD: usize = 128;
/// Bounds a type that is read more slowly than guests who come and go can fill it.
const CEILING: usize = 256 << 20;
/// A queue keeps room for this many messages, so that steady traffic does not regrow it.
const KEPT: usize = 256;

/// Who unread bytes are charged to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Sender {
    Host,
    /// The guest whose first player this is.
    Guest(PlayerId),
}

/// The kinds of message that are limited separately, so that none waits for another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum MessageClass {
    Reliable,
    Unreliable,
    Request,
}

impl MessageClass {
    /// In the order in which a link is read.
    pub const ALL: [Self; 3] = [Self::Reliable, Self::Unreliable, Self::Request];

    /// The next message of this class that a link has received.
    pub fn next_on(self, link: &mut Link) -> Option<Vec<u8>> {
        match self {
            Self::Reliable => link.next_reliable(Channel::Game),
            Self::Unreliable => link.next_unreliable(Channel::Game),
            Self::Request => link.next_message(Channel::Request),
        }
    }

    pub fn of(header: EnvelopeHeader, delivery: Delivery) -> Self {
        match header {
            EnvelopeHeader::Message { .. } if delivery.is_reliable() => Self::Reliable,
            EnvelopeHeader::Message { .. } => Self::Unreliable,
            _ => Self::Request,
        }
    }
}

pub(crate) struct UnreadMessage {
    pub envelope: Envelope,
    pub sender: Sender,
    pub class: MessageClass,
    /// For a request on a host, the link that it came on.
    pub link: Option<LinkToken>,
    /// Whether it is for players, and this is a dedicated server, which has none.
    pub is_only_relayed: bool,
}

impl UnreadMessage {
    fn cost(&self) -> usize {
        self.envelope.bytes.len() + OVERHEAD
    }
}

/// Unread bytes, by sender.
#[derive(Default)]
struct Charges(BTreeMap<(Sender, MessageClass), usize>);

impl Charges {
    fn of(&self, sender: Sender, class: MessageClass) -> usize {
        self.0.get(&(sender, class)).copied().unwrap_or_default()
    }

    fn add(&mut self, queued: &UnreadMessage) {
        *self.0.entry((queued.sender, queued.class)).or_default() += queued.cost();
    }

    fn remove(&mut self, queued: &UnreadMessage) {
        let key = (queued.sender, queued.class);
        if let Some(bytes) = self.0.get_mut(&key) {
            *bytes -= queued.cost();
            if *bytes == 0 {
                self.0.remove(&key);
            }
        }
    }
}

#[derive(Default)]
struct TypeQueue {
    messages: VecDeque<UnreadMessage>,
    bytes: usize,
    charges: Charges,
    last_read: RunningTime,
    /// Whether the game has ever asked for this type.
    is_wanted: bool,
}

impl TypeQueue {
    /// Whether the oldest message must go.
    fn is_overfull(&self, limit: usize, now: RunningTime) -> bool {
        let Some(oldest) = self.messages.front().filter(|_| self.messages.len() > 1) else {
            return false;
        };
        let unread_for = now.since(self.last_read);
        self.bytes
            > match oldest.class {
                MessageClass::Unreliable if unread_for > UNRELIABLE_TIMEOUT => {
                    limit.min(KEPT_OF_UNREAD)
                }
                MessageClass::Unreliable => limit,
                _ if unread_for <= UNREAD_TIMEOUT => limit.max(CEILING),
                _ if oldest.is_only_relayed && !self.is_wanted => limit.min(2 * KEPT_OF_UNREAD),
                _ => limit,
            }
    }
}

pub(crate) struct Inbox {
    queues: BTreeMap<MessageKind, TypeQueue>,
    /// Messages that wait for their tick to be drawn.
    timed: VecDeque<(TickNumber, UnreadMessage)>,
    unread: Charges,
    limit: usize,
    /// Messages thrown away: malformed, forbidden or never read.
    pub dropped: u64,
    /// Whether this machine's game has yet to be told of lost messages.
    pub losses: LossReport,
}

impl Inbox {
    pub fn new(limit: usize) -> Self {
        Self {
            queues: BTreeMap::new(),
            timed: VecDeque::new(),
            unread: Charges::default(),
            limit,
            dropped: 0,
            losses: LossReport::default(),
        }
    }

    /// Whether another message of `class` may be taken from `sender`.
    pub fn has_room(&mut self, sender: Sender, class: MessageClass, now: RunningTime) -> bool {
        while class != MessageClass::Unreliable && self.unread.of(sender, class) >= self.limit {
            let is_in_the_way = |queue: &TypeQueue| {
                now.since(queue.last_read) > UNREAD_TIMEOUT && queue.charges.of(sender, class) > 0
            };
            let Some((&kind, _)) = self.queues.iter().find(|(_, queue)| is_in_the_way(queue))
            else {
                return false;
            };
            self.discard_oldest(kind);
        }
        true
    }

    /// Whether `sender` has twice its share unread.
    pub fn is_flooded_by(&self, sender: Sender) -> bool {
        let classes = [MessageClass::Reliable, MessageClass::Request];
        (classes.iter()).any(|&class| self.unread.of(sender, class) / 2 >= self.limit)
    }

    pub fn push(&mut self, queued: UnreadMessage, now: RunningTime) {
        match queued.envelope.header {
            EnvelopeHeader::Message {
                tick: Some(tick), ..
            } => {
                let unreliable = self.unread.of(queued.sender, MessageClass::Unreliable);
                if queued.class == MessageClass::Unreliable && unreliable >= self.limit {
                    self.dropped += 1;
                } else {
                    self.unread.add(&queued);
                    self.timed.push_back((tick, queued));
                }
            }
            _ => {
                self.unread.add(&queued);
                self.enqueue(queued, now);
            }
        }
    }

    /// Lets the game read the messages of every tick up to `drawn`.
    pub fn release(&mut self, drawn: impl FnOnce() -> TickNumber, now: RunningTime) {
        if self.timed.is_empty() {
            return;
        }
        let drawn = drawn();
        while let Some((_, queued)) = self.timed.pop_front_if(|(tick, _)| *tick <= drawn) {
            self.enqueue(queued, now);
        }
    }

    pub fn release_all(&mut self, now: RunningTime) {
        self.release(|| TickNumber(u64::MAX), now);
    }

    /// Empties it.
    pub fn drain(&mut self, now: RunningTime) -> Vec<UnreadMessage> {
        self.release_all(now);
        self.unread = Charges::default();
        let queues = std::mem::take(&mut self.queues).into_values();
        queues.flat_map(|queue| queue.messages).collect()
    }

    /// Frees what has gone unread for too long, also when nothing more arrives.
    pub fn discard_unread(&mut self, now: RunningTime) {
        let is_overfull = |queue: &TypeQueue, limit| queue.is_overfull(limit, now);
        while let Some((&kind, _)) = (self.queues.iter()).find(|it| is_overfull(it.1, self.limit)) {
            self.discard_oldest(kind);
        }
    }

    /// Takes back the unread requests for which `has_failed` holds, given their link and number.
    pub fn withdraw(&mut self, has_failed: impl Fn(Option<LinkToken>, RequestNumber) -> bool) {
        for queue in self.queues.values_mut() {
            if (queue.messages.front()).is_none_or(|queued| queued.class != MessageClass::Request) {
                continue;
            }
            queue
                .messages
                .retain(|queued| match queued.envelope.header {
                    EnvelopeHeader::Request { id, .. } if has_failed(queued.link, id) => {
                        queue.bytes -= queued.cost();
                        queue.charges.remove(queued);
                        self.unread.remove(queued);
                        false
                    }
                    _ => true,
                });
        }
    }

    fn enqueue(&mut self, queued: UnreadMessage, now: RunningTime) {
        let Some(kind) = queued.envelope.header.kind() else {
            return self.unread.remove(&queued);
        };
        let queue = self.queues.entry(kind).or_default();
        if queue.messages.is_empty() {
            queue.last_read = now;
        }
        queue.bytes += queued.cost();
        queue.charges.add(&queued);
        queue.messages.push_back(queued);
        while (self.queues.get(&kind)).is_some_and(|queue| queue.is_overfull(self.limit, now)) {
            self.discard_oldest(kind);
        }
    }

    fn discard_oldest(&mut self, kind: MessageKind) {
        self.dropped += 1;
        if (self.pop(kind)).is_some_and(|queued| queued.class != MessageClass::Unreliable) {
            self.losses.owe();
        }
    }

    fn pop(&mut self, kind: MessageKind) -> Option<UnreadMessage> {
        let queue = self.queues.get_mut(&kind)?;
        let queued = queue.messages.pop_front()?;
        queue.bytes -= queued.cost();
        queue.charges.remove(&queued);
        self.unread.remove(&queued);
        let needed = queue.messages.len().max(KEPT);
        if queue.messages.capacity() > 4 * needed {
            queue.messages.shrink_to(2 * needed);
        }
        Some(queued)
    }

    fn next<R: Reader>(
        &mut self,
        reader: &R,
        registry: &Registry,
        is_request: bool,
        now: RunningTime,
    ) -> Option<(UnreadMessage, R::Output)> {
        let kind = registry.message_kind(reader.identity())?;
        if registry.message(kind)?.is_request != is_request {
            return None;
        }
        let queue = self.queues.get_mut(&kind)?;
        (queue.last_read, queue.is_wanted) = (now, true);
        loop {
            let queued = self.pop(kind)?;
            match registry.decode(reader, Body::Message(kind), queued.envelope.body()) {
                Some(value) => return Some((queued, value)),
                None => self.dropped += 1,
            }
        }
    }

    pub fn next_message<R: Reader>(
        &mut self,
        reader: &R,
        registry: &Registry,
        now: RunningTime,
    ) -> Option<Received<R::Output>> {
        let (queued, message) = self.next(reader, registry, false, now)?;
        match queued.envelope.header {
            EnvelopeHeader::Message { from, to, .. } => Some(Received { from, to, message }),
            _ => None,
        }
    }

    pub fn next_request<Q: Replicate>(
        &mut self,
        registry: &Registry,
        now: RunningTime,
    ) -> Option<ReceivedRequest<Q>> {
        let (queued, message) = self.next(&Typed::NEW, registry, true, now)?;
        let EnvelopeHeader::Request { kind, from, id } = queued.envelope.header else {
            return None;
        };
        let id = ReplyTo::new(ReturnAddress {
            player: from,
            link: queued.link,
            id,
            kind,
        });
        Some(ReceivedRequest { id, from, message })
    }
}
