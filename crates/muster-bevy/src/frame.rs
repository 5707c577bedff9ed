//! The start of a frame: reading the network, and following what became of the session.

use bevy_ecs::prelude::*;

use crate::link::Link;
use crate::messages::Deliver;
use crate::mirror;
use crate::{Players, SessionRole, states};

/// Something that happened in the session. Read it with a `MessageReader`, or observe it.
#[derive(Message, Event, Clone, Debug, PartialEq)]
pub struct SessionEvent(pub muster::Event);

pub(crate) fn receive(world: &mut World) {
    let mut link = world.non_send_mut::<Link>();
    let mut events = Vec::new();
    if let Some(session) = &mut link.session {
        session.update();
        events.extend(std::iter::from_fn(|| session.next_event()));
    }
    let (was, role) = (link.role, link.session_role());
    let afresh = std::mem::take(&mut link.replaced) || events.contains(&muster::Event::Connected);
    link.role = role;

    if afresh || (role != was && role == SessionRole::None) {
        mirror::clear(world);
    }
    let rolls_back = world.non_send::<Link>().rolls_back();
    let someone_left = || (events.iter()).any(|it| matches!(it, muster::Event::Left { .. }));
    match role {
        SessionRole::Host if was != role || afresh => mirror::load(world),
        _ if rolls_back => {}
        // The session has despawned the leaver's entities.
        SessionRole::Host if someone_left() => {
            mirror::store(world);
            mirror::load(world);
        }
        SessionRole::Guest if was == SessionRole::Host => mirror::stop_simulating(world),
        _ => {}
    }

    let link = world.non_send::<Link>();
    let seated = link.session.as_ref().filter(|_| role != SessionRole::None);
    if let Some(players) = world.resource::<Players>().news(seated) {
        *world.resource_mut::<Players>() = players;
    }
    states::follow(world);
    for event in events {
        world.write_message(SessionEvent(event.clone()));
        world.trigger(SessionEvent(event));
    }
    // A guest's messages wait until the entities that they name have been drawn.
    if role != SessionRole::Guest {
        world.run_schedule(Deliver);
    }
}
