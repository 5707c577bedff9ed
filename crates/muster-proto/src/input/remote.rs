//! Keeps the input that the host has relayed to a guest, and guesses what is missing.

use std::collections::BTreeMap;

use super::frame::{Counting, InputLanes};
use super::guess::extrapolate;
use super::relay::MAX_AHEAD;
use crate::base::bits::{BitReader, Malformed};
use crate::base::ids::{PlayerId, TickNumber};
use crate::schema::protocol::InputType;
use crate::world::World;

/// The most frames that are kept of all players together, whatever the host sends.
const MAX_KEPT: usize = 1 << 16;

/// What the host's rules read, or are going to read, of one player.
type Frames = BTreeMap<TickNumber, InputLanes>;

#[derive(Debug, Default)]
pub(crate) struct RemoteInput {
    players: BTreeMap<PlayerId, Frames>,
    kept: usize,
    /// Players whose input has turned out to differ from the guess, and the first tick at which.
    misguessed: BTreeMap<PlayerId, TickNumber>,
}

/// The input for `tick`, or a guess at it.
fn guess(input: &InputType, frames: &Frames, tick: TickNumber) -> InputLanes {
    let Some((&known, lanes)) = frames.range(..=tick).next_back() else {
        return InputLanes::from_slice(&input.neutral);
    };
    extrapolate(input, lanes, tick.since(known))
}

impl RemoteInput {
    /// Reads the relayed input of a packet for `tick`.
    pub fn read(
        &mut self,
        input: &InputType,
        tick: TickNumber,
        bits: &mut BitReader<'_>,
    ) -> Result<(), Malformed> {
        while bits.bit() {
            let player = PlayerId::new(bits.number_up_to(u32::MAX.into()) as u32);
            let mut lanes = InputLanes::from_slice(&input.neutral);
            for tick in (0..=MAX_AHEAD).map(|ahead| tick + ahead) {
                Counting::OneTick.read(input, &mut lanes, bits);
                bits.check()?;
                self.insert(input, player, tick, &lanes);
                if !bits.bit() {
                    break;
                }
            }
        }
        bits.check()
    }

    fn insert(&mut self, input: &InputType, player: PlayerId, tick: TickNumber, lanes: &[i32]) {
        if self.kept >= MAX_KEPT {
            return;
        }
        let frames = self.players.entry(player).or_default();
        if guess(input, frames, tick)[..] != *lanes {
            let first = self.misguessed.entry(player).or_insert(tick);
            *first = tick.min(*first);
        }
        self.kept += usize::from(frames.insert(tick, lanes.into()).is_none());
    }

    /// The players whose input for some tick up to `run` was guessed wrongly since the last call.
    #[inline]
    pub fn take_misguessed(&mut self, run: TickNumber) -> Vec<PlayerId> {
        let all = std::mem::take(&mut self.misguessed).into_iter();
        all.filter(|it| it.1 <= run).map(|it| it.0).collect()
    }

    /// Forgets what no replay from `checked` needs, and the players who are no longer relayed.
    pub fn forget_before(&mut self, world: &mut World, checked: TickNumber) {
        let silent_since = checked - world.registry.horizon();
        self.players.retain(|player, frames| {
            while frames.range(..=checked).nth(1).is_some() {
                frames.pop_first();
            }
            let is_relayed = frames.range(silent_since..).next().is_some();
            if !is_relayed {
                world.players.remove(player);
            }
            is_relayed
        });
        self.kept = self.players.values().map(Frames::len).sum();
    }

    /// Gives the world each relayed player's input for the open tick.
    #[inline]
    pub fn deliver(&self, world: &mut World) {
        for (&player, frames) in &self.players {
            if let Some(input) = &world.registry.input {
                let player = world.players.entry(player).or_default();
                player.input.clear();
                player.input.extend(guess(input, frames, world.now));
                player.input_in_time = frames.contains_key(&world.now);
            }
        }
    }
}
