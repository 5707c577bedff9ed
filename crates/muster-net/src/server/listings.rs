//! Keeps a server's rooms announced, also while they sleep.

use super::ServerError;
use super::channel::Location;
use crate::discovery::{Discovery, DiscoveryError, Listing, ListingSigner};
use crate::transport::Time;

/// The server's sources of listings.
pub(super) struct Sources(Vec<Box<dyn Discovery>>);

impl Sources {
    pub fn new(mut sources: Vec<Box<dyn Discovery>>) -> Result<Self, ServerError> {
        if sources.iter_mut().any(|it| it.fork().is_none()) {
            let problem = "must be able to announce many games: implement Discovery::fork";
            return Err(ServerError::setting(
                "a server's source of listings",
                problem,
            ));
        }
        Ok(Self(sources))
    }

    pub fn want_unlisted(&self) -> bool {
        self.0.iter().any(|it| it.wants_unlisted())
    }

    pub fn for_a_room(&mut self) -> RoomListing {
        let sources = Self(self.0.iter_mut().filter_map(|it| it.fork()).collect());
        RoomListing {
            sources,
            listing: None,
        }
    }

    /// Gives one of the errors, if there are any.
    pub fn update(&mut self, now: Time) -> Option<DiscoveryError> {
        self.0
            .iter_mut()
            .filter_map(|it| it.update(now).err())
            .reduce(DiscoveryError::and)
    }
}

/// One room's listing in every source.
pub(super) struct RoomListing {
    pub sources: Sources,
    listing: Option<Listing>,
}

impl RoomListing {
    pub fn set_signer(&mut self, signer: &ListingSigner) {
        self.sources
            .0
            .iter_mut()
            .for_each(|it| it.set_keys(signer, &[]));
    }

    pub fn set(&mut self, listing: Option<Listing>) {
        self.listing = listing;
        self.show(true);
    }

    pub fn relocate(&mut self, location: &Location) {
        if let Some(listing) = &mut self.listing {
            (listing.addresses, listing.fingerprint) =
                (location.addresses.clone(), location.fingerprint);
            self.show(true);
        }
    }

    /// Announces the listing, or withdraws it and keeps it for later.
    pub fn show(&mut self, is_shown: bool) {
        for source in &mut self.sources.0 {
            let may_know = |it: &&Listing| is_shown && (!it.unlisted || source.hides_unlisted());
            let listing = self.listing.as_ref().filter(may_know);
            source.announce(listing);
        }
    }
}
