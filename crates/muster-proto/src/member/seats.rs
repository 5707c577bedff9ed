//! What a host's game can do about who is in its session.

use std::time::Duration;

use super::Host;
use super::config::check_players;
use crate::base::connection::Address;
use crate::base::ids::PlayerId;
use crate::base::keys::PlayerKey;
use crate::base::text::clean_reason;
use crate::session::application::ApplicationId;
use crate::session::error::{Error, Refusal};
use crate::session::event::Departure;
use crate::session::grant::Grant;
use crate::session::host::Destination;
use crate::session::options::check_seats;
use crate::session::packets::DisconnectReason;
use crate::session::roster::{MAX_PLAYERS, RosterChange};
use crate::session::state::{BanRecord, MAX_BANS, MigrationUpdate};

/// A key that a session refuses.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Ban {
    /// The key.
    pub key: PlayerKey,
    /// What it is told.
    pub reason: String,
    /// How much longer the ban lasts, unless it is for good.
    pub remaining: Option<Duration>,
}

/// Who may join.
impl Host<'_> {
    /// Lets in the machine of an [`Event::Applied`](crate::Event::Applied), if there is still room
    /// for it. Only the first answer counts, and one for an applicant that has gone is ignored.
    pub fn admit(&mut self, application: ApplicationId, grant: Grant) -> Result<(), Error> {
        grant.check(self.roster())?;
        self.session_mut()
            .answer_application(application, Ok(grant));
        Ok(())
    }

    /// Turns an applicant away, with a reason of at most 200 characters.
    pub fn refuse(&mut self, application: ApplicationId, reason: &str) {
        let reason = clean_reason(reason);
        (self.session_mut()).answer_application(application, Err(Refusal::Declined { reason }));
    }

    /// Changes the password, or with an empty one lifts it. Those who have seats keep them, and
    /// their machines are given the means to prove the new password, so kick first.
    pub fn set_password(&mut self, password: &str) {
        self.session_mut().set_password(password);
    }

    /// Whether newcomers are admitted, as at first they are. Those who have seats can still come back.
    pub fn set_open(&mut self, is_open: bool) {
        self.act_surely(move |host| {
            host.session_mut().set_open(is_open);
        });
    }

    /// Changes how many may play. Nobody loses a seat if more have one.
    pub fn set_max_players(&mut self, players: usize) -> Result<(), Error> {
        self.set_seats(players, self.roster().max_spectators())
    }

    /// Changes how many may watch. Nobody is removed if more do.
    pub fn set_max_spectators(&mut self, spectators: usize) -> Result<(), Error> {
        self.set_seats(self.roster().max_players(), spectators)
    }

    fn set_seats(&mut self, players: usize, spectators: usize) -> Result<(), Error> {
        let roster = self.roster();
        check_seats(players, spectators, roster.start_rule())?;
        check_players(&self.registry, players)?;
        if (players, spectators) != (roster.max_players(), roster.max_spectators()) {
            tracing::info!(players, spectators, "seats changed");
            let (players, spectators) = (players as u16, spectators as u16);
            self.session_mut().editor().change(RosterChange::Seats {
                players,
                spectators,
            });
        }
        Ok(())
    }

    /// Holds one seat for this key, whenever it is not in the session. It fails if 2,048 are held.
    pub fn reserve(&mut self, key: PlayerKey) -> Result<(), Error> {
        let log = &mut self.session_mut().state.migration;
        if log.reserved.len() >= MAX_PLAYERS && !log.reserved.contains(&key) {
            return Err(Error::NotAllowed(
                "a session reserves at most 2,048 seats: unreserve one first",
            ));
        }
        log.record(MigrationUpdate::Reserve(key));
        Ok(())
    }

    /// Gives up a reservation.
    pub fn unreserve(&mut self, key: PlayerKey) {
        (self.session_mut().state.migration).record(MigrationUpdate::Unreserve(key));
    }
}

