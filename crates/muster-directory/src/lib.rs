//! A directory of Muster games: an HTTP service in which hosts list games and players find them.
//!
//! `muster directory` runs it. To run it inside a program of your own:
//!
//! ```
//! use muster_directory::{Config, Server};
//!
//! let server = Server::start(Config::new().listen(([127, 0, 0, 1], 0)))?;
//! println!("http://{}", server.address());
//! # Ok::<(), muster_directory::Error>(())
//! ```
//!
//! A request passes through `http` (limits and routes) to `service` (the rules), which keeps
//! everything in a `store`. Nothing here dials an address other than the store's.

mod config;
mod http;
mod metrics;
mod proxy;
mod refusal;
mod server;
mod service;
mod store;

pub use config::{Config, StoreLocation};
pub use proxy::{ProxyAddress, ProxyAddressError};
pub use server::Server;

/// Why a directory could not start.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The address could not be bound.
    #[error("cannot listen on {address}: {cause}")]
    #[non_exhaustive]
    Listen {
        /// The address.
        address: std::net::SocketAddr,
        /// What the system said.
        cause: std::io::Error,
    },
    /// The store's location is wrong. The text says how, and never holds a password.
    #[error("the store must be `memory` or `redis://[[USER]:PASSWORD@]HOST[:PORT][/DB]`: {0}")]
    #[non_exhaustive]
    Store(String),
    /// The system refused threads or signal handlers.
    #[error("cannot start the directory: {0}")]
    #[non_exhaustive]
    System(std::io::Error),
}
