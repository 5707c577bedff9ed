//! Interest management: decides which entities each viewer should hold.
//!
//! A *viewer* is the players of one machine, or an heir or dedicated server, which sees all.

mod fog;
mod grid;
mod predicted;
mod relevancy;
mod spatial_index;
mod viewpoints;

pub(super) use fog::FogOfWar;
pub(super) use predicted::{PredictedSet, Switch};
pub(super) use relevancy::{InterestContext, RelevancyDelta, RelevancySet};
pub(super) use spatial_index::{SpatialIndex, ViewerId};
