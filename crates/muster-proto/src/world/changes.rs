//! The log of what was spawned, changed and despawned since the game last asked.

use rustc_hash::FxHashMap;

use super::VALUES;
use super::archetype::Archetypes;
use super::history::Row;
use crate::base::ids::EntityId;
use crate::schema::protocol::{AudienceMask, ComponentId, MAX_COMPONENT_TYPES, builtin};

/// Some component types. Ask about one with [`View::changed`](crate::View::changed).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ChangedSet([u64; (builtin::COUNT + MAX_COMPONENT_TYPES).div_ceil(64)]);

impl ChangedSet {
    pub(crate) const EVERYTHING: Self = Self([u64::MAX; _]);

    #[inline]
    pub(crate) fn insert(&mut self, id: ComponentId) {
        self.0[usize::from(id.0 / 64)] |= 1 << (id.0 % 64);
    }

    #[inline]
    pub(crate) fn set(&mut self, id: ComponentId, has_changed: bool) {
        let (word, bit) = (&mut self.0[usize::from(id.0 / 64)], id.0 % 64);
        *word = *word & !(1 << bit) | u64::from(has_changed) << bit;
    }

    #[inline]
    pub(crate) fn contains(self, id: ComponentId) -> bool {
        self.0[usize::from(id.0 / 64)] >> (id.0 % 64) & 1 == 1
    }

    #[inline]
    pub(crate) fn is_empty(self) -> bool {
        self.0.into_iter().fold(0, |all, word| all | word) == 0
    }

    /// Whether the entity was attached to another parent, or detached.
    #[inline]
    pub fn parent_changed(self) -> bool {
        self.contains(ComponentId::PARENT)
    }

    /// Whether the entity's owner changed.
    #[inline]
    pub fn owner_changed(self) -> bool {
        self.contains(ComponentId::OWNER)
    }

    /// The components of a row that are shared with any of `audiences`.
    pub(crate) fn all(archetypes: &Archetypes, row: Row<'_>, audiences: AudienceMask) -> Self {
        let mut set = Self::default();
        for part in archetypes[row.archetype()].parts_for(audiences) {
            set.insert(part.component);
        }
        set
    }

    /// The components that were added, removed or changed between two rows.
    pub(crate) fn between(archetypes: &Archetypes, old: Row<'_>, new: Row<'_>) -> Self {
        let all = AudienceMask::ALL;
        Self::seen(archetypes, (old, all), (new, all))
    }

    /// The same, for a viewer who belonged to the given audiences at each row.
    pub(crate) fn seen(
        archetypes: &Archetypes,
        old: (Row<'_>, AudienceMask),
        new: (Row<'_>, AudienceMask),
    ) -> Self {
        let mut set = Self::default();
        let alike = old.0.archetype() == new.0.archetype() && old.1 == new.1;
        let directions = &[(old, new), (new, old)][..if alike { 1 } else { 2 }];
        for &((ours, audiences), (theirs, their_audiences)) in directions {
            for part in archetypes[ours.archetype()].parts_for(audiences) {
                let other = archetypes[theirs.archetype()].part(part.component);
                let other = other.filter(|_| part.audience.meets(their_audiences));
                if !other.is_some_and(|other| ours.same_part(part, theirs, other)) {
                    set.insert(part.component);
                }
            }
        }
        set
    }
}

/// Something that happened to the newest state of the world, or to what is drawn of it.
///
/// An entity's spawn comes before its changes and after its parent's spawn. One that came and went
/// between two looks is not reported at all.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Change {
    /// It was spawned, or came into view.
    Spawned(EntityId),
    /// These components were added, changed or removed.
    Changed(EntityId, ChangedSet),
    /// It was despawned.
    Despawned(EntityId),
    /// It lives on, but this member no longer sees it.
    LeftView(EntityId),
    /// These one-per-world values changed.
    Values(ChangedSet),
}

impl Change {
    /// Sorts removals first, then spawns with parents before children, then changes. `depth`
    /// counts an entity's parents.
    pub(crate) fn rank(self, depth: impl FnOnce(EntityId) -> usize) -> usize {
        match self {
            Self::Despawned(_) | Self::LeftView(_) => 0,
            Self::Spawned(id) => 1 + depth(id),
            Self::Changed(..) | Self::Values(_) => usize::MAX,
        }
    }
}

/// Holds at most two changes for each entity, however long the game does not ask. It records
/// nothing until the game first asks.
#[derive(Debug, Default)]
pub(crate) struct ChangeLog {
    watched: bool,
    changes: Vec<Option<Change>>,
    /// Where each entity's spawn or change is, while it can still be amended.
    open: FxHashMap<EntityId, usize>,
    holes: usize,
}

impl ChangeLog {
    #[inline]
    pub fn is_watched(&self) -> bool {
        self.watched
    }

    /// Starts watching. The caller then reports all that exists.
    pub fn watch(&mut self) {
        self.watched = true;
    }

    pub fn spawned(
        &mut self,
        archetypes: &Archetypes,
        id: EntityId,
        row: Row<'_>,
        audiences: AudienceMask,
    ) {
        if id == VALUES {
            self.changed(id, ChangedSet::all(archetypes, row, audiences));
        } else if self.watched {
            self.open.insert(id, self.changes.len());
            self.changes.push(Some(Change::Spawned(id)));
        }
    }

    pub fn changed(&mut self, id: EntityId, set: ChangedSet) {
        if !self.watched || set.is_empty() {
            return;
        }
        let index = *self.open.entry(id).or_insert(self.changes.len());
        match self.changes.get_mut(index) {
            None if id == VALUES => self.changes.push(Some(Change::Values(set))),
            None => self.changes.push(Some(Change::Changed(id, set))),
            Some(Some(Change::Changed(_, all) | Change::Values(all))) => {
                all.0 = std::array::from_fn(|word| all.0[word] | set.0[word]);
            }
            Some(_) => {}
        }
    }

    pub fn removed(&mut self, id: EntityId, despawned: bool) {
        if !self.watched || id == VALUES {
            return self.changed(id, ChangedSet::EVERYTHING);
        }
        let earlier = (self.open.remove(&id)).and_then(|index| self.changes[index].take());
        self.holes += usize::from(earlier.is_some());
        if !matches!(earlier, Some(Change::Spawned(_))) {
            self.changes.push(Some(match despawned {
                true => Change::Despawned(id),
                false => Change::LeftView(id),
            }));
        }
        if self.holes > 64 + self.changes.len() / 2 {
            self.compact();
        }
    }

    fn compact(&mut self) {
        self.changes.retain(Option::is_some);
        self.holes = 0;
        for (index, change) in self.changes.iter().enumerate() {
            match change {
                Some(Change::Spawned(id) | Change::Changed(id, _)) => self.open.insert(*id, index),
                Some(Change::Values(_)) => self.open.insert(VALUES, index),
                _ => None,
            };
        }
    }

    /// Takes the changes. `depth` counts an entity's parents as they are now, so that a spawn can
    /// follow its parent's even if the two were joined after they were spawned.
    pub fn drain<F: Fn(EntityId) -> usize>(
        &mut self,
        depth: F,
    ) -> impl Iterator<Item = Change> + use<'_, F> {
        self.open.clear();
        self.holes = 0;
        let rank = |change: &Option<Change>| change.map_or(0, |it| it.rank(&depth));
        if !self.changes.is_sorted_by_key(rank) {
            self.changes.sort_by_cached_key(rank);
        }
        self.changes.drain(..).flatten()
    }
}
