//! The state that the whole group holds a copy of, and which of two copies is the newer.

use core::cmp::Ordering;

use crate::{Bytes, Field, Game, Phase, Slot, Wire};

/// Marks one device's tenure of a slot, so that a successor is not mistaken for it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Tag(pub u8);

/// Every copy has a place in one order, and each device keeps the newest that it has heard.
pub struct Ledger<G: Game, const N: usize> {
    /// The revision, which wraps, and the phase.
    pub head: [u8; 2],
    /// For each slot, its holder's tag and how many of its changes are included.
    pub seats: [[u8; 2]; N],
    pub shared: <G::Shared as Wire>::Bytes,
}

impl<G: Game, const N: usize> Clone for Ledger<G, N> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<G: Game, const N: usize> Copy for Ledger<G, N> {}

impl<G: Game, const N: usize> Ledger<G, N> {
    pub const EMPTY: Self = Self {
        head: [0; 2],
        seats: [[0; 2]; N],
        shared: Bytes::ZERO,
    };

    pub fn revision(&self) -> u8 {
        self.head[0]
    }

    /// Makes this copy newer than any at `revision`.
    ///
    /// A change adds two and a claim adds one, so that a newcomer who claims its slot on a stale
    /// copy cannot displace a change that the group has already agreed on.
    pub fn supersede(&mut self, revision: u8) {
        self.head[0] = revision.wrapping_add(2);
    }

    pub fn claim(&mut self, slot: Slot, tag: Tag) {
        self.head[0] = self.revision().wrapping_add(1);
        if let Some([holder, _]) = self.seats.get_mut(slot.index()) {
            *holder = tag.0;
        }
    }

    /// Records that one more change from `slot` is included.
    #[inline(never)]
    pub fn count_change(&mut self, slot: Slot) {
        self.supersede(self.revision());
        if let Some([_, changes]) = self.seats.get_mut(slot.index()) {
            *changes = changes.wrapping_add(1);
        }
    }

    #[inline(never)]
    pub fn holder(&self, slot: Slot) -> Tag {
        Tag(self
            .seats
            .get(slot.index())
            .map_or(0, |[holder, _]| *holder))
    }

    pub fn changes(&self, slot: Slot) -> u8 {
        self.seats
            .get(slot.index())
            .map_or(0, |[_, changes]| *changes)
    }

    pub fn has_valid_phase(&self) -> bool {
        self.head[1] <= Phase::Rankings as u8
    }

    pub fn phase(&self) -> Phase {
        match self.head[1] {
            0 => Phase::Lobby,
            1 => Phase::Playing,
            _ => Phase::Rankings,
        }
    }

    /// Each phase leads to the next, and the rankings to either of the others.
    #[inline(never)]
    pub fn may_enter(&self, next: Phase) -> bool {
        let (now, next) = (self.head[1], next as u8);
        next == now.wrapping_add(1) || (now == Phase::Rankings as u8 && next != now)
    }

    pub fn set_phase(&mut self, phase: Phase) {
        self.head[1] = phase as u8;
    }

    pub fn shared(&self) -> G::Shared {
        Field::read(self.shared.as_ref())
    }

    /// Orders by revision, and copies that forked from one revision by their bytes.
    #[inline(never)]
    pub fn compare(&self, other: &Self) -> Ordering {
        match self.revision().wrapping_sub(other.revision()) {
            1..=127 => Ordering::Greater,
            129.. => Ordering::Less,
            0 | 128 => compare_bytes(&self.head, &other.head)
                .then_with(|| compare_bytes(self.seats.as_flattened(), other.seats.as_flattened()))
                .then_with(|| compare_bytes(self.shared.as_ref(), other.shared.as_ref())),
        }
    }
}

/// Slices of equal length, in less code than `Ord` takes.
#[inline(never)]
fn compare_bytes(ours: &[u8], theirs: &[u8]) -> Ordering {
    for (ours, theirs) in ours.iter().zip(theirs) {
        if ours != theirs {
            return if ours < theirs {
                Ordering::Less
            } else {
                Ordering::Greater
            };
        }
    }
    Ordering::Equal
}
