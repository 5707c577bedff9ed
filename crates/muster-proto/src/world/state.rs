//! The [`World`] type and the state that it holds. `read.rs`, `write.rs` and `spawn.rs` have its API.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::allocator::EntityAllocator;
use super::archetype::Archetypes;
use super::effects::RaisedEffect;
use super::fog::Fog;
use super::history::Row;
use super::holders::Holders;
use super::participant::Participant;
use super::predicted::PredictedEntities;
use super::relations::Relations;
use super::rewinder::Rewinder;
use super::row_builder::RowBuilder;
use super::snapshot::Snapshots;
use super::store::Store;
use super::tracker::ChangeTracker;
use crate::base::ids::{EntityId, Generation, PlayerId, TickNumber};
use crate::schema::protocol::builtin::Pace;
use crate::schema::protocol::{ComponentId, Registry};

/// Whether a guest is running a tick for the first time, and from which state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Pass {
    /// For the first time, from the predicted state of the tick before.
    First,
    /// For the first time, straight after authoritative state was restored.
    Reloaded,
    /// Again, straight after authoritative state was restored.
    Rewound,
    /// Again, from the replayed tick before.
    Replay,
}

/// Where the rules' writes go, and where the ids of their spawns come from.
#[derive(Debug)]
pub(crate) enum Mode {
    /// To the store, with real ids: a host's world, or one that is loaded from a file.
    Authoritative(EntityAllocator),
    /// To the overlay, with provisional ids: the world of a guest with these players.
    Predicting(Vec<PlayerId>),
    /// To the store, with ids that every member of a rollback game works out alike.
    Rollback(Box<Rewinder>),
}

impl Mode {
    #[inline]
    pub fn rewinder(&self) -> Option<&Rewinder> {
        match self {
            Self::Rollback(rewinder) => Some(rewinder),
            _ => None,
        }
    }
}

/// The world as the rules see it during a tick, on the host or on a guest that predicts.
///
/// Values are stored quantised and passed by value, so the rules read back exactly what guests are
/// sent. A guest simulates only the entities that it predicts, which by default are those that its
/// players own. For all others it reads the newest state from the host, and its writes do nothing.
/// In a [rollback](crate::Protocol::rollback) game every member simulates all.
///
/// Rules get it from a [`Tick`](crate::Tick). `Session::next_tick` has an example.
#[derive(Debug)]
pub struct World {
    pub(crate) registry: Arc<Registry>,
    pub(crate) archetypes: Archetypes,
    /// The authoritative state, or on a guest the part of it that has been received.
    pub(crate) store: Store,
    pub(crate) relations: Relations,
    pub(crate) holders: Holders,
    /// Entities that a view may show beside the store's. On a guest these are its predictions. On a
    /// host they are entities of the last tick whose slots the open tick has reused.
    pub(crate) overlay: Store,
    pub(crate) predicted: PredictedEntities,
    pub(crate) mode: Mode,
    pub(crate) tracker: ChangeTracker,
    /// The newest tick that a guest has received anything of.
    pub(crate) received: TickNumber,
    pub(crate) pass: Pass,
    /// The tick that writes belong to.
    pub(crate) now: TickNumber,
    /// The pace after each pause that this member has seen end, oldest first.
    pub(super) pauses: Vec<Pace>,
    pub(crate) players: FxHashMap<PlayerId, Participant>,
    /// How many entities this tick has spawned for each player.
    pub(crate) spawned_for: FxHashMap<PlayerId, u32>,
    /// What the open tick has raised.
    pub(crate) effects: Vec<RaisedEffect>,
    pub(crate) builder: RowBuilder,
    pub(crate) snapshots: Snapshots,
    pub(crate) fog: Fog,
    /// The values whose [`OwnState`](super::OwnState) holds what they do, and need not load them.
    pub(super) loaded_states: Vec<ComponentId>,
}

