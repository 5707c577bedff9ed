//! Keeps a guest's clocks: one behind the host, for drawing, and one ahead of it, for input.
//!
//! Each is the local clock plus an offset in ticks. The offset slews toward its target, which also
//! absorbs drift between the machines. No clock ever goes back: after a stall of the host they run
//! slowly instead. They jump forward after a stall of the guest or its link. The input clock also
//! jumps if input would be late, so predicted entities are drawn by a third clock that follows it.

use std::time::Duration;

use super::peaks::RecurringPeak;
use crate::base::ids::TickNumber;
use crate::base::time::Time;
use crate::link::LinkStats;
use crate::schema::protocol::Registry;
use crate::world::fractional_tick::FractionalTick;

/// The weights of a new sample in the moving averages.
const GAIN: f64 = 0.05;
const LOSS_GAIN: f64 = 0.01;
const FRAME_GAIN: f64 = 0.25;
/// The largest fraction by which a clock runs fast or slow while it slews.
const MAX_SLEW: f64 = 0.1;
/// The same for a clock that has run on while the host stood still.
const MAX_BRAKE: f64 = 0.5;
/// An error of this much is a pause or a stall, not jitter.
const STALL: Duration = Duration::from_millis(400);
/// After this many very late ticks in a row, the host is taken to have stalled.
const LATE_IN_A_ROW: u8 = 3;
/// The most that input is given early for long frames, and for a link that holds packets back.
const MAX_MARGIN: Duration = Duration::from_millis(250);

/// The ticks that have arrived in one frame.
#[derive(Clone, Copy, Debug)]
pub(super) struct Arrivals {
    pub first: TickNumber,
    pub newest: TickNumber,
    pub when: Time,
    /// Whether a packet was lost before the newest, or the host held changes back.
    pub has_gaps: bool,
}

#[derive(Clone, Copy, Debug)]
struct Offsets {
    drawn: f64,
    input: f64,
    predicted: f64,
}

#[derive(Debug, Default)]
pub(super) struct GuestClock {
    /// Ticks in a second, at the game's speed.
    rate: f64,
    now: Time,
    /// The local clock, in ticks.
    local: f64,
    /// The mean of a tick's number minus the local clock when it arrives; `None` before the first.
    arrival: Option<f64>,
    /// The mean deviation of an arrival from that.
    spread: f64,
    /// The share of ticks that follow a gap.
    loss: f64,
    /// How many very late arrivals have come in a row.
    late: u8,
    /// The mean length of a frame, in ticks.
    frame: f64,
    /// The mean ticks from the first to the last of those that arrive in one frame. It is above
    /// the frame's length when the host's frames are longer than the guest's.
    burst: f64,
    /// How late a tick is read now and then, as when Wi-Fi stops to scan.
    hold: RecurringPeak,
    /// How far the input clock should be ahead of the newest state, in ticks.
    usual_lead: f64,
    offsets: Option<Offsets>,
}

/// Room for one lost packet, or for two when losses are common.
fn loss_margin(loss: f64) -> f64 {
    (loss * 200.0).min(1.0) + (loss * 20.0 - 1.0).clamp(0.0, 1.0)
}

impl GuestClock {
    pub fn new(registry: &Registry, now: Time) -> Self {
        Self {
            rate: registry.tick_rate().into(),
            now,
            ..Self::default()
        }
    }

    /// Follows the game's speed from the last [`advance`](Self::advance) on.
    pub fn set_rate(&mut self, ticks_per_second: f64) {
        self.rate = ticks_per_second;
    }

    pub fn ticks(&self, duration: Duration) -> f64 {
        duration.as_secs_f64() * self.rate
    }

    pub fn duration(&self, ticks: f64) -> Duration {
        Duration::from_secs_f64(ticks.clamp(0.0, 1e6) / self.rate)
    }

    fn stall_ticks(&self) -> f64 {
        self.ticks(STALL).max(3.0)
    }

    pub fn observe(&mut self, arrivals: Arrivals) {
        let local = self.local + self.ticks(arrivals.when.since(self.now));
        let sample = arrivals.newest.0 as f64 - local;
        let error = sample - self.arrival.unwrap_or(f64::NEG_INFINITY);
        let is_late = error < -self.stall_ticks();
        self.late = if is_late { self.late + 1 } else { 0 };
        self.loss += (f64::from(u8::from(arrivals.has_gaps)) - self.loss) * LOSS_GAIN;
        if error > self.stall_ticks() || self.late >= LATE_IN_A_ROW {
            (self.arrival, self.late) = (Some(sample), 0);
        } else if self.late == 0 {
            self.arrival = self.arrival.map(|arrival| arrival + error * GAIN);
            self.spread += (error.abs() - self.spread) * GAIN;
            // Ticks that were held back arrive together, which sets them apart from a slow host's.
            let held = (arrivals.newest.since(arrivals.first) as f64).min(self.stall_ticks());
            self.burst += (held - self.burst) * GAIN;
            self.hold.observe(held, arrivals.when);
        }
    }

    fn delay_for_loss(&self, registry: &Registry) -> f64 {
        registry.send_interval() as f64 * loss_margin(self.loss)
    }

