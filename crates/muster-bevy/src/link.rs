//! The session as the plugin holds it.

use muster::discovery::Search;
use muster::{Host, Protocol, Session, Status, View};

use crate::SessionRole;
use crate::effects::PendingEffect;

/// Kept off Bevy's other threads, because a session is not `Sync`, and in a browser not `Send`.
pub(crate) struct Link {
    pub protocol: Protocol,
    pub session: Option<Session>,
    pub search: Option<Search>,
    /// The role that Bevy's world is set up for. It follows the session's at the start of a frame.
    pub role: SessionRole,
    /// Whether the session has been replaced since the start of the frame.
    pub replaced: bool,
    /// Those raised since the last store.
    pub effects: Vec<PendingEffect>,
    /// While this is set, there is no world of the rules to write to.
    pub is_muted: bool,
}

impl Link {
    pub fn new(protocol: Protocol) -> Self {
        Self {
            protocol,
            session: None,
            search: None,
            role: SessionRole::None,
            replaced: false,
            effects: Vec::new(),
            is_muted: false,
        }
    }

    pub fn declare(&mut self, add: impl FnOnce(Protocol) -> Protocol) {
        self.protocol = add(self.protocol.clone());
    }

    /// The session that Bevy's world mirrors.
    pub fn mirrored(&mut self) -> Option<&mut Session> {
        (self.session.as_mut())
            .filter(|_| !self.replaced && !self.is_muted && self.role != SessionRole::None)
    }

    pub fn host(&mut self) -> Option<Host<'_>> {
        self.mirrored()?.as_host()
    }

    /// Runs `work` on the world of the rules: the host's, or that of a guest's open tick.
    pub fn with_rules<T>(&mut self, work: impl FnOnce(&mut muster::World) -> T) -> Option<T> {
        let session = self.mirrored()?;
        match session.is_host() {
            true => session.as_host().map(|mut host| work(&mut host)),
            false => session.current_tick().map(|mut tick| work(&mut tick)),
        }
    }

    /// Runs `work` on what the simulated entities should be like. Between the ticks of a rollback
    /// game that is the view, since the host's own world is the confirmed one.
    pub fn with_simulated<T>(&mut self, work: impl FnOnce(View<'_>) -> T) -> Option<T> {
        match self.is_between_shared_ticks() {
            true => Some(work(self.mirrored()?.view())),
            false => self.with_rules(|rules| work(rules.view())),
        }
    }

    pub fn rolls_back(&self) -> bool {
        self.protocol.uses_rollback()
    }

    pub fn is_between_shared_ticks(&mut self) -> bool {
        self.rolls_back() && (self.session.as_mut()).is_none_or(|it| it.current_tick().is_none())
    }

    /// Whether it is a guest that is sent the host's state, and simulates only some of that.
    pub fn predicts(&self) -> bool {
        self.role == SessionRole::Guest && !self.rolls_back()
    }

    pub fn session_role(&self) -> SessionRole {
        match &self.session {
            None => SessionRole::None,
            Some(session) => match session.status() {
                Status::Closed => SessionRole::None,
                Status::Leaving if !self.replaced => self.role,
                _ if session.is_host() => SessionRole::Host,
                _ if session.player().is_some() => SessionRole::Guest,
                _ => SessionRole::None,
            },
        }
    }
}
