//! All that a member knows of the ticks that it has yet to confirm, and its guesses at the rest.

use std::collections::BTreeMap;

use super::input::TickInput;
use super::lineup::{Lineup, QueueId};
use super::message::Edits;
use super::queue::TickQueue;
use super::stream::Codec;
use crate::base::ids::{PlayerId, TickNumber};
use crate::schema::protocol::InputType;

pub(super) type InputQueue = TickQueue<TickInput>;

#[derive(Debug, Default)]
pub(crate) struct Timeline {
    /// The input that the host has decided. It never changes.
    pub queues: BTreeMap<QueueId, InputQueue>,
    /// On a guest, what its own players have given. The host will most likely decide on the same.
    pub proposed: BTreeMap<PlayerId, InputQueue>,
    pub edits: BTreeMap<TickNumber, Edits>,
    /// No tick up to this one has any edits but those that are here.
    pub closed: TickNumber,
}

impl Timeline {
    pub fn decided(&self, queue: QueueId, tick: TickNumber) -> Option<&TickInput> {
        self.queues.get(&queue)?.get(tick)
    }

    /// Whether all is known of `tick`, which follows a tick with this `lineup`.
    pub fn is_final(&self, tick: TickNumber, lineup: &Lineup) -> bool {
        let lineup = (self.edits.get(&tick).and_then(|it| it.lineup.as_deref())).unwrap_or(lineup);
        tick <= self.closed && (lineup.queues.iter()).all(|it| self.decided(it.1, tick).is_some())
    }

    /// A player's input, or the best guess at it.
    pub fn input(
        &self,
        input: &InputType,
        (player, queue): (PlayerId, QueueId),
        tick: TickNumber,
    ) -> TickInput {
        let proposed = || self.proposed.get(&player)?.get(tick);
        if let Some(known) = self.decided(queue, tick).or_else(proposed) {
            return known.clone();
        }
        let queue = self.queues.get(&queue).filter(|it| it.end() <= tick);
        let guess =
            queue.and_then(|it| Some(it.last()?.extrapolated(input, tick.since(it.end()) + 1)));
        guess.unwrap_or_else(|| input.neutral())
    }

    /// The last tick for which it has the input of all players of other machines, if there are any.
    pub fn known(
        &self,
        lineup: &Lineup,
        is_local: impl Fn(PlayerId) -> bool,
    ) -> Option<TickNumber> {
        let others = lineup.queues.iter().filter(|it| !is_local(it.0));
        let ends = others.map(|it| {
            self.queues
                .get(&it.1)
                .map(InputQueue::end)
                .unwrap_or_default()
        });
        ends.min().map(|end| self.closed.max(end - 1))
    }

    /// Forgets the edits that are `confirmed`, and the input from before `oldest`.
    pub fn forget(&mut self, confirmed: TickNumber, oldest: TickNumber) {
        while self
            .edits
            .first_key_value()
            .is_some_and(|it| *it.0 <= confirmed)
        {
            self.edits.pop_first();
        }
        self.queues
            .values_mut()
            .for_each(|it| it.forget_before(oldest));
    }
}
