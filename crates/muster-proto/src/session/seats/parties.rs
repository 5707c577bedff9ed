//! Finds seats and one team for a whole party.

use super::applications::Entrant;
use super::capacity::Capacity;
use crate::base::ids::Team;
use crate::base::party::PartyId;
use crate::session::error::Refusal;
use crate::session::roster::Role;

impl Capacity<'_> {
    /// The most players that a party may bring a team to.
    fn team_limit(&self) -> usize {
        self.roster
            .max_players()
            .div_ceil(self.roster.teams().max(1).into())
    }

    /// How many more players a party could bring to each team.
    pub fn free_in_teams(&self) -> Vec<usize> {
        let sizes = self.roster.team_sizes().into_iter();
        sizes
            .map(|it| self.team_limit().saturating_sub(it))
            .collect()
    }

    /// Whether some of a party have seats, so that the rest need not wait.
    pub(super) fn has_seated(&self, party: PartyId) -> bool {
        self.state.seated_with(party).next().is_some()
    }

    /// The team for `size` more players of a party: that of its players in the roster, or else the smallest.
    pub(super) fn team_for(
        &self,
        party: PartyId,
        size: usize,
        wanted: Option<Team>,
    ) -> Result<Option<Team>, Refusal> {
        if size > self.team_limit() {
            return Err(Refusal::PartyTooLarge);
        }
        let mates = self
            .state
            .seated_with(party)
            .chain(self.state.saved_with(party))
            .find_map(|id| self.roster.get(id)?.team());
        let team = mates.or_else(|| self.roster.smallest_team(Role::Player, wanted));
        let taken =
            team.and_then(|Team(it)| self.roster.team_sizes().get(usize::from(it)).copied());
        match taken {
            Some(taken) if taken + size > self.team_limit() => Err(Refusal::Full),
            _ => Ok(team),
        }
    }

    /// Fails if a party that is still gathering could not fit, whatever reservations it turns out to have.
    pub(super) fn check_room_for(&self, party: PartyId, size: usize) -> Result<(), Refusal> {
        self.team_for(party, size, None)?;
        let most = self.unreserved_seats() + self.state.unclaimed(None);
        let empty = self
            .roster
            .max_players()
            .saturating_sub(self.roster.seats_taken());
        let fits = size <= most.min(empty + self.forfeit_seats());
        fits.then_some(()).ok_or(Refusal::Full)
    }

    /// Checks that all of `entrants` fit at once, and grants them one team.
    pub(super) fn place_party(
        &self,
        party: PartyId,
        entrants: &mut [Entrant],
    ) -> Result<(), Refusal> {
        let (mut size, mut reserved) = (0, 0);
        for hello in entrants.iter().map(|it| &it.incoming.hello) {
            self.place(hello)?;
            size += hello.names.len();
            reserved += usize::from(self.state.reserved.contains(&hello.key));
        }
        let empty = self
            .roster
            .max_players()
            .saturating_sub(self.roster.seats_taken());
        if size > (self.unreserved_seats() + reserved).min(empty + self.forfeit_seats()) {
            return Err(Refusal::Full);
        }
        let wanted = entrants.iter().find_map(|it| it.incoming.hello.team);
        let team = match entrants.iter().find_map(|it| it.grant.team) {
            Some(granted) => Some(granted),
            None => self.team_for(party, size, wanted)?,
        };
        entrants.iter_mut().for_each(|it| it.grant.team = team);
        Ok(())
    }
}
