//! The other devices: who they are, and when each was last heard.

use crate::player::Slots;
use crate::time::Stamp;
use crate::{Bytes, Game, Instant, Name, Slot, Wire};

/// How long a silent device keeps its slot: three frames and more at five frames a second.
const TIMEOUT_MILLIS: u16 = 750;

/// What a device says about itself.
pub struct Profile<G: Game> {
    pub name: Name,
    pub state: <G::State as Wire>::Bytes,
}

impl<G: Game> Clone for Profile<G> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<G: Game> Copy for Profile<G> {}

impl<G: Game> Profile<G> {
    pub const EMPTY: Self = Self {
        name: Name([0; Name::LIMIT]),
        state: Bytes::ZERO,
    };
}

pub struct Roster<G: Game, const N: usize> {
    /// Slots whose holder has sent a valid frame. Only these are players.
    pub present: Slots,
    /// Those, and slots where something answered a probe.
    pub held: Slots,
    /// Slots heard since the last update, which alone knows the time.
    fresh: Slots,
    last_heard: [Stamp; N],
    profiles: [Profile<G>; N],
}

impl<G: Game, const N: usize> Roster<G, N> {
    pub const fn new() -> Self {
        Self {
            present: Slots::NONE,
            held: Slots::NONE,
            fresh: Slots::NONE,
            last_heard: [Stamp::of(Instant::from_millis(0)); N],
            profiles: [Profile::EMPTY; N],
        }
    }

    pub fn get(&self, slot: Slot) -> Option<&Profile<G>> {
        self.profiles
            .get(slot.index())
            .filter(|_| self.present.has(slot))
    }

    #[inline(never)]
    pub fn hold(&mut self, slots: Slots) {
        self.held.add(slots);
        self.fresh.add(slots);
    }

    pub fn hear(&mut self, slot: Slot, profile: &Profile<G>) {
        if let Some(entry) = self.profiles.get_mut(slot.index()) {
            *entry = *profile;
            let slot = Slots::only(slot);
            self.present.add(slot);
            self.hold(slot);
        }
    }

    #[inline(never)]
    pub fn forget(&mut self, slots: Slots) {
        self.present.remove(slots);
        self.held.remove(slots);
    }

    pub fn expire(&mut self, now: Instant) {
        let now = Stamp::of(now);
        let mut slot = Slots(1);
        let mut silent = Slots::NONE;
        for last_heard in &mut self.last_heard {
            if self.fresh.covers(slot) {
                *last_heard = now;
            } else if now.is_after(*last_heard, TIMEOUT_MILLIS) {
                silent.add(slot);
            }
            slot.0 <<= 1;
        }
        self.fresh = Slots::NONE;
        self.forget(silent);
    }
}
