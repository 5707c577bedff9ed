//! Checks one member's view, frame by frame.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use muster::{Audience, Change, EntityId, Session, View};

use super::record::{Fact, Record, Records, check_keys, check_structure, values_id};
use super::value_log::SpanId;
use super::{Checked, Identity, ValueLog, require};
use crate::sim::scenario::game::Tag;
use crate::sim::scenario::recipe::Recipe;

/// How many frames pass between two readings of everything.
const AUDIT_INTERVAL: usize = 16;

/// Which entity an id has named on this member.
struct IdUse {
    tag: Option<Tag>,
    is_despawned: bool,
    noted_at: Duration,
}

pub struct ViewChecker {
    identity: Identity,
    /// The world as a game would know it that read only the reported changes.
    mirror: Records,
    /// How far along its history each fact of each entity has come.
    span_ids: BTreeMap<EntityId, [SpanId; Fact::ALL.len()]>,
    id_uses: BTreeMap<EntityId, IdUse>,
    /// Another host's history may differ from the one that this member has followed.
    has_changed_host: bool,
    /// It has been told to reload, and may be shown nothing for a while.
    has_reloaded: bool,
    frames: usize,
    watches: usize,
}

impl ViewChecker {
    pub fn new(identity: Identity) -> Self {
        Self {
            identity,
            mirror: [(values_id(), Rc::default())].into(),
            span_ids: BTreeMap::new(),
            id_uses: BTreeMap::new(),
            has_changed_host: false,
            has_reloaded: false,
            frames: 0,
            watches: 0,
        }
    }

    pub fn change_host(&mut self) {
        self.has_changed_host = true;
        self.span_ids.clear();
        (self.id_uses.values_mut()).for_each(|id_use| id_use.is_despawned = false);
    }

    pub fn reload(&mut self) {
        self.has_reloaded = true;
    }

    /// The member has a new seat, with which ids and the world start afresh.
    pub fn start_afresh(&mut self) {
        self.has_changed_host |= !self.id_uses.is_empty();
        self.span_ids.clear();
        self.id_uses.clear();
    }

    /// Everyone agrees with one host again. Ids that were last seen before `time` are forgotten.
    pub fn settle(&mut self, time: Duration) {
        (self.has_changed_host, self.has_reloaded) = (false, false);
        let mirror = &self.mirror;
        (self.id_uses).retain(|id, id_use| id_use.noted_at >= time || mirror.contains_key(id));
    }

    pub fn watch(
        &mut self,
        session: &mut Session,
        (past, recipe): (&ValueLog, &Recipe),
        now: Duration,
    ) -> Checked {
        let changes: Vec<_> = session.changes().collect();
        let latest = session.latest();
        for &change in &changes {
            self.follow(change, &latest, past, now)?;
        }
        if !changes.is_empty() {
            check_structure(&self.mirror, "its latest state")?;
        }
        self.watches += 1;
        match self.watches % AUDIT_INTERVAL {
            0 => self.audit_mirror(&latest),
            // The host draws every tick with the relevancy of the last tick that it sent.
            4 if !session.is_host() => self.audit_drawn(session, past, recipe),
            _ => Ok(()),
        }
    }

    /// Checks that the member neither holds nor draws a secret, whatever its status.
    pub fn check_secrecy(
        &mut self,
        session: &Session,
        past: &ValueLog,
        recipe: &Recipe,
    ) -> Checked {
        let (latest, drawn) = (session.latest(), session.view());
        past.check_secrecy(&latest, self.identity, "holds")?;
        past.check_secrecy(&drawn, self.identity, "draws")?;
        self.frames += 1;
        if !recipe.has_secrets || !self.frames.is_multiple_of(AUDIT_INTERVAL) {
            return Ok(());
        }
        // One who was once in a component's audience must not get its later values.
        for (id, ()) in drawn.iter::<()>() {
            let is_secret = |&it: &Fact| recipe.audience(it) != Audience::Everyone;
            let mut record = None;
            for fact in Fact::exact()
                .filter(is_secret)
                .filter(|it| it.is_held(&drawn, id))
            {
                let record = record.get_or_insert_with(|| Record::read(&drawn, id));
                past.explain((id, record), fact, self.identity, SpanId::default())?;
            }
        }
        Ok(())
    }

