//! What a guest knows of its predicted entities, besides their rows in the overlay.

use std::collections::{BTreeMap, BTreeSet};

use crate::base::ids::{EntityId, TickNumber};

/// Counts the runs of a guest's rules, first ones and replays alike.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Run(pub u64);

#[derive(Debug, Default)]
pub(crate) struct PredictedEntities {
    /// The entities that have come with the host's mark, which says to predict them. Some may have
    /// lost it since.
    pub marked: BTreeSet<EntityId>,
    /// Those that a partial replay leaves as they are. The rules read them, and cannot write them.
    pub frozen: BTreeSet<EntityId>,
    /// Those that were removed while they were predicted. A view that lags must not show them again.
    pub vanished: BTreeSet<EntityId>,
    /// Those that left the set before a view that lags had reached their first rows, with the ticks
    /// of those. It must go on showing them.
    pub early: BTreeMap<EntityId, TickNumber>,
    /// No rollback goes back beyond this tick.
    pub checked: TickNumber,
    pub run: Run,
}
