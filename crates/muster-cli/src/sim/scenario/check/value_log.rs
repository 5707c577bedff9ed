//! Every value that any host has held, and who was allowed to see it.

use std::collections::HashMap;
use std::hash::BuildHasherDefault;
use std::rc::Rc;
use std::time::Duration;

use muster::{Audience, EntityId, TickNumber, View};

use super::record::{Digest, Fact, FastHasher, Record, ancestry};
use super::relevancy::{EntityRelevancy, Expectation, Identity, Relevancy};
use super::{Checked, Snapshot, require};
use crate::sim::scenario::Violation;
use crate::sim::scenario::game::{Plot, Tag};
use crate::sim::scenario::recipe::Recipe;

/// In ticks.
const REFRESH_INTERVAL: u64 = 128;

/// Orders the spans of one fact's history.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct SpanId(u64);

/// One value of one fact, for as long as it lasted. The masks are of [`Identity::bit`].
struct ValueSpan {
    span_id: SpanId,
    value: Digest,
    shown_to: u64,
    kept_from: u64,
    until: Duration,
    last_tick: TickNumber,
}

#[derive(Default)]
struct EntityLog {
    spans: [Vec<ValueSpan>; Fact::ALL.len()],
    ever_shown_to: [u64; Fact::ALL.len()],
    /// The viewers that could see it in the middle of some tick, when an effect was raised.
    witnesses: u64,
    /// The viewers that have, at some time, not been required to hold it.
    excused: u64,
    has_died: bool,
    born: Option<TickNumber>,
    /// In ticks, once it has died.
    lifetime: Option<u64>,
}

/// Two hosts may give one id to two entities, so the tag is part of the key.
type Key = (EntityId, Digest);

fn key(id: EntityId, record: &Record) -> Key {
    (id, record.fact(Fact::Tag))
}

#[derive(Default)]
pub struct ValueLog {
    entities: HashMap<Key, EntityLog, BuildHasherDefault<FastHasher>>,
    span_ids: u64,
}

impl ValueLog {
    /// Adds a host's world. `previous` is the last that the same host added.
    ///
    /// What has not changed since then is skipped, except at intervals, so that
    /// [`forget`](Self::forget) knows that it is still current.
    pub fn add(
        &mut self,
        world: &Snapshot,
        previous: Option<&Snapshot>,
        recipe: &Recipe,
        now: Duration,
    ) {
        let is_due = world.tick.0.is_multiple_of(REFRESH_INTERVAL);
        let unchanged = previous.filter(|it| !is_due && world.has_same_viewers(it, recipe));
        if unchanged.is_some_and(|it| Rc::ptr_eq(&it.records, &world.records)) {
            return;
        }
        let mut identities: Vec<_> = world.seats.iter().filter_map(|it| it.identity).collect();
        identities.sort_unstable();
        identities.dedup();
        let relevancy =
            |identity: Identity| (identity.bit(), Relevancy::new(identity, recipe, world));
        let relevancies: Vec<_> = identities.into_iter().map(relevancy).collect();
        let mut per_viewer = Vec::new();
        for (&id, record) in world.records.iter() {
            let is_as_before = |earlier: &Snapshot| {
                let (new, old) = (ancestry(&world.records, id), ancestry(&earlier.records, id));
                new.map(std::ptr::from_ref).eq(old.map(std::ptr::from_ref))
            };
            if !unchanged.is_some_and(is_as_before) {
                per_viewer.clear();
                per_viewer.extend(
                    relevancies
                        .iter()
                        .map(|(bit, it)| (*bit, it.judge(id, record))),
                );
                self.add_entity((id, record), &per_viewer, recipe, (world.tick, now));
            }
        }
        for (&id, record) in previous.into_iter().flat_map(|it| it.records.iter()) {
            if !world.records.contains_key(&id) {
                let entity = self.entities.entry(key(id, record)).or_default();
                entity.has_died = true;
                entity.lifetime = entity.born.map(|born| world.tick.since(born));
            }
        }
    }

    /// Notes who may see each entity of a world that is in the middle of a tick.
    pub fn add_witnesses(&mut self, world: &Snapshot, recipe: &Recipe) {
        for (_, identity) in world.players() {
            let relevancy = Relevancy::new(identity, recipe, world);
            for (&id, record) in world.records.iter() {
                if let Some(entity) = self.entities.get_mut(&key(id, record))
                    && relevancy.judge(id, record).entity() != Expectation::Forbidden
                {
                    entity.witnesses |= identity.bit();
                }
            }
        }
    }

