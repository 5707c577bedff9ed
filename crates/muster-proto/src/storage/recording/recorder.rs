//! Gathers a session's ticks and events into blocks, and hands each to a sink.

use std::collections::BTreeMap;
use std::mem;
use std::sync::Arc;
use std::time::Duration;

use super::block::{BlockHeader, BlockItem, BlockKind, MAGIC, Position, RecordedTick, VERSION};
use super::event::{RecordedEvent, RecordedMessage};
use super::roster::RecordedRoster;
use super::traffic::TrafficSampler;
use crate::base::bits::BitWriter;
use crate::base::file_error::{FileError, FileProblem};
use crate::base::ids::{PlayerId, TickNumber};
use crate::base::time::Time;
use crate::rollback::JournalEntry;
use crate::schema::protocol::{MessageKind, Registry};
use crate::session::messages::To;
use crate::session::roster::Roster;
use crate::storage::catalog::Catalog;
use crate::storage::entity_table::EntityTable;
use crate::world::World;

/// A block is closed at this age, which bounds what a crash can lose.
const BLOCK_AGE: Duration = Duration::from_millis(500);
/// A gap between two updates that is recorded as a pause.
const PAUSE: Duration = Duration::from_secs(1);
/// The least and the most seconds between keyframes. In between, one is written once the changes
/// since the last have outgrown it, so a large world at rest is seldom repeated.
const KEYFRAME_SECONDS: [u64; 2] = [2, 30];

/// Where a recording's bytes go.
pub trait RecordingSink: Send {
    /// Takes the next bytes, without waiting for a disk.
    fn put(&mut self, bytes: Vec<u8>) -> Result<(), FileProblem>;
    /// Waits a short while for all of them to be written.
    fn close(&mut self) -> Result<(), FileProblem>;
    /// Adds the path of the sink's file to a problem.
    fn with_path(&self, problem: FileProblem) -> FileError;
}

/// The last keyframe.
#[derive(Clone, Copy, Default)]
struct Keyframe {
    position: Position,
    bits: usize,
    bits_since: usize,
}

pub(crate) struct Recorder {
    sink: Box<dyn RecordingSink>,
    failure: Option<FileProblem>,
    /// The types that the catalog describes.
    pub registry: Arc<Registry>,
    catalog: Catalog,
    has_begun: bool,
    pub traffic: TrafficSampler,
    /// The open block.
    header: BlockHeader,
    body: BitWriter,
    tick_bits: BitWriter,
    began: Time,
    sampled: Time,
    now: Time,
    /// What `own_message` holds back.
    early_messages: Vec<(MessageKind, Vec<u8>)>,
    last: Option<RecordedTick>,
    keyframe: Keyframe,
    // The state that a reader has at this point, which changes are encoded against.
    table: EntityTable,
    inputs: BTreeMap<PlayerId, (bool, Vec<i32>)>,
    roster: RecordedRoster,
    revision: Option<u64>,
    host_away: bool,
}

impl Recorder {
    pub fn new(
        registry: &Arc<Registry>,
        sink: Box<dyn RecordingSink>,
        now: Time,
    ) -> Result<Self, FileError> {
        let (catalog, _) = Catalog::of(registry).map_err(|it| sink.with_path(it))?;
        let mut this = Self {
            failure: None,
            sink,
            registry: registry.clone(),
            catalog,
            has_begun: false,
            traffic: TrafficSampler::default(),
            header: BlockHeader {
                kind: BlockKind::Catalog,
                sequence: 0,
                first: RecordedTick::default(),
                ticks: 0,
            },
            body: BitWriter::new(),
            tick_bits: BitWriter::new(),
            began: now,
            sampled: now,
            now,
            early_messages: Vec::new(),
            last: None,
            keyframe: Keyframe::default(),
            table: EntityTable::default(),
            inputs: BTreeMap::new(),
            roster: RecordedRoster::default(),
            revision: None,
            host_away: false,
        };
        this.failure = (this.sink.put([&MAGIC[..], &VERSION.to_le_bytes()].concat())).err();
        this.failure().map_or(Ok(this), Err)
    }

    pub fn has_begun(&self) -> bool {
        self.has_begun
    }

    /// Writes the catalog, unless it has. A guest learns its session's types only with its seat.
    pub fn begin(&mut self, registry: &Arc<Registry>, now: Time) {
        if mem::replace(&mut self.has_begun, true) {
            return;
        }
        (self.sampled, self.now) = (now, now);
        let old = mem::replace(&mut self.registry, registry.clone());
        if !Arc::ptr_eq(&old, registry) {
            let early = mem::take(&mut self.early_messages).into_iter();
            self.early_messages = early
                .filter_map(|it| registry.carry_over(&old, it.0, &it.1))
                .collect();
        }
        match Catalog::of(registry) {
            Ok((catalog, described)) => {
                self.catalog = catalog;
                self.body.bytes(&described);
                self.write_block();
            }
            Err(problem) => self.failure = Some(problem),
        }
    }

