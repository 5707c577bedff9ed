//! What a member is told about effects, and how one that was predicted is shown only once.
//!
//! An effect that the rules raise ahead of the host is shown at once, and is then *pending*. A
//! replay may raise it again, and a little earlier or later. So effects are matched by their type and
//! entity, each with the nearest in time, and their values are not compared.

use std::collections::VecDeque;

use super::effects::Occurrence;
use crate::base::ids::{EntityId, TickNumber};
use crate::schema::protocol::Registry;

/// The most effects that wait in any queue. Beyond that, the oldest are dropped.
const MAX_WAITING: usize = 4096;

/// Names one showing of an effect on this machine, so that its withdrawal can refer to it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct EffectId(u64);

impl EffectId {
    /// The id as a number, for storing beside an engine's own data.
    pub const fn number(self) -> u64 {
        self.0
    }

    /// Moves on to the next id, and gives that.
    pub(crate) fn advance(&mut self) -> Self {
        self.0 += 1;
        *self
    }
}

/// News of an effect that the rules have [raised](crate::World::raise).
#[derive(Clone, Debug, PartialEq)]
pub enum Effect<E> {
    /// Play it. This comes once for each effect.
    Shown {
        /// Names this showing.
        id: EffectId,
        /// What it happened to, which may be gone by now.
        entity: EntityId,
        /// The effect.
        effect: E,
    },
    /// It was predicted, and did not happen. Stop it, if it is still playing.
    Withdrawn(EffectId),
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Verdict {
    /// The local players are to be shown it. On a guest it may be only predicted.
    Show(EffectId),
    /// They were shown it, and it did not happen.
    Withdraw(EffectId),
    /// The host's rules raised it, so it belongs in a recording.
    Happened,
}

#[derive(Debug)]
pub(crate) struct EffectNotice {
    pub verdict: Verdict,
    pub occurrence: Occurrence,
}

/// Notices that the member has yet to take, which it does in every frame. They are handed on when
/// the member changes its role or its world, so that no id comes twice.
#[derive(Debug, Default)]
pub(crate) struct EffectNotices {
    unread: Vec<EffectNotice>,
    last: EffectId,
}

impl EffectNotices {
    pub fn push(&mut self, verdict: Verdict, occurrence: Occurrence) {
        self.unread.push(EffectNotice {
            verdict,
            occurrence,
        });
    }

    pub fn show(&mut self, occurrence: Occurrence) -> EffectId {
        let id = self.last.advance();
        self.push(Verdict::Show(id), occurrence);
        id
    }

    #[inline]
    pub fn take(&mut self) -> Vec<EffectNotice> {
        std::mem::take(&mut self.unread)
    }
}

pub(crate) fn push_bounded<T>(queue: &mut VecDeque<T>, item: T) {
    if queue.len() >= MAX_WAITING {
        queue.pop_front();
    }
    queue.push_back(item);
}

/// How many ticks from where it was predicted an effect still counts as the same: 150 ms.
fn tolerance(registry: &Registry) -> u64 {
    (u64::from(registry.tick_rate()) * 3 / 20).max(2)
}

#[derive(Debug)]
pub(crate) struct PendingEffect {
    id: EffectId,
    pub occurrence: Occurrence,
    /// Whether the rules have raised it since the last rollback.
    pub is_claimed: bool,
}

#[derive(Debug, Default)]
pub(crate) struct PendingEffects {
    pub all: VecDeque<PendingEffect>,
    pub notices: EffectNotices,
}

impl PendingEffects {
    /// The index of the one that is nearest in time to `effect`, among those that `fit`.
    pub fn nearest(
        &self,
        registry: &Registry,
        effect: &Occurrence,
        fits: impl Fn(&PendingEffect) -> bool,
    ) -> Option<usize> {
        let gap = |it: &PendingEffect| it.occurrence.tick.0.abs_diff(effect.tick.0);
        let candidates = self.all.iter().enumerate().filter(|(_, it)| {
            it.occurrence.kind == effect.kind && gap(it) <= tolerance(registry) && fits(it)
        });
        Some(candidates.min_by_key(|(_, it)| gap(it))?.0)
    }

    /// Shows an effect that the rules have raised, unless an earlier run of them did.
    pub fn claim(&mut self, registry: &Registry, effect: Occurrence) {
        let is_same = |it: &PendingEffect| !it.is_claimed && it.occurrence.entity == effect.entity;
        if let Some(index) = self.nearest(registry, &effect, is_same) {
            let pending = &mut self.all[index];
            (pending.occurrence.tick, pending.is_claimed) = (effect.tick, true);
            return;
        }
        let pending = PendingEffect {
            id: self.notices.show(effect.clone()),
            occurrence: effect,
            is_claimed: true,
        };
        push_bounded(&mut self.all, pending);
    }

    /// Withdraws those that would have happened by the tick that is `complete`.
    #[inline]
    pub fn withdraw_overdue(&mut self, registry: &Registry, complete: TickNumber) {
        let overdue = complete - tolerance(registry);
        self.withdraw_if(|tick| tick <= overdue);
    }

    /// Withdraws those whose ticks pass `is_void`.
    #[inline]
    pub fn withdraw_if(&mut self, is_void: impl Fn(TickNumber) -> bool) {
        self.all.retain(|PendingEffect { id, occurrence, .. }| {
            if is_void(occurrence.tick) {
                (self.notices).push(Verdict::Withdraw(*id), occurrence.clone());
            }
            !is_void(occurrence.tick)
        });
    }
}
