//! The host's side: it decides every player's input, closes ticks, and feeds its guests.

mod feed;
mod gate;
mod inbound;
mod interface;
mod pacing;
mod streams;

use std::collections::{BTreeMap, VecDeque};
use std::mem;
use std::sync::Arc;
use std::time::Duration;

use super::clock::Clock;
use super::lineup::{Lineup, QueueId};
use super::local::LocalPlayer;
use super::message::{Edits, Message, Snapshot};
use super::packet::Timing;
use super::rows::write_rows;
use super::simulation::{Bounds, Simulation, Step, rules_of};
use super::timeline::{InputQueue, Timeline};
use crate::base::ids::{PlayerId, TickNumber};
use crate::base::time::Time;
use crate::session::event::Event;
use crate::session::ids::LoadId;
use crate::session::links::SyncLink;
use crate::session::roster::{Role, Roster};
use crate::session::sync::ViewState;
use crate::world::World;
use crate::world::copy::SlotCopy;
use feed::{Feed, MAX_INPUT_LAG_SECONDS, Transfer};
use gate::Gate;
use pacing::{Pacing, Path};

#[derive(Debug)]
pub(super) struct Host {
    simulation: Simulation,
    timeline: Timeline,
    clock: Clock,
    pacing: Pacing,
    local: Vec<LocalPlayer>,
    gates: BTreeMap<PlayerId, Gate>,
    last_queue: QueueId,
    /// By [`GuestId`](crate::base::ids::GuestId).
    feeds: Vec<Option<Feed>>,
    /// The lineup of the next tick to close.
    lineup: Arc<Lineup>,
    /// The revision of the roster that it was made from.
    revision: Option<u64>,
    load: LoadId,
    /// No tick runs while the host's game loads, as its rules may need what it loads.
    is_loading: bool,
    is_leaving: bool,
    /// The tick that the last frame had to wait for, if it did.
    stalled_on: Option<TickNumber>,
    events: VecDeque<Event>,
    now: Time,
}

/// What the game has done to the confirmed world since its last tick.
fn pending_edits(world: &World) -> Vec<SlotCopy> {
    let slots = world.tracker.touched.iter();
    slots.map(|slot| world.copy_at(slot, world.now)).collect()
}

impl Host {
    pub fn new(mut simulation: Simulation, max_entities: usize, now: Time) -> Self {
        let (tick, inherited) = (
            simulation.confirmed_tick(),
            pending_edits(&simulation.confirmed),
        );
        simulation.restart(
            tick,
            &simulation.confirmed.copy_all_at(tick),
            Arc::default(),
            max_entities,
        );
        inherited
            .iter()
            .for_each(|row| simulation.confirmed.paste(row));
        let mut clock = Clock::default();
        clock.set((tick.0 + 1) as f64);
        Self {
            timeline: Timeline {
                closed: tick,
                ..Timeline::default()
            },
            clock,
            pacing: Pacing::new(rules_of(simulation.registry()).1, now),
            local: Vec::new(),
            gates: BTreeMap::new(),
            last_queue: QueueId::default(),
            feeds: Vec::new(),
            lineup: simulation.lineup.clone(),
            revision: None,
            load: LoadId::default(),
            is_loading: false,
            is_leaving: false,
            stalled_on: None,
            events: VecDeque::new(),
            simulation,
            now,
        }
    }

    /// Gives each player a gate and a queue, from the next tick to close.
    fn line_up(&mut self, roster: &Roster) {
        let (input, limits) = rules_of(self.simulation.registry());
        let players = roster
            .players()
            .filter(|it| it.role() == Role::Player && it.has_seat());
        let players = Vec::from_iter(players.map(|it| it.id()));
        self.gates.retain(|id, _| players.contains(id));
        for player in players {
            self.gates.entry(player).or_insert_with(|| {
                self.last_queue.0 += 1;
                (self.timeline.queues).insert(
                    self.last_queue,
                    InputQueue::starting_at(self.timeline.closed + 1),
                );
                Gate::new(self.last_queue, input, limits.max_stall())
            });
        }
        let queues = self
            .gates
            .iter()
            .map(|(&id, gate)| (id, gate.queue))
            .collect();
        if let Some(new) = Lineup::of(roster, queues).filter(|it| it.bytes != self.lineup.bytes) {
            self.lineup = new.into();
        }
    }

    /// The last tick that may be run before the next is closed.
    fn limit(&self) -> TickNumber {
        self.timeline.closed + u64::from(rules_of(self.simulation.registry()).1.max_depth)
    }

    /// Lets time pass for each player that is holding up the others, or is not.
    fn count_patience(&mut self, elapsed: Duration) {
        let max_stall = rules_of(self.simulation.registry()).1.max_stall();
        for gate in self.gates.values_mut() {
            match self
                .stalled_on
                .filter(|&tick| self.timeline.decided(gate.queue, tick).is_none())
            {
                Some(_) => gate.charge(elapsed),
                None => gate.repay(elapsed, max_stall),
            }
        }
    }

    /// Samples the local players' input, and makes up that of the players who are not waited for.
    fn decide_input(&mut self) {
        let (registry, limit) = (self.simulation.registry(), self.limit());
        let ((input, _), due) = (rules_of(registry), self.clock.due().min(limit + 1));
        for (id, gate) in &mut self.gates {
            let Some(queue) = self.timeline.queues.get_mut(&gate.queue) else {
                continue;
            };
            if let Some(player) = self.local.iter_mut().find(|it| it.id == *id) {
                while queue.end() <= due + self.pacing.delay.into() {
                    queue.push(player.sample(registry, input, queue.end()));
                }
                continue;
            }
            if due > limit && queue.end() <= self.timeline.closed + 1 {
                gate.charge(Duration::ZERO);
            }
            if !gate.is_awaited {
                gate.substitute_before(input, queue, due + 1);
            }
        }
    }

