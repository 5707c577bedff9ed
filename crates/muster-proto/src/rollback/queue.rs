//! One value for each of a run of ticks.

use std::collections::VecDeque;

use crate::base::ids::TickNumber;

#[derive(Clone, Debug)]
pub(crate) struct TickQueue<T> {
    first: TickNumber,
    items: VecDeque<T>,
}

impl<T> Default for TickQueue<T> {
    fn default() -> Self {
        Self::starting_at(TickNumber(0))
    }
}

impl<T> TickQueue<T> {
    pub fn starting_at(first: TickNumber) -> Self {
        let items = VecDeque::new();
        Self { first, items }
    }

    pub fn first(&self) -> TickNumber {
        self.first
    }

    /// The tick after the last.
    pub fn end(&self) -> TickNumber {
        self.first + self.items.len() as u64
    }

    pub fn len(&self) -> usize {
        self.items.len()
    }

    pub fn get(&self, tick: TickNumber) -> Option<&T> {
        (self.items).get(tick.0.checked_sub(self.first.0)?.try_into().ok()?)
    }

    pub fn last(&self) -> Option<&T> {
        self.items.back()
    }

    pub fn push(&mut self, item: T) {
        self.items.push_back(item);
    }

    /// Adds the value of `tick`. Unless that is the next, all earlier ones are forgotten.
    pub fn push_at(&mut self, tick: TickNumber, item: T) {
        if tick != self.end() {
            self.items.clear();
            self.first = tick;
        }
        self.push(item);
    }

    /// The last value always stays.
    pub fn forget_before(&mut self, tick: TickNumber) {
        let count = (tick.since(self.first)).min(self.len().saturating_sub(1) as u64);
        self.items.drain(..count as usize);
        self.first = self.first + count;
    }
}
