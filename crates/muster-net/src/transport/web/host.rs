//! Accepts guests from browsers.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use data_encoding::BASE64URL_NOPAD;
use quinn_proto::RandomConnectionIdGenerator;
use tokio::task::JoinHandle;
use wtransport::config::Ipv6DualStackConfig;
use wtransport::endpoint::IncomingSession;
use wtransport::endpoint::endpoint_side::Server;
use wtransport::error::ConnectionError;
use wtransport::{Connection, Endpoint, ServerConfig, quinn};

use super::certificates::Certificates;
use super::protocol::{Hash, Nonce, PATH, PREFIX, binding, parse_hashes};
use crate::platform::interfaces::InterfaceFilter;
use crate::platform::random;
use crate::transport::async_adapter::{
    self, AsyncAdapter, AsyncConnection, Dispatcher, Opened, Permits, adapter_methods,
};
use crate::transport::bind_config::{self, BindConfig, bind_setters};
use crate::transport::limiter::Initiator;
use crate::transport::{
    Address, CloseReason, ConnectionId, Fingerprint, Time, Transport, TransportError,
    TransportEvent, TransportStats,
};

/// The idle timeout, the same as Chromium's. Browsers limit new handshakes, so a connection should
/// outlast a pause.
const IDLE: Duration = Duration::from_secs(30);
/// A Retry gives a guest a connection id without checking that it is free. If it is taken, the
/// guest's packets go to the other connection and it waits out [`IDLE`]. quinn's default ids have
/// only 24 random bits, which on a full host would do that to about one guest in 800.
const CONNECTION_ID_BYTES: usize = 8;
/// How often the addresses are looked at again, for new interfaces and new certificates.
const REFRESH: Duration = Duration::from_secs(5);
/// How many browsers are being told at once that the host is busy: in all, and at one address.
const MAX_REJECTING: (usize, u32) = (64, 16);
/// How long each rejection may take.
const REJECT_TIMEOUT: Duration = Duration::from_secs(3);

/// The settings of a host's [`WebTransport`].
#[derive(Clone, Debug, Default)]
pub struct WebTransportConfig {
    local: BindConfig,
    advertised: Option<String>,
}

impl WebTransportConfig {
    /// A free UDP port on every IPv4 interface, or on the first that `MUSTER_INTERFACES` permits.
    pub fn new() -> Self {
        Self::default()
    }

    bind_setters!();

    /// Tells browsers to dial this `host:port`, such as a forwarded port, and not the interfaces.
    #[must_use]
    pub fn advertise(mut self, host_and_port: impl Into<String>) -> Self {
        self.advertised = Some(host_and_port.into().trim().into());
        self
    }

    /// There is one socket, so of several permitted addresses it gets the first.
    fn local_address(&self, permitted: &InterfaceFilter) -> Result<SocketAddr, TransportError> {
        let ip = match self.local.addresses(permitted)?[0] {
            (ip, Some(_)) => ip,
            (_, None) => self.local.ip.unwrap_or(Ipv4Addr::UNSPECIFIED.into()),
        };
        Ok((ip, self.local.port).into())
    }
}

/// Lets browsers join a host. Combine it with the native transport to take both kinds of guest.
///
/// Its addresses carry the hashes of its certificates, so it needs no domain name. It runs one
/// thread.
pub struct WebTransport {
    config: WebTransportConfig,
    certificates: Arc<Certificates>,
    endpoint: Arc<Endpoint<Server>>,
    local: SocketAddr,
    permitted: InterfaceFilter,
    accepting: Option<JoinHandle<()>>,
    addresses: Vec<Address>,
    refresh_at: Time,
    /// Dropped last, so that the endpoint is gone when this waits for the port to be free.
    adapter: AsyncAdapter<Connection>,
}

