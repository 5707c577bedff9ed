//! Becoming a host: of a new session, of a saved one, or as an heir. All three resume a snapshot.

use std::collections::BTreeSet;
use std::time::Duration;

use super::state::HostSession;
use crate::base::ids::PlayerId;
use crate::base::text::distinct_name;
use crate::session::auth::Attestation;
use crate::session::error::{Error, RequestFailure};
use crate::session::event::{Departure, Event};
use crate::session::packets::Hello;
use crate::session::roster::{
    Heir, MAX_PLAYERS, Player, PlayerState, RosterChange, RosterSnapshot,
};
use crate::session::seats::{APPLICATION_TIMEOUT, Seat, match_names};
use crate::session::state::{MigrationUpdate, SeatDetails, SeatRecord, SessionSnapshot, Takeover};
use crate::session::sync::{HostChange, HostSync};

/// How much longer than usual an heir waits for the old host's guests before they count as away.
const TIME_TO_FOLLOW: Duration = Duration::from_secs(2);

impl<S: HostSync> HostSession<'_, S> {
    /// Opens a new session or a saved one. `own` is what [`claim_saved_players`] gave.
    pub fn open(&mut self, roster: RosterSnapshot, own: &[Option<PlayerId>], is_saved: bool) {
        self.membership.raise(Event::Connected);
        self.membership.raise(Event::Hosting);
        let is_restart = roster.config.epoch.0 > 0;
        self.resume(roster, own);
        let party = self.connections.own_hello().party;
        self.state.gathering = party.map(|it| (it, self.clock.running + APPLICATION_TIMEOUT));
        if is_saved {
            self.sync.notify(HostChange::PlayersComplete);
        }
        if is_restart {
            let point = self.state.migration.point_at(self.sync.last_tick());
            (self.state.migration).record(MigrationUpdate::Forked(point));
        }
        self.editor().apply_local_requests();
    }

    /// Takes over the session that this member was an heir of.
    pub fn inherit(&mut self, roster: RosterSnapshot, past: Takeover) {
        let own: Vec<_> = self
            .membership
            .players()
            .iter()
            .copied()
            .map(Some)
            .collect();
        self.resume(roster, &own);
        self.sync.notify(HostChange::PlayersComplete);
        if let Some(id) = self.state.seats.of_key(past.old_host) {
            self.set_away(id, true);
        }
        // One that has not come back since a restart may be hosting the history from before it.
        for Heir { key, endpoint } in past.former_heirs {
            let log = &mut self.state.migration;
            if log.saved.contains_key(&key)
                && !(log.seats.contains_key(&key) || log.potential_hosts.contains_key(&key))
            {
                (self.state.potential_hosts).add(log, key, endpoint, self.sync.last_tick());
            }
        }
        if past.missed_hand_over && self.state.migration.forked_at.is_none() {
            let point = self.state.migration.point_at(self.sync.last_tick());
            (self.state.migration).record(MigrationUpdate::Forked(point));
        }
        if past.was_host_away {
            self.membership.raise(Event::HostBack);
        }
        (self.mailbox).abandon_in_flight(&RequestFailure::HostChanged, self.clock.running);
        self.membership.raise(Event::MessagesLost);
        tracing::info!(epoch = %self.membership.roster().epoch(), "took over as host");
        self.membership.announce_host();
        self.membership.raise(Event::Hosting);
        self.name_heirs();
    }

    /// `own` has the id of each local player that is in `roster` already.
    fn resume(&mut self, roster: RosterSnapshot, own: &[Option<PlayerId>]) {
        let is_first = !self.membership.is_seated();
        (self.membership).replace_roster(roster, is_first, self.clock.running);
        let hello = self.connections.own_hello().clone();
        let team = (hello.party).and_then(|_| {
            self.membership
                .roster()
                .smallest_team(hello.role, hello.team)
        });
        let players: Vec<_> = (own.iter().zip(&hello.names))
            .map(|(id, name)| id.unwrap_or_else(|| self.add_player(&hello, name, team)))
            .collect();
        self.membership.sit_as_host(players.clone());
        let record = SeatRecord {
            players,
            instance: hello.instance,
        };
        (self.state.migration).record(MigrationUpdate::Seat(hello.key, record));
        let account = self.state.migration.account_of(hello.key).map(String::from);
        self.set_details(
            hello.key,
            SeatDetails {
                account,
                party: hello.party,
            },
        );
        self.restore_seats();
        self.restore_players();

        self.count_attendance();
        let (state, config) = (&mut *self.state, &self.membership.roster().config);
        let (log, endpoint) = (&mut state.migration, state.endpoint.clone());
        (state.potential_hosts).add(log, hello.key, endpoint, self.sync.last_tick());
        if config.heirs > 0 {
            let own = Attestation::new(&self.connections.identity, config.session, config.epoch);
            log.add_attestation(config.epoch, hello.key, own);
        }
    }

    /// Makes a seat for each machine that both the migration state and the roster hold. The two
    /// travel apart, so a crash can leave one a step ahead.
    fn restore_seats(&mut self) {
        let (own, roster) = (self.membership.key(), self.membership.roster());
        (self.state.migration).keep_sound_seats(own, |id| roster.get(id).is_some());
        for (&key, record) in self.state.migration.seats.iter().filter(|it| *it.0 != own) {
            let away = roster.get(record.players[0]).is_some_and(Player::is_away);
            let grace = if away { Duration::ZERO } else { TIME_TO_FOLLOW };
            let mut seat = Seat::new(key, record.players.clone(), self.clock.running + grace);
            (seat.away, seat.holder) = (away, Some((record.instance, 0)));
            self.state.seats.insert(seat);
        }
    }

    /// Tells synchronisation of the roster's players, and drops any that belongs to no machine.
    fn restore_players(&mut self) {
        let saved: BTreeSet<_> = self
            .state
            .migration
            .saved
            .values()
            .flatten()
            .copied()
            .collect();
        for player in self
            .membership
            .roster()
            .players()
            .cloned()
            .collect::<Vec<_>>()
        {
            let (id, mut editor) = (player.id(), self.editor());
            let (is_local, is_saved) = (
                editor.membership.players().contains(&id),
                saved.contains(&id),
            );
            if !(is_local || is_saved || editor.seats.of_player(id).is_some()) {
                editor.change(RosterChange::Remove(id, Departure::Unknown));
                continue;
            }
            editor.sync.notify(HostChange::PlayerJoined {
                player: id,
                team: player.team(),
                is_local,
            });
            editor.edit(id, |state| {
                (state.away, state.saved) = (is_saved || state.away && !is_local, is_saved)
            });
            if is_local {
                editor.find_team(id);
            }
        }
    }
}

