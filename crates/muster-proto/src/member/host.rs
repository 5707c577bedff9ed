//! What a game's rules can do on the host.

use std::fmt;
use std::ops::{Deref, DerefMut};

use crate::base::ids::{PlayerId, Team};
use crate::base::listing::{Phase, Property};
use crate::replication::ReplicationHost;
use crate::schema::Replicate;
use crate::schema::protocol::request::Request;
use crate::session::error::{Error, Refusal};
use crate::session::grant::check_team;
use crate::session::host::HostSession;
use crate::session::messages::{Received, ReceivedRequest, ReplyTo, To};
use crate::session::port::Port;
use crate::session::roster::{Player, Role, Roster, RosterChange};
use crate::world::{HostWorld, WorldError};

/// The host's powers over its session. It derefs to the [`HostWorld`], and that to the
/// [`World`](crate::World). `Session::as_host` has an example.
pub struct Host<'a> {
    pub(super) session: HostSession<'a, ReplicationHost>,
    pub(super) port: &'a mut dyn Port,
}

impl Deref for Host<'_> {
    type Target = HostWorld;

    #[inline]
    fn deref(&self) -> &HostWorld {
        self.session.sync.world()
    }
}

impl DerefMut for Host<'_> {
    #[inline]
    fn deref_mut(&mut self) -> &mut HostWorld {
        self.session.sync.world_mut()
    }
}

impl fmt::Debug for Host<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Host")
            .field("tick", &self.tick())
            .finish_non_exhaustive()
    }
}

/// The lobby.
impl Host<'_> {
    /// Who is in the session.
    pub fn roster(&self) -> &Roster {
        self.session.membership.roster()
    }

    /// Whether the session is in its lobby, playing or ended.
    pub fn phase(&self) -> Phase {
        self.roster().phase()
    }

    /// The players who should have an entity: loaded and not spectating, whether present or away.
    pub fn players(&self) -> Vec<PlayerId> {
        let plays = |player: &&Player| player.is_loaded() && player.role() == Role::Player;
        self.roster()
            .players()
            .filter(plays)
            .map(Player::id)
            .collect()
    }

    /// Starts the match, whoever is ready.
    pub fn start(&mut self) {
        self.session.editor().enter(Phase::Playing);
    }

    /// Ends the match. Without `Settings::rematches`, newcomers are refused until the session
    /// returns to its lobby or starts.
    pub fn end(&mut self) {
        self.session.editor().enter(Phase::Ended);
    }

    /// Goes back to the lobby for a rematch. A session with no lobby starts at once.
    pub fn return_to_lobby(&mut self) {
        let phase = self
            .roster()
            .start_rule()
            .map_or(Phase::Playing, |_| Phase::Lobby);
        self.session.editor().enter(phase);
    }

    /// Has every member load again, as for a rematch on another map. Set the properties that name
    /// it first.
    ///
    /// Each member gets [`Event::Reload`](crate::Event::Reload), and one with manual loading is
    /// back in [`Status::Loading`](crate::Status::Loading). Until a machine has loaded, its players
    /// hold up the ready check, are not among the [`players`](Self::players), and are shown nothing
    /// new of the world. Change the world in the same tick or later.
    pub fn reload(&mut self) {
        self.session.reload();
    }

    /// Pauses the game on every member, or lets it go on. The rules get no ticks in a pause, but
    /// players can still join, leave and talk, and the host can change the world between ticks.
    ///
    /// So that everyone stops and starts on the same tick, it takes effect once the furthest guest
    /// can have heard: after a round trip, or half a second at most.
    pub fn set_paused(&mut self, is_paused: bool) -> Result<(), WorldError> {
        let links = self.session.state.seats.links.lend();
        self.session.sync.set_paused(is_paused, links)
    }

    /// Sets a property, for the members and in the listing.
    pub fn set_property(&mut self, name: &str, value: impl Into<Property>) -> Result<(), Error> {
        let mut properties = self.roster().properties().clone();
        properties.set(name, value)?;
        if properties != *self.roster().properties() {
            self.session
                .editor()
                .change(RosterChange::Properties(properties));
        }
        Ok(())
    }

    /// Puts a player on a team or on none, however uneven that leaves the teams.
    pub fn assign_team(&mut self, player: PlayerId, team: Option<Team>) -> Result<(), Error> {
        self.roster()
            .get(player)
            .ok_or(Error::UnknownPlayer(player))?;
        check_team(team, self.roster())?;
        self.session
            .editor()
            .edit(player, |state| state.team = team);
        Ok(())
    }

    /// Moves as few players as it takes, newest first, until teams differ by at most one. It
    /// splits no party, so teams may stay less even than that.
    pub fn balance_teams(&mut self) {
        let players = self.roster().players().map(Player::id);
        let in_a_party = Vec::from_iter(players.filter(|&it| self.party_of(it).len() > 1));
        self.session.editor().balance_teams(&in_a_party);
    }

    /// Makes a player a spectator, or a spectator a player if a seat is free.
    pub fn set_role(&mut self, player: PlayerId, role: Role) -> Result<(), Error> {
        let roster = self.session.membership.roster();
        if roster
            .get(player)
            .ok_or(Error::UnknownPlayer(player))?
            .role()
            == role
        {
            return Ok(());
        }
        if role == Role::Player && roster.seats_taken() >= roster.max_players() {
            return Err(Refusal::Full.into());
        }
        let team = roster.smallest_team(role, None);
        self.session
            .editor()
            .edit(player, |state| (state.role, state.team) = (role, team));
        Ok(())
    }
}

/// Messages and requests.
impl Host<'_> {
    /// Sends a message from the host's rules.
    pub fn send<M: Replicate>(&mut self, to: To, message: &M) -> Result<(), Error> {
        let outgoing = self.session.mailbox.message((None, to), None, message)?;
        self.session.router().route(to, outgoing)
    }

    /// Sends a message that is read only once the recipient draws this tick, and holds each entity
    /// that the message names and that it may see. It waits for a guest that is reloading. One
    /// that has yet to load for the first time gets [`MessagesLost`](crate::Event::MessagesLost).
    pub fn send_timed<M: Replicate>(&mut self, to: To, message: &M) -> Result<(), Error> {
        let outgoing = self
            .session
            .mailbox
            .message((None, to), Some(self.now), message)?;
        self.session.router().route(to, outgoing)
    }

    /// The next message of this type, from the same queue that the session reads.
    pub fn next_message<M: Replicate>(&mut self) -> Option<Received<M>> {
        self.session
            .mailbox
            .next_message(self.session.clock.running)
    }

    /// The next request of this type. Answer it with [`reply`](Self::reply) or
    /// [`decline`](Self::decline), now or later.
    pub fn next_request<Q: Request>(&mut self) -> Option<ReceivedRequest<Q>> {
        self.session
            .mailbox
            .next_request(self.session.clock.running)
    }

    /// Answers a request. Only the first answer counts.
    pub fn reply<Q: Request>(&mut self, to: ReplyTo<Q>, reply: &Q::Reply) -> Result<(), Error> {
        let message = self.session.mailbox.reply(to.0, reply)?;
        self.session.router().answer(to.0, message);
        Ok(())
    }

    /// Fails a request, with a reason of at most 200 characters.
    pub fn decline<Q: Request>(&mut self, to: ReplyTo<Q>, reason: &str) {
        let message = self.session.mailbox.refusal(to.0, reason);
        self.session.router().answer(to.0, message);
    }
}
