//! Why a transport could not start, and why a connection ended.

use super::connection::Address;
use super::permission::Permission;

/// A transport could not bind, listen or start to dial.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum TransportError {
    /// Another program holds the port.
    #[error("port {0} is in use: stop the program that holds it, or choose another port")]
    PortInUse(u16),
    /// The address belongs to another kind of transport.
    #[error("no transport of this game can dial `{0}`")]
    Unsupported(Address),
    /// The address is of this transport's kind, but is wrong or out of reach.
    #[error("cannot use the address `{address}`: {cause}")]
    BadAddress {
        /// The address.
        address: Address,
        /// What is wrong with it.
        cause: String,
    },
    /// The transport only dials, as in a browser.
    #[error("this transport can join games but cannot host them")]
    CannotListen,
    /// Anything else. The text names the cause.
    #[error("{0}")]
    Other(String),
}

/// Why a connection ended, or never opened.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum CloseReason {
    /// The remote end closed it.
    #[error("the other end closed the connection")]
    ClosedByRemote,
    /// The remote end never answered, or fell silent.
    #[error("no answer: check the address, and that no firewall blocks it")]
    TimedOut,
    /// The remote end does not listen.
    #[error("the other end is not accepting connections")]
    Refused,
    /// The remote end is at a limit on connections or handshakes, so a later attempt may work.
    #[error("the other end has too many callers: try again shortly")]
    Busy,
    /// The name in the address has no IP address. The text names it.
    #[error("the name `{0}` does not resolve: check its spelling")]
    Unresolved(String),
    /// The remote end is not who was expected.
    #[error("the host's fingerprint is not the one expected: get a new invite or listing")]
    WrongFingerprint,
    /// The player has not given a permission that the connection needs.
    #[error(transparent)]
    NotPermitted(Permission),
    /// Anything else. The text names the cause.
    #[error("{0}")]
    Other(String),
}
