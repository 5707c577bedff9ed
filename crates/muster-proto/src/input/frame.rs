//! One player's input for one tick, and the payload that carries the newest few.
//!
//! ```text
//! input  = 0 | 1 tick:16 count (0 | 1 frame*)*      for each player, oldest frame first
//! count  = 1 | 0 number(frames - 1)                 1: four frames
//! frame  = (0 | 1 number(lag) number(gap)) fields   0: as in the frame before
//! fields = 0 | 1 (0 | 1 lanes)*
//! ```
//!
//! The first frame follows the neutral input with no lag.

use smallvec::SmallVec;

use crate::base::bits::{BitReader, BitWriter, Malformed, low_mask, unwrap_from};
use crate::base::ids::TickNumber;
use crate::link::MIN_PAYLOAD_BITS;
use crate::schema::layout::{Field, FieldKind, Layout};
use crate::schema::protocol::{InputType, Registry};
use crate::schema::{InputRole, SmallestThree, Span};

/// How many packets carry each tick's input, when there is one packet a tick.
pub(crate) const REDUNDANCY: usize = 4;
/// The most ticks of input in one packet: a quarter of a second at the highest tick rate.
pub(crate) const MAX_FRAMES: usize = 64;
/// The lag counts in this fraction of a tick.
pub(super) const LAG_UNIT: f64 = 1.0 / 16.0;
pub(super) const MAX_LAG: u32 = 1 << 14;
/// The running total of presses wraps within this span.
pub(super) const PRESSES: Span = Span::up_to(255);
const TICK_BITS: u32 = 16;
/// The most bits of a payload that are not a player's, and of a frame that are not a field's.
const OVERHEAD_BITS: usize = 64;

/// One value of the input type. Only an unusually large type needs the heap.
pub(crate) type InputLanes = SmallVec<[i32; 32]>;

#[derive(Debug, Default)]
pub(crate) struct InputFrame {
    pub tick: TickNumber,
    /// How far the player's screen was behind `tick`, in [`LAG_UNIT`]s.
    pub lag: u32,
    /// How far ahead of that it drew the entities that it predicts without owning them, in the same
    /// units. It is zero if there are none.
    pub gap: u32,
    /// Held fields as they are; presses and sums as totals.
    pub lanes: InputLanes,
}

/// As it would be derived, but with one copy for all the lanes.
impl Clone for InputFrame {
    #[inline]
    fn clone(&self) -> Self {
        let lanes = InputLanes::from_slice(&self.lanes);
        Self { lanes, ..*self }
    }
}

/// What the lanes of presses and sums hold.
#[derive(Clone, Copy)]
pub(crate) enum Counting {
    RunningTotals,
    OneTick,
}

impl Counting {
    fn span(self, field: &Field, lane: usize) -> Span {
        match (self, field.role, field.kind) {
            (Self::RunningTotals, InputRole::Press, _) => PRESSES,
            (Self::RunningTotals, InputRole::Sum, _) => Span::FULL,
            (_, _, FieldKind::Rotation(_)) if lane == field.at => SmallestThree::AXIS,
            _ => field.span,
        }
    }

    /// Each lane of a type, with the values that it can have.
    pub fn spans(self, layout: &Layout) -> impl Iterator<Item = (usize, Span)> {
        let lanes = layout
            .fields
            .iter()
            .flat_map(|it| it.range().map(move |lane| (it, lane)));
        lanes.map(move |(field, lane)| (lane, self.span(field, lane)))
    }

    /// The most bits that [`write`](Self::write) takes after its first.
    pub fn max_bits(self, input: &InputType) -> usize {
        let layout = &input.info.layout;
        layout.fields.len() + self.spans(layout).map(|it| it.1.max_bits()).sum::<usize>()
    }

    /// Writes the fields in which `lanes` differ from those `before`.
    pub fn write(self, input: &InputType, lanes: &[i32], before: &[i32], out: &mut BitWriter) {
        out.bit(lanes != before);
        for field in input.info.layout.fields.iter().filter(|_| lanes != before) {
            let differs = lanes[field.range()] != before[field.range()];
            out.bit(differs);
            for lane in field.range().filter(|_| differs) {
                self.span(field, lane).write(lanes[lane], out);
            }
        }
    }

    /// Reads fields over the `lanes` that were before.
    #[inline]
    pub fn read(self, input: &InputType, lanes: &mut [i32], bits: &mut BitReader<'_>) {
        if bits.bit() {
            for field in &input.info.layout.fields {
                if bits.bit() {
                    for lane in field.range() {
                        lanes[lane] = self.span(field, lane).read(bits);
                    }
                }
            }
        }
    }
}

