//! Accepts guests from browsers.

use std::collections::HashMap;
use std::io::ErrorKind;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use data_encoding::BASE64URL_NOPAD;
use wtransport::endpoint::IncomingSession;
use wtransport::endpoint::endpoint_side::Server;
use wtransport::error::ConnectionError;
use wtransport::{Connection, Endpoint, ServerConfig, quinn};

use super::certificates::Certificates;
use super::{Nonce, PATH, PREFIX, binding, parse_hashes};
use crate::interfaces::Permitted;
use crate::transport::bridge::{self, Bridge, Gateway, Opened, Wire, bridged_methods};
use crate::transport::{
    Address, CloseReason, ConnectionId, Fingerprint, Time, Transport, TransportError,
    TransportEvent, TransportStats,
};

/// More than a LAN party behind one router needs.
const MAX_PER_ADDRESS: usize = 256;
/// How often the addresses are looked at again, for new interfaces and new certificates.
const REFRESH: Duration = Duration::from_secs(5);

/// The settings of a host's [`WebTransport`].
#[derive(Clone, Debug, Default)]
pub struct WebTransportConfig {
    ip: Option<IpAddr>,
    port: u16,
    advertised: Option<String>,
}

impl WebTransportConfig {
    /// A free UDP port on every IPv4 interface, or on the first that `MUSTER_INTERFACES` permits.
    pub fn new() -> Self {
        Self::default()
    }

    /// Binds this address alone.
    #[must_use]
    pub fn ip(mut self, ip: impl Into<IpAddr>) -> Self {
        self.ip = Some(ip.into());
        self
    }

    /// Binds this UDP port, which cannot be the native transport's. 0 picks a free one.
    #[must_use]
    pub fn port(mut self, port: u16) -> Self {
        self.port = port;
        self
    }

    /// Tells browsers to dial this `host:port`, such as a forwarded port, and not the interfaces.
    #[must_use]
    pub fn advertise(mut self, host_and_port: impl Into<String>) -> Self {
        self.advertised = Some(host_and_port.into().trim().into());
        self
    }

    fn local_address(&self) -> Result<SocketAddr, String> {
        let mut ip = self.ip.unwrap_or(Ipv4Addr::UNSPECIFIED.into());
        let permitted = Permitted::from_env();
        if permitted.is_confined() {
            let mut interfaces = permitted.interfaces()?.into_iter();
            let owner = interfaces.find(|it| ip.is_unspecified() || it.owns(ip));
            let owner = owner.ok_or("it is on no interface that MUSTER_INTERFACES permits")?;
            ip = if ip.is_unspecified() { owner.ip } else { ip };
        }
        Ok((ip, self.port).into())
    }
}

/// Lets browsers join a host. Combine it with the native transport to take both kinds of guest.
///
/// Its addresses carry the hashes of its certificates, so it needs no domain name. It binds its port
/// when it first listens, and runs one thread.
pub struct WebTransport {
    config: WebTransportConfig,
    certificates: Arc<Certificates>,
    listener: Option<(Arc<Endpoint<Server>>, SocketAddr)>,
    addresses: Vec<Address>,
    refresh_at: Time,
    bridge: Bridge<Connection>,
}

impl WebTransport {
    /// Makes the certificates, and does not listen yet.
    pub fn new(config: WebTransportConfig) -> Result<Self, TransportError> {
        if let Some(text) = &config.advertised {
            let (host, port) = text.rsplit_once(':').unwrap_or_default();
            let is_plain = |c: char| c.is_ascii_alphanumeric() || ".-:[]".contains(c);
            let is_host = (1..=128).contains(&host.len()) && host.chars().all(is_plain);
            if !is_host || port.parse::<u16>().is_err() {
                let (address, cause) = (text.as_str().into(), "it must be `host:port`".into());
                return Err(TransportError::BadAddress { address, cause });
            }
        }
        let certificates = Certificates::new(SystemTime::now()).map_err(|error| {
            TransportError::Other(format!("cannot make a certificate: {error}"))
        })?;
        Ok(Self {
            config,
            certificates: Arc::new(certificates),
            listener: None,
            addresses: Vec::new(),
            refresh_at: Time::ZERO,
            bridge: Bridge::new("muster-web")?,
        })
    }

    fn bind(&self, local: SocketAddr) -> std::io::Result<(Arc<Endpoint<Server>>, SocketAddr)> {
        let provider = Arc::new(crate::crypto::provider());
        let mut tls = rustls::ServerConfig::builder_with_provider(provider)
            .with_protocol_versions(&[&rustls::version::TLS13])
            .map_err(std::io::Error::other)?
            .with_no_client_auth()
            .with_cert_resolver(self.certificates.clone());
        tls.alpn_protocols = vec![wtransport::tls::WEBTRANSPORT_ALPN.into()];
        // HTTP/3 needs a few streams to start. A guest gets no room to send more than that.
        let mut quic = quinn::TransportConfig::default();
        quic.max_concurrent_bidi_streams(2u8.into())
            .max_concurrent_uni_streams(8u8.into())
            .receive_window(u16::MAX.into())
            .max_idle_timeout(bridge::TIMEOUT.try_into().ok())
            .datagram_receive_buffer_size(Some(u16::MAX.into()))
            .datagram_send_buffer_size(bridge::SEND_QUEUE);
        let config = ServerConfig::builder().with_bind_address(local);
        let config = config.with_custom_tls_and_transport(tls, quic).build();
        let _context = self.bridge.handle.enter();
        let endpoint = Endpoint::server(config)?;
        let local = endpoint.local_addr()?;
        Ok((Arc::new(endpoint), local))
    }