impl World {
    pub(crate) fn new(registry: Arc<Registry>, mode: Mode, now: TickNumber) -> Self {
        Self {
            archetypes: Archetypes::new(),
            store: match mode {
                Mode::Authoritative(_) | Mode::Rollback(_) => Store::dense(),
                Mode::Predicting(_) => Store::sparse(),
            },
            overlay: Store::sparse(),
            predicted: PredictedEntities::default(),
            effects: Vec::new(),
            tracker: ChangeTracker::new(&registry),
            received: TickNumber(0),
            pass: Pass::First,
            relations: Relations::default(),
            holders: Holders::new(registry.components.len()),
            pauses: Vec::new(),
            players: FxHashMap::default(),
            spawned_for: FxHashMap::default(),
            builder: RowBuilder::default(),
            snapshots: Snapshots::default(),
            fog: Fog::default(),
            loaded_states: Vec::new(),
            registry,
            mode,
            now,
        }
    }

    /// Frees unused archetypes, if a sweep is due. `extra` holds further rows that use them.
    #[inline]
    pub(crate) fn sweep_archetypes(&mut self, extra: Option<&Store>) {
        let now = match self.mode {
            Mode::Authoritative(_) | Mode::Rollback(_) => self.now,
            Mode::Predicting(_) => self.received,
        };
        if self.archetypes.wants_sweep(now) {
            let stores = [&self.store, &self.overlay].into_iter().chain(extra);
            let displaced = self
                .mode
                .rewinder()
                .into_iter()
                .flat_map(Rewinder::displaced);
            (self.archetypes).sweep(stores.flat_map(Store::histories).chain(displaced), now);
        }
    }

    /// A generation that no entity of this world has exceeded, living or not.
    pub(crate) fn highest_generation(&self) -> Generation {
        let floor = match &self.mode {
            Mode::Authoritative(allocator) => allocator.floor(),
            Mode::Predicting(_) | Mode::Rollback(_) => Generation(0),
        };
        let generations = self.store.entries.iter().map(|entry| entry.id.generation);
        generations.fold(floor, Ord::max)
    }

    /// The tick of the newest row in which an entity has `key`. If a guest holds two entities with
    /// one key, the one with the later tick is its true holder.
    pub(super) fn last_keyed(&self, id: EntityId, key: u64) -> Option<TickNumber> {
        let mut rows = self.store.get(id)?.history.rows();
        let row = rows.find(|&row| self.archetypes.key(row) == Some(key))?;
        Some(row.tick())
    }

    /// Whether this copy of the world knows that an entity's key has gone to another.
    pub(crate) fn has_stale_key(&self, id: EntityId) -> bool {
        let key = self.store.live(id).and_then(|row| self.archetypes.key(row));
        key.is_some_and(|key| {
            let holders = self.relations.keyed_since(key, TickNumber(u64::MAX));
            holders.max_by_key(|&holder| self.last_keyed(holder, key)) != Some(id)
        })
    }

    #[inline]
    pub(crate) fn is_predicting(&self) -> bool {
        matches!(self.mode, Mode::Predicting(_))
    }

    /// Where the protocol's interest says that a row's entity is.
    #[inline]
    pub(crate) fn place_in(&self, row: Row<'_>) -> Option<[f32; 3]> {
        let (component, interest) = self.registry.interest.as_ref()?;
        let part = self.archetypes[row.archetype()].part(*component)?;
        let point = (interest.locate)(&row.lanes[part.at..], &row.blob(part));
        Some(point.map(|axis| if axis.is_finite() { axis } else { 0.0 }))
    }

    /// The newest row of an entity that a guest's rules may write in the open tick.
    #[inline]
    pub(super) fn predicted_row(&self, id: EntityId) -> Option<Row<'_>> {
        (self.overlay.live(id)).filter(|_| !self.predicted.frozen.contains(&id))
    }

    /// A guest's own players. A host has none.
    #[inline]
    pub(crate) fn predicted_players(&self) -> &[PlayerId] {
        match &self.mode {
            Mode::Authoritative(_) | Mode::Rollback(_) => &[],
            Mode::Predicting(players) => players,
        }
    }
}
