//! How datagrams travel: the [`Transport`] trait and the transports that come with Muster.

#[cfg(any(
    feature = "iroh",
    all(not(target_family = "wasm"), feature = "webtransport")
))]
mod async_adapter;
#[cfg(any(
    feature = "iroh",
    all(not(target_family = "wasm"), feature = "webtransport")
))]
mod backlog;
#[cfg(not(target_family = "wasm"))]
pub(crate) mod bind_config;
pub(crate) mod combined;
pub(crate) mod conditioner;
mod conditions;
#[cfg(any(not(target_family = "wasm"), feature = "iroh"))]
pub(crate) mod crypto;
mod event;
#[cfg(feature = "iroh")]
mod iroh;
#[cfg(any(not(target_family = "wasm"), feature = "iroh"))]
mod limiter;
#[cfg(not(target_family = "wasm"))]
pub(crate) mod quic;
#[cfg(all(
    not(target_family = "wasm"),
    any(feature = "directory", feature = "iroh")
))]
pub(crate) mod service_host;
mod traits;
#[cfg(feature = "webtransport")]
mod web;

pub use conditions::{Conditions, ConditionsError};
pub use event::TransportEvent;
#[cfg(feature = "iroh")]
pub use iroh::{Iroh, IrohConfig};
pub use muster_proto::{
    Address, ChannelBinding, CloseReason, ConnectionId, Date, Fingerprint, MAX_DATAGRAM, Time,
    TransportError,
};
#[cfg(not(target_family = "wasm"))]
pub use quic::{Quic, QuicConfig, TimeMeter};
pub use traits::{Transport, TransportStats};
#[cfg(feature = "webtransport")]
pub use web::WebTransport;
#[cfg(all(not(target_family = "wasm"), feature = "webtransport"))]
pub use web::WebTransportConfig;

pub use crate::platform::MaybeSend;
