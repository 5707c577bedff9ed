//! The codec for discovery's datagrams. Numbers are big-endian, and sizes here are in bytes.
//!
//! ```text
//! query   = "MSTR" 2 0 nonce:8 code_proof:16?
//! answer  = "MSTR" 2 1 nonce:8 listing
//! goodbye = "MSTR" 2 2 nonce:8 session:8
//! listing = session:8 protocol_hash:8 epoch:4 players:2 present:2 max_players:2 free_seats:2
//!           state:1 flags:1 fingerprint:32? game name host count:1 address* count:1 property*
//!           version:4 oldest:4 room count:1 party:8*
//! property = text ( 0 integer:8 | 1 text )          text = len:1 UTF-8
//! ```

use crate::discovery::Listing;
use crate::transport::{Address, Fingerprint};
use crate::{Epoch, PartyTag, Phase, Properties, Property, RoomName, SessionId, Version};

/// The start of every datagram: a mark, and the format's version.
const MAGIC: [u8; 5] = *b"MSTR\x02";
/// More than the longest listing takes.
pub const MAX_PACKET: usize = 8448;
pub const MAX_ADDRESSES: usize = 8;
const MAX_NAME_CHARS: usize = 64;

const STATES: [Phase; 3] = [Phase::Lobby, Phase::Playing, Phase::Ended];
const PASSWORD: u8 = 1;
const QUICK: u8 = 2;
const FINGERPRINT: u8 = 4;
const UNLISTED: u8 = 8;

/// A random number in a query, which its answers repeat. It matches answers to queries, and rejects
/// those from senders that did not receive the query.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Nonce(pub u64);

/// Proves that a searcher knows a join code without revealing it. It is bound to the searcher's
/// address, because everyone on the network receives the query.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CodeProof(pub [u8; 16]);

#[derive(Clone, Debug, PartialEq)]
pub enum Packet {
    Query(Option<CodeProof>),
    Answer(Box<Listing>),
    Goodbye(SessionId),
}

impl Packet {
    pub fn write(&self, nonce: Nonce, out: &mut Vec<u8>) {
        out.clear();
        out.extend(MAGIC);
        out.push(match self {
            Self::Query(_) => 0,
            Self::Answer(_) => 1,
            Self::Goodbye(_) => 2,
        });
        out.extend(nonce.0.to_be_bytes());
        match self {
            Self::Query(proof) => out.extend(proof.iter().flat_map(|it| it.0)),
            Self::Answer(listing) => write_listing(listing, out),
            Self::Goodbye(session) => out.extend(session.0.to_be_bytes()),
        }
    }

    /// Bytes after the end are left for later versions to use.
    pub fn read(bytes: &[u8]) -> Option<(Nonce, Self)> {
        let mut reader = Reader(bytes.strip_prefix(&MAGIC)?);
        let (kind, nonce) = (reader.byte()?, Nonce(reader.long()?));
        let packet = match kind {
            0 => Self::Query(reader.take().map(CodeProof)),
            1 => Self::Answer(Box::new(reader.listing()?)),
            2 => Self::Goodbye(SessionId(reader.long()?)),
            _ => return None,
        };
        Some((nonce, packet))
    }
}

fn write_text(text: &str, out: &mut Vec<u8>) {
    let text = &text[..text.floor_char_boundary(u8::MAX.into())];
    out.push(text.len() as u8);
    out.extend(text.bytes());
}

fn write_listing(listing: &Listing, out: &mut Vec<u8>) {
    out.extend(listing.session.0.to_be_bytes());
    out.extend(listing.protocol_hash.to_be_bytes());
    out.extend(listing.epoch.0.to_be_bytes());
    let counts = [
        listing.players,
        listing.present,
        listing.max_players,
        listing.free_seats,
    ];
    out.extend(counts.into_iter().flat_map(u16::to_be_bytes));
    let phase = STATES.iter().position(|&it| it == listing.phase);
    out.push(phase.unwrap_or(0) as u8);
    let flag = |on: bool, flag: u8| if on { flag } else { 0 };
    out.push(
        flag(listing.has_password, PASSWORD)
            | flag(listing.quick, QUICK)
            | flag(listing.unlisted, UNLISTED)
            | flag(listing.fingerprint.is_some(), FINGERPRINT),
    );
    out.extend(listing.fingerprint.iter().flat_map(|it| it.0));
    for text in [&listing.game, &listing.name, &listing.host] {
        write_text(text, out);
    }
    let addresses = listing.addresses.iter().take(MAX_ADDRESSES);
    out.push(addresses.len() as u8);
    addresses.for_each(|address| write_text(address.as_str(), out));
    out.push(listing.properties.iter().len() as u8);
    for (name, value) in listing.properties.iter() {
        write_text(name, out);
        out.push(value.as_integer().is_none().into());
        match value.as_integer() {
            Some(number) => out.extend(number.to_be_bytes()),
            None => write_text(&value.to_string(), out),
        }
    }
    out.extend(
        [listing.version.number, listing.version.oldest]
            .into_iter()
            .flat_map(u32::to_be_bytes),
    );
    write_text(listing.room.as_ref().map_or("", RoomName::as_str), out);
    let parties = listing.parties.iter().take(PartyTag::MAX_LISTED);
    out.push(parties.len() as u8);
    out.extend(parties.flat_map(|it| it.0.to_be_bytes()));
}

/// Whether a character could steer a terminal, or reverse the text around it.
fn is_unsafe(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

struct Reader<'a>(&'a [u8]);

