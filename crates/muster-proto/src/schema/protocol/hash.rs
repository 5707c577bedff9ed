//! Hashes a protocol for listings and handshakes, and names what differs between two.

use super::sharing::Audience;
use super::{Protocol, Registry};
use crate::base::hash::hash_of;
use crate::schema::Replicate;

/// Names one [`Manifest`](super::Manifest). Members that have the same need not exchange them.
#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct ManifestHash(pub(super) u64);

/// Names a game, in every version.
#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct GameHash(u64);

/// A setting or a type: what it is called, such as ``component `Body` ``, and its canonical text.
type Item = (String, String);

fn hash_items(items: &[Item]) -> u64 {
    hash_of(items.iter().flat_map(|(_, text)| text.bytes().chain([0])))
}

/// These take a protocol whose types are sorted.
impl Protocol {
    /// What no version of a game can change.
    fn fixed_items(&self) -> Vec<Item> {
        let mut items = vec![
            ("the game's name".into(), self.name.clone()),
            ("the tick rate".into(), self.tick_rate.to_string()),
        ];
        items.extend((self.rollback).map(|it| ("`rollback`".into(), format!("{:?}", it.limits))));
        items
    }

    /// What builds of one version must have in common.
    fn shared_items(&self) -> Vec<Item> {
        let mut items = self.fixed_items();
        for (it, sharing) in (self.components.iter()).filter(|it| it.1.audience != Audience::Host) {
            let text = format!(
                "component {} {:?} {:?}",
                it.ty, sharing.audience, sharing.prediction
            );
            items.push((format!("component `{}`", it.ty.name()), text));
        }
        for (it, _) in &self.inputs {
            let text = format!("input {} {}", it.ty, self.shares_input);
            items.push((format!("input `{}`", it.ty.name()), text));
        }
        for it in &self.messages {
            let (ty, reply) = (
                &it.message.ty,
                it.reply.as_ref().map(|it| it.ty.to_string()),
            );
            let text = format!(
                "message {ty} {:?} {:?} {reply:?}",
                it.delivery, it.direction
            );
            items.push((format!("message `{}`", ty.name()), text));
        }
        items
    }

    pub(super) fn shared_hash(&self) -> u64 {
        hash_items(&self.shared_items())
    }

    /// Names the first thing that differs from `other` and that no version can change.
    pub(super) fn fixed_difference(&self, other: &Self) -> Option<String> {
        difference(&self.fixed_items(), &other.fixed_items())
    }

    /// Names the first thing that differs from `other` and that takes another version.
    pub(super) fn shared_difference(&self, other: &Self) -> Option<String> {
        difference(&self.shared_items(), &other.shared_items())
    }
}

fn difference(own: &[Item], other: &[Item]) -> Option<String> {
    [(own, other), (other, own)]
        .into_iter()
        .find_map(|(ours, theirs)| {
            let (label, _) = ours.iter().find(|it| !theirs.contains(it))?;
            Some(match theirs.iter().any(|(other, _)| other == label) {
                true => format!("{label} differs"),
                false => format!("{label} is in only one of the two builds"),
            })
        })
}

impl Registry {
    pub(crate) fn game_hash(&self) -> GameHash {
        GameHash(hash_of(self.name().bytes()))
    }

    /// What this build's listings show. All versions of a game have the same. It is worked out on
    /// each call.
    pub fn hash(&self) -> u64 {
        match self.build.version {
            0 => self.build.shared_hash(),
            _ => !hash_items(&self.build.fixed_items()),
        }
    }
}
