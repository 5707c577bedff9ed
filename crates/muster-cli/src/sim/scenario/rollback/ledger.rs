//! What was first confirmed of each tick, which all who confirm it later must have too.

use std::collections::BTreeMap;

use muster::{TickNumber, View};

use super::game::{Chain, Edition, Run, Term, fingerprint};
use crate::sim::scenario::check::{Checked, require};

#[derive(Default)]
pub struct Ledger {
    ticks: BTreeMap<(Term, TickNumber), Run>,
    /// The fingerprint of each world.
    worlds: BTreeMap<(Term, TickNumber, Edition), u64>,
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
        self.agree((run.term, run.tick, run.edition), run.world)?;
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
        let (term, tick) = (view.value().unwrap_or_default(), view.tick());
        let Some(first) = self.ticks.get(&(term, tick)) else {
            return Ok(());
        };
        require!(
            Lockstep,
            view.value() == Some(first.after),
            "holds another history at tick {tick} than the rules made"
        );
        self.agree(
            (term, tick, view.value().unwrap_or_default()),
            fingerprint(view),
        )
    }

    fn agree(&mut self, key: (Term, TickNumber, Edition), world: u64) -> Checked {
        require!(
            Lockstep,
            *self.worlds.entry(key).or_insert(world) == world,
            "holds another world than was confirmed for {key:?}"
        );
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
