//! Plays a recording through a [`View`], in this build's version of the game's types.

use std::collections::{BTreeMap, VecDeque};
use std::mem;
use std::sync::Arc;
use std::time::Duration;

use super::block::Position;
use super::block_index::RecordingSource;
use super::changes::ChangeDetector;
use super::cursor::{Cursor, Observer};
use super::event::{RecordedEvent, RecordedMessage};
use super::rerun::Rerun;
use crate::base::file_error::FileProblem;
use crate::base::ids::{PlayerId, Slot, TickNumber};
use crate::rollback::{Checksum, seat_players};
use crate::schema::protocol::Registry;
use crate::schema::protocol::effect::EffectReader;
use crate::schema::{Reader, Value};
use crate::session::clock::RunningTime;
use crate::session::event::{Event, Events};
use crate::session::messages::Received;
use crate::session::roster::Roster;
use crate::storage::entity_table::SlotEdit;
use crate::storage::loader::Loader;
use crate::world::HostWorld;
use crate::world::changes::Change;
use crate::world::effect_notices::{Effect, EffectId};
use crate::world::fractional_tick::FractionalTick;
use crate::world::rewinder::Spawner;
use crate::world::slot_set::SlotSet;
use crate::world::view::{Blending, View};

/// The longest gap between two recorded ticks that is played through: a guest's longest send
/// interval. Playing jumps over a longer one.
const LONGEST_GAP: u64 = 16;
/// The most unread messages of one type that are kept.
const MAX_UNREAD: usize = 1024;

/// What the cursor has read, and the loader or the game has yet to take.
#[derive(Default)]
struct Pending {
    restarted: bool,
    slots: SlotSet,
    roster: bool,
    checksum: Option<Checksum>,
    messages: BTreeMap<u16, VecDeque<RecordedMessage>>,
}

impl Observer for Pending {
    fn restart(&mut self) {
        self.restarted = true;
    }

    fn edit(&mut self, slot: Slot, _: SlotEdit<'_>) {
        self.slots.insert(slot);
    }

    fn event(&mut self, _: Duration, event: RecordedEvent) {
        match event {
            RecordedEvent::Roster(_) => self.roster = true,
            RecordedEvent::Message(message) => {
                let unread = self.messages.entry(message.kind).or_default();
                unread.drain(..unread.len().saturating_sub(MAX_UNREAD - 1));
                unread.push_back(message);
            }
            RecordedEvent::Checksum(checksum) => self.checksum = Some(Checksum(checksum)),
            RecordedEvent::Rollback { .. }
            | RecordedEvent::Traffic(_)
            | RecordedEvent::Paused(_)
            | RecordedEvent::HostAway(_) => {}
        }
    }
}

/// A recording at one instant. Instants count ticks from its start.
pub struct Replay {
    cursor: Cursor,
    loader: Loader,
    pending: Pending,
    /// The tick that was loaded before the newest, or the newest if there is none to blend from.
    previous: TickNumber,
    instant: f64,
    end: f64,
    roster: Roster,
    events: Events,
    detector: ChangeDetector,
    rerun: Rerun,
    last_effect: EffectId,
}

impl Replay {
    /// Opens a recording at its first tick.
    pub fn open(
        registry: Arc<Registry>,
        source: Box<dyn RecordingSource>,
    ) -> Result<Self, FileProblem> {
        let cursor = Cursor::open(source)?;
        let mut this = Self {
            loader: Loader::new(cursor.catalog(), registry, &[])?,
            end: (cursor.index.last()).map_or(0.0, |last| last.position.0 as f64),
            cursor,
            pending: Pending::default(),
            previous: TickNumber(0),
            instant: 0.0,
            roster: Roster::default(),
            events: Events::default(),
            detector: ChangeDetector::default(),
            rerun: Rerun::default(),
            last_effect: EffectId::default(),
        };
        this.seek(0.0);
        if this.needs_rules() && this.loader.world.registry.rollback.is_none() {
            return Err(FileProblem::Incompatible {
                name: "input".into(),
                reason: "it is a rollback game's, and this protocol is not one".into(),
            });
        }
        Ok(this)
    }

