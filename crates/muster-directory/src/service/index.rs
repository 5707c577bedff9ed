//! Which entries of the index a listing has, and which spans of it hold a query's matches.
//!
//! ```text
//! entry = kind | what it is about | rank (2 bytes) | join code (9 bytes of text)
//! ```
//!
//! Text has its length in front and numbers are big-endian, so each condition of a query is one
//! span. The rank puts the fullest games that still have room first, and makes "at least n free
//! seats" a part of the same span.

use muster_proto::__private::directory::{Hex, PropertyTest, Query};
use muster_proto::JoinCode;
use muster_proto::Property;

use crate::store::{Entry, Live, Span};

const CODE_LEN: usize = "K7QM-2XPD".len();
/// The rank of a game with no free seat.
const FULL: u16 = u16::MAX;

/// The start of every entry that is about the same thing.
#[derive(Clone)]
struct Topic(Vec<u8>);

impl Topic {
    fn all() -> Self {
        Self(vec![b'a'])
    }

    fn game(name: &str) -> Self {
        Self(vec![b'g']).text(name)
    }

    fn protocol(hash: Hex<8>) -> Self {
        Self(vec![b'p']).bytes(&hash.0)
    }

    fn open(protocol: Hex<8>) -> Self {
        Self(vec![b'o']).bytes(&protocol.0)
    }

    fn party(tag: Hex<8>) -> Self {
        Self(vec![b'y']).bytes(&tag.0)
    }

    fn state(state: impl ToString) -> Self {
        Self(vec![b's']).text(&state.to_string())
    }

    fn without_password() -> Self {
        Self(vec![b'w'])
    }

    fn any_value(name: &str) -> Self {
        Self(vec![b'v']).text(name)
    }

    fn property(name: &str, value: &Property) -> Self {
        let topic = Self::any_value(name);
        match value.as_integer() {
            Some(number) => {
                let ordered = (number ^ i64::MIN).to_be_bytes();
                topic.bytes(b"i").bytes(&ordered)
            }
            None => topic.bytes(b"t").text(value.as_text().unwrap_or_default()),
        }
    }

    fn bytes(mut self, bytes: &[u8]) -> Self {
        self.0.extend_from_slice(bytes);
        self
    }

    fn text(self, text: &str) -> Self {
        // A request is too small to hold more.
        let length = text.len() as u16;
        self.bytes(&length.to_be_bytes()).bytes(text.as_bytes())
    }

    fn ranked(&self, rank: u16) -> Self {
        self.clone().bytes(&rank.to_be_bytes())
    }

    /// Just past the topic's last entry. No join code starts with this byte.
    fn end(&self) -> Entry {
        Entry(self.ranked(FULL).bytes(&[0xff]).0)
    }

    fn span(&self, free_seats: u16) -> Span {
        Span {
            start: Entry(self.ranked(free_seats.min(FULL - 1)).0),
            end: match free_seats {
                0 => self.end(),
                _ => Entry(self.ranked(FULL).0),
            },
        }
    }
}

/// The listing's entries, in order.
pub fn entries(live: Option<&Live>) -> Vec<Entry> {
    let Some(Live { listing, .. }) = live.filter(|live| !live.unlisted) else {
        return Vec::new();
    };
    let mut topics = vec![
        Topic::all(),
        Topic::game(&listing.game),
        Topic::protocol(listing.protocol),
        Topic::state(listing.state),
    ];
    topics.extend(listing.is_open().then(|| Topic::open(listing.protocol)));
    topics.extend((!listing.has_password).then(Topic::without_password));
    topics.extend(listing.parties.iter().copied().map(Topic::party));
    let properties = listing.properties.iter();
    topics.extend(properties.map(|(name, value)| Topic::property(name, value)));
    let rank = match listing.free_seats {
        0 => FULL,
        free => free.min(FULL - 1),
    };
    let code = listing.code().to_string();
    let entry = |topic: &Topic| Entry(topic.ranked(rank).bytes(code.as_bytes()).0);
    let mut entries: Vec<_> = topics.iter().map(entry).collect();
    entries.sort_unstable();
    entries.dedup();
    entries
}

/// The game that an entry belongs to.
pub fn code_of(entry: &Entry) -> Option<JoinCode> {
    let code = entry.0.last_chunk::<CODE_LEN>()?;
    str::from_utf8(code).ok()?.parse().ok()
}

/// Spans that each hold every match of the query, the likeliest to be narrow first. Never empty.
pub fn spans(query: &Query) -> Vec<Span> {
    let span = |topic: Topic| topic.span(query.free_seats);
    let (equal, ranged): (Vec<_>, Vec<_>) =
        (query.properties.iter()).partition(|test| test.equals.is_some());
    let property = |test| property_span(test, query.free_seats);
    let mut spans = Vec::from_iter(query.party.map(Topic::party).map(span));
    spans.extend(equal.into_iter().map(property));
    spans.extend(query.protocol.map(Topic::protocol).map(span));
    spans.extend(query.game.as_deref().map(Topic::game).map(span));
    spans.extend(ranged.into_iter().map(property));
    spans.extend(query.state.map(Topic::state).map(span));
    spans.extend((query.without_password).then(|| span(Topic::without_password())));
    if query.protocol.is_none() && query.game.is_none() {
        spans.push(span(Topic::all()));
    }
    spans
}

/// Spans that each hold every match that quick match may use, fullest first. Never empty.
pub fn quick_spans(query: &Query, protocol: Hex<8>) -> Vec<Span> {
    let equal = (query.properties.iter()).filter(|test| test.equals.is_some());
    let equal = equal.map(|test| property_span(test, query.free_seats));
    let open = Topic::open(protocol).span(query.free_seats);
    [open].into_iter().chain(equal).collect()
}

fn property_span(test: &PropertyTest, free_seats: u16) -> Span {
    let number = |number: i64| Topic::property(&test.name, &number.into());
    match (&test.equals, test.at_least, test.at_most) {
        (Some(value), ..) => Topic::property(&test.name, value).span(free_seats),
        (None, None, None) => Span {
            start: Entry(Topic::any_value(&test.name).0),
            end: Topic::any_value(&test.name).end(),
        },
        (None, least, most) => Span {
            start: Entry(number(least.unwrap_or(i64::MIN)).0),
            end: number(most.unwrap_or(i64::MAX)).end(),
        },
    }
}
