//! Saves a host's world with its seats, and gives those seats back when hosting from a save.

use super::Hosting;
use super::lobby::team_for;
use super::seats::Seat;
use crate::archive::{SavedPlayer, SavedSeat, SavedWorld, Seating};
use crate::ids::PlayerId;
use crate::member::common::Common;
use crate::member::register::{RegisterChange, SeatRecord};
use crate::member::{Error, Member, PlayerKey, Side};
use crate::roster::{Entry, PlayerState, Role, RosterChange, unique_name};

impl Member {
    /// The host's world as it is now.
    pub fn save(&self) -> Result<SavedWorld, Error> {
        let Side::Host(hosting) = &self.side else {
            return Err(Error::NotAllowed(
                "only the host holds the whole world, so only it can save",
            ));
        };
        let authority = &hosting.authority;
        let tick = authority.last_tick() + u64::from(authority.is_ticking());
        let (properties, seating) = (self.roster().properties(), hosting.seating(&self.common));
        SavedWorld::of((authority.world(), tick), properties, seating)
            .map_err(|problem| problem.at(None).into())
    }
}

impl Hosting {
    fn seating(&self, common: &Common) -> Seating {
        let seat = |(&key, record): (&PlayerKey, &SeatRecord)| {
            let players = record
                .players
                .iter()
                .filter_map(|&id| common.roster.get(id));
            let players: Vec<_> = players
                .filter(|player| player.role() == Role::Player)
                .map(|player| SavedPlayer {
                    id: player.id(),
                    name: player.name().into(),
                    team: player.team(),
                })
                .collect();
            (!players.is_empty()).then_some(SavedSeat {
                key,
                hosted: key == common.identity.key,
                players,
            })
        };
        Seating {
            last_player: self.register.last_player,
            seats: self.register.seats.iter().filter_map(seat).collect(),
        }
    }

    /// Seats this machine's players, in their saved places if they have any, and every other saved
    /// player as away. Returns the former.
    pub(super) fn reseat(
        &mut self,
        common: &mut Common,
        seating: &Seating,
    ) -> Result<Vec<PlayerId>, Error> {
        self.register.last_player = seating.last_player;
        let mut hello = common.hello.clone();
        let plays = hello.role == Role::Player && !hello.names.is_empty();
        let seats = || seating.seats.iter();
        let own = (seats().find(|seat| seat.key == hello.key))
            .or_else(|| seats().find(|seat| seat.hosted && plays));
        let others = seats().filter(|seat| own.is_none_or(|own| own.key != seat.key));
        let needed = others.clone().map(|seat| seat.players.len()).sum::<usize>()
            + if plays { hello.names.len() } else { 0 };
        if needed > common.roster.max_players() {
            let problem = format!("must be at least {needed}, to seat the players of the save");
            return Err(Error::setting("max_players", problem));
        }
        let mut local = Vec::new();
        let places = own.filter(|_| plays).map_or(&[][..], |own| &own.players);
        for (saved, name) in places.iter().zip(&hello.names) {
            local.push(self.readmit(common, saved, &name.0, true));
        }
        hello.names.drain(..local.len());
        local.extend(self.enrol(common, &hello, true));
        common.roster.charter.host_players.clone_from(&local);
        for seat in others {
            let players: Vec<_> = (seat.players.iter())
                .map(|saved| self.readmit(common, saved, &saved.name, false))
                .collect();
            let record = SeatRecord {
                players: players.clone(),
                endpoint: None,
            };
            self.record(RegisterChange::Seat(seat.key, record));
            let id = (self.seats).insert(Seat::new(seat.key, players, common.clock.awake));
            self.set_away(common, id, true);
        }
        self.authority.sweep_owners();
        Ok(local)
    }

    fn readmit(
        &mut self,
        common: &mut Common,
        saved: &SavedPlayer,
        name: &str,
        local: bool,
    ) -> PlayerId {
        let kept = saved.team.filter(|team| team.0 < common.roster.teams());
        let state = PlayerState {
            team: kept.or_else(|| team_for(&common.roster, Role::Player, None)),
            loaded: !local,
            ..PlayerState::default()
        };
        let (id, name) = (saved.id, unique_name(name, &common.roster));
        self.authority.add_player(id, state.team, local);
        self.change(common, RosterChange::Add(Entry { id, name, state }));
        id
    }
}
