//! The congestion window: how many bytes may be in flight while queueing delay stays short.
//!
//! A packet sent with `n` bytes in flight that took `t` to be acked shows a rate of `n / t`. The
//! window heads for that rate times the round trip aimed for. Loss plays no part, so random loss
//! costs nothing, and a network that stalls stops the sender within one window.

use super::base_rtt::BaseRtt;
use super::{approach, seconds};
use crate::base::time::Time;
use crate::link::packet::SentPacket;

const INITIAL: f32 = 9_000.0;
const MIN: f32 = 600.0;
const MAX: f32 = 1_200_000.0;
/// The queueing delay aimed for, on top of the noise that comes from reading once a frame.
const TARGET: f32 = 0.015;
const MAX_ARRIVAL_INTERVAL: f32 = 0.12;
/// State may exceed a full window by a trickle: this many seconds of sending at a time, at most
/// this many bytes, while fewer than this many windows are in flight.
const TRICKLE_TIME: f32 = 0.004;
const MAX_TRICKLE: f32 = 400.0;
const TRICKLE_WINDOWS: f32 = 2.0;
/// The pacing rate is a little above one window for each turnaround, so that the window is the
/// limit.
const PACE_GAIN: f32 = 1.5;
/// How many round trips it takes to close the gap to a larger window, and to a smaller.
const RISE: f32 = 1.0;
const FALL: f32 = 0.3;
/// The most that one sample can say the window should grow by.
const MAX_GAIN: f32 = 1.5;
/// After this long with no sign of a queue, the window doubles each round trip.
const SEARCH_RAMP: f32 = 2.0;
/// The search goes no further than this many times what has been seen to get through.
const MAX_SEARCH: f32 = 2.5;
/// What the search added and never tried is given up once the window has been idle for this long,
/// or the next burst would fill the queue with it.
const IDLE: f32 = 1.0;

/// Whether the network has lately let packets overtake each other.
#[derive(Clone, Copy, Debug)]
pub enum PacketOrder {
    /// They wait in one line, so a slow packet shows a queue at once.
    Kept,
    /// Each has a delay of its own, so it takes two slow ones in a row to show a queue.
    Mixed,
}

#[derive(Debug)]
pub struct CongestionWindow {
    size: f32,
    /// The part of `size` that may be used, which is less while the queue is drained.
    usable: f32,
    /// The part of `size` that has been seen to fit the network.
    proven: f32,
    base: BaseRtt,
    /// The usual time between datagrams from the other end: the slower of the two frame rates.
    arrival_interval: f32,
    /// The usual time from sending a packet to its ack, the ack's wait included.
    turnaround: f32,
    sampled_at: Time,
    last_round_trip: f32,
    /// When a packet last met a queue.
    queued_at: Option<Time>,
    /// When a packet that had used up the budget was last acked.
    exhausted_at: Option<Time>,
}

impl CongestionWindow {
    pub fn new(now: Time) -> Self {
        Self {
            size: INITIAL,
            usable: 1.0,
            proven: 0.0,
            base: BaseRtt::new(now),
            arrival_interval: 0.033,
            turnaround: 0.1,
            sampled_at: now,
            last_round_trip: f32::INFINITY,
            queued_at: None,
            exhausted_at: None,
        }
    }

    pub fn size(&self) -> f32 {
        (self.size * self.usable).max(MIN)
    }

    /// What state may send although the window is full, so that its most urgent part is already
    /// on the way when a stall ends.
    pub fn trickle(&self, in_flight: f32) -> f32 {
        let size = self.size();
        (size / self.turnaround.max(self.arrival_interval) * TRICKLE_TIME)
            .min(MAX_TRICKLE)
            .min(size * TRICKLE_WINDOWS - in_flight)
    }

    /// The rate that spreads a window over the time that it takes to be acked.
    pub fn pace(&self) -> f32 {
        PACE_GAIN * self.size() / self.turnaround.max(self.arrival_interval)
    }

    pub fn restart(&mut self, now: Time) {
        self.size = (self.size / 2.0).clamp(2.0 * MIN, INITIAL);
        (self.usable, self.sampled_at, self.queued_at) = (1.0, now, None);
        self.base.restart(now);
    }

    pub fn on_arrival(&mut self, silence: f32) {
        let interval = silence.min(MAX_ARRIVAL_INTERVAL);
        approach(&mut self.arrival_interval, interval, 1.0 / 32.0);
    }

    pub fn on_ack(&mut self, packet: &SentPacket, now: Time) {
        if packet.charge.exhausting {
            self.exhausted_at = Some(now);
        }
    }

    /// Takes a packet's round trip. `capped` says that something else holds the rate down.
    pub fn learn(
        &mut self,
        packet: &SentPacket,
        round_trip: f32,
        order: PacketOrder,
        capped: bool,
        now: Time,
    ) {
        let target = TARGET + self.arrival_interval;
        self.base.learn(round_trip, target, packet.at, now);
        let last = std::mem::replace(&mut self.last_round_trip, round_trip);
        let round_trip = match order {
            PacketOrder::Kept => round_trip,
            PacketOrder::Mixed => round_trip.min(last),
        };
        let base = self.base.get();
        let target_rtt = base + target;
        let elapsed = seconds(now, self.sampled_at);
        self.sampled_at = now;
        let rounds = elapsed / target_rtt;
        let turnaround = seconds(now, packet.at);
        approach(&mut self.turnaround, turnaround, (2.0 * rounds).min(0.5));

        let in_use = (self.exhausted_at).is_some_and(|at| seconds(now, at) <= target_rtt);
        if self.base.is_draining() && (in_use || self.usable < 1.0) {
            self.usable = (0.75 * base / target_rtt).max(0.3);
            return;
        }
        self.usable = 1.0;
        if round_trip > base + target / 4.0 {
            self.queued_at = Some(now);
        }
        let in_flight = packet.charge.in_flight as f32;
        let fitting = in_flight * target_rtt / round_trip.max(target_rtt / MAX_GAIN);
        if round_trip > target_rtt {
            if fitting < self.size {
                approach(&mut self.size, fitting, (rounds / FALL).min(0.7));
            }
        } else {
            // With no sign of a queue the capacity is unknown, so the search for it speeds up.
            let clear = (self.queued_at).map_or(f32::INFINITY, |at| seconds(now, at));
            let search = if in_use && !capped {
                (clear / SEARCH_RAMP).min(1.0)
            } else {
                0.0
            };
            let searching = (self.size * (1.0 + search)).min(in_flight * MAX_SEARCH);
            let goal = self.size.max(fitting).max(searching);
            approach(&mut self.size, goal, rounds / RISE);
        }
        self.proven = self.proven.max(fitting).min(self.size);
        if (self.exhausted_at).is_some_and(|at| seconds(now, at) > target_rtt + IDLE) {
            self.size = self.size.min(self.proven.max(INITIAL));
        }
        self.size = self.size.clamp(MIN, MAX);
    }
}
