//! Every value that any host has held, and who was allowed to see it.

use std::collections::BTreeMap;
use std::time::Duration;

use muster::{Audience, EntityId, TickNumber};

use super::record::{Digest, Fact, Record, lineage};
use super::sight::{Duty, Identity};
use super::{Checked, Snapshot, require};
use crate::scenario::Violation;
use crate::scenario::recipe::Recipe;

/// Places a value in its fact's history.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Mark(u64);

/// One value of one fact, for as long as it lasted. The masks are of [`Identity::bit`].
struct Spell {
    mark: Mark,
    value: Digest,
    shown_to: u64,
    kept_from: u64,
    until: Duration,
    last_tick: TickNumber,
}

#[derive(Default)]
struct Life {
    spells: [Vec<Spell>; Fact::ALL.len()],
    /// Who has ever been free not to hold it.
    excused: u64,
    has_died: bool,
}

/// Two hosts may give one id to two entities, so the tag is part of the key.
type Key = (EntityId, Digest);

fn key(id: EntityId, record: &Record) -> Key {
    (id, record.fact(Fact::Tag))
}

#[derive(Default)]
pub struct Chronicle {
    lives: BTreeMap<Key, Life>,
    marks: u64,
}

impl Chronicle {
    /// Adds a host's world. `previous` is the last that the same host added.
    pub fn add(
        &mut self,
        world: &Snapshot,
        previous: Option<&Snapshot>,
        recipe: &Recipe,
        now: Duration,
    ) {
        let mut identities: Vec<_> = world.seats.iter().filter_map(|it| it.identity).collect();
        identities.dedup();
        let sight = |identity: Identity| (identity.bit(), world.sight(identity, recipe));
        let sights: Vec<_> = identities.into_iter().map(sight).collect();
        let mut duties = Vec::new();
        for (&id, record) in &world.records {
            let life = self.lives.entry(key(id, record)).or_default();
            duties.clear();
            duties.extend(sights.iter().map(|(bit, sight)| (*bit, sight.duty(id))));
            let mask = |is: fn(Duty) -> bool| {
                let chosen = duties.iter().filter(|(_, duty)| is(*duty));
                chosen.fold(0, |mask, (bit, _)| mask | bit)
            };
            let viewers = mask(|duty| duty != Duty::Forbidden);
            life.excused |= mask(|duty| duty != Duty::Required);
            // A child that moves to another parent may leave a view for a moment.
            life.excused |= record.parent.map_or(0, |_| u64::MAX);
            for (fact, spells) in Fact::ALL.into_iter().zip(&mut life.spells) {
                let (value, audience) = (record.fact(fact), recipe.audience(fact));
                if spells.last().is_none_or(|last| last.value != value) {
                    self.marks += 1;
                    spells.push(Spell {
                        mark: Mark(self.marks),
                        value,
                        shown_to: 0,
                        kept_from: 0,
                        until: now,
                        last_tick: world.tick,
                    });
                }
                let is_open = audience == Audience::Everyone;
                let (mut shown_to, mut kept_from) = (if is_open { viewers } else { 0 }, 0);
                for (bit, sight) in sights.iter().filter(|_| !is_open) {
                    match sight.is_among(audience, record) {
                        true => shown_to |= bit & viewers,
                        false => kept_from |= bit,
                    }
                }
                if let Some(spell) = spells.last_mut() {
                    (spell.until, spell.last_tick) = (now, world.tick);
                    spell.kept_from |= kept_from;
                }
                let oldest = world.tick - recipe.lag(fact);
                let current = spells.iter_mut().rev();
                for spell in current.take_while(|spell| spell.last_tick >= oldest) {
                    spell.shown_to |= shown_to;
                }
            }
        }
        for (&id, record) in previous.into_iter().flat_map(|it| &it.records) {
            if !world.records.contains_key(&id) {
                self.lives.entry(key(id, record)).or_default().has_died = true;
            }
        }
    }

