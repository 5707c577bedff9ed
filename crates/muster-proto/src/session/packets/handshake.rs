//! The datagrams that travel outside any link: the handshake, its answers, and goodbyes.
//!
//! ```text
//! 0x03 version packet...     a handshake packet, in the value encoding
//! 0x05 version               "I speak this version, and not yours"; the same in every version
//! ```

use crate::base::bits::MAX_DATAGRAM;
use crate::base::connection::Fingerprint;
use crate::base::ids::{PlayerId, Team, TickNumber};
use crate::base::keys::PlayerKey;
use crate::base::listing::SessionId;
use crate::base::party::Party;
use crate::base::room::RoomName;
use crate::base::text::clean_reason;
use crate::link::is_link_datagram;
use crate::schema;
use crate::schema::Replicate;
use crate::schema::protocol::{GameHash, ManifestHash};
use crate::session::auth::{Attestation, Challenge, HostProof, Instance, PasswordOffer, Proof};
use crate::session::endpoint::Endpoint;
use crate::session::error::{Error, Refusal};
use crate::session::ids::{Epoch, LinkToken, Millis};
use crate::session::roster::{Heir, Role};
use crate::session::state::{Access, HistoryPoint, PlayTime};

pub(crate) const VERSION: u8 = 3;
const HANDSHAKE: u8 = 0x03;
const OTHER_VERSION: u8 = 0x05;
/// The answer to a packet of another version.
pub(crate) const OWN_VERSION: [u8; 2] = [OTHER_VERSION, VERSION];
/// The bytes of a manifest that one packet carries.
pub(crate) const MANIFEST_PART: usize = 1000;
/// The same for a ticket.
pub(crate) const TICKET_PART: usize = 1000;

/// What a datagram turned out to be.
pub(crate) enum Datagram<'a> {
    Link(&'a [u8]),
    Handshake(Box<HandshakePacket>),
    /// A packet of a version that this build does not speak.
    Foreign,
    /// The answer to a packet from here, from a member that speaks this other version.
    OtherVersion(u8),
    Malformed,
}

impl<'a> Datagram<'a> {
    pub fn read(bytes: &'a [u8]) -> Self {
        match bytes {
            _ if bytes.len() > MAX_DATAGRAM => Self::Malformed,
            _ if is_link_datagram(bytes) => Self::Link(bytes),
            [HANDSHAKE, VERSION, packet @ ..] => {
                schema::from_bytes(packet).map_or(Self::Malformed, |s| Self::Handshake(Box::new(s)))
            }
            [HANDSHAKE, _, ..] => Self::Foreign,
            [OTHER_VERSION, version] => Self::OtherVersion(*version),
            _ => Self::Malformed,
        }
    }
}

#[derive(Replicate, Clone, Debug)]
pub(crate) enum HandshakePacket {
    Hello(Hello),
    Welcome(Welcome),
    Refuse(Refusal),
    Standby(Standby),
    Goodbye(DisconnectReason),
    /// The answer to a hello that names another manifest, or to `ManifestWanted`.
    ManifestPart {
        index: u8,
        last: bool,
        #[net(max_len = 1000)]
        bytes: Vec<u8>,
    },
    ManifestWanted(u8),
    /// The host is about to be silent for this long.
    Block(Millis),
    /// The host wants the password proved, and proves it first.
    Challenge(Challenge),
    Claim(Claim),
    /// The host wants these parts of the ticket: one bit for each.
    TicketWanted(u16),
    TicketPart {
        index: u8,
        #[net(max_len = 1000)]
        bytes: Vec<u8>,
    },
    /// The host holds the application, until its game answers or the rest of a party comes.
    Waiting,
}

impl HandshakePacket {
    pub fn encode(&self) -> Vec<u8> {
        [&[HANDSHAKE, VERSION], &*encode(self)].concat()
    }
}

/// Encodes one of the session's own values, all of which are made within their limits.
pub(crate) fn encode<T: Replicate>(value: &T) -> Vec<u8> {
    schema::to_bytes(value).unwrap_or_else(|error| {
        tracing::error!(%error, "a value of the session's own is past its limits");
        Vec::new()
    })
}

