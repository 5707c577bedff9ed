//! A copy of the session, taken once a frame so that the game need not hold up the bus.

use muster_bus::{Bus, Name, Phase, Player, Slot, Status};

use crate::Link;
use crate::rules::{Arena, PLAYERS, Pose};

pub struct View {
    pub status: Status,
    pub phase: Phase,
    /// Tenths of a second in this phase.
    pub clock: u16,
    pub arena: Arena,
    pub players: [Option<Player<Pose>>; PLAYERS],
}

impl View {
    pub const EMPTY: Self = Self {
        status: Status::Off,
        phase: Phase::Lobby,
        clock: 0,
        arena: Arena::NEW,
        players: [None; PLAYERS],
    };

    pub fn refresh(&mut self, link: &Link<impl Bus>) {
        self.status = link.status();
        self.phase = link.phase();
        self.clock = link.clock().tenths();
        self.arena = link.shared();
        for (index, player) in self.players.iter_mut().enumerate() {
            *player = Slot::new(index).and_then(|slot| link.player(slot));
        }
    }

    pub fn me(&self) -> Option<Slot> {
        match self.status {
            Status::Joined(slot) => Some(slot),
            _ => None,
        }
    }

    pub fn present(&self) -> impl Iterator<Item = &Player<Pose>> {
        self.players.iter().flatten()
    }

    /// Whether this is another player, who is in the maze.
    pub fn is_opponent(&self, player: &Player<Pose>) -> bool {
        Some(player.slot) != self.me() && player.state.is(Pose::PLACED)
    }

    pub fn is_alive(&self, slot: Slot) -> bool {
        self.arena.record(slot).health() > 0
    }

    pub fn name(&self, index: usize) -> Name {
        self.players[index % PLAYERS]
            .map(|player| player.name)
            .unwrap_or_default()
    }

    /// More frags are better, and then fewer deaths.
    fn merit(&self, slot: Slot) -> u16 {
        let record = self.arena.record(slot);
        u16::from_be_bytes([record.frags, !record.deaths])
    }

    /// How many of those present have done better than `slot`.
    #[inline(never)]
    pub fn rank(&self, slot: Slot) -> u8 {
        self.present()
            .filter(|other| self.merit(other.slot) > self.merit(slot))
            .count() as u8
    }
}
