//! The two worlds that every member holds, and what the game reads of them.
//!
//! The rules run in the *present* world, on guesses where input is missing. The *confirmed* world
//! never goes back: it takes on each tick's writes once that tick is known to be right.

mod journal;
mod ledger;
mod screen;
mod ticks;

use std::collections::VecDeque;
use std::mem;
use std::sync::Arc;
use std::time::Duration;

pub(crate) use journal::{Journal, JournalEntry};
pub(crate) use ledger::Checksum;
pub(super) use ticks::{Bounds, Step};

use super::lineup::Lineup;
use super::packet::ShortChecksum;
use super::queue::TickQueue;
use super::stats::RollbackStats;
use crate::base::ids::TickNumber;
use crate::schema::protocol::{InputType, Registry, RollbackLimits};
use crate::session::event::Event;
use crate::session::roster::Roster;
use crate::world::changes::Change;
use crate::world::copy::SlotCopy;
use crate::world::effect_notices::EffectNotice;
use crate::world::fractional_tick::FractionalTick;
use crate::world::rewind::Written;
use crate::world::rewinder::Spawner;
use crate::world::view::watcher::Stirred;
use crate::world::view::{Blending, View};
use crate::world::{HostWorld, World};
use ledger::{Ledger, Succession};
use screen::Screen;
use ticks::{Progress, Run};

/// The input type and the limits of a rollback game, which is not compiled without them.
pub(super) fn rules_of(registry: &Registry) -> (&InputType, RollbackLimits) {
    let both = registry
        .input
        .as_ref()
        .zip(registry.rollback.map(|it| it.limits));
    both.expect("a rollback protocol has input")
}

/// How far behind one frame may catch up: half a second's ticks.
fn catch_up_ticks(registry: &Registry) -> u64 {
    u64::from(registry.tick_rate()) / 2
}

/// A member's worlds. It keeps them when it becomes a host or a guest.
#[derive(Debug)]
pub struct Simulation {
    /// Its open tick is the one after the confirmed one. The host's edits are made there.
    pub(crate) confirmed: HostWorld,
    present: HostWorld,
    /// That of the confirmed tick.
    pub(super) lineup: Arc<Lineup>,
    /// The ticks after the confirmed one that have been run, and the open one.
    runs: VecDeque<Run>,
    progress: Progress,
    /// The tick of the snapshot that it began with.
    base: TickNumber,
    /// Those of the confirmed ticks.
    pub(super) checksums: TickQueue<ShortChecksum>,
    ledger: Ledger,
    screen: Screen,
    pub(crate) journal: Option<Journal>,
    counts: RollbackStats,
    scratch: Written,
}

impl Simulation {
    /// An empty world, with `tick` confirmed.
    pub(crate) fn new(registry: Arc<Registry>, tick: TickNumber) -> Self {
        let world = |spawner| HostWorld::rewindable(registry.clone(), spawner, 0, tick);
        let mut this = Self {
            confirmed: world(Spawner::Host),
            present: world(Spawner::Rules),
            lineup: Arc::default(),
            runs: VecDeque::new(),
            progress: Progress::default(),
            base: tick,
            checksums: TickQueue::default(),
            ledger: Ledger::default(),
            screen: Screen::default(),
            journal: None,
            counts: RollbackStats::default(),
            scratch: Written::default(),
        };
        this.confirmed.now = tick + 1;
        this
    }

    /// A saved world. A pause does not outlast a save.
    pub(crate) fn restore(saved: &mut HostWorld) -> Self {
        let (tick, mut this) = (saved.now, Self::new(saved.registry.clone(), saved.now));
        let resumed = saved.end_pause(tick + 1);
        debug_assert!(resumed.is_ok(), "a paused world has its pace already");
        this.restart(tick, &saved.copy_all_at(tick), Arc::default(), 0);
        this
    }

    /// Moves it out, for the side that takes over.
    pub(crate) fn take(&mut self) -> Self {
        mem::replace(self, Self::new(self.registry().clone(), TickNumber(0)))
    }

    pub(super) fn registry(&self) -> &Arc<Registry> {
        &self.present.registry
    }

    /// Goes on from the world that `rows` hold at the end of `tick`.
    pub(super) fn restart(
        &mut self,
        tick: TickNumber,
        rows: &[SlotCopy],
        lineup: Arc<Lineup>,
        max_entities: usize,
    ) {
        self.replace_worlds(
            self.registry().clone(),
            (tick, rows),
            max_entities,
            Succession::Snapshot,
        );
        self.lineup = lineup;
    }