/// Asks for a seat, or for one back. It is repeated until it is answered.
#[derive(Replicate, Clone, Debug, Default)]
pub(crate) struct Hello {
    pub game: GameHash,
    /// The manifest whose types it is ready to play with.
    pub manifest: ManifestHash,
    pub room: Option<RoomName>,
    pub key: PlayerKey,
    pub key_proof: Proof,
    pub password: Option<PasswordOffer>,
    pub instance: Instance,
    /// Rises with each connection that the instance sends hellos on. The highest one holds the seat.
    pub attempt: u32,
    pub purpose: Purpose,
    #[net(max_len = 4)]
    pub names: Vec<Name>,
    pub role: Role,
    pub team: Option<Team>,
    pub party: Option<Party>,
    /// The length of its ticket, which it sends only to a host that asks.
    #[net(range = 0..=8192)]
    pub ticket_len: u16,
}

#[derive(Replicate, Clone, Debug, Default)]
pub(crate) struct Name(#[net(max_len = 32)] pub String);

/// Why the sender of a hello has dialled.
#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// It is new to the session.
    #[default]
    Join,
    /// It is a guest of this session, with this link. If `follows`, it has lost the host and
    /// wants the receiver to take over.
    Resume {
        session: SessionId,
        link: LinkToken,
        follows: bool,
        /// The play time of its copy of the world, if it could take over.
        copy: Option<PlayTime>,
    },
    /// It also hosts this session. The two exchange claims, to settle which goes on.
    SplitBrain(SessionId, HostProof),
    /// It hosts, and will stop once it is welcomed. It is the loser of a split brain, or with
    /// `None` the host of another session.
    Yield(Option<SessionId>),
}

impl Purpose {
    /// The purpose with which the member with `key` dials, if it truly hosts `session` too.
    pub fn split_brain(session: SessionId, access: &Access, key: PlayerKey) -> Self {
        Self::SplitBrain(session, access.secret.host_proof(key, None))
    }

    /// The session that the sender takes the receiver to be in.
    pub fn session(self) -> Option<SessionId> {
        match self {
            Self::Join => None,
            Self::Resume { session, .. } | Self::SplitBrain(session, _) => Some(session),
            Self::Yield(session) => session,
        }
    }

    pub fn is_from_host(self) -> bool {
        matches!(self, Self::SplitBrain(..) | Self::Yield(_))
    }
}

/// What a host says of its history to another host of the same session.
#[derive(Replicate, Clone, Debug, Default)]
pub(crate) struct Claim {
    pub key: PlayerKey,
    /// Bound to the connection, so that nobody else can pass the claim on.
    pub host_proof: HostProof,
    pub fingerprint: Option<Fingerprint>,
    pub epoch: Epoch,
    pub history: HistoryPoint,
    /// The machines that are with it now, itself included.
    pub present: u16,
    #[net(max_len = 8)]
    pub attestations: Vec<Attestation>,
    pub stance: Stance,
}

/// What a host has made of the claim of the one that it speaks to.
#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Stance {
    #[default]
    Undecided,
    /// It has weighed the claim, and goes on hosting.
    Stays,
    /// It goes on hosting whatever the claim is worth, because the claimant is banned.
    Bans,
}

impl Claim {
    /// As many as fit in a datagram.
    pub const MAX_ATTESTATIONS: usize = 8;
}

/// Gives a seat, and names the link that the connection now carries.
#[derive(Replicate, Clone, Debug, Default)]
pub(crate) struct Welcome {
    pub session: SessionId,
    pub epoch: Epoch,
    /// The tick at which this host took over.
    pub since: TickNumber,
    pub host: PlayerKey,
    pub instance: Instance,
    pub endpoint: Endpoint,
    pub link: LinkToken,
    pub first_sequence: u64,
    pub max_message: u32,
    #[net(max_len = 4)]
    pub players: Vec<PlayerId>,
}

