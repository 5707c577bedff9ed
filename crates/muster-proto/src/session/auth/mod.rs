//! The proofs that members give each other: of a key, of the password, and of a place in the session.

mod host_proof;
mod identity;
mod password;
mod seal;

pub(crate) use host_proof::{Attestation, HostProof, SessionSecret};
pub(crate) use identity::{Identity, Instance, Proof};
pub(crate) use password::{
    Challenge, DialerExchange, HostExchange, PasswordCheck, PasswordOffer, Verifier,
};
pub(crate) use seal::Sealed;