    fn add_entity(
        &mut self,
        (id, record): (EntityId, &Record),
        per_viewer: &[(u64, EntityRelevancy<'_>)],
        recipe: &Recipe,
        (tick, now): (TickNumber, Duration),
    ) {
        let entity = self.entities.entry(key(id, record)).or_default();
        entity.born.get_or_insert(tick);
        let mut viewers = 0;
        for (bit, of_entity) in per_viewer {
            viewers |= bit * u64::from(of_entity.entity() != Expectation::Forbidden);
            entity.excused |= bit * u64::from(of_entity.entity() != Expectation::Required);
        }
        // A child that moves to another parent may leave a view for a moment.
        entity.excused |= record.parent.map_or(0, |_| u64::MAX);
        for (fact, spans) in Fact::ALL.into_iter().zip(&mut entity.spans) {
            let value = record.fact(fact);
            let (mut shown_to, mut kept_from) = (viewers, 0);
            if value.is_some() && recipe.audience(fact) != Audience::Everyone {
                for (bit, of_entity) in per_viewer {
                    let expected = of_entity.fact(fact);
                    shown_to &= !(bit * u64::from(expected == Expectation::Forbidden));
                    kept_from |= bit * u64::from(expected != Expectation::Required);
                }
            }
            if let Some(last) = spans.last_mut() {
                (last.until, last.last_tick) = (now, tick - u64::from(last.value != value));
            }
            if spans.last().is_none_or(|last| last.value != value) {
                self.span_ids += 1;
                spans.push(ValueSpan {
                    span_id: SpanId(self.span_ids),
                    value,
                    shown_to: 0,
                    kept_from: 0,
                    until: now,
                    last_tick: tick,
                });
            }
            if let Some(span) = spans.last_mut() {
                span.kept_from |= kept_from;
            }
            let oldest = tick - recipe.lag(fact);
            let current = spans.iter_mut().rev();
            for span in current.take_while(|span| span.last_tick >= oldest) {
                span.shown_to |= shown_to;
                entity.ever_shown_to[fact as usize] |= span.value.map_or(0, |_| shown_to);
            }
        }
    }

    /// Checks that `view` has no entity and no component that `viewer` was never allowed. It is
    /// quick enough for every frame.
    pub(super) fn check_secrecy(&self, view: &View<'_>, viewer: Identity, verb: &str) -> Checked {
        let has_plot = view.value::<Plot>().is_some();
        require!(
            Secrecy,
            !has_plot,
            "{verb} the Plot, which is for the host's rules"
        );
        for (id, Tag(tag)) in view.iter::<Tag>() {
            // The other checks judge what no host had, such as a predicted spawn.
            let Some(entity) = self.entities.get(&(id, Some(tag))) else {
                continue;
            };
            let is_kept = |fact: Fact| entity.ever_shown_to[fact as usize] & viewer.bit() == 0;
            require!(
                Secrecy,
                !is_kept(Fact::Tag),
                "{verb} {id}, which it may not see"
            );
            let leaked = (Fact::ALL.into_iter()).find(|&it| is_kept(it) && it.is_held(view, id));
            if let Some(fact) = leaked {
                require!(
                    Secrecy,
                    false,
                    "{verb} {fact:?} of {id}, which it may not see"
                );
            }
        }
        Ok(())
    }

    /// Whether some host has had an entity, and none has allowed `viewer` to see it.
    ///
    /// One that came and went between two sends is in range of those who are near at the second, when
    /// the log no longer has it.
    pub(super) fn was_never_shown(
        &self,
        (id, tag): (EntityId, Tag),
        viewer: Identity,
        recipe: &Recipe,
    ) -> bool {
        let has_range = recipe.horizon.is_some_and(|it| it.radii.is_some());
        let longest_gap = u64::from(recipe.tick_rate.div_ceil(recipe.send_rate)) + 1;
        let is_brief = |it: &EntityLog| it.lifetime.is_some_and(|ticks| ticks <= longest_gap);
        let entity = self.entities.get(&(id, Some(tag.0)));
        let entity = entity.filter(|it| !(has_range && is_brief(it)));
        entity.is_some_and(|it| {
            (it.ever_shown_to[Fact::Tag as usize] | it.witnesses) & viewer.bit() == 0
        })
    }

    /// Forgets what ended before `time`.
    pub fn forget(&mut self, time: Duration) {
        self.entities.retain(|_, entity| {
            for spans in &mut entity.spans {
                spans.retain(|span| span.until >= time);
            }
            entity.spans.iter().any(|spans| !spans.is_empty())
        });
    }

    pub(super) fn knows(&self, id: EntityId, record: &Record) -> bool {
        self.entities.contains_key(&key(id, record))
    }

    fn entity(&self, id: EntityId, record: &Record) -> Result<&EntityLog, Violation> {
        require!(
            Order,
            self.knows(id, record),
            "holds an entity {id} that no host had"
        );
        Ok(&self.entities[&key(id, record)])
    }

    /// Finds the earliest time, from `since` on, at which a fact was as `viewer` holds it.
    pub(super) fn explain(
        &self,
        (id, record): (EntityId, &Record),
        fact: Fact,
        viewer: Identity,
        since: SpanId,
    ) -> Result<SpanId, Violation> {
        let (spans, held) = (
            &self.entity(id, record)?.spans[fact as usize],
            record.fact(fact),
        );
        let fits = |span: &ValueSpan| match held {
            Some(_) => span.value == held && span.shown_to & viewer.bit() != 0,
            None => span.value.is_none() || span.kept_from & viewer.bit() != 0,
        };
        let (before, after) = spans.split_at(spans.partition_point(|it| it.span_id < since));
        if let Some(span) = after.iter().find(|span| fits(span)) {
            return Ok(span.span_id);
        }
        require!(
            Order,
            !before.iter().any(fits),
            "went back to an older {fact:?} of {id}"
        );
        require!(Order, held.is_some(), "holds {id} without its {fact:?}");
        let is_real = spans.iter().any(|span| span.value == held);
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
        let entity = self.entity(id, record)?;
        require!(
            Order,
            !is_despawn || entity.has_died,
            "saw {id} despawned, but it lives"
        );
        let could_leave = entity.excused & viewer.bit() != 0;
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
            let entity = self.entity(id, record)?;
            for (fact, spans) in Fact::ALL.into_iter().zip(&entity.spans) {
                let held = record.fact(fact);
                let is_disowned = fact == Fact::Owner && held.is_none();
                let is_displaced = fact == Fact::Key
                    && held.is_none()
                    && spans.iter().any(|it| world.has_key(it.value));
                let is_real =
                    is_disowned || is_displaced || spans.iter().any(|span| span.value == held);
                require!(
                    Durability,
                    is_real,
                    "inherited a {fact:?} of {id} that no host had"
                );
            }
        }
        Ok(())
    }
}
