//! The messages that carry Godot's own packets.

use muster::{Delivery, EntityId, Protocol, Replicate};

/// One packet. `MODE` is its `MultiplayerPeer.TransferMode`.
#[derive(Replicate)]
#[net(name = "godot::Packet")]
pub struct Packet<const MODE: u8> {
    pub bytes: Vec<u8>,
    /// Nodes that the host has just spawned. The packet waits for them, as it may be a call on one.
    #[net(max_len = 64)]
    pub after: Vec<EntityId>,
}

pub(super) fn register(protocol: Protocol) -> Protocol {
    protocol
        .message_with::<Packet<0>>(Delivery::Unreliable)
        .message_with::<Packet<1>>(Delivery::Sequenced)
        .message_with::<Packet<2>>(Delivery::Ordered)
}
