//! The transport for routers, firewalls and browsers: iroh's hole punching, or else its relay.

mod config;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::time::Duration;

use ::iroh::endpoint::{Connection, ConnectionError, IncomingAddr};
use ::iroh::{Endpoint, EndpointAddr, EndpointId, RelayUrl, SecretKey, Watcher};
use bytes::Bytes;
pub use config::IrohConfig;
use tokio::sync::SetOnce;

use super::async_adapter::{
    self, AsyncAdapter, AsyncConnection, Dispatcher, Opened, adapter_methods,
};
use super::limiter::Initiator;
use super::{
    Address, ChannelBinding, CloseReason, ConnectionId, Fingerprint, Transport, TransportError,
    TransportEvent, TransportStats,
};
use crate::platform::{random, tasks};
use crate::transport::crypto::{ALPN, BINDING_LABEL};

const PREFIX: &str = "iroh://";
/// After this long, a dial reports a relay that is not connected as unreachable. iroh probes the
/// network for up to 5 s before it connects to one.
const RELAY_TIMEOUT: Duration = Duration::from_secs(8);
/// A session dials all of a host's addresses at once, and keeps the first to answer. A browser never
/// leaves the relay, so there a direct transport is given this long to win.
const HEAD_START: Duration = Duration::from_millis(500);

/// An endpoint once it has started, or why it could not. Only a browser has to wait for that.
type Starting = Arc<SetOnce<Result<Endpoint, String>>>;

/// Reaches members who are behind routers or on networks that block UDP, with no port forwarding.
///
/// A connection starts through the relay, and moves to a direct path if one can be opened. The
/// relay sees only ciphertext. An address is `iroh://KEY@RELAY`, so it authenticates its owner.
/// Each `Iroh` runs one thread. In a browser it has none, uses the relay alone, and can host.
pub struct Iroh {
    endpoint: Starting,
    id: EndpointId,
    config: IrohConfig,
    relay: RelayUrl,
    adapter: AsyncAdapter<Connection>,
}

impl Iroh {
    /// Binds a free UDP port, except in a browser, and starts to reach the relay without waiting.
    pub fn bind(config: IrohConfig) -> Result<Self, TransportError> {
        Self::bind_as(config, &random::bytes())
    }

    fn bind_as(config: IrohConfig, seed: &[u8; 32]) -> Result<Self, TransportError> {
        let url = config.relay_text().to_owned();
        let fail = |cause| TransportError::Other(format!("cannot use the relay {url:?}: {cause}"));
        let (relay, key) = (config.relay().map_err(fail)?, SecretKey::from_bytes(seed));
        if address_of(key.public(), &relay).as_str().len() > Address::MAX_LEN {
            return Err(fail("its URL is too long to go in a listing".into()));
        }
        let iroh = Self {
            endpoint: Starting::default(),
            id: key.public(),
            config: config.clone(),
            relay: relay.clone(),
            adapter: AsyncAdapter::new("muster-iroh")?,
        };
        let (slot, dispatcher) = (
            Arc::downgrade(&iroh.endpoint),
            iroh.adapter.dispatcher.clone(),
        );
        iroh.adapter
            .executor
            .run(async_adapter::TIMEOUT, async move {
                // In a browser `set_key` has often replaced the transport by now.
                let Some(slot) = slot.upgrade() else { return };
                let endpoint = start(&config, relay.clone(), key).await;
                if let Ok(endpoint) = &endpoint {
                    tasks::spawn(accept(endpoint.clone(), relay, dispatcher));
                }
                let _ = slot.set(endpoint);
            });
        match iroh.endpoint.get() {
            Some(Err(cause)) => Err(fail(cause.clone())),
            None if !cfg!(target_family = "wasm") => Err(fail("iroh did not start".into())),
            _ => Ok(iroh),
        }
    }

    /// A listing is untrusted, so the relay that it names must be the configured one.
    fn parse(&self, text: &str) -> Result<EndpointId, String> {
        let (id, relay) = text.split_once('@').ok_or("it names no relay")?;
        if relay.parse::<RelayUrl>().ok().as_ref() != Some(&self.relay) {
            return Err(format!("its relay is not this game's, {}", self.relay));
        }
        id.parse().map_err(|_| "its key is damaged".into())
    }
}

async fn start(config: &IrohConfig, relay: RelayUrl, key: SecretKey) -> Result<Endpoint, String> {
    let builder = config
        .endpoint(relay)?
        .alpns(vec![ALPN.into()])
        .secret_key(key);
    builder.bind().await.map_err(|error| format!("{error:#}"))
}

fn address_of(id: EndpointId, relay: &RelayUrl) -> Address {
    format!("{PREFIX}{id}@{relay}").into()
}

fn opened(quic: Connection, relay: &RelayUrl) -> Option<Opened<Connection>> {
    let mut binding = ChannelBinding([0; 32]);
    (quic.export_keying_material(&mut binding.0, BINDING_LABEL, &[])).ok()?;
    Some(Opened {
        address: address_of(quic.remote_id(), relay),
        binding,
        quic,
    })
}

