//! Keeps the list of members that have been host or heir, and so may host whenever they are away.

use std::collections::{BTreeMap, BTreeSet};

use crate::base::connection::ConnectionId;
use crate::base::ids::TickNumber;
use crate::base::keys::PlayerKey;
use crate::session::endpoint::Endpoint;
use crate::session::roster::membership::Membership;
use crate::session::seats::Seats;
use crate::session::state::{
    MAX_POTENTIAL_HOSTS, MigrationLog, MigrationState, MigrationUpdate, PotentialHost,
};

/// Those that are not with this host, and so may be hosting elsewhere.
pub(super) fn absent_hosts<'a>(
    membership: &'a Membership,
    seats: &'a Seats,
    state: &'a MigrationState,
) -> impl Iterator<Item = (PlayerKey, &'a PotentialHost)> {
    let is_here = |key| key == membership.key() || seats.with_key(key).is_some_and(|it| !it.away);
    let known = state.potential_hosts.iter();
    known.filter_map(move |(&key, host)| (!is_here(key)).then_some((key, host)))
}

/// What a host knows about them that its heirs need not. The list itself is migration state.
#[derive(Default)]
pub(crate) struct PotentialHosts {
    /// Those that have been this host's guests. Any history of theirs comes from its own.
    guests: BTreeSet<PlayerKey>,
    /// The connections on which some are being told that they have lost their seats.
    dismissed: BTreeMap<ConnectionId, PlayerKey>,
}

impl PotentialHosts {
    /// Notes a member that can host from `tick` on, and where it listens.
    pub fn add(
        &mut self,
        log: &mut MigrationLog,
        key: PlayerKey,
        endpoint: Endpoint,
        tick: TickNumber,
    ) {
        let known = &log.potential_hosts;
        let parted = match known.get(&key) {
            Some(old) if old.endpoint == endpoint => return,
            Some(old) => old.parted,
            None => log.point_at(tick),
        };
        let likelihood = |(key, it): &(&PlayerKey, &PotentialHost)| {
            (log.seats.contains_key(key), it.parted.tick)
        };
        if known.len() >= MAX_POTENTIAL_HOSTS
            && !known.contains_key(&key)
            && let Some((&least_likely, _)) = known.iter().min_by_key(likelihood)
        {
            self.remove(log, least_likely);
        }
        log.record(MigrationUpdate::AddPotentialHost(
            key,
            PotentialHost { endpoint, parted },
        ));
    }

    /// Forgets a member that is known not to host, and never to.
    pub fn remove(&mut self, log: &mut MigrationLog, key: PlayerKey) {
        if log.potential_hosts.contains_key(&key) {
            self.guests.remove(&key);
            log.record(MigrationUpdate::RemovePotentialHost(key));
        }
    }

    /// Notes that a member has gone away at `tick`, and may be starting a history of its own.
    pub fn note_absence(&self, log: &mut MigrationLog, key: PlayerKey, tick: TickNumber) {
        if let Some(host) = log.potential_hosts.get(&key).cloned() {
            let parted = log.point_at(tick);
            log.record(MigrationUpdate::AddPotentialHost(
                key,
                PotentialHost { parted, ..host },
            ));
        }
    }

    /// Notes that a member has taken its place as this host's guest.
    pub fn note_guest(&mut self, state: &MigrationState, key: PlayerKey) {
        if state.potential_hosts.contains_key(&key) {
            self.guests.insert(key);
        }
    }

    pub fn has_been_guest(&self, key: PlayerKey) -> bool {
        self.guests.contains(&key)
    }

    /// Notes that a member is being told on `connection` that it has lost its seat.
    pub fn note_dismissal(
        &mut self,
        state: &MigrationState,
        key: PlayerKey,
        connection: Option<ConnectionId>,
    ) {
        let known = &state.potential_hosts;
        (self.dismissed).retain(|_, other| *other != key && known.contains_key(other));
        (self.dismissed).extend(connection.zip(known.contains_key(&key).then_some(key)));
    }

    /// The member that has shown that it heard its dismissal, by closing `connection`.
    pub fn take_dismissed(&mut self, connection: ConnectionId) -> Option<PlayerKey> {
        self.dismissed.remove(&connection)
    }
}
