//! The names of a party: one that its members prove it by, and one that listings may show.

use sha2::{Digest, Sha256};

/// The most players in a party.
pub(crate) const MAX_PARTY: usize = 16;

/// Whoever shows this to a host is in the party. Hosts learn it, and listings never do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PartyId(pub(crate) [u8; 16]);

/// Marks the listing of a game in which a party is gathering. It does not reveal the party's token.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PartyTag(pub u64);

impl PartyTag {
    /// The most that one listing holds.
    pub const MAX_LISTED: usize = 8;

    /// What a listing holds as well, once some of the party have seats in its game.
    #[must_use]
    pub fn seated(self) -> Self {
        Self(!self.0)
    }
}

/// Players who get in together or not at all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Party {
    pub id: PartyId,
    pub size: u8,
}

fn hash<const N: usize>(context: &str, bytes: &[u8]) -> [u8; N] {
    let hash = Sha256::new()
        .chain_update(context)
        .chain_update(bytes)
        .finalize();
    std::array::from_fn(|index| hash[index])
}

impl PartyId {
    /// The party of all who have this token.
    pub fn of(token: &[u8]) -> Self {
        Self(hash("muster party 1", token))
    }

    /// What listings show of it.
    pub fn tag(self) -> PartyTag {
        PartyTag(u64::from_le_bytes(hash("muster party tag 1", &self.0)))
    }
}
