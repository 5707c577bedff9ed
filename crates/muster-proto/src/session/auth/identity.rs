//! A member's key and its random numbers, and the proof of that key for one connection.

use ed25519_dalek::{Signature, Signer, SigningKey};
use sha2::{Digest, Sha256};

use super::password::Verifier;
use super::seal::SealingKey;
use crate::base::connection::ChannelBinding;
use crate::base::keys::{ListingSigner, PlayerKey};
use crate::schema::Replicate;

const KEY_CONTEXT: &[u8] = b"muster key proof 1";

/// An Ed25519 signature.
#[derive(Replicate, Clone, Copy, Debug, Default)]
pub(crate) struct Proof {
    r: [u8; 32],
    s: [u8; 32],
}

impl Proof {
    pub(super) fn is_by(&self, key: PlayerKey, statement: &[u8]) -> bool {
        key.has_signed(statement, &Signature::from_components(self.r, self.s))
    }

    /// Whether the other end of the connection with this `binding` holds `key`.
    pub fn proves(&self, key: PlayerKey, binding: &ChannelBinding) -> bool {
        self.is_by(key, &statement(KEY_CONTEXT, binding, key))
    }
}

pub(super) fn statement(context: &[u8], binding: &ChannelBinding, player: PlayerKey) -> Vec<u8> {
    [context, &binding.0, &player.to_bytes()].concat()
}

/// Tells one run of a program from another with the same key.
#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Instance(u64);

/// Who this member is, and the numbers that it draws.
pub(crate) struct Identity {
    pub key: PlayerKey,
    pub instance: Instance,
    secret: SigningKey,
    /// The password of its session, which the host may have changed from the one that was `typed`.
    password: Option<Verifier>,
    typed: Option<Verifier>,
    seed: [u8; 32],
    draws: u64,
}

impl Identity {
    /// `seed` is random. It also gives the secret, if there is none.
    pub fn new(
        seed: [u8; 32],
        secret: Option<[u8; 32]>,
        password: Option<&str>,
        game: &str,
    ) -> Self {
        let secret = SigningKey::from_bytes(&secret.unwrap_or_else(|| expand(&seed, 0)));
        let password = password.map(|password| Verifier::new(password, game));
        let mut identity = Self {
            key: PlayerKey::of(&secret),
            instance: Instance::default(),
            secret,
            password,
            typed: password,
            seed,
            draws: 0,
        };
        identity.instance = Instance(identity.draw());
        identity
    }

    pub fn signer(&self) -> ListingSigner {
        ListingSigner(self.secret.clone())
    }

    /// A seed that is derived from the secret key, and does not reveal it.
    pub fn transport_seed(&self) -> [u8; 32] {
        self.derive(b"muster transport key 1")
    }

    pub fn sealing_key(&self) -> SealingKey {
        SealingKey(self.derive(b"muster sealing key 1"))
    }

    fn derive(&self, purpose: &[u8]) -> [u8; 32] {
        let hash = Sha256::new().chain_update(purpose);
        hash.chain_update(self.secret.as_bytes()).finalize().into()
    }

    /// A number that nobody else can predict.
    pub fn draw(&mut self) -> u64 {
        let bytes = self.draw_bytes();
        u64::from_le_bytes(std::array::from_fn(|index| bytes[index]))
    }

    pub(super) fn draw_bytes(&mut self) -> [u8; 32] {
        self.draws += 1;
        expand(&self.seed, self.draws)
    }

    pub fn verifier(&self) -> Option<Verifier> {
        self.password
    }

    pub fn set_verifier(&mut self, verifier: Option<Verifier>) {
        self.password = verifier;
    }

    /// Goes back to the password of its settings, for another session.
    pub fn reset_verifier(&mut self) {
        self.password = self.typed;
    }

    /// The proof of the key, for the connection with this `binding`.
    pub fn prove(&self, binding: &ChannelBinding) -> Proof {
        self.sign(&statement(KEY_CONTEXT, binding, self.key))
    }

    pub(super) fn sign(&self, statement: &[u8]) -> Proof {
        let signature = self.secret.sign(statement);
        Proof {
            r: *signature.r_bytes(),
            s: *signature.s_bytes(),
        }
    }
}

fn expand(seed: &[u8; 32], counter: u64) -> [u8; 32] {
    let hash = Sha256::new().chain_update(seed);
    hash.chain_update(counter.to_le_bytes()).finalize().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn proofs_hold_for_one_connection_and_one_key() {
        let ada = Identity::new([1; 32], None, None, "game");
        let eve = Identity::new([2; 32], None, None, "game");
        let (here, elsewhere) = (ChannelBinding([3; 32]), ChannelBinding([4; 32]));
        let proof = ada.prove(&here);

        assert!(proof.proves(ada.key, &here));
        assert!(!proof.proves(ada.key, &elsewhere));
        assert!(!proof.proves(eve.key, &here));
    }

    #[test]
    fn a_listings_signature_is_no_proof_of_the_key() {
        let (ada, binding) = (
            Identity::new([1; 32], None, None, "game"),
            ChannelBinding([3; 32]),
        );
        let signature = ada
            .signer()
            .sign(&statement(KEY_CONTEXT, &binding, ada.key));
        let (&[r, s], _) = signature.as_chunks() else {
            unreachable!()
        };
        assert_eq!(ada.signer().key(), ada.key);
        assert!(!Proof { r, s }.proves(ada.key, &binding));
    }
}
