//! Chooses the ship that the eye follows: the player's own, or while they have none, another's.

use macroquad::prelude::*;
use muster::{EntityId, View};

use super::scene::Eye;
use crate::content::Content;
use crate::rules::{Contact, Obituary};

/// For how many seconds the eye stays on a wreck.
const LINGER: f32 = 2.0;

#[derive(Default)]
pub struct Director {
    pub eye: Eye,
    /// The eye's velocity.
    pub motion: Vec3,
    subject: Option<Contact>,
    /// The seconds since the subject was last seen.
    lost_for: f32,
}

impl Director {
    /// Moves the eye, and gives the ship that it follows. `skip` moves a watcher on to the next.
    pub fn direct(
        &mut self,
        view: &View<'_>,
        content: &Content,
        ships: &[Contact],
        own: Option<Contact>,
        skip: bool,
        dt: f32,
    ) -> Option<Contact> {
        let current = self
            .subject
            .and_then(|subject| ships.iter().find(|ship| ship.id == subject.id));
        let chosen = match (own, current, self.subject) {
            (Some(own), ..) => Some(own),
            (None, Some(current), _) if !skip => Some(*current),
            (None, None, Some(_)) if self.lost_for < LINGER && !skip => None,
            _ => self.successor(view, ships),
        };
        match chosen {
            Some(ship) => {
                self.eye
                    .chase(&ship.body, content.ship(ship.hull.kind).radius, dt);
                (self.subject, self.motion, self.lost_for) = (chosen, ship.body.velocity, 0.0);
            }
            None => {
                self.motion = self.eye.rotation * Vec3::Z * 110.0 * (-1.6 * self.lost_for).exp();
                self.eye.position += self.motion * dt;
                self.lost_for += dt;
            }
        }
        chosen
    }

    /// Whoever killed the subject, or else the next fighter.
    fn successor(&self, view: &View<'_>, ships: &[Contact]) -> Option<Contact> {
        let fighters = || {
            ships
                .iter()
                .filter(|ship| ship.hull.pilot.is_some())
                .copied()
        };
        let victim: Option<EntityId> = self.subject.and_then(|subject| subject.hull.pilot);
        let death = view
            .iter::<Obituary>()
            .find(|(_, death)| self.lost_for > 0.0 && death.victim.pilot == victim);
        let killer = death.and_then(|(_, death)| death.killer?.pilot);
        let after = self.subject.map(|subject| subject.id);
        (fighters().find(|ship| ship.hull.pilot == killer))
            .or_else(|| fighters().min_by_key(|ship| (Some(ship.id) <= after, ship.id)))
    }
}
