//! What a host says about its game to those who might join.

use std::time::Duration;

use muster_proto::__private::Endpoint;

use crate::transport::{Address, Fingerprint};
use crate::{Epoch, PartyTag, Phase, Properties, RoomName, SessionId, Version};

/// One game that can be joined. Anyone can announce one, so it is a claim, not a fact.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Listing {
    /// The name that the game gave its protocol.
    pub game: String,
    /// The protocol's hash. Only a build with the same hash can join. Every version of a game that
    /// states its versions has the same.
    pub protocol_hash: u64,
    /// The version of the host's build.
    pub version: Version,
    /// The session, which keeps its id through a change of host.
    pub session: SessionId,
    /// Rises with each change of host.
    pub epoch: Epoch,
    /// The session's name.
    pub name: String,
    /// The name of the host's player; empty for a dedicated server.
    pub host: String,
    /// Players who hold a seat, present or away.
    pub players: u16,
    /// Members who are present, the host included. Of two hosts that meet, the larger stays.
    pub present: u16,
    /// Seats in all.
    pub max_players: u16,
    /// Seats that a newcomer could take, which leaves out reserved ones.
    pub free_seats: u16,
    /// Whether the match has begun.
    pub phase: Phase,
    /// Whether joining takes a password.
    pub has_password: bool,
    /// Whether the host opened it for want of a game to join, and would still move to another.
    pub quick: bool,
    /// Whether only a search for its join code finds it. A directory keeps this to itself.
    pub unlisted: bool,
    /// The author's own facts about the session.
    pub properties: Properties,
    /// Where the host can be dialled, best first.
    pub addresses: Vec<Address>,
    /// The room, if the game is one of a server's.
    pub room: Option<RoomName>,
    /// The parties that are gathering in the game.
    pub parties: Vec<PartyTag>,
    /// What the host's transport will prove.
    pub fingerprint: Option<Fingerprint>,
    /// The time to the host and back, if the source measures it.
    pub round_trip: Option<Duration>,
}

impl Listing {
    pub(crate) fn endpoint(&self) -> Endpoint {
        Endpoint::new(self.addresses.iter().cloned(), self.fingerprint).in_room(self.room.clone())
    }

    /// A listing of this session, whose other fields are empty and are set one by one.
    pub fn new(game: impl Into<String>, protocol_hash: u64, session: SessionId) -> Self {
        Self {
            game: game.into(),
            protocol_hash,
            session,
            ..Self::default()
        }
    }
}
