//! What a game asks of its session, which is the same whether or not this member hosts.

use super::{HostOrGuest, SessionLayer};
use crate::base::ids::{PlayerId, Team};
use crate::base::listing::Phase;
use crate::schema::protocol::Direction;
use crate::schema::protocol::request::Request;
use crate::schema::{Data, Reader};
use crate::session::error::{Error, RequestFailure};
use crate::session::event::Event;
use crate::session::messages::{Mailbox, OutgoingMessage, Received, RequestId, To};
use crate::session::packets::FromGuest;
use crate::session::roster::membership::Loading;
use crate::session::sync::Synchroniser;

impl<S: Synchroniser> SessionLayer<S> {
    /// The next thing that the game has not been told.
    pub fn next_event(&mut self) -> Option<Event> {
        self.membership.next_event()
    }

    /// Tells the game something that happened outside the session.
    pub fn raise(&mut self, event: Event) {
        self.membership.raise(event);
    }

    /// Says how far the game has loaded, from 0 to 1.
    pub fn set_progress(&mut self, fraction: f32) {
        if !self.membership.loading().done {
            let percent = (fraction.clamp(0.0, 1.0) * 100.0).round() as u8;
            self.membership.set_loading(Loading {
                percent,
                done: false,
            });
            self.apply_local_requests();
        }
    }

    /// Says that the game has loaded.
    pub fn finish_loading(&mut self) {
        self.membership.set_loading(Loading {
            done: true,
            ..self.membership.loading()
        });
        self.apply_local_requests();
    }

    /// Ticks or clears the lobby's ready box.
    pub fn set_ready(&mut self, ready: bool) {
        self.membership.replace_ready(Some(ready));
        self.apply_local_requests();
    }

    /// A guest sends them with its next update.
    fn apply_local_requests(&mut self) {
        if let Some(mut host) = self.as_host().filter(|it| it.membership.is_open()) {
            host.editor().apply_local_requests();
        }
    }

    fn check_seated(&self) -> Result<(), Error> {
        let is_seated =
            self.is_host() || (self.membership.is_open() && self.membership.is_seated());
        is_seated.then_some(()).ok_or(Error::NotConnected)
    }

    fn check_local(&self, player: PlayerId) -> Result<(), Error> {
        self.check_seated()?;
        let is_local = self.players().contains(&player);
        is_local.then_some(()).ok_or(Error::UnknownPlayer(player))
    }

    /// Asks to move a local player to another team.
    pub fn choose_team(&mut self, player: PlayerId, team: Team) {
        let is_there = (self.roster().get(player)).is_some_and(|it| it.team() == Some(team));
        if self.check_local(player).is_ok() && !is_there {
            match self.side() {
                HostOrGuest::Host(mut host) => host.editor().choose_team(player, team),
                HostOrGuest::Guest(guest) => {
                    _ = guest.state.send_control(&FromGuest::Team(player, team))
                }
            }
        }
    }

    /// Starts the match, or asks the host to.
    pub fn start(&mut self) -> Result<(), Error> {
        self.check_seated()?;
        let (may_start, limit) = (
            self.roster().lets_start(self.players()),
            self.mailbox.limits.max_queued,
        );
        match self.side() {
            HostOrGuest::Host(mut host) => host.editor().enter(Phase::Playing),
            HostOrGuest::Guest(_) if !may_start => {
                return Err(Error::NotAllowed(
                    "in this game only the host can start the match",
                ));
            }
            HostOrGuest::Guest(guest) => {
                let has_room = guest.state.send_control(&FromGuest::Start);
                has_room.then_some(()).ok_or(Error::QueueFull { limit })?;
            }
        }
        Ok(())
    }

    /// Sends a message from a local player. Only a host can send one from nobody.
    pub fn send<M: Data>(
        &mut self,
        from: Option<PlayerId>,
        to: To,
        message: &M,
    ) -> Result<(), Error> {
        from.map_or_else(|| self.check_seated(), |from| self.check_local(from))?;
        let message = self.mailbox.encode_message(message)?;
        self.dispatch(to, self.mailbox.message((from, to), None, message)?)
    }

    fn dispatch(&mut self, to: To, message: OutgoingMessage) -> Result<(), Error> {
        let guest = match self.side() {
            HostOrGuest::Host(mut host) => return host.router().route(to, message),
            HostOrGuest::Guest(guest) => guest,
        };
        let roster = guest.membership.roster();
        match (to, &mut guest.state.link) {
            _ if guest.mailbox.direction_of(&message.envelope) == Direction::FromHost => Err(
                Error::NotAllowed("only the host can send this type of message"),
            ),
            _ if to != To::Host && !roster.config.relay => Err(Error::NotAllowed(
                "in this game guests can only send messages to the host",
            )),
            (To::Player(player), _) if roster.get(player).is_none() => {
                Err(Error::UnknownPlayer(player))
            }
            (_, Some(link)) => link.send(message, &guest.mailbox.limits),
            (_, None) => Err(Error::NotConnected),
        }
    }

    /// The next message of this type.
    pub fn next_message<R: Reader>(&mut self, reader: &R) -> Option<Received<R::Output>> {
        self.mailbox.next_message(reader, self.clock.running)
    }

    /// Sends a request to the host from the first local player.
    pub fn request<Q: Request>(&mut self, request: &Q) -> Result<RequestId<Q>, Error> {
        self.check_seated()?;
        let nobody =
            Error::NotAllowed("a request comes from a player, and a dedicated server has none");
        let from = *self.players().first().ok_or(nobody)?;
        let id = self.mailbox.requests.next_id()?;
        let (message, kind) = self.mailbox.request(from, id, request)?;
        self.dispatch(To::Host, message)?;
        let (registry, timeout) = (self.registry().clone(), self.mailbox.limits.request_timeout);
        self.mailbox.requests.expect(id, (registry, kind), timeout);
        Ok(RequestId::new(id))
    }

    /// The outcome of a request, once it has one.
    pub fn take_reply<Q: Request>(
        &mut self,
        id: RequestId<Q>,
    ) -> Option<Result<Q::Reply, RequestFailure>> {
        self.mailbox.requests.take(id.0)
    }

    /// The mailbox, for a recording to tap.
    pub(crate) fn mailbox_mut(&mut self) -> &mut Mailbox {
        &mut self.mailbox
    }
}
