//! Shows a guest each effect once, whether its own rules raise it first or the host reports it.
//!
//! An effect that the rules raise is shown at once, and then *pending* until the host has spoken for
//! its tick. A replay may raise it again, and a little earlier or later. So effects are matched by
//! their type and entity, each with the nearest in time, and their values are not compared.

use std::collections::VecDeque;

use crate::base::bits::{BitReader, Malformed};
use crate::base::ids::{EntityId, TickNumber};
use crate::replication::codec::trailer::{EffectBatch, EffectSerial};
use crate::replication::effects::{EffectId, EffectNotices, Verdict};
use crate::schema::protocol::Registry;
use crate::world::World;
use crate::world::effects::Occurrence;

/// The most effects that wait in either queue. Beyond that, the oldest are dropped.
const MAX_WAITING: usize = 4096;

/// How many ticks from where it was predicted an effect still counts as the same: 150 ms.
fn tolerance(registry: &Registry) -> u64 {
    (u64::from(registry.tick_rate()) * 3 / 20).max(2)
}

#[derive(Debug)]
struct Pending {
    id: EffectId,
    occurrence: Occurrence,
    /// Whether the rules have raised it since the last rollback.
    is_claimed: bool,
}

#[derive(Debug, Default)]
pub(super) struct PredictedEffects {
    pending: VecDeque<Pending>,
    /// From the host: those that have just arrived, and those that wait for the view to reach them.
    reported: VecDeque<Occurrence>,
    delayed: VecDeque<Occurrence>,
    next_serial: EffectSerial,
    /// The host has reported every effect up to this tick.
    complete: TickNumber,
    /// It has reported some of this tick, so that predicting any more of it could show one twice.
    heard: TickNumber,
    notices: EffectNotices,
}

fn push_bounded<T>(queue: &mut VecDeque<T>, item: T) {
    if queue.len() >= MAX_WAITING {
        queue.pop_front();
    }
    queue.push_back(item);
}

impl PredictedEffects {
    /// Starts on a new link. Nobody is going to say what became of the pending effects.
    pub fn restart(&mut self) {
        let notices = std::mem::take(&mut self.notices);
        *self = Self {
            notices,
            ..Self::default()
        };
    }

    #[inline]
    pub fn notices(&mut self) -> &mut EffectNotices {
        &mut self.notices
    }

    /// Reads the effects in the trailer of a packet for `tick`.
    pub fn read(
        &mut self,
        registry: &Registry,
        tick: TickNumber,
        bits: &mut BitReader<'_>,
    ) -> Result<(), Malformed> {
        if let Some(batch) = EffectBatch::read(registry, tick, bits)? {
            if batch.first > self.next_serial && !batch.is_oldest {
                return Ok(());
            }
            for (effect, serial) in batch.effects.into_iter().zip(batch.first.0..) {
                if EffectSerial(serial) >= self.next_serial {
                    self.next_serial = EffectSerial(serial + 1);
                    self.heard = self.heard.max(effect.tick);
                    push_bounded(&mut self.reported, effect);
                }
            }
            if !batch.is_all {
                return Ok(());
            }
        }
        (self.complete, self.heard) = (self.complete.max(tick), self.heard.max(tick));
        Ok(())
    }

    /// The pending effect that is nearest in time to `effect`, among those that `fit`.
    fn nearest(
        &self,
        world: &World,
        effect: &Occurrence,
        fits: impl Fn(&Pending) -> bool,
    ) -> Option<usize> {
        let gap = |it: &Pending| it.occurrence.tick.0.abs_diff(effect.tick.0);
        let candidates = self.pending.iter().enumerate().filter(|(_, it)| {
            it.occurrence.kind == effect.kind && gap(it) <= tolerance(&world.registry) && fits(it)
        });
        Some(candidates.min_by_key(|(_, it)| gap(it))?.0)
    }

    /// Takes what the rules have raised in the last tick.
    #[inline]
    pub fn take_raised(&mut self, world: &mut World) {
        if world.effects.is_empty() {
            return;
        }
        let raised = std::mem::take(&mut world.effects).into_iter();
        let heard = self.heard;
        for effect in raised.map(|it| it.occurrence).filter(|it| it.tick > heard) {
            let is_same = |it: &Pending| !it.is_claimed && it.occurrence.entity == effect.entity;
            if let Some(index) = self.nearest(world, &effect, is_same) {
                let pending = &mut self.pending[index];
                (pending.occurrence.tick, pending.is_claimed) = (effect.tick, true);
                continue;
            }
            let pending = Pending {
                id: self.notices.show(effect.clone()),
                occurrence: effect,
                is_claimed: true,
            };
            push_bounded(&mut self.pending, pending);
        }
    }

    /// The entities that are not frozen are about to be replayed.
    pub fn roll_back(&mut self, world: &World) {
        for pending in &mut self.pending {
            pending.is_claimed &= world.predicted.frozen.contains(&pending.occurrence.entity);
        }
    }

    pub fn rename(&mut self, from: EntityId, to: EntityId) {
        let entities = self.pending.iter_mut().map(|it| &mut it.occurrence.entity);
        entities.filter(|it| **it == from).for_each(|it| *it = to);
    }

    /// Matches what the host has reported with what is pending, and withdraws what it has not.
    #[inline]
    pub fn settle(&mut self, world: &World) {
        while let Some(effect) = self.reported.pop_front() {
            // A spawn may be over before it has taken the host's id.
            let is_unmatched = world.overlay.get(effect.entity).is_none();
            let is_twin = |it: &Pending| {
                let predicted = &it.occurrence;
                is_unmatched && predicted.entity.is_provisional() && predicted.tick == effect.tick
            };
            let same = self.nearest(world, &effect, |it| it.occurrence.entity == effect.entity);
            self.notices.push(Verdict::Happened, effect.clone());
            match same.or_else(|| self.nearest(world, &effect, is_twin)) {
                Some(index) => drop(self.pending.remove(index)),
                None if !is_unmatched => drop(self.notices.show(effect)),
                None => push_bounded(&mut self.delayed, effect),
            }
        }
        let overdue = self.complete - tolerance(&world.registry);
        self.pending.retain(|Pending { id, occurrence, .. }| {
            if occurrence.tick <= overdue {
                (self.notices).push(Verdict::Withdraw(*id), occurrence.clone());
            }
            occurrence.tick > overdue
        });
    }

    /// Shows the effects of entities that are not predicted, up to the tick that is `drawn`.
    #[inline]
    pub fn show_until(&mut self, drawn: TickNumber) {
        while let Some(effect) = self.delayed.pop_front_if(|it| it.tick <= drawn) {
            self.notices.show(effect);
        }
    }
}
