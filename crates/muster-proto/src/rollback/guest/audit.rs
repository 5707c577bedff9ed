//! Compares a guest's checksums with the host's, and finds the cause when they differ.

use crate::base::ids::{PlayerId, TickNumber};
use crate::rollback::message::Onset;
use crate::rollback::packet::ShortChecksum;
use crate::rollback::queue::TickQueue;
use crate::rollback::rows::read_rows;
use crate::rollback::simulation::Simulation;
use crate::schema::protocol::Registry;
use crate::world::copy::SlotCopy;
use crate::world::desync::{Desync, Difference};

/// A tick in which a desync may have begun.
#[derive(Debug)]
struct Suspect {
    onset: Onset,
    tick: TickNumber,
    /// The number by which the game knows it.
    game_tick: TickNumber,
    /// This guest's world then, if it still had that.
    rows: Option<Vec<SlotCopy>>,
}

#[derive(Debug, Default)]
pub(super) struct Audit {
    pub of_host: TickQueue<ShortChecksum>,
    /// Whether any tick since the last snapshot has differed. Only the first is reported.
    has_failed: bool,
    suspects: Vec<Suspect>,
}

impl Audit {
    pub fn restart(&mut self) {
        self.has_failed = false;
    }

    /// Compares the ticks that both have confirmed, and gives the first that differs.
    pub fn compare(&mut self, simulation: &mut Simulation) -> Option<TickNumber> {
        let own = &mut simulation.checksums;
        let (first, end) = (
            own.first().max(self.of_host.first()),
            own.end().min(self.of_host.end()),
        );
        let differs = (first.0..end.0)
            .map(TickNumber)
            .find(|&it| own.get(it) != self.of_host.get(it));
        own.forget_before(end);
        self.of_host.forget_before(end);
        let tick = differs.filter(|_| !self.has_failed)?;
        let suspect = |onset: Onset| {
            let tick = onset.tick(tick);
            Suspect {
                onset,
                tick,
                game_tick: simulation.latest().game_tick(tick),
                rows: simulation.copy_at(tick),
            }
        };
        (self.has_failed, self.suspects) = (true, Onset::BOTH.map(suspect).into());
        Some(tick)
    }

    /// Takes the host's `evidence` of `tick`, and gives the desync if it began there.
    pub fn explain(
        &mut self,
        registry: &Registry,
        player: PlayerId,
        tick: TickNumber,
        evidence: &[u8],
    ) -> Option<(Onset, Desync)> {
        let suspect = self.suspects.iter().find(|it| it.tick == tick)?;
        let worlds = (read_rows(registry, evidence, None).ok()).zip(suspect.rows.as_ref());
        let cause =
            worlds.and_then(|(expected, found)| Difference::between(registry, [&expected, found]));
        let (onset, tick) = (suspect.onset, suspect.game_tick);
        if cause.is_none() && onset == Onset::TickBefore {
            return None;
        }
        self.suspects.clear();
        Some((
            onset,
            Desync {
                player,
                tick,
                cause,
            },
        ))
    }
}
