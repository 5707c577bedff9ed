//! The session as the plugin holds it.

use muster::discovery::Search;
use muster::{Host, Protocol, Session, Status};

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
        }
    }

    pub fn declare(&mut self, add: impl FnOnce(Protocol) -> Protocol) {
        self.protocol = add(self.protocol.clone());
    }

    /// The session that Bevy's world mirrors.
    pub fn mirrored(&mut self) -> Option<&mut Session> {
        (self.session.as_mut()).filter(|_| !self.replaced && self.role != SessionRole::None)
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