    /// Completes the file, which cannot go on in other types than its catalog's.
    pub fn finish_for_new_types(self) -> FileError {
        let cause =
            "the session's types have changed with its host: record the rest in another file";
        let stopped = self.sink.with_path(FileProblem::Limit(cause.into()));
        self.finish().err().unwrap_or(stopped)
    }

    /// Why nothing more can be recorded.
    pub fn failure(&self) -> Option<FileError> {
        self.failure.clone().map(|it| self.sink.with_path(it))
    }

    fn write_event(&mut self, event: RecordedEvent) {
        BlockItem::write_event(self.now.since(self.began).into(), event, &mut self.body);
    }

    fn write_block(&mut self) {
        self.body.bit(false);
        if self.failure.is_none() {
            let too_long = || FileProblem::Limit("half a second of play is over 4 GiB".into());
            let block = self.header.wrap(self.body.as_bytes()).ok_or_else(too_long);
            self.failure = block.and_then(|block| self.sink.put(block)).err();
        }
        self.body.clear();
        (self.header.kind, self.header.ticks) = (BlockKind::Delta, 0);
        self.header.sequence = self.header.sequence.wrapping_add(1);
    }

    /// Whether the traffic should be sampled and the block closed before the clock moves to `now`.
    pub fn is_due(&self, now: Time) -> bool {
        now.since(self.sampled) >= BLOCK_AGE
    }

    /// Discards the traffic that has been counted, which was sent before the recording began.
    pub fn discard_traffic(&mut self) {
        self.traffic.take(&self.registry, Duration::ZERO);
    }

    /// Ends the open block with a sample of the traffic.
    pub fn close_block(&mut self) {
        let span = self.now.since(mem::replace(&mut self.sampled, self.now));
        let sample = self.traffic.take(&self.registry, span);
        self.write_event(RecordedEvent::Traffic(sample));
        self.write_block();
    }

    pub fn advance(&mut self, now: Time) {
        let gap = now.since(mem::replace(&mut self.now, now));
        if gap > PAUSE {
            self.sampled = now;
            self.write_event(RecordedEvent::Paused(gap.into()));
        }
    }

    pub fn host_away(&mut self, away: bool) {
        if mem::replace(&mut self.host_away, away) != away {
            self.write_event(RecordedEvent::HostAway(away));
        }
    }

    pub fn message(&mut self, kind: MessageKind, from: Option<PlayerId>, to: To, body: &[u8]) {
        self.write_event(RecordedEvent::Message(RecordedMessage {
            kind: kind.0,
            from,
            to: to.into(),
            body: body.to_vec(),
        }));
    }

    /// Records a message that the game wrote for the recording alone. Playback begins at the first
    /// tick and skips what precedes it, so until then the message is held back.
    pub fn own_message(&mut self, kind: MessageKind, body: &[u8]) {
        match self.last {
            Some(_) => self.message(kind, None, To::Everyone, body),
            None => self.early_messages.push((kind, body.to_vec())),
        }
    }

    pub fn roster(&mut self, roster: &Roster) {
        if self.revision != Some(roster.revision()) {
            self.write_roster(roster, false);
        }
    }

    fn write_roster(&mut self, roster: &Roster, whole: bool) {
        self.revision = Some(roster.revision());
        let change = self.roster.delta_to(roster, whole);
        if change.settings.is_some() || !change.players.is_empty() {
            self.roster.apply(&change);
            self.write_event(RecordedEvent::Roster(change));
        }
    }

    /// Records `world` as the outcome of `tick`, unless that was the last tick recorded. On a host,
    /// the world's tracker must still hold what the tick touched.
    pub fn tick(&mut self, world: &World, tick: TickNumber, roster: &Roster) {
        if self.last.is_some_and(|last| last.tick == tick) {
            return;
        }
        let (recorded, step) = self.place(tick);
        let is_keyframe =
            step.is_none() || (self.header.ticks == 0 && self.wants_keyframe(recorded.position));
        if is_keyframe {
            self.begin_keyframe(roster);
        }
        let (table, out) = (&mut self.table, &mut self.tick_bits);
        let is_host = !world.is_predicting();
        out.clear();
        if is_host && !is_keyframe && step == Some(1) {
            table.write(
                &self.catalog,
                (world, tick),
                world.tracker.touched.iter(),
                out,
            );
        } else {
            table.write(&self.catalog, (world, tick), table.slots_with(world), out);
        }
        if let Some(input) = world.registry.input.as_ref().filter(|_| is_host) {
            let players = roster.players().map(|player| player.id());
            for (id, player) in players.filter_map(|id| Some((id, world.players.get(&id)?))) {
                self.write_input(id, player.input_in_time, world.input_lanes(input, id));
            }
        }
        self.end_tick(recorded, is_keyframe);
    }

