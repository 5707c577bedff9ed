//! The one way in which a host changes its roster, so that guests and synchronisation follow.

use std::mem;

use crate::base::ids::{PlayerId, Team};
use crate::base::listing::Phase;
use crate::base::text::{distinct_name, is_form_of};
use crate::session::clock::RunningTime;
use crate::session::event::Departure;
use crate::session::packets::{Hello, Name};
use crate::session::roster::membership::Membership;
use crate::session::roster::{Heir, Player, PlayerRecord, PlayerState, Role, Roster, RosterChange};
use crate::session::seats::{SeatId, Seats};
use crate::session::sync::{HostChange, HostSync};

/// What guests have yet to be told of a host's roster.
#[derive(Default)]
pub(crate) struct RosterLog {
    unsent: Vec<RosterChange>,
    /// The host's own players, once it has taken them off the roster to leave.
    departed: Vec<PlayerRecord>,
}

impl RosterLog {
    pub fn has_unsent(&self) -> bool {
        !self.unsent.is_empty()
    }

    pub fn take_unsent(&mut self) -> Vec<RosterChange> {
        mem::take(&mut self.unsent)
    }

    pub fn departed(&self) -> &[PlayerRecord] {
        &self.departed
    }
}

pub(crate) struct RosterEditor<'a> {
    pub membership: &'a mut Membership,
    pub log: &'a mut RosterLog,
    pub seats: &'a mut Seats,
    pub sync: &'a mut dyn HostSync,
    pub now: RunningTime,
}

impl RosterEditor<'_> {
    pub(super) fn roster(&self) -> &Roster {
        self.membership.roster()
    }

    /// Changes the roster here, and for everyone with the next flush.
    pub fn change(&mut self, change: RosterChange) {
        self.log.unsent.push(change.clone());
        self.membership.apply(change, self.now);
    }

    pub fn enter(&mut self, phase: Phase) {
        if self.roster().phase() != phase {
            self.change(RosterChange::Phase(phase));
        }
    }

    /// Edits a player, and tells everyone if that changed anything.
    pub fn edit(&mut self, player: PlayerId, edit: impl FnOnce(&mut PlayerState)) {
        let Some(old) = self.roster().get(player).map(|player| player.state) else {
            return;
        };
        let mut state = old;
        edit(&mut state);
        if state.team != old.team {
            self.sync
                .notify(HostChange::TeamChanged(player, state.team));
        }
        if state.away && !old.away {
            self.sync.notify(HostChange::PlayerAway(player));
        }
        if state != old {
            self.change(RosterChange::Update(player, state));
        }
    }

    /// Edits each of a seat's players.
    pub fn edit_seat(&mut self, id: SeatId, edit: impl Fn(&mut PlayerState)) {
        let players = self.seats.get(id).map(|seat| seat.players.clone());
        for player in players.into_iter().flatten() {
            self.edit(player, &edit);
        }
    }

    /// Treats what the host's own game has said as it treats a guest's requests.
    pub fn apply_local_requests(&mut self) {
        let (loading, ready) = (
            self.membership.loading(),
            self.membership.replace_ready(None),
        );
        for index in 0..self.membership.players().len() {
            self.edit(self.membership.players()[index], |state| {
                (state.loaded, state.percent) = (loading.done, loading.percent);
                state.ready = ready.unwrap_or(state.ready);
            });
        }
        // A dedicated server has nobody to hide the world from.
        if self.membership.is_seated() {
            self.sync.notify(HostChange::LocalLoading {
                is_done: loading.done,
            });
        }
    }

    /// Adds the player called `name` of the machine that sent `hello`, to `team` or the smallest.
    pub fn add_player(&mut self, player: PlayerId, hello: &Hello, name: &Name, team: Option<Team>) {
        let state = PlayerState {
            team: team
                .filter(|_| hello.role == Role::Player)
                .or_else(|| self.roster().smallest_team(hello.role, hello.team)),
            role: hello.role,
            ..PlayerState::default()
        };
        self.sync.notify(HostChange::PlayerJoined {
            player,
            team: state.team,
            is_local: hello.key == self.membership.key(),
        });
        let name = distinct_name(&name.0, self.roster().players().map(Player::name));
        self.change(RosterChange::Add(PlayerRecord {
            id: player,
            name,
            state,
        }));
    }

    /// Gives a returning player the name that it has now, and its seat if it is from a save.
    pub fn welcome_back(&mut self, id: PlayerId, name: &Name) {
        let Some(player) = self.roster().get(id) else {
            return;
        };
        let is_from_save = !player.has_seat();
        if !is_form_of(player.name(), &name.0) {
            let name = distinct_name(&name.0, self.roster().players().map(Player::name));
            self.change(RosterChange::Rename(id, name));
        }
        if is_from_save {
            self.find_team(id);
            self.edit(id, |state| {
                (state.saved, state.away, state.loaded) = (false, false, false)
            });
        }
    }

    /// Removes a player from the roster, and its entities from the world.
    pub fn remove_player(&mut self, player: PlayerId, reason: Departure) {
        self.sync.notify(HostChange::PlayerLeft(player));
        self.change(RosterChange::Remove(player, reason));
    }

    /// Takes a leaving host's players off the roster. Their entities go when an heir takes over.
    pub fn remove_local_players(&mut self) {
        for player in self.membership.players().to_vec() {
            let record = self.roster().get(player).map(PlayerRecord::of);
            self.log.departed.extend(record);
            self.change(RosterChange::Remove(player, Departure::Quit));
        }
    }

    /// Names the heirs, and has those with a link sent all that an heir holds.
    pub fn set_heirs(&mut self, heirs: Vec<Heir>) {
        for &Heir { key, .. } in self.membership.roster().heirs.iter().chain(&heirs) {
            let is_heir = heirs.iter().any(|heir| heir.key == key);
            if let Some(link) =
                (self.seats.of_key(key)).and_then(|id| self.seats.guest_link_mut(id))
                && link.is_heir != is_heir
            {
                (link.is_heir, link.owes_migration_state) = (is_heir, is_heir);
                self.sync.notify(HostChange::HeirChanged {
                    guest: link.guest,
                    is_heir,
                });
            }
        }
        if heirs != self.roster().heirs {
            self.change(RosterChange::Heirs(heirs));
        }
    }
}