    /// Jumps to an instant, with no events or messages for what lies between.
    pub fn seek(&mut self, instant: f64) {
        let position = instant.clamp(0.0, self.end) as u64;
        self.rerun.end(&mut self.loader, &mut self.detector.loaded);
        let lead = if self.needs_rules() { 0 } else { LONGEST_GAP };
        self.cursor.seek(Position(position.saturating_sub(lead)));
        self.loader.clear();
        (self.instant, self.rerun.is_seeking, self.rerun.wanted_tick) = (0.0, true, None);
        (self.pending.restarted, self.pending.roster) = (true, true);
        self.load_tick();
        self.play_to(instant);
        (self.pending, self.events) = Default::default();
    }

    /// Whether it is a rollback game's, which gets to an instant only by [`next_tick`](Self::next_tick).
    pub fn needs_rules(&self) -> bool {
        self.cursor.holds_only_input()
    }

    /// In such a recording, jumps to the game's `tick`. That is not before `instant`.
    pub fn seek_tick(&mut self, tick: TickNumber, instant: f64) {
        self.seek(instant);
        self.rerun.wanted_tick = Some(tick);
    }

    /// The world and the roster of the next tick that the rules must run to get to the instant.
    pub(crate) fn next_tick(&mut self) -> Option<(&mut HostWorld, &Roster)> {
        while self.needs_rules() {
            self.rerun.end(&mut self.loader, &mut self.detector.loaded);
            self.rerun
                .wanted_tick
                .take_if(|it| *it <= self.loader.world.tick());
            if self.rerun.wanted_tick.is_some() {
                self.instant = self.instant.max(self.newest() + 1.0).min(self.end);
            }
            if !self.step() {
                break;
            }
            let (is_keyframe, checksum) = (self.pending.restarted, self.pending.checksum.take());
            self.load_tick();
            if !is_keyframe
                && self
                    .rerun
                    .open(&mut self.loader.world, &self.cursor, checksum)
            {
                return Some((&mut self.loader.world, &self.roster));
            }
        }
        if self.needs_rules() && mem::take(&mut self.rerun.is_seeking) {
            (self.pending, self.events) = Default::default();
        }
        self.instant = self.instant.min(self.end);
        None
    }

    /// Moves the cursor on by a tick, if it is before the instant.
    fn step(&mut self) -> bool {
        let is_before = self.cursor.is_before(Position(self.instant.ceil() as u64));
        let has_moved = is_before && self.cursor.step(&mut self.pending);
        if is_before && !has_moved {
            self.end = self.newest();
        }
        has_moved
    }

    /// Plays on to an instant that is not earlier.
    pub fn play_to(&mut self, instant: f64) {
        let instant = instant.clamp(0.0, self.end);
        // Sums of frame times miss a tick by a rounding error.
        let is_whole = (instant - instant.round()).abs() < 1e-4;
        let instant = if is_whole { instant.round() } else { instant };
        if self.needs_rules() {
            return self.instant = self.instant.max(instant).max(self.previous_instant());
        }
        self.instant = instant;
        while self.step() {
            self.load_tick();
        }
        self.instant = self.instant.max(self.previous_instant()).min(self.newest());
    }

    /// The earliest instant that the world can show.
    fn previous_instant(&self) -> f64 {
        self.newest() - self.loader.world.now.since(self.previous) as f64
    }

    /// The instant of the newest tick that has been loaded.
    pub fn newest(&self) -> f64 {
        self.cursor.current.map_or(0.0, |it| it.position.0 as f64)
    }

    /// Loads the cursor's tick into the world.
    fn load_tick(&mut self) {
        let Some(current) = self.cursor.current else {
            return;
        };
        let (table, catalog) = (&self.cursor.table, self.cursor.catalog());
        self.previous = self.loader.world.now;
        let mut whole = mem::take(&mut self.pending.restarted);
        let follows = (1..=LONGEST_GAP).contains(&current.tick.since(self.previous));
        // Only a damaged file becomes a rollback game's halfway.
        let suits = self.loader.world.mode.rewinder().is_some() == self.needs_rules();
        if self.previous.0 == 0 || !follows || !suits {
            match self.cursor.rollback {
                Some(limit) => {
                    let registry = self.loader.world.registry.clone();
                    self.loader.world =
                        HostWorld::rewindable(registry, Spawner::Rules, limit, current.tick);
                }
                None => self.loader.clear(),
            }
            self.pending.roster = true;
            self.detector.mark_all();
            (self.previous, whole) = (current.tick, true);
        }
        self.loader.world.now = current.tick;
        let all = whole.then(|| table.slots_with(&self.loader.world));
        let edited = self.pending.slots.iter().filter(|_| !whole);
        for slot in all.into_iter().flatten().chain(edited) {
            self.loader
                .put(catalog, slot, table.get(slot), self.previous);
            self.detector.loaded.insert(slot);
        }
        self.rerun.is_reset |= whole || !self.pending.slots.is_empty();
        if whole {
            self.rerun.end_loading(&mut self.loader.world);
        }
        self.pending.slots.clear();
        if mem::take(&mut self.pending.roster) {
            let (epoch, snapshot) = (self.roster.epoch(), self.cursor.roster.snapshot());
            (self.roster).replace(snapshot, false, RunningTime::default(), &mut self.events);
            seat_players(&mut self.loader.world, &self.roster);
            let host = self.roster.host().and_then(|id| self.roster.get(id));
            if let Some(host) = host.filter(|_| self.roster.epoch() != epoch) {
                let (player, name) = (host.id(), host.name().into());
                self.events.push(Event::HostChanged { player, name });
            }
        }
    }

