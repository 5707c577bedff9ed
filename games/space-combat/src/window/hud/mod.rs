//! What is drawn over a match. All but the network panel and the messages come from a `View`.

pub mod gauges;
pub mod help;
pub mod markers;
pub mod messages;
pub mod network;
pub mod radar;
pub mod scores;

use muster::{EntityId, View};

use super::scene::Eye;
use crate::content::Content;
use crate::rules::{Contact, Pilot};

/// One frame of a match, as one viewer has it.
pub struct Picture<'a> {
    pub view: &'a View<'a>,
    pub content: &'a Content,
    pub eye: Eye,
    pub ships: &'a [Contact],
    /// The ship that the eye follows.
    pub subject: Option<Contact>,
    /// The viewer's own pilot.
    pub pilot: Option<EntityId>,
    /// The ship that the viewer has targeted.
    pub target: Option<Contact>,
}

impl Picture<'_> {
    /// A ship's pilot's name, or a station's type.
    pub fn name_of(&self, ship: &Contact) -> String {
        let pilot = ship
            .hull
            .pilot
            .and_then(|pilot| self.view.get::<Pilot>(pilot));
        pilot.map_or_else(
            || self.content.ship(ship.hull.kind).title.clone(),
            |pilot| pilot.name,
        )
    }

    /// How full a ship's shield and hull are.
    pub fn condition(&self, contact: &Contact) -> (f32, f32) {
        let ship = self.content.ship(contact.hull.kind);
        (
            contact.health.shield(ship, self.view.tick()) / ship.shield.max(1.0),
            contact.health.hull / ship.hull,
        )
    }

    /// Every ship but the subject.
    pub fn others(&self) -> impl Iterator<Item = &Contact> {
        self.ships
            .iter()
            .filter(|ship| self.subject.is_none_or(|subject| subject.id != ship.id))
    }
}
