//! What a guest's screen shows in one frame: a time on each of its two timelines.

use crate::base::ids::TickNumber;
use crate::world::World;
use crate::world::fractional_tick::FractionalTick;
use crate::world::store::Store;
use crate::world::view::{Blending, OwnEntities, View};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Instant {
    /// For the entities that are drawn from the host's rows.
    pub drawn: FractionalTick,
    /// For predicted entities, once the rules have predicted anything.
    pub predicted: Option<FractionalTick>,
    /// An entity whose newest row is no older than this is taken to be still moving.
    pub moving_since: TickNumber,
}

impl Instant {
    /// The ticks between the two timelines.
    #[inline]
    pub fn gap(self) -> Option<f64> {
        Some(self.predicted?.ticks() - self.drawn.ticks())
    }

    /// The instant at which the host's rows are drawn at `ticks`, with the same gap.
    pub fn at(self, ticks: f64) -> Self {
        Self {
            drawn: FractionalTick::from_ticks(ticks),
            predicted: (self.gap()).map(|gap| FractionalTick::from_ticks(ticks + gap)),
            ..self
        }
    }

    /// The world at this instant with these `predictions`, and no fades.
    #[inline]
    pub fn view<'a>(self, world: &'a World, predictions: &'a Store) -> View<'a> {
        let own = (self.predicted).map(|time| OwnEntities::Predicted(predictions, time));
        View {
            time: self.drawn,
            own: own.unwrap_or(OwnEntities::None),
            blend: Some(Blending::Sent(self.moving_since)),
            ..View::at_tick(world, self.drawn.tick)
        }
    }
}