    /// Where the clocks should be, and how much of the input clock's lead is only a precaution.
    fn targets(&self, registry: &Registry, arrival: f64, link: &LinkStats) -> (Offsets, f64) {
        let gaps = registry.longest_send_gap() as f64
            + self.delay_for_loss(registry)
            + (self.burst - self.frame).max(0.0);
        // A frame samples all its ticks at its end, so the first of them has waited.
        let margin = self.ticks(2 * link.jitter) + self.spread + (self.frame - 1.0).max(0.0);
        let precaution = (self.hold.value().min(self.ticks(MAX_MARGIN)) - margin - 1.0).max(0.0);
        let lead = self.ticks(link.round_trip) + margin + loss_margin(link.loss.into()) + 0.25;
        let input = arrival + lead + precaution;
        let targets = Offsets {
            drawn: arrival - (gaps + 2.5 * self.spread + 0.25),
            input,
            predicted: input,
        };
        (targets, precaution)
    }

    /// Moves the clocks on to `now`, when the `newest` tick has arrived. Until the guest has
    /// `sampled` input for some tick, those that are ahead go straight to their targets.
    pub fn advance(
        &mut self,
        registry: &Registry,
        (now, newest): (Time, TickNumber),
        link: &LinkStats,
        sampled: Option<TickNumber>,
    ) {
        let elapsed = self.ticks(now.since(self.now));
        (self.now, self.local) = (now, self.local + elapsed);
        if elapsed > 0.0 && elapsed <= self.ticks(MAX_MARGIN) {
            self.frame += (elapsed - self.frame) * FRAME_GAIN;
        }
        let Some(arrival) = self.arrival else { return };
        let (target, precaution) = self.targets(registry, arrival, link);
        self.usual_lead = target.input - arrival;
        let (old, stall) = (self.offsets.unwrap_or(target), self.stall_ticks());
        // `furthest` is the tick at which the clock's reading has stopped while the host was silent.
        // `spare` is the part of the way to `to` that is no sign of such a silence.
        let slew = |from: f64, to: f64, furthest: TickNumber, spare: f64| {
            let is_far_ahead = from - to > stall / 2.0 + spare;
            let (from, slowest) = match is_far_ahead {
                true => (from.min(furthest.0 as f64 - self.local), MAX_BRAKE),
                false => (from, MAX_SLEW),
            };
            let step = (to - from) * (GAIN * elapsed).min(1.0);
            match to - from > stall {
                true => to,
                false => from + step.clamp(-slowest * elapsed, MAX_SLEW * elapsed),
            }
        };
        // Late input is worse than a skipped tick, so that clock jumps when it is well behind.
        let (needed, limit) = (
            target.input - precaution,
            self.input_limit(registry, newest),
        );
        let input = match sampled {
            None => target.input,
            Some(_) if needed - old.input > 1.5 => needed,
            Some(sampled) => slew(old.input, target.input, limit.max(sampled), 0.0),
        };
        self.offsets = Some(Offsets {
            drawn: slew(
                old.drawn,
                target.drawn,
                newest + registry.max_blend_gap(),
                self.delay_for_loss(registry),
            ),
            input,
            predicted: match sampled.is_none() || input - old.predicted > stall {
                true => input,
                false => input.min(old.predicted + MAX_SLEW * elapsed),
            },
        });
    }

    /// The instant to draw. It runs past the `newest` tick received only for a short while.
    pub fn drawn(&self, registry: &Registry, newest: TickNumber) -> FractionalTick {
        let (min, max) = (
            newest - registry.horizon(),
            newest + registry.max_blend_gap(),
        );
        let ticks = (self.offsets).map_or(newest.0 as f64, |it| self.local + it.drawn);
        FractionalTick::from_ticks(ticks.clamp(min.0 as f64, max.0 as f64))
    }

    /// The instant at which to draw predicted entities.
    pub fn predicted(&self) -> Option<f64> {
        self.offsets.map(|it| self.local + it.predicted)
    }

    /// The input clock. The tick after it is due.
    pub fn ahead(&self) -> Option<f64> {
        self.offsets.map(|it| self.local + it.input)
    }

    /// If the host falls silent after `newest`, input stops here: a second beyond the usual lead.
    fn input_limit(&self, registry: &Registry, newest: TickNumber) -> TickNumber {
        let usual = self.usual_lead.ceil() as u64 + registry.send_interval();
        newest + (usual + self.rate.ceil() as u64).min(2 * registry.horizon() - 2)
    }

    /// The tick that input is due for.
    pub fn input_tick(&self, registry: &Registry, newest: TickNumber) -> Option<TickNumber> {
        let due = FractionalTick::from_ticks(self.ahead()?).tick + 1;
        Some(due.min(self.input_limit(registry, newest)))
    }

    /// How far the input clock is ahead of the newest state, and the drawing clock behind it.
    pub fn lead_and_delay(&self) -> (Duration, Duration) {
        let ticks = |(it, arrival): (Offsets, f64)| (it.input - arrival, arrival - it.drawn);
        let (lead, delay) = self.offsets.zip(self.arrival).map_or((0.0, 0.0), ticks);
        (self.duration(lead), self.duration(delay))
    }
}
