//! The games that a search has found, as a resource.

use bevy_ecs::prelude::*;
use bevy_time::{Real, Time};
use muster::discovery::Listing;

use crate::link::Link;

/// What [`Muster::browse`](crate::Muster::browse) has found. It counts as changed when the list does.
#[derive(Resource, Debug, Default, PartialEq)]
pub struct Games {
    listings: Vec<Listing>,
    settled: bool,
    problem: Option<String>,
}

impl Games {
    /// The games, those that can be joined first.
    pub fn listings(&self) -> &[Listing] {
        &self.listings
    }

    /// Whether the search has had time to find what there is.
    pub fn is_settled(&self) -> bool {
        self.settled
    }

    /// The last fault of a source of listings during this search, which goes on.
    pub fn problem(&self) -> Option<&str> {
        self.problem.as_deref()
    }
}

pub(crate) fn search(mut link: NonSendMut<Link>, mut games: ResMut<Games>, time: Res<Time<Real>>) {
    let Some(search) = &mut link.search else {
        games.set_if_neq(Games::default());
        return;
    };
    if let Err(error) = search.update_at(muster::transport::Time::at(time.elapsed())) {
        let mut problem = games.reborrow().map_unchanged(|games| &mut games.problem);
        problem.set_if_neq(Some(error.to_string()));
    }
    if games.listings != search.listings() || games.settled != search.is_settled() {
        search.listings().clone_into(&mut games.listings);
        games.settled = search.is_settled();
    }
}
