//! Shows a guest each effect once, whether its own rules raise it first or the host reports it.
//!
//! A predicted effect is pending until the host has spoken for its tick.

use std::collections::VecDeque;

use crate::base::bits::{BitReader, Malformed};
use crate::base::ids::{EntityId, TickNumber};
use crate::replication::codec::trailer::{EffectBatch, EffectSerial};
use crate::schema::protocol::Registry;
use crate::world::World;
use crate::world::effect_notices::{
    EffectNotices, PendingEffect, PendingEffects, Verdict, push_bounded,
};
use crate::world::effects::Occurrence;

#[derive(Debug, Default)]
pub(super) struct PredictedEffects {
    pending: PendingEffects,
    /// From the host: those that have just arrived, and those that wait for the view to reach them.
    reported: VecDeque<Occurrence>,
    delayed: VecDeque<Occurrence>,
    next_serial: EffectSerial,
    /// The host has reported every effect up to this tick.
    complete: TickNumber,
    /// It has reported some of this tick, so that predicting any more of it could show one twice.
    heard: TickNumber,
}

impl PredictedEffects {
    /// Starts on a new link. Nobody is going to say what became of the pending effects.
    pub fn restart(&mut self) {
        self.pending.notices = std::mem::take(self).pending.notices;
    }

    #[inline]
    pub fn notices(&mut self) -> &mut EffectNotices {
        &mut self.pending.notices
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

    /// Takes what the rules have raised in the last tick.
    #[inline]
    pub fn take_raised(&mut self, world: &mut World) {
        if world.effects.is_empty() {
            return;
        }
        let raised = std::mem::take(&mut world.effects).into_iter();
        let heard = self.heard;
        for effect in raised.map(|it| it.occurrence).filter(|it| it.tick > heard) {
            self.pending.claim(&world.registry, effect);
        }
    }

    /// The entities that are not frozen are about to be replayed.
    pub fn roll_back(&mut self, world: &World) {
        for pending in &mut self.pending.all {
            pending.is_claimed &= world.predicted.frozen.contains(&pending.occurrence.entity);
        }
    }

    pub fn rename(&mut self, from: EntityId, to: EntityId) {
        let entities = self
            .pending
            .all
            .iter_mut()
            .map(|it| &mut it.occurrence.entity);
        entities.filter(|it| **it == from).for_each(|it| *it = to);
    }

    /// Matches what the host has reported with what is pending, and withdraws what it has not.
    #[inline]
    pub fn settle(&mut self, world: &World) {
        while let Some(effect) = self.reported.pop_front() {
            // A spawn may be over before it has taken the host's id.
            let is_unmatched = world.overlay.get(effect.entity).is_none();
            let is_twin = |it: &PendingEffect| {
                let predicted = &it.occurrence;
                is_unmatched && predicted.entity.is_provisional() && predicted.tick == effect.tick
            };
            let same = self.pending.nearest(&world.registry, &effect, |it| {
                it.occurrence.entity == effect.entity
            });
            self.pending.notices.push(Verdict::Happened, effect.clone());
            match same.or_else(|| self.pending.nearest(&world.registry, &effect, is_twin)) {
                Some(index) => drop(self.pending.all.remove(index)),
                None if !is_unmatched => drop(self.pending.notices.show(effect)),
                None => push_bounded(&mut self.delayed, effect),
            }
        }
        self.pending
            .withdraw_overdue(&world.registry, self.complete);
    }

    /// Shows the effects of entities that are not predicted, up to the tick that is `drawn`.
    #[inline]
    pub fn show_until(&mut self, drawn: TickNumber) {
        while let Some(effect) = self.delayed.pop_front_if(|it| it.tick <= drawn) {
            self.pending.notices.show(effect);
        }
    }
}
