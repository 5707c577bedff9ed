//! Converts filters and listings to and from the directory's JSON.

use muster_proto::__private::directory::{Listed, PropertyTest, Query};

use crate::discovery::{Condition, Filter, Listing};
use crate::transport::{Address, Fingerprint};
use crate::{Epoch, PartyTag, SessionId, Version};

fn is_stated(version: &Version) -> bool {
    *version != Version::default()
}

pub fn query(filter: &Filter) -> Query {
    let test = |(name, condition): &(String, Condition)| {
        let mut test = PropertyTest {
            name: name.clone(),
            ..PropertyTest::default()
        };
        match condition {
            Condition::Equals(value) => test.equals = Some(value.clone()),
            Condition::AtLeast(least) => test.at_least = Some(*least),
            Condition::AtMost(most) => test.at_most = Some(*most),
        }
        test
    };
    Query {
        game: filter.game.clone(),
        protocol: filter.protocol_hash.map(Into::into),
        free_seats: filter.free_seats,
        state: filter.phase,
        without_password: filter.without_password,
        properties: filter.properties.iter().map(test).collect(),
        version: filter.version.filter(is_stated),
        party: filter.party.map(|it| it.0.into()),
    }
}

/// `None` if the listing is past a limit. A directory's reply is untrusted input.
pub fn listing(listed: Listed) -> Option<Listing> {
    listed.check().ok()?;
    Some(Listing {
        game: listed.game,
        protocol_hash: listed.protocol.into(),
        session: SessionId(listed.session.into()),
        epoch: Epoch(listed.epoch),
        name: listed.name,
        host: listed.host,
        players: listed.players,
        present: listed.present,
        max_players: listed.max_players,
        free_seats: listed.free_seats,
        phase: listed.state,
        has_password: listed.has_password,
        quick: listed.quick,
        unlisted: false,
        properties: listed.properties,
        addresses: listed.addresses.into_iter().map(Address::from).collect(),
        fingerprint: listed.fingerprint.map(|hex| Fingerprint(hex.0)),
        version: listed.version.unwrap_or_default(),
        room: listed.room,
        parties: listed
            .parties
            .into_iter()
            .map(|it| PartyTag(it.into()))
            .collect(),
        round_trip: None,
    })
}

pub fn listed(listing: &Listing) -> Listed {
    use muster_proto::__private::directory::{Hex, MAX_ADDRESSES};

    // With too many addresses, drop IP ones first: another transport's may be the only way in.
    let mut addresses = listing.addresses.clone();
    while addresses.len() > MAX_ADDRESSES {
        let last_plain = addresses.iter().rposition(|it| it.scheme().is_none());
        addresses.remove(last_plain.unwrap_or(MAX_ADDRESSES));
    }
    Listed {
        game: listing.game.clone(),
        protocol: listing.protocol_hash.into(),
        session: listing.session.0.into(),
        epoch: listing.epoch.0,
        name: listing.name.clone(),
        host: listing.host.clone(),
        players: listing.players,
        present: listing.present,
        max_players: listing.max_players,
        free_seats: listing.free_seats,
        state: listing.phase,
        has_password: listing.has_password,
        quick: listing.quick,
        properties: listing.properties.clone(),
        addresses: addresses.iter().map(|it| it.as_str().into()).collect(),
        fingerprint: listing.fingerprint.map(|it| Hex(it.0)),
        version: Some(listing.version).filter(is_stated),
        room: listing.room.clone(),
        parties: (listing
            .parties
            .iter()
            .take(PartyTag::MAX_LISTED)
            .map(|it| it.0.into()))
        .collect(),
    }
}
