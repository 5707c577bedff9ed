//! The applicants that a host holds, until its game answers or the rest of their party comes.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::base::connection::ConnectionId;
use crate::base::party::PartyId;
use crate::session::application::ApplicationId;
use crate::session::clock::{AWAY_AFTER, RunningTime};
use crate::session::error::Refusal;
use crate::session::grant::Grant;
use crate::session::handshake::{AddressGroup, IncomingHello};
use crate::session::packets::Hello;

/// How long an applicant is held.
pub(crate) const APPLICATION_TIMEOUT: Duration = Duration::from_secs(30);
/// One that is silent for this long has gone. Until then it may dial again, and keep its place.
const LONGEST_SILENCE: Duration = Duration::from_secs(6);

/// An applicant that has passed every check, and what its seat is to have.
#[derive(Clone)]
pub(crate) struct Entrant {
    pub incoming: IncomingHello,
    pub grant: Grant,
}

pub(crate) struct PendingApplication {
    pub id: ApplicationId,
    /// Its last hello.
    pub incoming: IncomingHello,
    /// The game's answer.
    pub verdict: Option<Result<Grant, Refusal>>,
    /// When it last passed every check, and so waited only for its party.
    pub passed: Option<RunningTime>,
    began: RunningTime,
    heard: RunningTime,
}

impl PendingApplication {
    fn is_of(&self, hello: &Hello) -> bool {
        let own = &self.incoming.hello;
        (own.key, own.instance) == (hello.key, hello.instance)
    }

    fn party(&self) -> Option<PartyId> {
        self.incoming.hello.party.map(|it| it.id)
    }
}

/// Oldest first.
#[derive(Default)]
pub(crate) struct Applications(Vec<PendingApplication>);

impl Applications {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// The application of a hello's sender, which has now been heard.
    pub fn renew(
        &mut self,
        incoming: &IncomingHello,
        now: RunningTime,
    ) -> Option<&mut PendingApplication> {
        let pending = self.0.iter_mut().find(|it| it.is_of(&incoming.hello))?;
        (pending.incoming, pending.heard) = (incoming.clone(), now);
        Some(pending)
    }

    /// Holds an applicant. The caller has checked that there is room.
    pub fn add(
        &mut self,
        id: ApplicationId,
        incoming: &IncomingHello,
        now: RunningTime,
    ) -> &mut PendingApplication {
        self.0.push_mut(PendingApplication {
            id,
            incoming: incoming.clone(),
            verdict: None,
            passed: None,
            began: now,
            heard: now,
        })
    }

    /// Whom to turn away so that `incoming` can be held, when there is no room: the newest from the
    /// address that has most. So one address cannot keep the others out.
    pub fn crowding_out(&self, incoming: &IncomingHello) -> Option<IncomingHello> {
        let mut groups = BTreeMap::new();
        for pending in &self.0 {
            let group = groups.entry(AddressGroup::of(&pending.incoming.address));
            let (count, newest) = group.or_insert((0, pending));
            (*count, *newest) = (*count + 1, pending);
        }
        let own = groups
            .get(&AddressGroup::of(&incoming.address))
            .map_or(0, |it| it.0);
        let (most, newest) = groups.into_values().max_by_key(|it| it.0)?;
        (most > own + 1).then(|| newest.incoming.clone())
    }

    /// Stores the game's answer, if it is the first, and gives the connection that waits for it.
    pub fn answer(
        &mut self,
        id: ApplicationId,
        verdict: Result<Grant, Refusal>,
    ) -> Option<ConnectionId> {
        let pending = self
            .0
            .iter_mut()
            .find(|it| it.id == id && it.verdict.is_none())?;
        pending.verdict = Some(verdict);
        Some(pending.incoming.connection)
    }

    pub fn remove(&mut self, hello: &Hello) {
        self.0.retain(|it| !it.is_of(hello));
    }

    /// Has all pass the checks again before their parties get in, because the checks have changed.
    pub fn recheck(&mut self) {
        self.0.iter_mut().for_each(|it| it.passed = None);
    }

    /// Those of a party that could be seated now, each key once.
    pub fn ready_with(&self, party: PartyId, now: RunningTime) -> Vec<Entrant> {
        let mut ready: Vec<Entrant> = Vec::new();
        for pending in self.0.iter().filter(|it| it.party() == Some(party)) {
            if let Some(Ok(grant)) = &pending.verdict
                && pending.passed.is_some_and(|at| now.since(at) < AWAY_AFTER)
            {
                ready.retain(|it| it.incoming.hello.key != pending.incoming.hello.key);
                ready.push(Entrant {
                    incoming: pending.incoming.clone(),
                    grant: grant.clone(),
                });
            }
        }
        ready
    }

    /// Lets go of all who wait with a party.
    pub fn take_party(&mut self, party: PartyId) -> Vec<IncomingHello> {
        let mates = self.0.extract_if(.., |it| it.party() == Some(party));
        mates.map(|it| it.incoming).collect()
    }

    /// The party of each applicant that has one, with the connection that it waits on.
    pub fn parties(&self) -> impl Iterator<Item = (PartyId, ConnectionId)> {
        self.0
            .iter()
            .filter_map(|it| Some((it.party()?, it.incoming.connection)))
    }

    /// Forgets those that have gone, and gives one that has waited too long, with what to tell it.
    #[inline]
    pub fn next_overdue(&mut self, now: RunningTime) -> Option<(IncomingHello, Refusal)> {
        self.0.retain(|it| now.since(it.heard) < LONGEST_SILENCE);
        let oldest = self
            .0
            .first()
            .filter(|it| now.since(it.began) >= APPLICATION_TIMEOUT)?;
        let refusal = match &oldest.verdict {
            None => Refusal::Unanswered,
            Some(Ok(_)) => Refusal::PartyIncomplete,
            Some(Err(refusal)) => refusal.clone(),
        };
        Some((self.0.remove(0).incoming, refusal))
    }
}
