//! A game's messages and requests: their envelopes, and where they wait to be read.

mod inbox;
mod parcel;
mod requests;

pub(crate) use inbox::{Account, Inbox, Letter};
pub(crate) use parcel::{Header, Outgoing, Parcel};
pub(crate) use requests::Requests;

use super::signal::LinkToken;
use crate::ids::{EntityId, PlayerId, Team};
use crate::protocol::MessageKind;

/// Who a message is for. A machine gets it once, however many of its players it is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum To {
    /// The host.
    Host,
    /// One player.
    Player(PlayerId),
    /// The players of one team.
    Team(Team),
    /// The players who can see this entity.
    Viewers(EntityId),
    /// Everyone, the sender and the host included.
    Everyone,
}

/// A message that has arrived.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Received<M> {
    /// The player who sent it, which the host has checked, or `None` for the host's rules.
    pub from: Option<PlayerId>,
    /// Who it was sent to.
    pub to: To,
    /// The message.
    pub message: M,
}

/// A request that the host has yet to answer.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Request<Q> {
    /// What to reply to.
    pub id: ReplyTo,
    /// The player who asked.
    pub from: PlayerId,
    /// The request.
    pub message: Q,
}

/// Names a request for the one who made it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RequestId(pub(crate) u64);

/// Names a request for the host. It may be kept, and answered in a later tick.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ReplyTo {
    pub(crate) player: PlayerId,
    /// The link that the request came on, unless the host made it itself.
    pub(crate) link: Option<LinkToken>,
    pub(crate) id: RequestId,
    pub(crate) kind: MessageKind,
}
