//! This machine's own end of messaging: what its game has to read, and the replies that it awaits.

use std::sync::Arc;

use super::address::{Received, To};
use super::envelope::{Envelope, EnvelopeHeader, OutgoingMessage};
use super::inbox::{Inbox, MessageClass, Sender, UnreadMessage};
use super::reply::{ReceivedRequest, ReturnAddress};
use super::requests::Requests;
use crate::base::ids::{PlayerId, TickNumber};
use crate::base::text::clean_reason;
use crate::link::Delivery;
use crate::schema::protocol::{
    Body, Direction, EncodedMessage, MessageInfo, MessageKind, Registry,
};
use crate::schema::{Data, Net, Plain, Reader, Replicate};
use crate::session::clock::RunningTime;
use crate::session::error::{Error, RequestFailure};
use crate::session::ids::RequestNumber;
use crate::session::options::LinkOptions;

/// How much of what a link has brought is read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Intake {
    /// As much as one update may read, while the inbox has room.
    Share,
    /// All of it, because the link is ending.
    Everything,
}

/// Encodes a message or a request, if it is registered as one.
pub(crate) fn encode_message(
    registry: &Registry,
    value: &impl Data,
    is_request: bool,
) -> Result<EncodedMessage, Error> {
    let (ty, is_right) = (value.identity(), |it: &MessageInfo| {
        it.is_request == is_request
    });
    match (registry.message_kind(ty)).filter(|&it| registry.message(it).is_some_and(is_right)) {
        Some(kind) => Ok(registry.encode(Body::Message(kind), value)?),
        None => {
            Err((registry.not_in_session(ty)).map_or(Error::Unregistered(ty.name), Error::from))
        }
    }
}

pub(crate) struct Mailbox {
    registry: Arc<Registry>,
    /// On a guest, the host's welcome overrides some of these.
    pub limits: LinkOptions,
    pub inbox: Inbox,
    pub requests: Requests,
    /// While a recording runs, the messages that have passed since it last looked.
    tap: Option<Vec<Envelope>>,
}

impl Mailbox {
    pub fn new(registry: Arc<Registry>, limits: LinkOptions) -> Self {
        Self {
            registry,
            limits,
            inbox: Inbox::new(limits.max_queued),
            requests: Requests::default(),
            tap: None,
        }
    }

    pub fn registry(&self) -> &Arc<Registry> {
        &self.registry
    }

    /// Uses other types from now on, and converts what the game has yet to read.
    pub fn change_types(&mut self, registry: Arc<Registry>, now: RunningTime) {
        let old = std::mem::replace(&mut self.registry, registry);
        if Arc::ptr_eq(&old, &self.registry) {
            return;
        }
        for unread in self.inbox.drain(now) {
            if let EnvelopeHeader::Message { kind, from, to, .. } = unread.envelope.header
                && let Some((kind, body)) =
                    self.registry.carry_over(&old, kind, unread.envelope.body())
            {
                let envelope = Envelope::new(
                    EnvelopeHeader::Message {
                        kind,
                        from,
                        to,
                        tick: None,
                    },
                    &body,
                );
                self.inbox.push(UnreadMessage { envelope, ..unread }, now);
            } else if unread.class == MessageClass::Reliable {
                self.inbox.losses.owe();
            }
        }
    }

    /// Who may send a message of this one's type.
    pub fn direction_of(&self, envelope: &Envelope) -> Direction {
        let info = envelope
            .header
            .kind()
            .and_then(|it| self.registry.message(it));
        info.map_or(Direction::Any, |it| it.direction)
    }

    /// Whether this build has the message's type. One that it lacks is recorded and passed on, but not kept.
    pub fn can_read(&self, envelope: &Envelope) -> bool {
        let info = envelope
            .header
            .kind()
            .and_then(|it| self.registry.message(it));
        info.is_some_and(|it| it.is_known)
    }

    /// Addresses a message. With a `tick`, it is read only once that tick is drawn.
    pub fn message(
        &self,
        (from, to): (Option<PlayerId>, To),
        tick: Option<TickNumber>,
        encoded: EncodedMessage,
    ) -> Result<OutgoingMessage, Error> {
        let kind = encoded.kind;
        let info = self.registry.message(kind);
        let delivery = info.map_or(Delivery::Ordered, |it| it.delivery);
        if to != To::Host && info.is_some_and(|it| it.direction == Direction::ToHost) {
            return Err(Error::NotAllowed(
                "this type of message can only be sent to the host",
            ));
        }
        self.seal(
            EnvelopeHeader::Message {
                kind,
                from,
                to,
                tick,
            },
            encoded,
            delivery,
        )
    }

