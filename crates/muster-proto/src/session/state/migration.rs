//! What only a host and its heirs know of a session: keys, accounts, addresses, bans, reservations, privacy and play time.

use std::collections::{BTreeMap, BTreeSet};

use super::play_time::{Attendance, HistoryPoint};
use super::privacy::{AccessChecks, Privacy};
use crate::base::ids::PlayerId;
use crate::base::keys::PlayerKey;
use crate::base::party::{Party, PartyId};
use crate::base::time::Date;
use crate::schema::Replicate;
use crate::session::auth::{Attestation, Instance, SessionSecret, Verifier};
use crate::session::endpoint::Endpoint;
use crate::session::roster::MAX_PLAYERS;

/// The most keys that a session bans.
pub(crate) const MAX_BANS: usize = 4096;
/// The most former hosts and heirs that are remembered, and the most attestations.
pub(crate) const MAX_POTENTIAL_HOSTS: usize = 32;
const MAX_ATTESTATIONS: usize = 64;

#[derive(Replicate, Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct SeatRecord {
    #[net(max_len = 4)]
    pub players: Vec<PlayerId>,
    /// The run of the program that was admitted. Any other must be admitted anew.
    pub instance: Instance,
}

/// What the game and the guest have said of a seat. It is kept while the key has players.
#[derive(Replicate, Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct SeatDetails {
    #[net(max_len = 128)]
    pub account: Option<String>,
    pub party: Option<Party>,
}

#[derive(Replicate, Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct BanRecord {
    #[net(max_len = 200)]
    pub reason: String,
    /// When it ends, unless it is for good.
    pub until: Option<Date>,
}

/// A member that has been host or heir, and so may be hosting whenever it is not here.
#[derive(Replicate, Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct PotentialHost {
    pub endpoint: Endpoint,
    /// The point in the session's history at which the member last went away.
    pub parted: HistoryPoint,
}

/// The part of the state that has one value for the whole session.
#[derive(Replicate, Clone, Copy, Debug, Default)]
pub(crate) struct Access {
    pub verifier: Option<Verifier>,
    pub checks: AccessChecks,
    pub privacy: Privacy,
    pub secret: SessionSecret,
    /// Whether a host has changed the password, so that guests may not have the present one.
    pub has_new_password: bool,
    /// Whether newcomers are turned away.
    pub is_closed: bool,
}

#[derive(Replicate, Clone, Debug)]
pub(crate) enum MigrationUpdate {
    /// Empties the state.
    Begin {
        access: Access,
        last_player: PlayerId,
    },
    Access(Access),
    Seat(PlayerKey, SeatRecord),
    Details(PlayerKey, SeatDetails),
    /// Where the guest in a seat listens, if it would be an heir.
    Offer(PlayerKey, Option<Endpoint>),
    Unseat(PlayerKey),
    /// These are now the key's players from a save that have not come.
    Saved(PlayerKey, #[net(max_len = 4)] Vec<PlayerId>),
    Ban(PlayerKey, BanRecord),
    Unban(PlayerKey),
    Reserve(PlayerKey),
    Unreserve(PlayerKey),
    AddPotentialHost(PlayerKey, PotentialHost),
    RemovePotentialHost(PlayerKey),
    Attest(Attestation),
    Attendance(Attendance),
    Forked(HistoryPoint),
    /// Ends the full copy that `Begin` started.
    Whole,
}

#[derive(Clone, Default)]
pub(crate) struct MigrationState {
    pub access: Access,
    /// The highest id given so far.
    pub last_player: PlayerId,
    /// Every seat, the host's own included.
    pub seats: BTreeMap<PlayerKey, SeatRecord>,
    /// The players from a save that have not come. They are in the roster, and have no seat.
    pub saved: BTreeMap<PlayerKey, Vec<PlayerId>>,
    pub details: BTreeMap<PlayerKey, SeatDetails>,
    /// Where each guest that would be an heir listens. One that does not follow a new host may have
    /// followed another, and so lead to it.
    pub offers: BTreeMap<PlayerKey, Endpoint>,
    pub bans: BTreeMap<PlayerKey, BanRecord>,
    pub reserved: BTreeSet<PlayerKey>,
    pub potential_hosts: BTreeMap<PlayerKey, PotentialHost>,
    /// The newest attestation of each member, whether or not it is still here.
    pub attestations: BTreeMap<PlayerKey, Attestation>,
    pub attendance: Attendance,
    /// A point from which someone whom it does not know may have played on: the save that it was last
    /// restarted from, or a hand-over that it missed.
    pub forked_at: Option<HistoryPoint>,
}

/// Sets a key's value, unless that would take the map past `limit`.
fn put<V>(map: &mut BTreeMap<PlayerKey, V>, key: PlayerKey, value: V, limit: usize) {
    if map.len() < limit || map.contains_key(&key) {
        map.insert(key, value);
    }
}

impl MigrationState {
    /// Applies a change, unless it would go past a limit.
    pub fn apply(&mut self, change: MigrationUpdate) {
        match change {
            MigrationUpdate::Begin {
                access,
                last_player,
            } => {
                *self = Self {
                    access,
                    last_player,
                    ..Self::default()
                };
            }
            MigrationUpdate::Seat(key, seat) => {
                let players = seat.players.iter().copied();
                self.last_player = players.fold(self.last_player, Ord::max);
                put(&mut self.seats, key, seat, MAX_PLAYERS + 1);
            }
            MigrationUpdate::Access(access) => self.access = access,
            MigrationUpdate::Details(key, details) => {
                put(&mut self.details, key, details, MAX_PLAYERS + 1)
            }
            MigrationUpdate::Offer(key, Some(endpoint)) => {
                put(&mut self.offers, key, endpoint, MAX_PLAYERS + 1)
            }
            MigrationUpdate::Offer(key, None) => drop(self.offers.remove(&key)),
            MigrationUpdate::Unseat(key) => {
                self.seats.remove(&key);
                self.offers.remove(&key);
                self.forget_details(key);
            }
            MigrationUpdate::Saved(key, players) if players.is_empty() => {
                self.saved.remove(&key);
                self.forget_details(key);
            }
            MigrationUpdate::Saved(key, players) => put(&mut self.saved, key, players, MAX_PLAYERS),
            MigrationUpdate::Ban(key, ban) => put(&mut self.bans, key, ban, MAX_BANS),
            MigrationUpdate::Unban(key) => drop(self.bans.remove(&key)),
            MigrationUpdate::Reserve(key) if self.reserved.len() < MAX_PLAYERS => {
                self.reserved.insert(key);
            }
            MigrationUpdate::Unreserve(key) => drop(self.reserved.take(&key)),
            MigrationUpdate::AddPotentialHost(key, host) => {
                put(&mut self.potential_hosts, key, host, MAX_POTENTIAL_HOSTS)
            }
            MigrationUpdate::RemovePotentialHost(key) => drop(self.potential_hosts.remove(&key)),
            MigrationUpdate::Attest(attestation) => {
                self.attestations.insert(attestation.key, attestation);
                if self.attestations.len() > MAX_ATTESTATIONS
                    && let Some(oldest) = self
                        .attestations
                        .values()
                        .min_by_key(|it| it.epoch)
                        .copied()
                {
                    self.attestations.remove(&oldest.key);
                }
            }
            MigrationUpdate::Attendance(attendance) => self.attendance = attendance,
            MigrationUpdate::Forked(at) => self.forked_at = Some(at),
            MigrationUpdate::Whole | MigrationUpdate::Reserve(_) => {}
        }
    }

