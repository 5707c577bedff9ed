//! The one kind of frame, a heartbeat, which carries everything its sender knows.
//!
//! ```text
//! 1  flags     bits 0-2 slot, 3 leaving, 4 confirmed, 5-7 luck
//! 1  roster    a bit for each slot that the sender sees, its own included
//! 2  clock     tenths of a second, low byte first
//! 6  name      padded with zeros
//! S  state     Game::State
//! 1  revision  \
//! 1  phase      | the ledger
//! 2N seats      |
//! H  shared    /  Game::Shared
//! ```
//!
//! The link puts the game's identity before this and a checksum after it.

use super::ledger::Ledger;
use super::roster::Profile;
use crate::player::Slots;
use crate::{Field, Game, MatchClock, Name, Slot};

const SLOT: u8 = 0x07;
const LEAVING: u8 = 0x08;
const CONFIRMED: u8 = 0x10;
const LUCK: u8 = 0xE0;

/// The first four bytes.
#[derive(Clone, Copy)]
pub struct Header([u8; 4]);

impl Header {
    pub fn fill(&mut self, slot: Slot, roster: Slots, clock: MatchClock, luck: u8) {
        self.0[0] = slot.0 | luck & LUCK;
        self.0[1] = roster.0;
        self.0[2..].copy_from_slice(&clock.0.to_le_bytes());
    }

    /// A farewell is sent once, and whoever loses arbitration to it would miss it. With all the
    /// higher bits set as well, it is the farewell that loses, and is sent afterwards.
    pub fn set_leaving(&mut self) {
        self.0[0] |= LUCK | CONFIRMED | LEAVING;
    }

    pub fn set_confirmed(&mut self) {
        self.0[0] |= CONFIRMED;
    }

    pub fn slot(&self) -> Slot {
        Slot(self.0[0] & SLOT)
    }

    pub fn is_leaving(&self) -> bool {
        self.0[0] & LEAVING != 0
    }

    pub fn is_confirmed(&self) -> bool {
        self.0[0] & CONFIRMED != 0
    }

    pub fn roster(&self) -> Slots {
        Slots(self.0[1])
    }

    pub fn clock(&self) -> MatchClock {
        MatchClock(u16::from_le_bytes([self.0[2], self.0[3]]))
    }
}

pub struct Frame<G: Game, const N: usize> {
    pub header: Header,
    pub profile: Profile<G>,
    pub ledger: Ledger<G, N>,
}

impl<G: Game, const N: usize> Frame<G, N> {
    pub const LEN: usize = 4 + Name::LIMIT + G::State::SIZE + 2 + 2 * N + G::Shared::SIZE;

    pub const EMPTY: Self = Self {
        header: Header([0; 4]),
        profile: Profile::EMPTY,
        ledger: Ledger::EMPTY,
    };

    /// The byte at `index` in the layout above.
    #[inline(always)]
    pub fn byte(&mut self, mut index: u8) -> Option<&mut u8> {
        macro_rules! parts {
            ($($part:expr),+) => {$(
                let part: &mut [u8] = $part;
                if index < part.len() as u8 {
                    return part.get_mut(usize::from(index));
                }
                index -= part.len() as u8;
            )+};
        }
        parts!(
            &mut self.header.0,
            &mut self.profile.name.0,
            self.profile.state.as_mut(),
            &mut self.ledger.head,
            self.ledger.seats.as_flattened_mut()
        );
        self.ledger.shared.as_mut().get_mut(usize::from(index))
    }

    /// Whether a device of this game could have sent it.
    pub fn is_valid(&self) -> bool {
        let roster = self.header.roster();
        Slots::all::<N>().covers(roster)
            && roster.has(self.header.slot())
            && self.ledger.has_valid_phase()
    }
}
