//! Messages between members, as Bevy messages and observer events.

use std::any::{Any, TypeId};
use std::collections::HashMap;

use bevy_app::App;
use bevy_ecs::entity::MapEntities;
use bevy_ecs::prelude::*;
use bevy_ecs::schedule::ScheduleLabel;
use muster::{PlayerId, Replicate, To};

use crate::link::Link;
use crate::references::{Inward, Outward};
use crate::{NetEntities, mirror};

/// A message from a member of the session. Read it with a `MessageReader`, or observe it.
#[derive(Message, Event, Clone, Debug)]
#[non_exhaustive]
pub struct Received<M: Send + Sync + 'static> {
    /// The player who sent it, which the host has checked, or `None` for the host's rules.
    pub from: Option<PlayerId>,
    /// Who it was sent to.
    pub to: To,
    /// The message.
    pub message: M,
}

/// Hands the game the messages and effects that have arrived.
#[derive(ScheduleLabel, Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Deliver;

pub(crate) fn plugin(app: &mut App) {
    app.init_resource::<Mapping>()
        .add_schedule(mirror::in_turn(Deliver));
}

type Map = fn(&mut dyn Any, &mut dyn EntityMapper);

/// The message and effect types that have entity fields.
#[derive(Resource, Default)]
pub(crate) struct Mapping(HashMap<TypeId, Map>);

impl Mapping {
    pub fn add<M: MapEntities + 'static>(&mut self) {
        self.0.insert(TypeId::of::<M>(), |message, mut mapper| {
            if let Some(message) = message.downcast_mut::<M>() {
                message.map_entities(&mut mapper);
            }
        });
    }

    pub fn outgoing<M: 'static>(&self, message: &mut M, entities: &NetEntities) {
        self.map(message, &mut Outward::new(entities));
    }

    pub fn map<M: 'static>(&self, message: &mut M, mapper: &mut dyn EntityMapper) {
        if let Some(map) = self.0.get(&TypeId::of::<M>()) {
            map(message, mapper);
        }
    }
}

pub(crate) fn deliver<M: Replicate + Clone + Send + Sync>(
    mut link: NonSendMut<Link>,
    (mapping, entities): (Res<Mapping>, Res<NetEntities>),
    mut messages: MessageWriter<Received<M>>,
    mut commands: Commands,
) {
    while let Some(mut received) = link.session.as_mut().and_then(|it| it.next_message::<M>()) {
        mapping.map(&mut received.message, &mut Inward(&entities));
        let incoming = Received {
            from: received.from,
            to: received.to,
            message: received.message,
        };
        messages.write(incoming.clone());
        commands.trigger(incoming);
    }
}