/// The answer of a member that cannot give a seat now, usually because it is not the host.
#[derive(Replicate, Clone, Debug, Default)]
pub(crate) struct Standby {
    /// Its host, if it hears one.
    pub host: Option<Redirect>,
    /// If it could take over, the newest tick at which its copy of the world lacked nothing.
    pub copy: Option<TickNumber>,
    /// Whether it does host, but a world with less play time than the dialler's copy.
    pub is_behind: bool,
}

/// Where a session's host is.
#[derive(Replicate, Clone, Debug, Default)]
pub(crate) struct Redirect {
    pub session: SessionId,
    pub endpoint: Endpoint,
}

/// Why a member ends a connection for good.
#[derive(Replicate, Clone, Debug, Default)]
pub(crate) enum DisconnectReason {
    /// The sender is leaving, and if it hosts, the session is over.
    #[default]
    Quit,
    Kicked(#[net(max_len = 200)] String),
    Banned(#[net(max_len = 200)] String),
    SeatLost,
    SeatTakenOver,
    /// The host is leaving, and this heir takes over at once.
    HandOver(Heir),
    /// The host has become a guest of this one.
    Moved(Redirect),
    /// The sender hosts a session other than the one that was asked for.
    OtherSession,
    /// The host is stopping, and means to be back within this time.
    Restarting(Millis),
    /// The host sends this guest on to another session.
    Transferred(Transfer),
}

/// Where a guest is sent on to.
#[derive(Replicate, Clone, Debug, Default)]
pub(crate) struct Transfer {
    /// With no addresses, it is a room of the same server.
    pub endpoint: Endpoint,
    pub party: Option<Party>,
}

impl DisconnectReason {
    /// What it means to a guest that has nowhere else to go.
    pub fn into_error(self) -> Error {
        match self {
            Self::Quit
            | Self::HandOver(_)
            | Self::Moved(_)
            | Self::Restarting(_)
            | Self::Transferred(_) => Error::HostLeft,
            Self::Kicked(reason) => Error::Kicked {
                reason: clean_reason(&reason),
            },
            Self::Banned(reason) => Error::Banned {
                reason: clean_reason(&reason),
            },
            Self::SeatLost => Error::SeatLost,
            Self::SeatTakenOver => Error::SeatTakenOver,
            Self::OtherSession => Error::HostLost,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::bits::{number_len, width};
    use crate::schema::{Record, Type};

    fn most_bits_of(record: &Record) -> usize {
        record.fields.iter().map(|it| most_bits(&it.ty)).sum()
    }

    /// The longest that a value of a type can be.
    fn most_bits(ty: &Type) -> usize {
        match ty {
            Type::Bool => 1,
            Type::Integer(integer) => ty.lanes() * integer.span().max_bits(),
            Type::Bounded(range) => range.span().max_bits(),
            Type::Text(chars) => number_len(4 * *chars as u64) + 32 * chars,
            Type::Array(item, len) => len * most_bits(item),
            Type::List(item, len) => number_len(*len as u64) + len * most_bits(item),
            Type::Option(item) => 1 + most_bits(item),
            // Its addresses have a limit in all, and each has its length.
            Type::Struct(record) if record.name == "Endpoint" => {
                8 * (Endpoint::MAX_BYTES + 24 + 33 + RoomName::MAX_LEN + 2)
            }
            Type::Struct(record) => most_bits_of(record),
            Type::Enum(_, variants) => {
                let longest = variants.iter().map(most_bits_of).max();
                width(variants.len() as u64) as usize + longest.unwrap()
            }
            other => panic!("no packet had {other} in it"),
        }
    }

    #[test]
    fn the_longest_packet_of_each_kind_fits_a_datagram() {
        let Type::Enum(_, kinds) = schema::describe::<HandshakePacket>() else {
            panic!("a packet is an enum");
        };
        let sizes = kinds
            .iter()
            .map(|it| (&it.name, 3 + most_bits_of(it).div_ceil(8)));
        let too_long = Vec::from_iter(sizes.filter(|it| it.1 > MAX_DATAGRAM));
        assert_eq!(too_long, []);
    }
}
