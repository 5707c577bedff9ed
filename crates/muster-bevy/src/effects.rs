//! Effects that rules raise, as Bevy messages and observer events.

use bevy_ecs::prelude::*;
use muster::{Effect, EffectId, EntityId, Replicate, WorldError};

use crate::link::Link;
use crate::messages::Mapping;
use crate::references::Inward;
use crate::{NetEntities, ShareError};

/// News of an effect that a system has [raised](crate::Muster::raise). Read it with a
/// `MessageReader` in `Update`, or observe it.
#[derive(Message, Event, Clone, Debug, PartialEq)]
pub enum NetEffect<E: Send + Sync + 'static> {
    /// Play it. This comes once for each effect.
    Shown {
        /// Names this showing.
        id: EffectId,
        /// What it happened to, unless that is gone.
        entity: Option<Entity>,
        /// The effect.
        effect: E,
    },
    /// A guest predicted an effect that did not happen. Stop it, if it is still playing.
    Withdrawn(EffectId),
}

type Raise =
    dyn FnOnce(&mut muster::World, EntityId, (&Mapping, &NetEntities)) -> Result<(), WorldError>;

/// An effect that waits for the end of the tick, by when a new entity has its id.
pub(crate) struct PendingEffect {
    entity: Entity,
    /// The id that it had when the effect was raised, for it may be despawned next.
    id: Option<EntityId>,
    raise: Box<Raise>,
}

impl PendingEffect {
    pub fn new<E: Replicate>(entity: Entity, mut effect: E, entities: &NetEntities) -> Self {
        Self {
            entity,
            id: entities.id(entity),
            raise: Box::new(move |rules, id, (mapping, entities)| {
                mapping.outgoing(&mut effect, entities);
                rules.raise(id, effect)
            }),
        }
    }
}

pub(crate) fn raise(
    mut link: NonSendMut<Link>,
    (mapping, entities): (Res<Mapping>, Res<NetEntities>),
    mut errors: MessageWriter<ShareError>,
) {
    for PendingEffect { entity, id, raise } in std::mem::take(&mut link.effects) {
        let outcome = match id.or_else(|| entities.id(entity)) {
            Some(id) => link.with_rules(|rules| raise(rules, id, (&mapping, &entities))),
            // A guest has dropped a spawn that it cannot predict.
            None => (link.host()).map(|_| Err(WorldError::NoEntity(EntityId::default()))),
        };
        if let Some(Err(error)) = outcome {
            errors.write(ShareError::logged(Some(entity), error));
        }
    }
}

pub(crate) fn deliver<E: Replicate + Clone + Send + Sync>(
    mut link: NonSendMut<Link>,
    (mapping, entities): (Res<Mapping>, Res<NetEntities>),
    mut messages: MessageWriter<NetEffect<E>>,
    mut commands: Commands,
) {
    while let Some(news) = link.session.as_mut().and_then(|it| it.next_effect::<E>()) {
        let news = match news {
            Effect::Shown {
                id,
                entity,
                mut effect,
            } => {
                mapping.map(&mut effect, &mut Inward(&entities));
                let entity = entities.entity(entity);
                NetEffect::Shown { id, entity, effect }
            }
            Effect::Withdrawn(id) => NetEffect::Withdrawn(id),
        };
        messages.write(news.clone());
        commands.trigger(news);
    }
}
