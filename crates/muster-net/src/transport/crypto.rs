//! The cryptography provider and the TLS settings that all transports share.

#[cfg(not(target_family = "wasm"))]
use std::sync::Arc;

#[cfg(not(target_family = "wasm"))]
use rustls::{
    crypto::CryptoProvider,
    server::{NoServerSessionStorage, ResolvesServerCert},
};

/// What Muster's own protocol is called in a TLS handshake.
pub const ALPN: &[u8] = b"muster/1";
/// The label under which TLS exports a connection's channel binding.
pub const BINDING_LABEL: &[u8] = b"EXPORTER-muster-binding";

#[cfg(not(target_family = "wasm"))]
#[allow(
    deprecated,
    reason = "ring builds anywhere, and lacks only post-quantum keys"
)]
pub fn provider() -> Arc<CryptoProvider> {
    let mut provider = rustls::crypto::ring::default_provider();
    // The cheapest cipher where there is hardware for it, and the one QUIC starts with anyway.
    let fastest = rustls::CipherSuite::TLS13_AES_128_GCM_SHA256;
    (provider.cipher_suites).sort_by_key(|suite| suite.suite() != fastest);
    Arc::new(provider)
}

/// A host's side of TLS 1.3. It asks for no certificate, and keeps nothing for resumption.
#[cfg(not(target_family = "wasm"))]
pub fn server(
    keys: Arc<dyn ResolvesServerCert>,
    alpn: &[u8],
) -> Result<rustls::ServerConfig, rustls::Error> {
    let mut server = rustls::ServerConfig::builder_with_provider(provider())
        .with_protocol_versions(&[&rustls::version::TLS13])?
        .with_no_client_auth()
        .with_cert_resolver(keys);
    server.alpn_protocols = vec![alpn.to_vec()];
    server.send_tls13_tickets = 0;
    server.session_storage = Arc::new(NoServerSessionStorage {});
    Ok(server)
}