    fn follow(
        &mut self,
        change: Change,
        view: &View<'_>,
        past: &ValueLog,
        now: Duration,
    ) -> Checked {
        let (id, set) = match change {
            Change::Spawned(id) => return self.spawn(id, view, past, now),
            Change::Despawned(id) => return self.remove(id, true, past, now),
            Change::LeftView(id) => return self.remove(id, false, past, now),
            Change::Changed(id, set) => (id, set),
            Change::Values(set) => (values_id(), set),
            _ => return Ok(()),
        };
        let new = Record::read(view, id);
        require!(
            Order,
            self.mirror.contains_key(&id),
            "saw {id} change before its spawn"
        );
        let old = &self.mirror[&id];
        require!(
            Order,
            old.tag == new.tag,
            "saw {id} turn into another entity"
        );
        let span_ids = self.span_ids.entry(id).or_default();
        for fact in new.exact_differences(old) {
            require!(
                Order,
                fact.is_in(set, view),
                "was not told that {fact:?} of {id} changed"
            );
            // The values are gone for a moment while a member starts afresh.
            if id != values_id() || new.fact(fact).is_some() {
                let span_id = &mut span_ids[fact as usize];
                *span_id = past.explain((id, &new), fact, self.identity, *span_id)?;
            }
        }
        self.mirror.insert(id, Rc::new(new));
        Ok(())
    }

    fn spawn(&mut self, id: EntityId, view: &View<'_>, past: &ValueLog, now: Duration) -> Checked {
        let record = Record::read(view, id);
        require!(
            Order,
            !self.mirror.contains_key(&id),
            "saw {id} spawned twice"
        );
        require!(Order, record.tag.is_some(), "saw half a spawn of {id}");
        let has_parent = record.parent.is_none_or(|it| self.mirror.contains_key(&it));
        require!(Order, has_parent, "saw {id} spawned before its parent");
        let id_use = IdUse {
            tag: record.tag,
            is_despawned: false,
            noted_at: now,
        };
        if let Some(old) = self.id_uses.insert(id, id_use) {
            require!(
                Order,
                old.tag == record.tag,
                "saw the id {id} name two entities"
            );
            require!(
                Order,
                !old.is_despawned,
                "saw {id} come back after its despawn"
            );
        }
        let span_ids = self.span_ids.entry(id).or_default();
        for (fact, span_id) in Fact::exact().zip(span_ids) {
            *span_id = past.explain((id, &record), fact, self.identity, SpanId::default())?;
        }
        self.mirror.insert(id, Rc::new(record));
        Ok(())
    }

    fn remove(
        &mut self,
        id: EntityId,
        is_despawn: bool,
        past: &ValueLog,
        now: Duration,
    ) -> Checked {
        self.span_ids.remove(&id);
        let Some(record) = self.mirror.remove(&id) else {
            return Err(super::Promise::Order.broken(format!("saw {id} go, and never come")));
        };
        if let Some(id_use) = self.id_uses.get_mut(&id) {
            (id_use.is_despawned, id_use.noted_at) = (is_despawn && !self.has_changed_host, now);
        }
        match self.has_changed_host || (self.has_reloaded && !is_despawn) {
            true => Ok(()),
            false => past.check_removal((id, &record), self.identity, is_despawn),
        }
    }

    /// Checks that the reported changes add up to the latest state.
    pub(super) fn audit_mirror(&self, latest: &View<'_>) -> Checked {
        let records = Record::read_all(latest);
        for (id, record) in &records {
            require!(
                Order,
                self.mirror.contains_key(id),
                "was not told of {id}'s spawn"
            );
            let missed = record.exact_differences(&self.mirror[id]).next();
            require!(
                Order,
                missed.is_none(),
                "was not told that {missed:?} of {id} changed"
            );
        }
        let missed = self.mirror.keys().find(|id| !records.contains_key(id));
        require!(Order, missed.is_none(), "was not told that {missed:?} went");
        check_keys(&records, latest)
    }

    /// Checks what is drawn, leaving out what is blended or predicted.
    fn audit_drawn(&self, session: &Session, past: &ValueLog, recipe: &Recipe) -> Checked {
        let records = Record::read_all(&session.view());
        check_structure(&records, "what it draws")?;
        for (&id, record) in &records {
            let is_own = (record.owner).is_some_and(|it| session.local_players().contains(&it));
            let is_predicted_spawn = is_own && record.fact(Fact::Fuse).is_some();
            if id == values_id() || is_predicted_spawn {
                continue;
            }
            let is_exempt = |fact| match fact {
                Fact::Place => true,
                Fact::Pawn | Fact::Fuse => is_own || recipe.predicted_sets.is_some(),
                // A predicted child may be drawn before its parent is, and then has none.
                Fact::Parent => record.parent.is_none(),
                _ => false,
            };
            for fact in Fact::exact() {
                if !is_exempt(fact) {
                    past.explain((id, record), fact, self.identity, SpanId::default())?;
                }
            }
        }
        Ok(())
    }
}
