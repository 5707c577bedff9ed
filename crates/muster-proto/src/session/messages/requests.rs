//! The requests that this member has made, each of which ends in one reply or one failure.
//!
//! A request whose time is up fails only once the host has withdrawn it. Otherwise the rules could
//! still read it, and act on something that the player was told had failed.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use super::envelope::{Envelope, EnvelopeHeader};
use crate::base::text::clean_reason;
use crate::schema::protocol::{Body, MessageKind, Registry};
use crate::schema::{Net, Plain, Typed};
use crate::session::clock::RunningTime;
use crate::session::error::{Error, RequestFailure};
use crate::session::ids::RequestNumber;

/// The most requests that wait for a reply, or for the game to take it.
const LIMIT: usize = 1024;

struct OpenRequest {
    /// Its type, among those that the session had when it was made.
    ty: (Arc<Registry>, MessageKind),
    /// How much longer the host has, counted only while it is heard.
    left: Duration,
    outcome: Option<Result<Envelope, RequestFailure>>,
}

#[derive(Default)]
pub(crate) struct Requests {
    pending: BTreeMap<RequestNumber, OpenRequest>,
    made: u64,
    counted_to: RunningTime,
    /// The newest request that the host has been asked to withdraw, until it answers.
    pub expiring: Option<RequestNumber>,
}

impl Requests {
    /// The id for another request. At the limit, the oldest outcome that nobody took makes room.
    pub fn next_id(&mut self) -> Result<RequestNumber, Error> {
        if self.pending.len() >= LIMIT {
            let done = self
                .pending
                .iter()
                .find(|(_, pending)| pending.outcome.is_some());
            let full =
                Error::NotAllowed("1,024 requests already wait for replies: ask again later");
            let (&id, _) = done.ok_or(full)?;
            self.pending.remove(&id);
        }
        self.made += 1;
        Ok(RequestNumber(self.made))
    }

    pub fn expect(
        &mut self,
        id: RequestNumber,
        ty: (Arc<Registry>, MessageKind),
        timeout: Duration,
    ) {
        let pending = OpenRequest {
            ty,
            left: timeout,
            outcome: None,
        };
        self.pending.insert(id, pending);
    }

    /// Takes a reply, or the notice that a request was declined. Only the first counts.
    pub fn settle(&mut self, envelope: Envelope) {
        let (id, outcome) = match envelope.header {
            EnvelopeHeader::Reply(id) => (id, Ok(envelope)),
            EnvelopeHeader::Declined(id) => {
                let reason = clean_reason(&String::from_utf8_lossy(envelope.body()));
                (id, Err(RequestFailure::Declined(reason)))
            }
            EnvelopeHeader::Expired(last) => return self.time_out(last),
            EnvelopeHeader::Message { .. } | EnvelopeHeader::Request { .. } => return,
        };
        if let Some(pending) = self.pending.get_mut(&id) {
            pending.outcome.get_or_insert(outcome);
        }
    }

    /// Lets time pass, and gives the newest open request that has timed out. All earlier ones have
    /// too, since every request has the same timeout.
    pub fn count_down(&mut self, now: RunningTime, host_is_heard: bool) -> Option<RequestNumber> {
        let step = now.since(std::mem::replace(&mut self.counted_to, now));
        let mut overdue = None;
        for (&id, pending) in self.pending.iter_mut().filter(|_| host_is_heard) {
            pending.left = pending.left.saturating_sub(step);
            if pending.left.is_zero() && pending.outcome.is_none() {
                overdue = Some(id);
            }
        }
        overdue
    }

    /// Fails the open requests up to `last`, which the host has withdrawn.
    pub fn time_out(&mut self, last: RequestNumber) {
        self.expiring = None;
        for (_, pending) in self.pending.range_mut(..=last) {
            pending.outcome.get_or_insert(Err(RequestFailure::TimedOut));
        }
    }

    pub fn fail_all(&mut self, failure: &RequestFailure) {
        self.expiring = None;
        for pending in self.pending.values_mut() {
            pending.outcome.get_or_insert_with(|| Err(failure.clone()));
        }
    }

    pub fn take<R: Net<Plain>>(&mut self, id: RequestNumber) -> Option<Result<R, RequestFailure>> {
        let Some(pending) = self.pending.get_mut(&id) else {
            return Some(Err(RequestFailure::Unknown));
        };
        let outcome = pending.outcome.take()?;
        let (registry, kind) = self.pending.remove(&id)?.ty;
        let decode = |envelope: Envelope| {
            (registry.decode(&Typed::NEW, Body::Reply(kind), envelope.body()))
                .ok_or(RequestFailure::Unreadable)
        };
        Some(outcome.and_then(decode))
    }
}
