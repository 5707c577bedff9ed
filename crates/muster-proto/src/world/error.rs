//! Why the world refused a change. A refused change leaves the world as it was.

use std::ops::{Range, RangeInclusive};

use super::MAX_DEPTH;
use crate::base::ids::{EntityId, PlayerId};
use crate::schema::CodecError;
use crate::schema::protocol::MAX_EFFECT_BYTES;

/// The speeds that a game may run at.
pub(super) const SPEEDS: RangeInclusive<f32> = 0.1..=4.0;

/// The world refused a change, and is as it was.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum WorldError {
    /// The entity does not exist.
    #[error("entity {0} does not exist; check with `contains` if it may have been despawned")]
    NoEntity(EntityId),
    /// The entity does not have the component.
    #[error("entity {0} has no `{1}`; add it with `set`")]
    NoComponent(EntityId, &'static str),
    /// The player is not in the session.
    #[error("player {0} is not in the session")]
    NoPlayer(PlayerId),
    /// The world is full.
    #[error("the world holds its limit of {0} entities; despawn some or raise `max_entities`")]
    TooManyEntities(usize),
    /// Entities have too many different sets of components, counting their recent history.
    #[error(
        "entities have over {0} different sets of components at once; put states in an enum, not in marker components"
    )]
    TooManyComponentSets(usize),
    /// A component is too large.
    #[error("`{0}` takes {1} bytes, over the limit of 16 MiB for one component; split it")]
    ComponentTooLarge(&'static str, usize),
    /// What was to be spliced is not a list that can be edited in place.
    #[error(
        "that is not a list among the fields of `{0}`, or of the structs in it; change it with `modify`"
    )]
    NoList(&'static str),
    /// The range that was to be spliced does not lie within the list.
    #[error("items {range:?} are not within a list of {len} in `{component}`")]
    #[non_exhaustive]
    OutOfRange {
        /// The component's type.
        component: &'static str,
        /// The items.
        range: Range<usize>,
        /// How many the list has.
        len: usize,
    },
    /// The entity would be its own ancestor.
    #[error("entity {0} cannot be placed under itself or its own descendant")]
    ParentCycle(EntityId),
    /// The chain of parents would be too long.
    #[error(
        "entities nest at most {MAX_DEPTH} parents deep; flatten the hierarchy, or link them with an `EntityId` field"
    )]
    TooDeep,
    /// Another entity has the key.
    #[error("key {0} already belongs to entity {1}; each key names one entity")]
    KeyTaken(u64, EntityId),
    /// An entity cannot be predicted in that way.
    #[error("entity {0} {1}")]
    Unpredictable(EntityId, &'static str),
    /// The fog of war needs to know where entities are.
    #[error("sight needs entities to have a place; give them one with `Protocol::interest`")]
    NoPlaces,
    /// A rollback game can hide nothing.
    #[error(
        "entity {0} cannot be hidden, because with rollback every machine holds the whole world"
    )]
    CannotHide(EntityId),
    /// An effect is too large.
    #[error(
        "`{0}` takes {1} bytes, over the limit of {MAX_EFFECT_BYTES} for one effect; send it as a message"
    )]
    EffectTooLarge(&'static str, usize),
    /// The speed is out of range, or not a number.
    #[error("the game's speed must be from {} to {}", SPEEDS.start(), SPEEDS.end())]
    Speed,
    /// A value cannot be stored.
    #[error(transparent)]
    Codec(#[from] CodecError),
}
