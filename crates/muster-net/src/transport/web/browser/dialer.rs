//! Dials one address, within the browser's limit on handshakes.
//!
//! Chromium counts a handshake that fails or is given up against the page for five minutes, and
//! doubles the wait before each new one for every such failure. A session dials far more often than
//! that allows. So all attempts at one address share one handshake, which is left to run its course.

use std::time::Duration;

use super::connection::Connection;
use crate::Permission;
use crate::transport::{Address, CloseReason, ConnectionId, Time, TransportEvent};

const DIAL_TIMEOUT: Duration = Duration::from_secs(10);
/// The wait after a failed handshake, which doubles with each failure in a row.
const MIN_BACKOFF: Duration = Duration::from_secs(1);
const MAX_BACKOFF: Duration = Duration::from_secs(16);
/// How long an address's failures are remembered.
const FORGET_AFTER: Duration = Duration::from_secs(300);

/// The shared handshake with one address, and the attempts that wait for it.
#[derive(Default)]
pub struct Dialer {
    handshake: Option<Connection>,
    /// The attempts that wait for it, with when each began, oldest first.
    attempts: Vec<(ConnectionId, Time)>,
    backoff: Duration,
    retry_at: Time,
}

impl Dialer {
    pub fn start_if_due(&mut self, address: &Address, now: Time) -> Result<(), String> {
        if self.handshake.is_none() && now >= self.retry_at {
            self.handshake = Some(Connection::start(address, now)?);
        }
        Ok(())
    }

    pub fn wait(&mut self, attempt: ConnectionId, now: Time) {
        self.attempts.push((attempt, now));
    }

    pub fn give_up(&mut self, attempt: ConnectionId) {
        self.attempts.retain(|it| it.0 != attempt);
    }

    /// Reports the outcome of each attempt that has one, and returns the connection that opened.
    pub fn update(
        &mut self,
        address: &Address,
        now: Time,
        handle: &mut dyn FnMut(TransportEvent<'_>),
    ) -> Option<(ConnectionId, Connection)> {
        let is_late = |attempt: &mut (_, Time)| now.since(attempt.1) > DIAL_TIMEOUT;
        for (connection, _) in self.attempts.extract_if(.., is_late) {
            let reason = CloseReason::TimedOut;
            handle(TransportEvent::Closed { connection, reason });
        }
        let started = match self.attempts.is_empty() {
            true => Ok(()),
            false => self.start_if_due(address, now),
        };
        // A browser that has let a handshake fail is not holding them back for the player.
        if self.backoff.is_zero()
            && self
                .handshake
                .as_ref()
                .is_some_and(|it| it.awaits_player(now))
        {
            let permission = Permission::BrowserLocalNetwork;
            for &(connection, _) in &self.attempts {
                handle(TransportEvent::NeedsPermission {
                    connection,
                    permission,
                });
            }
        }
        let outcome = match started {
            Ok(()) => self.handshake.as_mut()?.outcome(now)?,
            Err(cause) => Err(CloseReason::Other(cause)),
        };
        let handshake = self.handshake.take();
        match outcome {
            Ok(binding) => {
                self.backoff = Duration::ZERO;
                let (connection, _) = self.attempts.pop()?;
                handle(TransportEvent::Connected {
                    connection,
                    address: address.clone(),
                    binding,
                    fingerprint: None,
                });
                Some((connection, handshake?))
            }
            Err(reason) => {
                self.backoff = (2 * self.backoff).clamp(MIN_BACKOFF, MAX_BACKOFF);
                self.retry_at = now + self.backoff;
                for (connection, _) in self.attempts.drain(..) {
                    let reason = reason.clone();
                    handle(TransportEvent::Closed { connection, reason });
                }
                None
            }
        }
    }

    pub fn is_forgotten(&self, now: Time) -> bool {
        self.handshake.is_none()
            && self.attempts.is_empty()
            && (self.backoff.is_zero() || now >= self.retry_at + FORGET_AFTER)
    }
}
