//! What a game's rules can do on the host.

use std::fmt;
use std::ops::{Deref, DerefMut};

use super::deferred::SharedTick;
use super::sides::{AnyHost, Either};
use crate::base::ids::{PlayerId, Team};
use crate::base::listing::{Phase, Property};
use crate::schema::protocol::EncodedMessage;
use crate::schema::protocol::request::Request;
use crate::schema::{Data, Replicate, Typed};
use crate::session::error::{Error, Refusal};
use crate::session::grant::check_team;
use crate::session::host::HostSession;
use crate::session::messages::{Received, ReceivedRequest, ReplyTo, To, encode_message};
use crate::session::port::Port;
use crate::session::roster::{Player, Role, Roster, RosterChange};
use crate::world::{HostWorld, WorldError};

/// The host's powers over its session. It derefs to the [`HostWorld`], and that to the
/// [`World`](crate::World). `Session::as_host` has an example.
///
/// In a tick of a [rollback](crate::Protocol::rollback) game every member has one. Changes to the
/// lobby, kicks and messages then take effect once the tick is confirmed.
///
/// # Panics
/// In such a tick, if it is asked for what only the host's machine knows or decides: messages and
/// requests that have come, keys, accounts, bans, seats and passwords. Use those between ticks.
pub struct Host<'a>(pub(super) Powers<'a>);

pub(super) enum Powers<'a> {
    Session(HostSession<'a, AnyHost>, &'a mut dyn Port),
    Rules(SharedTick<'a>),
}

#[cold]
#[track_caller]
fn refuse_in_rules() -> ! {
    panic!(
        "only the host's machine can do this, and the ticks of a rollback game must be the same on every machine; do it between ticks, with `Session::as_host`"
    )
}

impl<'a> Host<'a> {
    #[track_caller]
    pub(super) fn parts(&self) -> (&HostSession<'a, AnyHost>, &dyn Port) {
        match &self.0 {
            Powers::Session(session, port) => (session, &**port),
            Powers::Rules(_) => refuse_in_rules(),
        }
    }

    #[track_caller]
    pub(super) fn parts_mut(&mut self) -> (&mut HostSession<'a, AnyHost>, &mut dyn Port) {
        match &mut self.0 {
            Powers::Session(session, port) => (session, &mut **port),
            Powers::Rules(_) => refuse_in_rules(),
        }
    }

    #[track_caller]
    pub(super) fn session(&self) -> &HostSession<'a, AnyHost> {
        self.parts().0
    }

    #[track_caller]
    pub(super) fn session_mut(&mut self) -> &mut HostSession<'a, AnyHost> {
        self.parts_mut().0
    }

    /// Does something to the session: now, or in a rollback game's tick once that is confirmed.
    pub(super) fn act(
        &mut self,
        action: impl FnOnce(&mut Host<'_>) -> Result<(), Error> + Send + 'static,
    ) -> Result<(), Error> {
        match &mut self.0 {
            Powers::Session(..) => return action(self),
            Powers::Rules(tick) => tick.defer(action),
        }
        Ok(())
    }

    /// The same for what cannot fail.
    pub(super) fn act_surely(&mut self, action: impl FnOnce(&mut Host<'_>) + Send + 'static) {
        _ = self.act(|host| {
            action(host);
            Ok(())
        });
    }
}

impl Deref for Host<'_> {
    type Target = HostWorld;

    #[inline]
    fn deref(&self) -> &HostWorld {
        match &self.0 {
            Powers::Session(session, _) => session.sync.world(),
            Powers::Rules(tick) => tick.world,
        }
    }
}

