//! When a host names its heirs anew. [`choose_heirs`] says whom.

use super::state::HostSession;
use crate::base::keys::PlayerKey;
use crate::session::clock::AWAY_AFTER;
use crate::session::endpoint::Endpoint;
use crate::session::migration::{choose_heirs, heirs_of_the_absent};
use crate::session::roster::Heir;
use crate::session::seats::SeatId;
use crate::session::state::MigrationUpdate;
use crate::session::sync::HostSync;

impl<S: HostSync> HostSession<'_, S> {
    /// A guest has said where it listens, or that it would not be an heir.
    pub(super) fn take_offer(&mut self, id: SeatId, offer: Option<Endpoint>) {
        // The other guests came by the host's transports, and may have no others.
        let offer = offer.filter(|it| it.shares_a_transport(&self.state.endpoint));
        let Some(seat) = self.state.seats.get_mut(id) else {
            return;
        };
        seat.heir_endpoint =
            offer.map(|it| Endpoint::new(it.addresses().to_vec(), it.fingerprint()));
        seat.owes_offer = true;
        if let Some(link) = &mut seat.link {
            link.has_offered = true;
        }
        let (key, has_offer) = (seat.key, seat.heir_endpoint.is_some());
        (self.state.potential_hosts).note_guest(&self.state.migration, key);
        self.state.heirs_are_stale = true;
        if !has_offer {
            self.disinherit(key);
        }
    }

    /// Updates the list of heirs and dials other potential hosts, a few times a second.
    pub(super) fn review_heirs(&mut self) {
        if self.membership.roster().config.heirs == 0 {
            return;
        }
        if self.state.heirs_are_stale {
            self.count_attendance();
        }
        let is_due = self.clock.running >= self.state.next_heir_review;
        if is_due {
            self.state.next_heir_review = self.clock.running + AWAY_AFTER / 4;
            self.pass_on_offers();
            self.resolver().look_for_other_hosts();
        }
        let is_away = |heir: &Heir| (self.state.seats.with_key(heir.key)).is_some_and(|it| it.away);
        if self.state.heirs_are_stale
            || is_due && self.membership.roster().heirs.iter().any(is_away)
        {
            self.name_heirs();
        }
    }

    /// Tells the heirs of the offers that have changed. Doing so only at a review keeps a guest that
    /// changes its offer all the time from flooding them.
    fn pass_on_offers(&mut self) {
        let (seats, log) = (&mut self.state.seats, &mut self.state.migration);
        for seat in seats.iter_mut().filter(|seat| seat.owes_offer) {
            seat.owes_offer = false;
            let offer = seat.offer();
            if log.offers.get(&seat.key) != offer.as_ref() {
                log.record(MigrationUpdate::Offer(seat.key, offer));
            }
        }
    }

    pub(super) fn count_attendance(&mut self) {
        let (tick, present) = (self.sync.last_tick(), self.state.seats.present());
        self.state.migration.count_attendance(tick, present);
    }

    pub(super) fn name_heirs(&mut self) {
        let (state, rule) = (&mut *self.state, self.options.migration.heir_rule.as_mut());
        let heirs = choose_heirs(
            self.membership,
            &state.seats,
            &state.migration,
            rule,
            self.clock.running,
        );
        let rule = self.options.migration.heir_rule.as_mut();
        let others = heirs_of_the_absent(self.membership, &state.seats, &state.migration, rule);
        for Heir { key, endpoint } in heirs.iter().cloned().chain(others) {
            (state.potential_hosts).add(&mut state.migration, key, endpoint, self.sync.last_tick());
            let link = state.seats.with_key(key).and_then(|it| it.link.as_ref());
            if link.is_some_and(|link| link.has_offered) {
                state.potential_hosts.note_guest(&state.migration, key);
            }
        }
        self.editor().set_heirs(heirs);
        self.state.heirs_are_stale = false;
    }

    pub(super) fn disinherit(&mut self, key: PlayerKey) {
        let mut heirs = self.membership.roster().heirs.clone();
        heirs.retain(|heir| heir.key != key);
        self.editor().set_heirs(heirs);
        self.state.heirs_are_stale = true;
    }
}
