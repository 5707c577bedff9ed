//! The ways to name a game to join.

use std::net::SocketAddr;

use muster_proto::__private::Endpoint;

use crate::discovery::invite::is_invite_code;
use crate::discovery::{JoinCode, Listing};
use crate::transport::Address;
use crate::{Error, Invite, InviteError, RoomName};

/// A game to join: a listing, an invite, a join code or an address, or any of the last three as
/// text that a player typed. An address may end in `#` and the name of a server's room.
#[derive(Clone, Debug)]
pub struct Target(pub(super) Result<Route, Error>);

#[derive(Clone, Debug)]
pub(super) enum Route {
    At(Endpoint),
    /// A host whose listing has a password. It must prove that password to a guest that has one.
    WithPassword(Endpoint),
    Listed(JoinCode),
}

impl From<InviteError> for Error {
    fn from(error: InviteError) -> Self {
        Self::BadTarget(error.to_string())
    }
}

impl From<&Listing> for Target {
    fn from(listing: &Listing) -> Self {
        Self(Ok(match listing.has_password {
            true => Route::WithPassword(listing.endpoint()),
            false => Route::At(listing.endpoint()),
        }))
    }
}

impl From<&Invite> for Target {
    fn from(invite: &Invite) -> Self {
        Self(Ok(Route::At(invite.endpoint())))
    }
}

impl From<JoinCode> for Target {
    fn from(code: JoinCode) -> Self {
        Self(Ok(Route::Listed(code)))
    }
}

impl From<Address> for Target {
    fn from(address: Address) -> Self {
        let (address, room) = match address.as_str().split_once('#') {
            Some((address, room)) => match room.parse::<RoomName>() {
                Ok(room) => (Address::new(address), Some(room)),
                Err(error) => return Self(Err(error.into())),
            },
            None => (address, None),
        };
        Self(match address.as_str().len() {
            0 => Err(Error::BadTarget(
                "there is nothing to join: give an address or a code".into(),
            )),
            1..=Address::MAX_LEN => Ok(Route::At(Endpoint::new([address], None).in_room(room))),
            _ => Err(Error::BadTarget(format!(
                "an address has at most {} bytes",
                Address::MAX_LEN
            ))),
        })
    }
}

impl From<SocketAddr> for Target {
    fn from(address: SocketAddr) -> Self {
        Address::from(address).into()
    }
}

/// An address has a port or a scheme, so text with no colon may be a code.
impl From<&str> for Target {
    fn from(text: &str) -> Self {
        match text.parse::<JoinCode>() {
            Ok(code) => code.into(),
            Err(_) if is_invite_code(text) => match text.parse::<Invite>() {
                Ok(invite) => invite.into(),
                Err(error) => Self(Err(error.into())),
            },
            Err(_) => Address::new(text).into(),
        }
    }
}

macro_rules! target_from {
    ($($source:ty => |$value:ident| $other:expr),* $(,)?) => {$(
        impl From<$source> for Target {
            fn from($value: $source) -> Self {
                $other.into()
            }
        }
    )*};
}

target_from! {
    String => |text| text.as_str(),
    &String => |text| text.as_str(),
    &Address => |address| address.clone(),
    Invite => |invite| (&invite),
    Listing => |listing| (&listing),
}