    /// Closes the next tick if it is due and has all its input. What the game has done to the
    /// confirmed world since the last becomes its edits.
    fn close_next(&mut self) {
        let (tick, world) = (self.timeline.closed + 1, &mut self.simulation.confirmed.0);
        let has_input = |gate: &Gate| self.timeline.decided(gate.queue, tick).is_some();
        if tick != world.now || tick > self.clock.due() || !self.gates.values().all(has_input) {
            return;
        }
        self.timeline.closed = tick;
        let lineup = Some(&self.lineup).filter(|it| !Arc::ptr_eq(it, &self.simulation.lineup));
        if lineup.is_none() && world.tracker.touched.is_empty() && world.effects.is_empty() {
            return;
        }
        let rows = pending_edits(world);
        let message = Message::Edits(Edits {
            lineup: lineup.cloned(),
            rows: write_rows(&world.registry, &rows, Some((world, tick - 1))),
            effects: world.effects.drain(..).map(|it| it.occurrence).collect(),
        });
        let bytes = message.write(tick);
        self.feeds
            .iter_mut()
            .flatten()
            .for_each(|it| it.send_edits(tick, &bytes));
        if let Message::Edits(edits) = message {
            self.timeline.edits.insert(tick, edits);
        }
    }

    fn open_tick(&mut self) -> bool {
        self.simulation.end_tick(true);
        if self.is_loading || self.is_leaving {
            return false;
        }
        loop {
            self.decide_input();
            // The game's edits belong to the tick after the confirmed one, so no tick may stay
            // closed and not confirmed.
            if self
                .simulation
                .may_run(self.timeline.closed + 1, self.clock.due())
            {
                self.close_next();
            }
            // A dedicated server has nobody to guess for.
            let guessable = if self.local.is_empty() {
                TickNumber(0)
            } else {
                self.limit()
            };
            match self.simulation.step(
                &self.timeline,
                Bounds {
                    due: self.clock.due(),
                    guessable,
                },
            ) {
                Step::Confirmed => {}
                Step::Opened => return true,
                Step::Idle => break,
            }
        }
        self.stalled_on = (self.clock.due() > self.limit()).then_some(self.timeline.closed + 1);
        self.clock.hold_at(self.limit());
        self.simulation.show(self.clock.ticks);
        false
    }

    fn snapshot(&self, kind: Transfer) -> Vec<u8> {
        let (world, confirmed) = (&self.simulation.confirmed, self.simulation.confirmed_tick());
        // An heir that will not play on from its copy gets the edits that no tick has taken yet.
        let load = (kind == Transfer::View).then_some(self.load);
        let pending = load.map_or_else(|| pending_edits(world), |_| Vec::new());
        let snapshot = Snapshot {
            load,
            max_entities: world.max_entities(),
            lineup: self.simulation.lineup.clone(),
            pending: write_rows(&world.registry, &pending, None),
            rows: write_rows(&world.registry, &world.copy_all_at(confirmed), None),
        };
        Message::Snapshot(snapshot).write(confirmed)
    }

    fn feed_guests(&mut self, links: &mut [Option<SyncLink>]) {
        let (mut feeds, now) = (mem::take(&mut self.feeds), self.now);
        let (confirmed, rate) = (
            self.simulation.confirmed_tick(),
            self.simulation.confirmed.ticks_per_second(),
        );
        let limits = rules_of(self.simulation.registry()).1;
        let plays = |feed: &Feed| feed.players.iter().any(|it| self.gates.contains_key(&it.0));
        let paths = feeds.iter().zip(&*links).filter_map(|(feed, link)| {
            let (feed, link) = feed.as_ref().zip(link.as_ref())?;
            let counts = plays(feed) && feed.view() != ViewState::Suspended && feed.is_heard(now);
            (counts && link.is_measured()).then(|| Path::of(&link.stats(), rate))
        });
        self.pacing.update(limits, paths, now);
        let mut snapshots = [None, None];
        for (feed, link) in feeds
            .iter_mut()
            .zip(links)
            .filter_map(|(a, b)| a.as_mut().zip(b.as_mut()))
        {
            feed.settle(link, &self.simulation, &self.timeline, now);
            if let Some(kind) = feed.due_snapshot(confirmed, self.is_leaving, now) {
                let bytes = snapshots[usize::from(kind == Transfer::View)]
                    .get_or_insert_with(|| self.snapshot(kind));
                feed.send_snapshot(kind, confirmed, bytes, now);
            }
            let guesses = limits.max_depth > 0 && plays(feed);
            let clock =
                self.clock.ticks + self.pacing.offset(Path::of(&link.stats(), rate), guesses);
            let timing = Timing {
                delay: self.pacing.delay,
                clock,
            };
            feed.write(link, &self.simulation, &self.timeline, timing, now);
        }
        self.feeds = feeds;
        self.forget();
    }

    /// Drops what no guest can still be sent.
    fn forget(&mut self) {
        let confirmed = self.simulation.confirmed_tick();
        let oldest =
            confirmed - MAX_INPUT_LAG_SECONDS * u64::from(self.simulation.registry().tick_rate());
        self.timeline.forget(confirmed, oldest);
        self.simulation.checksums.forget_before(oldest);
        let is_used = |id: QueueId| self.gates.values().any(|it| it.queue == id);
        self.timeline
            .queues
            .retain(|&id, queue| queue.end() > oldest || is_used(id));
    }
}
