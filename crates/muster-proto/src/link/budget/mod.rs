//! Congestion control: how fast the link may send, and how state and messages share that.
//!
//! An adaptive budget has two parts. [`window`] bounds the bytes in flight by the queueing delay
//! that they meet, and [`rate_cap`] bounds the rate where sending faster causes loss without delay.
//! Amounts here are bytes and times are seconds.

mod base_rtt;
mod rate_cap;
mod window;

use std::time::Duration;

use super::config::Budget;
use super::packet::{AckStatus, Charge, PacketContents, SentPacket};
use crate::base::bits::MAX_DATAGRAM;
use crate::base::time::Time;
use rate_cap::RateCap;
use window::CongestionWindow;
pub use window::PacketOrder;

/// What a datagram takes of the network beyond its own bytes: QUIC, UDP and IP.
const OVERHEAD: u16 = 60;
const PACKET: f32 = MAX_DATAGRAM as f32;
/// The size of a token bucket, in seconds of the rate: the least when adaptive, the least when
/// fixed, and the most.
const ADAPTIVE_BURST: f32 = 0.04;
const FIXED_BURST: f32 = 0.1;
const MAX_BURST: f32 = 0.25;
/// The least rate that a budget can be set to. Keep-alives alone stay below it.
const MIN_RATE: u64 = 1000;

/// The token bucket of state, or of messages.
#[derive(Debug, Default)]
struct Share {
    tokens: f32,
    in_flight: u32,
}

#[derive(Debug)]
pub struct CongestionControl {
    budget: Budget,
    state: Share,
    messages: Share,
    accrued_at: Time,
    state_asked_at: Time,
    window: CongestionWindow,
    rate_cap: RateCap,
}

impl CongestionControl {
    pub fn new(budget: Budget, now: Time) -> Self {
        let mut congestion = Self {
            budget,
            state: Share::default(),
            messages: Share::default(),
            accrued_at: now,
            state_asked_at: now,
            window: CongestionWindow::new(now),
            rate_cap: RateCap::new(now),
        };
        let tokens = congestion.bucket_size(congestion.rate(), 0.0);
        (congestion.state.tokens, congestion.messages.tokens) = (tokens, tokens);
        congestion
    }

    pub fn bytes_per_second(&self) -> u64 {
        self.rate() as u64
    }

    pub fn last_accrual(&self) -> Time {
        self.accrued_at
    }

    fn rate(&self) -> f32 {
        let limit = self.budget.limit.max(MIN_RATE) as f32;
        if !self.budget.adapts {
            return limit;
        }
        limit.min(self.window.pace()).min(self.rate_cap.rate())
    }

    /// The size of a share's bucket, if it is drawn from every `interval`.
    fn bucket_size(&self, rate: f32, interval: f32) -> f32 {
        let least = match self.budget.adapts {
            true => ADAPTIVE_BURST,
            false => FIXED_BURST,
        };
        (rate * interval.clamp(least, MAX_BURST)).max(PACKET)
    }

    /// Each share gets half of the rate, and whatever the other has no room for.
    fn accrue(&mut self, now: Time) {
        if now <= self.accrued_at {
            return;
        }
        let (rate, elapsed) = (self.rate(), seconds(now, self.accrued_at));
        self.accrued_at = now;
        let most_state = self.bucket_size(rate, seconds(now, self.state_asked_at));
        let most_messages = self.bucket_size(rate, elapsed);
        let income = rate * elapsed;
        let state_room = (most_state - self.state.tokens).max(0.0);
        let messages_room = (most_messages - self.messages.tokens).max(0.0);
        let for_state = (income / 2.0).max(income - messages_room);
        let for_messages = (income / 2.0).max(income - state_room);
        self.state.tokens = (self.state.tokens + for_state).min(most_state);
        self.messages.tokens = (self.messages.tokens + for_messages).min(most_messages);
    }

    /// What a share may send now. It is guaranteed half of the window, and may use all that is
    /// free.
    fn available(&self, share: &Share) -> f32 {
        if !self.budget.adapts {
            return share.tokens;
        }
        let window = self.window.size();
        let free = window - self.in_flight() as f32;
        (share.tokens).min(free.max(window / 2.0 - share.in_flight as f32))
    }

    fn in_flight(&self) -> u32 {
        self.state.in_flight + self.messages.in_flight
    }

    pub fn for_state(&mut self, now: Time) -> usize {
        self.accrue(now);
        self.state_asked_at = now;
        let trickle = match self.budget.adapts {
            true => self.window.trickle(self.in_flight() as f32),
            false => 0.0,
        };
        self.available(&self.state)
            .max(trickle.min(self.state.tokens)) as usize
    }

    pub fn admits_messages(&mut self, now: Time) -> bool {
        self.accrue(now);
        self.available(&self.messages) > 0.0
    }

    pub fn spend(&mut self, len: usize, contents: PacketContents, now: Time) -> Charge {
        self.accrue(now);
        let total = len as u16 + if self.budget.adapts { OVERHEAD } else { 0 };
        let only_messages = !contents.payload && contents.frame_bytes > 0;
        let messages = match only_messages {
            true => total,
            false => contents.frame_bytes,
        };
        let state = total - messages;
        // The debt is capped, so that a sender that has overdrawn the budget recovers soon after it
        // stops.
        let max_debt = (self.rate() * MAX_BURST).max(2.0 * PACKET);
        for (share, bytes) in [(&mut self.state, state), (&mut self.messages, messages)] {
            share.tokens = (share.tokens - f32::from(bytes)).max(-max_debt);
            share.in_flight += u32::from(bytes);
        }
        let share = match only_messages {
            true => &self.messages,
            false => &self.state,
        };
        Charge {
            state,
            messages,
            exhausting: self.available(share) < f32::from(total) / 2.0,
            in_flight: self.in_flight(),
        }
    }

    /// Takes a packet out of flight.
    pub fn refund(&mut self, charge: Charge) {
        self.state.in_flight -= u32::from(charge.state);
        self.messages.in_flight -= u32::from(charge.messages);
    }

    pub fn on_ack(&mut self, packet: &SentPacket, status: AckStatus, now: Time) {
        if self.budget.adapts {
            let bytes = packet.charge.state + packet.charge.messages;
            self.rate_cap.learn(bytes.into(), packet.at, status, now);
            self.window.on_ack(packet, now);
        }
    }

    pub fn on_round_trip(
        &mut self,
        packet: &SentPacket,
        sample: Duration,
        order: PacketOrder,
        now: Time,
    ) {
        if self.budget.adapts {
            let capped = self.rate() < self.window.pace();
            self.window
                .learn(packet, sample.as_secs_f32(), order, capped, now);
        }
    }

    /// Records the time between two datagrams from the other end.
    pub fn on_arrival(&mut self, silence: Duration) {
        if self.budget.adapts && !silence.is_zero() {
            self.window.on_arrival(silence.as_secs_f32());
        }
    }

    /// Starts carefully after an outage, since the network may be another one.
    pub fn restart(&mut self, now: Time) {
        self.window.restart(now);
        self.rate_cap = RateCap::new(now);
    }
}

fn seconds(now: Time, earlier: Time) -> f32 {
    now.since(earlier).as_secs_f32()
}

/// Moves `value` toward `goal` by `share` of the way, at most all of it.
fn approach(value: &mut f32, goal: f32, share: f32) {
    *value += (goal - *value) * share.min(1.0);
}