/// Whether one frame for each of so many players always fits a packet.
pub(crate) fn fits_a_packet(registry: &Registry, players: usize) -> bool {
    (registry.input.as_ref()).is_none_or(|it| max_payload_bits(it, players) <= MIN_PAYLOAD_BITS)
}

/// The most bits that a payload takes with one frame for each of so many players.
pub(crate) fn max_payload_bits(input: &InputType, players: usize) -> usize {
    let fields = Counting::RunningTotals.max_bits(input);
    OVERHEAD_BITS + players * (OVERHEAD_BITS + fields)
}

impl InputFrame {
    pub fn neutral(input: &InputType) -> Self {
        Self {
            lanes: InputLanes::from_slice(&input.neutral),
            ..Self::default()
        }
    }

    /// Writes one tick's input to `out`. Presses and sums are this frame's totals less `taken`, the
    /// totals that earlier ticks have used, which it advances. An empty `taken` is all zeros.
    pub fn take(&self, input: &InputType, taken: &mut InputLanes, out: &mut Vec<i32>) {
        out.clear();
        out.extend_from_slice(&self.lanes);
        if taken.is_empty() {
            taken.resize(self.lanes.len(), 0);
        }
        for field in input.accumulated() {
            for lane in field.range() {
                let due = self.lanes[lane].wrapping_sub(taken[lane]);
                let due = i64::from(match field.role {
                    InputRole::Press => due & PRESSES.max,
                    _ => due,
                });
                let (min, max) = (i64::from(field.span.min), i64::from(field.span.max));
                out[lane] = due.clamp(min, max) as i32;
                let left =
                    (due - i64::from(out[lane])).clamp(super::BACKLOG * min, super::BACKLOG * max);
                taken[lane] = self.lanes[lane].wrapping_sub(left as i32);
            }
        }
    }

    fn write(&self, before: &Self, input: &InputType, out: &mut BitWriter) {
        let differs = (self.lag, self.gap) != (before.lag, before.gap);
        out.bit(differs);
        if differs {
            out.number(self.lag.into());
            out.number(self.gap.into());
        }
        Counting::RunningTotals.write(input, &self.lanes, &before.lanes, out);
    }

    /// Reads a frame over the frame before it.
    fn read(&mut self, input: &InputType, bits: &mut BitReader<'_>) {
        if bits.bit() {
            self.lag = bits.number_up_to(MAX_LAG.into()) as u32;
            self.gap = bits.number_up_to(MAX_LAG.into()) as u32;
        }
        Counting::RunningTotals.read(input, &mut self.lanes, bits);
    }
}

/// Writes `count` frames up to `tick` for each player that has any.
pub(crate) fn write_frames<'a, F: Iterator<Item = &'a InputFrame>>(
    input: &InputType,
    tick: TickNumber,
    count: usize,
    players: impl Iterator<Item = Option<F>>,
    out: &mut BitWriter,
) {
    out.bit(true);
    out.bits(tick.0 & low_mask(TICK_BITS), TICK_BITS);
    out.bit(count == REDUNDANCY);
    if count != REDUNDANCY {
        out.number(count as u64 - 1);
    }
    let neutral = InputFrame::neutral(input);
    for frames in players {
        out.bit(frames.is_some());
        let mut before = &neutral;
        for frame in frames.into_iter().flatten() {
            frame.write(before, input, out);
            before = frame;
        }
    }
}

/// The ticks that a payload's frames are for, if it has any. They lie around the host's tick `now`.
pub(super) fn read_ticks(now: TickNumber, bits: &mut BitReader<'_>) -> Option<(TickNumber, usize)> {
    bits.bit().then(|| {
        let earliest = now - (1 << (TICK_BITS - 1));
        let last = TickNumber(unwrap_from(earliest.0, bits.bits(TICK_BITS), TICK_BITS));
        match bits.bit() {
            true => (last, REDUNDANCY),
            false => (last, bits.number_up_to(MAX_FRAMES as u64 - 1) as usize + 1),
        }
    })
}

/// Replaces `frames` with the `count` of one player that end at `last`, or with none if the player
/// has given no input yet.
#[inline]
pub(super) fn read_frames(
    input: &InputType,
    (last, count): (TickNumber, usize),
    frames: &mut SmallVec<[InputFrame; REDUNDANCY]>,
    bits: &mut BitReader<'_>,
) -> Result<(), Malformed> {
    frames.clear();
    let (is_present, mut frame) = (bits.bit(), InputFrame::neutral(input));
    for age in (0..count as u64).rev().take_while(|_| is_present) {
        frame.read(input, bits);
        frame.tick = last - age;
        frames.push(frame.clone());
    }
    bits.check()
}
