//! Who gets a component, how often, and who predicts the entities that have it.

use std::ops::{BitAnd, BitOr, BitOrAssign};

use crate::schema::Replicate;

/// The players who get a component, among those who see its entity.
#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Audience {
    /// All of them.
    #[default]
    Everyone,
    /// The entity's owner.
    Owner,
    /// The entity's team, which is its owner's unless the host set another.
    Team,
    /// The players that the host chose for that entity.
    Chosen,
    /// No player: only the host's rules read it.
    Host,
}

/// The guests who predict an entity, among those who see it. Its owner always does.
#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Prediction {
    /// No others.
    #[default]
    Owner,
    /// All of them.
    Everyone,
    /// Those whose players look out from within this distance, as the protocol's
    /// [`Interest`](crate::Interest) measures it. They stop when it is a fifth further away.
    Within(f32),
}

impl Prediction {
    /// How far from the entity a guest that does not own it may be. `None` if there is no such
    /// guest.
    pub(crate) fn reach(self) -> Option<f32> {
        match self {
            Self::Owner => None,
            Self::Everyone => Some(f32::INFINITY),
            Self::Within(distance) => Some(distance),
        }
    }

    /// What is wrong with it, in a protocol that has an interest or has none.
    pub(crate) fn problem(self, has_interest: bool) -> Option<&'static str> {
        match self {
            Self::Within(distance) if distance.is_nan() || distance <= 0.0 => {
                Some("is predicted within a distance, which must be above zero")
            }
            Self::Within(_) if !has_interest => Some(
                "is predicted within a distance, so give entities a place with `Protocol::interest`",
            ),
            _ => None,
        }
    }
}

/// How a component is shared.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[must_use]
pub struct Sharing {
    pub(crate) audience: Audience,
    pub(crate) max_rate: Option<f32>,
    pub(crate) prediction: Prediction,
}

impl Sharing {
    /// With everyone, whenever it changes.
    pub fn new() -> Self {
        Self::default()
    }

    /// Only with `audience`. Nobody else is sent it.
    pub fn audience(mut self, audience: Audience) -> Self {
        self.audience = audience;
        self
    }

    /// At most so many changes a second; the newest value always arrives in the end. Guests who
    /// predict the entity still get every change.
    pub fn max_rate(mut self, per_second: f32) -> Self {
        self.max_rate = Some(per_second);
        self
    }

    /// Every guest predicts the entities that have this component, as it does its own.
    pub fn predicted(mut self) -> Self {
        self.prediction = Prediction::Everyone;
        self
    }

    /// Guests predict the entities that have this component while those are
    /// [within](Prediction::Within) `distance`.
    pub fn predicted_within(mut self, distance: f32) -> Self {
        self.prediction = Prediction::Within(distance);
        self
    }
}

/// A set of audiences: those that one viewer belongs to for one entity, or those that a change
/// concerns.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct AudienceMask(u8);

impl AudienceMask {
    pub const NONE: Self = Self(0);
    pub const EVERYONE: Self = Self::of(Audience::Everyone);
    pub const OWNER: Self = Self::of(Audience::Owner);
    pub const TEAM: Self = Self::of(Audience::Team);
    pub const CHOSEN: Self = Self::of(Audience::Chosen);
    pub const HOST: Self = Self::of(Audience::Host);
    pub const ALL: Self = Self(0b11111);
    /// Guests who predict an entity that they do not own. No component is for them alone.
    pub const PREDICTORS: Self = Self(0b100000);
    /// Those who are sent an entity's exact rows, with no curves and no `max_rate`.
    pub const EXACT: Self = Self(Self::OWNER.0 | Self::PREDICTORS.0);
    /// The width of [`bits`](Self::bits).
    pub const BITS: u32 = 6;

    pub const fn of(audience: Audience) -> Self {
        Self(1 << audience as u8)
    }

    /// One bit for each audience.
    pub fn bits(self) -> u8 {
        self.0
    }

    #[inline]
    pub fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    /// `self` without the audiences of `other`.
    #[inline]
    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    /// `self` if `condition` holds, and otherwise no audience.
    #[inline]
    pub fn when(self, condition: bool) -> Self {
        if condition { self } else { Self::NONE }
    }
}

impl BitAnd for AudienceMask {
    type Output = Self;

    #[inline]
    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl BitOr for AudienceMask {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for AudienceMask {
    #[inline]
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}
