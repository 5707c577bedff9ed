//! The settings of the transport that crosses routers, and the iroh endpoint that they describe.

use ::iroh::endpoint::{Builder, QuicTransportConfig, presets};
use ::iroh::{Endpoint, NetReportConfig, RelayConfig, RelayMode, RelayUrl};

use crate::transport::async_adapter::{RECEIVE_QUEUE, SEND_QUEUE, TIMEOUT};
#[cfg(not(target_family = "wasm"))]
use crate::{platform::interfaces::InterfaceFilter, transport::service_host};

/// The settings of an [`Iroh`](super::Iroh) transport.
#[derive(Clone, Debug)]
pub struct IrohConfig {
    relay: String,
    #[cfg(not(target_family = "wasm"))]
    authorities: Option<String>,
}

impl IrohConfig {
    /// Uses the `iroh-relay` server at this URL, which every player must name. Hole punching needs
    /// an `https://` relay with QUIC address discovery on UDP port 7842; any other only relays.
    pub fn new(relay: impl Into<String>) -> Self {
        Self {
            relay: relay.into(),
            #[cfg(not(target_family = "wasm"))]
            authorities: None,
        }
    }

    /// Trusts the certificate authorities in this PEM text for the relay, instead of the public ones.
    #[cfg(not(target_family = "wasm"))]
    #[must_use]
    pub fn trust(mut self, pem: impl Into<String>) -> Self {
        self.authorities = Some(pem.into());
        self
    }

    pub(super) fn relay_text(&self) -> &str {
        self.relay.trim()
    }

    pub(super) fn relay(&self) -> Result<RelayUrl, String> {
        let wrong = "its URL must start with https:// or http://, and name a host";
        let url: RelayUrl = self.relay_text().parse().map_err(|_| wrong)?;
        let host = url
            .host_str()
            .filter(|_| matches!(url.scheme(), "https" | "http"));
        #[cfg_attr(target_family = "wasm", expect(unused_variables))]
        let host = host.ok_or(wrong)?;
        #[cfg(not(target_family = "wasm"))]
        service_host::check_permitted(host)?;
        Ok(url)
    }

    /// An endpoint that talks to the relay and to players, and to nobody else: it has no address
    /// lookup, no port mapping, and no name servers but the system's. Call it inside the runtime.
    pub(super) fn endpoint(&self, relay: RelayUrl) -> Result<Builder, String> {
        let quic = QuicTransportConfig::builder()
            .max_concurrent_bidi_streams(0u8.into())
            .max_concurrent_uni_streams(0u8.into())
            .max_idle_timeout(TIMEOUT.try_into().ok())
            .datagram_receive_buffer_size(Some(RECEIVE_QUEUE))
            .datagram_send_buffer_size(SEND_QUEUE);
        let mut report = NetReportConfig::default();
        report.captive_portal_check = false;
        let mut relay = RelayConfig::from(relay);
        relay.quic = relay.quic.filter(|_| relay.url.scheme() == "https");

        let builder = Endpoint::builder(presets::Minimal)
            .relay_mode(RelayMode::Custom(relay.into()))
            // Another crate in the game may turn iroh's port mapping on, and it is then the default.
            .portmapper_config(::iroh::endpoint::PortmapperConfig::Disabled)
            .net_report_config(report)
            .transport_config(quic.build());
        #[cfg(not(target_family = "wasm"))]
        let builder = self.on_this_machine(builder)?;
        Ok(builder)
    }

    /// What a browser sees to by itself: name servers, authorities and sockets.
    #[cfg(not(target_family = "wasm"))]
    fn on_this_machine(&self, builder: Builder) -> Result<Builder, String> {
        let resolver = ::iroh::dns::DnsResolver::builder().with_system_defaults();
        let mut builder = builder.dns_resolver(resolver.disable_fallback().build());
        if let Some(pem) = &self.authorities {
            let roots = service_host::authorities(pem)?;
            builder = builder.ca_tls_config(::iroh::tls::CaTlsConfig::custom_roots(roots));
        }
        let permitted = InterfaceFilter::default();
        if permitted.is_confined()
            && let Some(interface) = permitted.interfaces()?.first()
        {
            let bound = builder.clear_ip_transports().bind_addr((interface.ip, 0));
            builder = bound.map_err(|error| error.to_string())?;
        }
        Ok(builder)
    }
}
