//! Holds the effects that a game has yet to read, and hands those that happened to its recorder.

use std::collections::VecDeque;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Member;
use super::sides::Keeper;
use crate::schema::protocol::effect::EffectReader;
use crate::schema::protocol::{Body, MessageKind, Registry};
use crate::schema::{Identify, Reader};
use crate::world::effect_notices::{Effect, EffectNotice, Verdict};

/// The most unread effects of one type. Beyond that, the oldest are dropped.
const MAX_UNREAD: usize = 1024;

#[derive(Default)]
pub(super) struct UnreadEffects {
    /// The types that they are in. They are dropped when the session's change.
    registry: Option<Arc<Registry>>,
    by_kind: FxHashMap<MessageKind, VecDeque<EffectNotice>>,
}

impl Member {
    /// Takes what synchronisation has to say about effects.
    #[inline]
    pub(super) fn collect_effects(&mut self) {
        let registry = self.session.registry();
        if !(self.effects.registry.as_ref()).is_some_and(|it| Arc::ptr_eq(it, registry)) {
            self.effects.registry = Some(registry.clone());
            self.effects.by_kind.clear();
        }
        let notices = match self.session.keeper_mut() {
            Keeper::Host(host) => host.take_effects(),
            Keeper::Guest(guest) => guest.take_effects(),
            Keeper::Rollback(side) => side.simulation_mut().take_effects(),
        };
        for notice in notices {
            let (kind, bytes) = (notice.occurrence.kind, &notice.occurrence.bytes);
            if let Verdict::Happened = notice.verdict {
                (self.recorder.iter_mut()).for_each(|recorder| recorder.own_message(kind, bytes));
                continue;
            }
            let unread = self.effects.by_kind.entry(kind).or_default();
            if unread.len() == MAX_UNREAD {
                unread.pop_front();
            }
            unread.push_back(notice);
        }
    }

    /// The next news of an effect of this type.
    pub fn next_effect<R: Reader>(&mut self, reader: &R) -> Option<Effect<R::Output>> {
        let reader = &EffectReader(reader);
        let registry = self.effects.registry.as_ref()?;
        let kind = registry.message_kind(reader.identity())?;
        let unread = self.effects.by_kind.get_mut(&kind)?;
        std::iter::from_fn(|| unread.pop_front()).find_map(|notice| match notice.verdict {
            Verdict::Show(id) => Some(Effect::Shown {
                id,
                entity: notice.occurrence.entity,
                effect: registry
                    .decode(reader, Body::Message(kind), &notice.occurrence.bytes)?
                    .1,
            }),
            Verdict::Withdraw(id) => Some(Effect::Withdrawn(id)),
            Verdict::Happened => None,
        })
    }
}