impl WebTransport {
    /// Binds a UDP port and makes the certificates. Browsers are refused until it listens.
    pub fn bind(config: WebTransportConfig) -> Result<Self, TransportError> {
        if let Some(text) = &config.advertised {
            let (host, port) = text.rsplit_once(':').unwrap_or_default();
            let is_plain = |c: char| c.is_ascii_alphanumeric() || ".-".contains(c);
            let is_name = (1..=128).contains(&host.len()) && host.chars().all(is_plain);
            let in_brackets = host.strip_prefix('[').and_then(|it| it.strip_suffix(']'));
            let is_ipv6 = in_brackets.is_some_and(|it| it.parse::<Ipv6Addr>().is_ok());
            if !(is_name || is_ipv6) || port.parse::<std::num::NonZeroU16>().is_err() {
                let address = text.as_str().into();
                let cause = "it must be `host:port` or `[IPv6]:port`".into();
                return Err(TransportError::BadAddress { address, cause });
            }
        }
        let certificates = Certificates::new(SystemTime::now()).map_err(|error| {
            TransportError::Other(format!("cannot make a certificate: {error}"))
        })?;
        let (certificates, adapter) = (Arc::new(certificates), AsyncAdapter::new("muster-web")?);
        let permitted = InterfaceFilter::default();
        let wanted = config.local_address(&permitted)?;
        let explain = |error| bind_config::bind_error(wanted, &error);
        let endpoint = {
            let _context = adapter.executor.handle.enter();
            Arc::new(endpoint(wanted, certificates.clone()).map_err(explain)?)
        };
        let accepting = adapter.executor.handle.spawn(accept(
            endpoint.clone(),
            certificates.clone(),
            adapter.dispatcher.clone(),
        ));
        let mut transport = Self {
            config,
            certificates,
            local: endpoint.local_addr().map_err(explain)?,
            permitted,
            endpoint,
            accepting: Some(accepting),
            addresses: Vec::new(),
            refresh_at: Time::ZERO,
            adapter,
        };
        transport.refresh_addresses();
        Ok(transport)
    }

    fn refresh_addresses(&mut self) {
        let local = self.local;
        let authorities = if let Some(advertised) = &self.config.advertised {
            vec![advertised.clone()]
        } else if local.ip().is_unspecified() {
            let mut interfaces = self.permitted.interfaces().unwrap_or_default();
            interfaces.retain(|it| it.ip.is_ipv4() || local.is_ipv6());
            // These addresses are long, so loopback, which is last, is given only if it is alone.
            interfaces.truncate(interfaces.partition_point(|it| !it.ip.is_loopback()).max(1));
            let authority = |ip: IpAddr| SocketAddr::new(ip, local.port()).to_string();
            interfaces.iter().map(|it| authority(it.ip)).collect()
        } else {
            vec![local.to_string()]
        };
        let hashes = self.certificates.at(SystemTime::now()).hashes();
        let hashes = hashes.map(|hash| BASE64URL_NOPAD.encode(&hash)).join(".");
        let address = |authority| format!("{PREFIX}{authority}/{hashes}").into();
        self.addresses = authorities.iter().map(address).collect();
        self.refresh_at = self.now() + REFRESH;
    }
}

/// Call it inside the runtime.
fn endpoint(
    local: SocketAddr,
    certificates: Arc<Certificates>,
) -> std::io::Result<Endpoint<Server>> {
    let tls = crate::transport::crypto::server(certificates, wtransport::tls::WEBTRANSPORT_ALPN)
        .map_err(std::io::Error::other)?;
    // HTTP/3 needs a few streams to start. A guest gets no room to send more than that.
    let mut quic = quinn::TransportConfig::default();
    quic.max_concurrent_bidi_streams(2u8.into())
        .max_concurrent_uni_streams(8u8.into())
        .receive_window(u16::MAX.into())
        .max_idle_timeout(IDLE.try_into().ok())
        .datagram_receive_buffer_size(Some(async_adapter::RECEIVE_QUEUE))
        .datagram_send_buffer_size(async_adapter::SEND_QUEUE);
    let config = match local {
        // Whether such a socket takes IPv4 too is otherwise up to the system.
        SocketAddr::V6(local) if local.ip().is_unspecified() => {
            ServerConfig::builder().with_bind_address_v6(local, Ipv6DualStackConfig::Allow)
        }
        _ => ServerConfig::builder().with_bind_address(local),
    };
    let mut config = config.with_custom_tls_and_transport(tls, quic).build();
    config
        .quic_endpoint_config_mut()
        .cid_generator(|| Box::new(RandomConnectionIdGenerator::new(CONNECTION_ID_BYTES)));
    Endpoint::server(config)
}

