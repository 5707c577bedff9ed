//! The session's own messages, which travel reliably and in order on a link's control channel.

use std::sync::Arc;

use super::handshake::encode;
use crate::base::ids::{PlayerId, Team};
use crate::base::keys::PlayerKey;
use crate::link::{Channel, Delivery, Link};
use crate::schema::Replicate;
use crate::session::auth::{Attestation, Verifier};
use crate::session::endpoint::Endpoint;
use crate::session::ids::{LoadId, Millis, RequestNumber};
use crate::session::roster::{RosterChange, RosterSnapshot};
use crate::session::state::{BanRecord, MigrationUpdate};

#[derive(Replicate, Clone, Debug)]
pub(crate) enum FromHost {
    Roster(RosterSnapshot),
    Changes(#[net(max_len = 1024)] Vec<RosterChange>),
    /// For heirs alone.
    Migration(#[net(max_len = 1024)] Vec<MigrationUpdate>),
    Block(Millis),
    /// Reliable messages to or from this guest were dropped.
    MessagesLost,
    /// The host has changed the password. A guest needs it to get its seat back after a restart.
    Password(Option<Verifier>),
    /// The ticket to show where this guest is about to be transferred.
    Ticket(#[net(max_len = 8192)] Vec<u8>),
}

impl FromHost {
    /// The most changes in one message.
    pub const MAX_CHANGES: usize = 1024;
}

#[derive(Replicate, Clone, Debug)]
pub(crate) enum FromGuest {
    /// How far the guest has loaded, in percent.
    Progress(u8),
    /// The guest holds the roster, has loaded for this load, and wants the world.
    Loaded(LoadId),
    Ready(bool),
    Team(PlayerId, Team),
    Start,
    /// Where the guest listens, if it would be an heir.
    Offer(Option<Endpoint>),
    Attest(Attestation),
    /// The guest hosted the losing side of a partition, and banned this key there.
    Ban(PlayerKey, BanRecord),
    /// The guest's requests up to this one have had their time. It is answered with `Expired`.
    Expire(RequestNumber),
}

/// Queues an encoded control message, and says whether the link had room for it.
pub(crate) fn send_control(link: &mut Link, message: Arc<[u8]>) -> bool {
    (link.send(Channel::Control, Delivery::Ordered, message)).is_ok()
}

/// Tells a guest that reliable messages were lost, and says whether its link had room for that.
pub(crate) fn send_loss_notice(link: &mut Link) -> bool {
    send_control(link, encode(&FromHost::MessagesLost).into())
}
