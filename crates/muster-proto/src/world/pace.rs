//! The game's speed and its pauses. They are a one-per-world value, so late joiners, heirs, saves
//! and recordings get them with the rest of the world.
//!
//! The speed changes how long a tick takes. In a pause, replication goes on ticking so that players
//! can still join and leave, but the rules are not given those ticks, and the tick numbers that a
//! game sees leave them out.

use super::error::{SPEEDS, WorldError};
use super::history::Row;
use super::view::View;
use super::{HostWorld, VALUES, World};
use crate::base::ids::TickNumber;
use crate::schema::protocol::ComponentId;
use crate::schema::protocol::builtin::Pace;

/// The end of a pause that the host has not ended.
const NEVER: TickNumber = TickNumber(u64::MAX);

impl Pace {
    const NORMAL: Self = Self {
        speed: 1.0,
        skipped: 0,
        paused_from: TickNumber(0),
        paused_until: TickNumber(0),
    };

    /// Whether the rules leave out `tick`.
    #[inline]
    pub fn skips(self, tick: TickNumber) -> bool {
        (self.paused_from..self.paused_until).contains(&tick)
    }

    /// The number by which the game knows `tick`. In a pause, it is that of the last tick before.
    #[inline]
    pub fn game_tick(self, tick: TickNumber) -> TickNumber {
        tick - self.skipped - (tick + 1).min(self.paused_until).since(self.paused_from)
    }

    /// The same with a pause that begins at `tick`. One that is not over by `now` just goes on.
    fn paused(self, now: TickNumber, tick: TickNumber) -> Self {
        let is_over = self.paused_until <= now;
        let last = self.paused_until.since(self.paused_from) * u64::from(is_over);
        Self {
            skipped: self.skipped.saturating_add(last),
            paused_from: if is_over { tick } else { self.paused_from },
            paused_until: NEVER,
            ..self
        }
    }
}

impl World {
    /// The newest that this member knows.
    #[inline]
    pub(crate) fn pace(&self) -> Pace {
        self.pace_in(self.store.live(VALUES))
    }

    #[inline]
    fn pace_in(&self, values: Option<Row<'_>>) -> Pace {
        let pace = values.and_then(|row| self.archetypes.read::<Pace>(row, ComponentId::PACE));
        // It may have come from a file or from the network.
        (pace.filter(|pace| SPEEDS.contains(&pace.speed))).unwrap_or(Pace::NORMAL)
    }

    /// Remembers the latest pause once it has an end, since the next one replaces it in the pace.
    #[inline]
    pub(crate) fn note_pause(&mut self) {
        let pace = self.pace();
        if (TickNumber(1)..NEVER).contains(&pace.paused_until) {
            while self
                .pauses
                .pop_if(|it| it.paused_from >= pace.paused_from)
                .is_some()
            {}
            self.pauses.push(pace);
        }
    }

    /// The ticks in a second of real time.
    #[inline]
    pub(crate) fn ticks_per_second(&self) -> f64 {
        f64::from(self.registry.tick_rate()) * f64::from(self.pace().speed)
    }

    /// How fast the game runs. At 1, a second of its time takes a second.
    pub fn speed(&self) -> f32 {
        self.pace().speed
    }

    /// Whether the host has paused the game.
    pub fn is_paused(&self) -> bool {
        self.pace().paused_until == NEVER
    }
}

impl View<'_> {
    /// The game's number for `tick`.
    pub(crate) fn game_tick(&self, tick: TickNumber) -> TickNumber {
        let history = self.world.store.get(VALUES).map(|entry| &entry.history);
        let pauses = &self.world.pauses;
        let pace = match history.and_then(|history| history.at(tick)) {
            Some(values) => self.world.pace_in(Some(values)),
            None => (pauses.get(pauses.partition_point(|it| it.paused_until <= tick)))
                .map_or_else(|| self.world.pace(), |pace| *pace),
        };
        pace.game_tick(tick)
    }

    /// How fast the game runs, as this member last heard.
    pub fn speed(&self) -> f32 {
        self.world.speed()
    }

    /// Whether the host has paused the game, as this member last heard.
    pub fn is_paused(&self) -> bool {
        self.world.is_paused()
    }
}

impl HostWorld {
    /// Makes ticks come faster or slower on every member, from 0.1 to 4 times the tick rate. The
    /// rules' [`dt`](World::dt) stays the same.
    pub fn set_speed(&mut self, speed: f32) -> Result<(), WorldError> {
        match self.pace() {
            _ if !SPEEDS.contains(&speed) => Err(WorldError::Speed),
            pace if pace.speed == speed => Ok(()),
            pace => self.set_value(Pace { speed, ..pace }),
        }
    }

    /// Ends by `tick` any pause that would last longer, or as soon after as it has begun.
    pub(crate) fn end_pause(&mut self, tick: TickNumber) -> Result<(), WorldError> {
        let pace = self.pace();
        let paused_until = tick.max(pace.paused_from);
        match paused_until < pace.paused_until {
            true => self.set_value(Pace {
                paused_until,
                ..pace
            }),
            false => Ok(()),
        }
    }

    /// Pauses the game or lets it go on, from `tick`.
    pub(crate) fn set_paused_from(
        &mut self,
        is_paused: bool,
        tick: TickNumber,
    ) -> Result<(), WorldError> {
        let pace = self.pace();
        match (self.is_paused(), is_paused) {
            (false, true) => self.set_value(pace.paused(self.0.now, tick)),
            (true, false) => self.end_pause(tick),
            _ => Ok(()),
        }
    }
}