    fn forget_details(&mut self, key: PlayerKey) {
        if self.players_of(key).next().is_none() {
            self.details.remove(&key);
        }
    }

    pub fn account_of(&self, key: PlayerKey) -> Option<&str> {
        self.details.get(&key)?.account.as_deref()
    }

    pub fn party_of(&self, key: PlayerKey) -> Option<PartyId> {
        Some(self.details.get(&key)?.party?.id)
    }

    /// The parties of which some players have seats, and some do not.
    pub fn incomplete_parties(&self) -> impl Iterator<Item = PartyId> {
        let mut seated = BTreeMap::<Party, usize>::new();
        for (key, details) in &self.details {
            if let Some((party, seat)) = details.party.zip(self.seats.get(key)) {
                *seated.entry(party).or_default() += seat.players.len();
            }
        }
        (seated
            .into_iter()
            .filter(|(party, players)| *players < party.size.into()))
        .map(|it| it.0.id)
    }

    fn keys_with(&self, party: PartyId) -> impl Iterator<Item = PlayerKey> {
        let is_member = move |it: &SeatDetails| it.party.is_some_and(|own| own.id == party);
        (self.details.iter()).filter_map(move |(&key, details)| is_member(details).then_some(key))
    }

    /// The players of a party that have seats.
    pub fn seated_with(&self, party: PartyId) -> impl Iterator<Item = PlayerId> {
        let seats = self.keys_with(party).filter_map(|key| self.seats.get(&key));
        seats.flat_map(|seat| &seat.players).copied()
    }

    /// The players of a party that are in a save, and have yet to come.
    pub fn saved_with(&self, party: PartyId) -> impl Iterator<Item = PlayerId> {
        let saved = self.keys_with(party).filter_map(|key| self.saved.get(&key));
        saved.flatten().copied()
    }

    /// The updates that make any other state equal to this one.
    pub fn whole(&self) -> Vec<MigrationUpdate> {
        fn each<V: Clone>(
            map: &BTreeMap<PlayerKey, V>,
            change: fn(PlayerKey, V) -> MigrationUpdate,
        ) -> impl Iterator<Item = MigrationUpdate> {
            map.iter().map(move |(key, it)| change(*key, it.clone()))
        }
        let mut changes = vec![MigrationUpdate::Begin {
            access: self.access,
            last_player: self.last_player,
        }];
        changes.extend(each(&self.seats, MigrationUpdate::Seat));
        changes.extend(each(&self.saved, MigrationUpdate::Saved));
        changes.extend(each(&self.details, MigrationUpdate::Details));
        changes.extend(each(&self.offers, |key, it| {
            MigrationUpdate::Offer(key, Some(it))
        }));
        changes.extend(each(&self.bans, MigrationUpdate::Ban));
        changes.extend(self.reserved.iter().copied().map(MigrationUpdate::Reserve));
        changes.extend(each(
            &self.potential_hosts,
            MigrationUpdate::AddPotentialHost,
        ));
        changes.extend(
            self.attestations
                .values()
                .copied()
                .map(MigrationUpdate::Attest),
        );
        changes.push(MigrationUpdate::Attendance(self.attendance));
        changes.extend(self.forked_at.map(MigrationUpdate::Forked));
        changes.push(MigrationUpdate::Whole);
        changes
    }

