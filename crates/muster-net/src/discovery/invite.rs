//! Invite codes: a host's addresses and fingerprint, as text that survives being pasted.
//!
//! ```text
//! code    = "MUSTER-" base32(version:1 has_fingerprint:1 fingerprint:32? address* room? crc32:4)
//! address = 4 ip:4 port:2 | 6 ip:16 port:2 | 0 len:1 text            sizes in bytes
//! room    = 1 len:1 text
//! ```

use std::fmt;
use std::net::{IpAddr, SocketAddr};
use std::str::FromStr;
use std::sync::LazyLock;

use data_encoding::{Encoding, Specification};

use muster_proto::__private::Endpoint;

use crate::discovery::Listing;
use crate::transport::{Address, Fingerprint};
use crate::{Destination, RoomName};

const PREFIX: &str = "MUSTER";
const VERSION: u8 = 1;
const GROUP: usize = 8;
const MAX_ADDRESSES: usize = 6;
const TEXT: u8 = 0;
const ROOM: u8 = 1;
const IPV4: u8 = 4;
const IPV6: u8 = 6;

/// Crockford's base 32, which has no letters that look like digits.
static BASE32: LazyLock<Encoding> = LazyLock::new(|| {
    let mut base32 = Specification::new();
    base32.symbols.push_str("0123456789ABCDEFGHJKMNPQRSTVWXYZ");
    base32.translate.from.push_str("OIL");
    base32.translate.to.push_str("011");
    base32.encoding().expect("the alphabet is valid")
});

/// What a friend needs to reach a game and to be sure of its host. It holds no password.
///
/// `Display` gives the code, and `parse` reads one in any letter case, with any spaces and breaks.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Invite {
    /// Where the host can be dialled, best first.
    pub addresses: Vec<Address>,
    /// What the host's transport will prove.
    pub fingerprint: Option<Fingerprint>,
    /// The room, if the game is one of a server's.
    pub room: Option<RoomName>,
}

impl Invite {
    /// An invite to the host at these addresses.
    ///
    /// To keep the code short it takes six at most: every address of another transport, then the
    /// first IP addresses, with loopback only if there is no other.
    pub fn new(
        addresses: impl IntoIterator<Item = Address>,
        fingerprint: Option<Fingerprint>,
    ) -> Self {
        let fits = |address: &Address| address.as_str().len() <= Address::MAX_LEN;
        let mut addresses: Vec<_> = addresses.into_iter().filter(fits).collect();
        let is_loopback = |address: &Address| Some(address.socket_addr()?.ip().is_loopback());
        if addresses.iter().any(|it| is_loopback(it) == Some(false)) {
            addresses.retain(|it| is_loopback(it) != Some(true));
        }
        while addresses.len() > MAX_ADDRESSES {
            let last_ip = addresses.iter().rposition(|it| it.socket_addr().is_some());
            addresses.remove(last_ip.unwrap_or(MAX_ADDRESSES));
        }
        Self {
            addresses,
            fingerprint,
            room: None,
        }
    }

    /// The invite to one room of the same server, or to none in particular.
    pub(crate) fn in_room(self, room: impl Into<Option<RoomName>>) -> Self {
        Self {
            room: room.into(),
            ..self
        }
    }

    pub(crate) fn endpoint(&self) -> Endpoint {
        Endpoint::new(self.addresses.iter().cloned(), self.fingerprint).in_room(self.room.clone())
    }

    fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = vec![VERSION, self.fingerprint.is_some().into()];
        bytes.extend(self.fingerprint.iter().flat_map(|it| it.0));
        for address in &self.addresses {
            match address.socket_addr() {
                Some(SocketAddr::V4(v4)) => {
                    bytes.push(IPV4);
                    bytes.extend(v4.ip().octets().into_iter().chain(v4.port().to_be_bytes()));
                }
                Some(SocketAddr::V6(v6)) if v6.scope_id() == 0 => {
                    bytes.push(IPV6);
                    bytes.extend(v6.ip().octets().into_iter().chain(v6.port().to_be_bytes()));
                }
                _ => {
                    if let Ok(len) = u8::try_from(address.as_str().len()) {
                        bytes.extend([TEXT, len].into_iter().chain(address.as_str().bytes()));
                    }
                }
            }
        }
        if let Some(room) = self.room.as_ref().map(RoomName::as_str) {
            bytes.extend([ROOM, room.len() as u8].into_iter().chain(room.bytes()));
        }
        bytes.extend(crc32fast::hash(&bytes).to_be_bytes());
        bytes
    }

    fn from_body(mut body: &[u8]) -> Option<Self> {
        let fingerprint = match take(&mut body)? {
            [0] => None,
            _ => Some(Fingerprint(take(&mut body)?)),
        };
        let (mut addresses, mut room) = (Vec::new(), None);
        while let Some([kind]) = take(&mut body) {
            let ip: IpAddr = match kind {
                IPV4 => take::<4>(&mut body)?.into(),
                IPV6 => take::<16>(&mut body)?.into(),
                TEXT => {
                    addresses.push(take_text(&mut body)?.into());
                    continue;
                }
                ROOM => {
                    room = Some(take_text(&mut body)?.parse().ok()?);
                    continue;
                }
                _ => return None,
            };
            addresses.push(SocketAddr::new(ip, u16::from_be_bytes(take(&mut body)?)).into());
        }
        // Bounds how many addresses a crafted code can make its reader dial.
        addresses.truncate(MAX_ADDRESSES);
        Some(Self {
            addresses,
            fingerprint,
            room,
        })
    }
}

/// Whether `text` is meant as an invite code, rather than as an address. It may be damaged.
pub fn is_invite_code(text: &str) -> bool {
    !text.contains(':') && symbols(text).starts_with(PREFIX)
}

fn take<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
    bytes.split_off(..N)?.try_into().ok()
}

fn take_text<'a>(bytes: &mut &'a [u8]) -> Option<&'a str> {
    let [len] = take(bytes)?;
    str::from_utf8(bytes.split_off(..len.into())?).ok()
}

/// The letters and digits of `text` in upper case, without the dashes, quotes and breaks around them.
fn symbols(text: &str) -> String {
    let symbols = text.chars().filter(|c| c.is_alphanumeric());
    symbols.map(|c| c.to_ascii_uppercase()).collect()
}

impl From<&Listing> for Invite {
    fn from(listing: &Listing) -> Self {
        Self::new(listing.addresses.iter().cloned(), listing.fingerprint)
            .in_room(listing.room.clone())
    }
}

impl From<&Invite> for Destination {
    fn from(invite: &Invite) -> Self {
        invite.endpoint().into()
    }
}

impl From<&Listing> for Destination {
    fn from(listing: &Listing) -> Self {
        listing.endpoint().into()
    }
}

impl fmt::Display for Invite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let code = BASE32.encode(&self.to_bytes());
        f.write_str(PREFIX)?;
        let mut groups = (0..code.len()).step_by(GROUP);
        groups.try_for_each(|start| write!(f, "-{}", &code[start..code.len().min(start + GROUP)]))
    }
}

impl FromStr for Invite {
    type Err = InviteError;

    fn from_str(text: &str) -> Result<Self, InviteError> {
        let symbols = symbols(text);
        let code = symbols.strip_prefix(PREFIX).ok_or(InviteError::NotACode)?;
        let bytes = BASE32
            .decode(code.as_bytes())
            .map_err(|_| InviteError::Damaged)?;
        let (checked, sum) = bytes.split_last_chunk().ok_or(InviteError::Damaged)?;
        match checked {
            _ if crc32fast::hash(checked) != u32::from_be_bytes(*sum) => Err(InviteError::Damaged),
            [VERSION, body @ ..] => Self::from_body(body).ok_or(InviteError::Damaged),
            [] => Err(InviteError::Damaged),
            _ => Err(InviteError::OtherVersion),
        }
    }
}

/// Text could not be read as an [`Invite`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum InviteError {
    /// It does not start as a code does.
    #[error("that is not an invite code: one starts with MUSTER-")]
    NotACode,
    /// Part of it is missing or mistyped.
    #[error("the invite code is cut short or mistyped: copy all of it again")]
    Damaged,
    /// A later version made it.
    #[error("the invite code is from a newer version of the game: update to use it")]
    OtherVersion,
}