impl DerefMut for Host<'_> {
    #[inline]
    fn deref_mut(&mut self) -> &mut HostWorld {
        match &mut self.0 {
            Powers::Session(session, _) => session.sync.world_mut(),
            Powers::Rules(tick) => tick.world,
        }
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
        match &self.0 {
            Powers::Session(session, _) => session.membership.roster(),
            Powers::Rules(tick) => tick.roster,
        }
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
        self.act_surely(|host| {
            host.session_mut().editor().enter(Phase::Playing);
        });
    }

    /// Ends the match. Without `Settings::rematches`, newcomers are refused until the session
    /// returns to its lobby or starts.
    pub fn end(&mut self) {
        self.act_surely(|host| {
            host.session_mut().editor().enter(Phase::Ended);
        });
    }

    /// Goes back to the lobby for a rematch. A session with no lobby starts at once.
    pub fn return_to_lobby(&mut self) {
        self.act_surely(|host| {
            let phase = host
                .roster()
                .start_rule()
                .map_or(Phase::Playing, |_| Phase::Lobby);
            host.session_mut().editor().enter(phase);
        });
    }

    /// Has every member load again, as for a rematch on another map. Set the properties that name
    /// it first.
    ///
    /// Each member gets [`Event::Reload`](crate::Event::Reload), and one with manual loading is
    /// back in [`Status::Loading`](crate::Status::Loading). Until a machine has loaded, its players
    /// hold up the ready check, are not among the [`players`](Self::players), and are shown nothing
    /// new of the world. Change the world in the same tick or later.
    pub fn reload(&mut self) {
        self.act_surely(|host| {
            host.session_mut().reload();
        });
    }

    /// Pauses the game on every member, or lets it go on. The rules get no ticks in a pause, but
    /// players can still join, leave and talk, and the host can change the world between ticks.
    ///
    /// So that everyone stops and starts on the same tick, it takes effect once the furthest guest
    /// can have heard: after a round trip, or half a second at most.
    pub fn set_paused(&mut self, is_paused: bool) -> Result<(), WorldError> {
        let session = match &mut self.0 {
            Powers::Session(session, _) => session,
            Powers::Rules(SharedTick { world, .. }) => {
                let next = world.now + 1;
                return world.set_paused_from(is_paused, next);
            }
        };
        match session.sync {
            Either::Replication(it) => it.set_paused(is_paused, session.state.seats.links.lend()),
            Either::Rollback(it, _) => it.set_paused(is_paused),
        }
    }

    /// Sets a property, for the members and in the listing.
    pub fn set_property(&mut self, name: &str, value: impl Into<Property>) -> Result<(), Error> {
        let (name, value) = (name.to_owned(), value.into());
        self.act(move |host| {
            let mut properties = host.roster().properties().clone();
            properties.set(&name, value)?;
            if properties != *host.roster().properties() {
                host.session_mut()
                    .editor()
                    .change(RosterChange::Properties(properties));
            }
            Ok(())
        })
    }

    /// Puts a player on a team or on none, however uneven that leaves the teams.
    pub fn assign_team(&mut self, player: PlayerId, team: Option<Team>) -> Result<(), Error> {
        self.act(move |host| {
            host.roster()
                .get(player)
                .ok_or(Error::UnknownPlayer(player))?;
            check_team(team, host.roster())?;
            host.session_mut()
                .editor()
                .edit(player, |state| state.team = team);
            Ok(())
        })
    }

    /// Moves as few players as it takes, newest first, until teams differ by at most one. It
    /// splits no party, so teams may stay less even than that.
    pub fn balance_teams(&mut self) {
        self.act_surely(|host| {
            let players = host.roster().players().map(Player::id);
            let in_a_party = Vec::from_iter(players.filter(|&it| host.party_of(it).len() > 1));
            host.session_mut().editor().balance_teams(&in_a_party);
        });
    }

    /// Makes a player a spectator, or a spectator a player if a seat is free.
    pub fn set_role(&mut self, player: PlayerId, role: Role) -> Result<(), Error> {
        self.act(move |host| {
            let roster = host.session_mut().membership.roster();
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
            host.session_mut()
                .editor()
                .edit(player, |state| (state.role, state.team) = (role, team));
            Ok(())
        })
    }
}

/// When a message may be read.
#[derive(Clone, Copy)]
enum Timing {
    Now,
    WithTick,
}

/// Messages and requests.
impl Host<'_> {
    /// Sends a message from the host's rules.
    pub fn send<M: Data>(&mut self, to: To, message: &M) -> Result<(), Error> {
        self.send_at(to, Timing::Now, message)
    }

    /// Sends a message that is read only once the recipient draws this tick, and holds each entity
    /// that the message names and that it may see. It waits for a guest that is reloading. One
    /// that has yet to load for the first time gets [`MessagesLost`](crate::Event::MessagesLost).
    pub fn send_timed<M: Data>(&mut self, to: To, message: &M) -> Result<(), Error> {
        self.send_at(to, Timing::WithTick, message)
    }

    fn send_at<M: Data>(&mut self, to: To, timing: Timing, message: &M) -> Result<(), Error> {
        let encoded = match &self.0 {
            Powers::Session(session, _) => session.mailbox.encode_message(message)?,
            // It is encoded in the tick, since a bad one must fail on every member alike.
            Powers::Rules(tick) => encode_message(&tick.world.registry, message, false)?,
        };
        self.act(move |host| host.route(to, timing, encoded))
    }

    fn route(&mut self, to: To, timing: Timing, message: EncodedMessage) -> Result<(), Error> {
        let (tick, session) = (
            matches!(timing, Timing::WithTick).then_some(self.now),
            self.session_mut(),
        );
        let outgoing = session.mailbox.message((None, to), tick, message)?;
        session.router().route(to, outgoing)
    }

    /// The next message of this type, from the same queue that the session reads.
    pub fn next_message<M: Replicate>(&mut self) -> Option<Received<M>> {
        let session = self.session_mut();
        session
            .mailbox
            .next_message(&Typed::NEW, session.clock.running)
    }

    /// The next request of this type. Answer it with [`reply`](Self::reply) or
    /// [`decline`](Self::decline), now or later.
    pub fn next_request<Q: Request>(&mut self) -> Option<ReceivedRequest<Q>> {
        let session = self.session_mut();
        session.mailbox.next_request(session.clock.running)
    }

    /// Answers a request. Only the first answer counts.
    pub fn reply<Q: Request>(&mut self, to: ReplyTo<Q>, reply: &Q::Reply) -> Result<(), Error> {
        let message = self.session_mut().mailbox.reply(to.0, reply)?;
        self.session_mut().router().answer(to.0, message);
        Ok(())
    }

    /// Fails a request, with a reason of at most 200 characters.
    pub fn decline<Q: Request>(&mut self, to: ReplyTo<Q>, reason: &str) {
        let message = self.session_mut().mailbox.refusal(to.0, reason);
        self.session_mut().router().answer(to.0, message);
    }
}
