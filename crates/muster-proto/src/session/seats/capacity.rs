//! Matches an applicant's players with those that its key had, and finds room for the rest.

use std::time::Duration;

use super::seat::Seat;
use super::table::{SeatId, Seats};
use crate::base::ids::PlayerId;
use crate::base::keys::PlayerKey;
use crate::base::listing::Phase;
use crate::base::party::PartyId;
use crate::base::text::is_form_of;
use crate::session::clock::RunningTime;
use crate::session::error::Refusal;
use crate::session::packets::{Hello, Name};
use crate::session::roster::{MAX_PLAYERS, Player, Role, Roster};
use crate::session::state::MigrationState;

/// How long a seat must have been away before a newcomer can take it.
const REPLACE_AFTER: Duration = Duration::from_secs(30);

/// What seating an applicant would do.
pub(crate) struct Placement {
    /// For each of its players, the id that it has in the roster already.
    pub returning: Vec<Option<PlayerId>>,
    /// The seats that must go to make room.
    pub replaced: Vec<SeatId>,
}

/// Tells which of a machine's `known` players each of `names` is: by name, and then in order.
pub(crate) fn match_names<'a>(
    known: impl Iterator<Item = (PlayerId, &'a str)>,
    names: &[Name],
) -> Vec<Option<PlayerId>> {
    let mut known: Vec<_> = known.collect();
    let mut by_name = |name: &Name| {
        let index = known.iter().position(|it| is_form_of(it.1, &name.0))?;
        Some(known.remove(index).0)
    };
    let named: Vec<_> = names.iter().map(&mut by_name).collect();
    let mut rest = known.into_iter().map(|(id, _)| id);
    (named.into_iter().map(|id| id.or_else(|| rest.next()))).collect()
}

/// Who takes up a session's seats now.
#[derive(Clone, Copy)]
pub(crate) struct Capacity<'a> {
    pub roster: &'a Roster,
    pub seats: &'a Seats,
    pub state: &'a MigrationState,
    /// The host's own party, while the rest of it has yet to come. Nobody else gets a seat meanwhile.
    pub held_for: Option<PartyId>,
    pub now: RunningTime,
}

impl Capacity<'_> {
    pub fn place(&self, hello: &Hello) -> Result<Placement, Refusal> {
        let roster = self.roster;
        let known = self.state.players_of(hello.key);
        let known: Vec<_> = known.filter_map(|id| roster.get(id)).collect();
        let returning = match_names(known.iter().map(|it| (it.id(), it.name())), &hello.names);
        let is_expected = self.state.reserved.contains(&hello.key) || hello.role == Role::Spectator;
        match roster.phase() {
            _ if !known.is_empty() => {}
            _ if self.state.access.is_closed => return Err(Refusal::Closed),
            _ if !is_expected
                && self
                    .held_for
                    .is_some_and(|it| hello.party.is_none_or(|own| own.id != it)) =>
            {
                return Err(Refusal::Full);
            }
            Phase::Ended if !roster.config.rematches => return Err(Refusal::Ended),
            Phase::Playing if !roster.config.late_join && !is_expected => {
                return Err(Refusal::Started);
            }
            Phase::Lobby | Phase::Playing | Phase::Ended => {}
        }
        if roster.len() + hello.names.len().saturating_sub(known.len()) > MAX_PLAYERS {
            return Err(Refusal::Full);
        }
        let role_of = |id: &Option<PlayerId>| {
            let player = id.and_then(|id| roster.get(id));
            player.map_or(hello.role, Player::role)
        };
        let mut replaced = Vec::new();
        for role in [Role::Player, Role::Spectator] {
            let held = known.iter().filter(|it| it.has_seat() && it.role() == role);
            let wanted = returning.iter().filter(|id| role_of(id) == role).count();
            let more = wanted.saturating_sub(held.count());
            replaced.extend(self.make_room(hello.key, role, more)?);
        }
        Ok(Placement {
            returning,
            replaced,
        })
    }

    /// The seats that must go for `wanted` more players to fit.
    fn make_room(&self, key: PlayerKey, role: Role, wanted: usize) -> Result<Vec<SeatId>, Refusal> {
        let (roster, own) = (self.roster, self.seats.of_key(key));
        let mut free = match role {
            _ if wanted == 0 => return Ok(Vec::new()),
            Role::Player => {
                let taken = roster.seats_taken() + self.state.unclaimed(Some(key));
                // However many reservations there are, one of them may have any empty seat.
                let reserved = self.state.reserved.contains(&key)
                    && own.is_none()
                    && roster.seats_taken() < roster.max_players();
                (roster.max_players().saturating_sub(taken)).max(reserved.into())
            }
            Role::Spectator => usize::from(roster.config.max_spectators)
                .saturating_sub(roster.count(Role::Spectator)),
        };
        let mut replaceable = self
            .replaceable(role)
            .into_iter()
            .filter(|(id, _)| Some(*id) != own);
        let mut replaced = Vec::new();
        while free < wanted {
            let (id, players) = replaceable.next().ok_or(Refusal::Full)?;
            replaced.push(id);
            free += players;
        }
        Ok(replaced)
    }

    /// Seats that a newcomer may take, longest away first, each with its players of this role.
    fn replaceable(&self, role: Role) -> Vec<(SeatId, usize)> {
        let is_forfeit = |seat: &Seat| {
            let long_away = seat.away && self.now.since(seat.heard) >= REPLACE_AFTER;
            self.roster.config.replace_away && long_away && !self.state.reserved.contains(&seat.key)
        };
        let mut seats: Vec<_> = self.seats.iter().filter(|it| is_forfeit(it.1)).collect();
        seats.sort_by_key(|(_, seat)| seat.heard);
        let has_role = |id: &&PlayerId| self.roster.get(**id).is_some_and(|it| it.role() == role);
        let sized = (seats.into_iter())
            .map(|(id, seat)| (id, seat.players.iter().filter(has_role).count()));
        sized.filter(|(_, players)| *players > 0).collect()
    }

    /// The players' seats that a newcomer with no reservation could take.
    pub fn free_seats(&self) -> usize {
        let roster = self.roster;
        match roster.phase() {
            _ if self.state.access.is_closed || self.held_for.is_some() => 0,
            Phase::Ended if !roster.config.rematches => 0,
            Phase::Playing if !roster.config.late_join => 0,
            Phase::Lobby | Phase::Playing | Phase::Ended => self.unreserved_seats(),
        }
    }

    /// The players' seats that are empty and held for nobody, or that a newcomer may take over.
    pub(super) fn unreserved_seats(&self) -> usize {
        let taken = self.roster.seats_taken() + self.state.unclaimed(None);
        let seats = self.roster.max_players();
        (seats.saturating_sub(taken) + self.forfeit_seats()).min(seats)
    }

    pub(super) fn forfeit_seats(&self) -> usize {
        self.replaceable(Role::Player).iter().map(|it| it.1).sum()
    }
}
