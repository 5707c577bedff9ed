//! What a device does with a frame: choose a ledger, settle who holds its slot, note the sender.

use core::cmp::Ordering;

use super::{Frame, Lobby, Standing};
use crate::player::Slots;
use crate::{Game, Phase};

/// Outweighs any number of players.
const STARTED: u8 = 16;

/// Decides between groups that meet: one that has started beats a lobby, then the larger wins.
#[inline(never)]
fn strength(phase: Phase, group: Slots) -> u8 {
    let mut strength = if phase == Phase::Lobby { 0 } else { STARTED };
    let mut rest = group.0;
    while rest != 0 {
        strength += rest & 1;
        rest >>= 1;
    }
    strength
}

impl<G: Game, const N: usize> Lobby<G, N> {
    /// Takes a frame whose identity and checksum were right.
    #[inline(never)]
    pub fn receive(&mut self, frame: &mut Frame<G, N>) {
        if matches!(self.standing, Standing::Off | Standing::Leaving) || !frame.is_valid() {
            return;
        }
        let from = frame.header.slot();
        let sender = Slots::only(from);
        let mut order = frame.ledger.compare(&self.ledger);
        let mut agrees = order == Ordering::Equal;

        if self.standing == Standing::Seeking && self.roster.present == Slots::NONE {
            // The cable may have been plugged in after the probes went out.
            self.probes_left = Self::PROBES;
        }
        if self.standing == Standing::Claiming && from == self.slot {
            // Of two devices that claim one slot, the one that hears the other moves on.
            self.standing = Standing::Seeking;
        }
        if self.standing == Standing::Confirmed && !self.knows_sender(frame) {
            order = self.meet_stranger(frame, order);
        }
        if !self.has_slot() {
            order = Ordering::Greater;
        }

        if order == Ordering::Less {
            // The sender has missed a frame.
            self.hurry();
        } else {
            self.time
                .follow(frame.header.clock(), order == Ordering::Greater);
        }
        if order == Ordering::Greater {
            agrees = self.adopt(frame);
        }

        let is_rival = self.has_slot() && from == self.slot;
        if is_rival || frame.ledger.holder(from) != self.ledger.holder(from) {
            return;
        }
        if frame.header.is_leaving() {
            self.roster.forget(sender);
        } else {
            self.roster.hear(from, &frame.profile);
        }
        if agrees {
            self.agreed.add(sender);
        }
        if self.has_slot() {
            self.settle();
        }
    }

    fn knows_sender(&self, frame: &Frame<G, N>) -> bool {
        let from = frame.header.slot();
        self.roster.present.has(from) && frame.ledger.holder(from) == self.ledger.holder(from)
    }

    /// The revisions of groups that were apart say nothing, so the stronger group's ledger wins.
    /// Its revision is raised if need be, for the sake of devices that missed this frame.
    fn meet_stranger(&mut self, frame: &mut Frame<G, N>, order: Ordering) -> Ordering {
        let theirs = strength(frame.ledger.phase(), frame.header.roster());
        let ours = strength(self.ledger.phase(), self.group());
        let is_twin =
            frame.header.slot() == self.slot && frame.ledger.holder(self.slot) == self.tag;
        if is_twin && theirs >= ours {
            // No ledger can tell two devices with one tag apart. The one that hears gives way.
            self.seek();
            return order;
        }
        // A newcomer's ledger is a copy of this group's, with its claim added.
        let is_newcomer = !frame.header.is_confirmed() && theirs & STARTED >= ours & STARTED;
        if order == Ordering::Greater && theirs < ours && !is_newcomer {
            self.ledger.supersede(frame.ledger.revision());
            self.agreed = Slots::NONE;
            return Ordering::Less;
        }
        if order == Ordering::Less && theirs > ours && frame.header.is_confirmed() {
            frame.ledger.supersede(self.ledger.revision());
            return Ordering::Greater;
        }
        order
    }

    /// Takes the frame's ledger, and says whether this device had nothing to add to it.
    fn adopt(&mut self, frame: &Frame<G, N>) -> bool {
        // A slot that has changed hands shows nobody until its new holder is heard.
        let mut slot = Slots(1);
        for ([old, _], [new, _]) in self.ledger.seats.iter().zip(&frame.ledger.seats) {
            if old != new {
                self.roster.present.remove(slot);
            }
            slot.0 <<= 1;
        }
        self.ledger = frame.ledger;
        if self.standing == Standing::Confirmed && self.ledger.holder(self.slot) != self.tag {
            self.seek();
        }
        if self.has_slot() {
            self.replay();
        }
        self.ledger.revision() == frame.ledger.revision()
    }
}