    pub fn request<Q: Replicate>(
        &self,
        from: PlayerId,
        id: RequestNumber,
        request: &Q,
    ) -> Result<(OutgoingMessage, MessageKind), Error> {
        let encoded = encode_message(&self.registry, request, true)?;
        let kind = encoded.kind;
        let header = EnvelopeHeader::Request { kind, from, id };
        Ok((self.seal(header, encoded, Delivery::Ordered)?, kind))
    }

    pub fn reply<R: Net<Plain>>(
        &self,
        to: ReturnAddress,
        reply: &R,
    ) -> Result<OutgoingMessage, Error> {
        let encoded = self.registry.encode(Body::Reply(to.kind), reply)?;
        self.seal(EnvelopeHeader::Reply(to.id), encoded, Delivery::Ordered)
    }

    pub fn refusal(&self, to: ReturnAddress, reason: &str) -> OutgoingMessage {
        let mut reason = clean_reason(reason);
        reason.truncate(reason.floor_char_boundary(self.limits.max_message));
        OutgoingMessage::notice(EnvelopeHeader::Declined(to.id), reason.as_bytes())
    }

    /// A message's bytes, of any size.
    pub fn encode_message(&self, message: &impl Data) -> Result<EncodedMessage, Error> {
        encode_message(&self.registry, message, false)
    }

    fn seal(
        &self,
        header: EnvelopeHeader,
        encoded: EncodedMessage,
        delivery: Delivery,
    ) -> Result<OutgoingMessage, Error> {
        let (size, limit) = (encoded.bytes.len(), self.limits.max_message);
        if size > limit {
            return Err(Error::MessageTooLarge { size, limit });
        }
        Ok(OutgoingMessage {
            envelope: Envelope::new(header, &encoded.bytes),
            delivery,
            entities: encoded.entities,
        })
    }

    pub fn next_message<R: Reader>(
        &mut self,
        reader: &R,
        now: RunningTime,
    ) -> Option<Received<R::Output>> {
        self.inbox.next_message(reader, &self.registry, now)
    }

    pub fn next_request<Q: Replicate>(&mut self, now: RunningTime) -> Option<ReceivedRequest<Q>> {
        self.inbox.next_request(&self.registry, now)
    }

    /// Takes what a guest's link has brought as `class`.
    pub fn receive_from_host(&mut self, bytes: Vec<u8>, class: MessageClass, now: RunningTime) {
        let Ok(envelope) = Envelope::decode(bytes) else {
            self.inbox.dropped += 1;
            return;
        };
        let is_message = |kind| {
            self.registry
                .message(kind)
                .is_some_and(|it| !it.is_request && it.direction != Direction::ToHost)
        };
        match envelope.header {
            EnvelopeHeader::Message { kind, .. }
                if class != MessageClass::Request && is_message(kind) =>
            {
                self.record(&envelope);
                if !self.can_read(&envelope) {
                    return;
                }
                let message = UnreadMessage {
                    envelope,
                    sender: Sender::Host,
                    class,
                    link: None,
                    is_only_relayed: false,
                };
                self.inbox.push(message, now);
            }
            EnvelopeHeader::Reply(_) | EnvelopeHeader::Declined(_) | EnvelopeHeader::Expired(_) => {
                self.requests.settle(envelope)
            }
            EnvelopeHeader::Message { .. } | EnvelopeHeader::Request { .. } => {
                self.inbox.dropped += 1
            }
        }
    }

    /// Times out the requests that a host has made of itself.
    pub fn expire_own_requests(&mut self, now: RunningTime) {
        if let Some(last) = self.requests.count_down(now, true) {
            (self.inbox).withdraw(|link, id| link.is_none() && id <= last);
            self.requests.time_out(last);
        }
    }

    /// Gives up on what was on its way to or from the host. The caller raises `MessagesLost`.
    pub fn abandon_in_flight(&mut self, failure: &RequestFailure, now: RunningTime) {
        self.inbox.release_all(now);
        self.requests.fail_all(failure);
        // Requests from a time as host have failed for those who made them.
        self.inbox.withdraw(|_, _| true);
        self.inbox.losses.take();
    }

    /// Starts or stops keeping messages for a recording.
    pub fn set_recording(&mut self, is_on: bool) {
        self.tap = is_on.then(Vec::new);
    }

    /// Notes a message or a request that this member has sent on or taken in.
    #[inline]
    pub fn record(&mut self, envelope: &Envelope) {
        if let Some(tap) = &mut self.tap {
            tap.push(envelope.clone());
        }
    }

    pub fn take_recorded(&mut self) -> impl Iterator<Item = Envelope> {
        self.tap.iter_mut().flat_map(|tap| tap.drain(..))
    }
}