    /// The instant that is shown.
    pub fn instant(&self) -> f64 {
        self.instant
    }

    /// The last instant.
    pub fn end(&self) -> f64 {
        self.end
    }

    /// The instant of a tick, or of the first that was recorded after it.
    pub fn instant_of(&self, tick: TickNumber) -> Option<f64> {
        (self.cursor.index.position_of(tick)).map(|position| position.0 as f64)
    }

    /// The recording's ticks in a second.
    pub fn tick_rate(&self) -> u32 {
        self.cursor.catalog().tick_rate
    }

    /// Whether it was stopped cleanly.
    pub fn is_complete(&self) -> bool {
        self.cursor.index.is_complete()
    }

    /// The world at the instant, blended between two ticks.
    pub fn view(&self) -> View<'_> {
        let ticks = self.loader.world.now.0 as f64 - (self.newest() - self.instant).max(0.0);
        View {
            time: FractionalTick::from_ticks(ticks),
            blend: Some(match self.needs_rules() {
                true => Blending::EveryTick,
                false => Blending::Sent(TickNumber(u64::MAX)),
            }),
            ..self.latest()
        }
    }

    /// The world at the first tick that is not before the instant.
    pub fn latest(&self) -> View<'_> {
        View::at_tick(&self.loader.world, self.loader.world.now)
    }

    /// How that world differs from the one at the last call.
    pub fn changes(&mut self) -> Vec<Change> {
        self.detector.take(&self.loader.world)
    }

    /// The roster at that tick.
    pub fn roster(&self) -> &Roster {
        &self.roster
    }

    /// The next change of the roster that has been played.
    pub fn next_event(&mut self) -> Option<Event> {
        self.events.pop()
    }

    /// A player's input at that tick.
    pub fn input<R: Reader>(&self, player: PlayerId, reader: &R) -> Option<R::Output> {
        let input = self.loader.world.registry.input_of(reader.identity());
        self.cursor.input(player)?.0.read_by(reader, &input.info.ty)
    }

    /// The next message or request of this type that has been played.
    pub fn next_message<R: Reader>(&mut self, reader: &R) -> Option<Received<R::Output>> {
        let registry = &self.loader.world.registry;
        let info = registry.message(registry.message_kind(reader.identity())?)?;
        let mut stored = self.cursor.catalog().messages.iter().zip(0..=u16::MAX);
        let (stored, kind) = stored.find(|(stored, _)| stored.name == info.name)?;
        let unread = self.pending.messages.get_mut(&kind)?;
        std::iter::from_fn(|| unread.pop_front()).find_map(|message| {
            let value = Value::from_packed(&stored.ty, &message.body)?;
            Some(Received {
                from: message.from,
                to: message.to.to(),
                message: value.read_by(reader, &info.ty)?,
            })
        })
    }

    /// The next effect of this type that has been played.
    pub fn next_effect<R: Reader>(&mut self, reader: &R) -> Option<Effect<R::Output>> {
        let (entity, effect) = self.next_message(&EffectReader(reader))?.message;
        let id = self.last_effect.advance();
        Some(Effect::Shown { id, entity, effect })
    }

    /// The damage, and the types that cannot be shown, that have been met so far.
    pub fn problems(&self) -> impl Iterator<Item = &FileProblem> {
        self.cursor
            .problems()
            .iter()
            .chain(&self.loader.problems)
            .chain(&self.rerun.problem)
    }
}
