//! Carries a ticket, which may be longer than a datagram, to a host that has asked for it.

use crate::session::packets::{HandshakePacket, TICKET_PART};

/// The parts of `ticket` that a host has asked for.
pub(super) fn parts(ticket: &[u8], wanted: u16) -> impl Iterator<Item = HandshakePacket> {
    let all = ticket.chunks(TICKET_PART).zip(0..u16::BITS as u8);
    let wanted = all.filter(move |(_, index)| wanted >> index & 1 == 1);
    wanted.map(|(bytes, index)| HandshakePacket::TicketPart {
        index,
        bytes: bytes.to_vec(),
    })
}

/// A ticket as it reaches the host.
pub(super) struct ArrivingTicket {
    pub bytes: Vec<u8>,
    /// One bit for each part that has not come.
    pub missing: u16,
}

impl ArrivingTicket {
    pub fn new(len: u16) -> Self {
        let len = usize::from(len);
        Self {
            bytes: vec![0; len],
            missing: (1 << len.div_ceil(TICKET_PART)) - 1,
        }
    }

    /// Takes a part, and tells whether that completed the ticket.
    pub fn add(&mut self, index: u8, part: &[u8]) -> bool {
        let place = self.bytes.chunks_mut(TICKET_PART).nth(index.into());
        match place.filter(|it| it.len() == part.len() && self.missing >> index & 1 == 1) {
            Some(place) => place.copy_from_slice(part),
            None => return false,
        }
        self.missing &= !(1 << index);
        self.missing == 0
    }
}
