//! Keeps teams even.

use super::editor::RosterEditor;
use crate::base::ids::{PlayerId, Team};
use crate::base::listing::Phase;
use crate::session::roster::{Player, Role};

impl RosterEditor<'_> {
    /// Moves a player in the lobby, if that leaves the teams no less even.
    pub fn choose_team(&mut self, player: PlayerId, team: Team) {
        let (roster, sizes) = (self.roster(), self.roster().team_sizes());
        let size = |Team(team)| sizes.get(usize::from(team)).copied();
        let own = (roster.get(player).filter(|it| it.role() == Role::Player)).map(Player::team);
        if let (Phase::Lobby, Some(own), Some(wanted)) = (roster.phase(), own, size(team))
            && own.and_then(size).is_none_or(|own| wanted < own)
        {
            self.edit(player, |state| state.team = Some(team));
        }
    }

    /// Puts every player on a team, then moves the newest players of the largest teams, but none
    /// that is `in_a_party`.
    pub fn balance_teams(&mut self, in_a_party: &[PlayerId]) {
        while let Some(smallest) = self.roster().smallest_team(Role::Player, None) {
            let sizes = self.roster().team_sizes();
            let size = |Team(team)| sizes.get(usize::from(team)).copied();
            let crowding = |player: &Player| player.team().and_then(size).unwrap_or(usize::MAX);
            let players =
                (self.roster().players()).filter(|it| it.role() == Role::Player && it.has_seat());
            let players =
                players.filter(|it| it.team().is_none() || !in_a_party.contains(&it.id()));
            match players.max_by_key(|player| crowding(player)) {
                Some(player) if crowding(player) > size(smallest).unwrap_or_default() + 1 => {
                    self.edit(player.id(), |state| state.team = Some(smallest));
                }
                _ => break,
            }
        }
    }

    /// Puts a player from a save on the smallest team, if the save gave it none that exists.
    pub fn find_team(&mut self, id: PlayerId) {
        if let Some(player) = self.roster().get(id) {
            let team = (player.team()).or_else(|| self.roster().smallest_team(player.role(), None));
            self.edit(id, |state| state.team = team);
        }
    }
}
