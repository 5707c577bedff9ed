//! Works out what a guest has to draw anew in this frame, so that all else is skipped.

use bevy_ecs::prelude::*;
use muster::{Change, ChangedSet, Replicate, Status, View};

use crate::link::Link;
use crate::{NetEntities, NetId, Owner, SessionRole, Simulated};

/// Counts a guest's drawing passes.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Frame(u64);

/// What of one entity is to be drawn anew.
#[derive(Component, Clone, Copy, Default)]
#[component(clone_behavior = Ignore)]
pub(super) struct Redraw {
    /// It holds for this frame alone.
    frame: Frame,
    /// `None` for all of them.
    components: Option<ChangedSet>,
}

#[derive(Resource, Default)]
pub(super) struct Redraws {
    frame: Frame,
    /// Whether an entity may have come, gone, or got another parent or owner, in either world.
    pub has_restructured: bool,
    was_live: bool,
    changes: Vec<Change>,
}

impl Redraws {
    /// Has the next drawing pass write every component of an entity.
    pub fn everything(&self) -> Redraw {
        Redraw {
            frame: self.frame,
            components: None,
        }
    }

    #[inline]
    pub fn concerns<W: Replicate>(&self, redraw: &Redraw, view: &View<'_>) -> bool {
        redraw.frame == self.frame && redraw.components.is_none_or(|set| view.changed::<W>(set))
    }
}

type Links = (NetId, Simulated, Owner, ChildOf);

/// Notices what a game, or its prediction, does to the links of a shared entity.
pub(super) fn note_relinked<E: EntityEvent>(
    event: On<E, Links>,
    shared: Query<(), With<NetId>>,
    mut redraws: ResMut<Redraws>,
) {
    redraws.has_restructured |= shared.contains(event.event_target());
}

/// Marks what has changed in the view since the last frame.
pub(super) fn begin(
    mut link: NonSendMut<Link>,
    mut redraws: ResMut<Redraws>,
    entities: Res<NetEntities>,
    mut marks: Query<&mut Redraw>,
) {
    let is_guest = link.role == SessionRole::Guest;
    let Some(session) = link.mirrored().filter(|_| is_guest) else {
        return;
    };
    let Redraws {
        frame,
        has_restructured,
        was_live,
        changes,
    } = &mut *redraws;
    let is_live = session.status() == Status::Live;
    *has_restructured |= !(std::mem::replace(was_live, is_live) && is_live);
    changes.extend(session.view_changes());
    for change in changes.drain(..) {
        let (id, components) = match change {
            Change::Changed(id, set) => (id, Some(set)),
            Change::Spawned(id) | Change::LeftView(id) => (id, None),
            _ => continue,
        };
        *has_restructured |=
            components.is_none_or(|set| set.parent_changed() || set.owner_changed());
        if let Some(mut mark) = entities.entity(id).and_then(|it| marks.get_mut(it).ok()) {
            let components = components.filter(|_| mark.frame != *frame);
            *mark = Redraw {
                frame: *frame,
                components,
            };
        }
    }
}

pub(super) fn end(mut redraws: ResMut<Redraws>) {
    (redraws.frame.0, redraws.has_restructured) = (redraws.frame.0 + 1, false);
}
