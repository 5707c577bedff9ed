//! A member's open connection attempts.

use super::attempt::{ConnectAttempt, Peer};
use crate::base::connection::ConnectionId;
use crate::base::listing::SessionId;
use crate::session::clock::{Clock, RunningTime};
use crate::session::endpoint::Endpoint;
use crate::session::packets::{Purpose, Redirect};
use crate::session::port::PortQueue;

/// Redirects come from other members, so only the newest few are followed.
const MAX_REDIRECTS: usize = 4;
const MAX_IMPOSTORS: usize = 64;

/// Holds back redirects to sessions that this member's owner has not approved.
#[derive(Default)]
pub(crate) struct RedirectPolicy {
    pub approved: Option<SessionId>,
    pub held: Option<Redirect>,
}

#[derive(Default)]
pub(crate) struct Dialer {
    pub(super) attempts: Vec<ConnectAttempt>,
    /// Counts the connections that it has sent hellos on.
    connections: u32,
    /// Whether a stranger must prove the password before this member takes a seat from it.
    pub expects_password: bool,
    /// Strangers that failed to, newest last. Another attempt would give each another guess.
    impostors: Vec<Endpoint>,
    /// Set if this member checks another session before it lets itself be sent there.
    pub redirect_policy: Option<RedirectPolicy>,
}

impl Dialer {
    pub fn get(&self, peer: Peer) -> Option<&ConnectAttempt> {
        self.attempts.iter().find(|attempt| attempt.peer == peer)
    }

    pub fn attempts(&self) -> &[ConnectAttempt] {
        &self.attempts
    }

    pub fn attempts_mut(&mut self) -> &mut [ConnectAttempt] {
        &mut self.attempts
    }

    /// The attempt that sends its hellos on `connection`.
    pub fn on(&mut self, connection: ConnectionId) -> Option<&mut ConnectAttempt> {
        self.attempts
            .iter_mut()
            .find(|attempt| attempt.connection() == Some(connection))
    }

    /// Whether some host holds this member's application.
    pub fn is_kept_waiting(&self, clock: &Clock) -> bool {
        self.attempts.iter().any(|it| it.is_kept_waiting(clock))
    }

    /// The number for the hellos on a new connection.
    pub fn next_attempt(&mut self) -> u32 {
        self.connections = self.connections.saturating_add(1);
        self.connections
    }

    /// Starts an attempt, unless there is one to `peer` already.
    pub fn connect(&mut self, peer: Peer, endpoint: &Endpoint, purpose: Purpose, now: RunningTime) {
        if self.get(peer).is_none() {
            self.attempts
                .push(ConnectAttempt::new(peer, endpoint.clone(), purpose, now));
        }
    }

    /// Adds addresses to the attempts to that member in that session, and tells whether there are any.
    pub fn hint(&mut self, endpoint: &Endpoint, session: Option<SessionId>) -> bool {
        let mut found = false;
        for attempt in &mut self.attempts {
            if attempt.endpoint.is_same_member(endpoint) && attempt.purpose.session() == session {
                attempt.add_hints(endpoint);
                found = true;
            }
        }
        found
    }

    /// Starts an attempt that another member advised, unless there is one to that member already.
    pub fn follow(&mut self, attempt: ConnectAttempt, queue: &mut PortQueue) {
        if self.is_impostor(&attempt.endpoint)
            || self.hint(&attempt.endpoint, attempt.purpose.session())
        {
            return;
        }
        let is_redirect = |attempt: &ConnectAttempt| matches!(attempt.peer, Peer::Redirect(_));
        if self
            .attempts
            .iter()
            .filter(|attempt| is_redirect(attempt))
            .count()
            == MAX_REDIRECTS
            && let Some(oldest) = self.attempts.iter().position(is_redirect)
        {
            self.attempts.remove(oldest).hang_up(queue);
        }
        self.attempts.push(attempt);
    }

    /// Remembers that the member at `endpoint` does not know the password.
    pub fn add_impostor(&mut self, endpoint: Endpoint) {
        if self.impostors.len() == MAX_IMPOSTORS {
            self.impostors.remove(0);
        }
        self.impostors.push(endpoint);
    }

    pub fn is_impostor(&self, endpoint: &Endpoint) -> bool {
        self.impostors.iter().any(|it| it.is_same_member(endpoint))
    }

    /// Hangs up every attempt but those that `keep` picks.
    pub fn retain(&mut self, queue: &mut PortQueue, mut keep: impl FnMut(&ConnectAttempt) -> bool) {
        for mut attempt in self.attempts.extract_if(.., |attempt| !keep(attempt)) {
            attempt.hang_up(queue);
        }
    }
}
