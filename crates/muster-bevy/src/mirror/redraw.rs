//! Works out what a guest has to draw anew in this frame, so that all else is skipped.

use std::ops::Range;

use bevy_ecs::prelude::*;
use muster::{Change, ChangedSet, Replicate, Status, View};

use crate::link::Link;
use crate::{NetEntities, NetId, Owner, Simulated};

#[derive(Resource, Default)]
pub(super) struct Redraws {
    /// The entities that have something new to draw.
    entities: Vec<Entity>,
    /// Runs of those, each with the components that are new. `None` stands for all.
    runs: Vec<(Option<ChangedSet>, Range<usize>)>,
    /// Whether an entity may have come, gone, or got another parent or owner, in either world.
    pub has_restructured: bool,
    was_live: bool,
}

impl Redraws {
    #[inline]
    fn add(&mut self, entity: Entity, components: Option<ChangedSet>) {
        let at = self.entities.len();
        self.entities.push(entity);
        match self.runs.last_mut() {
            Some((last, run)) if *last == components => run.end += 1,
            _ => self.runs.push((components, at..at + 1)),
        }
    }

    /// The entities whose `W` is to be drawn anew.
    pub fn of<W: Replicate>(&self, view: View<'_>) -> impl Iterator<Item = Entity> {
        let runs = self.runs.iter();
        let runs = runs.filter(move |(set, _)| set.is_none_or(|set| view.changed::<W>(set)));
        runs.flat_map(|(_, run)| self.entities[run.clone()].iter().copied())
    }
}

/// Has a guest's next drawing pass write every component of an entity.
pub(super) fn everything(world: &mut World, entity: Entity) {
    if world.non_send::<Link>().predicts() {
        world.resource_mut::<Redraws>().add(entity, None);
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
) {
    let is_guest = link.predicts();
    let Some(session) = link.mirrored().filter(|_| is_guest) else {
        return;
    };
    let (redraws, is_live) = (&mut *redraws, session.status() == Status::Live);
    redraws.has_restructured |= !(std::mem::replace(&mut redraws.was_live, is_live) && is_live);
    session.view_changes().for_each(|change| {
        let (id, components) = match change {
            Change::Changed(id, set) => (id, Some(set)),
            Change::Spawned(id) | Change::LeftView(id) => (id, None),
            _ => return,
        };
        redraws.has_restructured |=
            components.is_none_or(|set| set.parent_changed() || set.owner_changed());
        if let Some(entity) = entities.entity(id) {
            redraws.add(entity, components);
        }
    });
}

pub(super) fn end(mut redraws: ResMut<Redraws>) {
    redraws.entities.clear();
    redraws.runs.clear();
    redraws.has_restructured = false;
}