    fn refresh_addresses(&mut self) {
        let Some((_, local)) = self.listener else {
            return;
        };
        let places = if let Some(advertised) = &self.config.advertised {
            vec![advertised.clone()]
        } else if local.ip().is_unspecified() {
            let mut interfaces = Permitted::from_env().interfaces().unwrap_or_default();
            interfaces.retain(|it| it.ip.is_ipv4() == local.is_ipv4());
            // These addresses are long, so loopback, which is last, is given only if it is alone.
            interfaces.truncate(interfaces.partition_point(|it| !it.ip.is_loopback()).max(1));
            let place = |ip| SocketAddr::new(ip, local.port()).to_string();
            interfaces.iter().map(|it| place(it.ip)).collect()
        } else {
            vec![local.to_string()]
        };
        let hashes = self.certificates.at(SystemTime::now()).hashes();
        let hashes = hashes.map(|hash| BASE64URL_NOPAD.encode(&hash)).join(".");
        let address = |place| format!("{PREFIX}{place}/{hashes}").into();
        self.addresses = places.iter().map(address).collect();
        self.refresh_at = self.bridge.now() + REFRESH;
    }
}

async fn accept(
    endpoint: Arc<Endpoint<Server>>,
    certificates: Arc<Certificates>,
    gateway: Arc<Gateway<Connection>>,
) {
    // Each connection holds a clone of its address's token.
    let mut tokens: HashMap<IpAddr, Arc<()>> = HashMap::new();
    loop {
        let incoming = endpoint.accept().await;
        if !incoming.remote_address_validated() {
            incoming.retry();
            continue;
        }
        tokens.retain(|_, token| Arc::strong_count(token) > 1);
        let token = tokens.entry(incoming.remote_address().ip()).or_default();
        let has_share = Arc::strong_count(token) <= MAX_PER_ADDRESS;
        let Some(room) = gateway.room().filter(|_| has_share) else {
            incoming.refuse();
            continue;
        };
        let (gateway, token) = (gateway.clone(), token.clone());
        let handshake = handshake(incoming, certificates.clone());
        tokio::spawn(async move {
            gateway.accept(room, handshake).await;
            drop(token);
        });
    }
}

async fn handshake(
    incoming: IncomingSession,
    certificates: Arc<Certificates>,
) -> Option<Opened<Connection>> {
    let request = incoming.await.ok()?;
    let hashes = request.path().strip_prefix(PATH).and_then(parse_hashes);
    let turn = certificates.at(SystemTime::now());
    let Some(hashes) = hashes.filter(|hashes| turn.admits(hashes)) else {
        request.not_found().await;
        return None;
    };
    let wire = request.accept().await.ok()?;
    let mut nonce = Nonce::default();
    bridge::random(&mut nonce);
    // Dropping the stream ends it, without waiting for the guest to acknowledge it.
    let mut stream = wire.open_uni().await.ok()?.await.ok()?;
    stream.write_all(&nonce).await.ok()?;
    Some(Opened {
        address: wire.remote_address().into(),
        binding: binding(&hashes, &nonce),
        wire,
    })
}

impl Wire for Connection {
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
    bridged_methods!();

    fn listen(&mut self) -> Result<(), TransportError> {
        if self.listener.is_some() {
            return Ok(());
        }
        let wanted = self.config.ip.unwrap_or(Ipv4Addr::UNSPECIFIED.into());
        let bad_address = |cause| TransportError::BadAddress {
            address: SocketAddr::new(wanted, self.config.port).into(),
            cause,
        };
        let local = self.config.local_address().map_err(bad_address)?;
        let (endpoint, local) = self.bind(local).map_err(|error| match error.kind() {
            ErrorKind::AddrInUse => TransportError::PortInUse(local.port()),
            _ => bad_address(error.to_string()),
        })?;
        let (certificates, gateway) = (self.certificates.clone(), self.bridge.gateway.clone());
        (self.bridge.handle).spawn(accept(endpoint.clone(), certificates, gateway));
        self.listener = Some((endpoint, local));
        self.refresh_addresses();
        Ok(())
    }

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
        if self.bridge.now() >= self.refresh_at {
            self.refresh_addresses();
        }
        self.bridge.receive(handle);
    }
}

impl Drop for WebTransport {
    fn drop(&mut self) {
        if let Some((endpoint, _)) = self.listener.take() {
            self.bridge.finish(async move {
                endpoint.close(0u8.into(), &[]);
                endpoint.wait_idle().await;
            });
        }
    }
}
