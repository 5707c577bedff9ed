//! The envelope around a game's message. It is padded to a whole byte, and the value follows.
//!
//! ```text
//! form:2 = 0 message   kind:number from:number timed:1 [tick:number] to:3 [argument]
//!          1 request   kind:number from:number id:number
//!          2 reply     id:number
//!          3 failed    id:number expired:1
//! ```

use std::sync::Arc;

use super::address::To;
use crate::base::bits::{BitReader, BitWriter, Malformed};
use crate::base::ids::{EntityId, PlayerId, Team, TickNumber};
use crate::link::{Channel, Delivery};
use crate::schema::protocol::MessageKind;
use crate::session::ids::RequestNumber;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum EnvelopeHeader {
    Message {
        kind: MessageKind,
        from: Option<PlayerId>,
        to: To,
        /// The tick that must have been drawn before the message is read.
        tick: Option<TickNumber>,
    },
    Request {
        kind: MessageKind,
        from: PlayerId,
        id: RequestNumber,
    },
    Reply(RequestNumber),
    /// The body is the reason, in UTF-8.
    Declined(RequestNumber),
    /// The rules will not be given any request up to this one that they have not read yet.
    Expired(RequestNumber),
}

impl EnvelopeHeader {
    /// The number of the type of the message or request that begins with a header.
    pub fn kind_in(bytes: &[u8]) -> Option<u16> {
        Some(Self::read(&mut BitReader::new(bytes)).kind()?.0)
    }

    pub fn kind(self) -> Option<MessageKind> {
        match self {
            Self::Message { kind, .. } | Self::Request { kind, .. } => Some(kind),
            Self::Reply(_) | Self::Declined(_) | Self::Expired(_) => None,
        }
    }

    fn write(self, out: &mut BitWriter) {
        let mut form = |form, numbers: &[u64]| {
            out.bits(form, 2);
            numbers.iter().for_each(|&number| out.number(number));
        };
        match self {
            Self::Message {
                kind,
                from,
                to,
                tick,
            } => {
                form(
                    0,
                    &[
                        kind.0.into(),
                        from.map_or(0, |from| u64::from(from.number()) + 1),
                    ],
                );
                out.bit(tick.is_some());
                tick.into_iter().for_each(|tick| out.number(tick.0));
                write_to(to, out);
            }
            Self::Request { kind, from, id } => {
                form(1, &[kind.0.into(), from.number().into(), id.0])
            }
            Self::Reply(id) => form(2, &[id.0]),
            Self::Declined(id) | Self::Expired(id) => {
                form(3, &[id.0]);
                out.bit(matches!(self, Self::Expired(_)));
            }
        }
    }

    fn read(bits: &mut BitReader<'_>) -> Self {
        let kind =
            |bits: &mut BitReader<'_>| MessageKind(bits.number_up_to(u16::MAX.into()) as u16);
        match bits.bits(2) {
            0 => Self::Message {
                kind: kind(bits),
                from: read_u32(bits).checked_sub(1).map(PlayerId::new),
                tick: bits.bit().then(|| TickNumber(bits.number())),
                to: read_to(bits),
            },
            1 => Self::Request {
                kind: kind(bits),
                from: PlayerId::new(read_u32(bits)),
                id: RequestNumber(bits.number()),
            },
            2 => Self::Reply(RequestNumber(bits.number())),
            _ => match (RequestNumber(bits.number()), bits.bit()) {
                (id, false) => Self::Declined(id),
                (id, true) => Self::Expired(id),
            },
        }
    }
}

fn read_u32(bits: &mut BitReader<'_>) -> u32 {
    bits.number_up_to(u32::MAX.into()) as u32
}

fn write_to(to: To, out: &mut BitWriter) {
    let (tag, numbers): (u64, &[u32]) = match to {
        To::Host => (0, &[]),
        To::Player(player) => (1, &[player.number()]),
        To::Team(team) => (2, &[team.0.into()]),
        To::Viewers(entity) => (3, &[entity.slot.0, entity.generation.0]),
        To::Everyone => (4, &[]),
    };
    out.bits(tag, 3);
    numbers.iter().for_each(|&number| out.number(number.into()));
}

fn read_to(bits: &mut BitReader<'_>) -> To {
    match bits.bits(3) {
        0 => To::Host,
        1 => To::Player(PlayerId::new(read_u32(bits))),
        2 => To::Team(Team(bits.number_up_to(u8::MAX.into()) as u8)),
        3 => {
            let [slot, generation] = [(); 2].map(|()| u64::from(read_u32(bits)));
            To::Viewers(EntityId::from_bits(generation << 32 | slot))
        }
        4 => To::Everyone,
        _ => {
            bits.fail();
            To::Host
        }
    }
}

/// A header and a body, in the bytes that travel. All who are sent it share them.
#[derive(Clone)]
pub(crate) struct Envelope {
    pub header: EnvelopeHeader,
    pub bytes: Arc<[u8]>,
    body_at: usize,
}

impl Envelope {
    pub fn new(header: EnvelopeHeader, body: &[u8]) -> Self {
        let mut out = BitWriter::new();
        header.write(&mut out);
        Self {
            header,
            bytes: [out.as_bytes(), body].concat().into(),
            body_at: out.as_bytes().len(),
        }
    }

    pub fn decode(bytes: Vec<u8>) -> Result<Self, Malformed> {
        let mut bits = BitReader::new(&bytes);
        let header = EnvelopeHeader::read(&mut bits);
        bits.check()?;
        let body_at = bits.position().div_ceil(8);
        Ok(Self {
            header,
            bytes: bytes.into(),
            body_at,
        })
    }

    pub fn body(&self) -> &[u8] {
        self.bytes.get(self.body_at..).unwrap_or_default()
    }
}

/// A message that this member is about to send.
pub(crate) struct OutgoingMessage {
    pub envelope: Envelope,
    pub delivery: Delivery,
    /// The entities that it names.
    pub entities: Vec<EntityId>,
}

impl OutgoingMessage {
    pub fn channel(&self) -> Channel {
        match self.envelope.header {
            EnvelopeHeader::Message { .. } => Channel::Game,
            _ => Channel::Request,
        }
    }

    /// An answer to a request that carries no value of the game's.
    pub fn notice(header: EnvelopeHeader, body: &[u8]) -> Self {
        Self {
            envelope: Envelope::new(header, body),
            delivery: Delivery::Ordered,
            entities: Vec::new(),
        }
    }
}
