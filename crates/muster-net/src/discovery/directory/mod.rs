//! A directory on the internet, as a source of listings.

mod client;
mod convert;
mod http;
mod publisher;

use std::fmt;
use std::sync::Arc;

use crate::discovery::{Discovery, DiscoveryError, Filter, Listing};
use crate::transport::Time;
use client::DirectoryClient;
use http::Server;
use publisher::Publisher;

/// A `muster directory` service, in which a host lists its game and players find it.
///
/// Requests run beside the game's loop, and a game that is running does not depend on them.
///
/// ```no_run
/// use muster::discovery::{Directory, Filter, Search};
///
/// let directory = Directory::new("https://games.example.com")?;
/// let search = Search::new(Filter::new().game("my-game")).source(directory);
/// # Ok::<(), muster::discovery::DiscoveryError>(())
/// ```
pub struct Directory {
    server: Arc<Server>,
    client: DirectoryClient,
    publisher: Publisher,
    /// The threads that its forks share, in the order in which they are next given out.
    #[cfg(not(target_family = "wasm"))]
    lanes: std::collections::VecDeque<http::HttpWorker>,
}

impl Directory {
    /// The directory at this `https://` or `http://` URL. Nothing is sent until it is used.
    pub fn new(url: &str) -> Result<Self, DiscoveryError> {
        let server = Server::new(url).map_err(|cause| {
            DiscoveryError::new(format!("cannot use the directory {url:?}: {cause}"))
        })?;
        let directory = Self {
            server: Arc::new(server),
            client: DirectoryClient::default(),
            publisher: Publisher::default(),
            #[cfg(not(target_family = "wasm"))]
            lanes: Default::default(),
        };
        Ok(directory.max_listings(200))
    }

    /// Trusts the certificate authorities in this PEM text, instead of the public ones.
    #[cfg(not(target_family = "wasm"))]
    pub fn trust(mut self, pem: &str) -> Result<Self, DiscoveryError> {
        self.server = Arc::new(self.server.trusting(pem).map_err(DiscoveryError::new)?);
        Ok(self)
    }

    /// Keeps a hosted game out of searches and quick match, here and on the local network. Its
    /// [`JoinCode`](crate::discovery::JoinCode) still finds it.
    #[must_use]
    pub fn unlisted(mut self, on: bool) -> Self {
        self.publisher.unlisted = on;
        self
    }

    /// The most listings that a search fetches, the fullest games first. 200 by default.
    #[must_use]
    pub fn max_listings(mut self, listings: usize) -> Self {
        self.client.max_listings = listings.max(1);
        self
    }
}

impl Discovery for Directory {
    fn search(&mut self, filter: Option<&Filter>) {
        self.client.search(filter);
    }

    fn search_for_seats(&mut self, filter: &Filter, max_players: u16) {
        self.client.search_for_seats(filter, max_players);
    }

    fn set_keys(&mut self, signer: &crate::discovery::ListingSigner, heirs: &[crate::PlayerKey]) {
        self.publisher.set_keys(signer, heirs);
    }

    fn is_directory(&self) -> bool {
        true
    }

    fn hides_unlisted(&self) -> bool {
        true
    }

    fn wants_unlisted(&self) -> bool {
        self.publisher.unlisted
    }

    fn announce(&mut self, listing: Option<&Listing>) {
        self.publisher.announce(listing);
    }

    #[cfg(not(target_family = "wasm"))]
    fn fork(&mut self) -> Option<Box<dyn Discovery>> {
        let reused = (self.lanes.len() == http::LANES).then(|| self.lanes.pop_front());
        let lane = self
            .lanes
            .push_back_mut(reused.flatten().unwrap_or_default());
        let mut client = DirectoryClient::default();
        client.max_listings = self.client.max_listings;
        Some(Box::new(Self {
            server: self.server.clone(),
            client,
            publisher: self.publisher.fork(lane.share()),
            lanes: Default::default(),
        }))
    }

    fn update(&mut self, now: Time) -> Result<(), DiscoveryError> {
        let outcome = self.client.update(&self.server, now);
        let outcome = self.publisher.update(&self.server, now).and(outcome);
        outcome.map_err(|cause| {
            DiscoveryError::new(format!("the directory {} {cause}", self.server.url))
        })
    }

    fn listings(&self) -> &[Listing] {
        self.client.listings()
    }

    fn is_settled(&self) -> bool {
        self.client.is_settled()
    }
}

/// Withdraws a listing, and outside a browser waits up to half a second for that. If that fails, the listing lapses.
impl Drop for Directory {
    fn drop(&mut self) {
        self.publisher.finish(&self.server);
    }
}

impl fmt::Debug for Directory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Directory({})", self.server.url)
    }
}
