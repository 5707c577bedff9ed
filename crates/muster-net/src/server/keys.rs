//! Derives the keys of a server and of its rooms from one secret.

use ring::hmac;

use crate::{RoomName, SessionId};

pub(super) struct Secret(hmac::Key);

impl Secret {
    pub fn new(bytes: &[u8; 32]) -> Self {
        Self(hmac::Key::new(hmac::HMAC_SHA256, bytes))
    }

    /// Bytes that say nothing of the secret, or of those for any other `purpose`.
    pub fn derive<const N: usize>(&self, purpose: &str) -> [u8; N] {
        let tag = hmac::sign(&self.0, purpose.as_bytes());
        std::array::from_fn(|index| tag.as_ref()[index])
    }

    pub fn transport_seed(&self) -> [u8; 32] {
        self.derive("muster server transport 1")
    }

    /// A room's saves name its key, so this must never change.
    pub fn room_secret(&self, room: &RoomName) -> [u8; 32] {
        self.derive(&format!("muster room key 1 {room}"))
    }

    pub fn room_session(&self, room: &RoomName) -> SessionId {
        SessionId(u64::from_le_bytes(
            self.derive(&format!("muster room session 1 {room}")),
        ))
    }
}
