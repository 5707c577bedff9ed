//! What can go wrong in a session, in words that a game can show.

use crate::base::file_error::FileError;
use crate::base::ids::PlayerId;
use crate::base::join_code::JoinCodeError;
use crate::base::listing::{DiscoveryError, PropertyError};
use crate::base::profile_error::ProfileError;
use crate::base::room::RoomNameError;
use crate::base::text::clean_reason;
use crate::base::transport_error::{CloseReason, TransportError};
use crate::schema::dynamic::DefinitionError;
use crate::schema::protocol::ProtocolError;
use crate::schema::{CodecError, Replicate};
use crate::world::WorldError;

/// Why a call failed, or why a session closed.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The protocol is not valid.
    #[error(transparent)]
    Protocol(#[from] ProtocolError),
    /// A type cannot be defined.
    #[error(transparent)]
    Definition(#[from] DefinitionError),
    /// The world refused a change.
    #[error(transparent)]
    World(#[from] WorldError),
    /// A value could not be encoded.
    #[error(transparent)]
    Codec(#[from] CodecError),
    /// The transport could not bind, listen or dial.
    #[error(transparent)]
    Transport(#[from] TransportError),
    /// A property is past a limit.
    #[error(transparent)]
    Property(#[from] PropertyError),
    /// A save or a recording cannot be read or written.
    #[error(transparent)]
    File(#[from] FileError),
    /// A profile cannot be read or stored.
    #[error(transparent)]
    Profile(#[from] ProfileError),
    /// A source of listings is out of order.
    #[error(transparent)]
    Discovery(#[from] DiscoveryError),
    /// A setting or an argument is out of range.
    #[error("{name} {problem}")]
    Setting {
        /// Which one.
        name: &'static str,
        /// What it must be.
        problem: String,
    },
    /// What was given to join names no game. The text names the cause.
    #[error("{0}")]
    BadTarget(String),
    /// Nobody answered in time.
    #[error(
        "no answer from {address}: check the address, that the game is hosted, and that no firewall blocks it"
    )]
    NoAnswer {
        /// What was dialled.
        address: String,
    },
    /// Dialling failed in a way that trying again would not cure.
    #[error("cannot reach {address}: {reason}")]
    Unreachable {
        /// What was dialled.
        address: String,
        /// What happened.
        reason: CloseReason,
    },
    /// No source of listings knows this join code.
    #[error("no game has the code {0}: check it, and that the game is still hosted")]
    UnknownCode(String),
    /// Quick match found no game, and was not to host one.
    #[error("no game has room: try again shortly")]
    NoGame,
    /// The host turned this machine away.
    #[error(transparent)]
    Refused(#[from] Refusal),
    /// The host removed this machine's players.
    #[error("removed by the host{}", after_colon(.reason))]
    Kicked {
        /// The host's words.
        reason: String,
    },
    /// The host removed this machine's players for good.
    #[error("banned by the host{}", after_colon(.reason))]
    Banned {
        /// The host's words.
        reason: String,
    },
    /// The host left, and had no heir.
    #[error("the host ended the session")]
    HostLeft,
    /// The host vanished, and no heir took over.
    #[error("the host is gone, and nobody took over")]
    HostLost,
    /// The seat was given up while this machine was away.
    #[error("the seat was given up while this player was away: join again")]
    SeatLost,
    /// Another process joined with the same key.
    #[error("this profile joined the game from somewhere else")]
    SeatTakenOver,
    /// The session has no seat yet, or has closed.
    #[error("not in a game: wait for Event::Connected")]
    NotConnected,
    /// The session's rules forbid it. The text says what.
    #[error("{0}")]
    NotAllowed(&'static str),
    /// The player has left, or is not one that the call can act for.
    #[error("there is no such player as {0} here")]
    UnknownPlayer(PlayerId),
    /// The protocol does not have this type in the part that it is used for.
    #[error(
        "the protocol does not have `{0}` for this use: add it with Protocol::message or Protocol::request"
    )]
    Unregistered(&'static str),
    /// A message is past the session's limit.
    #[error(
        "a message of {size} bytes is over the limit of {limit}: split it, or raise the host's Settings::max_message"
    )]
    MessageTooLarge {
        /// Its encoded size.
        size: usize,
        /// The limit.
        limit: usize,
    },
    /// Too much is waiting to be sent or read.
    #[error(
        "{limit} bytes of messages are already waiting: send later, or raise Settings::max_queued"
    )]
    QueueFull {
        /// The limit.
        limit: usize,
    },
    /// A request got no reply.
    #[error(transparent)]
    Request(#[from] RequestFailure),
}

impl Error {
    pub(crate) fn setting(name: &'static str, problem: impl Into<String>) -> Self {
        Self::Setting {
            name,
            problem: problem.into(),
        }
    }
}

impl From<JoinCodeError> for Error {
    fn from(error: JoinCodeError) -> Self {
        Self::BadTarget(error.to_string())
    }
}

impl From<RoomNameError> for Error {
    fn from(error: RoomNameError) -> Self {
        Self::BadTarget(error.to_string())
    }
}

fn after_colon(reason: &str) -> String {
    if reason.is_empty() {
        String::new()
    } else {
        format!(": {reason}")
    }
}

/// Why a host turned a newcomer away.
#[derive(Replicate, Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Refusal {
    /// The password is wrong or missing.
    #[error("wrong password")]
    WrongPassword,
    /// The key is banned.
    #[error("banned from this game{}", after_colon(.reason))]
    Banned {
        /// The host's words.
        #[net(max_len = 200)]
        reason: String,
    },
    /// There are too few free seats.
    #[error("the game is full")]
    Full,
    /// The match is over.
    #[error("the game has ended")]
    Ended,
    /// The match is running, and takes no late joiners.
    #[error("the game has started, and takes no late joiners")]
    Started,
    /// The two builds have different protocols.
    #[error("the host runs another version of the game: {difference}")]
    OtherVersion {
        /// The type or setting that differs.
        #[net(max_len = 200)]
        difference: String,
    },
    /// The game's own admission rule said no.
    #[error("the host declined{}", after_colon(.reason))]
    Declined {
        /// The rule's words.
        #[net(max_len = 200)]
        reason: String,
    },
    /// The host stayed past its limit on handshakes, or on joins from one address.
    #[error("the host has too many players joining at once: try again shortly")]
    Busy,
    /// The host itself plays with this key.
    #[error("the host is using this profile: sign in with another")]
    HostsOwnKey,
    /// The host's game did not answer the application in 30 s.
    #[error("the host did not decide on this player in time")]
    Unanswered,
    /// As many applications wait as the host holds.
    #[error("too many players are waiting to be admitted: try again shortly")]
    TooManyApplications,
    /// Another of the party was refused, or did not come in 30 s.
    #[error("the rest of the party did not get in")]
    PartyIncomplete,
    /// The party is larger than a team, or than the game.
    #[error("the party is too large for this game")]
    PartyTooLarge,
    /// The host has closed the game to newcomers, as a server does that is shutting down.
    #[error("the game takes no newcomers now")]
    Closed,
    /// The server has no room of that name.
    #[error("the server has no such room")]
    NoSuchRoom,
    /// The server has as many rooms as it may.
    #[error("the server can open no more rooms")]
    TooManyRooms,
}

impl Refusal {
    /// The refusal with its text made safe to show.
    pub(crate) fn cleaned(mut self) -> Self {
        if let Self::Banned { reason: text }
        | Self::Declined { reason: text }
        | Self::OtherVersion { difference: text } = &mut self
        {
            *text = clean_reason(text);
        }
        self
    }
}

/// Why a request got no reply.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum RequestFailure {
    /// The host's rules declined it, with these words.
    #[error("the host declined the request{}", after_colon(.0))]
    Declined(String),
    /// The host was there, and did not reply in time.
    #[error("the host did not reply to the request in time")]
    TimedOut,
    /// The host changed first. The old host may have acted on the request.
    #[error("the host changed before it replied to the request")]
    HostChanged,
    /// The request or its reply was lost with the link, or the session closed.
    #[error("the request or its reply was lost")]
    Lost,
    /// The host replied, with something that this build cannot read, such as a newer variant.
    #[error("the host's reply holds something that this version of the game does not know")]
    Unreadable,
    /// Its outcome has been taken already.
    #[error("there is no such request: its outcome has been taken already")]
    Unknown,
}