    /// Empties the world, and takes on these types.
    pub(crate) fn drop_world(&mut self, registry: Arc<Registry>) {
        self.replace_worlds(registry, (TickNumber(0), &[]), 0, Succession::Dropped);
        self.lineup = Arc::default();
        self.screen.effects.all.clear();
        self.ledger.events.clear();
    }

    fn replace_worlds(
        &mut self,
        registry: Arc<Registry>,
        (tick, rows): (TickNumber, &[SlotCopy]),
        max_entities: usize,
        succession: Succession<'_>,
    ) {
        [self.confirmed, self.present] = [Spawner::Host, Spawner::Rules].map(|spawner| {
            let mut world = HostWorld::rewindable(registry.clone(), spawner, max_entities, tick);
            rows.iter().for_each(|row| world.paste(row));
            world.end_rewindable_tick(&mut self.scratch);
            world
        });
        // A desync is explained from the rows of the tick in which it began.
        self.confirmed.tracker.keep(registry.horizon() + 1);
        self.ledger.update(&self.confirmed, succession);
        self.confirmed.now = tick + 1;
        self.runs.clear();
        self.progress = Progress::starting_at(tick);
        (self.base, self.checksums) = (tick, TickQueue::starting_at(tick + 1));
        self.screen.restart(&self.present.registry, tick);
        self.journal
            .iter_mut()
            .for_each(|it| it.last_keyframe = None);
    }

    pub(crate) fn confirmed_tick(&self) -> TickNumber {
        self.confirmed.now - 1
    }

    /// The last tick that has been run to its end.
    pub(crate) fn last_run(&self) -> TickNumber {
        self.confirmed_tick() + self.runs.len() as u64 - u64::from(self.is_ticking())
    }

    /// The whole world at a confirmed tick, if that is recent enough.
    pub(super) fn copy_at(&self, tick: TickNumber) -> Option<Vec<SlotCopy>> {
        let last = self.confirmed_tick();
        (self.base.max(last - self.registry().horizon())..=last)
            .contains(&tick)
            .then(|| self.confirmed.copy_all_at(tick))
    }

    /// The world of the open tick, or of the last.
    pub(crate) fn present(&self) -> &World {
        &self.present
    }

    /// The same to write, with that tick's roster.
    pub(crate) fn for_rules(&mut self) -> (&mut HostWorld, &Roster) {
        let lineup = self.runs.back().map_or(&self.lineup, |it| &it.lineup);
        (&mut self.present, &lineup.roster)
    }

    /// Lets corrections fade.
    pub(super) fn pass_time(&mut self, elapsed: Duration) {
        self.screen.fades.decay(elapsed, 0.0);
    }

    /// Moves the view on to a tick behind the `clock`, once a frame's ticks have run.
    pub(super) fn show(&mut self, clock: f64) {
        self.screen.drawn = clock - 1.0;
        self.progress.shown = self.last_run();
    }

    fn drawn(&self) -> FractionalTick {
        let last = self.last_run();
        let earliest = self.base.max(last - 1);
        FractionalTick::from_ticks(self.screen.drawn.clamp(earliest.0 as f64, last.0 as f64))
    }

    /// The last tick that is both drawn and confirmed.
    pub(super) fn settled_tick(&self) -> TickNumber {
        self.drawn().tick.min(self.confirmed_tick())
    }

    pub(crate) fn view(&self) -> View<'_> {
        View {
            time: self.drawn(),
            blend: Some(Blending::EveryTick),
            fades: self.screen.fades.unless_empty(),
            ..View::at_tick(&self.present, self.last_run())
        }
    }

    pub(crate) fn latest(&self) -> View<'_> {
        View::at_tick(&self.confirmed, self.confirmed_tick())
    }

    /// What has happened in [`latest`](Self::latest) since the last call.
    pub(crate) fn changes(&mut self) -> impl Iterator<Item = Change> {
        self.ledger.changes(&self.confirmed, self.confirmed.now - 1)
    }

    pub(super) fn next_event(&mut self) -> Option<Event> {
        self.ledger.events.pop_front()
    }

    pub(crate) fn stirred(&mut self) -> &mut Stirred {
        &mut self.screen.stirred
    }

    pub(crate) fn take_effects(&mut self) -> Vec<EffectNotice> {
        self.screen.effects.notices.take()
    }

    /// All but what only a side knows. `known` is the last tick with no guess at others' input.
    pub(super) fn stats(&self, known: Option<TickNumber>) -> RollbackStats {
        RollbackStats {
            confirmed: self.latest().tick(),
            checksum: self.ledger.checksum.0,
            depth: known.map_or(0, |it| self.last_run().since(it) as u32),
            ..self.counts
        }
    }
}
