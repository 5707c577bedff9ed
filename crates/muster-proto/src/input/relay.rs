//! Encodes each player's input once a tick, for the guests who predict that player's entities.
//!
//! ```text
//! relayed = (1 number(player) fields (1 fields)* 0)* 0
//! ```
//!
//! The first `fields` are what the rules read in the packet's tick, against the neutral input. The
//! others are what they are going to read in the ticks after it, each against the one before.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::buffer::InputBuffer;
use super::frame::{Counting, InputLanes};
use crate::base::bits::BitWriter;
use crate::base::ids::PlayerId;
use crate::world::World;

/// The most ticks after the packet's own for which input is relayed.
pub(super) const MAX_AHEAD: u64 = 16;
/// No further tick is added once a player's input has taken this many bits.
const ENOUGH_BITS: usize = 256;

#[derive(Debug, Default)]
pub(crate) struct InputRelay {
    bits: BitWriter,
    /// Where each player's input is in `bits`.
    players: FxHashMap<PlayerId, Range<usize>>,
}

impl InputRelay {
    /// Encodes the open tick's input, and that which waits in the remote players' `buffers`.
    pub fn update<'a>(
        &mut self,
        world: &World,
        buffers: impl Iterator<Item = (PlayerId, &'a InputBuffer)>,
    ) {
        self.bits.clear();
        self.players.clear();
        buffers.for_each(|(player, buffer)| self.encode(world, player, Some(buffer)));
        for &player in world.players.keys() {
            if !self.players.contains_key(&player) {
                self.encode(world, player, None);
            }
        }
    }

    fn encode(&mut self, world: &World, player: PlayerId, buffer: Option<&InputBuffer>) {
        let Some(input) = &world.registry.input else {
            return;
        };
        let (out, now) = (&mut self.bits, world.input_lanes(input, player));
        let start = out.len();
        out.bit(true);
        out.number(player.number().into());
        Counting::OneTick.write(input, now, &input.neutral, out);
        let (mut before, mut count) = (InputLanes::from_slice(now), 0);
        if let Some(buffer) = buffer.filter(|_| out.len() - start < ENOUGH_BITS) {
            buffer.peek(input, world.now, |lanes| {
                out.bit(true);
                Counting::OneTick.write(input, lanes, &before, out);
                before.copy_from_slice(lanes);
                count += 1;
                count < MAX_AHEAD && out.len() - start < ENOUGH_BITS
            });
        }
        out.bit(false);
        self.players.insert(player, start..out.len());
    }

    /// Writes the input of `players` for as long as `out` stays within `limit` bits, and gives for
    /// how many it did. The first may take it up to `room`, so that a large input gets its turn.
    pub fn write(
        &self,
        players: impl Iterator<Item = PlayerId>,
        (limit, room): (usize, usize),
        out: &mut BitWriter,
    ) -> usize {
        let mut count = 0;
        for range in players.filter_map(|player| self.players.get(&player)) {
            if out.len() + range.len() >= if count == 0 { room } else { limit } {
                break;
            }
            out.copy(self.bits.as_padded(), range.clone());
            count += 1;
        }
        out.bit(false);
        count
    }
}
