//! Hashes each setting and type of a protocol, so that two builds can name what differs between
//! them.

use super::builtin;
use super::registry::Registry;
use crate::schema::{Replicate, Type};

/// One hash for each setting and type of a protocol.
#[derive(Replicate, Clone, Debug, Default, PartialEq, Eq)]
pub struct Manifest {
    /// What each is called, such as ``component `Body` ``, and the hash of its canonical text.
    items: Vec<(String, u64)>,
}

/// 64-bit FNV-1a. It guards against mistakes, not attackers.
fn hash(bytes: impl Iterator<Item = u8>) -> u64 {
    bytes.fold(0xcbf2_9ce4_8422_2325, |hash, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
    })
}

impl Manifest {
    fn add(&mut self, label: impl Into<String>, text: &str) {
        self.items.push((label.into(), hash(text.bytes())));
    }

    /// The hash of the whole protocol.
    pub fn hash(&self) -> u64 {
        hash(self.items.iter().flat_map(|(_, hash)| hash.to_le_bytes()))
    }

    /// Names the first thing that differs between two builds, if anything does.
    pub fn difference(&self, other: &Self) -> Option<String> {
        let mut pairs = [(self, other), (other, self)].into_iter();
        pairs.find_map(|(ours, theirs)| {
            let (label, _) = ours.items.iter().find(|it| !theirs.items.contains(it))?;
            let difference = match theirs.items.iter().any(|(other, _)| other == label) {
                true => "differs",
                false => "is in only one of the two builds",
            };
            // The label may have come from the other machine.
            let label = label.chars().filter(|c| !c.is_control()).take(200);
            Some(format!("{} {difference}", String::from_iter(label)))
        })
    }
}

impl Registry {
    /// One hash for each setting and type.
    pub fn manifest(&self) -> Manifest {
        let mut manifest = Manifest::default();
        manifest.add("the version of Muster's replication", "2");
        manifest.add("the game's name", &self.name);
        manifest.add("the tick rate", &self.tick_rate.to_string());
        manifest.add("the send rate", &self.send_interval.to_string());
        for component in &self.components[builtin::COUNT..] {
            let (audience, interval) = (component.sharing.audience, component.interval);
            let (ty, prediction) = (&component.ty, component.sharing.prediction);
            let text = format!("component {ty} {audience:?} {interval} {prediction:?}");
            manifest.add(format!("component `{}`", component.name), &text);
        }
        if let Some(input) = &self.input {
            let text = format!("input {} {}", input.info.ty, input.is_shared);
            manifest.add(format!("input `{}`", input.info.name), &text);
        }
        for message in &self.messages {
            let reply = (message.reply_ty.as_ref()).map_or(String::new(), Type::to_string);
            let text = format!("message {} {:?} {reply}", message.ty, message.delivery);
            manifest.add(format!("message `{}`", message.name), &text);
        }
        manifest
    }

    /// The hash of the whole protocol. It is worked out on each call.
    pub fn hash(&self) -> u64 {
        self.manifest().hash()
    }
}