    /// Drops each player who is unknown or sits elsewhere, and each seat that this leaves empty.
    /// Where two seats claim a player, `own` keeps it.
    pub fn keep_sound_seats(&mut self, own: PlayerKey, is_known: impl Fn(PlayerId) -> bool) {
        let own_players = self.seats.get(&own).map(|seat| seat.players.clone());
        let (own_players, mut placed) = (own_players.unwrap_or_default(), BTreeSet::new());
        let mut keep_sound = |is_own: bool, players: &mut Vec<PlayerId>| {
            players.retain(|&id| {
                is_known(id) && (is_own || !own_players.contains(&id)) && placed.insert(id)
            });
            !players.is_empty()
        };
        (self.seats).retain(|&key, seat| keep_sound(key == own, &mut seat.players));
        self.saved.retain(|_, players| keep_sound(false, players));
        (self.offers).retain(|key, _| *key != own && self.seats.contains_key(key));
    }

    /// The players that belong to a key: those with its seat, and then those from a save.
    pub fn players_of(&self, key: PlayerKey) -> impl Iterator<Item = PlayerId> {
        let seated = self.seats.get(&key).map(|seat| &seat.players);
        seated
            .into_iter()
            .chain(self.saved.get(&key))
            .flatten()
            .copied()
    }

    /// The key that a player from a save belongs to, if that player has not come.
    pub fn key_of_saved(&self, player: PlayerId) -> Option<PlayerKey> {
        let found = self.saved.iter().find(|it| it.1.contains(&player));
        found.map(|(key, _)| *key)
    }

    /// An id that nobody has had. Should those run out, one that `is_taken` does not know.
    pub fn next_player(&mut self, is_taken: impl Fn(PlayerId) -> bool) -> PlayerId {
        let fresh = (self.last_player.number()..u32::MAX).map(|last| last + 1);
        let mut ids = fresh.chain(1..u32::MAX).map(PlayerId::new);
        let id = ids.find(|&id| !is_taken(id)).unwrap_or_default();
        self.last_player = self.last_player.max(id);
        id
    }

    /// Seats held for keys that have not come, other than `except`.
    pub fn unclaimed(&self, except: Option<PlayerKey>) -> usize {
        let waits = |key: &&PlayerKey| Some(**key) != except && !self.seats.contains_key(key);
        self.reserved.iter().filter(waits).count()
    }
}

/// An heir's copy of the state. A whole one stays in use until the next is whole.
#[derive(Default)]
pub(crate) struct MigrationReplica {
    pub whole: Option<MigrationState>,
    arriving: Option<MigrationState>,
}

impl MigrationReplica {
    pub fn apply(&mut self, change: MigrationUpdate) {
        match change {
            MigrationUpdate::Begin { .. } => self.arriving.get_or_insert_default().apply(change),
            MigrationUpdate::Whole => self.whole = self.arriving.take().or(self.whole.take()),
            _ => {
                if let Some(state) = self.arriving.as_mut().or(self.whole.as_mut()) {
                    state.apply(change);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_player_keeps_two_seats() {
        let key = |byte| PlayerKey::from_bytes([byte; 32]);
        let claims: [&[u32]; 7] = [&[1], &[2, 3], &[3], &[4, 4], &[], &[9], &[1]];
        let mut state = MigrationState::default();
        for (players, byte) in claims.into_iter().zip(0..) {
            let seat = SeatRecord {
                players: players.iter().copied().map(PlayerId::new).collect(),
                ..SeatRecord::default()
            };
            state.apply(MigrationUpdate::Seat(key(byte), seat));
        }
        state.keep_sound_seats(key(6), |id| id.number() < 9);
        let numbers = |seat: &SeatRecord| seat.players.iter().map(|id| id.number()).collect();
        let kept: Vec<(_, Vec<_>)> = (state.seats.iter())
            .map(|(key, seat)| (*key, numbers(seat)))
            .collect();
        assert_eq!(
            kept,
            [(key(1), vec![2, 3]), (key(3), vec![4]), (key(6), vec![1])]
        );
    }

    #[test]
    fn ids_stay_distinct_when_they_run_out() {
        let mut state = MigrationState {
            last_player: PlayerId::new(u32::MAX - 1),
            ..MigrationState::default()
        };
        let mut taken = vec![1];
        for _ in 0..3 {
            let id = state.next_player(|id| taken.contains(&id.number()));
            taken.push(id.number());
        }
        assert_eq!(taken, [1, u32::MAX, 2, 3]);
    }
}
