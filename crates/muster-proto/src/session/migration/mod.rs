//! A change of host.
//!
//! A host names its [`heirs`]. One that leaves completes a copy first, in a [`hand_over`]. When one
//! is lost, its guests hold an [`election`]. After a partition there may be two hosts, a
//! [`split_brain`]: they find each other as [`potential_hosts`], and weigh their [`claims`].

mod claims;
mod election;
mod hand_over;
mod heirs;
mod potential_hosts;
mod split_brain;

pub(crate) use claims::Evidence;
pub(crate) use election::{Election, FOLLOW_AFTER, HEIR_SILENCE};
pub(crate) use hand_over::{HandOver, HeirProgress};
pub(crate) use heirs::{choose_heirs, heirs_of_the_absent};
pub(crate) use potential_hosts::PotentialHosts;
pub(crate) use split_brain::{SplitBrain, SplitBrainResolver};