async fn accept(endpoint: Endpoint, relay: RelayUrl, dispatcher: Arc<Dispatcher<Connection>>) {
    while let Some(incoming) = endpoint.accept().await {
        let initiator = match incoming.remote_addr() {
            IncomingAddr::Relay { endpoint_id, .. } => Initiator::Key(*endpoint_id.as_bytes()),
            IncomingAddr::Ip(from) if incoming.remote_addr_validated() => Initiator::at(from.ip()),
            _ => Initiator::Unvalidated,
        };
        let is_listening = dispatcher.is_listening();
        let Some(permit) = is_listening.then(|| dispatcher.permit(initiator)).flatten() else {
            // Retry only when over the limit: iroh dials on several paths, and a Retry is valid on
            // one.
            match (is_listening, initiator) {
                // A refusal would be reported as `Busy`, as if this were a full host.
                (false, _) => incoming.ignore(),
                (true, Initiator::Unvalidated) => drop(incoming.retry()),
                (true, _) => incoming.refuse(),
            }
            continue;
        };
        let (dispatcher, relay) = (dispatcher.clone(), relay.clone());
        let handshake = async move { opened(incoming.await.ok()?, &relay) };
        tasks::spawn(async move { dispatcher.accept(permit, handshake).await });
    }
}

fn reason(error: &ConnectionError) -> CloseReason {
    match error {
        // A reset says that the remote end has forgotten the connection, as after a long pause.
        ConnectionError::TimedOut | ConnectionError::Reset => CloseReason::TimedOut,
        ConnectionError::ConnectionClosed(close)
            if close.error_code == ::iroh::endpoint::TransportErrorCode::CONNECTION_REFUSED =>
        {
            CloseReason::Busy
        }
        ConnectionError::ApplicationClosed(_) | ConnectionError::ConnectionClosed(_) => {
            CloseReason::ClosedByRemote
        }
        other => CloseReason::Other(other.to_string()),
    }
}

async fn dial(
    endpoint: Starting,
    id: EndpointId,
    relay: RelayUrl,
) -> Result<Opened<Connection>, CloseReason> {
    use ::iroh::endpoint::ConnectingError;

    if cfg!(target_family = "wasm") {
        tasks::sleep(HEAD_START).await;
    }
    let endpoint = endpoint.wait().await.clone().map_err(CloseReason::Other)?;
    let remote = EndpointAddr::new(id).with_relay_url(relay.clone());
    let connecting = endpoint.connect_with_opts(remote, ALPN, Default::default());
    let connecting = connecting.await;
    let connecting = connecting.map_err(|error| CloseReason::Other(format!("{error:#}")))?;
    // A path that iroh already knows needs no relay, so the dial does not wait for that.
    let mut connecting = std::pin::pin!(connecting);
    let has_relay = || {
        let relays = endpoint.home_relay_status().get();
        relays.iter().any(|it| it.is_connected())
    };
    let outcome = match tasks::timeout(RELAY_TIMEOUT, &mut connecting).await {
        Ok(outcome) => outcome,
        Err(_) if has_relay() => connecting.await,
        Err(_) => {
            let cause = format!("the relay {relay} cannot be reached, or is not trusted");
            return Err(CloseReason::Other(cause));
        }
    };
    let quic = outcome.map_err(|error| match &error {
        ConnectingError::ConnectionError { source, .. } => reason(source),
        other => CloseReason::Other(format!("{other:#}")),
    })?;
    opened(quic, &relay).ok_or_else(|| CloseReason::Other("TLS gave no channel binding".into()))
}

impl AsyncConnection for Connection {
    fn send(&self, datagram: &[u8]) {
        let _ = self.send_datagram(Bytes::copy_from_slice(datagram));
    }

    async fn receive(&self) -> Result<Bytes, CloseReason> {
        self.read_datagram().await.map_err(|error| reason(&error))
    }

    fn send_space(&self) -> usize {
        self.datagram_send_buffer_space()
    }

    fn close(&self) {
        self.close(0u8.into(), &[]);
    }

    fn stats(&self) -> TransportStats {
        let stats = self.stats();
        TransportStats {
            bytes_sent: stats.udp_tx.bytes,
            bytes_received: stats.udp_rx.bytes,
            packets_sent: stats.udp_tx.datagrams,
            packets_received: stats.udp_rx.datagrams,
            dropped: 0,
        }
    }
}

impl Transport for Iroh {
    adapter_methods!();

    #[cfg(target_family = "wasm")]
    fn now(&self) -> super::Time {
        crate::platform::clock::now()
    }

    #[cfg(target_family = "wasm")]
    fn random(&mut self, bytes: &mut [u8]) {
        random::fill(bytes);
    }

    fn set_key(&mut self, seed: &[u8; 32]) -> Result<(), TransportError> {
        // An endpoint keeps its key for life.
        *self = Self::bind_as(self.config.clone(), seed)?;
        Ok(())
    }

    fn addresses(&self) -> Vec<Address> {
        vec![address_of(self.id, &self.relay)]
    }

    fn connect(
        &mut self,
        address: &Address,
        _: Option<Fingerprint>,
    ) -> Result<ConnectionId, TransportError> {
        let text = address.as_str().strip_prefix(PREFIX);
        let text = text.ok_or_else(|| TransportError::Unsupported(address.clone()))?;
        let id = self.parse(text).map_err(|cause| {
            let address = address.clone();
            TransportError::BadAddress { address, cause }
        })?;
        (self.adapter).dial(dial(self.endpoint.clone(), id, self.relay.clone()))
    }

    fn receive(&mut self, handle: &mut dyn FnMut(TransportEvent<'_>)) {
        self.adapter.receive(handle);
    }
}

impl Drop for Iroh {
    fn drop(&mut self) {
        if self.endpoint.initialized() || Arc::strong_count(&self.endpoint) > 1 {
            let endpoint = self.endpoint.clone();
            self.adapter.finish(async move {
                if let Ok(endpoint) = endpoint.wait().await {
                    endpoint.close().await;
                }
            });
        }
    }
}
