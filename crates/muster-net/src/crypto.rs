//! The one choice of cryptography for every use of TLS.

use rustls::crypto::CryptoProvider;

#[allow(
    deprecated,
    reason = "ring builds anywhere, and lacks only post-quantum keys"
)]
pub fn provider() -> CryptoProvider {
    rustls::crypto::ring::default_provider()
}
