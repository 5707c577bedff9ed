//! The native transport: QUIC datagrams over UDP, driven by the game's own loop.

mod bind;
mod config;
mod dial;
mod inbound;
mod meter;
mod outbound;
mod peer;
mod probe;
pub(crate) mod resolve;
mod socket;
#[cfg(test)]
mod tests;
mod tls;
mod tuning;

use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::BytesMut;
pub use config::QuicConfig;
pub use meter::TimeMeter;
use meter::{Stopwatch, Work};
use peer::{Peer, PeerState};
use quinn_proto::{ClientConfig, ConnectionHandle, Endpoint, ServerConfig};

use super::limiter::ConnectionLimiter;
use super::{
    Address, ConnectionId, Fingerprint, Transport, TransportError, TransportEvent, TransportStats,
};
use crate::platform::interfaces::InterfaceFilter;
use crate::platform::{random, udp};

/// The longest sleep while a handshake's timers or a look-up are running.
const BUSY_SLEEP: Duration = Duration::from_millis(10);

/// The default transport: encrypted datagrams over UDP, in IPv4 and IPv6, on the game's own thread.
///
/// One port serves both to dial and to listen. Its addresses are `host:port`.
pub struct Quic {
    endpoint: Endpoint,
    server: Arc<ServerConfig>,
    client: ClientConfig,
    fingerprint: Fingerprint,
    config: QuicConfig,
    permitted: InterfaceFilter,
    sockets: Vec<socket::Socket>,
    limiter: ConnectionLimiter,
    /// Indexed by QUIC's handles, which are reused.
    peers: Vec<Option<Box<Peer>>>,
    handles: HashMap<ConnectionId, ConnectionHandle>,
    last_id: ConnectionId,
    lookups: Vec<dial::PendingLookup>,
    probes: probe::Probes,
    /// Peers with something to send.
    due: Vec<ConnectionHandle>,
    /// Peers whose QUIC timers are polled on every `receive`.
    watched: Vec<ConnectionHandle>,
    next_sweep: Instant,
    batch: socket::ReceiveBatch,
    /// quinn takes owned buffers. They are split off these blocks, which are reused once it drops
    /// them.
    inbound: BytesMut,
    outbound: BytesMut,
    scratch: Vec<u8>,
    stopwatch: Stopwatch,
    stats: TransportStats,
}

fn tls_error(error: Box<dyn std::error::Error>) -> TransportError {
    TransportError::Other(format!("cannot set up TLS: {error}"))
}

impl Quic {
    /// Binds a UDP port and makes a key. The transport can dial at once.
    pub fn bind(config: QuicConfig) -> Result<Self, TransportError> {
        Self::bind_within(config, InterfaceFilter::default())
    }

    fn bind_within(config: QuicConfig, permitted: InterfaceFilter) -> Result<Self, TransportError> {
        let sockets = bind::bind(config.local, &permitted)?;
        let mut seed = [0; 32];
        random::try_fill(&mut seed).map_err(|error| tls_error(error.into()))?;
        let tls = tls::Tls::new(&seed, |_| {}).map_err(tls_error)?;
        let transport = Arc::new(tuning::transport(config.timeout));
        let mut server = ServerConfig::with_crypto(tls.server);
        server.transport_config(transport.clone());
        let mut client = ClientConfig::new(tls.client);
        client.transport_config(transport);
        let now = Instant::now();
        Ok(Self {
            endpoint: Endpoint::new(Arc::new(tuning::endpoint()), None, false, None),
            server: Arc::new(server),
            client,
            fingerprint: tls.fingerprint,
            permitted,
            sockets,
            limiter: ConnectionLimiter::new(config.max_handshakes, config.per_address, now),
            peers: Vec::new(),
            handles: HashMap::new(),
            last_id: ConnectionId(0),
            lookups: Vec::new(),
            probes: probe::Probes::default(),
            due: Vec::new(),
            watched: Vec::new(),
            next_sweep: now,
            batch: socket::ReceiveBatch::new(),
            inbound: BytesMut::new(),
            outbound: BytesMut::new(),
            scratch: Vec::new(),
            stopwatch: Stopwatch::new(config.meter.clone()),
            stats: TransportStats::default(),
            config,
        })
    }

    /// The UDP port that was bound.
    pub fn port(&self) -> u16 {
        self.sockets[0].local().port()
    }

    fn next_id(&mut self) -> ConnectionId {
        self.last_id.0 += 1;
        self.last_id
    }

