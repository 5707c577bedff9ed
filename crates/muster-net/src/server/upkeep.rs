//! What a server does a few times a second: signals, deadlines, its address, listings and metrics.

use std::sync::Arc;
use std::time::Duration;

use super::channel::Location;
use super::metrics::raise_to;
use super::signals::Signal;
use super::slot::Slot;
use super::{Room, Server, Stage, lock};
use crate::transport::Time;

/// How long guests are told that a restart by signal takes.
#[cfg(unix)]
const RESTART_TIME: Duration = Duration::from_secs(30);
/// An outage makes every room's listing fail, and is logged once in this time.
const COMPLAIN_EVERY: Duration = Duration::from_secs(30);

impl<R: Room> Server<R> {
    pub(super) fn upkeep(&mut self, now: Time) {
        match (self.signals.as_ref().and_then(|it| it.take()), self.stage) {
            (Some(Signal::Drain), Stage::Serving) => self.drain(),
            (Some(Signal::Drain | Signal::Stop), _) => self.stop(),
            #[cfg(unix)]
            (Some(Signal::Restart), _) => self.restart(RESTART_TIME),
            (None, Stage::Draining(deadline)) if now >= deadline => self.stop(),
            (None, _) => {}
        }
        self.review_rooms(now);
        self.router.close_stale_arrivals(now);
        self.party_rooms.forget_old(now);
        self.locate();
        for id in self.rooms.ids() {
            self.update_listings(now, |it| it.rooms[id].listing.sources.update(now));
        }
        self.count();
    }

    pub(super) fn update_listings(
        &mut self,
        now: Time,
        update: impl FnOnce(&mut Self) -> Option<crate::discovery::DiscoveryError>,
    ) {
        if let Some(error) = update(self).filter(|_| now >= self.next_complaint) {
            self.next_complaint = now + COMPLAIN_EVERY;
            tracing::warn!(%error, "rooms cannot be listed");
        }
    }

    /// Tells the rooms where the server can be dialled, if that has changed.
    pub(super) fn locate(&mut self) {
        let mut addresses = self.advertised.clone();
        #[cfg(feature = "agones")]
        addresses.extend(self.fleet.iter().filter_map(|it| it.address.get().cloned()));
        addresses.extend(self.transport.addresses());
        let location = Location {
            addresses,
            fingerprint: self.transport.fingerprint(),
        };
        if *self.location != location {
            self.location = Arc::new(location);
            for id in self.rooms.ids() {
                lock(&self.rooms[id].channel).location = self.location.clone();
                self.rooms[id].listing.relocate(&self.location);
            }
        }
    }

    fn count(&self) {
        let sum = |each: &dyn Fn(&Slot<R>) -> usize| {
            self.rooms.iter().map(|it| each(it.1)).sum::<usize>() as i64
        };
        let (metrics, traffic) = (&self.metrics, self.transport.stats());
        metrics.rooms.set(self.rooms.len() as i64);
        metrics.rooms_in_use.set(sum(&|it| it.players().min(1)));
        metrics
            .rooms_asleep
            .set(sum(&|it| it.clock.is_stopped().into()));
        metrics.rooms_stuck.set(sum(&|it| it.is_stuck.into()));
        metrics.players.set(sum(&Slot::players));
        metrics.applications.set(sum(&|it| {
            it.report.as_ref().map_or(0, |it| it.applications)
        }));
        metrics.connections.set(self.router.connections() as i64);
        metrics.draining.set((self.stage != Stage::Serving).into());
        raise_to(&metrics.bytes_sent, traffic.bytes_sent);
        raise_to(&metrics.bytes_received, traffic.bytes_received);
        raise_to(&metrics.dropped, traffic.dropped + self.router.dropped);
        metrics.note_update();
    }
}
