//! Gathers what a player does between ticks, at any frame rate.
//!
//! A press closes its tick's input: what is held or moved after it goes to the next tick. So the
//! rules read the aim that the player had when it pressed.

use super::BACKLOG;
use super::frame::{InputFrame, InputLanes, LAG_UNIT, MAX_LAG, PRESSES};
use crate::base::bits::BitWriter;
use crate::base::ids::TickNumber;
use crate::schema::lanes::LaneSink;
use crate::schema::layout::{Field, Layout};
use crate::schema::protocol::{InputType, Registry};
use crate::schema::{Data, InputRole, PackedSink};
use crate::world::fractional_tick::FractionalTick;

/// The time that a player's screen shows.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Screen {
    pub drawn: FractionalTick,
    /// As [`InputFrame::gap`], in ticks.
    pub gap: f64,
}

/// The input up to some moment.
#[derive(Debug, Default)]
struct Gathered {
    /// By lane: a held field's value, or the presses or the sum that no tick has taken yet.
    lanes: Vec<i64>,
    /// `None` until there has been input.
    seen: Option<Screen>,
}

#[derive(Debug, Default)]
pub struct InputSampler {
    /// The last that was sampled.
    frame: InputFrame,
    latest: Gathered,
    /// As it was at the first press since the last tick. Its `seen` is `None` if there was none.
    at_press: Gathered,
    /// What rounding has left over from each sum, so that slow movement is not lost.
    carry: Vec<f64>,
    /// The lanes that are no sums. These and `carry` are the Rust type's, not the session's.
    held_lanes: Vec<usize>,
}

impl InputSampler {
    pub fn new(registry: &Registry) -> Self {
        let mut this = Self::default();
        if let Some(input) = &registry.input {
            this.frame = InputFrame::neutral(input);
            this.latest.lanes = input.neutral.iter().map(|&lane| lane.into()).collect();
            let own = input.bridge.as_ref().map(|bridge| Layout::of(&bridge.own));
            let own = own.as_ref().unwrap_or(&input.info.layout);
            let held = own.fields.iter().filter(|it| it.role == InputRole::Held);
            (this.carry, this.held_lanes) =
                (vec![0.0; own.lanes], held.flat_map(Field::range).collect());
        }
        this
    }

    /// Takes one screen frame's input.
    ///
    /// # Panics
    /// If `I` is not the protocol's input type.
    #[track_caller]
    pub(crate) fn set<I: Data>(&mut self, registry: &Registry, value: &I, seen: Screen) {
        let input = registry.input_of(value.identity());
        let (mut lanes, mut blob) = (InputLanes::from_slice(&self.frame.lanes), BitWriter::new());
        lanes.resize(value.size().lanes, 0);
        let blob = PackedSink::new(&mut blob, &registry.clamps);
        let mut sink = LaneSink::new(&mut lanes, &mut self.carry, blob);
        value.encode(&mut sink);
        self.held_lanes
            .iter()
            .for_each(|&lane| self.carry[lane] = 0.0);
        if let Some(bridge) = &input.bridge {
            lanes = bridge.session_lanes(&lanes).into();
        }
        let (latest, mut is_pressed) = (&mut self.latest.lanes, false);
        for field in &input.info.layout.fields {
            for lane in field.range() {
                let given = i64::from(lanes[lane]);
                if field.role == InputRole::Held {
                    latest[lane] = given;
                } else {
                    let [min, max] =
                        [field.span.min, field.span.max].map(|it| BACKLOG * i64::from(it));
                    latest[lane] = (latest[lane] + given).clamp(min, max);
                    is_pressed |= field.role == InputRole::Press && given != 0;
                }
            }
        }
        self.latest.seen = Some(seen);
        if is_pressed && self.at_press.seen.is_none() {
            self.at_press.lanes.clone_from(&self.latest.lanes);
            self.at_press.seen = Some(seen);
        }
    }

    /// The frame for `tick`, once the player has given any input.
    pub(crate) fn sample(&mut self, registry: &Registry, tick: TickNumber) -> Option<InputFrame> {
        let (input, pressed_at) = (registry.input.as_ref()?, self.at_press.seen.take());
        let seen = pressed_at.or(self.latest.seen)?;
        self.take(input, pressed_at.is_some());
        self.frame.tick = tick;
        let in_units = |ticks: f64| ((ticks / LAG_UNIT + 0.5) as u32).min(MAX_LAG);
        self.frame.lag = in_units(tick.0 as f64 - seen.drawn.ticks());
        self.frame.gap = in_units(seen.gap);
        Some(self.frame.clone())
    }

    /// Moves one tick's worth of what was gathered into the frame.
    fn take(&mut self, input: &InputType, is_pressed: bool) {
        for field in &input.info.layout.fields {
            for lane in field.range() {
                let due = match is_pressed && field.role != InputRole::Press {
                    true => self.at_press.lanes[lane],
                    false => self.latest.lanes[lane],
                };
                if field.role == InputRole::Held {
                    self.frame.lanes[lane] = due as i32;
                    continue;
                }
                let taken = due.clamp(field.span.min.into(), field.span.max.into());
                self.latest.lanes[lane] -= taken;
                let total = self.frame.lanes[lane].wrapping_add(taken as i32);
                self.frame.lanes[lane] = match field.role {
                    InputRole::Press => total & PRESSES.max,
                    _ => total,
                };
            }
        }
    }

    /// Resets the running totals, for a new host that has seen none of them.
    pub fn restart(&mut self, registry: &Registry) {
        let fields = registry.input.iter().flat_map(|input| input.accumulated());
        for lane in fields.flat_map(|field| field.range()) {
            (self.frame.lanes[lane], self.latest.lanes[lane]) = (0, 0);
        }
        self.at_press.seen = None;
    }
}
