//! A guest's side: it sends its players' input, and runs the ticks that the host tells it of.

mod audit;
mod downlink;
mod interface;
mod uplink;

use std::collections::VecDeque;
use std::mem;

use super::clock::Clock;
use super::local::LocalPlayer;
use super::message::Report;
use super::simulation::{Bounds, Simulation, Step, rules_of};
use super::timeline::Timeline;
use crate::base::ids::TickNumber;
use crate::base::time::Time;
use crate::session::event::Event;
use crate::session::ids::LoadId;
use audit::Audit;
use downlink::Downlink;
use uplink::Uplink;

#[derive(Debug)]
pub(super) struct Guest {
    simulation: Simulation,
    timeline: Timeline,
    local: Vec<LocalPlayer>,
    downlink: Downlink,
    uplink: Uplink,
    audit: Audit,
    clock: Clock,
    /// The input delay, once the host has said what it is and has set the clock.
    delay: Option<u32>,
    /// Whether the confirmed world is one of its host's history.
    has_world: bool,
    /// The load that the last snapshot was for, if it can play on from that.
    plays_in: Option<LoadId>,
    /// The load that the session is in.
    load: LoadId,
    /// Whether it must ask for a snapshot, once the game wants ticks again.
    has_lapsed: bool,
    /// Whether the game has been told that the world has arrived.
    has_announced: bool,
    events: VecDeque<Event>,
    now: Time,
}

impl Guest {
    pub fn new(simulation: Simulation, now: Time) -> Self {
        Self {
            simulation,
            timeline: Timeline::default(),
            local: Vec::new(),
            downlink: Downlink::default(),
            uplink: Uplink::default(),
            audit: Audit::default(),
            clock: Clock::default(),
            delay: None,
            has_world: false,
            plays_in: None,
            load: LoadId::default(),
            has_lapsed: false,
            has_announced: false,
            events: VecDeque::new(),
            now,
        }
    }

    /// Forgets all that came on the last link. Each begins with a snapshot.
    fn relink(&mut self) {
        (self.timeline, self.downlink, self.uplink, self.audit) = Default::default();
        (self.delay, self.plays_in, self.has_lapsed) = (None, None, false);
    }

    fn is_playing(&self) -> bool {
        self.plays_in == Some(self.load) && self.delay.is_some()
    }

    /// The last tick for which it has the input of every other machine.
    fn known(&self) -> Option<TickNumber> {
        self.timeline.known(&self.simulation.lineup, |id| {
            self.local.iter().any(|it| it.id == id)
        })
    }

    /// The last tick that it may run on guesses, if the one that is `confirmed` is.
    fn guessable(&self, confirmed: TickNumber) -> TickNumber {
        let registry = self.simulation.registry();
        let depth = u64::from(rules_of(registry).1.max_depth);
        if depth == 0
            || !self
                .local
                .iter()
                .any(|it| self.simulation.lineup.plays(it.id))
        {
            return confirmed;
        }
        // Its own input is confirmed a round trip after it has come to know the others'.
        let most = confirmed + u64::from(registry.tick_rate()) / 2;
        self.known().map_or(most, |it| it.min(most)) + depth
    }

    fn open_tick(&mut self) -> bool {
        self.simulation.end_tick(true);
        if mem::take(&mut self.has_lapsed) {
            self.uplink.reports.push_back(Report::Lapsed);
        }
        let Some(delay) = self.delay.filter(|_| self.is_playing()) else {
            return false;
        };
        // While it catches up its clock is right already, so its input is in time.
        self.clock.hold_at(self.guessable(self.timeline.closed));
        let (due, simulation) = (self.clock.due(), &self.simulation);
        for player in self
            .local
            .iter_mut()
            .filter(|it| simulation.lineup.plays(it.id))
        {
            self.uplink
                .sample(player, simulation, &mut self.timeline, due + delay.into());
        }
        loop {
            let guessable = self.guessable(self.simulation.confirmed_tick());
            match self
                .simulation
                .step(&self.timeline, Bounds { due, guessable })
            {
                Step::Confirmed => {}
                Step::Opened => return true,
                Step::Idle => break,
            }
        }
        let mismatch = self.audit.compare(&mut self.simulation);
        self.uplink.reports.extend(mismatch.map(Report::Mismatch));
        self.simulation.show(self.clock.ticks);
        self.forget();
        false
    }
}