/// Who is here.
impl Host<'_> {
    /// The key of a player's machine.
    pub fn player_key(&self, player: PlayerId) -> Option<PlayerKey> {
        let seats = &self.session().state.seats;
        let guest = seats
            .of_player(player)
            .and_then(|id| seats.get(id))
            .map(|seat| seat.key);
        let own = (self.session().membership.players().contains(&player))
            .then_some(self.session().membership.key());
        (guest.or(own)).or_else(|| self.session().state.migration.key_of_saved(player))
    }

    /// Where a guest's player last dialled this host from.
    pub fn player_address(&self, player: PlayerId) -> Option<&Address> {
        let seats = &self.session().state.seats;
        Some(&seats.guest_link(seats.of_player(player)?)?.address)
    }

    /// The account that a player was [admitted](Self::admit) with.
    pub fn account(&self, player: PlayerId) -> Option<&str> {
        (self.session().state.migration).account_of(self.player_key(player)?)
    }

    /// The players of this one's party that have seats, itself included.
    pub fn party_of(&self, player: PlayerId) -> Vec<PlayerId> {
        let log = &self.session().state.migration;
        let party = self.player_key(player).and_then(|key| log.party_of(key));
        let mut players = Vec::from_iter(party.iter().flat_map(|&it| log.seated_with(it)));
        players.push(player);
        players.sort_unstable();
        players.dedup();
        players
    }

    /// Tells guests that this process is about to be silent for up to `time`, as for a load, so
    /// that they wait for it instead of following an heir. It is sent before this returns.
    pub fn announce_block(&mut self, time: Duration) {
        let (session, port) = self.parts_mut();
        session.announce_block(time, port);
    }
}

/// Removing players.
impl Host<'_> {
    /// The key of a player that the host may remove.
    fn key_to_remove(&self, player: PlayerId) -> Result<PlayerKey, Error> {
        if self.session().membership.players().contains(&player) {
            return Err(Error::NotAllowed(
                "a host cannot remove its own players: leave the session instead",
            ));
        }
        self.player_key(player).ok_or(Error::UnknownPlayer(player))
    }

    /// Removes a player and the others on its machine, which gets the messages already sent to
    /// it, and then `reason`. It may join again.
    ///
    /// For a player from a save who has not come, it releases that player's entities.
    pub fn kick(&mut self, player: PlayerId, reason: &str) -> Result<(), Error> {
        let reason = clean_reason(reason);
        self.act(move |host| {
            let (key, goodbye) = (
                host.key_to_remove(player)?,
                DisconnectReason::Kicked(reason),
            );
            match host.session_mut().state.seats.of_player(player) {
                Some(id) => host
                    .session_mut()
                    .unseat(id, Departure::Kicked, Some(goodbye)),
                None => host.session_mut().release_saved(key, Departure::Kicked),
            }
            Ok(())
        })
    }

    /// Sends players, with the others on their machines, on to another session. They leave this
    /// one at once, and their `Session`s join the other as newcomers, which may refuse them.
    pub fn transfer(
        &mut self,
        players: &[PlayerId],
        to: impl Into<Destination>,
    ) -> Result<(), Error> {
        self.session_mut().transfer(players, &to.into())
    }

    /// Kicks a player, and refuses its key with `reason` from now on.
    pub fn ban(&mut self, player: PlayerId, reason: &str) -> Result<(), Error> {
        self.ban_key(self.key_to_remove(player)?, reason, None)
    }

    /// Refuses a key with `reason`, for a `time` or for good, and kicks its players if they are
    /// here. The time runs by the calendar, so also while the session is saved and stopped.
    pub fn ban_key(
        &mut self,
        key: PlayerKey,
        reason: &str,
        time: Option<Duration>,
    ) -> Result<(), Error> {
        if key == self.session_mut().membership.key() {
            return Err(Error::NotAllowed("a host cannot ban its own key"));
        }
        let today = self.parts().1.date();
        self.session_mut().lift_expired_bans(today);
        let bans = &self.session_mut().state.migration.bans;
        if bans.len() >= MAX_BANS && !bans.contains_key(&key) {
            return Err(Error::NotAllowed(
                "a session bans at most 4,096 keys: unban one first",
            ));
        }
        let (reason, until) = (clean_reason(reason), time.map(|it| today.after(it)));
        self.session_mut().ban(key, BanRecord { reason, until });
        Ok(())
    }

    /// Lets a banned key join again.
    pub fn unban(&mut self, key: PlayerKey) {
        self.session_mut().unban(key);
    }

    /// The bans that are in force, in the order of their keys.
    pub fn bans(&self) -> Vec<Ban> {
        let today = self.parts().1.date();
        let bans = self
            .session()
            .state
            .migration
            .bans
            .iter()
            .map(|(&key, ban)| Ban {
                key,
                reason: ban.reason.clone(),
                remaining: ban.until.map(|it| it.since(today)),
            });
        bans.filter(|it| it.remaining != Some(Duration::ZERO))
            .collect()
    }
}
