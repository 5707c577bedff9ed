//! Ships as a view shows them, be it the view of the host's rules or of a player.

use muster::{EntityId, Replicate, View};

use super::{Body, Health, Hull};

/// The children of `id` that have a `T`.
pub fn parts<T: Replicate>(view: &View<'_>, id: EntityId) -> Vec<(EntityId, T)> {
    view.children(id)
        .filter_map(|child| Some((child, view.get(child)?)))
        .collect()
}

/// A fighter or a station, as anyone can see it.
#[derive(Clone, Copy, Debug)]
pub struct Contact {
    /// Its root entity.
    pub id: EntityId,
    /// What and whose it is.
    pub hull: Hull,
    /// Where it is.
    pub body: Body,
    /// How it fares.
    pub health: Health,
}

impl Contact {
    /// The ship whose root is `id`.
    pub fn read(view: &View<'_>, id: EntityId) -> Option<Self> {
        view.get(id).map(|(hull, body, health)| Self {
            id,
            hull,
            body,
            health,
        })
    }

    /// Whether `other` is another ship, and one that this one may harm.
    pub fn opposes(&self, other: &Self) -> bool {
        self.id != other.id && other.hull.is_foe_of(self.hull.team)
    }
}

/// Every fighter and station.
pub fn contacts(view: &View<'_>) -> Vec<Contact> {
    view.iter()
        .map(|(id, (hull, body, health))| Contact {
            id,
            hull,
            body,
            health,
        })
        .collect()
}
