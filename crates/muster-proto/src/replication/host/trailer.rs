//! Fills one guest's trailers: the effects that it has witnessed, and the input that it needs.

use std::collections::VecDeque;

use super::context::SendContext;
use crate::base::bits::BitWriter;
use crate::base::ids::PlayerId;
use crate::link::{AckStatus, Sequence};
use crate::replication::codec::MAX_ENTITY_BITS;
use crate::replication::codec::trailer::{EffectBatch, EffectSerial};
use crate::world::effects::Occurrence;

/// No effect is added to a trailer of this size, so that the largest one still fits.
const ENOUGH_EFFECT_BITS: usize = MAX_ENTITY_BITS / 2;
/// The most effects that wait for one guest. Beyond that, the oldest are dropped.
const MAX_WAITING: usize = 4096;

#[derive(Debug, Default)]
pub(super) struct TrailerWriter {
    /// The effects that the guest has not acknowledged, from the serial `oldest` on.
    effects: VecDeque<Occurrence>,
    oldest: EffectSerial,
    /// The first that is not in flight, and the first after the trailer that was last written.
    unsent: EffectSerial,
    written: EffectSerial,
    /// Packets with effects, each with the serial after its last.
    in_flight: VecDeque<(Sequence, EffectSerial)>,
    /// Where to start among the players, when their input does not all fit.
    next_player: usize,
}

impl TrailerWriter {
    pub fn push(&mut self, effect: Occurrence) {
        self.effects.push_back(effect);
    }

    /// Takes the link's report on any packet.
    pub fn report(&mut self, sequence: Sequence, status: AckStatus) {
        match self.in_flight.pop_front_if(|it| it.0 == sequence) {
            Some((_, end)) if status == AckStatus::Delivered => self.drop_until(end),
            // The guest ignores the packets after a gap, so all of them are sent again.
            Some(_) => {
                self.in_flight.clear();
                self.unsent = self.oldest;
            }
            None => {}
        }
    }

    fn drop_until(&mut self, end: EffectSerial) {
        self.effects
            .drain(..end.0.saturating_sub(self.oldest.0) as usize);
        (self.oldest, self.unsent) = (self.oldest.max(end), self.unsent.max(end));
    }

    /// Writes a trailer of about `bytes` at most, with the input of `players`. False if it holds
    /// nothing that is worth a packet of its own.
    pub fn write(
        &mut self,
        cx: &SendContext<'_>,
        players: &[PlayerId],
        bytes: usize,
        out: &mut BitWriter,
    ) -> bool {
        let (registry, limit) = (
            &cx.world.registry,
            bytes.saturating_mul(8).min(MAX_ENTITY_BITS),
        );
        let mut count = 0;
        if registry.has_effects {
            count += self.write_effects(cx, limit.min(ENOUGH_EFFECT_BITS), out);
        }
        if registry.shares_input() {
            let (later, first) = players.split_at(self.next_player % players.len().max(1));
            let written = (cx.relay).write(
                first.iter().chain(later).copied(),
                (limit, MAX_ENTITY_BITS),
                out,
            );
            (self.next_player, count) = (later.len() + written, count + written);
        }
        count > 0
    }

    /// An effect that has been on its way for as long as the horizon lasts at normal speed is no
    /// longer worth showing.
    fn write_effects(&mut self, cx: &SendContext<'_>, enough: usize, out: &mut BitWriter) -> usize {
        let oldest = cx.tick - (cx.horizon as f32 * cx.world.speed().max(1.0)) as u64;
        let expired = (self.effects).partition_point(|it| it.tick < oldest);
        let dropped = expired.max(self.effects.len().saturating_sub(MAX_WAITING));
        self.drop_until(EffectSerial(self.oldest.0 + dropped as u64));
        self.written = self.unsent;
        // Effects are gathered at send ticks, so only then can they be said to be all.
        if self.effects.is_empty() && cx.plan.sends_views {
            out.bit(true);
            return 0;
        }
        let batch = EffectBatch {
            first: self.unsent,
            is_oldest: self.unsent == self.oldest,
            effects: self
                .effects
                .range((self.unsent.0 - self.oldest.0) as usize..),
            is_all: cx.plan.sends_views,
        };
        let count = batch.write(cx.tick, enough, out);
        self.written.0 += count as u64;
        count
    }

    /// Notes the packet that carried the last trailer.
    pub fn record(&mut self, sequence: Sequence) {
        if self.written > self.unsent {
            self.unsent = self.written;
            self.in_flight.push_back((sequence, self.written));
        }
    }
}
