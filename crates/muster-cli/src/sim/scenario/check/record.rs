//! One entity as some view shows it, reduced to what the checkers compare.

use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};
use std::rc::Rc;

use muster::{ChangedSet, EntityId, PlayerId, Team, View};

use super::{Checked, require};
use crate::sim::scenario::game::{
    Aim, Badge, Cargo, Fuse, Gauge, Glide, Papers, Pawn, Place, Plot, Score, Tag, VISIBILITIES,
};

/// Something about an entity that is replicated on its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fact {
    Tag,
    Place,
    /// Only its exact field.
    Glide,
    Gauge,
    Cargo,
    Aim,
    Badge,
    Pawn,
    Fuse,
    Papers,
    Parent,
    Owner,
    Key,
    Team,
    Score,
    Plot,
    /// The fields of `Glide` that viewers get only within a tolerance.
    Motion,
}

impl Fact {
    #[rustfmt::skip]
    pub const ALL: [Self; 17] = {
        use Fact::*;
        [
            Tag, Place, Glide, Gauge, Cargo, Aim, Badge, Pawn, Fuse, Papers, Parent, Owner, Key,
            Team, Score, Plot, Motion,
        ]
    };

    /// Those that a viewer holds exactly, if at all.
    pub fn exact() -> impl Iterator<Item = Self> {
        Self::ALL.into_iter().filter(|&fact| fact != Self::Motion)
    }

    /// Whether `view` has this fact of an entity, for those that can have an audience of their own.
    pub fn is_held(self, view: &View<'_>, id: EntityId) -> bool {
        match self {
            Self::Gauge => view.has::<Gauge>(id),
            Self::Cargo => view.has::<Cargo>(id),
            Self::Aim => view.has::<Aim>(id),
            Self::Badge => view.has::<Badge>(id),
            Self::Papers => view.has::<Papers>(id),
            _ => false,
        }
    }

    /// Whether `set` reports a change of this fact. True for facts that it cannot report.
    pub fn is_in(self, set: ChangedSet, view: &View<'_>) -> bool {
        match self {
            Self::Tag => view.changed::<Tag>(set),
            Self::Place => view.changed::<Place>(set),
            Self::Glide | Self::Motion => view.changed::<Glide>(set),
            Self::Gauge => view.changed::<Gauge>(set),
            Self::Cargo => view.changed::<Cargo>(set),
            Self::Aim => view.changed::<Aim>(set),
            Self::Badge => view.changed::<Badge>(set),
            Self::Pawn => view.changed::<Pawn>(set),
            Self::Fuse => view.changed::<Fuse>(set),
            Self::Papers => view.changed::<Papers>(set),
            Self::Score => view.changed::<Score>(set),
            Self::Plot => view.changed::<Plot>(set),
            Self::Parent => set.parent_changed(),
            Self::Owner => set.owner_changed(),
            Self::Key | Self::Team => true,
        }
    }
}

/// The hash of a fact's value; `None` where the entity lacks it.
pub type Digest = Option<u64>;

/// Mixes each word in by a bijection, so values that differ in one word never collide. Nobody
/// chooses values against it, and it costs a fraction of the standard hasher.
#[derive(Default)]
pub struct FastHasher(u64);

impl Hasher for FastHasher {
    fn write(&mut self, bytes: &[u8]) {
        let (words, rest) = bytes.as_chunks();
        let last = (rest.iter()).fold(1, |word, &byte| word << 8 | u64::from(byte));
        for word in words.iter().copied().map(u64::from_le_bytes).chain([last]) {
            let product = (self.0 ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15);
            self.0 = product ^ product >> 29;
        }
    }

    fn finish(&self) -> u64 {
        self.0
    }
}

fn digest(value: Option<impl Hash>) -> Digest {
    let (value, mut hasher) = (value?, FastHasher(0));
    value.hash(&mut hasher);
    Some(hasher.finish())
}

fn bits(position: [f32; 3], velocity: [f32; 3], rotation: [f32; 4]) -> impl Hash {
    let vectors = [position, velocity].map(|vector| vector.map(f32::to_bits));
    (vectors, rotation.map(f32::to_bits))
}

/// Stands for the one-per-world values among the entities.
pub fn values_id() -> EntityId {
    EntityId::default()
}

/// Successive worlds share the records that did not change.
pub type Records = BTreeMap<EntityId, Rc<Record>>;

#[derive(Clone, Debug, Default)]
pub struct Record {
    facts: [Digest; Fact::ALL.len()],
    pub tag: Option<Tag>,
    pub place: Option<Place>,
    pub glide: Option<Glide>,
    pub aim: Option<Aim>,
    pub papers: Papers,
    pub parent: Option<EntityId>,
    pub owner: Option<PlayerId>,
    pub team: Option<Team>,
    /// At least as many bytes as it takes to send whole.
    pub size: usize,
}

