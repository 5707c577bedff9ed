//! What a transport reports to its session.

use super::{Address, ChannelBinding, CloseReason, ConnectionId, Fingerprint};
use crate::Permission;

/// Something that happened on a [`Transport`](super::Transport).
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TransportEvent<'a> {
    /// A connection opened: one that was dialled, or else one that was accepted.
    Connected {
        /// The connection.
        connection: ConnectionId,
        /// The remote end as seen from here, which others may try if it listens.
        address: Address,
        /// The same at both ends, and on no other connection.
        binding: ChannelBinding,
        /// What the remote end proved, if it was dialled from here.
        fingerprint: Option<Fingerprint>,
    },
    /// A datagram arrived. Datagrams may be lost, repeated or out of order.
    Datagram {
        /// The connection.
        connection: ConnectionId,
        /// The datagram.
        bytes: &'a [u8],
    },
    /// The remote end of an open connection has a new address.
    Moved {
        /// The connection.
        connection: ConnectionId,
        /// The remote end as now seen from here.
        address: Address,
    },
    /// An attempt cannot go on until the player gives a permission. Report it at least every few
    /// seconds while that holds: the session's `connect_timeout` does not run meanwhile.
    NeedsPermission {
        /// The attempt.
        connection: ConnectionId,
        /// What the player must allow.
        permission: Permission,
    },
    /// A connection ended, or an attempt at one failed. No more events name it.
    Closed {
        /// The connection.
        connection: ConnectionId,
        /// Why.
        reason: CloseReason,
    },
}

impl<'a> TransportEvent<'a> {
    /// The event with nothing borrowed, or else the bytes of its datagram.
    pub(crate) fn without_datagram(self) -> Result<TransportEvent<'static>, &'a [u8]> {
        match self {
            Self::Datagram { bytes, .. } => Err(bytes),
            Self::Connected {
                connection,
                address,
                binding,
                fingerprint,
            } => Ok(TransportEvent::Connected {
                connection,
                address,
                binding,
                fingerprint,
            }),
            Self::Moved {
                connection,
                address,
            } => Ok(TransportEvent::Moved {
                connection,
                address,
            }),
            Self::NeedsPermission {
                connection,
                permission,
            } => Ok(TransportEvent::NeedsPermission {
                connection,
                permission,
            }),
            Self::Closed { connection, reason } => {
                Ok(TransportEvent::Closed { connection, reason })
            }
        }
    }

    pub(crate) fn connection_mut(&mut self) -> &mut ConnectionId {
        match self {
            Self::Connected { connection, .. }
            | Self::Datagram { connection, .. }
            | Self::Moved { connection, .. }
            | Self::NeedsPermission { connection, .. }
            | Self::Closed { connection, .. } => connection,
        }
    }
}