async fn accept(
    endpoint: Arc<Endpoint<Server>>,
    certificates: Arc<Certificates>,
    dispatcher: Arc<Dispatcher<Connection>>,
) {
    let rejecting = Permits::new(MAX_REJECTING.0, MAX_REJECTING.1);
    loop {
        let incoming = endpoint.accept().await;
        if !incoming.remote_address_validated() {
            incoming.retry();
            continue;
        }
        let initiator = Initiator::at(incoming.remote_address().ip());
        let (dispatcher, certificates) = (dispatcher.clone(), certificates.clone());
        if !dispatcher.is_listening() {
            incoming.refuse();
        } else if let Some(permit) = dispatcher.permit(initiator) {
            let handshake = handshake(incoming, certificates);
            tokio::spawn(async move { dispatcher.accept(permit, handshake).await });
        } else if let Some(permit) = rejecting.take(initiator) {
            tokio::spawn(async move {
                let _room = permit;
                tokio::time::timeout(REJECT_TIMEOUT, reject_as_busy(incoming, certificates)).await
            });
        } else {
            incoming.refuse();
        }
    }
}

/// Signals that the host is busy with an empty stream, because a page cannot see why a handshake
/// failed.
async fn reject_as_busy(incoming: IncomingSession, certificates: Arc<Certificates>) -> Option<()> {
    let (quic, _) = open_session(incoming, &certificates).await?;
    drop(quic.open_uni().await.ok()?.await.ok()?);
    quic.closed().await;
    Some(())
}

async fn open_session(
    incoming: IncomingSession,
    certificates: &Certificates,
) -> Option<(Connection, [Hash; 2])> {
    let request = incoming.await.ok()?;
    let hashes = request.path().strip_prefix(PATH).and_then(parse_hashes);
    let rotation = certificates.at(SystemTime::now());
    let Some(hashes) = hashes.filter(|hashes| rotation.admits(hashes)) else {
        request.not_found().await;
        return None;
    };
    Some((request.accept().await.ok()?, hashes))
}

async fn handshake(
    incoming: IncomingSession,
    certificates: Arc<Certificates>,
) -> Option<Opened<Connection>> {
    let (quic, hashes) = open_session(incoming, &certificates).await?;
    let nonce: Nonce = random::bytes();
    // Dropping the stream ends it, without waiting for the guest to acknowledge it.
    let mut stream = quic.open_uni().await.ok()?.await.ok()?;
    stream.write_all(&nonce).await.ok()?;
    let remote = quic.remote_address();
    Some(Opened {
        address: SocketAddr::new(remote.ip().to_canonical(), remote.port()).into(),
        binding: binding(&hashes, &nonce),
        quic,
    })
}

impl AsyncConnection for Connection {
    fn send(&self, datagram: &[u8]) {
        let _ = self.send_datagram(datagram);
    }

    async fn receive(&self) -> Result<Bytes, CloseReason> {
        match self.receive_datagram().await {
            Ok(datagram) => Ok(datagram.payload()),
            Err(ConnectionError::TimedOut) => Err(CloseReason::TimedOut),
            Err(ConnectionError::ApplicationClosed(_) | ConnectionError::ConnectionClosed(_)) => {
                Err(CloseReason::ClosedByRemote)
            }
            Err(other) => Err(CloseReason::Other(other.to_string())),
        }
    }

    fn send_space(&self) -> usize {
        self.quic_connection().datagram_send_buffer_space()
    }

    fn close(&self) {
        self.close(0u8.into(), &[]);
    }

    fn stats(&self) -> TransportStats {
        let quinn::ConnectionStats { udp_tx, udp_rx, .. } = self.quic_connection().stats();
        TransportStats {
            bytes_sent: udp_tx.bytes,
            bytes_received: udp_rx.bytes,
            packets_sent: udp_tx.datagrams,
            packets_received: udp_rx.datagrams,
            dropped: 0,
        }
    }
}

impl Transport for WebTransport {
    adapter_methods!();

    fn addresses(&self) -> Vec<Address> {
        self.addresses.clone()
    }

    fn connect(
        &mut self,
        address: &Address,
        _: Option<Fingerprint>,
    ) -> Result<ConnectionId, TransportError> {
        Err(TransportError::Unsupported(address.clone()))
    }

    fn receive(&mut self, handle: &mut dyn FnMut(TransportEvent<'_>)) {
        if self.now() >= self.refresh_at {
            self.refresh_addresses();
        }
        self.adapter.receive(handle);
    }
}

impl Drop for WebTransport {
    fn drop(&mut self) {
        if let Some(accepting) = self.accepting.take() {
            let endpoint = self.endpoint.clone();
            self.adapter.finish(async move {
                // wtransport panics if its endpoint is closed under a task that accepts.
                accepting.abort();
                let _ = accepting.await;
                endpoint.close(0u8.into(), &[]);
                endpoint.wait_idle().await;
            });
        }
    }
}
