//! Decides when the host's ticks run, and which are *send ticks*: those that guests are sent.

use std::mem;
use std::time::Duration;

use crate::base::ids::TickNumber;
use crate::base::time::Time;
use crate::schema::protocol::Registry;

/// A host that is further behind than this skips the missed ticks.
const MAX_CATCH_UP: Duration = Duration::from_millis(250);

/// What is sent at the end of one tick.
#[derive(Clone, Copy, Debug)]
pub(crate) struct SendPlan {
    pub now: Time,
    /// The last send tick before this tick.
    pub last_send: TickNumber,
    /// How many send ticks came before.
    pub sends: u64,
    /// Whether this is a send tick. In any other, only heirs' replicas are served.
    pub sends_views: bool,
    /// Whether the host is leaving, so that heirs' replicas go before all else.
    pub hands_over: bool,
}

#[derive(Debug, Default)]
pub(super) struct TickSchedule {
    /// At the game's `speed`.
    tick_length: Duration,
    speed: f32,
    /// The ticks from one send tick to the next.
    send_interval: u64,
    now: Time,
    due: Time,
    last_due: Time,
    is_ticking: bool,
    sends: u64,
    last_send: TickNumber,
    hands_over: bool,
    /// Whether the rules' last changes have yet to be sent to the heirs.
    is_hand_over_due: bool,
}

impl TickSchedule {
    /// The tick after `tick` is due at once.
    pub fn new(registry: &Registry, tick: TickNumber, now: Time) -> Self {
        Self {
            tick_length: registry.tick_length(),
            speed: 1.0,
            send_interval: registry.send_interval(),
            now,
            due: now,
            last_send: tick,
            ..Self::default()
        }
    }

    /// Takes effect with the tick after the one that is due. False if the speed is as it was.
    #[inline]
    pub fn set_speed(&mut self, registry: &Registry, speed: f32) -> bool {
        let is_new = mem::replace(&mut self.speed, speed) != speed;
        if is_new {
            self.tick_length = registry.tick_length().div_f32(speed);
        }
        is_new
    }

    /// When the next tick is due.
    pub fn due(&self) -> Time {
        self.due
    }

    pub fn is_ticking(&self) -> bool {
        self.is_ticking
    }

    /// The last send tick.
    pub fn last_send(&self) -> TickNumber {
        self.last_send
    }

    /// The time until the next tick, as a fraction of that from the last.
    pub fn fraction_left(&self) -> f64 {
        let (left, whole) = (self.due.since(self.now), self.due.since(self.last_due));
        left.div_duration_f64(whole.max(Duration::from_nanos(1)))
            .min(1.0)
    }

    pub fn advance(&mut self, now: Time) {
        self.now = now;
        if now.since(self.due) > MAX_CATCH_UP.max(2 * self.tick_length) {
            self.due = now;
        }
    }

    /// Notes that the host is leaving, and whether it has heirs to complete.
    pub fn leave(&mut self, has_heirs: bool) {
        (self.hands_over, self.is_hand_over_due) = (has_heirs, has_heirs);
    }

    /// Begins a tick, if one is due.
    pub fn begin_tick(&mut self) -> bool {
        let is_due = self.now >= self.due;
        if is_due {
            self.last_due = self.due;
            (self.due, self.is_ticking) = (self.due + self.tick_length, true);
        }
        is_due
    }

    /// Ends `tick`, and says whether it is a send tick. `None` if there is nothing to publish.
    pub fn end_tick(&mut self, tick: TickNumber) -> Option<bool> {
        let was_ticking = mem::take(&mut self.is_ticking);
        if mem::take(&mut self.is_hand_over_due) {
            return Some(true);
        }
        // While catching up, sending waits for one more tick.
        let is_behind = self.now >= self.due;
        was_ticking.then(|| tick.since(self.last_send) >= self.send_interval + u64::from(is_behind))
    }

    /// Plans the sending of `tick`, and counts it if it is a send tick.
    pub fn plan(&mut self, tick: TickNumber, sends_views: bool) -> SendPlan {
        let plan = SendPlan {
            now: self.now,
            last_send: self.last_send,
            sends: self.sends,
            sends_views,
            hands_over: self.hands_over,
        };
        if sends_views {
            (self.sends, self.last_send) = (self.sends + 1, tick);
        }
        plan
    }
}
