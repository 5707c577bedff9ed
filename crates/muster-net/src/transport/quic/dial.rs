//! Opens outgoing connections: name look-up, choice of socket and the start of the handshake.

use std::net::SocketAddr;
use std::time::Instant;

use quinn_proto::ConnectError;

use super::Quic;
use super::peer::{Peer, PeerState};
use super::resolve::{Lookup, Remote};
use crate::transport::{
    Address, CloseReason, ConnectionId, Fingerprint, TransportError, TransportEvent,
};

/// A connection that waits for its name to resolve.
pub struct PendingLookup {
    pub id: ConnectionId,
    name: String,
    expected: Option<Fingerprint>,
    lookup: Lookup,
    deadline: Instant,
}

/// A connection whose address is known, and whose handshake has yet to start.
pub struct Dial {
    pub id: ConnectionId,
    pub socket: usize,
    pub remote: SocketAddr,
    expected: Option<Fingerprint>,
    pub deadline: Instant,
}

impl Quic {
    pub(super) fn start_dialling(
        &mut self,
        address: &Address,
        expected: Option<Fingerprint>,
    ) -> Result<ConnectionId, TransportError> {
        let (target, id) = (Remote::parse(address)?, self.next_id());
        match target {
            Remote::Ip(remote) => self.dial(id, remote, expected)?,
            Remote::Name(name, port) => {
                // A transport that is confined to loopback must not query a name server.
                let may_ask = !self.sockets.iter().all(|it| it.local().ip().is_loopback());
                self.lookups.push(PendingLookup {
                    id,
                    lookup: Lookup::start(&name, port, may_ask),
                    name,
                    expected,
                    deadline: Instant::now() + self.config.timeout,
                });
            }
        }
        Ok(id)
    }

    fn dial(
        &mut self,
        id: ConnectionId,
        remote: SocketAddr,
        expected: Option<Fingerprint>,
    ) -> Result<(), TransportError> {
        let bad = |cause| TransportError::BadAddress {
            address: remote.into(),
            cause,
        };
        let sockets = self.sockets.iter().enumerate().rev();
        let able = sockets.filter_map(|(index, it)| Some((index, it.reach(remote.ip())?)));
        let Some((socket, _)) = able.max_by_key(|&(_, reach)| reach) else {
            let bound = self.sockets.iter().map(|it| it.local().ip().to_string());
            let bound = bound.collect::<Vec<_>>().join(" and ");
            let hint = self
                .permitted
                .is_confined()
                .then_some("; see MUSTER_INTERFACES");
            let hint = hint.unwrap_or_default();
            return Err(bad(format!("it is out of reach from {bound}{hint}")));
        };
        let now = Instant::now();
        let dial = Dial {
            id,
            socket,
            remote,
            expected,
            deadline: now + self.config.timeout,
        };
        if self.probes.note_dial(remote, now) {
            self.probes.deferred.push(dial);
            return Ok(());
        }
        self.start_handshake(&dial, now).map_err(|error| {
            // Nothing was sent, so the address must not count as silent.
            self.probes.heard(remote);
            bad(error.to_string())
        })
    }

    pub(super) fn start_handshake(
        &mut self,
        dial: &Dial,
        now: Instant,
    ) -> Result<(), ConnectError> {
        let (handle, quic) =
            (self.endpoint).connect(now, self.client.clone(), dial.remote, "muster")?;
        let state = PeerState::Dialling(dial.expected);
        let peer = Peer::new(dial.id, quic, dial.socket, state, now, self.config.timeout);
        self.add_peer(handle, peer);
        Ok(())
    }

    /// Reports the dials whose packets the system will not send without the player's permission.
    pub(super) fn report_forbidden(&mut self, handle: &mut dyn FnMut(TransportEvent<'_>)) {
        for (to, permission) in self
            .sockets
            .iter_mut()
            .flat_map(|it| it.forbidden.drain(..))
        {
            let peers = self.peers.iter().flatten();
            let dialling = peers.filter(|it| matches!(it.state, PeerState::Dialling(_)));
            let dials = (dialling.map(|it| (it.id, it.quic.remote_address())))
                .chain(self.probes.deferred.iter().map(|it| (it.id, it.remote)));
            for (connection, _) in dials.filter(|dial| dial.1 == to) {
                handle(TransportEvent::NeedsPermission {
                    connection,
                    permission,
                });
            }
        }
    }

    pub(super) fn finish_lookups(
        &mut self,
        now: Instant,
        handle: &mut dyn FnMut(TransportEvent<'_>),
    ) {
        for pending in std::mem::take(&mut self.lookups) {
            let found = pending.lookup.finished();
            let Some(found) = found.or((now >= pending.deadline).then(Vec::new)) else {
                self.lookups.push(pending);
                continue;
            };
            let mut outcome = Err(CloseReason::Unresolved(pending.name));
            for remote in found {
                outcome = outcome.or_else(|_| {
                    let dialled = self.dial(pending.id, remote, pending.expected);
                    dialled.map_err(|error| CloseReason::Other(error.to_string()))
                });
            }
            if let Err(reason) = outcome {
                let connection = pending.id;
                handle(TransportEvent::Closed { connection, reason });
            }
        }
    }
}
