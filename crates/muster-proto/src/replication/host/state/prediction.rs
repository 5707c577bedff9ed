//! Tracks what one guest predicts besides its own entities, and what it has yet to hear of that.

use std::collections::BTreeMap;

use crate::base::ids::{Slot, TickNumber};
use crate::replication::host::context::SendContext;
use crate::replication::interest::{PredictedSet, RelevancyDelta, RelevancySet, Switch};

#[derive(Debug, Default)]
pub(super) struct PredictionState {
    set: PredictedSet,
    /// Entities that the guest has been told to stop predicting, and when. Until it hears that, it
    /// takes each complete tick to hold their newest rows.
    released: BTreeMap<Slot, TickNumber>,
    /// For lag compensation.
    switches: Vec<(Switch, TickNumber)>,
}

impl PredictionState {
    pub fn set(&self) -> &PredictedSet {
        &self.set
    }

    /// Updates the set, and calls `recreate` for each entity that the guest must be sent anew.
    ///
    /// A published row may be older than the exact ones that a predictor has been sent. So an
    /// entity with a `max_rate` is first added to `stale`, and leaves at the next send.
    pub fn update(
        &mut self,
        cx: &SendContext<'_>,
        (relevancy, delta): (&mut RelevancySet, &RelevancyDelta),
        predicts: bool,
        stale: &mut Vec<Slot>,
        mut recreate: impl FnMut(Slot),
    ) {
        let disowned = delta.disowned.iter();
        (self.released).extend(disowned.map(|id| (id.slot, cx.restructured_at(id.slot))));
        let may_leave = |slot| {
            let is_current = !cx.flags.throttled.contains(slot) || cx.refreshed.contains(slot);
            stale.extend((!is_current).then_some(slot));
            is_current
        };
        let switch = |switch: Switch| {
            if switch.is_held {
                recreate(switch.id.slot);
                (self.released).extend((!switch.is_predicted).then_some((switch.id.slot, cx.tick)));
            }
            self.switches.push((switch, cx.tick));
        };
        (self.set).update(
            &cx.interest(),
            (relevancy, delta),
            predicts,
            may_leave,
            switch,
        );
    }

    /// The released entities for which `is_unheard` holds. It forgets the others.
    pub fn released(
        &mut self,
        is_unheard: impl Fn(Slot, TickNumber) -> bool,
    ) -> impl Iterator<Item = (Slot, TickNumber)> {
        self.released.retain(|&slot, tick| is_unheard(slot, *tick));
        self.released.iter().map(|(&slot, &tick)| (slot, tick))
    }

    pub fn take_switches(&mut self) -> Vec<(Switch, TickNumber)> {
        std::mem::take(&mut self.switches)
    }
}
