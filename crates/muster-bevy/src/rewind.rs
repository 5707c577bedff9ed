//! Takes a resource back with each rollback.

use bevy_ecs::component::Mutable;
use bevy_ecs::prelude::*;
use muster::Rewindable;

use crate::SessionRole;
use crate::link::Link;

/// Before a guest's tick, saves a copy of `R`, or restores the copy of a tick that is replayed.
pub(crate) fn follow<R: Resource<Mutability = Mutable> + Clone>(
    mut link: NonSendMut<Link>,
    resource: Option<ResMut<R>>,
    mut copies: Local<Option<Rewindable<R>>>,
) {
    let Some(mut resource) =
        resource.filter(|_| link.role == SessionRole::Guest || link.rolls_back())
    else {
        *copies = None;
        return;
    };
    let copies = copies.get_or_insert_with(|| Rewindable::new(resource.clone()));
    link.with_rules(|rules| {
        // The resource is lent to the `Rewindable`, which copies or replaces it, and taken back.
        std::mem::swap(&mut **copies, resource.bypass_change_detection());
        std::mem::swap(copies.at(rules), resource.bypass_change_detection());
        if rules.rewound() {
            resource.set_changed();
        }
    });
}