    fn add_peer(&mut self, handle: ConnectionHandle, peer: Peer) {
        if self.peers.len() <= handle.0 {
            self.peers.resize_with(handle.0 + 1, || None);
        }
        self.handles.insert(peer.id, handle);
        self.peers[handle.0] = Some(Box::new(peer));
        self.schedule(handle);
    }

    /// Makes a peer send at the next flush, and polls its timers until it carries datagrams.
    fn schedule(&mut self, handle: ConnectionHandle) {
        let Some(peer) = &mut self.peers[handle.0] else {
            return;
        };
        if !std::mem::replace(&mut peer.due, true) {
            self.due.push(handle);
        }
        if !std::mem::replace(&mut peer.watched, true) {
            self.watched.push(handle);
        }
    }
}

impl Transport for Quic {
    fn set_key(&mut self, seed: &[u8; 32]) -> Result<(), TransportError> {
        let tls = tls::Tls::new(seed, |_| {}).map_err(tls_error)?;
        (Arc::make_mut(&mut self.server).crypto, self.fingerprint) = (tls.server, tls.fingerprint);
        Ok(())
    }

    fn listen(&mut self) -> Result<(), TransportError> {
        self.endpoint.set_server_config(Some(self.server.clone()));
        Ok(())
    }

    fn addresses(&self) -> Vec<Address> {
        let mut ips = Vec::new();
        for local in self.sockets.iter().map(|socket| socket.local().ip()) {
            if local.is_unspecified() {
                let all = self.permitted.interfaces().unwrap_or_default();
                ips.extend(
                    (all.iter().map(|it| it.ip)).filter(|ip| ip.is_ipv4() == local.is_ipv4()),
                );
            } else {
                ips.push(local);
            }
        }
        ips.sort_by_key(|ip| (ip.is_loopback(), ip.is_ipv6()));
        let address = |ip| SocketAddr::new(ip, self.port()).into();
        ips.into_iter().map(address).collect()
    }

    fn fingerprint(&self) -> Option<Fingerprint> {
        Some(self.fingerprint)
    }

    fn connect(
        &mut self,
        address: &Address,
        expected: Option<Fingerprint>,
    ) -> Result<ConnectionId, TransportError> {
        self.start_dialling(address, expected)
    }

    fn receive(&mut self, handle: &mut dyn FnMut(TransportEvent<'_>)) {
        self.receive_at(Instant::now(), handle);
    }

    fn send(&mut self, connection: ConnectionId, datagram: &[u8]) {
        self.stopwatch.switch(Some(Work::Encryption));
        self.queue_datagram(connection, datagram);
        self.stopwatch.switch(None);
    }

    fn flush(&mut self) {
        self.stopwatch.switch(Some(Work::Encryption));
        self.transmit_due(Instant::now());
        self.stopwatch.switch(None);
    }

    fn close(&mut self, connection: ConnectionId) {
        self.lookups.retain(|lookup| lookup.id != connection);
        self.probes.deferred.retain(|dial| dial.id != connection);
        let Some(&handle) = self.handles.get(&connection) else {
            return;
        };
        let now = Instant::now();
        self.transmit(handle, now);
        if let Some(peer) = &mut self.peers[handle.0] {
            peer.close(now);
        }
        self.schedule(handle);
        self.stopwatch.switch(None);
    }

    fn wait(&mut self, timeout: Duration) -> bool {
        let is_handshaking = |handle: &ConnectionHandle| {
            (self.peers[handle.0].as_ref()).is_some_and(|peer| peer.quic.is_handshaking())
        };
        let busy = !self.lookups.is_empty() || self.watched.iter().any(is_handshaking);
        let longest = if busy {
            BUSY_SLEEP
        } else {
            peer::PIGGYBACK_WINDOW
        };
        udp::wait(&self.sockets, timeout.min(longest));
        true
    }

    fn stats(&self) -> TransportStats {
        self.stats
    }
}

/// Tells every remote end, so that none has to wait for a timeout.
impl Drop for Quic {
    fn drop(&mut self) {
        let peers = self.peers.iter().flatten();
        let open: Vec<_> = peers
            .filter(|it| it.state != PeerState::Closed)
            .map(|it| it.id)
            .collect();
        open.into_iter().for_each(|id| self.close(id));
        self.flush();
    }
}

impl std::fmt::Debug for Quic {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        (f.debug_struct("Quic").field("port", &self.port()))
            .field("connections", &self.handles.len())
            .finish_non_exhaustive()
    }
}
