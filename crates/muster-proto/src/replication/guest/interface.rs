//! A guest's side of replication, as the session drives it.

use std::mem;
use std::time::Duration;

use super::ReplicationGuest;
use super::clock::{Arrivals, GuestClock};
use crate::base::bits::{BitReader, Malformed};
use crate::base::ids::TickNumber;
use crate::base::time::Time;
use crate::link::Arrival;
use crate::replication::codec::trailer::read_lone_tick;
use crate::replication::pending_despawns::entities_in;
use crate::session::event::Event;
use crate::session::links::{PayloadReader, SyncLink};
use crate::session::sync::{GuestChange, GuestSync};
use crate::world::effect_notices::EffectNotices;

impl PayloadReader for ReplicationGuest {
    #[inline]
    fn read_payload(
        &mut self,
        arrival: Arrival,
        bits: &mut BitReader<'_>,
        now: Time,
    ) -> Result<(), Malformed> {
        let has_trailers = self.world().registry.has_trailers();
        let trailer_tick = if has_trailers && !bits.bit() {
            let newest = self.streams.view().progress().newest();
            Some(read_lone_tick(
                newest.ok_or(Malformed("a trailer before any state"))?,
                bits,
            ))
        } else {
            let (header, is_new) = self.streams.apply_packet(arrival.after_loss, bits)?;
            if is_new {
                self.arrived = Some(Arrivals {
                    first: self.arrived.map_or(header.tick, |earlier| earlier.first),
                    newest: header.tick,
                    when: now,
                    has_gaps: arrival.after_loss || header.short,
                });
            }
            (has_trailers && bits.bit()).then_some(header.tick)
        };
        // The state has been applied, so the packet must be acknowledged whatever follows it.
        let registry = &self.streams.view().world().registry;
        if let Some(Err(error)) =
            trailer_tick.map(|it| self.prediction.read_trailer(registry, it, bits))
        {
            tracing::debug!("dropped a trailer: {error}");
        }
        self.owes_ack = true;
        Ok(())
    }

    fn read_messages(&mut self, link: &mut SyncLink) {
        self.streams.read_fragments(link);
    }
}

impl GuestSync for ReplicationGuest {
    fn notify(&mut self, change: GuestChange<'_>, now: Time) {
        let registry = self.world().registry.clone();
        match change {
            GuestChange::WorldDropped => {
                let held = entities_in(self.latest());
                (self.despawns).drop_world(held, self.streams.view_mut().changes());
            }
            GuestChange::Restart(players) => {
                let new = Self::new(registry, self.config, players, now);
                let effects = mem::take(self.effect_notices());
                *self = new.after(
                    mem::take(&mut self.despawns),
                    effects,
                    self.hosted_generation,
                );
            }
            GuestChange::Adopted(registry, players) => {
                let (despawns, generation) =
                    (mem::take(&mut self.despawns), self.hosted_generation);
                let new = Self::new(registry.clone(), self.config, players, now);
                *self = new.after(despawns, EffectNotices::default(), generation);
            }
            // Entities that are still there keep their ids, and only their differences are reported.
            GuestChange::Relinked { keeps_world } => {
                (self.clock, self.arrived) = (GuestClock::new(&registry, now), None);
                self.shown = None;
                self.streams.restart(keeps_world);
                self.prediction.restart(self.streams.view_mut().world_mut());
            }
            GuestChange::Reload => self.streams.view_mut().restart_sync(),
        }
    }

    fn update(&mut self, link: &mut SyncLink, now: Time) {
        if !mem::take(&mut self.has_ticked) {
            // The game runs no ticks on this guest, but its input must be sent all the same.
            while self.open_tick(link, false) {}
        }
        if !mem::take(&mut self.has_shown) {
            self.show();
            self.has_shown = false;
        }
        link.release(now, self);
        self.read_messages(link);
        let elapsed = now.since(mem::replace(&mut self.now, now));
        let world = self.streams.view_mut().world_mut();
        (self.prediction).update(world, elapsed, self.clock.ticks(elapsed));
        self.streams.sweep_heir();
        self.advance_clock(link);
    }

    /// The tick is a replay, or a new prediction.
    fn begin_tick(&mut self, link: &SyncLink) -> bool {
        self.has_ticked = true;
        if self.arrived.is_some() || self.prediction.last_sampled().is_none() {
            self.advance_clock(link);
        }
        if !self.config.prediction {
            while self.open_tick(link, false) {}
        }
        let is_open = self.config.prediction && self.open_tick(link, true);
        if !is_open {
            self.show();
        }
        is_open
    }

    fn write_packet(&mut self, link: &mut SyncLink, now: Time) -> Option<&[u8]> {
        while link.next_ack_status().is_some() {}
        self.streams.send_digest(link);
        // Prompt acks keep baselines recent. While there is input, they travel with that.
        let input = self.prediction.input();
        let is_due = input.has_unsent() || self.owes_ack && !input.is_active();
        is_due.then(|| link.begin_packet(&mut self.packet, now))??;
        self.packet.bit(self.config.prediction);
        input.write(&self.streams.view().world().registry, &mut self.packet);
        link.end_packet(&self.packet, now);
        self.owes_ack = false;
        Some(self.packet.as_bytes())
    }

    fn next_tick_due(&self) -> Time {
        let ticks = self.prediction.last_sampled().zip(self.clock.ahead());
        let wait = ticks.map(|(sampled, ahead)| sampled.0 as f64 - ahead);
        self.now + (self.clock).duration(wait.filter(|&wait| wait > 0.0).unwrap_or(1.0))
    }

    fn next_event(&mut self) -> Option<Event> {
        self.streams.view_mut().next_event()
    }

    fn drawn_tick(&self) -> TickNumber {
        self.shown().drawn.tick
    }

    fn input_lead(&self) -> Option<(Duration, TickNumber)> {
        // A tick's input is taken as soon as the input clock has reached the tick before.
        let lead = self.clock.lead_and_delay().0 + self.clock.duration(1.0);
        Some((lead, self.prediction.last_sampled()? + 1))
    }

    fn replica_tick(&self) -> Option<TickNumber> {
        Some(self.streams.whole_world()?.1)
    }
}
