//! Proves a password with SPAKE2, so that each end of a connection can test one guess and no more.
//!
//! ```text
//! dialer                                    host
//!   Hello, with its share              ->
//!                                      <-   Challenge: its share and its confirmation
//!   Hello, with its confirmation too   ->
//! ```
//!
//! A share says nothing of the password. A confirmation is a MAC under the key that the shares
//! give, which both ends agree on only if they have the same password and the same connection.

use std::fmt;

use chacha20::ChaCha20Rng;
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;
use spake2::rand_core::SeedableRng;
use spake2::{Ed25519Group, Password, Spake2};

use super::identity::{Identity, statement};
use crate::base::connection::ChannelBinding;
use crate::base::keys::PlayerKey;
use crate::schema::Replicate;

const ROUNDS: u32 = 20_000;
const DIALER: &[u8] = b"muster password caller 2";
const HOST: &[u8] = b"muster password host 2";

/// A stretched password, with which a host or its heir checks dialers.
///
/// It is as good as the password. So it is sent only to members that have a seat, and never saved.
#[derive(Replicate, Clone, Copy, Default)]
pub(crate) struct Verifier([u8; 32]);

impl Verifier {
    pub fn new(password: &str, game: &str) -> Self {
        let salt = format!("muster password 1 {game}");
        let (password, salt) = (password.as_bytes(), salt.as_bytes());
        Self(pbkdf2::pbkdf2_hmac_array::<Sha256, 32>(
            password, salt, ROUNDS,
        ))
    }
}

impl fmt::Debug for Verifier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Verifier(..)")
    }
}

/// One end's SPAKE2 message: a byte for its side, and a blinded point.
#[derive(Replicate, Clone, Copy, Debug, Default)]
struct SpakeMessage {
    side: u8,
    point: [u8; 32],
}

impl SpakeMessage {
    fn new(message: &[u8]) -> Self {
        Self {
            side: message[0],
            point: std::array::from_fn(|index| message[index + 1]),
        }
    }

    fn message(&self) -> Vec<u8> {
        [&[self.side], &self.point[..]].concat()
    }
}

/// Shows that one end has the shared key.
#[derive(Replicate, Clone, Copy, Debug, Default)]
struct Confirmation([u8; 32]);

/// The key that an exchange gives.
struct SharedKey(Hmac<Sha256>);

impl SharedKey {
    fn agree(own: Spake2<Ed25519Group>, theirs: &SpakeMessage) -> Option<Self> {
        let key = own.finish(&theirs.message()).ok()?;
        Hmac::new_from_slice(&key).ok().map(Self)
    }

    fn confirm(&self, end: &[u8]) -> Confirmation {
        let mac = self.0.clone().chain_update(end);
        Confirmation(mac.finalize().into_bytes().into())
    }

    fn is_confirmed(&self, end: &[u8], confirmation: &Confirmation) -> bool {
        let mac = self.0.clone().chain_update(end);
        mac.verify_slice(&confirmation.0).is_ok()
    }
}

/// The dialer's and the host's names in an exchange, which tie it to one connection and one key.
fn names(binding: &ChannelBinding, dialer: PlayerKey) -> [spake2::Identity; 2] {
    [DIALER, HOST].map(|end| spake2::Identity::new(&statement(end, binding, dialer)))
}

/// What the hellos of a dialer with a password carry.
#[derive(Replicate, Clone, Copy, Debug, Default)]
pub(crate) struct PasswordOffer {
    share: SpakeMessage,
    /// Whether the dialer takes a seat only from a host that has proved the password.
    pub is_mutual: bool,
    confirmation: Option<Confirmation>,
}

/// A host's answer to an offer: its own proof, and what the dialer needs for one.
#[derive(Replicate, Clone, Copy, Debug, Default)]
pub(crate) struct Challenge {
    share: SpakeMessage,
    confirmation: Confirmation,
}

/// How far the other end of a connection has come with the password.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum PasswordCheck {
    Pending,
    Proved,
    /// It has another password, or none. This is final for the connection.
    Wrong,
}

/// The dialer's end of the exchange on one connection.
pub(crate) struct DialerExchange {
    /// Spent on the first challenge, so that a false host has one guess.
    secret: Option<Spake2<Ed25519Group>>,
    pub offer: PasswordOffer,
}

impl DialerExchange {
    /// `None` if this member has no password.
    pub fn start(
        identity: &mut Identity,
        binding: &ChannelBinding,
        is_mutual: bool,
    ) -> Option<Self> {
        let password = Password::new(identity.verifier()?.0);
        let [dialer, host] = names(binding, identity.key);
        let random = ChaCha20Rng::from_seed(identity.draw_bytes());
        let (secret, message) = Spake2::start_a_with_rng(&password, &dialer, &host, random);
        Some(Self {
            secret: Some(secret),
            offer: PasswordOffer {
                share: SpakeMessage::new(&message),
                is_mutual,
                confirmation: None,
            },
        })
    }

