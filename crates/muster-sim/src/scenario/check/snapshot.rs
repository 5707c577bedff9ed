//! A host's whole world at one moment, and what may happen to it between two ticks.

use muster::{Host, TickNumber};

use super::record::{Fact, Record, Records, check_structure, lineage};
use super::sight::{Identity, Seat, Sight, seats};
use super::{Checked, Promise, require};
use crate::scenario::director::Viewpoints;
use crate::scenario::game::Pad;
use crate::scenario::recipe::Recipe;

#[derive(Clone)]
pub struct Snapshot {
    pub(super) tick: TickNumber,
    pub(super) records: Records,
    pub(super) seats: Vec<Seat>,
    viewpoints: Viewpoints,
}

impl Snapshot {
    pub fn take(host: &Host<'_>, viewpoints: &Viewpoints) -> Self {
        Self {
            tick: host.tick(),
            records: Record::read_all(&host.view()),
            seats: seats(host.roster()).collect(),
            viewpoints: viewpoints.clone(),
        }
    }

    pub fn tick(&self) -> TickNumber {
        self.tick
    }

    pub fn has_same_seats(&self, host: &Host<'_>) -> bool {
        seats(host.roster()).eq(self.seats.iter().copied())
    }

    pub(super) fn sight<'a>(&'a self, identity: Identity, recipe: &'a Recipe) -> Sight<'a> {
        Sight::new(
            identity,
            recipe,
            &self.records,
            &self.seats,
            &self.viewpoints,
        )
    }

    fn is_owned_by_leaver(&self, record: &Record) -> bool {
        let is_seated = |owner| self.seats.iter().any(|seat| seat.player == owner);
        record.owner.is_some_and(|owner| !is_seated(owner))
    }

    /// Checks the world in itself.
    pub fn check(&self) -> Checked {
        for (id, record) in &self.records {
            let is_orphan = self.is_owned_by_leaver(record);
            require!(Departure, !is_orphan, "hosts {id}, whose owner has left");
        }
        check_structure(&self.records, "the host's world")
    }

    /// Checks that nothing but players' departures has changed the world since `earlier`.
    pub fn check_follows(&self, earlier: &Self, promise: Promise) -> Checked {
        let broken = |detail| Err(promise.broken(detail));
        if let Some(id) = (self.records.keys()).find(|id| !earlier.records.contains_key(id)) {
            return broken(format!("hosts {id}, which no rule spawned"));
        }
        for (&id, old) in &earlier.records {
            let new = self.records.get(&id);
            let is_bereft = |record| self.is_owned_by_leaver(record);
            if !lineage(&earlier.records, id).any(is_bereft) {
                match new.map(|new| new.differences(old).next()) {
                    None => return broken(format!("lost {id}, which no rule despawned")),
                    Some(Some(fact)) => {
                        return broken(format!("changed {fact:?} of {id} unbidden"));
                    }
                    Some(None) => {}
                }
            } else if old.parent.is_none() {
                let stays = old.papers.stays;
                let is_right = new.is_some() == stays
                    && new.is_none_or(|new| new.differences(old).eq([Fact::Owner]));
                require!(
                    Departure,
                    is_right,
                    "mishandled a leaver's {id} (stays: {stays})"
                );
            }
        }
        Ok(())
    }

    /// Checks that the host keeps no input of those who have left since this snapshot.
    pub fn check_leavers_input(&self, host: &Host<'_>) -> Checked {
        for &Seat { player, .. } in &self.seats {
            let is_live = host.has_input(player) || host.input::<Pad>(player).push != [0; 2];
            let is_seated = host.roster().get(player).is_some();
            require!(
                Departure,
                is_seated || !is_live,
                "has input of player {player}, who left"
            );
        }
        Ok(())
    }
}
