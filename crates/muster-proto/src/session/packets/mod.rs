//! What members say to each other about the session itself.

mod control;
mod handshake;
pub(crate) mod routing;

pub(crate) use control::{FromGuest, FromHost, send_control, send_loss_notice};
pub(crate) use handshake::{
    Claim, Datagram, DisconnectReason, HandshakePacket, Hello, MANIFEST_PART, Name, OWN_VERSION,
    Purpose, Redirect, Stance, Standby, TICKET_PART, Transfer, VERSION, Welcome, encode,
};
