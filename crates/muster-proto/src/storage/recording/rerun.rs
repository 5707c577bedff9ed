//! Runs a rollback game's rules on its recorded input, between keyframes.

use super::cursor::Cursor;
use crate::base::bits::BitWriter;
use crate::base::file_error::FileProblem;
use crate::base::ids::TickNumber;
use crate::rollback::Checksum;
use crate::schema::PackedSink;
use crate::schema::lanes::LaneSink;
use crate::schema::type_codec::is_same;
use crate::storage::loader::Loader;
use crate::world::rewind::Written;
use crate::world::slot_set::SlotSet;
use crate::world::{Pass, World};

#[derive(Debug, Default)]
pub(super) struct Rerun {
    is_open: bool,
    /// Whether the world has been loaded or edited since the rules last ran.
    pub is_reset: bool,
    /// Set from a seek until it has been caught up with.
    pub is_seeking: bool,
    /// The game's tick that a seek is for, if it is not for an instant.
    pub wanted_tick: Option<TickNumber>,
    /// What the open tick must give.
    checksum: Option<Checksum>,
    pub problem: Option<FileProblem>,
    written: Written,
}

/// Gives the world's players their input at the cursor's tick.
fn give_input(world: &mut World, cursor: &Cursor) {
    let Some((own, stored)) = world
        .registry
        .input
        .as_ref()
        .zip(cursor.catalog().input.as_ref())
    else {
        return;
    };
    let is_same_type = is_same(&own.info.ty, &stored.ty);
    for (id, player) in &mut world.players {
        let (in_time, lanes) = cursor
            .inputs
            .get(id)
            .map_or((false, &[][..]), |it| (it.0, &it.1));
        player.input_in_time = in_time;
        lanes.clone_into(&mut player.input);
        if !is_same_type {
            player.input.clone_from(&own.neutral);
            let mut blob = BitWriter::new();
            let mut sink = LaneSink::new(
                &mut player.input,
                &mut [],
                PackedSink::new(&mut blob, &world.registry.clamps),
            );
            if cursor
                .input(*id)
                .is_none_or(|it| it.0.write(&own.info.ty, &mut sink).is_err())
            {
                player.input.clear();
            }
        }
    }
}

impl Rerun {
    /// Readies the world, which holds the tick's edits, for the rules. False if they skip this tick.
    pub fn open(&mut self, world: &mut World, cursor: &Cursor, checksum: Option<Checksum>) -> bool {
        give_input(world, cursor);
        let skips = world.pace().skips(world.now);
        world.pass = if self.is_reset {
            Pass::Reloaded
        } else {
            Pass::First
        };
        (world.predicted.checked, world.predicted.run.0) = (world.now, world.predicted.run.0 + 1);
        (self.is_open, self.is_reset, self.checksum) = (true, self.is_reset && skips, checksum);
        !skips
    }

    /// Ends the open tick if there is one, and adds the slots that it wrote to `written`.
    pub fn end(&mut self, loader: &mut Loader, written: &mut SlotSet) {
        if !std::mem::take(&mut self.is_open) {
            return;
        }
        self.end_loading(&mut loader.world);
        written.extend(&self.written.touched);
        let recorded = self
            .checksum
            .filter(|_| self.problem.is_none() && loader.has_same_types());
        if recorded.is_some_and(|it| it != Checksum::of(&loader.world)) {
            let tick = loader.world.tick();
            self.problem = Some(FileProblem::Incompatible {
                name: "input".into(),
                reason: format!(
                    "by tick {tick}, these rules have made another world of it than was recorded"
                ),
            });
        }
    }

    /// Ends a tick in which no rules have run. The effects are in the recording.
    pub fn end_loading(&mut self, world: &mut World) {
        world.end_rewindable_tick(&mut self.written);
        world.effects.clear();
    }
}
