//! Encrypts what a member stores for itself in a file that others may get hold of.

use chacha20poly1305::aead::{Aead, KeyInit};
use chacha20poly1305::{XChaCha20Poly1305, XNonce};
use sha2::{Digest, Sha256};

use crate::schema::Replicate;

/// Bytes that only the member who sealed them can read.
#[derive(Replicate, Clone, Debug, Default)]
pub(crate) struct Sealed {
    nonce: [u8; 24],
    #[net(max_len = 65536)]
    ciphertext: Vec<u8>,
}

/// Derived from a member's secret key.
pub(crate) struct SealingKey(pub(super) [u8; 32]);

impl SealingKey {
    fn cipher(&self) -> XChaCha20Poly1305 {
        XChaCha20Poly1305::new(&self.0.into())
    }

    pub fn seal(&self, plain: &[u8]) -> Sealed {
        // The nonce follows from the key and the text, so no two texts share one.
        let hash = Sha256::new().chain_update(self.0).chain_update(plain);
        let hash = hash.finalize();
        let nonce = std::array::from_fn(|index| hash[index]);
        let ciphertext = self.cipher().encrypt(&XNonce::from(nonce), plain);
        Sealed {
            nonce,
            ciphertext: ciphertext.unwrap_or_default(),
        }
    }

    /// `None` if another key sealed it.
    pub fn open(&self, sealed: &Sealed) -> Option<Vec<u8>> {
        let nonce = XNonce::from(sealed.nonce);
        self.cipher().decrypt(&nonce, &*sealed.ciphertext).ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_key_that_sealed_a_text_reads_it() {
        let (ada, eve, text) = (SealingKey([1; 32]), SealingKey([2; 32]), b"10.0.0.7:7777");
        let sealed = ada.seal(text);
        assert!(!sealed.ciphertext.windows(4).any(|it| it == b"10.0"));
        assert_eq!(ada.open(&sealed).unwrap(), text);
        assert_eq!(eve.open(&sealed), None);
        assert_ne!(ada.seal(b"10.0.0.8:7777").nonce, sealed.nonce);
    }
}
