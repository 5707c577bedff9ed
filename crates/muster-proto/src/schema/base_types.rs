//! Encodes the plain types of `base`, each as a proxy that derives `Replicate`.
//!
//! Saves and recordings hold keys, phases, properties and dates, so those encodings must not change.

use super::Replicate;
use super::attrs::{Attrs, Plain};
use super::codec::{Net, Sink, Source};
use super::types::{Type, TypeStack};
use crate::base::connection::{Address, Fingerprint};
use crate::base::listing::{Properties, Property, SessionId};
use crate::base::party::{Party, PartyId};
use crate::base::room::RoomName;
use crate::base::time::Date;
use crate::base::{keys, listing};

/// Implements [`Net`] for a type by converting it to and from a proxy.
macro_rules! encode_as {
    ($ty:ty as $proxy:ty, |$value:ident| $to:expr, |$read:ident| $from:expr) => {
        impl Net<Plain> for $ty {
            const LANES: usize = <$proxy as Net<Plain>>::LANES;
            const FIXED: bool = <$proxy as Net<Plain>>::FIXED;

            fn describe(_: &Attrs<Plain>, stack: &mut TypeStack) -> Type {
                <$proxy>::describe(&Attrs::PLAIN, stack)
            }

            fn write<S: Sink>(&self, _: &Attrs<Plain>, sink: &mut S) {
                let $value = self;
                <$proxy>::write(&$to, &Attrs::PLAIN, sink);
            }

            fn read<S: Source>(_: &Attrs<Plain>, source: &mut S) -> Self {
                let $read = <$proxy>::read(&Attrs::PLAIN, source);
                $from
            }
        }
    };
}

#[derive(Replicate)]
struct AddressText(#[net(max_len = 255)] String);

#[derive(Replicate)]
struct PartyFields([u8; 16], #[net(range = 0..=16)] u8);

#[derive(Replicate)]
struct RoomBytes(#[net(max_len = 32)] Vec<u8>);

#[derive(Replicate)]
struct PropertyList(#[net(max_len = 32)] Vec<PropertyEntry>);

#[derive(Replicate)]
struct PropertyEntry(#[net(max_len = 32)] String, PropertyValue);

#[derive(Replicate)]
enum PropertyValue {
    Integer(i64),
    Text(#[net(max_len = 128)] String),
}

/// Games may replicate and save a key or a phase, so these two proxies have their originals' names.
#[derive(Replicate, Default)]
struct PlayerKey([u8; 32]);

#[derive(Replicate)]
enum Phase {
    Lobby,
    Playing,
    Ended,
}

impl Replicate for keys::PlayerKey {}
impl Replicate for listing::Phase {}

impl PropertyList {
    fn of(properties: &Properties) -> Self {
        let entry = |(name, value): (&str, &Property)| match value {
            Property::Integer(number) => {
                PropertyEntry(name.into(), PropertyValue::Integer(*number))
            }
            Property::Text(text) => PropertyEntry(name.into(), PropertyValue::Text(text.clone())),
        };
        Self(properties.iter().map(entry).collect())
    }

    /// Leaves out any property that is past a limit.
    fn into_properties(self) -> Properties {
        let mut properties = Properties::new();
        for PropertyEntry(name, value) in self.0 {
            let _ = match value {
                PropertyValue::Integer(number) => properties.set(&name, number),
                PropertyValue::Text(text) => properties.set(&name, text),
            };
        }
        properties
    }
}

encode_as!(
    Address as AddressText,
    |it| AddressText(it.as_str().into()),
    |text| Self::new(text.0)
);
encode_as!(Fingerprint as [u8; 32], |it| it.0, |bytes| Self(bytes));
encode_as!(
    RoomName as RoomBytes,
    |it| RoomBytes(it.as_str().into()),
    |bytes| Self::from_wire(&bytes.0)
);
encode_as!(
    Party as PartyFields,
    |it| PartyFields(it.id.0, it.size),
    |it| Self {
        id: PartyId(it.0),
        size: it.1
    }
);
encode_as!(Date as u64, |it| it.0, |seconds| Self(seconds));
encode_as!(SessionId as u64, |it| it.0, |number| Self(number));
encode_as!(
    Properties as PropertyList,
    |it| PropertyList::of(it),
    |list| list.into_properties()
);
encode_as!(
    keys::PlayerKey as PlayerKey,
    |it| PlayerKey(it.to_bytes()),
    |key| Self::from_bytes(key.0)
);
encode_as!(
    listing::Phase as Phase,
    |phase| match phase {
        Self::Lobby => Phase::Lobby,
        Self::Playing => Phase::Playing,
        Self::Ended => Phase::Ended,
    },
    |proxy| match proxy {
        Phase::Lobby => Self::Lobby,
        Phase::Playing => Self::Playing,
        Phase::Ended => Self::Ended,
    }
);
