//! A live list of games, drawn from any number of sources.

use std::cmp::Reverse;

use super::{Discovery, DiscoveryError, Filter, Listing};
use crate::transport::Time;

/// A search for games, for a menu to show. Update it every frame and read its listings.
///
/// ```no_run
/// use muster::discovery::{Filter, Search};
///
/// let mut search = Search::lan(Filter::new().game("my-game").free_seats(1));
/// loop {
///     search.update()?;
///     for game in search.listings() {
///         println!("{}: {} of {}", game.name, game.players, game.max_players);
///     }
/// }
/// # Ok::<(), muster::discovery::DiscoveryError>(())
/// ```
pub struct Search {
    filter: Filter,
    /// Each source, with its listings as of the last merge.
    sources: Vec<(Box<dyn Discovery>, Vec<Listing>)>,
    listings: Vec<Listing>,
}

impl Search {
    /// A search with no source yet.
    pub fn new(filter: Filter) -> Self {
        Self {
            filter,
            sources: Vec::new(),
            listings: Vec::new(),
        }
    }

    /// A search of the local network.
    #[cfg(not(target_family = "wasm"))]
    pub fn lan(filter: Filter) -> Self {
        Self::new(filter).source(super::Lan::new())
    }

    /// Searches this source too. Of two listings of one game, the earlier source's is shown.
    #[must_use]
    pub fn source(mut self, mut source: impl Discovery) -> Self {
        source.search(Some(&self.filter));
        self.sources.push((Box::new(source), Vec::new()));
        self
    }

    /// Changes what is searched for.
    pub fn set_filter(&mut self, filter: Filter) {
        self.filter = filter;
        for (source, _) in &mut self.sources {
            source.search(Some(&self.filter));
        }
        self.merge();
    }

    /// Brings the listings up to date, and never blocks. After an error the search goes on.
    #[cfg(not(target_family = "wasm"))]
    pub fn update(&mut self) -> Result<(), DiscoveryError> {
        self.update_at(crate::platform::clock::now())
    }

    /// Like `update`, by a clock of the caller's: a simulated network's, or a browser's.
    pub fn update_at(&mut self, now: Time) -> Result<(), DiscoveryError> {
        let (mut problems, mut changed) = (Vec::new(), false);
        for (source, seen) in &mut self.sources {
            problems.extend(source.update(now).err());
            if source.listings() != seen {
                source.listings().clone_into(seen);
                changed = true;
            }
        }
        if changed {
            self.merge();
        }
        (problems.into_iter().reduce(DiscoveryError::and)).map_or(Ok(()), Err)
    }

    /// The games that pass the filter, each once. Those that can be joined come first, the fullest
    /// of them first. The order does not depend on round trips, so a menu stays still.
    pub fn listings(&self) -> &[Listing] {
        &self.listings
    }

    /// Whether every source has had time to find what there is.
    pub fn is_settled(&self) -> bool {
        self.sources.iter().all(|(source, _)| source.is_settled())
    }

    fn merge(&mut self) {
        self.listings.clear();
        let found = self.sources.iter().flat_map(|(_, seen)| seen);
        for listing in found.filter(|listing| self.filter.matches(listing)) {
            let is_same = |it: &&mut Listing| it.session == listing.session;
            match self.listings.iter_mut().find(is_same) {
                None => self.listings.push(listing.clone()),
                // The game has changed host, and a source still remembers the old one.
                Some(known) if listing.epoch > known.epoch => known.clone_from(listing),
                Some(known) if listing.fingerprint == known.fingerprint => {
                    add_routes(known, listing)
                }
                Some(_) => {}
            }
        }
        self.listings
            .sort_by_key(|it| (it.free_seats == 0, Reverse(it.players), it.session));
    }
}

fn add_routes(known: &mut Listing, other: &Listing) {
    for address in &other.addresses {
        if !known.addresses.contains(address) {
            known.addresses.push(address.clone());
        }
    }
    known.round_trip = known.round_trip.into_iter().chain(other.round_trip).min();
}

impl std::fmt::Debug for Search {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Search")
            .field("filter", &self.filter)
            .field("listings", &self.listings)
            .finish_non_exhaustive()
    }
}
