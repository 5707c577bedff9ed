//! Bodies that coast at known speeds, and the ways in which a seed has them sent.

use std::time::Duration;

use fastrand::Rng;
use muster::{
    Budget, EntityId, Interest, Prediction, Protocol, Replicate, Settings, View, World, WorldError,
};

use crate::sim::scenario::recipe::{one_in, pick, predicted};

/// On a line. A child's position and velocity are relative to its parent's.
#[derive(Replicate, Clone, Copy, Debug, Default)]
pub struct Body {
    #[net(range = -4096.0..4096.0, step = 1.0 / 4096.0, rate = velocity)]
    pub position: f32,
    #[net(range = -64.0..64.0, step = 1.0 / 64.0)]
    pub velocity: f32,
}

impl Body {
    /// In the world's terms.
    pub fn in_world(view: View<'_>, id: Option<EntityId>) -> Option<Self> {
        let Some(id) = id else {
            return Some(Self::default());
        };
        let (own, above) = (
            view.get::<Self>(id)?,
            Self::in_world(view, view.parent(id))?,
        );
        Some(Self {
            position: own.position + above.position,
            velocity: own.velocity + above.velocity,
        })
    }
}

/// The rule that the host and guests share.
pub fn coast(world: &mut World) -> Result<(), WorldError> {
    for (id, mut body) in world.simulated::<Body>() {
        body.position += body.velocity * world.dt();
        world.set(id, body)?;
    }
    Ok(())
}

#[derive(Debug)]
pub struct MotionRecipe {
    tick_rate: u32,
    send_rate: u32,
    /// The host's, and then each guest's.
    pub frame_rates: [u32; 3],
    /// One way.
    pub delay: Duration,
    pub speed: f32,
    max_rate: Option<f32>,
    /// Whether bodies leave view, and are sent at half rate before that.
    has_radius: bool,
    prediction: Prediction,
    /// Whether a crowd of further bodies needs more bandwidth than there is.
    pub is_crowded: bool,
}

impl MotionRecipe {
    pub fn draw(rng: &mut Rng) -> Self {
        use Prediction::{Everyone, Owner, Within};
        let (tick_rate, is_crowded) = (pick(rng, &[10, 20, 30, 60, 60, 128]), one_in(rng, 8));
        Self {
            tick_rate,
            send_rate: tick_rate / pick(rng, &[1, 1, 2, 3, 5]),
            frame_rates: [(); 3].map(|()| pick(rng, &[15, 30, 60, 60, 144])),
            delay: Duration::from_millis(pick(rng, &[0, 20, 50, 100])),
            speed: pick(rng, &[1.0, 1.0, 1.0, 0.5, 2.0]),
            max_rate: one_in(rng, 3).then(|| pick(rng, &[2.0, 5.0, 10.0])),
            has_radius: rng.bool(),
            // A crowd that everyone predicts would leave no bandwidth for any prediction to be right.
            prediction: pick(
                rng,
                &[Owner, Owner, Everyone, Within(30.0)][..if is_crowded { 2 } else { 4 }],
            ),
            is_crowded,
        }
    }

    pub fn protocol(&self) -> Protocol {
        let (sharing, interest) = (
            predicted(self.prediction),
            Interest::by(|body: &Body| [body.position, 0.0, 0.0]),
        );
        Protocol::new("muster-sim-motion")
            .tick_rate(self.tick_rate)
            .send_rate(self.send_rate)
            .component_with::<Body>(self.max_rate.map_or(sharing, |it| sharing.max_rate(it)))
            .interest(match self.has_radius {
                true => interest.radius(120.0, 140.0),
                false => interest,
            })
    }

    pub fn settings(&self, settings: Settings) -> Settings {
        let sends = (self.send_rate as f32 * self.speed) as u64;
        match self.is_crowded {
            true => settings.budget(Budget::fixed(sends.max(10) * 100)),
            false => settings,
        }
    }

    /// Motion shows only once there are two samples of it. This is how long that may take, in a
    /// view that a body has just entered.
    pub fn time_to_second_sample(&self) -> Duration {
        let sampling = self
            .max_rate
            .map_or(0.0, |rate| 1.0 / rate + 1.0 / self.send_rate as f32);
        Duration::from_secs_f32(sampling / self.speed)
    }
}
