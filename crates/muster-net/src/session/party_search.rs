//! Brings the machines of a party to one game by quick match, though each searches by itself.
//!
//! A game lists the tag of each party that is gathering in it. A machine looks for its tag first,
//! and goes on looking while it waits, so those that chose different games meet in the best of them.

use crate::discovery::{Filter, Listing};
use crate::{PartyTag, SessionId};

/// Where a game stands among those in which one party is gathering. The least is the best.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum MeetingPlace {
    /// Some of the party have seats in it, and look no further.
    Joined(SessionId),
    /// One of the party hosts it and keeps every seat for the rest, but would still move.
    Hosted(SessionId),
    /// Some of the party wait to be let in.
    Awaited(SessionId),
}

impl MeetingPlace {
    pub fn of(listing: &Listing, party: PartyTag) -> Self {
        match (
            listing.parties.contains(&party.seated()),
            listing.free_seats,
        ) {
            (true, 0) => Self::Hosted(listing.session),
            (true, _) => Self::Joined(listing.session),
            (false, _) => Self::Awaited(listing.session),
        }
    }
}

pub(super) struct PartySearch {
    pub tag: PartyTag,
    /// The game that this machine has last dialled or hosted.
    pub place: Option<MeetingPlace>,
}

impl PartySearch {
    /// What finds the party, among the games that are `wanted`.
    pub fn filter(&self, wanted: &Filter) -> Filter {
        let mut filter = wanted.clone().free_seats(0);
        filter.party = Some(self.tag);
        filter
    }

    /// The best game in which the party is gathering, if that is better than this machine's.
    pub fn better<'a>(
        &self,
        listings: impl Iterator<Item = &'a Listing>,
        wanted: &Filter,
    ) -> Option<&'a Listing> {
        let filter = self.filter(wanted);
        let best = listings
            .filter(|it| filter.matches(it))
            .min_by_key(|it| MeetingPlace::of(it, self.tag));
        best.filter(|it| {
            self.place
                .is_none_or(|own| MeetingPlace::of(it, self.tag) < own)
        })
    }
}