    /// Records a tick of a rollback game.
    pub fn confirmed_tick(&mut self, entry: JournalEntry) {
        let (registry, roster) = (self.registry.clone(), &entry.lineup.roster);
        let (recorded, _) = self.place(entry.tick);
        if entry.is_keyframe {
            self.begin_keyframe(roster);
            self.write_event(RecordedEvent::Rollback {
                max_entities: entry.max_entities as u32,
            });
        } else if entry.has_new_lineup {
            self.write_roster(roster, false);
        }
        if entry.tick.0.is_multiple_of(registry.tick_rate().into()) {
            self.write_event(RecordedEvent::Checksum(entry.checksum.0));
        }
        self.tick_bits.clear();
        self.table
            .write_copies(&self.catalog, &entry.rows, &mut self.tick_bits);
        for (player, input) in roster.players().zip(registry.input.iter().cycle()) {
            let given = entry.inputs.iter().find(|it| it.0 == player.id());
            let (in_time, lanes) = given.map_or((false, &input.neutral[..]), |(_, it)| {
                (it.is_given, &it.lanes)
            });
            self.write_input(player.id(), in_time, lanes);
        }
        self.end_tick(recorded, entry.is_keyframe);
    }

    /// Where `tick` goes, and how many ticks after the last, unless it does not follow that.
    fn place(&self, tick: TickNumber) -> (RecordedTick, Option<u64>) {
        let longest_gap = KEYFRAME_SECONDS[1] * u64::from(self.catalog.tick_rate);
        let step = self.last.map(|last| tick.since(last.tick));
        let step = step.filter(|step| (1..=longest_gap).contains(step));
        let position = self.last.map(|last| last.position.0 + step.unwrap_or(1));
        let position = Position(position.unwrap_or(0));
        (RecordedTick { position, tick }, step)
    }

    fn begin_keyframe(&mut self, roster: &Roster) {
        if !self.body.is_empty() {
            self.write_block();
        }
        self.header.kind = BlockKind::Key;
        self.table.clear();
        self.inputs.clear();
        self.write_roster(roster, true);
    }

    /// Adds a tick whose rows and input have been written.
    fn end_tick(&mut self, recorded: RecordedTick, is_keyframe: bool) {
        self.tick_bits.bit(false);
        self.keyframe.bits_since += self.tick_bits.len();
        if is_keyframe {
            self.keyframe = Keyframe {
                position: recorded.position,
                bits: self.tick_bits.len(),
                bits_since: 0,
            };
        }
        self.last = Some(recorded);
        if self.header.ticks == 0 {
            self.header.first = recorded;
        }
        let offset = recorded.tick.since(self.header.first.tick);
        self.header.ticks = offset as u32 + 1;
        BlockItem::write_tick(offset, self.tick_bits.as_bytes(), &mut self.body);
        for (kind, body) in mem::take(&mut self.early_messages) {
            self.own_message(kind, &body);
        }
    }

    fn wants_keyframe(&self, position: Position) -> bool {
        let seconds = (position.0 - self.keyframe.position.0) / u64::from(self.catalog.tick_rate);
        let [least, most] = KEYFRAME_SECONDS;
        seconds >= most || (seconds >= least && self.keyframe.bits_since >= self.keyframe.bits)
    }

    /// ```text
    /// inputs = (1 number(player) in_time:1 signed(lane)*)* 0
    /// ```
    fn write_input(&mut self, player: PlayerId, in_time: bool, lanes: &[i32]) {
        let (known, out) = (self.inputs.entry(player).or_default(), &mut self.tick_bits);
        if (known.0, &*known.1) != (in_time, lanes) {
            known.0 = in_time;
            lanes.clone_into(&mut known.1);
            out.bit(true);
            out.number(player.number().into());
            out.bit(in_time);
            lanes.iter().for_each(|&lane| out.signed(lane.into()));
        }
    }

    /// Marks the recording as complete. Close the open block first.
    pub fn finish(mut self) -> Result<(), FileError> {
        self.header.kind = BlockKind::End;
        self.write_block();
        let closed = self.failure.take().map_or_else(|| self.sink.close(), Err);
        closed.map_err(|problem| self.sink.with_path(problem))
    }
}
