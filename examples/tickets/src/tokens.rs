//! The tickets: PASETO tokens, which a game's account service signs and its servers check.

use std::time::Duration;

use muster::PlayerKey;
use pasetors::claims::{Claims, ClaimsValidationRules};
use pasetors::errors::Error;
use pasetors::keys::{AsymmetricKeyPair, AsymmetricPublicKey, Generate};
use pasetors::token::UntrustedToken;
use pasetors::version4::V4;
use pasetors::{Public, public};

pub type ServiceKey = AsymmetricPublicKey<V4>;

/// Stands in for a web service at which players sign in.
pub struct AccountService(AsymmetricKeyPair<V4>);

impl AccountService {
    pub fn new() -> Result<Self, Error> {
        AsymmetricKeyPair::generate().map(Self)
    }

    /// All that a server needs in order to check tickets.
    pub fn key(&self) -> ServiceKey {
        self.0.public.clone()
    }

    /// A ticket that is good only with the `holder`'s key, so a host that is shown it cannot use it.
    pub fn issue(&self, account: &str, holder: PlayerKey, life: Duration) -> Result<String, Error> {
        let mut claims = Claims::new_expires_in(&life)?;
        claims.subject(account)?;
        public::sign(&self.0.secret, &claims, None, Some(&holder.to_bytes()))
    }
}

/// The account that a ticket is for, if the service signed it for `holder` and it has not expired.
pub fn account_of(ticket: &[u8], holder: PlayerKey, service: &ServiceKey) -> Option<String> {
    let token = UntrustedToken::<Public, V4>::try_from(str::from_utf8(ticket).ok()?).ok()?;
    let rules = ClaimsValidationRules::new();
    let token = public::verify(service, &token, &rules, None, Some(&holder.to_bytes())).ok()?;
    Some(token.payload_claims()?.get_claim("sub")?.as_str()?.into())
}
