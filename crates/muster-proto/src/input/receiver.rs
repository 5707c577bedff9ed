//! Validates one guest's input on the host, and hands it to its players' buffers.

use std::time::Duration;

use smallvec::SmallVec;

use super::buffer::InputBuffer;
use super::frame::{read_frames, read_ticks};
use crate::base::bits::{BitReader, Malformed};
use crate::base::ids::{PlayerId, TickNumber};
use crate::link::LinkStats;
use crate::world::World;

/// An honest guest's lag is its round trip, the time for which its input waits here, two gaps
/// between sends, and at most this many ticks of margins.
const LAG_MARGIN: f64 = 7.0;

#[derive(Debug)]
pub(crate) struct InputReceiver {
    buffers: SmallVec<[(PlayerId, InputBuffer); 1]>,
    /// The last tick of the newest packet.
    newest: TickNumber,
    /// How often a tick ran without the input that was made for it.
    pub late: u64,
    /// How many packets were for an implausible tick, or for the same tick as the one before.
    pub rejected: u64,
}

impl InputReceiver {
    pub fn new(players: &[PlayerId]) -> Self {
        let buffers = players
            .iter()
            .map(|&player| (player, InputBuffer::default()));
        Self {
            buffers: buffers.collect(),
            newest: TickNumber(0),
            late: 0,
            rejected: 0,
        }
    }

    pub fn players(&self) -> impl Iterator<Item = PlayerId> {
        self.buffers.iter().map(|(player, _)| *player)
    }

    /// Starts loading the input that waits.
    #[inline]
    pub fn prefetch(&self) {
        self.buffers
            .iter()
            .for_each(|(_, buffer)| buffer.prefetch());
    }

    pub fn buffers(&self) -> impl Iterator<Item = (PlayerId, &InputBuffer)> {
        self.buffers
            .iter()
            .map(|(player, buffer)| (*player, buffer))
    }

    pub fn set_away(&mut self, player: PlayerId) {
        for (_, buffer) in self.buffers.iter_mut().filter(|it| it.0 == player) {
            buffer.suspend();
        }
    }

    /// Reads a packet's payload. `ticking` says that the open tick already has its input.
    #[inline]
    pub fn read(
        &mut self,
        world: &World,
        ticking: bool,
        bits: &mut BitReader<'_>,
    ) -> Result<(), Malformed> {
        let Some((last, count)) = read_ticks(world.now, bits) else {
            return bits.check();
        };
        let input = world.registry.input.as_ref();
        let input = input.ok_or(Malformed("input in a protocol that has none"))?;
        let mut frames = SmallVec::new();
        let horizon = world.registry.horizon();
        if self.buffers.len() > 1 {
            // All of it must be good before any of it counts.
            let mut trial = bits.clone();
            (self.buffers.iter())
                .try_for_each(|_| read_frames(input, (last, count), &mut frames, &mut trial))?;
        }
        let plausible =
            last.since(world.now) <= 2 * horizon && world.now.since(last) <= 2 * horizon;
        for (_, buffer) in &mut self.buffers {
            read_frames(input, (last, count), &mut frames, bits)?;
            if plausible {
                buffer.accept(&frames, world.now + u64::from(ticking));
            }
        }
        // A second packet for one tick only replaces the first: each tick takes one input.
        self.rejected += u64::from(!plausible || last == self.newest);
        self.newest = last;
        Ok(())
    }

    /// Gives the world each player's input for the open tick. `rate` is the ticks in a second at
    /// the game's speed.
    #[inline]
    pub fn deliver(
        &mut self,
        world: &mut World,
        link: &LinkStats,
        rate: f64,
        max_rewind: Duration,
    ) {
        if world.registry.input.is_none() {
            return;
        }
        let waited = self.buffers().map(|it| it.1.earliness()).max().unwrap_or(0);
        let honest = (link.round_trip + 8 * link.jitter).as_secs_f64() * rate
            + (waited as u64 + 2 * world.registry.longest_send_gap()) as f64
            + LAG_MARGIN;
        let most = honest
            .min(max_rewind.as_secs_f64() * rate)
            .min(world.registry.horizon() as f64);
        let least = (link.round_trip.as_secs_f64() * rate / 2.0).min(most);
        for (player, buffer) in &mut self.buffers {
            self.late += u64::from(!buffer.deliver(world, *player, least..=most));
        }
    }
}
