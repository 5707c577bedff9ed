//! A session's messages and requests.

use muster_proto::__private::data::Typed;

use super::Session;
use crate::dynamic::{Data, Reader};
use crate::{Error, PlayerId, Received, Replicate, Request, RequestFailure, RequestId, To};

/// Messages and requests.
impl Session {
    /// Sends a message from the first local player. It arrives as its type was registered to:
    /// by default reliably, and in order.
    ///
    /// ```
    /// # use muster::{Protocol, Replicate, Session, To};
    /// #[derive(Replicate)]
    /// struct Chat(String);
    ///
    /// # let network = muster_sim::Network::new(1);
    /// # let settings = network.machine().settings();
    /// let protocol = Protocol::new("my-game").message::<Chat>();
    /// let mut session = Session::host(&protocol, settings.player("Ada"))?;
    /// session.send(To::Everyone, &Chat("hello".into()))?;
    /// let received = session.next_message::<Chat>().unwrap();
    /// assert_eq!((received.from, &*received.message.0), (session.player(), "hello"));
    /// # Ok::<(), muster::Error>(())
    /// ```
    pub fn send<M: Data>(&mut self, to: To, message: &M) -> Result<(), Error> {
        self.member.session.send(self.player(), to, message)
    }

    /// Sends a message from one of the [`local_players`](Self::local_players).
    pub fn send_from<M: Data>(
        &mut self,
        player: PlayerId,
        to: To,
        message: &M,
    ) -> Result<(), Error> {
        self.member.session.send(Some(player), to, message)
    }

    /// The next message of this type. Each type has its own queue, which can still be read after
    /// the session closes.
    pub fn next_message<M: Replicate>(&mut self) -> Option<Received<M>> {
        self.member.session.next_message(&Typed::NEW)
    }

    /// [`next_message`](Self::next_message), for a type that is defined at run time.
    pub fn next_message_dynamic<R: Reader>(&mut self, message: &R) -> Option<Received<R::Output>> {
        self.member.session.next_message(message)
    }

    /// Asks the host's rules something, also on the host. It ends in one reply or one failure,
    /// which [`take_reply`](Self::take_reply) gives.
    ///
    /// ```
    /// # use muster::{Protocol, Replicate, Request, Session};
    /// #[derive(Replicate)]
    /// struct Pay(u32);
    ///
    /// impl Request for Pay {
    ///     type Reply = u32;
    /// }
    ///
    /// # let network = muster_sim::Network::new(1);
    /// # let settings = network.machine().settings();
    /// let protocol = Protocol::new("my-game").request::<Pay>();
    /// let mut session = Session::host(&protocol, settings.player("Ada"))?;
    /// let asked = session.request(&Pay(30))?;
    ///
    /// // In the host's rules:
    /// # let mut host = session.as_host().unwrap();
    /// while let Some(request) = host.next_request::<Pay>() {
    ///     match 100u32.checked_sub(request.message.0) {
    ///         Some(change) => host.reply(request.id, &change)?,
    ///         None => host.decline(request.id, "that is too dear"),
    ///     }
    /// }
    ///
    /// assert_eq!(session.take_reply(asked), Some(Ok(70)));
    /// # Ok::<(), muster::Error>(())
    /// ```
    pub fn request<Q: Request>(&mut self, request: &Q) -> Result<RequestId<Q>, Error> {
        self.member.session.request(request)
    }

    /// The outcome of a request, or `None` while it has none. It is given once.
    pub fn take_reply<Q: Request>(
        &mut self,
        id: RequestId<Q>,
    ) -> Option<Result<Q::Reply, RequestFailure>> {
        self.member.session.take_reply(id)
    }
}
