//! The system parameter that opens, steers and leaves a session.

use bevy_ecs::prelude::*;
use bevy_ecs::system::SystemParam;
use muster::discovery::Search;
use muster::{Error, Host, Protocol, Replicate, Session, Settings, Target, To};

use crate::NetEntities;
use crate::effects::PendingEffect;
use crate::link::Link;
use crate::messages::Mapping;

/// A system's handle on the session. A system that takes it runs on the main thread.
///
/// Opening a session leaves the one that was open. States and entities follow in the next frame.
#[derive(SystemParam)]
pub struct Muster<'w> {
    link: NonSendMut<'w, Link>,
    entities: Res<'w, NetEntities>,
    mapping: Res<'w, Mapping>,
}

impl Muster<'_> {
    /// Opens a game and hosts it. With no player in `settings` it is a dedicated server.
    pub fn host(&mut self, settings: Settings) -> Result<(), Error> {
        self.open(|protocol| Session::host(protocol, settings))
    }

    /// Starts to join a game by its address, invite, code or listing.
    pub fn join(&mut self, target: impl Into<Target>, settings: Settings) -> Result<(), Error> {
        self.open(|protocol| Session::join(protocol, target, settings))
    }

    /// Starts to look for a game to join, and hosts one if there is none.
    pub fn quick(&mut self, settings: Settings) -> Result<(), Error> {
        self.open(|protocol| Session::quick(protocol, settings))
    }

    fn open(
        &mut self,
        make: impl FnOnce(&Protocol) -> Result<Session, Error>,
    ) -> Result<(), Error> {
        // The new session may need the old one's port.
        (self.link.session, self.link.replaced) = (None, true);
        self.link.effects.clear();
        self.link.session = Some(make(&self.link.protocol)?);
        Ok(())
    }

    /// Starts to leave. Shared entities are despawned once the session has closed, within 3 s.
    pub fn leave(&mut self) {
        self.session_mut().into_iter().for_each(Session::leave);
    }

    /// Keeps [`Games`](crate::Games) filled from `search`.
    pub fn browse(&mut self, search: Search) {
        self.link.search = Some(search);
    }

    /// Ends the search, and empties [`Games`](crate::Games).
    pub fn stop_browsing(&mut self) {
        self.link.search = None;
    }

    /// Sets the first local player's input. Call it once a frame, outside `FixedUpdate`.
    pub fn set_input<I: Replicate>(&mut self, input: I) {
        if let Some(session) = self.session_mut() {
            session.set_input(input);
        }
    }

    /// Sends a message, which arrives as a [`Received`](crate::Received).
    pub fn send<M: Replicate>(&mut self, to: To, mut message: M) -> Result<(), Error> {
        self.mapping.outgoing(&mut message, &self.entities);
        let session = self.session_mut().ok_or(Error::NotConnected)?;
        session.send(to, &message)
    }

    /// As the host, sends a message that each guest reads once it draws this tick and holds the
    /// entities that the message names.
    pub fn send_timed<M: Replicate>(&mut self, to: To, mut message: M) -> Result<(), Error> {
        self.mapping.outgoing(&mut message, &self.entities);
        let refusal = Error::NotAllowed("only the host can send a timed message");
        self.as_host().ok_or(refusal)?.send_timed(to, &message)
    }

    /// Says that something happened to a shared entity in this tick, such as a sound or a spark.
    /// Each member who sees the entity gets one [`NetEffect`](crate::NetEffect), however often the
    /// tick is replayed. On a guest it does nothing unless the entity is `Simulated`.
    pub fn raise<E: Replicate>(&mut self, entity: Entity, effect: E) {
        if self.link.with_rules(|_| ()).is_some() {
            let pending = PendingEffect::new(entity, effect, &self.entities);
            self.link.effects.push(pending);
        }
    }

    /// The host's powers, if this machine hosts: phases, teams, kicks, visibility, priority,
    /// prediction, pauses and lag compensation. Spawn and change entities through Bevy, not through this.
    pub fn as_host(&mut self) -> Option<Host<'_>> {
        self.session_mut()?.as_host()
    }

    /// The session, for its roster, invite and statistics. A closed one stays, with its error.
    pub fn session(&self) -> Option<&Session> {
        self.link.session.as_ref()
    }

    /// The session, for the lobby, requests and further local players. Leave `update`,
    /// `next_event` and `next_tick` to the plugin.
    pub fn session_mut(&mut self) -> Option<&mut Session> {
        self.link.session.as_mut()
    }

    /// The protocol with every registered type, for a bot or a tool that runs without Bevy.
    pub fn protocol(&self) -> &Protocol {
        &self.link.protocol
    }
}