    /// Checks the host's proof, and adds this end's to the offer if that holds.
    pub fn answer(&mut self, challenge: &Challenge) {
        if let Some(secret) = self.secret.take() {
            self.offer.confirmation = SharedKey::agree(secret, &challenge.share)
                .filter(|key| key.is_confirmed(HOST, &challenge.confirmation))
                .map(|key| key.confirm(DIALER));
        }
    }

    pub fn host_check(&self) -> PasswordCheck {
        match (&self.secret, self.offer.confirmation) {
            (Some(_), _) => PasswordCheck::Pending,
            (None, Some(_)) => PasswordCheck::Proved,
            (None, None) => PasswordCheck::Wrong,
        }
    }
}

/// The host's end of the exchange on one connection. It answers the first offer only, and judges
/// the first confirmation only.
pub(crate) struct HostExchange {
    /// Kept until the dialer is judged.
    key: Option<SharedKey>,
    is_proved: bool,
    pub challenge: Challenge,
}

impl HostExchange {
    pub fn start(
        verifier: &Verifier,
        binding: &ChannelBinding,
        dialer: PlayerKey,
        offer: &PasswordOffer,
        identity: &mut Identity,
    ) -> Self {
        let password = Password::new(verifier.0);
        let [dialer, host] = names(binding, dialer);
        let random = ChaCha20Rng::from_seed(identity.draw_bytes());
        let (secret, message) = Spake2::start_b_with_rng(&password, &dialer, &host, random);
        let key = SharedKey::agree(secret, &offer.share);
        Self {
            challenge: Challenge {
                share: SpakeMessage::new(&message),
                confirmation: key
                    .as_ref()
                    .map(|key| key.confirm(HOST))
                    .unwrap_or_default(),
            },
            key,
            is_proved: false,
        }
    }

    pub fn check(&mut self, offer: &PasswordOffer) -> PasswordCheck {
        if let Some(confirmation) = &offer.confirmation
            && let Some(key) = self.key.take()
        {
            self.is_proved = key.is_confirmed(DIALER, confirmation);
        }
        match (&self.key, self.is_proved) {
            (Some(_), _) => PasswordCheck::Pending,
            (None, true) => PasswordCheck::Proved,
            (None, false) => PasswordCheck::Wrong,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::PasswordCheck::{Pending, Proved, Wrong};
    use super::*;

    const HERE: ChannelBinding = ChannelBinding([3; 32]);

    fn member(seed: u8, password: &str) -> Identity {
        Identity::new([seed; 32], None, Some(password), "game")
    }

    fn dial(dialer: &mut Identity) -> DialerExchange {
        DialerExchange::start(dialer, &HERE, false).unwrap()
    }

    fn host(
        password: &str,
        binding: ChannelBinding,
        key: PlayerKey,
        to: &DialerExchange,
    ) -> HostExchange {
        let mut host = member(9, password);
        HostExchange::start(
            &host.verifier().unwrap(),
            &binding,
            key,
            &to.offer,
            &mut host,
        )
    }

    #[test]
    fn both_ends_are_proved_only_with_one_password_connection_and_key() {
        let mut ada = member(1, "swordfish");
        for (password, binding, key, outcome) in [
            ("swordfish", HERE, ada.key, (Proved, Proved)),
            ("guess", HERE, ada.key, (Wrong, Pending)),
            (
                "swordfish",
                ChannelBinding([4; 32]),
                ada.key,
                (Wrong, Pending),
            ),
            ("swordfish", HERE, PlayerKey::default(), (Wrong, Pending)),
        ] {
            let mut dialer = dial(&mut ada);
            let mut host = host(password, binding, key, &dialer);
            assert_eq!(
                (dialer.host_check(), host.check(&dialer.offer)),
                (Pending, Pending)
            );
            dialer.answer(&host.challenge);
            assert_eq!((dialer.host_check(), host.check(&dialer.offer)), outcome);
        }
    }

    #[test]
    fn a_host_has_one_guess_for_each_connection() {
        let mut ada = member(1, "swordfish");
        let mut dialer = dial(&mut ada);
        for guess in ["guess", "swordfish"] {
            dialer.answer(&host(guess, HERE, ada.key, &dialer).challenge);
            assert_eq!(dialer.host_check(), Wrong);
        }
    }

    #[test]
    fn a_caller_has_one_guess_and_cannot_send_the_hosts_proof_back() {
        let mut ada = member(1, "swordfish");
        let mut dialer = dial(&mut ada);
        let mut host = host("swordfish", HERE, ada.key, &dialer);
        let echo = PasswordOffer {
            confirmation: Some(host.challenge.confirmation),
            ..dialer.offer
        };
        assert_eq!(host.check(&echo), Wrong);
        dialer.answer(&host.challenge);
        assert_eq!(host.check(&dialer.offer), Wrong);
    }

    #[test]
    fn an_offer_does_not_follow_from_the_password_and_the_connection() {
        let mut ada = member(1, "swordfish");
        let [first, second] = [(); 2].map(|()| dial(&mut ada).offer.share.point);
        assert_ne!(first, second);
    }
}
