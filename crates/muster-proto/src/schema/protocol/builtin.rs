//! The components that every protocol has, such as parent and owner. As ordinary components they
//! reach guests, heirs, saves and recordings with no code of their own.

use super::Described;
use super::registry::ComponentId;
use super::sharing::{Audience, Prediction, Sharing};
use crate::base::ids::{EntityId, PlayerId, Team, TickNumber};
use crate::schema::Replicate;

#[derive(Replicate, Clone, Copy)]
#[net(name = "muster::Parent")]
pub(crate) struct Parent(pub EntityId);

#[derive(Replicate, Clone, Copy)]
#[net(name = "muster::Owner")]
pub(crate) struct Owner(pub PlayerId);

#[derive(Replicate, Clone, Copy)]
#[net(name = "muster::Key")]
pub(crate) struct Key(pub u64);

/// Counts teleports, so that views do not blend across one.
#[derive(Replicate, Clone, Copy)]
#[net(name = "muster::Jumps")]
pub(crate) struct TeleportCount(pub u8);

/// Matches an entity with the one that its owner predicted: the low bits of the tick that spawned
/// it, and how many were spawned for that player before it in that tick.
#[derive(Replicate, Clone, Copy)]
#[net(name = "muster::Origin")]
pub(crate) struct Origin {
    pub tick: u16,
    pub ordinal: u32,
}

/// The team that the host gave an entity itself.
#[derive(Replicate, Clone, Copy)]
#[net(name = "muster::Side")]
pub(crate) struct EntityTeam(pub Team);

/// The players of an entity's [`Audience::Chosen`], sorted.
#[derive(Replicate, Clone)]
#[net(name = "muster::Chosen")]
pub(crate) struct Chosen(pub Vec<PlayerId>);

/// The players who may not see an entity, sorted.
#[derive(Replicate, Clone)]
#[net(name = "muster::HiddenFrom")]
pub(crate) struct HiddenFrom(pub Vec<PlayerId>);

/// The players who see an entity whatever its [`Visibility`] says, sorted.
#[derive(Replicate, Clone)]
#[net(name = "muster::ShownTo")]
pub(crate) struct ShownTo(pub Vec<PlayerId>);

/// How far an entity lifts the fog of war for its side.
#[derive(Replicate, Clone, Copy)]
#[net(name = "muster::Sight")]
pub(crate) struct Sight(pub f32);

/// Who is sent an entity.
#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Visibility {
    /// Players who are near it, or everyone if the protocol has no interest radius.
    #[default]
    Nearby,
    /// Everyone, however far.
    Everywhere,
    /// That audience, however far, and nobody else.
    Only(Audience),
    /// Fog of war: its owner and its team, and any other side while it is within the
    /// sight (`set_sight`) of one of that side's entities.
    InSight,
}

/// The host's settings for an entity.
#[derive(Replicate, Clone, Copy)]
#[net(name = "muster::Policy")]
pub(crate) struct Policy {
    pub priority: f32,
    pub stays: bool,
    pub visibility: Visibility,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            priority: 1.0,
            stays: false,
            visibility: Visibility::Nearby,
        }
    }
}

/// Who predicts an entity, whatever its components say.
#[derive(Replicate, Clone, Copy, PartialEq)]
#[net(name = "muster::Prediction")]
pub(crate) struct PredictionRule(pub Prediction);

/// One per world: the game's speed, and its latest pause.
#[derive(Replicate, Clone, Copy, Debug, PartialEq)]
#[net(name = "muster::Pace")]
pub(crate) struct Pace {
    #[net(snap)]
    pub speed: f32,
    /// The ticks that earlier pauses took.
    pub skipped: u64,
    /// The first tick of the pause, and the first after it.
    pub paused_from: TickNumber,
    pub paused_until: TickNumber,
}

/// Tells a guest to predict an entity that it does not own. The host's rows never have it: it is
/// added to the creations that [predictors](super::AudienceMask::PREDICTORS) are sent.
#[derive(Replicate, Clone, Copy)]
#[net(name = "muster::Predicted")]
pub(crate) struct PredictedMark;

impl ComponentId {
    pub(crate) const PARENT: Self = Self(0);
    pub(crate) const OWNER: Self = Self(1);
    pub(crate) const KEY: Self = Self(2);
    pub(crate) const TELEPORTS: Self = Self(3);
    pub(crate) const ORIGIN: Self = Self(4);
    pub(crate) const TEAM: Self = Self(5);
    pub(crate) const CHOSEN: Self = Self(6);
    pub(crate) const HIDDEN_FROM: Self = Self(7);
    pub(crate) const POLICY: Self = Self(8);
    pub(crate) const PREDICTION: Self = Self(9);
    pub(crate) const PACE: Self = Self(10);
    pub(crate) const SHOWN_TO: Self = Self(11);
    pub(crate) const SIGHT: Self = Self(12);
    pub(crate) const PREDICTED: Self = Self(13);

    /// Whether this is one of Muster's own components.
    pub fn is_builtin(self) -> bool {
        usize::from(self.0) < COUNT
    }
}

pub(crate) const COUNT: usize = 14;

/// In the order of their ids.
pub(super) fn all() -> [(Described, Sharing); COUNT] {
    [
        (Described::of::<Parent>(), Audience::Everyone),
        (Described::of::<Owner>(), Audience::Everyone),
        (Described::of::<Key>(), Audience::Everyone),
        (Described::of::<TeleportCount>(), Audience::Everyone),
        (Described::of::<Origin>(), Audience::Owner),
        (Described::of::<EntityTeam>(), Audience::Everyone),
        (Described::of::<Chosen>(), Audience::Host),
        (Described::of::<HiddenFrom>(), Audience::Host),
        (Described::of::<Policy>(), Audience::Host),
        (Described::of::<PredictionRule>(), Audience::Host),
        (Described::of::<Pace>(), Audience::Everyone),
        (Described::of::<ShownTo>(), Audience::Host),
        (Described::of::<Sight>(), Audience::Host),
        (Described::of::<PredictedMark>(), Audience::Everyone),
    ]
    .map(|(described, audience)| (described, Sharing::new().audience(audience)))
}
