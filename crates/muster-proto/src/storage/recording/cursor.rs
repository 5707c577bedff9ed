//! Moves through a recording, and holds the world, input and roster of one tick.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;
use std::vec;

use super::block::{BlockItem, BlockKind, Position, RecordedTick};
use super::block_index::{BlockIndex, RecordingSource};
use super::event::RecordedEvent;
use super::roster::RecordedRoster;
use crate::base::bits::{BitReader, Malformed};
use crate::base::file_error::FileProblem;
use crate::base::ids::{EntityId, PlayerId, Slot, TickNumber};
use crate::schema::Value;
use crate::schema::lanes::LaneSource;
use crate::storage::catalog::Catalog;
use crate::storage::entity_table::{EntityTable, SlotEdit, StoredComponent};
use crate::world::VALUES;

/// Is told of everything that a cursor reads as it moves.
pub(super) trait Observer {
    /// A keyframe replaces every entity.
    fn restart(&mut self) {}
    fn edit(&mut self, _slot: Slot, _edit: SlotEdit<'_>) {}
    fn event(&mut self, _at: Duration, _note: RecordedEvent) {}
}

impl Observer for () {}

/// One entity at one tick, with no game's code needed to read it.
#[derive(Debug)]
pub struct EntityValues<'a> {
    /// Its id, or `None` for the holder of the one-per-world values.
    pub id: Option<EntityId>,
    /// Its components, by the names of their types.
    pub components: Vec<(&'a str, Value)>,
}

/// A position in a recording, with the state at that tick.
pub struct Cursor {
    pub(super) index: BlockIndex,
    next_block: usize,
    items: vec::IntoIter<BlockItem>,
    /// Whether every tick since the last keyframe has been applied.
    intact: bool,
    pub(super) current: Option<RecordedTick>,
    pub(super) table: EntityTable,
    /// Each player's input: whether it came in time, and its lanes.
    pub(super) inputs: BTreeMap<PlayerId, (bool, Vec<i32>)>,
    pub(super) roster: RecordedRoster,
    /// In a rollback game's recording, its limit on entities. The table is then whole only at a keyframe.
    pub(super) rollback: Option<usize>,
}

impl Cursor {
    /// Opens a recording, before its first tick.
    pub fn open(source: Box<dyn RecordingSource>) -> Result<Self, FileProblem> {
        Ok(Self {
            index: BlockIndex::open(source)?,
            next_block: 0,
            items: vec::IntoIter::default(),
            intact: false,
            current: None,
            table: EntityTable::default(),
            inputs: BTreeMap::new(),
            roster: RecordedRoster::default(),
            rollback: None,
        })
    }

    /// Whether it is a rollback game's, which has the world only at keyframes.
    pub fn holds_only_input(&self) -> bool {
        self.rollback.is_some()
    }

    pub(super) fn catalog(&self) -> &Arc<Catalog> {
        &self.index.catalog
    }

    /// The damage that has been found so far.
    pub fn problems(&self) -> &[FileProblem] {
        &self.index.problems
    }

    /// Moves to the next tick that can be read, or returns false if there is none.
    pub(super) fn step(&mut self, observer: &mut impl Observer) -> bool {
        loop {
            match self.items.next() {
                None if self.load(observer) => {}
                None => return false,
                Some(BlockItem::RecordedEvent(at, event)) => {
                    match &event {
                        RecordedEvent::Roster(change) => self.roster.apply(change),
                        &RecordedEvent::Rollback { max_entities } => {
                            self.rollback = Some(max_entities as usize)
                        }
                        _ => {}
                    }
                    observer.event(at.into(), event);
                }
                Some(BlockItem::Tick(..)) if !self.intact => {}
                Some(BlockItem::Tick(current, bytes)) => {
                    self.intact = self.apply(&bytes, observer).is_ok();
                    if self.intact {
                        self.current = Some(current);
                        return true;
                    }
                    let block = &self.index.blocks[self.next_block - 1];
                    self.index.report(block.damage("cannot be read"));
                }
            }
        }
    }

