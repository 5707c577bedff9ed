//! What was first confirmed of each tick, which all who confirm it later must have too.

use std::collections::{BTreeMap, BTreeSet};

use muster::{TickNumber, View};

use super::game::{Chain, Run, Term, fingerprint};
use crate::sim::scenario::check::{Checked, require};

/// The most ticks from a view that shows a pause to that pause's beginning.
const PAUSE_NOTICE: u64 = 30;

#[derive(Default)]
pub struct Ledger {
    ticks: BTreeMap<(Term, TickNumber), Run>,
    /// The ticks after which the game paused. Edits then change the world, and it keeps its number.
    pauses: BTreeSet<(Term, TickNumber)>,
    terms: u32,
    /// How many confirmed ticks have been compared with an earlier member's.
    pub comparisons: u64,
}

impl Ledger {
    pub fn next_term(&mut self) -> Term {
        self.terms += 1;
        Term(self.terms)
    }

    pub fn confirm(&mut self, run: Run) -> Checked {
        let Some(first) = self.ticks.get(&(run.term, run.tick)) else {
            self.ticks.insert((run.term, run.tick), run);
            return Ok(());
        };
        self.comparisons += 1;
        require!(
            Lockstep,
            run == *first,
            "confirmed {run:?}, and another {first:?}"
        );
        Ok(())
    }

    /// Checks a confirmed world, which may have come in a snapshot.
    pub fn check_world(&mut self, view: View<'_>) -> Checked {
        let key = (view.value().unwrap_or_default(), view.tick());
        self.pauses.extend(view.is_paused().then_some(key));
        if let Some(first) = self.ticks.get(&key).filter(|_| !self.pauses.contains(&key)) {
            // A pause can be called off before it begins. Its ticks then pass while views show none.
            let since = (key.0, TickNumber(key.1.0.saturating_sub(PAUSE_NOTICE)));
            let may_be_edited = self.pauses.range(since..key).next().is_some();
            let is_same = may_be_edited || fingerprint(view) == first.world;
            require!(
                Lockstep,
                view.value() == Some(first.after) && is_same,
                "holds another world at tick {} than the rules made",
                view.tick()
            );
        }
        Ok(())
    }
}

/// One member's runs of the ticks that it has not confirmed.
#[derive(Default)]
pub struct Runs(BTreeMap<TickNumber, Run>);

impl Runs {
    pub fn add(&mut self, run: Run) {
        self.0.insert(run.tick, run);
    }

    /// Takes those that led to the `confirmed` world. A snapshot may have replaced the others.
    pub fn take_confirmed(&mut self, confirmed: View<'_>) -> impl Iterator<Item = Run> + use<> {
        let later = self.0.split_off(&(confirmed.tick() + 1));
        let mut chain = confirmed.value::<Chain>();
        let runs = std::mem::replace(&mut self.0, later).into_values().rev();
        runs.take_while(move |run| chain.replace(run.before) == Some(run.after))
    }
}