impl Reader<'_> {
    fn take<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.0.split_off(..N)?.try_into().ok()
    }

    fn byte(&mut self) -> Option<u8> {
        self.take().map(u8::from_be_bytes)
    }

    fn short(&mut self) -> Option<u16> {
        self.take().map(u16::from_be_bytes)
    }

    fn word(&mut self) -> Option<u32> {
        self.take().map(u32::from_be_bytes)
    }

    fn long(&mut self) -> Option<u64> {
        self.take().map(u64::from_be_bytes)
    }

    fn text(&mut self) -> Option<String> {
        let len = self.byte()?.into();
        let text = str::from_utf8(self.0.split_off(..len)?).ok()?;
        Some(text.replace(is_unsafe, "?"))
    }

    fn name(&mut self) -> Option<String> {
        Some(self.text()?.chars().take(MAX_NAME_CHARS).collect())
    }

    fn listing(&mut self) -> Option<Listing> {
        let (session, protocol_hash) = (SessionId(self.long()?), self.long()?);
        let mut listing = Listing::new("", protocol_hash, session);
        listing.epoch = Epoch(self.word()?);
        (listing.players, listing.present) = (self.short()?, self.short()?);
        (listing.max_players, listing.free_seats) = (self.short()?, self.short()?);
        listing.phase = *STATES.get(usize::from(self.byte()?))?;
        let flags = self.byte()?;
        (listing.has_password, listing.quick) = (flags & PASSWORD != 0, flags & QUICK != 0);
        listing.unlisted = flags & UNLISTED != 0;
        if flags & FINGERPRINT != 0 {
            listing.fingerprint = Some(Fingerprint(self.take()?));
        }
        (listing.game, listing.name, listing.host) = (self.text()?, self.name()?, self.name()?);
        let count = self
            .byte()
            .filter(|&count| usize::from(count) <= MAX_ADDRESSES)?;
        let addresses = (0..count).map(|_| self.text().map(Address::new));
        listing.addresses = addresses.collect::<Option<_>>()?;
        listing.properties = self.properties()?;
        listing.version = Version::new(self.word()?, self.word()?);
        listing.room = self.text()?.parse().ok();
        let count = self
            .byte()
            .filter(|&it| usize::from(it) <= PartyTag::MAX_LISTED)?;
        listing.parties = (0..count)
            .map(|_| self.long().map(PartyTag))
            .collect::<Option<_>>()?;
        Some(listing)
    }

    fn properties(&mut self) -> Option<Properties> {
        let mut properties = Properties::new();
        for _ in 0..self.byte()? {
            let name = self.text()?;
            let value = match self.byte()? {
                0 => Property::Integer(i64::from_be_bytes(self.take()?)),
                1 => Property::Text(self.text()?),
                _ => return None,
            };
            properties.set(&name, value).ok()?;
        }
        Some(properties)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn largest() -> Listing {
        let mut listing = Listing::new("g".repeat(255), u64::MAX, SessionId(7));
        (listing.name, listing.host) = ("🚀".repeat(63), "é".repeat(64));
        (
            listing.players,
            listing.present,
            listing.max_players,
            listing.free_seats,
        ) = (4, 3, 9, 5);
        (listing.phase, listing.quick, listing.epoch) = (Phase::Ended, true, Epoch(2));
        listing.fingerprint = Some(Fingerprint([9; 32]));
        (listing.version, listing.room) = (Version::new(5, 3), "r".repeat(32).parse().ok());
        listing.parties = vec![PartyTag(7); PartyTag::MAX_LISTED];
        listing.addresses = vec![Address::new("a".repeat(Address::MAX_LEN)); MAX_ADDRESSES];
        for index in 0..Properties::MAX_COUNT {
            let text = "t".repeat(Properties::MAX_TEXT);
            listing
                .properties
                .set(&format!("{index:32}"), text)
                .unwrap();
        }
        listing
    }

    fn encode(listing: Listing) -> Vec<u8> {
        let mut bytes = Vec::new();
        Packet::Answer(Box::new(listing)).write(Nonce(1), &mut bytes);
        bytes
    }

    #[test]
    fn the_largest_listing_fits_and_comes_back() {
        let bytes = encode(largest());
        assert!(bytes.len() <= MAX_PACKET, "{}", bytes.len());
        let packet = Packet::Answer(Box::new(largest()));
        assert_eq!(Packet::read(&bytes), Some((Nonce(1), packet)));
        assert!((0..bytes.len()).all(|len| Packet::read(&bytes[..len]).is_none()));
    }

    #[test]
    fn a_strangers_text_stays_text_however_it_is_damaged() {
        let mut listing = largest();
        listing.name = format!("\x1b[2J\n\u{202e}<b>{}", "🚀".repeat(300));
        let bytes = encode(listing);
        let mut random = fastrand::Rng::with_seed(1);
        let mut read = 0;
        for _ in 0..2000 {
            let mut damaged = bytes.clone();
            damaged[random.usize(..bytes.len())] = random.u8(..);
            if let Some((_, Packet::Answer(listing))) = Packet::read(&damaged) {
                let texts = [listing.game, listing.name, listing.host].into_iter();
                let mut texts = texts.chain(listing.addresses.iter().map(|it| it.as_str().into()));
                assert!(!texts.any(|text| text.contains(is_unsafe)));
                read += 1;
            }
        }
        assert!(read > 100);
    }
}
