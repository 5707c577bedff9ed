//! This machine's own end of messaging: what its game has to read, and the replies that it awaits.

use std::any::type_name;
use std::sync::Arc;

use super::address::{Received, To};
use super::envelope::{Envelope, EnvelopeHeader, OutgoingMessage};
use super::inbox::{Inbox, MessageClass, Sender, UnreadMessage};
use super::reply::{ReceivedRequest, ReturnAddress};
use super::requests::Requests;
use crate::base::ids::{PlayerId, TickNumber};
use crate::base::text::clean_reason;
use crate::link::Delivery;
use crate::schema::protocol::{Body, Direction, EncodedMessage, MessageKind, Registry};
use crate::schema::{Net, Plain, Replicate};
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

    /// Encodes a message. With a `tick`, it is read only once that tick is drawn.
    pub fn message<M: Replicate>(
        &self,
        (from, to): (Option<PlayerId>, To),
        tick: Option<TickNumber>,
        message: &M,
    ) -> Result<OutgoingMessage, Error> {
        let (encoded, delivery) = self.encode(message, false)?;
        let kind = encoded.kind;
        if to != To::Host
            && self
                .registry
                .message(kind)
                .is_some_and(|it| it.direction == Direction::ToHost)
        {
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
        let (encoded, _) = self.encode(request, true)?;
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

    /// A message's bytes, of any size, for a recording alone.
    pub fn encode_message<M: Replicate>(&self, message: &M) -> Result<EncodedMessage, Error> {
        Ok(self.encode(message, false)?.0)
    }

    fn encode<M: Replicate>(
        &self,
        value: &M,
        is_request: bool,
    ) -> Result<(EncodedMessage, Delivery), Error> {
        let kind = self.registry.message_kind::<M>();
        match kind.and_then(|kind| Some((kind, self.registry.message(kind)?))) {
            Some((kind, info)) if info.is_request == is_request => Ok((
                self.registry.encode(Body::Message(kind), value)?,
                info.delivery,
            )),
            _ => Err((self.registry.not_in_session::<M>())
                .map_or(Error::Unregistered(type_name::<M>()), Error::from)),
        }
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

    pub fn next_message<M: Replicate>(&mut self, now: RunningTime) -> Option<Received<M>> {
        self.inbox.next_message(&self.registry, now)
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
