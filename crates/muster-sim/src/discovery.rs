//! Finding games on a simulated network.

use std::time::Duration;

use muster::SessionId;
use muster::discovery::{Discovery, DiscoveryError, Filter, JoinCode, Listing};
use muster::transport::Time;

use crate::fabric::{Announcement, Process, Shared};

/// How long a new listing takes to be seen, so that hosts that start together miss each other.
const SPREAD: Duration = Duration::from_millis(100);
/// How long a listing outlasts a process that has stopped.
const LIFETIME: Duration = Duration::from_secs(3);
const SETTLING: Duration = Duration::from_millis(400);

/// A source of the listings of every machine within reach, made by
/// [`Machine::discovery`](crate::Machine::discovery).
pub struct SimDiscovery {
    fabric: Shared,
    process: Process,
    announced: Option<SessionId>,
    searching_since: Option<Duration>,
    /// The one unlisted game that the search may find.
    code: Option<JoinCode>,
    is_settled: bool,
    listings: Vec<Listing>,
}

impl SimDiscovery {
    pub(crate) fn new(fabric: Shared, process: Process) -> Self {
        Self {
            fabric,
            process,
            announced: None,
            searching_since: None,
            code: None,
            is_settled: false,
            listings: Vec::new(),
        }
    }
}

impl Discovery for SimDiscovery {
    fn search(&mut self, filter: Option<&Filter>) {
        let code = filter.and_then(|filter| filter.code);
        if std::mem::replace(&mut self.code, code) != code && code.is_some() {
            (self.searching_since, self.is_settled) = (None, false);
        }
        if filter.is_some() {
            self.searching_since.get_or_insert(self.fabric.lock().now);
        } else {
            (self.searching_since, self.is_settled) = (None, false);
            self.listings.clear();
        }
    }

    fn hides_unlisted(&self) -> bool {
        true
    }

    fn announce(&mut self, listing: Option<&Listing>) {
        let mut fabric = self.fabric.lock();
        let now = fabric.now;
        if let Some(node) = fabric.node_of(self.process) {
            let old = std::mem::replace(&mut self.announced, listing.map(|it| it.session));
            let old = old.and_then(|session| node.announcements.remove(&session));
            let announcement = listing.map(|listing| Announcement {
                listing: listing.clone(),
                first_at: old.map_or(now, |old| old.first_at),
                renewed_at: now,
            });
            node.announcements.extend(self.announced.zip(announcement));
        }
    }

    fn fork(&mut self) -> Option<Box<dyn Discovery>> {
        Some(Box::new(Self::new(self.fabric.clone(), self.process)))
    }

    fn update(&mut self, _: Time) -> Result<(), DiscoveryError> {
        let mut fabric = self.fabric.lock();
        let now = fabric.now;
        let node = fabric.node_of(self.process);
        if let Some(announcement) =
            node.and_then(|node| node.announcements.get_mut(&self.announced?))
        {
            announcement.renewed_at = now;
        }
        let Some(since) = self.searching_since else {
            return Ok(());
        };
        self.is_settled = now - since >= SETTLING;
        let all = fabric
            .nodes
            .iter()
            .flat_map(|node| node.announcements.values().map(move |it| (node, it)));
        let visible = all.filter_map(|(node, announced)| {
            let is_current =
                now - announced.first_at >= SPREAD && now - announced.renewed_at <= LIFETIME;
            let listing = &announced.listing;
            let is_shown = !listing.unlisted || self.code == Some(JoinCode::of(listing.session));
            (is_current && is_shown && fabric.reaches(node.process.machine, self.process.machine))
                .then_some(listing)
        });
        if !visible.clone().eq(&self.listings) {
            self.listings = visible.cloned().collect();
        }
        Ok(())
    }

    fn listings(&self) -> &[Listing] {
        &self.listings
    }

    fn is_settled(&self) -> bool {
        self.is_settled
    }
}

impl Drop for SimDiscovery {
    fn drop(&mut self) {
        self.announce(None);
    }
}

impl std::fmt::Debug for SimDiscovery {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("SimDiscovery").finish_non_exhaustive()
    }
}