    /// Allows for a host that is leaving. It runs no more rules, so its world cannot be read, but it
    /// still despawns or disowns what departing players had.
    pub fn add_farewell(&mut self, world: &Snapshot, now: Duration) {
        for (&id, record) in &world.records {
            if lineage(&world.records, id).all(|it| it.owner.is_none()) {
                continue;
            }
            let life = self.lives.entry(key(id, record)).or_default();
            (life.has_died, life.excused) = (true, u64::MAX);
            self.marks += 1;
            for spells in &mut life.spells {
                spells.push(Spell {
                    mark: Mark(self.marks),
                    value: None,
                    shown_to: 0,
                    kept_from: 0,
                    until: now,
                    last_tick: world.tick,
                });
            }
        }
    }

    /// Forgets what ended before `time`.
    pub fn forget(&mut self, time: Duration) {
        self.lives.retain(|_, life| {
            for spells in &mut life.spells {
                spells.retain(|spell| spell.until >= time);
            }
            life.spells.iter().any(|spells| !spells.is_empty())
        });
    }

    pub(super) fn knows(&self, id: EntityId, record: &Record) -> bool {
        self.lives.contains_key(&key(id, record))
    }

    fn life(&self, id: EntityId, record: &Record) -> Result<&Life, Violation> {
        require!(
            Order,
            self.knows(id, record),
            "holds an entity {id} that no host had"
        );
        Ok(&self.lives[&key(id, record)])
    }

    /// Finds the earliest time, from `since` on, at which a fact was as `viewer` holds it.
    pub(super) fn explain(
        &self,
        (id, record): (EntityId, &Record),
        fact: Fact,
        viewer: Identity,
        since: Mark,
    ) -> Result<Mark, Violation> {
        let (spells, held) = (
            &self.life(id, record)?.spells[fact as usize],
            record.fact(fact),
        );
        let fits = |spell: &Spell| match held {
            Some(_) => spell.value == held && spell.shown_to & viewer.bit() != 0,
            None => spell.value.is_none() || spell.kept_from & viewer.bit() != 0,
        };
        let (before, after) = spells.split_at(spells.partition_point(|it| it.mark < since));
        if let Some(spell) = after.iter().find(|spell| fits(spell)) {
            return Ok(spell.mark);
        }
        require!(
            Order,
            !before.iter().any(fits),
            "went back to an older {fact:?} of {id}"
        );
        require!(Order, held.is_some(), "holds {id} without its {fact:?}");
        let is_real = spells.iter().any(|spell| spell.value == held);
        require!(Order, is_real, "holds a {fact:?} of {id} that no host had");
        Err(super::Promise::Secrecy.broken(format!("holds {fact:?} of {id}, which it may not see")))
    }

    /// Checks that an entity went from a view for the reason given.
    pub(super) fn check_removal(
        &self,
        (id, record): (EntityId, &Record),
        viewer: Identity,
        is_despawn: bool,
    ) -> Checked {
        let life = self.life(id, record)?;
        require!(
            Order,
            !is_despawn || life.has_died,
            "saw {id} despawned, but it lives"
        );
        let could_leave = life.excused & viewer.bit() != 0;
        require!(
            Order,
            is_despawn || could_leave,
            "saw {id} leave a view that it was always in"
        );
        Ok(())
    }

    /// Checks that a new host's world holds only what an earlier host's did.
    pub fn check_inheritance(&self, world: &Snapshot) -> Checked {
        for (&id, record) in world.records.iter().filter(|(_, it)| it.tag.is_some()) {
            let life = self.life(id, record)?;
            for (fact, spells) in Fact::ALL.into_iter().zip(&life.spells) {
                let held = record.fact(fact);
                let is_disowned = fact == Fact::Owner && held.is_none();
                let is_real = is_disowned || spells.iter().any(|spell| spell.value == held);
                require!(
                    OneHost,
                    is_real,
                    "inherited a {fact:?} of {id} that no host had"
                );
            }
        }
        Ok(())
    }
}
