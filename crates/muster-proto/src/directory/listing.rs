//! A listing as a directory holds it.

use serde::{Deserialize, Serialize};

use super::json::Json;
use super::scalars::Hex;
use crate::base::connection::Address;
use crate::base::join_code::JoinCode;
use crate::base::listing::{Phase, Properties, SessionId};
use crate::base::party::PartyTag;
use crate::base::room::RoomName;
use crate::base::version::Version;

/// The most addresses in a listing.
pub const MAX_ADDRESSES: usize = 32;
/// The longest name of a game, a session or a host, in bytes.
const MAX_NAME: usize = 255;

/// One game. The fields are those of `muster::discovery::Listing`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[expect(missing_docs, reason = "documented where games see them")]
pub struct Listed {
    pub game: String,
    pub protocol: Hex<8>,
    pub session: Hex<8>,
    pub epoch: u32,
    pub name: String,
    pub host: String,
    pub players: u16,
    #[serde(default)]
    pub present: u16,
    pub max_players: u16,
    pub free_seats: u16,
    #[serde(with = "Json")]
    pub state: Phase,
    pub has_password: bool,
    #[serde(default)]
    pub quick: bool,
    #[serde(with = "Json")]
    pub properties: Properties,
    pub addresses: Vec<String>,
    pub fingerprint: Option<Hex<32>>,
    #[serde(default, with = "Json", skip_serializing_if = "Option::is_none")]
    pub version: Option<Version>,
    #[serde(default, with = "Json", skip_serializing_if = "Option::is_none")]
    pub room: Option<RoomName>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub parties: Vec<Hex<8>>,
}

impl Listed {
    /// The code under which it is listed.
    pub fn code(&self) -> JoinCode {
        JoinCode::of(SessionId(self.session.into()))
    }

    /// Whether quick match may send a stranger to it. A game that has ended lists free seats only if
    /// it has rematches.
    pub fn is_open(&self) -> bool {
        self.free_seats > 0 && !self.has_password
    }

    /// Checks the limits that the types do not. The error names the field.
    pub fn check(&self) -> Result<(), String> {
        let names = [
            ("game", &self.game),
            ("name", &self.name),
            ("host", &self.host),
        ];
        let names = names.map(|(field, text)| (field, text, MAX_NAME));
        let addresses = (self.addresses.iter()).map(|text| ("addresses", text, Address::MAX_LEN));
        for (field, text, max) in names.into_iter().chain(addresses) {
            if text.len() > max || text.contains(char::is_control) {
                return Err(format!(
                    "`{field}` must be text of at most {max} bytes with no control characters"
                ));
            }
        }
        if self.addresses.len() > MAX_ADDRESSES {
            return Err(format!("`addresses` holds more than {MAX_ADDRESSES}"));
        }
        if self.parties.len() > PartyTag::MAX_LISTED {
            return Err(format!(
                "`parties` holds more than {}",
                PartyTag::MAX_LISTED
            ));
        }
        if self.free_seats > self.max_players {
            return Err("`free_seats` is more than `max_players`".into());
        }
        Ok(())
    }
}