/// Gives the players of `hello` their places in a save, under the names that they have now.
pub(crate) fn claim_saved_players(
    hello: &Hello,
    SessionSnapshot { roster, migration }: &mut SessionSnapshot,
) -> Result<Vec<Option<PlayerId>>, Error> {
    let records = &mut roster.players;
    let mut saved = migration.saved.remove(&hello.key).unwrap_or_default();
    let known = (saved.iter()).filter_map(|id| records.iter().find(|it| it.id == *id));
    let own = match_names(known.map(|it| (it.id, &*it.name)), &hello.names);
    for (&id, name) in own.iter().zip(&hello.names) {
        let others = records.iter().filter(|it| Some(it.id) != id);
        let name = distinct_name(&name.0, others.map(|it| &*it.name));
        if let Some(record) = records.iter_mut().find(|it| Some(it.id) == id) {
            record.name = name;
            record.state = PlayerState {
                team: record.state.team,
                role: hello.role,
                ..PlayerState::default()
            };
        }
    }
    saved.retain(|&id| !own.contains(&Some(id)));
    migration.apply(MigrationUpdate::Saved(hello.key, saved));
    if records.len() + own.iter().filter(|id| id.is_none()).count() > MAX_PLAYERS {
        let problem = "leaves no room for this machine's: it holds the most that a session can";
        return Err(Error::setting("the number of players in the save", problem));
    }
    Ok(own)
}