impl Record {
    pub fn read(view: &View<'_>, id: EntityId) -> Self {
        let mut record = Self {
            size: 100,
            ..Self::default()
        };
        if id == values_id() {
            record.facts[Fact::Score as usize] = digest(view.value::<Score>());
            record.facts[Fact::Plot as usize] = digest(view.value::<Plot>());
            return record;
        }
        let (papers, cargo) = (view.get::<Papers>(id), view.get::<Cargo>(id));
        record.size += cargo.as_ref().map_or(0, |cargo| 5 * cargo.items.len());
        (record.tag, record.place, record.glide) = (view.get(id), view.get(id), view.get(id));
        (record.parent, record.owner) = (view.parent(id), view.owner(id));
        (record.aim, record.team) = (view.get(id), view.team(id));
        record.facts = Fact::ALL.map(|fact| match fact {
            Fact::Tag => record.tag.map(|tag| tag.0),
            Fact::Place => digest(
                record
                    .place
                    .map(|it| bits(it.position, it.velocity, it.rotation)),
            ),
            Fact::Motion => digest(
                record
                    .glide
                    .map(|it| bits(it.position, it.velocity, it.rotation)),
            ),
            Fact::Glide => record.glide.map(|glide| glide.gear.into()),
            Fact::Gauge => digest(view.get::<Gauge>(id)),
            Fact::Cargo => digest(cargo.as_ref()),
            Fact::Aim => digest(record.aim),
            Fact::Badge => view.get::<Badge>(id).map(|badge| badge.0.into()),
            Fact::Pawn => view.get::<Pawn>(id).map(|pawn| pawn.turned as u64),
            Fact::Fuse => view.get::<Fuse>(id).map(|fuse| fuse.0.into()),
            Fact::Papers => digest(papers.as_ref().map(|it| {
                let visibility = VISIBILITIES.iter().position(|&v| v == it.visibility);
                (
                    visibility,
                    &it.chosen,
                    &it.hidden_from,
                    &it.shown_to,
                    it.sight,
                    it.stays,
                )
            })),
            Fact::Parent => record.parent.map(EntityId::to_bits),
            Fact::Owner => record.owner.map(|owner| owner.number().into()),
            Fact::Key => view.key(id),
            Fact::Team => record.team.map(|team| team.0.into()),
            Fact::Score | Fact::Plot => None,
        });
        record.papers = papers.unwrap_or_default();
        record
    }

    pub fn read_all(view: &View<'_>) -> Records {
        let ids = view.iter::<()>().map(|(id, ())| id).chain([values_id()]);
        ids.map(|id| (id, Rc::new(Self::read(view, id)))).collect()
    }

    pub fn fact(&self, fact: Fact) -> Digest {
        self.facts[fact as usize]
    }

    /// The same entity with no owner.
    pub fn disowned(&self) -> Self {
        let mut record = self.clone();
        (record.owner, record.facts[Fact::Owner as usize]) = (None, None);
        record
    }

    pub fn is_same(&self, other: &Self) -> bool {
        self.facts == other.facts
    }

    /// The differences in facts that a viewer must hold exactly.
    pub fn exact_differences(&self, other: &Self) -> impl Iterator<Item = Fact> {
        Fact::exact().filter(|&fact| self.fact(fact) != other.fact(fact))
    }

    pub fn differences(&self, other: &Self) -> impl Iterator<Item = Fact> {
        (Fact::ALL.into_iter()).filter(|&fact| self.fact(fact) != other.fact(fact))
    }
}

/// An entity and those above it, as far as `records` holds them. It ends even on a cycle.
pub fn ancestry(records: &Records, id: EntityId) -> impl Iterator<Item = &Record> {
    let above = |record: &&Record| records.get(&record.parent?).map(Rc::as_ref);
    std::iter::successors(records.get(&id).map(Rc::as_ref), above).take(records.len() + 1)
}

/// Checks that every entity is whole, hangs from a root, and refers to what it meant to.
pub fn check_structure(records: &Records, name: &str) -> Checked {
    for (&id, record) in records.iter().filter(|(id, _)| **id != values_id()) {
        require!(Order, record.tag.is_some(), "has half of {id} in {name}");
        if let Some(missing) = ancestry(records, id).last().and_then(|top| top.parent) {
            let is_cycle = records.contains_key(&missing);
            require!(
                Order,
                !is_cycle,
                "has {id} under a cycle of parents in {name}"
            );
            require!(
                Order,
                false,
                "has {id} without its ancestor {missing} in {name}"
            );
        }
        if let Some(Aim { target, tag }) = record.aim {
            let is_right = records.get(&target).is_none_or(|it| it.tag == Some(tag));
            require!(
                Order,
                is_right,
                "resolves {id}'s {target} wrongly in {name}"
            );
        }
    }
    Ok(())
}

/// Checks that each key of `records` leads to an entity that has it. In a view that is catching
/// up, two may.
pub fn check_keys(records: &Records, view: &View<'_>) -> Checked {
    for (id, record) in records {
        if let Some(key) = record.fact(Fact::Key) {
            let found = view.find(key);
            let is_right = found.is_some_and(|found| view.key(found) == Some(key));
            require!(Order, is_right, "finds {found:?} by the key {key} of {id}");
        }
    }
    Ok(())
}

pub fn distance(a: [f32; 3], b: [f32; 3]) -> f32 {
    (0..3).map(|i| (a[i] - b[i]).powi(2)).sum::<f32>().sqrt()
}
