//! The rules' call that raises an effect, and the record of who was there to see it.

use std::sync::Arc;

use super::error::WorldError;
use super::viewer::is_admitted;
use super::{MAX_DEPTH, Mode, World};
use crate::base::ids::{EntityId, PlayerId, TickNumber};
use crate::schema::protocol::builtin::{Policy, Visibility};
use crate::schema::protocol::effect::OnEntity;
use crate::schema::protocol::{Body, ComponentId, MAX_EFFECT_BYTES, MessageKind};
use crate::schema::{CodecError, Data, Identify};

/// One effect, in one tick.
#[derive(Clone, Debug)]
pub(crate) struct Occurrence {
    pub tick: TickNumber,
    pub entity: EntityId,
    pub kind: MessageKind,
    /// An [`OnEntity`] of that kind.
    pub bytes: Arc<[u8]>,
}

#[derive(Debug)]
pub(crate) struct RaisedEffect {
    pub occurrence: Occurrence,
    /// On the host.
    pub witnesses: Witnesses,
}

/// What decides who sees an entity. An effect keeps it, as the entity is often despawned next.
#[derive(Debug, Default)]
pub(crate) struct Witnesses {
    /// The players whom its visibility settings admit. `None` if it has no such settings.
    pub admitted: Option<Vec<PlayerId>>,
    /// Where it is, if only players in range see it, and the owner who sees it from anywhere.
    pub place: Option<([f32; 3], Option<PlayerId>)>,
    pub spawned_at: TickNumber,
}

impl Witnesses {
    /// Those of an entity of the host's, if it lives.
    pub fn of(world: &World, id: EntityId) -> Option<Self> {
        let (archetypes, row) = (&world.archetypes, world.store.live(id)?);
        let parent = |&row: &_| world.store.live(archetypes.parent(row)?);
        let lineage = || std::iter::successors(Some(row), parent).take(MAX_DEPTH + 1);
        let settings = [ComponentId::POLICY, ComponentId::HIDDEN_FROM];
        let has_settings = |row| {
            settings
                .iter()
                .any(|&it| archetypes.lanes(row, it).is_some())
        };
        let players = world.players.keys().copied();
        let admitted = players.filter(|&player| is_admitted(player, world, id));
        let root = lineage().last()?;
        let policy = archetypes.read::<Policy>(root, ComponentId::POLICY);
        let is_ranged = policy.unwrap_or_default().visibility == Visibility::Nearby;
        let place = world.place_in(root).filter(|_| is_ranged);
        Some(Self {
            admitted: lineage().any(has_settings).then(|| admitted.collect()),
            place: place.map(|place| (place, archetypes.owner(root))),
            spawned_at: world.tracker.spawned_at(id.slot),
        })
    }
}

impl World {
    /// Says that something happened to an entity in this tick, such as a sound or a spark. Raise
    /// it before the entity is despawned.
    ///
    /// Each member who sees the entity is shown the effect once, by `Session::next_effect`. A guest
    /// who predicts the entity is shown it at once, however often the tick is replayed, and is told
    /// if it turns out not to have happened. For any other entity a guest's call does nothing.
    pub fn raise<E: Data>(&mut self, entity: EntityId, effect: E) -> Result<(), WorldError> {
        let effect = OnEntity(entity, &effect);
        let (name, method) = (effect.identity().name, "effect");
        let kind = self.registry.message_kind(effect.identity());
        if kind.is_none() && self.registry.not_in_session(effect.identity()).is_some() {
            // The host's version of the game has no such effect, so it never happens.
            return Ok(());
        }
        let kind = kind.ok_or(CodecError::Unregistered { name, method })?;
        if self.simulated_row(entity)?.is_none() {
            return Ok(());
        }
        let bytes = match (self.registry).encode(Body::Message(kind), &effect) {
            Err(CodecError::NotInSession { .. }) => return Ok(()),
            encoded => encoded?.bytes,
        };
        if bytes.len() > MAX_EFFECT_BYTES {
            return Err(WorldError::EffectTooLarge(name, bytes.len()));
        }
        let witnesses =
            matches!(self.mode, Mode::Authoritative(_)).then(|| Witnesses::of(self, entity));
        self.effects.push(RaisedEffect {
            occurrence: Occurrence {
                tick: self.now,
                entity,
                kind,
                bytes: bytes.into(),
            },
            witnesses: witnesses.flatten().unwrap_or_default(),
        });
        Ok(())
    }
}
