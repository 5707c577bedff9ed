//! The confirmed ticks that a recorder has yet to take.

use std::sync::Arc;

use super::ledger::Checksum;
use crate::base::ids::{PlayerId, TickNumber};
use crate::rollback::input::TickInput;
use crate::rollback::lineup::Lineup;
use crate::world::World;
use crate::world::copy::SlotCopy;

/// The seconds between keyframes, and so the most play that a seek must run again.
const KEYFRAME_SECONDS: u64 = 10;

#[derive(Debug)]
pub(crate) struct JournalEntry {
    pub tick: TickNumber,
    pub lineup: Arc<Lineup>,
    pub has_new_lineup: bool,
    pub inputs: Vec<(PlayerId, TickInput)>,
    /// What the host edited before the tick, or in a keyframe the whole world after it.
    pub rows: Vec<SlotCopy>,
    pub is_keyframe: bool,
    pub max_entities: usize,
    pub checksum: Checksum,
}

#[derive(Debug, Default)]
pub(crate) struct Journal {
    pub entries: Vec<JournalEntry>,
    /// `None` if the next tick does not follow from the last.
    pub(super) last_keyframe: Option<TickNumber>,
}

impl Journal {
    /// Adds the tick that `world` has just confirmed, as a keyframe if one is due.
    pub(super) fn add(&mut self, world: &World, mut entry: JournalEntry) {
        let interval = KEYFRAME_SECONDS * u64::from(world.registry.tick_rate());
        if self
            .last_keyframe
            .is_none_or(|it| entry.tick.since(it) >= interval)
        {
            self.last_keyframe = Some(entry.tick);
            (entry.rows, entry.is_keyframe) = (world.copy_all_at(entry.tick), true);
        }
        self.entries.push(entry);
    }
}
