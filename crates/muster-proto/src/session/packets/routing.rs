//! What a server must read and write to bring a new connection to its room.

use super::handshake::{Datagram, HandshakePacket, OWN_VERSION, Purpose};
use crate::base::keys::PlayerKey;
use crate::base::party::PartyTag;
use crate::base::room::RoomName;
use crate::link::is_link_datagram;
use crate::session::error::Refusal;
use crate::session::roster::Role;

/// What a guest asks of a server. None of it has been proved yet.
#[derive(Clone, Debug)]
pub struct RoomRequest {
    /// The room that it names.
    pub room: Option<RoomName>,
    /// The key that it claims.
    pub key: PlayerKey,
    /// The party that it comes with.
    pub party: Option<PartyTag>,
    /// The seats that it and its party need.
    pub seats: usize,
    /// Whether it has a password.
    pub has_password: bool,
    /// Whether it had a seat in the room.
    pub resumes: bool,
}

impl RoomRequest {
    /// Reads a datagram from a connection that has no room. An error holds the answer, if any is due.
    pub fn read(datagram: &[u8]) -> Result<Self, Option<Vec<u8>>> {
        let hello = match Datagram::read(datagram) {
            Datagram::Handshake(packet) => match *packet {
                HandshakePacket::Hello(hello) => hello,
                _ => return Err(None),
            },
            Datagram::Foreign => return Err(Some(OWN_VERSION.to_vec())),
            _ => return Err(None),
        };
        let own = if hello.role == Role::Player {
            hello.names.len()
        } else {
            0
        };
        Ok(Self {
            room: hello.room,
            key: hello.key,
            party: hello.party.map(|it| it.id.tag()),
            seats: own.max(hello.party.map_or(0, |it| it.size.into())),
            has_password: hello.password.is_some(),
            resumes: matches!(hello.purpose, Purpose::Resume { .. }),
        })
    }

    /// Whether a datagram shows that its sender has a seat.
    #[inline]
    pub fn is_seated(datagram: &[u8]) -> bool {
        is_link_datagram(datagram)
    }

    /// The datagram that turns a guest away.
    pub fn refusal(refusal: Refusal) -> Vec<u8> {
        HandshakePacket::Refuse(refusal).encode()
    }
}