    fn load(&mut self, observer: &mut impl Observer) -> bool {
        let Some(&block) = self.index.blocks.get(self.next_block) else {
            return false;
        };
        self.next_block += 1;
        self.intact &= block.follows;
        match self.index.items(&block) {
            Ok(items) => {
                self.items = items.into_iter();
                if block.header.kind == BlockKind::Key {
                    self.intact = true;
                    self.table.clear();
                    self.inputs.clear();
                    observer.restart();
                }
            }
            Err(problem) => {
                self.intact = false;
                self.index.report(problem);
            }
        }
        true
    }

    fn apply(&mut self, bytes: &[u8], observer: &mut impl Observer) -> Result<(), Malformed> {
        let (bits, catalog) = (&mut BitReader::new(bytes), &self.index.catalog);
        (self.table).read(catalog, self.index.coding, bits, |slot, edit| {
            observer.edit(slot, edit)
        })?;
        while bits.bit() {
            let input = catalog.input.as_ref();
            let input = input.ok_or(Malformed("input of no type"))?;
            let player = PlayerId::new(bits.number_up_to(u32::MAX.into()) as u32);
            let in_time = bits.bit();
            let lanes: Vec<_> = (0..input.layout.lanes)
                .map(|_| bits.signed() as i32)
                .collect();
            if !input.layout.accepts(&lanes) {
                return Err(Malformed("input outside its type's range"));
            }
            self.inputs.insert(player, (in_time, lanes));
        }
        bits.check()
    }

    /// Moves to the first tick at or after `position` that can be read, or else to the last. In a
    /// rollback game it stops at the keyframe before.
    pub(super) fn seek(&mut self, position: Position) {
        let BlockIndex { keys, blocks, .. } = &self.index;
        let earlier = keys.partition_point(|&key| blocks[key].header.first.position <= position);
        self.current = None;
        for key in (0..earlier.max(1).min(keys.len())).rev() {
            (self.next_block, self.intact) = (self.index.keys[key], false);
            self.items = vec::IntoIter::default();
            while self.is_before(position) && self.step(&mut ()) && self.rollback.is_none() {}
            if self.current.is_some() {
                break;
            }
        }
    }

    pub(super) fn is_before(&self, position: Position) -> bool {
        self.current
            .is_none_or(|current| current.position < position)
    }

    /// Moves to `tick`, or with `None` to the last, and gives the tick that it reached: another if
    /// that one was not recorded or is damaged, or in a rollback game is not a keyframe.
    pub fn go_to(&mut self, tick: Option<TickNumber>) -> Option<TickNumber> {
        let last = self.index.last()?;
        let otherwise = match tick.is_some_and(|tick| tick < last.tick) {
            true => Position(0),
            false => last.position,
        };
        self.seek(
            tick.and_then(|tick| self.index.position_of(tick))
                .unwrap_or(otherwise),
        );
        // After a pause, the game's tick lies further on than the one with its number.
        while self.rollback.is_none() && self.game_tick() < tick && self.step(&mut ()) {}
        self.game_tick()
    }

    /// The number by which the game knew this tick.
    pub(super) fn game_tick(&self) -> Option<TickNumber> {
        let (tick, values) = (self.current?.tick, self.table.get(VALUES.slot));
        Some(values.map_or(tick, |values| values.game_tick(self.catalog(), tick)))
    }

    /// Every entity at this tick.
    pub fn entities(&self) -> impl Iterator<Item = EntityValues<'_>> {
        let catalog = &*self.index.catalog;
        let named =
            |it: &StoredComponent| (&*catalog.components[it.component].name, it.value(catalog).0);
        self.table.entities().map(move |entity| EntityValues {
            id: (entity.id != VALUES).then_some(entity.id),
            components: entity.components.iter().map(named).collect(),
        })
    }

    /// The input that the rules had from a player in this tick, and whether it had come in time.
    pub fn input(&self, player: PlayerId) -> Option<(Value, bool)> {
        let (in_time, lanes) = self.inputs.get(&player)?;
        let ty = &self.index.catalog.input.as_ref()?.ty;
        let value = Value::read(ty, &mut LaneSource::new(lanes, &[], &[]));
        (self.roster.players.contains_key(&player)).then_some((value, *in_time))
    }

    /// The players at this tick, with their names.
    pub fn players(&self) -> impl Iterator<Item = (PlayerId, &str)> {
        (self.roster.players.iter()).map(|(&id, player)| (id, &*player.name))
    }
}
